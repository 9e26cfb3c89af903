"""Safeguarded Newton steps, for all groups at once."""

from typing import NamedTuple, Protocol

import numpy as np

from mlepipe.statistics.compiling import kernel

MAX_PASSES = 200
LONGEST_STEP = 2.0


class Score(NamedTuple):
    """In local coordinates. The last axis is the group."""

    loglik: np.ndarray
    gradient: np.ndarray
    hessian: np.ndarray


class Surface(Protocol):
    """A log-likelihood over parameters that are indexed by parameter, then group."""

    n: np.ndarray

    def score(self, params: np.ndarray) -> Score:
        """Groups with NaN parameters may be passed over."""

    def moved(self, params: np.ndarray, step: np.ndarray) -> np.ndarray: ...


class Ascent(NamedTuple):
    params: np.ndarray
    loglik: np.ndarray
    information: np.ndarray
    converged: np.ndarray

    def replaced(self, groups: np.ndarray, other: "Ascent") -> "Ascent":
        """This ascent, with the `other` one in the groups of a mask."""
        return Ascent(*(np.where(groups, *pair) for pair in zip(other, self, strict=True)))


def ascend(
    surface: Surface, start: np.ndarray, free: np.ndarray, longest_step: float = LONGEST_STEP
) -> Ascent:
    """Climbs from `start` in the `free` coordinates. Groups that start at NaN stay there."""
    params = trial = start
    size, groups = start.shape
    loglik, previous = np.full(groups, -np.inf), np.full(groups, np.inf)
    information = np.full((size, size, groups), np.nan)
    step = np.zeros(start.shape)
    working, converged = ~np.isnan(start).any(axis=0), np.zeros(groups, bool)
    for _ in range(MAX_PASSES):
        if not np.count_nonzero(working):
            break
        score = surface.score(np.where(working, trial, np.nan))
        gradient = np.where(free, score.gradient, 0.0)
        inverse, definite = invert(-score.hessian, free)
        full = times(inverse, gradient)
        gain, length = (full * gradient).sum(axis=0) / surface.n, np.abs(full).max(axis=0)
        # Close to the top, rounding hides the rise of the likelihood, but not its slope.
        higher = (score.loglik >= loglik) | (previous < 1e-9)
        accepted = working & higher & np.isfinite(score.loglik + gain)
        exact = (gain < 1e-15) & (length < 1e-7)
        at_rounding = (gain < 1e-11) & (gain > 0.25 * previous) & (length < 1e-3)
        arrived = accepted & definite & (exact | at_rounding)
        params = np.where(accepted, trial, params)
        loglik = np.where(accepted, score.loglik, loglik)
        information = np.where(accepted, -score.hessian, information)
        previous = np.where(accepted, gain, previous)
        step = np.where(accepted, shortened(full, longest_step), 0.3 * step)
        trial = np.where(free, surface.moved(params, step), params)
        params = np.where(arrived, trial, params)
        converged |= arrived
        working &= ~arrived & (np.abs(step).max(axis=0) > 1e-15)
    return Ascent(params, loglik, information, converged)


def shortened(step: np.ndarray, longest: float | np.ndarray) -> np.ndarray:
    """Each group's step in its own direction, with no coordinate beyond `longest`."""
    return step * np.minimum(1.0, longest / np.abs(step).max(axis=0))


def times(matrix: np.ndarray, vector: np.ndarray) -> np.ndarray:
    return (matrix * vector).sum(axis=1)


def invert(information: np.ndarray, free: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The inverse of each group's free block, zero elsewhere, and whether it was positive definite.

    Where it was not, the result is the inverse of a nearby matrix that is, and so points uphill.
    """
    inverse = np.where(free & free[:, None], information, 0.0).transpose(2, 0, 1).copy()
    definite = np.ones(len(inverse), bool)
    _sweep(inverse, np.ascontiguousarray(free.T), definite)
    return inverse.transpose(1, 2, 0), definite


@kernel
def _sweep(matrices: np.ndarray, free: np.ndarray, definite: np.ndarray) -> None:
    """Gauss-Jordan inversion in place, with each pivot made positive."""
    size = matrices.shape[1]
    for g in range(matrices.shape[0]):
        for k in range(size):
            if not free[g, k]:
                continue
            pivot = matrices[g, k, k]
            if not pivot > 0:
                definite[g] = False
                pivot = max(-pivot, 1e-12)
            matrices[g, k, k] = 1.0
            for j in range(size):
                matrices[g, k, j] /= pivot
            for i in range(size):
                if i != k:
                    factor = matrices[g, i, k]
                    matrices[g, i, k] = 0.0
                    for j in range(size):
                        matrices[g, i, j] -= factor * matrices[g, k, j]
