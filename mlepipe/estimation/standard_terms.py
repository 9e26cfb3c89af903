"""Derivatives in z of the common location-scale laws, derived by hand.

Differences would give the same fits, at five to ten times the cost.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import special

from mlepipe.arrays import Floats
from mlepipe.distributions.tails import log_failure
from mlepipe.statistics import elementary
from mlepipe.statistics.gamma_functions import LOG_ROOT_2PI

Derivatives: TypeAlias = tuple[Floats, Floats, Floats]  # a logarithm, its slope and its curvature


class Law(NamedTuple):
    density: Callable[[Floats], Derivatives]
    upper_tail: Callable[[Floats], Derivatives]
    lower_tail: Callable[[Floats], Derivatives]
    # The density where an event is 1, else the upper tail, if that beats sorting the rows by kind.
    by_event: Callable[[Floats, Floats], Derivatives] | None = None


def _mirrored(function: Callable[[Floats], Derivatives], z: Floats) -> Derivatives:
    value, slope, curve = function(-z)
    return value, -slope, curve


def _normal_density(z: Floats) -> Derivatives:
    return -0.5 * z * z - LOG_ROOT_2PI, -z, np.full(z.shape, -1.0)


def _normal_tail(z: Floats) -> Derivatives:
    hazard = np.sqrt(2 / np.pi) / special.erfcx(z / np.sqrt(2))
    return special.log_ndtr(-z), -hazard, hazard * (z - hazard)


def _logistic_density(z: Floats) -> Derivatives:
    total = elementary.exp(np.minimum(z, 700.0))
    total += 1
    slope = 2 / total - 1
    value = z - 2 * np.maximum(elementary.log(total), z)  # log(1 + e^z) is z beyond 700
    return value, slope, slope * slope / 2 - 0.5


def _logistic_tail(z: Floats) -> Derivatives:
    odds = elementary.exp(np.minimum(z, 700.0))
    slope = odds / (-1 - odds)
    return -np.maximum(elementary.log1p(odds), z), slope, slope / (1 + odds)


def _gumbel_density(z: Floats) -> Derivatives:
    tail = elementary.exp(-z)
    curve = -tail
    return curve - z, tail - 1, curve


def _weibull_density(z: Floats) -> Derivatives:
    curve = _weibull_survival(z)[0]
    return z + curve, 1 + curve, curve


def _weibull_by_event(z: Floats, event: Floats) -> Derivatives:
    curve = _weibull_survival(z)[0]
    return event * z + curve, event + curve, curve


def _weibull_survival(z: Floats) -> Derivatives:
    value = elementary.exp(z)
    np.negative(value, out=value)
    return value, value, value


def _weibull_failure(z: Floats) -> Derivatives:
    z = np.minimum(z, 700.0)
    value, hazard = log_failure(z), np.exp(z)
    slope = np.exp(z - hazard - value)
    return value, slope, slope * (1 - hazard - slope)


NORMAL = Law(_normal_density, _normal_tail, partial(_mirrored, _normal_tail))
_LOGISTIC = Law(_logistic_density, _logistic_tail, partial(_mirrored, _logistic_tail))
_MINIMUM = Law(_weibull_density, _weibull_survival, _weibull_failure, _weibull_by_event)
LAWS = {
    "normal": NORMAL,
    "lognormal": NORMAL,
    "logistic": _LOGISTIC,
    "loglogistic": _LOGISTIC,
    "weibull": _MINIMUM,
    "gumbel_min": _MINIMUM,
    "gumbel": Law(
        _gumbel_density, partial(_mirrored, _weibull_failure), partial(_mirrored, _weibull_survival)
    ),
}
