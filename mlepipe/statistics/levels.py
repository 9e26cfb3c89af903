"""How often each label occurs."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from mlepipe.statistics.base import Statistic, padded
from mlepipe.statistics.block import Block

MAX_CELLS = 50_000_000  # levels times groups
EXACT_BELOW = 2**53  # from here on, a double stands for several whole numbers


class LevelCounts(NamedTuple):
    n: np.ndarray
    missing: np.ndarray
    counts: dict[Hashable, np.ndarray] | None  # None past the limit


@dataclass(frozen=True)
class Levels(Statistic):
    """Counts of the labels, or of the distinct numbers, as long as there are at most `limit`."""

    limit: int = 1000

    def reduce(self, block: Block) -> LevelCounts:
        block = block.tabulated()
        size = block.n_groups
        missing = block.add_dropped(
            1.0 * np.bincount(block.groups[block.x != block.x], minlength=size)
        )
        block = block.counted()
        groups = block.groups
        n = np.bincount(groups, block.weights, size).astype(float)
        codes, values = pd.factorize(block.x if block.exact is None else block.exact)
        if not self._fits(len(values), size):
            return LevelCounts(n, missing, None)
        table = np.bincount(codes * size + groups, block.weights, len(values) * size).astype(float)
        labels = [_label(value, block) for value in values.tolist()]
        return LevelCounts(n, missing, dict(zip(labels, table.reshape(-1, size), strict=True)))

    def merge(self, earlier: LevelCounts, later: LevelCounts) -> LevelCounts:
        n, missing = earlier.n + later.n, earlier.missing + later.missing
        if earlier.counts is None or later.counts is None:
            return LevelCounts(n, missing, None)
        counts = dict(earlier.counts)
        for label, count in later.counts.items():
            counts[label] = counts.get(label, 0) + count
        return LevelCounts(n, missing, counts if self._fits(len(counts), len(n)) else None)

    def widen(self, state: LevelCounts, n_groups: int) -> LevelCounts:
        counts = state.counts and {
            label: padded(count, n_groups) for label, count in state.counts.items()
        }
        return LevelCounts(padded(state.n, n_groups), padded(state.missing, n_groups), counts)

    def pooled(self, state: LevelCounts, groups: np.ndarray) -> LevelCounts:
        n, missing = (count[groups].sum(keepdims=True) for count in (state.n, state.missing))
        counts = state.counts and {
            label: count[groups].sum(keepdims=True) for label, count in state.counts.items()
        }
        return LevelCounts(n, missing, counts)

    def _fits(self, n_levels: int, n_groups: int) -> bool:
        return n_levels <= self.limit and n_levels * n_groups <= MAX_CELLS


LEVELS = Levels()


def _label(value: float, block: Block) -> Hashable:
    if block.levels is not None:
        return block.levels[int(value)]
    # A column with gaps holds floats; its labels should read as those of one without.
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**63
    return int(value) if is_whole else value
