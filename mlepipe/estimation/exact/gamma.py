from collections.abc import Sequence
from functools import cached_property

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.estimation.exact.base import Sufficient
from mlepipe.estimation.newton import Score
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block
from mlepipe.statistics.gamma_functions import LOG_ROOT_2PI, log_ratio_minus, remainders, shape_with
from mlepipe.statistics.positive import LOGS, VALUES


class Estimator(Sufficient):
    def statistics(self) -> Sequence[Statistic]:
        return LOGS, VALUES

    @cached_property
    def _gap(self) -> Floats:
        """The log of the arithmetic over the geometric mean; for a narrow column, half its CV²."""
        moments, logs = self.sample[VALUES], self.sample[LOGS]
        gap, narrow = np.log(moments.mean) - logs.mean, (moments.sd / moments.mean) ** 2 / 2
        gap = np.where(narrow < 1e-10, narrow, gap)
        return self.refine("gap", gap, gap < 1e-5 * (1 + abs(logs.mean)), _gap_terms, moments.mean)

    def refined_sum(self, at: Floats) -> Floats:
        _, _, mean, low, _ = self.sample[VALUES]
        return self.n * (self._gap - log_ratio_minus(mean, at) + low / mean * (mean - at) / at)

    def estimate(self) -> Floats:
        self.require_spread()
        if "scale" in self.fixed:
            typical = np.exp(self.sample[LOGS].mean)
            return self.climbed([typical / self.fixed["scale"] + 0.5, np.nan])
        shape = self.fixed.get("shape") or shape_with(self._gap)
        return self.with_fixed([shape, self.sample[VALUES].mean / shape])

    def score(self, params: Floats) -> Score:
        (shape, scale), n, gap = params, self.n, self._gap
        at, mean = remainders(shape), self.sample[VALUES].mean / scale
        loglik = 0.5 * np.log(shape) - LOG_ROOT_2PI - at.stirling - self.sample[LOGS].mean
        loglik += shape * (log_ratio_minus(mean, shape) - gap)
        by_shape = shape * (at.gap - gap + np.log(mean / shape))
        hessian = np.array([[by_shape - shape + shape * shape * at.slope, -shape], [-shape, -mean]])
        return Score(n * loglik, n * np.array([by_shape, mean - shape]), n * hessian)

    def scores(self, points: Floats) -> Score:
        return self.score(points)

    def _local_covariance(self, params: Floats, information: Floats) -> tuple[Floats, Floats]:
        """In closed form: a narrow gamma's information is singular but for its last digits."""
        units, local = super()._local_covariance(params, information)
        if self.fixed:
            return units, local
        shape, total = params[0], information[1, 1]  # that is, n × shape
        with np.errstate(all="ignore"):
            ridge = -1 / (total * shape * remainders(shape).slope)
            exact = np.array([[ridge, -ridge], [-ridge, ridge + 1 / total]])
        return units, np.where(np.isfinite(exact), exact, local)


def _gap_terms(block: Block, mean: Floats) -> list[Floats]:
    return [-log_ratio_minus(block.x, mean)]
