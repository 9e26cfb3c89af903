"""Every column of a table, examined, fitted and reported. The command and `fit_all` share this."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from mlepipe.arrays import Floats
from mlepipe.errors import MleError
from mlepipe.estimation.calls import likelihood_on
from mlepipe.estimation.nodes import sketch_requests, sketched
from mlepipe.estimation.soundness import estimate_soundly
from mlepipe.records import ColumnReport
from mlepipe.results import tables
from mlepipe.selection import censoring, kinds
from mlepipe.selection.choice import choose_among
from mlepipe.selection.reports import chosen_reports, forced_reports
from mlepipe.selection.strays import FINDERS
from mlepipe.sources.base import Binding, Kind, Request, Source
from mlepipe.sources.frame import FrameSource
from mlepipe.sources.sample import Sample, share_first_pass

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
    as_is: Collection[Hashable] = ()  # columns whose missing-value codes are taken for values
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
                    sample = singles.pop(column)
                    del samples[column]
                    found[column] = self._single(sample, diagnosis, None if censored else grouped)
                except MleError as error:
                    found[column] = [_failed(column, error, diagnosis)]
        for column, (plain, advice) in warnings.items():
            if plain and column not in self.families:
                (read,) = found[column]
                counts = read.group, read.n, read.n_missing, read.mean
                found[column] = [ColumnReport(column, "skipped", advice, *counts)]
                continue
            for report in found[column]:
                report.notes.append(f"This is {advice}." if plain else advice)
        for column in columns:
            on_reading = self.source.notes_on([column])
            for report in found[column]:
                report.notes = list(dict.fromkeys(on_reading + report.notes))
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
            share_first_pass(list(samples.values()), _first_pass)
        diagnoses = {}
        for column, sample in samples.items():
            try:
                samples[column], diagnoses[column] = kinds.examine(sample, column in self.as_is)
            except MleError as error:
                found[column] = [ColumnReport(column, "failed", str(error))]
        return diagnoses

    def _stacks(
        self, samples: dict[Hashable, Sample], found: dict[Hashable, Any]
    ) -> dict[Hashable, str]:
        """Reports the short numeric columns that need nothing special, and returns their kinds."""
        source, kind_of = self.source, {}
        if not isinstance(source, FrameSource) or self.by is not None or self.weights is not None:
            return {}
        if (rows := len(source.data)) > _STACKED_ROWS:
            return {}
        plain = [
            column
            for column in samples
            if source.kind(column) is Kind.NUMBERS
            and column not in self.families
            and column not in self.events
            and column not in self.as_is
        ]
        for start in range(0, len(plain), _STACKED_COLUMNS):
            columns = plain[start : start + _STACKED_COLUMNS]
            values = np.concatenate([source.column(c).read_doubles(0, rows) for c in columns])
            titles = [samples[column].name for column in columns]
            sample, left_out = _stacked(values.reshape(len(columns), rows), titles)
            diagnosis = kinds.diagnose(sample, titles)
            choice = choose_among(sample, diagnosis, _NUMBER_KINDS)
            reports = chosen_reports(choice, dict(enumerate(columns)), self.detailed)
            for group, (column, report) in enumerate(zip(columns, reports, strict=True)):
                kind = diagnosis.of(group).kind
                # Labels differ from column to column, and an error must cite its own row.
                if kind not in kinds.LABEL_KINDS and report.status != "failed":
                    name = repr(samples[column].name)
                    report.candidates = [
                        each._replace(reason=each.reason.replace("{column}", name))
                        if each.reason
                        else each
                        for each in report.candidates
                    ]
                    report.notes += left_out.get(group, [])
                    found[column], kind_of[column] = [report], kind
        return kind_of

    def _single(
        self, sample: Sample, diagnosis: kinds.Diagnosis, grouped: Source | None
    ) -> list[ColumnReport]:
        column, finding = sample.binding.x, diagnosis.of(0)
        forced = self.families.get(column, "auto")
        if grouped is not None and (finding.kind or forced != "auto") and kinds.first_pass(sample):
            sample = sketched(Sample(grouped, sample.binding, titles=self.names))
            diagnosis = kinds.diagnose_groups(sample, finding if finding.kind else kinds.TWO_VALUES)
        keys = tables.keys_of(sample, diagnosis.n + diagnosis.missing)
        columns = dict.fromkeys(keys, column)
        if forced == "auto":
            reports = chosen_reports(choose_among(sample, diagnosis), columns, self.detailed)
        else:
            name, keywords = family_and_options(forced)
            estimates = estimate_soundly(likelihood_on(sample.rows, name, keywords))
            reports = forced_reports(estimates, diagnosis, columns, self.detailed)
        for report, key in zip(reports, keys.values(), strict=True):
            report.group = key
        return reports


def _stacked(values: Floats, titles: Sequence[Hashable]) -> tuple[Sample, dict[int, list[str]]]:
    """Each row of `values` as a group, without its strays; and by group the notes on those."""
    codes, notes = np.arange(len(values)).repeat(values.shape[1]), defaultdict[int, list[str]](list)

    def stack() -> Sample:
        series = pd.Series(values.ravel(), name="x", copy=False)
        return Sample(FrameSource(series, codes, len(values)), Binding("x"), _AnyColumn())

    sample = stack()
    for find in FINDERS:
        for group, strays in (found := find(sample, titles)).items():
            values[group, np.isin(values[group], [stray.value for stray in strays])] = np.nan
            notes[group] += [stray.note for stray in strays]
        sample = stack() if found else sample
    return sample, notes


def _first_pass(sample: Sample) -> list[Request]:
    return sketch_requests(sample) or kinds.first_pass(sample)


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


def family_and_options(choice: str) -> tuple[str, dict[str, int]]:
    """A family as the command names it: "gamma", or "binomial:12" with its number of trials."""
    name, _, trials = choice.partition(":")
    return (name, {"trials": int(trials)}) if trials.isdecimal() else (choice, {})
