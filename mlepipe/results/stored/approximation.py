"""What stands in for a likelihood whose rows are gone: a normal law of the estimates.

It is normal in local coordinates, such as the log of a scale, so bounds stay in their range.
"""

import itertools
from functools import partial

import numpy as np

from mlepipe.arrays import Floats, Interval, Mask
from mlepipe.estimation.ellipsoid import extreme_on_ellipsoid
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.estimation.newton import invert
from mlepipe.estimation.pivots import normal_quantile
from mlepipe.estimation.questions import Question

STORED_LEVEL = 0.95
_VAGUE = 1.0  # a standard error, in local units


class NormalApproximation(Likelihood):
    censored: Floats  # set with `n`

    def __init__(
        self,
        model: Likelihood,
        params: Floats,
        se: Floats,
        correlation: Floats,
        ends: Floats | None,
    ) -> None:
        """`ends` are the profile's at `STORED_LEVEL`, by parameter, side and group."""
        super().__init__(model.distribution, model.sample, model.fixed)
        self.refined = model.refined
        self._params, self._ends, self._n_free = params, ends, model.n_free
        deviations = se / self.distribution.units(params)
        self._regular: Mask = np.isfinite(np.log(deviations)) & ~self.held
        if ends is not None:  # a t's df of 500 ± 20,000 is as good as on its edge
            self._regular &= ~(self._has_edges & (deviations > _VAGUE))
        self._deviations = np.where(self._regular, deviations, 0.0)
        both = self._regular & self._regular[:, None]
        self._local = np.where(both, self._deviations * correlation * self._deviations[:, None], 0)
        if not np.isfinite(self._local).all():
            raise ValueError("a correlation is missing")

    @property
    def n_free(self) -> int | np.ndarray:
        return self._n_free

    @property
    def information(self) -> Floats:
        return invert(self._local, self._regular)[0]

    def standing_for(self, model: Likelihood, estimates: Estimates) -> Likelihood:
        assert estimates.information is not None
        local = invert(estimates.information, model.regular(estimates.params))[0]
        deviations = np.sqrt(np.diagonal(local).T)
        with np.errstate(all="ignore"):
            correlation = local / deviations / deviations[:, None]
            return NormalApproximation(model, estimates.params, estimates.se, correlation, None)

    def regular(self, params: Floats) -> Mask:
        return self._regular

    @property
    def _on_boundary(self) -> Mask:
        return ~(self._regular | self.held | np.isnan(self._params))

    @property
    def _is_stand_in(self) -> Mask:
        """The parameters of a fit on a limit cannot leave it one at a time."""
        return self.distribution.on_limits(self._params) & ~self._has_edges

    @property
    def _has_edges(self) -> Mask:
        return np.array([[bool(each.edges)] for each in self.distribution.parameters])

    def caveats(self, level: float, joint: bool) -> list[str]:
        """For intervals at this level. A `joint` one rests on all parameters at once."""
        if not self.n_free or (self._is_stored(level) and not (joint and self.n_free > 1)):
            return []
        notes = [
            "A stored fit has no rows to profile the likelihood with, so these intervals come from "
            "its covariance, by the normal approximation."
        ]
        if joint and self._is_stand_in.any():
            return [*notes, "They take the limit that the fit has reached as known."]
        for name in itertools.compress(self.names, map(np.any, self._on_boundary)):
            notes.append(
                f"{name} lies on a boundary or close to one, so its range is scaled from its "
                "stored 95% interval."
            )
        return notes

    def _is_stored(self, level: float) -> bool:
        return level == STORED_LEVEL and self._ends is not None

    def intervals(self, estimates: Estimates | None, level: float) -> Interval:
        best = self._params[:, None]
        stored = np.nan * np.hstack([best, best]) if self._ends is None else self._ends
        if not self._is_stored(level):
            step = normal_quantile(level) * self._deviations[:, None] * [[-1], [1]]
            ends = np.where(self._regular[:, None], self._alone(step), self._scaled(stored, level))
            stored = np.where(self.held[:, None], np.nan, ends)
        return stored[:, 0], stored[:, 1]

    def _alone(self, step: Floats) -> Floats:
        """Each parameter after its own step. A mixture's shares would else be made to sum to 1."""
        family, best = self.distribution, self._params[:, None]
        ends = self._at(best, step)
        for row, parameter in enumerate(family.parameters):
            if parameter.is_tied:
                ends[row] = parameter.moved(best[row], step[row], 1.0)
        return ends

    def _scaled(self, ends: Floats, level: float) -> Floats:
        """From a boundary the log-likelihood may fall linearly or as a square: takes the wider."""
        ratio, best = normal_quantile(level) / normal_quantile(STORED_LEVEL), self._params[:, None]
        factor = max(ratio, ratio**2)
        scaled = np.where(np.isinf(best), ends / factor, best + factor * (ends - best))
        return np.clip(scaled, *self._limits)

    @property
    def _limits(self) -> Floats:
        return np.array([(p.lower, p.upper) for p in self.distribution.parameters]).T[
            ..., None, None
        ]

    def _at(self, params: Floats, step: Floats) -> Floats:
        """By parameter, point and group. One that may not step below its range stops at the end."""
        moved = np.fmax(self.distribution.moved_far(params, step), self._limits[0])
        follows = self._regular | self._is_stand_in.any(axis=0)
        return np.where((follows & ~self.held)[:, None], moved, params)

    def exact_interval(self, name: str, params: Floats, level: float) -> Interval:
        lower, upper = self.intervals(None, level)
        return lower[self.names.index(name)], upper[self.names.index(name)]

    def exact_bounds(self, question: Question, params: Floats, level: float) -> Interval:
        """Over the confidence ellipsoid, with any boundary parameter at either of its ends."""
        is_varied = self._on_boundary & ~self._is_stand_in
        ends = np.where(is_varied, self.intervals(None, level), params)
        sides = ((0, 1) if row.any() else (0,) for row in is_varied)
        stretch, rows = question.stretch(self.distribution), np.arange(len(params))

        def around(corner: tuple[int, ...], steps: Floats) -> Floats:
            centre = ends[np.array(corner), rows][:, None]
            return question.smooth(self.distribution, *self._at(centre, steps))

        reach = normal_quantile(level)
        found = np.array(
            [
                extreme_on_ellipsoid(partial(around, corner), self._local, reach, sign)
                for corner in itertools.product(*sides)
                for sign in (-1, 1)
            ]
        )
        is_undefined = np.isnan(found).any(axis=0)
        lower = np.where(is_undefined, stretch.lower, found.min(axis=0))
        return lower, np.where(is_undefined, stretch.upper, found.max(axis=0))
