"""Whether a file is read as a sheet, or is too large for one."""

from pathlib import Path

from mlepipe.tables.csv.dialect import find_dialect
from mlepipe.tables.csv.text import is_compressed, pieces
from mlepipe.tables.settings import Settings
from mlepipe.tables.workbook import is_text
from mlepipe.tables.workbook.limits import MAX_CELLS, MAX_UNPACKED_BYTES

SHEET_ROWS = 1_048_576


def is_large(path: Path, settings: Settings) -> bool:
    """Going by its lines and separators, which are at least as many as its records and fields."""
    if not is_text(path):
        return path.suffix.lower() == ".parquet"
    size = path.stat().st_size
    if size <= SHEET_ROWS and not is_compressed(path):
        return False
    separator, rows, separators = find_dialect(path, settings).separator.encode(), 0, 0
    for text in pieces(path, settings.encoding):
        rows += text.count(b"\n") or text.count(b"\r")
        separators += text.count(separator)
        if rows > SHEET_ROWS or rows + separators > MAX_CELLS:
            return True
    return size > MAX_UNPACKED_BYTES
