"""A sheet as rows of cells, with only values that a spreadsheet program keeps as they are."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import zip_longest
from typing import Literal, NamedTuple

from mlepipe.xlsx.looks import Look, look_of_number

SHEET_NAME = "MLE results"
# Excel holds 32,767 UTF-16 units in a cell, and a character can take two.
MAX_TEXT = 16_000
MAX_LINE_FEEDS = 253  # in a cell
MAX_LINKS = 65_530  # on a sheet
MAX_ROW_HEIGHT = 409.0
LINE_HEIGHT = 13.0

# Controls, what XML 1.0 forbids, and the marks that reorder text on display.
_UNPRINTABLE = re.compile(
    "[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)

Value = str | float | None
Style = Literal["bars", "line", "thin line", "dots", "large dots", "line and dots", "grid"]


class Figure(float):
    """A storable number. Writing its digits is slow, and the sheet needs them several times."""

    __slots__ = ("text",)
    text: str


class Cell(NamedTuple):
    value: Value  # of a formula, its result
    look: Look = Look.TEXT
    span: int = 1
    link: str = ""  # a place in the same workbook
    formula: str = ""  # without the =
    tiers: tuple[int, int] | None = None  # how many lines are bold and plain; the rest are grey


class Row(NamedTuple):
    cells: list[tuple[int, Cell]]  # each with its column, from 0
    height: float
    folded: bool = False
    figures: tuple[str, ...] = ()  # the digits of a folded row's numbers, from column B on


class Series(NamedTuple):
    """Chart values that stand in one column, from row `top` (from 1) down."""

    column: int
    top: int
    texts: Sequence[str]  # labels, or the digits of numbers; empty for a gap


class Trace(NamedTuple):
    """Without a name it stays out of the legend. The points of a grid get the `labels`."""

    name: str
    x: Series
    y: Series
    style: Style
    colour: str
    labels: Sequence[tuple[int, str]] = ()


class Axis(NamedTuple):
    """What is None is left to the program that draws it."""

    title: str = ""
    low: float | None = None
    high: float | None = None
    step: float | None = None
    is_log: bool = False
    number: str = "General"  # a format code; without one, the axis has no labels and no grid


class Chart(NamedTuple):
    """If its first trace is bars, the x of all traces are labels."""

    title: str
    axes: tuple[Axis, Axis]
    traces: Sequence[Trace]
    row: int = 0  # it fills this row, from 1
    columns: tuple[float, float] = (0, 0)  # its left and right edges, in character widths


@dataclass
class Draft:
    name: str
    widths: Sequence[float]
    frozen_rows: int = 0
    is_one_page_wide: bool = True
    rows: list[Row] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)
    links_wanted: int = 0  # those beyond MAX_LINKS are plain text

    def add(self, *cells: Cell, height: float = 0, folded: bool = False) -> int:
        """Append a row, tall enough for its text, and return its number."""
        placed, column, lines = [], 0, 1
        for cell in cells:
            if cell.link:
                self.links_wanted += 1
                if self.links_wanted > MAX_LINKS:
                    cell = Cell(cell.value, span=cell.span)
            value = cell.value
            if isinstance(value, str):
                stored, own = _fitted_text(value, sum(self.widths[column : column + cell.span]))
                value = value if stored == value else stored
                lines = own if own > lines else lines
            elif value is not None and not isinstance(value, Figure):
                value = storable(value)
            placed.append((column, cell if value is cell.value else Cell(value, *cell[1:])))
            column += cell.span
        height = height or min(lines * LINE_HEIGHT + (4 if lines == 1 else 7), MAX_ROW_HEIGHT)
        self.rows.append(Row(placed, height, folded))
        return len(self.rows)

    def add_folded(self, columns: Sequence[Sequence[float]], labels: Sequence[str]) -> list[Series]:
        """Append hidden rows that hold any labels and then the columns, from column B on."""
        top, stored = len(self.rows) + 1, [str(storable(label) or "") for label in labels]
        figures = [[""] * len(stored)] * bool(stored) + [*map(_digits, columns)]
        cells = [[(1, Cell(label or None))] for label in stored]
        self.rows += [
            Row(cells[at] if at < len(cells) else [], LINE_HEIGHT, True, own)
            for at, own in enumerate(zip_longest(*figures, fillvalue=""))
        ]
        figures[: bool(stored)] = [stored] * bool(stored)
        return [Series(column, top, texts) for column, texts in enumerate(figures, 1)]

    def values(self) -> Iterator[tuple[int, int, Value | tuple[str, ...]]]:
        """Each value with its row and column, from 0. The figures of a row come together."""
        for row_index, row in enumerate(self.rows):
            for column, cell in row.cells:
                yield row_index, column, cell.value
            if row.figures:
                yield row_index, 1, row.figures

    def formulas(self) -> dict[tuple[int, int], str]:
        """By row and column, from 0."""
        return {
            (row_index, column): cell.formula
            for row_index, row in enumerate(self.rows)
            for column, cell in row.cells
            if cell.formula
        }


def number(value: float, look: Look | None = None) -> Cell:
    return Cell(storable(value), look or look_of_number(value))


def printable(text: str) -> str:
    """The text with its control characters spelled out, line feeds apart."""
    if text.isprintable():
        return text
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def storable(value: Value) -> Value:
    """The value as Excel and LibreOffice would save it again: 15 digits, no NaN or infinity."""
    if value is None or isinstance(value, Figure):
        return value
    if isinstance(value, str):
        text = printable(value.replace("\r\n", "\n")).strip()
        if text.count("\n") > MAX_LINE_FEEDS:
            *lines, rest = text.split("\n", MAX_LINE_FEEDS)
            text = "\n".join([*lines, rest.replace("\n", " ")])
        return (text if len(text) <= MAX_TEXT else text[:MAX_TEXT] + "…") or None
    if 1e-307 <= abs(value) <= 9.99e307 or value == 0:
        figure = Figure(text := f"{value + 0.0:.15g}")  # adding zero turns -0.0 into 0.0
        figure.text = text
        return figure
    if math.isnan(value):
        return None
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    return f"{value:.15g}"  # beyond Excel's range, so as text


def _digits(values: Sequence[float]) -> list[str]:
    """As many as a chart can show, spelled as `storable` would spell what they stand for."""
    sizes = [abs(value) for value in values if value == value] or [0.0]
    low, high = min(sizes), max(sizes)
    form = "%.6g " if high < 1e6 - 1 and low <= 0.9 * high else "%.15g "
    text = form * len(values) % tuple(values)
    if "e" in text or "inf" in text or "-0 " in text:
        return [each.text if isinstance(each, Figure) else "" for each in map(storable, values)]
    return text.replace("nan", "").split(" ")[:-1]


def reference(sheet: str, cells: str) -> str:
    return "'{}'!{}".format(sheet.replace("'", "''"), cells)


@lru_cache(maxsize=1024)  # names and families repeat on many rows
def _fitted_text(text: str, width: float) -> tuple[Value, int]:
    """The storable text, and its lines."""
    stored = storable(text)
    return stored, _lines(stored, width) if isinstance(stored, str) else 1


def _lines(text: str, width: float) -> int:
    """How many lines wrapped text takes: programs do not fit merged cells by themselves."""
    room = max(int(width * (1.22 if " " in text else 1.0)) - 2, 1)  # words have narrow letters
    if len(text) <= room and "\n" not in text:
        return 1
    lines = 0
    for paragraph in text.split("\n"):
        start = 0
        while len(paragraph) - start > room:
            space = paragraph.rfind(" ", start, start + room + 1)
            start = space + 1 if space > start else start + room
            lines += 1
        lines += 1
    return lines
