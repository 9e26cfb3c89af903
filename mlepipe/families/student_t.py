from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from scipy import special

from mlepipe.families.normal import Normal
from mlepipe.likelihood.excel_templates import within_scales
from mlepipe.likelihood.family import Candidacy, Family
from mlepipe.likelihood.location_scale import LocationScale
from mlepipe.likelihood.parameters import Parameter, Positive
from mlepipe.sources.order import observed_quantiles
from mlepipe.statistics import elementary
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block
from mlepipe.statistics.extent import EXTENT
from mlepipe.statistics.gamma_functions import LOG_ROOT_2PI, log1p_minus, remainders
from mlepipe.statistics.moments import MOMENTS
from mlepipe.statistics.sums import SumsAt

_NORMAL_DF = 1e100  # stands in for infinity in the formulas
_SMALL_SAMPLE = 200


class StudentT(LocationScale):
    """Symmetric values with heavy tails, such as returns.

    (x − loc) / scale follows Student's t with `df` degrees of freedom. Tails no heavier than the
    normal's give df = inf.
    """

    parameters = (Positive("df"), Parameter("loc", "scale"), Positive("scale"))
    order = (2, 0, 1)
    _light: Any = np.False_  # during a search, the groups for which the normal is a maximum
    candidacy = Candidacy(("signed",), familiarity=5, handicap=1.0)
    excel_cdf = within_scales(
        # T.DIST would truncate df. Each form would lose digits where the other is used.
        "1E+150",
        "IF(ABS({x}-{loc})<5*{scale},"
        "0.5+SIGN({x}-{loc})*BETA.DIST(Z2/({df}+Z2),0.5,{df}/2,TRUE)/2,"
        "ABS(IF({x}<{loc},0,1)-BETA.DIST({df}/({df}+Z2),{df}/2,0.5,TRUE)/2))",
    ).replace("Z2", "SUMSQ(({x}-{loc})/{scale})")  # in LibreOffice, ^2 fails when it underflows
    excel_ppf = "{loc}+{scale}*NORM.S.INV({q})/SQRT(GAMMA.INV(RAND(),{df}/2,2/{df}))"

    @staticmethod
    def standardize(x: np.ndarray, *params: Any) -> tuple[np.ndarray, Sequence[Any]]:
        df, loc, scale = params
        return (x - loc) / scale, [np.minimum(df, _NORMAL_DF)]

    @staticmethod
    def density(z: np.ndarray, event: Any, *shape: Any) -> Sequence[np.ndarray]:
        """Not the derivatives, but four terms from whose sums `power_sums` forms them."""
        ratio = z * z / shape[0]
        weight = 1 / (1 + ratio)
        square = weight * weight
        return elementary.log1p(ratio), weight, square, square * ratio

    def power_sums(self, params: np.ndarray) -> Any:
        log, weight, square, far = super().power_sums(params)
        df, n = np.minimum(params[0], _NORMAL_DF), self.n
        half, factor = df / 2, 1 + 1 / df
        at, above = remainders(half), remainders(half + 0.5)
        # The log of the normalising constant, and its derivatives in log df.
        lead = df * log1p_minus(1 / df) / 2
        constant = lead + above.stirling - at.stirling - LOG_ROOT_2PI
        rise = lead + half * (at.gap - above.gap)
        bend = 0.5 / (df + 1) + half**2 * (at.slope - above.slope)
        by_df = n * rise - half * log[0] + factor * weight[2] / 2
        return (
            [n * constant - (half + 0.5) * log[0]],
            -factor * weight[1:],
            -factor * (square - far),
            [by_df],
            square[1:] / df - far[1:],
            [by_df + n * bend + ((df - 1) * far[2] / 2 - square[2]) / df],
        )

    def statistics(self) -> Sequence[Statistic]:
        return MOMENTS, EXTENT

    def estimate(self) -> np.ndarray:
        moments = self.moments
        self.require_spread(moments.sd)
        if "df" in self.fixed:
            return self.climb(self._robust_start(self.ok))
        loc = self.fixed.get("loc", moments.mean)
        normal = self.with_fixed([np.inf, loc, np.hypot(moments.sd, moments.mean - loc)])
        # The slope in 1/df at the normal; if it is not positive, the normal is a maximum.
        excess = self.sample[SumsAt(_tail_excess, normal[1:])][0] / self.n
        light = excess <= 0
        ascent = self.ascent_from(list(normal), light)
        # A small sample may have a second, higher maximum with heavy tails.
        searched = self.ok & (~light | (self.n < _SMALL_SAMPLE))
        if searched.any():
            start = self._robust_start(searched)
            start[0] = np.where(light, 2.0, np.where(excess < 3, 4 + 6 / excess, 3.0))
            self._light = light
            inner = self.ascent_from(start, searched)
            self._light = np.False_
            better = inner.converged & (~light | (inner.loglik > ascent.loglik))
            ascent = ascent.replaced(better, inner)
        return self.accept(ascent)

    def moved(self, params: np.ndarray, step: np.ndarray) -> np.ndarray:
        """Ends a search that is heading for the normal, or into a spike on tied values."""
        moved = super().moved(params, step)
        lost = (self._light & (moved[0] > 50)) | (moved[2] < 1e-15 * abs(moved[1]))
        return np.where(lost & self.ok, np.nan, moved)

    def _robust_start(self, groups: np.ndarray) -> list[Any]:
        low, median, high = observed_quantiles(self.sample, [0.25, 0.5, 0.75], groups, 0.01)
        spread = np.where(high > low, (high - low) / 1.5, self.moments.sd)
        return [np.nan, median, np.hypot(spread, median - self.fixed.get("loc", median))]

    def interior(self) -> np.ndarray:
        df, *rest = self.params
        return np.array([np.where(np.isinf(df), 3 * np.sqrt(self.n), df), *rest])

    def limit(self, *params: float) -> tuple[type[Family], Sequence[float]] | None:
        return (Normal, params[1:]) if params[0] == np.inf else None

    def remarks(self) -> Iterable[tuple[Any, str]]:
        yield np.isinf(self.params[0]), "The tails are no heavier than a normal's, so df is inf."

    def cdf(self, x: Any, df: Any, loc: Any, scale: Any) -> np.ndarray:
        return special.stdtr(np.minimum(df, 1e15), (x - loc) / scale)

    def ppf(self, q: Any, df: Any, loc: Any, scale: Any) -> np.ndarray:
        return loc + scale * special.stdtrit(np.minimum(df, 1e15), q)

    def scipy(self, stats: Any, df: float, loc: float, scale: float) -> Any:
        return stats.t(df, loc, scale)


def _tail_excess(block: Block, loc: Any, scale: Any) -> list[np.ndarray]:
    square = ((block.x - loc) / scale) ** 2
    return [square * (square - 2) - 1]
