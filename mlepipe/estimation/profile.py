"""Profile-likelihood intervals: a quantity's extremes where the likelihood is high enough."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from mlepipe.arrays import Floats, Interval, Mask
from mlepipe.estimation import contour, refitting
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.newton import Ascent, Score
from mlepipe.estimation.pivots import normal_quantile
from mlepipe.estimation.quantities import ParameterValue, Quantity, Stretch

if TYPE_CHECKING:
    from mlepipe.estimation.likelihood import Likelihood

SMALL_SAMPLE = 200  # from here on, a likelihood is taken to have one maximum
_OFF_EDGE = 10.0 ** np.arange(-15, 0)


class Profile:
    """That region may reach edges of the parameters' range, such as a t's infinite `df`. A bound
    is the outermost of those found inside the range and on each such edge."""

    def __init__(self, estimates: "Estimates[Likelihood]", level: float) -> None:
        self._estimates, self._model, self._level = estimates, estimates.model, level

    def of_parameter(self, row: int) -> Interval:
        at_end = self._model.at_ends(self._estimates.params)[row]
        if self._model.distribution.parameters[row].is_tied:
            return self._bounds(Quantity(self._model, lambda *p: p[row], Stretch(0, 1)), at_end)
        return self._bounds(ParameterValue(self._model, row), at_end)

    def of_function(self, function: Callable[..., Floats]) -> Interval:
        """For a smooth `function(*params)` whose values lie in the support."""
        model, params = self._model, self._estimates.params
        stretch = Stretch(model.distribution.support.lower, model.distribution.support.upper)
        return self._bounds(
            Quantity(model, function, stretch), model.regular(params).sum(axis=0) == 0
        )

    def _target(self, on_extremes: Mask | bool = False) -> Floats:
        """For an end of the support on the data's extreme, the drop is exponential, not χ²/2."""
        drop = np.where(on_extremes, -np.log1p(-self._level), normal_quantile(self._level) ** 2 / 2)
        return self._estimates.loglik - drop

    def _bounds(self, quantity: Quantity, on_extremes: Mask) -> Interval:
        target, ends = self._target(on_extremes), []
        starts = [*self._edge_maxima, self._inner_start, *self._rival_maxima]
        for sign, limit in zip((-1.0, 1.0), quantity.stretch, strict=True):
            values = [quantity.function(*each) for each in (self._estimates.params, *starts)]
            best = np.fmax.reduce(sign * np.array(values), axis=0)
            for start in starts:
                wanted = (best != sign * limit) & ~np.isnan(start).any(axis=0)
                best = np.fmax(best, sign * self._bound(quantity, sign, start, target, wanted))
            ends.append(sign * best)
        return ends[0], ends[1]

    def _bound(
        self, quantity: Quantity, sign: float, start: Floats, target: Floats, wanted: Mask
    ) -> Floats:
        """NaN where it is not wanted, or the quantity cannot move that way."""
        model, estimates = self._model, self._estimates
        free = model.free(start)
        way = sign * quantity.direction(start, free)
        wanted = wanted & (abs(model.moved(start, 0.1 * way) - start) > 0).any(axis=0)
        point = np.where(wanted, start, np.nan)
        if model.has_score and wanted.any():
            known = None
            if start is estimates.params and estimates.information is not None:
                known = Score(estimates.loglik, np.zeros(start.shape), -estimates.information)
            point, arrived = contour.extreme(
                model, point, free, target, lambda at: sign * quantity.direction(at, free), known
            )
            wanted &= ~arrived
        if not wanted.any():
            return quantity.function(*point)
        start = np.where(wanted, start, np.nan)
        position = refitting.outermost(quantity, sign, start, point, estimates.loglik, target)
        return np.where(
            wanted, quantity.stretch.inverse(sign * position), quantity.function(*point)
        )

    @cached_property
    def _rival_maxima(self) -> list[Floats]:
        """Points of the region from which a search may reach another of its lobes."""
        model, found = self._model, []
        small = self._estimates.ok & (model.informative < SMALL_SAMPLE)
        for row, parameter in enumerate(model.distribution.parameters):
            for value in parameter.rivals if small.any() and not model.held[row] else ():
                data = replace(model.summary(), fixed={**model.fixed, parameter.name: value})
                start = np.where(
                    small, model.with_fixed(next(model.distribution.starts(data))), np.nan
                )
                start[row] = value
                free = model.free(start)
                free[row] = False
                found += self._if_high(model.climb(model, start, free))
        return found

    def _if_high(self, ascent: Ascent) -> list[Floats]:
        """Its parameters, with NaN for a group in which they lie outside the region."""
        is_high = ascent.loglik > self._target()
        return [np.where(is_high, ascent.params, np.nan)] if is_high.any() else []

    @cached_property
    def _edge_maxima(self) -> list[Floats]:
        model, found = self._model, []
        for row, edge in model.edges():
            start = self._estimates.params.copy()
            start[row] = edge
            found += self._if_high(model.climb(model, start, model.free(start)))
        return found

    @cached_property
    def _inner_start(self) -> Floats:
        """The estimates, with any on an edge moved as far off it as half the drop allows."""
        model, start = self._model, self._estimates.params
        for row, edge in model.edges():
            if (on_edge := start[row] == edge).any():
                values = 1 / _OFF_EDGE if edge == np.inf else abs(edge - _OFF_EDGE)
                points = np.repeat(np.where(on_edge, start, np.nan)[:, None], len(values), axis=1)
                points[row] = values[:, None]
                is_high = model.logliks(points) > (self._estimates.loglik + self._target()) / 2
                farthest = np.maximum(is_high.cumprod(axis=0).sum(axis=0) - 1, 0)
                start = start.copy()
                start[row] = np.where(on_edge, values[farthest], start[row])
        return model.off_limits(start, (self._estimates.loglik + self._target()) / 2)
