"""A positive family whose values begin at `shift` instead of 0."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from types import ModuleType

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.distributions.base import Distribution, Frozen, Remarks, Start, Summary
from mlepipe.distributions.parameters import Parameter
from mlepipe.distributions.support import REALS, Support

SHIFTED = "shifted_"


def can_shift(family: Distribution | type[Distribution]) -> bool:
    support = family.support
    has_own_end = any(parameter.end for parameter in family.parameters)
    return support.is_positive and support.upper == np.inf and not has_own_end


class Shifted(Distribution):
    def __init__(self, positive: Distribution) -> None:
        self.positive, self.name = positive, SHIFTED + positive.name
        # Where the density begins with a jump, the shift can lie on the least value.
        jumps = positive.support.closed
        shift = Parameter("shift", kinked=jumps, end="lower" if jumps else None)
        self.parameters = (*(replace(p, rivals=()) for p in positive.parameters), shift)

    def support_given(self, fixed: Mapping[str, float]) -> Support:
        if "shift" not in fixed:
            return REALS
        shift, closed = fixed["shift"], self.positive.support.closed
        text = f"finite numbers {'from' if closed else 'above'} the shift, {shift:g}"
        return Support(text, lower=shift, closed=closed)

    def logpdf(self, x: Floats, *params: Floats) -> Floats:
        y = x - params[-1]
        is_inside = y >= 0 if self.positive.support.closed else y > 0
        return np.where(is_inside, self.positive.logpdf(np.maximum(y, 0), *params[:-1]), -np.inf)

    def logcdf(self, x: Floats, *params: Floats) -> Floats:
        return self.positive.logcdf(np.maximum(x - params[-1], 0), *params[:-1])

    def logsf(self, x: Floats, *params: Floats) -> Floats:
        return self.positive.logsf(np.maximum(x - params[-1], 0), *params[:-1])

    def ppf(self, q: Floats, *params: Floats) -> Floats:
        return params[-1] + self.positive.ppf(q, *params[:-1])

    def starts(self, data: Summary) -> Iterator[Start]:
        shift = data.fixed.get("shift", data.low - data.sd / np.sqrt(data.n))
        return ((*own, shift) for own in self.positive.starts(_Excess(data, shift)))

    def units(self, params: Floats) -> Floats:
        return np.concatenate([self.positive.units(params[:-1]), [self.spread(params)]])

    def moved(self, params: Floats, step: Floats) -> Floats:
        shift = params[-1] + self.spread(params) * step[-1]
        return np.concatenate([self.positive.moved(params[:-1], step[:-1]), [shift]])

    def spread(self, params: Floats) -> Floats:
        low, high = (self.positive.ppf(np.array(q), *params[:-1]) for q in (0.25, 0.75))
        return high - low

    def remarks(self, params: Floats) -> Remarks:
        return self.positive.remarks(params[:-1])

    def mean_and_variance(self, *params: float) -> tuple[float, float]:
        mean, variance = self.positive.mean_and_variance(*params[:-1])
        return params[-1] + mean, variance

    def mean(self, *params: Floats) -> Floats:
        return params[-1] + self.positive.mean(*params[:-1])

    def excess(self, x: Floats, *params: Floats) -> Floats:
        return self.positive.excess(x - params[-1], *params[:-1])

    def scipy(self, stats: ModuleType, *params: float) -> Frozen:
        return self.own_frozen(*params)


class _Excess:
    """The summary of x − shift. The figures of its logarithm are those of a lognormal."""

    def __init__(self, data: Summary, shift: Floats | float) -> None:
        self.fixed, self.n, self._data, self._shift = data.fixed, data.n, data, shift
        self.mean, self.low, self.high = (v - shift for v in (data.mean, data.low, data.high))
        self.sd, self.log_sd = data.sd, np.sqrt(np.log1p((data.sd / self.mean) ** 2))
        self.log_mean = np.log(self.mean) - self.log_sd**2 / 2

    def quantiles(self, q: Sequence[float], slack: float) -> Floats:
        return self._data.quantiles(q, slack) - self._shift
