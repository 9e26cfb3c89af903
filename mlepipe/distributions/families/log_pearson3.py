from types import ModuleType

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.distributions import log_gamma
from mlepipe.distributions.base import Frozen, Summary
from mlepipe.distributions.families.pearson3 import Pearson3
from mlepipe.distributions.support import POSITIVE
from mlepipe.distributions.tails import moments_from_logs
from mlepipe.statistics.gamma_functions import log1p_minus

_LOG_10 = np.log(10)


class LogPearson3(Pearson3):
    """Yearly floods, as hydrologists model them: log10 x is a Pearson type III.

    The parameters are the mean, deviation and skewness of log10 x. At skew = 0 it is the lognormal.
    """

    support = POSITIVE

    def logpdf(self, x: Floats, *params: Floats) -> Floats:
        return super().logpdf(np.log10(x), *params) - np.log(x) - np.log(_LOG_10)

    def logcdf(self, x: Floats, *params: Floats) -> Floats:
        return super().logcdf(np.log10(x), *params)

    def logsf(self, x: Floats, *params: Floats) -> Floats:
        return super().logsf(np.log10(x), *params)

    def ppf(self, p: Floats, *params: Floats) -> Floats:
        return 10 ** super().ppf(p, *params)

    def _figures(self, data: Summary) -> tuple[Floats, Floats, Floats, Floats]:
        return data.log_mean / _LOG_10, data.log_sd / _LOG_10, *np.log10([data.low, data.high])

    def clearance(self, params: Floats, low: Floats, high: Floats) -> Floats:
        return super().clearance(params, np.log10(low), np.log10(high))

    def scipy(self, stats: ModuleType, *params: float) -> Frozen:
        return self.own_frozen(*params)

    def mean_and_variance(self, *params: float) -> tuple[float, float]:
        mu, sigma, skew = params
        q = log_gamma.nonzero(skew / 2)
        d = -_LOG_10 * sigma * q * np.array([1, 2])
        return moments_from_logs(_LOG_10 * mu, np.where(d > -1, -log1p_minus(d) / q**2, np.inf))
