"""Text such as "<0.5", "460+", "4 or more" and "10-20". The words stand in `words.toml`."""

import re
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from mlepipe.tables.decimals import Problem, choose_mark, mixed_scales, settle_mark, with_mark
from mlepipe.tables.grid import CellValues, read_texts
from mlepipe.tables.ranges import RangeCells
from mlepipe.tables.spelling import (
    COMMA,
    CURRENCY,
    EMPTY,
    LONE_COMMA,
    LONE_POINT,
    MARKER,
    NUMBER,
    POINT,
    QUANTITY,
    TEXT,
    fold,
)
from mlepipe.tables.words import PHRASES

NEITHER = "is neither a number nor a range such as <0.5, 10-20 or 460+"
_END = (
    rf"[-+]?(?:(?:{CURRENCY.pattern}) ?-?)?[.,]?[0-9](?:[0-9.,' ]*[0-9])?(?:[eE][-+]?[0-9]+)?"
    rf"(?: ?(?:%|{CURRENCY.pattern}))?"
)
_MONTH_AND_YEAR = re.compile(r"0[1-9]-[0-9]{4}")


@cache
def _forms() -> list[re.Pattern[str]]:
    def one_of(name: str) -> str:
        return f"(?i:{'|'.join(map(re.escape, PHRASES[name]))})"

    lower, upper = f"(?P<lower>{_END})", f"(?P<upper>{_END})"
    above, below = f"(?P<above>{one_of('above')})", f"(?P<below>{one_of('below')})"
    limit = f"(?:the )?{one_of('limit_name')}"
    nondetect = f"{one_of('below')} ?{limit}|{one_of('nondetect_cell')}"
    start, stop = f"(?:{above}|{one_of('at_least')})", f"(?:{below}|{one_of('at_most')})"
    forms = (
        f"{stop} ?{upper}(?: ?UJ?)?",
        rf"(?:{nondetect})[ :=(\[]*{stop}? ?{upper}[)\]]?",
        rf"{stop} ?{upper} ?\(?(?:{limit}|{one_of('nondetect_cell')})\)?",
        f"{upper} ?UJ?",
        f"(?P<estimate>{_END}) J",
        f"{start} ?{lower}",
        f"(?:{start}|{one_of('from')})? ?{lower} ?{one_of('to')} ?{stop}? ?{upper}",
        f"{lower} ?{one_of('or_more')}",
        f"{upper} ?{one_of('or_less')}",
        f"(?P<nondetect>{nondetect})",
    )
    return list(map(re.compile, forms))


def _split(text: str) -> tuple[str, str, bool, bool]:
    """The text of each end, or "", and whether each is strict. ND has just a strict upper end."""
    text = " ".join(fold(text).removeprefix("'").split())
    for form in () if _MONTH_AND_YEAR.fullmatch(text) else _forms():
        if match := form.fullmatch(text):
            part = match.groupdict("").get
            lower, upper = (part(end, part("estimate", "")) for end in ("lower", "upper"))
            return lower, upper, bool(part("above")), bool(part("below") or part("nondetect"))
    return "", "", False, False


class TypedRanges(NamedTuple):
    """Texts as their two ends, before the decimal mark is known. Arrays have a row for each end."""

    texts: np.ndarray
    ends: CellValues
    is_strict: np.ndarray
    is_number: np.ndarray
    is_range: np.ndarray
    lacks_limit: np.ndarray  # ND, <LOQ

    @classmethod
    def of(cls, texts: np.ndarray, decimal: str | None = None) -> "TypedRanges":
        """`decimal` is the mark that the user has named."""
        whole = read_texts(texts)
        ends = CellValues(*(np.array([array, array]) for array in whole))
        is_strict, is_range = np.zeros((2, len(texts)), bool), np.zeros(len(texts), bool)
        if len(worded := np.flatnonzero(np.isin(whole[0], (TEXT, QUANTITY, MARKER)))):
            parts = np.array(list(map(_split, texts[worded])), object).T
            codes, distinct = pd.factorize(parts[:2].ravel())
            own = CellValues(*(array[codes].reshape(2, -1) for array in read_texts(distinct)))
            settle_mark(own, decimal)
            is_strict[:, worded] = parts[2:]
            _settle_by_order(own)
            is_range[worded] = (
                np.isin(own.kinds, (EMPTY, NUMBER)).all(axis=0)
                & own.kinds.any(axis=0)
                & ~(
                    _is_empty(own.numbers, is_strict[:, worded])
                    & _is_empty(with_mark(own.numbers, own.flags, ","), is_strict[:, worded])
                )
            )
            for array, values in zip(ends, own, strict=True):
                array[:, worded] = values
        settle_mark(ends, decimal)
        lacks_limit = is_strict[1] & (ends.kinds[1] == EMPTY)
        return cls(texts, ends, is_strict, whole[0] == NUMBER, is_range, lacks_limit)

    def read(self, mark: str) -> tuple[RangeCells, np.ndarray]:
        """The ranges, and which of the texts are neither a number nor a range."""
        ends = with_mark(self.ends.numbers, self.ends.flags, mark)
        is_read = (
            self.is_number | self.lacks_limit | (self.is_range & ~_is_empty(ends, self.is_strict))
        )
        return RangeCells(np.where(is_read, ends, np.nan), self.is_strict & is_read), ~is_read

    def numbers(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Of every number in the texts, in their order: its cell, its value and its flags."""
        is_typed = (self.ends.kinds == NUMBER) & [self.is_number | self.is_range, self.is_range]
        rows, sides = np.nonzero(is_typed.T)
        return self.texts[rows], self.ends.numbers[sides, rows], self.ends.flags[sides, rows]

    def holds_ranges(self, among_numbers: bool = False) -> bool | None:
        """Whether these are ranges, perhaps among numbers. None if all are numbers, or all ND."""
        is_read = self.is_number | self.is_range | self.lacks_limit
        is_open = self.is_number.all() or (self.lacks_limit.all() and not among_numbers)
        return None if is_open else bool(is_read.all())


def are_ranges(texts: np.ndarray) -> np.ndarray:
    return TypedRanges.of(texts).is_range if len(texts) else np.zeros(0, bool)


def is_range(text: str) -> bool:
    return any(_split(text)) and bool(are_ranges(np.array([text], object))[0])


def is_inexact(text: str) -> bool:
    """Whether it is a range, or a non-detect that gives no limit."""
    return _split(text) == ("", "", False, True) or is_range(text)


def _is_empty(ends: np.ndarray, is_strict: np.ndarray) -> np.ndarray:
    return np.asarray((ends[0] > ends[1]) | ((ends[0] == ends[1]) & is_strict.any(axis=0)))


def _settle_by_order(ends: CellValues) -> None:
    """In 500-1,000 the comma can only be a thousands mark."""
    follows_hundreds = (ends.numbers[0] >= 100) & (ends.flags[0] & (POINT | COMMA) == 0)
    follows_hundreds &= ends.flags[0] & (LONE_POINT | LONE_COMMA) == 0
    is_reversed = ends.numbers[0] > np.fmin(ends.numbers[1], with_mark(*ends[1:], ",")[1])
    for lone, mark in ((LONE_COMMA, "."), (LONE_POINT, ",")):
        rows = np.flatnonzero(follows_hundreds & is_reversed & (ends.flags[1] & lone > 0))
        upper = CellValues(*(array[1, rows] for array in ends))
        settle_mark(upper, mark)
        ends.numbers[1, rows], ends.flags[1, rows] = upper.numbers, upper.flags


def choose_one_mark(
    cells: np.ndarray, numbers: np.ndarray, flags: np.ndarray, nearby: str
) -> tuple[str, list[str], Problem]:
    """As `choose_mark`, but all the numbers must share their decimal mark, and their scale."""
    proofs = [np.flatnonzero(flags & proof)[:1] for proof in (POINT, COMMA)]
    if all(map(len, proofs)):
        first, second = cells[np.sort(np.concatenate(proofs))]
        why = f"{second} and {first} have different decimal marks; write them one way"
        return ".", [], Problem(why, second)
    mark, notes, problem = choose_mark(cells, numbers, flags, nearby)
    return mark, notes, problem if problem.why else mixed_scales(cells, numbers, flags)
