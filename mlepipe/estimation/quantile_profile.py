"""The profile bounds of several quantiles in one search, with each bound as a further group."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.estimation import contour
from mlepipe.estimation.copies import Copies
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
        copies, free = Copies(model, 2 * len(shares)), model.free(best)
        q, sign = np.repeat(shares, 2 * groups), np.tile(np.repeat([-1, 1], groups), len(shares))

        def direction(at: Floats) -> Floats:
            quantity = quantity_of(model, Quantile(q[~np.isnan(at).any(axis=0)]))
            return sign * quantity.direction(copies.apart(at), free).reshape(at.shape)

        stretch = Quantile(q).stretch(model.distribution)
        is_regular = copies.of(self._estimates.ok & model.regular(best).any(axis=0))
        is_regular &= np.isfinite(stretch(self._quantiles(q, copies.of(self._probes)))).all(axis=0)
        start = np.where(is_regular, copies.of(best), np.nan)
        known = None if self._peak is None else Score(*map(copies.of, self._peak))
        target = copies.of(self._target())
        point, arrived = contour.extreme(copies, start, copies.of(free), target, direction, known)
        bounds = sign * np.maximum(*(sign * self._quantiles(q, at) for at in (start, point)))
        return np.where(arrived, bounds, np.nan).reshape(len(shares), 2, groups)

    def _quantiles(self, q: Floats, points: Floats) -> Floats:
        """As `Quantity.value`, but each group has its own share."""
        is_given = ~np.isnan(points).any(axis=0)
        values = np.full(is_given.shape, np.nan)
        if is_given.any():
            question = Quantile(np.broadcast_to(q, is_given.shape)[is_given])
            values[is_given] = question.smooth(self._model.distribution, *points[:, is_given])
        return values

    @property
    def _needs_one_search(self) -> bool:
        if self._is_calibrated or not self._model.has_score or len(self._starts) > 1:
            return False
        return self._starts[0].params is self._estimates.params and not self._limit_fits
