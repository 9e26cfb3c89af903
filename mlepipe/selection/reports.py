"""Every column of a table, examined, fitted and reported. The command and `fit_all` share this."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from mlepipe.errors import MleError
from mlepipe.fitting import family_on, fit_model
from mlepipe.likelihood.family import Family
from mlepipe.likelihood.support import LABELS
from mlepipe.results import tables
from mlepipe.selection import censoring, kinds, verdict
from mlepipe.selection.choice import Choice, choose_among
from mlepipe.selection.descriptions import Observed, describe
from mlepipe.selection.records import ColumnReport
from mlepipe.sources.base import Binding, Kind, Source
from mlepipe.sources.frame import FrameSource
from mlepipe.sources.sample import Sample, share_first_pass
from mlepipe.statistics.moments import MOMENTS

# Short columns are stacked as the groups of one, so that a solver's steps are paid for once.
_STACKED_ROWS = 8192
_STACKED_COLUMNS = 256
_NUMBER_KINDS = tuple(kind for kind in kinds.TREATED_AS if kind not in kinds.LABEL_KINDS)


class _AnyColumn:
    """The name of a stack. Each report puts its own column's name in the place of this."""

    def __repr__(self) -> str:
        return "{column}"


@dataclass
class Survey:
    """What is asked of one table."""

    source: Source
    names: Mapping[Hashable, Hashable] = field(default_factory=dict)
    families: Mapping[Hashable, str] = field(default_factory=dict)
    events: Mapping[Hashable, Any] = field(default_factory=dict)
    weights: Hashable = None
    by: Hashable = None
    detailed: bool = True  # with all that the results sheet shows

    def reports(self, columns: Sequence[Hashable]) -> list[ColumnReport]:
        found: dict[Hashable, list[ColumnReport]] = {}
        with np.errstate(all="ignore"):
            samples = self._samples(columns, found)
            stacked = self._stacks(samples, found)
            singles = {column: s for column, s in samples.items() if column not in found}
            diagnoses = self._diagnose(singles, found)
            kind_of = stacked | {column: d.of(0).kind for column, d in diagnoses.items()}
            paired = {
                *self.events,
                *(samples[c].binding.event for c in self.events if c in samples),
            }
            warnings = censoring.warnings(columns, kind_of, self.names, paired)
            grouped = None if self.by is None else self.source.grouped([self.by])
            for column, diagnosis in diagnoses.items():
                censored = warnings.get(column, (False,))[0] and column not in self.families
                try:
                    sample = samples.pop(column)
                    found[column] = self._single(sample, diagnosis, None if censored else grouped)
                except MleError as error:
                    found[column] = [_failed(column, error, diagnosis)]
        for column, (plain, advice) in warnings.items():
            for position, report in enumerate(found[column]):
                if plain and column not in self.families:
                    figures = {"n": report.n, "n_missing": report.n_missing, "mean": report.mean}
                    found[column][position] = ColumnReport(column, "skipped", advice, **figures)  # type: ignore[arg-type]
                else:
                    report.notes.append(f"This is {advice}." if plain else advice)
        return [report for column in columns for report in found[column]]

    def _samples(
        self, columns: Sequence[Hashable], found: dict[Hashable, Any]
    ) -> dict[Hashable, Sample]:
        samples = {}
        for column in columns:
            binding = Binding(column, self.weights, **event_roles(self.events.get(column)))
            try:
                samples[column] = Sample(self.source, binding, titles=self.names)
            except MleError as error:
                found[column] = [ColumnReport(column, "failed", str(error))]
        return samples

    def _diagnose(
        self, samples: dict[Hashable, Sample], found: dict[Hashable, Any]
    ) -> dict[Hashable, kinds.Diagnosis]:
        with suppress(MleError):  # after a bad column each is read alone, and only that one fails
            share_first_pass(list(samples.values()), kinds.first_pass)
        diagnoses = {}
        for column, sample in samples.items():
            try:
                diagnoses[column] = kinds.diagnose(sample, [sample.name])
            except MleError as error:
                found[column] = [ColumnReport(column, "failed", str(error))]
        return diagnoses

    def _stacks(
        self, samples: dict[Hashable, Sample], found: dict[Hashable, Any]
    ) -> dict[Hashable, str]:
        """Reports the short numeric columns that need nothing special, and returns their kinds."""
        source, kind_of = self.source, {}
        if not isinstance(source, FrameSource) or self.by is not None:
            return {}
        rows = len(source.data)
        plain = [
            column
            for column, sample in samples.items()
            if sample.kind is Kind.NUMBERS
            and column not in self.families
            and column not in self.events
        ]
        if rows > _STACKED_ROWS or self.weights is not None:
            return {}
        for start in range(0, len(plain), _STACKED_COLUMNS):
            columns = plain[start : start + _STACKED_COLUMNS]
            values = np.concatenate([source.column(c).read_doubles(0, rows) for c in columns])
            codes = np.repeat(np.arange(len(columns)), rows)
            stack = FrameSource(pd.Series(values, name="x", copy=False), codes, len(columns))
            sample = Sample(stack, Binding("x"), _AnyColumn())
            diagnosis = kinds.diagnose(sample, [samples[column].name for column in columns])
            choice = choose_among(sample, diagnosis, _NUMBER_KINDS)
            reports = self._chosen(choice, dict(enumerate(columns)))
            for group, (column, report) in enumerate(zip(columns, reports, strict=True)):
                kind = diagnosis.of(group).kind
                # Labels differ from column to column, and an error must cite its own row.
                if kind not in kinds.LABEL_KINDS and report.status != "failed":
                    name = repr(samples[column].name)
                    report.candidates = [
                        each._replace(reason=each.reason.replace("{column}", name))
                        for each in report.candidates
                    ]
                    found[column], kind_of[column] = [report], kind
        return kind_of

    def _single(
        self, sample: Sample, diagnosis: kinds.Diagnosis, grouped: Source | None
    ) -> list[ColumnReport]:
        column, finding = sample.binding.x, diagnosis.of(0)
        forced = self.families.get(column, "auto")
        keys: dict[int, Hashable] = {0: None}
        if grouped is not None and (finding.kind or forced != "auto") and kinds.first_pass(sample):
            sample = Sample(grouped, sample.binding, titles=self.names)
            diagnosis = kinds.diagnose_groups(sample, finding if finding.kind else kinds.TWO_VALUES)
            positions, index = tables.groups_of(sample, diagnosis.n + diagnosis.missing)
            keys = dict(zip(positions.tolist(), index.tolist(), strict=True))
        columns = dict.fromkeys(keys, column)
        if forced == "auto":
            reports = self._chosen(choose_among(sample, diagnosis), columns)
        else:
            reports = self._forced(fit_model(family_on(sample, {}, forced)), diagnosis, columns)
        for report, key in zip(reports, keys.values(), strict=True):
            report.group = key
        return reports

    def _chosen(self, choice: Choice, columns: Mapping[int, Hashable]) -> list[ColumnReport]:
        reports = dict(_blank_reports(choice.sample, choice.diagnosis, columns))
        for group, report in reports.items():
            report.status, report.reason = choice.status(group)
            if (finding := choice.diagnosis.of(group)).kind:
                report.treated_as, report.why = kinds.TREATED_AS[finding.kind], finding.why
                report.candidates = choice.candidates(group)
            if report.status == "fitted":
                report.notes = choice.notes(group, report.candidates)
        self._add_fits([entry.model for entry in choice.entries], reports)
        return list(reports.values())

    def _forced(
        self, model: Family, diagnosis: kinds.Diagnosis, columns: Mapping[int, Hashable]
    ) -> list[ColumnReport]:
        reports = dict(_blank_reports(model.sample, diagnosis, columns))
        for group, report in reports.items():
            report.treated_as, report.why = model.name, "the family was asked for"
            if group in model.errors:
                report.status, report.reason = "failed", str(model.errors[group])
        self._add_fits([model], reports)
        for report in reports.values():
            if report.verdict == verdict.POOR:
                report.verdict = "fits poorly"
                report.notes[-1] = report.notes[-1].replace(
                    "None of these fits well", "It fits poorly"
                )
        return list(reports.values())

    def _add_fits(self, models: Sequence[Family], reports: Mapping[int, ColumnReport]) -> None:
        models = [model for model in models if model.ok.any()]
        numeric = [model for model in models if model.support is not LABELS]
        observed = None
        if self.detailed and numeric:
            wanted = np.any([model.ok for model in numeric], axis=0)
            counts = np.any([model.ok & model.support.whole for model in numeric], axis=0)
            observed = Observed(numeric[0].sample, wanted, counts)
        for model in models:
            own = {group: reports[group] for group in np.flatnonzero(model.ok).tolist()}
            cells = verdict.cells_around(model) if model in numeric else None
            words, gaps = verdict.verdicts(model, cells)
            errors, figures = tables.standard_errors(model), tables.criteria(model)
            remarks = [
                (np.broadcast_to(mask, model.n.shape), text) for mask, text in model.remarks()
            ]
            for group, report in own.items():
                report.family, report.verdict = model.name, str(words[group])
                report.n, report.n_missing = int(model.n[group]), int(model.missing[group])
                report.params = dict(zip(model.names, model.params[:, group].tolist(), strict=True))
                report.se = dict(zip(model.names, errors[:, group].tolist(), strict=True))
                report.loglik, report.aic, report.bic = (float(v[group]) for v in figures.values())
                report.notes += [
                    *model.sample.notes,
                    *(text for mask, text in remarks if mask[group]),
                ]
                report.notes += verdict.verdict_note(report.verdict, gaps[group])
            if self.detailed:
                describe(model, own, observed, cells)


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


def _failed(column: Hashable, error: MleError, diagnosis: kinds.Diagnosis) -> ColumnReport:
    counts = tables.whole(np.array([diagnosis.n[0], diagnosis.missing[0]])).tolist()
    return ColumnReport(column, "failed", str(error), n=counts[0], n_missing=counts[1])


@dataclass(frozen=True)
class Reversed:
    """An event column that is true where the row is censored."""

    column: Hashable


def event_roles(event: Any) -> dict[str, Any]:
    if isinstance(event, Reversed):
        return {"event": event.column, "event_reversed": True}
    return {"event": event}
