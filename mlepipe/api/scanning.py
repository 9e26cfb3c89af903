"""`scan`: the methods of `.mle` for data that is not in a pandas frame, and may not fit in one."""

import itertools
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, cast

import pandas as pd
import polars as pl

from mlepipe.api.methods import Methods
from mlepipe.errors import MleError
from mlepipe.sources.batched import BatchSource
from mlepipe.sources.chunks import ArrowStream, Chunks
from mlepipe.sources.datasets import Dataset, Files, PolarsDataset
from mlepipe.sources.frame import FrameSource
from mlepipe.tables.settings import Settings

if TYPE_CHECKING:
    from mlepipe.api.typed import Scan


def scan(
    source: object,
    *,
    encoding: str | None = None,
    decimal: str | None = None,
    cell_range: str | None = None,
) -> "Scan":
    """Every method of `df.mle`, read in batches: `scan("events/*.parquet").gamma("latency")`.

    `source` is the path of a Parquet or CSV file, a folder, a glob or a list of those; a pandas
    frame; a polars frame, lazy or not; anything that offers an Arrow stream, such as a DuckDB
    relation; or an iterable of DataFrames, such as `pd.read_sql(..., chunksize=...)`. Folders named
    like `year=2024` become columns. No row is read until a method is called.

    `encoding`, `decimal` and `cell_range` settle what a CSV file leaves open, as the command's
    `--encoding`, `--decimal` and `--range` do.
    """
    settings = Settings(cell_range, encoding, decimal)
    dataset = None if isinstance(source, pd.DataFrame | pd.Series) else _dataset(source, settings)
    if settings != Settings() and not isinstance(dataset, Files):
        raise MleError("encoding, decimal and cell_range apply only to CSV files.")
    return cast("Scan", Methods(BatchSource(dataset) if dataset else FrameSource(source)))


def _dataset(source: object, settings: Settings) -> Dataset:
    if isinstance(source, str | os.PathLike):
        return Files([source], settings)
    if isinstance(source, pl.Series):
        return PolarsDataset(source.to_frame())
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return PolarsDataset(source)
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
