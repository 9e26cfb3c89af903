"""The likelihood of a user's own log-density."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from mlepipe.arrays import Floats, Mask
from mlepipe.distributions.parameters import Bounded, Parameter
from mlepipe.distributions.user_density import UserDensity
from mlepipe.errors import FitError, MleError
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.foreign import ForeignLikelihood
from mlepipe.estimation.likelihood import LEVEL
from mlepipe.estimation.model import Maximum
from mlepipe.estimation.newton import Ascent
from mlepipe.sources.sample import Sample

_NUDGE = 2e-3  # in local units, over which a row's log-density should bend by about its square
_ROUNDS = 4


class Custom(ForeignLikelihood):
    distribution: UserDensity

    def __init__(self, distribution: UserDensity, sample: Sample, fixed: Mapping[str, Any]) -> None:
        super().__init__(replace(distribution), sample, fixed)  # a copy, which its search adjusts

    def require_spread(self) -> None:
        """Only the search can tell whether a parameter is a spread."""

    def sketch_doubt(self, estimates: Estimates) -> Floats:
        """The function may have a step between any two nodes, so the sketch only gives a start."""
        return np.inf + self.n

    def on_limits(self, params: Floats) -> Mask:
        return np.array([np.isin(*pair) for pair in zip(params, self._bounds, strict=True)])

    @property
    def _bounds(self) -> list[tuple[float, ...]]:
        return [parameter.edges for parameter in self.distribution.parameters]

    def maximize(self) -> Maximum:
        start = self.with_fixed(self.distribution.first)
        if len(self.n) > 1:  # replicates of a sample that has been fitted
            return self.accept(self._up_to_bounds(start))
        self.check_sketch()
        ascent = self.on_sketch
        if ascent and ascent.converged[0]:
            ascent = self._up_to_bounds(ascent.params)
            self.on_sketch = self.on_sketch if ascent.converged[0] else None
        self.found = ascent = ascent if ascent and self.on_sketch else self._search(start)
        self.distribution.first = ascent.params[:, 0].tolist()
        self.refuse_undetermined(ascent)
        self.no_maximum(
            ~ascent.converged & (self.n_free > 0),
            "no smooth maximum was found. Try another start=, or bounds=, and check that the "
            "likelihood has a maximum, and that logpdf has no kink and computes in float64",
        )
        return self.accept(ascent)

    def _search(self, params: Floats) -> Ascent:
        density = self.distribution
        if "logcdf" in density.functions:
            data = self.summary()
            density.place = float(data.quantiles([0.5], 0.01)[0, 0]), float(data.sd[0])
        density.is_forgiving = False
        self.origin = params, self.loglik_at(params)
        density.is_forgiving = True
        if not np.isfinite(self.origin[1][0]):
            self.fail(
                self.ok.copy(),
                FitError(
                    f"The log-likelihood of {self.sample.name!r} is not finite at start=. Choose "
                    "values at which every row is possible."
                ),
            )
            return self.newton(params, self.ok)
        self._measure_steps(params)
        for _ in range(_ROUNDS):  # the natural units near the maximum may be far from the start's
            ascent, lengths = self._up_to_bounds(params), density.lengths
            self._measure_steps(params := ascent.params)
            if (abs(np.log(density.lengths / lengths)) < 1).all():
                break
        density.lengths = lengths  # those of the information
        return ascent

    def _up_to_bounds(self, start: Floats) -> Ascent:
        """A search that is heading for a bound goes on from there."""
        has_bounds = any(self._bounds)
        ascent = self.newton(start, self.ok, 2.0 if has_bounds else np.inf)
        for row, edge in self.edges():
            if (lost := self.ok & ~ascent.converged).any():
                point = np.where(lost, ascent.params, np.nan)
                point[row] = edge
                lost &= self.loglik_at(point) >= ascent.loglik - LEVEL * self.n
                ascent = ascent.replaced(lost, self.newton(point, lost))
        return ascent

    def _measure_steps(self, params: Floats) -> None:
        """Sizes the steps of the unbounded parameters by how the likelihood bends along them."""
        is_measured = self.free(params)[:, 0] & [not bounds for bounds in self._bounds]
        axes = _NUDGE * np.eye(len(params))[:, is_measured, None]
        for _ in range(30 if is_measured.any() else 0):
            steps = np.hstack([0 * axes[:, :1], axes, -axes])
            heights = self.logliks(self.moved(params[:, None], steps))[:, 0]
            up, down = (heights[1:] - heights[0]).reshape(2, -1)
            wanted = _NUDGE**2 * max(self.n[0], 1e-3 * abs(heights[0]))
            # A slope limits the step too, or it would grow without end where there is no bend.
            bend = np.maximum(abs(up + down), abs(up - down) / 1e4)
            factor = np.where(np.isfinite(bend), np.sqrt(wanted / bend), 0.1)
            if not np.isfinite(heights[0]) or (abs(np.log(factor)) < 1).all():
                break
            lengths = self.distribution.lengths.copy()
            lengths[is_measured] *= np.clip(factor, 0.01, 100)
            self.distribution.lengths = lengths


def custom_likelihood(
    sample: Sample,
    functions: Mapping[str, Callable[..., Any] | None],
    start: Mapping[str, float],
    bounds: Mapping[str, Any] | None,
    fixed: Mapping[str, Any],
) -> Custom:
    """From the arguments of `maximize`."""
    start = start.to_dict() if isinstance(start, pd.Series) else start
    if not isinstance(start, Mapping) or not (start or fixed):
        raise MleError('start= must give each parameter a first value, such as {"a": 1.0}.')
    given = {name: function for name, function in functions.items() if function is not None}
    if "logcdf" not in given and not sample.binding.is_complete:
        raise MleError("For censored or truncated rows, maximize needs logcdf= beside logpdf.")
    values, bounds = {**start, **fixed}, {} if bounds is None else bounds
    for purpose, function in given.items():
        _require_signature(purpose, function, values)
    if not isinstance(bounds, Mapping) or not bounds.keys() <= values.keys():
        raise MleError(
            f"bounds= must map some of {', '.join(values)} to pairs, such as {{'a': (0, None)}}."
        )
    parameters = [_parameter(name, bounds.get(name, (None, None))) for name in values]
    model = Custom(UserDensity(given, parameters, [], np.ones(0)), sample, fixed)
    density = model.distribution
    density.first = [_inside(p, model.check_value(p.name, values[p.name])) for p in parameters]
    density.lengths = np.array([abs(value) / 2 or 0.5 for value in density.first])
    return model


def _require_signature(purpose: str, function: object, values: Mapping[str, Any]) -> None:
    if not callable(function):
        raise MleError(f"{purpose} must be a function of x and the parameters, not {function!r}.")
    try:
        inspect.signature(function).bind(None, **values)
    except TypeError as error:
        raise TypeError(f"{purpose} cannot take x and {', '.join(values)}: {error}.") from None
    except ValueError:  # a built-in that does not tell
        return


def _parameter(name: str, bounds: object) -> Parameter:
    ends = list(bounds) if isinstance(bounds, tuple | list | np.ndarray) else []
    if len(ends) == 2 and all(end is None or isinstance(end, Real) for end in ends):
        low, high = (
            float(o if e is None else e) for e, o in zip(ends, (-np.inf, np.inf), strict=True)
        )
        if low < high:
            return (
                Parameter(name)
                if high - low == np.inf == -low == high
                else Bounded.of(name, low, high)
            )
    raise MleError(
        f"The bounds of {name} must be a lower and a higher number, or None for no bound, not "
        f"{bounds!r}. To hold it fixed, pass {name}= as a keyword."
    )


def _inside(parameter: Parameter, value: float) -> float:
    """A search could not leave a bound that it started on."""
    room = 1e-3 * min(max(abs(value), 1), parameter.upper - parameter.lower)
    return value + room * ((value == parameter.lower) - (value == parameter.upper))
