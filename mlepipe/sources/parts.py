"""The pieces that a scanned table comes in: polars queries and Parquet files."""

import json
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from mlepipe.sources.agreement import first_answer, holds_ranges
from mlepipe.sources.base import Array, Kind
from mlepipe.sources.batch import Batch
from mlepipe.sources.queries import POLARS_ERRORS, all_batches, reading
from mlepipe.statistics.levels import EXACT_BELOW

BATCH_ROWS = 1 << 20
_BATCH_CELLS = 1 << 22
_PROBED_ROWS = 1 << 15
_MOST_DIGITS = 38  # polars names a longer decimal in a file's schema, but cannot read it


class Part(ABC):
    """Consecutive rows of a table, with one type for each column."""

    title = "the data"
    columns: Sequence[Hashable]
    reads_ranges = False  # whether `batches` and the like take `RangesOf` for a name

    @abstractmethod
    def kind(self, name: Any) -> Kind | None:
        """None if the column holds nothing to tell by."""

    @abstractmethod
    def batches(self, names: Sequence[Any]) -> Iterator[Batch]:
        """Cut at the same rows every time, so that a pass repeats to the last bit."""

    def holds_ranges(self, name: Any) -> bool | None:
        """Going by the first batch that is not all numbers; None if there is none."""
        batches = self.batches([name]) if self.kind(name) is Kind.LABELS else ()
        return first_answer(holds_ranges(batch[name]) for batch in batches)

    def settle(self, names: Sequence[Any]) -> None:  # noqa: B027
        """Read ahead, so that `batches` of these columns does not end in `Reread`."""

    def scale(self, name: Any) -> str:
        """The unit, currency or percent sign that a column's numbers are typed with."""
        return ""

    def notes_on(self, name: Any) -> Sequence[str]:
        return ()

    def place(self, row: int) -> str:
        return f"row {row}"

    def level_order(self, name: Any) -> Sequence[Hashable] | None:
        return None

    def as_key(self, name: Any, keys: pd.Series) -> pd.Series:
        """Group keys in the dtype that pandas would have read them in."""
        return keys


class Query(Part):
    def __init__(self, query: pl.LazyFrame) -> None:
        self._query = query
        with reading(self.title):
            self._schema = query.collect_schema()
        self.columns = self._schema.names()

    def kind(self, name: str) -> Kind | None:
        return kind_of_dtype(self._schema[name])

    def batches(self, names: Sequence[str]) -> Iterator[Batch]:
        with reading(self.title):
            for frame in self._frames(names):
                yield {column.name: to_pandas(column) for column in frame}

    def _frames(self, names: Sequence[str]) -> Iterator[pl.DataFrame]:
        query = self._query.select(pl.nth(self.columns.index(name)) for name in names)
        return all_batches(query, batch_rows(names))

    def level_order(self, name: str) -> Sequence[Hashable] | None:
        return categories_of(self._schema[name])

    def as_key(self, name: str, keys: pd.Series) -> pd.Series:
        return keys_as(self._schema[name], keys)


class PolarsFrame(Query):
    """Rows in memory, which are sliced where they lie."""

    def __init__(self, frame: pl.DataFrame) -> None:
        super().__init__(frame.lazy())
        self._frame = frame

    def _frames(self, names: Sequence[str]) -> Iterator[pl.DataFrame]:
        needed = pl.DataFrame([self._frame.get_column(name) for name in names])
        return needed.iter_slices(batch_rows(names))


class ParquetFile(Query):
    def __init__(self, path: Path) -> None:
        self.title, self._path = str(path), path.absolute()
        query = pl.scan_parquet(self._path, glob=False, hive_partitioning=False)
        super().__init__(query.select(pl.exclude(r"^__index_level_\d+__$")))  # pandas' row labels

    def place(self, row: int) -> str:
        return f"row {row} of {self.title}"

    @cached_property
    def pandas_columns(self) -> dict[str, dict[str, Any]]:
        """What pandas noted of each column, if it wrote the file."""
        with suppress(*POLARS_ERRORS, LookupError, TypeError, ValueError):
            noted = json.loads(pl.read_parquet_metadata(self._path)["pandas"])["columns"]
            return {column["field_name"]: column for column in noted}
        return {}

    def level_order(self, name: str) -> Sequence[Hashable] | None:
        if self._schema[name] != pl.Categorical:
            return super().level_order(name)
        if self.pandas_columns.get(name, {}).get("pandas_type") != "categorical":
            return None  # other writers list the labels as they come
        return _dictionary_of(self._path, name)

    def as_key(self, name: str, keys: pd.Series) -> pd.Series:
        keys = super().as_key(name, keys)
        if (self.pandas_columns.get(name, {}).get("metadata") or {}).get("ordered"):
            return keys.cat.as_ordered() if keys.dtype == "category" else keys
        return keys


def _dictionary_of(path: Path, name: str) -> Sequence[Hashable] | None:
    """polars loses its order. pandas wrote it with pyarrow, so that is usually at hand."""
    try:
        from pyarrow import parquet
    except ImportError:
        return None
    with parquet.ParquetFile(path) as file:
        first = next(file.iter_batches(1, columns=[name]), None)
    return None if first is None else first.column(0).dictionary.to_pylist()


def batch_rows(names: Sequence[Hashable]) -> int:
    return max(min(BATCH_ROWS, _BATCH_CELLS // len(names)), 1)


def kind_of_dtype(dtype: pl.DataType) -> Kind | None:
    if isinstance(dtype, pl.Decimal) and dtype.precision > _MOST_DIGITS:
        return Kind.OTHER
    if dtype.is_numeric():
        return Kind.NUMBERS
    if dtype.is_temporal():
        return Kind.DURATIONS if dtype == pl.Duration else Kind.DATES
    if dtype in (pl.String, pl.Categorical, pl.Enum):
        return Kind.LABELS
    return None if dtype == pl.Null else Kind.FLAGS if dtype == pl.Boolean else Kind.OTHER


def categories_of(dtype: pl.DataType) -> Sequence[Hashable] | None:
    return dtype.categories.to_list() if isinstance(dtype, pl.Enum) else None


def keys_as(dtype: pl.DataType, keys: pd.Series) -> pd.Series:
    """As `Part.as_key`, for a column of this type."""
    if dtype == pl.Categorical:
        return as_text(keys).astype("category")
    return as_text(keys) if dtype == pl.String else keys


def to_pandas(column: pl.Series) -> pd.Series:
    """Unlike polars' own conversion this needs no pyarrow, and makes one string of each label."""
    dtype, kind = column.dtype, kind_of_dtype(column.dtype)
    values: Array
    if dtype == pl.String and 2 * column.head(_PROBED_ROWS).n_unique() > _PROBED_ROWS:
        return pd.Series(column.to_numpy(), dtype=object, copy=False)  # codes would save nothing
    if kind is Kind.LABELS:
        if dtype != pl.Enum:
            levels = column.unique(maintain_order=True).drop_nulls().cast(pl.String)
            column = column.cast(pl.Enum(levels if len(levels) else [""]))
        codes = column.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
        labels = column.dtype.categories.to_list()  # type: ignore[attr-defined]
        values = pd.Categorical.from_codes(codes, labels, ordered=dtype == pl.Enum, validate=False)
    elif kind is Kind.OTHER:
        return pd.Series(column.to_list(), dtype=object)
    elif dtype.is_decimal() or dtype in (pl.Int128, pl.UInt128):
        return _wide_numbers(column)
    elif kind is None:
        values = column.cast(pl.Float64).to_numpy()
    elif column.has_nulls() and (dtype.is_integer() or kind is Kind.FLAGS):
        masked = pd.arrays.BooleanArray if kind is Kind.FLAGS else pd.arrays.IntegerArray
        values = masked(column.fill_null(strategy="zero").to_numpy(), column.is_null().to_numpy())
    elif zone := getattr(dtype, "time_zone", None):
        values = pd.DatetimeIndex(column.to_numpy(), tz="UTC")
        with suppress(KeyError):  # in a zone that is unknown here, they are the same instants
            values = values.tz_convert(zone)
    else:
        values = column.to_numpy()
    return pd.Series(values, copy=False)


def _wide_numbers(column: pl.Series) -> pd.Series:
    """128-bit integers and decimals. Those that doubles would run together may be keys."""
    if column.dtype.is_decimal():
        digits = column.to_physical()
        unit = pl.Series([10 ** getattr(column.dtype, "scale", 0)], dtype=pl.Int128)
        if all((some % unit == 0).all() for some in (digits.head(), digits)):
            column = digits // unit if unit.item() > 1 else digits
    if column.dtype.is_integer():
        narrow = column.cast(pl.Int64, strict=False)
        if narrow.null_count() == column.null_count():
            return to_pandas(narrow)
    doubles = column.cast(pl.Float64).to_numpy()
    if (abs(doubles) >= EXACT_BELOW).any():
        return pd.Series(column.to_list(), dtype=object)
    return pd.Series(doubles, copy=False)


def as_text(keys: pd.Series) -> pd.Series:
    return pd.Series(np.asarray(keys, object))
