"""Profile-likelihood bounds, by the method of Venzon and Moolgavkar (1988).

An end of the interval for any function of the parameters is that function's extreme on the contour
where the log-likelihood has dropped by χ²/2. Each step goes to that extreme on the contour of the
local quadratic model, so an end costs a few passes and no refitting.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from mlepipe.likelihood.model import Interval
from mlepipe.likelihood.steps import dot, invert_group, longest, prepare, take, times
from mlepipe.statistics.compiling import patient_kernel

if TYPE_CHECKING:
    from mlepipe.likelihood.family import Family

_MAX_PASSES = 80
_CIRCLING = 60
_UNBOUNDED = 25.0  # a search that has gone this far inside the contour will never leave it
# What a search knows of each group. GAP is how far its best point lies above the contour.
_LATEST, _TARGET, _TOLERANCE, _GAP, _REACH, _TRAVELLED, _ROWS, _STAGE = range(8)
_WORKING, _STOPPED, _ARRIVED, _ESCAPED = range(4)
Direction = Callable[[np.ndarray], np.ndarray]


def normal_quantile(level: float) -> float:
    return float(special.ndtri(0.5 + level / 2))


def parameter_bounds(family: "Family", row: int, level: float) -> Interval:
    parameter = family.parameters[row]
    direction = np.zeros(family.params.shape)
    direction[row] = 1.0
    ends: list[np.ndarray] = []
    for sign, limit in ((-1.0, parameter.lower), (1.0, parameter.upper)):
        wanted = family.ok & (family.params[row] != limit)
        params, unbounded = _extreme(family, level, lambda _, s=sign: s * direction, wanted)  # type: ignore[misc]
        ends.append(np.where(unbounded | ~wanted, limit, params[row]))
    return ends[0], ends[1]


def function_bounds(family: "Family", function: Callable[..., Any], level: float) -> Interval:
    """Bounds of a smooth `function(*params)`."""
    nudges = 1e-4 * np.eye(len(family.params))[:, :, None]

    def slope(params: np.ndarray) -> np.ndarray:
        rise = np.array(
            [
                function(*family.moved(params, nudge)) - function(*family.moved(params, -nudge))
                for nudge in nudges
            ]
        )
        return rise / np.abs(rise).max(axis=0)

    ends: list[np.ndarray] = []
    for sign in (-1.0, 1.0):
        params, unbounded = _extreme(family, level, lambda p, s=sign: s * slope(p), family.ok)  # type: ignore[misc]
        limit = family.support.lower if sign < 0 else family.support.upper
        ends.append(np.where(unbounded, limit, function(*params)))
    return ends[0], ends[1]


def _extreme(
    family: "Family", level: float, direction: Direction, wanted: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The point of the contour farthest along `direction`, and whether there is none."""
    start, peak = family.interior(), family.loglik()
    size, groups = start.shape
    free = family.free(start).copy()
    searched = wanted & free.any(axis=0)
    params, trial = start.copy(), np.where(searched, start, np.nan).copy()
    step, moving = np.zeros((size, groups)), np.zeros((size, groups), bool)
    gradient, along = np.zeros((2, size, groups))
    bend, figures = np.empty((size, size, groups)), np.zeros((8, groups))
    figures[_TARGET], figures[_ROWS] = peak - normal_quantile(level) ** 2 / 2, family.n
    figures[_GAP], figures[_REACH], figures[_STAGE] = np.inf, 1.0, ~searched
    # The step from within this tolerance is still taken, and roughly squares it.
    figures[_TOLERANCE] = 3e-3 + 1e-13 * np.abs(figures[_TARGET])
    # Keeps a flat direction, such as a large df, from taking the whole step. The ends stay put.
    ridge = 0.5 * np.eye(size)[:, :, None]
    state = trial, params, figures, step, moving, np.empty((size + 3, size))
    for passes in range(_MAX_PASSES if np.count_nonzero(searched) else 0):
        if passes == 0 and start is family.params:  # the fit has left these at hand
            figures[_LATEST], hessian = peak, -family.information()
        else:
            figures[_LATEST], gradient[:], hessian = family.score(trial)
        bend[:], along[:] = ridge - hessian, direction(trial)
        if not _advance(gradient, bend, along, free, passes >= _CIRCLING, *state):
            break
        np.copyto(trial, family.moved(params, step), where=moving)
    np.copyto(params, family.moved(params, step), where=free & (figures[_STAGE] == _ARRIVED))
    # A search that stopped off the contour has found no bound, and claims none.
    is_near = abs(figures[_GAP]) < 0.05 + figures[_TOLERANCE]
    return params, (figures[_STAGE] == _ESCAPED) | (searched & ~is_near)


@patient_kernel
def _advance(
    gradient: np.ndarray,
    bend: np.ndarray,
    along: np.ndarray,
    free: np.ndarray,
    circling: bool,
    trial: np.ndarray,
    params: np.ndarray,
    figures: np.ndarray,
    step: np.ndarray,
    moving: np.ndarray,
    room: np.ndarray,
) -> int:
    """As `newton._advance`, but towards the contour."""
    size, groups = trial.shape
    inverse, uphill, outward, full = room[:size], room[size], room[size + 1], room[size + 2]
    working = 0
    for g in range(groups):
        if figures[_STAGE, g] != _WORKING:
            continue
        invert_group(bend, 1.0, free, g, inverse)
        times(inverse, gradient, free, g, uphill)
        times(inverse, along, free, g, outward)
        above, gap = figures[_LATEST, g] - figures[_TARGET, g], abs(figures[_GAP, g])
        spare, reach = 2 * above + dot(uphill, gradient, free, g), figures[_REACH, g]
        pull = np.sqrt((0.0 if spare < 0 else spare) / dot(outward, along, free, g))
        if circling:  # at a kink no step settles: go straight to the contour from here
            fall, reach = -dot(outward, gradient, free, g), 0.5
            pull = above / (1e-300 if fall < 1e-300 else fall)
        outmost = 0.0
        for i in range(size):
            full[i] = pull * outward[i] + (0.0 if circling else uphill[i])
            outmost = max(outmost, abs(along[i, g] * full[i]) if free[i, g] else 0.0)
        # Far below the contour the quadratic model is no guide: come back part of the way.
        accepted = abs(dot(full, along, free, g)) < np.inf and above > -2 * max(1.0, gap)
        if accepted:
            # Steps that turn back are circling a kink or a bend: shorten them for a while.
            stuck = dot(full, step, free, g) < 0 and abs(above) > 0.5 * gap
            reach = 0.5 * min(reach, longest(step, g)) if stuck else min(1.3 * reach, 1.0)
            figures[_GAP, g] = above
            for i in range(size):
                figures[_TRAVELLED, g] += along[i, g] * step[i, g] if free[i, g] else 0.0
        figures[_REACH, g] = reach
        take(accepted, full, reach, 0.4, g, trial, params, step)
        tolerance = figures[_TOLERANCE, g]
        on_contour = abs(above) < tolerance and abs(dot(full, gradient, free, g)) < 2 * tolerance
        # A nuisance parameter may drift on along a flat ridge without changing the bound.
        still = abs(dot(full, along, free, g)) < 1e-2 / np.sqrt(figures[_ROWS, g])
        if accepted and above > 0 and figures[_TRAVELLED, g] > _UNBOUNDED:
            figures[_STAGE, g] = _ESCAPED
        elif accepted and on_contour and still and outmost < 1e-2:
            figures[_STAGE, g] = _ARRIVED
        elif not longest(step, g) > 1e-12:
            figures[_STAGE, g] = _STOPPED
        working += prepare(figures[_STAGE, g] == _WORKING, g, params, free, trial, moving)
    return working
