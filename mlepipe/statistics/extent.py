"""Where a column's values lie: its ends, its zeros, and whether all are whole."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numba.core import types

from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block
from mlepipe.statistics.compiling import (
    group_at,
    inner,
    kernel,
    prefetch,
    summing_kernel,
    typed,
    weight_at,
)

_RUN = 256  # values between two requests for those that come next
_LARGEST = 2**63 - 1


class ExtentSummary(NamedTuple):
    n: np.ndarray
    missing: np.ndarray
    zeros: np.ndarray
    fractional: np.ndarray  # rows that hold no whole number
    low: np.ndarray
    high: np.ndarray


@dataclass(frozen=True)
class Extent(Statistic):
    counts: bool = False  # the values are expected to be counts, which can be tabulated first
    ends_only: bool = False  # `zeros` and `fractional` may be left at 0, which saves a third

    def reduce(self, block: Block) -> np.ndarray:
        if self.counts:
            block = block.tabulated()
        state = np.zeros((block.n_groups, 6))
        if block.codes is None:
            _measure(block.x, block.weights, self.ends_only, state)
        else:
            _measure_grouped(block.x, block.weights, block.codes, state)
        block.add_dropped(state[:, 1])
        return state

    def merge(self, earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
        state = earlier.copy()
        _merge(state, later)
        return state

    def finish(self, state: np.ndarray) -> ExtentSummary:
        field = state.T
        return ExtentSummary(field[0], field[1], field[2], field[3], field[4], field[5])


EXTENT = Extent()
ENDS = Extent(ends_only=True)
COUNT_EXTENT = Extent(counts=True)


@inner
def _flipped(bits: int) -> int:
    """Turns a double's bits into an integer of the same order, and back."""
    return bits ^ ((bits >> 63) & _LARGEST)


def _is_own_key(value: Any) -> bool:
    return isinstance(value, types.Integer) and value != types.uint64


@typed
def _key(value: Any) -> Any:
    """A minimum over integers vectorises, where one over floats that may be NaN does not."""
    if _is_own_key(value):
        return lambda value: np.int64(value)
    return lambda value: _flipped(np.float64(value).view(np.int64))


@typed
def _number(key: Any, like: Any) -> Any:
    if _is_own_key(like):
        return lambda key, like: np.float64(key)
    return lambda key, like: np.int64(_flipped(key)).view(np.float64)


@typed
def _is_fractional(value: Any) -> Any:
    if isinstance(value, types.Integer):
        return lambda value: False
    return lambda value: np.floor(value) < value


@summing_kernel
def _measure(x: np.ndarray, weights: Any, ends_only: bool, state: np.ndarray) -> None:
    n, missing, zeros, fractional, low, high = 0, 0, 0, 0, _LARGEST, -_LARGEST - 1
    for start in range(0, x.size, _RUN):
        for ahead in range(0, _RUN, 8):
            prefetch(x, start + 512 + ahead)
        run = x[start : start + _RUN]
        for i in range(run.size):
            value, weight = run[i], weight_at(weights, np.uint64(start + i))
            used = (value == value) & (weight > 0)
            n += weight if used else 0
            missing += value != value
            if not ends_only:
                zeros += weight if value == 0 else 0
                fractional += used & _is_fractional(value)
            low = min(low, _key(value) if used else _LARGEST)
            high = max(high, _key(value) if used else -_LARGEST - 1)
    state[0, 0], state[0, 1], state[0, 2], state[0, 3] = n, missing, zeros, fractional
    if n > 0:
        state[0, 4], state[0, 5] = _number(low, x[0]), _number(high, x[0])


@kernel
def _measure_grouped(x: np.ndarray, weights: Any, codes: np.ndarray, state: np.ndarray) -> None:
    for g in range(len(state)):
        state[g, 4], state[g, 5] = np.inf, -np.inf
    for i in range(x.size):
        value, weight, g = np.float64(x[i]), weight_at(weights, i), group_at(codes, i, len(state))
        if value != value:
            state[g, 1] += 1
        elif weight > 0:
            low, high = state[g, 4], state[g, 5]
            state[g, 0] += weight
            state[g, 2] += weight * (value == 0)
            state[g, 3] += _is_fractional(x[i])
            state[g, 4], state[g, 5] = (
                value if value < low else low,
                value if value > high else high,
            )
    for g in range(len(state)):
        if state[g, 0] == 0:
            state[g, 4] = state[g, 5] = 0.0


@kernel
def _merge(state: np.ndarray, other: np.ndarray) -> None:
    for g in range(len(state)):
        if other[g, 0] > 0:
            first = state[g, 0] == 0
            state[g, 4] = other[g, 4] if first else min(state[g, 4], other[g, 4])
            state[g, 5] = other[g, 5] if first else max(state[g, 5], other[g, 5])
        for count in range(4):
            state[g, count] += other[g, count]
