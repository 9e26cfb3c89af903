"""What an observation of one table looks like, going by its first rows."""

from typing import NamedTuple

import numpy as np

from mlepipe.tables.decimals import nearby_mark, with_mark
from mlepipe.tables.evidence import first_of_each
from mlepipe.tables.grid import Block, Grid, most, shapes_of
from mlepipe.tables.header import holds_value, value_columns
from mlepipe.tables.odds import Scales
from mlepipe.tables.spelling import DATE, EMPTY, NUMBER, TEXT
from mlepipe.tables.thresholds import (
    LABEL_COLUMNS,
    ROUNDED_STEPS,
    SAMPLE_ROWS,
    SUMMARY_SHARE,
    SUMMED_COLUMNS,
)
from mlepipe.tables.words import Label, read_label


class Labels(NamedTuple):
    """Rows, each with its `Label`, and the column and the text of that."""

    rows: np.ndarray
    labels: np.ndarray
    columns: np.ndarray
    texts: np.ndarray

    def where(self, chosen: np.ndarray) -> "Labels":
        return Labels(*(array[chosen] for array in self))


class Profile:
    """Columns are counted within the table. `head` holds its first rows under the header."""

    @np.errstate(all="ignore")
    def __init__(self, grid: Grid, header: list[int], start: int) -> None:
        self.header = [[grid.text(row, c) for c in range(grid.width)] for row in header]
        self.head = head = grid.part(start, start + SAMPLE_ROWS)
        self.fields = None if grid.lengths is None or not header else grid.lengths[header].max()
        filled, with_values = head.kinds.any(axis=1), holds_value(head.kinds).any(axis=1)
        is_wordy = not value_columns(head.kinds[filled]).any() and not most(with_values[filled])
        self.sample = np.flatnonzero(filled if is_wordy else with_values)
        kinds = head.kinds[self.sample]
        self.valued = value_columns(kinds)
        self.cells_a_row = float(np.median(head.filled[self.sample]))
        self.is_spaced = most(np.diff(self.sample) > 1)
        self.mark = nearby_mark(head)

        self.numeric = np.flatnonzero(self.valued & (kinds == NUMBER).any(axis=0))[:SUMMED_COLUMNS]
        self.label_columns = self._label_columns(kinds)
        self.named_columns = [c for c in self.label_columns if not (c and self.valued[c])]
        self._categories = self.constants = frozenset[tuple[int, str]]()
        for column in self.named_columns:
            self._find_categories(column)
        labelled = self.labels(head, filled, self.constants)
        plain = np.setdiff1d(self.sample, labelled.rows[labelled.labels > Label.COUNTRY])
        plain = plain if len(plain) else self.sample
        is_filled = head.kinds[plain] != EMPTY
        self.usual = 2 * is_filled.sum(axis=0) > len(plain)
        numbers = with_mark(head.numbers, head.flags, self.mark)[plain][:, self.numeric].T
        # Names, dates and a first column of numbers, such as a year, say which observation it is.
        self.describing = self.usual.copy()
        self.describing[self.numeric[self.numeric > 0 if len(numbers) > 1 else slice(None)]] = False
        is_dated = (self.usual & (kinds == DATE).any(axis=0)).any()
        self.is_described = bool(is_dated or (self.usual & ~self.valued).sum() > 1)

        self.scales = Scales.of(numbers)
        self.is_serial = (np.diff(numbers, n=2) == 0).all(axis=1)
        # Counters are never summed, and small whole numbers are sums by chance too often to tell much.
        rank = ~self.is_serial * (1 + (self.scales.spreads > ROUNDED_STEPS * self.scales.steps))
        best = np.flatnonzero(rank == rank.max(initial=0)).tolist()
        self.glanced = tuple(dict.fromkeys(best[:1] + best[-1:]))  # summed until something is found
        self.has_positives = most((numbers > 0).any(axis=1))
        self.has_headings = 2 * len(self.sample) >= filled.sum() and self.cells_a_row > 1

    def _label_columns(self, kinds: np.ndarray) -> list[int]:
        """A label stands left of the numbers. A "Mean" on their right is a remark of its own."""
        counts = (kinds == NUMBER).sum(axis=0) * self.valued
        if not counts.any():
            return []
        last = int(np.flatnonzero(2 * counts > counts.max())[-1])
        worded = np.flatnonzero((kinds[:, :last] == TEXT).any(axis=0))
        if len(worded) or counts[last + 1 :].any():
            return np.setdiff1d(np.arange(last), worded[LABEL_COLUMNS:]).tolist()
        return [*range(last), *range(len(counts))[last + 1 : last + 2]]

    def _find_categories(self, column: int) -> None:
        """A weak label on two rows running is a category, as the N of Y and N is."""
        rows = self.sample[self.head.may_be_label(column)[self.sample]]
        codes, texts = self.head.texts(column, rows)
        running = set(texts[codes[1:][(np.diff(codes) == 0) & (np.diff(rows) == 1)]])
        self._categories |= {(column, text) for text in running if read_label(text) == Label.WEAK}
        if (
            len(texts) == 1
            and len(rows) > max(2, (1 - SUMMARY_SHARE) * len(self.sample))
            and read_label(texts[0])
        ):
            self.constants |= {(column, texts[0])}

    def labels(
        self, block: Block, among: np.ndarray, constants: frozenset[tuple[int, str]]
    ) -> Labels:
        """The strongest label on each of the chosen rows that has one."""
        found, ignored = (
            [Labels(*np.empty((3, 0), int), np.empty(0, object))],
            self._categories | constants,
        )
        # Among dates or numbers, but for the first column, a label stands only on a row with gaps.
        with_gaps = among & ~block.present.all(axis=0)
        for column in self.label_columns:
            chosen = among if column in self.named_columns else with_gaps
            if chosen.any() and len(rows := np.flatnonzero(block.may_be_label(column) & chosen)):
                codes, texts = block.texts(column, rows)
                alike, shapes = shapes_of(texts)
                labels = np.array(list(map(read_label, shapes)))[alike]
                labels[np.isin(texts, [text for place, text in ignored if place == column])] = 0
                rows, codes = rows[labels[codes] > 0], codes[labels[codes] > 0]
                found.append(Labels(rows, labels[codes], np.full(len(rows), column), texts[codes]))
        every = Labels(*map(np.concatenate, zip(*found, strict=True)))
        order = np.lexsort((-every.labels, every.rows))
        return every.where(order[first_of_each(every.rows[order])])

    def has_value(self, block: Block) -> np.ndarray:
        """Which rows hold anything but words where a value is due."""
        if not self.valued.any():
            return np.asarray(2 * block.present.sum(axis=0) > self.cells_a_row)
        columns = [*self.numeric[list(self.glanced)], *np.flatnonzero(self.valued)]
        found = block.read(columns[0]).kinds > TEXT
        for column in columns[1:] if not found.all() else ():
            rows = np.flatnonzero(~found & block.present[column])
            found[rows] = block.read(column, rows).kinds > TEXT
        return found

    def lacks(self, block: Block) -> np.ndarray:
        """Which rows lack what describes an observation, or most of its cells."""
        lacking = ~block.present[self.describing].all(axis=0)
        for column in np.flatnonzero(self.describing & self.valued)[:1]:
            rows = np.flatnonzero(block.may_be_words(column))
            lacking[rows] |= block.read(column, rows).kinds == TEXT
        if not (usual := block.present[self.usual]).all():
            lacking |= 2 * usual.sum(axis=0, dtype=np.int32) < len(usual)
        return np.asarray(lacking)
