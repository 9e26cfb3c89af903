"""The gamma function and its derivatives, as what is left after their large parts cancel."""

import math
from typing import NamedTuple

import numpy as np

from mlepipe.arrays import Floats, Numbers
from mlepipe.statistics.compiling import as_doubles, inner, kernel

LOG_ROOT_2PI = 0.5 * math.log(2 * math.pi)
_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510)
_GAP_FACTORS = tuple(1 / (2 * j + 2) for j in range(len(_BERNOULLI)))
_STIRLING_FACTORS = tuple(1 / ((2 * j + 2) * (2 * j + 1)) for j in range(len(_BERNOULLI)))
_LARGE = 10.0  # from here the asymptotic series (DLMF 5.11.1 and 5.11.2) are exact in doubles

_RUN, _LARGEST_SUMMED = 128, 200.0


class Remainders(NamedTuple):
    stirling: Floats  # log Γ(k) − (k − ½) log k + k − log √2π
    gap: Floats  # log k − ψ(k)
    slope: Floats  # the gap's derivative, 1/k − ψ′(k)


def remainders(k: Numbers) -> Remainders:
    values = as_doubles(k).reshape(-1)
    out = np.empty((3, values.size))
    _remainders(values, np.zeros(min(1 << values.size.bit_length(), 1 << 13), np.int64), out)
    return Remainders(*out.reshape(3, *np.shape(k)))


def peak_log_mass(x: Floats) -> Floats:
    """The Poisson log-probability of x at the rate x: x log x − x − log x!."""
    positive = np.maximum(x, 1.0)
    return (x > 0) * (-0.5 * np.log(positive) - LOG_ROOT_2PI - remainders(positive).stirling)


def poisson_shortfall(x: Floats, mean: Numbers) -> Floats:
    """How far the Poisson log-probability of x at `mean` lies below that at the mean x."""
    return np.where(x > 0, -x * log_ratio_minus(mean, x), mean)


def log1p_minus(d: Floats) -> Floats:
    """log(1 + d) − d, without cancellation near 0."""
    value = np.asarray(np.log1p(d) - d)
    if np.count_nonzero(is_small := np.abs(d) < 1e-3):
        d = np.asarray(d)[is_small]
        value[is_small] = d * d * (-1 / 2 + d * (1 / 3 + d * (-1 / 4 + d * (1 / 5 - d / 6))))
    return value


def log_ratio_minus(value: Numbers, reference: Numbers) -> Floats:
    """log r − (r − 1) for r = value / reference, accurate near 0 as well as near 1."""
    d = np.subtract(value, reference) / reference
    return np.where(d > -0.5, log1p_minus(d), np.log(value / reference) - d)


def lower_gamma_series(k: Numbers, y: Floats) -> Floats:
    """Σ yⁿ / (k (k + 1) ⋯ (k + n)), as in DLMF 8.7.1. NaN where it would take long: for a large k,
    and in the upper tail."""
    shape = np.broadcast_shapes(np.shape(k), y.shape)
    sums = np.empty(shape)
    _sum_series(
        *(as_doubles(np.broadcast_to(each, shape).ravel()) for each in (k, y)), sums.ravel()
    )
    return sums


@kernel
def _sum_series(k: Floats, y: Floats, sums: Floats) -> None:
    """A run of values takes each step together, so that the divisions vectorise."""
    terms = np.empty(_RUN)
    for start in range(0, sums.size, _RUN):
        ks, ys, total = k[start : start + _RUN], y[start : start + _RUN], sums[start : start + _RUN]
        for i in range(total.size):
            is_quick = (0 < ks[i] <= _LARGEST_SUMMED) & (ys[i] < ks[i] + 2 * np.sqrt(ks[i]))
            terms[i] = total[i] = 1 / ks[i] if is_quick & (ys[i] >= 0) else np.nan
        n, unfinished = 0.0, 1
        while unfinished:
            n, unfinished = n + 1, 0
            for i in range(total.size):
                terms[i] *= ys[i] / (ks[i] + n)
                total[i] += terms[i]
                unfinished += terms[i] > 2e-17 * total[i]


@kernel
def _remainders(values: Floats, latest: np.ndarray, out: Floats) -> None:
    """The rows of a group share their k, so `latest` hashes each k to a place that had it."""
    bits, odd = values.view(np.uint64), np.uint64(0x9E3779B97F4A7C15)
    for i in range(values.size):
        slot = bits[i] * odd >> np.uint64(40) & np.uint64(latest.size - 1)
        known = latest[slot]
        if known < i and bits[known] == bits[i]:
            out[0, i], out[1, i], out[2, i] = out[0, known], out[1, known], out[2, known]
        else:
            out[0, i], out[1, i], out[2, i] = remainders_at(values[i])
            latest[slot] = i


@inner
def remainders_at(k: float) -> tuple[float, float, float]:
    """`Remainders`, for use inside kernels."""
    raised, product, inverses, squares = k, 1.0, 0.0, 0.0
    while 0 <= raised < _LARGE:
        inverse = 1 / raised
        product *= raised
        inverses += inverse
        squares += inverse * inverse
        raised += 1.0
    inverse = 1 / raised
    stirling, gap, slope, power = 0.0, 0.5 * inverse, -0.5 * inverse * inverse, inverse
    for j in range(len(_BERNOULLI)):
        term = _BERNOULLI[j] * power
        stirling += term * _STIRLING_FACTORS[j]
        gap += term * inverse * _GAP_FACTORS[j]
        slope -= term * inverse * inverse
        power *= inverse * inverse
    if raised != k:
        log_raised, log_k = math.log(raised), math.log(k)
        stirling += (raised - 0.5) * log_raised - (k - 0.5) * log_k - (raised - k)
        stirling -= math.log(product)
        gap += inverses + log_k - log_raised
        slope += 1 / k - inverse - squares
    return stirling, gap, slope


def shape_with(gap: Floats) -> Floats:
    """The k for which log k − ψ(k) is `gap`."""
    shapes = gap.copy()
    _invert_gaps(shapes)
    return shapes


@kernel
def _invert_gaps(values: Floats) -> None:
    """Newton's method in 1/k, where the gap is nearly a line, from a closed approximation."""
    for i in range(values.size):
        gap = values[i]
        k = (3 - gap + math.sqrt((gap - 3) * (gap - 3) + 24 * gap)) / (12 * gap)
        for _ in range(4):
            _, at, slope = remainders_at(k)
            k = 1 / (1 / k + (at - gap) / (k * k * slope))
            if abs(at - gap) < 1e-9 * gap:  # each step squares the error
                break
        values[i] = k
