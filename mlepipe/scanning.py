"""`scan`: the methods of `.mle` for data that is not in a pandas frame, and may not fit in one."""

import itertools
import os
from collections.abc import Iterable
from typing import Any

import pandas as pd
import polars as pl

from mlepipe.methods import Methods
from mlepipe.sources.batched import BatchSource
from mlepipe.sources.chunks import ArrowStream, Chunks
from mlepipe.sources.frame import FrameSource
from mlepipe.sources.tables import Files, PolarsTable, Table


def scan(source: Any) -> Methods:
    """Every method of `df.mle`, read in batches: `scan("events/*.parquet").gamma("latency")`.

    `source` is the path of a Parquet or CSV file, a glob or a list of those; a polars frame, lazy
    or not; anything that offers an Arrow stream, such as a DuckDB relation; or an iterable of
    DataFrames, such as `pd.read_sql(..., chunksize=...)`. No row is read until a method is called.
    """
    if isinstance(source, pd.DataFrame | pd.Series):
        return Methods(FrameSource(source))
    return Methods(BatchSource(_table(source)))


def _table(source: Any) -> Table:
    if isinstance(source, str | os.PathLike):
        return Files([source])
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
    return (Files if is_paths else Chunks)(itertools.chain(first, items))
