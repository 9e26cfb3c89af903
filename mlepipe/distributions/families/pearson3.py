from collections.abc import Iterator
from types import ModuleType

import numpy as np

from mlepipe.arrays import Floats, Mask
from mlepipe.distributions import log_gamma
from mlepipe.distributions.base import Frozen, Start, Summary
from mlepipe.distributions.limits import WideDistribution
from mlepipe.distributions.parameters import Parameter, Positive
from mlepipe.statistics import elementary


def _as_log_gamma(x: Floats, mu: Floats, sigma: Floats, skew: Floats) -> tuple[Floats, Floats]:
    """Prentice's w, which is infinite beyond the end, and his q."""
    q = log_gamma.nonzero(skew / 2)
    return elementary.log1p(q * ((x - mu) / sigma)) / q, q


class Pearson3(WideDistribution):
    """Skewed values of either sign: a gamma, shifted and perhaps mirrored (Pearson type III).

    The parameters are its mean, deviation and skewness. It ends at mu − 2 sigma / skew, and at
    skew = 0 it is the normal.
    """

    parameters = (Parameter("mu", "sigma"), Positive("sigma"), Parameter("skew"))
    has_moving_end = True
    unbounded = (
        "the values pile up at one end, and beyond a skew of ±2 the likelihood grows without bound "
        "as the distribution's end nears them. Hold skew fixed, or try a family that starts at 0"
    )

    def logpdf(self, x: Floats, mu: Floats, sigma: Floats, skew: Floats) -> Floats:
        w, q = _as_log_gamma(x, mu, sigma, skew)
        return np.where(np.isinf(w), -np.inf, log_gamma.logpdf(w, q) - q * w - np.log(sigma))

    def logcdf(self, x: Floats, mu: Floats, sigma: Floats, skew: Floats) -> Floats:
        return log_gamma.logcdf(*_as_log_gamma(x, mu, sigma, skew))

    def logsf(self, x: Floats, mu: Floats, sigma: Floats, skew: Floats) -> Floats:
        return log_gamma.logsf(*_as_log_gamma(x, mu, sigma, skew))

    def ppf(self, p: Floats, mu: Floats, sigma: Floats, skew: Floats) -> Floats:
        q = log_gamma.nonzero(skew / 2)
        return mu + sigma * np.expm1(q * log_gamma.ppf(p, q)) / q

    def starts(self, data: Summary) -> Iterator[Start]:
        """By moments, with the end clear of the values."""
        mean, sd, low, high = self._figures(data)
        mu = data.fixed.get("mu", mean)
        sigma = data.fixed.get("sigma", np.hypot(sd, mean - mu))
        if skew := data.fixed.get("skew"):
            room = 0.55 * skew * (mu - (low if skew > 0 else high))
            if "sigma" in data.fixed:
                yield mu - np.maximum(room - sigma, 0) * 2 / skew, sigma, skew
            else:
                yield mu, np.maximum(sigma, room), skew
            return
        yield mu, sigma, 0.0
        room = np.where(mu - low < high - mu, mu - low, mu - high)
        yield mu, sigma, np.clip(1.9 * sigma / room, -1.5, 1.5)

    def _figures(self, data: Summary) -> tuple[Floats, Floats, Floats, Floats]:
        return data.mean, data.sd, data.low, data.high

    def clearance(self, params: Floats, low: Floats, high: Floats) -> Floats:
        mu, sigma, skew = params
        return abs(1 + skew / 2 * (np.where(skew > 0, low, high) - mu) / sigma)

    def is_unbounded(self, params: Floats, low: Floats, high: Floats) -> Mask:
        return (abs(params[2]) > 2) & (self.clearance(params, low, high) < 0.01)

    def scipy(self, stats: ModuleType, mu: float, sigma: float, skew: float) -> Frozen:
        return stats.pearson3(skew, mu, sigma)
