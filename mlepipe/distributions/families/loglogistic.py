from types import ModuleType

import numpy as np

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

    def scipy(self, stats: ModuleType, shape: float, scale: float) -> Frozen:
        return stats.fisk(shape, scale=scale)
