"""The automatic choice: what is skipped, what wins, and how it is reported."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import mlepipe
from tests.examples import draw
from tests.selection.surveying import report_columns
from tests.simulations import CHOSEN, choices

RANDOM = np.random.default_rng(0)
N = 60


@pytest.mark.parametrize("family", CHOSEN)
def test_the_true_family_is_chosen(family):
    assert choices(draw(family, 2000 * 60).reshape(2000, 60))[family] >= 0.85


@pytest.mark.parametrize("mean", [0, 5, 20])
def test_small_normal_samples_are_called_normal(mean):
    assert choices(np.random.default_rng(0).normal(mean, 1, (20, 500)))["normal"] >= 0.8


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("x", [np.nan] * N, "empty"),
        ("x", [0.1] * 3, "constant"),
        ("x", ["yes", "Yes", "YES"], "constant"),
        ("x", [1.5, 2.5], "fewer than 3"),
        ("x", pd.date_range("2020", periods=N), "dates"),
        ("x", pd.date_range("2020", periods=N).strftime("%d/%m/%Y"), "dates"),
        ("x", pd.date_range("2020", periods=N).strftime("%Y%m%d").astype(int), "dates"),
        ("x", RANDOM.integers(1990, 2025, N), "years"),
        ("Year built", RANDOM.integers(1700, 2025, N), "years"),
        ("x", np.arange(1, 11), "row numbers"),
        ("x", RANDOM.permutation(20_000), "row numbers"),
        ("x", 100_000 + RANDOM.integers(1, 4, N).cumsum(), "serial numbers"),
        ("x", RANDOM.integers(1.6e9, 1.7e9, N), "timestamps"),
        ("customerID", RANDOM.integers(1, 9, N), "identifiers"),
        ("Invoice No.", RANDOM.integers(1, 10**6, N), "identifiers"),
        ("ZIP code", RANDOM.integers(10_000, 99_999, N), "postcodes"),
        ("x", [f"note {i}" for i in range(N)], "free text"),
        ("x", list("abcdefgh"), "free text"),
        ("x", [*RANDOM.normal(size=N), "n/a"], "to_numeric"),
    ],
)
def test_skipped_columns_say_why(name, values, reason):
    frame = pd.DataFrame({name: values})
    row = frame.mle.fit_all().loc[name]
    assert row["status"] == "skipped"
    assert reason in row["reason"]
    with pytest.raises(mlepipe.DataError, match=reason):
        frame.mle.fit(name)


@pytest.mark.parametrize(
    ("name", "values", "family"),
    [
        ("x", ["m", "f", "f"], "bernoulli"),
        ("x", [True, False, True], "bernoulli"),
        ("x", [1, 2, 2, 1], "bernoulli"),
        ("rating", [3, 4, 4, 5, 5, 4, 5], "categorical"),
        ("visits", [1, 2, 2, 3, 3, 3, 4, 4, 5, 7], "poisson"),
        ("age", RANDOM.normal(70, 3, 40).round(), "normal"),
        ("number", draw("poisson", N), "poisson"),
        ("years", draw("poisson", N), "poisson"),
        ("has_phone", [0, 1, 1], "bernoulli"),
        ("sales per sku", draw("poisson", N), "poisson"),
        ("rent", [1900, 1950, 2000, 2050, 1975], "normal"),
        ("paid", draw("normal", N), "normal"),
        ("x", [120, 340, 560, 910, 1500, 2300, 4100], "exponential"),
        ("x", [1.0, 20.5, 300.0], "lognormal"),
        ("x", [101.0, 120.5, 130.0], "normal"),
        ("x", np.r_[np.zeros(100), draw("lognormal", 500)], "zero_adjusted_lognormal"),
    ],
)
def test_kinds_of_column(name, values, family):
    frame = pd.DataFrame({name: values})
    assert frame.mle.fit(name).family == frame.mle.fit_all().loc[name, "family"] == family


def test_compare_lists_every_candidate():
    column = pd.Series(draw("lognormal", 25))
    table, fit = column.mle.compare(), column.mle.fit()
    fitted = table[table["status"] == "fitted"]
    assert fitted["delta"].is_monotonic_increasing
    assert fitted["delta"].iloc[0] == 0
    assert table.index[table["chosen"]].tolist() == [fit.family]
    assert table.loc["gamma", "aicc"] == approx(column.mle.gamma().aic + 12 / 22)
    assert table.loc["uniform", ["status", "reason"]].tolist() == ["skipped", "needs 50 values"]


def test_a_bad_column_keeps_its_row():
    frame = pd.DataFrame({"good": draw("gamma", N), "bad": np.r_[draw("gamma", N - 1), np.inf]})
    table = frame.mle.fit_all()
    assert table["status"].tolist() == ["fitted", "failed"]
    assert f"inf at row {N - 1}" in table.loc["bad", "reason"]
    assert table.loc["good", "params"] == approx(frame.mle.fit("good").params.to_dict())


def test_weights_in_the_choice():
    frame = pd.DataFrame({"deaths": range(5), "corps": [109, 65, 22, 3, 1]})
    table = frame.mle.fit_all(weights="corps")
    assert table.loc["deaths", ["family", "n", "mean"]].tolist() == ["poisson", 200, approx(0.61)]
    assert table.loc["corps", "status"] == "skipped"


def test_the_users_family_wins_over_a_skip():
    frame = pd.DataFrame({"id": np.arange(1.0, 101)})
    (report,) = report_columns(frame, families={"id": "uniform"})
    assert (report.status, report.params) == ("fitted", {"a": 1, "b": 100})


@pytest.mark.parametrize("n", [200, 20_000])
def test_reports_describe_the_data(n):
    frame = pd.DataFrame({family: draw(family, n) for family in CHOSEN})
    for report in report_columns(frame):
        values = frame[report.column]
        fit = values.mle.fit()
        assert (report.family, report.mean) == (fit.family, approx(values.mean()))
        np.testing.assert_allclose(list(report.intervals.values()), fit.conf_int(), rtol=1e-5)
        bars = report.pictures()[0]
        assert (sum(bars.observed), sum(bars.expected)) == (n, approx(n))
        if report.family in ("bernoulli", "categorical"):
            assert report.answers == []
            continue
        mean, *points = report.answers
        assert mean[2:6] == approx((*fit.mean_interval().iloc[0], values.mean()), rel=1e-5)
        expected = fit.quantile([answer.at for answer in points])
        np.testing.assert_allclose([answer[2:6] for answer in points], expected, rtol=1e-5)


def test_the_command_takes_a_binomials_trials(tmp_path):
    (path := tmp_path / "shots.csv").write_text("hits\n3\n5\n4\n8\n")
    results = mlepipe.fit_workbook(path, families={"hits": "binomial:10"})
    assert results["params"][0] == {"p": 0.5}
    with pytest.raises(mlepipe.MleError, match="binomial:12"):
        mlepipe.fit_workbook(path, families={"hits": "binomial"})


def test_the_users_family_wins_over_a_guess_of_dates(tmp_path):
    (path := tmp_path / "days.csv").write_text("received\n45300\n45310\n45350\n")
    assert mlepipe.fit_workbook(path, dry_run=True)["status"][0] == "skipped"
    forced = mlepipe.fit_workbook(path, families={"received": "normal"}, dry_run=True)
    assert forced["params"][0]["mu"] == 45320


def test_compare_says_what_to_do_with_groups():
    frame = pd.DataFrame({"x": [1.2, 3.4, 2.2, 5.1], "g": list("aabb")})
    with pytest.raises(TypeError, match=r"takes no by=.*fit\('x', by="):
        frame.mle.compare("x", by="g")
