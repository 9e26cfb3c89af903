"""First and second derivatives from five-point differences, for all groups at once."""

import itertools
from collections.abc import Callable
from functools import cache

import numpy as np

from mlepipe.arrays import Floats, Mask, Numbers
from mlepipe.estimation.newton import Score

# In local coordinates. The formulas then lose about as little to truncation as to rounding.
STEP = 2e-3
MOST_CURVATURE = 30.0  # for each row; beyond it, a step spans too much of the peak
_ATTEMPTS, _CUT = 5, 0.05
_REACH = np.array([-2.0, -1.0, 1.0, 2.0])


@cache
def stencil_steps(size: int) -> Floats:
    """By coordinate and point: the centre, then four points along each axis and each diagonal."""
    axes = np.eye(size)
    lines = [*axes, *(a + b for a, b in itertools.combinations(axes, 2))]
    return np.hstack([np.zeros((size, 1)), *(np.outer(line, STEP * _REACH) for line in lines)])


def relative_to_first(values: Floats) -> Floats:
    """The first point's value, and the others' change from it. Changes can be summed safely."""
    values[1:] -= values[0]
    return values


def differentiate(
    changes: Callable[[Floats], Floats], varied: Mask, groups: int, rows: Numbers = 1.0
) -> Score:
    """Of a sum over `rows`, in the `varied` coordinates; the others get zeros.

    `changes(steps)` takes local steps by coordinate, point and group, which are NaN for a group
    that needs no more, and answers as `relative_to_first`. Where the sum is sharply curved, as a
    narrow gamma's is across its ridge, it is measured again along its own principal axes.
    """
    size, stencil = len(varied), stencil_steps(int(varied.sum()))
    places, count = np.flatnonzero(varied), len(stencil)
    found = Score(np.zeros(groups), np.zeros((size, groups)), np.zeros((size, size, groups)))
    axes, pending = np.tile(np.eye(count), (groups, 1, 1)), np.arange(groups)
    cut = np.ones((groups, 1, 1))
    for attempt in range(_ATTEMPTS):
        steps = np.full((size, stencil.shape[1], groups), np.nan)
        own = np.zeros((size, stencil.shape[1], len(pending)))
        own[places] = (axes @ stencil).transpose(1, 2, 0)
        steps[..., pending] = own
        values = changes(steps)[:, pending]
        slopes, bends = (each.T for each in along_axes(values[1:], count))
        weight = np.broadcast_to(rows, groups)[pending, None, None]
        is_gentle = abs(bends / weight).max(axis=(1, 2), initial=0) < MOST_CURVATURE
        if attempt:
            inverse = np.linalg.inv(axes)
            slopes = (slopes[:, None] @ inverse)[:, 0]
            bends = inverse.transpose(0, 2, 1) @ bends @ inverse
        found.loglik[pending] = values[0]
        found.gradient[places[:, None], pending] = slopes.T
        found.hessian[places[:, None, None], places[:, None], pending] = bends.transpose(1, 2, 0)
        is_possible = np.isfinite(values[0])
        if not attempt and (is_gentle | ~is_possible).all():
            break
        # A step that has left the support is cut, now and in later attempts.
        is_known = np.isfinite(bends / weight).all(axis=(1, 2), keepdims=True)
        cut = cut * np.where(is_known, 1.0, _CUT)
        better = cut * _principal_axes(np.where(is_known, bends / weight, 0.0))
        better = np.where(is_known, better, _CUT * axes)
        were_short = abs(np.linalg.det(better)) > 3 * abs(np.linalg.det(axes))
        if not (again := is_possible & (~is_gentle | were_short)).any():
            break
        pending, axes, cut = pending[again], better[again], cut[again]
    return found


def along_axes(changes: Floats, count: int) -> tuple[Floats, Floats]:
    """The gradient and the Hessian, from the changes at all but the first of `stencil_steps`."""
    far_back, back, ahead, far = changes.reshape(len(changes) // 4, 4, *changes.shape[1:]).swapaxes(
        0, 1
    )
    slopes = 8 * (ahead[:count] - back[:count]) - (far[:count] - far_back[:count])
    bends = (16 * (ahead + back) - (far + far_back)) / (12 * STEP**2)
    hessian = np.empty((count, count, *changes.shape[1:]))
    hessian[range(count), range(count)] = bends[:count]
    for line, (i, j) in enumerate(itertools.combinations(range(count), 2), start=count):
        hessian[i, j] = hessian[j, i] = (bends[line] - bends[i] - bends[j]) / 2
    return slopes / (12 * STEP), hessian


def _principal_axes(curvature: Floats) -> Floats:
    """As columns, each of length 1 or as much shorter as gives it a curvature of 1."""
    sizes, axes = np.linalg.eigh(curvature)
    return axes / np.sqrt(np.clip(abs(sizes), 1, 1e20))[:, None]


def differentiate_finely(
    changes: Callable[[Floats], Floats], varied: Mask, rows: Floats, fineness: Numbers
) -> Score:
    """With each group's steps cut to a share of their length."""
    loglik, slope, bend = differentiate(
        lambda steps: changes(fineness * steps), varied, len(rows), rows
    )
    return Score(loglik, slope / fineness, bend / fineness / fineness)


def fineness_within(clearance: Floats) -> Floats:
    """Near an end of the support one row's term is a logarithm, however many rows there are."""
    return np.clip(np.nan_to_num(clearance / (100 * STEP), nan=1), 1e-4, 1)
