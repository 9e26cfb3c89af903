from types import ModuleType

from mlepipe.distributions.base import Frozen
from mlepipe.distributions.location_scale import LogisticLaw


class Logistic(LogisticLaw):
    """Symmetric measurements with tails a little heavier than the normal's.

    CDF 1 / (1 + exp(−(x − loc) / scale)).
    """

    def scipy(self, stats: ModuleType, loc: float, scale: float) -> Frozen:
        return stats.logistic(loc, scale)
