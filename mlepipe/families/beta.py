from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from mlepipe.likelihood.family import Candidacy, Family
from mlepipe.likelihood.newton import Score
from mlepipe.likelihood.parameters import Positive
from mlepipe.likelihood.support import UNIT_INTERVAL
from mlepipe.statistics import elementary
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block
from mlepipe.statistics.gamma_functions import LOG_ROOT_2PI, remainders
from mlepipe.statistics.moments import LOG_MOMENTS, Moments


def _log_complement(block: Block) -> np.ndarray:
    return elementary.log1p(np.negative(block.x, dtype=float))


COMPLEMENT_MOMENTS = Moments(_log_complement)


class Beta(Family):
    """Proportions strictly between 0 and 1.

    Density x^(alpha − 1) (1 − x)^(beta − 1) / B(alpha, beta).
    """

    parameters = (Positive("alpha"), Positive("beta"))
    support = UNIT_INTERVAL
    options = ("zero_adjusted",)
    sufficient = True
    candidacy = Candidacy(("unit",), familiarity=5)
    excel_cdf = "BETA.DIST({x},{alpha},{beta},TRUE)"
    excel_ppf = "BETA.INV({q},{alpha},{beta})"

    def statistics(self) -> Sequence[Statistic]:
        return LOG_MOMENTS, COMPLEMENT_MOMENTS

    def _mean_logs(self) -> np.ndarray:
        return np.array([self.sample[statistic].mean for statistic in self.statistics()])

    def start(self) -> Sequence[Any]:
        self.require_spread(self.sample[LOG_MOMENTS].sd)
        logs = self._mean_logs()
        room = -np.expm1(logs.max(axis=0)) - np.exp(logs.min(axis=0))  # 1 − both geometric means
        return list(0.5 + np.exp(logs) / (2 * np.maximum(room, 1e-18 * np.exp(logs.min(axis=0)))))

    def score(self, params: np.ndarray) -> Score:
        logs, total = self._mean_logs(), params.sum(axis=0)
        each, both = np.stack([remainders(value) for value in params], axis=1), remainders(total)
        # How far each mean log lies from the log of the fitted mean, or of its complement.
        excess = logs + np.log1p(params[::-1] / params)
        loglik = (params * excess - logs - each[0]).sum(axis=0) + both.stirling - LOG_ROOT_2PI
        loglik += 0.5 * np.log(params[0] * (params[1] / total))
        gradient = params * (excess + each[1] - both.gap)
        cross = params[0] * params[1] / total
        curve = gradient - cross + params * params * (each[2] - both.slope)
        cross = cross - params[0] * params[1] * both.slope
        hessian = np.array([[curve[0], cross], [cross, curve[1]]])
        return Score(self.n * loglik, self.n * gradient, self.n * hessian)

    def cdf(self, x: Any, alpha: Any, beta: Any) -> np.ndarray:
        return special.betainc(alpha, beta, np.minimum(x, 1))

    def ppf(self, q: Any, alpha: Any, beta: Any) -> np.ndarray:
        return special.betaincinv(alpha, beta, q)

    def scipy(self, stats: Any, alpha: float, beta: float) -> Any:
        return stats.beta(alpha, beta)
