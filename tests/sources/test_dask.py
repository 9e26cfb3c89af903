"""Dask gives the answers of the frame in memory, on threads and on a cluster of processes."""

import os
import subprocess
import sys

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import mlepipe.dask
from tests.sources.data import CALLS, assert_same, call_id, partitioned


@pytest.fixture(scope="module")
def ddf(frame):
    return partitioned(frame)


@pytest.mark.parametrize("call", CALLS, ids=call_id)
def test_every_family(frame, ddf, call):
    family, column, keywords = call
    for pick in (lambda mle: mle, lambda mle: mle.groupby("shop")):
        assert_same(
            pick(ddf.mle).fit(column, family, **keywords),
            pick(frame.mle).fit(column, family, **keywords),
        )


def test_several_keys_through_a_deep_tree(frame):
    keys = ["region", "shop"]
    found = partitioned(frame, 17).mle.groupby(keys).normal("real")
    assert_same(found, frame.mle.groupby(keys).normal("real"))


def test_series_with_weights(frame, ddf):
    found = ddf["positive"].mle.gamma(weights=ddf["weight"])
    assert_same(found, frame.mle.gamma("positive", weights="weight"))


def test_categories_that_dask_does_not_know(frame):
    ddf = dd.from_pandas(frame, npartitions=3).astype({"label": "category"})
    assert_same(ddf.mle.categorical("label"), frame.mle.categorical("label"))
    table = ddf.mle.groupby("label").normal("real")
    assert list(table.index[:3]) == ["blue", "green", "red"]
    assert list(table["n"]) == list(frame.groupby("label", dropna=False)["real"].count())


def test_rows_that_fit_are_computed_once_and_give_the_same_bits(frame, monkeypatch):
    reads = []

    def read(start):
        reads.append(start)
        return frame[["positive"]].iloc[start::3]

    ddf = dd.from_map(read, range(3), meta=frame[["positive"]].head(0))
    held = ddf.mle.laplace("positive")
    assert len(reads) == 3
    monkeypatch.setattr("mlepipe.sources.partitions.MEMORY_BYTES", 64)
    assert ddf.mle.laplace("positive").params.equals(held.params)
    assert len(reads) > 6


@pytest.mark.parametrize("scheduler", ["sync", "processes"])
def test_other_local_schedulers(frame, ddf, scheduler):
    with dask.config.set(scheduler=scheduler, num_workers=1):
        assert_same(ddf.mle.weibull("positive"), frame.mle.weibull("positive"))


def test_no_rows(frame):
    ddf = dd.from_pandas(frame, npartitions=2).query("shop < 0")
    assert ddf.mle.groupby("shop").normal("real").empty
    with pytest.raises(mlepipe.DataError, match="too few values"):
        ddf.mle.normal("real")


def test_a_bad_value_is_placed():
    ddf = dd.from_pandas(pd.DataFrame({"x": [1.0, 2, 3, 4, -5, -6]}), npartitions=3)
    with pytest.raises(mlepipe.DataError, match=r"2 values .* -5.0 at row 4 of partition 2"):
        ddf.mle.gamma("x")
    with pytest.raises(KeyError, match="Did you mean 'x'"):
        ddf.mle.gamma("xx")


def test_without_dask_the_import_says_how_to_get_it():
    code = "import sys; sys.modules['dask'] = None; import mlepipe.dask"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert 'pip install ".[dask]"' in result.stderr


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=str(tmp_path_factory.mktemp("workers")),
    ) as cluster:
        yield cluster


def test_on_a_cluster(frame, ddf, cluster):
    with Client(cluster) as client:
        fit = ddf.mle.weibull("positive", event="seen")
        table = ddf.mle.groupby("region").gamma("positive")
        at_other_shape = fit.loglik_at(shape=1.0)
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 0
    expected = frame.mle.weibull("positive", event="seen")
    assert_same(fit, expected)
    assert at_other_shape == pytest.approx(expected.loglik_at(shape=1.0), rel=1e-12)
    assert_same(table, frame.mle.groupby("region").gamma("positive"))


def test_some_columns_of_parquet_files_on_a_cluster(frame, cluster, tmp_path):
    numbers = frame.select_dtypes(float)
    dd.from_pandas(numbers, npartitions=5).to_parquet(tmp_path)
    with Client(cluster):
        found = dd.read_parquet(tmp_path).mle.weibull("positive")
    assert_same(found, frame.mle.weibull("positive"))


def test_a_worker_killed_in_mid_fit(frame, ddf, cluster, tmp_path, monkeypatch):
    monkeypatch.setattr("mlepipe.estimation.nodes.sketch_requests", lambda *_: [])  # many passes
    tester, marker = os.getpid(), tmp_path / "killed"

    def fatal_once(x, mu):
        if os.getpid() != tester and mu != 40 and len(x):
            try:
                marker.touch(exist_ok=False)
                os._exit(1)
            except FileExistsError:
                pass
        return -0.5 * np.square(x - mu)

    with Client(cluster) as client:
        fit = ddf.mle.maximize("real", fatal_once, start={"mu": 40.0})
        client.wait_for_workers(2, timeout=60)  # its replacement
    assert marker.exists()
    assert fit.mu == pytest.approx(frame["real"].mean(), rel=1e-8)
    assert fit.n == frame["real"].count()


def test_rows_that_change_between_passes_are_an_error():
    lengths = iter(range(90, 0, -1))
    frame = pd.DataFrame({"x": np.arange(1.0, 101), "label": list("ab" * 50)})
    shrinking = dd.from_pandas(frame, 1).map_partitions(
        lambda rows: rows.head(next(lengths)), meta=frame
    )
    with pytest.raises(mlepipe.DataError, match=r"gave \d+ rows, and then"):
        shrinking.mle.regress("x ~ label", "gamma")
