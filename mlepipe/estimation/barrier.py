"""A profile bound where `contour` does not settle: an interior-point search.

It climbs log(how far the quantity has come) + weight × log(how far the log-likelihood lies above
the contour), under ever smaller weights. So it never leaves the region, and it follows a ridge on
which the parameters run off while the quantity comes to rest.
"""

from dataclasses import dataclass

import numpy as np

from mlepipe.arrays import Floats, Mask
from mlepipe.estimation.newton import Score, ascend
from mlepipe.estimation.quantities import Quantity

_WEIGHTS = np.array([0.3, 0.03, 1e-3])
_ROUNDS, _PASSES = 16, 12
_LADDER = np.outer([1, -1], 0.25 ** np.arange(12)).reshape(-1, 1)  # of first steps
_NUDGE = 1e-3
_FAR, _ENDLESS = (3.0, 20.0), 1e6  # in local units; far for a search that goes on, and that stalls


@dataclass
class _Barrier:
    quantity: Quantity
    origin: Floats
    target: Floats
    weight: Floats

    @property
    def informative(self) -> Floats:
        return 1 / self.weight

    def moved(self, params: Floats, step: Floats) -> Floats:
        return self.quantity.model.moved(params, step)

    def highest_near(self, params: Floats, free: Mask) -> Floats:
        """Of some points on the line along which the quantity changes most; NaN if none counts."""
        model, way = self.quantity.model, self.quantity.direction(params, free)
        points = model.moved(params[:, None], way[:, None] * _LADDER)
        points = np.where(free[:, None], points, params[:, None])
        gain = np.log(self.quantity.position(points) - self.origin)
        heights = gain + self.weight * np.log(model.logliks(points) - self.target)
        heights = np.where(np.isfinite(heights) & ~model.is_astray(points), heights, -np.inf)
        best = points[:, heights.argmax(axis=0), np.arange(params.shape[1])]
        return np.where(heights.max(axis=0) > -np.inf, best, np.nan)

    def score(self, params: Floats) -> Score:
        model = self.quantity.model
        likelihood = model.score(params)
        is_inside = (likelihood.loglik > self.target) & ~model.is_astray(params)
        gain = _log_of(self.quantity.score(np.where(is_inside, params, np.nan)), self.origin)
        room = _log_of(likelihood, self.target)
        return Score(*(own + self.weight * each for own, each in zip(gain, room, strict=True)))


def _log_of(score: Score, least: Floats) -> Score:
    """Of its excess over `least`."""
    excess = score.loglik - least
    slope = score.gradient / excess
    return Score(np.log(excess), slope, score.hessian / excess - slope * slope[:, None])


def outermost(
    quantity: Quantity, start: Floats, best: Floats, free: Mask, target: Floats
) -> tuple[Floats, Floats]:
    """The greatest position, and a point of the region near it. The search goes on from the `best`
    point so far, which may be the `start`. Groups that have NaN there get no further.

    The position is infinite where the search has come far, and found no maximum.
    """
    model, origin = quantity.model, quantity.position(start)
    nudged = model.moved(start, _NUDGE * quantity.direction(start, free))
    unit = (quantity.position(nudged) - origin) / _NUDGE
    known = quantity.position(best) - origin
    stage = (known > 0).astype(np.intp)
    barrier = _Barrier(quantity, origin, target, _WEIGHTS[stage])
    point = barrier.highest_near(best, free)
    reach = quantity.position(point) - origin
    working, has_converged = reach > 0, np.zeros(len(origin), bool)
    for _ in range(_ROUNDS):
        if not working.any():
            break
        barrier.weight = _WEIGHTS[stage]
        ascent = ascend(
            barrier, np.where(working, point, np.nan), free, passes=_PASSES, enough=1e-9
        )
        point = np.where(working, ascent.params, point)
        before, reach = reach, quantity.position(point) - origin
        has_stalled = abs(reach - before) < barrier.weight / 10 * reach
        is_done = working & (ascent.converged | has_stalled)
        is_last = is_done & (stage == len(_WEIGHTS) - 1)
        has_converged |= is_last & ascent.converged
        working &= ~is_last & (reach < _ENDLESS * unit)
        stage += is_done & ~is_last
    # At a maximum, the way that is left to the contour is the weight's share of the whole.
    reach = reach * (1 + _WEIGHTS[-1] * has_converged)
    point, is_further = np.where(reach > known, point, best), reach > known
    reach = np.where(is_further, reach, known)
    is_open = ~has_converged & (reach > np.where(working & is_further, *_FAR) * unit)
    return np.where(is_open, np.inf, origin + reach), point
