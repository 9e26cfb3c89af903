"""The confidence region of a regression's linear predictor η and its other parameters.

It is an ellipsoid, in coordinates in which the estimates of a small sample are nearly normal:

- A spread has its logarithm, less the bias that fitting the coefficients gives it.
- The error of η is in proportion to the true spread, not the estimated one.
- A `size` or `df` may be infinite, so it has the logarithm of a constant plus its reciprocal.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from mlepipe.arrays import Floats, Interval, Numbers
from mlepipe.estimation.ellipsoid import extreme_on_ellipsoid
from mlepipe.estimation.newton import invert
from mlepipe.estimation.pivots import normal_quantile

if TYPE_CHECKING:
    from mlepipe.estimation.regression.model import Regression

# With this constant, the error of a t's coordinate hardly depends on its df.
_T_CONSTANT = 0.6
# For one normal row: the covariance of that coordinate and the log of the scale, at df = inf.
_T_AT_EDGE = 2 / 3 * np.outer([1 / _T_CONSTANT, -1], [1 / _T_CONSTANT, -1])


class Region:
    """Arrays are by other parameter, then perhaps by point, and by group."""

    def __init__(self, model: "Regression") -> None:
        self._model, self._powers = model, model.variance_powers
        size, joint = model.effects.shape[1], model.joint_covariance().transpose(1, 2, 0)
        self._rates = ~model.is_held[:, None] * np.ones(len(model.n))  # by local coordinates
        self._has_edge = any(each.edges for each in model.link.others)  # which is then the first
        added = self._open_edge(joint[:size, :size]) if self._has_edge else 0.0
        self._covariance = self._rates * joint[size:, size:] * self._rates[:, None] + added
        self._bias = np.log(model.shortfall) + 1 / model.df if self._powers.any() else 0 * model.n

    def _open_edge(self, of_effects: Floats) -> Floats:
        """Gives a `size` or `df` its coordinate. Returns the covariance that theory gives where it
        is infinite, and so has none of its own."""
        model, value = self._model, self._model.others[0]
        if model.family.support.whole:  # 1/mean + 1/size is the variance of η for one row
            is_free = np.arange(len(of_effects))[:, None] >= np.full(len(model.n), model.first)
            self._total = model.n * model.n_coef / np.trace(invert(of_effects, is_free)[0])
            self._powers, for_one_row = 1.0 * ~model.is_held, np.array([[2.0]])
        else:
            self._total, for_one_row = _T_CONSTANT + 1 / value, _T_AT_EDGE
        is_lacking = np.isinf(value) * self._rates * self._rates[:, None]
        self._rates[0] /= -value * self._total
        return for_one_row[..., None] * is_lacking / model.n

    def _reach(self, level: float) -> Numbers:
        if self._powers.any():
            return normal_quantile(level) * np.exp(self._bias / 2)
        return self._model.critical_value(level)

    def _others_at(self, steps: Floats) -> list[Floats]:
        model, steps = self._model, steps + self._powers[:, None, None] * self._bias
        others = model.link.moved_others(list(model.others), list(steps))
        if self._has_edge:
            others[0] = 1 / np.maximum(1 / model.others[0] + self._total * np.expm1(steps[0]), 0)
        return others

    def intervals(self, level: float) -> Interval:
        """Of the other parameters."""
        steps = self._reach(level) * np.sqrt(np.diagonal(self._covariance).T)[:, None] * [[-1], [1]]
        ends = np.sort(np.reshape(self._others_at(steps), steps.shape), axis=1)
        ends[self._model.is_held] = np.nan
        return ends[:, 0], ends[:, 1]

    def bounds(self, function: Callable[..., Floats], predictor: Floats, level: float) -> Interval:
        """Of a function of η and the others; NaN if it is undefined somewhere in the region.
        `predictor` is η, its standard error, and its covariance with each local coordinate."""
        model, (eta, error), powers = self._model, predictor[:2], self._powers
        if powers.any():  # what `_reach` allows for must not be in it already
            error = error * model.allowance / np.sqrt(model.shortfall)
        shared, variances = predictor[2:] * self._rates, np.diagonal(self._covariance).T
        slopes = (invert(self._covariance, variances > 0)[0] * shared).sum(axis=1)[:, None]
        rest = np.sqrt(np.maximum(error**2 - (slopes[:, 0] * shared).sum(axis=0), 0))
        covariance = np.pad(self._covariance, [(1, 0), (1, 0), (0, 0)])
        covariance[0, 0] = 1.0  # the first coordinate is that part of η's error which is its own

        def at(steps: Floats) -> Floats:
            """η moves by its own error, and is carried along by the others. Both parts are in
            proportion to the spread there, whose logarithm has grown by `growth`."""
            growth = (steps[1:][powers != 0].T / powers[powers != 0]).T.sum(axis=0) / 2
            carried = (slopes * (steps[1:] + powers[:, None, None] * self._bias)).sum(axis=0)
            carried *= special.exprel(growth + self._bias / 2)
            own = rest * steps[0] * np.exp(growth)
            return function(eta + own + carried, *self._others_at(steps[1:]))

        reach = self._reach(level)
        lower, upper = (extreme_on_ellipsoid(at, covariance, reach, sign) for sign in (-1, 1))
        return lower, upper
