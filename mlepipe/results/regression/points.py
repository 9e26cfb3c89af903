"""The rows that a picture of a regression shows."""

import functools
from collections.abc import Hashable

import numpy as np

from mlepipe.estimation.regression.model import Regression
from mlepipe.results.regression.prediction import linear_predictor
from mlepipe.sources.base import Kind
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block
from mlepipe.statistics.expressions import Variable, level_positions

X, Y, ETA, EXPOSURE, WEIGHT, CENSORED, _GROUP, _LOT = range(8)
RANGE, WINDOW = slice(8, 10), slice(10, 12)  # as `Observations` has them
Drawn = tuple[np.ndarray, np.ndarray]  # each group's number of rows, and the points kept of them


def axis_of(model: Regression) -> tuple[Hashable, ...] | None:
    """The levels of the only predictor, or none for numbers; None if a curve cannot be drawn."""
    if len(model.terms.columns) != 1:
        return None
    own = (factor.levels for factor in model.design.factors if factor.expression == Variable(0))
    if levels := next(filter(None, own), None):
        return levels if len(model.design.factors) == 1 else None
    has_levels = any(factor.levels for factor in model.design.factors)
    return None if has_levels or model.terms.kinds[0] is Kind.LABELS else ()


class Points(Statistic):
    """For each group, up to `most` rows by lot. They repeat from run to run, and hold both ends
    of the first predictor. ETA, the linear predictor, is there only without groups."""

    is_remembered = False

    def __init__(self, model: Regression, most: int) -> None:
        self.model, self.most = model, most

    def reduce(self, block: Block) -> Drawn:
        pieces = block.pieces(1 << 16)
        return functools.reduce(self.merge, (self._draw(piece.counted()) for piece in pieces))

    def merge(self, earlier: Drawn, later: Drawn) -> Drawn:
        return self._thinned(earlier[0] + later[0], np.hstack([earlier[1], later[1]]))

    def widen(self, state: Drawn, n_groups: int) -> Drawn:
        return state

    def finish(self, state: Drawn) -> list[np.ndarray]:
        """Of those drawn, some that are evenly spaced in the order of x."""
        rows, points = state
        order = np.lexsort((points[X], points[_GROUP]))
        each = np.split(order, points[_GROUP, order].searchsorted(np.arange(1, len(rows))))
        return [points[:, np.sort(own[_evenly(len(own), self.most)])] for own in each]

    def _draw(self, block: Block) -> Drawn:
        design, points = self.model.design, np.ones((12, block.x.size))
        rows = np.bincount(block.groups, minlength=len(self.model.n))
        if not block.x.size:
            return rows, points
        if levels := axis_of(self.model):
            points[X] = level_positions(block.predictors[0], levels)
        elif block.predictors:
            points[X] = Variable(0)(block)
        points[Y], points[_GROUP] = design.response(block).high, block.groups
        scheme = self.model.observations
        lower, upper = scheme.ranges(block.replace(x=points[Y]))
        points[CENSORED], points[WINDOW] = lower != upper, scheme.windows(block)
        points[RANGE] = lower - (lower == upper) * scheme.support.whole, upper
        if block.codes is None:
            with np.errstate(all="ignore"):
                points[ETA] = linear_predictor(self.model, block, with_error=False)[0]
        for row, values in ((EXPOSURE, block.exposure), (WEIGHT, block.weights)):
            points[row] = 1.0 if values is None else values
        # Each batch counts its rows from 0, so the values take part in the seed.
        seed = [int(block.rows[0]), *points[:EXPOSURE, 0].view(np.uint64).tolist()]
        points[_LOT] = np.random.default_rng(seed).random(block.x.size)
        return self._thinned(rows, points)

    def _thinned(self, rows: np.ndarray, points: np.ndarray) -> Drawn:
        groups = points[_GROUP].astype(np.intp)
        kept = points[_LOT] * rows[groups] < 2 * self.most
        for x in (points[X], -points[X]):
            ends = np.full(len(rows), -np.inf)
            np.maximum.at(ends, groups, x)
            tied = np.flatnonzero(x == ends[groups])
            kept[tied[np.unique(groups[tied], return_index=True)[1]]] = True
        return rows, points[:, kept]


def _evenly(count: int, most: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)
