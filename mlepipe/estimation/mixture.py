"""The likelihood of a mixture, and the search for its highest maximum that is no spike."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from mlepipe.arrays import Floats, Interval, Mask
from mlepipe.distributions.base import Remarks, Start
from mlepipe.distributions.mixture import Mixture
from mlepipe.errors import MleError
from mlepipe.estimation import row_scores
from mlepipe.estimation.differences import MOST_CURVATURE
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.fitting import estimate
from mlepipe.estimation.kinked import KinkedLikelihood
from mlepipe.estimation.mixture_score import MixtureSums
from mlepipe.estimation.mixture_starts import MixtureStarts
from mlepipe.estimation.model import Maximum
from mlepipe.estimation.multistart import (
    ROUGH,
    MultistartLikelihood,
    Summing,
    in_batches,
    ranked_values,
)
from mlepipe.estimation.newton import Ascent, Score
from mlepipe.estimation.uniform_pairs import uniform_pairs

_RIVAL = 3.0, 0.003  # a trial this far below the best, in all and for each row, may yet be higher
_VAGUE = 0.5  # a standard error, in local units
_MOST_RIVALS = 3
_PILE = 0.04  # of the rows
_CLUMP_ROWS, _CLUMP_WIDTH, _ALIKE = 10, 0.05, 1e-3  # the last is in local units
_KINK_WORK = 100_000  # rows, times the values that are tried for a kink
_STIFF = 1e8  # curvature of the shares' idle direction, so that it adds nothing to their variance


class MixtureLikelihood(MultistartLikelihood):
    distribution: Mixture
    _is_vague: Mask | bool = False
    most_polished: int | None = 3  # of the candidates of a group

    @property
    def n_free(self) -> int:
        return len(self.names) - len(self.fixed) - ("share[1]" not in self.fixed)

    def least_rows(self) -> int:
        return self.n_free + 1

    # The surface.

    def score_over(self, summing: Summing, params: Floats, informative: Floats) -> Score:
        is_derived = row_scores.is_derived(self.distribution.component, self.sample.binding)
        sums = MixtureSums(self.distribution, params, self.observations.pooled_parts, is_derived)
        return sums.score(summing(sums), informative)

    def score(self, params: Floats) -> Score:
        """Where a step is too long for a narrow component's tail, or leaves a component's support,
        the whole sum is measured with shorter ones."""
        score, mixture = super().score(params), self.distribution
        if row_scores.is_derived(mixture.component, self.sample.binding):
            return score
        is_rough = ~np.isfinite(score.hessian).all(axis=(0, 1)) & mixture.component.has_moving_end
        if not self.sample.binding.is_complete:
            bends = mixture.apart(abs(np.diagonal(score.hessian).T))[1:]
            is_rough |= (bends > MOST_CURVATURE * self.n * mixture.apart(params)[0]).any(
                axis=(0, 1)
            )
        if not (is_rough := is_rough & np.isfinite(score.loglik)).any():
            return score
        again = self.score_by_differences(np.where(is_rough, params, np.nan), ~self.held[:, 0])
        again.hessian[:] -= self.informative * self._across(params)
        return Score(*(np.where(is_rough, *pair) for pair in zip(again, score, strict=True)))

    def is_astray(self, params: Floats) -> Mask:
        return self.is_spike(params)

    def rival_maxima(self, loglik: Floats, wanted: Mask) -> Iterator[Floats]:
        points, heights = self.candidates()
        heights = np.where(wanted & (abs(heights - loglik) > 1e-3), heights, -np.inf)
        groups = np.arange(len(self.n))
        for place in np.argsort(-heights, axis=0, kind="stable")[:_MOST_RIVALS]:
            yield np.where(np.isfinite(heights[place, groups]), points[:, place, groups], np.nan)

    def intervals(self, estimates: Estimates, level: float) -> Interval:
        """Where one component fewer is not ruled out, the data bounds none of the parameters."""
        from mlepipe.estimation.calls import likelihood_of

        mixture, is_open = self.distribution, np.zeros(len(self.n), bool)
        if not self.fixed:
            count, component = mixture.components - 1, mixture.component
            fewer = likelihood_of(
                Mixture(component, count) if count > 1 else component, self.sample, {}
            )
            # A spare component gains about as much by chance as two more parameters than its own.
            chance = special.chdtri(len(component.names) + 2, 1 - level) / 2
            is_open = estimates.loglik - estimate(fewer, estimates.ok).loglik < chance
        lower, upper = super().intervals(estimates.restricted(~is_open), level)
        ends = np.array([(p.lower, p.upper) for p in mixture.parameters])
        return np.where(is_open, ends[:, :1], lower), np.where(is_open, ends[:, 1:], upper)

    def remarks(self, params: Floats) -> Remarks:
        yield from super().remarks(params)
        yield (
            self._is_vague,
            "The components overlap or are small, so the data says little about each.",
        )

    def _across(self, params: Floats) -> Floats:
        """The projection on the shares' idle direction."""
        mixture = self.distribution
        values = mixture.apart(params)
        idle = mixture.together(mixture.idle_direction(values[0]), np.zeros(values[1:].shape))
        return idle * idle[:, None]

    def maximum(self, params: Floats, loglik: Floats, information: Floats) -> Maximum:
        rows = slice(None, None, len(params) // self.distribution.components)
        stiffness = _STIFF * np.diagonal(information).T[rows].max(axis=0)
        found = super().maximum(params, loglik, information + stiffness * self._across(params))
        self._is_vague = np.fmax.reduce(found.se / self.distribution.units(params)) > _VAGUE
        return found

    def changed(self, params: Floats, values: dict[str, float]) -> Floats:
        """The other shares keep their proportions."""
        params = super().changed(params, values)
        is_given = self.distribution.apart(np.isin(self.names, list(values)))[0]
        shares = self.distribution.apart(params)[0]
        rest = 1 - shares[is_given].sum(axis=0)
        if (rest < -1e-9).any() or (is_given.all() and (rest > 1e-9).any()):
            raise MleError("The shares of a mixture must sum to 1.")
        shares[~is_given] *= np.maximum(rest, 0) / shares[~is_given].sum(axis=0)
        return params

    # The search.

    def _starts(self, values: Floats, weights: Floats, *best: Floats) -> Floats:
        """The first ones, or those that follow the `best` of these."""
        held = {name: self.fixed[f"{name}[1]"] for name in self._held_in_all}

        def of_batch(values: Floats, weights: Floats, n: Floats, *best: Floats) -> Start:
            starts = MixtureStarts(self.distribution, values, weights, held, n)
            return starts.reseated(*best) if best else starts.first(self._is_symmetric)

        return self.with_fixed(in_batches(of_batch, values, weights, self.n, *best))

    @property
    def _held_in_all(self) -> list[str]:
        """The parameters that are fixed at one value in every component."""
        numbers, found = range(1, self.distribution.components + 1), []
        for name in ("share", *self.distribution.component.names):
            values = {self.fixed.get(f"{name}[{k}]") for k in numbers}
            found += [name] if len(values) == 1 and None not in values else []
        return found

    @property
    def _is_symmetric(self) -> bool:
        """Whether the components may change places."""
        return len(self._held_in_all) * self.distribution.components == len(self.fixed)

    def candidates(self) -> tuple[Floats, Floats]:
        """Points near the maxima, and their log-likelihoods; −inf for those not worth a climb."""
        rows = self.thinned()
        values, weights = ranked_values(rows)
        # A component that is narrower than a sketch's cell shows there as a pile of equal values.
        self.fails_on_rows_too = weights.max(axis=0) < _PILE * self.n
        trials = self.trials(rows, self._starts(values, weights), bar=-np.inf)
        heights = np.where(self.is_spike(trials.params), -np.inf, np.fmax(trials.loglik, -np.inf))
        best = trials.params[:, heights.argmax(axis=0), np.arange(len(self.n))]
        more = self.trials(rows, self._starts(values, weights, best), bar=heights.max(axis=0))
        trials = Ascent._make(np.concatenate(pair, -2) for pair in zip(trials, more, strict=True))
        points = self.in_order(trials.params)
        is_fair = ~self.is_spike(points) & np.isfinite(trials.loglik)
        # One that is still climbing may be bound for an edge, but is mostly bound for a spike.
        is_fair &= trials.converged | ~(is_fair & trials.converged).any(axis=0) | any(self.edges())
        heights = np.where(is_fair, trials.loglik, -np.inf)
        is_alike = abs(heights - heights[:, None]) < 2 * ROUGH * self.n
        is_fair &= ~(is_alike & np.tri(len(heights), k=-1, dtype=bool)[..., None]).any(axis=1)
        if (is_fair.sum(axis=0) > 1).any():
            kept = is_fair.any(axis=1)
            points, is_fair = points[:, kept], is_fair[kept]
            heights = self.logliks(np.where(is_fair, points, np.nan))
        return points, np.where(is_fair & np.isfinite(heights), heights, -np.inf)

    def search(self) -> Ascent:
        (points, heights), groups = self.candidates(), np.arange(len(self.n))
        size = len(points)
        best = Ascent(
            np.full((size, len(groups)), np.nan),
            np.full(len(groups), -np.inf),
            np.full((size, size, len(groups)), np.nan),
            *np.zeros((2, len(groups)), bool),
        )
        for place in np.argsort(-heights, axis=0, kind="stable")[: self.most_polished]:
            margin = _RIVAL[0] + _RIVAL[1] * self.n
            wanted = self.ok & (heights[place, groups] > best.loglik - margin)
            if not wanted.any():
                break
            found = self.on_edges(self.polished(np.where(wanted, points[:, place, groups], np.nan)))
            is_higher = found.converged & ~self.is_spike(found.params)
            best = best.replaced(is_higher & (found.loglik > best.loglik), found)
        ordered = self.in_order(best.params)
        if (swapped := best.converged & (ordered != best.params).any(axis=0)).any():
            best = best.replaced(swapped, self.polished(np.where(swapped, ordered, np.nan)))
        return best

    def _quantiles(self, params: Floats, *q: float) -> Floats:
        """By probability and component."""
        own = self.distribution.apart(params)[1:]
        return self.distribution.component.ppf(np.reshape(q, (-1, *[1] * (own.ndim - 1))), *own)

    def in_order(self, params: Floats) -> Floats:
        """By the components' medians. Counts may share one, and then go by their upper tails."""
        if not self._is_symmetric:
            return params
        mixture, medians = self.distribution, self._quantiles(params, 0.5)
        values = mixture.apart(params)
        if self.support.whole:
            medians = np.stack([mixture.component.logsf(medians[0], *values[1:]), medians[0]])
        values = np.take_along_axis(values, np.lexsort(medians, axis=0)[None], axis=1)
        return mixture.together(values[0], values[1:])

    def is_spike(self, params: Floats) -> Mask:
        """Whether a component rests on fewer rows than it has parameters, or on a few that lie
        close together inside a far wider one. Chance makes such clumps in any sample. Nor do two
        components count that are alike."""
        values = self.distribution.apart(params)
        rows, own = values[0] * self.n, values[1:]
        first, second = np.triu_indices(len(rows), 1)
        gaps = (
            abs(own[:, first] - own[:, second]) / self.distribution.component.units(own)[:, first]
        )
        are_alike = ((gaps < _ALIKE) | (own[:, first] == own[:, second])).all(axis=0).any(axis=0)
        if self.support.whole or len(params) == 2 * len(rows):  # its likelihood is bounded
            return (rows < 0.5).any(axis=0) | are_alike
        least, low, median, high, greatest = self._quantiles(params, 1e-3, 0.25, 0.5, 0.75, 0.999)
        reach = 2 * (high - low)  # a component that ends abruptly has no tail to lie in
        least, greatest = np.minimum(least, median - reach), np.maximum(greatest, median + reach)
        width, centre = (high - low)[:, None], median[:, None]
        is_inside = (width < _CLUMP_WIDTH * (high - low)) & (centre > least) & (centre < greatest)
        is_clump = is_inside.any(axis=1) & (rows < _CLUMP_ROWS)
        is_point = ~(high - low > 1e-13 * abs(median))
        return (is_clump | is_point | (rows < len(params) / len(rows) - 1.5)).any(
            axis=0
        ) | are_alike

    def require_convergence(self, ascent: Ascent) -> None:
        if self.n_free:
            self.no_maximum(
                ~ascent.converged,
                f"the values do not show {self.distribution.components} distinct components. In "
                "every search two became alike, or one vanished or collapsed onto a few or tied "
                'values. Try fewer components, or components="auto"',
            )


class KinkedMixtureLikelihood(MixtureLikelihood, KinkedLikelihood):
    """Of components with a kink or a jump. Every start climbs on all the rows."""

    needs_rows, most_polished = True, None
    _reached: tuple[Floats, ...] = ()

    def candidates(self) -> tuple[Floats, Floats]:
        points = self._starts(*(ranked := ranked_values(self.thinned())))
        if self.distribution.component.name == "uniform" and self.distribution.components == 2:
            pairs = [self._likeliest_pair(g, *ranked) for g in range(len(self.n))]
            points = np.hstack([self.with_fixed(list(np.transpose(pairs)[:, None])), points])
        return points, np.full(points.shape[1:], np.inf)

    def _likeliest_pair(self, group: int, values: Floats, weights: Floats) -> Floats:
        params, heights = uniform_pairs(values[:, group], weights[:, group])
        alone = self.of_group(group) if len(self.n) > 1 else self
        is_fair = np.isfinite(heights) & ~alone.is_spike(params)
        return params[:, np.where(is_fair, heights, -np.inf).argmax()]

    def polished(self, start: Floats) -> Ascent:
        """A maximum that no earlier start reached goes on over the values that could be a kink."""
        ascent = self.climb(start, self.free(start))
        is_new = np.all([abs(ascent.loglik - each) > 1e-6 for each in self._reached], axis=0)
        self._reached += (ascent.loglik,)
        found, before = ascent._replace(converged=ascent.converged & is_new), -np.inf * self.n
        count = int(np.clip(_KINK_WORK / self.n.max(), 8, self.n.max()))
        while (found.loglik > before + 1e-6).any():
            before = found.loglik
            for row in np.flatnonzero([each.kinked for each in self.distribution.parameters]):
                found = self.over_nearby_kinks(found, int(row), count)
        ascent = ascent.replaced(is_new, found)
        information = self._information(ascent.params)
        return ascent._replace(information=information + self.n * self._across(ascent.params))

    def at_ends(self, params: Floats) -> Mask:
        own = [False, *(p.end is not None for p in self.distribution.component.parameters)]
        return np.tile(own, self.distribution.components)[:, None] & ~self.held & (params == params)
