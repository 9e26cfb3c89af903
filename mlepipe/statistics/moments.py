"""Count, mean and standard deviation, accurate at any offset and scale."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numba.core import types

from mlepipe.statistics import elementary
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block
from mlepipe.statistics.compiling import inner, kernel, read_only, summing_kernel, typed, weight_at

_RUN = 2048  # rows summed about one shift: few enough to sum again from the first-level cache
_PIECE = 1 << 16
_ATTEMPTS = 4
TOLERANCE = 16.0  # how far the squares about a shift may exceed those about the mean


class MomentsSummary(NamedTuple):
    n: np.ndarray
    missing: np.ndarray
    mean: np.ndarray  # not finite if any value is not
    mean_low: np.ndarray  # what `mean` rounds away
    sd: np.ndarray  # divided by n; kept as a root, since the variance of 1e200 overflows


@dataclass(frozen=True)
class Moments(Statistic):
    """The moments of x, or of `transform(block)`."""

    transform: Callable[[Block], np.ndarray] | None = None

    def reduce(self, block: Block) -> np.ndarray:
        state = np.zeros((block.n_groups, 5))
        if block.codes is not None:
            x = block.x if self.transform is None else read_only(self.transform(block))
            _add_grouped(x, block.weights, block.codes, np.zeros((block.n_groups, 5)), state)
        elif self.transform is None:
            add_rows(block.x, block.weights, state)
        else:
            for piece in block.pieces(_PIECE):
                add_rows(read_only(self.transform(piece)), piece.weights, state)
        block.add_dropped(state[:, 1])
        return state

    def merge(self, earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
        state = earlier.copy()
        _merge(state, later)
        return state

    def finish(self, state: np.ndarray) -> MomentsSummary:
        field = state.T
        return MomentsSummary(field[0], field[1], field[2], field[3], field[4])


def _log(block: Block) -> np.ndarray:
    return elementary.log(block.x)


def _reciprocal(block: Block) -> np.ndarray:
    with np.errstate(all="ignore"):
        return np.reciprocal(block.x, dtype=float)


MOMENTS = Moments()
LOG_MOMENTS = Moments(_log)
RECIPROCAL_MOMENTS = Moments(_reciprocal)


@typed
def deviation_from(value: Any, shift: Any, scale: Any) -> Any:
    """value * scale - shift. A 64-bit integer is taken in two exact halves, and loses nothing."""
    if not (isinstance(value, types.Integer) and value.bitwidth == 64):
        return lambda value, shift, scale: np.float64(value) * scale - shift
    half = np.int32 if value.signed else np.uint32

    def in_halves(value: Any, shift: float, scale: float) -> float:
        low = np.float64(np.int32(value))  # signed, so that a small negative value has no high half
        high = (np.float64(half(value >> 32)) + (1.0 if low < 0 else 0.0)) * 2.0**32
        return (high * scale - shift) + low * scale

    return in_halves


@inner
def absorb(state: np.ndarray, g: int, n: float, mean: float, low: float, sd: float) -> None:
    """Chan's update of group `g`, with the mean in two doubles."""
    if n == 0:
        return
    total = state[g, 0] + n
    share, own_share = n / total, state[g, 0] / total
    half_gap = (0.5 * mean - 0.5 * state[g, 2]) + 0.5 * (low - state[g, 3])
    # Move from the heavier side's mean, so that the rounded part of the update is the smaller.
    if own_share == 0:
        base, move = mean, low
    elif share > own_share:
        base, move = mean, low - half_gap * (2 * own_share)
    else:
        base, move = state[g, 2], state[g, 3] + half_gap * (2 * share)
    if own_share > 0:
        size = max(state[g, 4], sd, abs(half_gap))
        if size > 0:
            within = own_share * (state[g, 4] / size) ** 2 + share * (sd / size) ** 2
            sd = size * math.sqrt(within + 4 * share * own_share * (half_gap / size) ** 2)
    high = base + move
    moved = high - base
    state[g, 0] = total
    state[g, 2] = high
    state[g, 3] = (base - (high - moved)) + (move - moved)
    state[g, 4] = sd


@kernel
def _merge(state: np.ndarray, other: np.ndarray) -> None:
    for g in range(state.shape[0]):
        state[g, 1] += other[g, 1]
        absorb(state, g, other[g, 0], other[g, 2], other[g, 3], other[g, 4])


@summing_kernel
def _shifted_sums(x: np.ndarray, weights: Any, start: int, shift: float, scale: float) -> Any:
    n, missing, first, second = 0, 0, 0.0, 0.0
    for i in range(x.size):
        value, weight = x[i], weight_at(weights, np.uint64(start + i))
        missing += value != value
        used = (value == value) & (weight > 0)
        weight = weight if used else 0
        deviation = deviation_from(value, shift, scale)
        deviation = deviation if used else 0.0
        weighted = deviation if weights is None else weight * deviation
        n += weight
        first += weighted
        second += weighted * deviation
    return float(n), missing, first, second


@inner
def _scale_for(largest: float) -> float:
    """A power of two that keeps the squares of such values from overflow and underflow."""
    return 2.0**-600 if largest > 1e130 else 2.0**600 if largest < 1e-130 else 1.0


@kernel
def add_rows(x: np.ndarray, weights: Any, state: np.ndarray) -> None:
    shift, scale = 0.0, 1.0
    for start in range(0, x.size, _RUN):
        run = x[start : start + _RUN]
        for attempt in range(_ATTEMPTS):
            n, missing, first, second = _shifted_sums(run, weights, start, shift * scale, scale)
            offset = first / n
            squares = second - first * offset
            tolerance = TOLERANCE if start else 1.01
            in_range = 1e-280 < second < 1e290 or (second == 0 and abs(shift * scale) > 1e-130)
            if n == 0 or attempt == _ATTEMPTS - 1 or (in_range and second <= tolerance * squares):
                break
            if in_range:
                shift += offset / scale
                continue
            largest = 0.0
            for i in range(run.size):
                if abs(np.float64(run[i])) > largest and weight_at(weights, start + i) > 0:
                    shift = np.float64(run[i])
                    largest = abs(shift)
            if largest == 0 and second == 0 and shift == 0:
                break
            scale = _scale_for(largest)
        state[0, 1] += missing
        sd = math.sqrt(max(squares, 0.0) / n) / scale
        absorb(state, np.int64(0), n, shift, offset / scale, sd)  # a literal 0 would compile anew
        if n > 0:
            shift += offset / scale


@kernel
def _add_grouped(
    x: np.ndarray, weights: Any, codes: np.ndarray, sums: np.ndarray, state: np.ndarray
) -> None:
    """`sums` is room for n, shift, scale and the two sums. A group's first value is its shift."""
    for attempt in range(_ATTEMPTS):
        for i in range(x.size):
            value, weight, g = x[i], weight_at(weights, i), codes[i]
            if value != value:
                state[g, 1] += attempt == 0
            elif weight > 0:
                if sums[g, 2] == 0:
                    sums[g, 2] = _scale_for(abs(np.float64(value)))
                    sums[g, 1] = value * sums[g, 2]
                deviation = deviation_from(value, sums[g, 1], sums[g, 2])
                sums[g, 0] += weight
                sums[g, 3] += weight * deviation
                sums[g, 4] += weight * deviation * deviation
        again = False
        for g in range(state.shape[0]):
            n, shift, scale, second = sums[g, 0], sums[g, 1], sums[g, 2], sums[g, 4]
            if n == 0:
                continue
            offset = sums[g, 3] / n
            squares = second - sums[g, 3] * offset
            state[g, 0] = 0.0
            sd = math.sqrt(max(squares, 0.0) / n) / scale
            absorb(state, g, n, shift / scale, offset / scale, sd)
            sums[g, 0] = sums[g, 3] = sums[g, 4] = 0.0
            if second > 1e290 and scale >= 1 and math.isfinite(shift):
                sums[g, 2] = scale * 2.0**-600
                sums[g, 1] = shift * 2.0**-600
                again = True
            elif second * math.sqrt(min(n, x.size)) > 2e4 * squares:
                sums[g, 1] = shift + offset
                again = True
        if not again:
            break
