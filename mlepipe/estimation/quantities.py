"""What a profile bounds, and the section of a likelihood along which it has one value."""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy import special

from mlepipe.arrays import Floats, Mask
from mlepipe.estimation.differences import differentiate, relative_to_first
from mlepipe.estimation.newton import Ascent, Score

if TYPE_CHECKING:
    from mlepipe.estimation.likelihood import Likelihood

_NUDGE = 1e-4


class Stretch(NamedTuple):
    """Stretches a range over the whole line."""

    lower: float
    upper: float

    def __call__(self, value: Floats) -> Floats:
        if self.lower == -np.inf < self.upper < np.inf:
            return -np.log(self.upper - value)
        if self.upper < np.inf:
            return special.logit((value - self.lower) / (self.upper - self.lower))
        return np.log(value - self.lower) if self.lower > -np.inf else value

    def inverse(self, position: Floats) -> Floats:
        if self.lower == -np.inf < self.upper < np.inf:
            return self.upper - np.exp(-position)
        if self.upper < np.inf:
            return self.lower + (self.upper - self.lower) * special.expit(position)
        return self.lower + np.exp(position) if self.lower > -np.inf else position

    @property
    def reach(self) -> tuple[float, float]:
        """The positions beyond which doubles cannot tell a value from an end of the range."""
        if self.lower == -np.inf:
            return (-1e300, 1e300) if self.upper == np.inf else (-709.7, 30.0)
        return -30.0 if self.lower else -744.0, 30.0 if self.upper < np.inf else 709.7


class Quantity:
    """A smooth function of the parameters."""

    def __init__(
        self,
        model: "Likelihood",
        function: Callable[..., Floats],
        stretch: Stretch,
        guide: Callable[[Floats], Callable[..., Floats] | None] = lambda params: None,
    ) -> None:
        """`guide(params)` may give a quicker function that rises the same way from there."""
        self.model, self._function, self.stretch, self._guide = model, function, stretch, guide

    def value(self, params: Floats) -> Floats:
        """It is computed only where no parameter is NaN."""
        if (is_given := ~np.isnan(params).any(axis=0)).all():
            return self._function(*params)
        values = np.full(is_given.shape, np.nan)
        if is_given.any():
            values[is_given] = self._function(*params[:, is_given])
        return values

    def position(self, params: Floats) -> Floats:
        return self.stretch(self.value(params))

    def direction(self, params: Floats, free: Mask) -> Floats:
        """The unit step in local coordinates that raises it most; NaN if none does."""
        is_given, rise = ~np.isnan(params).any(axis=0), np.full(params.shape, np.nan)
        own = params[:, is_given]
        if own.size:
            # All groups move, since the length of a step may be each group's own.
            nudges = _nudges(len(params)) if params.ndim == 2 else _nudges(len(params))[..., None]
            near = self.model.distribution.moved(params[:, None], nudges)[:, :, is_given]
            guide = self._guide(own)
            heights = self.stretch(self._function(*near)) if guide is None else guide(*near)
            rise[:, is_given] = heights[: len(params)] - heights[len(params) :]
        rise = np.where(free if params.ndim == 2 else free[:, None], rise, 0.0)
        return rise / np.hypot.reduce(rise, axis=0)

    def along_level(
        self, params: Floats, score: Score, free: Mask, stiffness: Floats
    ) -> tuple[Score, Floats]:
        """The Lagrangian's derivatives along the surface on which it keeps its value, with a
        made-up `stiffness` across it; and the slope of the log-likelihood across it."""
        model, (loglik, gradient, hessian) = self.model, score

        def changes(steps: Floats) -> Floats:
            return relative_to_first(self.position(model.moved(params[:, None], steps)))

        _, slope, bend = differentiate(changes, ~model.held[:, 0], len(loglik), np.inf)
        slope, gradient = np.where(free, slope, 0.0), np.where(free, gradient, 0.0)
        size = np.hypot.reduce(slope, axis=0)
        normal = slope / size
        multiplier = (gradient * normal).sum(axis=0)
        hessian = np.where(free & free[:, None], hessian - multiplier * (bend / size), 0.0)
        across = normal * normal[:, None]
        along = np.eye(len(params))[..., None] - across
        hessian = np.einsum("ijg,jkg,klg->ilg", along, hessian, along) - stiffness * across
        return Score(loglik, gradient - multiplier * normal, hessian), multiplier

    def placed(self, params: Floats, position: Floats, free: Mask) -> Floats:
        """Parameters nearby that give it this position, by the secant method; else NaN."""
        way = self.direction(params, free)

        def miss(distance: Floats) -> Floats:
            return self.position(self.model.moved(params, way * distance)) - position

        before, distance = np.zeros(params.shape[1:]), np.full(params.shape[1:], _NUDGE)
        missed = miss(before)
        for _ in range(40):
            latest = miss(distance)
            change = latest * (distance - before) / (missed - latest)
            change = np.clip(np.nan_to_num(change, posinf=0, neginf=0), -2, 2)
            before, missed, distance = distance, latest, distance + change
            if not (abs(change) > 1e-12).any():
                break
        # Within a last, negligible step, the miss must change its sign.
        is_met = miss(distance - 1e-7) * np.sign(miss(distance + 1e-7)) <= 0
        return self.model.moved(params, way * np.where(is_met, distance, np.nan))

    def maximum_at(self, start: Floats, position: Floats, free: Mask) -> Ascent:
        """The highest likelihood that leaves it at this position."""
        return self.model.climb(_LevelSet(self, position, free), start, free)


class ParameterValue(Quantity):
    def __init__(self, model: "Likelihood", row: int) -> None:
        parameter = model.distribution.parameters[row]
        super().__init__(
            model, lambda *params: params[row], Stretch(parameter.lower, parameter.upper)
        )
        self.row, self._axis = row, np.eye(len(model.names))[row][:, None]

    def direction(self, params: Floats, free: Mask) -> Floats:
        return np.where(free[self.row], self._axis, np.nan)

    def placed(self, params: Floats, position: Floats, free: Mask) -> Floats:
        placed = params.copy()
        placed[self.row] = self.stretch.inverse(position)
        return placed

    def maximum_at(self, start: Floats, position: Floats, free: Mask) -> Ascent:
        return self.model.climb(_Pinned(self.model, self.row), start, free & (self._axis == 0))


class _Pinned:
    """A likelihood with one parameter left as it is, even beyond the limit that the data sets."""

    def __init__(self, model: "Likelihood", row: int) -> None:
        self.informative, self.score, self._model, self._row = (
            model.informative,
            model.score,
            model,
            row,
        )

    def moved(self, params: Floats, step: Floats) -> Floats:
        moved = self._model.moved(params, step)
        moved[self._row] = params[self._row]
        return moved


class _LevelSet:
    """A likelihood along the surface on which a quantity has one position."""

    def __init__(self, quantity: Quantity, position: Floats, free: Mask) -> None:
        self._quantity, self._position, self._free = quantity, position, free
        self._model, self.informative = quantity.model, quantity.model.informative

    def moved(self, params: Floats, step: Floats) -> Floats:
        return self._quantity.placed(self._model.moved(params, step), self._position, self._free)

    def score(self, params: Floats) -> Score:
        score = self._model.score(params)
        return self._quantity.along_level(params, score, self._free, self.informative)[0]


@cache
def _nudges(size: int) -> Floats:
    """By coordinate and point: ahead along each axis, and then behind."""
    return _NUDGE * np.hstack([np.eye(size), -np.eye(size)])[..., None]
