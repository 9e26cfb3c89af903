"""The profile bounds of several quantiles in one search, with each bound as a further group."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from mlepipe.arrays import Floats, Mask
from mlepipe.estimation import contour
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.estimation.newton import Score
from mlepipe.estimation.profile import Profile
from mlepipe.estimation.quantities import Quantity
from mlepipe.estimation.questions import Quantile, Question


def quantity_of(model: Likelihood, question: Question) -> Quantity:
    family = model.distribution
    smooth, guide = partial(question.smooth, family), partial(question.guide, family)
    return Quantity(model, smooth, question.stretch(family), guide)


class QuantileProfile(Profile):
    def of_quantiles(self, shares: Sequence[float]) -> Floats:
        """By share, end and group. They are those of `of_quantity`, or NaN where that would need
        more than one search from the estimates."""
        model, best, groups = self._model, self._estimates.params, len(self._estimates.n)
        if not self._needs_one_search:
            return np.full((len(shares), 2, groups), np.nan)
        copies = _Copies(model, 2 * len(shares))
        q, sign = np.repeat(shares, 2 * groups), np.tile(np.repeat([-1, 1], groups), len(shares))
        stretch, free = Quantile(q).stretch(model.distribution), copies.of(model.free(best))

        def values(points: Floats) -> Floats:
            return _where_given(model, q, points, lambda own, given: own.value(points[:, given]))

        def direction(at: Floats) -> Floats:
            def of(own: Quantity, given: Mask) -> Floats:
                return own.direction(at[:, given], free[:, given])

            return sign * _where_given(model, q, at, of, at.shape)

        is_regular = copies.of(self._estimates.ok & model.regular(best).any(axis=0))
        is_regular &= np.isfinite(stretch(values(copies.of(self._probes)))).all(axis=0)
        start = np.where(is_regular, copies.of(best), np.nan)
        known = None if self._peak is None else Score(*map(copies.of, self._peak))
        target = copies.of(self._target())
        point, arrived = contour.extreme(copies, start, free, target, direction, known)
        bounds = sign * np.maximum(sign * values(start), sign * values(point))
        return np.where(arrived, bounds, np.nan).reshape(len(shares), 2, groups)

    @property
    def _needs_one_search(self) -> bool:
        if self._is_calibrated or not self._model.has_score or len(self._starts) > 1:
            return False
        return self._starts[0].params is self._estimates.params and not self._limit_fits


def _where_given(
    model: Likelihood,
    q: Floats,
    points: Floats,
    compute: Callable[[Quantity, Mask], Floats],
    shape: tuple[int, ...] | None = None,
) -> Floats:
    """A `Quantity` passes over points that have a NaN, so their shares must be left out too."""
    given = np.asarray(~np.isnan(points).any(axis=0))
    found = np.full(shape or given.shape, np.nan)
    if given.any():
        shares = np.broadcast_to(q, given.shape)[given]
        found[..., given] = compute(quantity_of(model, Quantile(shares)), given)
    return found


class _Copies:
    """A likelihood with all its groups several times over."""

    def __init__(self, model: Likelihood, count: int) -> None:
        self._model, self._count = model, count
        self.informative = self.of(model.informative)

    def of(self, by_group: np.ndarray) -> np.ndarray:
        return np.concatenate([by_group] * self._count, axis=-1)

    def moved(self, params: Floats, step: Floats) -> Floats:
        return self._model.moved(self._apart(params), self._apart(step)).reshape(params.shape)

    def score(self, params: Floats) -> Score:
        loglik, gradient, hessian = self._model.scores(self._apart(params))
        return Score(*(each.reshape(*each.shape[:-2], -1) for each in (loglik, gradient, hessian)))

    def _apart(self, params: Floats) -> Floats:
        return params.reshape(len(params), self._count, -1)
