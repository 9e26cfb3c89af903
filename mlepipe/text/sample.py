"""The first and last records of a CSV file, laid out by the same rules as a sheet."""

import csv
import io
import itertools
import shutil
import tempfile
import weakref
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mlepipe.errors import DataError
from mlepipe.text.dialect import Dialect, is_compressed, line_count, open_bytes, open_text, records
from mlepipe.text.grid import Grid
from mlepipe.text.layout import OVERLONG, Layout, overlong_rows
from mlepipe.text.regions import find_tables

_HEAD = 300
_TAIL = 40
_TAIL_BYTES = 1 << 14


class PlainCopy:
    """A CSV file in the form that polars reads: unpacked UTF-8 with line feeds.

    That is the file itself, or a temporary copy which lasts as long as this object.
    """

    def __init__(self, source: Path, dialect: Dialect, width: int = 0) -> None:
        """With `width`, the copy also gets standard quoting and that many fields a record."""
        self.path, self.dialect, self.is_rewritten = source, dialect, bool(width)
        with open_bytes(source) as file:
            start = file.read(1 << 16)
        is_utf8 = dialect.encoding in ("utf-8", "utf-8-sig")
        has_line_feeds = start[:-1].count(b"\r") == start.count(b"\r\n")
        if is_utf8 and has_line_feeds and not width and not is_compressed(source):
            return
        folder = tempfile.mkdtemp(prefix="mlepipe-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        self.path = Path(folder, "plain.csv")
        with (
            open_text(source, dialect.encoding) as text,
            self.path.open("w", encoding="utf-8", newline="") as copy,
        ):
            if width:
                writer = csv.writer(copy, delimiter=dialect.separator, lineterminator="\n")
                writer.writerows(padded(record, width) for record in records(text, dialect))
            else:
                shutil.copyfileobj(text, copy, 1 << 20)


def padded(record: list[str], width: int) -> list[str]:
    return (record + [""] * width)[:width]


@dataclass(eq=False)
class Sample:
    """`rows` holds the first `head` records and then the last ones, or all of a short file."""

    rows: list[list[str]]
    head: int
    lines: list[int]  # how many lines precede each record of the head
    layout: Layout
    notes: list[str]

    @property
    def tail(self) -> int:
        return len(self.rows) - self.head

    @property
    def observations(self) -> np.ndarray:
        """Places in `rows`."""
        return self.layout.rows + self.layout.grid.top


def take_sample(copy: PlainCopy, name: str) -> Sample:
    with open_text(copy.path, "utf-8-sig") as text:
        rows = list(itertools.islice(records(text, copy.dialect), _HEAD + _TAIL + 1))
    lines = [0, *itertools.accumulate(map(line_count, rows))]
    head = len(rows)
    if head > _HEAD + _TAIL:
        head, rows = _HEAD, rows[:_HEAD] + _last_records(copy)
    tables, _ = find_tables(Grid.from_rows(rows))
    if not tables:
        raise DataError(f"{name} holds no table with data")
    layout = max(tables, key=lambda table: len(table.rows))
    if head < len(rows) and not layout.grid.top < head <= layout.grid.top + layout.grid.height:
        raise DataError(f"{name} holds several tables; save each as a file of its own")
    if len(overlong := overlong_rows(layout) + layout.grid.top):
        record = rows[overlong[0]]
        where = f"row {lines[overlong[0]] + 1}" if overlong[0] < head else f"the row {record}"
        raise DataError(f"{name}, {where}: {OVERLONG}")
    notes = [f"{name} holds several tables; the longest was read."] if len(tables) > 1 else []
    return Sample(rows, head, lines, layout, notes)


def _last_records(copy: PlainCopy) -> list[list[str]]:
    size, length = copy.path.stat().st_size, _TAIL_BYTES
    with open_bytes(copy.path) as file:
        while True:
            file.seek(max(size - length, 0))
            # The first line is cut off anywhere, even within a character.
            text = file.read().partition(b"\n")[2].decode(errors="replace")
            # Quotes come in pairs, so an odd number from here on means this is inside a field.
            if text.count('"') % 2:
                text = text.partition('"')[2].partition("\n")[2]
            found = list(records(io.StringIO(text, newline=None), copy.dialect))
            if len(found) > 2 * _TAIL or length >= size:
                return found[-_TAIL:]
            length *= 8


def line_of_record(source: Path, dialect: Dialect, record: int) -> int:
    """The 1-based line where a 0-based record starts. A quoted field may span lines."""
    with open_bytes(source) as file:
        if not any(b'"' in block for block in iter(lambda: file.read(1 << 20), b"")):
            return record + 1
    with open_text(source, dialect.encoding) as text:
        return 1 + sum(map(line_count, itertools.islice(records(text, dialect), record)))
