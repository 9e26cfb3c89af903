"""A forked worker gives the answer, or an error with the remedy. It never hangs."""

import multiprocessing
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import mlepipe
from mlepipe import Accumulator, MleError
from tests.sources.data import chunks

pytestmark = [
    pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork here"),
    pytest.mark.filterwarnings("ignore:.*fork"),
]
REMEDY = 'get_context("spawn")'
FRAME = pd.DataFrame({"x": 1.5 + np.arange(2000) % 9})


def in_forks(call, count=1):
    """What `call` returns in each of some forked processes, or the message of its error."""
    context = multiprocessing.get_context("fork")
    results = context.Queue()

    def work():
        try:
            results.put(call())
        except MleError as error:
            results.put(str(error))

    workers = [context.Process(target=work) for _ in range(count)]
    for worker in workers:
        worker.start()
    try:
        return [results.get(timeout=120) for _ in workers]
    finally:
        for worker in workers:
            worker.kill()
            worker.join()


def test_after_a_scan_a_worker_names_the_remedy(tmp_path):
    FRAME.to_parquet(parquet := tmp_path / "a.parquet")
    FRAME.to_csv(csv := tmp_path / "a.csv", index=False)
    fit = mlepipe.scan(parquet).weibull("x")
    for call in (
        lambda: mlepipe.scan(parquet).normal("x").n,
        lambda: mlepipe.scan(pl.LazyFrame({"x": [1, 2]})).fit_all(),
        lambda: mlepipe.scan(pa.table(FRAME)).normal("x").n,
        fit.gof,
        lambda: mlepipe.fit_workbook(parquet, dry_run=True),
    ):
        assert REMEDY in in_forks(call)[0]
    assert [mlepipe.scan(csv).normal("x").n] == in_forks(lambda: mlepipe.scan(csv).normal("x").n)


def test_an_accumulator_takes_polars_and_arrow_in_a_worker():
    rows = {"a": [1, 2, None, 4], "b": [0.5, 0.0, 1.0, 3.0], "y": [2, 4, 5, 8], "c": list("uvuu")}
    table = pl.concat([pl.DataFrame(rows)] * 2, rechunk=False)
    mlepipe.scan(table.lazy()).normal("a")

    def call():
        line = Accumulator("linear").update(table[["a", "b"]], table["y"])
        share = Accumulator("categorical").update(table["c"]).update(pa.array(["v"] * 4))
        return line.fit().coef["a"], share.fit().params["p[u]"]

    assert in_forks(call) == [pytest.approx((2, 0.5))]


def test_workers_share_a_spool(small_batches):
    scan = mlepipe.scan(chunks(pd.DataFrame({"x": np.arange(200_000.0)}), 2000))
    scan.normal("x")
    means = in_forks(lambda: {scan.normal("x").mu for _ in range(5)}, count=3)
    assert means == [{99_999.5}] * 3


LATE_IMPORT = """
import multiprocessing, sys
import polars as pl

def work():
    import mlepipe
    try:
        return mlepipe.scan(sys.argv[1]).normal("x").n
    except mlepipe.MleError as error:
        return str(error)

for _ in range(2):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        print(pool.apply(work))
    pl.read_parquet(sys.argv[1])
"""


def test_a_worker_scans_until_its_parent_uses_polars_by_itself(tmp_path):
    FRAME.to_parquet(tmp_path / "a.parquet")
    command = [sys.executable, "-c", LATE_IMPORT, tmp_path / "a.parquet"]
    before, after = subprocess.check_output(command, text=True, timeout=120).splitlines()
    assert before == "2000"
    assert REMEDY in after
