from types import ModuleType

import numpy as np
from scipy import special

from mlepipe.arrays import Floats
from mlepipe.distributions.base import Distribution, Frozen, Start, Summary
from mlepipe.distributions.parameters import Positive
from mlepipe.distributions.support import POSITIVE
from mlepipe.distributions.tails import log_gamma_kernel, log_gamma_lower, log_gamma_upper


class Gamma(Distribution):
    """Positive, right-skewed amounts such as claims, rainfall and service times.

    Density x^(shape − 1) exp(−x / scale) / (Γ(shape) scale^shape). The mean is shape · scale.
    """

    linked = "mean"
    parameters = (Positive("shape"), Positive("scale"))
    support = POSITIVE

    def logpdf(self, x: Floats, shape: Floats, scale: Floats) -> Floats:
        return log_gamma_kernel(shape, x / scale) - np.log(x)

    def logcdf(self, x: Floats, shape: Floats, scale: Floats) -> Floats:
        return log_gamma_lower(shape, x / scale)

    def logsf(self, x: Floats, shape: Floats, scale: Floats) -> Floats:
        return log_gamma_upper(shape, x / scale)

    def ppf(self, q: Floats, shape: Floats, scale: Floats) -> Floats:
        return scale * special.gammaincinv(shape, q)

    def start(self, data: Summary) -> Start:
        scale = data.fixed.get("scale", data.sd * (data.sd / data.mean))
        shape = data.fixed.get("shape", data.mean / scale)
        return shape, data.mean / shape

    def mean(self, shape: Floats, scale: Floats) -> Floats:
        return shape * scale

    def excess(self, x: Floats, shape: Floats, scale: Floats) -> Floats:
        y = np.maximum(x, 0) / scale
        return shape * scale * special.gammaincc(shape + 1, y) - x * special.gammaincc(shape, y)

    def scipy(self, stats: ModuleType, shape: float, scale: float) -> Frozen:
        return stats.gamma(shape, scale=scale)
