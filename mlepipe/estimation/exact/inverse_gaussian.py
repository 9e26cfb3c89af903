from collections.abc import Sequence
from functools import cached_property

import numpy as np

from mlepipe.arrays import Floats, Interval, Numbers
from mlepipe.estimation import pivots
from mlepipe.estimation.exact.base import Sufficient
from mlepipe.estimation.newton import Score
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block
from mlepipe.statistics.gamma_functions import LOG_ROOT_2PI
from mlepipe.statistics.positive import LOGS, RECIPROCALS, VALUES


class Estimator(Sufficient):
    def statistics(self) -> Sequence[Statistic]:
        return LOGS, RECIPROCALS, VALUES

    @cached_property
    def _gap(self) -> Floats:
        """The arithmetic over the harmonic mean, less 1; for a narrow column, its CV²."""
        moments = self.sample[VALUES]
        gap = moments.mean * self.sample[RECIPROCALS].mean - 1
        narrow = (moments.sd / moments.mean) ** 2
        gap = np.where(narrow < 1e-10, narrow, gap)
        return self.refine("gap", gap, gap < 1e-5, _gap_terms, moments.mean)

    def refined_sum(self, at: Floats) -> Floats:
        _, _, mean, low, _ = self.sample[VALUES]
        return self.n * (self._gap * at / mean + (mean - at) / at * (mean - at + 2 * low) / mean)

    def estimate(self) -> Floats:
        self.require_spread()
        mean = self.sample[VALUES].mean
        return self.with_fixed([mean, mean / self._misfit(self.fixed.get("mu", mean))])

    def _misfit(self, mu: Numbers) -> Floats:
        """The mean of (x − mu)² / (mu² x), times the mean of x."""
        return self._gap + (self.sample[VALUES].mean / mu - 1) ** 2

    def score(self, params: Floats) -> Score:
        (mu, shape), n, mean = params, self.n, self.sample[VALUES].mean
        penalty, ratio = shape / mean * self._misfit(mu) / 2, mean / mu
        loglik = 0.5 * np.log(shape) - LOG_ROOT_2PI - 1.5 * self.sample[LOGS].mean - penalty
        by_mu = shape / mu * (ratio - 1)
        hessian = np.array([[shape / mu * (1 - 2 * ratio), by_mu], [by_mu, -penalty]])
        return Score(n * loglik, n * np.array([by_mu, 0.5 - penalty]), n * hessian)

    def exact_interval(self, name: str, params: Floats, level: float) -> Interval | None:
        (mu, shape), n = params, self.n
        if name == "shape":
            half_df = (n - ("mu" not in self.fixed)) / 2
            low, high = pivots.gamma_quantiles(half_df, half_df, level)
            return shape * (2 * low / n), shape * (2 * high / n)
        if "shape" in self.fixed:
            return None
        half = pivots.t_quantile(n - 1, level) * np.sqrt(self._gap / (n - 1))
        return mu / (1 + half), mu / np.maximum(1 - half, 0)


def _gap_terms(block: Block, mean: Floats) -> list[Floats]:
    return [(block.x - mean) / mean * (block.x - mean) / block.x]
