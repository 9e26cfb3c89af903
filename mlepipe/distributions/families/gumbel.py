from types import ModuleType

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.distributions.base import Frozen
from mlepipe.distributions.location_scale import LocationScale
from mlepipe.distributions.tails import log_failure


class Gumbel(LocationScale):
    """Maxima, such as yearly floods, with an exponential upper tail.

    CDF exp(−exp(−(x − loc) / scale)). For minima, see `gumbel_min`.
    """

    linked = "loc"
    standard_mean, standard_sd, steep_side = np.euler_gamma, np.pi / np.sqrt(6), -1

    def standard_logpdf(self, z: Floats) -> Floats:
        return -z - np.exp(-z)

    def standard_logcdf(self, z: Floats) -> Floats:
        return -np.exp(-z)

    def standard_logsf(self, z: Floats) -> Floats:
        return log_failure(-z)

    def standard_ppf(self, q: Floats) -> Floats:
        return -np.log(-np.log(q))

    def scipy(self, stats: ModuleType, loc: float, scale: float) -> Frozen:
        return stats.gumbel_r(loc, scale)
