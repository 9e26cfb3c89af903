"""A share of exact zeros, and any positive family for the rest."""

from collections.abc import Iterator
from dataclasses import replace
from types import ModuleType
from typing import Any

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.distributions.base import Distribution, Frozen, Remarks, Start, Summary
from mlepipe.distributions.parameters import Share
from mlepipe.distributions.support import NON_NEGATIVE
from mlepipe.distributions.tails import log_complement

PREFIX = "zero_adjusted_"


def logcdf_with_zeros(zero: Floats, logcdf: Floats) -> Floats:
    """After a share `zero` of a distribution is moved to 0."""
    above = np.log1p(-zero) + log_complement(logcdf)
    below = np.logaddexp(np.log(zero), np.log1p(-zero) + logcdf)
    return np.where(above < -1, log_complement(above), below)


class ZeroAdjusted(Distribution):
    def __init__(self, positive: Distribution) -> None:
        self.positive, self.name = positive, PREFIX + positive.name
        self.parameters = (Share("zero"), *positive.parameters)
        text, upper = f"0, and {positive.support.text}", positive.support.upper
        self.support = replace(NON_NEGATIVE, text=text, upper=upper, has_atom=True)

    def logpdf(self, x: Floats, zero: Floats, *rest: Floats) -> Floats:
        return np.where(x > 0, np.log1p(-zero) + self.positive.logpdf(x, *rest), np.log(zero))

    def logcdf(self, x: Floats, zero: Floats, *rest: Floats) -> Floats:
        return logcdf_with_zeros(zero, self.positive.logcdf(x, *rest))

    def logsf(self, x: Floats, zero: Floats, *rest: Floats) -> Floats:
        return np.log1p(-zero) + self.positive.logsf(x, *rest)

    def ppf(self, q: Floats, zero: Floats, *rest: Floats) -> Floats:
        return np.where(q > zero, self.positive.ppf((q - zero) / (1 - zero), *rest), 0.0)

    def membership(self, component: int, x: Floats, zero: Floats, *rest: Floats) -> Floats:
        return np.where(x > 0, self.positive.membership(component, x, *rest), 0.0)

    def starts(self, data: Summary) -> Iterator[Start]:
        return ((0.2, *rest) for rest in self.positive.starts(data))

    def mean(self, zero: Floats, *rest: Floats) -> Floats:
        return (1 - zero) * self.positive.mean(*rest)

    def excess(self, x: Floats, zero: Floats, *rest: Floats) -> Floats:
        return (1 - zero) * self.positive.excess(x, *rest)

    def scipy(self, stats: ModuleType, zero: float, *rest: float) -> Frozen:
        from mlepipe.distributions.frozen import FrozenWithZeros

        return FrozenWithZeros(zero, self.positive.frozen(*rest))

    def remarks(self, params: Floats) -> Remarks:
        return self.positive.remarks(params[1:])

    @property
    def options(self) -> dict[str, Any]:
        return self.positive.options

    def units(self, params: Floats) -> Floats:
        zero = self.parameters[0].unit(params[:1], 1.0)
        return np.concatenate([zero, self.positive.units(params[1:])])

    def moved(self, params: Floats, step: Floats) -> Floats:
        zero = self.parameters[0].moved(params[:1], step[:1], 1.0)
        return np.concatenate([zero, self.positive.moved(params[1:], step[1:])])

    def mean_and_variance(self, *params: float) -> tuple[float, float]:
        return moments_with_zeros(params[0], *self.positive.mean_and_variance(*params[1:]))


def moments_with_zeros(zero: float, mean: float, variance: float) -> tuple[float, float]:
    return (1 - zero) * mean, (1 - zero) * (variance + (zero and zero * mean * mean))
