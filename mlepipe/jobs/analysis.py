"""From the tables of a file to findings: the options are applied here, the fitting elsewhere."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from mlepipe.api.methods import Methods
from mlepipe.errors import WorkbookError
from mlepipe.jobs.options import Options, negated
from mlepipe.records import ColumnReport
from mlepipe.report.findings import Finding, Line, Outcome
from mlepipe.report.formulas import add_formulas
from mlepipe.selection import Reversed, event_roles, report_columns
from mlepipe.sources.base import Source
from mlepipe.sources.frame import FrameSource
from mlepipe.tables.dates import DAY_NUMBERS
from mlepipe.tables.workbook.records import LeftOut, SheetTable, TypedColumn

MAX_NAMED_CELLS = 5


class Roles(NamedTuple):
    """The options in terms of one table's column labels."""

    names: Mapping[Hashable, str]
    families: dict[Hashable, str]
    events: dict[Hashable, Hashable]
    by: Hashable
    lines: list[tuple[Hashable, Hashable]]

    @classmethod
    def of(cls, names: Mapping[Hashable, str], options: Options, place: str) -> "Roles":
        present = set(names.values())

        def only(name: str, option: str) -> Hashable:
            labels = [label for label, header in names.items() if header == name]
            if len(labels) != 1:
                raise WorkbookError(
                    f"{option}: {place} has {len(labels) or 'no'} columns named {name!r}; "
                    "choose the cells with --sheet and --range"
                )
            return labels[0]

        def marker(status: str) -> Hashable:
            column = negated(status, present)
            return Reversed(only(column, "--event")) if column else only(status, "--event")

        events = options.events
        return cls(
            names,
            {
                key: options.families[name]
                for key, name in names.items()
                if name in options.families
            },
            {key: marker(events[name]) for key, name in names.items() if name in events},
            only(options.by, "--by") if options.by in present else None,
            [
                (only(x, "--linear"), only(y, "--linear"))
                for x, y in options.linear
                if x in present and y in present
            ],
        )

    @property
    def by_name(self) -> str | None:
        return None if self.by is None else self.names[self.by]

    def reports(self, data: pd.DataFrame | Source) -> list[ColumnReport]:
        reports = report_columns(
            data, names=self.names, families=self.families, events=self.events, by=self.by
        )
        for report in reports:
            add_formulas(report)
        return reports

    def line_reports(
        self, source: Source, x: Hashable, y: Hashable
    ) -> Iterator[tuple[ColumnReport, Line]]:
        """`source` labels its columns by their names, since those become the terms of the line."""
        from mlepipe.jobs.lines import fit_lines  # only --linear waits for the regression code

        for report, line in fit_lines(source, self.names[x], self.names[y], self.by_name):
            report.notes += [
                f"The line takes the censored values of {self.names[column]!r} as if they were "
                "exact, which biases it."
                for column in (x, y)
                if column in self.events
            ]
            yield report, line


def warm_up() -> None:
    """numba sets itself up when the first kernel is called, which takes a while."""
    Methods(FrameSource(pd.DataFrame({"x": [1.0, 2.0]}))).fit("x", "normal")


def load_kernels() -> None:
    """Those of long columns, while a large sheet is still being read."""
    report_columns(pd.DataFrame({"x": np.linspace(1.5, 2.5, 10_000) ** 3}))


def analyse(tables: Sequence[SheetTable], options: Options, outcome: Outcome) -> None:
    """Add the tables' findings to the outcome."""
    options.check_columns([[column.name for column in table.columns] for table in tables])
    for table in tables:
        place = f"the table at {table.sheet}!{table.range}"
        names: dict[Hashable, str] = {at: column.name for at, column in enumerate(table.columns)}
        roles = Roles.of(names, options, place)
        if options.by is not None and roles.by is None:
            outcome.notes.append(f"No groups for {place}: it has no column {options.by!r}.")
        outcome.findings += _table_findings(table, roles)
        outcome.left_out_rows += [(table.sheet, row) for row in table.left_out]


def _table_findings(table: SheetTable, roles: Roles) -> list[Finding]:
    columns: dict[Hashable, TypedColumn] = dict(enumerate(table.columns))
    markers = [event_roles(status)["event"] for status in roles.events.values()]
    named_too = [roles.by, *markers, *(label for pair in roles.lines for label in pair)]
    for label in {*roles.families, *named_too} - {None}:
        if columns[label].problem == DAY_NUMBERS:  # only a guess, and the user knows better
            columns[label] = replace(columns[label], problem="")
        if label in named_too and (column := columns[label]).problem:
            raise WorkbookError(f"{column.name!r} cannot be used: {column.problem}")
    usable = {label: column for label, column in columns.items() if not column.problem}
    frame = pd.DataFrame({label: column.values for label, column in usable.items()}, copy=False)
    roles = roles._replace(
        families={label: name for label, name in roles.families.items() if label in usable},
        events={label: status for label, status in roles.events.items() if label in usable},
    )
    reports: dict[Hashable, list[ColumnReport]] = {label: [] for label in columns}
    for report in roles.reports(frame) if usable else []:
        reports[report.column].append(report)

    findings = []
    for label, column in columns.items():
        by = None if column.problem else roles.by_name
        for report in [_refusal(label, column)] if column.problem else reports[label]:
            report.notes = [*column.notes, *_left_out_note(column.left_out), *report.notes]
            findings.append(
                Finding(table.sheet, column.name, column.range, report, by, column.left_out)
            )
    for x, y in roles.lines:
        named = {
            roles.names[label]: frame[label] for label in (x, y, roles.by) if label is not None
        }
        left_out = _left_out_note([*columns[x].left_out, *columns[y].left_out])
        for report, line in roles.line_reports(FrameSource(pd.DataFrame(named)), x, y):
            report.notes = [*columns[x].notes, *columns[y].notes, *left_out, *report.notes]
            where = table.sheet, columns[y].name, columns[y].range
            findings.append(Finding(*where, report, roles.by_name, line=line))
    return findings


def _refusal(label: Hashable, column: TypedColumn) -> ColumnReport:
    values = column.values
    n = int(values.count())
    report = ColumnReport(label, "skipped", column.problem, n=n, n_missing=len(values) - n)
    if n and values.dtype.kind == "f":
        report.mean = float(values.mean())
    return report


def _left_out_note(cells: Sequence[LeftOut]) -> list[str]:
    named = ", ".join(f"{cell.address} ({cell.content[:30]})" for cell in cells[:MAX_NAMED_CELLS])
    more = f" and {len(cells) - MAX_NAMED_CELLS:,} more" if len(cells) > MAX_NAMED_CELLS else ""
    return [f"Left out: {named}{more}."] if cells else []
