import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import integrate, optimize, stats

import mlepipe
from mlepipe import MleError
from mlepipe.distributions import expectations
from mlepipe.distributions.families import NAMES, family_named
from mlepipe.estimation import normal_pivots
from tests.examples import COUNTS, EXAMPLES, draw, fit, options, reference_loglik, truth
from tests.results.test_fits import FRAME
from tests.simulations import question_coverage

DROP = stats.chi2.ppf(0.95, 1) / 2
BOUNDS = ["lower", "upper"]


def mle(*values):
    return pd.Series(values, name="x").mle


@pytest.mark.parametrize("name", NAMES)
@np.errstate(all="ignore")
def test_means_and_excesses_are_scipys(name):
    family, dist = family_named(name)(**options(name)), truth(name)
    if name == "categorical":
        family = family_named(name)([1, 2, 3], numeric=True)
    params = np.array([*EXAMPLES[name][0].values()])[:, None]
    x, is_whole = dist.ppf([0.2, 0.95]), name in (*COUNTS, "bernoulli", "categorical")
    if is_whole:
        beyond = [dist.sf(np.arange(start, 2000)).sum() for start in (*x, 0)]
        mean = beyond.pop()
    else:
        ends = np.append(x, dist.ppf(1.0))
        parts = [integrate.quad(dist.sf, *ends[i : i + 2], epsabs=1e-11)[0] for i in (0, 1)]
        below = integrate.quad(dist.cdf, dist.ppf(0.0), x[0], epsabs=1e-11)[0]
        beyond, mean = [sum(parts), parts[1]], x[0] + sum(parts) - below
    assert family.mean(*params) == approx(mean, rel=1e-7)
    assert family.excess(x, *params) == approx(beyond, rel=1e-6, abs=1e-12)
    if family.support.text != "labels":  # the general way, where a family has a formula too
        assert expectations.excess_of(family, x, *params) == approx(beyond, rel=1e-6)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.floats(0.5, 8), st.floats(-100, 100))
def test_the_integral_follows_a_tail_of_any_weight_and_scale(shape, power):
    with np.errstate(all="ignore"):
        mean = expectations.mean_of(family_named("pareto")(), np.array([shape]), 10.0**power)
    if not 1 < shape < 1.01:
        assert mean == approx(stats.pareto.mean(shape, scale=10.0**power), rel=1e-5, abs=0)


def test_a_normal_tolerance_limit_has_the_tabulated_factor():
    x = draw("normal", 10)
    row = fit("normal", x).quantile(0.1, side="lower").iloc[0]
    assert (x.mean() - row["lower"]) / x.std(ddof=1) == approx(2.355, abs=5e-4)  # k for 90/95
    assert row["upper"] == np.inf


@pytest.mark.parametrize("side", ["both", "upper"])
def test_the_bounds_of_a_centred_ppk_hold_as_often_as_they_say(side):
    x = pd.Series(np.random.default_rng(0).normal(size=2000 * 30))
    table = x.mle.normal(by=x.index // 30).capability(-3, 3, side=side).xs("ppk", level=-1)
    assert ((table["lower"] <= 1) & (table["upper"] >= 1)).mean() == approx(0.95, abs=0.015)


def test_normal_probabilities_and_ppk_come_from_the_noncentral_t():
    x, n = draw("normal", 25), 25
    result, t = fit("normal", x), (6 - x.mean()) / stats.sem(x)
    centres = [
        optimize.brentq(lambda c, p=p: stats.nct.cdf(t, n - 1, c) - p, 5, 25)
        for p in (0.975, 0.025)
    ]
    z = np.array(centres) / np.sqrt(n)
    above = result.probability(above=6)[BOUNDS].iloc[0].tolist()
    assert above == approx(stats.norm.sf(z[::-1]), rel=5e-5)  # as exact as SciPy 1.12's nctdtr
    assert result.probability(below=6)[BOUNDS].iloc[0].tolist() == approx(stats.norm.cdf(z))
    table = result.capability(lower=-20, upper=6)
    assert table.loc["ppk"].tolist() == approx([(6 - x.mean()) / x.std() / 3, *z / 3], rel=1e-5)
    assert table.loc["out_of_spec", "estimate"] == approx(result.dist.sf(6))
    assert result.mean_interval()[BOUNDS].iloc[0].tolist() == approx(
        stats.t.interval(0.95, 24, x.mean(), stats.sem(x))
    )


def test_a_uniform_quantile_has_its_closed_form():
    x, q = draw("uniform", 12), 0.3
    reach = [share * ((share / 0.025) ** (1 / 11) - 1) for share in (1 - q, q)]
    expected = x.min() + np.ptp(x) * (q + np.array([-1, 1]) * reach)
    assert fit("uniform", x).quantile(q)[BOUNDS].iloc[0].tolist() == approx(expected, rel=2e-3)


ASKED = {
    "mean": (lambda f: f.mean_interval(), lambda d: d.mean()),
    "above": (lambda f: f.probability(above=9), lambda d: d.sf(9)),
    "period": (lambda f: f.return_level(50), lambda d: d.ppf(0.98)),
    "tail": (
        lambda f: f.tail_mean(0.9),
        lambda d: d.mean() * stats.gamma.sf(d.ppf(0.9) / d.kwds["scale"], d.args[0] + 1) / 0.1,
    ),
}


@pytest.mark.parametrize(("ask", "answer"), ASKED.values(), ids=ASKED)
def test_bounds_lie_on_the_profile(ask, answer):
    x = draw("gamma", 40)
    result = fit("gamma", x)
    estimate, *ends = ask(result).iloc[0]
    assert estimate == approx(answer(result.dist))
    for end in ends:

        def depth(shape, end=end):
            scale = optimize.newton(lambda s: answer(stats.gamma(shape, scale=s)) - end, 8 / shape)
            return -reference_loglik("gamma", [shape, scale], x)

        best = optimize.minimize_scalar(depth, bounds=(1.2, 6), options={"xatol": 3e-3})
        assert result.loglik + best.fun == approx(DROP, abs=2e-3)


def test_calibration_nearly_gives_the_exact_bound(monkeypatch):
    result = fit("lognormal", draw("lognormal", 12))
    exact = [result.quantile(0.99, side=side)[side].item() for side in BOUNDS]
    monkeypatch.setattr(normal_pivots, "_MOST_FOR_PIVOTS", 0)
    assert [result.quantile(0.99, side=side)[side].item() for side in BOUNDS] == approx(
        exact, rel=0.02
    )
    assert result.quantile(0.99, 0.9)["upper"].item() < 0.85 * exact[1]  # the plain profile


@pytest.mark.parametrize("side", ["both", "lower", "upper"])
@pytest.mark.parametrize("family", ["lognormal", "gamma", "weibull"])
def test_bounds_cover_at_thirty_values(family, side):
    names = ["10% point", "99% point", "P above", "mean", "tail mean"]
    for name, rate in question_coverage(family, 3000, side=side, names=names).items():
        assert 0.93 <= rate <= 0.97, name


def test_a_count_quantile_ranges_over_the_region():
    x = draw("negative_binomial", 60)
    result = fit("negative_binomial", x)
    mu, size = np.meshgrid(np.linspace(2, 7, 70), np.geomspace(0.5, 8, 70))
    dist = stats.nbinom(size.ravel(), (size / (size + mu)).ravel())
    inside = dist.ppf(0.99)[dist.logpmf(x[:, None]).sum(axis=0) > result.loglik - DROP]
    assert result.quantile(0.99)[BOUNDS].iloc[0].tolist() == [inside.min(), inside.max()]


def test_counts_have_a_tail_mean_and_limits_that_include_their_ends():
    result = fit("poisson", draw("poisson", 50))
    worst = result.dist.ppf(0.9 + 0.1 * (np.arange(20_000) + 0.5) / 20_000).mean()
    assert result.tail_mean(0.9)["estimate"].item() == approx(worst, rel=1e-3)
    table = result.capability(1, 6)
    assert table.loc["out_of_spec", "estimate"] == approx(result.dist.pmf(0) + result.dist.sf(6))
    assert table.loc["ppk"].isna().all()


def test_a_range_may_be_likeliest_inside_the_interval():
    row = mle(*draw("exponential", 30)).exponential().probability(above=1.7, below=3.4).iloc[0]
    assert row["lower"] < row["estimate"] <= row["upper"] == approx(0.25, abs=1e-5)


def test_a_quantile_near_the_share_of_zeros():
    x = np.r_[np.zeros(22), draw("gamma", 18)]
    table = mle(*x).gamma(zero_adjusted=True).quantile([0.2, 0.5, 0.6, 0.9])
    assert (table[["estimate", *BOUNDS]] > 0).to_numpy().tolist() == [
        [0, 0, 0],
        [0, 0, 1],
        [1, 0, 1],
        [1, 1, 1],
    ]


def test_a_value_beyond_the_fitted_end_may_yet_be_exceeded():
    x = stats.genextreme.rvs(0.3, size=40, random_state=3)
    result = fit("gev", x)
    row = result.probability(above=result.dist.support()[1] + 0.1).iloc[0]
    assert row["estimate"] == row["lower"] == 0 < row["upper"] < 0.1


@pytest.mark.parametrize("family", ["pareto", "loglogistic", "student_t"])
def test_a_mean_that_does_not_exist(family):
    make = {"pareto": stats.pareto, "loglogistic": stats.fisk, "student_t": stats.t}[family]
    q = (np.arange(50) + 0.5) / 50
    for result in (none := fit(family, make.ppf(q, 0.9)), mlepipe.from_json(none.to_json())):
        table = result.mean_interval()
        assert table["estimate"].item() == table["upper"].item() == np.inf > table["lower"].item()
        assert any("does not exist" in note for note in table.attrs["notes"])
    table = fit(family, make.ppf(q, 1.15)).tail_mean(0.9)
    assert table["lower"].item() < table["estimate"].item() < table["upper"].item() == np.inf
    assert "too heavy" in table.attrs["notes"][0]


def test_ratings():
    x = draw("categorical", 200)
    result, share = fit("categorical", x), stats.binomtest(int((x > 1).sum()), 200)
    assert result.probability(above=1)[BOUNDS].iloc[0].tolist() == approx(
        share.proportion_ci(method="wilson")
    )
    assert result.mean_interval()[BOUNDS].iloc[0].tolist() == approx(
        stats.t.interval(0.95, 199, x.mean(), stats.sem(x))
    )


def test_each_group_gets_the_answers_of_its_own_fit():
    fits = pd.concat([FRAME, FRAME[:1].assign(host="alone")]).mle.weibull(
        "x", event="seen", by="host"
    )
    alone = FRAME[FRAME["host"] == "b"].mle.weibull("x", event="seen")
    for ask in (
        lambda f: f.quantile([0.1, 0.5], side="lower"),
        lambda f: f.probability(above=[1, 2], below=9),
        lambda f: f.mean_interval(0.8),
        lambda f: f.capability(upper=20),
    ):
        pd.testing.assert_frame_equal(ask(fits).loc["b"], ask(alone))
        assert ask(fits).loc["alone"].isna().all(axis=None)
    assert fits.return_level(100).index.names == ["host", "period"]


def test_the_observed_quantile_matches_what_was_seen():
    x, seen, q = FRAME["x"], FRAME["seen"] & (FRAME["x"] < 6), [0.1, 0.5, 0.99, 0.999]
    expected = [*x.quantile(q[:3]), np.nan]
    assert x.mle.gamma().quantile(q)["observed"].tolist() == approx(expected, nan_ok=True)
    steps = stats.ecdf(stats.CensoredData.right_censored(x, ~seen)).cdf
    expected = np.append(steps.quantiles, np.nan)[steps.probabilities.searchsorted(q)]
    assert x.mle.gamma(event=seen).quantile(q)["observed"].tolist() == approx(expected, nan_ok=True)


@pytest.mark.parametrize(("family", "is_known"), [("weibull", True), ("gamma", False)])
def test_no_question_reads_a_large_file_again(tmp_path, family, is_known):
    x, path = draw(family, 200_000), tmp_path / "x.parquet"
    pd.DataFrame({"x": x}).to_parquet(path)
    result = mlepipe.scan(path).fit("x", family)
    path.unlink()
    expected = np.quantile(x, [0.01, 0.5, 0.999]) * (1 if is_known else np.nan)
    assert result.quantile([0.01, 0.5, 0.999])["observed"].tolist() == approx(
        expected, rel=0.005, nan_ok=True
    )
    assert result.tail_mean(0.9, side="upper").notna().all(axis=None)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda f: f.quantile(95), "strictly between"),
        (lambda f: f.quantile("high"), "must be a number"),
        (lambda f: f.quantile(0.9, side="left"), "side must be"),
        (lambda f: f.quantile(0.9, 0.05, "lower"), "above 0.5"),
        (lambda f: f.probability(), "Give above="),
        (lambda f: f.probability(above=5, below=2), "less than below="),
        (lambda f: f.probability(above=pd.Timedelta("1h")), "is a duration"),
        (lambda f: f.return_level(1), "above 1"),
        (lambda f: f.capability(5, 2), "the lesser"),
        (lambda f: f.sample(-1), "whole number"),
    ],
)
def test_a_wrong_question_is_told_so(ask, message):
    with pytest.raises(MleError, match=message):
        ask(FRAME.mle.gamma("x"))


@pytest.mark.parametrize("side", ["both", "lower", "upper"])
def test_a_tail_mean_is_bounded_no_lower_than_its_quantile_or_the_mean(side):
    found, q = pd.Series([1.0, 2, 9]).mle.lognormal(), [0.9, 0.995]
    tails = found.tail_mean(q, side=side)[BOUNDS].to_numpy()
    assert (tails >= found.quantile(q, side=side)[BOUNDS].to_numpy()).all()
    assert (tails >= found.mean_interval(side=side)[BOUNDS].to_numpy()).all()
