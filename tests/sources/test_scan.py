"""What is particular to reading in batches: keys, errors, passes and temporary files."""

import gzip
import os
import pickle
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mlepipe
from mlepipe import DataError, MleError
from mlepipe.sources import progress, text_file
from tests.sources.data import assert_same, chunks

pytestmark = pytest.mark.usefixtures("small_batches")

DAYS = pd.to_datetime(["2024-03-02", "2024-03-01", None])
KEYS = {
    "far integers": pd.Series([2**62 + 1, -5, 2**62]),
    "nullable": pd.Series([2**62 + 1, 2**62, None], dtype="Int64"),
    "floats": pd.Series([2.5, -1.0, np.nan]),
    "flags": pd.Series([True, False, True]),
    "text": pd.Series(["b", "a", None]),
    "categories": pd.Series(["b", "a", None], dtype="category"),
    "dates": pd.Series(DAYS),
    "zoned": pd.Series(DAYS.tz_localize("Europe/Oslo")),
    "ordered": pd.Series(["lo", "hi", None], dtype=pd.CategoricalDtype(["lo", "no", "hi"], True)),
}


def keyed(name):
    keys = KEYS[name].repeat(500).reset_index(drop=True)
    return pd.DataFrame({"key": keys, "x": np.arange(1500.0) ** 2})


@pytest.mark.parametrize("name", KEYS)
def test_keys_of_any_dtype(name):
    frame = keyed(name)
    expected = frame.mle.groupby("key").normal("x")
    assert_same(mlepipe.scan(chunks(frame, 500)).groupby("key").normal("x"), expected)
    table = pl.from_pandas(frame)
    if name == "ordered":
        table = table.cast({"key": pl.String}).cast({"key": pl.Enum(["lo", "no", "hi"])})
    assert_same(mlepipe.scan(table).groupby("key").normal("x"), expected)


@given(
    st.lists(st.tuples(st.sampled_from([3, -1, 10**6, None]), st.sampled_from("ab")), min_size=1),
    st.integers(1, 7),
)
def test_any_cut_gives_the_groups_of_pandas(rows, size):
    records = [(*row, float(i)) for i, row in enumerate(rows)]
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("create table t (a, b, x)")
        database.executemany("insert into t values (?, ?, ?)", records)
        scan = mlepipe.scan(pd.read_sql("select * from t", database, chunksize=size))
        found = scan.groupby(["a", "b"]).normal("x", sigma=1)
    frame = pd.DataFrame(records, columns=["a", "b", "x"]).astype({"a": float})
    expected = frame.groupby(["a", "b"], dropna=False)["x"].mean()
    assert found["mu"].tolist() == pytest.approx(expected.tolist(), rel=1e-12)
    keys, expected_keys = (table.index.to_frame(index=False) for table in (found, expected))
    pd.testing.assert_frame_equal(keys.astype({"a": float}), expected_keys)


def test_keys_too_long_for_a_double_are_refused(tmp_path):
    frame = numbers().assign(key=7)
    frame.loc[[1000, 1001], "key"] = [2**60, 2**60 + 1]
    frame.to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(DataError, match="'key'"):
        mlepipe.scan(tmp_path / "a.csv").groupby("key").normal("x")


def test_batches_without_a_value_say_nothing_of_the_type():
    gaps, words = pd.DataFrame({"c": [np.nan] * 3}), pd.DataFrame({"c": ["b", "a", "b"]})
    fit = mlepipe.scan([gaps, words, gaps[:0], gaps]).categorical("c")
    assert (fit.n, fit.n_missing, fit.params["p[b]"]) == (3, 6, pytest.approx(2 / 3))


def test_the_order_of_categories_is_kept():
    fit = mlepipe.scan(chunks(keyed("ordered"), 400)).categorical("key")
    assert list(fit.params.index) == ["p[lo]", "p[hi]"]


def test_no_rows(frame, tmp_path):
    frame[:0].to_parquet(tmp_path / "a.parquet")
    scan = mlepipe.scan(tmp_path / "a.parquet")
    assert scan.groupby(["shop", "region"]).normal("real").empty
    with pytest.raises(DataError, match="too few values"):
        scan.weibull("positive")


def numbers(count=2000):
    return pd.DataFrame({"x": 1.5 + np.arange(count) % 9, "y": 0.25 * (np.arange(count) % 4)})


def test_a_value_outside_the_support_names_its_file_and_row(tmp_path):
    good, bad = numbers(), numbers()
    bad.loc[[1234, 1700], "x"] = -2.5
    for name, frame in (("a", good), ("b", bad)):
        frame.to_parquet(tmp_path / f"{name}.parquet")
        frame.to_csv(tmp_path / f"{name}.csv", index=False)
    for suffix, row in (("parquet", 1234), ("csv", 1236)):
        with pytest.raises(DataError, match=rf"'x' has 2 .* -2.5 at row {row} of .*b\.{suffix}"):
            mlepipe.scan(tmp_path / f"*.{suffix}").weibull("x")
    with pytest.raises(DataError, match=r"-2\.5 at row 3234"):
        mlepipe.scan([good, bad]).gamma("x")


def test_a_word_among_numbers_names_its_row(tmp_path):
    frame = numbers().astype(object)
    frame.loc[1234, "x"] = "oops"
    frame.to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(DataError, match=r"a\.csv, row 1236, column 'x': 'oops'"):
        mlepipe.scan(tmp_path / "a.csv").normal("x")
    with (
        pd.read_csv(tmp_path / "a.csv", chunksize=500) as reader,
        pytest.raises(DataError, match=r"'x' .* 'oops' at row 1234"),
    ):
        mlepipe.scan(reader).normal("x")


def test_schemas_that_differ(tmp_path):
    numbers().astype({"x": int}).to_parquet(tmp_path / "a.parquet")
    numbers()[["y", "x"]].to_parquet(tmp_path / "b.parquet")
    assert mlepipe.scan(tmp_path / "*.parquet").normal("x").n == 4000
    numbers()[["x"]].astype(str).to_parquet(tmp_path / "c.parquet")
    scan = mlepipe.scan(tmp_path / "*.parquet")
    with pytest.raises(DataError, match=r"'x' starts with numbers.* text.* row 0 of .*c\.parquet"):
        scan.normal("x")
    with pytest.raises(DataError, match=r"'y' is missing from .*c\.parquet"):
        scan.normal("y")


def test_what_cannot_be_scanned(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"none\*\.csv"):
        mlepipe.scan(tmp_path / "none*.csv")
    with pytest.raises(TypeError, match="not int"):
        mlepipe.scan(3)
    with pytest.raises(TypeError, match="not float"):
        mlepipe.scan([1.0, 2.0]).normal("x")
    with pytest.raises(DataError, match="no batches"):
        mlepipe.scan(iter([])).normal("x")
    with pytest.raises(KeyError, match="Did you mean 'x'"):
        mlepipe.scan([numbers()]).normal("xx")
    (tmp_path / "cut.parquet").write_bytes(numbers().to_parquet()[:-40])
    with pytest.raises(DataError, match=r"Cannot read .*cut\.parquet"):
        mlepipe.scan(tmp_path / "cut.parquet").normal("x")


def test_a_name_that_looks_like_a_pattern(tmp_path):
    numbers().rename(columns={"x": "^.*$"}).to_parquet(tmp_path / "a[1].parquet")
    assert_same(mlepipe.scan(tmp_path / "a[1].parquet").normal("^.*$"), numbers().mle.normal("x"))


def test_an_iterator_that_failed_does_not_pass_for_a_short_one():
    def failing():
        yield numbers()
        raise ConnectionError

    scan = mlepipe.scan(failing())
    with pytest.raises(ConnectionError):
        scan.normal("x")
    with pytest.raises(DataError, match="cut the batches short"):
        scan.normal("x")


def test_an_iterator_may_reuse_its_buffer():
    def reusing():
        values = np.zeros(10)
        for level in range(5):
            values[:] = level
            yield pd.DataFrame({"x": values}, copy=False)

    assert mlepipe.scan(reusing()).laplace("x").loc == 2


def test_an_arrow_stream_serves_many_calls():
    scan = mlepipe.scan(pa.Table.from_pandas(numbers()).to_reader(max_chunksize=300))
    assert_same(scan.weibull("x"), numbers().mle.weibull("x"))
    assert_same(scan.normal("y"), numbers().mle.normal("y"))


def test_a_csv_file_is_parsed_once_and_only_in_the_needed_column(tmp_path, monkeypatch):
    numbers().to_csv(tmp_path / "a.csv", index=False)
    asked, read = [], text_file.TextFile.batches
    monkeypatch.setattr(text_file.TextFile, "batches", lambda s, n: asked.append(n) or read(s, n))
    scan = mlepipe.scan(tmp_path / "a.csv")
    for family in ("normal", "weibull", "laplace"):
        scan.fit("x", family)
    assert asked == [["x"]] * 3


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_fit_notices_that_its_file_has_changed(tmp_path, suffix):
    def save(frame):
        getattr(frame, f"to_{suffix}")(path, index=False)

    path = tmp_path / f"a.{suffix}"
    save(numbers())
    scan = mlepipe.scan(path)
    fit = scan.weibull("x")
    before = fit.loglik_at(shape=1.0)
    assert len(pickle.dumps(fit)) < 10_000
    save(numbers(2100))
    assert fit.loglik_at(shape=1.0) == before < fit.loglik  # from the sketch
    with pytest.raises(MleError, match="has changed"):
        fit.gof()
    assert scan.weibull("x").n == 2100
    path.unlink()
    with pytest.raises(MleError, match="has changed"):
        fit.gof()


def test_a_file_that_changes_in_mid_fit(tmp_path):
    def logpdf(x, mu):
        if mu != 1:
            numbers(2100).to_parquet(tmp_path / "b.parquet")
            os.replace(tmp_path / "b.parquet", tmp_path / "a.parquet")
        return -((x - mu) ** 2)

    # More values than a sketch holds as they are.
    pd.DataFrame({"x": np.sqrt(np.arange(50_000))}).to_parquet(tmp_path / "a.parquet")
    with pytest.raises(DataError, match=r"changed while|Cannot read"):
        mlepipe.scan(tmp_path / "a.parquet").maximize("x", logpdf, {"mu": 1.0})


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_only_on_a_terminal(capsys, monkeypatch, terminal):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    mlepipe.scan([numbers()]).laplace("x")
    assert ("pass 2" in capsys.readouterr().err) == terminal


KILLED = """
import os, sys
sys.modules["pyarrow"] = None
import mlepipe
from mlepipe.sources import spool
spool.MEMORY_BYTES = 0
scan = mlepipe.scan(sys.argv[1])
print(len(scan.groupby("label").weibull("positive")), flush=True)
scan.maximize("positive", lambda x, mu: -((x - mu) ** 2) if mu == 1 else os._exit(9), {"mu": 1.0})
"""


def test_without_pyarrow_and_killed_it_leaves_no_file(frame, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(frame.to_csv(index=False).encode()))
    result = subprocess.run(
        [sys.executable, "-c", KILLED, tmp_path / "a.csv.gz"],
        env={**os.environ, "TMPDIR": str(scratch)},
        capture_output=True,
        text=True,
    )
    assert (result.stdout.strip(), result.returncode) == ("4", 9), result.stderr
    assert not list(scratch.iterdir())
