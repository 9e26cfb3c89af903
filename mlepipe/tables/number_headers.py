"""Header rows that hold numbers or dates: years across, doses, the 1 to 12 of a plate."""

import numpy as np

from mlepipe.tables.grid import Grid
from mlepipe.tables.header import holds_value, holds_words, value_columns
from mlepipe.tables.spelling import DATE, EMPTY, NUMBER, TEXT

_ROWS_COMPARED = 10
_MOST_TABLES = 2000


def read_as_words(grid: Grid, rows: int | slice) -> None:
    """From now on, take the values in these rows as text."""
    kinds = grid.kinds[rows]
    kinds[holds_value(kinds)] = TEXT


def mark_number_headers(grid: Grid) -> None:
    """Turn the numbers and dates of header rows into text, so that none counts as data."""
    values = holds_value(grid.kinds)
    count = values.sum(axis=1)
    data_rows = np.flatnonzero(count)
    # A header opens a run of such rows, or follows narrower ones: a dated title, settings.
    opens = np.flatnonzero(np.diff(count[data_rows], prepend=0) > 0)
    opens = np.union1d(opens[data_rows[opens] < 50], np.flatnonzero(np.diff(data_rows) > 1) + 1)
    headers: set[tuple[str, ...]] = set()
    for place in opens[:_MOST_TABLES].tolist():
        row, below = int(data_rows[place]), data_rows[place + 1 : place + 1 + _ROWS_COMPARED]
        is_first = bool(count[data_rows[:place]].max(initial=0) < min(2, count[row]))
        is_header = len(below) and (
            _keys_columns(grid, row, below) or _is_header(grid, row, below, is_first)
        )
        recurs = headers and count[row] > 1 and tuple(grid.row_text(row)) in headers
        if is_header or recurs or _numbers_columns(grid, row):
            if (grid.kinds[row] == TEXT).any():
                headers.add(tuple(grid.row_text(row)))
            read_as_words(grid, row)


def _numbers_columns(grid: Grid, row: int) -> bool:
    """Whether a row counts 1, 2, 3 to six or more, once or in cycles, and the next does not."""
    numbers = grid.numbers[row : row + 2, holds_value(grid.kinds[row])]
    cycle = np.fmax.reduce(numbers[0], initial=0)
    if not 5 < cycle <= numbers.shape[1]:
        return False
    counts = (numbers == np.arange(numbers.shape[1]) % cycle + 1).all(axis=1)
    return bool(counts.tolist() == [True, False])


def _keys_columns(grid: Grid, row: int, below: np.ndarray) -> bool:
    """Whether a row counts the columns in brackets, (1), (2), (3), or those of labels as well."""
    columns = np.flatnonzero(holds_value(grid.kinds[row]))
    numbers = np.abs(grid.numbers[row, columns])
    if len(columns) < 3 or numbers[0] not in (1, 2) or not (np.diff(numbers) == 1).all():
        return False
    is_bracketed = all(grid.text(row, column).startswith("(") for column in columns.tolist())
    return is_bracketed or bool((grid.kinds[below, columns[0]] == TEXT).all())


def _are_years(numbers: np.ndarray) -> np.ndarray:
    return (numbers >= 1800) & (numbers <= 2100) & (np.floor(numbers) == numbers)


def _is_header(grid: Grid, row: int, below: np.ndarray, is_first: bool) -> bool:
    kinds = grid.kinds[row]
    columns = holds_value(kinds)
    under = grid.kinds[below][:, columns]
    if 2 * (under == NUMBER).any(axis=0).sum() <= columns.sum():
        return False
    above = grid.kinds[max(row - 3, 0) : row]
    is_named = bool(holds_words(above[:, columns]).all(axis=1).any())
    if columns.sum() == 1:
        is_named &= grid.width == 1 or bool(((above != EMPTY).sum(axis=1) > 1).any())
    if (kinds[columns] == DATE).all():
        return not (under == DATE).any() and columns.sum() > (2 if is_named else 1 - is_first)
    numbers, later = grid.numbers[row, columns], grid.numbers[below][:, columns]
    steps = np.diff(numbers)
    if _are_years(numbers).all():
        if len(steps) >= 2 and (np.abs(steps) == 1).all():
            return not (np.abs(np.diff(later[0])) == 1).all()
        unlike = 4 * _are_years(later).sum() < np.isfinite(later).sum()
        if len(steps):
            return bool(unlike and steps.any() and (not is_named or (np.abs(steps) == 1).all()))
        far = not ((later > numbers / 2) & (later < numbers * 2)).any()
        return is_first and far and not is_named and (grid.width == 1 or (kinds == TEXT).any())
    counts_up = len(steps) > 0 and numbers[0] in (0, 1) and bool((steps == 1).all())
    empty_corner = kinds[0] == EMPTY and bool(grid.kinds[below, 0].all())
    if is_named or not is_first or 2 * (under == NUMBER).sum() < under.size:
        return False
    if counts_up and empty_corner:
        return True
    # Words over columns of values: "id | age | 1 | 2", or "dose | 0.5 | 1 | 2".
    worded = (kinds == TEXT) & value_columns(grid.kinds[below])
    rising = bool((steps > 0).all())
    # Words above make this row data, unless it recurs: they are then the caption of one table.
    if worded.any() and rising and (not holds_words(above[:, worded]).any() or _recurs(grid, row)):
        return bool(worded.sum() > 1 or worded[0])
    if len(steps) < 1 or not rising or (np.diff(later) > 0).all(axis=1).mean() > 0.5:
        return False
    evenly = len(steps) >= 2 and bool(np.ptp(steps) == 0)
    has_decimals = bool((later % 1 > 0).any())
    return empty_corner or (evenly and len(steps) > 3) or ((evenly or counts_up) and has_decimals)


def _recurs(grid: Grid, row: int) -> bool:
    """Whether a row of four or more numbers stands again further down."""
    later = row + 1 + np.flatnonzero((grid.kinds[row + 1 :] == grid.kinds[row]).all(axis=1))
    is_repeated = (grid.cells[later] == grid.cells[row]).all(axis=1).any()
    return bool(is_repeated and holds_value(grid.kinds[row]).sum() > 3)
