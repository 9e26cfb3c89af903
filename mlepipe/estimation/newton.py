"""Safeguarded Newton steps, for all groups at once."""

from typing import NamedTuple, Protocol

import numpy as np

from mlepipe.arrays import Floats, Mask
from mlepipe.estimation.steps import dot, invert_group, longest, prepare, take, times
from mlepipe.statistics.compiling import patient_kernel

MAX_PASSES = 200
LONGEST_STEP = 2.0
# What an ascent knows of each group: the log-likelihood at its trial and at its best point, the
# gain per row that the last step promised, its number of rows, and its stage.
_LATEST, _BEST, _GAIN, _ROWS, _STAGE = range(5)
_WORKING, _STOPPED, _ARRIVED, _LEVELLED = range(4)


class Score(NamedTuple):
    """In local coordinates. The last axis is the group."""

    loglik: Floats
    gradient: Floats
    hessian: Floats

    def then(self, rest: "Score") -> "Score":
        """Of the sum of two log-likelihoods that share no parameter. This one has a single one."""
        gradient = np.concatenate([self.gradient, rest.gradient])
        return Score(
            self.loglik + rest.loglik, gradient, block_diagonal(self.hessian, rest.hessian)
        )


def block_diagonal(first: Floats, rest: Floats) -> Floats:
    matrix = np.pad(rest, [(1, 0), (1, 0), (0, 0)])
    matrix[:1, :1] = first
    return matrix


class Surface(Protocol):
    """A log-likelihood over parameters that are indexed by parameter, then group."""

    @property
    def informative(self) -> Floats:
        """The number of rows that the information grows with."""

    def score(self, params: Floats) -> Score:
        """Groups with NaN parameters may be passed over."""

    def moved(self, params: Floats, step: Floats) -> Floats: ...


class Ascent(NamedTuple):
    params: Floats
    loglik: Floats
    information: Floats
    converged: Mask
    settled: Mask  # converged, or no longer rising on a way that has no end

    def replaced(self, groups: Mask, other: "Ascent") -> "Ascent":
        """This ascent, with the `other` one in the groups of a mask."""
        return Ascent(*(np.where(groups, *pair) for pair in zip(other, self, strict=True)))


def ascend(
    surface: Surface,
    start: Floats,
    free: Mask,
    longest_step: float = LONGEST_STEP,
    level: float = 0.0,
    passes: int = MAX_PASSES,
    enough: float = 0.0,
) -> Ascent:
    """Climbs from `start` in the `free` coordinates. Groups that start at NaN stay there.

    A search ends unconverged once a long step promises each row less than `level`. It counts as
    converged once a short step promises each row less than `enough`.
    """
    size, groups = start.shape
    params, trial, free = start.copy(), start.copy(), free.copy()
    step, moving = np.zeros((size, groups)), np.zeros((size, groups), bool)
    gradient, hessian = np.empty((size, groups)), np.empty((size, size, groups))
    information, figures = np.empty(hessian.shape), np.empty((5, groups))
    figures[_ROWS] = surface.informative
    state = trial, params, information, figures, step, moving, np.empty((size + 1, size))
    for _ in range(passes if _begin(trial, information, figures) else 0):
        figures[_LATEST], gradient[:], hessian[:] = surface.score(trial)
        if not _advance(gradient, hessian, free, longest_step, level, enough, *state):
            break
        np.copyto(trial, surface.moved(params, step), where=moving)
    converged = figures[_STAGE] == _ARRIVED
    np.copyto(params, surface.moved(params, step), where=free & converged)
    return Ascent(params, figures[_BEST], information, converged, figures[_STAGE] >= _ARRIVED)


@patient_kernel
def _begin(trial: Floats, information: Floats, figures: Floats) -> int:
    size, groups = trial.shape
    working = 0
    for g in range(groups):
        idle = False
        for i in range(size):
            idle |= np.isnan(trial[i, g])
        for i in range(size):
            trial[i, g] = np.nan if idle else trial[i, g]
            for j in range(size):
                information[i, j, g] = np.nan
        figures[_BEST, g], figures[_GAIN, g] = -np.inf, np.inf
        figures[_STAGE, g] = _STOPPED if idle else _WORKING
        working += not idle
    return working


@patient_kernel
def _advance(
    gradient: Floats,
    hessian: Floats,
    free: Mask,
    longest_step: float,
    level: float,
    enough: float,
    trial: Floats,
    params: Floats,
    information: Floats,
    figures: Floats,
    step: Floats,
    moving: Mask,
    room: Floats,
) -> int:
    """Takes or rejects each `trial`, and sets the next `step`. Returns how many groups go on.

    The `moving` coordinates of `trial` are left for the caller to fill in.
    """
    size, groups = trial.shape
    inverse, full, working = room[:size], room[size], 0
    for g in range(groups):
        if figures[_STAGE, g] != _WORKING:
            continue
        definite = invert_group(hessian, -1.0, free, g, inverse)
        length = times(inverse, gradient, free, g, full)
        gain, previous = dot(full, gradient, free, g) / figures[_ROWS, g], figures[_GAIN, g]
        loglik = figures[_LATEST, g]
        # Close to the top, rounding hides the rise of the likelihood, but not its slope.
        higher = loglik >= figures[_BEST, g] or previous < 1e-9
        accepted = higher and abs(loglik + gain) < np.inf
        take(accepted, full, longest_step, 0.3, g, trial, params, step)
        if accepted:
            figures[_BEST, g], figures[_GAIN, g] = loglik, gain
            for i in range(size):
                for j in range(size):
                    information[i, j, g] = -hessian[i, j, g]
        exact = (gain < 1e-15 and length < 1e-7) or (gain < enough and length < 0.1)
        at_rounding = 0.25 * previous < gain < 1e-11 and length < 1e-3
        if accepted and definite and (exact or at_rounding):
            figures[_STAGE, g] = _ARRIVED
        elif accepted and gain < level and length > 0.3:
            figures[_STAGE, g] = _LEVELLED
        elif not longest(step, g) > 1e-15:
            figures[_STAGE, g] = _STOPPED
        working += prepare(figures[_STAGE, g] == _WORKING, g, params, free, trial, moving)
    return working


def invert(information: Floats, free: Mask) -> tuple[Floats, Mask]:
    """The inverse of each group's free block, zero elsewhere, and whether it was positive definite.

    Where it was not, the result is the inverse of a nearby matrix that is, and so points uphill.
    """
    size, groups = free.shape
    matrices, definite = np.empty((size, size, groups)), np.empty(groups, bool)
    matrices[:] = information
    _invert(matrices, free.copy(), np.empty((size, size)), definite)
    return matrices, definite


@patient_kernel
def _invert(matrices: Floats, free: Mask, inverse: Floats, definite: Mask) -> None:
    for g in range(definite.size):
        definite[g] = invert_group(matrices, 1.0, free, g, inverse)
        for i in range(len(inverse)):
            for j in range(len(inverse)):
                matrices[i, j, g] = inverse[i, j]
