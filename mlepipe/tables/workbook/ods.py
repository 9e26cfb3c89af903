"""What calamine does not tell of an .ods file: its merged ranges."""

import io
import zipfile
from collections import defaultdict
from xml.parsers import expat

Merge = tuple[int, int, int, int]  # top, left, bottom, right: from 0, ends excluded

_MOST_REPEATS = 10_000  # a merged cell that is repeated more often formats empty space
_TABLE = "urn:oasis:names:tc:opendocument:xmlns:table:1.0 "
_SHEET, _ROW, _CELL, _COVERED_CELL = (
    _TABLE + name for name in ("table", "table-row", "table-cell", "covered-table-cell")
)
_ROWS_REPEATED, _COLUMNS_REPEATED, _ROWS_SPANNED, _COLUMNS_SPANNED = (
    f"{_TABLE}number-{name}"
    for name in ("rows-repeated", "columns-repeated", "rows-spanned", "columns-spanned")
)


def merged_ranges(content: bytes) -> dict[str, list[Merge]]:
    """By the name of their sheet."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        markup = archive.read("content.xml")
    walk = _Walk()
    if b"-spanned" in markup:  # parsing takes longer than calamine's whole load
        parser = expat.ParserCreate(namespace_separator=" ")
        parser.StartElementHandler, parser.EndElementHandler = walk.start, walk.end
        parser.Parse(markup, True)
    return walk.merges


class _Walk:
    """Cells have no addresses here, so their places are counted."""

    def __init__(self) -> None:
        self.merges: dict[str, list[Merge]] = defaultdict(list)
        self._depth = 0  # a drawing or a cell can hold a table of its own
        self._sheet = ""
        self._rows = self._columns = range(0)

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._depth += tag == _SHEET
        if self._depth != 1:
            return
        if tag == _SHEET:
            self._sheet, self._rows = attributes.get(_TABLE + "name", ""), range(0)
        elif tag == _ROW:
            self._rows = _following(self._rows, attributes.get(_ROWS_REPEATED, "1"))
            self._columns = range(0)
        elif tag in (_CELL, _COVERED_CELL):
            self._columns = _following(self._columns, attributes.get(_COLUMNS_REPEATED, "1"))
            if _ROWS_SPANNED in attributes or _COLUMNS_SPANNED in attributes:
                self._add(*(int(attributes.get(n, 1)) for n in (_ROWS_SPANNED, _COLUMNS_SPANNED)))

    def end(self, tag: str) -> None:
        self._depth -= tag == _SHEET

    def _add(self, height: int, width: int) -> None:
        if height * width > 1 and len(self._rows) * len(self._columns) <= _MOST_REPEATS:
            self.merges[self._sheet] += [
                (row, column, row + height, column + width)
                for row in self._rows
                for column in self._columns
            ]


def _following(previous: range, count: str) -> range:
    return range(previous.stop, previous.stop + int(count))
