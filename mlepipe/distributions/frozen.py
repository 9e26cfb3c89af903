"""Distributions that SciPy lacks. Imported late, as `scipy.stats` is slow to import."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats

from mlepipe.arrays import Floats
from mlepipe.distributions.base import Distribution
from mlepipe.distributions.zero_adjusted import logcdf_with_zeros, moments_with_zeros

_NARROW = 0.01  # a range, as a share of the values


def finite(values: ArrayLike, shares: ArrayLike) -> Any:
    """The frozen distribution that gives each value its share.

    SciPy's variance is the mean square less the squared mean, which for close values leaves only
    the processor's rounding. Those are given as offsets from the first, which are then exact.
    """
    distinct, positions = np.unique(values, return_inverse=True)  # doubles round long labels
    origin = distinct[0] if np.ptp(distinct) < _NARROW * abs(distinct[0]) else 0
    return stats.rv_discrete(values=(distinct - origin, np.bincount(positions, shares)))(loc=origin)


class _ZeroInflatedPoisson(stats.rv_discrete):
    def _argcheck(self, zero: Any, rate: Any) -> Any:
        return (zero >= 0) & (zero <= 1) & (rate >= 0)

    def _pmf(self, x: Any, zero: Any, rate: Any) -> Any:
        return zero * (x == 0) + (1 - zero) * stats.poisson.pmf(x, rate)

    def _cdf(self, x: Any, zero: Any, rate: Any) -> Any:
        return zero + (1 - zero) * stats.poisson.cdf(x, rate)

    def _sf(self, x: Any, zero: Any, rate: Any) -> Any:
        return (1 - zero) * stats.poisson.sf(x, rate)

    def _ppf(self, q: Any, zero: Any, rate: Any) -> Any:
        return np.maximum(stats.poisson.ppf(np.maximum(q - zero, 0) / (1 - zero), rate), 0)

    def _stats(self, zero: Any, rate: Any) -> Any:
        mean = (1 - zero) * rate
        return mean, mean * (1 + zero * rate), None, None


zero_inflated_poisson = _ZeroInflatedPoisson(name="zero_inflated_poisson")


@dataclass(frozen=True)
class FrozenWithZeros:
    """0 with probability `zero`, and otherwise a value from the frozen distribution `positive`."""

    zero: float
    positive: Any

    def cdf(self, x: Any) -> Any:
        return self.zero * (np.asarray(x) >= 0) + (1 - self.zero) * self.positive.cdf(x)

    def sf(self, x: Any) -> Any:
        return self.zero * (np.asarray(x) < 0) + (1 - self.zero) * self.positive.sf(x)

    def pdf(self, x: Any) -> Any:
        """At 0, the probability of a zero, as in the likelihood."""
        return np.where(np.equal(x, 0), self.zero, (1 - self.zero) * self.positive.pdf(x))[()]

    @np.errstate(divide="ignore")
    def logpdf(self, x: Any) -> Any:
        above = np.log1p(-self.zero) + self.positive.logpdf(x)
        return np.where(np.equal(x, 0), np.log(self.zero), above)[()]

    @np.errstate(divide="ignore")
    def logcdf(self, x: Any) -> Any:
        inside = logcdf_with_zeros(np.array(self.zero), np.asarray(self.positive.logcdf(x)))
        return np.where(np.less(x, 0), -np.inf, inside)[()]

    @np.errstate(divide="ignore")
    def logsf(self, x: Any) -> Any:
        return np.where(np.less(x, 0), 0.0, np.log1p(-self.zero) + self.positive.logsf(x))[()]

    def ppf(self, q: Any) -> Any:
        q = np.asarray(q, float)
        above = self.positive.ppf((q - self.zero) / max(1 - self.zero, 1e-300))
        return np.where((q >= 0) & (q <= self.zero), 0.0, above)[()]

    def isf(self, q: Any) -> Any:
        q = np.asarray(q, float)
        above = self.positive.isf(q / max(1 - self.zero, 1e-300))
        return np.where((q >= 1 - self.zero) & (q <= 1), 0.0, above)[()]

    def interval(self, confidence: Any) -> tuple[Any, Any]:
        tail = (1 - np.asarray(confidence)) / 2
        return self.ppf(tail), self.isf(tail)

    def support(self) -> tuple[float, float]:
        return 0.0, self.positive.support()[1]

    def rvs(self, size: Any = None, random_state: Any = None) -> Any:
        is_legacy = isinstance(random_state, np.random.RandomState)
        random = random_state if is_legacy else np.random.default_rng(random_state)
        return self.ppf(random.random(size))

    def moment(self, order: int) -> float:
        return (1 - self.zero) * self.positive.moment(order) if order else 1.0

    def stats(self, moments: str = "mv") -> Any:
        mean, variance = self.mean(), self.var()
        found = {"m": mean, "v": variance}
        if "s" in moments or "k" in moments:
            second, third, fourth = (self.moment(order) for order in (2, 3, 4))
            found["s"] = (third - mean * (3 * second - 2 * mean**2)) / variance**1.5
            central = fourth - mean * (4 * third - mean * (6 * second - 3 * mean**2))
            found["k"] = central / variance**2 - 3
        asked = tuple(value for name, value in found.items() if name in moments)
        return asked[0] if len(asked) == 1 else asked

    def entropy(self) -> float:
        """The mean of −logpdf."""
        shares = special.entr([self.zero, 1 - self.zero]).sum()
        return float(shares + (1 - self.zero) * self.positive.entropy())

    def expect(
        self,
        func: Callable[[float], float] | None = None,
        lb: float | None = None,
        ub: float | None = None,
        conditional: bool = False,
        **options: Any,
    ) -> float:
        start, end = self.positive.support()
        low, high = -np.inf if lb is None else lb, np.inf if ub is None else ub
        zero, ends = self.zero * (low <= 0 <= high), np.clip([low, high], start, end)
        total = (1 - self.zero) * self.positive.expect(func, *ends, **options)
        total += zero * func(0.0) if zero and func else 0.0
        inside = zero - (1 - self.zero) * np.diff(self.positive.sf(ends))[0]
        return float(total / inside if conditional else total)

    def mean(self) -> float:
        return moments_with_zeros(self.zero, self.positive.mean(), 0.0)[0]

    def var(self) -> float:
        return moments_with_zeros(self.zero, self.positive.mean(), self.positive.var())[1]

    def std(self) -> float:
        return self.var() ** 0.5

    def median(self) -> float:
        return self.ppf(0.5)


def from_functions(family: Distribution, *params: float) -> Any:
    """The frozen SciPy distribution that takes its mathematics from one of ours."""

    def quiet(function: Callable[..., Floats], then: Callable[..., Floats]) -> Any:
        return np.errstate(all="ignore")(lambda _, x: then(function(np.asarray(x, float), *params)))

    whole = family.support.whole
    methods: dict[str, Any] = {}
    for name, function in (
        ("pmf" if whole else "pdf", family.logpdf),
        ("cdf", family.logcdf),
        ("sf", family.logsf),
    ):
        own = (
            (lambda x, *p, f=function: f(np.floor(x), *p)) if whole and name != "pmf" else function
        )
        methods |= {f"_log{name}": quiet(own, np.asarray), f"_{name}": quiet(own, np.exp)}
    with np.errstate(all="ignore"):
        moments = (*family.mean_and_variance(*params), None, None)
    methods |= {"_ppf": quiet(family.ppf, np.asarray), "_stats": lambda _: moments}
    base = stats.rv_discrete if whole else stats.rv_continuous
    lower = params[-1] if family.names[-1] == "shift" else family.support.lower
    return type(family.name, (base,), methods)(a=lower, b=family.support.upper, name=family.name)()
