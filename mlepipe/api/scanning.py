"""`scan`: the methods of `.mle` for data that is not in a pandas frame, and may not fit in one."""

import itertools
import os
from collections.abc import Iterable

import pandas as pd
import polars as pl

from mlepipe.api.methods import Methods
from mlepipe.errors import MleError
from mlepipe.sources.batched import BatchSource
from mlepipe.sources.chunks import ArrowStream, Chunks
from mlepipe.sources.frame import FrameSource
from mlepipe.sources.tables import Files, PolarsTable, Table
from mlepipe.tables.settings import Settings


def scan(
    source: object,
    *,
    encoding: str | None = None,
    decimal: str | None = None,
    cell_range: str | None = None,
) -> Methods:
    """Every method of `df.mle`, read in batches: `scan("events/*.parquet").gamma("latency")`.

    `source` is the path of a Parquet or CSV file, a glob or a list of those; a polars frame, lazy
    or not; anything that offers an Arrow stream, such as a DuckDB relation; or an iterable of
    DataFrames, such as `pd.read_sql(..., chunksize=...)`. No row is read until a method is called.

    `encoding`, `decimal` and `cell_range` settle what a CSV file leaves open, as the command's
    `--encoding`, `--decimal` and `--range` do.
    """
    settings = Settings(cell_range, encoding, decimal)
    table = None if isinstance(source, pd.DataFrame | pd.Series) else _table(source, settings)
    if settings != Settings() and not isinstance(table, Files):
        raise MleError("encoding, decimal and cell_range apply only to CSV files.")
    return Methods(BatchSource(table) if table else FrameSource(source))


def _table(source: object, settings: Settings) -> Table:
    if isinstance(source, str | os.PathLike):
        return Files([source], settings)
    if isinstance(source, pl.Series):
        return PolarsTable(source.to_frame())
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return PolarsTable(source)
    if hasattr(source, "__dask_graph__"):
        raise TypeError("For a Dask frame, import mlepipe.dask and use its .mle.")
    if hasattr(source, "__arrow_c_stream__"):
        return ArrowStream(source)
    if not isinstance(source, Iterable):
        raise TypeError(
            "scan takes paths, polars frames, Arrow streams and iterables of DataFrames, not "
            f"{type(source).__name__}."
        )
    items = iter(source)
    first = list(itertools.islice(items, 1))
    is_paths = first and isinstance(first[0], str | os.PathLike)
    items = itertools.chain(first, items)
    return Files(items, settings) if is_paths else Chunks(items)
