"""Numbers of about 32 digits, as pairs (high, low) of doubles, for use inside kernels.

The sums and products are those of Dekker (1971) and Knuth. An error is small beside the operands,
not beside a result that has cancelled.
"""

import math
from typing import Any

from numba.core import types
from numba.extending import intrinsic

from mlepipe.statistics.compiling import inner

Pair = tuple[float, float]


@intrinsic
def fused(context: Any, a: Any, b: Any, c: Any) -> Any:
    """a × b + c, rounded once."""
    double = types.float64
    return double(double, double, double), lambda _, builder, __, values: builder.fma(*values)


@inner
def exact_sum(a: float, b: float) -> Pair:
    high = a + b
    part = high - a
    return high, (a - (high - part)) + (b - part)


@inner
def add(a: Pair, b: Pair) -> Pair:
    high, low = exact_sum(a[0], b[0])
    low += a[1] + b[1]
    total = high + low
    return total, low - (total - high)


@inner
def subtract(a: Pair, b: Pair) -> Pair:
    return add(a, (-b[0], -b[1]))


@inner
def multiply(a: Pair, b: Pair) -> Pair:
    high = a[0] * b[0]
    return high, fused(a[0], b[1], fused(a[1], b[0], fused(a[0], b[0], -high)))


@inner
def divide(a: Pair, b: Pair) -> Pair:
    first = a[0] / b[0]
    return exact_sum(first, subtract(a, multiply(b, (first, 0.0)))[0] / b[0])


@inner
def deviation(high: float, low: float, scale: float, shift: float) -> Pair:
    """(high + low) × scale − shift, where `scale` is a power of two."""
    first, rest = exact_sum(high * scale, -shift)
    return exact_sum(first, rest + low * scale)


@inner
def unit_scale(magnitude: float) -> float:
    """The power of two that brings `magnitude` near 1. For 0 it is the largest in use."""
    exponent = math.frexp(magnitude)[1] if magnitude > 0 else -1000
    return math.ldexp(1.0, -max(min(exponent, 1000), -1000))
