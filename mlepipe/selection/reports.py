"""Fitted groups as reports.

`columns` says which column each group stands for, and `questions` what is asked of it. Without
`questions`, a report has nothing of what only the results sheet shows.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence

import numpy as np

from mlepipe.distributions.support import LABELS
from mlepipe.estimation.calls import likelihood_on
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.estimation.soundness import estimate_soundly
from mlepipe.records import Candidate, ColumnReport, Questions
from mlepipe.results import tables
from mlepipe.results.fit import DEFAULT_LEVEL
from mlepipe.results.verdict import Verdicts, judge
from mlepipe.selection import kinds
from mlepipe.selection.candidates import Contender
from mlepipe.selection.choice import Choice
from mlepipe.selection.contest import choose_among
from mlepipe.selection.descriptions import describe
from mlepipe.selection.descriptions.observed import Observed
from mlepipe.selection.descriptions.rivals import add_rivals
from mlepipe.selection.entries import on_sketch
from mlepipe.selection.remarks import notes_by_group
from mlepipe.sources.base import Kind
from mlepipe.sources.sample import Sample
from mlepipe.statistics.moments import MOMENTS
from mlepipe.tables.role_options import family_and_options

Asked = Mapping[int, Questions] | None


def column_reports(
    sample: Sample,
    diagnosis: kinds.Diagnosis,
    family: str,
    questions: Questions | None,
    own_list: Sequence[Contender] = (),
) -> dict[int, ColumnReport]:
    """Of one column, by group. `family` is as the command names it, or "auto"."""
    keys = tables.keys_of(sample, diagnosis.n + diagnosis.missing)
    columns = dict.fromkeys(keys, sample.binding.x)
    asked = None if questions is None else dict.fromkeys(keys, questions)
    if family == "auto":
        reports = chosen_reports(choose_among(sample, diagnosis, own_list=own_list), columns, asked)
    else:
        estimates = estimate_soundly(likelihood_on(sample.rows, *family_and_options(family)))
        reports = _forced_reports(estimates, sample, diagnosis, columns, asked)
    for report, key in zip(reports, keys.values(), strict=True):
        report.group = key
    return dict(zip(keys, reports, strict=True))


def chosen_reports(
    choice: Choice, columns: Mapping[int, Hashable], questions: Asked
) -> list[ColumnReport]:
    reports = dict(_blank_reports(choice.sample, choice.diagnosis, columns))
    notes = notes_by_group(choice)
    for group, report in reports.items():
        report.status, report.reason = choice.status(group)
        if (finding := choice.diagnosis.of(group)).kind:
            report.treated_as, report.why = choice.treated_as(group), finding.why
            report.candidates = list(_candidates(choice, group)) if questions else []
        if report.status == "fitted":
            report.notes = notes[group]
        else:
            report.notes = [stray.note for stray in choice.sample.binding.strays]
    won = [
        (e.estimates.restricted(groups), e.verdicts) for e, groups in choice.wins() if e.verdicts
    ]
    _add_fits(won, choice.sample, reports, questions, chosen=True)
    if questions and any(map(any, questions.values())):
        add_rivals([fit for fit, _ in won], choice, reports, questions, is_forced=False)
    return list(reports.values())


def _candidates(choice: Choice, group: int) -> Iterator[Candidate]:
    """Their reasons do without the sample's name, which in a stack is not the column's."""
    subject = f"Column {choice.sample.name!r} "
    for each in choice.candidates(group):
        yield each._replace(reason=each.reason.removeprefix(subject)) if each.reason else each


def _forced_reports(
    estimates: Estimates[Likelihood],
    sample: Sample,
    diagnosis: kinds.Diagnosis,
    columns: Mapping[int, Hashable],
    questions: Asked,
) -> list[ColumnReport]:
    model = estimates.model
    reports = dict(_blank_reports(sample, diagnosis, columns))
    for group, report in reports.items():
        report.treated_as, report.why = model.name, "the family was asked for"
        if group in estimates.errors:
            report.status, report.reason = "failed", str(estimates.errors[group])
    if model.sample.binding != sample.binding:  # such as above a threshold
        sample, is_comparable = model.sample, False
    else:
        is_comparable = sample.binding.exposure is None and model.support is not LABELS
    verdicts = judge(on_sketch(estimates, sample))
    for group, note in verdicts.notes(estimates.ok, chosen=False).items():
        reports[group].notes.append(note)
    if estimates.ok.any():
        _add_fits([(estimates, verdicts)], sample, reports, questions, chosen=False)
        if is_comparable and questions and any(map(any, questions.values())):
            choice = choose_among(sample, diagnosis, kinds.NUMBER_KINDS)
            add_rivals([estimates], choice, reports, questions, is_forced=True)
    return list(reports.values())


def _add_fits(
    fitted: Sequence[tuple[Estimates[Likelihood], Verdicts]],
    sample: Sample,
    reports: Mapping[int, ColumnReport],
    questions: Asked,
    chosen: bool,
) -> None:
    observed = Observed(sample, [fit for fit, _ in fitted])
    for estimates, verdicts in fitted:
        own = {group: reports[group] for group in np.flatnonzero(estimates.ok).tolist()}
        words = verdicts.words(chosen)
        add_estimates(estimates, own)
        for group, report in own.items():
            report.options = estimates.model.distribution.options
            report.verdict = str(words[group])
        if questions:
            add_intervals(estimates, own)
            describe(estimates, own, questions, observed, verdicts.steps)


def add_estimates(estimates: Estimates, reports: Mapping[int, ColumnReport]) -> None:
    """`reports` are those of fitted groups, by position."""
    model, figures, shape = estimates.model, estimates.criteria(), estimates.n.shape
    remarks = [(np.broadcast_to(mask, shape), text) for mask, text in estimates.remarks()]
    for group, report in reports.items():
        report.family = model.name
        report.n, report.n_missing = int(estimates.n[group]), int(estimates.missing[group])
        report.n_censored = int(estimates.n_censored[group])
        report.params = dict(zip(model.names, estimates.params[:, group].tolist(), strict=True))
        report.se = dict(zip(model.names, estimates.se[:, group].tolist(), strict=True))
        report.loglik, report.aic, report.bic = (float(v[group]) for v in figures.values())
        report.notes += [*model.sample.notes, *(text for mask, text in remarks if mask[group])]


def add_intervals(estimates: Estimates, reports: Mapping[int, ColumnReport]) -> None:
    lower, upper = estimates.intervals(DEFAULT_LEVEL)
    for group, report in reports.items():
        bounds = zip(lower[:, group].tolist(), upper[:, group].tolist(), strict=True)
        report.intervals = dict(zip(estimates.model.names, bounds, strict=True))


def _blank_reports(
    sample: Sample, diagnosis: kinds.Diagnosis, columns: Mapping[int, Hashable]
) -> Iterator[tuple[int, ColumnReport]]:
    means = np.full(len(diagnosis.n), np.nan)
    if sample.kind in (Kind.NUMBERS, Kind.FLAGS):
        means = np.where(diagnosis.n > 0, sample[MOMENTS].mean, np.nan)
    n, missing = tables.whole(diagnosis.n).tolist(), tables.whole(diagnosis.missing).tolist()
    for group, column in columns.items():
        mean = float(means[group])
        yield group, ColumnReport(column, "fitted", n=n[group], n_missing=missing[group], mean=mean)
