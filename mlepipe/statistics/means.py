"""Means that cost less than full moments, where a family needs no more."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from mlepipe.statistics.block import Block
from mlepipe.statistics.compiling import kernel, summing_kernel
from mlepipe.statistics.elementary import ROOT_HALF_BITS
from mlepipe.statistics.moments import LOG_MOMENTS, Moments

_RUN = 2000  # so many mantissas between √½ and √2 cannot overflow
_MANTISSA, _BIAS = (1 << 52) - 1, 1023


@dataclass(frozen=True)
class QuickMean(Moments):
    """The moments of `transform(block)` without their `sd`, which means nothing here.

    `shortcut` serves plain blocks: it fills in the state, or returns False if it cannot.
    """

    def shortcut(self, x: np.ndarray, state: np.ndarray) -> bool:
        raise NotImplementedError

    def reduce(self, block: Block) -> np.ndarray:
        if block.codes is None and block.weights is None and block.dropped is None:
            state = np.zeros((1, 5))
            if self.shortcut(block.x, state):
                return state
        state = super().reduce(block)
        state[:, 4] = 0
        return state


@summing_kernel
def _multiply(x: np.ndarray) -> Any:
    product, exponents, missing, unusual = 1.0, np.int64(0), 0, 0
    for i in range(x.size):
        value: Any = np.float64(x[i])
        missing += value != value
        value = value if value == value else 1.0
        unusual += (value < 2.0**-1022) | (value > 2.0**1023)
        bits = np.float64(value).view(np.int64) + ((_BIAS << 52) - ROOT_HALF_BITS)
        product *= np.int64((bits & _MANTISSA) + ROOT_HALF_BITS).view(np.float64)
        exponents += np.int64(np.uint64(bits) >> np.uint64(52))
    return product, exponents - _BIAS * x.size, missing, unusual


@kernel
def _mean_of_logs(x: np.ndarray, state: np.ndarray) -> bool:
    """Multiplies mantissas and adds exponents. False if a value is no ordinary positive double."""
    product, exponents, missing = 1.0, 0, 0
    for start in range(0, x.size, _RUN):
        part, twos, gaps, unusual = _multiply(x[start : start + _RUN])
        if unusual:
            return False
        product, more = math.frexp(product * part)
        exponents += twos + more
        missing += gaps
    n = x.size - missing
    state[0, 0], state[0, 1] = n, missing
    if n:
        state[0, 2] = (exponents * math.log(2.0) + math.log(product)) / n
    return True


@summing_kernel
def _mean_of_sizes(x: np.ndarray, state: np.ndarray) -> bool:
    """A plain sum, which cannot cancel. False if a value is negative or the sum overflows."""
    total, missing, negative = 0.0, 0, 0
    for start in range(0, x.size, _RUN):
        run, part = x[start : start + _RUN], 0.0
        for i in range(run.size):
            value: Any = np.float64(run[i])
            missing += value != value
            negative += value < 0
            part += value if value == value else 0.0
        total += part
    n = x.size - missing
    state[0, 0], state[0, 1], state[0, 2] = n, missing, total / max(n, 1)
    return negative == 0 and total < np.inf


def _non_negative(block: Block) -> np.ndarray:
    return np.where(block.x < 0, -np.inf, block.x)


class _LogMean(QuickMean):
    def shortcut(self, x: np.ndarray, state: np.ndarray) -> bool:
        return _mean_of_logs(x, state)


class _NonNegativeMean(QuickMean):
    def shortcut(self, x: np.ndarray, state: np.ndarray) -> bool:
        return _mean_of_sizes(x, state)


LOG_MEAN = _LogMean(LOG_MOMENTS.transform)  # at a fifth of the cost of taking each logarithm
NON_NEGATIVE_MEAN = _NonNegativeMean(_non_negative)  # minus infinity if a value is negative
