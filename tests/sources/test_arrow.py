"""Parquet files and Arrow streams: odd columns, damage, and DuckDB's one open result."""

import os
from datetime import datetime
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import mlepipe
from mlepipe import DataError

X = [1.5, 2.25, 4.0, 8.25]
ODD = {
    "offset": pa.array([0, 0, 60, 60], pa.timestamp("s", "+05:30")),
    "unknown zone": pa.array([0] * 4, pa.timestamp("us", "Nowhere/Else")),
    "offsets in a list": pa.array([[0]] * 4, pa.list_(pa.timestamp("us", "-03:30"))),
    "map": pa.array([[("a", 1)]] * 4, pa.map_(pa.string(), pa.int8())),
}
if not pl.__version__.startswith("1."):
    ODD["long decimal"] = pa.array([Decimal(1)] * 4, pa.decimal256(50, 0))
    ODD["period"] = pa.array(pd.period_range("2020", periods=4))


def assert_only_x_is_fitted(scan):
    assert scan.normal("x").mu == 4
    table = scan.fit_all()
    assert table.pop("status").to_dict() == {
        c: "fitted" if c == "x" else "skipped" for c in table.index
    }
    assert table["reason"].drop("x").str.contains("dates|not real numbers").all()


def test_unused_columns_of_a_parquet_file(tmp_path, capfd):
    pq.write_table(pa.table({**ODD, "x": X}), path := tmp_path / "a.parquet")
    environment = dict(os.environ)
    assert_only_x_is_fitted(mlepipe.scan(path))
    assert_only_x_is_fitted(mlepipe.scan(pl.scan_parquet(path)))
    found = mlepipe.fit_workbook(path, dry_run=True)
    assert found["status"].tolist() == ["skipped"] * len(ODD) + ["fitted"]
    assert (dict(os.environ), capfd.readouterr().err) == (environment, "")


def test_unused_columns_of_a_stream(capfd):
    views = pa.array([[1]] * 4, pa.list_view(pa.int8()))
    table = pa.table({**ODD, "views": views, "x": X})
    assert_only_x_is_fitted(mlepipe.scan(table))
    assert_only_x_is_fitted(mlepipe.scan([table[:1], table[:0], table[1:]]))
    odd = "interval 1 day span, [interval 1 day] spans, union_value(a := 1) one, date 'infinity' d"
    scan = mlepipe.scan(duckdb.sql(f"select {odd}, unnest({X}) x"))
    assert_only_x_is_fitted(scan)
    with pytest.raises(DataError, match="'span' has a type that cannot be read"):
        scan.groupby("span").normal("x")
    assert capfd.readouterr().err == ""


def test_unused_columns_that_cannot_be_pickled():
    blobs = [memoryview(b"a")] * 4
    assert_only_x_is_fitted(mlepipe.scan([pd.DataFrame({"blob": blobs, "x": X})]))
    table = pl.DataFrame({"blob": pl.Series(blobs, dtype=pl.Object), "x": X})
    for source in (table, table.lazy(), [table]):
        assert_only_x_is_fitted(mlepipe.scan(source))


def test_unused_columns_of_one_name():
    table = pa.table([X, X, X], names=["id", "x", "id"])
    assert mlepipe.scan(table).normal("x").mu == 4


def test_times_with_an_offset_as_keys(tmp_path):
    pq.write_table(table := pa.table({"at": ODD["offset"], "x": X}), tmp_path / "a.parquet")
    for source in (table, tmp_path / "a.parquet"):
        means = mlepipe.scan(source).groupby("at").normal("x")["mu"]
        assert {datetime.isoformat(at): mean for at, mean in means.items()} == {
            "1970-01-01T05:30:00+05:30": 1.875,
            "1970-01-01T05:31:00+05:30": 6.125,
        }


def test_scans_of_one_duckdb_connection():
    with duckdb.connect() as connection:
        rows = 1_200_000  # more than one batch
        first = mlepipe.scan(connection.sql(f"select range x from range({rows})"))
        second = mlepipe.scan(connection.sql("select range y from range(10)"))
        with pytest.raises(KeyError):
            first.normal("y")
        assert second.normal("y").mu == 4.5
        assert connection.sql("select 1").fetchall() == [(1,)]
        fit = first.normal("x")
    assert (fit.n, fit.mu) == (rows, pytest.approx((rows - 1) / 2))


def test_a_stream_that_failed_does_not_pass_for_a_short_one():
    def failing():
        yield pa.record_batch({"x": X})
        raise ConnectionError("the line went dead")

    scan = mlepipe.scan(pa.RecordBatchReader.from_batches(pa.schema({"x": "f8"}), failing()))
    with pytest.raises(RuntimeError, match="the line went dead"):
        scan.normal("x")
    with pytest.raises(DataError, match="cut the batches short"):
        scan.normal("x")


def test_a_damaged_page_never_shortens_a_file(tmp_path, small_batches):
    path, table = tmp_path / "a.parquet", pa.table({"x": 1.5 * (np.arange(4000) % 50)})
    pq.write_table(table, path, row_group_size=1000, compression="none", write_statistics=False)
    sound, page = path.read_bytes(), pq.read_metadata(path).row_group(2).column(0).data_page_offset
    outcomes = set()
    for position in range(page, page + 40):
        damaged = bytearray(sound)
        damaged[position] ^= 0x54  # not a length's sign, on which polars ends the process
        path.write_bytes(damaged)
        try:
            fit = mlepipe.scan(path).normal("x")
            outcomes.add(fit.n + fit.n_missing)
        except DataError as error:
            outcomes.add(str(error).partition(": ")[0])
    assert outcomes - {4000} == {f"Cannot read {path}"}
