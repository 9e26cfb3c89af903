"""What an observation of one table looks like, going by its first rows."""

from collections import Counter
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from mlepipe.tables.decimals import nearby_mark, with_mark
from mlepipe.tables.evidence import first_of_each
from mlepipe.tables.grid import Grid, RowBlock, most, shapes_of
from mlepipe.tables.header import holds_value, value_columns
from mlepipe.tables.odds import Scales
from mlepipe.tables.range_cells import TypedRanges
from mlepipe.tables.signed import dividing_sums
from mlepipe.tables.specification import specification_rows
from mlepipe.tables.spelling import DATE, EMPTY, NUMBER, TEXT
from mlepipe.tables.thresholds import (
    FEWEST_ROWS,
    LABEL_COLUMNS,
    ROUNDED_STEPS,
    SAMPLE_ROWS,
    SUMMARY_SHARE,
    SUMMED_COLUMNS,
)
from mlepipe.tables.words import Label, read_label

Names = frozenset[tuple[int, str]]  # texts, each with its column
FREE_TEXT = ""  # stands for all long texts


class Labels(NamedTuple):
    """Rows, each with its `Label`, and the column and the text of that."""

    rows: np.ndarray
    labels: np.ndarray
    columns: np.ndarray
    texts: np.ndarray

    @classmethod
    def of(cls, parts: list["Labels"]) -> "Labels":
        none = cls(np.empty(0, int), np.empty(0, int), np.empty(0, int), np.empty(0, object))
        return cls(*map(np.concatenate, zip(none, *parts, strict=True)))

    def where(self, chosen: np.ndarray) -> "Labels":
        return Labels(*(array[chosen] for array in self))


class RowProfile:
    """Columns are counted within the table. `head` holds its first rows under the header."""

    @np.errstate(all="ignore")
    def __init__(self, grid: Grid, header: list[int], start: int) -> None:
        self.header = [[grid.text(row, c) for c in range(grid.width)] for row in header]
        self.head = head = grid.part(start, start + SAMPLE_ROWS)
        self.specification = specification_rows(head, at_end=False) + head.top
        filled, with_values = head.filled > 0, np.any(holds_value(head.kinds), axis=1)
        is_wordy = not value_columns(head.kinds[filled]).any() and not most(with_values[filled])
        self.sample = np.flatnonzero(filled if is_wordy else with_values)
        kinds = head.kinds[self.sample]
        self.valued, self.mark = value_columns(kinds), nearby_mark(head)
        numeric = np.flatnonzero(self.valued & (kinds == NUMBER).any(axis=0))
        self.numeric = numeric[:SUMMED_COLUMNS]
        self.cells_a_row = float(np.median(head.filled[self.sample]))
        self.is_spaced = most(np.diff(self.sample) > 1)
        self.has_headings = 2 * len(self.sample) >= filled.sum() and self.cells_a_row > 1

        self._label_columns = self._find_label_columns(kinds)
        self.named_columns = [c for c in self._label_columns if not (c and self.valued[c])]
        found = self.labels(head, filled, frozenset())
        names = Counter(zip(found.columns.tolist(), found.texts, strict=True))
        least = max(FEWEST_ROWS, (1 - SUMMARY_SHARE) * len(self.sample))
        self.constants = frozenset(name for name, times in names.items() if times >= least)
        found = self.labels(head, filled, self.constants) if self.constants else found
        plain = np.setdiff1d(self.sample, found.rows[found.labels > Label.COUNTRY], True)
        plain = plain if len(plain) else self.sample
        self.usual = 2 * (head.kinds[plain] != EMPTY).sum(axis=0) > len(plain)
        if grid.lengths is not None:
            self.named_fields = int(grid.lengths[header].max()) if header else grid.width
            self.usual_fields = int(np.flatnonzero(self.usual).max(initial=-1)) + 1
        # Names, dates and a first column of numbers, such as a year, say which observation it is.
        self.describing = self.usual.copy()
        self.describing[numeric[(numeric > 0) | (len(numeric) == 1)]] = False
        is_dated = (self.usual & (kinds == DATE).any(axis=0)).any()
        self.is_described = bool(is_dated or (self.usual & ~self.valued).sum() > 1)

        numbers = with_mark(head.numbers, head.flags, self.mark)[plain][:, self.numeric].T
        self.scales, self.has_positives = Scales.of(numbers), most((numbers > 0).any(axis=1))
        self.is_serial = (np.diff(numbers, n=2) == 0).all(axis=1)
        # Counters are never summed, and small whole numbers are sums by chance too often to tell.
        rank = ~self.is_serial * (1 + (self.scales.spreads > ROUNDED_STEPS * self.scales.steps))
        best = np.flatnonzero(rank == rank.max(initial=0)).tolist()
        # Places among the numeric columns: all, and those that are summed until something is found.
        self.summable = tuple(range(len(rank)))
        self.glanced = tuple(sorted({*best[:1], *best[-1:]}))

    @cached_property
    def signed_sums(self) -> np.ndarray:
        """The rows of the head that divide up a column of both signs, as subtotals would."""
        head, found = self.head, [np.empty(0, int)]
        for place in (place for place in self.glanced if self.scales.is_signed[place]):
            numbers = with_mark(*head.read(self.numeric[place])[1:], self.mark)
            is_whole = head.height < SAMPLE_ROWS
            found.append(dividing_sums(numbers, self.scales.steps[place], is_whole))
        return np.unique(np.concatenate(found)) + head.top

    def _find_label_columns(self, kinds: np.ndarray) -> list[int]:
        """A label stands left of the numbers. A "Mean" on their right is a remark of its own."""
        counts = (kinds == NUMBER).sum(axis=0) * self.valued
        if not counts.any():
            return []
        last = int(np.flatnonzero(2 * counts > counts.max())[-1])
        worded = np.flatnonzero((kinds[:, :last] == TEXT).any(axis=0))
        if len(worded) or counts[last + 1 :].any():
            return np.setdiff1d(np.arange(last), worded[LABEL_COLUMNS:]).tolist()
        return [*range(last), *range(len(counts))[last + 1 : last + 2]]

    def labels(self, block: RowBlock, among: np.ndarray, ignored: Names) -> Labels:
        """The strongest label on each of the chosen rows that has one."""
        # Among dates or numbers, but for the first column, a label stands only on a row with gaps.
        found, with_gaps = [], among & ~block.present.all(axis=0)
        for column in self._label_columns if with_gaps.any() else self.named_columns:
            chosen = among if column in self.named_columns else with_gaps
            if len(rows := np.flatnonzero(block.may_be_label(column) & chosen)):
                codes, texts = block.texts(column, rows)
                alike, shapes = shapes_of(texts)
                # In free text, "total" is a word like any other, unless it is most of a cell.
                most_words = FEWEST_ROWS if (column, FREE_TEXT) in ignored else np.inf
                by_shape = [read_label(t) * (t.count(" ") < most_words) for t in shapes]
                labels = np.array(by_shape)[alike]
                labels[np.isin(texts, [text for place, text in ignored if place == column])] = 0
                rows, codes = rows[labels[codes] > 0], codes[labels[codes] > 0]
                found.append(Labels(rows, labels[codes], np.full(len(rows), column), texts[codes]))
        every = Labels.of(found)
        order = np.lexsort((-every.labels, every.rows))
        return every.where(order[first_of_each(every.rows[order])])

    def is_known(self, column: int, texts: np.ndarray) -> np.ndarray:
        """Which texts are, but for their digits, among those of the first observations."""
        worded = self.sample[self.head.kinds[self.sample, column] == TEXT]
        known = shapes_of(self.head.texts(column, worded)[1])[1]
        alike, shapes = shapes_of(texts)
        return np.asarray(pd.Index(shapes).isin(known)[alike])

    def has_value(self, block: RowBlock) -> np.ndarray:
        """Which rows hold a range such as 10-20, or anything but words, where a value is due."""
        found = self.has_plain_value(block)
        for column in self.numeric.tolist() if not found.all() else ():
            if len(rows := np.flatnonzero(~found & block.present[column])):
                codes, texts = block.texts(column, rows)
                is_name = np.isin(texts, [header[column] for header in self.header])
                typed = TypedRanges.of(texts)
                found[rows] = ((typed.is_range | typed.lacks_limit) & ~is_name)[codes]
        return found

    def has_plain_value(self, block: RowBlock) -> np.ndarray:
        """Which rows hold anything but words where a value is due."""
        if not self.valued.any():
            return np.asarray(2 * block.present.sum(axis=0) > self.cells_a_row)
        columns = [*self.numeric[list(self.glanced)], *np.flatnonzero(self.valued)]
        found = block.read(columns[0]).kinds > TEXT
        for column in columns[1:] if not found.all() else ():
            rows = np.flatnonzero(~found & block.present[column])
            found[rows] = block.read(column, rows).kinds > TEXT
        return found

    def lacks(self, block: RowBlock) -> np.ndarray:
        """Which rows lack what describes an observation, or most of its cells."""
        lacking = ~block.present[self.describing].all(axis=0)
        for column in np.flatnonzero(self.describing & self.valued)[:1]:
            rows = np.flatnonzero(block.may_be_words(column))
            lacking[rows] |= block.read(column, rows).kinds == TEXT
        if not (usual := block.present[self.usual]).all():
            lacking |= 2 * usual.sum(axis=0, dtype=np.int32) < len(usual)
        return np.asarray(lacking)
