"""The rows that a picture of a regression shows."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from mlepipe.arrays import Floats, Mask
from mlepipe.estimation.regression.model import Regression
from mlepipe.results.regression.prediction import linear_predictor
from mlepipe.sources.base import Kind
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block
from mlepipe.statistics.expressions import Variable, level_positions


class Scatter(NamedTuple):
    """Each array ends in the rows."""

    x: Floats  # the first predictor; for labels, their positions
    y: Floats
    eta: Floats
    exposure: Floats
    weight: Floats
    is_censored: Mask
    range: Floats  # both ends of this and of the window, as `Observations` has them
    window: Floats

    def select(self, rows: np.ndarray) -> "Scatter":
        columns: list[np.ndarray] = [each[..., rows] for each in self]
        return Scatter(*columns)


Drawn = list[tuple[Floats, Scatter]]  # with each row's lot


def points_of(model: Regression, most: int) -> Scatter:
    """Rows drawn by lot. They repeat from run to run, and hold both ends of the first predictor."""
    ((_, points),) = model.sample[_Drawing(model, 2 * most)]
    places = np.linspace(0, len(points.x) - 1, min(len(points.x), most)).round().astype(np.intp)
    return points.select(np.sort(points.x.argsort(kind="stable")[places]))


def axis_of(model: Regression) -> tuple[Hashable, ...] | None:
    """The levels of the only predictor, or none for numbers; None if a curve cannot be drawn."""
    if len(model.terms.columns) != 1:
        return None
    own = (factor.levels for factor in model.design.factors if factor.expression == Variable(0))
    if levels := next(filter(None, own), None):
        return levels if len(model.design.factors) == 1 else None
    has_levels = any(factor.levels for factor in model.design.factors)
    return None if has_levels or model.terms.kinds[0] is Kind.LABELS else ()


class _Drawing(Statistic):
    is_remembered = False

    def __init__(self, model: Regression, most: int) -> None:
        self.model, self.most = model, most

    def reduce(self, block: Block) -> Drawn:
        pieces = (piece.counted() for piece in block.pieces(1 << 16))
        return self.merge([], [self._draw(piece) for piece in pieces if piece.x.size])

    def merge(self, earlier: Drawn, later: Drawn) -> Drawn:
        if not (both := earlier + later):
            return []
        lots, *columns = map(np.hstack, zip(*((lots, *own) for lots, own in both), strict=True))
        kept = self._kept(lots, columns[0])
        return [(lots[kept], Scatter(*columns).select(kept))]

    def _kept(self, lots: Floats, x: Floats) -> np.ndarray:
        least = lots.argpartition(min(self.most, len(lots) - 1))[: self.most]
        return np.union1d(least, [x.argmin(), x.argmax()])

    def _draw(self, block: Block) -> tuple[Floats, Scatter]:
        model = self.model
        x = Variable(0)(block) if block.predictors else np.ones(block.x.size)
        if levels := axis_of(model):
            x = level_positions(block.predictors[0], levels).astype(float)
        # Each batch counts its rows from 0, so the values take part in the seed.
        seed = [int(block.rows[0]), *np.array([x[0], block.x[0]], float).view(np.uint64).tolist()]
        lots = np.random.default_rng(seed).random(len(x))
        kept = self._kept(lots, x)
        block, scheme, ones = block.select(kept), model.observations, np.ones(len(kept))
        y = model.design.response(block).high
        lower, upper = scheme.ranges(block.replace(x=y))
        with np.errstate(all="ignore"):
            (eta,) = linear_predictor(model, block, with_error=False)
        exposure, weight = (ones if v is None else v for v in (block.exposure, block.weights))
        ends = [lower - (lower == upper) * scheme.support.whole, upper], scheme.windows(block)
        return lots[kept], Scatter(
            x[kept], y, eta, exposure, weight, lower != upper, *map(np.array, ends)
        )
