"""What calamine does not tell of an .xlsx file: sheet sizes, Excel tables, and stale formulas."""

import io
import warnings
import zipfile
from collections import defaultdict
from typing import Any, NamedTuple

from mlepipe.errors import WorkbookError
from mlepipe.tables.addresses import Box, parse_range
from mlepipe.tables.workbook.limits import SheetOutline, outline_of
from mlepipe.tables.workbook.tidying import tidied
from mlepipe.xlsx.book import Book
from mlepipe.xlsx.package import part_key


class ExcelTable(NamedTuple):
    box: Box
    has_header: bool
    has_totals: bool


class XlsxParts:
    """The parts of an .xlsx or .xlsm file."""

    def __init__(self, content: bytes) -> None:
        self._content = content
        self._archive = zipfile.ZipFile(io.BytesIO(content))
        self._entries = {part_key(entry.filename): entry for entry in self._archive.infolist()}
        self._book = book = Book(content)
        self._package = book.package
        self._parts = {sheet.name: sheet.link.target for sheet in book.sheets}
        self._formula_book: Any = None

    def outline(self, sheet: str) -> SheetOutline | None:
        """None if the sheet's part is not where the package says."""
        entry = self._entries.get(part_key(self._parts.get(sheet, "")))
        return outline_of(sheet, self._archive, entry) if entry else None

    def tidy(self) -> bytes:
        """The workbook without the harmless oddities of its sheets, to be read from now on."""
        for part in self._parts.values():
            if entry := self._entries.get(part_key(part)):
                self._package.rewrite(part, tidied(self._archive.read(entry)))
        self._content, self._formula_book = self._package.to_bytes(), None
        return self._content

    def tables(self, sheet: str) -> list[ExcelTable]:
        found = []
        for link in self._package.relationships(self._parts[sheet]):
            if link.kind == "table" and link.target in self._package:
                table = self._package.document(link.target).root.attributes
                if box := parse_range(table.get("ref", "")):
                    header, totals = table.get("headerRowCount"), table.get("totalsRowCount", "0")
                    found.append(ExcelTable(box, header != "0", totals != "0"))
        return found

    def suspect_formulas(self, sheet: str, outline: SheetOutline) -> dict[tuple[int, int], str]:
        """Formulas by 0-based (row, column), if the sheet may hold some that were never run."""
        if not outline.has_formulas_without_value and not (
            outline.has_formulas and self._book.awaits_calculation
        ):
            return {}
        try:
            with warnings.catch_warnings(action="ignore"):
                return self._formulas(sheet)
        except Exception as error:
            raise WorkbookError(
                f"the formulas on sheet '{sheet}' may never have been calculated; open the file "
                "in Excel or LibreOffice, recalculate and save it"
            ) from error

    def _formulas(self, sheet: str) -> dict[tuple[int, int], str]:
        import openpyxl

        if self._formula_book is None:
            self._formula_book = openpyxl.load_workbook(
                io.BytesIO(self._content), read_only=True, keep_links=False
            )
        # openpyxl sees no sheets in a strict file; only Excel writes those, and it calculates.
        if sheet not in self._formula_book:
            return {}
        cells = self._formula_book[sheet]
        cells.reset_dimensions()
        return {
            place: str(getattr(cell.value, "text", cell.value))
            for row in cells.iter_rows()
            for cell in row
            if cell.data_type == "f"
            for place in _covered(cell)
        }

    def uncalculated(
        self, formulas: dict[tuple[int, int], str], cached: dict[tuple[int, int], object]
    ) -> list[tuple[int, int]]:
        """The formulas that have no value, or only the 0 that stands in for one."""
        by_column = defaultdict(list)
        for place in formulas:
            by_column[place[1]].append(place)
        found = []
        for places in by_column.values():
            has_results = not self._book.awaits_calculation or any(
                cached[place] for place in places
            )
            found += [
                place
                for place in places
                if cached[place] is None or (not has_results and cached[place] != "")
            ]
        return found


def _covered(cell: Any) -> list[tuple[int, int]]:
    """The cells that a formula fills: more than its own if it is an array formula."""
    box = parse_range(getattr(cell.value, "ref", ""))
    if box is None or (box.bottom - box.top) * (box.right - box.left) > 1_000_000:
        return [(cell.row - 1, cell.column - 1)]
    return [(r, c) for r in range(box.top, box.bottom) for c in range(box.left, box.right)]
