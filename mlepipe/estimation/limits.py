"""The likelihood of a wide family: the highest of its maxima inside the range and on its limits."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from mlepipe.arrays import Floats, Mask
from mlepipe.distributions.limits import Limit, WideDistribution
from mlepipe.estimation.fitting import estimate
from mlepipe.estimation.likelihood import LEVEL, Likelihood
from mlepipe.estimation.model import Maximum
from mlepipe.estimation.newton import Ascent, Score
from mlepipe.estimation.profile import SMALL_SAMPLE

_NEAR = 1e-4  # a search ends at this gap, since the limit's own is quicker
_WITHIN_REACH = 10.0  # of the log-likelihood at a limit's starting values
_NUDGE = 1e-5
_GAPS = 10.0 ** np.arange(-10, -0.9, 0.5)


class WideLikelihood(Likelihood):
    distribution: WideDistribution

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

    def _reached(self, params: Floats) -> Iterator[tuple[Limit, Mask]]:
        taken = np.zeros(params.shape[1:], bool)
        for limit, _ in self.limits:
            groups = limit.is_reached(params) & ~taken
            taken = taken | groups
            yield limit, groups

    def on_limits(self, params: Floats) -> Mask:
        found = np.zeros(params.shape, bool)
        for limit, groups in self._reached(params):
            found |= np.isin(self.names, limit.held)[:, None] & groups
        return found

    def off_limits(self, params: Floats, least: Floats) -> Floats:
        start = params
        for limit, groups in self._reached(params):
            if groups.any():
                own = limit.own(*np.where(groups, params, np.nan))
                points = np.array(np.broadcast_arrays(*limit.near(_GAPS[:, None], *own)))
                points = np.where(self.held[..., None], params[:, None], points)
                is_high = self.logliks(points) > least
                farthest = np.maximum(is_high.cumprod(axis=0).sum(axis=0) - 1, 0)
                start = np.where(groups, points[:, farthest, np.arange(len(groups))], start)
        return start

    def is_spike(self, params: Floats) -> Mask:
        binding = self.sample.binding
        return self.distribution.is_unbounded(params) & (
            binding.left_censored is None and not binding.has_ranges and not self.fixed
        )

    def is_astray(self, params: Floats) -> Mask:
        found = self.is_spike(params)
        for limit, _ in self.limits:
            found = found | (limit.gap(*params) < _NEAR)
        return found

    def maximize(self) -> Maximum:
        self.require_spread()
        if self.warm_start is None:
            best = self._with_limits(self.search())
        else:
            best = self._from_warm_start(self.warm_start)
        self.no_maximum(~best.converged & self.is_spike(best.params), self.distribution.unbounded)
        return self.accept(best)

    def search(self) -> Ascent:
        """A small sample may have several maxima, so it gets every start."""
        best, wanted = None, self.ok
        for start in self.distribution.starts(self.summary()):
            params = np.where(wanted, self.with_fixed(start), np.nan)
            ascent = self._inland(params)
            best = ascent if best is None else best.replaced(is_better(ascent, best), ascent)
            is_open = ~best.converged & ~(self.is_astray(best.params) & (best.loglik > -np.inf))
            if not (wanted := self.ok & (is_open | (self.informative < SMALL_SAMPLE))).any():
                break
        assert best is not None
        return best

    def _inland(self, params: Floats) -> Ascent:
        ascent = self.climb(_Inland(self), params, self.free(params))
        ascent = ascent._replace(converged=ascent.converged & ~self.is_astray(ascent.params))
        return ascent if self.sample.binding.is_complete else self.unless_flat(ascent)

    def _with_limits(self, inner: Ascent) -> Ascent:
        best, allowance = inner, LEVEL * self.informative
        for limit, fixed in self.limits:
            model = self._model_of(limit, fixed)
            wanted = ~inner.converged | (self.informative < SMALL_SAMPLE)
            if (self.ok & ~wanted).any():
                wanted |= self._rough_height(model) > inner.loglik - _WITHIN_REACH
            if (wanted := wanted & self.ok).any():
                found = self._on_limit(limit, model, wanted)
                # Of two that are level, the limit is the simpler, and so is the earlier limit.
                lead = np.where(self.on_limits(best.params).any(axis=0), allowance, -allowance)
                best = best.replaced(found.converged & ~(found.loglik <= best.loglik + lead), found)
        # The maximum may lie close to a limit, and yet not on it.
        is_close = self.ok & ~best.converged & self.is_astray(best.params)
        if (is_close := is_close & ~self.is_spike(best.params)).any():
            best = best.replaced(is_close, self.ascent_from(list(best.params), is_close))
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

        model = likelihood_of(limit.family, self.sample, fixed)
        model.n, model.ok = self.n, self.ok
        return model

    def _rough_height(self, model: Likelihood) -> Floats:
        """At the limit's starting values."""
        start = model.with_fixed(next(model.distribution.starts(model.summary())))
        return Likelihood.logliks(model, start[:, None])[0]

    def _on_limit(self, limit: Limit, model: Likelihood, wanted: Mask) -> Ascent:
        found = estimate(model, wanted)
        params = self.with_fixed(limit.near(np.zeros(len(self.n)), *found.params))
        information = np.full((len(params), *params.shape), np.nan)
        if found.information is not None:
            regular = model.regular(found.params)
            own = np.where(regular & regular[:, None], found.information, 0.0)
            slopes = np.where(regular[:, None], self._slopes(limit, params, found.params), 0.0)
            information = np.einsum("aig,abg,bjg->ijg", slopes, own, slopes)
        loglik = self.loglik_at(params)
        is_found = found.ok & np.isfinite(loglik)
        return Ascent(params, loglik, information, is_found, is_found)

    def _slopes(self, limit: Limit, params: Floats, own: Floats) -> Floats:
        """Of the limit's local coordinates, in each of the wide family's."""
        nudges = _NUDGE * np.eye(len(params))[..., None]
        ahead, behind = (
            np.array(np.broadcast_arrays(*limit.own(*self.distribution.moved(params[:, None], n))))
            for n in (nudges, -nudges)
        )
        return np.nan_to_num((ahead - behind) / (2 * _NUDGE * limit.family.units(own)[:, None]))


class _Inland:
    """Ends a search that has come close to a limit, or is heading into a spike."""

    def __init__(self, model: WideLikelihood) -> None:
        self._model, self.informative, self.moved = model, model.informative, model.moved

    def score(self, params: Floats) -> Score:
        score, is_astray = self._model.score(params), self._model.is_astray(params)
        score.gradient[:, is_astray] = 0
        score.hessian[..., is_astray] = -np.eye(len(params))[..., None]
        return score


def is_better(ascent: Ascent, best: Ascent) -> Mask:
    """A maximum beats a way that has no end, however high that leads."""
    is_higher = ascent.loglik > best.loglik
    return np.where(ascent.converged == best.converged, is_higher, ascent.converged)
