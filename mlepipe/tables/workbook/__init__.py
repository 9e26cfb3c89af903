"""Read cells, find the tables among them, and type their columns."""

from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path

from mlepipe.tables.decimals import settle_mark
from mlepipe.tables.settings import Settings
from mlepipe.tables.workbook.records import FileTables, LeftOut, SheetTable, TypedColumn
from mlepipe.tables.workbook.sheets import Sheet, Workbook, load_csv

__all__ = [
    "SUFFIXES",
    "FileTables",
    "LeftOut",
    "SheetTable",
    "TypedColumn",
    "is_text",
    "read_tables",
]

_AS_FOUND = Settings()
_TEXT_SUFFIXES = (".csv", ".tsv")
SUFFIXES = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods", *_TEXT_SUFFIXES)


def is_text(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith((*_TEXT_SUFFIXES, ".txt"))


def read_tables(
    path: Path,
    *,
    sheets: Sequence[str] = (),
    settings: Settings = _AS_FOUND,
    ignore: Collection[str] = (),
    along_rows: bool = False,
    before_parsing: Callable[[], object] = lambda: None,
) -> FileTables:
    """Find the tables of a workbook or a CSV file, or raise WorkbookError with the reason.

    `sheets` names the sheets to read, hidden or not; by default, all visible ones but those in
    `ignore`. A range in `settings` is read as one table on each of them.
    `before_parsing` is called when calamine is about to parse a sheet, without the GIL.
    """
    reading, selection = FileTables(), settings.selection
    loaded: Iterable[Sheet]
    if is_text(path):
        loaded = [load_csv(path, settings)]
    else:
        workbook = Workbook(path)
        loaded = (workbook.load(name, before_parsing) for name in workbook.choose(sheets, ignore))
        reading.notes += workbook.notes
    for sheet in loaded:
        from mlepipe.tables.workbook import tables as finder  # it needs numba

        sheet.decimal = settings.decimal
        settle_mark(sheet.grid, sheet.decimal)
        if along_rows:
            tables = finder.read_along_rows(sheet, selection)
        elif selection:
            tables = finder.read_range(sheet, selection)
        else:
            tables = finder.search_sheet(sheet)
        reading.tables += tables
        if not tables and (selection or sheet.grid.kinds.any()):
            where = f"in {settings.cell_range} of" if selection else "on"
            reading.notes.append(f"No table was found {where} the sheet '{sheet.name}'.")
    return reading
