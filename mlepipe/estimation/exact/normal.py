from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np

from mlepipe.arrays import Floats, Interval, Numbers
from mlepipe.distributions.base import Distribution, Remarks
from mlepipe.errors import MleError
from mlepipe.estimation import pivots
from mlepipe.estimation.exact.base import Sufficient
from mlepipe.estimation.location_scale import StandardizedLikelihood
from mlepipe.estimation.model import Maximum
from mlepipe.estimation.normal_pivots import NormalPivots
from mlepipe.estimation.questions import (
    Question,
)
from mlepipe.sources.sample import Sample
from mlepipe.statistics.gamma_functions import LOG_ROOT_2PI
from mlepipe.statistics.moments import LOG_MOMENTS, MOMENTS, MomentsSummary

_UNIT_INFORMATION = np.diag([1.0, 2.0])[..., None]


class Estimator(Sufficient, StandardizedLikelihood):
    settings = ("ddof",)

    def __init__(
        self, distribution: Distribution, sample: Sample, fixed: Mapping[str, Any], ddof: int = 0
    ) -> None:
        super().__init__(distribution, sample, fixed)
        if ddof != 0 and (not isinstance(ddof, Integral) or ddof < 0):
            raise MleError(f"ddof={ddof!r}: give a whole number, 0 or more.")
        self.ddof = ddof

    def least_rows(self) -> int:
        return max(int(self.n_free), self.ddof + 1)

    @property
    def _moments(self) -> MomentsSummary:
        return self.sample[LOG_MOMENTS if self.distribution.logged else MOMENTS]

    def maximize(self) -> Maximum:
        moments = self._moments
        sigma = moments.sd if "mu" not in self.fixed else self._deviation(self.fixed["mu"])
        if self.ddof:
            sigma = sigma * np.sqrt(self.n / (self.n - self.ddof))
        params = self.with_fixed([moments.mean, sigma])
        information = _UNIT_INFORMATION * self.n
        se = params[1] / np.sqrt(information.diagonal().T)
        if self.fixed or self.ddof:
            se = np.where(self.held, np.nan, se)
            return Maximum(params, se, self.loglik_at(params), information)
        return Maximum(params, se, self._loglik(sigma, 1.0), information)

    def _loglik(self, sigma: Floats, mean_square: Numbers) -> Floats:
        """From the mean of z²."""
        each = np.log(sigma) + (LOG_ROOT_2PI + mean_square / 2)
        return -self.n * (each + self._moments.mean if self.distribution.logged else each)

    def _offset(self, mu: Numbers) -> Floats:
        return (self._moments.mean - mu) + self._moments.mean_low

    def _deviation(self, mu: Numbers) -> Floats:
        return np.hypot(self._moments.sd, self._offset(mu))

    def power_sums(self, params: Floats) -> Any:
        (mu, sigma), n = params, self.n
        first = n * self._offset(mu) / sigma
        second = n * (self._deviation(mu) / sigma) ** 2
        return [-second / 2 - n * LOG_ROOT_2PI], [-first, -second], [-n, -first, -second]

    def loglik_at(self, params: Floats) -> Floats:
        mu, sigma, mean = params[0], params[1], self._moments.mean
        loglik = self._loglik(sigma, (self._deviation(mu) / sigma) ** 2)
        return np.where(sigma == 0, np.where(mu == mean, np.inf, -np.inf), loglik)

    def exact_interval(self, name: str, params: Floats, level: float) -> Interval:
        mu, n = params[0], self.n
        if name == "sigma":
            df = n - ("mu" not in self.fixed)
            return pivots.sigma_interval(self._deviation(mu), n, df, level)
        if "sigma" in self.fixed:
            half = pivots.normal_quantile(level) * self.fixed["sigma"] / np.sqrt(n)
        else:
            half = pivots.t_quantile(n - 1, level) * self._moments.sd / np.sqrt(n - 1)
        return mu - half, mu + half

    def exact_bounds(self, question: Question, params: Floats, level: float) -> Interval | None:
        (_, _, mean, low, sd), n = self._moments, self.n
        own = NormalPivots(self.distribution, mean, low, sd / np.sqrt(n - 1), n, n - 1)
        return own.bounds(question, level)

    def remarks(self, params: Floats) -> Remarks:
        yield from super().remarks(params)
        if self.ddof:
            yield "sigma" not in self.fixed, f"sigma divides by n − {self.ddof}, not by n."
