from types import ModuleType

from mlepipe.distributions.base import Frozen
from mlepipe.distributions.location_scale import MinimumLaw


class GumbelMin(MinimumLaw):
    """Minima, such as the weakest link or the yearly lowest temperature.

    Survival exp(−exp((x − loc) / scale)). The logarithm of a Weibull has this distribution.
    """

    linked = "loc"

    def scipy(self, stats: ModuleType, loc: float, scale: float) -> Frozen:
        return stats.gumbel_l(loc, scale)
