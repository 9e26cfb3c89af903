"""Header rows that hold numbers or dates: years across, doses, the 1 to 12 of a plate."""

import numpy as np

from mlepipe.tables.grid import CellValues, Grid, most
from mlepipe.tables.header import holds_value, holds_words, value_columns
from mlepipe.tables.spelling import DATE, EMPTY, NUMBER, TEXT
from mlepipe.tables.thresholds import (
    FEWEST_COUNTED,
    FEWEST_ROWS,
    NEIGHBOURS,
    SAMPLE_ROWS,
    WIDE,
    YEARS,
)


def read_as_words(grid: Grid, rows: int | slice) -> None:
    """From now on, take the values in these rows as text."""
    kinds = grid.kinds[rows]
    kinds[holds_value(kinds)] = TEXT


def could_head(cells: CellValues, width: int) -> np.ndarray:
    """Which cells could stand in a header of numbers that follows another table."""
    counts = (np.abs(cells.numbers) <= width + 1) & (cells.numbers % 1 == 0)
    return np.asarray((cells.kinds == DATE) | counts | _are_years(cells.numbers))


def mark_number_headers(grid: Grid) -> None:
    """Turn the numbers and dates of header rows into text, so that none counts as data."""
    count = holds_value(grid.kinds).sum(axis=1)
    data_rows = np.flatnonzero(count)
    # A header follows narrower rows at the top, such as settings, or opens a later run of rows.
    early = np.flatnonzero(np.diff(count[data_rows[:NEIGHBOURS]], prepend=0) > 0)
    later = np.flatnonzero(np.diff(data_rows) > 1) + 1
    part = grid.take(data_rows[later])
    could = could_head(CellValues(part.kinds, part.numbers, part.flags), grid.width) | (
        part.kinds != NUMBER
    )
    unsure = set(later[~could.all(axis=1) & (data_rows[later] > SAMPLE_ROWS)].tolist())
    headers: set[tuple[str, ...]] = set()
    for place in np.union1d(early, later).tolist():
        row, below = int(data_rows[place]), data_rows[place + 1 : place + 1 + NEIGHBOURS]
        is_header = bool(headers) and count[row] > 1 and tuple(grid.row_text(row)) in headers
        if not is_header and place not in unsure:
            is_first = place < NEIGHBOURS and count[data_rows[:place]].max(initial=0) < min(
                2, count[row]
            )
            is_header = _counts_columns(grid, row, below) or _is_header(grid, row, below, is_first)
        if is_header:
            if (grid.kinds[row] == TEXT).any():
                headers.add(tuple(grid.row_text(row)))
            read_as_words(grid, row)


def _counts_columns(grid: Grid, row: int, below: np.ndarray) -> bool:
    """Whether a row counts 1, 2, 3: far or in cycles, in brackets, or over labels as well."""
    columns = np.flatnonzero(holds_value(grid.kinds[row]))
    numbers, counted = np.abs(grid.numbers[row, columns]), np.arange(len(columns))
    if FEWEST_COUNTED <= (cycle := numbers.max()) <= len(columns):
        ours, *next_one = (grid.numbers[row : row + 2, columns] == counted % cycle + 1).all(axis=1)
        if ours and not any(next_one):
            return True
    if (
        not len(below)
        or len(columns) < WIDE
        or numbers[0] not in (1, 2)
        or (numbers != numbers[0] + counted).any()
    ):
        return False
    is_bracketed = all(grid.text(row, column).startswith("(") for column in columns.tolist())
    return is_bracketed or bool((grid.kinds[below, columns[0]] == TEXT).all())


def _are_years(numbers: np.ndarray) -> np.ndarray:
    return (numbers >= YEARS.start) & (numbers < YEARS.stop) & (np.floor(numbers) == numbers)


def _is_header(grid: Grid, row: int, below: np.ndarray, is_first: bool) -> bool:
    kinds = grid.kinds[row]
    columns = holds_value(kinds)
    under = grid.kinds[below][:, columns]
    if not most((under == NUMBER).any(axis=0)):
        return False
    above = grid.kinds[max(row - FEWEST_ROWS, 0) : row]
    is_named = bool(holds_words(above[:, columns]).all(axis=1).any())
    if columns.sum() == 1:
        is_named &= grid.width == 1 or bool(((above != EMPTY).sum(axis=1) > 1).any())
    if (kinds[columns] == DATE).all():
        return not (under == DATE).any() and columns.sum() >= (WIDE if is_named else 2 - is_first)
    numbers, later = grid.numbers[row, columns], grid.numbers[below][:, columns]
    steps = np.diff(numbers)
    if _are_years(numbers).all():
        is_run = bool((np.abs(steps) == 1).all())
        if len(steps) > 1 and is_run:
            return not (np.abs(np.diff(later[0])) == 1).all()
        if len(steps):
            unlike = not most(_are_years(later[np.isfinite(later)]))
            return bool(unlike and steps.any() and (is_run or (is_first and not is_named)))
        far = not most((later > numbers / 2) & (later < numbers * 2))
        return is_first and far and not is_named and (grid.width == 1 or (kinds == TEXT).any())
    if is_named or not is_first or most(under != NUMBER) or not (steps > 0).all():
        return False
    counts_up = len(steps) > 0 and numbers[0] in (0, 1) and bool((steps == 1).all())
    empty_corner = kinds[0] == EMPTY and bool(grid.kinds[below, 0].all())
    if counts_up and empty_corner:
        return True
    # Words over columns of values: "id | age | 1 | 2", or "dose | 0.5 | 1 | 2".
    worded = (kinds == TEXT) & value_columns(grid.kinds[below])
    # Words above make this row data, unless it recurs: they are then the caption of one table.
    again = (grid.cells[row + 1 : row + SAMPLE_ROWS] == grid.cells[row]).all(axis=1)
    if worded.any() and (
        not holds_words(above[:, worded]).any() or (again.any() and len(steps) > 1)
    ):
        return bool(worded.sum() > 1 or worded[0])
    if not len(steps) or most((np.diff(later) > 0).all(axis=1)):
        return False
    evenly = len(steps) > 1 and bool(np.ptp(steps) == 0)
    has_decimals = bool((later % 1 > 0).any())
    return (
        empty_corner
        or (evenly and len(numbers) >= FEWEST_COUNTED)
        or ((evenly or counts_up) and has_decimals)
    )
