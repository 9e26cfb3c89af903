"""A run of rows, as every statistic receives it."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numba.core import types

from mlepipe.statistics.compiling import kernel, prefetch, read_only, typed, weight_at

_TABLE_SIZE = 1024
_LANES = 4
_PER_ROW = ("x", "weights", "event", "extent", "codes")


class Predictor(NamedTuple):
    values: np.ndarray
    levels: Sequence[Hashable] | None = None  # for labels, what the codes in `values` mean
    ticks: int = 0  # for dates and durations, how many of `values` make a second


@dataclass(slots=True)
class Block:
    """Contiguous read-only arrays of one length. NaN in `x` marks a row with a missing value.

    `x` keeps its dtype; the other columns are doubles, and meaningless where `x` is NaN.
    """

    x: np.ndarray
    weights: np.ndarray | None = None
    event: np.ndarray | None = None
    extent: np.ndarray | None = None  # each row's exposure, or number of trials
    codes: np.ndarray | None = None  # each row's group; -1 is the last
    n_groups: int = 1
    levels: Sequence[Hashable] | None = None  # for a column of labels, what the codes in x mean
    dropped: Any = None  # rows with a missing value that are not in the arrays, by group
    rows: Any = None  # each row's position in the source
    cite: Any = None  # (role, position) -> "2.5 at row 7"
    predictors: tuple[Predictor, ...] = ()  # these keep their dtype too
    _table: "Block | None" = field(default=None, repr=False)

    @property
    def groups(self) -> np.ndarray:
        """Each row's group, counted from 0."""
        if self.codes is None:
            return np.zeros(self.x.size, np.intp)
        return self.codes.astype(np.intp) % self.n_groups

    def add_dropped(self, missing: np.ndarray) -> np.ndarray:
        """Completes, in place, a count of the missing values in `x`."""
        if self.dropped is not None:
            missing += self.dropped
        return missing

    def replace(self, **changes: Any) -> "Block":
        copy = Block(
            self.x, self.weights, self.event, self.extent, self.codes, self.n_groups,
            self.levels, self.dropped, self.rows, self.cite, self.predictors,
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
            part.predictors = tuple(Predictor(p.values[rows], *p[1:]) for p in self.predictors)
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
        keep = self.x == self.x
        if self.weights is not None:
            keep &= self.weights > 0
        if groups is not None and self.codes is not None:
            keep &= groups[self.codes]
        return self if keep.all() else self.select(np.flatnonzero(keep))

    def mapped(self, transform: Callable[["Block"], np.ndarray]) -> "Block":
        return self.replace(x=read_only(transform(self)))

    def tabulated(self) -> "Block":
        """The same data as distinct values with weights, if they are small whole numbers."""
        plain = self.codes is None and self.event is None and self.extent is None
        if not plain or self.x.size < _TABLE_SIZE:
            return self
        if self._table is None:
            table = np.zeros(
                (_TABLE_SIZE + 1) * _LANES, np.int64 if self.weights is None else float
            )
            if not _tabulate(self.x, self.weights, table):
                return self
            totals = table.reshape(-1, _LANES) @ np.ones(_LANES)
            counts, missing = totals[:-1], totals[-1]
            values = np.flatnonzero(counts)
            self._table = Block(
                read_only(values.astype(float)),
                read_only(counts[values]),
                levels=self.levels,
                dropped=self.add_dropped(np.array([missing])),
            )
        return self._table


@typed
def _slot(value: Any) -> Any:
    """A value's place in the table. The one past its end is for NaN."""
    if isinstance(value, types.Integer):
        return lambda value: np.uint64(value)

    def slot(value: float) -> np.uint64:
        whole = np.uint64(np.int64(value if abs(value) < _TABLE_SIZE else 0.0))
        return whole if np.int64(whole) == value else np.uint64(_TABLE_SIZE)

    return slot


@kernel
def _count(x: np.ndarray, weights: Any, i: int, lane: int, table: np.ndarray) -> bool:
    slot, present = _slot(x[i]), x[i] == x[i]
    fits = slot < np.uint64(_TABLE_SIZE) or not present
    if fits:
        table[slot * np.uint64(_LANES) + np.uint64(lane)] += weight_at(weights, i) if present else 1
    return fits


@kernel
def _tabulate(x: np.ndarray, weights: Any, table: np.ndarray) -> bool:
    """Neighbouring rows count in different lanes, so that equal values need not wait in turn."""
    whole = x.size // _LANES
    for turn in range(whole):
        prefetch(x, turn * _LANES + 256)
        for lane in range(_LANES):  # of a fixed length, so that it is unrolled
            if not _count(x, weights, np.uint64(turn * _LANES + lane), lane, table):
                return False
    fits = True
    for last in range(whole * _LANES, x.size):
        fits &= _count(x, weights, np.uint64(last), 0, table)
    return fits
