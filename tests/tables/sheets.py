"""Made-up sheets: rows typed as text, with | between the cells."""

import datetime
import re

from mlepipe.tables.grid import Grid
from mlepipe.tables.workbook.sheets import Sheet
from mlepipe.tables.workbook.tables import search_sheet


def cell(text):
    text = text.strip()
    if re.fullmatch(r"-?\d+(\.\d+)?", text):
        return float(text)
    if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        return datetime.date.fromisoformat(text)
    return text or None


def rows_of(text):
    """Rows are parted by line ends or by ' // '."""
    lines = re.split(r"\n|//", text.strip("\n"))
    return [[cell(part) for part in line.split("|")] for line in lines]


def tables_of(rows):
    rows = rows_of(rows) if isinstance(rows, str) else rows
    return search_sheet(Sheet("Data", Grid.from_rows(rows)))


def numbers_of(rows):
    """(name, range, numbers) of each numeric column."""
    return [
        (column.name, column.range, column.exact_values.dropna().tolist())
        for table in tables_of(rows)
        for column in table.columns
        if column.exact_values.dtype == float
    ]


def column_of(*cells):
    """The given cells as the second column of a plain table."""
    (table,) = tables_of([["id", "x"], *([float(i + 1), value] for i, value in enumerate(cells))])
    return table.columns[1]
