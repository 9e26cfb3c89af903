"""Columns as pandas really holds them, and the errors for those that cannot be used."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import mlepipe

VALUES = [3, 0, 7, 1, 1, 100]
NUMPY = "int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64 longdouble >f8"
WITH_GAPS = "Int8 UInt64 Int64 Float32 Float64 int16[pyarrow] double[pyarrow] category object"


@pytest.mark.parametrize("dtype", [*NUMPY.split(), *WITH_GAPS.split(), "Sparse[int64]"])
def test_every_numeric_dtype(dtype):
    column = pd.Series(VALUES * 200).astype(dtype).mle
    assert column.normal().params.tolist() == approx([np.mean(VALUES), np.std(VALUES)], rel=1e-14)
    assert column.poisson().rate == approx(np.mean(VALUES), rel=1e-15)
    assert column.uniform().params.tolist() == [0, 100]


@pytest.mark.parametrize("dtype", WITH_GAPS.split())
def test_gaps_are_counted(dtype):
    column = pd.Series([None, *VALUES] * 20_000, dtype=dtype).mle
    for fit in (column.normal(), column.poisson(), column.categorical()):
        assert (fit.n, fit.n_missing, fit.mean) == approx((120_000, 20_000, np.mean(VALUES)))


def test_objects_of_several_number_types():
    fit = pd.Series([1, 2.5, Decimal("4"), None, pd.NA, np.float32(0.5), np.nan]).mle.normal()
    assert (fit.n, fit.n_missing, fit.mu) == (4, 3, 2)


def test_large_integers_with_gaps_lose_nothing():
    fit = pd.Series([2**62 + 1, None, 2**62 + 2, 2**62 + 3, 2**62 + 6], dtype="Int64").mle.normal()
    assert (fit.n_missing, fit.variance) == approx((1, 3.5))


def test_strided_views_and_any_index():
    matrix = np.random.default_rng(0).normal(size=(150_000, 3))
    frame = pd.DataFrame(matrix, np.zeros(150_000), copy=False).iloc[::-2]
    assert frame.mle.normal(0).sigma == approx(matrix[::-2, 0].std(), rel=1e-13)


@pytest.mark.parametrize(
    "values",
    [
        np.array([True, True, True, False]),
        pd.array([True, None, True, True, False], "boolean"),
        pd.array([True, None, True, True, False], "bool[pyarrow]"),
        [True, None, True, True, False],
        ["Yes", "yes ", "Y", "NO"],
        pd.Categorical(["true", "true", None, "true", "false"], ["true", "false", "unused"]),
        pd.array(["yes", "yes", "yes", "no", None], "string[pyarrow]"),
        ["spam", "spam", "ham", "spam"],
        [2, 2, 2, 1],
    ],
)
def test_bernoulli_spellings(values):
    assert pd.Series(values).mle.bernoulli().p == 0.75


def test_bernoulli_names_its_success():
    column = pd.Series(["spam", "spam", "ham", "spam"], name="kind")
    assert column.mle.bernoulli().notes == ("Success is 'spam'.",)
    assert column.mle.bernoulli(success="ham").p == 0.25
    assert pd.Series([0, 0, 0, 1]).mle.bernoulli(success=0).p == 0.75
    assert column[:2].mle.bernoulli(success="ham").p == 0
    with pytest.raises(mlepipe.DataError, match="success="):
        column[:2].mle.bernoulli()
    with pytest.raises(mlepipe.DataError, match="no label 'Ham'"):
        column.mle.bernoulli(success="Ham")
    with pytest.raises(mlepipe.DataError, match="1 value .* 'maybe' at row 2"):
        pd.Series(["yes", "no", "maybe", "no"]).mle.bernoulli()


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (pd.date_range("2020", periods=3), "dates"),
        (pd.date_range("2020", periods=3, tz="UTC"), "dates"),
        ([datetime.date(2020, 1, day) for day in (1, 2, 3)], "dates"),
        ([1j, 2, 3], "not real"),
        (pd.Series([10**400, 1], dtype=object), "not real"),
        ([[1], [2], [3]], "not real"),
        ([1.5, "n/a", 2.5, "?"], "text in 2 values.*'n/a' at row 1"),
        (["1.5", "2.5"], "to_numeric"),
        ([1.5], "too few"),
    ],
)
def test_unusable_columns(values, message):
    with pytest.raises(mlepipe.DataError, match=f"'x'.*{message}"):
        pd.DataFrame({"x": values}).mle.normal("x")


def test_errors_cite_the_row_label():
    frame = pd.DataFrame({"x": [1, -2, -3]}, index=["a", "b", "c"])
    with pytest.raises(mlepipe.DataError, match="2 values .* -2 at row 'b'"):
        frame.mle.poisson("x")


def test_unknown_and_duplicate_names():
    frame = pd.DataFrame([[1, 2, 3], [4, 5, 7]], columns=["size", "x", "x"])
    with pytest.raises(KeyError, match="Did you mean 'size'"):
        frame.mle.normal("Szie")
    with pytest.raises(mlepipe.DataError, match="2 columns are named 'x'"):
        frame.mle.normal("x")
    assert frame.mle.normal("size").mu == 2.5


@pytest.mark.parametrize("weight", [-1, 0.5, np.inf])
def test_bad_weights(weight):
    frame = pd.DataFrame({"x": [1.0, 2, 3], "w": [1, weight, 1]})
    with pytest.raises(mlepipe.DataError, match="'w' .* row 1.*sampling weights"):
        frame.mle.normal("x", weights="w")


def test_a_gap_in_any_used_column_drops_the_row():
    frame = pd.DataFrame(
        {"x": [1, 2, 3, 4, -5], "w": [1, None, 2, 1, 0], "e": ["yes", "no", "No", None, "yes"]}
    )
    fit = frame.mle.exponential("x", weights="w", event="e")
    assert (fit.n, fit.n_missing, fit.rate) == approx((3, 2, 1 / 7))


def test_event_coded_as_in_r_is_refused():
    with pytest.raises(mlepipe.DataError, match="'e' has 2 values .*1/0"):
        pd.DataFrame({"x": [1, 2, 3], "e": [1, 2, 2]}).mle.weibull("x", event="e")


def test_a_series_aligns_its_weights():
    values = pd.Series([1.0, 3.0], ["a", "b"])
    assert values.mle.normal(weights=pd.Series([3, 1], ["b", "a"])).mu == 2.5
    with pytest.raises(mlepipe.DataError, match="index"):
        values.mle.normal(weights=pd.Series([3, 1]))


@pytest.mark.parametrize(
    ("family", "keywords", "error"),
    [
        ("normal", {"sigma": -1}, mlepipe.MleError),
        ("normal", {"sigma": "1"}, mlepipe.MleError),
        ("normal", {"sd": 1}, TypeError),
        ("normal", {"ddof": -1}, mlepipe.MleError),
        ("normal", {"exposure": "x"}, mlepipe.MleError),
        ("poisson", {"event": "x"}, mlepipe.MleError),
        ("poisson", {"zero_adjusted": True}, mlepipe.MleError),
        ("uniform", {"a": 2}, mlepipe.DataError),
        (None, {}, mlepipe.MleError),
        ("normal", {"weights": np.ones((3, 2))}, mlepipe.DataError),
        ("gama", {}, mlepipe.MleError),
        ("auto", {"sigma": 1}, TypeError),
    ],
)
def test_wrong_calls(family, keywords, error):
    with pytest.raises(error):
        pd.DataFrame({"x": [1, 2, 4]}).mle.fit("x", family, **keywords)
