"""The answers that every fit gives, and those that were asked for."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import repeat
from typing import NamedTuple

import numpy as np

from mlepipe.arrays import Mask, Numbers
from mlepipe.errors import MleError
from mlepipe.estimation import answers as bounded
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.estimation.nonparametric import Steps
from mlepipe.estimation.questions import (
    NATURAL_TAIL,
    Mean,
    Probability,
    Quantile,
    Question,
    TailMean,
)
from mlepipe.records import Answer, Questions, Topic
from mlepipe.selection.descriptions.observed import QUANTILES, Observed
from mlepipe.statistics.extent import EXTENT


class _Asking:
    """As `Answers`, but what a fit refuses to answer is NaN."""

    def __init__(
        self,
        fit: Estimates[Likelihood],
        side: bounded.Side = "both",
        shares: tuple[float, ...] = (),
    ) -> None:
        self._answers: bounded.Answers | None = None
        self._none = bounded.IntervalEstimate(*np.full((3, len(fit.n)), np.nan))
        with suppress(MleError):
            self._answers = bounded.Answers(fit, side=side, shares=shares)

    def of(
        self, ask: Callable[[bounded.Answers], bounded.IntervalEstimate]
    ) -> bounded.IntervalEstimate:
        with suppress(MleError):
            return ask(self._answers) if self._answers else self._none
        return self._none

    def to(self, question: Question) -> bounded.IntervalEstimate:
        return self.of(lambda answers: answers.to(question))


class _Column(NamedTuple):
    """One question's answers, by group."""

    question: Topic
    at: float | tuple[float, float] | None
    found: bounded.IntervalEstimate
    observed: Numbers = np.nan
    is_asked: bool = False
    is_beyond: Mask | bool = False
    upper_limit: Numbers = np.nan

    def rows(self, groups: np.ndarray) -> Iterator[Answer]:
        fields = (*self.found, *self[3:])
        each = [v[groups].tolist() if v.ndim else repeat(v.item()) for v in map(np.asarray, fields)]
        return map(Answer, repeat(self.question), repeat(self.at), *each)


def is_explicit(questions: Questions) -> bool:
    """Whether any of them names the column; quantiles are asked of all."""
    return any(questions[1:])


def answers_by_group(
    fit: Estimates[Likelihood],
    questions: Mapping[int, Questions],
    observed: Observed | None,
    steps: Steps | None,
    usual: tuple[float, ...] | None = QUANTILES,
) -> dict[int, list[Answer]]:
    """For the fitted groups among `questions`: the mean and the `usual` quantiles unless those are
    None, and then what was asked. All groups are asked for the same quantiles."""
    alike: defaultdict[Questions, list[int]] = defaultdict(list)
    for group in np.flatnonzero(fit.ok).tolist():
        if group in questions:
            alike[questions[group]].append(group)
    found: dict[int, list[Answer]] = {group: [] for groups in alike.values() for group in groups}

    def add(columns: Iterator[_Column], groups: list[int]) -> None:
        for column in columns:
            for group, answer in zip(groups, column.rows(np.array(groups)), strict=True):
                # Below its threshold a fit says nothing, which only the one who asks must hear.
                if answer.is_asked or answer.estimate == answer.estimate:
                    found[group].append(answer)

    if found:
        add(_of_all(fit, next(iter(alike)).quantiles, usual, observed), list(found))
    for own, groups in alike.items():
        if is_explicit(own):
            asked = fit.restricted(np.isin(np.arange(len(fit.n)), groups))
            add(_at_values(asked, own, observed, steps), groups)
    return found


def _of_all(
    fit: Estimates[Likelihood],
    wanted: tuple[float, ...],
    usual: tuple[float, ...] | None,
    observed: Observed | None,
) -> Iterator[_Column]:
    binding = fit.model.sample.binding
    shares = tuple(dict.fromkeys([*(usual or ()), *wanted]))
    ask = _Asking(fit, shares=shares)
    if usual is not None:
        limit: Numbers = np.nan
        if observed and (binding.left_censored is not None or binding.ranges):
            limit = _Asking(fit, side="upper").to(Mean()).upper
        mean = observed.mean() if observed else np.nan
        yield _Column("mean", None, ask.to(Mean()), mean, False, False, limit)
    seen = observed.quantiles(fit, shares) if observed else np.full((len(shares), 1), np.nan)
    tails = []
    for q, own in zip(shares, np.broadcast_to(seen, (len(shares), len(fit.n))), strict=True):
        found = ask.to(Quantile(q))
        is_beyond = _is_outside(observed, found.estimate) | (fit.n * min(q, 1 - q) < 0.5 - 1e-9)
        yield _Column("quantile", q, found, own, q in wanted, is_beyond)
        if q in wanted and q > 0.5:
            mean = observed.tail_mean(q, own) if observed else np.nan
            tails.append(_Column("tail_mean", q, ask.to(TailMean(q)), mean, True, is_beyond))
    yield from tails


def _at_values(
    fit: Estimates[Likelihood], questions: Questions, observed: Observed | None, steps: Steps | None
) -> Iterator[_Column]:
    ask = _Asking(fit)

    def up_to(x: float) -> Numbers:
        return observed.share_up_to(fit, steps, x) if observed else np.nan

    for x in questions.above:
        yield _Column(
            "above", x, ask.to(Probability(above=x)), 1 - up_to(x), True, _is_outside(observed, x)
        )
    for x in questions.below:
        yield _Column(
            "below", x, ask.to(Probability(below=x)), up_to(x), True, _is_outside(observed, x)
        )
    if spec := questions.spec:
        lower, upper = spec
        yield _Column(
            "ppk", spec, ask.of(lambda a: a.ppk(*spec)), np.nan, True, fit.n * NATURAL_TAIL < 0.5
        )
        outside = up_to(float(np.nextafter(lower, -np.inf))) + (1 - up_to(upper))
        is_beyond = _is_outside(observed, lower) & _is_outside(observed, upper)
        yield _Column(
            "out_of_spec", spec, ask.of(lambda a: a.out_of_spec(*spec)), outside, True, is_beyond
        )


def _is_outside(observed: Observed | None, x: Numbers) -> Mask:
    """Of the span of the values, and of the limits at which any were censored."""
    if observed is None:
        return np.zeros(np.shape(x), bool)
    extent = observed.sample[EXTENT]
    return (x < extent.low) | (x > extent.high)
