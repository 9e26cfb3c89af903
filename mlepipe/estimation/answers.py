"""The answer to any question, with its bounds, for all groups at once.

    asked = Answers(estimates)
    estimate, lower, upper = asked.to(Quantile(0.99))

Bounds are exact where the model has a pivot, and otherwise come from the profile likelihood.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from mlepipe.arrays import Floats, Interval, Mask
from mlepipe.distributions.support import LABELS
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.estimation.pivots import normal_quantile, wilson
from mlepipe.estimation.quantile_profile import QuantileProfile, quantity_of
from mlepipe.estimation.questions import Margin, Probability, Quantile, Question
from mlepipe.estimation.threshold import WholeColumn, of_whole_column, reaches_below

Side: TypeAlias = Literal["both", "lower", "upper"]
_ALONG = np.linspace(0, 1, 201)[1:-1, None]


class IntervalEstimate(NamedTuple):
    """By group; NaN for one without a fit."""

    estimate: Floats
    lower: Floats
    upper: Floats


class Answers:
    """Ask one of these all questions of one level and side, since they share some work."""

    def __init__(
        self,
        estimates: Estimates[Likelihood],
        level: float = 0.95,
        side: Side = "both",
        shares: Sequence[float] = (),
    ) -> None:
        """It saves time to name the `shares` whose quantiles will be asked for."""
        self._shares = [*shares]
        estimates = of_whole_column(estimates)
        self._estimates, self._model, self._side = estimates, estimates.model, side
        self._family, self._asked_level = estimates.model.distribution, level
        self._level = level if side == "both" else 2 * level - 1  # of both ends together
        self._known: dict[Question, IntervalEstimate] = {}

    def to(self, question: Question) -> IntervalEstimate:
        """An answer that does not exist, such as the mean of a Cauchy, is infinite."""
        if question not in self._known:
            self._known[question] = self._answer(question)
        return self._known[question]

    def smooth(self, question: Question) -> IntervalEstimate:
        """Of the question's `smooth` form."""
        estimates = self._estimates
        value = question.smooth(self._family, *estimates.params) + np.zeros(len(estimates.n))
        return IntervalEstimate(value, *self._bounds(question, value))

    def _answer(self, question: Question) -> IntervalEstimate:
        estimates, family = self._estimates, self._family
        is_answered = estimates.ok & ~reaches_below(estimates, question)
        with np.errstate(all="ignore"):
            value, lower, upper = self.smooth(question)
            least, greatest = question.stretch(family)
            value = np.where(np.isnan(value), np.inf, value)
            # Near an end that the data's extreme sets, an exact interval may miss the estimate.
            lower = np.minimum(lower, value) if self._side != "upper" else least + 0 * estimates.n
            upper = (
                np.maximum(upper, value) if self._side != "lower" else greatest + 0 * estimates.n
            )
            shown = question.shown(family, np.array([value, lower, upper]))
        # Exact bounds of a lesser quantity may reach further than this one's profile.
        is_tail = isinstance(self._model, WholeColumn)  # which has neither those nor a mean
        for floor in map(self.to, () if is_tail else question.floors):
            shown[1:] = np.where(floor.estimate <= shown[0], np.maximum(shown, floor), shown)[1:]
        return IntervalEstimate(*np.where(is_answered, shown, np.nan))

    def ppk(self, lower: float = -np.inf, upper: float = np.inf) -> IntervalEstimate:
        """By the percentile method: the lesser of the margins to the limits that there are."""
        if self._family.support.whole or self._family.support is LABELS:
            return IntervalEstimate(*np.full((3, len(self._estimates.n)), np.nan))
        limits = ((lower, -1), (upper, 1))
        margins = [self.to(Margin(limit, side)) for limit, side in limits if np.isfinite(limit)]
        estimates, lowers, uppers = np.stack(margins, axis=1)
        if len(margins) == 2 and self._side == "upper":
            uppers = self._with_half_the_risk(estimates, uppers)
        return IntervalEstimate(*np.min([estimates, lowers, uppers], axis=1))

    @np.errstate(invalid="ignore")
    def _with_half_the_risk(self, estimates: Floats, uppers: Floats) -> Floats:
        """Where either of two may be the lesser, both upper bounds must hold (Bonferroni). In a
        two-sided interval the lower end, which is then too safe, makes up for it."""
        reach = uppers - estimates
        are_close = abs(estimates[0] - estimates[1]) < reach.sum(axis=0)
        stretch = normal_quantile(self._asked_level) / normal_quantile(self._level)
        return np.where(are_close, estimates + stretch * reach, uppers)

    def out_of_spec(self, lower: float = -np.inf, upper: float = np.inf) -> IntervalEstimate:
        """A value on a limit is within it."""
        return self.to(Probability(float(np.nextafter(lower, -np.inf)), upper, is_outside=True))

    def _bounds(self, question: Question, value: Floats) -> Interval:
        estimates, model = self._estimates, self._model
        if not np.any(model.n_free) and not self._is_labelled:
            return value, value
        if np.ndim(model.n_free) == 0 and model.n_free == 1:
            return self._along_one_parameter(question)
        found = model.exact_bounds(question, estimates.params, self._level)
        bounds = np.full((2, len(value)), np.nan) if found is None else np.array(found)
        bounds = np.where(self._is_certain, value, bounds)
        if self._has_only_zeros.any():
            unseen = 1 - wilson(estimates.n, estimates.n, self._level)[0]
            bounds = np.where(self._has_only_zeros, question.with_unseen(value, unseen), bounds)
        left = estimates.ok & np.isnan(bounds).any(axis=0)
        if left.any() and isinstance(question, Quantile) and question.q in self._shares:
            bounds = np.where(left, self._of_shares[self._shares.index(float(question.q))], bounds)
            left &= np.isnan(bounds).any(axis=0)
        if left.any():
            quantity = quantity_of(model, question)
            found = self._profile.of_quantity(quantity, left, not question.has_peak)
            bounds = np.where(left, found, bounds)
        return bounds[0], bounds[1]

    @cached_property
    def _profile(self) -> QuantileProfile:
        return QuantileProfile(self._estimates, self._asked_level, self._side)

    @cached_property
    def _of_shares(self) -> Floats:
        return self._profile.of_quantiles(self._shares)

    @property
    def _is_labelled(self) -> bool:
        return self._family.support is LABELS and len(self._family.parameters) > 1

    @cached_property
    def _is_certain(self) -> Mask:
        """The groups whose fit is a single point."""
        return self._family.is_point_mass(*self._estimates.params)

    @cached_property
    def _has_only_zeros(self) -> Mask:
        """Of counts: then all that is bounded is the share of zeros."""
        if not self._family.support.whole:
            return np.zeros(len(self._estimates.n), bool)
        return self._family.logpdf(np.zeros(1), *self._estimates.params) == 0

    @cached_property
    def _parameter_ends(self) -> Floats:
        """Both ends of the only free parameter's interval, by parameter, end and group."""
        estimates, model = self._estimates, self._model
        row = int(np.flatnonzero(~model.held[:, 0])[0])
        # An end of the support has all its doubt on one side.
        level = self._asked_level if model.at_ends(estimates.params)[row].all() else self._level
        ends = np.repeat(estimates.params[:, None], 2, axis=1)
        exact = model.exact_interval(model.names[row], estimates.params, level)
        ends[row] = exact or self._profile.of_parameter(row)
        return ends

    def _along_one_parameter(self, question: Question) -> Interval:
        points = self._parameter_ends
        if question.has_peak:
            between = points[:, :1] + _ALONG * (points[:, 1:] - points[:, :1])
            points = np.concatenate([points, between], axis=1)
        values = question.smooth(self._family, *points)
        least, greatest = question.stretch(self._family)
        is_undefined = np.isnan(values).any(axis=0)
        return (
            np.where(is_undefined, least, values.min(axis=0)),
            np.where(is_undefined, greatest, values.max(axis=0)),
        )


class PointAnswers(Answers):
    """The estimates alone, which need no rows."""

    def _bounds(self, question: Question, value: Floats) -> Interval:
        return value, value
