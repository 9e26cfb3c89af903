from collections.abc import Iterator
from types import ModuleType

import numpy as np
from scipy import special

from mlepipe.arrays import Floats, Numbers
from mlepipe.distributions.base import Distribution, Frozen, Start, Summary
from mlepipe.distributions.parameters import Parameter, Positive, TailShape
from mlepipe.distributions.tails import log_failure, patched
from mlepipe.statistics import elementary

_QUANTILES = np.exp(-np.log(2) * np.array([3, 1, 1 / 3]))  # evenly spaced for the Gumbel


def _as_gumbel(x: Floats, loc: Floats, scale: Floats, shape: Floats) -> Floats:
    """The standard Gumbel value that has the same probability; infinite beyond an end."""
    shape = np.where(shape == 0, 1e-100, shape)
    return elementary.log1p(shape * ((x - loc) / scale)) / shape


class Gev(Distribution):
    """Maxima with any kind of tail: the generalised extreme value distribution.

    CDF exp(−(1 + shape (x − loc) / scale)^(−1 / shape)). A positive shape is heavy-tailed, 0 is
    the Gumbel, and a negative one has an upper end. SciPy's `c` is minus the shape.
    """

    linked = "loc"
    parameters = (
        Parameter("loc", "scale"),
        Positive("scale"),
        TailShape("shape", rivals=(-0.9, 0.7)),
    )
    has_quick_ppf = True

    def logpdf(self, x: Floats, loc: Floats, scale: Floats, shape: Floats) -> Floats:
        y = _as_gumbel(x, loc, scale, shape)
        return np.where(np.isinf(y), -np.inf, -(1 + shape) * y - np.exp(-y) - np.log(scale))

    def logcdf(self, x: Floats, loc: Floats, scale: Floats, shape: Floats) -> Floats:
        return -np.exp(-_as_gumbel(x, loc, scale, shape))

    def logsf(self, x: Floats, loc: Floats, scale: Floats, shape: Floats) -> Floats:
        return log_failure(-_as_gumbel(x, loc, scale, shape))

    def ppf(self, q: Floats, loc: Numbers, scale: Numbers, shape: Floats) -> Floats:
        gumbel = -np.log(-np.log(q))
        return loc + scale * gumbel * special.exprel(shape * gumbel)

    def starts(self, data: Summary) -> Iterator[Start]:
        low, median, high = data.quantiles(_QUANTILES.tolist(), 0.002)
        shape = np.nan_to_num(
            np.log((high - median) / (median - low)) / np.log(3), neginf=0, posinf=0
        )
        spread = np.where(high > low, high - low, data.sd)
        # A rough sample's quantiles may point towards an edge.
        for each in (np.maximum(shape, -0.7), 0.0, 0.6):
            yield self._matched(data, data.fixed.get("shape", each) + 0 * median, median, spread)

    def _matched(self, data: Summary, shape: Floats, median: Floats, spread: Floats) -> Start:
        """Matches the quantiles, then widens until every value lies well inside the support."""
        low, middle, high = (self.ppf(q, 0, 1, shape) for q in _QUANTILES)
        scale = data.fixed.get("scale", spread / (high - low))
        loc, tail = data.fixed.get("loc", median - scale * middle), 0.05 / data.n
        for _ in range(60):
            below = self.ppf(tail, loc, scale, shape) - data.low
            above = (data.high - self.ppf(1 - tail**2, loc, scale, shape)) * (shape < 0)
            outside = (below > 0) | (above > 0)
            if not outside.any():
                break
            if "shape" not in data.fixed:
                shape = np.where(outside, 0.9 * shape, shape)
            if "scale" not in data.fixed:
                scale = np.where(outside, 1.1 * scale + 0.1 * np.maximum(below, 0), scale)
            elif "loc" not in data.fixed:
                loc = loc + np.where(below > 0, -below, np.maximum(above, 0))
        return loc, scale, shape

    def mean(self, loc: Floats, scale: Floats, shape: Floats) -> Floats:
        series = np.euler_gamma + shape * (np.euler_gamma**2 / 2 + np.pi**2 / 12)
        standard = np.where(abs(shape) < 1e-5, series, (special.gamma(1 - shape) - 1) / shape)
        return np.where(shape >= 1, np.inf, loc + scale * standard)

    def excess(self, x: Floats, loc: Floats, scale: Floats, shape: Floats) -> Floats:
        rate = np.exp(-_as_gumbel(x, loc, scale, shape))
        share = -np.expm1(-rate)
        beyond = (special.gamma(1 - shape) * special.gammainc(1 - shape, rate) - share) / shape
        value = np.where(shape >= 1, np.inf, scale * beyond + (loc - x) * share)
        return patched(value, abs(shape) < 1e-5, super().excess, x, loc, scale, shape)

    def scipy(self, stats: ModuleType, loc: float, scale: float, shape: float) -> Frozen:
        return stats.genextreme(-shape, loc, scale)

    def moments_cancel(self, *params: float) -> bool:
        return abs(params[2]) < 0.01
