"""One frame as every kind of source, and the blocks that a source gives."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

from mlepipe.sources.batched import BatchSource
from mlepipe.sources.chunks import ArrowStream, Chunks
from mlepipe.sources.datasets import Files, PolarsDataset
from mlepipe.sources.frame import FrameSource
from mlepipe.sources.partitions import DaskSource
from mlepipe.statistics.base import Statistic
from mlepipe.tables.settings import Settings

TYPED = ["frame", "chunks", "dask", "parquet", "polars", "lazy", "arrow"]
WAYS = [*TYPED, "csv"]


def pieces(frame, rows=3):
    return [frame[start : start + rows] for start in range(0, len(frame), rows)]


def partitioned(parts):
    with dask.config.set({"dataframe.convert-string": False}):
        delayed = [dask.delayed(part, traverse=False) for part in parts]
        return DaskSource(dd.from_delayed(delayed, meta=parts[0][:0], verify_meta=False))


def csv_source(folder, text, **settings):
    (folder / "data.csv").write_text(text, encoding="utf-8")
    return BatchSource(Files([folder / "data.csv"], Settings(**settings)))


def source_of(way, frame, folder):
    if way == "frame":
        return FrameSource(frame)
    if way == "chunks":
        return BatchSource(Chunks(pieces(frame)))
    if way == "dask":
        return partitioned(pieces(frame))
    if way == "csv":
        return csv_source(folder, frame.to_csv(index=False))
    if way == "parquet":
        frame.to_parquet(folder / "data.parquet")
        return BatchSource(Files([folder / "data.parquet"], Settings()))
    if way == "arrow":
        return BatchSource(ArrowStream(pa.Table.from_pandas(frame).to_reader(3)))
    table = pl.from_pandas(frame)
    return BatchSource(PolarsDataset(table.lazy() if way == "lazy" else table))


class Rows(Statistic):
    """Keeps these fields of every block."""

    def __init__(self, *fields):
        self.fields = fields

    def reduce(self, block):
        return pd.DataFrame({name: np.array(getattr(block, name)) for name in self.fields})

    def merge(self, first, second):
        return pd.concat([first, second], ignore_index=True)

    def widen(self, state, n_groups):
        return state

    def finish(self, state):
        return state


def rows(source, binding, *fields, more=False):
    """An array with a column for each field."""
    return source.run([(binding, Rows(*fields))], more)[0].to_numpy()
