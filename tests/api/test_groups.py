"""Fits by group, against pandas' own grouping."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pytest import approx

from tests.examples import draw

RANDOM = np.random.default_rng(0)
N = 3000
CODES = RANDOM.integers(0, 5, N)
KEYS = {
    "small integers": CODES,
    "negative int8": (CODES * 60 - 120).astype("int8"),
    "years": CODES + 2020,
    "sparse integers": CODES * 10**15,
    "uint64": CODES.astype("uint64"),
    "floats with gaps": np.where(CODES == 2, np.nan, CODES / 2),
    "flags": CODES > 1,
    "text with gaps": np.array(["b", "a", None, "NA", "é"], object)[CODES],
    "nullable": pd.array(np.array([3, 1, None, 7, 2], object)[CODES], "Int64"),
    "arrow text": pd.array(np.array(["b", "a", None, "c", "d"], object)[CODES], "string[pyarrow]"),
    "categories": pd.Categorical.from_codes(CODES - 1, ["z", "y", "x", "w", "unused"]),
    "dates": pd.to_datetime(np.where(CODES == 0, np.nan, CODES), unit="D", utc=True),
}


@pytest.mark.parametrize("second", [[], ["other"]])
@pytest.mark.parametrize("kind", KEYS)
def test_keys_of_any_dtype(kind, second):
    frame = pd.DataFrame({"key": KEYS[kind], "other": np.arange(N) % 3, "x": draw("normal", N)})
    table = frame.mle.groupby(["key", *second]).normal("x")
    groups = frame.groupby(["key", *second], dropna=False, observed=True)["x"]
    expected = groups.mean()
    pd.testing.assert_frame_equal(table.index.to_frame(False), expected.index.to_frame(False))
    np.testing.assert_allclose(table["mu"], expected, atol=1e-14)
    np.testing.assert_allclose(table["sigma"], groups.std(ddof=0))
    np.testing.assert_array_equal(table["n"], groups.size())


def test_a_group_that_cannot_be_fitted_keeps_its_row():
    frame = pd.DataFrame(
        {
            "g": list("aaabbbcddeeeff"),
            "x": [1, 2, 4, 1, -2, 3, 5, None, None, 2, 2, 2, 1, 2],
            "w": [1] * 12 + [0, 0],
        }
    )
    table = frame.mle.groupby("g").weibull("x", weights="w")
    assert table["status"].tolist() == ["fitted"] + ["failed"] * 5
    reasons = ["", "-2.0 at row 4", "too few", "too few", "equal", "too few"]
    assert all(part in reason for part, reason in zip(reasons, table["reason"], strict=True))
    assert table.loc["d", "n_missing"] == 2
    assert table.loc["b":, ["shape", "shape_se", "loglik"]].isna().all(axis=None)


def test_success_is_the_same_in_every_group():
    frame = pd.DataFrame({"g": [1, 1, 2, 2, 3], "x": ["ham", "spam", "ham", "ham", "spam"]})
    for table in (frame.mle.groupby("g").bernoulli("x"), frame.mle.groupby("g").fit("x")):
        assert table["p"].tolist() == [0.5, 0, 1]
        assert table.attrs["notes"] == ["Success is 'spam'."]


def test_each_group_gets_its_own_family():
    parts = {family: draw(family, 1500) for family in ("lognormal", "normal", "poisson")}
    frame = pd.concat(pd.DataFrame({"g": g, "x": x}) for g, x in (parts | {"z": [1.5]}).items())
    table = frame.mle.groupby("g").fit("x")
    assert table["family"].tolist()[:3] == list(parts)
    assert table.loc["z", ["status", "reason"]].tolist() == ["skipped", "fewer than 3 values"]
    assert table.loc["poisson", "rate"] == approx(parts["poisson"].mean())
    assert np.isnan(table.loc["poisson", "mu"])


def test_many_groups():
    frame = pd.DataFrame({"g": RANDOM.integers(0, 40_000, 600_000), "x": draw("gamma", 600_000)})
    table = frame.mle.groupby("g").weibull("x")
    assert (table["status"] == "fitted").equals(table["n"] > 1)
    alone = frame[frame["g"] == 77].mle.weibull("x")
    assert table.loc[77, ["shape", "scale"]].tolist() == approx(alone.params.tolist(), rel=1e-10)


@pytest.mark.parametrize("family", ["normal", "weibull", "categorical", "bernoulli", "auto"])
def test_no_rows_give_no_groups(family):
    assert pd.DataFrame({"g": [], "x": []}).mle.groupby("g").fit("x", family).empty


def test_an_index_level_can_be_the_key():
    frame = pd.DataFrame({"x": [1, 3, 5, 9]}, pd.Index(list("aabb"), name="shop"))
    assert frame.mle.groupby("shop").poisson("x")["rate"].to_dict() == {"a": 2, "b": 7}


@pytest.mark.parametrize(
    "key",
    [
        pd.Series(list("bbaa"), dtype=pd.ArrowDtype(pa.dictionary("int32", "string"))),
        pd.Series([2, 2, 1, 1], dtype="float16"),
        pd.Series(np.array([2, 2, 1, 1], ">i4")),
        pd.Series([False, False, True, True], [3, 2, 1, 0]),
    ],
)
def test_a_series_can_be_the_key(key):
    table = pd.DataFrame({"x": [1, 3, 5, 9]}).mle.groupby(key.rename("key")).poisson("x")
    assert (table.index.name, table["rate"].tolist()) == ("key", [7, 2])


def test_changing_one_result_leaves_the_next_alone():
    frame = pd.DataFrame({"x": [1.0, 2, 4, 7], "g": [0, 0, 1, 1]})
    table, params = frame.mle.groupby("g").normal("x"), frame.mle.normal("x").params
    before = table.copy(deep=True)
    table.loc[0, ["family", "status", "mu"]] = "mine", "checked", 0.0
    table.columns.name = params.index.name = "mine"
    again = frame.mle.groupby("g").normal("x")
    assert again.to_dict() == before.to_dict()
    assert again.columns.name is frame.mle.normal("x").params.index.name is None
