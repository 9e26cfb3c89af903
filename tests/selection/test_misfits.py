"""Columns that no plain family suits: what wins then, and what is said of them."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import mlepipe
from mlepipe.results.verdict import GOOD, POOR, TOO_FEW
from mlepipe.sources.frame import FrameSource
from tests.examples import draw
from tests.selection.surveying import report_columns
from tests.simulations import MISFITS, choices, passes_as_one_hump


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def passes(monkeypatch):
    made, run = [], FrameSource.run
    monkeypatch.setattr(FrameSource, "run", lambda *a, **k: made.append(1) or run(*a, **k))
    return made


@pytest.mark.parametrize("shape", MISFITS)
def test_no_one_humped_family_passes(shape):
    n, _, goal = MISFITS[shape]
    assert passes_as_one_hump(shape, 40 if n == 50 else 3) <= goal


def test_whole_milliseconds(random, passes):
    fit = pd.Series(random.lognormal(np.log(40), 1, 100_000).round()).mle.fit()
    assert (fit.family.removeprefix("zero_adjusted_"), fit.verdict) == ("lognormal", GOOD)
    assert fit.dist.ppf(0.99) == approx(410, rel=0.02)
    assert fit.notes[0].startswith("Treated as rounded measurements")
    assert len(passes) == 1


def test_two_plain_clusters():
    column = pd.Series([1.1, 1.2, 1.3, 1.4, 1.5, 100.1, 100.2, 100.3, 100.4, 100.5])
    fit = column.mle.fit()
    assert (fit.family, fit.verdict) == ("normal_mixture", TOO_FEW)
    assert fit.params[["mu[1]", "mu[2]"]].tolist() == approx([1.3, 100.3])
    assert column.mle.lognormal().verdict == "fits poorly"


def test_three_lifetimes():
    frame = pd.DataFrame({"life": [5.79, 1579.52, 2323.7]})
    fit, (report,) = frame.mle.fit("life"), report_columns(frame)
    assert (fit.dist.cdf(0), fit.verdict, report.verdict) == (0, TOO_FEW, TOO_FEW)
    assert min(answer.estimate for answer in report.answers) > 0


def test_positive_values_get_no_weight_below_zero(random):
    column = pd.Series(abs(random.normal(2, 1, 60)))
    table = column.mle.compare()
    assert column.mle.fit().dist.cdf(0) <= 0.005
    assert table.loc["normal", "reason"] == (
        f"puts {stats.norm.cdf(0, column.mean(), column.std(ddof=0)):.1%} below 0"
    )


def test_counts_and_rounded_values_meet_on_one_footing(random):
    x = random.gamma(6, 4, 300).round()
    table = pd.Series(x).mle.compare()
    fitted = stats.gamma(*stats.gamma.fit(x, floc=0))
    assert table.loc["gamma", "loglik"] == approx(
        np.log(fitted.cdf(x + 0.5) - fitted.cdf(x - 0.5)).sum()
    )
    assert table.loc["poisson", "loglik"] == approx(stats.poisson.logpmf(x, x.mean()).sum())


def test_true_counts_still_win(random):
    assert choices(random.poisson(30, (200, 100)))["poisson"] >= 0.9
    assert choices(random.poisson(4.5, (50, 200)))["poisson"] >= 0.9  # many lack a 0
    assert choices(random.negative_binomial(4, 0.1, (200, 100)))["negative_binomial"] >= 0.9
    inflated = random.negative_binomial(3, 0.2, 2000) * (random.random(2000) < 0.7)
    assert pd.Series(inflated).mle.fit().family == "zero_inflated_negative_binomial"


def test_a_mixture_needs_more_different_values_than_parameters():
    fit = pd.Series([1.5, 2.5, 7.25, 9.0]).mle.fit(weights=[10**6, 5, 10**5, 7])
    assert fit.verdict != GOOD and len(fit.params) < 4


def test_wider_families_are_tried_only_where_no_plain_one_fits(random):
    assert len(pd.Series(draw("gamma", 500)).mle.compare()) == 8
    column = pd.Series(50 + random.lognormal(0, 0.8, 2000))
    table, fit = column.mle.compare(), column.mle.fit()
    assert table.index.is_unique and table.index[table["chosen"]].tolist() == [fit.family]
    assert (fit.family, fit.verdict) == ("shifted_lognormal", GOOD)


def test_a_rough_fit_of_a_short_column_is_never_the_last_word(random):
    frame = pd.DataFrame({"x": random.normal(0, 5, 9000), "key": np.arange(9000) % 150})
    plain = frame.mle.normal("x", by="key").verdict
    key = plain.index[plain == "fits roughly"][0]
    table = frame[frame["key"] == key].mle.compare(
        "x",
    )
    assert "normal_mixture" in table.index


def test_a_few_slow_requests(random):
    x = random.lognormal(3, 0.4, 50_000) * np.where(random.random(50_000) < 0.015, 20, 1)
    fit = pd.Series(x).mle.fit()
    assert (fit.family, fit.verdict, len(fit.params)) == ("lognormal_mixture", GOOD, 6)
    assert fit.dist.ppf(0.99) == approx(np.quantile(x, 0.99), rel=0.05)


def test_the_groups_that_differ_are_named(random):
    machine = random.choice(["a", "b"], 300)
    frame = pd.DataFrame({"shift": random.integers(1, 4, 300), "the machine": machine})
    frame["width"] = random.normal(20, 1, 300) + 6 * (machine == "a")
    assert frame.mle.fit("width").notes[-1].endswith("with by='the machine'.")
    assert frame.mle.fit_all().loc["width", "notes"][-1].startswith("The groups of 'the machine'")
    assert report_columns(frame)[2].notes[-1].endswith('with --by "the machine".')
    frame["width"] = random.permutation(frame["width"])
    assert not any("groups of" in note for note in frame.mle.fit("width").notes)


def test_each_group_has_its_verdict_and_notes(random):
    parts = [draw("gamma", 200), np.minimum(draw("gamma", 200), 9), [1.5, 2.5, 4.5], [7.5] * 5]
    frame = pd.DataFrame({"x": np.hstack(parts), "key": np.repeat([*"abcd"], [200, 200, 3, 5])})
    table, fits = frame.mle.groupby("key").fit("x"), frame.mle.fit("x", by="key")
    assert table["verdict"].tolist() == [GOOD, POOR, TOO_FEW, ""]
    assert "pile up at the highest value, 9," in table.loc["b", "notes"][0]
    for key in "abc":
        alone = frame[frame["key"] == key].mle.fit("x")
        assert fits[key].verdict == alone.verdict == table.loc[key, "verdict"]
        assert table.loc[key, "notes"] == list(alone.notes[1:])


def test_near_ties_that_disagree_show_both():
    column = pd.Series([12.0, 17, 21, 25, 28, 33, 37, 44, 52, 61, 75, 99.5])
    fit = column.mle.fit()
    rival = fit.notes[1].split("Under ")[1].split(",")[0]
    points = (column.mle.fit(family).dist.ppf(0.99) for family in (rival, fit.family))
    assert fit.notes[1].endswith("the 99% point is {:.3g} instead of {:.3g}.".format(*points))
    (note,) = fit.quantile([0.5, 0.999]).attrs["notes"]
    rival = note.split()[3]
    points = (column.mle.fit(family).dist.ppf(0.999) for family in (rival, fit.family))
    assert note.startswith("For q 0.999,")
    assert note.endswith("gives {:.3g} instead of {:.3g}.".format(*points))
    fits = column.mle.fit(by=np.ones(len(column), int))
    assert fits[1].quantile(0.999).attrs["notes"] == [note]
    assert fits.quantile(0.999).attrs["notes"] == [note.replace(",", " in group 1,", 1)]


def test_a_list_of_families():
    frame = pd.DataFrame({"x": draw("gamma", 300), "n": draw("poisson", 300), "flag": True})
    frame["signed"], frame["label"] = frame["x"] - 5, [*"abc"] * 100
    families = ["gev", "gamma", "poisson", "shifted_weibull"]
    table = frame.mle.compare("x", families=families)
    assert set(table.index) == set(families) and table["chosen"].iloc[0]
    assert table.loc["gev", "aic"] == approx(frame.mle.gev("x").aic)
    assert table.loc["poisson", "status"] == "failed"
    assert frame.mle.fit("x", families=families).family == table.index[0]
    chosen = frame.mle.fit_all(families=families)["family"]
    assert chosen[["x", "n", "label"]].tolist() == [table.index[0], "poisson", "categorical"]
    assert chosen["signed"] in ("gev", "shifted_weibull")
    by_group = frame.mle.fit("x", by="label", families=["logistic"])
    assert set(by_group.to_frame()["family"]) == {"logistic"}
    foreign = frame.mle.compare("x", families=["gamma", stats.burr12])
    assert foreign.loc[frame.mle.fit("x", stats.burr12).family, "status"] == "fitted"
    assert pd.Series([1, 2, 3, 2, 1, 2]).mle.fit(families=["poisson"]).family == "poisson"


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"families": []}, "at least one"),
        ({"families": ["gama"]}, "Did you mean 'gamma'"),
        ({"families": ["gamma"], "family": "normal"}, "either"),
    ],
)
def test_a_bad_list_is_refused(keywords, message):
    frame = pd.DataFrame({"x": draw("gamma", 30)})
    with pytest.raises(mlepipe.MleError, match=message):
        frame.mle.fit("x", **keywords)
