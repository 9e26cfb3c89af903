"""Where each group's cells lie, chosen from a pilot sample of its values.

A value's cell is the exponent and the first bits of the mantissa of y = sign (x − origin) + offset.
So cells are narrow where y is small, and widen in proportion to it. Each side of a split has its
own origin and sign, which gives three layouts:

- positive values: y = x, since their families take logarithms;
- shares: also y = 1 − x above one half;
- values that are signed, or narrow for their size: y = |x − median| + the interquartile range.
"""

from typing import NamedTuple

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.statistics.sketch.points import Points

# Columns of `Grid.real`, and of `Grid.whole`. Each side has the next two: the lower side second.
SPLIT, OFFSET, ORIGIN, SIGN = 0, 1, 2, 4
BASE, BITS, START, LENGTH, SIZE = 0, 1, 2, 3, 4
STRAY, ZERO, FIRST_CELL = 0, 1, 2  # the slots of a series; its cells follow
_PILOT, _PILOT_PER_GROUP = 512, 48
_LEAST_POINTS = 512  # fewer are as cheap as their cells' nodes
_MOST_CELLS, _MOST_IN_ALL = 1 << 13, 1 << 20  # of a side of a series, and of a table
_NARROW = 16  # in interquartile ranges from the nearest of 0 and 1


class CellGrid(NamedTuple):
    real: Floats
    whole: np.ndarray
    slots: int


def choose_grid(points: Points, n_groups: int, n_series: int, bits: int) -> CellGrid:
    """`bits` of the mantissa set the width of the cells, beside the spread of the values."""
    least, low, centre, high, greatest, is_wanted, is_small_whole = _pilot(points, n_groups)
    spread = np.where(high > low, high / 2 - low / 2, greatest / 2 - least / 2) * 2
    spread = np.clip(np.where(spread > 0, spread, abs(centre) / 1024), 1e-300, 1e300)
    is_share = (least > 0) & (greatest < 1)
    room = np.where(is_share, np.minimum(centre, 1 - centre), centre)
    is_centred = (least < 0) | (room > _NARROW * spread)

    real = np.zeros((n_groups, 6))
    offset = np.where(is_centred, _power_of_two(spread), 0.0)
    real[:, SPLIT] = np.where(is_centred, centre, np.where(is_share, 0.5, -np.inf))
    real[:, OFFSET] = offset
    real[:, ORIGIN], real[:, ORIGIN + 1] = np.where(is_centred, centre, [is_share, 0 * centre])
    real[:, SIGN] = np.where(is_share & ~is_centred, -1, 1)
    real[:, SIGN + 1] = np.where(is_centred, -1, 1)

    # In octaves of y. The pilot has missed the farthest values, so each end gets a margin.
    nearest = np.where(is_share, np.minimum(least, 1 - greatest), least)
    first = np.where(is_centred, np.log2(offset), np.floor(np.log2(nearest)))
    reach = np.maximum(greatest / 2 - centre / 2, centre / 2 - least / 2) + offset / 2
    last = np.ceil(np.where(is_centred, np.log2(reach) + 1, np.log2(greatest)))
    span = last - first
    first = np.clip(np.where(is_centred, first, first - 3 - span // 2), -1022, 1022)
    last = np.minimum(np.where(is_share & ~is_centred, 0, last + 2 + span // 4), 1023)
    # A centred grid is too coarse near 0 and 1, for the values that have to stay inside them.
    limit = np.where(is_centred & (least > 0), np.floor(np.log2(room)) - 1, np.inf)
    octaves = np.array([np.where(is_share, np.minimum(last, limit), last), np.minimum(last, limit)])
    octaves[1] = np.where(is_centred | is_share, octaves[1], first)
    octaves = np.where(is_wanted, np.nan_to_num(octaves - first).clip(0, 2048), 0).astype(np.int64)

    finer = np.where(is_centred, 0, np.ceil(np.log2(np.fmax(room / spread, 1))))
    own = bits + np.nan_to_num(np.fmax(finer, 3 * is_small_whole)).astype(np.int64)
    most = max(min(_MOST_CELLS, _MOST_IN_ALL // (n_series * max(is_wanted.sum(), 1))), 64)
    own = np.minimum(own, np.log2(most / octaves.max(axis=0).clip(1)).astype(np.int64)).clip(0)
    whole = np.zeros((n_groups, 6), np.int64)
    whole[:, BASE] = (np.nan_to_num(first).astype(np.int64) + 1023) << 52
    whole[:, BITS], whole[:, SIZE:] = own, (octaves << own).T
    whole[:, LENGTH] = FIRST_CELL + whole[:, SIZE:].sum(axis=1)
    ends = (n_series * whole[:, LENGTH]).cumsum()
    whole[1:, START] = ends[:-1]
    return CellGrid(real, whole, int(ends[-1]))


def _power_of_two(values: Floats) -> Floats:
    return np.exp2(np.floor(np.log2(values)))


def _pilot(points: Points, n_groups: int) -> tuple[np.ndarray, ...]:
    """By group: the extremes and quartiles of some values other than 0, whether the group has
    enough points for cells, and whether its values are small whole numbers."""
    size = len(points.x)
    count = min(size, max(_PILOT, _PILOT_PER_GROUP * n_groups))
    # One place in each of equal stretches, at an offset that no periodic pattern shares.
    places = (np.arange(count) + np.arange(count) * 0.6180339887 % 1) / max(count, 1)
    even = _Sorted(points.select((places * size).astype(np.intp)), n_groups)
    heavy = even
    if points.weights is not None and size:
        reached = np.fmax(points.weights, 0).cumsum()
        rows = reached.searchsorted(places * reached[-1]).clip(max=size - 1)
        heavy = _Sorted(points.select(rows), n_groups)
    is_sampled = heavy.counts > 0
    quartiles = (np.where(is_sampled, heavy.at(q), even.at(q)) for q in (0.25, 0.5, 0.75))
    least, greatest = np.fmin(even.at(0), heavy.at(0)), np.fmax(even.at(1), heavy.at(1))
    is_wanted = even.counts * size >= _LEAST_POINTS * max(count, 1)
    fractional = np.bincount(even.groups, even.x % 1 != 0, n_groups)
    return least, *quartiles, greatest, is_wanted, (fractional == 0) & (greatest <= 4096)


def _like_codes(x: Floats, groups: np.ndarray, n_groups: int) -> np.ndarray:
    """Of sorted values: the −999 or −1 among positive ones, which keep their own layout."""
    if not (is_negative := x < 0).any():
        return is_negative
    is_new = (np.diff(x, prepend=np.nan) != 0) | (np.diff(groups, prepend=-1) != 0)
    kinds, small, positive = (
        np.bincount(groups, each, n_groups)
        for each in (is_negative & is_new, is_negative & (x > -99), x > 0)
    )
    return is_negative & ((kinds <= 2) & (4 * small < positive))[groups]


class _Sorted:
    def __init__(self, points: Points, n_groups: int) -> None:
        x, _, groups, _ = points.filled(n_groups)
        assert groups is not None
        order = np.flatnonzero((x != 0) & np.isfinite(x))
        order = order[x[order].argsort()]
        order = order[groups[order].argsort(kind="stable")]
        order = order[~_like_codes(x[order], groups[order], n_groups)]
        self.x, self.groups = x[order], groups[order]
        self.counts = np.bincount(self.groups, minlength=n_groups)
        self._starts, self._values = self.counts.cumsum() - self.counts, np.append(self.x, np.nan)

    def at(self, q: float) -> Floats:
        ranks = self._starts + np.rint(q * (self.counts - 1)).astype(np.intp)
        return self._values[np.where(self.counts > 0, ranks, -1)]
