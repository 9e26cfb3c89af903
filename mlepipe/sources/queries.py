"""Running polars so that it gives every row, or an error that names the source."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from mlepipe.errors import DataError
from mlepipe.forking import require_working_polars

POLARS_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException)
_END = "mlepipe: end of the rows"


class _Switch:
    """An environment variable that is set while any thread needs it, unless the user has set it."""

    def __init__(self, name: str) -> None:
        self._name, self._holders, self._is_ours = name, 0, False
        self._lock = threading.RLock()  # the collector may close an abandoned read at any point

    def __enter__(self) -> None:
        with self._lock:
            self._holders += 1
            if self._name not in os.environ:
                os.environ[self._name], self._is_ours = "1", True

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._holders -= 1
            if self._is_ours and not self._holders:
                self._is_ours = False
                os.environ.pop(self._name, None)


# Arrow allows a zone such as +05:30. Without this, polars refuses every column of a file with one.
ANY_TIME_ZONE = _Switch("POLARS_IGNORE_TIMEZONE_PARSE_ERROR")


@contextmanager
def reading(title: str) -> Iterator[None]:
    """Surrounds all work that polars does on the rows of `title`."""
    require_working_polars()
    try:
        with ANY_TIME_ZONE:
            yield
    except POLARS_ERRORS as error:
        raise DataError(f"Cannot read {title}: {error}") from error


def all_batches(query: pl.LazyFrame, rows: int) -> Iterator[pl.DataFrame]:
    """`collect_batches` ends quietly if polars panics, as on a damaged page of a Parquet file.

    So one more row is appended, and has to arrive.
    """
    marked = [query.with_columns(pl.lit(False).alias(_END)), pl.LazyFrame({_END: [True]})]
    is_complete = False
    for frame in pl.concat(marked, how="diagonal").collect_batches(chunk_size=rows):
        is_complete = frame.drop_in_place(_END)[-1]
        yield frame.head(-1) if is_complete else frame
    if not is_complete:
        raise pl.exceptions.ComputeError("polars stopped before the last row. Is a file damaged?")
