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

    __hash__ = None  # type: ignore[assignment]

    def __init__(
        self,
        start: np.ndarray,
        stop: np.ndarray,
        size: int,
        warp: Callable[[Block], np.ndarray] | None = None,
    ) -> None:
        self.windows = np.ascontiguousarray(np.stack([start, stop], axis=-1), float)
        self.size = size
        self.warp = warp

    def reduce(self, block: Block) -> np.ndarray:
        state = np.empty((*self.windows.shape[:2], self.size, 4))
        state[:] = (0, 0, np.inf, -np.inf)
        for piece in block.pieces(1 << 16):
            x = read_only(piece.x.astype(float, copy=False))
            with np.errstate(all="ignore"):
                axis = x if self.warp is None else read_only(self.warp(piece))
            _add(x, axis, piece.weights, piece.event, piece.codes, self.windows, state)
        return state

    def merge(self, earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
        state = np.empty_like(earlier)
        for field, combine in enumerate((np.add, np.add, np.minimum, np.maximum)):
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
    for i in range(x.size):
        g = 0 if codes is None else codes[i]
        position = axis[i]
        for window in range(windows.shape[1]):
            start, stop = windows[g, window, 0], windows[g, window, 1]
            # One test instead of two: "above the start" alone is a coin toss for the predictor.
            if min(position - start, stop - position) >= 0 and weight_at(weights, i) > 0:
                shrink = 0.5 if stop - start == np.inf else 1.0
                share = (position * shrink - start * shrink) / (stop * shrink - start * shrink)
                b = int(share * size) if share < 1 else size - 1
                state[g, window, b, 0] += weight_at(weights, i)
                state[g, window, b, 1] += weight_at(weights, i) * weight_at(event, i)
                state[g, window, b, 2] = min(state[g, window, b, 2], x[i])
                state[g, window, b, 3] = max(state[g, window, b, 3], x[i])
