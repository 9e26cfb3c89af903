from types import ModuleType

import numpy as np

from mlepipe.distributions.base import Frozen
from mlepipe.distributions.families.normal import Normal
from mlepipe.distributions.support import POSITIVE


class Lognormal(Normal):
    """Positive, right-skewed amounts whose logarithm is normal.

    `mu` and `sigma` are the mean and the deviation of log x; the median is e^mu.
    """

    support = POSITIVE
    logged = True

    def scipy(self, stats: ModuleType, mu: float, sigma: float) -> Frozen:
        return stats.lognorm(sigma, scale=np.exp(mu))
