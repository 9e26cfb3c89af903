from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy import special

from mlepipe.arrays import Floats, Interval
from mlepipe.distributions.base import Remarks
from mlepipe.estimation import pivots
from mlepipe.estimation.exact.base import Sufficient
from mlepipe.estimation.newton import Score
from mlepipe.estimation.questions import Question
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.positive import LOGS, RANGE


class Estimator(Sufficient):
    def statistics(self) -> Sequence[Statistic]:
        return LOGS, RANGE

    def _excess(self, scale: Floats) -> Floats:
        """The mean of log(x / scale)."""
        return self.sample[LOGS].mean - np.log(scale)

    def estimate(self) -> Floats:
        ends, held = self.sample[RANGE], self.fixed.get("scale")
        scale = ends.low if held is None else np.full(len(self.n), held)
        excess = self._excess(scale)
        if "shape" not in self.fixed:
            self.no_maximum((ends.high == scale) | (excess <= 0), "all its values are equal")
        return self.with_fixed([1 / excess, scale])

    def score(self, params: Floats) -> Score:
        (shape, scale), n = params, self.n
        pull = n * shape * self._excess(scale)
        loglik = n * (np.log(shape) - self.sample[LOGS].mean) - pull
        loglik = np.where(scale <= self.sample[RANGE].low, loglik, -np.inf)
        hessian = np.array([[-pull, 0 * n], [0 * n, 0 * n]])
        return Score(loglik, np.array([n - pull, 0 * n]), hessian)

    def exact_interval(self, name: str, params: Floats, level: float) -> Interval:
        (shape, scale), n = params, self.n
        if name == "shape":
            df = n - ("scale" not in self.fixed)
            low, high = pivots.gamma_quantiles(df, df, level)
            return shape * low / n, shape * high / n
        known = "shape" in self.fixed
        beyond = -np.log1p(-level) / n if known else pivots.beyond_extreme(n - 1, level)
        return scale * np.exp(-beyond / shape), scale

    def exact_bounds(self, question: Question, params: Floats, level: float) -> Interval:
        function = partial(question.smooth, self.distribution)
        bounds = partial(pivots.pivoted_interval, function, _pivots, _implied, params, self.n)
        lower, upper = bounds(level)
        # Near its peak a function falls either way, so its upper bound would miss twice as often.
        return lower, bounds((1 + level) / 2)[1] if question.has_peak else upper

    def remarks(self, params: Floats) -> Remarks:
        yield "scale" not in self.fixed, "The scale has no standard error; its interval is exact."


def _pivots(n: float, u: Floats, v: Floats) -> Sequence[Floats]:
    """The shape over its estimate, and shape × log(least value / scale)."""
    scores = np.linspace(-5, 5, 201)  # its logarithm is nearly straight in these
    logs = np.log(special.gammaincinv(n - 1, special.ndtr(scores)) / n)
    return np.exp(np.interp(special.ndtri(u), scores, logs)), -np.log(v) / n


def _implied(shape: Floats, least: Floats, ratio: Floats, gap: Floats) -> Sequence[Floats]:
    return shape * ratio, least * np.exp(-gap / (shape * ratio))
