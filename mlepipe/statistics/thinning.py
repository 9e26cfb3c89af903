"""Evenly spaced rows from all over a table, the same rows for each of its columns."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block

_FACTOR = 7  # odd, so that rows which take turns are both kept


class KeptRows(NamedTuple):
    """`positions` count within a batch. `cells` has a row of labels, or of values and ends."""

    stride: int
    positions: np.ndarray
    cells: np.ndarray


@dataclass(frozen=True)
class Thinning(Statistic):
    """Keeps every row, or every 7th, 49th, … so that they are at most `limit`. No groups."""

    limit: int = 1 << 14

    def reduce(self, block: Block) -> KeptRows:
        stride, rows = 1, block.rows
        while len(rows) // stride > self.limit:
            stride *= _FACTOR
        if isinstance(rows, range):
            chosen = np.arange(-rows.start % stride, len(rows), stride)
            positions = chosen + rows.start
        else:
            positions = rows[chosen := np.flatnonzero(rows % stride == 0)]
        x = block.x[chosen]
        if block.levels is not None:
            codes = np.where(x == x, x, -1).astype(int)
            cells = np.full((1, len(x)), None)
            cells[0, codes >= 0] = np.asarray(block.levels, object)[codes[codes >= 0]]
        elif block.lower is None or block.upper is None:
            cells = np.array([x], float)
        else:
            cells = np.array([x, block.lower[chosen], block.upper[chosen]])
        return self._within_limit(stride, positions, cells)

    def merge(self, earlier: KeptRows, later: KeptRows) -> KeptRows:
        return self._within_limit(
            max(earlier.stride, later.stride),
            np.append(earlier.positions, later.positions),
            np.hstack([earlier.cells, later.cells]),
        )

    def _within_limit(self, stride: int, positions: np.ndarray, cells: np.ndarray) -> KeptRows:
        if stride == 1 and len(positions) <= self.limit:
            return KeptRows(stride, positions, cells)
        # The first row of a batch is always kept, so of very many batches the first ones must do.
        while (kept := positions % stride == 0).sum() > self.limit and positions[kept].any():
            stride *= _FACTOR
        rows = np.flatnonzero(kept)[: self.limit]
        return KeptRows(stride, positions[rows], cells[:, rows])


THINNING = Thinning()
