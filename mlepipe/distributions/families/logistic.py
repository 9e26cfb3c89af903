from types import ModuleType

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.distributions.base import Frozen
from mlepipe.distributions.location_scale import LogisticLaw


class Logistic(LogisticLaw):
    """Symmetric measurements with tails a little heavier than the normal's.

    CDF 1 / (1 + exp(−(x − loc) / scale)).
    """

    linked = "loc"

    def excess(self, x: Floats, loc: Floats, scale: Floats) -> Floats:
        return scale * np.logaddexp(0, (loc - x) / scale)

    def scipy(self, stats: ModuleType, loc: float, scale: float) -> Frozen:
        return stats.logistic(loc, scale)
