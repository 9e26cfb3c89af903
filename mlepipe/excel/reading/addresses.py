"""Cell addresses such as B2:D11, to and from 0-based places."""

import re
from typing import NamedTuple

from mlepipe.tables.grid import Grid, column_letters

_CORNER = r"([A-Z]{1,3})?([1-9][0-9]{0,8})?"
_RANGE = re.compile(rf"{_CORNER}(?::{_CORNER})?")
_UNBOUNDED = 1 << 31


class Box(NamedTuple):
    """A rectangle on a sheet, 0-based, ends excluded."""

    top: int
    bottom: int
    left: int
    right: int

    def __str__(self) -> str:
        return f"{address(self.top, self.left)}:{address(self.bottom - 1, self.right - 1)}"

    def within(self, grid: Grid) -> Grid:
        """The part of the grid that lies in this box."""
        rows = (max(row - grid.top, 0) for row in (self.top, self.bottom))
        columns = (max(column - grid.left, 0) for column in (self.left, self.right))
        return grid.part(*rows, *columns)


def address(row: int, column: int) -> str:
    return f"{column_letters(column)}{row + 1}"


def column_number(letters: str) -> int:
    """1 for A, 27 for AA."""
    return sum((ord(c) - 64) * 26**place for place, c in enumerate(reversed(letters.upper())))


def parse_range(text: str) -> Box | None:
    """Read B2:D11, $B$2:$D$11, B2, B:D or 2:11; None for anything else."""
    match = _RANGE.fullmatch(text.replace("$", "").replace(" ", "").upper())
    if not match:
        return None
    first, last = match.group(1, 2), match.group(3, 4) if ":" in text else match.group(1, 2)
    if not any(first) or not any(last) or (":" not in text and not all(first)):
        return None
    top, bottom = sorted((int(first[1] or 1), int(last[1] or _UNBOUNDED)))
    left, right = sorted((column_number(first[0] or "A"), column_number(last[0] or "ZZZZZZ")))
    return Box(top - 1, bottom, left - 1, right)
