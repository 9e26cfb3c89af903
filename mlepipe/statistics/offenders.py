"""The rows that break a rule, for error messages."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block

Found = dict[int, tuple[int, str]]


@dataclass(frozen=True)
class Offenders(Statistic):
    """By group: how many rows `breaks(block)` marks, and the first of them, cited from `role`."""

    breaks: Callable[[Block], np.ndarray]
    role: str | int = "x"
    needs_rows: bool = False  # a breach would not show among the nodes of a sketch

    def reduce(self, block: Block) -> Found:
        with np.errstate(all="ignore"):
            broken = self.breaks(block)
        if not broken.any():
            return {}
        broken = broken & (block.x == block.x)
        if block.weights is not None:
            broken &= block.weights != 0
        rows = np.flatnonzero(broken)
        groups, firsts, counts = np.unique(
            block.groups[rows], return_index=True, return_counts=True
        )
        return {
            int(group): (int(count), block.cite(self.role, int(block.rows[rows[first]])))
            for group, first, count in zip(groups, firsts, counts, strict=True)
        }

    def merge(self, earlier: Found, later: Found) -> Found:
        found = dict(later)
        for group, (count, first) in earlier.items():
            found[group] = (count + later.get(group, (0, ""))[0], first)
        return found

    def widen(self, state: Found, n_groups: int) -> Found:
        return state

    def pooled(self, state: Found, groups: np.ndarray) -> Found:
        own = [state[group] for group in groups.tolist() if group in state]
        return {0: (sum(count for count, _ in own), own[0][1])} if own else {}
