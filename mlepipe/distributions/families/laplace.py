from types import ModuleType

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.distributions.base import Frozen, Remarks
from mlepipe.distributions.location_scale import LocationScale
from mlepipe.distributions.parameters import Parameter, Positive


class Laplace(LocationScale):
    """Symmetric values with a sharp peak and exponential tails.

    Density exp(−|x − loc| / scale) / (2 scale). The estimates are the median and the mean absolute
    deviation from it; standard errors come from the expected information.
    """

    parameters = (Parameter("loc", "scale", kinked=True), Positive("scale"))
    standard_sd = np.sqrt(2)

    def standard_logpdf(self, z: Floats) -> Floats:
        return -abs(z) - np.log(2)

    def standard_logcdf(self, z: Floats) -> Floats:
        return np.where(z < 0, z - np.log(2), np.log1p(-0.5 * np.exp(-abs(z))))

    def standard_ppf(self, q: Floats) -> Floats:
        return -np.sign(q - 0.5) * np.log(2 * np.minimum(q, 1 - q))

    def excess(self, x: Floats, loc: Floats, scale: Floats) -> Floats:
        return np.maximum(loc - x, 0) + np.where(
            scale > 0, scale / 2 * np.exp(-abs(x - loc) / scale), 0
        )

    def scipy(self, stats: ModuleType, loc: float, scale: float) -> Frozen:
        return stats.laplace(loc, scale)

    def remarks(self, params: Floats) -> Remarks:
        yield params[1] == 0, "All values are equal, so the scale is 0."
