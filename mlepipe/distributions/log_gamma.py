"""Prentice's w = log(q² G) / q, where G is a gamma of shape 1 / q². At q = 0 it is a standard
normal, and −w has the parameter −q."""

import math

import numpy as np
from numpy.polynomial.polynomial import polyval
from scipy import special

from mlepipe.arrays import Floats, Numbers
from mlepipe.distributions.tails import log_complement, log_gamma_lower, log_gamma_upper, patched
from mlepipe.statistics import elementary
from mlepipe.statistics.gamma_functions import LOG_ROOT_2PI, remainders

_EXP_SERIES = np.array([1 / math.factorial(k) for k in range(11, 1, -1)])
_NEARLY_NORMAL, _NEAR_PEAK = 0.01, 0.1  # in q, and in q w
# The first three coefficients of Temme's expansion, as series in η (DLMF 8.12.12 to 8.12.14).
_TEMME = (
    (-1 / 3, 1 / 12, -2 / 135, 1 / 864, 1 / 2835, -139 / 777600, 1 / 25515, -571 / 261273600),
    (-1 / 540, -1 / 288, 1 / 378, -77 / 77760, 1 / 4860),
    (25 / 6048, -139 / 51840),
)
_LOG_TINY = -600.0


def nonzero(q: Numbers) -> Floats:
    """A stand-in for 0, by which formulas can divide."""
    return np.where(np.abs(q) < 1e-100, 1e-100, q)


def _exp_remainder(u: Floats) -> Floats:
    """(eᵘ − 1 − u) / u²."""
    direct = (np.expm1(u) - u) / u / u
    return patched(direct, abs(u) < _NEAR_PEAK, lambda small: np.polyval(_EXP_SERIES, small), u)


def logpdf(w: Floats, q: Floats) -> Floats:
    constant = LOG_ROOT_2PI + remainders(nonzero(q) ** -2.0).stirling
    return np.where(np.isinf(w), -np.inf, -w * (w * _exp_remainder(q * w)) - constant)


def logsf(w: Floats, q: Floats) -> Floats:
    w, q = np.broadcast_arrays(w, nonzero(q))
    value = np.full(w.shape, np.nan)
    is_central = (abs(q) < _NEARLY_NORMAL) & (abs(q * w) < _NEAR_PEAK)
    value = patched(value, is_central, _nearly_normal_logsf, w, q)
    is_tiny = ~is_central & (q * w - 2 * np.log(abs(q)) < _LOG_TINY)
    value = patched(value, is_tiny, _tiny_logsf, w, q)
    for rest, tail in ((q > 0, log_gamma_upper), (q < 0, log_gamma_lower)):
        value = patched(value, rest & ~is_central & ~is_tiny, tail, q**-2.0, np.exp(q * w) / q / q)
    return value


def logcdf(w: Floats, q: Floats) -> Floats:
    return logsf(-w, -q)


def _nearly_normal_logsf(w: Floats, q: Floats) -> Floats:
    """G itself would have too few digits."""
    r = w * np.sqrt(2 * _exp_remainder(q * w))
    series = sum(polyval(q * r, terms) * q ** (2 * k + 1) for k, terms in enumerate(_TEMME))
    hazard = np.sqrt(2 / np.pi) / special.erfcx(r / np.sqrt(2))
    return special.log_ndtr(-r) + np.log1p(series * hazard)


def _tiny_logsf(w: Floats, q: Floats) -> Floats:
    """G would underflow. There its CDF is a power."""
    below = w / q - 2 * np.log(abs(q)) / q / q - special.gammaln(1 + q**-2.0)
    return np.where(q > 0, log_complement(below), below)


def ppf(p: Floats, q: Floats) -> Floats:
    p, q = np.broadcast_arrays(p, nonzero(q))
    k = q**-2.0
    log_g = (np.where(q > 0, np.log(p), np.log1p(-p)) + special.gammaln(1 + k)) / k
    g = np.where(q > 0, special.gammaincinv(k, p), special.gammainccinv(k, p))
    w = np.where(log_g < -50, log_g - np.log(k), elementary.log(g / k)) / q
    w = np.where((p == 0) | (p == 1), special.ndtri(p), w)
    return patched(w, (abs(q) < _NEARLY_NORMAL) & (p > 0) & (p < 1), _nearly_normal_ppf, p, q)


def _nearly_normal_ppf(p: Floats, q: Floats) -> Floats:
    """By Newton's method in the nearer tail."""
    side = np.where(p < 0.5, 1.0, -1.0)
    p, q = np.minimum(p, 1 - p), side * q
    w = special.ndtri(p)
    w = w - q * (w * w + 2) / 6
    for _ in range(3):
        below = logcdf(w, q)
        w = w - (below - np.log(p)) * np.exp(below - logpdf(w, q))
    return side * w
