"""Files that no sheet could hold, fitted in batches as `mlepipe.scan` does."""

from pathlib import Path

import numpy as np

from mlepipe.errors import WorkbookError
from mlepipe.jobs.analysis import TableOptions
from mlepipe.jobs.options import Options
from mlepipe.records import Specification
from mlepipe.report.findings import Finding, Outcome
from mlepipe.report.sheet.details import MAX_LISTED_CELLS
from mlepipe.sources.base import Kind
from mlepipe.sources.batched import BatchSource
from mlepipe.sources.datasets import Files
from mlepipe.sources.text_file import TextFile
from mlepipe.tables.csv.file import CsvFile
from mlepipe.tables.csv.sheet import read_rows
from mlepipe.tables.durations import LONG
from mlepipe.tables.specification import specifications
from mlepipe.tables.workbook.tables import whole_row


def analyse_large(path: Path, options: Options, outcome: Outcome) -> None:
    """Add the file's findings to the outcome."""
    files = Files([path], options.settings)
    source, part = BatchSource(files), next(files.parts())
    if options.sheets and not isinstance(part, TextFile):
        raise WorkbookError("it is a Parquet file, so --sheet does not apply to it")
    names = {column: str(column) for column in source.columns}
    options.check_columns([list(names.values())])
    ranges, specs = _survey(part.file, outcome) if isinstance(part, TextFile) else ({}, {})
    if options.rows:
        raise WorkbookError("--rows applies only to files that a sheet could hold")
    asked = TableOptions.of(names, options, "it")
    clocks = {
        column: part.file.type_of(column).number_format if isinstance(part, TextFile) else LONG
        for column in names
        if source.kind(column) is Kind.DURATIONS
    }
    by_label = {column: specs.get(name) for column, name in names.items()}
    found = [(each.column, each, None) for each in asked.reports(source, by_label, clocks)]
    censored = {column for column, report, _ in found if report.n_censored}
    lines = [
        (y, *each) for x, y in asked.lines for each in asked.line_reports(source, x, y, censored)
    ]
    for text, (y, *_) in asked.formulas.items():
        lines += [(y, *each) for each in asked.regression_reports(source, text)]
    for column, report, line in (*found, *lines):
        where = path.stem, names[column], ranges.get(names[column], "")
        outcome.findings.append(Finding(*where, report, asked.by_name, line=line))


def _survey(file: CsvFile, outcome: Outcome) -> tuple[dict[str, str], dict[str, Specification]]:
    """Lists the rows that are left out, and returns each column's range and specification."""
    table = file.table
    table.settle()
    left_out = table.verdicts.left_out
    listed = left_out.listed(MAX_LISTED_CELLS)
    grid = read_rows(file.reader, np.array(list(listed), int))
    for place, (row, reason) in enumerate(listed.items()):
        if grid.kinds[place].any():
            outcome.left_out_rows.append((file.path.stem, whole_row(grid, place, reason, row)))
    if len(left_out.rows) > len(listed):
        outcome.notes.append(
            f"{len(left_out.rows):,} rows were left out; the first {len(listed)} are listed."
        )
    box = table.box._replace(top=table.first_row)
    columns = dict(zip(file.columns, (table.left + place for place in table.names), strict=True))
    ranges = {name: str(box._replace(left=c, right=c + 1)) for name, c in columns.items()}
    found = specifications(grid, range(grid.height))
    return ranges, {name: found[column] for name, column in columns.items() if column in found}
