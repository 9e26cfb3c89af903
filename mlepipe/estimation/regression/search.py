"""The maximum of a regression's likelihood, with a watch for separation.

The parameters are the effects of the whitened columns and then the family's others, by group.
"""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from mlepipe.arrays import Floats, Mask
from mlepipe.estimation.newton import Score, ascend, invert
from mlepipe.estimation.profile import SMALL_SAMPLE
from mlepipe.estimation.regression import refusals, starts
from mlepipe.estimation.regression.least_squares import DEPENDENT, INFLATION, Solution
from mlepipe.estimation.regression.passes import EveryNth, Reweighted, ScoreAt, ScoreSums
from mlepipe.sources.threads import map_in_order
from mlepipe.statistics.base import Statistic

if TYPE_CHECKING:
    from mlepipe.estimation.regression.generalized import Generalized

_UNWATCHED_PASSES = 6  # most fits have converged by then
_SEPARATED = 1e-10
_PASSES, _ROUNDS, _MOST_BASES = 100, 200, 8
_LEVEL = 1e-9  # for each row, as for one column
_POOR_BASIS, _WORST_INFLATION = 1e6, 1e11  # beyond the latter, errors would have under five digits
_FLAT = 1e-8
_SEVERAL_MAXIMA = ("student_t", "gev", "inverse_gaussian")  # a far row pulls on η less and less
_STEEP = 30.0  # a start with more curvature for each row may be far off
_MANY_ROWS, _STRIDE, _MOST_KEPT = 200_000, 16, 1 << 21


class RegressionSurface:
    """The likelihood in the model's present basis. It keeps what it last found for each group.

    The data are separated if there is a direction that lowers no row's likelihood, however far one
    goes (Albert and Anderson, 1984). Newton's steps then turn into that direction, so each late
    pass tries the last step for it.
    """

    def __init__(
        self, model: "Generalized", run: Callable[[Statistic], ScoreSums] | None = None
    ) -> None:
        self._model, self._run = model, run or model.unscreened.__getitem__
        self.basis, self._response, self._unit = model.basis, model.response, model.unit
        self.count, self.informative = model.solution.whitening.shape[1], model.informative
        groups, size = len(model.n), self.count + len(model.link.others)
        self._passes = 0
        self.at = np.full((size, groups), np.nan)
        self.escape = np.zeros((groups, self.count))  # it moves the farthest row by 1
        self.is_escaping, self.doubt = np.zeros(groups, bool), np.full(groups, _SEPARATED)
        blank = np.full((groups, size, size), np.nan)
        self.latest = ScoreSums(np.nan * model.n, blank[:, 0].copy(), blank, *np.zeros((2, groups)))
        self._earlier_curves = blank[:, 0].copy()

    def sums(
        self, params: Floats, kind: type[ScoreAt] = ScoreAt, probe: Floats | None = None
    ) -> ScoreSums:
        """From one pass, by group first. The effects are in units of `width`."""
        found, count = self._run(kind(*self.arguments(params, probe))), self.count
        if self.basis.whitening is None:
            whitening, gradient, hessian = (
                self._model.solution.whitening,
                found.gradient,
                found.hessian,
            )
            gradient[:, :count] = (whitening @ gradient[:, :count, None])[..., 0]
            hessian[:, :count] = whitening @ hessian[:, :count]
            hessian[..., :count] = hessian[..., :count] @ whitening.transpose(0, 2, 1)
        return found

    def arguments(self, params: Floats, probe: Floats | None) -> tuple:
        def on_columns(effects: Floats) -> Floats:
            if self.basis.whitening is not None:
                return effects
            return (effects[:, None] @ self._model.solution.whitening)[:, 0]

        coef = on_columns(params[: self.count].T) / self._unit[:, None]
        probe = None if probe is None else on_columns(probe)
        return self._response, self.basis, coef, params[self.count :], probe

    def width(self, params: Floats) -> Floats:
        return self._model.link.width(*params[self.count :]) * self._unit

    def _stretch(self, params: Floats) -> Floats:
        """Steps are measured against the effects, so that strong ones are soon reached."""
        stretch = np.ones(params.shape)
        strongest = abs(params[: self.count]).max(axis=0) / self.width(params)
        stretch[: self.count] = np.maximum(strongest, 1.0)
        return stretch

    def moved(self, params: Floats, step: Floats) -> Floats:
        count, moved = self.count, np.empty(params.shape)
        unit = self.width(params) * self._stretch(params)[0]
        moved[:count] = params[:count] + step[:count] * unit
        if count < len(params):
            moved[count:] = self._model.link.moved_others(list(params[count:]), list(step[count:]))
        return moved

    def score(self, params: Floats) -> Score:
        fresh = ~np.isnan(params[0]) & ~self.is_escaping & (params != self.at).any(axis=0)
        if fresh.any():
            self._visit(np.where(fresh, params, np.nan), fresh)
        loglik, gradient, hessian, *_ = self.latest
        stretch = self._stretch(params)
        return Score(
            np.where(self.is_escaping, np.nan, loglik),
            gradient.T * stretch,
            hessian.transpose(1, 2, 0) * (stretch * stretch[:, None]),
        )

    def _visit(self, params: Floats, fresh: Mask) -> None:
        self._passes += 1
        step = (params - self.at)[: self.count].T
        found = self.sums(params, probe=step if self._passes > _UNWATCHED_PASSES else None)
        self._earlier_curves[fresh] = np.diagonal(self.latest.hessian, 0, 1, 2)[fresh]
        for kept, new in zip((*self.latest, self.at.T), (*found, params.T), strict=True):
            kept[fresh] = new[fresh]
        if (escaping := fresh & (found.against < self.doubt * found.along)).any():
            self.escape[escaping] = (step / found.along[:, None])[escaping]
            self.is_escaping |= escaping

    def offset(self, params: Floats) -> Floats:
        """From the last pass, in the coordinates of its sums."""
        offset = np.nan_to_num(params - self.at, nan=0.0)  # on an edge, both are infinite
        offset[: self.count] /= self.width(params)
        offset[self.count :] /= self._model.link.units(params[self.count :])
        return offset

    def has_settled(self, params: Floats, patient: bool) -> Mask:
        """Whether the last pass was near enough to `params` for its information to stand.

        Rounding may forbid that. It is then enough that no row's prediction differs much. A far row
        that is still on its way shows in the change of the information.
        """
        rows = self._model.n
        distance = np.hypot.reduce(self.offset(params) / self._stretch(params), axis=0)
        near = np.where(rows < _MANY_ROWS, 1e-9, 3e-8) if patient else 1e-6
        curves = np.diagonal(self.latest.hessian, 0, 1, 2)[:, : self.count]
        change = abs(self._earlier_curves[:, : self.count] - curves) > 0.1 * abs(curves)
        is_moving = change.any(axis=1) & (distance > 0)
        return (distance < np.minimum(near, 1e-4 / np.sqrt(rows))) & ~is_moving

    def inflation(self, free: Mask) -> tuple[Floats, Floats]:
        """The information's inverse, and the largest variance inflation; infinite without one."""
        information = -self.latest.hessian.transpose(1, 2, 0)
        inverse, definite = invert(information, free)
        factors = np.where(free.T, np.diagonal(inverse) * np.diagonal(information), 0.0).max(axis=1)
        return inverse, np.where(definite & (factors >= 0), factors, np.inf)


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
        if rows < max(_MANY_ROWS, 20 * stride * len(guess)) or max(groups, len(model.n)) > 1:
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
        surface.is_escaping[:], surface.doubt[cleared] = False, _SEPARATED * surface.doubt[cleared]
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
