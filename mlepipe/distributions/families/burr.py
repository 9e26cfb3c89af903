from collections.abc import Iterator
from types import ModuleType

import numpy as np
from scipy import special

from mlepipe.arrays import Floats
from mlepipe.distributions.base import Frozen, Start, Summary
from mlepipe.distributions.families.pareto import Pareto
from mlepipe.distributions.families.weibull import Weibull
from mlepipe.distributions.limits import Limit, WideDistribution, beyond, short_of
from mlepipe.distributions.parameters import Positive
from mlepipe.distributions.support import POSITIVE
from mlepipe.distributions.tails import log_failure
from mlepipe.statistics import elementary


def _near_weibull(gap: Floats, shape: Floats, scale: Floats) -> Start:
    return shape, 1 / short_of(gap), scale * short_of(gap) ** (-1 / shape)


def _near_pareto(gap: Floats, shape: Floats, scale: Floats) -> Start:
    gap = short_of(gap)
    return shape / gap, gap, beyond(scale, np.log(gap) * gap / shape)


def _softplus(z: Floats) -> Floats:
    return np.maximum(z, 0) + elementary.log1p(elementary.exp(-abs(z)))


class Burr(WideDistribution):
    """Losses and incomes, with a body and a power-law tail that are shaped apart (type XII).

    Survival (1 + (x / scale)^shape1)^−shape2. At shape2 = 1 it is the log-logistic. It nears the
    Weibull as shape2 grows, and the Pareto as it shrinks.
    """

    parameters = (Positive("shape1"), Positive("shape2"), Positive("scale", "shape1"))
    support = POSITIVE
    limits = (
        Limit(
            Weibull(),
            lambda shape1, shape2, scale: 1 / shape2,
            _near_weibull,
            lambda shape1, shape2, scale: (shape1, scale * shape2 ** (-1 / shape1)),
            held=("shape2",),
            keeps={"shape1": "shape"},
            note="The tail is no heavier than a Weibull's, and the fit is that limit: shape2 and "
            "scale stand in for infinity. Fit weibull instead.",
        ),
        Limit(
            Pareto(),
            lambda shape1, shape2, scale: shape2,
            _near_pareto,
            lambda shape1, shape2, scale: (shape1 * shape2, scale),
            held=("shape2", "scale"),
            keeps={},
            note="The values start abruptly, and the fit is the Pareto limit: shape1 and shape2 "
            "stand in for infinity and 0. Fit pareto instead.",
        ),
    )

    def logpdf(self, x: Floats, shape1: Floats, shape2: Floats, scale: Floats) -> Floats:
        z = shape1 * elementary.log(x / scale)
        rest = elementary.log1p(elementary.exp(-abs(z)))
        tails = np.minimum(z, 0) - shape2 * np.maximum(z, 0) - (1 + shape2) * rest
        return tails + np.log(shape1 * shape2) - elementary.log(x)

    def logcdf(self, x: Floats, shape1: Floats, shape2: Floats, scale: Floats) -> Floats:
        z = shape1 * elementary.log(x / scale)
        return log_failure(np.log(shape2) + np.where(z < -40, z, np.log(_softplus(z))))

    def logsf(self, x: Floats, shape1: Floats, shape2: Floats, scale: Floats) -> Floats:
        return -shape2 * _softplus(shape1 * elementary.log(x / scale))

    def ppf(self, q: Floats, shape1: Floats, shape2: Floats, scale: Floats) -> Floats:
        hazard = -np.log1p(-q) / shape2
        return scale * np.exp((hazard + np.log(-np.expm1(-hazard))) / shape1)

    def starts(self, data: Summary) -> Iterator[Start]:
        """By the moments of log x, at a given shape2."""
        for each in (1.0, 0.1):
            shape2 = data.fixed.get("shape2", each)
            spread = np.sqrt(special.polygamma(1, [1, shape2]).sum())
            shape1 = data.fixed.get("shape1", spread / data.log_sd)
            centre = special.digamma(1) - special.digamma(shape2)
            yield shape1, shape2, np.exp(data.log_mean - centre / shape1)

    def scipy(self, stats: ModuleType, shape1: float, shape2: float, scale: float) -> Frozen:
        return stats.burr12(shape1, shape2, scale=scale)
