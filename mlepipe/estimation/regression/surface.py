"""A regression's likelihood as Newton's method sees it, with a watch for separation.

The parameters are the effects of the whitened columns and then the family's others, by group.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from mlepipe.arrays import Floats, Mask
from mlepipe.estimation.newton import Score, invert
from mlepipe.estimation.regression.passes import ScoreAt, ScoreSums
from mlepipe.statistics.base import Statistic

if TYPE_CHECKING:
    from mlepipe.estimation.regression.generalized import Generalized

MANY_ROWS = 200_000
SEPARATED = 1e-10
_UNWATCHED_PASSES = 6  # most fits have converged by then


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
        self.is_escaping, self.doubt = np.zeros(groups, bool), np.full(groups, SEPARATED)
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
        near = np.where(rows < MANY_ROWS, 1e-9, 3e-8) if patient else 1e-6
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
