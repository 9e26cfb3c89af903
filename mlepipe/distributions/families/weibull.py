from types import ModuleType

import numpy as np
from scipy import special

from mlepipe.arrays import Floats
from mlepipe.distributions.base import Frozen
from mlepipe.distributions.location_scale import MinimumLaw, ShapeScale


class Weibull(ShapeScale, MinimumLaw):
    """Lifetimes and strengths, with a hazard that rises or falls.

    Survival exp(−(x / scale)^shape). A shape above 1 means wear-out, and below 1 early failures.
    """

    linked = "scale"

    def mean(self, shape: Floats, scale: Floats) -> Floats:
        return scale * special.gamma(1 + 1 / shape)

    def excess(self, x: Floats, shape: Floats, scale: Floats) -> Floats:
        hazard = (np.maximum(x, 0) / scale) ** shape
        return self.mean(shape, scale) * special.gammaincc(1 / shape, hazard) - np.minimum(x, 0)

    def scipy(self, stats: ModuleType, shape: float, scale: float) -> Frozen:
        return stats.weibull_min(shape, scale=scale)
