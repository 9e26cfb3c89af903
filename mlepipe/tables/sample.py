"""The first and last records of a CSV file, laid out by the same rules as a sheet."""

import bisect
import csv
import io
import itertools
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any

import numpy as np

from mlepipe.errors import DataError
from mlepipe.tables.dialect import (
    Dialect,
    is_compressed,
    line_count,
    open_bytes,
    open_text,
    records,
)
from mlepipe.tables.grid import Grid
from mlepipe.tables.layout import OVERLONG, Layout, overlong_rows
from mlepipe.tables.regions import find_tables

_HEAD = 300
_TAIL = 40
_TAIL_BYTES = 1 << 14


class PlainCopy:
    """A CSV file in the form that polars reads: unpacked UTF-8 with line feeds.

    That is the file itself, or a temporary copy. The system removes the copy when this object
    goes or the process ends, however it does.
    """

    def __init__(self, source: Path, dialect: Dialect, width: int = 0) -> None:
        """With `width`, the copy also gets standard quoting and that many fields a record."""
        self.source, self.dialect, self.is_rewritten = source, dialect, bool(width)
        self.lines = LineFinder(source, dialect)
        self._copy: IO[bytes] | None = None
        with open_bytes(source) as file:
            start = file.read(1 << 16)
        is_utf8 = dialect.encoding in ("utf-8", "utf-8-sig")
        has_line_feeds = start[:-1].count(b"\r") == start.count(b"\r\n")
        if is_utf8 and has_line_feeds and not width and not is_compressed(source):
            return
        self._copy = tempfile.TemporaryFile(prefix="mlepipe-")  # noqa: SIM115
        weakref.finalize(self, self._copy.close)
        with open_text(source, dialect.encoding) as text, self._reopened("w") as copy:
            if width:
                writer = csv.writer(copy, delimiter=dialect.separator, lineterminator="\n")
                writer.writerows(padded(record, width) for record in records(text, dialect))
            else:
                shutil.copyfileobj(text, copy, 1 << 20)

    @contextmanager
    def open_bytes(self) -> Iterator[IO[bytes]]:
        # The source is opened in any case, so that what goes wrong is reported in its name.
        with (
            open_bytes(self.source) as file,
            file if self._copy is None else self._reopened("rb") as plain,
        ):
            yield plain

    def for_polars(self) -> Path | str | IO[bytes]:
        if self._copy is None:
            return self.source
        os.lseek(self._copy.fileno(), 0, os.SEEK_SET)
        # Only on Windows has the copy a name, and only elsewhere does polars map an open file.
        return self._copy.name if isinstance(self._copy.name, str) else self._copy

    def _reopened(self, mode: str) -> IO[Any]:
        assert self._copy is not None
        os.lseek(self._copy.fileno(), 0, os.SEEK_SET)
        text: dict[str, Any] = {} if "b" in mode else {"encoding": "utf-8", "newline": ""}
        return open(self._copy.fileno(), mode, closefd=False, **text)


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
    with copy.open_bytes() as file, io.TextIOWrapper(file, "utf-8-sig") as text:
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
    with copy.open_bytes() as file:
        size, length = file.seek(0, os.SEEK_END), _TAIL_BYTES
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


class LineFinder:
    """Lines and records differ where a quoted field spans lines. A report may ask about many."""

    def __init__(self, source: Path, dialect: Dialect) -> None:
        self._source, self._dialect = source, dialect
        self._surveyed = 0
        self._breaks: list[int] = []  # a record's number, once for each line break within it

    def of(self, record: int) -> int:
        """The 1-based line where a 0-based record starts."""
        if record > self._surveyed and self._has_quotes:
            count = max(record, 2 * self._surveyed)
            with open_leniently(self._source, self._dialect) as text:
                found = enumerate(itertools.islice(records(text, self._dialect), count))
                self._breaks = [i for i, fields in found for _ in range(line_count(fields) - 1)]
            self._surveyed = count
        return 1 + record + bisect.bisect_left(self._breaks, record)

    @cached_property
    def _has_quotes(self) -> bool:
        with open_bytes(self._source) as file:
            return any(b'"' in block for block in iter(lambda: file.read(1 << 20), b""))


def open_leniently(source: Path, dialect: Dialect) -> AbstractContextManager[IO[str]]:
    """For the records' shape alone. A file that starts as UTF-8 may go on in a code page."""
    return open_text(source, "latin-1" if dialect.encoding == "utf-8" else dialect.encoding)
