"""What `scan` reads: a table as a sequence of parts, whether or not they can be read twice."""

import errno
import glob
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from pathlib import Path

import polars as pl

from mlepipe.errors import DataError, MleError
from mlepipe.sources.parts import ParquetFile, Part, PolarsFrame, Query
from mlepipe.tables.settings import Settings

_OPEN_FILES = 256  # each CSV file holds its first rows, and what was learnt of the rest


class Dataset(ABC):
    rereads_cheaply = False
    needs_settling = False  # a part has asked to be read again, so others may too

    @abstractmethod
    def parts(self) -> Iterator[Part]:
        """At least one."""

    def version(self) -> object:
        """Something that differs once the rows have changed, as far as that can be seen."""
        return None


class PolarsDataset(Dataset):
    def __init__(self, frame: pl.DataFrame | pl.LazyFrame) -> None:
        self._frame = frame
        self.rereads_cheaply = isinstance(frame, pl.DataFrame)

    def parts(self) -> Iterator[Part]:
        frame = self._frame
        yield PolarsFrame(frame) if isinstance(frame, pl.DataFrame) else Query(frame)


class Files(Dataset):
    """Parquet and CSV files, told apart by their first bytes."""

    def __init__(self, patterns: Iterable[str | os.PathLike[str]], settings: Settings) -> None:
        self._paths = [path for pattern in patterns for path in _matches(pattern)]
        self._settings = settings
        self._opened: dict[Path, tuple[tuple[int, ...], Part]] = {}
        self.rereads_cheaply = _is_parquet(self._paths[0])

    def parts(self) -> Iterator[Part]:
        for path in self._paths:
            stamp = _stamp(path)
            opened_at, part = self._opened.get(path, (None, None))
            if part is None or opened_at != stamp:
                part = self._open(path)
                if path in self._opened or len(self._opened) < _OPEN_FILES:
                    self._opened[path] = stamp, part
            yield part

    def _open(self, path: Path) -> Part:
        if _is_parquet(path):
            if self._settings.cell_range:
                raise MleError(f"{path.name} is a Parquet file, so --range does not apply to it")
            return ParquetFile(path)
        from mlepipe.sources.text_file import TextFile

        return TextFile(path, self._settings)

    def version(self) -> object:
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
