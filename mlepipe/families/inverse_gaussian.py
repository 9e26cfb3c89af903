from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from mlepipe.likelihood import pivots
from mlepipe.likelihood.bounds import least
from mlepipe.likelihood.excel_templates import Templates, bounded
from mlepipe.likelihood.family import Family
from mlepipe.likelihood.model import Interval
from mlepipe.likelihood.newton import Score
from mlepipe.likelihood.parameters import Positive
from mlepipe.likelihood.support import POSITIVE
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block
from mlepipe.statistics.gamma_functions import LOG_ROOT_2PI
from mlepipe.statistics.means import LOG_MEAN
from mlepipe.statistics.moments import MOMENTS, Moments


def _reciprocal(block: Block) -> np.ndarray:
    with np.errstate(all="ignore"):
        return np.reciprocal(block.x, dtype=float)


RECIPROCAL_MOMENTS = Moments(_reciprocal)
_MILLS_SERIES = "{{1,-1,3,-15,105,-945}}"  # of 1/b, 1/b³, …, as an array in a template


class InverseGaussian(Family):
    """Positive, right-skewed times to reach a threshold.

    Density √(shape / 2πx³) exp(−shape (x − mu)² / (2 mu² x)). The variance is mu³ / shape.
    """

    parameters = (Positive("mu"), Positive("shape"))
    support = POSITIVE
    options = ("zero_adjusted",)
    sufficient = True

    @classmethod
    def excel_templates(cls, *params: float) -> Templates:
        """The CDF is Φ(a) + exp(2 shape / mu) Φ(−b), whose factors overflow on a narrow column.

        Their product is φ(a) times Mills' ratio of b. There b is over 20, so a short series serves.
        """
        mu, shape = params
        a, b = (f"SQRT({{shape}}/{{x}})*({{x}}/{{mu}}{sign}1)" for sign in "-+")
        product = f"EXP(2*{{shape}}/{{mu}})*NORM.S.DIST(-{b},TRUE)"
        if shape > 100 * mu:
            product = f"NORM.S.DIST({a},FALSE)*SERIESSUM({b},-1,-2,{_MILLS_SERIES})"
        far_below, far_above = "{x}<MIN({mu}/2,{shape}/6000)", "{x}/2>{mu}*MAX(1,200*{mu}/{shape})"
        return Templates(bounded(far_below, far_above, f"NORM.S.DIST({a},TRUE)+{product}"))

    def statistics(self) -> Sequence[Statistic]:
        return LOG_MEAN, MOMENTS, RECIPROCAL_MOMENTS

    def estimate(self) -> np.ndarray:
        moments = self.sample[MOMENTS]
        self.require_spread(moments.sd)
        # The arithmetic over the harmonic mean, less 1; for a narrow column, its CV².
        gap = moments.mean * self.sample[RECIPROCAL_MOMENTS].mean - 1
        if not least(gap) > 1e-5:
            narrow = (moments.sd / moments.mean) ** 2
            gap = np.where(narrow < 1e-10, narrow, gap)
            gap = self.second_look(gap, gap < 1e-5, _gap_terms, moments.mean)
        self._gap = gap
        mu = self.fixed.get("mu")
        return self.with_fixed([moments.mean, moments.mean / (self._misfit(mu) if mu else gap)])

    def _misfit(self, mu: Any) -> np.ndarray:
        """The mean of (x − mu)² / (mu² x), times the mean of x."""
        return self._gap + (self.sample[MOMENTS].mean / mu - 1) ** 2

    def score(self, params: np.ndarray) -> Score:
        (mu, shape), n, mean = params, self.n, self.sample[MOMENTS].mean
        penalty, ratio = shape / mean * self._misfit(mu) / 2, mean / mu
        loglik = 0.5 * np.log(shape) - LOG_ROOT_2PI - 1.5 * self.sample[LOG_MEAN].mean - penalty
        by_mu = shape / mu * (ratio - 1)
        hessian = np.array([[shape / mu * (1 - 2 * ratio), by_mu], [by_mu, -penalty]])
        return Score(n * loglik, n * np.array([by_mu, 0.5 - penalty]), n * hessian)

    def exact_interval(self, name: str, level: float) -> Interval | None:
        (mu, shape), n = self.params, self.n
        if name == "shape":
            half_df = (n - ("mu" not in self.fixed)) / 2
            low, high = pivots.gamma_quantiles(half_df, half_df, level)
            return shape * (2 * low / n), shape * (2 * high / n)
        if "shape" in self.fixed:
            return None
        half = pivots.t_quantile(n - 1, level) * np.sqrt(self._gap / (n - 1))
        return mu / (1 + half), mu / np.maximum(1 - half, 0)

    def cdf(self, x: Any, mu: Any, shape: Any) -> np.ndarray:
        root = np.sqrt(shape / x)
        below, above = root * (x / mu - 1), root * (x / mu + 1)
        return (
            special.ndtr(below) + np.exp(-below * below / 2) * special.erfcx(above / np.sqrt(2)) / 2
        )

    def ppf(self, q: Any, mu: Any, shape: Any) -> np.ndarray:
        """By bisection on log(x / mu)."""
        position, step = np.zeros(np.broadcast(q, mu, shape).shape), 32.0
        for _ in range(58):
            position += np.where(self.cdf(np.exp(position), 1, shape / mu) < q, step, -step)
            step /= 2
        return mu * np.exp(position)

    def scipy(self, stats: Any, mu: float, shape: float) -> Any:
        return stats.invgauss(mu / shape, scale=shape)


def _gap_terms(block: Block, mean: Any) -> list[np.ndarray]:
    return [(block.x - mean) / mean * (block.x - mean) / block.x]
