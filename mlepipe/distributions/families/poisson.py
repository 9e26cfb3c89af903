from types import ModuleType

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.distributions.base import Frozen, Remarks, Start, Summary
from mlepipe.distributions.counts import CountDistribution
from mlepipe.distributions.parameters import Rate
from mlepipe.distributions.tails import log_gamma_lower, log_gamma_upper
from mlepipe.statistics.gamma_functions import peak_log_mass, poisson_shortfall


class Poisson(CountDistribution):
    """Counts of independent events.

    P(x) = rate^x e^−rate / x!. With `exposure`, a row's mean is rate · exposure. The estimate is
    the total count over the total exposure.
    """

    linked = "rate"
    parameters = (Rate("rate"),)
    row_size = "exposure"

    def logpdf(self, x: Floats, rate: Floats) -> Floats:
        return peak_log_mass(x) - poisson_shortfall(x, rate)

    def logcdf(self, x: Floats, rate: Floats) -> Floats:
        return log_gamma_upper(x + 1, rate)

    def logsf(self, x: Floats, rate: Floats) -> Floats:
        return log_gamma_lower(x + 1, rate)

    def start(self, data: Summary) -> Start:
        return [data.mean]

    def mean(self, rate: Floats) -> Floats:
        return rate

    def excess(self, x: Floats, rate: Floats) -> Floats:
        return rate * np.exp(self.logpdf(x, rate)) + (rate - x) * np.exp(self.logsf(x, rate))

    def scipy(self, stats: ModuleType, rate: float) -> Frozen:
        return stats.poisson(rate)

    def remarks(self, params: Floats) -> Remarks:
        yield params[0] == 0, "Every count is 0, so the rate is 0."
