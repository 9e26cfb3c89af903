"""A user's own functions, as a distribution."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

import numpy as np

from mlepipe.arrays import Floats, Numbers
from mlepipe.distributions.base import Distribution, Frozen, Remarks, Start, Summary
from mlepipe.distributions.parameters import Parameter
from mlepipe.distributions.scipy_family import CUSTOM
from mlepipe.distributions.tails import log_complement
from mlepipe.errors import MleError

_HALVINGS, _DOUBLINGS = 200, 1000


@dataclass(eq=False)
class UserDensity(Distribution):
    """The functions get a vector of x, and each parameter as one float."""

    functions: Mapping[str, Callable[..., Any]]  # logpdf, and perhaps logcdf and logsf
    parameters: Sequence[Parameter]
    first: Sequence[float]  # the parameters to start from
    lengths: Floats  # of a unit step in each unbounded parameter; measured, since nothing is known
    place: tuple[float, float] = (0.0, 1.0)  # a value inside the support, and the values' spread
    is_forgiving: bool = field(default=True, kw_only=True)

    def __post_init__(self) -> None:
        self.name = CUSTOM

    def start(self, data: Summary) -> Start:
        return self.first

    def partners(self, params: Floats) -> Sequence[Numbers]:
        return self.lengths.tolist()

    def remarks(self, params: Floats) -> Remarks:
        for parameter, values in zip(self.parameters, params, strict=True):
            yield np.isin(values, parameter.edges), f"{parameter.name} lies on its bound."

    def logpdf(self, x: Floats, *params: Numbers) -> Floats:
        return self._each("logpdf", x, params)

    def logcdf(self, x: Floats, *params: Numbers) -> Floats:
        """A formula is often NaN outside its support."""
        value = np.minimum(self._each("logcdf", x, params), 0)
        return self._outside(value, x, params, -np.inf, 0.0)

    def logsf(self, x: Floats, *params: Numbers) -> Floats:
        if "logsf" not in self.functions:
            return log_complement(self.logcdf(x, *params))
        return self._outside(np.minimum(self._each("logsf", x, params), 0), x, params, 0.0, -np.inf)

    def _outside(self, value: Floats, x: Floats, params: Any, below: float, above: float) -> Floats:
        if not np.isnan(value).any():
            return value
        is_valid = ~np.isnan(self._each("logcdf", np.array(self.place[0]), params) + 0 * x)
        return np.where(
            np.isnan(value) & is_valid, np.where(x < self.place[0], below, above), value
        )

    def ppf(self, q: Floats, *params: Numbers) -> Floats:
        """By bisection, after steps outwards from the values: far away a formula may be wrong."""
        wanted, (centre, spread) = np.log(q), self.place
        low, high = np.full((2, *np.broadcast(q, *params).shape), centre)
        for doubling in range(_DOUBLINGS):
            is_low, is_high = (
                self.logcdf(high, *params) < wanted,
                self.logcdf(low, *params) > wanted,
            )
            if not (is_low | is_high).any():
                break
            step = spread * 2.0**doubling
            low, high = (
                np.select([is_low, is_high], [high, low - step], low),
                np.select([is_low, is_high], [high + step, low], high),
            )
        for _ in range(_HALVINGS):
            middle = low / 2 + high / 2
            if not ((low < middle) & (middle < high)).any():
                break
            is_below = self.logcdf(middle, *params) < wanted
            low, high = np.where(is_below, middle, low), np.where(is_below, high, middle)
        return np.where(np.isnan(self.logcdf(high, *params) + wanted), np.nan, high)

    def scipy(self, stats: ModuleType, *params: float) -> Frozen:
        return self.own_frozen(*params)

    def mean_and_variance(self, *params: float) -> tuple[float, float]:
        """Infinite where the integral of the density does not settle."""
        from scipy import integrate

        knots = self.ppf(np.array([1e-9, 1e-3, 0.1, 0.5, 0.9, 1 - 1e-3, 1 - 1e-9]), *params)
        median, unit = knots[3], knots[4] - knots[2]
        ends = np.r_[-np.inf, (knots - median) / unit, np.inf]

        def moment(power: int) -> float:
            def term(z: float) -> float:
                density = np.exp(self.logpdf(np.array(median + unit * z), *params))
                return float(np.nan_to_num(density)) * unit * z**power

            parts = [
                integrate.quad(term, *pair, full_output=True) for pair in np.c_[ends[:-1], ends[1:]]
            ]
            # The outermost stretches would hold a part of a moment that diverges.
            outermost = max(abs(ends[[1, -2]]) ** power) * 1e-9
            return sum(part[0] for part in parts) if outermost < 1e-2 else np.inf

        shift, square = moment(1), moment(2)
        return median + unit * shift, unit**2 * (square - shift**2) if square < np.inf else np.inf

    def _each(self, purpose: str, x: Floats, params: Sequence[Numbers]) -> Floats:
        """One call for each distinct set of parameters."""
        points = np.array(np.broadcast_arrays(*params), float)
        shape = np.broadcast_shapes(np.shape(x), points.shape[1:])
        if np.ndim(x) == 1 and points.ndim == 3 and points.shape[2] == 1:  # a likelihood's pass
            return np.array([self._at(purpose, x, point) for point in points[..., 0].T.tolist()])
        flat = np.ascontiguousarray(points.reshape(len(points), -1).T)
        _, first, which = np.unique(flat.view(f"V{flat.itemsize * len(points)}"), True, True)
        which = np.broadcast_to(which.reshape(points.shape[1:]), shape).ravel()
        order, x = which.argsort(kind="stable"), np.broadcast_to(x, shape).ravel()
        found = np.empty(x.size)
        for rows, point in zip(
            np.split(order, np.bincount(which).cumsum()), flat[first], strict=False
        ):
            found[rows] = self._at(purpose, x[rows], point.tolist())
        return found.reshape(shape)

    def _at(self, purpose: str, x: Floats, point: list[float]) -> Floats:
        if not x.size or any(value != value for value in point):
            return np.full(x.size, np.nan)
        try:
            values = self.functions[purpose](x, **dict(zip(self.names, point, strict=True)))
            values = np.asarray(values, float)
        except (ArithmeticError, ValueError):  # such as math.log of a negative trial value
            if not self.is_forgiving:
                raise
            return np.full(x.size, np.nan)
        if values.shape != x.shape:
            raise MleError(f"{purpose} must return one number for each value of x, not their sum.")
        return values
