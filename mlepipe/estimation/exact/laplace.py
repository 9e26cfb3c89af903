from collections.abc import Sequence

import numpy as np

from mlepipe.arrays import Floats, Interval
from mlepipe.estimation import pivots
from mlepipe.estimation.exact.base import Exact
from mlepipe.estimation.kinked import KinkedLikelihood
from mlepipe.estimation.model import Maximum
from mlepipe.estimation.newton import Score
from mlepipe.sources.median import bracketed_median
from mlepipe.sources.order import observed_quantiles
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block
from mlepipe.statistics.extent import EXTENT
from mlepipe.statistics.sums import SumsAt

_MOST_STEPS = 50


class Estimator(Exact, KinkedLikelihood):
    needs_rows = True  # for its exact median
    has_score = True  # with the expected curvature in place of the kinks

    def statistics(self) -> Sequence[Statistic]:
        return (EXTENT,)

    def tally(self) -> None:
        return None

    def maximize(self) -> Maximum:
        n, (loc, self._distance) = self.n, self._location_and_distance()
        params = self.with_fixed([loc, self._distance / n])
        return self.maximum(
            params, self._loglik(self._distance, params[1]), np.eye(2)[..., None] * n
        )

    def _location_and_distance(self) -> tuple[Floats, Floats]:
        if "loc" in self.fixed:
            loc = np.full(len(self.n), self.fixed["loc"])
        elif found := bracketed_median(self.sample):
            return found
        else:
            loc = observed_quantiles(self.sample, [0.5], self.ok)[0]
        return loc, self.sample[SumsAt(_distances, [loc])][0]

    def _loglik(self, distance: Floats, scale: Floats) -> Floats:
        spike = (scale == 0) & (distance == 0)
        return np.where(spike, np.inf, -distance / scale - self.n * np.log(2 * scale))

    def score(self, params: Floats) -> Score:
        (loc, scale), n = params, self.n
        distance, balance = self.sample[SumsAt(_distances_and_sides, [loc])]
        hessian = np.array([[-n, 0 * n], [0 * n, -distance / scale]])
        gradient = np.array([balance, distance / scale - n])
        return Score(self._loglik(distance, scale), gradient, hessian)

    def exact_interval(self, name: str, params: Floats, level: float) -> Interval:
        """The profile's, which needs no refitting: the best location is the same at any scale."""
        (loc, scale), drop = params, pivots.normal_quantile(level) ** 2 / 2 / self.n
        if name == "scale":  # r = estimate / bound solves r − 1 − log r = drop
            ratio = np.sqrt(2 * drop) * [[1.0], [-1.0]]  # its logarithm
            for _ in range(8):
                ratio -= (np.expm1(ratio) - ratio - drop) / np.expm1(ratio)
            return scale * np.exp(-ratio[0]), scale * np.exp(-ratio[1])
        wanted = self._distance + self.n * scale * (drop if self.fixed else np.expm1(drop))
        return self._location_at(wanted, loc, -1), self._location_at(wanted, loc, 1)

    def _location_at(self, wanted: Floats, median: Floats, side: int) -> Floats:
        """Where the summed distance reaches `wanted`. It is convex, so Newton's steps close in."""
        reach = np.sqrt(2 * wanted) * np.sqrt(wanted - self._distance) / self.n
        loc, working = median + side * reach, reach > 0
        for _ in range(_MOST_STEPS):
            if not working.any():
                break
            at = [np.where(working, loc, np.nan)]
            distance, balance = self.sample[SumsAt(_distances_and_sides, at)]
            step = np.where(side * balance < 0, (distance - wanted) / balance, loc - median)
            loc = np.where(working, loc + step, loc)
            working &= abs(step) > 1e-4 * reach
        return loc


def _distances(block: Block, loc: Floats) -> list[Floats]:
    return [np.abs(block.x - loc)]


def _distances_and_sides(block: Block, loc: Floats) -> list[Floats]:
    return [*_distances(block, loc), np.sign(block.x - loc)]
