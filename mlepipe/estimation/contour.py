"""The quick way to a profile bound: the method of Venzon and Moolgavkar (1988).

A bound is a quantity's extreme on the contour where the log-likelihood has dropped by χ²/2. Each
step goes to that extreme on the contour of the local quadratic model, which takes a few passes.
"""

from collections.abc import Callable

import numpy as np

from mlepipe.arrays import Floats, Mask
from mlepipe.estimation.newton import Score, Surface
from mlepipe.estimation.steps import dot, invert_group, longest, prepare, take, times
from mlepipe.statistics.compiling import patient_kernel

MAX_PASSES = 16
# What a search knows of each group. GAP is how far its best point lies above the contour.
_LATEST, _TARGET, _GAP, _STAGE = range(4)
_WORKING, _STOPPED, _ARRIVED = range(3)


def extreme(
    surface: Surface,
    start: Floats,
    free: Mask,
    target: Floats,
    direction: Callable[[Floats], Floats],
    known: Score | None,
) -> tuple[Floats, Mask]:
    """The point farthest along `direction`, and where the search has proved it to be that.

    `known` is the score at the start, if that is at hand. Groups that start at NaN stay there.
    """
    size, groups = start.shape
    params, trial, free = start.copy(), start.copy(), free.copy()
    step, moving = np.zeros((size, groups)), np.zeros((size, groups), bool)
    gradient, along = np.zeros((2, size, groups))
    hessian, figures = np.empty((size, size, groups)), np.zeros((4, groups))
    figures[_TARGET], figures[_GAP], figures[_STAGE] = target, np.inf, np.isnan(start).any(axis=0)
    state = trial, params, figures, step, moving, np.empty((size + 3, size))
    for _ in range(MAX_PASSES):
        figures[_LATEST], gradient[:], hessian[:] = known or surface.score(trial)
        along[:], known = direction(trial), None
        if not _advance(gradient, hessian, along, free, *state):
            break
        np.copyto(trial, surface.moved(params, step), where=moving)
    arrived = figures[_STAGE] == _ARRIVED
    np.copyto(params, surface.moved(params, step), where=free & arrived)
    return params, arrived


@patient_kernel
def _advance(
    gradient: Floats,
    hessian: Floats,
    along: Floats,
    free: Mask,
    trial: Floats,
    params: Floats,
    figures: Floats,
    step: Floats,
    moving: Mask,
    room: Floats,
) -> int:
    """As `newton._advance`, but towards the contour."""
    size, groups = trial.shape
    inverse, uphill, outward, full = room[:size], room[size], room[size + 1], room[size + 2]
    working = 0
    for g in range(groups):
        if figures[_STAGE, g] != _WORKING:
            continue
        definite = invert_group(hessian, -1.0, free, g, inverse)
        times(inverse, gradient, free, g, uphill)
        times(inverse, along, free, g, outward)
        above = figures[_LATEST, g] - figures[_TARGET, g]
        rise, variance = dot(uphill, gradient, free, g), dot(outward, along, free, g)
        pull = np.sqrt((0.0 if 2 * above + rise < 0 else 2 * above + rise) / variance)
        length = 0.0
        for i in range(size):
            full[i] = pull * outward[i] + uphill[i]
            length = max(length, abs(full[i]))
        # The step's square, in standard errors. It is still taken, which squares the error again.
        distance = dot(full, gradient, free, g) + pull * dot(full, along, free, g)
        # Far below the contour the quadratic model is no guide: come back part of the way.
        accepted = abs(distance) < np.inf and above > -2 * max(1.0, abs(figures[_GAP, g]))
        if accepted:
            figures[_GAP, g] = above
        take(accepted, full, 1.0, 0.4, g, trial, params, step)
        tolerance = 1e-6 + (1e-13 * figures[_TARGET, g]) ** 2
        if accepted and definite and pull > 0 and distance < tolerance and length < 1e-2:
            figures[_STAGE, g] = _ARRIVED
        elif not longest(step, g) > 1e-12:
            figures[_STAGE, g] = _STOPPED
        working += prepare(figures[_STAGE, g] == _WORKING, g, params, free, trial, moving)
    return working
