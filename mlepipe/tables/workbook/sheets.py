"""Load the cells of a workbook or a CSV file, one sheet at a time."""

import io
import zipfile
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from mlepipe.errors import DataError, WorkbookError, nearest
from mlepipe.tables.grid import Grid
from mlepipe.tables.settings import Settings
from mlepipe.tables.spelling import UNCALCULATED
from mlepipe.tables.workbook.limits import (
    SheetOutline,
    check_dimensions,
    check_size,
    try_loading,
)
from mlepipe.tables.workbook.ods import Merge, merged_ranges
from mlepipe.tables.workbook.ooxml import ExcelTable, XlsxParts

_ENCRYPTED = "it is encrypted; open it with its password and save a copy without one"
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"  # how .xls files and encrypted workbooks start


@dataclass(eq=False)
class Sheet:
    name: str
    grid: Grid
    tables: list[ExcelTable] = field(default_factory=list)
    decimal: str | None = None  # the mark that the user has named


@contextmanager
def _explained() -> Iterator[None]:
    """Turn whatever stops a file from loading into a reason of one line."""
    try:
        yield
    except (WorkbookError, KeyboardInterrupt, SystemExit):
        raise
    except PasswordError as error:
        raise WorkbookError(_ENCRYPTED) from error
    except MemoryError as error:
        raise WorkbookError("it is too large for the memory that is free") from error
    # A panic in calamine arrives as a BaseException.
    except BaseException as error:
        detail = " ".join(str(error).split())[:200]
        if isinstance(error, OSError) and error.strerror:
            raise WorkbookError(f"it cannot be opened: {error.strerror}") from error
        if isinstance(error, DataError):
            raise WorkbookError(detail) from error
        raise WorkbookError(f"it is damaged, or not a workbook ({detail})") from error


def load_csv(path: Path, settings: Settings) -> Sheet:
    from mlepipe.tables.csv.dialect import find_dialect
    from mlepipe.tables.csv.records import Reader
    from mlepipe.tables.csv.sheet import read_sheet

    with _explained():
        size = path.stat().st_size
        check_size(size)
        if not size:
            raise WorkbookError("it is empty")
        return Sheet(path.stem, read_sheet(Reader(path, find_dialect(path, settings))))


class Workbook:
    """An open workbook. `notes` names the sheets that were passed over."""

    def __init__(self, path: Path) -> None:
        self.notes: list[str] = []
        self._path = path
        self._parts: XlsxParts | None = None
        self._was_tried = False
        with _explained():
            check_size(path.stat().st_size)
            content = path.read_bytes()
            if not content:
                raise WorkbookError("it is empty")
            names = _check_archive(content) if _is_archive(content) else None
            self._is_ods = names is not None and "content.xml" in names
            if names is not None and (self._is_ods or "xl/workbook.bin" in names):
                self._try_loading()
            elif names is not None:
                self._parts = XlsxParts(content)
            elif "EncryptedPackage".encode("utf-16-le") in content:
                raise WorkbookError(_ENCRYPTED)
            self._book = self._open(content)
            self._ods_merges = merged_ranges(content) if self._is_ods else {}

    def _open(self, content: bytes) -> CalamineWorkbook:
        """Open by content, since files get the wrong suffix; by name, to learn why that failed."""
        try:
            return CalamineWorkbook.from_filelike(io.BytesIO(content))
        except Exception:
            return CalamineWorkbook.from_path(self._path)

    def _try_loading(self) -> None:
        if not self._was_tried:
            self._was_tried = True
            try_loading(self._path)

    def choose(self, wanted: Sequence[str], ignore: Collection[str]) -> list[str]:
        """The names of the sheets to read: those wanted, or else all that are visible."""
        ignored = {name.casefold() for name in ignore}
        sheets = [
            sheet
            for sheet in self._book.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet and sheet.name.casefold() not in ignored
        ]
        if wanted:
            return _pick_sheets(wanted, [sheet.name for sheet in sheets])
        hidden = [sheet.name for sheet in sheets if sheet.visible != SheetVisibleEnum.Visible]
        self.notes += [f"The hidden sheet '{name}' was left out." for name in hidden]
        return [sheet.name for sheet in sheets if sheet.name not in hidden]

    def load(self, name: str, before_parsing: Callable[[], object] = lambda: None) -> Sheet:
        with _explained():
            outline = self._parts.outline(name) if self._parts else None
            if self._parts and (outline is None or outline.lacks_addresses):
                self._try_loading()
            # Merged ranges cost calamine a second pass over the sheet.
            merged = outline.has_merges if outline else not self._is_ods
            before_parsing()
            sheet = self._parse(name, merged)
            check_dimensions(name, sheet.height, sheet.width)
            top, left = sheet.start or (0, 0)
            merges = _merges(sheet) if merged else self._ods_merges.get(name, [])
            rows: list[list[Any]] = sheet.to_python(preserve_errors=True, empty_as_none=True)
            del sheet
            stale: list[tuple[int, int]] = []
            if self._parts and outline:
                top, left, stale = _put_in_formulas(self._parts, name, outline, rows, top, left)
            grid = Grid.from_rows(rows)
            for row, column in stale:
                grid.kinds[row, column] = UNCALCULATED
            grid = replace(grid, top=top, left=left, merges=np.array(merges, int).reshape(-1, 4))
            return Sheet(name, grid, self._parts.tables(name) if self._parts and outline else [])

    def _parse(self, name: str, merged: bool) -> CalamineSheet:
        try:
            return self._book.get_sheet_by_name(name, load_merged_cells=merged)
        except CalamineError:
            if self._parts is None:
                raise
        # Tidying copies the whole workbook, so only a file that needs it pays for it.
        self._book = CalamineWorkbook.from_filelike(io.BytesIO(self._parts.tidy()))
        return self._book.get_sheet_by_name(name, load_merged_cells=merged)


def _merges(sheet: CalamineSheet) -> list[Merge]:
    """A range may name any two opposite corners."""
    return [
        (min(top, bottom), min(left, right), max(top, bottom) + 1, max(left, right) + 1)
        for (top, left), (bottom, right) in sheet.merged_cell_ranges
    ]


def _is_archive(content: bytes) -> bool:
    """Other bytes may stand before a zip file, and an .xls file may have one inside."""
    return content.startswith(b"PK") or (
        not content.startswith(_COMPOUND_FILE) and zipfile.is_zipfile(io.BytesIO(content))
    )


def _check_archive(content: bytes) -> set[str]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_size(sum(entry.file_size for entry in archive.infolist()))
        return {name.lower() for name in archive.namelist()}


def _put_in_formulas(
    parts: XlsxParts, name: str, outline: SheetOutline, rows: list[list[Any]], top: int, left: int
) -> tuple[int, int, list[tuple[int, int]]]:
    """Put each formula that was never calculated into `rows`, which then start at A1.

    Returns the new top and left, and the places of those formulas.
    """
    formulas = parts.suspect_formulas(name, outline)
    if not formulas:
        return top, left, []
    height = max(top + len(rows), *(row + 1 for row, _ in formulas))
    width = max(left + len(rows[0]) if rows else 0, *(column + 1 for _, column in formulas))
    check_dimensions(name, height, width)
    padded: list[list[Any]] = [[]] * top + rows + [[]] * (height - top - len(rows))
    rows[:] = [[None] * left + row + [None] * (width - left - len(row)) for row in padded]
    stale = parts.uncalculated(formulas, {(r, c): rows[r][c] for r, c in formulas})
    for row, column in stale:
        rows[row][column] = formulas[row, column]
    return 0, 0, stale


def _pick_sheets(wanted: Sequence[str], names: list[str]) -> list[str]:
    """Match names as Excel does, whatever their case."""
    known = {name.strip().casefold(): name for name in names} | {name: name for name in names}
    chosen = []
    for name in wanted:
        found = known.get(name) or known.get(name.strip().casefold())
        if found is None:
            listed = ", ".join(f"'{other}'" for other in nearest(name, names, most=8))
            raise WorkbookError(f"it has no sheet '{name}'; its sheets include {listed}")
        chosen.append(found)
    return list(dict.fromkeys(chosen))
