"""Cut a sheet into rectangles that hold one table each."""

from collections.abc import Iterator

import numpy as np

from mlepipe.tables.addresses import Box, Selection
from mlepipe.tables.grid import Grid, most, runs
from mlepipe.tables.header import (
    as_name,
    holds_value,
    holds_words,
    is_status,
    reads_as_data,
    value_columns,
    without_group_number,
)
from mlepipe.tables.layout import Layout, lay_out
from mlepipe.tables.number_headers import mark_number_headers, read_as_words
from mlepipe.tables.spelling import DATE, EMPTY, MARKER, NUMBER, TEXT
from mlepipe.tables.thresholds import (
    ALIGNED_SHARE,
    DEEPEST_SPLIT,
    FEWEST_ROWS,
    LONGEST_SETTINGS,
    NEIGHBOURS,
    RAGGED_SHARE,
    SAMPLE_ROWS,
    SLIP_RATIO,
    WIDE,
    WIDEST_SPACER,
)
from mlepipe.tables.words import Label, read_label


def find_tables(grid: Grid, *, has_main: bool = False) -> tuple[list[Layout], list[Grid]]:
    """Return the tables of a sheet, and the regions that hold only notes or settings.

    `has_main` says that the sheet's main table is known, and is not in `grid`.
    """
    layouts = [lay_out(region) for region in _regions(grid, DEEPEST_SPLIT)]
    main = None if has_main else max(layouts, key=lambda layout: len(layout.rows), default=None)
    tables = [each for each in layouts if _is_table(each, each is main, len(layouts) == 1)]
    return tables, [each.grid for each in layouts if each not in tables]


def table_in(sheet: Grid, selection: Selection) -> Layout | None:
    """The cells that the user named, as one table."""
    grid = selection.box.within(sheet).trimmed()
    if not grid.height:
        return None
    mark_number_headers(grid)
    layout = lay_out(grid, areas=selection.areas)
    if not layout.header and grid.top > sheet.top:
        # A range of data cells alone takes its names from the row above.
        above = Box(grid.top - 1, grid.top, grid.left, grid.left + grid.width).within(sheet)
        named = holds_words(above.kinds[0])
        layout.names = {c: above.text(0, c) if named[c] else "" for c in layout.names}
    return layout if len(layout.rows) else None


def _regions(grid: Grid, depth: int) -> Iterator[Grid]:
    grid = grid.trimmed()
    if not grid.height:
        return
    parts = _side_by_side(grid)
    if len(parts) == 1:
        cuts = table_starts(grid)
        parts = [
            grid.part(top, bottom) for top, bottom in zip([0, *cuts], [*cuts, None], strict=True)
        ]
    if len(parts) == 1 or not depth:
        yield grid
    else:
        for part in parts:
            yield from _regions(part, depth - 1)


def _is_table(layout: Layout, is_main: bool, is_alone: bool) -> bool:
    columns = list(layout.names)
    sample = layout.grid.take(layout.rows[:SAMPLE_ROWS])
    kinds, is_headed = sample.kinds[:, columns], bool(layout.header) and len(columns) > 1
    is_long = len(kinds) >= FEWEST_ROWS
    if is_main and is_alone:
        return bool((kinds > TEXT).any() or is_long or (is_headed and len(kinds)))
    if not is_long and not (is_headed and (kinds == NUMBER).any()):
        return False
    if not (kinds > TEXT).any():
        labels = (sample.cells[sample.kinds[:, column] > 0, column] for column in columns)
        return is_main or any(len(set(column)) < len(column) for column in labels)
    if len(columns) > 2 and _holds_pairs(layout, sample, is_main):
        return False
    if len(columns) == 2 and (kinds[:, 0] == TEXT).all():
        # Names, each with a value of its own kind, are settings.
        values = kinds[:, 1][(kinds[:, 1] != EMPTY) & (kinds[:, 1] != MARKER)]
        alike = np.bincount(values, minlength=1)[TEXT + 1 :].max(initial=0)
        if alike < ALIGNED_SHARE * len(values):
            return False
        if is_main or len(kinds) >= LONGEST_SETTINGS:
            return True
        if not layout.header or not is_long:
            return False
        top, grid = layout.header[0], layout.grid
        follows_settings = top > 0 and grid.kinds[top - 1, columns].all()
        return not (follows_settings or grid.text(top, columns[0]).endswith((":", "=")))
    return True


def _holds_pairs(layout: Layout, sample: Grid, is_main: bool) -> bool:
    """Whether it is settings in several columns: names and their values, pair beside pair."""
    columns = list(layout.names)
    if is_main or sample.height >= LONGEST_SETTINGS:
        return False
    kinds, cells = sample.kinds[:, columns], sample.cells[:, columns]
    valued = np.flatnonzero(holds_value(kinds).any(axis=0))
    if not len(valued) or valued[0] == 0 or (np.diff(valued) == 1).any():
        return False
    names = [cells[holds_value(kinds[:, column]), column - 1] for column in valued]
    are_named = all(isinstance(name, str) for own in names for name in own)
    if not are_named or any(len(set(own)) < len(own) for own in names):
        return False
    # A first row of words alone passes for a header, but the values under it are of all sizes.
    sizes = np.abs(sample.numbers[:, columns][:, valued])
    sizes = np.where(sizes > 0, sizes, np.nan)
    are_unlike = (np.fmax.reduce(sizes) > SLIP_RATIO * np.fmin.reduce(sizes)).any()
    is_mixed = (kinds[:, valued] == TEXT).any() or (kinds[:, valued] == DATE).any()
    return not layout.header or bool(
        len(columns) % 2 == 0 and (is_mixed or (are_unlike and len(valued) > 1))
    )


def _side_by_side(grid: Grid) -> list[Grid]:
    """Cut at the blank columns that part two tables; others are spacers within one."""
    filled = grid.kinds != EMPTY
    strips: list[tuple[int, int]] = []
    for left, right in runs(filled.any(axis=0)):
        start, stop = strips[-1] if strips else (0, -WIDEST_SPACER - 1)
        ours = grid.part(left=start, right=min(stop, start + NEIGHBOURS))
        if left - stop <= WIDEST_SPACER and _is_one_table(ours, grid.part(left=left, right=right)):
            left = strips.pop()[0]
        strips.append((left, right))
    if len(strips) == 1:
        # A stray remark may bridge the blank column between two tables.
        nearly_blank = (filled.sum(axis=0) < FEWEST_ROWS) & ~holds_value(grid.kinds).any(axis=0)
        for column in (np.flatnonzero(nearly_blank[1:-1])[:NEIGHBOURS] + 1).tolist():
            if filled[:, column].any() and not filled[:, column - 1 : column + 2].all(axis=1).any():
                sides = grid.part(right=column), grid.part(left=column + 1)
                if all(map(_has_data, sides)) and not _is_one_table(*sides):
                    return [sides[0], grid.part(left=column)]
    return [grid.part(left=left, right=right) for left, right in strips]


def _has_data(grid: Grid) -> bool:
    return bool(holds_value(grid.kinds).any(axis=1).sum() >= FEWEST_ROWS)


def _is_one_table(left: Grid, right: Grid) -> bool:
    ours, theirs = (
        np.flatnonzero((side.kinds > (TEXT if _has_data(side) else EMPTY)).any(axis=1))
        for side in (left, right)
    )
    left_filled = left.filled > 0
    top = int(right.kinds.any(axis=1).argmax())
    starts_in_our_data = top > 0 and holds_value(left.kinds[top - 1 : top + 1]).any(axis=1).all()
    if starts_in_our_data and not holds_value(right.kinds[top]).any():
        return False
    if not _has_data(right):
        # A column of words, or one that is nearly empty, belongs if it is named with the others.
        is_named = left_filled[top] and (not _has_data(left) or 0 < ours[0] - top < FEWEST_ROWS)
        is_labelled = holds_value(right.kinds).any() and right.width > 1
        is_long = 2 * len(theirs) > len(ours)
        return bool(is_named and theirs[-1] <= ours[-1] and is_long and not is_labelled)
    is_aligned = bool(left_filled[theirs].mean() > ALIGNED_SHARE)
    if not _has_data(left):
        return is_aligned
    has_labels = most(right.kinds[theirs, 0] == TEXT)
    if has_labels or (right.kinds[theirs, 0] == DATE).any():
        name = right.text(int(theirs[0]) - 1, 0) if theirs[0] else ""
        if name and name == left.text(int(theirs[0]) - 1, 0):
            return False
        # Each has its own labels, so a total of one must not take a row from the other.
        for row in {*ours[-FEWEST_ROWS:], *theirs[-FEWEST_ROWS:]}:
            one, other = _is_summary(left, row), _is_summary(right, row)
            if one != other and (right if one else left).kinds[row, 0] == TEXT:
                return False
    extra = [row for row in ours[ours > theirs[-1]][:SAMPLE_ROWS] if not _is_summary(left, row)]
    # Numbers without labels of their own lean on those to their left.
    leans = most((left.kinds[theirs] == TEXT).any(axis=1)) and len(theirs) >= 2 * FEWEST_ROWS
    slack = 0 if has_labels else min(max(RAGGED_SHARE * len(ours), FEWEST_ROWS * leans), NEIGHBOURS)
    return is_aligned and len(extra) <= slack and bool(left_filled[theirs[-1]])


def _is_summary(grid: Grid, row: int) -> bool:
    words = np.flatnonzero(grid.kinds[row] == TEXT)
    label = read_label(grid.text(row, words[0])) if len(words) else Label.NONE
    return label >= Label.NAMES_STATISTIC and label not in (Label.REGION, Label.WORLD)


def table_starts(grid: Grid) -> list[int]:
    """Where further tables start: above each header that follows data."""
    mark_number_headers(grid)
    data_rows = np.flatnonzero(holds_value(grid.kinds).any(axis=1))
    words = holds_words(grid.kinds)
    worded_so_far = np.cumsum(words.any(axis=1))
    cuts, first = [0], 0
    is_worded = worded_so_far[data_rows[1:] - 1] > worded_so_far[data_rows[:-1]]
    for place in np.flatnonzero(is_worded).tolist():
        start, stop = int(data_rows[place]) + 1, int(data_rows[place + 1])
        above = data_rows[max(first, place + 1 - NEIGHBOURS) : place + 1]
        below = data_rows[place + 1 : place + 1 + NEIGHBOURS]
        valued = value_columns(grid.kinds[below[below - stop <= FEWEST_ROWS]])
        cover = (words[start:stop] & valued).sum(axis=1)
        row = stop - 1 - int(cover[::-1].argmax())
        if not (2 * cover.max() > valued.sum() or cover.max() >= WIDE):
            continue
        if not _opens_table(grid, range(start, row + 1), valued, above, below, cuts[-1]):
            continue
        blanks = np.flatnonzero(~grid.kinds[start:row].any(axis=1))
        is_short = row == start and 2 * len(above) <= NEIGHBOURS
        if is_short and _describes_columns(grid, above, below, valued):
            read_as_words(grid, slice(int(above[0]), row))
        else:
            # A lone value numbers or dates a title, and a blank row under it may lie in the header.
            ends_table = len(blanks) and holds_value(grid.kinds[above]).sum() > 1
            cuts.append(start + int(blanks[-1]) if ends_table else start)
        first = place + 1
    return cuts[1:]


def _opens_table(
    grid: Grid, rows: range, valued: np.ndarray, above: np.ndarray, below: np.ndarray, top: int
) -> bool:
    """Whether the last of `rows`, with words over the values below it, is a header.

    Those rows hold no values; `above` are data rows of the table that began at `top`.
    """
    kinds, row = grid.kinds, rows[-1]
    filled = (kinds[rows] != EMPTY).sum(axis=1)
    names = {grid.text(row, c) for c in np.flatnonzero(valued & (kinds[row] == TEXT)).tolist()}
    if (2 * filled[:-1] <= filled[-1]).any():  # set apart by a blank row or a title
        are_names = len(names) > 1 and not all(map(is_status, names))
        return are_names or not reads_as_data(grid, row, valued, np.append(above, below[:1]))
    earliest = range(top, min(top + NEIGHBOURS, rows.start))
    texts = [list(map(as_name, grid.row_text(r))) for r in (row, *earliest)]
    ours, *headers = (
        [*map(without_group_number, t[: len(t) > 1]), *t[len(t) > 1 :]] for t in texts
    )
    if ours in headers or reads_as_data(grid, row, valued, np.append(above, below)):
        return False
    earlier = kinds[max(top, above[0] - NEIGHBOURS) : above[-1] + 1]
    is_wider = ((kinds[row] != EMPTY) & valued & ~holds_value(earlier).any(axis=0)).any()
    changes_kind = not (kinds[above][:, valued] == kinds[below[0], valued]).any()
    is_setting = len(above) < NEIGHBOURS and grid.text(int(above[-1]), 0).endswith((":", "="))
    # Without a header of their own, a few names with one value each are settings.
    is_setting |= bool(
        len(above) < len(below)
        and not holds_words(earlier[:, valued]).any()
        and (earlier[-1, 0] == TEXT and (earlier[-1] != EMPTY).sum() == 2)
    )
    # Codes for a withheld value, such as S and (X), cannot name columns.
    can_name = names <= set("xyztXYZ") or any(len(name.strip("()[]")) > 1 for name in names)
    all_named = can_name and len(names) > 1 and 2 * len(names) > valued.sum()
    return bool(is_wider or changes_kind or is_setting or all_named)


def _describes_columns(
    grid: Grid, above: np.ndarray, below: np.ndarray, valued: np.ndarray
) -> bool:
    """Whether the values above a header are facts about each column: its start date, its count."""
    kinds = grid.kinds[above][:, valued]
    is_mixed = (kinds == DATE).any(axis=0) & (kinds == NUMBER).any(axis=0)
    is_labelled = (grid.kinds[above, 0] == TEXT).all() and grid.kinds[below[0], 0] != TEXT
    return bool(valued.sum() >= WIDE and kinds.all() and (is_labelled or most(is_mixed)))
