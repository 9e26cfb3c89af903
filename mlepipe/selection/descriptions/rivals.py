"""What families that fit about as well would answer."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

import numpy as np

from mlepipe.arrays import Mask
from mlepipe.distributions.support import LABELS
from mlepipe.errors import MleError
from mlepipe.estimation.calls import likelihood_on
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.estimation.soundness import estimate_soundly
from mlepipe.records import ColumnReport, Questions, Rival
from mlepipe.results.rivals import gaps_that_matter
from mlepipe.selection.choice import TIE, Choice
from mlepipe.selection.descriptions.answers import answers_by_group
from mlepipe.selection.remarks import rivals

MOST_RIVALS = 4
_FAR = 0.95  # from this quantile on, the families of extreme values are the custom
_EXTREMES = ("gumbel", "gev")
_EXTREME_TIE = 4.0  # of AICc: a GEV pays over 2 for its shape, and is what such a user expects
_SKEWED = 1.1  # the upper half's spread over the lower's


def add_rivals(
    fits: Iterable[Estimates[Likelihood]],
    choice: Choice,
    reports: Mapping[int, ColumnReport],
    questions: Mapping[int, Questions],
    is_forced: bool,
) -> None:
    """To the reports of which something was asked. `choice` has fitted the usual families."""
    asked = np.zeros(len(choice.winner), bool)
    asked[[g for g, each in reports.items() if any(a.is_asked for a in each.answers)]] = True
    level, far = np.full(len(asked), np.nan), np.zeros(len(asked), bool)
    names, is_whole = np.full(len(asked), "", object), np.zeros(len(asked), bool)
    for fit in (fit for fit in fits if fit.model.support is not LABELS):
        own, support = fit.ok & asked, fit.model.support
        level[own], names[own], is_whole[own] = fit.aicc[own], fit.model.name, support.whole
        if not (support.whole or support.has_atom) and own.any():
            far[own] = [_reaches_far(reports[group]) for group in np.flatnonzero(own).tolist()]
    for rival, tie in _others(choice, far, is_forced):
        delta, name = rival.aicc - level, rival.model.name
        tied = (delta <= tie) & (names != name) & (is_whole == rival.model.support.whole)
        own_questions = {group: questions[group] for group in np.flatnonzero(tied).tolist()}
        found = answers_by_group(rival.restricted(tied), own_questions, None, None, usual=None)
        for group, answers in found.items():
            figures = np.array([a[2:5] for a in reports[group].answers if a.is_asked])
            given = {a[:2]: a for a in answers}
            answers = [given[a[:2]] for a in reports[group].answers if a.is_asked]
            gaps = gaps_that_matter(np.array([a.estimate for a in answers]), *figures.T)
            disagrees = (gaps > 0).tolist()
            reports[group].rivals.append(Rival(name, float(delta[group]), answers, disagrees))
    for report in reports.values():
        best = {each.family: each for each in sorted(report.rivals, key=lambda r: -r.delta)}
        report.rivals = sorted(best.values(), key=_rank)[:MOST_RIVALS]


def _rank(rival: Rival) -> tuple[bool, float]:
    return rival.family not in _EXTREMES, rival.delta


def _others(
    choice: Choice, far: Mask, is_forced: bool
) -> Iterator[tuple[Estimates[Likelihood], float]]:
    """Each with the AICc by which it may trail. Beside a family that was asked for, the winner of
    the choice is one of them."""
    for entry, groups in [*rivals(choice), *(choice.wins() if is_forced else ())]:
        if entry.estimates.model.distribution.is_smooth:  # an end on the data flatters the AICc
            yield entry.estimates.restricted(groups), TIE
    for name in _EXTREMES if far.any() and choice.sample.binding.is_complete else ():
        with suppress(MleError):
            fit = estimate_soundly(likelihood_on(choice.sample.rows, name, {}))
            yield fit.restricted(far), _EXTREME_TIE


def _reaches_far(report: ColumnReport) -> bool:
    """Whether a far point of a long upper tail was asked for."""
    points = {a.at: a for a in report.answers if a.question == "quantile"}
    if not any(a.is_asked and isinstance(q, float) and q >= _FAR for q, a in points.items()):
        return False
    if 0.1 not in points:
        return False
    low, middle, high = (points[q].estimate for q in (0.1, 0.5, 0.9))
    return high - middle > _SKEWED * (middle - low)
