import numpy as np
from scipy import special

from mlepipe.arrays import Floats
from mlepipe.distributions.base import Start
from mlepipe.estimation.exact.base import Sufficient
from mlepipe.estimation.exact.counts import POISSON_SUMS, Counts
from mlepipe.estimation.newton import Score
from mlepipe.statistics.extent import COUNT_EXTENT


class Estimator(Counts, Sufficient):
    @property
    def _zeros(self) -> Floats:
        return self.sample[COUNT_EXTENT].zeros

    def estimate(self) -> Floats:
        return self.climbed(self._start())

    def _start(self) -> Start:
        share, mean = self._zeros / self.n, self.total / self.n
        if "zero" in self.fixed:
            return np.nan, mean / (1 - min(self.fixed["zero"], share.max()) * (mean > 0))
        # The mean of the positive counts is rate / (1 − e^−rate).
        positive = mean / (1 - share)
        rate = positive + special.lambertw(-positive * np.exp(-positive)).real
        rate = self.fixed.get("rate", np.where(share > np.exp(-mean), rate, mean))
        zero = (share - np.exp(-rate)) / -np.expm1(-rate)
        return np.where(zero > 1e-12, zero, 0.0), rate

    def score(self, params: Floats) -> Score:
        (zero, rate), zeros, rest = params, self._zeros, self.n - self._zeros
        log_chance = np.logaddexp(np.log(zero), np.log1p(-zero) - rate)
        structural = np.exp(np.log(zero) - log_chance)  # the share of the zeros that are
        loglik = zeros * log_chance + special.xlog1py(rest, -zero) - rest * rate
        loglik += special.xlogy(self.total, rate) + self.sample[POISSON_SUMS][1]
        expected = (self.n - zeros * structural) * rate
        doubt = zeros * structural * (1 - structural)
        gradient = [zeros * structural - self.n * zero, self.total - expected]
        hessian = [
            [doubt - self.n * zero * (1 - zero), doubt * rate],
            [doubt * rate, doubt * rate * rate - expected],
        ]
        return Score(loglik, np.array(gradient), np.array(hessian))
