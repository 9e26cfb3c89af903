"""Give the cells of one column a type, and say which of them do not belong to it."""

import unicodedata
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from mlepipe.tables.dates import read_dates
from mlepipe.tables.decimals import choose_mark, mixed_scales, with_mark
from mlepipe.tables.grid import Grid, cell_text, read_texts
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
    split_unit,
)

YES_NO = {"yes": "yes", "y": "yes", "true": "yes", "no": "no", "n": "no", "false": "no"}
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
_MISSING_CODES = (-99, -999, -9999, -99.9, -99.99, -999.9, -99999)
_MOST_CATEGORIES = 50


@dataclass
class Typed:
    """The values of a column. `used` is False for each cell that gave no value."""

    holds: str  # "numbers", "dates", "true/false values", "yes/no answers" or "labels"
    values: np.ndarray | pd.api.extensions.ExtensionArray
    used: np.ndarray
    notes: list[str] = field(default_factory=list)
    problem: str = ""
    mark: str = ""  # of numbers: the decimal mark, if known
    unit: str = ""  # of numbers: the unit typed after each
    spellings: dict[str, str] = field(default_factory=dict)  # of categories, by `label_key`

    def reason(self, kind: int) -> str:
        """Why a cell of this kind gave no value."""
        if kind == DATE and self.holds == "dates":
            return "not a valid date"
        return _REASONS[kind].format(self.holds)


def type_column(grid: Grid, rows: np.ndarray, column: int, nearby_mark: str = "") -> Typed:
    """Type the given rows of a column. `nearby_mark` is the decimal mark of its table."""
    cells, kinds, numbers, flags = (
        array[:, column][rows] for array in (grid.cells, grid.kinds, grid.numbers, grid.flags)
    )
    typed = _by_majority(cells, kinds, numbers, flags, nearby_mark)
    if (kinds == UNCALCULATED).any():
        typed.problem = (
            "its formulas were never calculated; open the file in Excel or LibreOffice, "
            "recalculate and save it"
        )
    return typed


def _by_majority(
    cells: np.ndarray, kinds: np.ndarray, numbers: np.ndarray, flags: np.ndarray, nearby_mark: str
) -> Typed:
    count = np.bincount(kinds, minlength=UNCALCULATED + 1)
    numeric = count[NUMBER] + count[QUANTITY]
    # A date that lost its format is a number, so a large minority of dates decides.
    if count[DATE] > count[TEXT] and 3 * count[DATE] > numeric:
        moments = read_dates(cells, kinds == DATE)
        return Typed("dates", moments, ~np.isnat(moments))
    if count[BOOLEAN] > count[TEXT] + numeric and (answers := _answers(cells, kinds)):
        return answers
    if count[QUANTITY] > max(count[NUMBER], count[TEXT]):
        return _quantities(cells, kinds, nearby_mark)
    if count[NUMBER] and not _are_keys(numbers[kinds == NUMBER], flags):
        words = count[TEXT] + count[BOOLEAN]
        # Many cells may hold the same word or two, such as "Undetermined".
        if numeric > words or (
            len(set(cells[kinds == TEXT])) <= 2 and len(set(numbers[kinds == NUMBER])) > 5
        ):
            return _numbers(cells, kinds, numbers, flags, nearby_mark)
    if not count[[TEXT, QUANTITY, MARKER, NUMBER, DATE, BOOLEAN]].any():
        return Typed("numbers", np.full(len(cells), np.nan), np.zeros(len(cells), bool))
    typed = _answers(cells, kinds) or _labels(cells, kinds)
    if typed.holds == "labels" and 5 * count[NUMBER] > count[TEXT] > 0:
        typed.notes.append(f"Read as labels: {count[NUMBER]} numbers stand among more text.")
    return typed


def _are_keys(numbers: np.ndarray, flags: np.ndarray) -> bool:
    return bool((flags & CODE).any() and ((numbers % 1 == 0) & (numbers >= 0)).all())


def _numbers(
    cells: np.ndarray, kinds: np.ndarray, numbers: np.ndarray, flags: np.ndarray, nearby_mark: str
) -> Typed:
    used = kinds == NUMBER
    typed = Typed("numbers", np.where(used, numbers, np.nan), used, mark=nearby_mark)
    if flags.any():
        spelled = cells[used], numbers[used], flags[used]
        typed.mark, typed.notes, typed.problem = choose_mark(*spelled, nearby_mark)
        typed.problem = typed.problem or mixed_scales(*spelled)
        typed.values = with_mark(np.asarray(typed.values), flags, typed.mark)
    if len(odd := cells[kinds == QUANTITY]):
        typed.notes.append(
            f"{len(odd)} of the values, such as '{cell_text(odd[0])}', are not plain numbers and "
            "were left out, which can bias the fit."
        )
    if not (numbers >= 0).any() and all(str(cell).lstrip().startswith("(") for cell in cells[used]):
        typed.notes.append(
            "Every value is in brackets and was read as negative, which standard errors are not."
        )
    lowest = np.fmin.reduce(numbers)
    if lowest in _MISSING_CODES and not (numbers[numbers > lowest] < lowest / 2).any():
        typed.notes.append(f"{lowest:g} was read as a number; clear it if it means 'missing'.")
    return typed


def without_unit(cells: np.ndarray, unit: str) -> np.ndarray:
    """The texts with `unit` taken off those that are a number in that unit."""
    parts = map(split_unit, cells)
    return np.array(
        [part[0] if part and part[1] == unit else c for c, part in zip(cells, parts, strict=True)],
        object,
    )


def _quantities(cells: np.ndarray, kinds: np.ndarray, nearby_mark: str) -> Typed:
    """Type a column where most cells are like "12 kg" or "<0.5"."""
    chosen = kinds == QUANTITY
    distinct = set(cells[chosen])
    units = sorted({part[1] for part in map(split_unit, distinct) if part})
    has_numbers = (kinds == NUMBER).any()
    if len(units) == 1:
        cells = cells.copy()
        cells[chosen] = without_unit(cells[chosen], units[0])
        chosen |= kinds == NUMBER
        kinds, numbers, flags = kinds.copy(), np.full(len(cells), np.nan), np.zeros_like(kinds)
        texts = np.array([cell_text(cell) for cell in cells[chosen]], object)
        kinds[chosen], numbers[chosen], flags[chosen] = read_texts(texts)
        if (kinds == NUMBER).any():
            typed = _numbers(cells, kinds, numbers, flags, nearby_mark)
            typed.unit = units[0]
            also = ", also those typed without it" if has_numbers else ""
            typed.notes.append(f"The values were read as numbers in the unit '{units[0]}'{also}.")
            return typed
    typed = _labels(cells, kinds)
    if len(units) > 1 and 2 * len(distinct) > chosen.sum():
        typed.problem = f"values in different units ({', '.join(units[:5])}); convert them to one"
    elif len(set(cells[kinds == NUMBER])) > 3:
        example = cell_text(cells[kinds == QUANTITY][0])
        typed.problem = f"most values are not plain numbers, such as '{example}'"
    return typed


def _spellings(cells: np.ndarray, used: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """A code for each used cell, and the tidied text of each code."""
    texts = cells[used]
    # Without this, TRUE and 1.0 would share a code.
    if pd.api.types.infer_dtype(texts) != "string":
        texts = np.array([cell_text(cell) for cell in texts], object)
    codes, distinct = pd.factorize(texts)
    return codes, list(map(tidy_label, distinct))


def tidy_label(text: str) -> str:
    """One spelling for labels that differ only in spaces, or in how accents are encoded."""
    return unicodedata.normalize("NFC", " ".join(text.replace("\0", "").split()))


def _spread(labels: list[str], codes: np.ndarray, used: np.ndarray) -> np.ndarray:
    values = np.full(len(used), None, object)
    values[used] = np.array(labels, object)[codes]
    return values


def _answers(cells: np.ndarray, kinds: np.ndarray) -> Typed | None:
    """Type a column of yes/no or TRUE/FALSE; None if it holds anything else."""
    used = ~np.isin(kinds, (EMPTY, MARKER, ERROR, UNCALCULATED))
    if not used.any() or cell_text(cells[used.argmax()]).lower() not in YES_NO:
        return None
    codes, spellings = _spellings(cells, used)
    answers = [YES_NO.get(text.lower().removesuffix("."), "") for text in spellings]
    # A lone N may as well be North.
    if not all(answers) or spellings in (["N"], ["Y"]):
        return None
    values = _spread(answers, codes, used)
    if (kinds[used] == BOOLEAN).all():
        return Typed("true/false values", pd.arrays.BooleanArray(values == "yes", ~used), used)
    return Typed("yes/no answers", values, used)


def _labels(cells: np.ndarray, kinds: np.ndarray) -> Typed:
    used = (kinds != EMPTY) & (kinds < ERROR)
    codes, labels = _spellings(cells, used)
    typed = Typed("labels", np.empty(0), used)
    # Among many labels, such as keys, two that differ in case are different things.
    if len(labels) <= _MOST_CATEGORIES and len(labels) < len(codes):
        for code in np.argsort(-np.bincount(codes), kind="stable"):
            typed.spellings.setdefault(label_key(labels[code]), labels[code])
        merged = {label: typed.spellings[label_key(label)] for label in labels}
        if changes := [f"'{old}' as '{new}'" for old, new in merged.items() if old != new]:
            typed.notes.append(f"Other spellings of a label were counted: {', '.join(changes)}.")
        labels = [merged[label] for label in labels]
        if len(set(map(str.casefold, labels))) < len(set(labels)):
            typed.notes.append("Short labels that differ only in case were kept apart.")
    typed.values = _spread(labels, codes, used)
    return typed


def label_key(label: str) -> str:
    """What the spellings of a category share: "North", "NORTH" and "north." have one key."""
    key = unicodedata.normalize("NFKC", label).casefold().removesuffix(".")
    # In short codes and in genotypes (Aa, AaBB), case carries meaning.
    is_code = (len(key) < 3 and key != "no") or key[::2] == key[1::2]
    return label if is_code else key
