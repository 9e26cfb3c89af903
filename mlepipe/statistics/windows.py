"""The rows within a few narrow windows, and the value of a given rank among them."""

from typing import Any

import numpy as np

from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block
from mlepipe.statistics.compiling import as_doubles, kernel, weight_at

_RUN = 1024
_GROUP, _VALUE, _WEIGHT = range(3)
RANK, LOW, HIGH = range(3)


class Ranked(Statistic):
    """`wanted` is indexed by RANK, LOW or HIGH, then by group and window.

    The finished form is the value of each rank, counted from 0 within its window. The state holds
    every row that lies in a window, so those must be few. A window whose ends meet is not read.
    """

    __hash__ = None  # type: ignore[assignment]

    def __init__(self, wanted: np.ndarray) -> None:
        self.wanted = wanted

    def reduce(self, block: Block) -> list[np.ndarray]:
        found = []
        for piece in block.pieces(1 << 16):
            rows = np.empty((piece.x.size, 3))
            count = _gather(as_doubles(piece.x), piece.weights, piece.codes, self.wanted, rows)
            found.append(rows[:count].copy())
        return found

    def finish(self, state: list[np.ndarray]) -> np.ndarray:
        rows, values = np.concatenate(state), self.wanted[LOW].copy()
        ends = np.zeros(len(values) + 1, np.int64)
        _pick(rows, self.wanted, ends, np.empty((4, len(rows) + 1)), values)
        return values


@kernel
def _gather(x: np.ndarray, weights: Any, codes: Any, wanted: np.ndarray, rows: np.ndarray) -> int:
    count, inside = 0, np.empty(_RUN, np.uint8)
    for start in range(0, x.size, _RUN):
        run = x[start : start + _RUN]
        for window in range(wanted.shape[2]):
            low, high = wanted[LOW, 0, window], wanted[HIGH, 0, window]
            for i in range(run.size):  # without groups, this vectorises
                if codes is not None:
                    g = codes[start + i]
                    low, high = wanted[LOW, g, window], wanted[HIGH, g, window]
                is_new = (low <= run[i]) & (run[i] <= high) & (low < high)
                inside[i] = is_new | (inside[i] if window else 0)
        for i in range(run.size):
            if inside[i] and weight_at(weights, start + i) > 0:
                rows[count, _GROUP] = 0 if codes is None else codes[start + i]
                rows[count, _VALUE], rows[count, _WEIGHT] = run[i], weight_at(weights, start + i)
                count += 1
    return count


@kernel
def _pick(
    rows: np.ndarray, wanted: np.ndarray, ends: np.ndarray, room: np.ndarray, values: np.ndarray
) -> None:
    """Sorts the rows by group, then finds each rank by Hoare's selection, without branches."""
    groups, lot = len(values), 1
    for i in range(len(rows)):
        ends[int(rows[i, _GROUP]) % groups + 1] += 1
    for g in range(groups):
        ends[g + 1] += ends[g]
    for i in range(len(rows)):
        g = int(rows[i, _GROUP]) % groups
        room[0, ends[g]], room[1, ends[g]] = rows[i, _VALUE], rows[i, _WEIGHT]
        ends[g] += 1
    for g in range(groups):
        for window in range(values.shape[1]):
            rank, size = wanted[RANK, g, window], 0
            for i in range(ends[g - 1] if g else 0, ends[g]):
                value = room[2, size] = room[0, i]
                room[3, size] = room[1, i]
                size += (wanted[LOW, g, window] <= value) & (value <= wanted[HIGH, g, window])
            while size:
                lot = lot * 48271 % 2147483647  # so that no order of the rows is slow
                pivot, below, equal = room[2, lot % size], 0.0, 0.0
                for i in range(size):
                    below += room[3, i] * (room[2, i] < pivot)
                    equal += room[3, i] * (room[2, i] == pivot)
                values[g, window], lower, kept = pivot, rank < below, 0
                if not lower:
                    rank -= below + equal
                for i in range(size if rank >= 0 else 0):
                    value = room[2, kept] = room[2, i]
                    room[3, kept] = room[3, i]
                    kept += value < pivot if lower else value > pivot
                size = kept
