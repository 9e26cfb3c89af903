from types import ModuleType

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.distributions.base import Frozen
from mlepipe.distributions.location_scale import ShapeScale
from mlepipe.distributions.tails import log_failure


class Weibull(ShapeScale):
    """Lifetimes and strengths, with a hazard that rises or falls.

    Survival exp(−(x / scale)^shape). A shape above 1 means wear-out, and below 1 early failures.
    """

    standard_mean, standard_sd, steep_side = -np.euler_gamma, np.pi / np.sqrt(6), 1

    def standard_logpdf(self, z: Floats) -> Floats:
        return z - np.exp(z)

    def standard_logcdf(self, z: Floats) -> Floats:
        return log_failure(z)

    def standard_logsf(self, z: Floats) -> Floats:
        return -np.exp(z)

    def standard_ppf(self, q: Floats) -> Floats:
        return np.log(-np.log1p(-q))

    def scipy(self, stats: ModuleType, shape: float, scale: float) -> Frozen:
        return stats.weibull_min(shape, scale=scale)
