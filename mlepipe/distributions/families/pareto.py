from collections.abc import Mapping
from types import ModuleType

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.distributions.base import Distribution, Frozen, Start, Summary
from mlepipe.distributions.parameters import Positive
from mlepipe.distributions.support import POSITIVE, Support
from mlepipe.distributions.tails import log_complement
from mlepipe.statistics import elementary


class Pareto(Distribution):
    """Large losses, incomes and sizes above a threshold: a power law (type I).

    Survival (scale / x)^shape from x = scale. The scale's estimate is the least value; it has no
    standard error in the usual sense, but its interval is exact.
    """

    parameters = (Positive("shape"), Positive("scale", "shape", kinked=True, end="lower"))
    support = POSITIVE

    def logpdf(self, x: Floats, shape: Floats, scale: Floats) -> Floats:
        return np.where(x < scale, -np.inf, np.log(shape) - np.log(x) + self.logsf(x, shape, scale))

    def logcdf(self, x: Floats, shape: Floats, scale: Floats) -> Floats:
        return log_complement(self.logsf(x, shape, scale))

    def logsf(self, x: Floats, shape: Floats, scale: Floats) -> Floats:
        return -shape * elementary.log1p(np.maximum(x - scale, 0) / scale)

    def ppf(self, q: Floats, shape: Floats, scale: Floats) -> Floats:
        return scale * np.exp(-np.log1p(-q) / shape)

    def start(self, data: Summary) -> Start:
        scale = data.low * np.exp(-0.1 * data.log_sd)
        return 1 / (data.log_mean - np.log(scale)), scale

    def mean(self, shape: Floats, scale: Floats) -> Floats:
        return scale * shape / np.maximum(shape - 1, 0)

    def excess(self, x: Floats, shape: Floats, scale: Floats) -> Floats:
        start = np.maximum(x, scale)
        return start * (scale / start) ** shape / np.maximum(shape - 1, 0) + (start - x)

    def scipy(self, stats: ModuleType, shape: float, scale: float) -> Frozen:
        return stats.pareto(shape, scale=scale)

    def support_given(self, fixed: Mapping[str, float]) -> Support:
        if scale := fixed.get("scale"):
            return Support(f"finite numbers, {scale:g} or more", scale, closed=True)
        return self.support
