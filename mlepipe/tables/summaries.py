"""Rows that sum up other rows: totals, subtotals, means, changes.

A label alone can mislead (a firm called Total, a pupil called Max, the rating Average), and so
can arithmetic alone (1, 2, 3). Each is weighed with the other, and with whether the row lacks
cells that observations have. A doubtful row is kept, with a note.
"""

import bisect
import itertools
import re
from collections import Counter

import numpy as np

from mlepipe.tables.arithmetic import MOST_CHILDREN, Sums
from mlepipe.tables.decimals import proven_mark, with_mark
from mlepipe.tables.grid import Grid, cell_text, runs
from mlepipe.tables.header import value_columns
from mlepipe.tables.labels import (
    Label,
    bare_words,
    is_bare_statistic,
    is_world,
    read_label,
    row_labels,
)
from mlepipe.tables.spelling import DATE, EMPTY, MARKER, NUMBER, TEXT, UNCALCULATED

_AGGREGATE = re.compile(r"\b(?:SUM|SUBTOTAL|AVERAGE|MEDIAN|STDEV\S*|MIN|MAX|COUNTA?)\(.*:", re.I)
_MOST_NUMBER_COLUMNS = 40
_LONGEST_HIERARCHY = 500
_PARENT_DIGITS = 8  # so many runs of rows are tried that fewer may agree by chance
_SUMMARY = "a total or another summary of other rows"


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
        numbers, flags = grid.numbers.take(rows, axis=0), grid.flags.take(rows, axis=0)
        if len(compared := numeric[:_MOST_NUMBER_COLUMNS]) < grid.width:
            numbers, flags = numbers.take(compared, axis=1), flags.take(compared, axis=1)
        self._sums = Sums(with_mark(numbers, flags, proven_mark(flags)))
        self._labels, self._label_places, groups = row_labels(grid, rows)
        self._labelled: list[int] = np.flatnonzero(self._labels).tolist()
        plain = kinds[self._labels == Label.NONE]
        filled = ((plain != EMPTY) & (plain != MARKER)).sum(axis=0)
        self._usual = filled > np.where(self._valued, 0.7, 0.55) * len(plain)
        self._describing = self._usual & ~np.isin(np.arange(grid.width), numeric[1:])
        self._describing[numeric[0]] &= numeric[0] == 0 and len(numeric) > 1
        self._gaps: list[int] = (np.flatnonzero(np.diff(rows) > 1) + 1).tolist()
        with np.errstate(over="ignore", invalid="ignore"):
            self._blocks_of_statistics()
            self._regions(groups)
            self._by_label()
            self._by_arithmetic()
            self._parents()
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
            # Beside a name of the row's own, "total loss" or "below average" is a comment.
            is_plain = self._labels[row] == Label.TOTAL or is_bare_statistic(self._text(row))
            if is_plain or not self._describing.any():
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

    def _blocks_of_statistics(self) -> None:
        """A few rows set apart at either end, and led by a statistic or made of nothing else."""
        if not self._gaps:
            return
        for block in (range(self._gaps[0]), range(self._gaps[-1], self._count)):
            if 1 < len(block) <= 15:
                named = [is_bare_statistic(self._text(row)) for row in block if self._labels[row]]
                others = set(map(self._text, set(self._labelled) - set(block)))
                leads = block[0] > 0 and self._labels[block[0]] and named[0]
                if (leads or len(named) == len(block)) and any(named):
                    for row in block if self._text(block[0]) not in others else ():
                        self._drop(row)

    def _regions(self, groups: dict[int, bool]) -> None:
        """Groups of countries: known by name, or set apart and opened or closed by the world."""
        for row, is_sure in groups.items():
            if is_sure:
                self._drop(row, "a group of countries, in a list of countries")
            else:
                self.doubtful.append(row)
        worlds = [row for row in self._labelled if is_world(self._text(row))]
        if self._count > 20 * len(worlds):
            self.doubtful += worlds
        if not self._gaps:
            return
        for block in (range(self._gaps[0]), range(self._gaps[-1], self._count)):
            if worlds in ([block[0]], [block[-1]]) and 4 * len(block) < self._count:
                # In a table of many groups, the world may just follow the last of them.
                for row in block if len(self._gaps) == 1 else worlds:
                    self._drop(row)

    def _by_label(self) -> None:
        labels, sums = self._labels, self._sums
        times = Counter(map(self._text, self._labelled))
        strong = [r for r in self._labelled if labels[r] > Label.MAYBE and r not in self.found]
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
            is_category = label == Label.TOTAL and self._are_scattered(rows)
            for row in rows:
                is_repeated = times[self._text(row)] > 1
                if 2 * len(shown) > len(probed) and (len(shown) > 1 or is_repeated):
                    dropped = is_repeated or label != Label.STATISTIC or row in shown
                else:
                    dropped = row in shown and (label != Label.STATISTIC or not is_repeated)
                    if not (dropped or (is_category and is_repeated)):
                        dropped = self._label_suffices(row, is_repeated, len(rows))
                if dropped:
                    self._drop(row)
                else:
                    sums.put_back(row)
                    if label != Label.STATISTIC or not is_repeated:
                        self.doubtful.append(row)

    def _are_scattered(self, rows: list[int]) -> bool:
        """Whether rows fall as those of a category do, unlike totals, which keep a pattern."""
        chosen = np.zeros(self._count, bool)
        chosen[rows] = True
        # At either end, a grand total may stand beside the total of a group.
        inner = [(start, stop) for start, stop in runs(chosen) if start and stop < self._count]
        is_uneven = len({stop - start for start, stop in inner}) > 1
        repeats = (self._text(a) == self._text(a + 1) for a, stop in inner if stop - a > 1)
        return is_uneven and any(repeats)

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
            return is_last and not is_repeated and is_bare_statistic(self._text(row))
        if label == Label.NAMES_TOTAL:
            # Names seldom end in the word: "North total", but "Total Recall".
            last_word = bare_words(self._text(row)).rpartition(" ")[2].strip("()")
            ends_in_total = read_label(last_word) == Label.TOTAL and not is_repeated
            is_first_or_last = row in (0, self._count - 1)
            return ends_in_total and (is_first_or_last or self._sums.tops_those_above(row))
        described = (self._usual & ~self._valued).sum() > 1
        if is_repeated:
            return alike < self._count
        return not described and (is_last or row == 0 or row in self._gaps or row + 1 in self._gaps)

    def _by_arithmetic(self) -> None:
        edges = sorted({0, *self._gaps, *self.found, *(r + 1 for r in self.found), self._count})
        for direction in (1, -1):
            weak: dict[int, tuple[float, int]] = {}
            for start, stop in itertools.pairwise(edges):
                for row, first, end in self._sums.running_sums(start, stop, direction):
                    evidence = self._weigh_sum(row, first, end, ends_group=row in (start, stop - 1))
                    if row not in self.found and evidence >= 2:
                        weak[row] = evidence, end - first + 1
                        self._sums.set_aside(row)
            # Subtotals that are doubtful one by one convince if they divide up the whole table.
            evidence, covered = np.sum([(0, 0), *weak.values()], axis=0)
            is_pattern = len(weak) > 1 and evidence >= 5 and covered >= 0.7 * self._count
            for row in weak:
                if is_pattern:
                    self._drop(row)
                else:
                    self._sums.put_back(row)
        for row in range(max(self._count - 3, 2), self._count):
            # A column that goes on below the others has an observation on this row.
            if self._kinds[row + 1 :, self._kinds[row] == NUMBER].all() or row + 1 in self.found:
                self._weigh_sum(row, 0, row, ends_group=True)
        self._weigh_sum(0, 1, self._count, ends_group=True)
        gaps = set(self._gaps[:1000])
        for start, row in itertools.pairwise(edges[:-1]):
            if row in gaps and row - start > 2 and self._is_sparse(row):
                self._weigh_sum(row, start, row, ends_group=True)

    def _parents(self) -> None:
        """Sums over their addends anywhere among named rows, the lowest level first."""
        if self._count > _LONGEST_HIERARCHY or self._valued[0]:
            return
        families = {}
        stops = self._sums.ends_of_children(0, self._count)
        while stops:
            row, stop = stops.popitem()
            is_total = self._labels[row] and row in self.found  # it may close another breakdown
            if not is_total and self._sums.of_sum(row, row + 1, stop) >= _PARENT_DIGITS:
                self._weigh_sum(row, row + 1, stop, ends_group=False)
                families[row] = stop
                # If the next rows add up to it as well, its children are their subtotals.
                ends = [gap for gap in (*self._gaps, self._count) if gap > stop]
                if any(self._sums.of_sum(row, stop, end) >= _PARENT_DIGITS for end in ends):
                    self.doubtful += range(row + 1, stop)
                # With this row set aside, those above may add up.
                stops |= self._sums.ends_of_children(max(row - MOST_CHILDREN, 0), row)
                stops = dict(sorted(stops.items()))
        self._inexact_parents(families)

    def _inexact_parents(self, families: dict[int, int]) -> None:
        """Outside the exact families, parents with a child that is withheld or not shown."""
        is_free = np.ones(self._count, bool)
        is_free[list(self.found)] = False
        for row, stop in families.items():
            is_free[row:stop] = False
        for start, stop in runs(is_free):
            parents = self._sums.near_sums(start, stop)
            if parents and len(families) > 1:
                for row in parents:
                    self._drop(row, "nearly the sum of the rows below, as others are exactly")
            elif parents or (families and self._sums.is_at_least_sum(start, start + 1, stop)):
                self.doubtful += parents or [start]

    def _weigh_sum(self, row: int, start: int, stop: int, *, ends_group: bool) -> float:
        """Drop the row if it is clearly the sum of those from `start` to `stop`."""
        if row in self.found or not (evidence := self._sums.of_sum(row, start, stop)):
            return 0.0
        kinds = self._kinds[row]
        described = self._describing & (kinds == TEXT) & ~self._valued
        is_dated = (kinds == DATE).any()
        needed = 2.0 if row == self._count - 1 else 3.0 if ends_group else 5.0
        if self._labels[row] or (self._is_sparse(row) and not described.any() and not is_dated):
            needed = 0.5 if ends_group else 2.0
        elif stop - start == 2:
            # The third of 1, 2, 3 times anything is the sum of the first two, in every column.
            first, second = np.nan_to_num(self._sums.numbers[start:stop])
            if any(np.allclose(first * ratio, second, atol=0) for ratio in (0.5, 1, 2)):
                return 0.0
            needed += 2
        if not self._labels[row] and (is_dated or described.sum() > 1):
            needed += 2
        if evidence >= needed:
            self._drop(row, "the sum of the rows " + ("above" if start < row else "below"))
        elif stop - start > 2 and evidence >= (1 if row == self._count - 1 else 3):
            self.doubtful.append(row)
        return evidence

    def _closing_rows(self) -> None:
        """The last rows: means without a label, and weak labels among the summaries there."""
        first = max(self._count - 15, 2)
        closing = range(first, self._count)
        start = next((r + 1 for r in reversed(closing) if not self._may_close(r)), first)
        self._sums.set_aside([row for row in range(start, self._count) if self._labels[row]])
        for row in range(start, self._count):
            follows = row - 1 in self.found
            stale = self._kinds[row] == UNCALCULATED
            is_sparse = self._is_sparse(row)
            if self._labels[row] and row not in self.found:
                computed = self._sums.of_statistic(row, 0, row)
                is_pair = (
                    computed and row + 1 < self._count and self._labels[row + 1] == Label.MAYBE
                )
                if follows or is_sparse or is_pair or (computed and row in self._gaps):
                    self._drop(row)
                else:
                    self._sums.put_back(row)
                    self.doubtful += [row] if computed else []
            elif stale.any() and (follows or (self._kinds[row - 1, stale] == NUMBER).any()):
                formulas = self._grid.cells[self._rows[row], stale]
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
