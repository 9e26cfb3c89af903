"""Cut a sheet into rectangles that hold one table each."""

from collections.abc import Iterator

import numpy as np

from mlepipe.tables.grid import Grid, runs
from mlepipe.tables.header import (
    holds_value,
    holds_words,
    reads_as_data,
    repeats_header,
    value_columns,
)
from mlepipe.tables.labels import Label, read_label
from mlepipe.tables.layout import Layout, lay_out
from mlepipe.tables.number_headers import mark_number_headers, read_as_words
from mlepipe.tables.spelling import DATE, EMPTY, MARKER, NUMBER, TEXT

_WIDEST_SPACER = 3
_ROWS_COMPARED = 20
_DEEPEST = 6


def find_tables(grid: Grid, *, has_main: bool = False) -> tuple[list[Layout], list[Grid]]:
    """Return the tables of a sheet, and the regions that hold only notes or settings.

    `has_main` says that the sheet's main table is known, and is not in `grid`.
    """
    layouts = [lay_out(region) for region in _regions(grid, _DEEPEST)]
    largest = max(layouts, key=lambda layout: len(layout.rows), default=None)
    tables, others = [], []
    for layout in layouts:
        is_main = layout is largest and not has_main
        if _is_table(layout, is_main=is_main, is_alone=is_main and len(layouts) == 1):
            tables.append(layout)
        else:
            others.append(layout.grid)
    return tables, others


def _regions(grid: Grid, depth: int) -> Iterator[Grid]:
    grid = grid.trimmed()
    if not grid.height:
        return
    parts = _side_by_side(grid)
    if len(parts) == 1:
        mark_number_headers(grid)
        parts = _stacked(grid)
    if len(parts) == 1 or not depth:
        yield grid
    else:
        for part in parts:
            yield from _regions(part, depth - 1)


def _is_table(layout: Layout, *, is_main: bool, is_alone: bool) -> bool:
    if not len(layout.rows):
        return False
    grid, columns = layout.grid, list(layout.names)
    kinds = grid.kinds[layout.rows[:200]][:, columns]
    if is_alone:
        return bool((kinds > TEXT).any() or len(kinds) > 2 or (layout.header and len(columns) > 1))
    if len(kinds) < 3 and not (layout.header and len(columns) > 1 and (kinds == NUMBER).any()):
        return False
    if not (kinds > TEXT).any():
        cells = grid.cells[layout.rows[:200]][:, columns]
        labels = (column[filled] for column, filled in zip(cells.T, kinds.T > 0, strict=True))
        return is_main or any(len(set(column)) < len(column) for column in labels)
    if len(columns) == 2 and (kinds[:, 0] == TEXT).all():
        # Names, each with a value of its own kind, are settings.
        values = kinds[:, 1][(kinds[:, 1] != EMPTY) & (kinds[:, 1] != MARKER)]
        is_uniform = np.bincount(values, minlength=1).max() >= 0.7 * len(values)
        if not is_uniform or (values == TEXT).all():
            return False
        if is_main or len(kinds) >= 30:
            return True
        if not layout.header or len(kinds) < 3:
            return False
        top = layout.header[0]
        follows_settings = top > 0 and grid.kinds[top - 1, columns].all()
        return not (follows_settings or grid.text(top, columns[0]).endswith((":", "=")))
    return True


def _side_by_side(grid: Grid) -> list[Grid]:
    """Cut at the blank columns that part two tables; others are spacers within one."""
    filled = grid.kinds != EMPTY
    used = filled.any(axis=0)
    strips: list[tuple[int, int]] = []
    for left, right in runs(used):
        is_near = strips and left - strips[-1][1] <= _WIDEST_SPACER
        if is_near and _is_one_table(
            grid.part(left=strips[-1][0], right=min(strips[-1][1], strips[-1][0] + 50)),
            grid.part(left=left, right=right),
        ):
            strips[-1] = (strips[-1][0], right)
        else:
            strips.append((left, right))
    if len(strips) == 1 and (bridge := _bridged_spacer(grid, filled)):
        strips = [(0, bridge), (bridge, grid.width)]
    return [grid.part(left=left, right=right) for left, right in strips]


def _bridged_spacer(grid: Grid, filled: np.ndarray) -> int:
    """A column between two tables that is blank but for a stray remark; 0 if there is none."""
    nearly_blank = (filled.sum(axis=0) <= 2) & ~holds_value(grid.kinds).any(axis=0)
    for column in np.flatnonzero(nearly_blank[1:-1])[:10] + 1:
        rows = np.flatnonzero(filled[:, column])
        if len(rows) and not (filled[rows, column - 1] & filled[rows, column + 1]).any():
            left, right = grid.part(right=column), grid.part(left=column + 1)
            if all(map(_has_data, (left, right))) and not _is_one_table(left, right):
                return int(column)
    return 0


def _has_data(grid: Grid) -> bool:
    return bool(holds_value(grid.kinds).any(axis=1).sum() > 2)


def _data_rows(grid: Grid) -> np.ndarray:
    rows = np.flatnonzero((grid.kinds > TEXT).any(axis=1))
    return rows if _has_data(grid) else np.flatnonzero(grid.kinds.any(axis=1))


def _is_one_table(left: Grid, right: Grid) -> bool:
    ours, theirs = _data_rows(left), _data_rows(right)
    left_filled = left.filled > 0
    top = int(right.kinds.any(axis=1).argmax())
    starts_in_our_data = top > 0 and holds_value(left.kinds[top - 1 : top + 1]).any(axis=1).all()
    if starts_in_our_data and not holds_value(right.kinds[top]).any():
        return False
    if not _has_data(right):
        # A column of words, or one that is nearly empty, belongs if it is named with the others.
        is_named = left_filled[top] and (not _has_data(left) or ours[0] - 2 <= top < ours[0])
        is_labelled = holds_value(right.kinds).any() and right.width > 1
        is_long = 2 * len(theirs) > len(ours)
        return bool(is_named and theirs[-1] <= ours[-1] and is_long and not is_labelled)
    if not _has_data(left):
        return bool(left_filled[theirs].mean() > 0.8)
    has_labels = 2 * (right.kinds[theirs, 0] == TEXT).sum() > len(theirs)
    if has_labels or (right.kinds[theirs, 0] == DATE).any():
        if _starts_alike(left, right, int(theirs[0])):
            return False
        # Each has its own labels, so a total of one must not take a row from the other.
        for row in {*ours[-3:], *theirs[-3:]}:
            one, other = _is_summary(left, row), _is_summary(right, row)
            if one != other and (right if one else left).kinds[row, 0] == TEXT:
                return False
    extra = [row for row in ours[ours > theirs[-1]][:50] if not _is_summary(left, row)]
    # Numbers without labels of their own lean on those to their left.
    leans = (left.kinds[theirs] == TEXT).any(axis=1).mean() > 0.8 and len(theirs) > 5
    slack = 0 if has_labels else min(max(len(ours) // 10, 3 * leans), 20)
    return bool(
        len(extra) <= slack and left_filled[theirs].mean() > 0.8 and left_filled[theirs[-1]]
    )


def _starts_alike(left: Grid, right: Grid, first: int) -> bool:
    name = right.text(first - 1, 0) if first else ""
    return bool(name) and name == left.text(first - 1, 0)


def _is_summary(grid: Grid, row: int) -> bool:
    words = np.flatnonzero(grid.kinds[row] == TEXT)
    return bool(len(words)) and read_label(grid.text(row, words[0])) > Label.MAYBE


def _stacked(grid: Grid) -> list[Grid]:
    """Cut above each header that follows data."""
    has_value = holds_value(grid.kinds).any(axis=1)
    data_rows = np.flatnonzero(has_value)
    words = holds_words(grid.kinds)
    worded_so_far = np.cumsum(words.any(axis=1))
    cuts, first = [0], 0
    for place in np.flatnonzero(np.diff(data_rows) > 1).tolist():
        start, stop = int(data_rows[place]) + 1, int(data_rows[place + 1])
        if worded_so_far[stop - 1] == worded_so_far[start - 1]:
            continue
        above = data_rows[max(first, place + 1 - _ROWS_COMPARED) : place + 1]
        below = data_rows[place + 1 : place + 1 + _ROWS_COMPARED]
        valued = value_columns(grid.kinds[below[: max(1, (below - stop < 5).sum())]])
        cover = (words[start:stop] & valued).sum(axis=1)
        row = stop - 1 - int(cover[::-1].argmax())
        if not (2 * cover.max() > valued.sum() or cover.max() > 2):
            continue
        if not _opens_table(grid, row, start, valued, above, below, cuts[-1]):
            continue
        blanks = np.flatnonzero(~grid.kinds[start:row].any(axis=1))
        if row == start and place - first < 10 and _describes_columns(grid, above, below, valued):
            read_as_words(grid, slice(int(above[0]), row))
        else:
            # A lone value numbers or dates a title, and a blank row under it may lie in the header.
            ends_table = len(blanks) and holds_value(grid.kinds[above]).sum() > 1
            cuts.append(start + int(blanks[-1]) if ends_table else start)
        first = place + 1
    return [grid.part(top, bottom) for top, bottom in zip(cuts, [*cuts[1:], None], strict=True)]


def _opens_table(
    grid: Grid,
    row: int,
    start: int,
    valued: np.ndarray,
    above: np.ndarray,
    below: np.ndarray,
    top: int,
) -> bool:
    """Whether `row`, with words over the values below it, is a header and not an observation.

    The rows from `start` hold no values; `above` are data rows of the table that began at `top`.
    """
    kinds = grid.kinds
    filled = (kinds[start : row + 1] != EMPTY).sum(axis=1)
    is_apart = bool((2 * filled[:-1] <= filled[-1]).any())
    earlier = kinds[top : above[-1] + 1][-200:]
    is_wider = bool(((kinds[row] != EMPTY) & valued & ~holds_value(earlier).any(axis=0)).any())
    if reads_as_data(grid, row, valued, np.append(above, below)) and not is_apart:
        return False
    if not is_apart and any(repeats_header(grid, row, r) for r in range(top, min(top + 15, start))):
        return False
    names = {
        grid.text(row, column) for column in np.flatnonzero(valued & (kinds[row] == TEXT)).tolist()
    }
    if is_apart:
        return len(names) > 1 or not reads_as_data(grid, row, valued, np.append(above, below[:1]))
    changes_kind = not (kinds[above][:, valued] == kinds[below[0], valued]).any()
    is_setting = len(above) < _ROWS_COMPARED and grid.text(int(above[-1]), 0).endswith((":", "="))
    # Without a header of their own, a few names with one value each are settings.
    is_setting |= bool(
        len(above) < len(below)
        and not holds_words(earlier[:, valued]).any()
        and (earlier[-1, 0] == TEXT and (earlier[-1] != EMPTY).sum() == 2)
    )
    all_named = len(names) > 1 and len(names) >= 0.6 * valued.sum()
    return is_wider or changes_kind or is_setting or (all_named and _are_names(names))


def _are_names(texts: set[str]) -> bool:
    """Whether these can name columns; codes for a withheld value, such as S and (X), cannot."""
    return texts <= set("xyztXYZ") or any(len(text.strip("()[]")) > 1 for text in texts)


def _describes_columns(
    grid: Grid, above: np.ndarray, below: np.ndarray, valued: np.ndarray
) -> bool:
    """Whether the values above a header are facts about each column: its start date, its count."""
    kinds = grid.kinds[above][:, valued]
    if valued.sum() < 3 or not (kinds != EMPTY).all():
        return False
    is_mixed = (kinds == DATE).any(axis=0) & (kinds == NUMBER).any(axis=0)
    is_labelled = (grid.kinds[above, 0] == TEXT).all() and grid.kinds[below[0], 0] != TEXT
    return bool(is_labelled or 2 * is_mixed.sum() > valued.sum())
