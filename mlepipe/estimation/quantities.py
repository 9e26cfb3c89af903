"""What a profile bounds: a smooth function of the parameters, and which way it is pushed."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from scipy import special

from mlepipe.arrays import Floats, Mask
from mlepipe.estimation.differences import differentiate, relative_to_first
from mlepipe.estimation.newton import Score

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


@dataclass(frozen=True)
class Quantity:
    model: "Likelihood"
    function: Callable[..., Floats]
    stretch: Stretch
    # From some parameters, it may give a quicker function that rises the same way there.
    guide: Callable[[Floats], Callable[..., Floats] | None] = lambda params: None
    sign: float = 1.0  # −1 if its lower bound is sought

    def towards(self, sign: float) -> Self:
        return replace(self, sign=sign)

    def value(self, params: Floats) -> Floats:
        """It is computed only where no parameter is NaN."""
        if (is_given := ~np.isnan(params).any(axis=0)).all():
            return self.function(*params)
        values = np.full(is_given.shape, np.nan)
        if is_given.any():
            values[is_given] = self.function(*params[:, is_given])
        return values

    def position(self, params: Floats) -> Floats:
        """On the whole line, and rising towards the bound."""
        return self.sign * self.stretch(self.value(params))

    def value_at(self, position: Floats) -> Floats:
        return self.stretch.inverse(self.sign * position)

    def direction(self, params: Floats, free: Mask) -> Floats:
        """The unit step in local coordinates that raises the position most; NaN if none does."""
        is_given, rise = ~np.isnan(params).any(axis=0), np.full(params.shape, np.nan)
        own = params[:, is_given]
        if own.size:
            # All groups move, since the length of a step may be each group's own.
            nudges = _nudges(len(params)) if params.ndim == 2 else _nudges(len(params))[..., None]
            near = self.model.distribution.moved(params[:, None], nudges)[:, :, is_given]
            guide = self.guide(own)
            heights = self.stretch(self.function(*near)) if guide is None else guide(*near)
            rise[:, is_given] = heights[: len(params)] - heights[len(params) :]
        rise = np.where(free if params.ndim == 2 else free[:, None], rise, 0.0)
        return self.sign * rise / np.hypot.reduce(rise, axis=0)

    def score(self, params: Floats) -> Score:
        """The position, with its first and second derivatives."""
        family = self.model.distribution

        def changes(steps: Floats) -> Floats:
            return relative_to_first(self.position(family.moved(params[:, None], steps)))

        return differentiate(changes, ~self.model.held[:, 0], params.shape[1], np.inf)


@dataclass(frozen=True)
class ParameterValue(Quantity):
    row: int = 0

    @classmethod
    def of(cls, model: "Likelihood", row: int) -> Quantity:
        parameter = model.distribution.parameters[row]
        own = model, lambda *params: params[row], Stretch(parameter.lower, parameter.upper)
        return Quantity(*own) if parameter.is_tied else cls(*own, row=row)

    def direction(self, params: Floats, free: Mask) -> Floats:
        return np.where(free[self.row], self.sign * np.eye(len(free))[:, [self.row]], np.nan)


@cache
def _nudges(size: int) -> Floats:
    """By coordinate and point: ahead along each axis, and then behind."""
    return _NUDGE * np.hstack([np.eye(size), -np.eye(size)])[..., None]
