"""Likelihoods with a kink or a jump wherever a parameter meets a value of the data.

Newton's method cannot settle on a kink. These kinks lie along the axes, so a search along one
parameter at a time does.
"""

from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np

from mlepipe.arrays import Floats, Mask
from mlepipe.distributions.base import Distribution, Remarks, Start
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.estimation.newton import Ascent
from mlepipe.estimation.observations import Observations, log_probabilities
from mlepipe.estimation.tally import Tally
from mlepipe.sources.order import observed_quantiles
from mlepipe.sources.sample import Sample
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block
from mlepipe.statistics.sums import SumsAt

_PROBES = np.array([0.0, -1, 1, -2, 2, -3, 3, -4, 4])  # of equal ones, the first is taken
_FINEST, _NEAR, _FARTHEST = 1e-11, 1e-8, 1e4  # local steps
_CYCLES, _PASSES, _KINKS = 40, 60, 40
_SLOPE_STEP, _PARABOLA = 1e-6, 1e-3


class KinkedLikelihood(Likelihood):
    has_score = False

    def __init__(
        self, distribution: Distribution, sample: Sample, fixed: Mapping[str, Any]
    ) -> None:
        super().__init__(distribution, sample, fixed)
        # Its errors come from each row's own slope, and a sketch keeps rows and windows apart.
        self.needs_rows = self.needs_rows or sample.binding.has_own_windows

    def tally(self) -> Statistic | None:
        return Tally(self.observations)

    def _limits(self) -> Iterator[tuple[int, np.ufunc, Floats]]:
        """The support may not end inside the data."""
        for row, parameter in enumerate(self.distribution.parameters):
            if parameter.end and parameter.name not in self.fixed:
                kinds = self.row_kinds()
                if parameter.end == "lower":
                    yield row, np.minimum, kinds.least_upper
                else:
                    yield row, np.maximum, kinds.greatest_lower

    def moved(self, params: Floats, step: Floats) -> Floats:
        moved = super().moved(params, step)
        for row, nearer, limit in self._limits():
            moved[row] = nearer(moved[row], limit)
        return moved

    def at_ends(self, params: Floats) -> Mask:
        found = np.zeros(params.shape, bool)
        for row, _, limit in self._limits():
            found[row] = params[row] == limit
        return found

    def free(self, params: Floats) -> Mask:
        return self.regular(params) | self.at_ends(params)

    def ascent_from(self, start: Start, groups: Mask) -> Ascent:
        params = np.where(groups, self.with_fixed(start), np.nan)
        # Under truncation the likelihood may be level up to a short rise before the limit.
        for row, _, limit in self._limits():
            points = np.stack([params, params], axis=1)
            points[row, 0] = limit
            params = self.highest(points)[0]
        ascent = self.climb(params, self.free(params))
        for row, _ in self._kinks:
            ascent = self.over_nearby_kinks(ascent, row, _KINKS)
        return self.unless_flat(ascent._replace(information=self._information(ascent.params)))

    def over_nearby_kinks(self, ascent: Ascent, row: int, count: int) -> Ascent:
        """The next values may be higher maxima, once the other parameters have followed."""
        free, last = self.free(ascent.params), np.maximum(self.n[:, None] - 1, 1)
        working = ascent.converged & free[row]
        smooth = np.array([not each.kinked for each in self.distribution.parameters])
        while working.any():
            rank = self.sample[SumsAt(is_below, ascent.params[[row]])][0]
            first = np.clip(rank[:, None] - count // 2, 0, np.maximum(last + 1 - count, 0))
            ranks = np.minimum(first + np.arange(count), last)
            points = np.repeat(ascent.params[:, None], count, axis=1)
            points[row] = observed_quantiles(self.sample, ranks / last, working)
            for axis in np.eye(len(free))[smooth, :, None, None]:
                points = self._at_top_of_parabola(points, _PARABOLA * axis * free[:, None])
            start, height, _ = self.highest(np.where(self.is_spike(points), np.nan, points))
            working &= height > ascent.loglik + 1e-12 * self.n
            found = self.climb(np.where(working, start, np.nan), free)
            working &= found.converged & ~self.is_spike(found.params)
            ascent = ascent.replaced(working, found)
        return ascent

    def is_spike(self, params: Floats) -> Mask:
        return np.zeros(params.shape[1:], bool)

    def _at_top_of_parabola(self, points: Floats, step: Floats) -> Floats:
        back, here, ahead = (self.logliks(self.moved(points, way * step)) for way in (-1, 0, 1))
        steps = np.nan_to_num((ahead - back) / (4 * here - 2 * ahead - 2 * back))
        return self.moved(points, steps.clip(-500, 500) * step)

    def climb(self, start: Floats, free: Mask) -> Ascent:
        """Along each axis in turn, and then along the way that they went together."""
        params, loglik = start, self.loglik_at(start)
        working = np.isnan(start).sum(axis=0) == 0
        way: Floats = np.zeros(start.shape)
        for cycle in range(_CYCLES):
            before = loglik
            for row, values in self._kinks:
                params, loglik = self._best_kink(
                    params, loglik, row, np.where(free[row] & working, values, np.nan)
                )
            for axis in np.eye(len(start))[..., None]:
                params, loglik, step = self._line_search(params, loglik, axis * (free & working))
                way += step
            if cycle:
                params, loglik, way = self._line_search(params, loglik, way * working)
            else:
                way[:] = 0
            working &= loglik - before > 1e-14 * (abs(loglik) + self.n)
            if not working.any():
                break
        unknown = np.full((len(start), *start.shape), np.nan)
        return Ascent(params, loglik, unknown, ~working & np.isfinite(loglik), ~working)

    @cached_property
    def _kinks(self) -> list[tuple[int, Floats]]:
        """Under truncation each value of the data may be a maximum of its own. These are all of a
        small sample's values, or some evenly ranked ones, for each parameter that can meet them."""
        rows = [i for i, p in enumerate(self.distribution.parameters) if p.kinked and not p.end]
        if not (rows and self.sample.binding.is_truncated):
            return []
        last = np.maximum(self.n[:, None] - 1, 1)
        q = np.round(np.linspace(0, 1, _KINKS) * last) / last
        return [(row, observed_quantiles(self.sample, q, self.ok)) for row in rows]

    def _best_kink(
        self, params: Floats, loglik: Floats, row: int, values: Floats
    ) -> tuple[Floats, Floats]:
        points = np.repeat(params[:, None], len(values), axis=1)
        points[row] = values
        return self._improved(params, loglik, self.moved(points, np.zeros(points.shape)))[:2]

    def _improved(
        self, params: Floats, loglik: Floats, points: Floats
    ) -> tuple[Floats, Floats, np.ndarray]:
        """The best of `params` and the `points`, its log-likelihood, and its place from 1."""
        point, height, place = self.highest(points)
        is_higher = height > loglik
        return np.where(is_higher, point, params), np.fmax(height, loglik), is_higher * (place + 1)

    def _line_search(
        self, params: Floats, loglik: Floats, direction: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """The best point along a direction, its log-likelihood, and the step to it."""
        length = abs(direction).max(axis=0)
        direction = np.nan_to_num(direction / length)
        spacing, travelled = np.where(length > 0, _NEAR, np.nan), np.zeros(len(length))
        for probe in range(_PASSES):
            if np.isnan(spacing).all():
                break
            distances = _PROBES[1:, None] * spacing
            points = self.moved(params[:, None], direction[:, None] * distances)
            params, loglik, best = self._improved(params, loglik, points)
            travelled += np.nan_to_num(_PROBES[best] * spacing)
            is_outmost = abs(_PROBES[best]) == _PROBES.max()
            if probe == 0:  # only asks whether there is a way up
                is_lost = np.isneginf(loglik) & (length > 0)
                spacing = np.where((best > 0) | is_lost, np.clip(length, 1e-6, 0.25), np.nan)
            else:
                spacing = spacing * np.where(is_outmost, 2.0, 0.25)
            spacing[(spacing < _FINEST) | (abs(travelled) > _FARTHEST)] = np.nan
        return params, loglik, direction * travelled

    def _information(self, params: Floats) -> Floats:
        """Observed where every kink is held; else from the spread of the rows' own slopes."""
        kinked = np.array([p.kinked for p in self.distribution.parameters])
        is_rough = (self.regular(params) & kinked[:, None]).any(axis=0)
        smooth = np.where(is_rough, np.nan, params)
        observed = -self.score_by_differences(smooth, ~kinked & ~self.held[:, 0]).hessian
        return np.where(
            is_rough, self.slope_information(np.where(is_rough, params, np.nan)), observed
        )

    def slope_information(self, params: Floats) -> Floats:
        steps = _SLOPE_STEP * np.hstack([np.eye(len(params)), -np.eye(len(params))])[..., None]
        terms = partial(_slope_products, self.distribution, self.observations)
        sample = self.sample.rows if self.sample.binding.has_own_windows else self.sample
        sums = sample[SumsAt(terms, self.moved(params[:, None], steps), split=_undivided)]
        return sums.reshape(len(params), *params.shape)

    def remarks(self, params: Floats) -> Remarks:
        yield from super().remarks(params)
        for name, at_end in zip(self.names, self.at_ends(params), strict=True):
            yield at_end, f"{name} lies on the data's extreme, and has no standard error."


def without_derivatives(model: Likelihood) -> KinkedLikelihood:
    """The same likelihood in mid-fit, for where Newton's method cannot settle."""
    other = KinkedLikelihood(model.distribution, model.sample, model.fixed)
    other.n, other.ok = model.n, model.ok
    return other


def is_below(block: Block, value: Floats) -> list[Mask]:
    return [block.x < value]


def _undivided(block: Block) -> list[Block]:
    return [block]


def _slope_products(
    distribution: Distribution, observations: Observations, block: Block, *points: Floats
) -> Floats:
    """`points` lie a step ahead along each axis, and then a step behind."""
    size, stacked = block.x.size, np.array(points)
    logliks = np.zeros((stacked.shape[1], size))
    for part in observations.parts(block.replace(weights=None, rows=np.arange(size))):
        params = stacked if block.codes is None else stacked[..., part.rows]
        sign = 1.0 if part.weights is None else part.weights
        logliks[:, part.rows] += sign * log_probabilities(distribution, part, *params)
    slopes = np.subtract(*np.split(logliks, 2)) / (2 * _SLOPE_STEP)
    return (slopes * slopes[:, None]).reshape(len(points) ** 2, size)
