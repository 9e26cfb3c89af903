"""From a sheet's cells to its tables of typed columns."""

import shlex
from dataclasses import replace

import numpy as np
import pandas as pd

from mlepipe.tables.account import notes_on, why_withheld
from mlepipe.tables.addresses import UNBOUNDED, Box, Selection, address
from mlepipe.tables.asides import OVERLONG
from mlepipe.tables.columns import ColumnType, Holds, Values, decide_type, read_values
from mlepipe.tables.dates import DAY_NUMBERS, are_day_numbers, read_dates
from mlepipe.tables.evidence import Evidence, Role, resolve
from mlepipe.tables.grid import Grid, cell_text
from mlepipe.tables.header import holds_value, holds_words, name_or_letter
from mlepipe.tables.layout import Layout, lay_out
from mlepipe.tables.odds import ClosingSum
from mlepipe.tables.regions import find_tables, table_in
from mlepipe.tables.spelling import DATE, EMPTY, NUMBER, TEXT
from mlepipe.tables.thresholds import BROKEN_SHARE, SURE
from mlepipe.tables.workbook.ooxml import ExcelTable
from mlepipe.tables.workbook.records import LeftOut, SheetTable, TypedColumn
from mlepipe.tables.workbook.sheets import Sheet

_LONGEST_CONTENT = 200


def search_sheet(sheet: Sheet) -> list[SheetTable]:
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
            whole_row(other, row, "outside any table", other.top + row)
            for other in others
            for row in np.flatnonzero(other.kinds.any(axis=1)).tolist()
        ]
    return tables


def read_range(sheet: Sheet, selection: Selection) -> list[SheetTable]:
    """The given cells as one table."""
    layout = table_in(sheet.grid, selection)
    return [_table(sheet, layout)] if layout else []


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
    whole = np.array([0, UNBOUNDED])
    layout = lay_out(grid.part(bottom=last) if has_totals else grid, header, whole)
    if has_totals:
        totals = Evidence(
            np.array([grid.top + last]), Role.SUMMARY, SURE, "the totals row of an Excel table"
        )
        layout.grid, layout.verdicts = grid, layout.verdicts + resolve([totals])
    return layout


def _first_row(layout: Layout) -> int:
    return layout.header[0] if layout.header else int(layout.rows[0])


def _table(sheet: Sheet, layout: Layout) -> SheetTable:
    grid, rows, verdicts = layout.grid, layout.rows, layout.verdicts
    _repeat_merged_labels(layout)
    left, right = grid.left + min(layout.names), grid.left + max(layout.names) + 1
    box = Box(grid.top + _first_row(layout), grid.top + int(rows[-1]) + 1, left, right)
    index = pd.Index(rows + grid.top + 1)
    columns = [_column(layout, place, index) for place in layout.names]
    overlong, ambiguous = verdicts.rows[verdicts.reasons == OVERLONG], verdicts.ambiguous
    option = ("" if grid.separator else f"--sheet {shlex.quote(sheet.name)} ") + "--range "
    for place, column in zip(layout.names, columns, strict=True):
        # Where many rows are too long, the others may be shifted as well and not show it.
        if len(overlong) > max(1, BROKEN_SHARE * len(rows)):
            column.problem = f"row {overlong[0] + 1} and others have {OVERLONG}"
        elif not column.problem and grid.kinds[ambiguous.rows - grid.top, place].any():
            column.problem = why_withheld(ambiguous, box, option.__add__)
    left_out = verdicts.left_out.listed().items()
    return SheetTable(
        sheet.name,
        str(box),
        columns,
        [whole_row(grid, row - grid.top, why, row) for row, why in left_out],
    )


def _column(layout: Layout, place: int, index: pd.Index) -> TypedColumn:
    grid, rows, name = layout.grid, layout.rows, layout.names[place]
    assert layout.profile is not None
    typed, kinds = decide_type(grid, place, rows, layout.profile.mark), grid.kinds[:, place][rows]
    notes, problem, reasons = typed.notes, typed.problem.why, {}
    values = _values(grid, place, rows, typed)
    for row in np.flatnonzero(pd.isna(values) & (kinds != EMPTY)).tolist():
        reasons[int(rows[row])] = typed.reason(kinds[row])
    verdicts = layout.verdicts
    judged = grid.kinds[verdicts.rows - grid.top, place]
    if typed.holds == Holds.NUMBERS:
        notes += notes_on(verdicts, judged == NUMBER)
        problem = DAY_NUMBERS if are_day_numbers(name, np.asarray(values)) else problem
        closing = ClosingSum()
        closing.take(0, rows, np.asarray(values))
        if (total := closing.row()) is not None:
            values[rows == total], reasons[total] = np.nan, "the sum of the cells above"
    else:
        notes += notes_on(verdicts, (judged != EMPTY) & (verdicts.roles == Role.HEADING))
    column = grid.left + place
    return TypedColumn(
        name_or_letter(name, column),
        str(Box(int(index[0]) - 1, int(index[-1]), column, column + 1)),
        pd.Series(values, index, values.dtype, copy=False),
        [
            LeftOut(address(grid.top + r, column), _clip(grid.cells[r, place]), why)
            for r, why in reasons.items()
        ],
        notes,
        problem,
    )


def _values(grid: Grid, place: int, rows: np.ndarray, typed: ColumnType) -> Values:
    if typed.holds == Holds.DATES:
        return read_dates(grid.cells[:, place][rows], grid.kinds[:, place][rows] == DATE)
    values = read_values(grid, place, rows, typed)
    if isinstance(values, pd.Categorical):
        return np.array([*values.categories, None], object)[values.codes]
    return pd.array(values, "boolean") if typed.holds == Holds.FLAGS else values


def _repeat_merged_labels(layout: Layout) -> None:
    """A label merged down over several rows belongs to each. A merged number counts once."""
    grid = layout.grid
    for top, left, bottom, _ in grid.merges_within().tolist():
        if top >= layout.rows[0] and grid.kinds[top, left] == TEXT and top in layout.rows:
            rows = layout.rows[slice(*np.searchsorted(layout.rows, [top, bottom]))]
            grid.cells[rows, left], grid.kinds[rows, left] = grid.cells[top, left], TEXT


def whole_row(grid: Grid, row: int, reason: str, on_sheet: int) -> LeftOut:
    filled = np.flatnonzero(grid.kinds[row]) + grid.left
    ends = dict.fromkeys(address(on_sheet, int(column)) for column in filled[[0, -1]])
    return LeftOut(":".join(ends), _clip(" | ".join(grid.row_text(row))), reason)


def _clip(cell: object) -> str:
    text = cell_text(cell)
    return text if len(text) <= _LONGEST_CONTENT else text[: _LONGEST_CONTENT - 1] + "…"
