from types import ModuleType

import numpy as np
from scipy import special

from mlepipe.arrays import Floats
from mlepipe.distributions.base import Distribution, Frozen, Start, Summary
from mlepipe.distributions.parameters import Positive
from mlepipe.distributions.support import POSITIVE
from mlepipe.distributions.tails import log_complement
from mlepipe.statistics.gamma_functions import LOG_ROOT_2PI


class InverseGaussian(Distribution):
    """Positive, right-skewed times to reach a threshold.

    Density √(shape / 2πx³) exp(−shape (x − mu)² / (2 mu² x)). The variance is mu³ / shape.
    """

    linked = "mu"
    parameters = (Positive("mu"), Positive("shape"))
    support = POSITIVE

    def logpdf(self, x: Floats, mu: Floats, shape: Floats) -> Floats:
        misfit = shape / x * ((x - mu) / mu) ** 2
        return 0.5 * (np.log(shape) - misfit) - 1.5 * np.log(x) - LOG_ROOT_2PI

    def logcdf(self, x: Floats, mu: Floats, shape: Floats) -> Floats:
        outer = _log_outer_tail(x, mu, shape)
        return np.where(x < mu, outer, log_complement(outer))

    def logsf(self, x: Floats, mu: Floats, shape: Floats) -> Floats:
        outer = _log_outer_tail(x, mu, shape)
        return np.where(x < mu, log_complement(outer), outer)

    def ppf(self, q: Floats, mu: Floats, shape: Floats) -> Floats:
        """By bisection on log(x / mu)."""
        position, step = np.zeros(np.broadcast(q, mu, shape).shape), 32.0
        for _ in range(58):
            is_short = self.logcdf(mu * np.exp(position), mu, shape) < np.log(q)
            position += np.where(is_short, step, -step)
            step /= 2
        return mu * np.exp(position)

    def start(self, data: Summary) -> Start:
        return data.mean, data.mean / data.log_sd**2

    def mean(self, mu: Floats, shape: Floats) -> Floats:
        return mu

    def scipy(self, stats: ModuleType, mu: float, shape: float) -> Frozen:
        return stats.invgauss(mu / shape, scale=shape)


def _log_outer_tail(x: Floats, mu: Floats, shape: Floats) -> Floats:
    """Of the values beyond x as seen from the mean: two normal tails with a common factor."""
    root = np.sqrt(shape / x / 2)
    near, far = root * (abs(x - mu) / mu), root * (x / mu + 1)
    ratios = special.erfcx(near) + np.where(x < mu, 1, -1) * special.erfcx(far)
    return np.log(ratios / 2) - near * near
