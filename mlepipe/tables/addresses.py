"""Cell addresses such as B2:D11, to and from 0-based places."""

import re
from typing import NamedTuple

import numpy as np

from mlepipe.tables.grid import Grid
from mlepipe.xlsx.letters import column_letters, column_number

_CORNER = r"([A-Z]{1,3})?([1-9][0-9]{0,14})?"
_RANGE = re.compile(rf"{_CORNER}(?::{_CORNER})?")
UNBOUNDED = 1 << 62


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


def parse_range(text: str) -> Box | None:
    """Read B2:D11, $B$2:$D$11, B2, B:D or 2:11; None for anything else."""
    match = _RANGE.fullmatch(text.replace("$", "").replace(" ", "").upper())
    if not match:
        return None
    first, last = match.group(1, 2), match.group(3, 4) if ":" in text else match.group(1, 2)
    if not any(first) or not any(last) or (":" not in text and not all(first)):
        return None
    top, bottom = sorted((int(first[1] or 1), int(last[1] or UNBOUNDED)))
    left, right = sorted((column_number(first[0] or "A"), column_number(last[0] or "ZZZZZZ")))
    return Box(top - 1, bottom, left - 1, right)


class Selection(NamedTuple):
    """The cells that a user names: a box, and its runs of rows as starts and stops in turn."""

    box: Box
    areas: np.ndarray


def parse_selection(text: str) -> Selection | None:
    """Read a range, or several over the same columns with commas between: A1:F20,A22:F200."""
    parsed = [parse_range(part) for part in text.split(",")]
    boxes = sorted(box for box in parsed if box)
    if len(boxes) < len(parsed) or len({(box.left, box.right) for box in boxes}) > 1:
        return None
    areas = np.array([(box.top, box.bottom) for box in boxes]).ravel()
    if (np.diff(areas) < 0).any():
        return None
    return Selection(boxes[0]._replace(bottom=boxes[-1].bottom), areas)
