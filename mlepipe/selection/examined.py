"""One column whose role and kind are known, and its reports."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mlepipe.estimation.nodes import sketched
from mlepipe.records import ColumnReport, Questions, Status
from mlepipe.results import tables
from mlepipe.selection import kinds
from mlepipe.selection.candidates import Contender
from mlepipe.selection.descriptions.comparisons import compare
from mlepipe.selection.reports import column_reports
from mlepipe.selection.roles import tallies, wording
from mlepipe.selection.roles.evidence import TRIALS
from mlepipe.selection.roles.resolving import ColumnRole
from mlepipe.sources.base import Kind, Source
from mlepipe.sources.sample import Sample
from mlepipe.statistics.moments import MOMENTS

# With AICc's 2, this is the 2.71 of a test at 5% on a boundary.
_WIDER = 0.71
_PER_EXPOSURE = Contender("poisson"), Contender("negative_binomial", handicap=_WIDER)
_OUT_OF_TRIALS = Contender("binomial"), Contender("beta_binomial", handicap=_WIDER)


class Examined(NamedTuple):
    role: ColumnRole
    sample: Sample
    diagnosis: kinds.Diagnosis
    family: str  # as the command names it, or "auto"

    @property
    def is_wanted(self) -> bool:
        return bool(self.diagnosis.of(0).kind) or self.family != "auto"

    @property
    def sized_list(self) -> Sequence[Contender]:
        """The contenders for counts that each have an exposure or trials; else none."""
        if not _is_sized(self.sample):
            return ()
        return _OUT_OF_TRIALS if TRIALS in self.role.links else _PER_EXPOSURE

    def unfitted(self, status: Status, reason: str) -> ColumnReport:
        n, missing = tables.whole(np.array([self.diagnosis.n[0], self.diagnosis.missing[0]]))
        return ColumnReport(
            self.role.column.label, status, reason, n=int(n), n_missing=int(missing)
        )

    def refusal(self, in_python: bool) -> ColumnReport:
        """Of a column whose role forbids a fit."""
        finding, why = self.diagnosis.of(0), wording.why_not_fitted(self.role, in_python)
        report = self.unfitted(
            "skipped", finding.why if self.role.no_sample and not finding.kind else why
        )
        if self.sample.kind in (Kind.NUMBERS, Kind.FLAGS) and report.n:
            report.mean = float(self.sample[MOMENTS].mean[0])
        self.account({0: report})
        return report

    def reports(
        self, questions: Questions | None, grouped: Source | None, own_list: Sequence[Contender]
    ) -> list[ColumnReport]:
        """One, or one for each group, with the comparison of those."""
        if grouped is None or not self.is_wanted or not kinds.first_pass(self.sample):
            return list(self._fit(questions, own_list).values())
        apart = sketched(Sample(grouped, self.sample.binding, titles=self.sample.titles))
        finding = self.diagnosis.of(0)
        diagnosis = kinds.diagnose_groups(apart, finding if finding.kind else kinds.TWO_VALUES)
        split = self._replace(sample=apart, diagnosis=diagnosis_of(apart, diagnosis))
        groups = split._fit(questions, own_list)
        if questions is not None and len(groups) > 1:
            whole = self._fit(questions, own_list)[0]
            keys, known = {at: each.group for at, each in groups.items()}, len(whole.notes)
            compare(whole, apart, keys, questions, is_forced=self.family != "auto")
            if whole.comparison is None:  # it says why
                next(iter(groups.values())).notes += whole.notes[known:]
            for report in groups.values():
                report.whole = whole if whole.comparison else None
        return list(groups.values())

    def _fit(
        self, questions: Questions | None, own_list: Sequence[Contender]
    ) -> dict[int, ColumnReport]:
        own_list = self.sized_list or own_list
        reports = column_reports(self.sample, self.diagnosis, self.family, questions, own_list)
        self.account(reports)
        return reports

    def account(self, reports: Mapping[int, ColumnReport]) -> None:
        """Says what the rows of each group were, and takes the mean of the exact ones."""
        role, sample, groups = self.role, self.sample, len(self.diagnosis.n)
        ranges: np.ndarray = np.zeros((3, groups))
        if sample.binding.is_censored and sample.kind in (Kind.NUMBERS, Kind.FLAGS):
            ranges, means = tallies.rows_by_kind(sample, groups)
            for group, report in reports.items():
                report.mean, report.n_censored = float(means[group]), int(ranges[:, group].sum())
        for group, report in reports.items():
            report.unit = sample.unit or ""
            if role.is_fitted and report.n:
                report.understood = wording.what_was_understood(role, report.n, *ranges[:, group])
                report.is_life = wording.is_life(role, ranges.sum() > 0)
                report.is_maximum = role.column.name.has("maximum")
                report.has_nondetects = bool(ranges[0, group] > 0 == ranges[2, group])


def diagnosis_of(sample: Sample, plain: kinds.Diagnosis) -> kinds.Diagnosis:
    """Beside an exposure, 0 and 1 are no two outcomes, and 1 to 5 no ratings."""
    if not _is_sized(sample):
        return plain
    counts = kinds.ColumnKind("counts", "each has its exposure, or its number of trials")
    found = [each if each in (kinds.EMPTY, kinds.FEW) else counts for each in plain.findings]
    return plain._replace(findings=found)


def _is_sized(sample: Sample) -> bool:
    return sample.binding.exposure is not None and sample.kind is not Kind.LABELS
