"""Turn a column that polars read into the type that its sample was given."""

import math

import numpy as np
import polars as pl

from mlepipe.tables.columns import YES_NO, Typed, label_key, tidy_label, without_unit
from mlepipe.tables.decimals import choose_mark, with_mark
from mlepipe.tables.grid import read_texts
from mlepipe.tables.spelling import EMPTY, ERROR, MARKER, NUMBER, PERCENT

_MISSING = (EMPTY, MARKER, ERROR)
# Anything but single spaces between printable ASCII characters.
_UNTIDY = r"^ | $|  |[^ -~]|^#|^$"
_NO_DATE = r"^\D|\s$"


class BadValue(Exception):
    """A cell that its column cannot hold, by its place in the batch."""

    def __init__(self, place: int, why: str) -> None:
        super().__init__(place, why)
        self.place, self.why = place, why


def convert(texts: pl.Series, typed: Typed) -> pl.Series:
    """Raises BadValue. Floats that polars parsed itself pass, but for its NaN and infinities."""
    if texts.dtype == pl.Float64:
        if math.isfinite(texts.sum()):
            return texts
        if len(bad := texts.is_infinite().arg_true()):
            raise BadValue(bad[0], "is not a finite number")
        return texts.fill_nan(None)
    if typed.holds == "numbers":
        return _numbers(texts, typed)
    if known := typed.spellings:
        distinct = texts.filter(~texts.is_in(list(known.values()))).unique().to_numpy()
        labels = [known.get(label_key(label), label) for label in map(tidy_label, distinct)]
        return _replaced(texts, distinct, labels, (EMPTY, ERROR))
    if typed.holds in ("labels", "dates"):
        odd = texts.filter(texts.str.contains(_UNTIDY if typed.holds == "labels" else _NO_DATE))
        distinct = odd.drop_nulls().unique().to_numpy()
        missing = _MISSING if typed.holds == "dates" else (EMPTY, ERROR)
        return _replaced(texts, distinct, [tidy_label(text) for text in distinct], missing)
    distinct = texts.drop_nulls().unique().to_numpy()
    labels = [YES_NO.get(label.lower(), label) for label in map(tidy_label, distinct)]
    answers = _replaced(texts, distinct, labels, _MISSING)
    if typed.holds == "yes/no answers":
        return answers
    if len(bad := (~answers.is_in(["yes", "no"])).arg_true()):
        raise BadValue(bad[0], "is neither TRUE nor FALSE")
    return answers == "yes"


def _replaced(
    texts: pl.Series, distinct: np.ndarray, labels: list[str], missing: tuple[int, ...]
) -> pl.Series:
    if not len(distinct):
        return texts
    is_missing = np.isin(read_texts(distinct)[0], missing)
    new = [None if gone else label for gone, label in zip(is_missing, labels, strict=True)]
    return texts.replace(distinct.tolist(), pl.Series(new, dtype=pl.String))


def _numbers(texts: pl.Series, typed: Typed) -> pl.Series:
    """polars reads the plain numbers; the rest, once each, go through the rules for a cell."""
    plain = texts
    if typed.mark == ",":
        plain = texts.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
    numbers = plain.cast(pl.Float64, strict=False)
    places = (~numbers.is_finite().fill_null(False) & texts.is_not_null()).arg_true()
    if not len(places):
        return numbers
    odd = texts.gather(places)
    distinct = odd.unique(maintain_order=True)
    cells = distinct.to_numpy()
    kinds, values, flags = read_texts(without_unit(cells, typed.unit) if typed.unit else cells)

    def reject(chosen: np.ndarray, why: str) -> None:
        if chosen.any():
            raise BadValue(places[(odd == cells[chosen.argmax()]).arg_true()[0]], why)

    is_number = kinds == NUMBER
    reject(~is_number & ~np.isin(kinds, _MISSING), "is not a number")
    known = np.asarray(typed.values)[typed.used]
    if np.abs(known).max(initial=0) > 10 * np.abs(values[flags & PERCENT != 0]).max(initial=0.1):
        reject(flags & PERCENT != 0, "has a percent sign, and the numbers above have none")
    if not typed.mark and is_number.any():
        typed.mark, _, problem = choose_mark(
            np.append(cells[is_number], known),
            np.append(values[is_number], known),
            np.append(flags[is_number], np.zeros(len(known), np.uint8)),
            "",
        )
        reject((flags != 0) & bool(problem), "is ambiguous: its mark may be decimal or thousands")
    read = pl.Series(with_mark(values, flags, typed.mark), nan_to_null=True)
    return numbers.scatter(places, odd.replace_strict(distinct, read, return_dtype=pl.Float64))
