"""The maximum of a regression's likelihood."""

import functools
from typing import TYPE_CHECKING

import numpy as np

from mlepipe.arrays import Floats, Mask
from mlepipe.estimation.newton import ascend
from mlepipe.estimation.profile import SMALL_SAMPLE
from mlepipe.estimation.regression import refusals, starts
from mlepipe.estimation.regression.least_squares import DEPENDENT, INFLATION, Solution
from mlepipe.estimation.regression.passes import EveryNth, Reweighted, ScoreSums
from mlepipe.estimation.regression.surface import MANY_ROWS, SEPARATED, RegressionSurface
from mlepipe.sources.threads import map_in_order
from mlepipe.statistics.base import Statistic

if TYPE_CHECKING:
    from mlepipe.estimation.regression.generalized import Generalized

_PASSES, _ROUNDS, _MOST_BASES = 100, 200, 8
_LEVEL = 1e-9  # for each row, as for one column
_POOR_BASIS, _WORST_INFLATION = 1e6, 1e11  # beyond the latter, errors would have under five digits
_FLAT = 1e-8
_SEVERAL_MAXIMA = ("student_t", "gev", "inverse_gaussian")  # a far row pulls on η less and less
_STEEP = 30.0  # a start with more curvature for each row may be far off
_STRIDE, _MOST_KEPT = 16, 1 << 21


class Search:
    """It fails the model's groups that have no maximum, and may give the model another basis."""

    def __init__(self, model: "Generalized") -> None:
        self._model, self.surface = model, RegressionSurface(model)
        self._bases = np.zeros(len(model.n))

    def free(self, params: Floats) -> Mask:
        free = np.isfinite(params)
        free[0] = self._model.intercept
        free[self.surface.count :][self._model.is_held] = False
        return free

    def run(self) -> tuple[Floats, Floats, Floats]:
        """The estimates, the log-likelihood, and the inverse of the information there."""
        model, surface = self._model, self.surface
        params = self._start()
        working, was_stuck = model.ok.copy(), np.zeros(len(model.n), bool)
        edges = [
            (row, edge)
            for row, parameter in enumerate(model.link.others, surface.count)
            for edge in parameter.edges * (parameter.name not in model.fixed)
        ]
        least_gain = _LEVEL * np.min(model.n / model.informative, where=model.ok, initial=1)
        for attempt in range(_ROUNDS):
            level = least_gain if edges and not attempt else 0.0
            start = np.where(working, params, np.nan)
            ascent = ascend(surface, start, self.free(params), level=level, passes=_PASSES)
            params = np.where(working, ascent.params, params)
            escaping, stuck = surface.is_escaping.copy(), working & ~ascent.settled
            is_poor = surface.inflation(self.free(params))[1] > _POOR_BASIS
            is_poor = (stuck | is_poor) & working & ~escaping & (self._bases < _MOST_BASES)
            # The solver judges a step by the average row. One rare level may still be on its way.
            is_done = ascent.converged & surface.has_settled(params, patient=attempt < 2)
            for row, edge in edges if not attempt else ():
                curve = abs(ascent.information[row, row]) / model.n
                params[row, working & ~ascent.converged & (curve < 1e3 * _LEVEL)] = edge
            refusals.not_converged(model, stuck & was_stuck & ~escaping)
            was_stuck |= stuck & ~escaping
            if escaping.any():
                params = self._past_far_rows(params, escaping)
            if (is_poor := is_poor & model.ok).any():
                params, is_poor = self._rebased(params, is_poor, None)
            working &= model.ok & (is_poor | ~is_done)
            if not working.any():
                break
        refusals.not_converged(model, working)
        inverse, inflation = surface.inflation(self.free(params))
        is_flat = np.diagonal(inverse).max(axis=1) * np.maximum(model.n, 100) > 1 / _FLAT
        refusals.not_converged(
            model, (inflation > _WORST_INFLATION) | (is_flat & model.sample.binding.is_truncated)
        )
        # A full Newton step from the last pass adds half its slope.
        rise = 0.5 * (surface.latest.gradient.T * surface.offset(params)).sum(axis=0)
        return params, surface.latest.loglik + rise, inverse

    def _start(self) -> Floats:
        model = self._model
        guess = self._from_few_rows(np.where(model.ok, starts.by_least_squares(model), np.nan))
        if model.family.name in _SEVERAL_MAXIMA and (model.n[model.ok] < SMALL_SAMPLE).any():
            guess = self._highest_maximum(guess)
        return self._unless_far_off(guess, self.surface)

    def _unless_far_off(self, guess: Floats, surface: RegressionSurface) -> Floats:
        """There, the start without terms may be better."""
        model = self._model
        surface.score(guess)
        loglik, _, hessian, *_ = surface.latest
        curvature = abs(np.diagonal(hessian, 0, 1, 2)).max(axis=1) / surface.informative
        if not (doubted := model.ok & ~(np.isfinite(loglik) & (curvature < _STEEP))).any():
            return guess
        other = np.where(doubted, starts.without_terms(model), np.nan)
        is_better = surface.sums(other).loglik > np.where(np.isfinite(curvature), loglik, -np.inf)
        return np.where(doubted & (is_better | np.isnan(loglik)), other, guess)

    def _highest_maximum(self, guess: Floats) -> Floats:
        """For the small groups. Where a usual start climbs above every maximum, the search goes on
        from there, and so a lesser one is never given out."""
        model, usual = self._model, [guess, starts.without_terms(self._model)]
        others = [
            np.vstack([guess[:row], value + 0 * model.n, guess[row + 1 :]])
            for row, parameter in enumerate(model.link.others, self.surface.count)
            for value in (*parameter.rivals, *parameter.edges) * (parameter.name not in model.fixed)
        ]
        is_small = model.ok & (model.n < SMALL_SAMPLE)
        each = (np.where(is_small, start, np.nan) for start in (*usual, *others))
        found = [
            ascend(RegressionSurface(model), p, self.free(p), level=_LEVEL, passes=40, enough=1e-8)
            for p in each
        ]
        points, heights, _, counts, _ = map(np.array, zip(*found, strict=True))
        counts[: len(usual)] = True
        best = np.where(counts, heights, -np.inf).argmax(axis=0)
        return np.where(is_small, points[best, :, np.arange(len(best))].T, guess)

    def _from_few_rows(self, guess: Floats) -> Floats:
        """Most steps of a long table's search need only a part of it."""
        model, (rows, groups) = self._model, self._model.sample.layout.shape()
        if rows == np.inf:
            rows = model.n[0] * (model.sample.binding.weights is None)
        stride = max(_STRIDE, int(rows * self.surface.count // _MOST_KEPT))
        if rows < max(MANY_ROWS, 20 * stride * len(guess)) or max(groups, len(model.n)) > 1:
            return guess
        blocks = model.unscreened[EveryNth(stride)]

        def run(statistic: Statistic) -> ScoreSums:
            return statistic.finish(
                functools.reduce(statistic.merge, map_in_order(statistic.reduce, blocks))
            )

        surface = RegressionSurface(model, run)
        surface.informative = model.informative / stride
        start = self._unless_far_off(guess, surface)
        ascent = ascend(surface, start, self.free(guess), passes=25, enough=1e-5)
        is_sound = ascent.converged & (surface.inflation(self.free(guess))[1] < _POOR_BASIS)
        if model.family.name == "gev":  # a wider spread keeps the other rows in its support
            ascent.params[surface.count :] *= np.exp(0.1 * model.variance_powers)[:, None]
        return ascent.params if is_sound.all() else guess

    def _past_far_rows(self, params: Floats, escaping: Mask) -> Floats:
        """A step has moved some rows, all for the better, and left the others nearly alone.

        If those cannot tell the coefficients apart, the data are separated. If they can, the rows
        that moved only lie far from them, and must not set the basis.
        """
        model, surface = self._model, self.surface
        standard = (surface.escape[:, None] @ model.solution.whitening)[:, 0]
        probe = surface.escape / (1e4 * surface.doubt[:, None])
        params, cleared = self._rebased(params, escaping, probe)
        refusals.separated(model, escaping & ~cleared, standard)
        surface.is_escaping[:], surface.doubt[cleared] = False, SEPARATED * surface.doubt[cleared]
        return params

    def _rebased(self, params: Floats, groups: Mask, probe: Floats | None) -> tuple[Floats, Mask]:
        """The same point on columns that are whitened for the rows that now matter, and the groups
        in which those rows allow that."""
        model, surface, old = self._model, self.surface, self._model.solution
        products = model.unscreened[
            Reweighted(*surface.arguments(np.where(groups, params, np.nan), probe))
        ]
        new = model.solved(products)
        effects = new.effects.copy()
        effects[:, 0] += new.shift[:, -1]
        effects *= (model.unit / new.scale[:, -1])[:, None]
        self._bases += groups
        groups = groups & (products.n > 0) & (new.figures[:, DEPENDENT] == 0)
        groups &= np.isfinite(effects).all(axis=1) & np.isfinite(new.whitening).all(axis=(1, 2))
        new.scale[:, -1], new.shift[:, -1] = old.scale[:, -1], old.shift[:, -1]
        new.figures[:, INFLATION] = np.maximum(new.figures[:, INFLATION], old.figures[:, INFLATION])
        each = zip(new, old, strict=True)
        model.solution = Solution(*(np.where(groups, a.T, b.T).T.copy() for a, b in each))
        params = params.copy()
        params[: surface.count, groups] = effects[groups].T
        surface.basis, surface.at[:, groups] = model.basis, np.nan
        return params, groups
