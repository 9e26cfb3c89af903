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
from mlepipe.likelihood.newton import Score, invert, shortened, times

if TYPE_CHECKING:
    from mlepipe.likelihood.family import Family

_MAX_PASSES = 80
_CIRCLING = 60
_UNBOUNDED = 25.0  # a search that has gone this far inside the contour will never leave it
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
    peak = family.loglik()
    target = peak - normal_quantile(level) ** 2 / 2
    # The step from within this tolerance is still taken, and roughly squares it.
    tolerance = 3e-3 + 1e-13 * np.abs(target)
    params = trial = family.interior()
    free = family.free(params)
    working, unbounded = wanted & free.any(axis=0), np.zeros(len(wanted), bool)
    step, gap, travelled = np.zeros(params.shape), np.full(len(wanted), np.inf), 0 * target
    reach = np.ones(len(wanted))
    # Keeps a flat direction, such as a large df, from taking the whole step. The ends stay put.
    ridge = 0.5 * np.eye(len(params))[:, :, None]
    for passes in range(_MAX_PASSES):
        if not np.count_nonzero(working):
            break
        if passes == 0 and params is family.params:  # the fit has left these at hand
            score = Score(peak, 0 * step, -family.information())
        else:
            score = family.score(np.where(working, trial, np.nan))
        gradient, along = np.where(free, score.gradient, 0.0), np.where(free, direction(trial), 0.0)
        inverse, _ = invert(ridge - score.hessian, free)
        uphill, outward = times(inverse, gradient), times(inverse, along)
        above = score.loglik - target
        room = 2 * above + (gradient * uphill).sum(axis=0)
        pull = np.sqrt(np.maximum(room, 0.0) / (along * outward).sum(axis=0))
        full = uphill + pull * outward
        if passes >= _CIRCLING:  # at a kink no step settles: go straight to the contour from here
            full = outward * above / np.maximum(-(gradient * outward).sum(axis=0), 1e-300)
            reach[:] = 0.5
        # Far below the contour the quadratic model is no guide: come back part of the way.
        accepted = working & np.isfinite(full).all(axis=0) & (above > -np.maximum(2, 2 * abs(gap)))
        # Steps that turn back are circling a kink or a bend: shorten them for a while.
        turned = (full * step).sum(axis=0) < 0
        shorter = 0.5 * np.minimum(reach, np.abs(step).max(axis=0))
        stuck = turned & (abs(above) > 0.5 * abs(gap))
        reach = np.where(accepted, np.where(stuck, shorter, np.minimum(1.3 * reach, 1.0)), reach)
        params, gap = np.where(accepted, trial, params), np.where(accepted, above, gap)
        travelled += np.where(accepted, (along * step).sum(axis=0), 0.0)
        step = np.where(accepted, shortened(full, reach), 0.4 * step)
        trial = np.where(free, family.moved(params, step), params)
        on_contour = (abs(above) < tolerance) & (abs((gradient * full).sum(axis=0)) < 2 * tolerance)
        # A nuisance parameter may drift on along a flat ridge without changing the bound.
        still = abs((along * full).sum(axis=0)) < 1e-2 / np.sqrt(family.n)
        arrived = accepted & on_contour & still & (abs(along * full).max(axis=0) < 1e-2)
        params = np.where(arrived, trial, params)
        unbounded |= accepted & (above > 0) & (travelled > _UNBOUNDED)
        working &= ~arrived & ~unbounded & (np.abs(step).max(axis=0) > 1e-12)
    # A search that stopped off the contour has found no bound, and claims none.
    return params, unbounded | (wanted & free.any(axis=0) & ~(abs(gap) < 0.05 + tolerance))
