"""Detectors of what closes a table: notes, stray numbers, and blocks of summaries."""

import re
from collections.abc import Iterator

import numpy as np

from mlepipe.tables.evidence import SUMMARY, Evidence, Role, RowRoles
from mlepipe.tables.grid import Grid, cell_text, most
from mlepipe.tables.header import holds_value, is_status, reads_as_data
from mlepipe.tables.profile import Labels, RowProfile
from mlepipe.tables.range_cells import is_range
from mlepipe.tables.spelling import DATE, EMPTY, NUMBER, QUANTITY, TEXT, UNCALCULATED
from mlepipe.tables.sums import LABELLED, LACKS, OPENS, SumFinder
from mlepipe.tables.thresholds import (
    DOUBT,
    FAR_BELOW,
    MARKED_AT_ENDS,
    MOST_STRAYS,
    NOTE_LENGTH,
    SHORTEST_LIST,
    SIGN,
    STRAY_ROOM,
    SUMMARY_SHARE,
    SURE,
    WIDE,
)
from mlepipe.tables.words import Label, starts_with

_REMARK = re.compile(r"[*†‡©#]|\(\w\) |.*[:=]$|\(?\d+ (?:rows?|records?)\b", re.IGNORECASE)
_OPENING = re.compile(r"[\w.]+ ?[:.-]")
_AGGREGATE = re.compile(r"\b(?:SUM|SUBTOTAL|AVERAGE|MEDIAN|STDEV\S*|MIN|MAX|COUNTA?)\(.*:", re.I)


def _is_remark(text: str) -> bool:
    is_note = _OPENING.match(text) and starts_with(text, "note")
    return bool(_REMARK.match(text) or is_note or starts_with(text, "stamp"))


class Tail:
    """The last filled rows, and their numbers on the sheet, of a table with `count` rows."""

    def __init__(self, grid: Grid, rows: np.ndarray, profile: RowProfile, count: int) -> None:
        self._grid, self.rows, self._profile, self._count = grid, rows, profile, count
        self._filled, self.has_value = grid.filled, profile.has_value(grid)
        self._usual = profile.cells_a_row
        self._blanks = np.diff(rows, prepend=rows[0] - 1) - 1 - profile.is_spaced
        self._is_thin = 2 * self._filled <= self._usual

    def evidence(self, trust_rows: bool) -> Iterator[Evidence]:
        end = len(self.rows) if trust_rows else self._end()
        yield Evidence(self.rows[end:], Role.NOTE, SURE, "a note or title below the table")
        yield self._strays(np.flatnonzero(self.has_value[:end]))
        gaps = np.flatnonzero(self._blanks[:end] > 0)
        if (
            len(gaps) == 1
            and 0 < self.has_value[gaps[0] : end].sum() <= SUMMARY_SHARE * self._count
        ):
            yield Evidence(
                self.rows[gaps], Role.NOTE, SIGN, "the first of some summaries set apart"
            )
        stale = self._grid.kinds == UNCALCULATED
        is_aggregate = [
            row.any() and all(_AGGREGATE.search(cell_text(cell)) for cell in cells[row])
            for row, cells in zip(stale & ~stale[0], self._grid.cells, strict=True)
        ]
        reason = "a formula that sums up the rows above"
        yield Evidence(self.rows[np.array(is_aggregate, bool)], Role.SUMMARY, SURE, reason)

    def _end(self) -> int:
        """Where the observations end."""
        is_lone_word = (self._filled == 1) & ~self.has_value & (self._usual >= WIDE)
        breaks = np.flatnonzero((self._blanks > 0) | is_lone_word)
        valued = np.flatnonzero(self.has_value)
        while len(valued) > 1:
            start = breaks[breaks <= valued[-1]].max(initial=0)
            block = valued[valued >= start]
            is_far = self._blanks[start] > FAR_BELOW and not self._fit_in(block, valued).any()
            is_apart = start and (is_far or self._is_thin[block].all())
            if self._is_misfit(valued[-1]):
                valued = valued[:-1]
            elif is_apart and 2 * len(block) < self._count:
                valued = valued[valued < start]
            else:
                break
        end = int(valued.max(initial=-1)) + 1
        # Observations may lack their values, also at the end.
        while end < len(self.rows) and self._blanks[end] <= 0 and not self.has_value[end]:
            if self._is_note(end):
                break
            end += 1
        return end

    def _above(self, row: int) -> Grid:
        """The first observations, as far as they lie above this row."""
        head, sample = self._profile.head, self._profile.sample
        return head.take(sample[sample + head.top < self.rows[row]])

    def _first(self, row: int) -> tuple[int, str, list[str]]:
        """The first filled cell of a row: its column, its text, and the texts above it."""
        column = int((self._grid.kinds[row] != EMPTY).argmax())
        head = self._above(row)
        others = head.texts(column, np.flatnonzero(head.kinds[:, column] == TEXT))[1]
        return column, self._grid.text(row, column), list(others)

    def _is_note(self, row: int) -> bool:
        """Whether a row without values reads as a remark, not as an observation that lacks them."""
        column, text, others = self._first(row)
        if is_range(text):
            return False
        valued = self._profile.valued
        is_long = len(text) > 2 * max(map(len, others), default=0) + NOTE_LENGTH
        if self._filled[row] < WIDE and (is_long or _is_remark(text)):
            return not most(list(map(_is_remark, others)))
        if self._filled[row] > 1:
            return bool(self._is_thin[row] and (valued & (self._grid.kinds[row] == TEXT)).any())
        if valued[column]:
            return not reads_as_data(self._grid, row, valued, np.flatnonzero(self.has_value))
        is_quantity = self._grid.kinds[row, column] == QUANTITY and not valued.any()  # 12 kg
        return (self._usual >= WIDE or not others) and not is_quantity

    def _is_misfit(self, row: int) -> bool:
        """Whether a row with a value is a trailer, or a dated or numbered remark."""
        kinds, valued, head = self._grid.kinds[row], self._profile.valued, self._above(row).kinds
        if not valued.any():
            return self._is_note(row)
        if is_range(self._grid.row_text(row)[0]):
            return False
        if not holds_value(kinds).any():  # "595nm" among closing notes is one of them
            return bool(self._filled[row] == 1 and not self.has_value[row - 1])
        is_short, first = self._filled[row] < WIDE or self._is_thin[row], (kinds != EMPTY).argmax()
        is_unlike = valued & (kinds != EMPTY) & ~(head == kinds).any(axis=0)
        if kinds[first] == TEXT:
            _, text, others = self._first(row)
            is_trailer = is_unlike[first] and not is_status(text) and not re.search(r"\d", text)
            is_key = (head[:, first] == DATE).any() or self._profile.is_serial[:1].any()
            if is_trailer and (is_key or (is_short and self._usual >= WIDE)):
                return True
            if is_short and _is_remark(text):
                return not any(map(_is_remark, others))
        if not is_short:
            return False
        texts = (self._grid.text(row, c) for c in np.flatnonzero(valued & (kinds == TEXT)).tolist())
        is_sentence = self._blanks[row] > 0 and any(text.count(" ") > 1 for text in texts)
        has_dates = 2 * (head == DATE).sum(axis=0) > holds_value(head).sum(axis=0)
        return is_sentence or bool((valued & (kinds == np.where(has_dates, NUMBER, DATE))).any())

    def _fit_in(self, rows: np.ndarray, among: np.ndarray) -> np.ndarray:
        """Whether a number of each row lies about where the others of its column do."""
        numbers, others = self._grid.numbers[rows], self._grid.numbers[np.setdiff1d(among, rows)]
        low, high = (f.reduce(others, initial=np.nan) for f in (np.fmin, np.fmax))
        room = STRAY_ROOM * (high - low)
        return np.asarray(((numbers >= low - room) & (numbers <= high + room)).any(axis=1))

    def _strays(self, valued: np.ndarray) -> Evidence:
        """Lone numbers right under a table of several columns."""
        lone = valued[self._filled[valued] == 1]
        is_last = 0 < len(lone) <= MOST_STRAYS and lone[0] == valued[-len(lone)]
        if not is_last or 2 * len(lone) >= len(valued) or self._usual <= 1:
            return Evidence(lone[:0], Role.NOTE, 0, "")
        # Without names or dates, the columns may be samples of unequal size.
        is_named = (
            np.isin(self._above(lone[0]).kinds, (TEXT, DATE)).all(axis=0).any()
            and self._usual >= WIDE
        )
        is_unlike = not self._fit_in(lone, valued).all()
        weight = (
            SURE
            if is_named and is_unlike
            else (SIGN + SIGN * is_unlike) * (is_named or len(valued) > SHORTEST_LIST)
        )
        lone = lone[(self._grid.kinds[lone] == NUMBER).any(axis=1)]
        return Evidence(self.rows[lone], Role.NOTE, weight, "a stray number below the table")

    def unlabelled_mean(self, sums: SumFinder, weights: np.ndarray) -> Evidence:
        """Any row may be near the mean, so without a label only one at the end is taken for it."""
        marks = sums.marks
        is_apart = marks.traits & (OPENS | LACKS) > 0
        is_last = marks.ranks >= sums.length - np.where(is_apart, MARKED_AT_ENDS, 1)
        chosen = is_last & (marks.traits & LABELLED == 0) & (weights >= DOUBT)
        weights = np.maximum(weights + np.where(is_apart, SIGN, -DOUBT), 0)
        return Evidence(
            marks.rows[chosen], Role.SUMMARY, weights[chosen], "the mean of the rows above"
        )

    def beside_summaries(
        self, verdicts: RowRoles, labels: Labels, ends_in_addend: bool
    ) -> Iterator[Evidence]:
        """Rows without a label of their own, in a block of summaries at either end of the table."""
        out, profile = verdicts.left_out, self._profile
        rows = self.rows[self.has_value & ~np.isin(self.rows, out.rows[out.roles != Role.SUMMARY])]
        # The few rows beyond the table's only gap, if a statistic or the world leads or ends them.
        leading = labels.rows[np.isin(labels.labels, (Label.WORLD, Label.STATISTIC))]
        for side, end in enumerate((profile.sample + profile.head.top, rows)):
            blocks = np.split(end, np.flatnonzero(np.diff(end) > 1) + 1)
            is_few = len(blocks) == 2 and 2 * len(blocks[side]) < self._count
            if is_few and np.isin(blocks[side][[0, -1]], np.intersect1d(leading, out.rows)).any():
                yield Evidence(blocks[side], Role.SUMMARY, SURE, SUMMARY)
        is_sure = np.isin(rows, out.rows)
        lacks = np.isin(rows, self.rows[profile.lacks(self._grid)])
        for place in np.flatnonzero(~is_sure)[::-1][:MOST_STRAYS].tolist():
            is_between = is_sure[-1] and not ends_in_addend
            follows = is_sure[np.flatnonzero((is_sure | ~lacks)[:place])[-1:]].any()
            if not (follows if lacks[place] else place and is_sure[place - 1] and is_between):
                return
            weight = SURE if lacks[place] else DOUBT
            yield Evidence(rows[[place]], Role.SUMMARY, weight, "one of the closing summaries")
