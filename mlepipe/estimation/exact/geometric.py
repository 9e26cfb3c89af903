import numpy as np
from scipy import special

from mlepipe.arrays import Floats, Interval
from mlepipe.estimation.exact.base import Sufficient, proportion_score
from mlepipe.estimation.exact.counts import Counts
from mlepipe.estimation.newton import Score


class Estimator(Counts, Sufficient):
    def estimate(self) -> Floats:
        return self.with_fixed([self.n / (self.n + self.total)])

    def score(self, params: Floats) -> Score:
        return proportion_score(self.n, self.n + self.total, params[0])

    def exact_interval(self, name: str, params: Floats, level: float) -> Interval:
        upper = special.betaincinv(self.n, self.total, (1 + level) / 2)
        lower = special.betaincinv(self.n, self.total + 1, (1 - level) / 2)
        return lower, np.where(self.total > 0, upper, 1.0)
