"""The same answer however the rows are stored, split or weighted."""

import itertools
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import mlepipe
from mlepipe import MleError
from tests.estimation.regression.conftest import make_shop


def assert_same(fit, other, rtol=1e-9):
    assert (list(fit.params.index), fit.n) == (list(other.params.index), other.n)
    assert_allclose(fit.params, other.params, rtol=rtol)
    assert_allclose(fit.se, other.se, rtol=10 * rtol)
    assert_allclose([fit.loglik, fit.bic], [other.loglik, other.bic], rtol=rtol)


def test_weights_equal_repeated_rows(shops, regress):
    shops.loc[shops["count"] == 0, ["price", "region"]] = 1e300, "Nowhere"
    repeated = shops.loc[shops.index.repeat(shops["count"])]
    options = {"robust": True} if regress.y == "spend" else {}
    assert_same(regress(shops.mle, weights="count", **options), regress(repeated.mle, **options))


@pytest.mark.parametrize("x", [["price"], ["price", "age", "region"]])
@pytest.mark.parametrize("convert", [False, True])
def test_rows_with_a_gap_are_dropped_and_counted(shops, regress, x, convert):
    gappy = shops.astype({regress.y: float})
    for step, column in zip((7, 11, 13, 17), [regress.y, *x], strict=False):
        gappy[column] = gappy[column].mask(gappy.index % step == 0)
    complete = gappy.dropna()
    fit = regress((gappy.convert_dtypes() if convert else gappy).mle, x)
    assert_same(fit, regress(complete.mle, x))
    assert fit.n_missing == len(gappy) - len(complete)
    assert fit.predict(gappy).isna().equals(gappy[x].isna().any(axis=1))


@pytest.mark.parametrize("dtype", ["int8", "uint16", "float32", "object", "int64[pyarrow]"])
def test_dtypes_of_a_predictor(shop, dtype):
    fit = shop.astype({"age": dtype}).iloc[::-1].mle.linear("age", "spend")
    assert_allclose(fit.coef, np.polyfit(shop.age, shop.spend, 1)[::-1])


def test_categories_keep_their_order_and_numeric_ones_are_levels(shop):
    shop["region"] = pd.Categorical(shop.region, ["Unused", "South", "North", "East"])
    fit = shop.mle.linear("region", "spend")
    means = shop.groupby("region", observed=True).spend.mean()
    assert list(fit.coef.index) == ["intercept", "region[North]", "region[East]"]
    assert_allclose(fit.predict(["East", "South"]), means[["East", "South"]])
    stores = shop.astype({"store": "category"}).mle.linear("store", "spend")
    assert list(stores.coef.index) == ["intercept", "store[1]", "store[2]"]
    assert_allclose(stores.predict(shop), shop.groupby("store").spend.transform("mean"))


@pytest.mark.parametrize("options", [{}, {"degree": 2, "weights": "count"}, {"intercept": False}])
def test_groups_equal_separate_fits_and_a_failed_one_keeps_its_row(shop, regress, options):
    shop.loc[:59, ["store", "price"]] = 8, 3.0
    shop.loc[60, "store"] = 9
    if regress.y == "spend":
        options = {**options, "robust": True}
    table = regress(shop.mle.groupby("store"), **options)
    for store in range(3):
        row = regress(shop[shop.store == store].mle, **options).to_frame().iloc[0].drop("family")
        assert_allclose(table.loc[store, row.index].astype(float), row.astype(float), rtol=1e-8)
    if options.get("intercept", True):
        assert "'price' is constant" in table.reason[8]
    assert "'region' is constant" in table.reason[9]
    assert table.status[9] == "failed"
    assert np.isnan(table.price[9])


def test_a_table_in_which_every_group_fails(shop, regress):
    table = regress(shop[:20].reset_index().mle.groupby("index"))
    assert (table.status == "failed").all()
    assert list(table.columns) == list(regress(shop.mle.groupby("store")).columns)


@given(st.lists(st.integers(1, 119), max_size=5, unique=True), st.sampled_from([1, 2]))
def test_any_cut_merges_to_the_whole(cuts, degree):
    shop = make_shop(120).sort_values("region")
    shop["price"] = 1e9 + shop.price
    ends = [0, *sorted(cuts), 120]
    chunks = (shop[start:stop] for start, stop in itertools.pairwise(ends))
    whole = shop.mle.linear(["price", "region"], "spend", degree=degree)
    assert_same(
        mlepipe.scan(chunks).linear(["price", "region"], "spend", degree=degree), whole, 1e-13
    )


@given(st.integers(0, 1000), st.lists(st.floats(-1, 1), min_size=3, max_size=3))
def test_no_nearby_parameter_is_more_likely(seed, steps):
    methods = make_shop(80, seed).mle
    for fit in (
        methods.linear("price", "spend"),
        methods.logistic_regression(["price", "age"], "bought"),
        methods.poisson_regression(["price", "age"], "visits", exposure="hours"),
    ):
        assert fit.loglik_at(**(fit.params + 0.01 * fit.se * steps)) <= fit.loglik + 1e-11


def test_files_and_dask_give_the_same_answers(shop, regress, tmp_path):
    dask = pytest.importorskip("dask.dataframe")
    import mlepipe.dask

    shop = shop.sort_values("region", ignore_index=True)
    shop.to_csv(tmp_path / "shop.csv", index=False)
    for methods in (mlepipe.scan(tmp_path / "shop.csv"), dask.from_pandas(shop, 3).mle):
        assert_same(regress(methods, degree=2), regress(shop.mle, degree=2))
        found, expected = (regress(each.groupby("store")) for each in (methods, shop.mle))
        assert_allclose(found.select_dtypes("number"), expected.select_dtypes("number"), rtol=1e-8)


@pytest.mark.parametrize(
    "spelling", ["%Y-%m-%d", "%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y"]
)
def test_dates_in_a_text_file(shop, tmp_path, spelling):
    shop["day"] = pd.date_range("2024", periods=len(shop)).where(shop.index != 20)
    for name, rows in (("a", shop[:10]), ("b", shop[10:])):  # the first does not show the order
        rows.to_csv(tmp_path / f"{name}.csv", index=False, date_format=spelling)
    found = mlepipe.scan(str(tmp_path / "*.csv")).linear("day", "spend")
    assert_same(found, shop.mle.linear("day", "spend"))
    assert_allclose(found.predict(shop), shop.mle.linear("day", "spend").predict(shop))


def test_dates_whose_order_is_in_doubt_are_refused(shop, tmp_path):
    shop["day"], path = pd.date_range("2024", periods=10).repeat(40), tmp_path / "shop.csv"
    shop.to_csv(path, index=False, date_format="%d/%m/%Y")
    with pytest.raises(MleError, match="'02/01/2024', and none shows whether the day"):
        mlepipe.scan(path).linear("day", "spend")


def test_any_number_of_threads_gives_the_same_bits(regress, monkeypatch):
    shop, rows = make_shop(300_000), []
    for threads in ("1", "3"):
        monkeypatch.setenv("MLEPIPE_THREADS", threads)
        rows.append(regress(shop.mle).to_frame())
    assert rows[0].equals(rows[1])


def test_the_design_matrix_is_never_built(regress, monkeypatch):
    monkeypatch.setenv("MLEPIPE_THREADS", "2")
    shop = make_shop(200_000).assign(region=lambda f: (f.index % 40).astype("category"))
    regress(shop[:40_000].mle)  # compiling takes memory of its own
    tracemalloc.start()
    regress(shop.mle)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200_000 * 42 * 8 / 4


def test_a_pickled_fit_is_small_and_still_predicts(regress):
    shop = make_shop(30_000)
    fit = regress(shop.mle, weights=shop["count"].to_numpy(), degree=2)
    pickled = pickle.dumps(fit)
    assert len(pickled) < 12_000
    restored = pickle.loads(pickled)
    assert repr(restored) == repr(fit)
    assert shop.assign(expected=restored.predict).expected.equals(fit.predict(shop))
    with pytest.raises(MleError, match="pickled"):
        restored.plot()


def test_predictions_follow_the_index(shop):
    fit = shop.mle.linear("price", "spend")
    new = pd.DataFrame({"price": [1, 2, 2]}, index=["b", "a", "a"])
    assert fit.predict(new).index.equals(new.index)
    assert_allclose(fit.predict(new), fit.intercept + fit.slope * new.price)
    assert fit.predict(2).item() == fit.predict(new).iloc[1]
    assert fit.predict(new[:0]).empty
