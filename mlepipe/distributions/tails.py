"""Logarithms of probabilities that neither underflow nor cancel."""

from collections.abc import Callable

import numpy as np
from scipy import special

from mlepipe.arrays import Floats, Mask, Numbers
from mlepipe.statistics.gamma_functions import (
    LOG_ROOT_2PI,
    log_ratio_minus,
    lower_gamma_series,
    remainders,
)

_UNDERFLOW = 1e-280
_MANY = 4096  # values; fewer do not repay a kernel, which a first run must compile
_BODY = np.log(0.95)  # above this, the complement of P would lose digits
_DEPTH = 50  # of a continued fraction, which converges quickly this far into a tail


def patched(
    values: Floats, where: Mask, function: Callable[..., Floats], *arguments: Numbers
) -> Floats:
    """`values`, with `function` of the arguments in some places. It is computed only for those."""
    if not np.any(where):
        return values
    values, where = np.array(values), np.broadcast_to(where, np.shape(values))
    values[where] = function(*(np.broadcast_to(each, where.shape)[where] for each in arguments))
    return values


def log_complement(log_p: Floats) -> Floats:
    """log(1 − p)."""
    return patched(np.log(-np.expm1(log_p)), log_p < -1, lambda v: np.log1p(-np.exp(v)), log_p)


def log_failure(log_hazard: Floats) -> Floats:
    """log(1 − e^−H), from the log of a cumulative hazard H."""
    return np.where(log_hazard < -40, log_hazard, log_complement(-np.exp(log_hazard)))


def log_gamma_kernel(k: Numbers, y: Floats) -> Floats:
    """log(yᵏ e⁻ʸ / Γ(k))."""
    constant = 0.5 * np.log(k) - LOG_ROOT_2PI - remainders(k).stirling
    return constant + k * log_ratio_minus(y, k)


def log_gamma_lower(k: Numbers, y: Floats) -> Floats:
    """The log of the regularised incomplete gamma function P(k, y)."""
    if np.size(y) < _MANY:
        return _lower_anywhere(k, y)
    value = _lower_by_series(k, y)
    return patched(value, ~(value < _BODY), _lower_anywhere, k, y)


def log_gamma_upper(k: Numbers, y: Floats) -> Floats:
    if np.size(y) < _MANY:
        return _upper_anywhere(k, y)
    lower = _lower_by_series(k, y)
    return patched(np.log1p(-np.exp(lower)), ~(lower < _BODY), _upper_anywhere, k, y)


def _lower_by_series(k: Numbers, y: Floats) -> Floats:
    """Several times as quick as SciPy. A censored gamma's fit spends its time here."""
    return log_gamma_kernel(k, y) + np.log(lower_gamma_series(k, y))


def _lower_anywhere(k: Numbers, y: Floats) -> Floats:
    return _log_gamma_tail(special.gammainc, special.gammaincc, _far_below, _far_above, k, y)


def _upper_anywhere(k: Numbers, y: Floats) -> Floats:
    return _log_gamma_tail(special.gammaincc, special.gammainc, _far_above, _far_below, k, y)


def _log_gamma_tail(
    tail: Callable[..., Floats],
    other: Callable[..., Floats],
    far: Callable[..., Floats],
    other_far: Callable[..., Floats],
    k: Numbers,
    y: Floats,
) -> Floats:
    def log_of(p: Floats, fraction: Callable[..., Floats], k: Numbers, y: Floats) -> Floats:
        # For a large k, SciPy's series is cut off before it has converged.
        is_far = (p < np.where(np.greater(k, 1e4), 1e-4, _UNDERFLOW)) & (y < np.inf)
        return patched(np.log(p), is_far, fraction, k, y)

    def from_other(k: Floats, y: Floats) -> Floats:
        return log_complement(log_of(other(k, y), other_far, k, y))

    p = tail(k, y)
    return patched(log_of(p, far, k, y), p > 0.9, from_other, k, y)


def _far_below(k: Floats, y: Floats) -> Floats:
    """DLMF 8.9.1."""
    fraction = np.zeros(y.shape)
    for j in range(_DEPTH, 0, -1):
        fraction = (k + j - 1) * y / (k + 2 * j - 1 + j * y / (k + 2 * j - fraction))
    return log_gamma_kernel(k, y) - np.log(k - fraction)


def _far_above(k: Floats, y: Floats) -> Floats:
    """Legendre's continued fraction."""
    fraction = np.zeros(y.shape)
    for j in range(_DEPTH, 0, -1):
        fraction = j * (j - k) / (y + 2 * j + 1 - k - fraction)
    return log_gamma_kernel(k, y) - np.log(y + 1 - k - fraction)


def log_beta_kernel(a: Numbers, b: Numbers, x: Floats, y: Floats) -> Floats:
    """log(xᵃ yᵇ / B(a, b)). Here y is 1 − x, given apart so that it keeps its digits."""
    total = a + b
    constant = 0.5 * np.log(a * (b / total)) - LOG_ROOT_2PI + remainders(total).stirling
    constant = constant - remainders(a).stirling - remainders(b).stirling
    return constant + a * log_ratio_minus(x, a / total) + b * log_ratio_minus(y, b / total)


def log_beta_lower(a: Numbers, b: Numbers, x: Floats, y: Floats) -> Floats:
    """The log of the regularised incomplete beta function. For its complement, swap both pairs."""
    p = _beta_lower(a, b, x, y)
    value = patched(np.log(p), (p < _UNDERFLOW) & (x > 0), _beta_far_below, a, b, x, y)
    return patched(value, p > 0.9, lambda *swapped: np.log1p(-_beta_lower(*swapped)), b, a, y, x)


def _beta_lower(a: Numbers, b: Numbers, x: Floats, y: Floats) -> Floats:
    # Near 1 an x has lost digits, which a large a or a small b magnifies.
    return patched(special.betainc(a, b, x), y < 0.01, special.betaincc, b, a, y)


def _beta_far_below(a: Floats, b: Floats, x: Floats, y: Floats) -> Floats:
    """DLMF 8.17.22."""
    fraction = np.zeros(x.shape)
    for m in range(_DEPTH, 0, -1):
        even = m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m))
        odd = -(a + m - 1) * (a + b + m - 1) * x / ((a + 2 * m - 2) * (a + 2 * m - 1))
        fraction = odd / (1 + even / (1 + fraction))
    return log_beta_kernel(a, b, x, y) - np.log(a) - np.log1p(fraction)


def moments_from_logs(log_scale: float, logs: Floats) -> tuple[float, float]:
    """The mean and the variance, from the logs of the first two moments of x / scale."""
    mean = np.exp(log_scale + logs[0])
    variance = mean * (mean * np.expm1(logs[1] - 2 * logs[0]))
    return float(mean), float(variance if logs[1] < np.inf else np.inf)
