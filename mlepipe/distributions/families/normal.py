from types import ModuleType

import numpy as np
from scipy import special

from mlepipe.arrays import Floats
from mlepipe.distributions.base import Frozen, Remarks
from mlepipe.distributions.location_scale import LocationScale
from mlepipe.distributions.parameters import Parameter, Positive
from mlepipe.statistics.gamma_functions import LOG_ROOT_2PI


class Normal(LocationScale):
    """Symmetric measurements: the bell curve.

    Density exp(−(x − mu)² / 2 sigma²) / (sigma √2π). The estimates are the mean and the root mean
    squared deviation; `ddof=1` divides by n − 1 instead of n.
    """

    linked = "mu"
    parameters = (Parameter("mu", "sigma"), Positive("sigma"))

    def standard_logpdf(self, z: Floats) -> Floats:
        return -0.5 * z * z - LOG_ROOT_2PI

    def standard_logcdf(self, z: Floats) -> Floats:
        return special.log_ndtr(z)

    def standard_ppf(self, q: Floats) -> Floats:
        return special.ndtri(q)

    def survival(self, x: Floats, mu: Floats, sigma: Floats) -> Floats:
        return special.ndtr(-self.standardize(np.maximum(x, self.support.lower), mu, sigma))

    def excess(self, x: Floats, mu: Floats, sigma: Floats) -> Floats:
        z = (x - mu) / sigma
        tail = np.exp(self.standard_logpdf(z)) - z * special.ndtr(-z)
        return np.where(sigma > 0, sigma * tail, np.maximum(mu - x, 0))

    def scipy(self, stats: ModuleType, mu: float, sigma: float) -> Frozen:
        return stats.norm(mu, sigma)

    def remarks(self, params: Floats) -> Remarks:
        yield params[1] == 0, "All values are equal, so sigma is 0."
