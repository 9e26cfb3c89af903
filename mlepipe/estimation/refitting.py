"""The sure way to a profile bound: hold the quantity, refit the rest, and close in on the contour.

Any point above the contour proves that the bound lies beyond it. Only a refit that has settled
proves the opposite, so without one the bound is the end of the quantity's range.
"""

import numpy as np

from mlepipe.arrays import Floats, Mask
from mlepipe.estimation.quantities import Quantity, Stretch

_TRIALS = 60
_MOST_FAILURES = 12  # refits that do not settle
_ON_CONTOUR = 1e-6, 1e-4  # in standard errors: after a refit that converged, and one that stalled
_AROUND = np.array([-2, -0.7, -0.2, 0.2, 0.7, 2])
_FAR, _ENDLESS = 20.0, 1e6  # in local units


def outermost(
    quantity: Quantity,
    sign: float,
    start: Floats,
    guess: Floats,
    peak: Floats,
    target: Floats,
) -> tuple[Floats, Floats]:
    """The bound's position times `sign`, and the last refit inside the contour. `start` lies inside
    it, and `guess` near the bound. Groups that start at NaN give NaN."""
    model = quantity.model
    free = model.free(start)
    stretches = [Stretch(each.lower, each.upper) for each in model.distribution.parameters]

    def excess(loglik: Floats) -> Floats:
        """How far outside, on a scale on which a profile is nearly a straight line."""
        return np.sqrt(2 * np.maximum(peak - loglik, 0)) - np.sqrt(2 * (peak - target))

    origin = sign * quantity.position(start)
    end = np.full(origin.shape, sign * quantity.stretch.reach[sign > 0])
    nudged = model.distribution.moved(start, 1e-3 * sign * quantity.direction(start, free))
    unit = 1e3 * (sign * quantity.position(nudged) - origin)
    if quantity.stretch.lower == -np.inf:
        end = origin + _ENDLESS * unit
    inside, inner, point = origin, excess(model.loglik_at(start)), start
    earlier, earlier_excess, earlier_point = np.nan * origin, np.nan * origin, start
    outside, outer = np.full((2, len(origin)), np.inf)
    trial = sign * quantity.position(guess)
    is_guessed = trial > origin + 1e-3 * unit
    trial = np.where(
        is_guessed, trial, origin + unit * np.minimum(2 / np.sqrt(model.informative), 1)
    )
    forecast = np.where(is_guessed, guess, start)
    working = ~np.isnan(trial)
    bound, failures, was_inside = np.where(working, np.inf, np.nan), 0 * origin, working
    for _ in range(_TRIALS):
        if not working.any():
            break
        position = np.where(working, sign * np.minimum(trial, end), np.nan)
        first = _best_start(quantity, np.stack([point, forecast], axis=1), position, free)
        refit = quantity.maximum_at(first, position, free)
        trial, found = sign * position, excess(refit.loglik)
        is_inside = working & (found <= 0)
        is_outside = working & (found > 0) & refit.settled
        is_lost = working & ~is_inside & ~is_outside
        tolerance = np.where(refit.converged, *_ON_CONTOUR) + 1e-14 * abs(target)
        is_found = working & refit.settled & (abs(found) < tolerance)
        # A profile that has stopped falling, this far out, never reaches the contour.
        fall, last_fall = found - inner, inner - earlier_excess
        is_level = (
            (fall < -1e-3 * found) & (fall <= last_fall + 1e-6) & (trial > origin + _FAR * unit)
        )
        is_level &= trial - inside > inside - origin
        is_endless = is_inside & np.isinf(outside) & (is_level | (trial >= end))

        earlier, inside = np.where(is_inside, [inside, trial], [earlier, inside])
        earlier_excess, inner = np.where(is_inside, [inner, found], [earlier_excess, inner])
        # A nuisance parameter that has drifted towards an edge would not find its way back.
        keep = is_inside & refit.converged
        earlier_point, point = np.where(keep, [point, refit.params], [earlier_point, point])
        outside, outer = np.where(is_outside, [trial, found], [outside, outer])
        # The Illinois rule: an end of the bracket that stays twice counts half.
        outer = np.where(is_inside & was_inside, outer / 2, outer)
        weighted = np.where(is_outside & ~was_inside, inner / 2, inner)
        was_inside, failures = is_inside, failures + is_lost
        is_closed = outside - inside < 1e-9 * unit
        # Where the profile seems to jump, the outer refit had found a lesser maximum.
        outside = np.where(is_closed & np.isfinite(outer) & (inner < -1e-3), np.inf, outside)
        is_closed &= np.isfinite(outside)
        bound = np.where(working, np.select([is_found, is_closed], [trial, inside], outside), bound)
        working &= ~(is_found | is_endless | is_closed) & (failures < _MOST_FAILURES)

        share = np.where(np.isfinite(outer), weighted / (weighted - outer), 0.5)
        ahead = -inner * (inside - earlier) / np.maximum(inner - earlier_excess, 0)
        onward = inside + np.fmin(1.02 * ahead, 3 * (inside - origin) + 1e-3 * unit)
        onward = np.where(np.isinf(outside), onward, inside + share * (outside - inside))
        trial = np.where(is_lost, inside + (trial - inside) / 3, onward)
        now, before = (sign * quantity.position(each) for each in (point, earlier_point))
        stride = np.nan_to_num((np.minimum(trial, end) - now) / (now - before), posinf=0, neginf=0)
        forecast = np.array(
            [
                stretch.inverse(stretch(new) + stride * (stretch(new) - stretch(old)))
                for stretch, new, old in zip(stretches, point, earlier_point, strict=True)
            ]
        )
        forecast = np.where(free, forecast, point)
    return bound, point


def _best_start(quantity: Quantity, points: Floats, position: Floats, free: Mask) -> Floats:
    """Of the points, moved to the position. If some row is impossible at all of them, as where a
    support ends too soon, the best of some points around the first."""
    model = quantity.model
    best, loglik, _ = model.highest(quantity.placed(points, position, free))
    if (is_lost := np.isneginf(loglik) & ~np.isnan(position)).any():
        steps = (
            np.kron(np.eye(len(free)), _AROUND)[..., None]
            * np.where(is_lost, free, np.nan)[:, None]
        )
        around = quantity.placed(model.moved(points[:, :1], steps), position, free)
        best = np.where(is_lost, model.highest(around)[0], best)
    return best
