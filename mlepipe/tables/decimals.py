"""The numbers of one column: its decimal mark, and the ways it can be ambiguous."""

import re
from typing import NamedTuple

import numpy as np

from mlepipe.tables.grid import CellValues, Grid, cell_text
from mlepipe.tables.spelling import (
    COMMA,
    CURRENCY,
    LONE_COMMA,
    LONE_POINT,
    MONEY,
    PERCENT,
    POINT,
)
from mlepipe.tables.thresholds import PERCENT_RATIO, SLIP_RATIO

_LONE = LONE_POINT | LONE_COMMA
UNSETTLED = "?"
_TIME_OR_DAY = re.compile(r"[0-3]?[0-9]\.[0-5][0-9]")
# Commas separate fields only where they are no decimal marks. Semicolons are used with either.
_MARK_OF_SEPARATOR = {",": ".", ";": UNSETTLED}


class Problem(NamedTuple):
    """Why a column must not be fitted, and a cell that shows it."""

    why: str = ""
    cell: str = ""


def _proven_mark(flags: np.ndarray) -> str:
    """The decimal mark that these cells prove, or "" if they prove none or both."""
    seen = int(np.bitwise_or.reduce(flags, axis=None)) & (POINT | COMMA)
    return {POINT: ".", COMMA: ","}.get(seen, "")


def nearby_mark(head: Grid) -> str:
    """What a table's first rows, or else its separator, say of the decimal mark."""
    flags = np.bitwise_or.reduce(head.flags, axis=0)
    for column in np.flatnonzero(flags & POINT).tolist():
        # Where the decimal mark is a comma, 9.30 is a time and 24.12 a day.
        proofs = head.cells[head.flags[:, column] & POINT > 0, column]
        flags[column] *= not all(_TIME_OR_DAY.fullmatch(cell_text(cell)) for cell in proofs)
    return _proven_mark(flags) or _MARK_OF_SEPARATOR.get(head.separator, "")


def with_mark(numbers: np.ndarray, flags: np.ndarray, mark: str) -> np.ndarray:
    """The numbers with 1.234 and 1,234 read by the given decimal mark."""
    if mark != ",":
        return numbers
    numbers = numbers.copy()
    # Rounding undoes the binary error of 1.001 * 1000; a percentage keeps two decimals.
    numbers[flags & LONE_POINT != 0] = np.round(numbers[flags & LONE_POINT != 0] * 1000, 2)
    numbers[flags & LONE_COMMA != 0] /= 1000
    return numbers


def settle_mark(cells: CellValues | Grid, mark: str | None) -> None:
    """Read 1.234 and 1,234 by the mark that the user has named, so that they are in no doubt."""
    if mark:
        cells.numbers[...] = with_mark(cells.numbers, cells.flags, mark)
        is_lone = cells.flags & _LONE != 0
        cells.flags[is_lone] = cells.flags[is_lone] & (255 - _LONE) | (
            POINT if mark == "." else COMMA
        )


def choose_mark(
    cells: np.ndarray, numbers: np.ndarray, flags: np.ndarray, nearby: str
) -> tuple[str, list[str], Problem]:
    """Return the decimal mark of a column's number cells, notes, and a problem.

    The mark is a point wherever it makes no difference.
    """
    seen, own, lone = int(np.bitwise_or.reduce(flags)), _proven_mark(flags), flags & _LONE != 0
    is_mixed = bool(seen & POINT and seen & COMMA)
    if not lone.any():
        return ".", ["Both points and commas were read as decimal marks."] * is_mixed, Problem()
    typed, first = "," if flags[lone][0] & LONE_COMMA else ".", cell_text(cells[lone][0])
    grouped = flags & (LONE_POINT if (own or typed) == "," else LONE_COMMA) != 0
    if is_mixed or (seen & _LONE == _LONE and not own):
        return ".", [], ambiguous_mark(cells[grouped if grouped.any() else lone][0])
    if own:
        # One 1,234 among values near 1.2, or among others with three decimals, may be a slip.
        sizes = np.abs(with_mark(numbers, flags, own))
        is_far = grouped.any() and sizes[grouped].min() > SLIP_RATIO * sizes[~grouped].max()
        is_slip = is_far or seen & _LONE == _LONE
        return own, [], ambiguous_mark(cells[grouped][0]) if is_slip else Problem()
    # 987 beside 1,234: only the values of a thousand or more carry the mark.
    has_hundreds = 100 <= np.abs(numbers[~lone]).max(initial=0) < 1000
    if nearby == typed == ".":
        return ".", [], Problem()
    if nearby in (".", ",") and not (nearby == typed and has_hundreds):
        meaning = "the decimal mark" if nearby == typed else "a thousands mark"
        note = f"{first} is ambiguous alone; going by the rest of the file, '{typed}' is {meaning}."
        return nearby, [note], Problem()
    if not nearby and typed == "." and not (has_hundreds and np.abs(numbers[lone]).min() < 10):
        return ".", [], Problem()
    if not nearby and typed == "," and has_hundreds and (numbers % 1 == 0).all():
        note = f"{first} is ambiguous alone; the comma was read as a thousands mark."
        return ".", [note], Problem()
    return ".", [], ambiguous_mark(first)


def ambiguous_mark(cell: object) -> Problem:
    return Problem(
        f"ambiguous numbers: the mark in {cell_text(cell)} may be a decimal mark or a thousands "
        "mark; name the decimal mark with --decimal",
        cell_text(cell),
    )


def mixed_scales(cells: np.ndarray, numbers: np.ndarray, flags: np.ndarray) -> Problem:
    """Why these numbers are not on one scale, if they are not."""
    percent = flags & PERCENT != 0
    if percent.any() and not percent.all():
        bare, largest = np.abs(numbers[~percent]), np.abs(numbers[percent]).max()
        if bare.max() > PERCENT_RATIO * largest or bare.max() > 1 >= largest:
            cell = cell_text(cells[~percent][bare.argmax()])
            return Problem(
                f"ambiguous numbers: {cell_text(cells[percent][0])} has a percent sign and "
                f"{cell} has none; write them all one way",
                cell,
            )
    amounts = cells[flags & MONEY != 0]
    currencies = list(dict.fromkeys(CURRENCY.findall("\n".join(amounts))))
    if len(currencies) > 1:
        named = ", ".join(sorted(currencies))
        why = f"amounts in different currencies ({named}); convert them to one"
        return Problem(why, next(cell for cell in amounts if currencies[1] in cell))
    return Problem()


def scale_of(cells: np.ndarray, flags: np.ndarray) -> str:
    """The currency of a column that is on one scale, or %, or ""."""
    if (flags & MONEY).any():
        return "".join(CURRENCY.findall(cells[(flags & MONEY).argmax()])[:1])
    return "%" * bool((flags & PERCENT).any())
