"""Files that no sheet could hold, fitted in batches as `mlepipe.scan` does."""

from collections.abc import Hashable
from pathlib import Path

import numpy as np
import pandas as pd

from mlepipe.errors import WorkbookError
from mlepipe.jobs.analysis import Analysis
from mlepipe.jobs.options import Options
from mlepipe.jobs.table_options import TableOptions
from mlepipe.records import Specification
from mlepipe.report.findings import Outcome
from mlepipe.report.sheet.details import MAX_LISTED_CELLS
from mlepipe.sources.base import Kind
from mlepipe.sources.batched import BatchSource
from mlepipe.sources.datasets import Files
from mlepipe.sources.text_file import TextFile
from mlepipe.tables.csv.file import CsvFile
from mlepipe.tables.csv.sheet import read_rows
from mlepipe.tables.durations import LONG
from mlepipe.tables.specification import specifications
from mlepipe.tables.workbook.records import TypedColumn
from mlepipe.tables.workbook.tables import whole_row


def large_analysis(path: Path, options: Options, outcome: Outcome) -> Analysis:
    """The outcome gets what there is to say of the whole file."""
    files = Files([path], options.settings)
    source, part = BatchSource(files), next(files.parts())
    if options.sheets and not isinstance(part, TextFile):
        raise WorkbookError("it is a Parquet file, so --sheet does not apply to it")
    names = list(map(str, source.columns))
    options.check_columns([names])
    ranges, specs = _survey(part.file, outcome) if isinstance(part, TextFile) else ({}, {})
    if options.rows:
        raise WorkbookError("--rows applies only to files that a sheet could hold")
    columns: dict[Hashable, TypedColumn] = {}
    for name in names:  # their values stay in the file
        columns[name] = TypedColumn(name, ranges.get(name, ""), pd.Series(), spec=specs.get(name))
        if source.kind(name) is Kind.DURATIONS:
            clock = part.file.type_of(name).number_format if isinstance(part, TextFile) else LONG
            columns[name].number_format = clock
    return Analysis(path.stem, columns, source, TableOptions.of(names, options, "it"), options)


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
