"""Every source gives the answers of the frame in memory."""

import duckdb
import pandas as pd
import polars as pl
import pytest

import mlepipe
from tests.sources.data import CALLS, assert_same, call_id, chunks, partitioned

pytestmark = pytest.mark.usefixtures("small_batches")


@pytest.fixture(scope="module")
def folder(frame, tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    frame.to_parquet(folder / "all.parquet")
    frame.to_csv(folder / "all.csv", index=False)
    frame.to_csv(folder / "all.csv.gz", index=False)
    frame.to_csv(folder / "german.csv", index=False, sep=";", decimal=",")
    for number, piece in enumerate(chunks(frame, 700)):
        piece.to_parquet(folder / f"part-{number}.parquet", index=True)
        piece.to_csv(folder / f"part-{number}.csv", index=False)
    return folder


SOURCES = {
    "parquet": lambda frame, folder: folder / "all.parquet",
    "csv": lambda frame, folder: str(folder / "all.csv"),
    "chunks": lambda frame, folder: chunks(frame, 500),
    "gzip": lambda frame, folder: folder / "all.csv.gz",
    "decimal commas": lambda frame, folder: folder / "german.csv",
    "glob": lambda frame, folder: folder / "part-*.parquet",
    "list": lambda frame, folder: [folder / "part-0.csv", folder / "part-1.parquet"],
    "polars": lambda frame, folder: pl.from_pandas(frame),
    "lazy": lambda frame, folder: pl.scan_parquet(folder / "all.parquet"),
    "duckdb": lambda frame, folder: duckdb.from_parquet(str(folder / "all.parquet")),
    "read_csv": lambda frame, folder: pd.read_csv(folder / "all.csv", chunksize=500),
    "polars chunks": lambda frame, folder: pl.from_pandas(frame).iter_slices(500),
    "pandas": lambda frame, folder: frame,
}


OTHER_CALLS = {
    "line": lambda mle: mle.linear("years", "real", weights="weight"),
    "curve": lambda mle: mle.linear(["years", "label"], "real", degree=2, robust=True),
    "lines": lambda mle: mle.groupby("shop").linear(["years", "label"], "real"),
    "logistic": lambda mle: mle.logistic_regression(["real", "label"], "flag"),
    "rates": lambda mle: mle.groupby("shop").poisson_regression("unit", "counts", exposure="years"),
    "choice": lambda mle: mle.fit("positive", event="seen"),
    "choices": lambda mle: mle.groupby("shop").fit("counts"),
    "compare": lambda mle: mle.compare("rain").drop(columns="delta"),
}


@pytest.fixture(scope="module")
def scans(frame, folder):
    return {name: mlepipe.scan(make(frame, folder)) for name, make in SOURCES.items()}


@pytest.mark.parametrize("call", CALLS, ids=call_id)
def test_every_family(frame, scans, call):
    family, column, keywords = call
    whole = frame.mle.fit(column, family, **keywords)
    by_shop = frame.mle.groupby("shop").fit(column, family, **keywords)
    for name in ("parquet", "csv", "chunks"):
        assert_same(scans[name].fit(column, family, **keywords), whole)
        assert_same(scans[name].groupby("shop").fit(column, family, **keywords), by_shop)


@pytest.mark.parametrize("name", SOURCES)
def test_every_source(frame, scans, name):
    scan = scans[name]
    assert list(scan.source.columns) == list(frame.columns)
    assert_same(scan.categorical("label"), frame.mle.categorical("label"))
    for keys in ("region", ["region", "shop", "flag"]):
        assert_same(
            scan.groupby(keys).weibull("positive", event="seen"),
            frame.mle.groupby(keys).weibull("positive", event="seen"),
        )


@pytest.mark.parametrize("name", ["parquet", "csv", "chunks"])
def test_members_that_read_again(frame, scans, name):
    fit, expected = scans[name].weibull("positive"), frame.mle.weibull("positive")
    assert fit.loglik_at(shape=1.2) == pytest.approx(expected.loglik_at(shape=1.2), rel=1e-12)
    pd.testing.assert_frame_equal(fit.conf_int(), expected.conf_int(), rtol=1e-7)


@pytest.mark.parametrize("name", ["parquet", "csv", "chunks", "dask"])
@pytest.mark.parametrize("call", OTHER_CALLS)
def test_regressions_and_the_automatic_choice(frame, scans, name, call):
    methods = partitioned(frame).mle if name == "dask" else scans[name]
    assert_same(OTHER_CALLS[call](methods), OTHER_CALLS[call](frame.mle))


@pytest.mark.parametrize("name", ["parquet", "csv", "chunks", "dask"])
def test_every_column(frame, scans, name):
    methods = partitioned(frame).mle if name == "dask" else scans[name]
    shown = ["status", "reason", "family", "n", "n_missing", "mean", "loglik"]
    assert_same(methods.fit_all()[shown], frame.mle.fit_all()[shown])


@pytest.mark.parametrize("family, column", [("weibull", "positive"), ("poisson", "counts")])
def test_goodness_of_fit_from_a_histogram(frame, scans, family, column):
    found, expected = (mle.fit(column, family).gof() for mle in (scans["csv"], frame.mle))
    pd.testing.assert_series_equal(found["statistic"], expected["statistic"], rtol=0.05)
