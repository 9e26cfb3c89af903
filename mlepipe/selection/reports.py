"""Fitted groups as reports. `columns` says which column each group stands for."""

from collections.abc import Hashable, Iterator, Mapping, Sequence

import numpy as np

from mlepipe.distributions.support import LABELS
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.estimation.nodes import without_loss
from mlepipe.records import ColumnReport
from mlepipe.results import tables
from mlepipe.results.fit import DEFAULT_LEVEL
from mlepipe.results.verdict import Verdicts, judge
from mlepipe.selection import kinds
from mlepipe.selection.choice import Choice
from mlepipe.selection.descriptions import Observed, describe
from mlepipe.selection.remarks import notes_by_group
from mlepipe.sources.base import Kind
from mlepipe.sources.sample import Sample
from mlepipe.statistics.moments import MOMENTS


def chosen_reports(
    choice: Choice, columns: Mapping[int, Hashable], detailed: bool
) -> list[ColumnReport]:
    reports = dict(_blank_reports(choice.sample, choice.diagnosis, columns))
    notes = notes_by_group(choice)
    for group, report in reports.items():
        report.status, report.reason = choice.status(group)
        if (finding := choice.diagnosis.of(group)).kind:
            report.treated_as, report.why = choice.treated_as(group), finding.why
            report.candidates = choice.candidates(group) if detailed else []
        if report.status == "fitted":
            report.notes = notes[group]
        else:
            report.notes = [stray.note for stray in choice.sample.binding.strays]
    won = [
        (e.estimates.restricted(groups), e.verdicts) for e, groups in choice.wins() if e.verdicts
    ]
    _add_fits(won, reports, detailed, chosen=True)
    return list(reports.values())


def forced_reports(
    estimates: Estimates[Likelihood],
    diagnosis: kinds.Diagnosis,
    columns: Mapping[int, Hashable],
    detailed: bool,
) -> list[ColumnReport]:
    model = estimates.model
    reports = dict(_blank_reports(model.sample, diagnosis, columns))
    for group, report in reports.items():
        report.treated_as, report.why = model.name, "the family was asked for"
        if group in estimates.errors:
            report.status, report.reason = "failed", str(estimates.errors[group])
    verdicts = judge(estimates)
    for group, note in verdicts.notes(estimates.ok, chosen=False).items():
        reports[group].notes.append(note)
    _add_fits(
        [(estimates, verdicts)] if estimates.ok.any() else [], reports, detailed, chosen=False
    )
    return list(reports.values())


def _add_fits(
    fitted: Sequence[tuple[Estimates[Likelihood], Verdicts]],
    reports: Mapping[int, ColumnReport],
    detailed: bool,
    chosen: bool,
) -> None:
    numeric = [each for each, _ in fitted if each.model.support is not LABELS]
    observed = None
    if detailed and numeric:
        wanted = np.any([each.ok for each in numeric], axis=0)
        counts = np.any([each.ok & each.model.support.whole for each in numeric], axis=0)
        observed = Observed(without_loss(numeric[0].model.sample), wanted, counts)
    for estimates, verdicts in fitted:
        own = {group: reports[group] for group in np.flatnonzero(estimates.ok).tolist()}
        words = verdicts.words(chosen)
        add_estimates(estimates, own)
        for group, report in own.items():
            report.options = estimates.model.distribution.options
            report.verdict = str(words[group])
        if detailed:
            add_intervals(estimates, own)
            describe(estimates, own, observed, verdicts.steps)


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
