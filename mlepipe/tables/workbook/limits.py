"""Refuse a file that would not fit in memory, before it is loaded.

calamine allocates the whole rectangle between a sheet's outermost cells, and ends the process
when it cannot. The size that a sheet declares may be wrong, so it is never used.
"""

import json
import re
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np

from mlepipe.errors import WorkbookError
from mlepipe.tables.grid import MAX_CELLS
from mlepipe.xlsx.letters import column_letters, column_number

MAX_UNPACKED_BYTES = 600_000_000
# Measured peaks, with room for the engine, which loads meanwhile.
_BYTES_PER_PLACE, _BYTES_PER_FILLED_CELL = 64, 96
_XML_BYTES_PER_CELL = 25
_CHUNK = 1 << 19
_OVERLAP = 300
# The address of a cell that is not merely formatted: its tag does not close itself.
_ADDRESS = re.compile(rb"""r=["']([A-Za-z]{1,3})([0-9]+)["'][^<>]*(?<!/)>(?!</)""")
_CELL_END = re.compile(rb"[/:]c>")
_FORMULA_END = re.compile(rb"[/:]f>")
_NO_VALUE = re.compile(rb"[/:]f>\s*</(?:\w+:)?c>")
_EMPTY_VALUE = re.compile(rb"[/:]f>\s*<(?:\w+:)?v(?: ?/>|></)")

# Runs without mlepipe, so that it starts at once.
_TRIAL = """
import json, sys
path, sys.path[:] = json.load(sys.stdin)
if sys.platform == "linux":
    import resource
    resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
from python_calamine import CalamineWorkbook
book = CalamineWorkbook.from_path(path)
for name in book.sheet_names:
    try:
        book.get_sheet_by_name(name, load_merged_cells=False)
    except Exception:
        pass
"""


@dataclass
class SheetOutline:
    """What a quick pass over a sheet's XML shows. No cell's value is read."""

    rows: int = 0
    columns: int = 0
    lacks_addresses: bool = False  # they are optional: a cell may just follow the one before
    has_merges: bool = False
    has_formulas: bool = False
    has_formulas_without_value: bool = False


def check_size(size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise WorkbookError(
            f"it is too large: {size / 1e6:,.0f} MB unpacked, and the limit is "
            f"{MAX_UNPACKED_BYTES / 1e6:,.0f} MB"
        )


def check_dimensions(sheet: str, rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS:
        raise WorkbookError(
            f"sheet '{sheet}' is too large: it reaches row {rows:,} and column "
            f"{column_letters(columns - 1)}, and the limit is {MAX_CELLS:,} cells; "
            "delete any stray cell far from the data"
        )


def try_loading(path: Path) -> None:
    """Load a workbook in a child process, for formats whose extent cannot be seen beforehand."""
    trial = subprocess.run(
        [sys.executable, "-I", "-S", "-c", _TRIAL],
        input=json.dumps([str(path), list(map(str, sys.path))]).encode(),
        capture_output=True,
        check=False,
    )
    # Status 1 is a Python exception, which the real load will raise again and explain.
    if trial.returncode not in (0, 1):
        raise WorkbookError(
            f"it is too large to load: the limit is {MAX_CELLS:,} cells a sheet; "
            "delete any stray cell far from the data"
        )


def outline_of(name: str, archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> SheetOutline:
    """Survey a sheet, and refuse it as soon as it is seen to be too large."""
    outline, text = SheetOutline(), b""
    with archive.open(entry) as stream:
        for chunk in _chunks(stream, entry.file_size):
            text = text[-_OVERLAP:] + chunk
            # Rows ascend, so unless a cell breaks the bounds so far, the last few tell the rest.
            start = max(len(text) - 4096, 0) if _keeps_bounds(text, outline) else 0
            if addresses := _ADDRESS.findall(text, start):
                letters, digits = zip(*addresses, strict=True)
                outline.rows = max(outline.rows, *map(int, set(digits)))
                outline.columns = max(
                    outline.columns, *(column_number(c.decode()) for c in set(letters))
                )
                check_dimensions(name, outline.rows, outline.columns)
            elif not outline.rows and _CELL_END.search(text):
                outline.lacks_addresses = True
            # One byte is found many times faster than a word, and rows of numbers lack these two.
            outline.has_merges |= b"g" in text and b"mergeCell" in text
            if b"f" in text and b"f>" in text and _FORMULA_END.search(text):
                outline.has_formulas = True
                # An empty value is also how a formula that gives "" is saved.
                outline.has_formulas_without_value |= bool(
                    _NO_VALUE.search(text) or (b't="str"' not in text and _EMPTY_VALUE.search(text))
                )
    _check_memory(outline.rows * outline.columns, entry.file_size // _XML_BYTES_PER_CELL)
    return outline


def _check_memory(places: int, most_filled: int) -> None:
    """Reserve what calamine will ask for: under a memory cap, a MemoryError can be caught."""
    size = places * _BYTES_PER_PLACE + min(places, most_filled) * _BYTES_PER_FILLED_CELL
    np.empty(size, np.uint8)


def _chunks(stream: IO[bytes], size: int) -> Iterator[bytes]:
    """The stream in chunks, each unpacked while the one before is searched."""
    if size <= _CHUNK:
        yield stream.read(_CHUNK)
        return
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(stream.read, _CHUNK)
        while chunk := coming.result():
            coming = pool.submit(stream.read, _CHUNK)
            yield chunk


def _keeps_bounds(text: bytes, outline: SheetOutline) -> bool:
    """Whether each address is within the known columns, with as many digits as the known rows.

    In NumPy this takes a fifth of the time of a regular expression.
    """
    codes = np.frombuffer(text, np.uint8)
    signs = np.flatnonzero(codes[1:-16] == ord("=")) + 1
    places = signs[codes[signs - 1] == ord("r")] + 2
    places = places[codes[places] >= ord("A")]  # a row's own number has no letters
    columns = np.zeros(len(places), np.int32)
    for _ in range(3):
        is_letter = (letters := codes[places]) >= ord("A")
        if not is_letter.any():
            break
        columns = np.where(is_letter, columns * 26 + (letters & 31), columns)
        places += is_letter
    ends = codes[places + len(str(outline.rows))]
    return bool((columns <= outline.columns).all() and (ends < ord("0")).all())
