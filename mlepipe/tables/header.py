"""Which rows above a table's data are its header, and what they call each column."""

import re
from collections import Counter

import numpy as np

from mlepipe.tables.grid import Grid, most
from mlepipe.tables.range_cells import are_ranges, is_inexact, is_range
from mlepipe.tables.specification import spec_row
from mlepipe.tables.spelling import BOOLEAN, EMPTY, MARKER, NUMBER, QUANTITY, TEXT, read_answer
from mlepipe.tables.thresholds import FEWEST_ROWS, MOST_HEADER_ROWS, SAMPLE_ROWS, TALL_HEADER, WIDE
from mlepipe.tables.words import is_word, starts_with
from mlepipe.xlsx.letters import column_letters

_UNIT = re.compile(
    r"[(\[].*[)\]]|(?:in|per) .+|\S{0,8}[/%°$€£²³]\S{0,8}|[kmcµμn]?(?:[gms]|l|L|mol|Pa|Hz|[WVAJN])"
)
_GROUP_NUMBER = re.compile(r" #?\d{1,3}$")


def holds_value(kinds: np.ndarray) -> np.ndarray:
    """Which cells are numbers, dates or TRUE/FALSE."""
    return (kinds >= NUMBER) & (kinds <= BOOLEAN)


def holds_words(kinds: np.ndarray) -> np.ndarray:
    """Which cells could name a column."""
    return (kinds == TEXT) | (kinds == QUANTITY)


def value_columns(kinds: np.ndarray) -> np.ndarray:
    """Which columns of these rows hold values at least as often as text."""
    values = holds_value(kinds).sum(axis=0)
    return (values > 0) & (values >= (kinds == TEXT).sum(axis=0))


def is_status(text: str) -> bool:
    """What people type where a number is due. Under a header it is data, not a second header."""
    return is_word(text, "status") or (" " in text and starts_with(text, "status_start"))


def reads_as_data(grid: Grid, row: int, valued: np.ndarray, data_rows: np.ndarray) -> bool:
    """Whether a row with words in the value columns is an observation like `data_rows`."""
    words = np.flatnonzero(holds_words(grid.kinds[row]))
    for column in words:
        worded = data_rows[holds_words(grid.kinds[data_rows, column])]
        if grid.cells[row, column] in grid.cells[worded, column].tolist():
            return True
    labelled = ~valued & (grid.kinds[data_rows] != EMPTY).all(axis=0)
    return bool(grid.kinds[row, labelled].all()) and all(
        grid.kinds[row, column] == QUANTITY
        or is_status(text := grid.text(row, column))
        or is_inexact(text)
        or (column == words[0] and spec_row(text) is not None)
        or (read_answer(text) and np.isin(grid.numbers[data_rows, column], (0, 1)).all())
        for column in words[valued[words]]
    )


def as_name(text: str) -> str:
    """Files that are joined may differ in letter case, and each may have a byte-order mark."""
    return text.casefold().strip('\ufeff"')


def without_group_number(text: str) -> str:
    """What "Plot 1" and "Plot 2" share."""
    return _GROUP_NUMBER.sub("", text)


def find_header(grid: Grid) -> tuple[list[int], int]:
    """Return the header rows, which may be none, and the first row that can hold data."""
    data_rows = np.flatnonzero(holds_value(grid.kinds).any(axis=1))
    first = int(data_rows[0]) if len(data_rows) else grid.height
    data_rows = data_rows[data_rows < first + SAMPLE_ROWS]
    valued = value_columns(grid.kinds[data_rows])
    if len(data_rows) < FEWEST_ROWS:
        # A stray number or date among many words makes no column of values.
        valued &= value_columns(grid.kinds[first : first + SAMPLE_ROWS])
    lowest = _row_over_values(grid, first, valued, data_rows) if valued.any() else _first_full(grid)
    if lowest is not None and _is_first_range(grid, lowest):
        return [], lowest
    if lowest is None:
        return [], _start_without_header(grid, first if valued.any() else 0)
    header = [lowest]
    while header[-1] + 1 < first and _continues_below(grid, header, valued, data_rows):
        header.append(header[-1] + 1)
    while header[0] > 0 and len(header) < MOST_HEADER_ROWS:
        if _continues_above(grid, header):
            header.insert(0, header[0] - 1)
        elif not grid.kinds[header[0] - 1].any() and _tells_apart(grid, header[0] - 2, header):
            header.insert(0, header[0] - 2)
        else:
            break
    return header, header[-1] + 1


def _is_first_range(grid: Grid, row: int) -> bool:
    """Whether a row of ranges opens the data. Classes such as 0-4 and 5-9 name columns, too."""
    texts = grid.row_text(row)
    if len(texts) < grid.width or not all(map(is_range, texts)):
        return False
    below = grid.part(row + 1, row + SAMPLE_ROWS)
    columns = (below.texts(column, np.arange(below.height))[1] for column in range(grid.width))
    are_limits = all(text[0] in "<>≤≥" for text in texts)
    return most([grid.width == 1, are_limits, all(are_ranges(each).any() for each in columns)])


def _row_over_values(
    grid: Grid, first: int, valued: np.ndarray, data_rows: np.ndarray
) -> int | None:
    """The lowest row above the data that names most of the value columns."""
    kinds = grid.kinds[:first]
    cover, filled = holds_words(kinds[:, valued]).sum(axis=1), (kinds != EMPTY).sum(axis=1)
    cover[(filled == 1) & (valued.sum() >= WIDE)] = 0  # a title
    if not cover.any():
        # "Missing" and "None" can be names, and so can the words over label columns alone.
        named = first and (kinds[-1] == TEXT).any() and (kinds[-1, valued] == MARKER).all()
        return first - 1 if named and grid.text(first - 1, int(valued.argmax())).isalpha() else None
    candidates = np.flatnonzero(2 * cover > cover.max())[:SAMPLE_ROWS]
    for place in range(len(candidates) - 1, 0, -1):
        row, above = int(candidates[place]), candidates[:place]
        names_it_all = ((cover[above] >= cover[row]) & (filled[above] >= filled[row])).any()
        is_repeat = grid.row_text(row) == grid.row_text(int(above[-1]))
        is_far = row - above[-1] > MOST_HEADER_ROWS and filled[above[-1]] > 1
        if not (
            names_it_all and (is_repeat or is_far or reads_as_data(grid, row, valued, data_rows))
        ):
            return row
    return int(candidates[0])


def _first_full(grid: Grid) -> int | None:
    """The header of a table of words: its first full row, unless that recurs as data."""
    kinds = grid.kinds[:SAMPLE_ROWS]
    filled = (kinds != EMPTY).sum(axis=1)
    full = 2 * filled > np.median(filled[filled > 0][-max(1, len(kinds) // 2) :])
    # A title is followed by a blank row, or by one that is twice as wide.
    full[:-1] &= (filled[1:] > 0) | (filled[:-1] > 1)
    full[:-1] &= filled[1:] < 2 * filled[:-1] + (kinds[:-1, 0] == EMPTY)
    row = int(full.argmax())
    columns = np.flatnonzero(kinds[row])
    below = grid.cells[row + 1 : row + SAMPLE_ROWS]
    recurs = all(grid.cells[row, column] in below[:, column].tolist() for column in columns)
    is_repeated_whole = len(columns) > 1 and (below == grid.cells[row]).all(axis=1).sum() == 1
    return None if recurs and not is_repeated_whole else row


def _start_without_header(grid: Grid, first: int) -> int:
    filled, worded = grid.part(bottom=first).filled, (grid.kinds[:first] == TEXT).any(axis=1)
    return int(np.flatnonzero(filled <= worded * 1).max(initial=-1)) + 1


def _are_units(grid: Grid, row: int) -> bool:
    texts = grid.row_text(row)
    return bool(texts) and not most([not (_UNIT.fullmatch(t) or is_word(t, "unit")) for t in texts])


def _continues_below(
    grid: Grid, header: list[int], valued: np.ndarray, data_rows: np.ndarray
) -> bool:
    row = header[-1] + 1
    words = holds_words(grid.kinds[row])
    if not valued.any() or not words.any():
        return False
    if (words & valued).any():
        if reads_as_data(grid, row, valued, data_rows):
            return False
        return _are_units(grid, row) or (not valued.all() and not words[~valued].any())
    # In a cross-table, the label columns are named on a row of their own.
    unnamed = ~np.any(grid.kinds[header], axis=0)[words]
    return bool(unnamed.sum() > 1 and most(unnamed))


def _continues_above(grid: Grid, header: list[int]) -> bool:
    """Whether the row above the header groups its columns or begins their names."""
    row = header[0] - 1
    filled = grid.kinds[row] != EMPTY
    named = grid.kinds[header].any(axis=0)
    used = np.any(grid.kinds[header[0] : header[0] + SAMPLE_ROWS], axis=0)
    if not filled.any() or holds_value(grid.kinds[row]).any() or most(~used[filled]):
        return False
    if _are_units(grid, header[0]) and 2 * filled.sum() > named.sum():
        return True
    if filled.sum() == 1 and filled[used.argmax()]:
        return False
    if (filled & used & ~named).any() or (filled[named].all() and named.sum() >= WIDE):
        return True
    if _tells_apart(grid, row, header):
        return True
    merges = grid.merges_within()
    merged = np.isin(np.arange(grid.width), merges[merges[:, 0] == row, 1])
    return bool(merged[filled].all() if filled[used.argmax()] else merged.any() or filled.sum() > 1)


def _tells_apart(grid: Grid, row: int, header: list[int]) -> bool:
    """Whether a row has several words over names that repeat."""
    if row < 0:
        return False
    names = column_names(grid, header)
    times = Counter(filter(None, names))
    return sum(times[names[c]] > 1 for c in np.flatnonzero(holds_words(grid.kinds[row]))) > 1


def name_or_letter(name: str, column: int) -> str:
    """What a column is called, also if it has no header. `column` counts on the sheet."""
    return name or f"Column {column_letters(column)}"


def column_names(grid: Grid, header: list[int]) -> list[str]:
    """The header rows of each column, joined by " / "; "" for a column without a name."""
    if len(header) > TALL_HEADER:
        names = column_names(grid, [header[0], header[-1]])
        if all(times == 1 for name, times in Counter(names).items() if name):
            return names
    table = [[grid.text(row, column) for column in range(grid.width)] for row in header]
    merges = grid.merges_within()
    for level in reversed(range(len(header))):
        texts = table[level]
        spans = merges[(merges[:, 0] == header[level]) & (merges[:, 3] - merges[:, 1] > 1)]
        for _, left, _, right in spans.tolist():
            texts[left:right] = [texts[left]] * len(texts[left:right])
        if not len(spans) and level + 1 < len(header):
            # A group's name extends to the right, over the names that repeat from group to group.
            lower = list(zip(*table[level + 1 :], strict=True))
            times = Counter(lower)
            for column in range(1, len(texts)):
                if not texts[column] and any(lower[column]) and times[lower[column]] > 1:
                    texts[column] = texts[column - 1]
    return [
        " / ".join(dict.fromkeys(texts[column] for texts in table if texts[column]))
        for column in range(grid.width)
    ]
