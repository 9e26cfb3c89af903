"""One table within its rectangle: header, observations, and the rows that are neither."""

import itertools
import re
from dataclasses import dataclass, field

import numpy as np

from mlepipe.tables.asides import page_footers, parts_of_rows, uncertainties
from mlepipe.tables.grid import Grid
from mlepipe.tables.header import (
    SAMPLE_ROWS,
    column_names,
    find_header,
    holds_value,
    reads_as_data,
    repeats_header,
    value_columns,
)
from mlepipe.tables.labels import heads_summaries
from mlepipe.tables.spelling import DATE, EMPTY, MARKER, NUMBER, TEXT
from mlepipe.tables.summaries import Summaries

ABOVE = "a title, note or setting above the table"
BELOW = "a note or title below the table"
HEADING = "a heading or note inside the table"
REPEATED_HEADER = "the header, repeated"
APART = "and those after it stand apart, and may be summaries, but were counted as observations"
MAYBE_TOTAL = "may be a total, but was counted as an observation"
MAYBE_STRAY = "holds a lone number under the table, which was counted as an observation"
STRAY = "a stray number below the table"
NEXT_GROUP = "repeats the header for another group; the groups were counted together"
FOOTER = "a page footer"
PART = "a part of the row above"
UNCERTAINTY = "standard errors or test statistics of the row above"
MAYBE_UNCERTAINTY = "and others like it were read as negative numbers, but may be standard errors"
OVERLONG = "more fields than the header has; put quotes around values that hold the separator"
_NOTE = re.compile(
    r"(?:notes?|sources?|legend|key|n\.?b\.?|quelle|footnotes?)\b ?[:.-]|[*†‡©#]|\(\w\) |.*[:=]$"
    r"|(?:generated|exported|printed|prepared|updated|end of)\b|\(?\d+ (?:rows?|records?)\b",
    re.IGNORECASE,
)
_FAR = 10  # blank rows
_MOST_STRAYS = 3


@dataclass(eq=False)
class Layout:
    """Rows and columns are counted within `grid`. `left_out` gives the reason for each row."""

    grid: Grid
    header: list[int]
    rows: np.ndarray
    names: dict[int, str] = field(default_factory=dict)  # by column; "" without a header
    left_out: dict[int, str] = field(default_factory=dict)
    doubts: dict[int, str] = field(default_factory=dict)  # rows that were kept, and the doubt


def lay_out(grid: Grid, header: list[int] | None = None, *, trust_rows: bool = False) -> Layout:
    """Read a grid as one table. With `trust_rows`, the table is known to reach the last row."""
    if header is None:
        header, start = find_header(grid)
    else:
        start = header[-1] + 1 if header else 0
    filled = np.flatnonzero(grid.kinds.any(axis=1))
    layout = Layout(grid, header, filled[filled >= start])
    layout.left_out = {row: ABOVE for row in filled[filled < start].tolist() if row not in header}
    if len(layout.rows):
        body = _Body(layout)
        body.drop_repeated_headers()
        body.drop_asides()
        if not trust_rows:
            body.drop_notes_below()
        body.drop_headings()
        body.drop_summaries()
        body.drop_strays(trust_rows=trust_rows)
    names = column_names(grid, header)
    used = grid.kinds[layout.rows].any(axis=0)
    named = grid.kinds[header[-1:]].any(axis=0)
    layout.names = {column: names[column] for column in np.flatnonzero(used | named).tolist()}
    if len(layout.names) == 1 and len(layout.rows):
        _count_blanks_as_missing(layout)
    return layout


def overlong_rows(layout: Layout) -> np.ndarray:
    """The rows of a CSV file that go on beyond the end of its header line.

    A separator inside a value does that, and moves the values after it into the wrong columns.
    """
    if not layout.header:
        return layout.rows[:0]
    beyond = np.equal(layout.grid.cells[layout.header], np.array(None)).all(axis=0)
    return layout.rows[layout.grid.kinds[:, beyond][layout.rows].any(axis=1)]


def _count_blanks_as_missing(layout: Layout) -> None:
    """In a table of one column, a blank row is a missing value."""
    first, last = layout.rows[0], layout.rows[-1]
    blank = np.flatnonzero(~layout.grid.kinds[first:last].any(axis=1)) + first
    if len(blank):
        layout.rows = np.union1d(layout.rows, blank)


class _Body:
    """Narrows a layout's rows to the observations."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.grid = layout, layout.grid
        kinds = self.grid.kinds
        self.filled = self.grid.filled
        with_values = np.intersect1d(
            layout.rows, np.flatnonzero(holds_value(kinds).any(axis=1)), True
        )
        is_wordy = not value_columns(kinds[layout.rows]).any() and len(with_values) < 3
        self.sample = (layout.rows if is_wordy else with_values)[:SAMPLE_ROWS]
        self.valued = value_columns(kinds[self.sample])
        self.usual = float(np.median(self.filled[self.sample]))
        self.has_value = np.asarray((kinds[:, self.valued] > TEXT).any(axis=1))
        if not self.valued.any():
            self.has_value = 2 * self.filled > self.usual

    def drop(self, rows: np.ndarray | list[int], reason: str) -> None:
        if len(rows):
            self.layout.left_out |= dict.fromkeys(map(int, rows), reason)
            self.layout.rows = self.layout.rows[~np.isin(self.layout.rows, rows)]
            for row in self.layout.doubts.keys() & set(rows):
                del self.layout.doubts[row]

    def drop_repeated_headers(self) -> None:
        cells = self.grid.cells
        for header in self.layout.header:
            rows = self.layout.rows
            rows = rows[~self.has_value[rows]] if self.valued.any() else rows
            columns = np.flatnonzero(self.grid.kinds[header])
            for column in columns[1:]:
                rows = rows[cells[rows, column] == cells[header, column]]
            if len(columns) > 1 or (len(columns) and self.valued.any()):
                rows, first = rows[self.filled[rows] == len(columns)], columns[0]
                is_same = cells[rows, first] == cells[header, first]
                others = rows[~is_same].tolist() if len(columns) > 1 else []
                others = [row for row in others if repeats_header(self.grid, row, header)]
                self.drop([*rows[is_same], *others], REPEATED_HEADER)
                self.layout.doubts |= dict.fromkeys(others[:1], NEXT_GROUP)

    def drop_asides(self) -> None:
        layout = self.layout
        if len(layout.rows) < 2:
            return
        self.drop(page_footers(self.grid, layout.rows, self.usual), FOOTER)
        sure, possible = uncertainties(self.grid, layout.rows)
        self.drop(sure, UNCERTAINTY)
        layout.doubts |= dict.fromkeys(possible[:1], MAYBE_UNCERTAINTY)
        self.drop(parts_of_rows(self.grid, layout.rows), PART)

    def _is_note(self, row: int) -> bool:
        """Whether a row without values reads as a remark, not as an observation that lacks them."""
        kinds = self.grid.kinds[row]
        column = int((kinds != EMPTY).argmax())
        text = self.grid.text(row, column)
        longest = max(len(self.grid.text(other, column)) for other in self.sample[:30])
        if self.filled[row] <= 2 and (_NOTE.match(text) or len(text) > 2 * longest + 15):
            return True
        if self.filled[row] == 1:
            if self.valued[column]:
                return not reads_as_data(self.grid, row, self.valued, self.sample)
            return self.usual > 2 or not self.grid.kinds[self.sample, column].any()
        return bool(2 * self.filled[row] < self.usual and (self.valued & (kinds == TEXT)).any())

    def _is_misfit(self, row: int) -> bool:
        """Whether a row with a value is a dated or numbered remark."""
        kinds, usual = self.grid.kinds[row], self.grid.kinds[self.sample]
        if self.filled[row] > max(2, self.usual / 2):
            return False
        first = int((kinds != EMPTY).argmax())
        for column in np.flatnonzero(self.valued & (kinds == TEXT)).tolist():
            if len(self.grid.text(row, column).split()) > 2 and not self.has_value[row - 1]:
                return True
        if kinds[first] == TEXT and (self.valued[first] or _NOTE.match(self.grid.text(row, first))):
            like_it = [_NOTE.match(self.grid.text(other, first)) for other in self.sample[:3]]
            return not all(like_it) and (not self.valued[first] or self.usual > 2)
        return any(
            kinds[column] == kind and 4 * (usual[:, column] == kind).sum() <= len(usual)
            for column in np.flatnonzero(self.valued)
            for kind in (NUMBER, DATE)
        )

    def drop_notes_below(self) -> None:
        """Find where the observations end."""
        layout = self.layout
        while self._drop_last_block():
            pass
        rows = layout.rows
        with_values = np.flatnonzero(self.has_value[rows])
        if not len(with_values):
            return
        end = int(with_values[-1]) + 1
        while end > 1 and len(rows) - end < 50 and self._ends_in_remark(rows[end - 1]):
            end -= 1
            while end > 1 and not self.has_value[rows[end - 1]]:
                end -= 1
        while end < len(rows) and rows[end] == rows[end - 1] + 1:
            if self.has_value[rows[end]] or self._is_note(rows[end]):
                break
            end += 1
        self.drop(rows[end:], BELOW)

    def _ends_in_remark(self, row: int) -> bool:
        if not self.valued.any():
            return self._is_note(row)
        if holds_value(self.grid.kinds[row]).any():
            return self._is_misfit(row)
        # "595nm" among closing notes is one of them.
        return not self.has_value[row - 1] and self.filled[row] <= max(1, self.usual / 2)

    def _drop_last_block(self) -> bool:
        """Drop the rows after the last break, if they are few and unlike the table's."""
        rows = self.layout.rows
        last = rows[-51:]
        is_remark = (self.filled[last] == 1) & ~self.has_value[last] & (self.usual > 2)
        breaks = np.flatnonzero((np.diff(last) > 1) | (is_remark[1:] & ~is_remark[:-1]))
        if not len(breaks):
            return False
        block = last[breaks[-1] + 1 :]
        before = rows[: -len(block)]
        with_values = block[self.has_value[block]]
        if len(with_values) >= self.has_value[before].sum():
            return False
        if len(with_values):
            is_thin = 2 * self.filled[with_values].max() <= self.usual
            is_far = block[0] - before[-1] > _FAR and len(block) < 3
            if not (is_thin or is_far or all(map(self._is_misfit, with_values))):
                is_apart = block[0] > before[-1] + 1 and (np.diff(before[-50:]) == 1).all()
                if is_apart and len(block) <= max(2, len(before) // 8):
                    self.layout.doubts[int(block[0])] = APART
                return False
        elif self.filled[block].min() > max(2, self.usual / 2):
            return False
        self.drop(block, BELOW)
        return True

    def drop_headings(self) -> None:
        rows, kinds = self.layout.rows, self.grid.kinds
        opens = self.filled[rows - 1] == 0
        is_short = (self.filled[rows] == 1) | (opens & (3 * self.filled[rows] <= self.usual))
        chosen = is_short & ~self.has_value[rows]
        if self.usual < 2 or not chosen.any():
            return
        short = rows[chosen]
        columns = (kinds[short] != EMPTY).argmax(axis=1)
        # With one label and one value to a row, a lone label is an observation that lacks its
        # value, unless it opens a group.
        is_heading = opens[chosen] | self.valued[columns] | (self.usual > 2)
        headings = short[is_heading & (kinds[short, columns] != MARKER)].tolist()
        if 2 * len(headings) > len(rows):
            return
        self.drop(headings, HEADING)
        for heading, end in itertools.pairwise([*headings, self.grid.height]):
            if heads_summaries(self.grid.row_text(heading)[0]):
                rows = self.layout.rows
                under = rows[slice(*np.searchsorted(rows, [heading, end]))]
                if 2 * len(under) < len(rows):
                    self.drop(under, "under a heading for summaries")

    def drop_summaries(self) -> None:
        layout = self.layout
        rows = layout.rows
        summaries = Summaries(self.grid, rows)
        layout.doubts |= {int(rows[place]): MAYBE_TOTAL for place in summaries.doubtful}
        for reason in dict.fromkeys(summaries.found.values()):
            self.drop(rows[[at for at, why in summaries.found.items() if why == reason]], reason)

    def drop_strays(self, *, trust_rows: bool) -> None:
        """Lone numbers right under a table of several columns."""
        last = self.layout.rows[-SAMPLE_ROWS:]
        is_lone = self.filled[last] == 1
        count = int(is_lone.sum())
        if not 0 < count <= min(_MOST_STRAYS, len(last) - 3) or not is_lone[-count:].all():
            return
        before, lone = self.grid.kinds[last[:-count]], last[-count:]
        strays = lone[(self.grid.kinds[lone] == NUMBER).any(axis=1)]
        # Without names or dates, the columns may be samples of unequal size.
        is_named = ((before == TEXT) | (before == DATE)).all(axis=0).any()
        if is_named and self.usual > 2 and not trust_rows and not self._fit_in(strays, last):
            self.drop(strays, STRAY)
        elif is_named or len(before) >= 10:
            self.layout.doubts = dict.fromkeys(strays.tolist(), MAYBE_STRAY) | self.layout.doubts

    def _fit_in(self, lone: np.ndarray, rows: np.ndarray) -> bool:
        """Whether each lone number lies about where the others of its column do."""
        numbers, others = self.grid.numbers[lone], self.grid.numbers[rows[~np.isin(rows, lone)]]
        low, high = np.fmin.reduce(others), np.fmax.reduce(others)
        with np.errstate(over="ignore", invalid="ignore"):
            room = (high - low) / 4
            return bool(((numbers >= low - room) & (numbers <= high + room)).any(axis=1).all())
