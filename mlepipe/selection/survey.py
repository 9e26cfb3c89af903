"""Every column of a table, examined, fitted and reported. The command and `fit_all` share this."""

from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mlepipe.arrays import Floats
from mlepipe.errors import MleError
from mlepipe.estimation.calls import options_of
from mlepipe.estimation.nodes import sketch_requests, sketched
from mlepipe.records import ColumnReport, Questions, Specification, Status
from mlepipe.results import tables
from mlepipe.selection import kinds
from mlepipe.selection.candidates import Contender
from mlepipe.selection.choice import choose_among
from mlepipe.selection.descriptions.comparisons import compare
from mlepipe.selection.pooling import rows_of
from mlepipe.selection.reports import chosen_reports, column_reports
from mlepipe.selection.roles import tallies, wording
from mlepipe.selection.roles.evidence import TRIALS
from mlepipe.selection.roles.excerpt import Excerpt
from mlepipe.selection.roles.resolving import ColumnRole, Instructions, assign_roles
from mlepipe.selection.strays import FINDERS
from mlepipe.selection.subgroups import Subgroups, wants_explaining
from mlepipe.sources.base import Binding, Kind, Request, Source, Stray
from mlepipe.sources.frame import FrameSource
from mlepipe.sources.sample import Sample, share_first_pass
from mlepipe.statistics.moments import MOMENTS
from mlepipe.tables.names import read_name
from mlepipe.tables.role_options import family_and_options

# Short columns are stacked as the groups of one, so that a solver's steps are paid for once.
_STACKED_ROWS = 8192
_STACKED_COLUMNS = 256
# With AICc's 2, this is the 2.71 of a test at 5% on a boundary.
_WIDER = 0.71
_PER_EXPOSURE = Contender("poisson"), Contender("negative_binomial", handicap=_WIDER)
_OUT_OF_TRIALS = Contender("binomial"), Contender("beta_binomial", handicap=_WIDER)


class _AnyColumn:
    """The name of a stack. Each report puts its own column's name in the place of this."""

    def __repr__(self) -> str:
        return "{column}"


@dataclass
class Survey:
    """What is asked of one table."""

    source: Source
    names: Mapping[Hashable, Hashable] = field(default_factory=dict)
    said: Instructions = field(default_factory=Instructions)
    by: Hashable = None
    detailed: bool = True  # with all that the results sheet shows
    in_python: bool = False  # advice names keywords, not options
    questions: Mapping[Hashable, Questions] = field(default_factory=dict)
    only_gathers: bool = False  # each column's rows, for a pool, without a fit
    own_list: Sequence[Contender] = ()  # the user's, in place of the automatic choice's
    withheld: str = ""  # why no column is to be fitted

    def reports(self, columns: Sequence[Hashable]) -> list[ColumnReport]:
        found: dict[Hashable, list[ColumnReport]] = {}
        with np.errstate(all="ignore"):
            excerpt = Excerpt(self.source, columns, self.names, _first_pass)
            roles = assign_roles(excerpt, self.said)
            for role in roles.values() if self.withheld else ():
                role.withheld = self.withheld
            self._require_trials(roles)
            self.questions = {c: self._with_spec(c, role.spec) for c, role in roles.items()}
            samples, notes = self._samples(roles, found)
            for column, sample in samples.items():
                sample.known |= excerpt.read_ahead(column, sample.binding)
            del excerpt
            self._stacks({c: s for c, s in samples.items() if roles[c].is_fitted}, found)
            singles = {column: s for column, s in samples.items() if column not in found}
            del samples
            diagnoses = self._diagnose(singles, roles, found)
            grouped = None if self.by is None else self.source.grouped([self.by])
            for column, diagnosis in diagnoses.items():
                sample, role = singles.pop(column), roles[column]
                try:
                    found[column] = self._single(sample, diagnosis, role, grouped)
                except MleError as error:
                    found[column] = [_unfitted(column, "failed", str(error), diagnosis)]
        for column in columns:
            on_reading = [*notes.get(column, ()), *self.source.notes_on([column])]
            for report in found[column]:
                every = filter(None, [report.understood, *on_reading, *report.notes])
                report.notes, report.spec = list(dict.fromkeys(every)), roles[column].spec
        return [report for column in columns for report in found[column]]

    @cached_property
    def _subgroups(self) -> Subgroups:
        return Subgroups(self.source)

    def _name_subgroups(self, report: ColumnReport, binding: Binding) -> None:
        if self.by is None and wants_explaining(report.family, report.verdict):
            report.notes += self._subgroups.notes(binding, self.names, self.in_python)

    def _with_spec(self, column: Hashable, spec: Specification | None) -> Questions:
        """`spec` is what other columns give."""
        own = self.questions.get(column, Questions())
        return own._replace(spec=spec.limits) if spec and not own.spec else own

    def _require_trials(self, roles: Mapping[Hashable, ColumnRole]) -> None:
        for column, choice in self.said.families.items():
            name, keywords = family_and_options(choice)
            is_given = (
                "trials" in keywords
                or column not in roles
                or roles[column].binding().exposure is not None
            )
            if name != "auto" and "trials" in options_of(name) and not is_given:
                raise MleError(
                    f"--family: write {name}:12, with its number of trials, or name their column "
                    "with --exposure"
                )

    def _samples(
        self, roles: Mapping[Hashable, ColumnRole], found: dict[Hashable, Any]
    ) -> tuple[dict[Hashable, Sample], dict[Hashable, list[str]]]:
        samples, notes = {}, {}
        for column, role in roles.items():
            try:
                sample = Sample(self.source, role.binding(), titles=self.names)
                if role.is_fitted and not role.is_as_is:
                    sample, notes[column] = tallies.with_least_detected(sample)
                samples[column] = sample
            except MleError as error:
                found[column] = [ColumnReport(column, "failed", str(error))]
        return samples, notes

    def _diagnose(
        self,
        samples: dict[Hashable, Sample],
        roles: Mapping[Hashable, ColumnRole],
        found: dict[Hashable, Any],
    ) -> dict[Hashable, kinds.Diagnosis]:
        with suppress(MleError):  # after a bad column each is read alone, and only that one fails
            share_first_pass(list(samples.values()), _first_pass)
        diagnoses = {}
        for column, sample in samples.items():
            try:
                as_is = roles[column].is_as_is or not roles[column].is_fitted
                samples[column], diagnoses[column] = kinds.examine(sample, as_is)
            except MleError as error:
                found[column] = [ColumnReport(column, "failed", str(error))]
        return diagnoses

    def _stacks(self, samples: dict[Hashable, Sample], found: dict[Hashable, Any]) -> None:
        """Reports the short numeric columns that need nothing special."""
        source = self.source
        if not isinstance(source, FrameSource) or self.by is not None or self.only_gathers:
            return
        if (rows := len(source.data)) > _STACKED_ROWS:
            return
        plain = [
            column
            for column, sample in samples.items()
            if source.kind(column) is Kind.NUMBERS
            and sample.binding == Binding(column)
            and column not in self.said.families
            and column not in self.said.as_is
        ]
        for start in range(0, len(plain), _STACKED_COLUMNS):
            columns = plain[start : start + _STACKED_COLUMNS]
            values = np.concatenate([source.column(c).read_doubles(0, rows) for c in columns])
            titles = [samples[column].name for column in columns]
            sample, strays = _stacked(values.reshape(len(columns), rows), titles)
            diagnosis = kinds.diagnose(sample, titles)
            choice = choose_among(sample, diagnosis, kinds.NUMBER_KINDS, own_list=self.own_list)
            asked = {at: self.questions[c] for at, c in enumerate(columns)}
            reports = chosen_reports(
                choice, dict(enumerate(columns)), asked if self.detailed else None
            )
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
                    report.notes += [stray.note for stray in strays[group]]
                    self._name_subgroups(report, Binding(column, strays=tuple(strays[group])))
                    report.is_maximum = read_name(samples[column].name).has("maximum")
                    found[column] = [report]

    def _single(
        self, sample: Sample, diagnosis: kinds.Diagnosis, role: ColumnRole, grouped: Source | None
    ) -> list[ColumnReport]:
        column, finding = sample.binding.x, diagnosis.of(0)
        if not role.is_fitted:
            why = wording.why_not_fitted(role, self.in_python)
            report = _unfitted(
                column,
                "skipped",
                why if finding.kind or not role.no_sample else finding.why,
                diagnosis,
            )
            if sample.kind in (Kind.NUMBERS, Kind.FLAGS) and report.n:
                report.mean = float(sample[MOMENTS].mean[0])
            self._account([report], [0], sample, diagnosis, None)
            return [report]
        forced = self.said.families.get(column, "auto")
        own_list = self.own_list
        if is_sized := sample.binding.exposure is not None and sample.kind is not Kind.LABELS:
            own_list = _OUT_OF_TRIALS if TRIALS in role.links else _PER_EXPOSURE
            finding = (diagnosis := _as_counts(diagnosis)).of(0)
        is_wanted = bool(finding.kind) or forced != "auto"
        if self.only_gathers:
            report = _unfitted(column, "fitted" if is_wanted else "skipped", finding.why, diagnosis)
            report.rows = rows_of(sample, report.n)
            report.family = own_list[0].family if own_list and forced == "auto" else forced
            self._account([report], [0], sample, diagnosis, role)
            return [report]
        questions = self.questions[column] if self.detailed else None

        def fit(sample: Sample, diagnosis: kinds.Diagnosis) -> dict[int, ColumnReport]:
            reports = column_reports(sample, diagnosis, forced, questions, own_list)
            for report in reports.values():
                self._name_subgroups(report, sample.binding)
            self._account(list(reports.values()), list(reports), sample, diagnosis, role)
            return reports

        if grouped is None or not is_wanted or not kinds.first_pass(sample):
            return list(fit(sample, diagnosis).values())
        apart = sketched(Sample(grouped, sample.binding, titles=self.names))
        kind_of = kinds.diagnose_groups(apart, finding if finding.kind else kinds.TWO_VALUES)
        groups = fit(apart, _as_counts(kind_of) if is_sized else kind_of)
        if questions is not None and len(groups) > 1:
            whole, keys = fit(sample, diagnosis)[0], {at: each.group for at, each in groups.items()}
            known = len(whole.notes)
            compare(whole, apart, keys, questions, is_forced=forced != "auto")
            if whole.comparison is None:  # it says why
                next(iter(groups.values())).notes += whole.notes[known:]
            for report in groups.values():
                report.whole = whole if whole.comparison else None
        return list(groups.values())

    def _account(
        self,
        reports: list[ColumnReport],
        groups: list[int],
        sample: Sample,
        diagnosis: kinds.Diagnosis,
        role: ColumnRole | None,
    ) -> None:
        """Says what the rows were, and takes the mean of the exact ones."""
        ranges: np.ndarray = np.zeros((3, len(diagnosis.n)))
        if sample.binding.is_censored and sample.kind in (Kind.NUMBERS, Kind.FLAGS):
            ranges, means = tallies.rows_by_kind(sample, len(diagnosis.n))
            for report, group in zip(reports, groups, strict=True):
                report.mean, report.n_censored = float(means[group]), int(ranges[:, group].sum())
        for report, group in zip(reports, groups, strict=True):
            report.unit = sample.unit or ""
            if role and report.n:
                report.understood = wording.what_was_understood(role, report.n, *ranges[:, group])
                report.is_life = wording.is_life(role, ranges.sum() > 0)
                report.is_maximum = role.column.name.has("maximum")
                report.has_nondetects = bool(ranges[0, group] > 0 == ranges[2, group])


def _stacked(values: Floats, titles: Sequence[Hashable]) -> tuple[Sample, list[list[Stray]]]:
    """Each row of `values` as a group without its strays, and those by group."""
    codes = np.arange(len(values)).repeat(values.shape[1])
    strays: list[list[Stray]] = [[] for _ in titles]

    def stack() -> Sample:
        series = pd.Series(values.ravel(), name="x", copy=False)
        return Sample(FrameSource(series, codes, len(values)), Binding("x"), _AnyColumn())

    sample = stack()
    for find in FINDERS:
        for group, own in (found := find(sample, titles)).items():
            values[group, np.isin(values[group], [stray.value for stray in own])] = np.nan
            strays[group] += own
        sample = stack() if found else sample
    return sample, strays


def _as_counts(diagnosis: kinds.Diagnosis) -> kinds.Diagnosis:
    """Beside an exposure, 0 and 1 are no two outcomes, and 1 to 5 no ratings."""
    counts = kinds.ColumnKind("counts", "each has its exposure, or its number of trials")
    found = [each if each in (kinds.EMPTY, kinds.FEW) else counts for each in diagnosis.findings]
    return diagnosis._replace(findings=found)


def _first_pass(sample: Sample) -> list[Request]:
    return sketch_requests(sample) or kinds.first_pass(sample)


def _unfitted(
    column: Hashable, status: Status, reason: str, diagnosis: kinds.Diagnosis
) -> ColumnReport:
    counts = tables.whole(np.array([diagnosis.n[0], diagnosis.missing[0]])).tolist()
    return ColumnReport(column, status, reason, n=counts[0], n_missing=counts[1])
