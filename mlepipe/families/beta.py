from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from mlepipe.likelihood.excel_templates import bounded
from mlepipe.likelihood.family import Candidacy, Family
from mlepipe.likelihood.newton import Score
from mlepipe.likelihood.parameters import Positive
from mlepipe.likelihood.support import UNIT_INTERVAL
from mlepipe.statistics import elementary
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block
from mlepipe.statistics.compiling import kernel
from mlepipe.statistics.gamma_functions import LOG_ROOT_2PI, remainders_at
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
    excel_cdf = bounded("{x}<=0", "{x}>=1", "BETA.DIST({x},{alpha},{beta},TRUE)")
    excel_ppf = "BETA.INV({q},{alpha},{beta})"

    def statistics(self) -> Sequence[Statistic]:
        return LOG_MOMENTS, COMPLEMENT_MOMENTS

    @cached_property
    def _mean_logs(self) -> np.ndarray:
        return np.array([self.sample[LOG_MOMENTS].mean, self.sample[COMPLEMENT_MOMENTS].mean])

    def start(self) -> Sequence[Any]:
        self.require_spread(self.sample[LOG_MOMENTS].sd)
        logs = self._mean_logs
        means, larger = np.exp(logs), np.maximum(logs[0], logs[1])
        smaller = np.minimum(means[0], means[1])
        room = -np.expm1(larger) - smaller  # 1 − both geometric means
        start = 0.5 + means / (2 * np.maximum(room, 1e-18 * smaller))
        return start[0], start[1]

    def score(self, params: np.ndarray) -> Score:
        groups = params.shape[1]
        score = Score(np.empty(groups), np.empty((2, groups)), np.empty((2, 2, groups)))
        _score(params.copy(), self._mean_logs, self.n.copy(), *score)
        return score

    def cdf(self, x: Any, alpha: Any, beta: Any) -> np.ndarray:
        return special.betainc(alpha, beta, np.minimum(x, 1))

    def ppf(self, q: Any, alpha: Any, beta: Any) -> np.ndarray:
        return special.betaincinv(alpha, beta, q)

    def scipy(self, stats: Any, alpha: float, beta: float) -> Any:
        return stats.beta(alpha, beta)


@kernel
def _score(
    params: np.ndarray,
    logs: np.ndarray,
    n: np.ndarray,
    loglik: np.ndarray,
    gradient: np.ndarray,
    hessian: np.ndarray,
) -> None:
    """Compiled, since no step reads a row: these formulas are all of a fit's work."""
    for g in range(n.size):
        total, product = params[0, g] + params[1, g], params[0, g] * params[1, g]
        both_stirling, both_gap, both_slope = remainders_at(total)
        value = 0.5 * np.log(params[0, g] * (params[1, g] / total)) + both_stirling - LOG_ROOT_2PI
        for i in range(2):
            own = params[i, g]
            stirling, gap, slope = remainders_at(own)
            # How far the mean log lies from the log of the fitted mean, or of its complement.
            excess = logs[i, g] + np.log1p(params[1 - i, g] / own)
            value += own * excess - logs[i, g] - stirling
            rise = own * (excess + gap - both_gap)
            gradient[i, g] = n[g] * rise
            hessian[i, i, g] = n[g] * (rise - product / total + own * own * (slope - both_slope))
            hessian[i, 1 - i, g] = n[g] * (product / total - product * both_slope)
        loglik[g] = n[g] * value
