"""The verdict and the sheet's figures for values that were censored or truncated."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

from mlepipe.estimation import gathering
from mlepipe.estimation.calls import fit_family
from mlepipe.results import empirical
from mlepipe.results.goodness import goodness_of_fit
from mlepipe.results.verdict import GOOD, TOO_FEW, judge
from mlepipe.selection import report_columns
from mlepipe.sources.batched import BatchSource
from mlepipe.sources.chunks import Chunks
from mlepipe.sources.frame import FrameSource
from tests.examples import draw
from tests.simulations import ALL_SCHEMES, seen_in_part, true_and_wrong, verdict_rates
from tests.sources.ways import partitioned, pieces

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # the ways in silence these


@pytest.mark.parametrize("scheme", ALL_SCHEMES)
def test_a_true_family_fits_well_and_a_wrong_one_does_not(scheme):
    true, wrong = true_and_wrong(scheme)
    for n, samples in [(50, 100), (1000, 40)]:
        rates = verdict_rates(true, n, samples, scheme)
        assert rates[GOOD] + rates[TOO_FEW] >= 0.9 and rates[TOO_FEW] <= 0.2
    assert verdict_rates(wrong, 1500, 10, scheme, true)[GOOD] <= 0.1


def test_an_early_death_or_a_gap_between_cohorts_condemns_no_fit():
    life = draw("weibull", 4000)
    entry = np.where(np.arange(4000) % 2, 0.5, 3.5)
    frame = pd.DataFrame({"x": np.minimum(life, entry + 1.5), "died": life < entry + 1.5})
    frame = frame.assign(entry=entry)[life > entry]
    frame.loc[-1] = 0.2, True, 0.1
    fit = fit_family(
        FrameSource(frame), "x", "weibull", {"event": "died", "truncated_below": "entry"}
    )
    assert judge(fit).words() == GOOD


@pytest.mark.parametrize("scheme", ["left censored", "classes", "delayed entry", "mixture"])
def test_rows_merged_on_a_grid_give_the_same_estimate_from_any_source(scheme, monkeypatch):
    frame, keywords = seen_in_part(scheme, "weibull", 6000, 0)
    frame["key"], parts = frame.index % 2, 2000
    sources = FrameSource(frame), BatchSource(Chunks(pieces(frame, parts)))
    fits = [
        fit_family(source.grouped(["key"]), "x", "weibull", keywords)
        for source in (*sources, partitioned(pieces(frame, parts)))
    ]
    exact = empirical.coarse_steps(fits[0]).of(1)
    monkeypatch.setattr(empirical, "_FEW_ROWS", 0)
    monkeypatch.setattr(gathering, "_MOST_ROWS", 0)
    monkeypatch.setattr(gathering, "_ROWS_PER_GROUP", 1024)
    merged, *others = (empirical.coarse_steps(fit).of(1) for fit in fits)
    for other in others:
        assert np.hstack(other) == approx(np.hstack(merged), abs=1e-5)
    expected = np.append(0, exact.after)[exact.high.searchsorted(merged.high, "right")]
    assert merged.after == approx(expected, abs=1e-9 if scheme == "classes" else 0.012)
    if scheme in ("left censored", "classes"):  # the least limit stays where it is
        assert merged.high[0] == approx(exact.high[0], rel=1e-15)
    seen = fits[0].model.sample[gathering.MergedRows(fits[0].model.observations, fits[0].ok, _fine)]
    assert len(seen.ranges.weight) <= 2048 and seen.ranges.total(2).tolist() == [3000, 3000]


def test_a_coarse_grid_does_not_flatten_the_estimate(monkeypatch):
    monkeypatch.setattr(gathering, "_MOST_ROWS", 0)
    assert verdict_rates("weibull", 30_000, 10, "inspected")[GOOD] >= 0.9


def test_the_lumps_of_turnbulls_estimate_condemn_no_fit():
    assert verdict_rates("weibull", 100_000, 2, "current status")[GOOD] == 1


def _fine(x, group):
    return 1e4 * x


def test_a_long_stream_is_tested_from_merged_rows(monkeypatch):
    frame, keywords = seen_in_part("left censored", "weibull", 3000, 0)
    expected = frame.mle.weibull("x", **keywords).gof()
    monkeypatch.setattr(empirical, "_FEW_ROWS", 0)

    estimates = fit_family(partitioned(pieces(frame, 1000)), "x", "weibull", keywords)
    found = goodness_of_fit(estimates.on_rows())
    assert "merged on a fine grid" in found.attrs["note"]
    assert found["statistic"].tolist() == approx(expected["statistic"].tolist(), rel=0.01)


def report_of(cells, family):
    return report_columns(pd.DataFrame({"x": cells}), families={"x": family})[0]


def test_the_sheet_of_nondetects():
    x = draw("lognormal", 200).round(3)
    report = report_of(["<2.25" if value < 2.25 else value for value in x], "lognormal")
    seen = [pair.observed for pair in report.quantiles]
    assert np.isnan(seen[:2]).all()
    assert seen[2:] == approx(np.quantile(x, [0.5, 0.75, 0.95, 0.995], method="inverted_cdf"))
    labels, observed, expected = report.histogram
    assert (labels[0], observed[0], sum(observed)) == (
        "< 2.25",
        approx((x < 2.25).sum()),
        approx(200),
    )
    mu, sigma = report.params.values()
    assert expected[0] == approx(200 * stats.norm.cdf(np.log(2.25), mu, sigma))
    assert report.sentence.startswith("Allowing for censoring, a typical value is")


def test_the_sheet_of_classes():
    report = report_of(np.repeat(["0-10", "10-25", "25-50", ">50"], [20, 40, 30, 10]), "gamma")
    assert report.histogram.labels == ["0 to 10", "10 to 25", "25 to 50", "≥ 50"]
    assert report.histogram.observed == approx([20, 40, 30, 10])
    shape, scale = report.params.values()
    expected = 100 * np.diff(stats.gamma.cdf([0, 10, 25, 50, np.inf], shape, scale=scale))
    assert report.histogram.expected == approx(expected)
    seen = [pair.observed for pair in report.quantiles]
    assert seen == approx([np.nan, 11.875, 21.25, 37.5, np.nan, np.nan], nan_ok=True)


def test_the_sheet_of_top_coded_counts():
    report = report_of(np.repeat(["0", "1", "2", "3+"], [10, 25, 30, 35]), "poisson")
    rate = report.params["rate"]
    assert report.histogram.labels == ["0", "1", "2", "≥ 3"]
    assert report.histogram.observed == approx([10, 25, 30, 35])
    assert report.histogram.expected[-1] == approx(100 * stats.poisson.sf(2, rate))
    seen = [pair.observed for pair in report.quantiles]
    assert seen == approx([0, 1, 2, np.nan, np.nan, np.nan], nan_ok=True)
    assert f"the average count is {rate:.3g}," in report.sentence
