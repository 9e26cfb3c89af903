"""What `scan` reads: a table as a sequence of parts, whether or not they can be read twice."""

import errno
import glob
import itertools
import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import polars as pl

from mlepipe.errors import DataError, MleError
from mlepipe.sources.agreement import kind_of
from mlepipe.sources.base import Kind
from mlepipe.sources.parts import Columns, ParquetFile, Part, Query, to_pandas
from mlepipe.sources.spool import Spool
from mlepipe.sources.text_file import TextFile

_OPEN_FILES = 32  # each may hold a temporary copy, and so a file handle


class Table(ABC):
    rereads_cheaply = False

    @abstractmethod
    def parts(self) -> Iterator[Part]:
        """At least one."""

    def version(self) -> Any:
        """Something that differs once the rows have changed, as far as that can be seen."""
        return None


class PolarsTable(Table):
    def __init__(self, frame: pl.DataFrame | pl.LazyFrame) -> None:
        self._frame = frame
        self.rereads_cheaply = isinstance(frame, pl.DataFrame)

    def parts(self) -> Iterator[Part]:
        yield Query(self._frame.lazy())


class Files(Table):
    """Parquet and CSV files, told apart by their first bytes."""

    def __init__(self, patterns: Iterable[str | os.PathLike[str]]) -> None:
        self._paths = [path for pattern in patterns for path in _matches(pattern)]
        self._opened: dict[Path, tuple[Any, Part]] = {}
        self.rereads_cheaply = _is_parquet(self._paths[0])

    def parts(self) -> Iterator[Part]:
        for path in self._paths:
            stamp = _stamp(path)
            opened_at, part = self._opened.get(path, (None, None))
            if part is None or opened_at != stamp:
                part = ParquetFile(path) if _is_parquet(path) else TextFile(path)
                if path in self._opened or len(self._opened) < _OPEN_FILES:
                    self._opened[path] = stamp, part
            yield part

    def version(self) -> Any:
        return [_stamp(path) for path in self._paths]


def _matches(pattern: str | os.PathLike[str]) -> list[Path]:
    path = Path(pattern).expanduser()
    if path.is_dir():
        raise MleError(f"{path} is a folder. Name its files, as in {str(path / '*.parquet')!r}.")
    names = [path] if path.exists() else sorted(glob.glob(str(path), recursive=True))
    # Absolute, since a fit may read them again after the working folder has changed.
    if files := [Path(name).absolute() for name in names if os.path.isfile(name)]:
        return list(dict.fromkeys(files))
    raise FileNotFoundError(errno.ENOENT, "No file matches", str(pattern))


def _stamp(path: Path) -> tuple[int, ...]:
    try:
        status = path.stat()
    except FileNotFoundError:
        raise DataError(f"{path} is no longer there.") from None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def _is_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        return path.suffix.lower() == ".parquet" or file.read(5) == b"PAR1\x15"


class Chunks(Table):
    """Frames that come only once. Each is spooled whole, since a later call may want any column."""

    rereads_cheaply = True

    def __init__(self, frames: Iterable[Any]) -> None:
        self._frames = iter(frames)
        self._spool = Spool()
        self._chunks: list[_Chunk] = []
        self._broken = False
        self._lock = threading.Lock()

    def parts(self) -> Iterator[Part]:
        for position in itertools.count():
            with self._lock:
                if position == len(self._chunks) and not self._take_next():
                    return
            yield self._chunks[position]

    def _take_next(self) -> bool:
        # An iterator that has raised looks finished, and its first rows would pass for all.
        if self._broken:
            raise DataError("An error or an interruption cut the batches short. Scan them anew.")
        self._broken = True
        frame = next(self._frames, self)
        if frame is not self:
            start = self._chunks[-1].stop if self._chunks else 0
            self._chunks.append(_Chunk(frame, start, self._spool))
        self._broken = False
        if not self._chunks:
            raise DataError("There are no batches to scan. Has the iterator been used before?")
        return frame is not self


class _Chunk(Part):
    def __init__(self, frame: Any, start: int, spool: Spool) -> None:
        self._start = start
        self.title = f"the batch from row {start}"
        self._typed: Part | None = None
        if isinstance(frame, pd.Series):
            frame = frame.to_frame("values" if frame.name is None else frame.name)
        if isinstance(frame, pd.DataFrame):
            self.columns = list(frame.columns)
            self._loaders = [
                spool.keep(column) for _, column in frame.reset_index(drop=True).items()
            ]
        elif hasattr(frame, "__arrow_c_stream__") or hasattr(frame, "__arrow_c_array__"):
            frame = pl.DataFrame(frame)
            self._typed = Query(frame.clear().lazy())
            self.columns = frame.columns
            self._loaders = [spool.keep(column) for column in frame]
        else:
            raise TypeError(f"scan needs batches that are DataFrames, not {type(frame).__name__}.")
        self.stop = start + len(frame)
        self._kinds: dict[Hashable, Kind | None] = {}

    def _column(self, name: Hashable) -> Any:
        if self.columns.count(name) > 1:
            raise DataError(f"Several columns are named {name!r} in {self.title}. Rename them.")
        return self._loaders[self.columns.index(name)]()

    def kind(self, name: Hashable) -> Kind | None:
        if self._typed is not None:
            return self._typed.kind(name)
        if name not in self._kinds:
            self._kinds[name] = kind_of(self._column(name))
        return self._kinds[name]

    def batches(self, names: Sequence[Hashable]) -> Iterator[Columns]:
        columns = {name: self._column(name) for name in names}
        if self._typed is None:
            yield columns
        else:
            yield {name: to_pandas(column) for name, column in columns.items()}

    def place(self, row: int) -> str:
        return f"row {self._start + row}"

    def level_order(self, name: Hashable) -> Sequence[Hashable] | None:
        if self._typed is not None:
            return self._typed.level_order(name)
        return getattr(self._column(name).dtype, "categories", None)

    def as_key(self, name: Hashable, keys: pd.Series) -> pd.Series:
        return keys if self._typed is None else self._typed.as_key(name, keys)
