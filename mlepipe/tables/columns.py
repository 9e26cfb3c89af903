"""Decide the type of a column from its cells, or from a census of them, and read cells by it."""

import unicodedata
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from mlepipe.tables.decimals import Problem, choose_mark, mixed_scales, scale_of, with_mark
from mlepipe.tables.durations import HOURS, as_timedeltas, duration_format, seconds_of
from mlepipe.tables.grid import CellValues, Grid, RowBlock, cell_text, read_texts
from mlepipe.tables.range_cells import TypedRanges, choose_one_mark
from mlepipe.tables.ranges import RangeCells
from mlepipe.tables.spelling import (
    BOOLEAN,
    CODE,
    DATE,
    EMPTY,
    ERROR,
    MARKER,
    NUMBER,
    QUANTITY,
    TEXT,
    UNCALCULATED,
    read_answer,
    split_unit,
)
from mlepipe.tables.thresholds import DATE_SHARE, FEW_DISTINCT, MOST_CATEGORIES, SAMPLE_ROWS

MISSING = (EMPTY, MARKER, ERROR, UNCALCULATED)
_REASONS = {
    TEXT: "text among {}",
    QUANTITY: "a limit, or a number with text attached",
    MARKER: "marks a missing value",
    NUMBER: "a number among {}",
    DATE: "a date or time among {}",
    BOOLEAN: "TRUE or FALSE among {}",
    ERROR: "an error value",
    UNCALCULATED: "a formula that was never calculated",
}


class Holds(StrEnum):
    NOTHING = "empty cells"
    NUMBERS = "numbers"
    RANGES = "numbers and ranges"  # only where they are asked for
    DATES = "dates"
    DURATIONS = "durations"
    FLAGS = "true/false values"
    ANSWERS = "yes/no answers"
    LABELS = "labels"


@dataclass(frozen=True)
class ColumnType:
    """Two that are equal read every cell alike."""

    holds: Holds
    mark: str = "."
    unit: str = ""  # typed after each number
    number_format: str = field(default="", compare=False)  # of durations
    respelled: dict[str, str] = field(default_factory=dict)  # labels, each with its usual spelling
    scale: str = field(default="", compare=False)  # the unit, the currency or %
    notes: list[str] = field(default_factory=list, compare=False)
    problem: Problem = field(default=Problem(), compare=False)

    def reason(self, kind: int) -> str:
        """Why a cell of this kind gave no value."""
        if kind == DATE and self.holds in (Holds.DATES, Holds.DURATIONS):
            return f"not a valid {self.holds.removesuffix('s')}"
        is_numeric = self.holds == Holds.RANGES
        return _REASONS[kind].format(Holds.NUMBERS if is_numeric else self.holds)


class _Seen(NamedTuple):
    """The cells that a type is decided from. Each stands for `times` of its like."""

    cells: np.ndarray
    kinds: np.ndarray
    numbers: np.ndarray
    flags: np.ndarray
    times: np.ndarray


def decide_type(
    grid: Grid,
    column: int,
    rows: np.ndarray,
    nearby_mark: str,
    times: np.ndarray | None = None,
    title: str = "",
) -> ColumnType:
    """The type of most of these cells. With `times`, each stands for that many."""
    each = np.broadcast_to(1, len(rows)) if times is None else times
    seen = _Seen(grid.cells[:, column][rows], *grid.read(column, rows), each)
    count = np.bincount(seen.kinds, times, UNCALCULATED + 1)
    found = _by_majority(seen, count, nearby_mark)
    if found.holds == Holds.DATES:
        found = type_of_durations(seen.cells[seen.kinds == DATE], title) or found
    if count[UNCALCULATED]:
        why = (
            "its formulas were never calculated; open the file in Excel or LibreOffice, "
            "recalculate and save it"
        )
        return replace(found, problem=Problem(why))
    return found


def type_of_durations(cells: np.ndarray, title: str, is_named: bool = False) -> ColumnType | None:
    if not (form := duration_format(cells[:SAMPLE_ROWS], title, is_named)):
        return None
    found = ColumnType(Holds.DURATIONS, number_format=form)
    for cell in cells[:SAMPLE_ROWS]:
        if isinstance(cell, str) and cell.count(":") == 1:
            parts = "hours and minutes" if form == HOURS else "minutes and seconds"
            found.notes.append(f"Cells such as {cell_text(cell)} were read as {parts}.")
            break
    return found


def _by_majority(seen: _Seen, count: np.ndarray, nearby_mark: str) -> ColumnType:
    cells, kinds, numbers, flags, _ = seen
    numeric, words = count[NUMBER] + count[QUANTITY], count[TEXT] + count[BOOLEAN]
    # A date that lost its format is a number, so a large minority of dates decides.
    if count[DATE] > max(count[TEXT], DATE_SHARE * (numeric + count[DATE])):
        return ColumnType(Holds.DATES)
    if words and (answers := _answers(seen, count)):
        return answers
    if count[QUANTITY] > max(count[NUMBER], count[TEXT]):
        return _quantities(seen, nearby_mark)
    given = numbers[kinds == NUMBER]
    are_keys = (flags & CODE).any() and ((given % 1 == 0) & (given >= 0)).all()
    # Many cells may hold the same word or two, such as "Undetermined".
    if (
        count[NUMBER]
        and not are_keys
        and (
            numeric > words
            or (len(set(cells[kinds == TEXT])) <= 2 and len(set(given)) > FEW_DISTINCT)
        )
    ):
        return _numbers(seen, nearby_mark)
    if not (numeric + words + count[MARKER] + count[DATE]):
        return ColumnType(Holds.NOTHING)
    found = _labels(seen)
    if count[TEXT] and count[NUMBER] > DATE_SHARE * count[TEXT]:
        found.notes.append(f"Read as labels: {count[NUMBER]:.0f} numbers stand among more text.")
    return found


def _numbers(seen: _Seen, nearby_mark: str) -> ColumnType:
    cells, kinds, numbers, flags, _ = seen
    used, mark, notes, problem = kinds == NUMBER, ".", list[str](), Problem()
    if flags.any():
        spelled = cells[used], numbers[used], flags[used]
        mark, notes, problem = choose_mark(*spelled, nearby_mark)
        problem = problem if problem.why else mixed_scales(*spelled)
    return ColumnType(
        Holds.NUMBERS, mark, scale=scale_of(cells, flags), notes=notes, problem=problem
    )


def type_of_ranges(typed: TypedRanges, nearby_mark: str) -> ColumnType:
    """Cells that are neither numbers nor ranges have no say."""
    cells, numbers, flags = typed.numbers()
    if not len(cells):
        return ColumnType(Holds.RANGES)
    mark, notes, problem = choose_one_mark(cells, numbers, flags, nearby_mark)
    return ColumnType(
        Holds.RANGES, mark, scale=scale_of(cells, flags), notes=notes, problem=problem
    )


def read_ranges(
    block: RowBlock, column: int, rows: np.ndarray | None, mark: str, decimal: str | None
) -> RangeCells:
    """Missing where a cell is neither a number nor a range. `decimal` is the user's mark."""
    read = block.read(column, rows)
    ranges = RangeCells.exact(with_mark(read.numbers, read.flags, mark))
    if len(worded := np.flatnonzero((read.kinds >= TEXT) & (read.kinds <= MARKER))):
        codes, texts = block.texts(column, worded if rows is None else rows[worded])
        ranges.put(worded, TypedRanges.of(texts, decimal).read(mark)[0].take(codes))
    return ranges


def _without_unit(read: CellValues, quantities: np.ndarray, unit: str) -> CellValues:
    """The cells, with those of the `quantities` that are in this unit as numbers."""
    parts = (split_unit(text) or ("", "") for text in quantities)
    texts = [n if u == unit else text for text, (n, u) in zip(quantities, parts, strict=True)]
    found = CellValues(*(array.copy() for array in read))
    for array, values in zip(found, read_texts(np.array(texts, object)), strict=True):
        array[read.kinds == QUANTITY] = values
    return found


def _quantities(seen: _Seen, nearby_mark: str) -> ColumnType:
    """Type a column where most cells are like "12 kg" or "<0.5"."""
    texts = seen.cells[seen.kinds == QUANTITY]
    units = {part[1]: text for text in set(texts) if (part := split_unit(text))}
    if len(units) == 1:
        (unit,) = units
        read = _without_unit(CellValues(*seen[1:-1]), texts, unit)
        if (read.kinds == NUMBER).any():
            found = _numbers(_Seen(seen.cells, *read, seen.times), nearby_mark)
            also = ", also those typed without it" if (seen.kinds == NUMBER).any() else ""
            found.notes.append(f"The values were read as numbers in the unit '{unit}'{also}.")
            return replace(found, unit=unit, scale=unit)
    if len(units) > 1 and 2 * len(set(texts)) > len(texts):
        why = f"values in different units ({', '.join(sorted(units)[:5])}); convert them to one"
    elif len(set(seen.cells[seen.kinds == NUMBER])) >= FEW_DISTINCT:
        why = f"most values are not plain numbers, such as '{cell_text(texts[0])}'"
    else:
        return _labels(seen)
    return replace(_labels(seen), problem=Problem(why, texts[-1]))


def _tidy(text: str) -> str:
    """One spelling for labels that differ only in how accents are encoded."""
    return unicodedata.normalize("NFC", text.replace("\0", ""))


def _answers(seen: _Seen, count: np.ndarray) -> ColumnType | None:
    """Type a column of yes/no or TRUE/FALSE, also among 1/0; None if it holds anything else."""
    cells = seen.cells[~np.isin(seen.kinds, MISSING)]
    if not read_answer(cell_text(cells[0])):
        return None
    spellings = set(map(cell_text, set(cells)))
    # A lone N may as well be North.
    if not all(map(read_answer, spellings)) or spellings - {"0", "1"} in ({"N"}, {"Y"}):
        return None
    return ColumnType(Holds.ANSWERS if count[TEXT] else Holds.FLAGS)


def _labels(seen: _Seen) -> ColumnType:
    used = (seen.kinds != EMPTY) & (seen.kinds < ERROR)
    codes, distinct = pd.factorize(seen.cells[used])
    found = ColumnType(Holds.LABELS)
    # Among many labels, such as keys, two that differ in case are different things.
    if len(distinct) <= MOST_CATEGORIES and len(distinct) < seen.times[used].sum():
        labels = [_tidy(cell_text(cell)) for cell in distinct]
        usual: dict[str, str] = {}
        for code in np.argsort(-np.bincount(codes, seen.times[used]), kind="stable"):
            usual.setdefault(_label_key(labels[code]), labels[code])
        found.respelled.update({a: b for a in labels if (b := usual[_label_key(a)]) != a})
        if changes := [f"'{old}' as '{new}'" for old, new in found.respelled.items()]:
            found.notes.append(f"Other spellings of a label were counted: {', '.join(changes)}.")
        if len(set(map(str.casefold, usual.values()))) < len(usual):
            found.notes.append("Short labels that differ only in case were kept apart.")
    return found


def _label_key(label: str) -> str:
    """What the spellings of a category share: "North", "NORTH" and "north." have one key."""
    key = unicodedata.normalize("NFKC", label).casefold().removesuffix(".")
    # In short codes and in genotypes (Aa, AaBB), case carries meaning.
    is_code = (len(key) <= 2 and key != "no") or key[::2] == key[1::2]
    return label if is_code else key


Values: TypeAlias = np.ndarray | pd.Categorical | pd.arrays.BooleanArray


def read_values(block: RowBlock, column: int, rows: np.ndarray | None, typed: ColumnType) -> Values:
    """The values of these cells, missing where a cell is not of the type. Dates stay text."""
    read = block.read(column, rows)
    if typed.holds in (Holds.NUMBERS, Holds.NOTHING) and not typed.unit:
        return with_mark(read.numbers, read.flags, typed.mark)
    rows = np.arange(block.height) if rows is None else rows
    if typed.holds == Holds.DURATIONS:
        codes, texts = block.texts(column, rows[read.kinds == DATE])
        seconds = np.where((read.kinds == NUMBER) & (read.numbers == 0), 0.0, np.nan)
        seconds[read.kinds == DATE] = seconds_of(texts, typed.number_format)[codes]
        return as_timedeltas(seconds)
    if typed.unit:
        codes, texts = block.texts(column, rows[read.kinds == QUANTITY])
        return with_mark(*_without_unit(read, texts[codes], typed.unit)[1:], typed.mark)
    if typed.holds == Holds.LABELS:
        used = (read.kinds != EMPTY) & (read.kinds < ERROR)
    else:
        used = read.kinds == DATE if typed.holds == Holds.DATES else ~np.isin(read.kinds, MISSING)
    codes, texts = block.texts(column, rows[used])
    if typed.holds in (Holds.FLAGS, Holds.ANSWERS):
        texts = np.array(list(map(read_answer, texts)), object)
    elif typed.respelled or not "".join(texts).isascii():
        texts = np.array([typed.respelled.get(t, t) for t in map(_tidy, texts)], object)
    merged, labels = pd.factorize(texts)
    spread = np.full(len(rows), -1, np.int32)
    spread[used] = merged[codes]
    if typed.holds == Holds.FLAGS:
        flags = np.append(labels == "yes", False)[spread]
        return pd.arrays.BooleanArray(flags, spread < 0) if (spread < 0).any() else flags
    return pd.Categorical.from_codes(spread, pd.Index(labels, object), validate=False)
