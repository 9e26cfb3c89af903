from types import ModuleType

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.distributions.base import Frozen
from mlepipe.distributions.parameters import Parameter
from mlepipe.distributions.peaked import Peaked, if_ordered, ramps
from mlepipe.distributions.tails import log_complement
from mlepipe.statistics import elementary


def _log_share(x: Floats, a: Floats, mode: Floats, b: Floats) -> Floats:
    """Of the values up to x, as a sum of areas, which is exact where it is small."""
    x, width = np.clip(x, a, b), b - a
    rising = np.log((x - a) / width) + np.log(np.fmin((x - a) / (mode - a), 1))
    height = np.fmin((b - x) / (b - mode), 1)
    return np.where(x < mode, rising, np.log((mode - a + (x - mode) * (1 + height)) / width))


class Triangular(Peaked):
    """Values between a least and a greatest one, with a sharp peak.

    The density rises in a straight line from a to the mode, and falls in one to b.
    """

    parameters = (Parameter("a"), Parameter("mode", kinked=True), Parameter("b"))
    limits = ramps(2)
    has_quick_ppf = True

    def logpdf(self, x: Floats, a: Floats, mode: Floats, b: Floats) -> Floats:
        height = np.fmin((x - a) / (mode - a), (b - x) / (b - mode))
        return elementary.log(height) + if_ordered(np.log(2 / (b - a)), a, mode, b)

    def logcdf(self, x: Floats, a: Floats, mode: Floats, b: Floats) -> Floats:
        below, above = _log_share(x, a, mode, b), _log_share(-x, -b, -mode, -a)
        return if_ordered(np.where(below < above, below, log_complement(above)), a, mode, b)

    def logsf(self, x: Floats, a: Floats, mode: Floats, b: Floats) -> Floats:
        return self.logcdf(-x, -b, -mode, -a)

    def ppf(self, q: Floats, a: Floats, mode: Floats, b: Floats) -> Floats:
        width = b - a
        below, above = (mode - a) / width, (b - mode) / width
        rising, falling = a + width * np.sqrt(q * below), b - width * np.sqrt((1 - q) * above)
        return np.where(q < below, rising, falling)

    def mean(self, a: Floats, mode: Floats, b: Floats) -> Floats:
        return a / 3 + mode / 3 + b / 3

    def excess(self, x: Floats, a: Floats, mode: Floats, b: Floats) -> Floats:
        """Either tail is a triangle, whose centre lies a third of the way out."""
        above = np.exp(self.logsf(x, a, mode, b)) * np.maximum(b - x, 0) / 3
        below = np.exp(self.logcdf(x, a, mode, b)) * np.maximum(x - a, 0) / 3
        return np.where(x < mode, self.mean(a, mode, b) - x + below, above)

    def scipy(self, stats: ModuleType, a: float, mode: float, b: float) -> Frozen:
        return stats.triang((mode - a) / (b - a), a, b - a)
