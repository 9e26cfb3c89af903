from collections.abc import Sequence
from functools import partial

import numpy as np

from mlepipe.arrays import Floats, Interval
from mlepipe.distributions.base import Remarks
from mlepipe.estimation import pivots
from mlepipe.estimation.exact.base import Sufficient
from mlepipe.estimation.model import Maximum
from mlepipe.estimation.questions import Question
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.extent import ENDS


class Estimator(Sufficient):
    def statistics(self) -> Sequence[Statistic]:
        return (ENDS,)

    def maximize(self) -> Maximum:
        extent = self.sample[ENDS]
        params = self.with_fixed([extent.low, extent.high])
        unknown = np.full((2, *params.shape), np.nan)
        return Maximum(params, unknown[0], self.loglik_at(params), unknown)

    def loglik_at(self, params: Floats) -> Floats:
        (a, b), extent = params, self.sample[ENDS]
        return np.where((a <= extent.low) & (extent.high <= b), -self.n * np.log(b - a), -np.inf)

    def exact_interval(self, name: str, params: Floats, level: float) -> Interval:
        a, b = params
        beyond = (b - a) * pivots.beyond_extreme(self.n - self.n_free + 1, level)
        return (a - beyond, a) if name == "a" else (b, b + beyond)

    def exact_bounds(self, question: Question, params: Floats, level: float) -> Interval:
        function = partial(question.smooth, self.distribution)
        return pivots.pivoted_interval(function, _overhangs, _ends, params, self.n, level)

    def remarks(self, params: Floats) -> Remarks:
        yield from super().remarks(params)
        yield self.n_free > 0, "The ends have no standard errors; their intervals are exact."


def _overhangs(n: float, u: Floats, v: Floats) -> Sequence[Floats]:
    """How far each end lies beyond the data, in ranges of the data. Together they are Lomax."""
    below = np.expm1(-np.log(u) / (n - 1))
    return below, (1 + below) * np.expm1(-np.log(v) / n)


def _ends(low: Floats, high: Floats, below: Floats, above: Floats) -> Sequence[Floats]:
    return low - (high - low) * below, high + (high - low) * above
