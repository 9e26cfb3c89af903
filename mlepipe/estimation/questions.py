"""What users ask of a distribution: functions of its parameters, for any number of groups."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import special

from mlepipe.arrays import Floats, Interval, Numbers
from mlepipe.distributions.base import Distribution
from mlepipe.distributions.tails import log_complement
from mlepipe.estimation.quantities import Stretch

_LINE = Stretch(-np.inf, np.inf)
NATURAL_TAIL = 0.00135  # beyond three deviations of a normal, as the percentile method has it


@dataclass(frozen=True)
class Question:
    """Searches work on `smooth`, and `shown` turns that into the answer."""

    def smooth(self, family: Distribution, *params: Floats) -> Floats:
        """NaN where it is undefined."""
        raise NotImplementedError

    def stretch(self, family: Distribution) -> Stretch:
        """The range of `smooth`."""
        return Stretch(family.support.lower, family.support.upper)

    def shown(self, family: Distribution, smooth: Floats) -> Floats:
        return smooth

    @property
    def has_peak(self) -> bool:
        """Whether it rises and then falls as the distribution moves along. Calibration would take
        that bend for an error, and such a profile has little."""
        return False

    @property
    def floors(self) -> "tuple[Question, ...]":
        """Questions whose answer is never greater, whatever the distribution."""
        return ()

    def guide(self, family: Distribution, params: Floats) -> Callable[..., Floats] | None:
        """A function that is quicker, and level along the same surface through `params`."""
        return None

    def with_unseen(self, value: Floats, share: Floats) -> Interval:
        """Its bounds if the values are 0, but for a share of which nothing is known."""
        return value, np.inf + value


@dataclass(frozen=True)
class Quantile(Question):
    q: Numbers  # one for all groups, or each group's own

    def smooth(self, family: Distribution, *params: Floats) -> Floats:
        """A count is spread evenly over the unit below it."""
        x = family.ppf(np.array(self.q), *params)
        if not family.support.whole:
            return x
        spare = (1 - self.q) - np.exp(family.logsf(x, *params))
        return x - np.clip(spare / np.exp(family.logpdf(x, *params)), 0, 1 - 1e-6)

    def stretch(self, family: Distribution) -> Stretch:
        support = family.support
        return Stretch(support.floor, np.inf) if support.whole else super().stretch(family)

    def shown(self, family: Distribution, smooth: Floats) -> Floats:
        support = family.support
        return np.maximum(np.ceil(smooth - 1e-9), support.lower) + 0.0 if support.whole else smooth

    def guide(self, family: Distribution, params: Floats) -> Callable[..., Floats] | None:
        if family.has_quick_ppf or family.support.whole or not family.is_smooth:
            return None
        x = family.ppf(np.array(self.q), *params)
        if family.support.has_atom:
            x = np.where(x > 0, x, np.nan)
        if (is_high := np.greater(self.q, 0.5)).all():
            return partial(family.logsf, x)
        if not is_high.any():
            return lambda *near: -family.logcdf(x, *near)
        return lambda *near: np.where(is_high, family.logsf(x, *near), -family.logcdf(x, *near))

    def with_unseen(self, value: Floats, share: Floats) -> Interval:
        return value, np.where(1 - share >= self.q, value, np.inf)


@dataclass(frozen=True)
class Probability(Question):
    """Of the values in (above, below], or else of those outside it."""

    above: float = -np.inf
    below: float = np.inf
    is_outside: bool = False

    @property
    def has_peak(self) -> bool:
        return self.above > -np.inf and self.below < np.inf

    def smooth(self, family: Distribution, *params: Floats) -> Floats:
        """The log-odds, which keep the digits of either tail."""
        if self.below == np.inf:
            inside = family.log_above(self.above, *params)
            outside = family.log_up_to(self.above, *params)
        elif self.above == -np.inf:
            inside = family.log_up_to(self.below, *params)
            outside = family.log_above(self.below, *params)
        else:
            ends = self.above, self.below
            under, reached = (family.log_up_to(end, *params) for end in ends)
            passed, over = (family.log_above(end, *params) for end in ends)
            near, far = np.where(reached < passed, [reached, under], [passed, over])
            inside = np.where(
                near > -np.inf, near + log_complement(np.minimum(far - near, 0)), near
            )
            outside = np.logaddexp(under, over)
        return outside - inside if self.is_outside else inside - outside

    def stretch(self, family: Distribution) -> Stretch:
        return _LINE

    def shown(self, family: Distribution, smooth: Floats) -> Floats:
        return special.expit(smooth)

    def with_unseen(self, value: Floats, share: Floats) -> Interval:
        chance = special.expit(value) * (1 - share)
        return special.logit(chance), special.logit(np.minimum(chance + share, 1))


@dataclass(frozen=True)
class Mean(Question):
    def smooth(self, family: Distribution, *params: Floats) -> Floats:
        return family.mean(*params)


@dataclass(frozen=True)
class TailMean(Question):
    """The mean of the greatest share 1 − q of the values."""

    q: float

    def smooth(self, family: Distribution, *params: Floats) -> Floats:
        x = family.ppf(np.array(self.q), *params)
        return x + family.excess(x, *params) / (1 - self.q)

    @property
    def floors(self) -> tuple[Question, ...]:
        return Quantile(self.q), Mean()


@dataclass(frozen=True)
class Margin(Question):
    """How far a limit lies from the median, over how far the values naturally reach that way."""

    limit: float
    side: int  # 1 for an upper limit, and −1 for a lower one

    def smooth(self, family: Distribution, *params: Floats) -> Floats:
        q = 1 - NATURAL_TAIL if self.side > 0 else NATURAL_TAIL
        median, reach = (family.ppf(np.array(each), *params) for each in (0.5, q))
        return self.side * (self.limit - median) / abs(reach - median)

    def stretch(self, family: Distribution) -> Stretch:
        return _LINE
