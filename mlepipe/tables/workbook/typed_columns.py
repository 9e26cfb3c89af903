"""From the cells under one header to their values, and to what was left out of them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from mlepipe.tables.account import notes_on
from mlepipe.tables.addresses import Box, address
from mlepipe.tables.columns import (
    ColumnType,
    Holds,
    Values,
    decide_type,
    read_values,
    type_of_durations,
)
from mlepipe.tables.dates import read_dates
from mlepipe.tables.evidence import Role
from mlepipe.tables.grid import Grid, cell_text
from mlepipe.tables.header import name_or_letter
from mlepipe.tables.layout import Layout
from mlepipe.tables.odds import ClosingSum
from mlepipe.tables.role_options import quoted
from mlepipe.tables.spelling import BRACKETS, DATE, EMPTY, MONEY, NUMBER, QUANTITY
from mlepipe.tables.thresholds import LEFT_OUT_BIAS
from mlepipe.tables.workbook.inexact import hides_large_values, read_inexact
from mlepipe.tables.workbook.records import LeftOut, TypedColumn

_LONGEST_CONTENT = 200
_UNREAD = ColumnType(Holds.NUMBERS).reason(QUANTITY)


def read_column(layout: Layout, place: int, index: pd.Index, decimal: str | None) -> TypedColumn:
    grid, rows, name = layout.grid, layout.rows, layout.names[place]
    assert layout.profile is not None
    mark = layout.profile.mark
    typed = decide_type(grid, place, rows, mark, title=name)
    if typed.holds == Holds.DATES:
        return _dates(layout, place, index, typed)
    inexact = read_inexact(grid, place, rows, name, typed, mark, decimal)
    typed, values = inexact or (typed, _values(grid, place, rows, typed))
    column = _column(layout, place, index, typed, values)
    if typed.holds not in (Holds.NUMBERS, Holds.RANGES) or column.problem:
        return column
    as_is = f"--as-is {quoted(column.name)}"
    if why := _why_biased(column):
        why += f", or leave such cells out with {as_is}"
        return replace(column, problem=why, named=column, hides_values=True)
    kinds, _, flags = grid.read(place, rows)
    are_bracketed = flags[kinds == NUMBER] & (BRACKETS | MONEY) == BRACKETS
    if len(are_bracketed) and are_bracketed.all():
        why = f"all its values are in brackets, as standard errors are; for losses, use {as_is}"
        return replace(column, problem=why, named=column)
    return column


def _why_biased(column: TypedColumn) -> str:
    """Stray text is no value, but TNTC and "12 kg" are, and may well differ from the others."""
    for cell in filter(lambda cell: hides_large_values(cell.content), column.left_out):
        return (
            f"{cell.address} ({cell.content[:30]}) stands for a large value: write its limit, "
            "as in >300"
        )
    unread = [cell for cell in column.left_out if cell.reason == _UNREAD]
    if unread and len(unread) > LEFT_OUT_BIAS * np.sqrt(column.values.count()):
        return (
            f"{unread[0].address} ({unread[0].content[:30]}) is a number with text attached: "
            "write it as the others are"
        )
    return ""


def _dates(layout: Layout, place: int, index: pd.Index, typed: ColumnType) -> TypedColumn:
    grid, rows = layout.grid, layout.rows
    cells, is_date = grid.cells[:, place][rows], grid.kinds[:, place][rows] == DATE
    moments, doubt = read_dates(cells, is_date)
    column = _column(layout, place, index, typed, moments)
    if doubt:  # as they were typed, they can still name groups
        texts = [
            cell_text(cell) if used else None for cell, used in zip(cells, is_date, strict=True)
        ]
        column.values, column.why_no_predictor = pd.Series(texts, index, object), doubt
    if lasting := type_of_durations(cells[is_date], layout.names[place], is_named=True):
        column.named = _column(layout, place, index, lasting, _values(grid, place, rows, lasting))
        column.problem = column.problem or (
            f"dates or times; if they are durations, use --as-is {quoted(column.name)}"
        )
    return column


def _column(
    layout: Layout, place: int, index: pd.Index, typed: ColumnType, values: Values
) -> TypedColumn:
    grid, rows, verdicts = layout.grid, layout.rows, layout.verdicts
    kinds, notes, reasons = grid.kinds[:, place][rows], typed.notes, {}
    for row in np.flatnonzero(pd.isna(values) & (kinds != EMPTY)).tolist():
        reasons[int(rows[row])] = typed.reason(kinds[row])
    judged = grid.kinds[verdicts.rows - grid.top, place]
    if typed.holds in (Holds.NUMBERS, Holds.RANGES):
        notes += notes_on(verdicts, judged == NUMBER)
        closing = ClosingSum()
        closing.take(0, rows, np.asarray(pd.to_numeric(values, errors="coerce"), float))
        if (total := closing.row()) is not None:
            values[rows == total], reasons[total] = np.nan, "the sum of the cells above"
    else:
        notes += notes_on(verdicts, (judged != EMPTY) & (verdicts.roles == Role.HEADING))
    column = grid.left + place
    return TypedColumn(
        name_or_letter(layout.names[place], column),
        str(Box(int(index[0]) - 1, int(index[-1]), column, column + 1)),
        pd.Series(values, index, values.dtype, copy=False),
        [
            LeftOut(address(grid.top + r, column), clipped(grid.cells[r, place]), why)
            for r, why in reasons.items()
        ],
        notes,
        typed.problem.why,
        has_ranges=typed.holds == Holds.RANGES,
        number_format=typed.number_format,
    )


def _values(grid: Grid, place: int, rows: np.ndarray, typed: ColumnType) -> Values:
    values = read_values(grid, place, rows, typed)
    if isinstance(values, pd.Categorical):
        return np.array([*values.categories, None], object)[values.codes]
    return pd.array(values, "boolean") if typed.holds == Holds.FLAGS else values


def clipped(cell: object) -> str:
    text = cell_text(cell)
    return text if len(text) <= _LONGEST_CONTENT else text[: _LONGEST_CONTENT - 1] + "…"
