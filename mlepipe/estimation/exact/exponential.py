from collections.abc import Sequence

import numpy as np

from mlepipe.arrays import Floats, Interval
from mlepipe.estimation import pivots
from mlepipe.estimation.exact.base import CountsEvents, Sufficient
from mlepipe.estimation.newton import Score
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.means import NON_NEGATIVE_MEAN


class Estimator(CountsEvents, Sufficient):
    def statistics(self) -> Sequence[Statistic]:
        return (NON_NEGATIVE_MEAN,)

    def estimate(self) -> Floats:
        mean = self.sample[NON_NEGATIVE_MEAN].mean
        if not self.fixed:
            self.no_maximum(mean == 0, "it holds only zeros")
        return self.with_fixed([(self.n - self.n_censored()) / self.n / mean])

    def score(self, params: Floats) -> Score:
        events = self.n - self.n_censored()
        expected = params[0] * self.sample[NON_NEGATIVE_MEAN].mean * self.n
        loglik = events * np.log(params[0]) - expected
        return Score(loglik, np.array([events - expected]), np.array([[-expected]]))

    def exact_interval(self, name: str, params: Floats, level: float) -> Interval | None:
        if self.sample.binding.is_censored:
            return None
        low, high = pivots.gamma_quantiles(self.n, self.n, level)
        return params[0] * (low / self.n), params[0] * (high / self.n)
