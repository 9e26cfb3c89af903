"""All that the closed forms for positive values need, from one read of the rows."""

import math
from dataclasses import dataclass

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block
from mlepipe.statistics.compiling import inner, kernel, summing_kernel
from mlepipe.statistics.elementary import ROOT_HALF_BITS
from mlepipe.statistics.extent import ENDS, ExtentSummary
from mlepipe.statistics.means import LOG_MEAN, is_plain
from mlepipe.statistics.moments import (
    MOMENTS,
    RECIPROCAL_MOMENTS,
    TOLERANCE,
    MomentsSummary,
    absorb,
    add_rows,
    deviation_from,
)

_RUN = 1984  # so many mantissas between √½ and √2 cannot overflow
_MANTISSA, _BIAS = (1 << 52) - 1, 1023
# Between these, no sum of squares leaves the range of doubles.
_LEAST, _GREATEST = np.array([1e-130, 1e130]).view(np.uint64)


@dataclass(frozen=True)
class Fused(Statistic):
    """The same state as `alone`. The first of these to meet a plain block computes them all."""

    alone: Statistic

    def reduce(self, block: Block) -> Floats:
        if block.fused is None:
            block.fused = _states(block)
        return block.fused[self.alone] if block.fused else self.alone.reduce(block)

    def merge(self, earlier: Floats, later: Floats) -> Floats:
        return self.alone.merge(earlier, later)

    def finish(self, state: Floats) -> MomentsSummary | ExtentSummary:
        return self.alone.finish(state)


LOGS, VALUES, RECIPROCALS, RANGE = map(Fused, (LOG_MEAN, MOMENTS, RECIPROCAL_MOMENTS, ENDS))


def unfused(statistic: Statistic) -> Statistic:
    return statistic.alone if isinstance(statistic, Fused) else statistic


def _states(block: Block) -> dict[object, Floats]:
    if not is_plain(block):
        return {}
    (logs, moments, reciprocals), ends = np.zeros((3, 1, 5)), np.zeros((1, 6))
    if not _summarize(block.x, logs, moments, reciprocals, ends):
        return {}
    return {LOG_MEAN: logs, MOMENTS: moments, RECIPROCAL_MOMENTS: reciprocals, ENDS: ends}


@summing_kernel
def _sums(
    x: np.ndarray, shift: float
) -> tuple[int, tuple[float, float], tuple[float, float], float, np.int64, np.uint64, np.uint64]:
    """Of x about `shift`, and of 1/x about its reciprocal; for the logarithms, the product of the
    mantissas and the sum of the exponents; and the ends as bits, in which all but positive doubles
    come last."""
    n, first, second, inverse_first, inverse_second = 0, 0.0, 0.0, 0.0, 0.0
    product, exponents, low, high = 1.0, np.int64(-_BIAS * x.size), _GREATEST, _LEAST
    for i in range(x.size):
        value = np.float64(x[i])
        used, bits = value == value, np.float64(value).view(np.uint64)
        n += used
        low, high = min(low, bits), max(high, bits if used else _LEAST)
        deviation = deviation_from(x[i], shift, 1.0) if used else 0.0
        first += deviation
        second += deviation * deviation
        deviation = deviation_from(1 / value, 1 / shift, 1.0) if used else 0.0
        inverse_first += deviation
        inverse_second += deviation * deviation
        split = np.float64(value if used else 1.0).view(np.int64) + ((_BIAS << 52) - ROOT_HALF_BITS)
        product *= np.int64((split & _MANTISSA) + ROOT_HALF_BITS).view(np.float64)
        exponents += split >> 52
    return n, (first, second), (inverse_first, inverse_second), product, exponents, low, high


@inner
def _absorb_sums(state: Floats, n: float, shift: float, first: float, second: float) -> None:
    squares = max(second - first * (first / n), 0.0)
    absorb(state, np.int64(0), n, shift, first / n, math.sqrt(squares / n))


@kernel
def _summarize(
    x: np.ndarray, logs: Floats, moments: Floats, reciprocals: Floats, ends: Floats
) -> bool:
    """Fills in the four states. False if there is no value, or one of no ordinary positive size."""
    product, exponents, low, high = 1.0, 0, _GREATEST, _LEAST
    for start in range(0, x.size, _RUN):
        run, is_first = x[start : start + _RUN], moments[0, 0] == 0
        if is_first:  # there is no mean yet to shift by
            add_rows(run, None, moments)
        shift = moments[0, 2]
        count, (first, second), inverse, part, twos, least, greatest = _sums(run, shift)
        low, high, n = min(low, least), max(high, greatest), float(count)
        if low < _LEAST or high > _GREATEST:
            return False
        product, more = math.frexp(product * part)
        exponents += twos + more
        _absorb_sums(reciprocals, n, 1 / shift, inverse[0], inverse[1])
        if is_first:
            continue
        if second <= TOLERANCE * (second - first * (first / n)):
            _absorb_sums(moments, n, shift, first, second)
        else:
            add_rows(run, None, moments)
    n = moments[0, 0]
    for state in (logs, moments, reciprocals, ends):
        state[0, 0], state[0, 1] = n, x.size - n
    logs[0, 2] = (exponents * math.log(2.0) + math.log(product)) / n
    ends[0, 4], ends[0, 5] = np.uint64(low).view(np.float64), np.uint64(high).view(np.float64)
    return n > 0
