"""Rows that sum up other rows: totals, subtotals, means, changes.

A label alone can mislead (a firm called Total, a pupil called Max, the rating Average), and so
can arithmetic alone (1, 2, 3). Each is weighed with the other, and with whether the row lacks
cells that observations have. A doubtful row is kept, with a note.
"""

import bisect
import itertools
import re
from collections import Counter
from enum import IntEnum

import numpy as np
import pandas as pd

from mlepipe.text.arithmetic import Sums
from mlepipe.text.decimals import proven_mark, with_mark
from mlepipe.text.grid import Grid, cell_text
from mlepipe.text.header import value_columns
from mlepipe.text.spelling import DATE, EMPTY, MARKER, NUMBER, TEXT, UNCALCULATED


class Label(IntEnum):
    """What the words of a row suggest, from the weakest hint to the strongest."""

    NONE = 0
    MAYBE = 1  # Max, All, Target
    NAMES_TOTAL = 2  # Total Recall, North total
    STATISTIC = 3  # Mean, Std dev
    DERIVED = 4  # Percent change
    TOTAL = 5


_TOTAL = (
    r"(?:grand |sub[- ]?)?tota(?:ls?|le|li|al|ux|lt|is)|sous-total|total g[eé]n[eé]ral|sum|suma"
    r"|(?:gesamt|zwischen|end)?summe|gesamt(?:ergebnis)?|insgesamt|somme|somma|soma|summa|razem"
    r"|ogółem|celkem|összesen|yhteensä|i alt|toplam|jumlah"
    r"|итого|всего|[合总總小][计計]|総計|[합소]계"
)
_STATISTIC = (
    r"mean|average|avg|median|(?:st|std|standard)[. ]*(?:dev(?:iation)?|err(?:or)?)(?:\.[sp])?"
    r"|variance|minimum|maximum|mittelwert|durchschnitt|moyenne|promedio|média|gemiddelde|平均"
)
_PATTERNS = {
    Label.TOTAL: re.compile(rf"^(?:{_TOTAL})(?: ?\(.*\))?$"),
    Label.DERIVED: re.compile(
        r"(?:percent(?:age)?|%) (?:change|of total)|confidence interval|margin of error|\brse\b"
    ),
    Label.STATISTIC: re.compile(rf"^(?:\w+ )?(?:{_STATISTIC})\b.{{0,20}}$"),
    Label.NAMES_TOTAL: re.compile(rf"\b(?:{_TOTAL})\b"),
    Label.MAYBE: re.compile(
        r"^(?:min|max|n|count|s\.?[de]|std|sem|cv|var|mode|range|media|q[13]|iqr|change|difference"
        r"|balance|net|combined|overall.*|all(?: .*)?)$|\btarget$"
    ),
}
_ANY = re.compile("|".join(pattern.pattern for pattern in _PATTERNS.values()))
_SUMMARY_HEADING = re.compile(r"(?:summary|descriptive)?(?: ?stat(?:istic)?s)?", re.IGNORECASE)
_AGGREGATE = re.compile(r"\b(?:SUM|SUBTOTAL|AVERAGE|MEDIAN|STDEV\S*|MIN|MAX|COUNTA?)\(.*:", re.I)
_DECORATION = " ,.:=*-_†0123456789"
LABEL_COLUMNS = 4
_MOST_NUMBER_COLUMNS = 40
_SUMMARY = "a total or another summary of other rows"


def read_label(text: str) -> Label:
    text = " ".join(text.lower().split()).strip(_DECORATION)
    if len(text) > 60 or not _ANY.search(text):
        return Label.NONE
    return next(label for label, pattern in _PATTERNS.items() if pattern.search(text))


def heads_summaries(text: str) -> bool:
    """Whether a heading announces rows that are computed from the data."""
    text = text.strip(_DECORATION)
    return bool(text and _SUMMARY_HEADING.fullmatch(text)) or read_label(text) == Label.DERIVED


def label_columns(kinds: np.ndarray) -> np.ndarray:
    """The columns where a row's label may stand: the first with text, not right of all numbers."""
    numeric = np.flatnonzero(value_columns(kinds) & (kinds == NUMBER).any(axis=0))
    worded = np.flatnonzero((kinds == TEXT).any(axis=0))
    if not len(numeric):
        return worded[:0]
    left = worded[worded < numeric[-1]]
    return left[:LABEL_COLUMNS] if len(left) else worded[worded == numeric[-1] + 1]


def row_labels(grid: Grid, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The strongest Label of each row, and the column where it stands."""
    labels, places = np.zeros(len(rows), int), np.zeros(len(rows), int)
    kinds = grid.kinds[rows]
    for column in label_columns(kinds):
        worded = np.flatnonzero(kinds[:, column] == TEXT)
        codes, texts = pd.factorize(grid.cells[rows[worded], column])
        found = np.array([read_label(str(text)) for text in texts], int)[codes]
        stronger = found > labels[worded]
        labels[worded[stronger]], places[worded[stronger]] = found[stronger], column
    return labels, places


class Summaries:
    """Finds the summary rows among `rows`. Rows are counted by their place in that array.

    `found` maps each to the reason; `doubtful` lists those that were kept all the same.
    """

    def __init__(self, grid: Grid, rows: np.ndarray) -> None:
        self.found: dict[int, str] = {}
        self.doubtful: list[int] = []
        self._grid, self._rows, self._count = grid, rows, len(rows)
        self._kinds = kinds = grid.kinds[rows]
        self._valued = value_columns(kinds)
        numeric = np.flatnonzero(self._valued & (kinds == NUMBER).any(axis=0))
        if not len(numeric) or len(rows) < 2:
            return
        numbers, flags = (
            array[:, numeric[:_MOST_NUMBER_COLUMNS]][rows] for array in (grid.numbers, grid.flags)
        )
        self._sums = Sums(with_mark(numbers, flags, proven_mark(flags)))
        self._labels, self._label_places = row_labels(grid, rows)
        self._labelled: list[int] = np.flatnonzero(self._labels).tolist()
        plain = kinds[self._labels == Label.NONE]
        self._usual = ((plain != EMPTY) & (plain != MARKER)).sum(axis=0) > 0.7 * len(plain)
        self._describing = self._usual & ~np.isin(np.arange(grid.width), numeric[1:])
        self._describing[numeric[0]] &= numeric[0] == 0 and len(numeric) > 1
        self._gaps: list[int] = (np.flatnonzero(np.diff(rows) > 1) + 1).tolist()
        with np.errstate(over="ignore", invalid="ignore"):
            self._by_label()
            self._by_arithmetic()
            self._closing_rows()
        self.doubtful = sorted(set(self.doubtful) - set(self.found))

    def _drop(self, row: int, reason: str = _SUMMARY) -> None:
        self.found.setdefault(row, reason)
        self._sums.set_aside(row)

    def _is_sparse(self, row: int) -> bool:
        """Whether the row lacks what describes an observation, or most of its cells."""
        kinds = self._kinds[row]
        lacking = (kinds == EMPTY) | (kinds == MARKER) | (self._valued & (kinds == TEXT))
        if self._labels[row] and not self._usual[self._label_places[row]]:
            return True
        return bool(
            (lacking & self._describing).any()
            or 2 * (lacking & self._usual).sum() > self._usual.sum()
        )

    def _text(self, row: int) -> str:
        return self._grid.text(self._rows[row], self._label_places[row]).lower()

    def _spans(self, row: int, edges: list[int]) -> list[tuple[int, int]]:
        """The runs of rows that a summary here could cover: above it, then below it."""
        place = bisect.bisect_left(edges, row)
        starts = {*edges[max(place - 4, 0) : place]}
        stops = {edge for edge in edges[place : place + 4] if edge > row + 1}
        if len(self._labelled) < 100 or min(row, self._count - row) < 10:
            starts, stops = starts | {0}, stops | {self._count}
        above = [(start, row) for start in sorted(starts, reverse=True)]
        return above + [(row + 1, stop) for stop in sorted(stops)]

    def _by_label(self) -> None:
        labels, sums = self._labels, self._sums
        times = Counter(map(self._text, self._labelled))
        strong = [row for row in self._labelled if labels[row] > Label.MAYBE]
        # A statistic's name on many rows is a category, unless the rows are seen to be computed.
        sums.set_aside([row for row in strong if labels[row] != Label.STATISTIC])
        totals = (row + 1 for row in strong if labels[row] != Label.STATISTIC)
        edges = sorted({0, *self._gaps, *totals, self._count})
        for label in (Label.TOTAL, Label.DERIVED, Label.NAMES_TOTAL, Label.STATISTIC):
            rows = [row for row in strong if labels[row] == label]
            if label == Label.STATISTIC:
                sums.set_aside(rows)
                edges = sorted({*edges, *(row + 1 for row in rows)})
            probed = rows if len(rows) <= 40 else rows[:20] + rows[-20:]
            shown = {row for row in probed if self._is_shown(row, edges)}
            for row in rows:
                is_repeated = times[self._text(row)] > 1
                if 2 * len(shown) > len(probed) and (len(shown) > 1 or is_repeated):
                    dropped = is_repeated or label != Label.STATISTIC or row in shown
                else:
                    dropped = row in shown and (label != Label.STATISTIC or not is_repeated)
                    dropped = dropped or self._label_suffices(row, is_repeated, len(rows))
                if dropped:
                    self._drop(row)
                else:
                    sums.plain[row] = sums.numbers[row]
                    if label != Label.STATISTIC or not is_repeated:
                        self.doubtful.append(row)

    def _is_shown(self, row: int, edges: list[int]) -> bool:
        """Whether the numbers or the empty cells of a labelled row bear its label out."""
        if self._is_sparse(row):
            return True
        spans = self._spans(row, edges)
        if self._labels[row] == Label.STATISTIC:
            return any(self._sums.of_statistic(row, *span) for span in spans)
        if any(self._sums.of_sum(row, *span, fewest=1) >= 0.3 for span in spans):
            return True
        at_edge = row in (0, self._count - 1) or row + 1 in self._gaps
        return at_edge and any(self._sums.is_at_least_sum(row, *span) for span in spans)

    def _label_suffices(self, row: int, is_repeated: bool, alike: int) -> bool:
        label = self._labels[row]
        if label == Label.DERIVED:
            return 2 * alike <= self._count
        is_last = bool((self._labels[row:][:20] != Label.NONE).all())
        if label == Label.STATISTIC:
            return is_last and not is_repeated and len(self._text(row).split()) <= 2
        if label == Label.NAMES_TOTAL:
            # Names seldom end in the word: "North total", but "Total Recall".
            last_word = self._text(row).strip(_DECORATION).rpartition(" ")[2].strip("()")
            return read_label(last_word) == Label.TOTAL and 2 * alike < self._count
        described = (self._usual & ~self._valued).sum() > 1
        if is_repeated:
            return alike < self._count
        return not described and (is_last or row == 0 or row in self._gaps or row + 1 in self._gaps)

    def _by_arithmetic(self) -> None:
        edges = sorted({0, *self._gaps, *self.found, *(r + 1 for r in self.found), self._count})
        for direction in (1, -1):
            for start, stop in itertools.pairwise(edges):
                for row, *span in self._sums.running_sums(start, stop, direction):
                    self._weigh_sum(row, *span, ends_group=row in (start, stop - 1))
        for row in range(max(self._count - 3, 2), self._count):
            self._weigh_sum(row, 0, row, ends_group=True)
        self._weigh_sum(0, 1, self._count, ends_group=True)
        for start, row in itertools.pairwise(edges[:-1]):
            if row in self._gaps[:1000] and row - start > 2 and self._is_sparse(row):
                self._weigh_sum(row, start, row, ends_group=True)

    def _weigh_sum(self, row: int, start: int, stop: int, *, ends_group: bool) -> None:
        if row in self.found or not (evidence := self._sums.of_sum(row, start, stop)):
            return
        kinds = self._kinds[row]
        described = self._describing & (kinds == TEXT) & ~self._valued
        is_dated = (kinds == DATE).any()
        needed = 2.0 if row == self._count - 1 else 3.0 if ends_group else 5.0
        if self._labels[row] or (self._is_sparse(row) and not described.any() and not is_dated):
            needed = 0.5 if ends_group else 2.0
        elif stop - start == 2:
            # The third of 1, 2, 3 times anything is the sum of the first two, in every column.
            first, second = np.nan_to_num(self._sums.numbers[start:stop])
            if any(np.allclose(first * ratio, second) for ratio in (0.5, 1, 2)):
                return
            needed += 2
        if not self._labels[row] and (is_dated or described.sum() > 1):
            needed += 2
        if evidence >= needed:
            self._drop(row, "the sum of the rows " + ("above" if start < row else "below"))
        elif row == self._count - 1 and stop - start > 2 and evidence >= 1:
            self.doubtful.append(row)

    def _closing_rows(self) -> None:
        """The last rows: means without a label, and weak labels among the summaries there."""
        first = max(self._count - 15, 2)
        closing = range(first, self._count)
        start = next((r + 1 for r in reversed(closing) if not self._may_close(r)), first)
        self._sums.set_aside([row for row in range(start, self._count) if self._labels[row]])
        for row in range(start, self._count):
            follows = row - 1 in self.found
            formulas = self._grid.cells[self._rows[row], self._kinds[row] == UNCALCULATED]
            is_sparse = self._is_sparse(row)
            if self._labels[row] and row not in self.found:
                computed = self._sums.of_statistic(row, 0, row)
                is_pair = (
                    computed and row + 1 < self._count and self._labels[row + 1] == Label.MAYBE
                )
                if follows or is_sparse or is_pair or (computed and row in self._gaps):
                    self._drop(row)
                else:
                    self._sums.plain[row] = self._sums.numbers[row]
                    self.doubtful += [row] if computed else []
            elif len(formulas) and not (self._kinds[row - 1] == UNCALCULATED).any():
                if all(_AGGREGATE.search(cell_text(formula)) for formula in formulas):
                    self._drop(row)
            elif follows and is_sparse and not self._valued[0] and self._kinds[row, 0] == EMPTY:
                self._drop(row)
            elif row >= self._count - 3 and row not in self.found:
                needed = 2 if is_sparse or follows or row in self._gaps else 4.5
                if row > 2 and self._sums.of_statistic(row, 0, row, mean_only=True) >= needed:
                    self._drop(row, "the mean of the rows above")

    def _may_close(self, row: int) -> bool:
        is_last = row == self._count - 1
        return bool(is_last or row in self.found or self._labels[row] or self._is_sparse(row))


def closes_with_sum(values: np.ndarray) -> int | None:
    """The place of the total that closes a column shorter than its table, if there is one."""
    if not np.isnan(values[-1]):
        return None
    filled = np.flatnonzero(~np.isnan(values))
    if len(filled) < 4:
        return None
    last = int(filled[-1])
    with np.errstate(over="ignore", invalid="ignore"):
        return last if Sums(values[:, None]).of_sum(last, 0, last, fewest=3) >= 3 else None
