"""A column of numbers among text such as "<0.5", read as ranges."""

from collections.abc import Callable, Hashable, Sequence
from decimal import Decimal
from itertools import repeat
from numbers import Real

import numpy as np
import pandas as pd

from mlepipe.errors import DataError
from mlepipe.sources.columns import Column, shown
from mlepipe.tables.decimals import Problem, ambiguous_mark, scale_of
from mlepipe.tables.grid import cell_text
from mlepipe.tables.range_cells import NEITHER, TypedRanges, choose_one_mark
from mlepipe.tables.ranges import RangeCells
from mlepipe.tables.spelling import COMMA, LONE_COMMA, LONE_POINT, POINT

_GLANCE = 32  # labels that show most columns of words for what they are


class ParsedLabels:
    """The distinct cells of a column of labels. Each is parsed once."""

    def __init__(self, column: Column, rows: int | None = None) -> None:
        assert column.levels is not None
        self._column, self._levels = column, np.asarray(column.levels, object)
        self._codes = column.read(0, rows or len(column.original))[0]
        # A categorical may list labels that no row has. The last place is that of missing values.
        occurs = np.zeros(len(self._levels) + 1, bool)
        occurs[self._codes] = True
        used = np.flatnonzero(occurs[:-1])
        is_text = np.fromiter(map(isinstance, self._levels[used], repeat(str)), bool, len(used))
        self._texts, self._numbers, self._others = used[is_text], used[~is_text], used[:0]
        if pd.api.types.infer_dtype(self._levels[self._numbers]) not in ("floating", "empty"):
            is_number = np.array(list(map(_is_number, self._levels[self._numbers])), bool)
            self._numbers, self._others = self._numbers[is_number], self._numbers[~is_number]
        self.typed = TypedRanges.of(self._levels[self._texts])

    @classmethod
    def of(cls, column: Column) -> "ParsedLabels":
        if column.parsed is None:
            column.parsed = cls(column)
        return column.parsed

    def holds_ranges(self) -> bool | None:
        return False if len(self._others) else self.typed.holds_ranges(len(self._numbers) > 0)

    def first_range(self) -> int | None:
        """Its row."""
        ranges = self._texts[self.typed.is_range | self.typed.lacks_limit]
        return self._first_row(ranges) if len(ranges) else None

    def _first_row(self, levels: np.ndarray) -> int:
        return int(np.isin(self._codes, levels).argmax())

    def read(
        self, name: Hashable, place: Callable[[int], str]
    ) -> tuple[RangeCells, dict[str, str], dict[str, str]]:
        """The rows, and the decimal mark and the scale of their text, each with a cell to cite."""

        def cited(levels: np.ndarray) -> str:
            row = self._first_row(levels)
            return f"{shown(self._column.original[row])} at {place(row)}"

        def cited_text(text: str) -> str:
            same = self.typed.texts == text
            if not same.any():  # a `Problem` tidies the spaces
                same = np.array([cell_text(each) == text for each in self.typed.texts])
            return cited(self._texts[same])

        cells, numbers, flags = self.typed.numbers()
        mark, problem = _mark_of(cells, numbers, flags)
        ranges, is_unread = self.typed.read(mark)
        if len(unread := np.append(self._texts[is_unread], self._others)):
            raise DataError(f"Column {name!r} has {cited(unread)}, which {NEITHER}.")
        if problem.why:
            raise DataError(f"Column {name!r} has {cited_text(problem.cell)}: {problem.why}.")
        values = np.full(len(self._levels) + 1, np.nan)
        values[self._numbers] = self._levels[self._numbers]
        every = RangeCells.exact(values)
        every.put(self._texts, ranges)
        marks, scales = {}, {}
        for marked in np.flatnonzero(flags & (POINT | COMMA | LONE_POINT | LONE_COMMA))[:1]:
            marks["," if (flags & COMMA).any() else "."] = cited_text(cells[marked])
        if len(cells):
            scales[scale_of(cells, flags)] = cited_text(cells[0])
        return every.take(self._codes), marks, scales


def holds_ranges(column: Column) -> bool | None:
    """Whether a column of labels is ranges, perhaps among numbers. None if it is all numbers."""
    if column.parsed is None and ParsedLabels(column, _GLANCE).holds_ranges() is False:
        return False
    return ParsedLabels.of(column).holds_ranges()


def are_words(labels: Sequence[Hashable]) -> np.ndarray:
    """Which labels are text that is neither a number nor a range."""
    are_texts = np.array([isinstance(label, str) for label in labels], bool)
    typed = TypedRanges.of(np.asarray(labels, object)[are_texts])
    are_texts[are_texts] = ~(typed.is_number | typed.is_range)
    return are_texts


def _is_number(label: object) -> bool:
    if isinstance(label, int):
        return not isinstance(label, bool) and label.bit_length() < np.finfo(float).maxexp
    return isinstance(label, float | Decimal | Real) and not isinstance(label, np.timedelta64)


def _mark_of(cells: np.ndarray, numbers: np.ndarray, flags: np.ndarray) -> tuple[str, Problem]:
    """In memory 1.234 is what Python takes it for, unless the column proves a decimal comma."""
    if not flags.any():
        return ".", Problem()
    mark, guesses, problem = choose_one_mark(cells, numbers, flags, nearby=".")
    if guesses or problem == ambiguous_mark(problem.cell):
        why = "its mark may be a decimal or a thousands mark; leave out the thousands marks, "
        cell = problem.cell or cells[(flags & LONE_COMMA).argmax()]
        return mark, Problem(f"{why}and write decimals with a point", cell)
    return mark, problem
