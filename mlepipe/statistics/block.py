"""A run of rows, as every statistic receives it."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from mlepipe.statistics.compiling import read_only
from mlepipe.statistics.tabulation import tabulate

_BESIDE_X = (
    *("event", "left_censored", "exposure", "lower", "upper"),
    *("truncated_below", "truncated_above"),
)
_PER_ROW = ("x", "weights", "codes", "exact", *_BESIDE_X)


def from_zero(codes: np.ndarray, n_groups: int) -> np.ndarray:
    """A wide copy of the codes, in which the last group has its own number, not -1."""
    groups = codes.astype(np.int64)
    if groups.min(initial=0) < 0:
        groups[groups < 0] += n_groups
    return groups


class Predictor(NamedTuple):
    values: np.ndarray
    levels: Sequence[Hashable] | None = None  # for labels, what the codes in `values` mean
    ticks: int = 0  # for dates and durations, how many of `values` make a second
    exact: np.ndarray | None = None  # as `Block.exact`

    def select(self, rows: slice | np.ndarray) -> "Predictor":
        exact = None if self.exact is None else self.exact[rows]
        return Predictor(self.values[rows], self.levels, self.ticks, exact)


@dataclass(slots=True)
class Block:
    """Contiguous read-only arrays of one length. NaN in `x` marks a row with a missing value.

    `x` keeps its dtype; the other columns are doubles, and meaningless where `x` is NaN. For a row
    that is a range, `x` is a value that stands for it.
    """

    x: np.ndarray
    weights: np.ndarray | None = None
    event: np.ndarray | None = None  # 0 where the real value lies above x
    exposure: np.ndarray | None = None  # each row's exposure, or number of trials
    codes: np.ndarray | None = None  # each row's group; -1 is the last
    n_groups: int = 1
    levels: Sequence[Hashable] | None = None  # for a column of labels, what the codes in x mean
    dropped: Any = None  # rows with a missing value that are not in the arrays, by group
    rows: Any = None  # each row's position in the source
    cite: Any = None  # (role, position) -> "2.5 at row 7"
    predictors: tuple[Predictor, ...] = ()  # these keep their dtype too
    exact: np.ndarray | None = None  # x as objects, if doubles may run its values together
    left_censored: np.ndarray | None = None  # 1 where the real value is at most x
    lower: np.ndarray | None = None  # with `upper`, the ends of each row; infinite where open
    upper: np.ndarray | None = None
    truncated_below: np.ndarray | None = None
    truncated_above: np.ndarray | None = None
    # Kept, since a short column's block serves every pass of a fit.
    _table: "Block | None" = field(default=None, repr=False)
    _is_complete: bool = field(default=False, repr=False)
    fused: dict[object, np.ndarray] | None = field(default=None, repr=False)  # see `Fused`

    @property
    def groups(self) -> np.ndarray:
        """Each row's group, counted from 0."""
        if self.codes is None:
            return np.zeros(self.x.size, np.intp)
        return from_zero(self.codes, self.n_groups)

    def add_dropped(self, missing: np.ndarray) -> np.ndarray:
        """Completes, in place, a count of the missing values in `x`."""
        if self.dropped is not None:
            missing += self.dropped
        return missing

    def replace(self, **changes: Any) -> "Block":
        copy = Block(
            self.x, self.weights, self.event, self.exposure, self.codes, self.n_groups,
            self.levels, self.dropped, self.rows, self.cite, self.predictors, self.exact,
            self.left_censored, self.lower, self.upper, self.truncated_below, self.truncated_above,
        )  # fmt: skip
        for name, value in changes.items():
            setattr(copy, name, value)
        return copy

    def select(self, rows: slice | np.ndarray) -> "Block":
        """The rows of a slice or of an array of positions."""
        part = self.replace(dropped=None)
        for name in _PER_ROW:
            if (values := getattr(self, name)) is not None:
                setattr(part, name, read_only(values[rows]))
        if self.predictors:
            part.predictors = tuple(predictor.select(rows) for predictor in self.predictors)
        if isinstance(self.rows, range) and not isinstance(rows, slice):
            part.rows = rows + self.rows.start
        elif self.rows is not None:
            part.rows = self.rows[rows]
        return part

    def pieces(self, length: int) -> Iterator["Block"]:
        """Pieces short enough for their temporary arrays to stay in cache."""
        if self.x.size <= length:
            yield self
            return
        for start in range(0, self.x.size, length):
            piece = self.select(slice(start, start + length))
            piece.dropped = None if start else self.dropped
            yield piece

    def counted(self, groups: np.ndarray | None = None) -> "Block":
        """The rows that count: complete, of positive weight, and in one of the `groups`."""
        if self._is_complete and (groups is None or self.codes is None):
            return self
        keep = self.x == self.x
        if self.weights is not None:
            keep &= self.weights > 0
        if groups is not None and self.codes is not None:
            keep &= groups.take(self.codes)
        if np.count_nonzero(keep) < keep.size:
            return self.select(np.flatnonzero(keep))
        self._is_complete = True
        return self

    def tabulated(self) -> "Block":
        """The same data with weights in place of repeats, if most are small whole numbers."""
        if self._table is None:
            table = None
            if all(getattr(self, name) is None for name in _BESIDE_X):
                table = tabulate(self.x, self.weights, self.codes, self.n_groups)
            if table is None:
                return self
            x, weights, codes, missing = table
            self._table = Block(
                read_only(x), read_only(weights), n_groups=self.n_groups, levels=self.levels
            )
            self._table.codes = None if self.codes is None else read_only(codes)
            self._table.dropped = self.add_dropped(missing)
        return self._table
