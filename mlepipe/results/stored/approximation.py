"""What stands in for a likelihood whose rows are gone: a normal law of the estimates.

It is normal in local coordinates, such as the log of a scale, so bounds stay in their range.
"""

import itertools
from collections.abc import Callable
from functools import partial

import numpy as np

from mlepipe.arrays import Floats, Interval, Mask
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.estimation.newton import invert
from mlepipe.estimation.pivots import normal_quantile

STORED_LEVEL = 0.95
_STEPS, _NUDGE = 12, 1e-3


class NormalApproximation(Likelihood):
    def __init__(
        self,
        model: Likelihood,
        params: Floats,
        se: Floats,
        correlation: Floats,
        ends: Floats | None,
    ) -> None:
        """`ends` are the profile's at `STORED_LEVEL`, by parameter and side."""
        super().__init__(model.distribution, model.sample, model.fixed)
        self._params, self._ends = params, ends
        deviations = se / self.distribution.units(params)
        self._regular: Mask = np.isfinite(np.log(deviations)) & ~self.held
        self._deviations = np.where(self._regular, deviations, 0.0)
        both = self._regular & self._regular.T
        self._local = np.where(both, self._deviations * correlation * self._deviations.T, 0.0)
        if not np.isfinite(self._local).all():
            raise ValueError("a correlation is missing")

    @property
    def information(self) -> Floats:
        return invert(self._local[..., None], self._regular)[0]

    def regular(self, params: Floats) -> Mask:
        return self._regular

    def caveats(self, level: float, joint: bool) -> list[str]:
        """For intervals at this level. A `joint` one rests on all parameters at once."""
        if not self.n_free or (self._is_stored(level) and not (joint and self.n_free > 1)):
            return []
        notes = [
            "A stored fit has no rows to profile the likelihood with, so these intervals come from "
            "its covariance, by the normal approximation."
        ]
        for name in itertools.compress(self.names, ~(self._regular | self.held)):
            notes.append(
                f"{name} lies on a boundary and has no standard error, so its range is scaled from "
                "its stored 95% interval."
            )
        return notes

    def _is_stored(self, level: float) -> bool:
        return level == STORED_LEVEL and self._ends is not None

    def intervals(self, estimates: Estimates | None, level: float) -> Interval:
        stored = np.full((len(self.names), 2), np.nan) if self._ends is None else self._ends
        if not self._is_stored(level):
            step = normal_quantile(level) * self._deviations * [-1, 1]
            ends = self._at(self._params, step)
            for row, parameter in enumerate(self.distribution.parameters):
                if parameter.is_tied:  # steps of all the shares at once would cancel
                    ends[row] = parameter.moved(self._params[row], step[row], 1.0)
            ends = np.where(self._regular, ends, self._scaled(stored, level))
            stored = np.where(self.held, np.nan, ends)
        return stored[:, :1], stored[:, 1:]

    def _scaled(self, ends: Floats, level: float) -> Floats:
        """From a boundary the log-likelihood may fall linearly or as a square: takes the wider."""
        ratio, best = normal_quantile(level) / normal_quantile(STORED_LEVEL), self._params
        factor = max(ratio, ratio**2)
        scaled = np.where(np.isinf(best), ends / factor, best + factor * (ends - best))
        return np.clip(scaled, *self._limits)

    @property
    def _limits(self) -> Floats:
        return np.array([(p.lower, p.upper) for p in self.distribution.parameters]).T[..., None]

    def _at(self, params: Floats, step: Floats) -> Floats:
        """A parameter that may not step below its range, as a GEV's shape, stops at the end."""
        moved = np.fmax(self.distribution.moved(params, step), self._limits[0])
        return np.where(self._regular, moved, params)

    def exact_interval(self, name: str, params: Floats, level: float) -> Interval:
        lower, upper = self.intervals(None, level)
        return lower[self.names.index(name)], upper[self.names.index(name)]

    def exact_quantile_interval(self, q: float, params: Floats, level: float) -> Interval:
        """Over the confidence ellipsoid, with any boundary parameter at either of its ends."""
        ends = np.where(self._regular | self.held, params, np.hstack(self.intervals(None, level)))
        quantile = partial(self.distribution.ppf, np.array(q))
        found = [
            self._extreme(quantile, np.array(corner)[:, None], side * normal_quantile(level))
            for corner in itertools.product(*map(np.unique, ends))
            for side in (-1, 1)
        ]
        return np.min(found, keepdims=True), np.max(found, keepdims=True)

    def _extreme(self, function: Callable[..., Floats], centre: Floats, reach: float) -> float:
        """Each step goes to the point of the ellipsoid that lies farthest along the slope."""
        variances, axes = np.linalg.eigh(self._local)
        root = axes * np.sqrt(np.maximum(variances, 0))
        nudges = _NUDGE * np.hstack([np.zeros(centre.shape), np.eye(len(root)), -np.eye(len(root))])
        point, values = np.zeros(centre.shape), []
        for _ in range(_STEPS):
            heights = function(*self._at(centre, root @ (point + nudges)))
            values.append(heights[0])
            slope = np.subtract(*np.split(heights[1:], 2))
            if not 0 < (size := np.hypot.reduce(slope)) < np.inf:
                break
            point = reach * (slope / size)[:, None]
        return float(np.max(values) if reach > 0 else np.min(values))
