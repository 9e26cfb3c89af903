from types import ModuleType

import numpy as np
from scipy import special

from mlepipe.arrays import Floats
from mlepipe.distributions.base import Distribution, Frozen, Start, Summary
from mlepipe.distributions.parameters import Positive
from mlepipe.distributions.support import UNIT_INTERVAL
from mlepipe.distributions.tails import log_beta_kernel, log_beta_lower


class Beta(Distribution):
    """Proportions strictly between 0 and 1.

    Density x^(alpha − 1) (1 − x)^(beta − 1) / B(alpha, beta).
    """

    linked = "mean"
    parameters = (Positive("alpha"), Positive("beta"))
    support = UNIT_INTERVAL

    def logpdf(self, x: Floats, alpha: Floats, beta: Floats) -> Floats:
        return log_beta_kernel(alpha, beta, x, 1 - x) - np.log(x) - np.log1p(-x)

    def logcdf(self, x: Floats, alpha: Floats, beta: Floats) -> Floats:
        return log_beta_lower(alpha, beta, x, 1 - x)

    def logsf(self, x: Floats, alpha: Floats, beta: Floats) -> Floats:
        return log_beta_lower(beta, alpha, 1 - x, x)

    def ppf(self, q: Floats, alpha: Floats, beta: Floats) -> Floats:
        return special.betaincinv(alpha, beta, q)

    def start(self, data: Summary) -> Start:
        total = np.maximum(data.mean * (1 - data.mean) / data.sd**2 - 1, 0.5)
        return data.mean * total, (1 - data.mean) * total

    def mean(self, alpha: Floats, beta: Floats) -> Floats:
        return alpha / (alpha + beta)

    def excess(self, x: Floats, alpha: Floats, beta: Floats) -> Floats:
        y = np.clip(1 - x, 0, 1)
        tail = self.mean(alpha, beta) * special.betainc(beta, alpha + 1, y)
        return tail - x * special.betainc(beta, alpha, y)

    def scipy(self, stats: ModuleType, alpha: float, beta: float) -> Frozen:
        return stats.beta(alpha, beta)
