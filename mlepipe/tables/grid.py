"""A rectangle of cells, with the kind and the number of each held in arrays."""

import datetime
import itertools
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Protocol, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mlepipe.tables.spelling import (
    BOOLEAN,
    COMMA,
    DATE,
    EMPTY,
    ERROR,
    NUMBER,
    QUANTITY,
    TEXT,
    read_text,
)

_KIND_OF_TYPE: dict[type, int] = defaultdict(
    lambda: ERROR,
    {type(None): EMPTY, str: TEXT, float: NUMBER, int: NUMBER, bool: BOOLEAN},
)
_KIND_OF_TYPE.update(
    dict.fromkeys((datetime.date, datetime.datetime, datetime.time, datetime.timedelta), DATE)
)
SHAPE = bytes.maketrans(b"0123456789\1", b"11111111110")
_PLAIN = re.compile(r"-?[0-9]+(?:[.,][0-9]+)?(?:[eE][-+]?[0-9]{1,2})?")
_BLOCK = 100_000
MAX_CELLS = 12_000_000


class CellValues(NamedTuple):
    """Of one column."""

    kinds: np.ndarray
    numbers: np.ndarray
    flags: np.ndarray


class RowBlock(Protocol):
    """Consecutive rows of a table: a `Grid`, or records that are read only as far as asked."""

    @property
    def top(self) -> int: ...

    @property
    def height(self) -> int: ...

    @property
    def lengths(self) -> np.ndarray | None:
        """Of a CSV file: how many fields each record has, from the block's first column on."""

    @property
    def present(self) -> np.ndarray:
        """By column and row: whether the cell is filled."""

    def read(self, column: int, rows: np.ndarray | None = None) -> CellValues: ...

    def texts(self, column: int, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A code for each of these cells, and the `cell_text` of each code."""

    def may_be_label(self, column: int) -> np.ndarray:
        """True at least for each cell to which `read_label` gives a label."""

    def may_be_words(self, column: int) -> np.ndarray:
        """True at least for each cell of text that starts or ends with a letter."""

    def take(self, rows: np.ndarray) -> "Grid": ...


@dataclass(frozen=True, eq=False)
class Grid:
    """Cells with their kinds, numbers and spelling flags (see `spelling`).

    `top` and `left` are the 0-based place of the first cell on its sheet. `merges` has a row
    (top, left, bottom, right) for each merged range: places on the sheet, ends excluded.
    """

    cells: np.ndarray
    kinds: np.ndarray
    numbers: np.ndarray
    flags: np.ndarray
    merges: np.ndarray
    top: int = 0
    left: int = 0
    lengths: np.ndarray | None = None
    separator: str = ""  # of a CSV file

    @classmethod
    def from_rows(cls, rows: Sequence[Sequence[object]]) -> Self:
        """Classify rows of Python values. Short rows are padded with empty cells."""
        width = max(map(len, rows), default=0)
        if min(map(len, rows), default=0) < width:
            rows = [[*row, *[None] * (width - len(row))] for row in rows]
        cells = np.fromiter(itertools.chain.from_iterable(rows), object, len(rows) * width)
        kinds = np.frombuffer(bytearray(map(_KIND_OF_TYPE.__getitem__, map(type, cells))), np.uint8)
        numbers = np.full(len(cells), np.nan)
        np.copyto(numbers, cells, casting="unsafe", where=kinds == NUMBER)
        kinds[(kinds == NUMBER) & ~np.isfinite(numbers)] = ERROR
        flags = np.zeros(len(cells), np.uint8)
        texts = np.flatnonzero(kinds == TEXT)
        for start in range(0, len(texts), _BLOCK):
            block = texts[start : start + _BLOCK]
            kinds[block], numbers[block], flags[block] = read_texts(cells[block])
        shape = len(rows), width
        arrays = cells.reshape(shape), kinds.reshape(shape), numbers.reshape(shape)
        return cls(*arrays, flags.reshape(shape), np.empty((0, 4), int))

    @property
    def height(self) -> int:
        return self.kinds.shape[0]

    @property
    def width(self) -> int:
        return self.kinds.shape[1]

    @property
    def filled(self) -> np.ndarray:
        """How many cells of each row are not empty."""
        return np.asarray(np.count_nonzero(self.kinds, axis=1))

    def part(
        self, top: int = 0, bottom: int | None = None, left: int = 0, right: int | None = None
    ) -> Self:
        """A view of some rows and columns, ends excluded."""
        window = np.s_[top:bottom, left:right]
        return replace(
            self,
            cells=self.cells[window],
            kinds=self.kinds[window],
            numbers=self.numbers[window],
            flags=self.flags[window],
            top=self.top + top,
            left=self.left + left,
            lengths=None if self.lengths is None else self.lengths[top:bottom] - left,
        )

    def take(self, rows: np.ndarray) -> "Grid":
        """A copy of some rows, without their place on the sheet."""
        arrays = self.cells[rows], self.kinds[rows], self.numbers[rows], self.flags[rows]
        return Grid(
            *arrays, self.merges[:0], lengths=None if self.lengths is None else self.lengths[rows]
        )

    @classmethod
    def stacked(cls, grids: Sequence["Grid"]) -> Self:
        """Grids one under the other, as wide as the widest."""
        shape = sum(grid.height for grid in grids), max(grid.width for grid in grids)
        kinds, flags = np.zeros((2, *shape), np.uint8)
        whole = cls(
            np.empty(shape, object), kinds, np.full(shape, np.nan), flags, grids[0].merges[:0]
        )
        top = 0
        for grid in grids:
            for name in ("cells", "kinds", "numbers", "flags"):
                getattr(whole, name)[top : top + grid.height, : grid.width] = getattr(grid, name)
            top += grid.height
        lengths = [grid.lengths for grid in grids if grid.lengths is not None]
        return replace(whole, lengths=np.concatenate(lengths) if lengths else None)

    @cached_property
    def present(self) -> np.ndarray:
        return np.ascontiguousarray(self.kinds.T) != EMPTY

    def read(self, column: int, rows: np.ndarray | None = None) -> CellValues:
        chosen = slice(None) if rows is None else rows
        return CellValues(
            *(array[:, column][chosen] for array in (self.kinds, self.numbers, self.flags))
        )

    def texts(self, column: int, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        cells = self.cells[:, column][rows]
        # Without this, TRUE and 1.0 would share a code.
        if len(cells) and pd.api.types.infer_dtype(cells, skipna=False) != "string":
            cells = np.array(["" if cell is None else cell_text(cell) for cell in cells], object)
        codes, distinct = pd.factorize(cells)
        return codes, np.array(list(map(cell_text, distinct)), object)

    def may_be_label(self, column: int) -> np.ndarray:
        return np.isin(self.kinds[:, column], (TEXT, QUANTITY))

    may_be_words = may_be_label

    def trimmed(self) -> Self:
        """The view without empty rows and columns at the edges."""
        rows, columns = (np.flatnonzero(self.kinds.any(axis=axis)) for axis in (1, 0))
        if not len(rows):
            return self.part(0, 0, 0, 0)
        return self.part(int(rows[0]), int(rows[-1]) + 1, int(columns[0]), int(columns[-1]) + 1)

    def merges_within(self) -> np.ndarray:
        """The merged ranges that start in this grid, counted from its first cell."""
        merges = self.merges - [self.top, self.left, self.top, self.left]
        starts = merges[:, :2]
        return merges[((starts >= 0) & (starts < self.kinds.shape)).all(axis=1)]

    def text(self, row: int, column: int) -> str:
        return cell_text(self.cells[row, column]) if self.kinds[row, column] else ""

    def row_text(self, row: int) -> list[str]:
        """The text of the filled cells of a row."""
        return [cell_text(cell) for cell in self.cells[row, self.kinds[row] != EMPTY]]


def cell_text(cell: object) -> str:
    """A cell as one line of text, whole numbers and dates as a spreadsheet shows them."""
    if isinstance(cell, float):
        return f"{cell:.15g}"
    if isinstance(cell, bool):
        return str(cell).upper()
    return " ".join(str(cell).split())


def read_texts(texts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`read_text` for an array of strings: their kinds, numbers and flags.

    Texts that differ only in their digits are of one kind, so each shape is read once.
    """
    codes, shapes = shapes_of(texts)
    kinds, _, flags = (array[codes] for array in _read_each(shapes))
    numbers = np.full(len(texts), np.nan)
    is_number = kinds == NUMBER
    plain = np.array([bool(_PLAIN.fullmatch(shape)) for shape in shapes], bool)[codes] & is_number
    with_comma = plain & np.array(["," in shape for shape in shapes], bool)[codes]
    numbers[plain & ~with_comma] = texts[plain & ~with_comma].astype(float)
    decimal = (flags & COMMA) != 0
    for chosen, mark in ((with_comma & decimal, "."), (with_comma & ~decimal, "")):
        numbers[chosen] = [float(text.replace(",", mark)) for text in texts[chosen]]
    if (rest := is_number & ~plain).any():
        codes, distinct = pd.factorize(texts[rest])
        kinds[rest], numbers[rest], flags[rest] = (array[codes] for array in _read_each(distinct))
    return kinds, numbers, flags


def shapes_of(texts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The texts with each digit turned to 1, except for a leading zero: codes, and the shapes."""
    joined = ("\0" + "\0".join(texts)).encode(errors="replace")
    for start in (b"\0", b"\0-", b"#DIV/"):
        joined = joined.replace(start + b"0", start + b"\1")
    shapes = joined.translate(SHAPE).decode().split("\0")[1:]
    if len(shapes) != len(texts):
        shapes = [text.replace("\0", " ") for text in texts]
    return pd.factorize(np.array(shapes, object))


def _read_each(texts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    table = np.array(list(map(read_text, texts)), float).reshape(-1, 3)
    return table[:, 0].astype(np.uint8), table[:, 1], table[:, 2].astype(np.uint8)


def most(mask: ArrayLike) -> bool:
    return bool(2 * np.count_nonzero(mask) > np.size(mask))


def runs(mask: np.ndarray) -> list[tuple[int, int]]:
    """The start and the excluded end of each run of True."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))
