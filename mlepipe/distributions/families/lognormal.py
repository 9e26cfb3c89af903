from types import ModuleType

import numpy as np
from scipy import special

from mlepipe.arrays import Floats
from mlepipe.distributions.base import Frozen
from mlepipe.distributions.families.normal import Normal
from mlepipe.distributions.support import POSITIVE


class Lognormal(Normal):
    """Positive, right-skewed amounts whose logarithm is normal.

    `mu` and `sigma` are the mean and the deviation of log x; the median is e^mu.
    """

    support = POSITIVE
    logged = True

    def mean(self, mu: Floats, sigma: Floats) -> Floats:
        return np.exp(mu + sigma * sigma / 2)

    def excess(self, x: Floats, mu: Floats, sigma: Floats) -> Floats:
        z, mean = (np.log(np.maximum(x, 0)) - mu) / sigma, self.mean(mu, sigma)
        tail = mean * special.ndtr(sigma - z) - x * special.ndtr(-z)
        return np.where(sigma > 0, tail, np.maximum(mean - x, 0))

    def scipy(self, stats: ModuleType, mu: float, sigma: float) -> Frozen:
        return stats.lognorm(sigma, scale=np.exp(mu))
