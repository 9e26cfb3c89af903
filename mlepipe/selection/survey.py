"""Every column of a table, examined, fitted and reported. The command and `fit_all` share this."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress

import numpy as np

from mlepipe.errors import MleError
from mlepipe.estimation.calls import options_of
from mlepipe.estimation.nodes import sketch_requests
from mlepipe.records import ColumnReport, Questions
from mlepipe.selection import kinds, stacks
from mlepipe.selection.candidates import Contender
from mlepipe.selection.examined import Examined, diagnosis_of
from mlepipe.selection.roles import tallies
from mlepipe.selection.roles.excerpt import Excerpt
from mlepipe.selection.roles.resolving import ColumnRole, Instructions, assign_roles
from mlepipe.selection.subgroups import Subgroups, wants_explaining
from mlepipe.sources.base import Binding, Kind, Request, Source
from mlepipe.sources.frame import FrameSource
from mlepipe.sources.sample import Sample, share_first_pass
from mlepipe.tables.role_options import family_and_options


class Survey:
    """`names` has the columns, each with its header. A results sheet has `questions` for each of
    them. Without those, the reports are for Python: they have no answers, and advise keywords."""

    def __init__(
        self,
        source: Source,
        names: Mapping[Hashable, Hashable],
        said: Instructions,
        questions: Mapping[Hashable, Questions] | None = None,
        by: Hashable = None,
    ) -> None:
        self.source, self.said, self.by = source, said, by
        self._names, self._questions, self._subgroups = names, questions, Subgroups(source)
        self.found: dict[Hashable, list[ColumnReport]] = {}
        self._samples: dict[Hashable, Sample] = {}  # of the columns that have no report yet
        self._notes: dict[Hashable, list[str]] = {}
        with np.errstate(all="ignore"):
            fitted = {column: name for column, name in names.items() if by is None or column != by}
            excerpt = Excerpt(source, fitted, _first_pass)
            self.roles = assign_roles(excerpt, said)
            for column, role in self.roles.items():
                _require_trials(role, said.families.get(column, "auto"))
                self._bind(column, role, excerpt)
        self._short = [column for column in self._samples if self._is_short_and_plain(column)]

    def reports(self, own_list: Sequence[Contender] = ()) -> list[ColumnReport]:
        """`own_list` is the user's, in place of the automatic choice's."""
        fit_short_columns([self], own_list)
        grouped = None if self.by is None else self.source.grouped([self.by])
        with np.errstate(all="ignore"):
            for column, each in self.examined():
                try:
                    self.found[column] = each.reports(self._asked(column), grouped, own_list)
                    self._name_subgroups(self.found[column][0], each.sample.binding)
                except MleError as error:
                    self.found[column] = [each.unfitted("failed", str(error))]
        return self.finished()

    def examined(self) -> Iterator[tuple[Hashable, Examined]]:
        """The columns that are still to be fitted. The others are `found`."""
        with suppress(MleError):  # after a bad column each is read alone, and only that one fails
            share_first_pass(list(self._samples.values()), _first_pass)
        for column in list(self._samples):
            role, family = self.roles[column], self.said.families.get(column, "auto")
            try:
                sample, plain = kinds.examine(self._samples.pop(column), role.is_literal)
                each = Examined(role, sample, diagnosis_of(sample, plain), family)
                if not role.is_fitted:
                    self.found[column] = [each.refusal(in_python=self._questions is None)]
            except MleError as error:
                self.found[column] = [ColumnReport(column, "failed", str(error))]
            if column not in self.found:
                yield column, each

    def finished(self) -> list[ColumnReport]:
        """All that was found, in the order of the columns, with the notes on their reading."""
        for column, role in self.roles.items():
            on_reading = [*self._notes.get(column, ()), *self.source.notes_on([column])]
            for report in self.found[column]:
                every = filter(None, [report.understood, *on_reading, *report.notes])
                report.notes, report.spec = list(dict.fromkeys(every)), role.spec
        return [report for column in self.roles for report in self.found[column]]

    def _bind(self, column: Hashable, role: ColumnRole, excerpt: Excerpt) -> None:
        try:
            sample, self._notes[column] = bound_sample(self.source, role, self._names)
            sample.known |= excerpt.read_ahead(column, sample.binding)
            self._samples[column] = sample
        except MleError as error:
            self.found[column] = [ColumnReport(column, "failed", str(error))]

    def _asked(self, column: Hashable) -> Questions | None:
        """With the specification that other columns give."""
        own, spec = self._questions and self._questions[column], self.roles[column].spec
        return own._replace(spec=own.spec or (spec and spec.limits)) if own else None

    def _is_short_and_plain(self, column: Hashable) -> bool:
        source = self.source
        return (
            isinstance(source, FrameSource)
            and len(source.data) <= stacks.MOST_ROWS
            and self.by is None
            and not self.roles[column].is_literal
            and column not in self.said.families
            and source.kind(column) is Kind.NUMBERS
            and self._samples[column].binding == Binding(column)
        )

    def _name_subgroups(self, report: ColumnReport, binding: Binding) -> None:
        if self.by is None and wants_explaining(report.family, report.verdict):
            report.notes += self._subgroups.notes(binding, self._names, self._questions is None)


def fit_short_columns(surveys: Sequence[Survey], own_list: Sequence[Contender] = ()) -> None:
    """Those of several tables at once, which takes little longer than those of one."""
    owners = [survey for survey in surveys for _ in survey._short]
    columns = [
        stacks.ShortColumn(survey.source, column, survey._names[column], survey._asked(column))
        for survey in surveys
        if isinstance(survey.source, FrameSource)
        for column in survey._short
    ]
    with np.errstate(all="ignore"):
        found = list(stacks.stacked_reports(columns, own_list))
        for survey, (report, strays) in zip(owners, found, strict=True):
            survey._short = []
            if report:
                survey._name_subgroups(report, Binding(report.column, strays=tuple(strays)))
                survey.found[report.column] = [report]
                del survey._samples[report.column]


def bound_sample(
    source: Source, role: ColumnRole, titles: Mapping[Hashable, Hashable] | None = None
) -> tuple[Sample, list[str]]:
    """The column with its companions, and any notes on how they are read."""
    sample = Sample(source, role.binding(), titles=titles)
    return (sample, []) if role.is_literal else tallies.with_least_detected(sample)


def _require_trials(role: ColumnRole, family: str) -> None:
    name, keywords = family_and_options(family)
    lacks_trials = name != "auto" and "trials" in options_of(name) and "trials" not in keywords
    if lacks_trials and role.binding().exposure is None:
        raise MleError(
            f"--family: write {name}:12, with its number of trials, or name their column "
            "with --exposure"
        )


def _first_pass(sample: Sample) -> list[Request]:
    return sketch_requests(sample) or kinds.first_pass(sample)
