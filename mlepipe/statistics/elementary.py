"""exp and log of whole arrays, within two units in the last place.

NumPy vectorises these for doubles only with AVX-512; elsewhere they would be most of a fit's time.
"""

import math

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.statistics.compiling import as_doubles, fused_kernel

# ln 2 in two parts; the first has so few bits that its product with an exponent is exact.
_LN2_HIGH = 0.693147180369123816490
_LN2_LOW = 1.90821492927058770002e-10
# Adding this rounds a double to a whole number, and leaves that number in its low bits.
ROUNDER = 1.5 * 2.0**52
ROUNDER_BITS = int(np.float64(ROUNDER).view(np.int64))
ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(2, 14))
_ATANH_SERIES = tuple(2 / (2 * k + 1) for k in range(1, 13))


@fused_kernel
def _polynomial(x: float, c: tuple[float, ...]) -> float:
    """Twelve terms by Estrin's scheme, whose short chains overlap where Horner's would wait."""
    square = x * x
    fourth = square * square
    low = (c[0] + c[1] * x) + (c[2] + c[3] * x) * square
    middle = (c[4] + c[5] * x) + (c[6] + c[7] * x) * square
    high = (c[8] + c[9] * x) + (c[10] + c[11] * x) * square
    return low + (middle + high * fourth) * fourth


@fused_kernel
def exp_into(values: np.ndarray, out: np.ndarray) -> None:
    for i in range(values.size):
        x = values[i]
        rounded = x * (1 / math.log(2)) + ROUNDER
        exponent = rounded - ROUNDER
        rest = (x - exponent * _LN2_HIGH) - exponent * _LN2_LOW
        series = 1.0 + (rest + rest * rest * _polynomial(rest, _EXP_SERIES))
        power = np.int64((np.float64(rounded).view(np.int64) + 1023) << 52).view(np.float64)
        result = 0.0 if x < -708.0 else series * power
        out[i] = np.inf if x > 709.4 else result


@fused_kernel
def log_into(values: np.ndarray, plus_one: bool, out: np.ndarray) -> None:
    for i in range(values.size):
        given = values[i]
        x = given + 1.0 if plus_one else given
        subnormal = x < 2.0**-1022
        bits = np.float64(x * 2.0**54 if subnormal else x).view(np.int64)
        # x = 2^exponent (1 + f), with 1 + f between √½ and √2.
        exponent = (bits - ROOT_HALF_BITS) >> 52
        f = np.int64(bits - (exponent << 52)).view(np.float64) - 1.0
        twos = np.int64(exponent + ROUNDER_BITS).view(np.float64) - ROUNDER
        twos -= 54.0 if subnormal else 0.0
        s = f / (2.0 + f)
        series = s * s * _polynomial(s * s, _ATANH_SERIES)
        small = twos * _LN2_LOW - s * (f - series)
        if plus_one:
            small += (given - (x - 1.0)) / x  # what the addition rounded away
        result = twos * _LN2_HIGH + (f + small) if x < np.inf else x
        out[i] = -np.inf if x <= 0.0 else result


def exp(values: Floats) -> Floats:
    """Results below 1e-307 are flushed to zero, and those above 1.2e308 are infinite."""
    out = np.empty(values.shape)
    exp_into(as_doubles(values).ravel(), out.ravel())
    return out


def log(values: Floats, plus_one: bool = False) -> Floats:
    """Minus infinity for negative values too, so that NaN goes on meaning "missing"."""
    out = np.empty(np.shape(values))
    log_into(as_doubles(values).ravel(), plus_one, out.ravel())
    return out


def log1p(values: Floats) -> Floats:
    return log(values, plus_one=True)
