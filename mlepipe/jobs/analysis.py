"""From the tables of a file to findings: the options are applied here, the fitting elsewhere."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from mlepipe.errors import WorkbookError
from mlepipe.jobs.advice import reword
from mlepipe.jobs.options import Options
from mlepipe.jobs.table_options import TableOptions
from mlepipe.phrases import first_few
from mlepipe.records import ColumnReport, Questions
from mlepipe.report.findings import Finding, Outcome
from mlepipe.report.formulas import add_formulas
from mlepipe.selection.pooling import pool_parts
from mlepipe.selection.roles.resolving import Instructions
from mlepipe.selection.survey import Survey
from mlepipe.sources.base import Source
from mlepipe.sources.frame import FrameSource
from mlepipe.tables.durations import LONG
from mlepipe.tables.names import read_name
from mlepipe.tables.role_options import quoted
from mlepipe.tables.workbook.records import SheetTable, TypedColumn

_COMPANION_WORDS = ("event", "censored", "censoring", "status", "nondetect", "frequency")


class Analysis:
    """One table, read and ready to be fitted. `source` has its columns that have no problem."""

    def __init__(
        self,
        sheet: str,
        columns: Mapping[Hashable, TypedColumn],
        source: Source,
        asked: TableOptions,
        options: Options,
    ) -> None:
        self._sheet, self._columns, self._asked, self._options = sheet, columns, asked, options
        usable = {label: column for label, column in columns.items() if not column.problem}
        names = {label: column.name for label, column in usable.items()}
        questions = {
            label: options.questions_for(column.name, column.spec, column.number_format)
            for label, column in usable.items()
        }
        companions = {key: each for key, each in asked.said.companions.items() if key[0] in usable}
        said = replace(asked.said, companions=companions)
        self.survey = Survey(source, names, said, questions, asked.by)

    def findings(self) -> list[Finding]:
        reports = pool_parts(self.survey) if self._options.only_gathers else self.survey.reports()
        wholes = {id(report.whole): report.whole for report in reports if report.whole}
        for report in (*reports, *wholes.values()):
            column = self._columns[report.column]
            report.spec = column.spec or report.spec
            report.number_format = column.number_format or LONG if report.unit else ""
            reword(report)
            add_formulas(report)
        by_label = defaultdict(list)
        for report in reports:
            by_label[report.column].append(report)
        found = []
        for label, column in self._columns.items():
            by = None if column.problem else self._asked.by
            for report in [_refusal(label, column)] if column.problem else by_label[label]:
                first = bool(report.understood)
                report.notes[first:first] = _notes_on([column])
                where = self._sheet, column.name, column.range
                found.append(Finding(*where, report, by, column.left_out))
        return [*found, *self._regressions()]

    def _regressions(self) -> Iterator[Finding]:
        for model in self._asked.models:
            from mlepipe.jobs.regressions import fit_regressions  # only these wait for its import

            used = [self._columns[name] for name in model.columns]
            for report, line in fit_regressions(self.survey, model):
                reword(report)
                report.notes[:0] = _notes_on(used)
                where = self._sheet, used[0].name, used[0].range
                yield Finding(*where, report, self._asked.by, line=line)


def warm_up(rows: int) -> None:
    """Loads the kernels for a column of this length, while a sheet is still being read."""
    # A misfit would start the search among wider families.
    frame = pd.DataFrame({"x": np.random.default_rng(0).lognormal(size=rows)})
    Survey(FrameSource(frame), {"x": "x"}, Instructions(), {"x": Questions()}).reports()


def analyses(tables: Sequence[SheetTable], options: Options, outcome: Outcome) -> list[Analysis]:
    """The outcome gets what there is to say of whole tables."""
    tables = [_as_named(table, options.named_columns) for table in tables]
    options.check_columns([[column.name for column in table.columns] for table in tables])
    found = []
    for table in tables:
        place = f"the table at {table.sheet}!{table.range}"
        asked = TableOptions.of([column.name for column in table.columns], options, place)
        if options.by is not None and asked.by is None:
            outcome.notes.append(f"No groups for {place}: it has no column {options.by!r}.")
        outcome.left_out_rows += [(table.sheet, row) for row in table.left_out]
        columns = _columns_of(table, asked)
        values = {label: column.values for label, column in columns.items() if not column.problem}
        source = FrameSource(pd.DataFrame(values, copy=False))
        found.append(Analysis(table.sheet, columns, source, asked, options))
    return found


def _as_named(table: SheetTable, named: set[str]) -> SheetTable:
    """To name a column of a table that seems to run along its rows says that it does not."""
    if table.named is None:
        return table
    names = named.intersection(column.name for column in table.named.columns)
    fitted = {column.name for column in table.columns if not column.problem}
    return table.named if names - fitted else table


def _columns_of(table: SheetTable, asked: TableOptions) -> dict[Hashable, TypedColumn]:
    """By label, as the options have them read."""
    columns = dict(zip(asked.labels, table.columns, strict=True))
    said, serving = asked.said, asked.serving
    settled = {*said.as_is, *(value for value, _ in said.companions)}
    for label in {*said.families, *settled, *serving}:
        if label in said.as_is or not columns[label].hides_values:
            columns[label] = columns[label].as_named()
    # A flag or a frequency that cannot be read must not leave its neighbours to pass for plain.
    unread = [
        (place, column.name)
        for place, (label, column) in enumerate(columns.items())
        if column.problem and label not in said.as_is
        if read_name(column.name).is_only(*_COMPANION_WORDS)
    ]
    for place, name in unread:
        for label in set(asked.labels[max(place - 2, 0) : place + 2]) - settled:
            column = columns[label]
            if not column.problem and column.exact_values.dtype == float:
                why = (
                    f"{name!r}, which may belong to it, cannot be read; to take the cells at face "
                    f"value, use --as-is {quoted(column.name)}"
                )
                columns[label] = replace(column, problem=why)
    modelled = {name for model in asked.models for name in model.columns}
    for label, column in columns.items():
        why = column.problem or (column.why_no_predictor if label in modelled else "")
        if label in serving and why:
            raise WorkbookError(f"{column.name!r} cannot be used: {why}")
    return columns


def _refusal(label: Hashable, column: TypedColumn) -> ColumnReport:
    values = column.exact_values
    n = int(values.count())
    report = ColumnReport(label, "skipped", column.problem, n=n, n_missing=len(values) - n)
    if n and values.dtype.kind == "f":
        report.mean = float(values.mean())
    return report


def _notes_on(columns: Sequence[TypedColumn]) -> list[str]:
    """What the reader says of their cells."""
    notes = [note for column in columns for note in column.notes]
    if cells := [cell for column in columns for cell in column.left_out]:
        named = (f"{cell.address} ({cell.content[:30]})" for cell in cells)
        notes.append(f"Left out: {first_few(named, len(cells))}.")
    return notes
