from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from mlepipe.likelihood.excel_templates import within_scales
from mlepipe.likelihood.family import Candidacy
from mlepipe.likelihood.location_scale import LocationScale
from mlepipe.likelihood.newton import Score
from mlepipe.sources.order import observed_quantiles
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block
from mlepipe.statistics.extent import EXTENT
from mlepipe.statistics.sums import SumsAt


class Laplace(LocationScale):
    """Symmetric values with a sharp peak and exponential tails.

    Density exp(−|x − loc| / scale) / (2 scale). The estimates are the median and the mean absolute
    deviation from it; standard errors come from the expected information.
    """

    candidacy = Candidacy(("signed",), familiarity=7, handicap=3.0)
    excel_cdf = within_scales(
        "700", "IF({x}<{loc},EXP(({x}-{loc})/{scale})/2,1-EXP(({loc}-{x})/{scale})/2)"
    )
    excel_ppf = "{loc}+{scale}*LN({q}/RAND())"

    def statistics(self) -> Sequence[Statistic]:
        return (EXTENT,)

    def estimate(self) -> np.ndarray:
        loc = np.full(len(self.n), self.fixed.get("loc", np.nan))
        if "loc" not in self.fixed:
            loc = observed_quantiles(self.sample, [0.5], self.ok)[0]
        self._distance = self.sample[SumsAt(_distances, [loc])][0]
        return self.with_fixed([loc, self._distance / self.n])

    def score(self, params: np.ndarray) -> Score:
        (loc, scale), n = params, self.n
        distance, balance = self.sample[SumsAt(_distances_and_sides, [loc])]
        hessian = np.array([[-n, 0 * n], [0 * n, -distance / scale]])
        return Score(
            self._loglik(distance, scale), np.array([balance, distance / scale - n]), hessian
        )

    def _loglik(self, distance: np.ndarray, scale: np.ndarray) -> np.ndarray:
        spike = (scale == 0) & (distance == 0)
        return np.where(spike, np.inf, -distance / scale - self.n * np.log(2 * scale))

    def loglik(self) -> np.ndarray:
        return self._loglik(self._distance, self.params[1])

    def information(self) -> np.ndarray:
        return np.eye(2)[..., None] * self.n

    def remarks(self) -> Iterable[tuple[Any, str]]:
        yield self.params[1] == 0, "All values are equal, so the scale is 0."

    def cdf(self, x: Any, loc: Any, scale: Any) -> np.ndarray:
        tail = 0.5 * np.exp(-abs(x - loc) / scale)
        return np.where(x < loc, tail, 1 - tail)

    def ppf(self, q: Any, loc: Any, scale: Any) -> np.ndarray:
        return loc - scale * np.sign(q - 0.5) * np.log(2 * np.minimum(q, 1 - q))

    def scipy(self, stats: Any, loc: float, scale: float) -> Any:
        return stats.laplace(loc, scale)


def _distances(block: Block, loc: Any) -> list[np.ndarray]:
    return [np.abs(block.x - loc)]


def _distances_and_sides(block: Block, loc: Any) -> list[np.ndarray]:
    return [*_distances(block, loc), np.sign(block.x - loc)]
