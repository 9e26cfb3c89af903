"""The rows within a few narrow windows, and the value of a given rank among them."""

import numpy as np

from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block
from mlepipe.statistics.ordering import in_order, search_keys

Rows = tuple[np.ndarray, np.ndarray, np.ndarray]  # groups, values and weights


class Within(Statistic):
    """The rows that count in any window `[start, stop]`, both indexed by group and window.

    The state holds each such row, so they must be few.
    """

    is_remembered = False

    def __init__(self, start: np.ndarray, stop: np.ndarray) -> None:
        self.start, self.stop = start.T.copy(), stop.T.copy()

    def reduce(self, block: Block) -> list[Rows]:
        return [self._rows(piece) for piece in block.pieces(1 << 16)]

    def _rows(self, piece: Block) -> Rows:
        x, codes = piece.x.astype(float, copy=False), piece.codes
        inside = np.zeros(x.size, bool)
        for window in range(len(self.start)):
            start, stop = self.start[window], self.stop[window]
            if codes is not None:
                start, stop = start.take(codes), stop.take(codes)
            inside |= (start <= x) & (x <= stop)
        rows = (inside if piece.weights is None else inside & (piece.weights > 0)).nonzero()[0]
        groups = np.zeros(len(rows), np.intp) if codes is None else piece.select(rows).groups
        return groups, x[rows], np.ones(len(rows)) if piece.weights is None else piece.weights[rows]

    def finish(self, state: list[Rows]) -> "Sorted":
        return Sorted(*map(np.concatenate, zip(*state, strict=True)))


class Sorted:
    """Rows in the order of their groups, and within a group of their values."""

    def __init__(self, groups: np.ndarray, values: np.ndarray, weights: np.ndarray) -> None:
        order = in_order(groups, values, stable=False)
        self._keys, self._reached = (
            search_keys(groups[order], values[order]),
            weights[order].cumsum(),
        )

    def at(self, start: np.ndarray, ranks: np.ndarray) -> np.ndarray:
        """By group and rank: the value with that much weight between `start` and itself."""
        first = self._keys.searchsorted(search_keys(np.arange(len(start))[:, None], start))
        before = self._reached.take(first - 1) * (first > 0)
        return self._keys.imag.take(
            self._reached.searchsorted(before + ranks, "right"), mode="clip"
        )
