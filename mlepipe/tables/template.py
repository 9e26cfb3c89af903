"""The detector of a template's unused rows: a counter, formulas that give 0, and empty cells."""

import numpy as np

from mlepipe.tables.evidence import Evidence, Role
from mlepipe.tables.grid import Grid, RowBlock
from mlepipe.tables.spelling import ERROR, MARKER, NUMBER
from mlepipe.tables.thresholds import ALIGNED_SHARE, NEIGHBOURS

UNUSED = "an unused row of a template: only zeros, and its other cells are empty"


class UnusedRows:
    """Takes the blocks of a table in turn. Zeros amid the other rows are observations."""

    def __init__(self, head: Grid) -> None:
        filled = head.take(np.flatnonzero(head.filled))
        steps = np.diff(filled.numbers, axis=0)
        is_counter = (steps == 1).all(axis=0) & (len(steps) > 0)
        is_counter[: filled.present.any(axis=1).argmax() + 1] = True  # or dates typed in advance
        self._others = np.flatnonzero(~is_counter).tolist()
        first = self._of_zeros(filled, np.arange(filled.height)).min(initial=filled.height)
        self._usual = filled.present[:, :first].sum(axis=1) > ALIGNED_SHARE * first
        self._unused, self._later = [np.empty(0, int)], np.empty(0, int)

    def _of_zeros(self, block: RowBlock, rows: np.ndarray) -> np.ndarray:
        has_zero = np.zeros(block.height, bool)
        for column in self._others:
            if not len(rows):
                break
            kinds, numbers, _ = block.read(column, rows)
            has_zero[rows[is_zero := (kinds == NUMBER) & (numbers == 0)]] = True
            rows = rows[is_zero | (kinds == 0) | (kinds == ERROR) | (kinds == MARKER)]
        return rows[has_zero[rows]]

    def take(self, block: RowBlock, is_open: np.ndarray) -> None:
        if len(self._later) > NEIGHBOURS:
            return
        lacking = np.flatnonzero(is_open & ~block.present[self._usual].all(axis=0))
        if len(unused := self._of_zeros(block, lacking)):
            self._unused.append(unused + block.top)
        if len(self._unused) > 1:
            others = np.setdiff1d(np.flatnonzero(is_open), unused) + block.top
            self._later = np.append(self._later, others[others > self._unused[1][0]])

    def evidence(self, left_out: np.ndarray, weight: float) -> Evidence:
        """Only rows that are `left_out`, such as a total, may follow them."""
        rows = np.concatenate(self._unused)
        is_last = len(self._later) <= NEIGHBOURS and np.isin(self._later, left_out).all()
        return Evidence(
            rows if is_last and len(rows) > 1 else rows[:0], Role.UNUSED, weight, UNUSED
        )
