"""Weighted values, each of one group and of one of a few series within it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mlepipe.arrays import Floats


class Points(NamedTuple):
    """A column that is None holds ones for the weights, and zeros for the others."""

    x: np.ndarray
    weights: Floats | None = None
    groups: np.ndarray | None = None  # -1 is the last
    series: np.ndarray | None = None

    def select(self, rows: slice | np.ndarray) -> "Points":
        return Points(self.x[rows], *(None if v is None else v[rows] for v in self[1:]))

    def filled(self, n_groups: int) -> "Points":
        """Without the missing and the weightless, and with every column, in the stored types."""
        x, size = self.x.astype(float, copy=False), len(self.x)
        weights = np.ones(size) if self.weights is None else self.weights
        groups = np.zeros(size, np.int32) if self.groups is None else self.groups.astype(np.int32)
        groups[groups < 0] += n_groups
        series = np.zeros(size, np.uint8) if self.series is None else self.series
        return Points(x, weights, groups, series).select(np.flatnonzero((x == x) & (weights > 0)))


NO_POINTS = Points(np.empty(0)).filled(1)


def joined(parts: Sequence[Points]) -> Points:
    """Of points that are `filled`."""
    if len(parts) == 1:
        return parts[0]
    return Points(*(np.concatenate(column) for column in zip(NO_POINTS, *parts, strict=True)))
