"""What `scan` reads: a table as a sequence of parts, whether or not they can be read twice."""

import errno
import glob
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

import pandas as pd
import polars as pl

from mlepipe.errors import DataError, MleError, NoRows
from mlepipe.sources.folders import FileInFolders, files_in, partition_table, partition_texts
from mlepipe.sources.parts import ParquetFile, Part, PolarsFrame, Query
from mlepipe.tables.settings import Settings

_OPEN_FILES = 256  # each CSV file holds its first rows, and what was learnt of the rest


class Dataset(ABC):
    title: str
    rereads_cheaply = False
    needs_settling = False  # a part has asked to be read again, so others may too

    @abstractmethod
    def parts(self) -> Iterator[Part]:
        """At least one."""

    @property
    def is_open(self) -> bool:
        """Whether a look at its columns leaves its source as it was."""
        return True

    def version(self) -> object:
        """Something that differs once the rows have changed, as far as that can be seen."""
        return None


class PolarsDataset(Dataset):
    def __init__(self, frame: pl.DataFrame | pl.LazyFrame) -> None:
        self._frame = frame
        self.rereads_cheaply = isinstance(frame, pl.DataFrame)
        self.title = "a polars query"
        if isinstance(frame, pl.DataFrame):
            self.title = f"a polars frame of {len(frame):,} rows"

    def parts(self) -> Iterator[Part]:
        frame = self._frame
        yield PolarsFrame(frame) if isinstance(frame, pl.DataFrame) else Query(frame)


class Files(Dataset):
    """Parquet and CSV files, told apart by their first bytes."""

    def __init__(self, patterns: Iterable[str | os.PathLike[str]], settings: Settings) -> None:
        found = [(pattern, *_matches(pattern)) for pattern in patterns]
        self._paths = [path for _, _, paths in found for path in paths]
        self._texts = {
            path: partition_texts(path, root) for _, root, paths in found for path in paths
        }
        self._settings = settings
        self._opened: dict[Path, tuple[tuple[int, ...], Part]] = {}
        self.rereads_cheaply = _is_parquet(self._paths[0])
        self.title = repr(os.fspath(found[0][0])) + (" and others" if len(found) > 1 else "")
        if len(self._paths) > 1:
            self.title = f"{len(self._paths):,} files, {self.title}"

    def parts(self) -> Iterator[Part]:
        rows = {path: row for row, path in enumerate(self._texts)} if self._partitions else {}
        empty: list[NoRows] = []
        for path in self._paths:
            try:
                part = self._part(path)
            except NoRows as error:  # as an export of a day without events is
                empty.append(error)
            else:
                yield FileInFolders(part, self._partitions, rows[path]) if rows else part
        if len(empty) == len(self._paths):
            raise empty[0]

    def _part(self, path: Path) -> Part:
        stamp = _stamp(path)
        opened_at, part = self._opened.get(path, (None, None))
        if part is None or opened_at != stamp:
            part = self._open(path)
            if path in self._opened or len(self._opened) < _OPEN_FILES:
                self._opened[path] = stamp, part
        return part

    @cached_property
    def _partitions(self) -> dict[str, pd.Series]:
        def is_text(name: str) -> bool:
            noted = ParquetFile(self._paths[0]).pandas_columns if self.rereads_cheaply else {}
            own = noted.get(name, {})  # pandas 3 calls its own type of text an object
            return own.get("pandas_type") == "unicode" or own.get("numpy_type") in ("str", "string")

        return partition_table(self._texts, is_text)

    def _open(self, path: Path) -> Part:
        if _is_parquet(path):
            if self._settings.cell_range:
                raise MleError(f"{path.name} is a Parquet file, so --range does not apply to it")
            return ParquetFile(path)
        from mlepipe.sources.text_file import TextFile

        return TextFile(path, self._settings)

    def version(self) -> object:
        return [_stamp(path) for path in self._paths]


def _matches(pattern: str | os.PathLike[str]) -> tuple[Path, list[Path]]:
    """The folder below which the pattern leaves anything open, and the files."""
    # Absolute, since a fit may read them again after the working folder has changed.
    path = Path(pattern).expanduser()
    if path.is_dir():
        if files := files_in(path.absolute(), _is_parquet):
            return path.absolute(), files
        raise FileNotFoundError(errno.ENOENT, "No Parquet or CSV file is in", str(pattern))
    if path.is_file():
        return path.absolute().parent, [path.absolute()]
    names = sorted(glob.glob(str(path), recursive=True))
    if files := [Path(name).absolute() for name in names if os.path.isfile(name)]:
        root = next((folder for folder in path.parents if not glob.has_magic(str(folder))), Path())
        return root.absolute(), list(dict.fromkeys(files))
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
