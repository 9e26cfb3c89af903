from types import ModuleType

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.distributions.base import Distribution, Frozen, Start, Summary
from mlepipe.distributions.parameters import Positive
from mlepipe.distributions.support import NON_NEGATIVE
from mlepipe.distributions.tails import log_complement


class Exponential(Distribution):
    """Waiting times at a constant hazard.

    Density rate · exp(−rate · x). The estimate is the number of events over the total time.
    """

    linked = "mean"
    parameters = (Positive("rate"),)
    support = NON_NEGATIVE

    def logpdf(self, x: Floats, rate: Floats) -> Floats:
        return np.log(rate) - rate * x

    def logcdf(self, x: Floats, rate: Floats) -> Floats:
        return log_complement(-rate * x)

    def logsf(self, x: Floats, rate: Floats) -> Floats:
        return -rate * x

    def ppf(self, q: Floats, rate: Floats) -> Floats:
        return -np.log1p(-q) / rate

    def start(self, data: Summary) -> Start:
        return [1 / data.mean]

    def mean(self, rate: Floats) -> Floats:
        return 1 / rate

    def scipy(self, stats: ModuleType, rate: float) -> Frozen:
        return stats.expon(scale=1 / rate)
