"""Counts repeat, so whatever is dear for each row is cheap for each distinct value."""

from typing import Any

import numpy as np
from numba.core import types

from mlepipe.statistics.compiling import group_at, inner, kernel, prefetch, typed, weight_at

_LEAST_ROWS = 1024
_MOST_VALUES = 1024
_LANES = 4  # neighbouring rows count apart, so that equal values need not wait in turn
_LONG = 1 << 18  # rows that repay a table of pairs
_SMALL, _RUN = 63, 512  # values under `_SMALL` are counted in pairs, and it stands for NaN


def tabulate(
    x: np.ndarray, weights: np.ndarray | None, codes: np.ndarray | None, n_groups: int
) -> tuple[np.ndarray, ...] | None:
    """Values, their weights, their groups, and each group's count of missing values.

    A value that the table has no place for keeps its own row. None if more than a few do.
    """
    size = min(x.size // (2 * n_groups), _MOST_VALUES)
    if x.size < _LEAST_ROWS or size < 8:
        return None
    lanes = _LANES if codes is None else n_groups
    table = np.zeros((size + 1) * lanes, np.int64 if weights is None else float)
    strays = np.empty(x.size // 16, np.int32)
    if weights is None and codes is None and x.size >= _LONG:
        count = _tabulate_long(x, table, strays)
    else:
        count = _tabulate(x, weights, codes, size, table, strays)
    if count < 0:
        return None
    totals = (
        table if codes is not None else table.reshape(-1, _LANES) @ np.ones(_LANES, table.dtype)
    )
    cells = totals[:-n_groups].nonzero()[0]
    values, groups = np.divmod(cells, n_groups)
    found = [values.astype(float), totals[cells].astype(float), groups]
    if count:
        rows = strays[:count]
        own_weights = np.ones(count) if weights is None else weights[rows]
        own_groups = np.zeros(count, np.intp) if codes is None else codes[rows]
        rest = x[rows], own_weights, own_groups
        found = [np.concatenate(pair) for pair in zip(found, rest, strict=True)]
    return *found, totals[-n_groups:].astype(float)


@typed
def _slot(value: Any, size: Any) -> Any:
    """A value's row in the table, or `size` and beyond if it has none."""
    if isinstance(value, types.Integer):
        return lambda value, size: np.uint64(value)

    def slot(value: float, size: int) -> np.uint64:
        whole = np.int64(value if abs(value) < _MOST_VALUES else 0.0)
        return np.uint64(whole if whole == value else size)

    return slot


@inner
def _count(
    x: np.ndarray, weights: Any, codes: Any, i: int, lane: Any, shape: Any, table: np.ndarray
) -> bool:
    size, lanes = shape[0], np.uint64(_LANES if codes is None else shape[1])
    if codes is not None:
        lane = np.int64(group_at(codes, i, shape[1]))
    slot = _slot(x[i], size)
    if slot < np.uint64(size):
        table[slot * lanes + np.uint64(lane)] += weight_at(weights, i)
    elif x[i] != x[i]:
        table[np.uint64(size) * lanes + np.uint64(lane)] += 1
    else:
        return False
    return True


@kernel
def _tabulate(
    x: np.ndarray, weights: Any, codes: Any, size: int, table: np.ndarray, strays: np.ndarray
) -> int:
    """Returns the number of `strays`; -1 for too many, or for one that a double would round."""
    count, i, shape = 0, 0, (size, table.size // (size + 1))
    while i < x.size:
        done = _LANES
        while done == _LANES and i + _LANES <= x.size:
            prefetch(x, i + 256)
            done = 0
            for lane in range(_LANES):  # of a fixed length, so that it is unrolled
                if not _count(x, weights, codes, np.uint64(i + lane), lane, shape, table):
                    break
                done += 1
            i += done
        if i < x.size and not _count(x, weights, codes, np.uint64(i), np.int64(0), shape, table):
            if count == strays.size or abs(np.float64(x[i])) >= 2.0**53:
                return -1
            strays[count] = i
            count += 1
        i += 1
    return count


def _tabulate_long(x: np.ndarray, table: np.ndarray, strays: np.ndarray) -> int:
    """As `_tabulate`. The additions to the table take the time, and pairs need half as many."""
    pairs = np.zeros((_LANES, _SMALL + 1, _SMALL + 1), np.int32)
    count = _tabulate_pairs(x, np.empty(_RUN // 2, np.uint32), pairs.ravel(), table, strays)
    both = pairs.sum(axis=0, dtype=np.int32)
    singles = (both + both.T).sum(axis=0)
    table[: _SMALL * _LANES : _LANES] += singles[:_SMALL]
    table[-1] += singles[_SMALL]
    return count


@kernel
def _paired(run: np.ndarray, cells: np.ndarray) -> bool:
    """Gives each pair its cell. False unless every value is small and whole, or missing."""
    fits, limit = True, np.uint64(_SMALL)
    for i in range(_RUN // 2):
        a, b = run[i], run[i + _RUN // 2]
        first, second = _slot(a, _SMALL), _slot(b, _SMALL)
        fits &= ((first < limit) | (a != a)) & ((second < limit) | (b != b))
        cells[i] = first * np.uint64(_SMALL + 1) + second
    return fits


@kernel
def _tabulate_pairs(
    x: np.ndarray, cells: np.ndarray, pairs: np.ndarray, table: np.ndarray, strays: np.ndarray
) -> int:
    count, start, length = 0, 0, _RUN
    while start < x.size:
        if start + _RUN <= x.size and _paired(x[start:], cells):
            for i in range(0, _RUN // 2, _LANES):
                prefetch(x, start + 2 * (_RUN + i))
                for lane in range(_LANES):
                    pairs[np.uint64(lane * (_SMALL + 1) ** 2 + cells[np.uint64(i + lane)])] += 1
            start, length = start + _RUN, _RUN
            continue
        run, own = x[start : start + length], strays[count:]
        found = _tabulate(run, None, None, np.int64(_MOST_VALUES), table, own)
        if found < 0:
            return -1
        for i in range(found):
            own[i] += start
        # Twice as far each time, so that a column of large counts is seldom tried in pairs.
        count, start, length = count + found, start + length, 2 * length
    return count
