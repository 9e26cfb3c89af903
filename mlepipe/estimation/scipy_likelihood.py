"""The likelihood of a SciPy distribution, whose maximum may lie on a kink or the data's extreme."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from mlepipe.arrays import Floats, Mask
from mlepipe.distributions.scipy_family import ScipyFamily
from mlepipe.errors import MleError
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.foreign import ForeignLikelihood
from mlepipe.estimation.kinked import without_derivatives
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.estimation.limits import is_better
from mlepipe.estimation.model import Maximum
from mlepipe.estimation.newton import Ascent
from mlepipe.sources.sample import Sample
from mlepipe.statistics.sums import SumsAt

_TRIES, _FEW = 3, 1000  # of the best starts; and the rows of a sample that gets them all
_RESTARTS, _EVALUATIONS = 5, 250  # of the simplex, for each parameter
_TOUCH, _FARTHEST = 1e-7, 12.0  # local steps
_CLOSED_FORMS = {  # whether loc and scale lie against the data's extremes; the standard entropy
    "scipy.expon": ((True, False), 1.0),
    "scipy.laplace": ((False, False), 1 + np.log(2)),
    "scipy.uniform": ((True, True), 0.0),
}


class ScipyLikelihood(ForeignLikelihood):
    distribution: ScipyFamily

    def __init__(self, distribution: ScipyFamily, sample: Sample, fixed: Mapping[str, Any]) -> None:
        is_discrete = distribution.support.whole
        super().__init__(distribution, sample, {"loc": 0, **fixed} if is_discrete else fixed)
        self.needs_rows = is_discrete
        if whole := [name for name in distribution.whole_shapes if name not in fixed]:
            raise MleError(
                f"{self.name} takes only whole numbers for {', '.join(whole)}, so pass a value to "
                f"hold fixed, such as {whole[0]}=10."
            )
        self.walls: Mask = np.zeros((len(self.names), 1), bool)  # stopped by the data's extreme

    def sketch_doubt(self, estimates: Estimates) -> Floats:
        """A density that has a kink or a step at some x could deceive both rules alike."""
        if not self.has_score:
            return np.inf + self.n
        if not self.sample.rows.can_reread:
            return 0 * self.n
        return abs(self.on(self.sample.rows).loglik_at(estimates.params) - estimates.loglik)

    def at_ends(self, params: Floats) -> Mask:
        return self.walls

    def free(self, params: Floats) -> Mask:
        return self.regular(params) | self.walls

    def climb(self, start: Floats, free: Mask) -> Ascent:
        if self.has_score:
            return super().climb(start, free)
        return without_derivatives(self).climb(start, free)

    def maximize(self) -> Maximum:
        self.require_spread()
        if self.warm_start is not None:
            return self.accept(self.newton(self.warm_start, self.ok))
        if self.name in _CLOSED_FORMS and self.sample.binding.is_complete and not self.fixed:
            return self._in_closed_form()
        self.check_sketch()
        self.found = best = self._from_sketch(self.on_sketch) if self.on_sketch else self.search()
        self.refuse_undetermined(best)
        self.no_maximum(
            ~best.converged,
            "the likelihood keeps rising, towards a limit of the family or as an end of its "
            "support nears a value. Hold a parameter fixed, such as loc=0",
        )
        return self.accept(best)

    def _in_closed_form(self) -> Maximum:
        """Of a family whose kink would take a simplex hundreds of passes."""
        data, n = self.summary(), self.n
        if self.name == "scipy.laplace":
            loc = data.quantiles([0.5], 0.0)[0]
            scale = self.sample[SumsAt(lambda block, at: [abs(block.x - at)], [loc])][0] / n
        else:
            loc = data.low
            scale = (data.high if self.name == "scipy.uniform" else data.mean) - loc
        walls, entropy = _CLOSED_FORMS[self.name]
        self.walls, self.has_score = np.array(walls)[:, None] & self.ok, False
        loglik = -n * (entropy + np.log(scale))
        return self.maximum(np.array([loc, scale]), loglik, np.eye(2)[..., None] * n)

    def search(self) -> Ascent:
        starts = [self.with_fixed(start) for start in self.distribution.starts(self.summary())]
        points, groups = np.stack(starts, axis=1), np.arange(len(self.n))
        heights = np.fmax(self.logliks(points), -np.inf)
        order = np.argsort(-heights, axis=0, kind="stable")
        self.origin = points[:, order[0], groups], heights[order[0], groups]
        self.no_maximum(
            ~np.isfinite(self.origin[1]),
            "no parameters were found under which every value is possible. Check the values "
            "against its support, and any parameter that is held fixed",
        )
        best = highest = self.newton(self.origin[0], self.ok)
        for start in (
            *(points[:, place, groups] for place in order[1:_TRIES]),
            *self._scipys_own(),
        ):
            if (wanted := self.ok & (~best.converged | (self.n <= _FEW))).any():
                again = self.newton(start, wanted)
                best = best.replaced(is_better(again, best), again)
                highest = highest.replaced(again.loglik > highest.loglik, again)
        is_open = self.ok & (~best.converged | (highest.loglik > best.loglik + 1e-6))
        if not (is_open.any() and self.n_free):
            return best
        rough = self._without_derivatives(highest, is_open)
        return best.replaced(is_open & is_better(rough, best), rough)

    def _scipys_own(self) -> list[Floats]:
        """Its `fit` to a single small sample, which may know the family better than our starts."""
        fit = getattr(self.distribution.generator, "fit", None)
        if fit is None or len(self.n) > 1 or not (1 < self.n[0] <= _FEW and self.n_free):
            return []
        values = self.summary().quantiles(np.linspace(0, 1, int(self.n[0])).tolist(), 0.0)[:, 0]
        with suppress(ArithmeticError, RuntimeError, ValueError):
            held = {f"f{name}": value for name, value in self.fixed.items()}
            return [self.with_fixed(fit(values, **held))]
        return []

    def _from_sketch(self, guide: Ascent) -> Ascent:
        is_smooth = self.ok & self.is_smooth_peak(guide)
        best = guide.replaced(guide.converged, self.newton(guide.params, is_smooth))
        if (lost := self.ok & guide.converged & ~best.converged).any():
            best = best.replaced(lost, self._without_derivatives(guide, lost))
        return best

    def _without_derivatives(self, ascent: Ascent, groups: Mask) -> Ascent:
        """For a maximum on a kink, or where the support ends on a value."""
        params, converged = np.where(groups, ascent.params, np.nan), np.zeros(len(groups), bool)
        steps = _TOUCH * np.kron([1, -1], np.eye(len(params)))[..., None] * ~self.held[..., None]
        if self.on_sketch:  # which has the extremes as they are, and so may have found the maximum
            nearby = np.fmax.reduce(self.logliks(self.moved(params[:, None], 10 * steps)))
            converged = groups & (nearby <= self.loglik_at(params))
        for group in np.flatnonzero(groups & ~converged).tolist():
            alone = self.of_group(group) if len(groups) > 1 else self
            params[:, group], converged[group] = _by_simplex(alone, params[:, group, None])
        loglik = self.loglik_at(params)
        drops = (loglik - self.logliks(self.moved(params[:, None], steps))).reshape(
            2, *params.shape
        )
        walls = ~np.isfinite(drops).all(axis=0) & ~self.held
        # On a spike, the shortest step away loses much; along a ridge without end, nothing does.
        is_spike = (np.where(np.isfinite(drops) & ~self.held, drops, 0) > 1e-4 * self.n).any(
            axis=(0, 1)
        )
        converged &= ~is_spike & np.isfinite(loglik)
        self.walls = walls & converged
        information = without_derivatives(self).slope_information(
            np.where(converged, params, np.nan)
        )
        rough = Ascent(params, loglik, information, converged, converged)
        # The simplex may also have led to a smooth peak, or further along a ridge.
        is_inner = converged & ~walls.any(axis=0)
        smooth = self.newton(params, is_inner)
        converged &= ~is_inner | self.unless_flat(rough).converged
        self.has_score = not (converged & ~smooth.converged).any()
        return rough._replace(converged=converged).replaced(smooth.converged, smooth)


def _by_simplex(model: Likelihood, start: Floats) -> tuple[Floats, bool]:
    """Nelder and Mead's search of one group in local coordinates, until a restart gains nothing."""
    from scipy.optimize import minimize

    free, travelled = ~model.held[:, 0], 0.0
    size = int(free.sum())

    def moved(step: Floats) -> Floats:
        return np.where(
            model.held, start, model.moved(start, np.eye(len(free))[:, free] @ step[:, None])
        )

    def depth(step: Floats) -> float:
        return min(-model.loglik_at(moved(step))[0], np.finfo(float).max / 4)

    for _ in range(_RESTARTS):
        before = depth(np.zeros(size))
        simplex = np.vstack([np.zeros(size), np.eye(size)]) * min(0.1, 1 / np.sqrt(model.n[0]))
        options = {"initial_simplex": simplex, "xatol": 1e-12, "maxfev": _EVALUATIONS * size}
        found = minimize(depth, simplex[0], method="Nelder-Mead", options=options)
        start, travelled = moved(found.x), travelled + abs(found.x).max()
        if before - found.fun < 1e-10 * model.n[0] or travelled > _FARTHEST:
            return start[:, 0], travelled <= _FARTHEST
    return start[:, 0], False
