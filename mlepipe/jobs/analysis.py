"""From the tables of a file to findings: the options are applied here, the fitting elsewhere."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from mlepipe.api.methods import Methods
from mlepipe.errors import WorkbookError
from mlepipe.jobs.advice import reword
from mlepipe.jobs.options import Options
from mlepipe.phrases import first_few
from mlepipe.records import ColumnReport, Specification
from mlepipe.report.findings import Finding, Line, Outcome
from mlepipe.report.formulas import add_formulas
from mlepipe.selection import report_columns
from mlepipe.selection.roles.resolving import Instructions
from mlepipe.selection.survey import Survey
from mlepipe.sources.base import Source
from mlepipe.sources.frame import FrameSource
from mlepipe.tables.durations import LONG
from mlepipe.tables.names import read_name
from mlepipe.tables.role_options import Companion, quoted, read_companion
from mlepipe.tables.workbook.records import LeftOut, SheetTable, TypedColumn

_COMPANION_WORDS = ("event", "censored", "censoring", "status", "nondetect", "frequency")


class TableOptions(NamedTuple):
    """The options in terms of one table's column labels."""

    names: Mapping[Hashable, str]
    said: Instructions
    by: Hashable
    lines: list[tuple[Hashable, Hashable]]
    formulas: dict[str, list[Hashable]]  # each with its columns, the response first
    options: Options

    @classmethod
    def of(cls, names: Mapping[Hashable, str], options: Options, place: str) -> "TableOptions":
        places: dict[Hashable, list[int]] = defaultdict(list)
        for position, name in enumerate(names.values()):
            places[name].append(position)
        labels = list(names)

        def only(name: str, option: str) -> Hashable:
            if len(places[name]) != 1:
                raise WorkbookError(
                    f"{option}: {place} has {len(places[name])} columns named {name!r}; "
                    "choose the cells with --sheet and --range"
                )
            return labels[places[name][0]]

        def nearest(companion: Companion, position: int) -> Companion:
            """Each result may have a qualifier of the same name. Of two, it is the right one."""
            found = places.get(companion.column)
            if not found:
                return companion
            best = min(found, key=lambda other: abs(other - position - 0.25))
            return companion._replace(column=labels[best])

        companions = {
            (labels[position], role): nearest(companion, position)
            for role, pairs in options.companions.items()
            for value, given in pairs.items()
            if (companion := read_companion(role, given, places))
            for position in places.get(value, ())
        }
        families = {
            c: options.families[name] for c, name in names.items() if name in options.families
        }
        as_is = {label for label, name in names.items() if name in options.as_is}
        return cls(
            names,
            Instructions(companions, as_is, families),
            only(options.by, "--by") if options.by is not None and options.by in places else None,
            [
                (only(x, "--linear"), only(y, "--linear"))
                for x, y in options.linear
                if x in places and y in places
            ],
            {
                text: [only(name, "--regress") for name in needed]
                for text, needed in options.formulas.items()
                if all(places.get(name) for name in needed)
            },
            options,
        )

    @property
    def by_name(self) -> str | None:
        return None if self.by is None else self.names[self.by]

    @property
    def serving(self) -> set[Hashable]:
        """The columns that an option needs for the sake of others."""
        companions = (companion.column for companion in self.said.companions.values())
        named = (label for each in (*self.lines, *self.formulas.values()) for label in each)
        return {self.by, *companions, *named} - {None}

    def reports(
        self,
        data: pd.DataFrame | Source,
        specs: Mapping[Hashable, Specification | None],
        clocks: Mapping[Hashable, str],
    ) -> list[ColumnReport]:
        """`clocks` has the formats of the columns that hold durations."""
        options = self.options
        questions = {
            label: options.questions_for(name, specs.get(label), clocks.get(label, ""))
            for label, name in self.names.items()
        }
        source = FrameSource(data) if isinstance(data, pd.DataFrame) else data
        survey = Survey(source, self.names, self.said, self.by, questions=questions)
        survey.only_gathers = options.only_gathers
        reports = survey.reports([c for c in source.columns if self.by is None or c != self.by])
        wholes = {id(report.whole): report.whole for report in reports if report.whole}
        for report in (*reports, *wholes.values()):
            report.spec = specs.get(report.column) or report.spec
            report.number_format = clocks.get(report.column) or LONG if report.unit else ""
            reword(report)
            if not options.only_gathers:
                add_formulas(report)
        return reports

    def line_reports(
        self, source: Source, x: Hashable, y: Hashable, censored: Collection[Hashable]
    ) -> Iterator[tuple[ColumnReport, Line]]:
        """`source` labels its columns by their names, since those become the terms of the line."""
        from mlepipe.jobs.lines import fit_lines  # only --linear waits for the regression code

        for report, line in fit_lines(source, self.names[x], self.names[y], self.by_name):
            report.notes += [
                f"The line takes the censored values of {self.names[column]!r} as if they were "
                "exact, which biases it."
                for column in (x, y)
                if column in censored
            ]
            yield report, line

    def regression_reports(
        self, data: pd.DataFrame | Source, text: str
    ) -> Iterator[tuple[ColumnReport, Line]]:
        """A frame's columns get their names as labels, since those become the terms."""
        from mlepipe.jobs.regressions import fit_regressions

        counts, said = Counter(self.names.values()), self.said
        new = {label: name if counts[name] == 1 else label for label, name in self.names.items()}
        if isinstance(data, pd.DataFrame):
            data = FrameSource(pd.DataFrame({new[c]: data[c] for c in data}, copy=False))
        companions = {
            (new[label], role): each._replace(column=new.get(each.column))
            for (label, role), each in said.companions.items()
        }
        families = {new[label]: family for label, family in said.families.items()}
        said = Instructions(companions, {new[label] for label in said.as_is}, families)
        with np.errstate(all="ignore"):
            found = list(fit_regressions(data, text, said, self.by_name))
        for report, _ in found:
            reword(report)
        return iter(found)


def warm_up() -> None:
    """numba sets itself up when the first kernel is called, which takes a while."""
    Methods(FrameSource(pd.DataFrame({"x": [1.0, 2.0]}))).fit("x", "normal")


def load_kernels() -> None:
    """Those of long columns, while a large sheet is still being read."""
    # Long enough for a sketch, and plain: a misfit would start the search among wider families.
    report_columns(pd.DataFrame({"x": np.random.default_rng(0).lognormal(size=40_000)}))


def analyse(tables: Sequence[SheetTable], options: Options, outcome: Outcome) -> None:
    """Add the tables' findings to the outcome."""
    tables = [_as_named(table, options.named_columns) for table in tables]
    options.check_columns([[column.name for column in table.columns] for table in tables])
    for table in tables:
        place = f"the table at {table.sheet}!{table.range}"
        names: dict[Hashable, str] = {at: column.name for at, column in enumerate(table.columns)}
        asked = TableOptions.of(names, options, place)
        if options.by is not None and asked.by is None:
            outcome.notes.append(f"No groups for {place}: it has no column {options.by!r}.")
        outcome.findings += _table_findings(table, asked)
        outcome.left_out_rows += [(table.sheet, row) for row in table.left_out]


def _as_named(table: SheetTable, named: set[str]) -> SheetTable:
    """To name a column of a table that seems to run along its rows says that it does not."""
    if table.named is None:
        return table
    names = named.intersection(column.name for column in table.named.columns)
    fitted = {column.name for column in table.columns if not column.problem}
    return table.named if names - fitted else table


def _table_findings(table: SheetTable, asked: TableOptions) -> list[Finding]:
    columns: dict[Hashable, TypedColumn] = dict(enumerate(table.columns))
    said, serving = asked.said, asked.serving
    for label in {*said.families, *said.as_is, *(value for value, _ in said.companions), *serving}:
        column = columns[label]
        if label in said.as_is or not column.hides_values:
            columns[label] = column = column.as_named()
        if label in serving and column.problem:
            raise WorkbookError(f"{column.name!r} cannot be used: {column.problem}")
    _withhold_beside_unread(columns, said)
    usable = {label: column for label, column in columns.items() if not column.problem}
    frame = pd.DataFrame({label: column.values for label, column in usable.items()}, copy=False)
    companions = {key: each for key, each in said.companions.items() if key[0] in usable}
    asked = asked._replace(said=replace(said, companions=companions))
    reports: dict[Hashable, list[ColumnReport]] = {label: [] for label in columns}
    specs = {label: column.spec for label, column in columns.items()}
    clocks = {label: column.number_format for label, column in columns.items()}
    for report in asked.reports(frame, specs, clocks) if usable else []:
        reports[report.column].append(report)

    findings = []
    for label, column in columns.items():
        by = None if column.problem else asked.by_name
        for report in [_refusal(label, column)] if column.problem else reports[label]:
            first = bool(report.understood)
            report.notes[first:first] = [*column.notes, *_left_out_note(column.left_out)]
            findings.append(
                Finding(table.sheet, column.name, column.range, report, by, column.left_out)
            )
    censored = {label for label, own in reports.items() if any(r.n_censored for r in own)}
    for x, y in asked.lines:
        named = {
            asked.names[label]: columns[label].values
            if label == asked.by
            else columns[label].exact_values
            for label in (x, y, asked.by)
            if label is not None
        }
        left_out = _left_out_note([*columns[x].left_out, *columns[y].left_out])
        for report, line in asked.line_reports(FrameSource(pd.DataFrame(named)), x, y, censored):
            report.notes = [*columns[x].notes, *columns[y].notes, *left_out, *report.notes]
            where = table.sheet, columns[y].name, columns[y].range
            findings.append(Finding(*where, report, asked.by_name, line=line))
    for text, labels in asked.formulas.items():
        used = [columns[label] for label in labels]
        left_out = _left_out_note([cell for column in used for cell in column.left_out])
        for report, line in asked.regression_reports(frame, text):
            report.notes = [*(n for column in used for n in column.notes), *left_out, *report.notes]
            where = table.sheet, used[0].name, used[0].range
            findings.append(Finding(*where, report, asked.by_name, line=line))
    return findings


def _withhold_beside_unread(columns: dict[Hashable, TypedColumn], said: Instructions) -> None:
    """A flag or a frequency that cannot be read must not leave its neighbours to pass for plain."""
    settled = {*said.as_is, *(value for value, _ in said.companions)}
    unread = [(place, c) for place, c in enumerate(columns.values()) if c.problem]
    for place, companion in unread:
        if read_name(companion.name).is_only(*_COMPANION_WORDS) and place not in said.as_is:
            for label in {place - 2, place - 1, place + 1} & columns.keys() - settled:
                column = columns[label]
                if not column.problem and column.exact_values.dtype == float:
                    why = (
                        f"{companion.name!r}, which may belong to it, cannot be read; to take the "
                        f"cells at face value, use --as-is {quoted(column.name)}"
                    )
                    columns[label] = replace(column, problem=why)


def _refusal(label: Hashable, column: TypedColumn) -> ColumnReport:
    values = column.exact_values
    n = int(values.count())
    report = ColumnReport(label, "skipped", column.problem, n=n, n_missing=len(values) - n)
    if n and values.dtype.kind == "f":
        report.mean = float(values.mean())
    return report


def _left_out_note(cells: Sequence[LeftOut]) -> list[str]:
    named = (f"{cell.address} ({cell.content[:30]})" for cell in cells)
    return [f"Left out: {first_few(named, len(cells))}."] if cells else []
