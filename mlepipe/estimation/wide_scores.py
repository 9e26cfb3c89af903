"""The scores of wide families for exact values, derived by hand.

Differences would give the same fits at 25 to 41 points for each row. Each family has a location, a
spread and its shapes, and gives z and the terms that `score_from` takes.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Polynomial

from mlepipe.arrays import Floats, Numbers
from mlepipe.distributions.base import Distribution
from mlepipe.estimation.location_scale import score_from
from mlepipe.estimation.newton import Score
from mlepipe.estimation.standard_terms import NORMAL, Derivatives
from mlepipe.sources.sample import Sample
from mlepipe.statistics import elementary
from mlepipe.statistics.block import Block
from mlepipe.statistics.gamma_functions import LOG_ROOT_2PI, remainders
from mlepipe.statistics.sums import PowerSumsAt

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


def _log_gamma_constant(q: Floats) -> Derivatives:
    """What `log_gamma.logpdf` subtracts, and its derivatives in q."""
    k, (stirling, gap, slope) = q**-2, remainders(q**-2)
    first, is_small = k * (2 * k * gap - 1), abs(q) < _SMALL  # of q times the derivative, over q²
    second = k * (5 - 4 * k * k * slope - 6 * k * gap - 4)
    first = np.where(is_small, 1 / 6 - q**4 / 60, first)
    return LOG_ROOT_2PI + stirling, q * first, np.where(is_small, 1 / 6 - q**4 / 12, second)


def _burr(block: Block, shape1: Floats, shape2: Floats, scale: Floats) -> Sequence[Floats]:
    z = shape1 * elementary.log(block.x / scale)
    odds = elementary.exp(-abs(z))
    rest, greater = elementary.log1p(odds), 1 / (1 + odds)
    below, above = (np.where(side, greater, odds * greater) for side in (z > 0, z <= 0))
    hazard, pull = shape2 * (np.maximum(z, 0) + rest), -shape2 * below
    value = np.minimum(z, 0) - rest - hazard + np.log(shape1 * shape2 / scale) - z / shape1
    return z, value, above + pull, (pull - below) * above, 1 - hazard, pull, -hazard


def _generalized_gamma(block: Block, mu: Floats, sigma: Floats, q: Floats) -> Sequence[Floats]:
    log_x = elementary.log(block.x)
    w = (log_x - mu) / sigma
    u, square = q * w, w * w
    e = (np.expm1(u) - u) / (u * u)
    e1 = e + (1 - 2 * e) / u
    e, e1, e2 = _with_series(_EXP_TABLE, u, e, e1, e1 + (e - 3 * e1) / u)
    slope = -w * (1 + u * e)
    by_q, by_both = -square * w * e1, -square * (e + u * e1)
    value = -square * e - log_x - np.log(sigma)
    return w, value, slope, q * slope - 1, by_q, by_both, -square * square * e2


def _pearson3(block: Block, mu: Floats, sigma: Floats, skew: Floats) -> Sequence[Floats]:
    """In q, which is half the skew."""
    z, q = (block.x - mu) / sigma, skew / 2
    u, square = q * z, z * z
    log, inverse = elementary.log1p(u), 1 / (1 + u)
    m, steep = (log - u) / (u * u), inverse * inverse
    m1 = -(inverse + 2 * m) / u
    m, m1, m2 = _with_series(_LOG_TABLE, u, m, m1, (steep - 3 * m1) / u)
    value = np.where(u > -1, square * m - log - np.log(sigma), -np.inf)
    by_q = z * (square * m1 - inverse), (square - 1) * steep, square * (square * m2 + steep)
    return z, value, -(z + q) * inverse, (q * q - 1) * steep, *by_q


def _skew_normal(block: Block, loc: Floats, scale: Floats, shape: Floats) -> Sequence[Floats]:
    z = (block.x - loc) / scale
    slant = shape * z
    log, slope, curve = NORMAL.lower_tail(slant)
    value, square = log + np.log(2 / scale) - LOG_ROOT_2PI, z * z
    by_shape = z * slope, slope + slant * curve, square * curve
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
