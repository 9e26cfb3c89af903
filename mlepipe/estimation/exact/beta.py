from collections.abc import Sequence
from functools import cached_property

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.estimation.exact.base import Sufficient
from mlepipe.estimation.newton import Score
from mlepipe.statistics import elementary
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block
from mlepipe.statistics.compiling import kernel
from mlepipe.statistics.gamma_functions import LOG_ROOT_2PI, remainders_at
from mlepipe.statistics.moments import LOG_MOMENTS, Moments


def _log_complement(block: Block) -> Floats:
    return elementary.log1p(np.negative(block.x, dtype=float))


COMPLEMENT_MOMENTS = Moments(_log_complement)


class Estimator(Sufficient):
    def statistics(self) -> Sequence[Statistic]:
        return LOG_MOMENTS, COMPLEMENT_MOMENTS

    @cached_property
    def _mean_logs(self) -> Floats:
        return np.array([self.sample[LOG_MOMENTS].mean, self.sample[COMPLEMENT_MOMENTS].mean])

    def estimate(self) -> Floats:
        self.require_spread()
        logs = self._mean_logs
        means, larger = np.exp(logs), np.maximum(logs[0], logs[1])
        smaller = np.minimum(means[0], means[1])
        room = -np.expm1(larger) - smaller  # 1 − both geometric means
        start = 0.5 + means / (2 * np.maximum(room, 1e-18 * smaller))
        return self.climbed(list(start))

    def score(self, params: Floats) -> Score:
        groups = params.shape[1]
        score = Score(np.empty(groups), np.empty((2, groups)), np.empty((2, 2, groups)))
        _score(params.copy(), self._mean_logs, self.n.copy(), *score)
        return score


@kernel
def _score(
    params: Floats,
    logs: Floats,
    n: Floats,
    loglik: Floats,
    gradient: Floats,
    hessian: Floats,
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
