"""Whether a file is read as a sheet, or is too large for one."""

from pathlib import Path

from mlepipe.excel.reading import is_text
from mlepipe.excel.reading.limits import MAX_CELLS, MAX_UNPACKED_BYTES
from mlepipe.tables.dialect import find_dialect, is_compressed, open_text

SHEET_ROWS = 1_048_576


def is_large(path: Path) -> bool:
    if not is_text(path):
        return path.suffix.lower() == ".parquet"
    size = path.stat().st_size
    if size <= SHEET_ROWS and not is_compressed(path):
        return False
    dialect, rows, separators = find_dialect(path, whole_file=False), 0, 0
    with open_text(path, dialect.encoding) as text:
        while block := text.read(1 << 20):
            rows, separators = rows + block.count("\n"), separators + block.count(dialect.separator)
            if rows > SHEET_ROWS or rows + separators > MAX_CELLS:
                return True
    return size > MAX_UNPACKED_BYTES
