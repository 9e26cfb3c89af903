import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import mlepipe
from mlepipe import DataError, FitError, MleError

RANDOM = np.random.default_rng(15)


def frame_of(rows=240):
    host = RANDOM.choice(["a", "b", "c"], rows)
    x = RANDOM.gamma(3, 1 + (host == "b"), rows)
    minutes = pd.to_timedelta(RANDOM.integers(0, 300, rows), "min")
    return pd.DataFrame(
        {
            "host": host,
            "x": x,
            "u": RANDOM.normal(size=rows),
            "count": RANDOM.poisson(x),
            "zeros": x * (RANDOM.random(rows) < 0.7),
            "seen": RANDOM.random(rows) < 0.8,
            "grade": RANDOM.choice(["p", "q", "r"], rows),
            "ts": pd.Timestamp("2024-03-01 00:20") + minutes,
        },
        RANDOM.permutation(rows),
    )


FRAME = frame_of()


def exponential(x, rate):
    return np.log(rate) - rate * x


CALLS = {
    "gamma": lambda mle, **by: mle.gamma("x", **by),
    "weibull": lambda mle, **by: mle.weibull("x", event="seen", **by),
    "laplace": lambda mle, **by: mle.laplace("x", **by),
    "zeros": lambda mle, **by: mle.weibull("zeros", zero_adjusted=True, **by),
    "counts": lambda mle, **by: mle.negative_binomial("count", **by),
    "labels": lambda mle, **by: mle.categorical("grade", **by),
    "flags": lambda mle, **by: mle.bernoulli("seen", **by),
    "auto": lambda mle, **by: mle.fit("x", **by),
    "linear": lambda mle, **by: mle.linear(["u", "grade"], "x", degree=2, robust=True, **by),
    "logistic": lambda mle, **by: mle.logistic_regression("u", "seen", **by),
    "poisson": lambda mle, **by: mle.poisson_regression("x", "count", **by),
    "maximize": lambda mle, **by: mle.maximize("x", exponential, {"rate": 1}, **by),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_group_is_the_fit_of_its_rows_alone(call):
    fits = call(FRAME.mle, by="host")
    assert isinstance(fits, mlepipe.Fits)
    assert list(fits) == ["a", "b", "c"]
    pd.testing.assert_frame_equal(fits.to_frame(), call(FRAME.mle.groupby("host")))
    view, alone = fits["b"], call(FRAME[FRAME["host"] == "b"].mle)
    assert (type(view), view.family, view.n) == (type(alone), alone.family, alone.n)
    for table in (view.conf_int(), fits.conf_int().loc["b"]):
        assert table.to_numpy() == approx(alone.conf_int().to_numpy(), rel=1e-5)
    assert view.cov.to_numpy() == approx(alone.cov.to_numpy(), rel=1e-4, abs=1e-9)
    assert mlepipe.from_json(view.to_json()).params.equals(view.params)
    if view.family != "categorical":
        moved = {view.params.index[0]: 0.9 * view.params.iloc[0]}
        assert view.loglik_at(**moved) == approx(alone.loglik_at(**moved))
    if hasattr(view, "predict"):
        assert view.predict(FRAME).to_numpy() == approx(alone.predict(FRAME).to_numpy())


@pytest.mark.parametrize("rows", [300, 60_000])
def test_groups_of_a_file(tmp_path, rows):
    frame = frame_of(rows)
    frame.to_parquet(tmp_path / "rows.parquet")
    view = mlepipe.scan(tmp_path / "rows.parquet").weibull("x", by="host")["c"]
    alone = frame[frame["host"] == "c"].mle.weibull("x")
    assert view.conf_int().to_numpy() == approx(alone.conf_int().to_numpy(), rel=1e-7)
    assert view.loglik_at(shape=9) == approx(alone.loglik_at(shape=9))


def test_a_group_without_a_fit_says_why():
    frame = pd.DataFrame({"g": ["a", "a", "b", "b", "c", None, None], "x": [1, 2, 3, 3, -1, 4, 6]})
    fits = frame.mle.gamma("x", by="g")
    assert (len(fits), "b" in fits, fits.get("b"), fits[None].n) == (2, False, None, 2)
    assert fits.conf_int().loc["b"].isna().all(axis=None)
    with pytest.raises(FitError, match=r"Group 'b' has no fit.*values are equal"):
        fits["b"]
    with pytest.raises(DataError, match="-1 at row 4"):
        fits["c"]
    with pytest.raises(KeyError, match="no group 'd'"):
        fits["d"]
    assert repr(fits["a"]).startswith("gamma fit of 'x' where g = 'a': n = 2")
    assert repr(fits).startswith("gamma fits of 'x' by 'g': 4 groups, 2 without a fit")


def test_notes_reach_their_own_group():
    frame = pd.DataFrame({"g": [1, 1, 2, 2], "x": [0, 0, 0, 1]})
    fits = frame.mle.bernoulli("x", by="g")
    assert "no successes" in fits[1].notes[0]
    assert fits.notes.to_dict() == {1: fits[1].notes, 2: ()}


def test_a_group_notices_changed_rows():
    frame = FRAME.copy()
    fits = frame.mle.weibull("x", by="host")
    frame["x"] *= 2
    assert fits["a"].shape == fits.shape["a"]
    with pytest.raises(MleError, match="has changed"):
        fits["a"].conf_int()


KEYS = {
    "hours": pd.Grouper(key="ts", freq="h"),
    "right": pd.Grouper(key="ts", freq="100min", closed="right", label="right"),
    "months": pd.Grouper(key="ts", freq="ME"),
    "plain": pd.Grouper(key="host"),
    "both": ["host", pd.Grouper(key="ts", freq="3h")],
    "index": pd.Index(FRAME["host"]),
    "list": FRAME["grade"].tolist(),
    "array": FRAME["grade"].to_numpy(),
    "series": FRAME["ts"].dt.hour.sort_index(),
    "function": lambda label: label % 2,
    "mapping": {label: label % 3 for label in FRAME.index},
}


@pytest.mark.parametrize("by", KEYS.values(), ids=KEYS)
def test_keys_are_as_pandas_takes_them(by):
    expected = FRAME.groupby(by)["x"].mean()
    fits = FRAME.mle.normal("x", by=by)
    assert fits.mu.to_dict() == approx(expected.to_dict())
    assert fits.mu.index.names == expected.index.names
    assert fits[expected.index[-1]].mu == approx(expected.iloc[-1])


def test_a_series_is_grouped_by_its_index():
    values = FRAME.set_index("ts")["x"]
    fits = values.mle.normal(by=pd.Grouper(freq="h"))
    assert fits.mu.to_dict() == approx(values.resample("h").mean().to_dict())
    assert fits["2024-03-01 02:00"].n == (values.index.hour == 2).sum()


def test_a_list_of_columns_gives_a_fit_of_each():
    fits = FRAME.mle.normal(["x", "u"])
    assert fits.mu.to_dict() == approx(FRAME[["x", "u"]].mean().to_dict())
    assert fits["u"].conf_int().equals(FRAME.mle.normal("u").conf_int())
    both = FRAME.mle.normal(["x", "u"], by="host")
    assert both["u", "b"].mu == approx(FRAME.loc[FRAME["host"] == "b", "u"].mean())


@pytest.mark.parametrize(
    ("fit_to", "groups", "size"),
    [
        (lambda frame, key: frame.mle.normal("x", by=key), 3, 4),
        (lambda frame, key: frame.mle.gamma("x", by=key), 200, 5),
        (lambda frame, key: frame.mle.regress("x ~ u", by=key), 30, 8),
    ],
)
def test_the_pvalue_of_small_equal_groups_is_uniform(fit_to, groups, size):
    random, key = np.random.default_rng(0), np.arange(groups).repeat(size)
    frames = (
        pd.DataFrame(random.gamma(50, size=(len(key), 2)), columns=["x", "u"]) for _ in range(80)
    )
    tests = [fit_to(frame, key).test_equal() for frame in frames]
    assert stats.kstest([test["pvalue"] for test in tests], "uniform").pvalue > 0.01
    assert "corrected" in tests[0].attrs["notes"][0]


def test_a_pvalue_that_cannot_be_corrected_is_withheld_and_one_that_is_is_stored():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.poisson(1, 600), "years": 1.5, "key": np.arange(600) // 3})
    test = frame.mle.poisson("x", exposure="years", by="key").test_equal()
    assert np.isnan(test["pvalue"]) and test["df"] == 199
    fits = frame.mle.poisson("x", by="key")
    pd.testing.assert_series_equal(
        mlepipe.from_json(fits.to_json()).test_equal(), fits.test_equal()
    )


@pytest.mark.parametrize("family", ["normal", "weibull"])
def test_many_groups_predict_at_once_as_each_does_alone(family):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"u": random.normal(size=20_000), "key": random.integers(0, 500, 20_000)})
    frame["y"] = (1 + frame["key"]) * np.exp(frame["u"] / 3) * random.weibull(2, len(frame))
    fits = frame[frame["key"] != 7].mle.regress("y ~ u", family=family, by="key")
    found = fits.predict(frame)
    assert found.isna().equals(frame["key"] == 7)
    for key in (0, 8, 499):
        own = frame[frame["key"] == key]
        np.testing.assert_allclose(found[own.index], fits[key].predict(own), rtol=1e-12)
