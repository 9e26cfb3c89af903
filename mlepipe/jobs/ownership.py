"""The rules on what may be overwritten. Whatever a run cannot make again needs --force."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from mlepipe.errors import WorkbookError
from mlepipe.report.sheet.overview import TELLTALES
from mlepipe.report.sheet.stamp import FORMAT_VERSION, Formulas, Stamp, Typed, TypedKey, read_stamp
from mlepipe.tables.workbook import SheetTable, is_text
from mlepipe.tables.workbook.sheets import Workbook
from mlepipe.xlsx.book import Book, SheetLink
from mlepipe.xlsx.draft import SHEET_NAME
from mlepipe.xlsx.seal import sealed_origin

# Other parts of a workbook refer to these, and Excel repairs a file that lacks them.
_SHARED_OBJECTS = {"table", "tableSingleCells", "queryTable", "pivotTable", "slicer", "timeline"}
_HARMLESS_OBJECTS = {"drawing", "printerSettings", "hyperlink"}


def check_output(path: Path, force: bool) -> None:
    """Raise if the file is there and is not an untouched output of ours."""
    if os.path.exists(path) and not force and sealed_origin(path) is None:
        raise WorkbookError(
            f"{path} was edited or saved since mlepipe wrote it, or is not from mlepipe; "
            "move it, choose another name, or overwrite it with --force"
        )


def check_sheet(path: Path, book: Book, sheet: SheetLink, force: bool) -> Mapping[TypedKey, Typed]:
    """Raise unless the sheet may be replaced. Returns what stands in its calculator."""
    if any(link.kind in _SHARED_OBJECTS for link in book.package.relationships(sheet.link.target)):
        raise WorkbookError(
            f"its sheet {sheet.name!r} holds an Excel table, a pivot table or a slicer, which "
            "other sheets may depend on; rename or delete that sheet in Excel"
        )
    stamp = None
    if sheet.link.kind == "worksheet":
        with suppress(*[WorkbookError] * force):
            stamp = stamp_of(path, sheet.name, book.formulas(sheet))
    if not force and (objection := _objection(stamp, book, sheet)):
        raise WorkbookError(
            f"its sheet {sheet.name!r} {objection}; "
            "rename that sheet to keep it, or replace it with --force"
        )
    return stamp.typed if stamp else {}


def without_our_sheets(path: Path, tables: list[SheetTable]) -> list[SheetTable]:
    """Results that the user renamed, copied or saved in another format are not data either."""
    if is_text(path):
        return tables
    suspects = {t.sheet for t in tables for c in t.columns if any(w in c.name for w in TELLTALES)}
    suspects |= {table.sheet for table in tables if table.sheet.startswith(SHEET_NAME)}
    ours = {sheet for sheet in suspects if stamp_of(path, sheet, {})}
    return [table for table in tables if table.sheet not in ours]


def stamp_of(path: Path, sheet: str, formulas: Formulas) -> Stamp | None:
    """The stamp on a sheet of ours; None for a user's sheet."""
    grid = Workbook(path).load(sheet).grid
    rows, columns = np.nonzero(pd.notna(grid.cells))
    places = (rows + grid.top).tolist(), (columns + grid.left).tolist()
    return read_stamp(zip(*places, grid.cells[rows, columns], strict=True), formulas)


def _objection(stamp: Stamp | None, book: Book, sheet: SheetLink) -> str:
    if stamp is None:
        return "was not written by mlepipe"
    if stamp.version > FORMAT_VERSION:
        return "was written by a newer mlepipe"
    if not stamp.intact:
        return "was edited since mlepipe wrote it"
    links = book.package.relationships(sheet.link.target)
    drawings = [book.package.document(k.target).root for k in links if k.kind == "drawing"]
    drawn = sum(len(drawing.children) for drawing in drawings)
    if drawn > stamp.charts or any(link.kind not in _HARMLESS_OBJECTS for link in links):
        return "has comments, charts or pictures that mlepipe did not put there"
    return ""
