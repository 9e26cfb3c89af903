from functools import cached_property

import numpy as np
from scipy import special

from mlepipe.arrays import Floats, Interval
from mlepipe.estimation import pivots
from mlepipe.estimation.exact.base import Sufficient
from mlepipe.estimation.exact.counts import POISSON_SUMS, Counts, expected_count
from mlepipe.estimation.newton import Score
from mlepipe.statistics.block import Block
from mlepipe.statistics.gamma_functions import peak_log_mass, poisson_shortfall


class Estimator(Counts, Sufficient):
    @cached_property
    def _peak(self) -> Floats:
        """The log-likelihood at the mean rate. Its terms cancel for huge counts."""
        total, rate = self.total, self.total / self.exposure
        rough = (special.xlogy(total, rate) - total + self.sample[POISSON_SUMS][1]) / self.n
        return self.n * self.refine("mean_loglik", rough, total > 1e5 * self.n, _log_masses, rate)

    def refined_sum(self, at: Floats) -> Floats:
        return self.score(at[None]).loglik

    def estimate(self) -> Floats:
        return self.with_fixed([self.total / self.exposure])

    def score(self, params: Floats) -> Score:
        expected = params[0] * self.exposure
        loglik = self._peak - poisson_shortfall(self.total, expected)
        return Score(loglik, np.array([self.total - expected]), np.array([[-expected]]))

    def exact_interval(self, name: str, params: Floats, level: float) -> Interval:
        low, high = pivots.gamma_quantiles(self.total, self.total + 1, level)
        return low / self.exposure, high / self.exposure


def _log_masses(block: Block, rate: Floats) -> list[Floats]:
    return [peak_log_mass(block.x) - poisson_shortfall(block.x, expected_count(block, rate))]
