"""Rows drawn at random, and the rows between two values. Both are for one unweighted group."""

from typing import NamedTuple

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block
from mlepipe.statistics.compiling import kernel, summing_kernel

_RUN = 1024


class Pilot(Statistic):
    """One value at random from every `step` rows, so that no order or period misleads it."""

    is_remembered = False

    def __init__(self, step: int) -> None:
        self.step = step

    def reduce(self, block: Block) -> list[np.ndarray]:
        starts = np.arange(0, block.x.size, self.step)
        rows = starts + np.random.default_rng(0).integers(self.step, size=len(starts))
        return [block.x.take(rows[rows < block.x.size])]

    def finish(self, state: list[np.ndarray]) -> Floats:
        values = np.concatenate(state, dtype=float)
        return values[values == values]


class Bracketed(NamedTuple):
    below: float  # rows under `low`
    through_low: float  # those and the rows at `low`
    through_high: float
    overhang: float  # the summed distance of the rows from the bracket
    inside: Floats  # the values strictly between the ends, so that ties at an end take no room


class Bracket(Statistic):
    """Finishes as None if a block has more than `room` rows between the ends."""

    is_remembered = False

    def __init__(self, low: float, high: float, room: int) -> None:
        self.low, self.high, self.room = low, high, room

    def reduce(self, block: Block) -> list[tuple[Floats, Floats | None]]:
        sums, kept = np.zeros(4), np.empty(min(block.x.size, self.room) + _RUN + 1)
        flags, marked = np.empty(_RUN, np.uint8), np.empty(_RUN // 8, np.uint64)
        count = _split(block.x, self.low, self.high, flags, flags.view("u8"), marked, sums, kept)
        return [(sums, kept[:count].copy() if count <= self.room else None)]

    def finish(self, state: list[tuple[Floats, Floats | None]]) -> Bracketed | None:
        kept = [inside for _, inside in state if inside is not None]
        if len(kept) < len(state):
            return None
        below, through_low, through_high, overhang = np.sum([sums for sums, _ in state], axis=0)
        return Bracketed(below, through_low, through_high, overhang, np.concatenate(kept))


@summing_kernel
def _add(x: np.ndarray, low: float, high: float, flags: np.ndarray, sums: Floats) -> None:
    below, through_low, through_high, overhang = 0, 0, 0, 0.0
    for i in range(x.size):
        value = np.float64(x[i])
        below += 1 if value < low else 0
        through_low += 1 if value <= low else 0
        through_high += 1 if value <= high else 0
        distance = low - value if value < low else value - high
        overhang += distance if distance > 0 else 0.0
        flags[i] = (low < value) & (value < high)
    sums[0] += below
    sums[1] += through_low
    sums[2] += through_high
    sums[3] += overhang


@kernel
def _split(
    x: np.ndarray,
    low: float,
    high: float,
    flags: np.ndarray,
    words: np.ndarray,
    marked: np.ndarray,
    sums: Floats,
    kept: Floats,
) -> int:
    """Returns the number `kept`, and stops when another run might not fit.

    `words` are the `flags` by eights. Only those that mark a row are opened, and by arithmetic,
    since a branch on them could not be predicted.
    """
    count = np.uint64(0)
    for start in range(0, x.size, _RUN):
        run, found = x[start : start + _RUN], np.uint64(0)
        _add(run, low, high, flags, sums)
        for word in range((run.size + 7) // 8):
            marked[found] = 8 * word
            found += np.uint64(words[word] != 0)
        for first in marked[:found]:
            for row in range(first, min(first + np.uint64(8), np.uint64(run.size))):
                kept[count] = run[row]
                count += np.uint64(flags[row])
        if np.int64(count) + _RUN >= kept.size:
            break
    return int(count)
