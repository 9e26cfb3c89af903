"""Exact bounds for the questions about a normal or lognormal, from the noncentral t."""

from typing import NamedTuple

import numpy as np
from scipy import special

from mlepipe.arrays import Floats, Interval
from mlepipe.distributions.base import Distribution
from mlepipe.estimation import pivots
from mlepipe.estimation.questions import (
    NATURAL_TAIL,
    Margin,
    Mean,
    Probability,
    Quantile,
    Question,
    TailMean,
)

_MOST_FOR_PIVOTS = 10_000


class NormalPivots(NamedTuple):
    """Of a mean that is a column's own, or a regression's at given predictors."""

    distribution: Distribution
    mean: Floats
    mean_low: Floats  # what it rounds away
    error: Floats  # its standard error, from the unbiased variance
    n: Floats  # the number of values whose mean would be as precise
    df: Floats

    def bounds(self, question: Question, level: float) -> Interval | None:
        """The noncentral t bounds mu + k sigma, and how many sigmas away a given value lies."""
        logged = self.distribution.support.is_positive
        match question:
            case Quantile(q):
                ends = self._beyond_mean(special.ndtri(q), level)
                ends = np.exp(ends) if logged else ends
            case Mean() | TailMean() if not logged:
                k = question.smooth(self.distribution, np.zeros(1), np.ones(1))[0]
                ends = self._beyond_mean(k, level)
            case Margin(limit, side) if not logged:
                ends = np.sort(side * self._scores(limit, level), axis=0)
                ends /= -special.ndtri(NATURAL_TAIL)
            case Probability(above, below, is_outside) if np.isinf(above) != np.isinf(below):
                x = above if np.isinf(below) else below
                sign = 1 if np.isinf(below) == is_outside else -1
                z = np.sort(sign * self._scores(np.log(x) if logged else x, level), axis=0)
                ends = special.log_ndtr(z) - special.log_ndtr(-z)
            case _:
                return None
        return ends[0], ends[1]

    @property
    def _df(self) -> Floats:
        """NaN for so many values that the profile is as good, and safer."""
        return np.where(self.df < _MOST_FOR_PIVOTS, self.df, np.nan)

    def _beyond_mean(self, k: float, level: float) -> Floats:
        t = pivots.noncentral_t_quantiles(self._df, k * np.sqrt(self.n), level)
        return self.mean + t * self.error

    def _scores(self, x: float, level: float) -> Floats:
        t = -((self.mean - x) + self.mean_low) / self.error
        return pivots.noncentralities(self._df, np.where(abs(t) < 1e4, t, np.nan), level) / np.sqrt(
            self.n
        )
