"""The verdict and the sheet's figures for values that were censored or truncated."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from mlepipe.estimation import gathering
from mlepipe.estimation.calls import fit_family
from mlepipe.results import empirical
from mlepipe.results.goodness import goodness_of_fit
from mlepipe.results.verdict import GOOD, TOO_FEW, judge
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
