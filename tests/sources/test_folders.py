"""Folders as pandas, polars and DuckDB write them, against the table that they were made of."""

import datetime as dt
import sys

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest

import mlepipe
from mlepipe import DataError, MleError
from tests.sources.data import assert_same


@pytest.fixture(scope="module")
def rows():
    rng, n = np.random.default_rng(0), 300
    return pd.DataFrame(
        {
            "x": rng.gamma(2, 3, n),
            "y": rng.normal(size=n),
            "month": rng.choice([2, 9, 10], n),
            "site": rng.choice(["a/b c", "é=1"], n),
            "size": pd.Categorical(rng.choice(["S", "M", "L"], n), ["S", "M", "L"], ordered=True),
        }
    )


WRITERS = {
    "pandas": lambda rows, to: rows.to_parquet(to, partition_cols=["month", "site"]),
    "polars": lambda rows, to: pl.from_pandas(rows).write_parquet(
        to, partition_by=["month", "site"]
    ),
    "duckdb": lambda rows, to: duckdb.from_df(rows).write_parquet(
        str(to), partition_by=["month", "site"]
    ),
    "csv": lambda rows, to: duckdb.from_df(rows).write_csv(str(to), partition_by=["month", "site"]),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_partitions_are_columns(rows, tmp_path, writer):
    lake = tmp_path / "year=1" / "lake"
    lake.parent.mkdir()
    WRITERS[writer](rows, lake)
    (lake / "_SUCCESS").touch()
    (lake / "README.md").write_text("Nightly export")
    (lake / "_temporary").mkdir()
    (lake / "_temporary" / "half.parquet").write_bytes(b"PAR1")
    scan = mlepipe.scan(lake)
    assert sorted(scan.columns) == sorted(rows.columns)
    assert_same(
        scan.groupby(["month", "site"]).gamma("x"), rows.mle.groupby(["month", "site"]).gamma("x")
    )
    assert_same(scan.poisson("month"), rows.mle.poisson("month"))
    assert_same(
        mlepipe.scan(lake / "month=*" / "*" / "*").linear("site", "y"), rows.mle.linear("site", "y")
    )


def test_categories_keep_their_order(rows, tmp_path, monkeypatch):
    WRITERS["pandas"](rows, tmp_path)
    scan = mlepipe.scan(tmp_path)
    assert_same(scan.groupby("size").gamma("x"), rows.mle.groupby("size").gamma("x"))
    assert_same(scan.linear("size", "y"), rows.mle.linear("size", "y"))
    assert list(scan.categorical("size").params.index) == ["p[S]", "p[M]", "p[L]"]
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert list(mlepipe.scan(tmp_path).categorical("size").params.index) == ["p[L]", "p[M]", "p[S]"]


@pytest.mark.parametrize(
    "texts, keys",
    [
        (["10", "02", "-1"], [-1, 2, 10]),
        (["1", "01"], ["01", "1"]),
        (["0.5", "10"], [0.5, 10]),
        (["true", "False"], [False, True]),
        (["2026-10-01", "2026-02-03"], [dt.datetime(2026, 2, 3), dt.datetime(2026, 10, 1)]),
        (["2026-02-31", "2026-02-03"], ["2026-02-03", "2026-02-31"]),
        (["1e3", "nan", "7"], ["1e3", "7", "nan"]),
        (["3", "__HIVE_DEFAULT_PARTITION__"], [3, None]),
    ],
)
def test_the_type_of_a_partition(tmp_path, texts, keys):
    for text in texts:
        (tmp_path / f"k={text}").mkdir()
        pl.DataFrame({"x": [1.0]}).write_parquet(tmp_path / f"k={text}" / "0.parquet")
    index = mlepipe.scan(tmp_path).groupby("k").exponential("x").index
    assert [None if pd.isna(key) else key for key in index] == keys


def test_text_that_looks_like_numbers_stays_text(tmp_path):
    pd.DataFrame({"zip": ["01234"], "x": 1.0}).to_parquet(tmp_path, partition_cols=["zip"])
    assert list(mlepipe.scan(tmp_path).exponential("x", by="zip")) == ["01234"]


def test_folders_that_are_not_one_table(rows, tmp_path):
    with pytest.raises(FileNotFoundError, match="No Parquet or CSV"):
        mlepipe.scan(tmp_path)
    WRITERS["pandas"](rows, tmp_path)
    rows.to_parquet(tmp_path / "all.parquet")
    with pytest.raises(DataError, match="two layouts"):
        mlepipe.scan(tmp_path).gamma("x")
    rows.to_csv(tmp_path / "all.csv")
    with pytest.raises(MleError, match="both Parquet and CSV"):
        mlepipe.scan(tmp_path)
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(MleError, match="scan_delta"):
        mlepipe.scan(tmp_path)


def test_a_scan_describes_itself_without_using_up_a_stream(rows, tmp_path):
    WRITERS["pandas"](rows, tmp_path)
    text = repr(mlepipe.scan(tmp_path))
    assert "6 files" in text and "'month': numbers" in text and "'site': text" in text
    assert "300 rows" in repr(mlepipe.scan(rows)) and mlepipe.scan(rows).columns == list(rows)
    stream = mlepipe.scan(duckdb.from_df(rows))
    assert "not yet opened" in repr(stream)
    assert stream.columns == list(rows) and "'x': numbers" in repr(stream)
