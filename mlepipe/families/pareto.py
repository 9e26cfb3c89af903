from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from mlepipe.likelihood import pivots
from mlepipe.likelihood.bounds import least
from mlepipe.likelihood.family import Candidacy, Family
from mlepipe.likelihood.model import Interval
from mlepipe.likelihood.newton import Score
from mlepipe.likelihood.parameters import Positive
from mlepipe.likelihood.support import POSITIVE, Support
from mlepipe.sources.sample import Sample
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.extent import EXTENT
from mlepipe.statistics.means import LOG_MEAN


class Pareto(Family):
    """Large losses, incomes and sizes above a threshold: a power law (type I).

    Survival (scale / x)^shape from x = scale. The scale's estimate is the least value; it has no
    standard error in the usual sense, but its interval is exact.
    """

    parameters = (Positive("shape"), Positive("scale"))
    support = POSITIVE
    options = ("zero_adjusted",)
    sufficient = True
    # A threshold at the least value flatters it in small samples.
    candidacy = Candidacy(("positive",), familiarity=7, handicap=8.0, min_n=30)
    excel_cdf = "IF({x}<={scale},0,1-EXP({shape}*(LN({scale})-LN({x}))))"
    excel_ppf = "{scale}*(1-{q})^(-1/{shape})"

    def __init__(self, sample: Sample, fixed: Mapping[str, Any]) -> None:
        super().__init__(sample, fixed)
        if scale := self.fixed.get("scale"):
            self.support = Support(f"finite numbers, {scale:g} or more", scale, closed=True)

    def statistics(self) -> Sequence[Statistic]:
        return LOG_MEAN, EXTENT

    def _excess(self, scale: np.ndarray) -> np.ndarray:
        """The mean of log(x / scale)."""
        return self.sample[LOG_MEAN].mean - np.log(scale)

    def estimate(self) -> np.ndarray:
        ends, held = self.sample[EXTENT], self.fixed.get("scale")
        scale = ends.low if held is None else np.full(len(self.n), held)
        excess = self._excess(scale)
        if "shape" not in self.fixed and not least(excess) > 1e-9:  # far above its rounding
            self.no_maximum((ends.high == scale) | (excess <= 0), "all its values are equal")
        return self.with_fixed([1 / excess, scale])

    def score(self, params: np.ndarray) -> Score:
        (shape, scale), n = params, self.n
        pull = n * shape * self._excess(scale)
        loglik = n * (np.log(shape) - self.sample[LOG_MEAN].mean) - pull
        loglik = np.where(scale <= self.sample[EXTENT].low, loglik, -np.inf)
        hessian = np.array([[-pull, 0 * n], [0 * n, 0 * n]])
        return Score(loglik, np.array([n - pull, 0 * n]), hessian)

    def free(self, params: np.ndarray) -> np.ndarray:
        return super().free(params) & [[True], [False]]  # the scale is on a boundary

    def standard_errors(self) -> np.ndarray:
        return super().standard_errors() * [[1], [np.nan]]

    def covariance(self) -> np.ndarray:
        return super().covariance() * [[[1], [np.nan]], [[np.nan], [np.nan]]]

    def exact_interval(self, name: str, level: float) -> Interval:
        (shape, scale), n = self.params, self.n
        if name == "shape":
            df = n - ("scale" not in self.fixed)
            low, high = pivots.gamma_quantiles(df, df, level)
            return shape * low / n, shape * high / n
        known = "shape" in self.fixed
        beyond = -np.log1p(-level) / n if known else pivots.beyond_extreme(n - 1, level)
        return scale * np.exp(-beyond / shape), scale

    def exact_quantile_interval(self, q: float, level: float) -> Interval:
        def draw(random: np.random.Generator, size: tuple[int, int]) -> Sequence[Any]:
            shape = self.params[0] * random.gamma(self.n - 1, size=size) / self.n
            return shape, self.params[1] * np.exp(-random.exponential(size=size) / (self.n * shape))

        return pivots.drawn_interval(partial(self.ppf, q), draw, level)

    def remarks(self) -> Iterable[tuple[Any, str]]:
        yield "scale" not in self.fixed, "The scale has no standard error; its interval is exact."

    def cdf(self, x: Any, shape: Any, scale: Any) -> np.ndarray:
        return -np.expm1(-shape * np.log(np.maximum(x / scale, 1)))

    def ppf(self, q: Any, shape: Any, scale: Any) -> np.ndarray:
        return scale * np.exp(-np.log1p(-q) / shape)

    def scipy(self, stats: Any, shape: float, scale: float) -> Any:
        return stats.pareto(shape, scale=scale)
