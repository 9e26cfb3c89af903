"""A share of exact zeros, and any positive family for the rest."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mlepipe.likelihood.counts import proportion_score
from mlepipe.likelihood.family import Family
from mlepipe.likelihood.model import Interval
from mlepipe.likelihood.newton import Score
from mlepipe.likelihood.parameters import Share
from mlepipe.likelihood.pivots import wilson
from mlepipe.likelihood.support import NON_NEGATIVE
from mlepipe.sources.base import Request
from mlepipe.sources.sample import Sample
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block
from mlepipe.statistics.extent import EXTENT
from mlepipe.statistics.sums import Sums

PREFIX = "zero_adjusted_"


def _observed_zeros(block: Block) -> list[Any]:
    return [(block.x == 0) * block.event]


OBSERVED_ZEROS = Sums(_observed_zeros)  # a row censored at 0 is known to be positive


class ZeroAdjusted(Family):
    """The two parts of the likelihood are separate, so each is fitted by itself."""

    def __init__(
        self, family: type[Family], sample: Sample, fixed: Mapping[str, Any], **settings: Any
    ) -> None:
        self.name = PREFIX + family.name
        self.parameters = (Share("zero"), *family.parameters)
        self.support = replace(
            NON_NEGATIVE, text=f"0, and {family.support.text}", upper=family.support.upper
        )
        self.candidacy = family.candidacy
        super().__init__(sample, fixed)
        own = {name: value for name, value in self.fixed.items() if name != "zero"}
        self.positive = family(sample.rebound(without_zeros=True), own, **settings)
        self.positive.support = replace(family.support, advice_on_zero="")

    @property
    def one_pass(self) -> bool:
        return self.positive.one_pass

    def statistics(self) -> Sequence[Statistic]:
        return (EXTENT, OBSERVED_ZEROS) if self.censored else (EXTENT,)

    def requests(self) -> list[Request]:
        return super().requests() + self.positive.requests()

    @property
    def zeros(self) -> np.ndarray:
        return self.sample[OBSERVED_ZEROS][0] if self.censored else self.sample[EXTENT].zeros

    def estimate(self) -> np.ndarray:
        positive = self.positive
        positive.n = self.n - self.sample[EXTENT].zeros
        positive.ok, positive.errors = self.ok, self.errors
        self.no_maximum(positive.n == 0, "it holds only zeros")
        positive.screen()
        positive.params = np.where(self.ok, positive.estimate(), np.nan)
        return self.with_fixed([self.zeros / self.n, *positive.params])

    def _zero_score(self, params: np.ndarray) -> Score:
        return proportion_score(self.zeros, self.n, params[0])

    def score(self, params: np.ndarray) -> Score:
        zero, rest = self._zero_score(params), self.positive.score(params[1:])
        gradient = np.concatenate([zero.gradient, rest.gradient])
        return Score(zero.loglik + rest.loglik, gradient, _blocks(zero.hessian, rest.hessian))

    def free(self, params: np.ndarray) -> np.ndarray:
        return np.concatenate([super().free(params)[:1], self.positive.free(params[1:])])

    def loglik_at(self, params: np.ndarray) -> np.ndarray:
        return self._zero_score(params).loglik + self.positive.loglik_at(params[1:])

    def loglik(self) -> np.ndarray:
        return self._zero_score(self.params).loglik + self.positive.loglik()

    def _zero_variance(self) -> np.ndarray:
        zero = self.params[:1]
        return zero * (1 - zero) / self.n * (np.nan if "zero" in self.fixed else 1.0)

    def standard_errors(self) -> np.ndarray:
        return np.concatenate([np.sqrt(self._zero_variance()), self.positive.standard_errors()])

    def covariance(self) -> np.ndarray:
        return _blocks(self._zero_variance()[None], self.positive.covariance())

    def intervals(self, level: float) -> Interval:
        zero = np.array(wilson(self.zeros, self.n, level)) + 0 * self._zero_variance()
        lower, upper = np.concatenate([zero[:, None], self.positive.intervals(level)], axis=1)
        return lower, upper

    def remarks(self) -> Iterable[tuple[Any, str]]:
        return self.positive.remarks()

    def cdf(self, x: Any, *params: Any) -> np.ndarray:
        zero, *rest = params
        return np.where(x > 0, zero + (1 - zero) * self.positive.cdf(x, *rest), zero * (x == 0))

    def ppf(self, q: Any, *params: Any) -> np.ndarray:
        zero, *rest = params
        return np.where(q > zero, self.positive.ppf((q - zero) / (1 - zero), *rest), 0.0)

    def mean_and_variance(self, *params: float) -> tuple[float, float]:
        return _with_zeros(params[0], *self.positive.mean_and_variance(*params[1:]))

    def scipy(self, stats: Any, *params: float) -> Any:
        return ZeroAdjustedDistribution(params[0], self.positive.frozen(*params[1:]))


def _blocks(first: np.ndarray, rest: np.ndarray) -> np.ndarray:
    matrix = np.pad(rest, [(1, 0), (1, 0), (0, 0)])
    matrix[:1, :1] = first
    return matrix


def _with_zeros(zero: float, mean: float, variance: float) -> tuple[float, float]:
    return (1 - zero) * mean, (1 - zero) * (variance + (zero and zero * mean * mean))


@dataclass(frozen=True)
class ZeroAdjustedDistribution:
    """0 with probability `zero`, and otherwise a value from the frozen distribution `positive`."""

    zero: float
    positive: Any

    def cdf(self, x: Any) -> Any:
        return self.zero * (np.asarray(x) >= 0) + (1 - self.zero) * self.positive.cdf(x)

    def sf(self, x: Any) -> Any:
        return self.zero * (np.asarray(x) < 0) + (1 - self.zero) * self.positive.sf(x)

    def ppf(self, q: Any) -> Any:
        q = np.asarray(q, float)
        above = self.positive.ppf((q - self.zero) / max(1 - self.zero, 1e-300))
        return np.where((q >= 0) & (q <= self.zero), 0.0, above)[()]

    def rvs(self, size: Any = None, random_state: Any = None) -> Any:
        return self.ppf(np.random.default_rng(random_state).random(size))

    def mean(self) -> float:
        return _with_zeros(self.zero, self.positive.mean(), 0.0)[0]

    def var(self) -> float:
        return _with_zeros(self.zero, self.positive.mean(), self.positive.var())[1]

    def std(self) -> float:
        return self.var() ** 0.5

    def median(self) -> float:
        return self.ppf(0.5)
