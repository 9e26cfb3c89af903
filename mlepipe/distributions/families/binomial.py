from types import ModuleType

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.distributions.base import Frozen, Remarks, Start, Summary
from mlepipe.distributions.counts import OutOfTrials
from mlepipe.distributions.parameters import Share
from mlepipe.distributions.tails import log_beta_lower
from mlepipe.statistics.gamma_functions import peak_log_mass, poisson_shortfall


class Binomial(OutOfTrials):
    """Successes out of a known number of `trials` (a number or a column).

    P(x) = C(trials, x) p^x (1 − p)^(trials − x). The estimate is successes over trials.
    """

    linked = "p"
    parameters = (Share("p"),)

    def logpdf(self, x: Floats, p: Floats) -> Floats:
        n = self.trials + 0 * x
        peak = peak_log_mass(x) + peak_log_mass(n - x) - peak_log_mass(n)
        value = peak - poisson_shortfall(x, n * p) - poisson_shortfall(n - x, n * (1 - p))
        return np.where(x <= n, value, -np.inf)

    def logcdf(self, x: Floats, p: Floats) -> Floats:
        return np.where(x < self.trials, log_beta_lower(self.trials - x, x + 1, 1 - p, p), 0.0)

    def logsf(self, x: Floats, p: Floats) -> Floats:
        return np.where(x < self.trials, log_beta_lower(x + 1, self.trials - x, p, 1 - p), -np.inf)

    def start(self, data: Summary) -> Start:
        return [data.mean / (np.maximum(self.trials, data.high) + 1)]

    def mean(self, p: Floats) -> Floats:
        return self.trials * p

    def scipy(self, stats: ModuleType, p: float) -> Frozen:
        return stats.binom(int(self.trials), p)

    def remarks(self, params: Floats) -> Remarks:
        yield params[0] % 1 == 0, "Every trial had the same outcome, so p is on its boundary."
        yield from self.remarks_on_trials()
