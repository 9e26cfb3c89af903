"""First and second derivatives from five-point differences, for all groups at once."""

import itertools
from collections.abc import Callable
from functools import cache

import numpy as np

from mlepipe.arrays import Floats, Mask, Numbers
from mlepipe.estimation.newton import Score

# In local coordinates. The formulas then lose about as little to truncation as to rounding.
STEP = 2e-3
_MOST_CURVATURE = 30.0  # for each row; beyond it, a step spans too much of the peak
_ATTEMPTS = 5
_REACH = np.array([-2.0, -1.0, 1.0, 2.0])
_SLOPE, _BEND = np.array([1, -8, 8, -1]) / 12, np.array([-1, 16, 16, -1]) / 12


@cache
def _stencil(size: int) -> Floats:
    """By coordinate and point: the centre, then four points along each axis and each diagonal."""
    axes = np.eye(size)
    lines = [*axes, *(a + b for a, b in itertools.combinations(axes, 2))]
    return np.hstack([np.zeros((size, 1)), *(np.outer(line, _REACH) for line in lines)])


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
    size, stencil = len(varied), _stencil(int(varied.sum()))
    places, count = np.flatnonzero(varied), len(stencil)
    found = Score(np.zeros(groups), np.zeros((size, groups)), np.zeros((size, size, groups)))
    axes, pending = np.tile(np.eye(count), (groups, 1, 1)), np.arange(groups)
    for attempt in range(_ATTEMPTS):
        steps = np.full((size, stencil.shape[1], groups), np.nan)
        own = np.zeros((size, stencil.shape[1], len(pending)))
        own[places] = (axes @ (STEP * stencil)).transpose(1, 2, 0)
        steps[..., pending] = own
        values = changes(steps)[:, pending]
        slopes, bends = _along_axes(values[1:], count)
        curvature = bends / np.broadcast_to(rows, groups)[pending, None, None]
        if attempt:
            inverse = np.linalg.inv(axes)
            slopes = (slopes[:, None] @ inverse)[:, 0]
            bends = inverse.transpose(0, 2, 1) @ bends @ inverse
        found.loglik[pending] = values[0]
        found.gradient[places[:, None], pending] = slopes.T
        found.hessian[places[:, None, None], places[:, None], pending] = bends.transpose(1, 2, 0)
        is_gentle = abs(curvature).max(axis=(1, 2), initial=0) < _MOST_CURVATURE
        if not (again := np.isfinite(values[0]) & ~is_gentle).any():
            break
        pending, axes = pending[again], axes[again] @ _shrinking(curvature[again])
    return found


def _along_axes(changes: Floats, count: int) -> tuple[Floats, Floats]:
    """The gradient and the Hessian, by group first."""
    lines = changes.T.reshape(changes.shape[1], -1, len(_REACH))
    bends = lines @ _BEND / STEP**2
    hessian = np.where(np.eye(count, dtype=bool), bends[:, :count, None], 0.0)
    for line, (i, j) in enumerate(itertools.combinations(range(count), 2), start=count):
        hessian[:, i, j] = hessian[:, j, i] = (bends[:, line] - bends[:, i] - bends[:, j]) / 2
    return lines[:, :count] @ _SLOPE / STEP, hessian


def _shrinking(curvature: Floats) -> Floats:
    """New axes in terms of the old. A step that has left the support is cut to a twentieth."""
    is_known = np.isfinite(curvature).all(axis=(1, 2), keepdims=True)
    sizes, axes = np.linalg.eigh(np.where(is_known, curvature, 400 * np.eye(curvature.shape[1])))
    return axes / np.sqrt(np.clip(abs(sizes), 1, 1e12))[:, None]
