"""The scores of wide families for exact values, derived by hand.

Differences would give the same fits at 25 to 41 points for each row. Each family has a location, a
spread and its shapes, and gives z and the terms that `score_from` takes.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.polynomial import Polynomial

from mlepipe.arrays import Floats
from mlepipe.distributions.base import Distribution
from mlepipe.distributions.log_gamma import nonzero
from mlepipe.estimation.location_scale import score_from
from mlepipe.estimation.newton import Score
from mlepipe.estimation.standard_terms import NORMAL, Derivatives
from mlepipe.sources.sample import Sample
from mlepipe.statistics import elementary
from mlepipe.statistics.block import Block
from mlepipe.statistics.gamma_functions import LOG_ROOT_2PI, remainders
from mlepipe.statistics.sums import PowerSumsAt, RowTerms

_LOG_SERIES = Polynomial([-((-1) ** k) / (k + 2) for k in range(11)])  # (log(1 + u) − u) / u²
_EXP_SERIES = Polynomial([1 / math.factorial(k + 2) for k in range(11)])  # (eᵘ − 1 − u) / u²
_SMALL = 0.03  # below it, those would cancel


def _table(series: Polynomial) -> Floats:
    return np.array([np.pad(series.deriv(k).coef, (0, k)) for k in range(3)])


def _with_series(table: Floats, u: Floats, *direct: Floats) -> Floats:
    found, near = np.array(direct), np.flatnonzero(abs(u) < _SMALL)
    found[:, near] = np.einsum("kp,np->kn", table, np.vander(u[near], table.shape[1], True))
    return found


_LOG_TABLE, _EXP_TABLE = _table(_LOG_SERIES), _table(_EXP_SERIES)


def _log_remainder(u: Floats, log: Floats, inverse: Floats) -> Floats:
    """(log(1 + u) − u) / u² and two derivatives, from the logarithm and the inverse of 1 + u."""
    value = (log - u) / (u * u)
    slope = -(inverse + 2 * value) / u
    return _with_series(_LOG_TABLE, u, value, slope, (inverse * inverse - 3 * slope) / u)


def _log_gamma_constant(q: Floats) -> Derivatives:
    """What `log_gamma.logpdf` subtracts, and its derivatives in q."""
    k, is_small = nonzero(q) ** -2, abs(q) < _SMALL
    stirling, gap, slope = remainders(k)
    first = q * np.where(is_small, 1 / 6 - q**4 / 60, k * (2 * k * gap - 1))
    second = np.where(is_small, 1 / 6 - q**4 / 12, k * (1 - 4 * k * k * slope - 6 * k * gap))
    return LOG_ROOT_2PI + stirling, first, second


def _signed(shape: Floats, slope: Floats, mixed: Floats, bend: Floats) -> Derivatives:
    """From derivatives in a `Signed` shape to those in its local coordinate."""
    unit = np.hypot(1, shape)
    return unit * slope, unit * mixed, unit * unit * bend + shape * slope


def _burr(block: Block, shape1: Floats, shape2: Floats, scale: Floats) -> Sequence[Floats]:
    z = shape1 * elementary.log(block.x / scale)
    odds = elementary.exp(-abs(z))
    rest, greater = elementary.log1p(odds), 1 / (1 + odds)
    below, above = (np.where(side, greater, odds * greater) for side in (z > 0, z <= 0))
    hazard, pull = shape2 * (np.maximum(z, 0) + rest), -shape2 * below
    value = np.minimum(z, 0) - rest - hazard + np.log(shape1 * shape2 / scale) - z / shape1
    return z, value, above + pull, (pull - below) * above, 1 - hazard, pull, -hazard


def _generalized_gamma(block: Block, *params: Floats) -> Sequence[Floats]:
    (mu, sigma, q, c, c1, c2), log_x = params, elementary.log(block.x)
    w = (log_x - mu) / sigma
    q, square = nonzero(q), w * w
    u = q * w
    e = (np.expm1(u) - u) / (u * u)
    e1 = e + (1 - 2 * e) / u
    e, e1, e2 = _with_series(_EXP_TABLE, u, e, e1, e1 + (e - 3 * e1) / u)
    value, by_q, bend = -square * e - c, -square * w * e1 - c1, -square * square * e2 - c2
    slope, by_shape = -w * (1 + u * e), _signed(q, by_q, -square * (e + u * e1), bend)
    return w, value - log_x - np.log(sigma), slope, q * slope - 1, *by_shape


def _pearson3(block: Block, *params: Floats) -> Sequence[Floats]:
    mu, sigma, skew, c, c1, c2 = params
    z, q = (block.x - mu) / sigma, nonzero(skew / 2)
    u, square = q * z, z * z
    log, inverse = elementary.log1p(u), 1 / (1 + u)
    (m, m1, m2), steep = _log_remainder(u, log, inverse), inverse * inverse
    value = np.where(u > -1, square * m - log - np.log(sigma) - c, -np.inf)
    by_q, bend = z * (square * m1 - inverse) - c1, square * (square * m2 + steep) - c2
    by_skew = by_q / 2, (square - 1) * steep / 2, bend / 4
    return z, value, -(z + q) * inverse, (q * q - 1) * steep, *by_skew


def _log_pearson3(block: Block, *params: Floats) -> Sequence[Floats]:
    log_x = elementary.log(block.x)
    z, value, *rest = _pearson3(Block(log_x / np.log(10)), *params)
    return z, value - log_x - np.log(np.log(10)), *rest


def _skewed_lognormal(block: Block, median: Floats, scale: Floats, s: Floats) -> Sequence[Floats]:
    z = (block.x - median) / scale
    u = s * z
    log, inverse = elementary.log1p(u), 1 / (1 + u)
    m, m1, m2 = _log_remainder(u, log, inverse)
    w, w1, w2 = z + z * u * m, z * z * (m + u * m1), z * z * z * (2 * m1 + u * m2)  # and by s
    value = np.where(u > -1, -w * w / 2 - log - np.log(scale) - LOG_ROOT_2PI, -np.inf)
    slope, ratio = -(w + s) * inverse, z * inverse
    by_shape = -w * w1 - ratio, -(w1 + 1) * inverse - slope * ratio, ratio**2 - w1 * w1 - w * w2
    return z, value, slope, -(inverse + s * slope) * inverse, *by_shape


def _skew_normal(block: Block, loc: Floats, scale: Floats, shape: Floats) -> Sequence[Floats]:
    z = (block.x - loc) / scale
    slant = shape * z
    log, slope, curve = NORMAL.lower_tail(slant)
    value, square = log + np.log(2 / scale) - LOG_ROOT_2PI, z * z
    by_shape = _signed(shape, z * slope, slope + slant * curve, square * curve)
    return z, value - square / 2, shape * slope - z, shape * shape * curve - 1, *by_shape


def _johnson_su(
    block: Block, loc: Floats, scale: Floats, gamma: Floats, delta: Floats
) -> Sequence[Floats]:
    z = (block.x - loc) / scale
    root = np.sqrt(1 + z * z)
    log_root, pace, sine = elementary.log(root), delta / root, z / root
    angle = delta * np.copysign(elementary.log1p(abs(z) + z * z / (1 + root)), z)
    w = gamma + angle
    value, both = np.log(delta / scale) - LOG_ROOT_2PI - w * w / 2 - log_root, w + angle
    curve = (w * delta * sine + 2 * sine * sine - 1) / (root * root) - pace * pace
    by_gamma, by_delta = (-w, -pace, 0 * z - 1), (1 - w * angle, -pace * both, -angle)
    return z, value, -w * pace - sine / root, curve, *by_gamma, *by_delta, -angle * both


TERMS: dict[str, RowTerms] = {
    "burr": _burr,
    "generalized_gamma": _generalized_gamma,
    "johnson_su": _johnson_su,
    "log_pearson3": _log_pearson3,
    "pearson3": _pearson3,
    "skew_normal": _skew_normal,
    "skewed_lognormal": _skewed_lognormal,
}
# These also get `_log_gamma_constant`, at this multiple of their shape.
_Q_OF_SHAPE = {"generalized_gamma": 1.0, "log_pearson3": 0.5, "pearson3": 0.5}


def score_of(family: Distribution, sample: Sample, params: Floats, n: Floats) -> Score:
    factor = _Q_OF_SHAPE.get(family.name)
    constants = _log_gamma_constant(factor * params[2]) if factor else ()
    sums = sample[PowerSumsAt(TERMS[family.name], [*params, *constants])]
    is_burr = family.name == "burr"
    score = score_from(sums, 0 * n, n, (2, 0, 1) if is_burr else range(len(params)))
    # A Burr's first shape is the reciprocal of a spread, and a location may have its own unit.
    unit = -1.0 if is_burr else family.partners(params)[0] / params[1]
    for by_first in (score.gradient[0], score.hessian[0], score.hessian[:, 0]):
        by_first *= unit
    return score
