"""Tables whose rows come only once: iterators of frames, and Arrow streams."""

import itertools
import pickle
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any

import nanoarrow
import pandas as pd
import polars as pl

from mlepipe.errors import DataError
from mlepipe.forking import require_working_polars
from mlepipe.sources.agreement import kind_of
from mlepipe.sources.arrow import named_columns, unreadable
from mlepipe.sources.base import Kind, is_arrow
from mlepipe.sources.batch import Batch
from mlepipe.sources.datasets import Dataset
from mlepipe.sources.parts import Part, categories_of, keys_as, kind_of_dtype, to_pandas
from mlepipe.sources.progress import Progress
from mlepipe.sources.queries import POLARS_ERRORS, reading
from mlepipe.sources.spool import Spool


class Chunks(Dataset):
    """Each frame is spooled whole, since a later call may want any column."""

    rereads_cheaply = True
    title = "a stream of batches"

    def __init__(self, frames: Iterable[object]) -> None:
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

    @property
    def is_open(self) -> bool:
        return bool(self._chunks)

    def _take_next(self) -> bool:
        # An iterator that has raised looks finished, and its first rows would pass for all.
        if self._broken:
            raise DataError("An error or an interruption cut the batches short. Scan them anew.")
        self._broken = True
        frame = next(self._frames, self)
        if frame is self:
            self._frames = iter(())  # its source may now be closed
        else:
            start = self._chunks[-1].stop if self._chunks else 0
            self._chunks.append(_chunk(frame, start, self._spool))
        self._broken = False
        if not self._chunks:
            raise DataError("There are no batches to scan. Has the iterator been used before?")
        return frame is not self


class ArrowStream(Dataset):
    """Opened when first needed, and then read to its end at once.

    A DuckDB connection has one open result: another query fails, or quietly cuts that one short.
    """

    rereads_cheaply = True
    title = "an Arrow stream"

    def __init__(self, source: object) -> None:
        self._source = source
        self._chunks: Chunks | None = None
        self._lock = threading.Lock()

    @property
    def is_open(self) -> bool:
        return self._chunks is not None and self._chunks.is_open

    def parts(self) -> Iterator[Part]:
        require_working_polars()
        with self._lock:
            if self._chunks is None:
                with nanoarrow.c_array_stream(self._source) as stream:
                    self._chunks = Chunks(Progress().shown(stream, len))
                    list(self._chunks.parts())
                self._source = None
        return self._chunks.parts()


def _chunk(frame: object, start: int, spool: Spool) -> "_Chunk":
    if isinstance(frame, pd.Series):
        frame = frame.to_frame("values" if frame.name is None else frame.name)
    if isinstance(frame, pd.DataFrame):
        return _PandasChunk(frame.reset_index(drop=True).items(), start, spool)
    if is_arrow(frame):
        return _PolarsChunk(frame, start, spool)
    raise TypeError(f"scan needs batches that are DataFrames, not {type(frame).__name__}.")


class _Chunk(Part):
    """A column that cannot be read or kept is an error only for a call that needs its values."""

    def __init__(
        self,
        columns: Iterable[tuple[Hashable, pd.Series | pl.Series | None]],
        start: int,
        spool: Spool,
    ) -> None:
        named = list(columns)
        self._start, self.title = start, f"the batch from row {start}"
        self.stop = start + next((len(column) for _, column in named if column is not None), 0)
        self.columns = [name for name, _ in named]
        self._loaders = [None if column is None else _kept(column, spool) for _, column in named]

    def _position(self, name: Hashable) -> int:
        if self.columns.count(name) > 1:
            raise DataError(f"Several columns are named {name!r} in {self.title}. Rename them.")
        return self.columns.index(name)

    def _is_kept(self, name: Hashable) -> bool:
        return self._loaders[self._position(name)] is not None

    def _column(self, name: Hashable) -> Any:
        if (load := self._loaders[self._position(name)]) is None:
            raise unreadable(name)
        return load()

    def place(self, row: int) -> str:
        return f"row {self._start + row}"


def _kept(column: pd.Series | pl.Series, spool: Spool) -> Callable[[], Any] | None:
    try:
        return spool.keep(column)
    except (pickle.PicklingError, TypeError, AttributeError, *POLARS_ERRORS):
        return None  # objects such as the memoryviews that database drivers give for blobs


class _PandasChunk(_Chunk):
    def __init__(
        self, columns: Iterable[tuple[Hashable, pd.Series]], start: int, spool: Spool
    ) -> None:
        super().__init__(columns, start, spool)
        self._kinds: dict[Hashable, Kind | None] = {}

    def kind(self, name: Hashable) -> Kind | None:
        if name not in self._kinds:
            self._kinds[name] = kind_of(self._column(name)) if self._is_kept(name) else Kind.OTHER
        return self._kinds[name]

    def batches(self, names: Sequence[Hashable]) -> Iterator[Batch]:
        yield {name: self._column(name) for name in names}

    def level_order(self, name: Hashable) -> Sequence[Hashable] | None:
        return (
            getattr(self._column(name).dtype, "categories", None) if self._is_kept(name) else None
        )


class _PolarsChunk(_Chunk):
    def __init__(self, frame: object, start: int, spool: Spool) -> None:
        with reading(f"the batch from row {start}"):
            named = named_columns(frame)
            super().__init__(named, start, spool)
        self._dtypes = [pl.Object() if column is None else column.dtype for _, column in named]

    def _dtype(self, name: Hashable) -> pl.DataType:
        return self._dtypes[self._position(name)]

    def kind(self, name: Hashable) -> Kind | None:
        return kind_of_dtype(self._dtype(name))

    def batches(self, names: Sequence[Hashable]) -> Iterator[Batch]:
        with reading(self.title):
            columns = {name: to_pandas(self._column(name)) for name in names}
        yield columns

    def level_order(self, name: Hashable) -> Sequence[Hashable] | None:
        return categories_of(self._dtype(name))

    def as_key(self, name: Hashable, keys: pd.Series) -> pd.Series:
        return keys_as(self._dtype(name), keys)
