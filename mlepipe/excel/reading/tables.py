"""From a sheet's cells to its tables of typed columns."""

from dataclasses import replace

import numpy as np
import pandas as pd

from mlepipe.excel.reading.addresses import Box, address
from mlepipe.excel.reading.ooxml import ExcelTable
from mlepipe.excel.reading.records import Column, LeftOut, Table
from mlepipe.excel.reading.sheets import Sheet
from mlepipe.tables.arithmetic import closes_with_sum
from mlepipe.tables.columns import type_column
from mlepipe.tables.dates import DAY_NUMBERS, are_day_numbers
from mlepipe.tables.decimals import proven_mark
from mlepipe.tables.grid import Grid, cell_text, column_letters
from mlepipe.tables.header import holds_value, holds_words
from mlepipe.tables.layout import (
    ABOVE,
    MAYBE_STRAY,
    MAYBE_TOTAL,
    OVERLONG,
    Layout,
    lay_out,
    overlong_rows,
)
from mlepipe.tables.number_headers import mark_number_headers
from mlepipe.tables.regions import find_tables
from mlepipe.tables.spelling import EMPTY, NUMBER, TEXT

_LONGEST_CONTENT = 200
_MOST_NAMED_ROWS = 5


def search_sheet(sheet: Sheet) -> list[Table]:
    """All tables of a sheet, in reading order. Cells outside them are listed with the first."""
    grid = sheet.grid
    layouts = []
    rest = replace(grid, kinds=grid.kinds.copy()) if sheet.tables else grid
    for declared in sheet.tables:
        declared.box.within(rest).kinds[:] = EMPTY
    for declared in sheet.tables:
        box = _grown(declared, rest)
        box.within(rest).kinds[:] = EMPTY
        layouts.append(_lay_out_declared(box.within(grid), declared))
    found, others = find_tables(rest, has_main=bool(layouts))
    layouts = [layout for layout in layouts + found if len(layout.rows)]
    layouts.sort(key=lambda layout: (layout.grid.top + _first_row(layout), layout.grid.left))
    tables = [_table(sheet, layout) for layout in layouts]
    if tables:
        tables[0].left_out += [
            _whole_row(other, row, "outside any table")
            for other in others
            for row in np.flatnonzero(other.kinds.any(axis=1)).tolist()
        ]
    return tables


def read_range(sheet: Sheet, box: Box) -> list[Table]:
    """The given cells as one table."""
    grid = box.within(sheet.grid).trimmed()
    if not grid.height:
        return []
    mark_number_headers(grid)
    layout = lay_out(grid, trust_rows=True)
    if not layout.header and grid.top > sheet.grid.top:
        # A range of data cells alone takes its names from the row above.
        above = Box(grid.top - 1, grid.top, grid.left, grid.left + grid.width).within(sheet.grid)
        named = holds_words(above.kinds[0])
        layout.names = {c: above.text(0, c) if named[c] else "" for c in layout.names}
    return [_table(sheet, layout)] if len(layout.rows) else []


def _grown(table: ExcelTable, rest: Grid) -> Box:
    """An Excel table with the columns and rows that were added to it without resizing it."""
    box = table.box
    if table.has_header:
        beside = Box(box.top, box.top + 2, box.right, rest.left + rest.width).within(rest).kinds
        if len(beside) == 2:
            added = np.append(holds_words(beside[0]) & (beside[1] != EMPTY), False).argmin()
            box = box._replace(right=box.right + int(added))
    if not table.has_totals:
        under = Box(box.bottom, rest.top + rest.height, box.left, box.right).within(rest).kinds
        added = np.append(holds_value(under).any(axis=1), False).argmin()
        box = box._replace(bottom=box.bottom + int(added))
    return box


def _lay_out_declared(grid: Grid, table: ExcelTable) -> Layout:
    last = table.box.bottom - 1 - grid.top
    has_totals = table.has_totals and 0 < last < grid.height and grid.kinds[last].any()
    header = [0] if table.has_header and grid.top == table.box.top and grid.height else []
    layout = lay_out(grid.part(bottom=last) if has_totals else grid, header, trust_rows=True)
    if has_totals:
        layout.grid = grid
        layout.left_out[last] = "the totals row of an Excel table"
    return layout


def _first_row(layout: Layout) -> int:
    return layout.header[0] if layout.header else int(layout.rows[0])


def _drop_overlong(layout: Layout) -> str:
    """Leave out the odd CSV row with too many fields. If there are many, return the problem."""
    rows = overlong_rows(layout)
    if len(rows) > max(1, len(layout.rows) // 10) or len(rows) == len(layout.rows):
        return f"row {layout.grid.top + rows[0] + 1} and others have {OVERLONG}"
    if len(rows):
        layout.left_out |= dict.fromkeys(rows.tolist(), OVERLONG)
        layout.rows = np.setdiff1d(layout.rows, rows)
        used = np.count_nonzero(layout.grid.kinds[layout.rows], axis=0)
        layout.names = {c: name for c, name in layout.names.items() if name or used[c]}
    return ""


def _table(sheet: Sheet, layout: Layout) -> Table:
    problem = _drop_overlong(layout) if sheet.is_csv else ""
    grid, rows = layout.grid, layout.rows
    _repeat_merged_labels(layout)
    first, last = grid.top + int(rows[0]), grid.top + int(rows[-1])
    index = pd.Index(rows + grid.top + 1)
    mark = proven_mark(grid.flags[rows[0] : rows[-1] + 1])
    uncounted = np.array(sorted(row for row, why in layout.left_out.items() if why != ABOVE), int)
    columns = []
    for place, name in layout.names.items():
        typed = type_column(grid, rows, place, mark)
        column = grid.left + place
        kinds = grid.kinds[:, place][rows]
        unused = np.flatnonzero(~typed.used & (kinds != EMPTY))
        reasons = {row: typed.reason(kinds[row]) for row in unused.tolist()}
        if typed.holds == "numbers":
            typed.notes += _doubts(layout, place) + _uncounted_note(grid, uncounted, place)
            if are_day_numbers(name, np.asarray(typed.values)):
                typed.problem = DAY_NUMBERS
            if (total := closes_with_sum(np.asarray(typed.values))) is not None:
                typed.values[total], reasons[total] = np.nan, "the sum of the cells above"
        left_out = [
            LeftOut(address(grid.top + rows[row], column), _clip(grid.cells[rows[row], place]), why)
            for row, why in reasons.items()
        ]
        columns.append(
            Column(
                name or f"Column {column_letters(column)}",
                str(Box(first, last + 1, column, column + 1)),
                pd.Series(typed.values, index, typed.values.dtype, copy=False),
                left_out,
                typed.notes,
                problem or typed.problem,
            )
        )
    left, right = grid.left + min(layout.names), grid.left + max(layout.names) + 1
    whole_rows = [_whole_row(grid, row, why) for row, why in sorted(layout.left_out.items())]
    box = Box(grid.top + _first_row(layout), last + 1, left, right)
    return Table(sheet.name, str(box), columns, whole_rows)


def _doubts(layout: Layout, column: int) -> list[str]:
    """Name the first rows of each kind of doubt, but not one that this column has no number on."""
    rows: dict[str, list[int]] = {}
    for row, doubt in sorted(layout.doubts.items()):
        if doubt not in (MAYBE_TOTAL, MAYBE_STRAY) or layout.grid.kinds[row, column] > TEXT:
            rows.setdefault(doubt, []).append(layout.grid.top + row + 1)
    return [f"Row {row} {doubt}." for doubt in rows for row in rows[doubt][:_MOST_NAMED_ROWS]]


def _uncounted_note(grid: Grid, rows: np.ndarray, column: int) -> list[str]:
    """Name those of the rows that hold a number: the range does not show that they were passed."""
    numbers = rows[grid.kinds[rows, column] == NUMBER] + grid.top + 1
    if not len(numbers):
        return []
    named = ", ".join(map(str, numbers[:_MOST_NAMED_ROWS]))
    more = f" and {rest:,} more" if (rest := len(numbers) - _MOST_NAMED_ROWS) > 0 else ""
    return [f"Not counted as observations: row{'s' * (len(numbers) > 1)} {named}{more}."]


def _repeat_merged_labels(layout: Layout) -> None:
    """A label merged down over several rows belongs to each. A merged number counts once."""
    grid = layout.grid
    for top, left, bottom, _ in grid.merges_within().tolist():
        if top >= layout.rows[0] and grid.kinds[top, left] == TEXT and top not in layout.left_out:
            rows = layout.rows[slice(*np.searchsorted(layout.rows, [top, bottom]))]
            grid.cells[rows, left], grid.kinds[rows, left] = grid.cells[top, left], TEXT


def _whole_row(grid: Grid, row: int, reason: str) -> LeftOut:
    filled = np.flatnonzero(grid.kinds[row]) + grid.left
    ends = dict.fromkeys(address(grid.top + row, int(column)) for column in filled[[0, -1]])
    return LeftOut(":".join(ends), _clip(" | ".join(grid.row_text(row))), reason)


def _clip(cell: object) -> str:
    text = cell_text(cell)
    return text if len(text) <= _LONGEST_CONTENT else text[: _LONGEST_CONTENT - 1] + "…"
