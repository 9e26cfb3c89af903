"""A column whose cells may be ranges, such as "<0.5" and "10-20", once it has been read."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class RangesOf:
    """Stands for a column's name where its cells are asked for as `RangeCells`."""

    column: Hashable


def column_of(name: Hashable) -> Hashable:
    return name.column if isinstance(name, RangesOf) else name


@dataclass(frozen=True)
class RangeCells:
    """Both arrays have a row for the lower ends, and one for the upper.

    An open end is NaN, and a missing value has two. The ends of an exact value are equal.
    """

    ends: np.ndarray
    is_strict: np.ndarray  # the end itself lies outside the range

    @classmethod
    def exact(cls, values: np.ndarray) -> "RangeCells":
        return cls(np.array([values, values], float), np.zeros((2, len(values)), bool))

    def __len__(self) -> int:
        return self.ends.shape[1]

    @property
    def nbytes(self) -> int:
        return self.ends.nbytes + self.is_strict.nbytes

    @property
    def exact_values(self) -> np.ndarray:
        """NaN for every row that has none."""
        return np.where(self.ends[0] == self.ends[1], self.ends[0], np.nan)

    @property
    def lacks_limit(self) -> np.ndarray:
        """The rows that are below a limit which they do not give, such as ND."""
        return np.asarray(self.is_strict[1] & np.isnan(self.ends[1]))

    @property
    def is_missing(self) -> np.ndarray:
        return np.asarray(np.isnan(self.ends).all(axis=0) & ~self.is_strict[1])

    def put(self, rows: np.ndarray, other: "RangeCells") -> None:
        self.ends[:, rows], self.is_strict[:, rows] = other.ends, other.is_strict

    def between(self, start: int, stop: int) -> "RangeCells":
        return RangeCells(self.ends[:, start:stop], self.is_strict[:, start:stop])

    def take(self, rows: np.ndarray) -> "RangeCells":
        return RangeCells(self.ends.take(rows, axis=1), self.is_strict.take(rows, axis=1))

    def __getitem__(self, row: int) -> float | str:
        """The cell, in the plainest way that it could have been typed."""
        (lower, upper), (above, below) = self.ends[:, row].tolist(), self.is_strict[:, row]
        if lower == upper:
            return float(lower)
        if np.isnan(lower) and np.isnan(upper):
            return "ND" if below else np.nan
        if np.isnan(lower):
            return f"{'<' if below else '<='}{upper:.15g}"
        if np.isnan(upper):
            return f"{'>' if above else '>='}{lower:.15g}"
        return f"{'>' if above else ''}{lower:.15g} to {'<' if below else ''}{upper:.15g}"
