"""The numbers of one column: its decimal mark, and the ways it can be ambiguous."""

import numpy as np

from mlepipe.tables.grid import cell_text
from mlepipe.tables.spelling import (
    COMMA,
    CURRENCY,
    LONE_COMMA,
    LONE_POINT,
    MONEY,
    PERCENT,
    POINT,
)

_LONE = LONE_POINT | LONE_COMMA


def proven_mark(flags: np.ndarray) -> str:
    """The decimal mark that these cells prove, or "" if they prove none or both."""
    seen = int(np.bitwise_or.reduce(flags, axis=None)) & (POINT | COMMA)
    return {POINT: ".", COMMA: ","}.get(seen, "")


def with_mark(numbers: np.ndarray, flags: np.ndarray, mark: str) -> np.ndarray:
    """The numbers with 1.234 and 1,234 read by the given decimal mark."""
    if mark != ",":
        return numbers
    numbers = numbers.copy()
    # Rounding undoes the binary error of 1.001 * 1000; a percentage keeps two decimals.
    numbers[flags & LONE_POINT != 0] = np.round(numbers[flags & LONE_POINT != 0] * 1000, 2)
    numbers[flags & LONE_COMMA != 0] /= 1000
    return numbers


def choose_mark(
    cells: np.ndarray, numbers: np.ndarray, flags: np.ndarray, nearby_mark: str
) -> tuple[str, list[str], str]:
    """Return the decimal mark of a column's number cells, notes, and a problem or "".

    `nearby_mark` is the mark that the rest of the table proves.
    """
    seen = int(np.bitwise_or.reduce(flags))
    own = proven_mark(flags)
    mixed = bool(seen & POINT and seen & COMMA)
    if own or not seen & _LONE:
        notes = ["Both points and commas were read as decimal marks."] if mixed else []
        odd = flags & (LONE_COMMA if own == "." else LONE_POINT) != 0
        # One 1,234 typed among values near 1.2 is more likely a slip than a thousand.
        if odd.any():
            sizes = np.abs(with_mark(numbers, flags, own))
            if sizes[odd].min() > 100 * sizes[~odd].max():
                return own, notes, _ambiguous(cells[odd][0])
        return own or nearby_mark, notes, ""
    lone = flags & _LONE != 0
    example = cell_text(cells[lone][0])
    if mixed or seen & _LONE == _LONE:
        return "", [], _ambiguous(example)
    typed = "," if seen & LONE_COMMA else "."
    others = np.abs(numbers[~lone])
    # 987 beside 1,234: only the values of a thousand or more carry the mark.
    grouped = bool(((others >= 100) & (others < 1000)).any())
    if nearby_mark:
        if nearby_mark == typed == ".":
            return ".", [], ""
        if not (nearby_mark == typed and grouped):
            meaning = "the decimal mark" if nearby_mark == typed else "a thousands mark"
            note = f"{example} is ambiguous alone; as in the other columns, '{typed}' is {meaning}."
            return nearby_mark, [note], ""
    elif typed == ".":
        if not (grouped and np.abs(numbers[lone]).min() < 10):
            return ".", [], ""
    elif grouped and others.max() < 1000 and lone.sum() >= 3 and (others % 1 == 0).all():
        return ".", [f"{example} is ambiguous alone; the comma was read as a thousands mark."], ""
    return "", [], _ambiguous(example)


def _ambiguous(cell: object) -> str:
    return (
        f"ambiguous numbers: the mark in {cell_text(cell)} may be a decimal mark or a thousands "
        "mark; store them as numbers, or write them without thousands marks"
    )


def mixed_scales(cells: np.ndarray, numbers: np.ndarray, flags: np.ndarray) -> str:
    """Why these numbers are not on one scale, or ""."""
    percent = flags & PERCENT != 0
    if percent.any() and not percent.all():
        bare = np.abs(numbers[~percent])
        if bare.max() > max(1, 10 * np.abs(numbers[percent]).max()):
            return (
                f"ambiguous numbers: {cell_text(cells[percent][0])} has a percent sign and "
                f"{cell_text(cells[~percent][bare.argmax()])} has none; write them all one way"
            )
    currencies = sorted(set(CURRENCY.findall("\n".join(cells[flags & MONEY != 0]))))
    if len(currencies) > 1:
        return f"amounts in different currencies ({', '.join(currencies)}); convert them to one"
    return ""
