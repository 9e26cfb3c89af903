from collections.abc import Iterator
from types import ModuleType

import numpy as np
from scipy import special

from mlepipe.arrays import Floats, Mask
from mlepipe.distributions.base import Frozen, Start, Summary
from mlepipe.distributions.limiting import HalfNormal
from mlepipe.distributions.limits import Limit, WideDistribution
from mlepipe.distributions.owen import log_skew_cdf
from mlepipe.distributions.parameters import Parameter, Positive, Signed
from mlepipe.statistics.gamma_functions import LOG_ROOT_2PI


def _half_normal(side: int) -> Limit:
    return Limit(
        HalfNormal(side),
        lambda loc, scale, shape: 1 / np.maximum(side * shape, 1e-3),
        lambda gap, loc, scale: (loc - side * 3 * gap * scale, scale, np.divide(side, gap)),
        lambda loc, scale, shape: (loc, scale),
        held=("loc", "shape"),
        keeps={"loc": "loc", "scale": "scale"},
        note="The values are more skewed than a finite shape allows, so the fit is the limit: a "
        "half-normal that ends at loc.",
    )


def _standard_logpdf(z: Floats, shape: Floats) -> Floats:
    slant = np.where(np.isinf(shape) & (z == 0), np.inf, shape * z)
    return np.log(2) - LOG_ROOT_2PI - z * z / 2 + special.log_ndtr(slant)


class SkewNormal(WideDistribution):
    """Measurements with a mild skew and tails like the normal's.

    Density 2 φ(z) Φ(shape · z) / scale, where z = (x − loc) / scale. At shape = 0 it is the normal,
    and at ±inf a half-normal.
    """

    parameters = (Parameter("loc", "scale"), Positive("scale"), Signed("shape", rivals=(-2, 2)))
    limits = (_half_normal(1), _half_normal(-1))

    def logpdf(self, x: Floats, loc: Floats, scale: Floats, shape: Floats) -> Floats:
        return _standard_logpdf((x - loc) / scale, shape) - np.log(scale)

    def logcdf(self, x: Floats, loc: Floats, scale: Floats, shape: Floats) -> Floats:
        return log_skew_cdf((x - loc) / scale, shape)

    def logsf(self, x: Floats, loc: Floats, scale: Floats, shape: Floats) -> Floats:
        return log_skew_cdf((loc - x) / scale, -shape)

    def ppf(self, q: Floats, loc: Floats, scale: Floats, shape: Floats) -> Floats:
        """By Newton's method on the log of the nearer tail, which is concave."""
        side = np.where(q > 0.5, -1.0, 1.0)
        q, shape = np.minimum(q, 1 - q), side * shape
        least, most = special.ndtri(q / 2), np.sqrt(2) * special.erfinv(q)  # the half-normals'
        z = np.where(shape > 0, most, least)
        for _ in range(200):
            below = log_skew_cdf(z, shape)
            step = (np.log(q) - below) * np.exp(below - _standard_logpdf(z, shape))
            z = np.clip(z + np.nan_to_num(step), least, most)
            if not (abs(np.log(q) - below) > 1e-9).any():
                break
        return loc + scale * side * np.where((q == 0) & (shape < np.inf), -np.inf, z)

    def starts(self, data: Summary) -> Iterator[Start]:
        """By moments at a given shape. At 0 the likelihood is always level, so both sides count."""
        side = np.where(data.mean < data.quantiles([0.5], 0.002)[0], -1.0, 1.0)
        for each in (2 * side, -2 * side, 10 * side):
            shape = data.fixed.get("shape", each)
            centre = np.sqrt(2 / np.pi) * shape / np.hypot(1, shape)
            scale = data.fixed.get("scale", data.sd / np.sqrt(1 - centre**2))
            yield data.mean - centre * scale, scale, shape

    def is_stationary(self, params: Floats) -> Mask:
        return abs(params[2]) < 0.01

    def scipy(self, stats: ModuleType, loc: float, scale: float, shape: float) -> Frozen:
        if np.isinf(shape):
            return stats.truncnorm(min(shape, 0), max(shape, 0), loc, scale)
        return stats.skewnorm(shape, loc, scale)
