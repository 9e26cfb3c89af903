"""What families of counts share."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from mlepipe.likelihood.family import Family
from mlepipe.likelihood.newton import Score
from mlepipe.likelihood.support import COUNTS
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block
from mlepipe.statistics.extent import COUNT_EXTENT
from mlepipe.statistics.gamma_functions import log_ratio_minus
from mlepipe.statistics.sums import Sums


def _poisson_terms(block: Block) -> list[Any]:
    constant = -special.gammaln(block.x + 1)
    if block.exposure is None:
        return [block.x, constant]
    return [block.x, constant + block.x * np.log(block.exposure), block.exposure]


POISSON_SUMS = Sums(_poisson_terms, counts=True)


def expected_count(block: Block, rate: Any) -> Any:
    return rate if block.exposure is None else rate * block.exposure


def shortfall(x: Any, mean: Any) -> np.ndarray:
    """How far the Poisson log-probability of x at `mean` lies below that at the mean x."""
    return np.where(x > 0, -x * log_ratio_minus(mean, x), mean)


def proportion_score(successes: np.ndarray, trials: np.ndarray, p: np.ndarray) -> Score:
    loglik = special.xlogy(successes, p) + special.xlog1py(trials - successes, -p)
    return Score(loglik, np.array([successes - trials * p]), np.array([[-trials * p * (1 - p)]]))


class CountFamily(Family):
    """Whole numbers from 0. With an exposure, the distribution is that of one unit of it."""

    support = COUNTS

    def statistics(self) -> Sequence[Statistic]:
        return COUNT_EXTENT, POISSON_SUMS

    @cached_property
    def total(self) -> np.ndarray:
        return self.sample[POISSON_SUMS][0]

    @cached_property
    def exposure(self) -> np.ndarray:
        return self.n if self.sample.binding.exposure is None else self.sample[POISSON_SUMS][2]

    def row_cdf(self, x: Any, extent: Any, *params: Any) -> np.ndarray:
        """The CDF of a row with this exposure, or this number of trials."""
        return self.cdf(x, params[0] * extent, *params[1:])

    def ppf(self, q: Any, *params: Any) -> np.ndarray:
        """The least count whose CDF reaches q, by doubling and then bisection."""
        high = np.full(np.broadcast(q, *params).shape, 7.0)
        while (short := (self.cdf(high, *params) < q) & (high < 2.0**52)).any():
            high = np.where(short, 4 * high + 3, high)
        low = np.full(high.shape, -1.0)
        while (high - low > 1).any():
            middle = np.ceil((low + high) / 2)
            reached = self.cdf(middle, *params) >= q
            low, high = np.where(reached, low, middle), np.where(reached, middle, high)
        return high + 0.0  # never −0
