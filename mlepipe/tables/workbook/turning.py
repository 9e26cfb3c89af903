"""A table that was read along its rows names its cells as the sheet has them."""

import re
from dataclasses import replace

from mlepipe.tables.decimals import settle_mark
from mlepipe.tables.grid import Grid
from mlepipe.tables.role_options import quoted
from mlepipe.tables.spelling import UNCALCULATED
from mlepipe.tables.workbook.records import LeftOut, SheetTable, TypedColumn
from mlepipe.xlsx.letters import column_letters, column_number

MOST_TURNED = 16_384  # rows, as many as a sheet has columns
_CELL = re.compile(r"([A-Z]+)(\d+)")
_ROWS = re.compile(r"\b([Rr])ow(s?) (\d+(?:, \d+)*)")


def turned_grid(cells: Grid, decimal: str | None) -> Grid:
    """Read anew, so that numbers which were taken for a header are values again."""
    grid = Grid.from_rows(cells.cells.T.tolist())
    grid.kinds[cells.kinds.T == UNCALCULATED] = UNCALCULATED
    settle_mark(grid, decimal)
    return replace(grid, top=cells.left, left=cells.top, separator=cells.separator)


def why_rows(name: str) -> str:
    return (
        "the variables may run along the rows: if they do, use --rows; to fit the columns, use "
        f"--as-is {quoted(name)}"
    )


def with_turned_addresses(table: SheetTable, option: str) -> SheetTable:
    """`option` is what the user must type before a range."""
    whole = _cells(table.range)

    def turned(column: TypedColumn) -> TypedColumn:
        name = re.sub(r"^Column ([A-Z]+)$", lambda m: f"Row {column_number(m[1])}", column.name)
        problem, has_advice, _ = _words(column.problem).partition("; count ")
        return replace(
            column,
            name=name,
            range=_cells(column.range),
            left_out=list(map(_left_out, column.left_out)),
            notes=list(map(_words, column.notes)),
            problem=problem + f"; count all with --rows {option}{whole}" * bool(has_advice),
            named=column.named and turned(column.named),
        )

    filled = (c for c in table.columns if c.values.count() or c.left_out)  # the others are titles
    columns, left_out = map(turned, filled), map(_left_out, table.left_out)
    return SheetTable(table.sheet, whole, list(columns), list(left_out))


def _cells(text: str) -> str:
    return _CELL.sub(lambda m: f"{column_letters(int(m[2]) - 1)}{column_number(m[1])}", text)


def _left_out(cells: LeftOut) -> LeftOut:
    return replace(cells, address=_cells(cells.address))


def _words(text: str) -> str:
    def columns(match: re.Match[str]) -> str:
        letters = ", ".join(column_letters(int(row) - 1) for row in match[3].split(", "))
        return f"{'C' if match[1] == 'R' else 'c'}olumn{match[2]} {letters}"

    return _ROWS.sub(columns, text)
