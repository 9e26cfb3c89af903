from types import ModuleType

import numpy as np
from scipy import special

from mlepipe.arrays import Floats
from mlepipe.distributions.base import Frozen
from mlepipe.distributions.location_scale import LogisticLaw, ShapeScale


class Loglogistic(ShapeScale, LogisticLaw):
    """Positive amounts and lifetimes with a power-law upper tail.

    CDF 1 / (1 + (x / scale)^−shape). The scale is the median.
    """

    linked = "scale"

    def mean(self, shape: Floats, scale: Floats) -> Floats:
        return np.where(shape <= 1, np.inf, scale / np.sinc(1 / shape))

    def excess(self, x: Floats, shape: Floats, scale: Floats) -> Floats:
        above = np.exp(self.logsf(np.maximum(x, 0), shape, scale))
        share = np.where(shape <= 1, 1.0, special.betainc(1 - 1 / shape, 1 / shape, above))
        return self.mean(shape, scale) * share - np.minimum(x, 0)

    def scipy(self, stats: ModuleType, shape: float, scale: float) -> Frozen:
        return stats.fisk(shape, scale=scale)
