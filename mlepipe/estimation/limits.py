"""The likelihood of a wide family: the highest of its maxima inside the range and on its limits."""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from mlepipe.arrays import Floats, Mask
from mlepipe.distributions.base import Start
from mlepipe.distributions.limits import Limit, WideDistribution
from mlepipe.estimation import wide_scores
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.fitting import estimate
from mlepipe.estimation.kinked import KinkedLikelihood, without_derivatives
from mlepipe.estimation.likelihood import LEVEL, Likelihood
from mlepipe.estimation.model import Maximum
from mlepipe.estimation.newton import Ascent, Score, Surface, ascend
from mlepipe.estimation.profile import SMALL_SAMPLE
from mlepipe.statistics.extent import EXTENT

_NEAR = 1e-4  # a search ends at this gap, since the limit's own is quicker
_WITHIN_REACH, _SHORTFALL = 10.0, 0.02  # what a limit's start may lack, in all and for each row
_NUDGE = 1e-5
_GAPS = 10.0 ** np.arange(-10, -0.9, 0.5)


class WideLikelihood(Likelihood):
    distribution: WideDistribution
    small_sample = SMALL_SAMPLE

    @cached_property
    def limits(self) -> list[tuple[Limit, dict[str, float]]]:
        """Those that the fixed parameters leave in reach, each with its own fixed parameters."""
        found = []
        for limit in self.distribution.limits:
            if self.fixed.keys() <= limit.keeps.keys():
                own = {limit.keeps[name]: value for name, value in self.fixed.items()}
                if all(own[limit.keeps[name]] == value for name, value in self.fixed.items()):
                    found.append((limit, own))
        return found

    def score(self, params: Floats) -> Score:
        is_derived = self.name in wide_scores.TERMS and self.sample.binding.is_complete
        if is_derived and not any(limit.is_reached(params).any() for limit, _ in self.limits):
            return wide_scores.score_of(self.distribution, self.sample, params, self.n)
        return super().score(params)

    def _reached(self, params: Floats) -> Iterator[tuple[Limit, Mask]]:
        taken = np.zeros(params.shape[1:], bool)
        for limit, _ in self.limits:
            groups = limit.is_reached(params) & ~taken
            taken = taken | groups
            yield limit, groups

    def on_limits(self, params: Floats) -> Mask:
        found = np.zeros(params.shape, bool)
        for limit, groups in self._reached(params):
            if groups.any():
                found[[self.names.index(name) for name in limit.held]] |= groups
        return found

    def off_limits(self, params: Floats, least: Floats) -> Floats:
        start = super().off_limits(params, least)
        for limit, groups in self._reached(params):
            if groups.any():
                own = limit.own(*np.where(groups, params, np.nan))
                points = limit.at(_GAPS[:, None], own)
                points = np.where(self.held[..., None], params[:, None], points)
                start = np.where(groups, self.last_above(points, least), start)
        return start

    def is_spike(self, params: Floats) -> Mask:
        if not (self.sample.binding.is_complete or self.distribution.has_moving_end):
            return np.zeros(params.shape[1:], bool)  # the signs of one hold for exact extremes only
        extent = self.sample[EXTENT]
        return self.distribution.is_unbounded(params, extent.low, extent.high)

    def is_astray(self, params: Floats) -> Mask:
        found = self.is_spike(params)
        for limit, _ in self.limits:
            found = found | (limit.gap(*params) < _NEAR)
        return found

    def _is_lost(self, params: Floats) -> Mask:
        """For a search that is to end short of all limits."""
        return self.is_spike(params) | self.on_limits(params).any(axis=0)

    def maximize(self) -> Maximum:
        self.require_spread()
        if self.warm_start is not None:
            best = self._from_warm_start(self.warm_start)
        else:
            best = self._from_sketch() or self._with_limits(self.search())
        self.found, self.fails_on_rows_too = best, ~best.converged & self.is_spike(best.params)
        self.no_maximum(self.fails_on_rows_too, self.distribution.unbounded)
        return self.accept(best)

    def _from_sketch(self) -> Ascent | None:
        if self.on_sketch is None or not self.on_sketch.converged[self.ok].all():
            return None
        best = self._from_warm_start(self.on_sketch.params)
        return best if best.converged[self.ok].all() else None

    def search(self) -> Ascent:
        """A small sample may have several maxima, so it gets every start."""
        best, wanted = None, self.ok
        for start in self.distribution.starts(self.summary()):
            params = np.where(wanted, self.with_fixed(start), np.nan)
            ascent = self._ascent_until(self.is_astray, params)
            best = ascent if best is None else best.replaced(is_better(ascent, best), ascent)
            is_open = ~best.converged & ~(self.is_astray(best.params) & (best.loglik > -np.inf))
            is_open |= self.distribution.is_stationary(best.params)
            if not (wanted := self.ok & (is_open | (self.informative < self.small_sample))).any():
                break
        assert best is not None
        return best

    def _ascent_until(self, stops: Callable[[Floats], Mask], params: Floats) -> Ascent:
        ascent = ascend(_Stopping(self, stops), params, self.free(params), level=LEVEL)
        ascent = ascent._replace(converged=ascent.converged & ~stops(ascent.params))
        return ascent if self.sample.binding.is_complete else self.unless_flat(ascent)

    def limit_fits(self, least: Floats) -> list[tuple[Limit, Estimates[Likelihood]]]:
        found = []
        for limit, fixed in self.limits:
            model = self._model_of(limit, fixed)
            if (wanted := self._in_reach(model, least) & ~np.isnan(least)).any():
                found.append((limit, estimate(model, wanted)))
        return found

    def _in_reach(self, model: Likelihood, height: Floats) -> Mask:
        """The groups in which a limit may be as likely as this, judged by its starting values."""
        least_rows = SMALL_SAMPLE * (1 if self.sample.binding.is_complete else 10)
        wanted = self.ok & ~((self.informative >= least_rows) & (height > -np.inf))
        if (self.ok & ~wanted).any():
            start = model.with_fixed(next(model.distribution.starts(model.summary())))
            start = model.on_extremes(start) if isinstance(model, _Abrupt) else start
            rough = Likelihood.logliks(model, start[:, None])[0]
            wanted |= self.ok & (rough > height - _WITHIN_REACH - _SHORTFALL * self.n)
        return wanted

    def _with_limits(self, inner: Ascent) -> Ascent:
        best, allowance = inner, LEVEL * self.informative
        for limit, fixed in self.limits:
            model = self._model_of(limit, fixed)
            if (
                wanted := self._in_reach(model, np.where(inner.converged, inner.loglik, -np.inf))
            ).any():
                found = self._on_limit(limit, model, wanted)
                # Of two that are level, the limit is the simpler, and so is the earlier limit.
                is_limit = best.converged & self.on_limits(best.params).any(axis=0)
                lead = np.where(is_limit, allowance, -allowance)
                best = best.replaced(found.converged & ~(found.loglik <= best.loglik + lead), found)
        # The maximum may lie close to a limit, and yet not on it.
        is_close = self.ok & ~best.converged & self.is_astray(best.params)
        if (is_close := is_close & ~self.is_spike(best.params)).any():
            closer = self._ascent_until(self._is_lost, np.where(is_close, best.params, np.nan))
            best = best.replaced(is_close, closer)
        return best

    def _from_warm_start(self, params: Floats) -> Ascent:
        best = self.ascent_from(list(params), self.ok & ~self.on_limits(params).any(axis=0))
        for (limit, fixed), (_, groups) in zip(self.limits, self._reached(params), strict=True):
            if (groups := groups & self.ok).any():
                model = self._model_of(limit, fixed)
                model.warm_start = np.array(np.broadcast_arrays(*limit.own(*params)))
                best = best.replaced(groups, self._on_limit(limit, model, groups))
        return best

    def _model_of(self, limit: Limit, fixed: dict[str, float]) -> Likelihood:
        from mlepipe.estimation.calls import likelihood_of

        form = likelihood_of if limit.family.is_smooth else _Abrupt
        model = form(limit.family, self.sample, fixed)
        model.n, model.ok = self.n, self.ok
        return model

    def _on_limit(self, limit: Limit, model: Likelihood, wanted: Mask) -> Ascent:
        found = estimate(model, wanted)
        params = self.with_fixed(list(limit.at(0.0, found.params)))
        information = np.full((len(params), *params.shape), np.nan)
        if found.information is not None:
            regular = model.regular(found.params)
            own = np.where(regular & regular[:, None], found.information, 0.0)
            slopes = np.where(regular[:, None], self._slopes(limit, params, found.params), 0.0)
            information = np.einsum("aig,abg,bjg->ijg", slopes, own, slopes)
        loglik = self.loglik_at(params)
        # Where two limits meet, the parameters that stand for one may have lost all their digits.
        is_found = found.ok & np.isfinite(loglik) & (loglik < found.loglik + 1e-6 * self.n)
        return Ascent(params, loglik, information, is_found, is_found)

    def _slopes(self, limit: Limit, params: Floats, own: Floats) -> Floats:
        """Of the limit's local coordinates, in each of the wide family's."""
        nudges = _NUDGE * np.eye(len(params))[..., None]
        ahead, behind = (
            np.array(np.broadcast_arrays(*limit.own(*self.distribution.moved(params[:, None], n))))
            for n in (nudges, -nudges)
        )
        return np.nan_to_num((ahead - behind) / (2 * _NUDGE * limit.family.units(own)[:, None]))


class _Abrupt(KinkedLikelihood):
    """Of a limit whose only kink is an end of its support: for exact values, their extreme.

    It is smooth in all else, so a profile leaves an end on the extreme where it is.
    """

    has_score = True

    def score(self, params: Floats) -> Score:
        is_end = np.array([parameter.kinked for parameter in self.distribution.parameters])
        is_pinned, free = self.at_ends(params).any(axis=0), ~self.held[:, 0]
        pinned = self.score_by_differences(params, free & ~is_end) if is_pinned.any() else None
        if pinned and (is_pinned | np.isnan(params).any(axis=0)).all():
            return pinned
        inner = self.score_by_differences(np.where(is_pinned, np.nan, params), free)
        return Score(
            *(np.where(is_pinned, *pair) for pair in zip(pinned or inner, inner, strict=True))
        )

    def free(self, params: Floats) -> Mask:
        return self.regular(params)

    def climb(self, start: Floats, free: Mask) -> Ascent:
        return Likelihood.climb(self, start, free)

    def on_extremes(self, params: Floats) -> Floats:
        for row, _, end in self._limits():
            params[row] = end
        return params

    def ascent_from(self, start: Start, groups: Mask) -> Ascent:
        params = np.where(groups, self.on_extremes(self.with_fixed(start)), np.nan)
        pinned = self.climb(params, self.free(params))
        if self.sample.binding.is_complete:
            return pinned
        params = np.where(pinned.converged, pinned.params, self.with_fixed(start))
        found = without_derivatives(self).ascent_from(list(params), groups)
        is_same = pinned.converged & (pinned.loglik > found.loglik - 1e-12 * self.n)
        return found.replaced(is_same, pinned)


class _Stopping:
    """Ends a search where it `stops`: close to a limit, or on its way into a spike."""

    def __init__(self, surface: Surface, stops: Callable[[Floats], Mask]) -> None:
        self._score, self._stops = surface.score, stops
        self.informative, self.moved = surface.informative, surface.moved

    def score(self, params: Floats) -> Score:
        score, stops = self._score(params), self._stops(params)
        if stops.any():
            score.gradient[:, stops] = 0
            score.hessian[..., stops] = -np.eye(len(params))[..., None]
        return score


def is_better(ascent: Ascent, best: Ascent) -> Mask:
    """A maximum beats a way that has no end, however high that leads."""
    is_higher = ascent.loglik - 1e-13 * abs(ascent.loglik) > best.loglik  # beyond rounding
    return np.where(ascent.converged == best.converged, is_higher, ascent.converged)
