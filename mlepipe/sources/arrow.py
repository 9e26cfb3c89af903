"""Arrow data as polars columns, taken one at a time so that an odd one harms no other."""

from collections.abc import Hashable
from contextlib import suppress

import nanoarrow
import numpy as np
import pandas as pd
import polars as pl
from nanoarrow.c_array import CArray
from nanoarrow.c_schema import CSchema

from mlepipe.errors import DataError
from mlepipe.sources.parts import to_pandas
from mlepipe.sources.queries import ANY_TIME_ZONE, POLARS_ERRORS
from mlepipe.statistics.levels import EXACT_BELOW

_STRUCT = "+s"


def named_columns(data: object) -> list[tuple[str, pl.Series | None]]:
    """None stands for a column that cannot be read. A lone array is a table of one column."""
    if isinstance(data, pl.DataFrame):
        return [(column.name, column) for column in data.iter_columns()]
    if isinstance(data, pl.Series):
        return [(data.name, data)]
    with ANY_TIME_ZONE:
        stream = nanoarrow.c_array_stream(data)
        schema, batches = stream.get_schema(), list(stream)
        if schema.format != _STRUCT:
            return [("", _imported(schema, batches))]
        return [
            (field.name, _imported(field, [_field_of(batch, position) for batch in batches]))
            for position, field in enumerate(schema.children)
        ]


def as_pandas(data: object) -> pd.Series | pd.DataFrame:
    """A whole column or table. It starts no query, and so works in a forked process too."""
    columns = [_copied(name, column) for name, column in named_columns(data)]
    is_lone = isinstance(data, pl.Series) or [column.name for column in columns] == [""]
    return columns[0] if is_lone else pd.concat(columns, axis=1)


def _copied(name: str, column: pl.Series | None) -> pd.Series:
    if column is None:
        raise unreadable(name)
    if isinstance(column.dtype, pl.Enum) or getattr(column.dtype, "time_zone", None):
        return to_pandas(column).rename(name)
    if column.dtype not in (pl.Int128, pl.UInt128):
        values = column.to_numpy()
        has_gaps = column.dtype.is_integer() and column.has_nulls()  # and so has become floats
        if not (has_gaps and (abs(values) >= EXACT_BELOW).any()):
            return pd.Series(values, name=name, copy=False)
    return pd.Series(column.to_list(), name=name, dtype=object)


def as_polars(column: pd.Series) -> pl.Series:
    """Unlike polars' own conversion this needs no pyarrow. What is missing becomes null."""
    dtype = column.dtype
    if dtype.kind in "mM" and getattr(column.array, "unit", None) == "s":  # polars has no seconds
        column = column.dt.as_unit("ms")
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return pl.Series(column.to_numpy(), nan_to_null=True)
    if isinstance(dtype, pd.DatetimeTZDtype):
        in_utc = pl.Series(column.dt.tz_convert(None).to_numpy()).dt.replace_time_zone("UTC")
        return in_utc.dt.convert_time_zone(str(dtype.tz))
    cells = column.astype(object).where(column.notna(), None).tolist()
    if isinstance(dtype, pd.CategoricalDtype) and dtype.categories.inferred_type == "string":
        return pl.Series(
            cells, dtype=pl.Enum(list(dtype.categories)) if dtype.ordered else pl.Categorical
        )
    if any(isinstance(cell, dict) and cell for cell in cells):  # each key becomes a field
        return pl.DataFrame([cell or {} for cell in cells], infer_schema_length=None).to_struct()
    if any(isinstance(cell, list | tuple) for cell in cells):
        return pl.Series([list(cell or ()) for cell in cells], dtype=pl.List(pl.String))
    return pl.Series([None if cell == {} else cell for cell in cells], strict=False)


def unreadable(name: Hashable) -> DataError:
    return DataError(
        f"Column {name!r} has a type that cannot be read. Convert it to numbers or text."
    )


def _field_of(batch: CArray, position: int) -> CArray:
    return batch.child(position)[batch.offset : batch.offset + len(batch)]


def _imported(field: CSchema, arrays: list[CArray]) -> pl.Series | None:
    # Nested types, calendar intervals and 256-bit decimals. polars panics, loudly, at some.
    code = (field.dictionary or field).format
    if code.startswith(("+", "ti")) or (code.startswith("d:") and code.endswith(",256")):
        return None
    with suppress(*POLARS_ERRORS):
        pieces = [pl.Series(array) for array in arrays or [nanoarrow.c_array([], field)]]
        return pl.concat(pieces, rechunk=False)
    return None
