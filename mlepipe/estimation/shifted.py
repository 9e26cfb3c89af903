"""The likelihood of a shifted family, which may rise without end as the shift nears a value.

The estimate is its highest interior maximum, found from a profile over the shift.
"""

import copy
from collections.abc import Sequence
from functools import partial
from typing import Self

import numpy as np

from mlepipe.arrays import Floats, Interval, Mask
from mlepipe.distributions.base import Distribution, Remarks, Start
from mlepipe.distributions.location_scale import LocationScale, ShapeScale
from mlepipe.distributions.shifted import Shifted
from mlepipe.estimation import row_scores
from mlepipe.estimation.differences import along_axes, stencil_steps
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.model import Maximum
from mlepipe.estimation.multistart import (
    MultistartLikelihood,
    Summing,
    WeightedSummary,
    in_batches,
    ranked_values,
)
from mlepipe.estimation.newton import Ascent, Score
from mlepipe.estimation.observations import log_probabilities
from mlepipe.estimation.thinning import ALL_KEPT
from mlepipe.statistics.block import Block
from mlepipe.statistics.extent import EXTENT
from mlepipe.statistics.sums import SumsAt

_SHIFTS, _PLAIN_PEAK = 36, 10_000  # from so many rows on, half as many shifts show the peak
_NEAREST, _FARTHEST = 1e-3, 300.0  # from the least value: in gaps to the next, and in deviations
_POWER_LAWS = "weibull", "gamma", "loglogistic", "burr"  # the CDF starts as x to their first shape
_WALL = 25.0  # the curvature that it adds to the log-likelihood


class _Capped(Shifted):
    """A step of the shift multiplies its distance from the least value, and so never passes it."""

    def __init__(self, positive: Distribution, least: Floats) -> None:
        super().__init__(positive)
        self.least = least

    def units(self, params: Floats) -> Floats:
        return np.concatenate([self.positive.units(params[:-1]), self.least - params[-1:]])

    def moved(self, params: Floats, step: Floats) -> Floats:
        shift = params[-1:] - (self.least - params[-1:]) * np.expm1(-step[-1:])
        return np.concatenate([self.positive.moved(params[:-1], step[:-1]), shift])


class ShiftedLikelihood(MultistartLikelihood):
    distribution: Shifted
    # Between the maximum and the spike, a profile is lowest this far below the least value. A wall
    # there keeps the search for confidence bounds out of the spike.
    _valley: Floats | float = 0.0
    _holds_shift = False
    _leans_left: Mask | bool = False
    _drift: Floats | float = 0.0  # by parameter: ±1 where it runs off with a falling shift

    @property
    def least(self) -> Floats:
        """The shift must stay below this."""
        if self.sample.binding.is_censored:
            return self.row_kinds().least_upper
        return self.sample[EXTENT].low

    def singularity(self) -> Floats | None:
        return np.full(self.least.shape, self.fixed.get("shift", self.least))

    def score_over(self, summing: Summing, params: Floats, informative: Floats) -> Score:
        """The shift is measured in its unit, along a straight line."""
        family, size = self.distribution, len(params) - self._holds_shift
        unit = family.units(params)[-1]
        if row_scores.is_derived(family.positive, self.sample.binding):
            terms, points = partial(_by_hand, family.positive, size), np.vstack([params, unit])
        else:
            steps = np.zeros((len(params), stencil_steps(size).shape[1], 1))
            steps[:size, :, 0] = stencil_steps(size)
            own = family.positive.moved(params[:-1, None], steps[:-1])
            rest = np.broadcast_arrays(params[-1], unit, family.spread(params), steps[-1])
            terms, points = partial(_by_differences, family, size), np.concatenate([own, rest])
        sums = summing(SumsAt(terms, points, split=self.observations.pooled_ranges))
        gradient, hessian = np.zeros(params.shape), np.zeros((len(params), *params.shape))
        gradient[:size], (i, j) = sums[1 : size + 1], row_scores.upper_triangle(size)
        hessian[i, j] = hessian[j, i] = sums[size + 1 :]
        return Score(sums[0], gradient, hessian)

    def score(self, params: Floats) -> Score:
        (loglik, gradient, hessian), gap = super().score(params), self.least - params[-1]
        hessian[-1, -1] -= gradient[-1]
        depth = np.fmax(np.log(self._valley / gap), 0)
        gradient[-1] -= 2 * _WALL * depth
        hessian[-1, -1] -= 2 * _WALL * (depth > 0)
        return Score(loglik - _WALL * depth**2, gradient, hessian)

    def maximize(self) -> Maximum:
        self.distribution = _Capped(self.distribution.positive, self.least)
        return super().maximize()

    def of_group(self, group: int) -> Self:
        model = super().of_group(group)
        model.distribution = _Capped(self.distribution.positive, self.least[[group]])
        return model

    def search(self) -> Ascent:
        groups, scan = np.arange(len(self.n)), self._scan()
        if "shift" in self.fixed:
            return self.on_edges(self.polished(scan.params[:, 0]))
        heights = np.where(np.isfinite(scan.loglik), scan.loglik, -np.inf)
        rises = np.diff(heights, axis=0)  # away from the least value
        self.fails_on_rows_too = self._leans_left = rises[-4:].sum(axis=0) > 0
        change = scan.params[:, -1] - scan.params[:, -4]
        self._drift = np.sign(change) * (abs(change) > 0.02 * abs(scan.params[:, -1]))
        is_peak = (rises[:-1] > 0) & (rises[1:] <= 0)
        # A maximum too slight to show between the shifts would lie where the profile is flattest.
        slopes = np.nan_to_num(abs(rises), nan=np.inf)
        is_lull = (slopes[1:-1] < slopes[:-2]) & (slopes[1:-1] <= slopes[2:])
        is_lull = np.append(is_lull, [self._leans_left & (self.n > ALL_KEPT)], axis=0)
        peak = np.where(is_peak, heights[1:-1], -np.inf).argmax(axis=0)
        place = 1 + np.where(is_peak.any(axis=0), peak, is_lull.argmax(axis=0))
        wanted = self.ok & (is_peak | is_lull).any(axis=0)
        start = np.where(wanted, scan.params[:, place, groups], np.nan)
        found = self.on_edges(self.polished(start))

        gaps = self.least - scan.params[-1]
        nearer = np.where(gaps < self.least - found.params[-1], heights, np.inf)
        self._valley = np.where(
            np.isfinite(nearer).any(axis=0), gaps[nearer.argmin(axis=0), groups], 0
        )
        return found

    def _scan(self) -> Ascent:
        """The best other parameters for each of many shifts, the nearest to the values first."""
        rows = self.thinned()
        values, weights = ranked_values(rows)
        whole = WeightedSummary(values, weights, {}, np.ones(len(self.n)))
        if "shift" in self.fixed:
            shifts = np.full((1, len(self.n)), self.fixed["shift"])
        else:
            excess = values - self.least
            nearest = _NEAREST * np.fmin(
                excess.min(axis=0, where=excess > 0, initial=np.inf), whole.sd
            )
            ends = np.log([np.fmax(nearest, 1e-12 * abs(self.least)), _FARTHEST * whole.sd])
            count = _SHIFTS if self.n[self.ok].min() < _PLAIN_PEAK else _SHIFTS // 2
            shifts = self.least - np.exp(np.linspace(ends[0], ends[1], count))
        starts = self.with_fixed(in_batches(self._start_above, values, weights, shifts, whole.sd))
        plain = copy.copy(self)  # its trials are no groups of the sample
        plain.distribution, plain._holds_shift = Shifted(self.distribution.positive), True
        return plain.trials(rows, starts, np.arange(len(starts))[:, None] < len(starts) - 1)

    def _start_above(self, values: Floats, weights: Floats, shifts: Floats, sd: Floats) -> Start:
        excess = values[:, None] - shifts
        data = WeightedSummary(excess, weights[:, None] * (excess > 0), self.fixed, sd)
        return [*next(self.distribution.positive.starts(data)), shifts]

    def require_convergence(self, ascent: Ascent) -> None:
        if "shift" in self.fixed:
            return super().require_convergence(ascent)
        self.no_maximum(
            ~ascent.converged & self._leans_left,
            "the likelihood has no interior maximum, but keeps rising as the shift falls, because "
            "the values lean too little to the right. Try normal or gumbel_min, or hold the shift",
        )
        self.no_maximum(
            ~ascent.converged,
            "the likelihood has no interior maximum, but rises without end as the shift nears the "
            "least value, as it does where the density is highest at its start. Leave out "
            "shifted=True, or hold shift fixed",
        )

    def remarks(self, params: Floats) -> Remarks:
        yield from super().remarks(params)
        if self.distribution.positive.name in _POWER_LAWS and "shift" not in self.fixed:
            note = "The density starts steeply, so the shift's standard error understates its "
            yield params[0] < 2, note + "uncertainty. Its interval does not rest on that."

    def intervals(self, estimates: Estimates, level: float) -> Interval:
        lower, upper = super().intervals(estimates, level)
        upper[-1] = np.where(upper[-1] > self.least - self._valley, self.least, upper[-1])
        # Rounding ends a search along that ridge, but the ridge goes on.
        is_endless = lower[-1] < self.least - _FARTHEST * self.distribution.spread(estimates.params)
        drift = np.where(is_endless & ~self.held, self._drift, 0)
        ends = np.array([(p.lower, p.upper) for p in self.distribution.parameters])
        return np.where(drift < 0, ends[:, :1], lower), np.where(drift > 0, ends[:, 1:], upper)


def _by_hand(family: Distribution, size: int, part: Block, *params: Floats) -> Sequence[Floats]:
    """As `row_scores` has the terms. A step of log(x − shift) is one of the location, reversed."""
    assert isinstance(family, LocationScale)
    *own, shift, unit = params
    y, is_exact = part.x - shift, part.lower is None
    terms = row_scores.by_hand(family, part.replace(x=y), np.array(own))
    value, first, second, first_bend, cross, second_bend = terms
    if size > len(own):
        pace, width = unit / y, family.spread(*own)
        is_second = isinstance(family, ShapeScale)
        slope, *bends = (second, cross, second_bend) if is_second else (first, first_bend, cross)
        slope, (by_first, by_second) = slope / width + is_exact, (b * (pace / width) for b in bends)
        bend = pace * ((by_second if is_second else by_first) / width + pace * slope)
        slopes = first, second, pace * slope
        terms = np.array(
            [value, *slopes, first_bend, cross, by_first, second_bend, by_second, bend]
        )
    terms[:, y <= 0] = -np.inf if is_exact else 0.0
    return list(terms)


def _by_differences(family: Shifted, size: int, part: Block, *points: Floats) -> Sequence[Floats]:
    """A row near the shift gets a shorter step."""
    *own, shift, unit, spread, steps = points
    ends = {name: getattr(part, name) for name in ("x", "lower", "upper")}
    ends = {name: end - shift[0] for name, end in ends.items() if end is not None}
    reach = np.min([abs(end) for end in ends.values()], axis=0).clip(1e-100 * spread[0], spread[0])
    values = log_probabilities(family, part.replace(**ends), *own, steps * reach)
    slopes, bends = along_axes(values[1:] - values[0], size)
    for by_shift in (slopes[-1], bends[-1], bends[:, -1]) if size > len(own) else ():
        by_shift *= unit[0] / reach
    return [values[0], *slopes, *bends[row_scores.upper_triangle(size)]]
