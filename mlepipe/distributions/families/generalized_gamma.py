from collections.abc import Iterator
from types import ModuleType

import numpy as np
from scipy import special

from mlepipe.arrays import Floats
from mlepipe.distributions import log_gamma
from mlepipe.distributions.base import Frozen, Start, Summary
from mlepipe.distributions.families.pareto import Pareto
from mlepipe.distributions.limiting import PowerFunction
from mlepipe.distributions.limits import Limit, WideDistribution, short_of
from mlepipe.distributions.parameters import Parameter, Positive, Signed
from mlepipe.distributions.support import POSITIVE
from mlepipe.distributions.tails import moments_from_logs
from mlepipe.statistics import elementary
from mlepipe.statistics.gamma_functions import log1p_minus, remainders


def _abrupt(side: int, note: str) -> Limit:
    """As q runs to infinity on that side, log x becomes an exponential from the end mu."""

    def near(gap: Floats, shape: Floats, scale: Floats) -> Start:
        root, mu = np.sqrt(short_of(gap)), np.log(scale)
        return mu + side * 4 * np.spacing(abs(mu)), root / shape, side / root

    return Limit(
        PowerFunction() if side > 0 else Pareto(),
        lambda mu, sigma, q: np.maximum(side * q, 1e-3) ** -2,
        near,
        lambda mu, sigma, q: (1 / (sigma * abs(q)), np.exp(mu)),
        held=("mu", "q"),
        keeps={},
        note=f"The values {note}: q and sigma stand in for infinity and 0.",
    )


class GeneralizedGamma(WideDistribution):
    """Lifetimes and amounts, in a family that holds the gamma, the Weibull and the lognormal.

    log x = mu + sigma · log(q² G) / q, where G is a gamma of shape 1 / q² (Prentice's form). It is
    the lognormal at q = 0, the Weibull at q = 1, and the gamma at q = sigma.
    """

    parameters = (Parameter("mu", "sigma"), Positive("sigma"), Signed("q"))
    support = POSITIVE
    limits = (
        _abrupt(1, "end abruptly, and the fit is the limit with the CDF (x / e^mu)^(1 / sigma q)"),
        _abrupt(-1, "start abruptly, and the fit is the Pareto limit"),
    )

    def logpdf(self, x: Floats, mu: Floats, sigma: Floats, q: Floats) -> Floats:
        log_x = elementary.log(x)
        return log_gamma.logpdf((log_x - mu) / sigma, q) - np.log(sigma) - log_x

    def logcdf(self, x: Floats, mu: Floats, sigma: Floats, q: Floats) -> Floats:
        return log_gamma.logcdf((elementary.log(x) - mu) / sigma, q)

    def logsf(self, x: Floats, mu: Floats, sigma: Floats, q: Floats) -> Floats:
        return log_gamma.logsf((elementary.log(x) - mu) / sigma, q)

    def ppf(self, p: Floats, /, *params: Floats) -> Floats:
        mu, sigma, q = params
        return np.exp(mu + sigma * log_gamma.ppf(p, q))

    def starts(self, data: Summary) -> Iterator[Start]:
        """By the moments of log x at a given q, but wide enough for the steep side's extreme."""
        for each in (0.0, 2.0, -2.0):
            q = float(log_gamma.nonzero(data.fixed.get("q", each)))
            centre, spread = -remainders(q**-2).gap / q, special.polygamma(1, q**-2) ** 0.5 / abs(q)
            reach = q * (np.log(data.high if q > 0 else data.low) - data.log_mean)
            sigma = np.maximum(data.log_sd / spread, reach / (np.log(data.n) + 1 - q * centre))
            yield data.log_mean - centre * data.fixed.get("sigma", sigma), sigma, each

    def scipy(self, stats: ModuleType, mu: float, sigma: float, q: float) -> Frozen:
        if q == 0:
            return stats.lognorm(sigma, scale=np.exp(mu))
        log_scale = mu + sigma * np.log(q * q) / q
        if 0.1 < abs(q) < 3 and abs(log_scale) < 100:  # elsewhere its powers overflow
            return stats.gengamma(q**-2, q / sigma, scale=np.exp(log_scale))
        return self.own_frozen(mu, sigma, q)

    def mean_and_variance(self, *params: float) -> tuple[float, float]:
        mu, sigma, q = params
        q = float(log_gamma.nonzero(q))
        k, d = q**-2, sigma * q * np.array([1, 2])
        logs = k * (log1p_minus(d) + d * np.log1p(d)) - np.log1p(d) / 2
        logs += remainders(k * (1 + d)).stirling - remainders(k).stirling
        return moments_from_logs(mu, np.where(d > -1, logs, np.inf))
