"""Fitted groups as reports. `columns` says which column each group stands for."""

from collections.abc import Hashable, Iterator, Mapping, Sequence

import numpy as np

from mlepipe.likelihood.family import Family
from mlepipe.likelihood.model import Model
from mlepipe.likelihood.support import LABELS
from mlepipe.records import ColumnReport
from mlepipe.results import tables
from mlepipe.results.fit import DEFAULT_LEVEL
from mlepipe.selection import kinds, verdict
from mlepipe.selection.choice import Choice
from mlepipe.selection.descriptions import Observed, describe
from mlepipe.sources.base import Kind
from mlepipe.sources.sample import Sample
from mlepipe.statistics.moments import MOMENTS


def chosen_reports(
    choice: Choice, columns: Mapping[int, Hashable], detailed: bool
) -> list[ColumnReport]:
    reports = dict(_blank_reports(choice.sample, choice.diagnosis, columns))
    for group, report in reports.items():
        report.status, report.reason = choice.status(group)
        if (finding := choice.diagnosis.of(group)).kind:
            report.treated_as, report.why = kinds.TREATED_AS[finding.kind], finding.why
            report.candidates = choice.candidates(group)
        if report.status == "fitted":
            report.notes = choice.notes(group, report.candidates)
    _add_fits([entry.model for entry in choice.entries], reports, detailed, chosen=True)
    return list(reports.values())


def forced_reports(
    model: Family, diagnosis: kinds.Diagnosis, columns: Mapping[int, Hashable], detailed: bool
) -> list[ColumnReport]:
    reports = dict(_blank_reports(model.sample, diagnosis, columns))
    for group, report in reports.items():
        report.treated_as, report.why = model.name, "the family was asked for"
        if group in model.errors:
            report.status, report.reason = "failed", str(model.errors[group])
    _add_fits([model], reports, detailed, chosen=False)
    return list(reports.values())


def _add_fits(
    models: Sequence[Family], reports: Mapping[int, ColumnReport], detailed: bool, chosen: bool
) -> None:
    models = [model for model in models if model.ok.any()]
    numeric = [model for model in models if model.support is not LABELS]
    observed = None
    if detailed and numeric:
        wanted = np.any([model.ok for model in numeric], axis=0)
        counts = np.any([model.ok & model.support.whole for model in numeric], axis=0)
        observed = Observed(numeric[0].sample, wanted, counts)
    for model in models:
        own = {group: reports[group] for group in np.flatnonzero(model.ok).tolist()}
        cells = verdict.cells_around(model) if model in numeric else None
        words, gaps = verdict.verdicts(model, cells, chosen)
        add_estimates(model, own)
        for group, report in own.items():
            report.verdict = str(words[group])
            report.notes += verdict.verdict_note(report.verdict, gaps[group])
        if detailed:
            add_intervals(model, own)
            describe(model, own, observed, cells)


def add_estimates(model: Model, reports: Mapping[int, ColumnReport]) -> None:
    """`reports` are those of fitted groups, by position."""
    errors, figures = tables.standard_errors(model), tables.criteria(model)
    remarks = [(np.broadcast_to(mask, model.n.shape), text) for mask, text in model.remarks()]
    for group, report in reports.items():
        report.family = model.name
        report.n, report.n_missing = int(model.n[group]), int(model.missing[group])
        report.params = dict(zip(model.names, model.params[:, group].tolist(), strict=True))
        report.se = dict(zip(model.names, errors[:, group].tolist(), strict=True))
        report.loglik, report.aic, report.bic = (float(v[group]) for v in figures.values())
        report.notes += [*model.sample.notes, *(text for mask, text in remarks if mask[group])]


def add_intervals(model: Model, reports: Mapping[int, ColumnReport]) -> None:
    lower, upper = model.intervals(DEFAULT_LEVEL)
    for group, report in reports.items():
        bounds = zip(lower[:, group].tolist(), upper[:, group].tolist(), strict=True)
        report.intervals = dict(zip(model.names, bounds, strict=True))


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
