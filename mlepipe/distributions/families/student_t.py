from collections.abc import Iterator, Sequence
from types import ModuleType

import numpy as np
from scipy import special

from mlepipe.arrays import Floats
from mlepipe.distributions.base import Distribution, Frozen, Remarks, Start, Summary
from mlepipe.distributions.families.normal import Normal
from mlepipe.distributions.parameters import Parameter, Positive
from mlepipe.distributions.tails import log_beta_lower, log_complement, patched
from mlepipe.statistics import elementary
from mlepipe.statistics.gamma_functions import LOG_ROOT_2PI, log1p_minus, remainders

NORMAL_DF = 1e100  # stands in for infinity in the formulas


class StudentT(Distribution):
    """Symmetric values with heavy tails, such as returns.

    (x − loc) / scale follows Student's t with `df` degrees of freedom. Tails no heavier than the
    normal's give df = inf.
    """

    linked = "loc"
    parameters = (
        Positive("df", edges=(np.inf,), rivals=(0.5,)),
        Parameter("loc", "scale"),
        Positive("scale"),
    )

    def logpdf(self, x: Floats, df: Floats, loc: Floats, scale: Floats) -> Floats:
        df, z = np.minimum(df, NORMAL_DF), (x - loc) / scale
        return log_constant(df) - np.log(scale) - (df + 1) / 2 * elementary.log1p(z * z / df)

    def logcdf(self, x: Floats, df: Floats, loc: Floats, scale: Floats) -> Floats:
        return _standard_logcdf((x - loc) / scale, df)

    def logsf(self, x: Floats, df: Floats, loc: Floats, scale: Floats) -> Floats:
        return _standard_logcdf((loc - x) / scale, df)

    def ppf(self, q: Floats, df: Floats, loc: Floats, scale: Floats) -> Floats:
        return loc + scale * special.stdtrit(np.minimum(df, 1e15), q)

    def starts(self, data: Summary) -> Iterator[Start]:
        low, median, high = data.quantiles([0.25, 0.5, 0.75], 0.01)
        spread = np.where(high > low, (high - low) / 1.5, data.sd)
        scale = np.hypot(spread, median - data.fixed.get("loc", median))
        yield 3.0, median, scale
        yield 0.5, median, scale / 2  # a far outlier among few values

    def mean(self, df: Floats, loc: Floats, scale: Floats) -> Floats:
        return np.where(df > 1, loc, np.nan)

    def excess(self, x: Floats, df: Floats, loc: Floats, scale: Floats) -> Floats:
        z, density = (x - loc) / scale, scale * np.exp(self.logpdf(x, df, loc, scale))
        beyond = density * (1 + z * z / df) / np.maximum(1 - 1 / df, 0)
        return scale * (beyond - z * np.exp(_standard_logcdf(-z, df)))

    def scipy(self, stats: ModuleType, df: float, loc: float, scale: float) -> Frozen:
        return stats.t(df, loc, scale)

    def limit(self, *params: float) -> tuple[Distribution, Sequence[float]] | None:
        return (Normal(), params[1:]) if params[0] == np.inf else None

    def remarks(self, params: Floats) -> Remarks:
        yield np.isinf(params[0]), "The tails are no heavier than a normal's, so df is inf."


def log_constant(df: Floats) -> Floats:
    """The log of the standard density at 0."""
    stirling = remainders(df / 2 + 0.5).stirling - remainders(df / 2).stirling
    return df * log1p_minus(1 / df) / 2 + stirling - LOG_ROOT_2PI


def _standard_logcdf(z: Floats, df: Floats) -> Floats:
    outer = np.log(special.stdtr(np.minimum(df, 1e20), -abs(z)))
    outer = patched(outer, outer < -640, _log_far_tail, z, df)
    return np.where(z < 0, outer, log_complement(outer))


def _log_far_tail(z: Floats, df: Floats) -> Floats:
    ratio = z * z / df
    value = log_beta_lower(df / 2, 0.5, 1 / (1 + ratio), 1 / (1 + 1 / ratio)) - np.log(2)
    return np.where(df > 1e12, special.log_ndtr(-abs(z)), value)
