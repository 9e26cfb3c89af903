from collections.abc import Sequence

import numpy as np

from mlepipe.arrays import Floats, Mask
from mlepipe.distributions.families.student_t import NORMAL_DF, log_constant
from mlepipe.estimation.exact.base import Exact
from mlepipe.estimation.location_scale import score_from
from mlepipe.estimation.newton import Ascent, Score, ascend
from mlepipe.estimation.profile import SMALL_SAMPLE
from mlepipe.statistics import elementary
from mlepipe.statistics.block import Block
from mlepipe.statistics.gamma_functions import log1p_minus, remainders
from mlepipe.statistics.moments import MOMENTS
from mlepipe.statistics.sums import PowerSumsAt, SumsAt

_TINY_SAMPLE = 15  # a few close values may then make a maximum of their own


class Estimator(Exact):
    def score(self, params: Floats) -> Score:
        log, weight, square, far = self.sample[PowerSumsAt(_terms, params)]
        df, n = np.minimum(params[0], NORMAL_DF), self.n
        half, factor = df / 2, 1 + 1 / df
        at, above = remainders(half), remainders(half + 0.5)
        # The derivatives of the log of the normalising constant, in log df.
        rise = half * (log1p_minus(1 / df) + at.gap - above.gap)
        bend = 0.5 / (df + 1) + half**2 * (at.slope - above.slope)
        by_df = n * rise - half * log[0] + factor * weight[2] / 2
        sums = (
            [-(half + 0.5) * log[0]],
            -factor * weight[1:],
            -factor * (square - far),
            [by_df],
            square[1:] / df - far[1:],
            [by_df + n * bend + ((df - 1) * far[2] / 2 - square[2]) / df],
        )
        return score_from(sums, n * (log_constant(df) - np.log(params[2])), n, (1, 2, 0))

    def search(self) -> Ascent:
        if "df" in self.fixed:
            return super().search()
        moments = self.sample[MOMENTS]
        loc = self.fixed.get("loc", moments.mean)
        normal = self.with_fixed([np.inf, loc, np.hypot(moments.sd, moments.mean - loc)])
        # The slope in 1/df at the normal; if it is not positive, the normal is a maximum.
        excess = self.sample[SumsAt(_tail_excess, normal[1:])][0] / self.n
        light = excess <= 0
        best = self.ascent_from(list(normal), self.ok & light)
        # A small sample may have a second, higher maximum with heavy tails.
        searched = self.ok & (~light | (self.n < SMALL_SAMPLE))
        if not searched.any():
            return best
        surface = _HeavyTails(self, light)
        first_df = np.where(light, 2.0, np.where(excess < 3, 4 + 6 / excess, 3.0))
        for df, *rest in self.distribution.starts(self.summary()):
            start = np.where(searched, self.with_fixed([first_df if df > 1 else df, *rest]), np.nan)
            inner = ascend(surface, start, self.free(start))
            better = inner.converged & ~surface.is_lost(inner.params)
            better &= ~best.converged | (inner.loglik > best.loglik)
            best = best.replaced(better, inner)
            if not (searched := searched & (~best.converged | (self.n < _TINY_SAMPLE))).any():
                break
        return best


class _HeavyTails:
    """Ends a search that is heading for a normal already found, or into a spike on tied values."""

    def __init__(self, model: Estimator, light: Mask) -> None:
        self._model, self._light = model, light
        self.informative = model.informative

    def is_lost(self, params: Floats) -> Mask:
        return (self._light & (params[0] > 50)) | (params[2] < 1e-15 * abs(params[1]))

    def score(self, params: Floats) -> Score:
        score = self._model.score(params)
        score.gradient[:, self.is_lost(params)] = 0
        return score

    def moved(self, params: Floats, step: Floats) -> Floats:
        return self._model.moved(params, step)


def _terms(block: Block, df: Floats, loc: Floats, scale: Floats) -> Sequence[Floats]:
    """Not the derivatives, but four terms from whose sums the score forms them."""
    z = (block.x - loc) / scale
    ratio = z * z / np.minimum(df, NORMAL_DF)
    weight = 1 / (1 + ratio)
    square = weight * weight
    return z, elementary.log1p(ratio), weight, square, square * ratio


def _tail_excess(block: Block, loc: Floats, scale: Floats) -> list[Floats]:
    square = ((block.x - loc) / scale) ** 2
    return [square * (square - 2) - 1]
