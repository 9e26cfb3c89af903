"""Weighted ranges by group: what was seen of the rows, or the windows in which they could be."""

from typing import NamedTuple

import numpy as np


class Ranges(NamedTuple):
    """Ranges `(lower, upper]`, none of them empty, in the order of their groups.

    An exact value is the range from `just_below` it.
    """

    group: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    weight: np.ndarray

    def select(self, rows: np.ndarray | slice) -> "Ranges":
        return Ranges(*(field[rows] for field in self))

    def pooled(self) -> "Ranges":
        """Neighbours that are alike become one."""
        is_new = np.ones(len(self.group), bool)
        is_new[1:] = np.any([field[1:] != field[:-1] for field in self[:3]], axis=0)
        starts = np.flatnonzero(is_new)
        return self.select(starts)._replace(weight=np.add.reduceat(self.weight, starts))

    def mirrored(self) -> "Ranges":
        return Ranges(self.group, -self.upper, -self.lower, self.weight)

    def is_exact(self, whole: bool) -> np.ndarray:
        return (self.lower >= just_below(self.upper, whole)) & (self.upper < np.inf)

    def total(self, n_groups: int) -> np.ndarray:
        return np.bincount(self.group, self.weight, n_groups)

    def varies(self, end: np.ndarray, n_groups: int) -> np.ndarray:
        """By group, whether the rows differ in this end."""
        return greatest(self.group, end, n_groups) > -greatest(self.group, -end, n_groups)


def just_below(x: np.ndarray, whole: bool) -> np.ndarray:
    below = np.nextafter(x, -np.inf)
    return np.floor(below) if whole else below


def greatest(group: np.ndarray, values: np.ndarray, n_groups: int) -> np.ndarray:
    """By group, passing over NaN; −∞ for a group without values."""
    found = np.full(n_groups, -np.inf)
    np.fmax.at(found, group, values)
    return found


def running_sums(group: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Cumulative sums that start anew with each group. The values must be of moderate size."""
    sums = values.cumsum()
    starts = np.flatnonzero(np.diff(group, prepend=-1))
    return sums - (sums - values)[starts].repeat(np.diff(starts, append=len(group)))
