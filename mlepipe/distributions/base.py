"""The base of every distribution: a family fills in the mathematics, and inherits the rest."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from types import ModuleType
from typing import Any, Protocol, TypeAlias

import numpy as np

from mlepipe.arrays import Floats, Mask, Numbers
from mlepipe.distributions import expectations
from mlepipe.distributions.parameters import Parameter
from mlepipe.distributions.support import LABELS, REALS, Support

Frozen: TypeAlias = Any  # a frozen distribution of scipy.stats, which has no public type
Start: TypeAlias = Sequence[Numbers]
Remarks: TypeAlias = Iterable[tuple[Mask | bool, str]]  # each note with the groups it concerns


class Summary(Protocol):
    """Rough figures of each group's values, to start a search from."""

    fixed: Mapping[str, float]
    n: Floats

    @property
    def mean(self) -> Floats: ...
    @property
    def sd(self) -> Floats: ...
    @property
    def log_mean(self) -> Floats: ...
    @property
    def log_sd(self) -> Floats: ...
    @property
    def low(self) -> Floats: ...
    @property
    def high(self) -> Floats: ...
    def quantiles(self, q: Sequence[float], slack: float) -> Floats: ...


class Distribution:
    """A family of distributions. Its docstring is its help, and its file's name is its name.

    A family gives `parameters`, `support`, and the six methods that raise here. It names its own
    parameters in place of `*params`; they broadcast against x. The logarithms must keep their
    digits far into both tails. They get an x in the support or on its ends.
    """

    name: str
    parameters: Sequence[Parameter]
    support: Support = REALS
    linked: str | None = None  # the parameter, or "mean", on which a regression's terms act
    row_size: str | None = None  # "exposure" or "trials", if rows may differ in that
    has_moving_end = False  # whether the density falls to 0 at an end that parameters set
    has_quick_ppf = False  # whether it costs no more than the CDF

    def __init_subclass__(cls) -> None:
        cls.name = vars(cls).get("name", cls.__module__.rpartition(".")[2])

    def logpdf(self, x: Floats, *params: Any) -> Floats:
        """The log of the density; for counts, of the probability."""
        raise NotImplementedError

    def logcdf(self, x: Floats, *params: Any) -> Floats:
        raise NotImplementedError

    def logsf(self, x: Floats, *params: Any) -> Floats:
        raise NotImplementedError

    def ppf(self, q: Floats, *params: Any) -> Floats:
        raise NotImplementedError

    def start(self, data: Summary) -> Start:
        """Parameters of about the right size, under which every value is possible."""
        raise NotImplementedError

    def scipy(self, stats: ModuleType, *params: Any) -> Frozen:
        """The same in SciPy. `stats` is handed in because it is slow to import."""
        raise NotImplementedError

    # What some families add.

    def starts(self, data: Summary) -> Iterator[Start]:
        """Each is tried for the groups in which those before it led to no maximum."""
        yield self.start(data)

    def limit(self, *params: float) -> tuple["Distribution", Sequence[float]] | None:
        """The simpler family that this one becomes on an edge, with its parameters."""
        return None

    def remarks(self, params: Floats) -> Remarks:
        return ()

    def support_given(self, fixed: Mapping[str, float]) -> Support:
        return self.support

    def for_rows(self, size: Floats, *params: Any) -> tuple["Distribution", Sequence[Floats]]:
        """The distribution of rows with these exposures or trials, and its parameters."""
        return self, (params[0] * size, *params[1:])

    @property
    def options(self) -> dict[str, Any]:
        """What it was made with, such as a binomial's trials."""
        return {}

    # What follows from the mathematics.

    @cached_property
    def names(self) -> Sequence[str]:
        return [parameter.name for parameter in self.parameters]

    @property
    def is_smooth(self) -> bool:
        return not any(parameter.kinked for parameter in self.parameters)

    def cdf(self, x: Numbers, *params: Any) -> Floats:
        """For any x."""
        return np.exp(self.log_up_to(x, *params))

    def survival(self, x: Floats, *params: Any) -> Floats:
        """For any x. A family may know a quicker way than through the logarithm."""
        return np.exp(self.log_above(x, *params))

    def log_up_to(self, x: Numbers, *params: Any) -> Floats:
        """`logcdf` for any x."""
        return self._extended(self.logcdf, x, params, -np.inf, 0.0)

    def log_above(self, x: Numbers, *params: Any) -> Floats:
        """`logsf` for any x."""
        return self._extended(self.logsf, x, params, 0.0, -np.inf)

    def _extended(
        self, tail: Callable[..., Floats], x: Numbers, params: Any, below: float, above: float
    ) -> Floats:
        support = self.support
        x = np.floor(x) if support.whole else np.asarray(x)
        if x.size and support.lower < x.min() and x.max() < support.upper:
            return tail(x, *params)
        value = tail(np.clip(x, support.lower, support.upper), *params)
        is_below = (x < support.lower) | (x <= support.floor)
        return np.where(is_below, below, np.where(x >= support.upper, above, value))

    def mean(self, *params: Any) -> Floats:
        """Infinite where one tail is too heavy for a mean, and NaN where both are."""
        return expectations.mean_of(self, *params)

    def excess(self, x: Floats, *params: Any) -> Floats:
        """The mean of max(X − x, 0). For counts, x is whole."""
        return expectations.excess_of(self, x, *params)

    def membership(self, component: int, x: Floats, *params: Any) -> Floats:
        """The probability that a value came from a component. They are counted from 1."""
        return np.full(x.shape, float(component == 1))

    def partners(self, params: Floats) -> Sequence[Numbers]:
        """By parameter, what sets the length of its step."""
        return [params[self.names.index(p.partner)] if p.partner else 1.0 for p in self.parameters]

    def units(self, params: Floats) -> Floats:
        """The derivative of each parameter with respect to its local coordinate."""
        units = np.empty(params.shape)
        for row, partner in enumerate(self.partners(params)):
            units[row] = self.parameters[row].unit(params[row], partner)
        return units

    def moved(self, params: Floats, step: Floats) -> Floats:
        """After a step in local coordinates."""
        partners = self.partners(params)
        each = enumerate(self.parameters)
        return np.array([p.moved(params[row], step[row], partners[row]) for row, p in each])

    def clearance(self, params: Floats, low: Floats, high: Floats) -> Floats:
        """With a `has_moving_end`: how far it lies from values in this range, in local units."""
        raise NotImplementedError

    def moved_far(self, params: Floats, step: Floats) -> Floats:
        """After a step as long as a confidence interval."""
        return self.moved(params, step)

    def on_limits(self, params: Floats) -> Mask:
        """The parameters that only say which limit of a wide family has been reached."""
        return np.zeros(params.shape, bool)

    def is_point_mass(self, *params: Numbers) -> Mask:
        spreadless = (self.units(np.array(params)) == 0).all(axis=0)
        return spreadless & (not self.support.whole and self.support is not LABELS)

    def frozen(self, *params: float) -> Frozen:
        """The SciPy distribution; on an edge, the limiting one."""
        from scipy import stats

        from mlepipe.distributions.frozen import finite

        if self.is_point_mass(*params):
            return finite([float(self.ppf(np.array(0.5), *params))], [1.0])
        family, values = self.limit(*params) or (self, params)
        return family.scipy(stats, *values)

    def own_frozen(self, *params: float) -> Frozen:
        """A SciPy distribution made of these methods. It needs a `mean_and_variance` of its own."""
        from mlepipe.distributions.frozen import from_functions

        return from_functions(self, *params)

    def mean_and_variance(self, *params: float) -> tuple[float, float]:
        if self.moments_cancel(*params):
            # The trapezoid rule on the log-odds scale converges geometrically.
            q = 1 / (1 + np.exp(np.arange(-140, 141) / 4))
            median = self.ppf(np.array(0.5), *params)
            offsets, weights = self.ppf(q, *params) - median, q * (1 - q) / 4
            shift = offsets @ weights
            return float(median + shift), float((offsets - shift) ** 2 @ weights)
        dist = self.frozen(*params)
        mean, variance = np.nan_to_num([dist.mean(), dist.var()], nan=np.inf, posinf=np.inf)
        return float(mean), float(variance)  # SciPy gives NaN for some moments that diverge

    def moments_cancel(self, *params: float) -> bool:
        """Whether SciPy's variance would be the small difference of two large moments."""
        if self.support.lower != 0 or self.support.closed or self.is_point_mass(*params):
            return False
        low, high = self.ppf(np.array([0.25, 0.75]), *params)
        return bool(high - low < 0.01 * low)
