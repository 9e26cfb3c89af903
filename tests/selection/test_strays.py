"""Missing-value codes and impossible values: left out and listed, and nothing else with them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import mlepipe
from mlepipe.sources.frame import FrameSource
from tests.examples import draw
from tests.sources.ways import pieces

RANDOM = np.random.default_rng(0)
AMOUNTS, COUNTS = RANDOM.lognormal(3, 0.5, 200).round(1), RANDOM.poisson(3, 200)
RATINGS, AGES = RANDOM.integers(1, 6, 200), RANDOM.integers(18, 56, 200)


def listed(notes):
    return [note for note in notes if note.startswith("Left out as")]


def test_a_code_among_ratings():
    frame = pd.DataFrame({"Q1": [2, 4, 3, -1, 5, 3, 4, 2]})
    fit, row = frame.mle.fit("Q1"), frame.mle.fit_all().loc["Q1"]
    assert (fit.family, fit.n, fit.n_missing) == ("categorical", 7, 1)
    assert fit.params.equals(frame[frame["Q1"] > 0].mle.categorical("Q1").params)
    assert row[["family", "n", "n_missing", "verdict"]].tolist() == ["categorical", 7, 1, ""]
    assert listed(fit.notes) == listed(row["notes"])
    assert listed(fit.notes) == ["Left out as a missing-value code: -1 (1 value)."]


@pytest.mark.parametrize(
    ("values", "strays"),
    [
        (AMOUNTS, [9999] * 4),
        (AMOUNTS, [-999]),
        (AMOUNTS, [-999, 9999, 9999]),
        (AMOUNTS, [-1] * 3),
        (AMOUNTS.astype("float32"), np.float32([-999.9, -999.9])),
        (AMOUNTS * 1e4, [-9999]),
        (AMOUNTS - 20, [-999] * 300),
        (AMOUNTS, [-23.5]),
        (AMOUNTS + 100, [0]),
        (COUNTS, [99]),
        (COUNTS, [-9, -9]),
        (COUNTS, [-4]),
        (RATINGS, [98, 99, 99, -1, -2]),
        (AGES, [99, 99, 999]),
        (COUNTS % 2, [99, 99]),
    ],
)
def test_strays_are_left_out_and_listed(values, strays):
    clean, frame = pd.Series(values).mle.fit(), pd.DataFrame({"x": np.append(values, strays)})
    fit, row = frame.mle.fit("x"), frame.mle.fit_all().loc["x"]
    assert (fit.family, fit.n, fit.n_missing) == (clean.family, 200, len(strays))
    assert fit.loglik == approx(clean.loglik) == row["loglik"]
    assert listed(fit.notes) == listed(row["notes"])
    assert all(any(f" {x:g}" in note for note in listed(fit.notes)) for x in strays)
    assert mlepipe.from_json(fit.to_json()).params.equals(fit.params)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("x", [-1, 1] * 10),
        ("x", [0, 99] * 10),
        ("x", [-1, 0, 1] * 10),
        ("x", [-2, -1, 1, 2] * 10),
        ("x", RANDOM.integers(-3, 4, 50)),
        ("x", [*RANDOM.integers(40, 97, 50), 99, 99]),
        ("x", [49, 99, 149, 199, 249, 999, 999]),
        ("x", [4.99, 9.99, 19.99, 24.99, 99.99, 99.99]),
        ("x", [*RANDOM.normal(70, 3, 50).round(), 99]),
        ("x", [*np.sort(RANDOM.normal(2, 1, 100))[8:], -0.1]),
        ("x", [*(COUNTS + 1), 0]),
        ("x", [*RANDOM.exponential(1, 200).round(1) + 0.1, 0]),
        ("x", [68, 71, 71, 72, 74, 73, 75, 75, 78, 88, 99, 98, 98]),
        ("x", [31, 35, 42, 38, 47, 33, 77, 77]),
        ("profit", [*AMOUNTS, -23.5]),
        ("temp", [*AGES, -1]),
    ],
)
def test_values_that_may_be_real_stay(name, values):
    assert pd.DataFrame({name: values}).mle.fit(name).n == len(values)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.sampled_from(["normal", "gamma", "poisson", "student_t"]), st.integers(0, 999))
def test_clean_columns_lose_next_to_nothing(family, seed):
    frame = pd.DataFrame(draw(family, 3000, seed).reshape(60, 50).round(seed % 2))
    assert frame.mle.fit_all()["n_missing"].sum() <= 2


def test_a_named_family_and_as_is_stay_literal():
    column = pd.Series([*AMOUNTS, 9999, 9999])
    assert column.mle.lognormal().n == column.mle.fit(as_is=True).n == 202


def test_a_limit_is_no_code():
    hours = np.append(AMOUNTS, [999, 999, -999])
    frame = pd.DataFrame({"hours": hours, "failed": np.arange(203) < 200})
    fit = frame.mle.fit("hours", event="failed")
    assert (fit.n, fit.n_censored, fit.n_missing) == (202, 2, 1)


@pytest.mark.parametrize("n", [600, 60_000])
@pytest.mark.parametrize("family", ["weibull", "poisson"])
def test_every_source_leaves_them_out(n, family, tmp_path):
    frame = pd.DataFrame({"x": draw(family, n), "key": np.arange(n) % 2, "w": 1 + np.arange(n) % 3})
    frame.loc[::50, "x"], frame.loc[7, "x"] = -999, 9999
    kept = frame[frame["x"].between(0, 900)]
    frame.to_csv(tmp_path / "x.csv", index=False)
    for source in (
        frame.mle,
        mlepipe.scan(tmp_path / "x.csv"),
        mlepipe.scan(pieces(frame, n // 3)),
    ):
        for keywords in ({}, {"weights": "w"}):
            fit = source.fit("x", **keywords)
            assert fit.params.tolist() == approx(
                kept.mle.fit("x", family, **keywords).params.tolist()
            )
            assert (fit.n_missing, len(listed(fit.notes))) == (n // 50 + 1, 2)
        assert source.groupby("key").fit("x")["n_missing"].tolist() == [n // 50, 1]


def test_a_long_column_is_still_read_once(monkeypatch):
    column, passes, run = pd.Series(draw("gamma", 100_000)), [], FrameSource.run
    column[::100] = -999
    monkeypatch.setattr(FrameSource, "run", lambda *a, **k: passes.append(1) or run(*a, **k))
    fit = column.mle.fit()
    assert (fit.family, fit.n, fit.verdict, len(passes)) == ("gamma", 99_000, "fits well", 1)


def test_an_accumulator_leaves_them_out_of_each_group():
    x, keys, accumulator = draw("gamma", 30_000), np.arange(30_000) % 2, mlepipe.Accumulator("auto")
    x[::100] = -999
    accumulator.update(x, by=keys)
    fit, expected = accumulator.fit()[0], pd.Series(x[(keys == 0) & (x > 0)]).mle.gamma()
    assert (fit.n, fit.n_missing) == (14_700, 300)
    assert fit.params.tolist() == approx(expected.params.tolist())


def test_a_weak_code_far_from_a_few_ratings():
    assert pd.Series([2, 4, 3, 98, 5, 3, 98, 1]).mle.fit().n == 6
