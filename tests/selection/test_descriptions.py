"""What the sheet shows beside a fit: observed figures, curves, and a probability plot."""

import numpy as np
import pandas as pd
from pytest import approx
from scipy import stats

import mlepipe
from mlepipe.records import Cumulative, Histogram
from mlepipe.selection.descriptions import pictures
from mlepipe.sources.batched import BatchSource
from tests.examples import draw
from tests.selection.surveying import report_columns


def report_of(cells, family):
    return report_columns(pd.DataFrame({"x": cells}), families={"x": family})[0]


def observed(report):
    return [answer.observed for answer in report.answers[1:]]


def test_nondetects_get_a_curve_that_starts_at_the_limit():
    x = draw("lognormal", 200).round(3)
    report = report_of(["<2.25" if value < 2.25 else value for value in x], "lognormal")
    assert np.isnan(observed(report)[:2]).all()
    expected = np.quantile(x, [0.5, 0.9, 0.99, 0.995], method="inverted_cdf")
    assert observed(report)[2:] == approx(expected)
    assert [answer.is_beyond for answer in report.answers[:4]] == [False, True, True, False]
    curve, _ = report.pictures()
    assert isinstance(curve, Cumulative)
    assert curve.observed.x[0] == approx(2.25)
    assert curve.observed.y == approx([(x <= at).mean() for at in curve.observed.x])
    mu, sigma = report.params.values()
    assert curve.fitted.y == approx(stats.norm.cdf(np.log(curve.fitted.x), mu, sigma))


def test_classes_are_known_only_at_their_ends():
    report = report_of(np.repeat(["0-10", "10-25", "25-50", ">50"], [20, 40, 30, 10]), "gamma")
    curve, _ = report.pictures()
    assert not curve.is_stepped
    assert curve.observed == (approx([10, 25, 50]), approx([0.2, 0.6, 0.9]))
    assert observed(report) == approx([np.nan, np.nan, 21.25, 50, np.nan, np.nan], nan_ok=True)


def test_top_coded_counts():
    report = report_of(np.repeat(["0", "1", "2", "3+"], [10, 25, 30, 35]), "poisson")
    assert observed(report) == approx([0, 0, 2, np.nan, np.nan, np.nan], nan_ok=True)
    assert not any(isinstance(picture, Histogram) for picture in report.pictures())


def test_the_points_of_a_true_family_lie_inside_the_band_and_others_do_not():
    x = 5 * np.random.default_rng(0).weibull(0.8, 200)

    def outside(family):
        plot = report_of(x, family).pictures()[1]
        lower, upper = (np.interp(plot.points.y, end.y, end.x) for end in plot.band)
        return plot, np.mean((plot.points.x < lower) | (plot.points.x > upper))

    plot, share = outside("weibull")
    assert (share < 0.05, plot.paper, plot.is_log) == (True, "Weibull", True)
    assert (plot.points.x[0], plot.points.y[0]) == approx((x.min(), np.log(-np.log1p(-1 / 400))))
    shape, _, scale = stats.weibull_min.fit(x, floc=0)
    middle = len(plot.band[0].x) // 2 + 2
    rank = 200 * -np.expm1(-np.exp(plot.band[0].y[middle])) + 0.5
    exact = stats.weibull_min.ppf(stats.beta.ppf([0.025, 0.975], rank, 201 - rank), shape, 0, scale)
    assert [end.x[middle] for end in plot.band] == approx(exact, rel=0.02)
    assert outside("lognormal")[1] > 0.2


def test_a_large_file_is_read_once_for_its_whole_sheet(tmp_path, monkeypatch):
    x = np.random.default_rng(0).gamma(9, 2, 100_000)
    pd.DataFrame({"x": x}).to_parquet(path := tmp_path / "x.parquet")
    found, describe = [], pictures._histogram
    monkeypatch.setattr(
        pictures,
        "_histogram",
        lambda *given: found.append(describe(*given)) or found[-1],
    )
    passes, run = [], BatchSource.run
    monkeypatch.setattr(
        BatchSource,
        "run",
        lambda self, requests, more=False: passes.append(requests) or run(self, requests, more),
    )
    mlepipe.fit_workbook(path, quantiles=0.99)
    assert len(passes) == 1
    [bars] = found
    edges = [float(label.strip("<≥ ").split("–")[-1]) for label in bars.labels[:-1]]
    assert bars.observed == approx(np.histogram(x, [0, *edges, np.inf])[0], rel=0.02, abs=20)


def test_each_of_many_short_columns_is_drawn_from_its_own_rows():
    frame = pd.DataFrame(np.random.default_rng(0).normal([0, 50, 900], size=(30, 3)))
    for report in report_columns(frame):
        assert set(report.pictures()[1].points.x) <= set(frame[report.column])
