from collections.abc import Iterator, Sequence
from types import ModuleType

import numpy as np
from scipy import special

from mlepipe.arrays import Floats, Mask, Numbers
from mlepipe.distributions.base import Frozen, Start, Summary
from mlepipe.distributions.families.normal import Normal
from mlepipe.distributions.limiting import SkewedLognormal
from mlepipe.distributions.limits import Limit, WideDistribution, short_of
from mlepipe.distributions.parameters import Parameter, Positive
from mlepipe.statistics import elementary
from mlepipe.statistics.gamma_functions import LOG_ROOT_2PI

_LOGNORMAL = SkewedLognormal()


def _about(median: Numbers, slope: Numbers, tilt: Numbers, delta: Numbers) -> Start:
    """From the median, the slope there of x in its normal score, and −gamma / delta."""
    scale = slope * delta / np.cosh(tilt)
    return median - scale * np.sinh(tilt), scale, -tilt * delta, delta


def _as_lognormal(loc: Floats, scale: Floats, gamma: Floats, delta: Floats) -> Start:
    tilt = -gamma / delta
    return loc + scale * np.sinh(tilt), scale * np.cosh(tilt) / delta, np.tanh(tilt) / delta


def _near_lognormal(gap: Floats, median: Floats, scale: Floats, shape: Floats) -> Start:
    gap = np.where(gap > 0, gap, 1e-30)  # the lower tail feels a gap far more than the body
    return _about(median, scale, np.copysign(np.log(gap) / 2, shape), 1 / abs(shape))


class JohnsonSu(WideDistribution):
    """Values of either sign with any skew and heavy tails, such as returns.

    gamma + delta · asinh((x − loc) / scale) is a standard normal. Lighter tails lead to its limits:
    a shifted lognormal, and the normal.
    """

    parameters = (Parameter("loc"), Positive("scale"), Parameter("gamma"), Positive("delta"))
    limits = (
        Limit(
            Normal(),
            lambda loc, scale, gamma, delta: delta**-2,
            lambda gap, mu, sigma: _about(mu, sigma, 0.0, short_of(gap) ** -0.5),
            lambda *params: _as_lognormal(*params)[:2],
            held=("gamma", "delta"),
            keeps={},
            note="The tails are no heavier than a normal's, and the fit is that limit: delta and "
            "scale stand in for infinity. Fit normal instead.",
        ),
        Limit(
            _LOGNORMAL,
            lambda loc, scale, gamma, delta: np.exp(-2 * abs(gamma / delta)),
            _near_lognormal,
            _as_lognormal,
            held=("scale",),
            keeps={},
            note="The tails are light for the skew, and the fit is the limit, a lognormal that "
            "ends at loc: scale and gamma stand in for 0 and infinity.",
        ),
    )
    unbounded = (
        "the values pile up at one end, and the likelihood grows without bound as the "
        "distribution's end nears them. Try a family that starts at 0"
    )

    def is_unbounded(self, params: Floats, low: Floats, high: Floats) -> Mask:
        is_near = self.limits[1].gap(*params) < 0.01
        return is_near & _LOGNORMAL.is_unbounded(np.array(_as_lognormal(*params)), low, high)

    def logpdf(self, x: Floats, loc: Floats, scale: Floats, gamma: Floats, delta: Floats) -> Floats:
        angle = np.arcsinh((x - loc) / scale)
        z, angle = gamma + delta * angle, abs(angle)
        log_cosh = angle + elementary.log1p(elementary.exp(-2 * angle))
        return np.log(2 * delta / scale) - LOG_ROOT_2PI - z * z / 2 - log_cosh

    def logcdf(self, x: Floats, loc: Floats, scale: Floats, gamma: Floats, delta: Floats) -> Floats:
        return special.log_ndtr(gamma + delta * np.arcsinh((x - loc) / scale))

    def logsf(self, x: Floats, loc: Floats, scale: Floats, gamma: Floats, delta: Floats) -> Floats:
        return self.logcdf(-x, -loc, scale, -gamma, delta)

    def ppf(self, q: Floats, loc: Floats, scale: Floats, gamma: Floats, delta: Floats) -> Floats:
        return loc + scale * np.sinh((special.ndtri(q) - gamma) / delta)

    def starts(self, data: Summary) -> Iterator[Start]:
        """By the quantiles at the normal scores 0, ±1 and ±2."""
        lowest, low, median, high, highest = data.quantiles(
            special.ndtr(range(-2, 3)).tolist(), 1e-3
        )
        width = np.where(high > low, high - low, data.sd)
        angle = np.arccosh(np.fmax((highest - lowest) / width / 2, 1.05))
        lean = (high + low - 2 * median) / width / np.tanh(angle / 2)
        tilt = np.arctanh(np.clip(lean, -0.8, 0.8))
        yield _about(median, width / 2 * angle / np.sinh(angle), tilt, 1 / angle)
        yield _about(median, width / 4, 0.0, 0.7)

    def scipy(
        self, stats: ModuleType, loc: float, scale: float, gamma: float, delta: float
    ) -> Frozen:
        return stats.johnsonsu(gamma, delta, loc, scale)

    def partners(self, params: Floats) -> Sequence[Numbers]:
        return [_as_lognormal(*params)[1], 1.0, 1.0, 1.0]
