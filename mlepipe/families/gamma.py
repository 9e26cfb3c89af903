from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from mlepipe.likelihood.bounds import least
from mlepipe.likelihood.excel_templates import bounded
from mlepipe.likelihood.family import Candidacy, Family
from mlepipe.likelihood.newton import Score
from mlepipe.likelihood.parameters import Positive
from mlepipe.likelihood.support import POSITIVE
from mlepipe.statistics import elementary
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block
from mlepipe.statistics.gamma_functions import LOG_ROOT_2PI, log_ratio_minus, remainders, shape_with
from mlepipe.statistics.means import LOG_MEAN
from mlepipe.statistics.moments import MOMENTS
from mlepipe.statistics.sums import SumsAt


class Gamma(Family):
    """Positive, right-skewed amounts such as claims, rainfall and service times.

    Density x^(shape − 1) exp(−x / scale) / (Γ(shape) scale^shape). The mean is shape · scale.
    """

    parameters = (Positive("shape"), Positive("scale"))
    support = POSITIVE
    options = ("event", "zero_adjusted")
    sufficient = True
    candidacy = Candidacy(("positive",), familiarity=3)
    excel_cdf = bounded(
        "{x}<=0", "{x}/(2*{shape}+100)>{scale}", "GAMMA.DIST({x},{shape},{scale},TRUE)"
    )
    excel_ppf = "GAMMA.INV({q},{shape},{scale})"

    def statistics(self) -> Sequence[Statistic]:
        return LOG_MEAN, MOMENTS

    def estimate(self) -> np.ndarray:
        moments, logs = self.sample[MOMENTS], self.sample[LOG_MEAN]
        self.require_spread(moments.sd)
        # The log of the arithmetic over the geometric mean; for a narrow column, half its CV².
        gap = np.log(moments.mean) - logs.mean
        if not least(gap) > 1e-2:  # far above what `poor` asks, whatever the scale
            narrow = (moments.sd / moments.mean) ** 2 / 2
            gap = np.where(narrow < 1e-10, narrow, gap)
            poor = gap < 1e-5 * (1 + abs(logs.mean))
            gap = self.second_look(gap, poor, _gap_terms, moments.mean)
        self._gap = gap
        if "scale" in self.fixed:
            return self.climb([np.exp(logs.mean) / self.fixed["scale"] + 0.5, np.nan])
        shape = self.fixed.get("shape") or shape_with(gap)
        params = [shape, moments.mean / shape]
        return self.climb(params) if self.censored else self.with_fixed(params)

    def score(self, params: np.ndarray) -> Score:
        if self.censored:
            sums = self.sample[SumsAt(_censored_terms, params)]
        else:
            shape, scale = params
            mean, mean_log = self.sample[MOMENTS].mean, self.sample[LOG_MEAN].mean
            sums = self.n * _observed_terms(shape, scale, mean, mean_log, self._gap)
        loglik, by_shape, by_scale, shape_curve, cross, scale_curve = sums
        hessian = np.array([[shape_curve, cross], [cross, scale_curve]])
        return Score(loglik, np.array([by_shape, by_scale]), hessian)

    def cdf(self, x: Any, shape: Any, scale: Any) -> np.ndarray:
        return special.gammainc(shape, x / scale)

    def ppf(self, q: Any, shape: Any, scale: Any) -> np.ndarray:
        return scale * special.gammaincinv(shape, q)

    def scipy(self, stats: Any, shape: float, scale: float) -> Any:
        return stats.gamma(shape, scale=scale)


def _gap_terms(block: Block, mean: Any) -> list[np.ndarray]:
    return [-log_ratio_minus(block.x, mean)]


def _observed_terms(shape: Any, scale: Any, mean: Any, mean_log: Any, gap: Any) -> np.ndarray:
    """Per observed row: the log-density, its two slopes and its three curvatures."""
    at, ratio = remainders(shape), mean / scale / shape
    misfit = log_ratio_minus(mean / scale, shape)
    loglik = 0.5 * np.log(shape) - LOG_ROOT_2PI - at.stirling - mean_log + shape * (misfit - gap)
    by_shape = shape * (at.gap - gap + np.log(ratio))
    curve = by_shape - shape + shape * shape * at.slope
    return np.array(
        [loglik, by_shape, shape * (ratio - 1), curve, 0 * ratio - shape, -shape * ratio]
    )


def _censored_terms(block: Block, shape: Any, scale: Any) -> Any:
    log_x = elementary.log(block.x)
    terms = _observed_terms(shape, scale, block.x, log_x, 0.0)
    rows = np.flatnonzero(block.event == 0)
    k, y = np.broadcast_to(shape, log_x.shape)[rows], (block.x / scale)[rows]
    # The survival's derivatives in the shape have no closed form: use five-point differences.
    step = 2e-3 / np.sqrt(1 + k)
    far_down, down, value, up, far_up = (
        _log_survival(k * np.exp(j * step), y) for j in range(-2, 3)
    )
    by_shape = (8 * (up - down) - (far_up - far_down)) / (12 * step)
    curve = (16 * (up + down) - (far_up + far_down) - 30 * value) / (12 * step * step)
    hazard = np.exp(terms[0, rows] + log_x[rows] - value)  # times x
    cross = hazard * (terms[1, rows] - by_shape)
    terms[:, rows] = value, by_shape, hazard, curve, cross, -hazard * (k - y + hazard)
    return terms


def _log_survival(k: np.ndarray, y: np.ndarray) -> np.ndarray:
    value = np.log(special.gammaincc(k, y))
    if (far := value < -600).any():  # about to underflow: Legendre's continued fraction
        k, y, fraction = k[far], y[far], 0.0
        for j in range(12, 0, -1):
            fraction = j * (j - k) / (y + 2 * j + 1 - k - fraction)
        value[far] = k * np.log(y) - y - special.gammaln(k) - np.log(y + 1 - k - fraction)
    return value
