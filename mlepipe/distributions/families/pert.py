from types import ModuleType

import numpy as np
from scipy import special

from mlepipe.arrays import Floats, Numbers
from mlepipe.distributions.base import Frozen
from mlepipe.distributions.peaked import Peaked, if_ordered, ramps
from mlepipe.distributions.tails import log_beta_lower
from mlepipe.statistics import elementary


def _shapes(a: Numbers, mode: Numbers, b: Numbers) -> tuple[Numbers, Numbers]:
    return 1 + 4 * ((mode - a) / (b - a)), 1 + 4 * ((b - mode) / (b - a))


def _log_power(share: Floats, power: Numbers) -> Floats:
    """As `xlogy`, which is several times slower; −inf outside the support."""
    value = power * elementary.log(share)
    return (
        value
        if np.all(power)
        else np.where(share < 0, -np.inf, np.nan_to_num(value, neginf=-np.inf))
    )


class Pert(Peaked):
    """Durations and costs between a least and a greatest value, with a smooth peak.

    A beta from a to b whose mean is (a + 4 mode + b) / 6.
    """

    limits = ramps(5)

    def logpdf(self, x: Floats, a: Floats, mode: Floats, b: Floats) -> Floats:
        (alpha, beta), width = _shapes(a, mode, b), b - a
        value = _log_power((x - a) / width, alpha - 1) + _log_power((b - x) / width, beta - 1)
        return value - if_ordered(special.betaln(alpha, beta) + np.log(width), a, mode, b)

    def logcdf(self, x: Floats, a: Floats, mode: Floats, b: Floats) -> Floats:
        below, above = np.clip((x - a) / (b - a), 0, 1), np.clip((b - x) / (b - a), 0, 1)
        return if_ordered(log_beta_lower(*_shapes(a, mode, b), below, above), a, mode, b)

    def logsf(self, x: Floats, a: Floats, mode: Floats, b: Floats) -> Floats:
        return self.logcdf(-x, -b, -mode, -a)

    def ppf(self, q: Floats, a: Floats, mode: Floats, b: Floats) -> Floats:
        return a + (b - a) * special.betaincinv(*_shapes(a, mode, b), q)

    def mean(self, a: Floats, mode: Floats, b: Floats) -> Floats:
        return a / 6 + mode / 1.5 + b / 6

    def scipy(self, stats: ModuleType, a: float, mode: float, b: float) -> Frozen:
        return stats.beta(*_shapes(a, mode, b), a, b - a)
