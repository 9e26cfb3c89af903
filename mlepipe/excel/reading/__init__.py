"""Read cells, find the tables among them, and type their columns."""

from collections.abc import Collection, Sequence
from pathlib import Path

import pandas as pd

from mlepipe.errors import WorkbookError
from mlepipe.excel.reading.records import Column, LeftOut, Reading, Table

__all__ = ["SUFFIXES", "Column", "LeftOut", "Reading", "Table", "read_tables"]

SUFFIXES = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods", ".csv", ".tsv")


def read_tables(
    path: Path,
    *,
    sheets: Sequence[str] = (),
    cell_range: str | None = None,
    ignore: Collection[str] = (),
) -> Reading:
    """Read each sheet as one table with its header in the first row."""
    from openpyxl.utils import get_column_letter

    try:
        if path.suffix.lower() in (".csv", ".tsv"):
            frames = {path.stem: pd.read_csv(path, sep=None, engine="python")}
        else:
            frames = pd.read_excel(path, sheet_name=list(sheets) or None, engine="calamine")
    except Exception as error:
        raise WorkbookError(f"cannot be read: {error}") from error
    reading = Reading()
    for sheet, frame in frames.items():
        if sheet in ignore or frame.empty:
            continue
        frame.index += 2
        columns = []
        for position, (name, values) in enumerate(frame.items(), 1):
            letter = get_column_letter(position)
            if values.dtype.kind in "iuf":
                values = values.astype(float)
            elif values.dtype.kind == "b":
                values = values.astype("boolean")
            elif values.dtype.kind != "M":
                values = values.astype(object).where(values.notna(), None)
            columns.append(Column(str(name), f"{letter}2:{letter}{len(frame) + 1}", values))
        reading.tables.append(Table(sheet, f"A1:{letter}{len(frame) + 1}", columns))
    return reading
