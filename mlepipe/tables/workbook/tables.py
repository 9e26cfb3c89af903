"""From a sheet's cells to its tables of typed columns."""

import shlex
from dataclasses import replace

import numpy as np
import pandas as pd

from mlepipe.errors import WorkbookError
from mlepipe.tables.account import why_withheld
from mlepipe.tables.addresses import UNBOUNDED, Box, Selection, address
from mlepipe.tables.asides import OVERLONG
from mlepipe.tables.evidence import Evidence, Role, resolve
from mlepipe.tables.grid import Grid
from mlepipe.tables.header import holds_value, holds_words, value_columns
from mlepipe.tables.layout import Layout, lay_out
from mlepipe.tables.orientation import MOST_VARIABLES, weight_of_rows
from mlepipe.tables.regions import find_tables, table_in
from mlepipe.tables.specification import specifications, suits
from mlepipe.tables.spelling import EMPTY, TEXT
from mlepipe.tables.thresholds import (
    BROKEN_SHARE,
    DOUBT,
    FEWEST_ROWS,
    LABEL_COLUMNS,
    NEIGHBOURS,
    SURE,
)
from mlepipe.tables.workbook.ooxml import ExcelTable
from mlepipe.tables.workbook.records import LeftOut, SheetTable, TypedColumn
from mlepipe.tables.workbook.sheets import Sheet
from mlepipe.tables.workbook.turning import (
    MOST_TURNED,
    turned_grid,
    why_rows,
    with_turned_addresses,
)
from mlepipe.tables.workbook.typed_columns import clipped, read_column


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
    tables = [_oriented(sheet, layout) for layout in layouts]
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
    return [_oriented(sheet, layout)] if layout else []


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


def read_along_rows(sheet: Sheet, selection: Selection | None) -> list[SheetTable]:
    """The tables of a sheet whose variables run along the rows."""
    cells = (selection.box.within(sheet.grid) if selection else sheet.grid).trimmed()
    if cells.height > MOST_TURNED:
        raise WorkbookError(f"--rows: the sheet {sheet.name!r} has more than {MOST_TURNED:,} rows")
    grid = turned_grid(cells, sheet.decimal)
    if selection:
        places = np.searchsorted(selection.areas, grid.left + np.arange(grid.width), "right")
        grid.kinds[:, places % 2 == 0] = EMPTY
    layouts = [lay_out(grid)] if selection and grid.height else find_tables(grid)[0]
    return [_table(sheet, layout, is_turned=True) for layout in layouts if len(layout.rows)]


def _oriented(sheet: Sheet, layout: Layout) -> SheetTable:
    table, weight = _table(sheet, layout), _weight_of_rows(layout)
    if weight >= SURE and (turned := _turned(sheet, layout)):
        for column in turned.columns:
            column.notes.insert(0, "The variables run along the rows, and were read so.")
        return replace(turned, named=table)
    if weight >= DOUBT:
        unsure = [
            replace(column, problem=column.problem or why_rows(column.name))
            for column in table.columns
        ]
        return replace(table, columns=unsure, named=table)
    return table


def _weight_of_rows(layout: Layout) -> float:
    if len(layout.rows) > MOST_VARIABLES or len(layout.names) <= len(layout.rows):
        return 0
    grid, places = layout.grid.take(layout.rows), np.array(list(layout.names))
    is_valued = value_columns(grid.kinds[:, places])
    valued, first = places[is_valued], int(is_valued.argmax())
    if first > FEWEST_ROWS or np.count_nonzero(~is_valued[first:]) > FEWEST_ROWS:
        return 0
    labels = [" ".join(grid.text(r, c) for c in places[:first]).strip() for r in range(grid.height)]
    return weight_of_rows(labels, [layout.names[c] for c in valued], grid.numbers[:, valued])


def _turned(sheet: Sheet, layout: Layout) -> SheetTable | None:
    """The table with its rows as columns. Titles above it and notes below it stay out."""
    cells = layout.grid.part(_first_row(layout), int(layout.rows[-1]) + 1).trimmed()
    turned = lay_out(turned_grid(cells, sheet.decimal))
    return _table(sheet, turned, is_turned=True) if len(turned.rows) else None


def _table(sheet: Sheet, layout: Layout, is_turned: bool = False) -> SheetTable:
    grid, rows, verdicts = layout.grid, layout.rows, layout.verdicts
    _repeat_merged_labels(layout)
    left, right = grid.left + min(layout.names), grid.left + max(layout.names) + 1
    box = Box(grid.top + _first_row(layout), grid.top + int(rows[-1]) + 1, left, right)
    index = pd.Index(rows + grid.top + 1)
    columns = [read_column(layout, place, index, sheet.decimal) for place in layout.names]
    overlong, ambiguous = verdicts.rows[verdicts.reasons == OVERLONG], verdicts.ambiguous
    option = ("" if grid.separator else f"--sheet {shlex.quote(sheet.name)} ") + "--range "
    for place, column in zip(layout.names, columns, strict=True):
        problem = ""
        # Where many rows are too long, the others may be shifted as well and not show it.
        if len(overlong) > max(1, BROKEN_SHARE * len(rows)):
            problem = f"row {overlong[0] + 1} and others have {OVERLONG}"
        elif not column.as_named().problem and grid.kinds[ambiguous.rows - grid.top, place].any():
            problem = why_withheld(ambiguous, box, option.__add__)
        if problem:
            column.problem, column.named = problem, None
    _add_specifications(layout, layout.grid if is_turned else sheet.grid, box, columns)
    listed = verdicts.left_out.listed().items()
    left_out = [whole_row(grid, row - grid.top, why, row) for row, why in listed]
    table = SheetTable(sheet.name, str(box), columns, left_out)
    return with_turned_addresses(table, option) if is_turned else table


def _add_specifications(layout: Layout, sheet: Grid, box: Box, columns: list[TypedColumn]) -> None:
    """From the table's own rows, and from those just above and below it."""
    around = Box(box.top - NEIGHBOURS, box.bottom + NEIGHBOURS, box.left - 1, box.right + 1)
    grid = around.within(sheet)
    is_other = (grid.kinds[:, :LABEL_COLUMNS] == TEXT).any(axis=1)
    is_other[np.append(layout.rows, layout.header).astype(int) + layout.grid.top - grid.top] = False
    found = specifications(grid, np.flatnonzero(is_other).tolist())
    for place, column in zip(layout.names, columns, strict=True):
        if not found or column.values.dtype != float or not column.values.count():
            continue
        # A single specification may stand in any column.
        own = found.get(layout.grid.left + place - grid.left)
        spec = own or (next(iter(found.values())) if len(found) == 1 else None)
        is_counter = (np.diff(column.values) == 1).all()
        if spec and not is_counter and suits(spec, column.values.to_numpy()):
            column.spec = spec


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
    return LeftOut(":".join(ends), clipped(" | ".join(grid.row_text(row))), reason)
