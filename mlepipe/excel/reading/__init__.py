"""Read cells, find the tables among them, and type their columns."""

from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path

from mlepipe.errors import WorkbookError
from mlepipe.excel.reading.addresses import parse_range
from mlepipe.excel.reading.records import Column, LeftOut, Reading, Table
from mlepipe.excel.reading.sheets import Sheet, Workbook, load_csv
from mlepipe.excel.reading.tables import read_range, search_sheet

__all__ = ["SUFFIXES", "Column", "LeftOut", "Reading", "Table", "is_text", "read_tables"]

_TEXT_SUFFIXES = (".csv", ".tsv")
SUFFIXES = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods", *_TEXT_SUFFIXES)


def is_text(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith((*_TEXT_SUFFIXES, ".txt"))


def read_tables(
    path: Path,
    *,
    sheets: Sequence[str] = (),
    cell_range: str | None = None,
    ignore: Collection[str] = (),
    before_parsing: Callable[[], object] = lambda: None,
) -> Reading:
    """Find the tables of a workbook or a CSV file, or raise WorkbookError with the reason.

    `sheets` names the sheets to read, hidden or not; by default, all visible ones but those in
    `ignore`. `cell_range`, such as "A1:F200", is read as one table on each of them.
    `before_parsing` is called when calamine is about to parse a sheet, without the GIL.
    """
    box = None if cell_range is None else parse_range(cell_range)
    if cell_range is not None and box is None:
        raise WorkbookError(f"'{cell_range}' is not a range of cells such as A1:F200")
    reading = Reading()
    loaded: Iterable[Sheet]
    if is_text(path):
        loaded = [load_csv(path)]
    else:
        workbook = Workbook(path)
        loaded = (workbook.load(name, before_parsing) for name in workbook.choose(sheets, ignore))
        reading.notes += workbook.notes
    for sheet in loaded:
        tables = read_range(sheet, box) if box else search_sheet(sheet)
        reading.tables += tables
        if not tables and (box or sheet.grid.kinds.any()):
            where = f"in {cell_range} of" if box else "on"
            reading.notes.append(f"No table was found {where} the sheet '{sheet.name}'.")
    return reading
