"""The likelihood of any distribution for any observations, and its maximum."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from mlepipe.arrays import Floats, Interval, Mask, Numbers
from mlepipe.distributions.base import Distribution, Start
from mlepipe.distributions.limits import Limit
from mlepipe.estimation.column_model import ColumnModel
from mlepipe.estimation.differences import differentiate_finely, fineness_within, relative_to_first
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.model import Maximum
from mlepipe.estimation.newton import Ascent, Score, ascend, invert
from mlepipe.estimation.observations import log_probabilities
from mlepipe.estimation.profile import Profile
from mlepipe.estimation.questions import Question
from mlepipe.estimation.summary import SampleSummary
from mlepipe.sources.base import Binding
from mlepipe.sources.sample import Sample
from mlepipe.statistics.block import Block
from mlepipe.statistics.extent import EXTENT
from mlepipe.statistics.sums import RowTerms, SumsAt

# For each row: a likelihood that promises less than this from a long step has levelled off, and
# one with less information in some direction is flat but for rounding.
LEVEL, _FLAT = 1e-9, 1e-8
_OFF_EDGE = 10.0 ** np.arange(-15, 0)[:, None]


class Likelihood(ColumnModel):
    """Derivatives come from differences. Subclasses know faster ways for some observations."""

    settings: ClassVar[tuple[str, ...]] = ()  # keywords of the constructor that users may give
    needs_rows = False  # whether a sketch cannot stand for them
    warm_start: Floats | None = None  # estimates from which to climb, instead of searching
    fails_on_rows_too: Mask | bool = False  # where a search that failed on a sketch may stand
    has_score = True  # whether derivatives are a guide to the shape of the likelihood
    found: Ascent | None = None  # kept by a search that its sketch's result would shorten
    on_sketch: Ascent | None = None  # what was found there, if these are its rows

    @classmethod
    def suits(cls, binding: Binding) -> bool:
        return True

    @property
    def chosen_settings(self) -> dict[str, Any]:
        """What makes the same estimator for another sample."""
        return {name: getattr(self, name) for name in self.settings}

    def like(self, sample: Sample) -> Self:
        model = type(self)(self.distribution, sample, self.fixed, **self.chosen_settings)
        if self.sample.is_sketched and sample is self.sample.rows:
            model.on_sketch = self.found
        return model

    def singularity(self) -> Floats | None:
        """By group, the value near which the likelihood varies fastest, if that is not 0."""
        return None

    def sketch_doubt(self, estimates: Estimates) -> Floats:
        """By group, an error of the log-likelihood that a sketch's two rules might not show."""
        return 0 * self.n

    # The surface.

    def logliks(self, points: Floats) -> Floats:
        """At several points in one pass. They are indexed by parameter, point and group."""
        return self.sums_at(partial(log_probabilities, self.distribution), points)

    def highest(self, points: Floats) -> tuple[Floats, Floats, np.ndarray]:
        """Each group's most likely point, its log-likelihood, and its place among the points."""
        heights = np.where(np.isnan(points).any(axis=0), np.nan, self.logliks(points))
        heights, groups = np.fmax(heights, -np.inf), np.arange(len(self.n))
        best = heights.argmax(axis=0)
        return points[:, best, groups], heights[best, groups], best

    def loglik_at(self, params: Floats) -> Floats:
        loglik = self.logliks(params[:, None])[0]
        return np.where(np.isnan(loglik), -np.inf, loglik)

    def sums_at(self, terms: RowTerms, points: Floats) -> Floats:
        return self.sample[
            SumsAt(terms, points, self.support.whole, self.observations.pooled_parts)
        ]

    def score(self, params: Floats) -> Score:
        return self.score_by_differences(params, ~self.held[:, 0])

    def scores(self, points: Floats) -> Score:
        """At several points, as `logliks` takes them. NaN at those that no group has."""
        size, shape = len(points), points.shape[1:]
        found = Score(*(np.full((size,) * axes + shape, np.nan) for axes in range(3)))
        for place in np.flatnonzero(~np.all(np.isnan(points).any(axis=0), axis=1)):
            for whole, own in zip(found, self.score(points[:, place].copy()), strict=True):
                whole[..., place, :] = own
        return found

    def score_by_differences(self, params: Floats, varied: Mask) -> Score:
        terms = partial(_changes, self.distribution)

        def changes(steps: Floats) -> Floats:
            return self.sums_at(terms, self.distribution.moved(params[:, None], steps))

        return differentiate_finely(changes, varied, self.informative, self.fineness(params))

    def fineness(self, params: Floats) -> Numbers:
        """The share of the usual step with which differences are taken."""
        if not self.distribution.has_moving_end:
            return 1.0
        extent = self.sample[EXTENT]
        return fineness_within(self.distribution.clearance(params, extent.low, extent.high))

    def moved(self, params: Floats, step: Floats) -> Floats:
        return self.distribution.moved(params, step)

    @property
    def held(self) -> Mask:
        return np.array([name in self.fixed for name in self.names], bool)[:, None]

    def at_ends(self, params: Floats) -> Mask:
        """The ends of the support that lie on the data's extreme. No curvature describes them."""
        return np.array([p.end is not None for p in self.distribution.parameters], bool)[:, None]

    def on_limits(self, params: Floats) -> Mask:
        """The parameters that a limit or a bound holds. No curvature describes them either."""
        return np.zeros(params.shape, bool)

    def off_limits(self, params: Floats, least: Floats) -> Floats:
        """The parameters, as far from any edge or limit that they lie on as keeps the
        log-likelihood above `least`."""
        for row, edge in self.edges():
            if (on_edge := params[row] == edge).any():
                parameter = self.distribution.parameters[row]
                offsets = _OFF_EDGE * min(max(abs(edge), 1), parameter.upper - parameter.lower)
                values = edge + (offsets if edge == parameter.lower else -offsets)
                points = np.repeat(np.where(on_edge, params, np.nan)[:, None], len(values), axis=1)
                points[row] = 1 / _OFF_EDGE if edge == np.inf else values
                params = np.where(on_edge, self.last_above(points, least), params)
        return params

    def last_above(self, points: Floats, least: Floats) -> Floats:
        """Each group's last point before the log-likelihood falls to `least`, or else its first."""
        last = (self.logliks(points) > least).cumprod(axis=0).sum(axis=0) - 1
        return points[:, np.maximum(last, 0), np.arange(len(self.n))]

    def is_astray(self, params: Floats) -> Mask:
        """Where no search should go on: next to a limit, which has its own, or in a spike."""
        return np.zeros(params.shape[1:], bool)

    def rival_maxima(self, loglik: Floats, wanted: Mask) -> Iterator[Floats]:
        """Points near other maxima than the one of this height, which a small sample may have."""
        for row, parameter in enumerate(self.distribution.parameters):
            for value in () if self.held[row] else parameter.rivals:
                data = replace(self.summary(), fixed={**self.fixed, parameter.name: value})
                start = self.with_fixed(next(self.distribution.starts(data)))
                start[row] = np.where(wanted, value, np.nan)
                free = self.free(start)
                free[row] = False
                yield self.climb(start, free).params

    def limit_fits(self, least: Floats) -> "list[tuple[Limit, Estimates[Likelihood]]]":
        """Of each limit, in the groups where its log-likelihood may exceed `least`."""
        return []

    def regular(self, params: Floats) -> Mask:
        """The parameters that are neither fixed, nor on an edge, nor on the data's extreme."""
        inside = np.isfinite(np.log(self.distribution.units(params)))
        return inside & ~(self.held | self.at_ends(params) | self.on_limits(params))

    def free(self, params: Floats) -> Mask:
        """The parameters that `climb` may move."""
        return self.regular(params)

    def edges(self) -> Iterator[tuple[int, float]]:
        """Each free parameter's row, with each end of its range that it can reach."""
        for row, parameter in enumerate(self.distribution.parameters):
            if parameter.name not in self.fixed:
                yield from ((row, edge) for edge in parameter.edges)

    # The search.

    def maximize(self) -> Maximum:
        self.require_spread()
        if self.warm_start is not None:
            return self.accept(self.ascent_from(list(self.warm_start), self.ok))
        return self.accept(self.search())

    def search(self) -> Ascent:
        """The highest of the first maximum found inside the range, and those on its edges."""
        starts = self.distribution.starts(self.summary())
        best = self.ascent_from(first := next(starts), self.ok)
        while (lost := self.ok & ~best.settled).any() and (start := next(starts, None)):
            again = self.ascent_from(start, lost)
            best = best.replaced(lost & (again.converged | (again.loglik > best.loglik)), again)
        for row, edge in self.edges():
            on_edge = self.ascent_from([*first[:row], edge, *first[row + 1 :]], self.ok)
            allowance = LEVEL * self.informative * ~best.converged
            is_higher = on_edge.converged & (on_edge.loglik >= best.loglik - allowance)
            best = best.replaced(is_higher, on_edge)
        return best

    def summary(self) -> SampleSummary:
        sample = self.sample
        has_zeros = self.support.has_atom or sample.binding.is_censored
        if has_zeros and self.support.lower == 0 and not self.support.whole:
            sample = sample.rebound(without_zeros=True) if sample[EXTENT].zeros.any() else sample
        return SampleSummary(sample, self.fixed, self.n, self.ok)

    def with_fixed(self, values: Start) -> Floats:
        params = np.empty((len(values), *np.broadcast(self.n, *values).shape))
        for row, name in enumerate(self.names):
            params[row] = self.fixed.get(name, values[row])
        return params

    def ascent_from(self, start: Start, groups: Mask) -> Ascent:
        """A parameter that starts on an edge stays there."""
        params = np.where(groups, self.with_fixed(start), np.nan)
        ascent = self.climb(params, self.free(params))
        return ascent if self.sample.binding.is_complete else self.unless_flat(ascent)

    def climb(self, start: Floats, free: Mask) -> Ascent:
        """To the nearest maximum in the `free` coordinates."""
        return ascend(self, start, free, level=LEVEL)

    def unless_flat(self, ascent: Ascent) -> Ascent:
        """Rounding can make a ridge look like a peak."""
        local, definite = invert(ascent.information, self.regular(ascent.params))
        spread = np.diagonal(local).max(axis=1) * np.maximum(self.informative, 100)
        flat = ascent.converged & ~(definite & (spread < 1 / _FLAT))
        return ascent._replace(converged=ascent.converged & ~flat)

    def require_convergence(self, ascent: Ascent) -> None:
        if self.n_free:
            self.no_maximum(~ascent.converged, _why_no_maximum(self.sample.binding))

    def accept(self, ascent: Ascent) -> Maximum:
        self.require_convergence(ascent)
        return self.maximum(ascent.params, ascent.loglik, ascent.information)

    def maximum(self, params: Floats, loglik: Floats, information: Floats) -> Maximum:
        units, local = self._local_covariance(params, information)
        return Maximum(params, units * np.sqrt(np.diagonal(local).T), loglik, information)

    # Uncertainty.

    def _local_covariance(self, params: Floats, information: Floats) -> tuple[Floats, Floats]:
        units = self.distribution.units(params)
        excluded = self.held | self.at_ends(params) | self.on_limits(params) | np.isinf(units)
        return np.where(excluded, np.nan, units), invert(information, ~excluded & (units > 0))[0]

    def covariance(self, estimates: Estimates) -> Floats:
        assert estimates.information is not None
        units, local = self._local_covariance(estimates.params, estimates.information)
        return units * local * units[:, None]

    def standing_for(self, model: "Likelihood", estimates: Estimates) -> "Likelihood":
        """What gives the bounds of a larger model that is built on this one."""
        return model

    def exact_interval(self, name: str, params: Floats, level: float) -> Interval | None:
        """An interval from a pivot, where one exists. The others come from the profile."""
        return None

    def exact_bounds(self, question: Question, params: Floats, level: float) -> Interval | None:
        """The same for the `smooth` form of a question, with several free parameters. Groups that
        get NaN are left to the profile."""
        return None

    def intervals(self, estimates: Estimates, level: float) -> Interval:
        lower, upper = np.full((2, *estimates.params.shape), np.nan)
        profile = Profile(estimates, level)
        for row, name in enumerate(self.names):
            if name not in self.fixed:
                exact = self.exact_interval(name, estimates.params, level)
                lower[row], upper[row] = exact or profile.of_parameter(row)
        return lower, upper


def _changes(distribution: Distribution, part: Block, *params: Floats) -> Floats:
    return relative_to_first(log_probabilities(distribution, part, *params))


def _why_no_maximum(binding: Binding) -> str:
    advice = "Try a family with fewer parameters, or hold one fixed"
    if binding.is_truncated:
        return (
            "the truncated values show too little of the distribution to tell how much of it was "
            f"cut off, and the likelihood runs to the edge of the parameters' range. {advice}"
        )
    if binding.is_censored:
        return (
            "the censored rows leave too much open, and the likelihood is level or keeps rising "
            f"towards the edge of the parameters' range. {advice}"
        )
    return f"the likelihood keeps rising towards the edge of the parameters' range. {advice}"
