from types import ModuleType

from mlepipe.distributions.base import Frozen
from mlepipe.distributions.location_scale import MinimumLaw, ShapeScale


class Weibull(ShapeScale, MinimumLaw):
    """Lifetimes and strengths, with a hazard that rises or falls.

    Survival exp(−(x / scale)^shape). A shape above 1 means wear-out, and below 1 early failures.
    """

    def scipy(self, stats: ModuleType, shape: float, scale: float) -> Frozen:
        return stats.weibull_min(shape, scale=scale)
