"""Histograms that remember the least and the greatest value of each bin."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block
from mlepipe.statistics.compiling import kernel, read_only, weight_at


class Cells(NamedTuple):
    """Runs of neighbouring values, in ascending order along the last axis."""

    weight: np.ndarray
    events: np.ndarray  # the weight of the rows that are not censored
    low: np.ndarray
    high: np.ndarray


class Bins(Statistic):
    """`size` equal bins across each window `[start, stop]`, both indexed by group and window.

    Values outside a window are not counted in it. With `warp(block)`, an increasing function of
    x, the windows and bins lie along that instead.
    """

    is_remembered = False

    def __init__(
        self,
        start: np.ndarray,
        stop: np.ndarray,
        size: int,
        warp: Callable[[Block], np.ndarray] | None = None,
    ) -> None:
        self.windows = np.empty((*start.shape, 3))
        self.windows[..., 0], self.windows[..., 1] = start, np.where(start == start, stop, np.nan)
        with np.errstate(all="ignore"):  # in halves, since stop − start may overflow
            self.windows[..., 2] = np.minimum(size / (0.5 * stop - 0.5 * start), 1e308)
        self.size = size
        self.warp = warp

    def reduce(self, block: Block) -> np.ndarray:
        state = np.zeros((*self.windows.shape[:2], self.size, 4))
        state[..., 2], state[..., 3] = np.inf, -np.inf
        for piece in block.pieces(1 << 16):
            x = read_only(piece.x.astype(float, copy=False))
            with np.errstate(all="ignore"):
                axis = x if self.warp is None else read_only(self.warp(piece))
            _add(x, axis, piece.weights, piece.event, piece.codes, self.windows, state)
        return state

    def merge(self, earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
        state = earlier + later
        for field, combine in ((2, np.minimum), (3, np.maximum)):
            combine(earlier[..., field], later[..., field], out=state[..., field])
        return state

    def finish(self, state: np.ndarray) -> Cells:
        return Cells(state[..., 0], state[..., 1], state[..., 2], state[..., 3])


@kernel
def _add(
    x: np.ndarray,
    axis: np.ndarray,
    weights: Any,
    event: Any,
    codes: Any,
    windows: np.ndarray,
    state: np.ndarray,
) -> None:
    size = state.shape[2]
    for window in range(windows.shape[1]):
        start, stop, scale = windows[0, window, 0], windows[0, window, 1], windows[0, window, 2]
        for i in range(x.size):
            g, position = 0, axis[i]
            if codes is not None:
                g = codes[i]
                start, stop = windows[g, window, 0], windows[g, window, 1]
                scale = windows[g, window, 2]
            # One test instead of two: "above the start" alone is a coin toss for the predictor.
            above, below = position - start, stop - position
            if (above if above < below else below) >= 0 and weight_at(weights, i) > 0:
                place = (0.5 * position - 0.5 * start) * scale
                b = np.uint64(np.int64(place) if (place < size) & (below > 0) else size - 1)
                value, low, high = x[i], state[g, window, b, 2], state[g, window, b, 3]
                state[g, window, b, 0] += weight_at(weights, i)
                state[g, window, b, 1] += weight_at(weights, i) * weight_at(event, i)
                state[g, window, b, 2] = value if value < low else low
                state[g, window, b, 3] = value if value > high else high
