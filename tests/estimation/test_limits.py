"""The wide families: their maxima against other optimisers', and their limits."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import mlepipe
from mlepipe.results.goodness import goodness_of_fit
from tests.examples import draw, options
from tests.maxima import FAMILIES, TOLERANCE, contest
from tests.observed import climb

GRID = (np.arange(60) + 0.5) / 60


@pytest.mark.parametrize("family", FAMILIES)
def test_no_optimiser_finds_more(family):
    assert contest(family, seed=1).shortfall < TOLERANCE


@pytest.mark.parametrize(("family", "seed"), [("pert", 130), ("pert", 41), ("triangular", 111)])
def test_nor_where_an_end_lies_close_to_a_value(family, seed):
    assert contest(family, seed).shortfall < 1e-8


def test_a_skew_normal_does_not_stop_at_the_normal():
    assert contest("skew_normal", seed=139).shortfall < TOLERANCE


def own_fit(dist, x, **fixed):
    return dist.logpdf(x, *dist.fit(x, **fixed)).sum()


def half_normal(x):
    return stats.norm.logpdf(
        np.r_[x, 2 * x.min() - x], x.min(), np.sqrt(np.mean((x - x.min()) ** 2))
    )


PARETO, LIGHT = (1 - GRID) ** -0.4, stats.beta.ppf(GRID, 2, 4)
LIMITS = [
    ("burr", LIGHT, lambda x: own_fit(stats.weibull_min, x, floc=0), "Weibull"),
    ("burr", PARETO, lambda x: own_fit(stats.pareto, x, floc=0), "Pareto"),
    ("generalized_gamma", PARETO, lambda x: own_fit(stats.pareto, x, floc=0), "Pareto"),
    ("generalized_gamma", GRID, lambda x: own_fit(stats.powerlaw, x, floc=0), "end abruptly"),
    ("johnson_su", GRID, lambda x: own_fit(stats.norm, x), "normal"),
    ("johnson_su", -LIGHT, lambda x: own_fit(stats.lognorm, -x), "lognormal"),
    ("skew_normal", -PARETO, lambda x: half_normal(-x).sum() / 2 + 60 * np.log(2), "half-normal"),
    (
        "beta_binomial",
        np.arange(60) % 3 + 3,
        lambda x: stats.binom.logpmf(x, 12, 1 / 3).sum(),
        "binomial",
    ),
    (
        "zero_inflated_negative_binomial",
        np.arange(60) % 3 + 3,
        lambda x: stats.poisson.logpmf(x, 4).sum(),
        "zero is 0",
    ),
]


@pytest.mark.parametrize(("family", "x", "limit", "word"), LIMITS, ids=lambda v: str(v)[:12])
def test_a_fit_on_a_limit_is_that_family(family, x, limit, word):
    fit = pd.Series(x).mle.fit(family, **options(family))
    assert fit.loglik == approx(limit(x), abs=1e-6)
    assert word in " ".join(fit.notes)
    density = fit.dist.logpmf if x.dtype.kind == "i" else fit.dist.logpdf
    assert density(x).sum() == approx(fit.loglik, abs=1e-6)
    assert fit.mean == approx(x.mean(), abs=x.std() / 2)


def test_intervals_from_a_limit_reach_into_the_family():
    fit, weibull = (pd.Series(LIGHT).mle.fit(name) for name in ("burr", "weibull"))
    least, most = fit.conf_int().loc["shape2"]
    held = climb(lambda p: stats.burr12.logpdf(LIGHT, p[0], least, scale=p[1]).sum(), [2, 1])
    assert (fit.loglik - held[0], most) == (approx(1.9207, abs=2e-3), np.inf)
    own, narrower = (each.quantile(0.99).iloc[0, :3] for each in (fit, weibull))
    assert own.iloc[:2].tolist() == approx(narrower.iloc[:2].tolist(), rel=1e-5)
    assert own["upper"] > narrower["upper"]
    loaded = mlepipe.from_json(fit.to_json()).quantile(0.99)
    assert loaded.iloc[0, :3].tolist() == approx(own.tolist(), rel=0.15)


@pytest.mark.parametrize("family", ["burr", "skew_normal", "pert", "triangular"])
def test_groups_on_and_off_a_limit(family):
    columns = [PARETO, LIGHT, stats.fisk.ppf(GRID, 9)]
    frame = pd.DataFrame({"x": np.concatenate(columns), "g": np.arange(180) // 60})
    alone = [pd.Series(x).mle.fit(family).loglik for x in columns]
    assert frame.mle.groupby("g").fit("x", family)["loglik"].tolist() == approx(alone, abs=1e-8)


def test_a_long_column_reaches_its_limit():
    x = pd.Series(1 + np.random.default_rng(0).pareto(3, 50_000))
    assert x.mle.burr().loglik == approx(x.mle.pareto().loglik, abs=1e-4)


def test_no_value_is_a_better_mode_of_a_triangular():
    x = np.random.default_rng(3).beta(1.5, 1.5, 15)

    def at(mode):
        def height(p):
            return np.nan_to_num(FAMILIES["triangular"].logpdf(x, p[0], mode, p[1]).sum(), nan=-1e9)

        return climb(height, [-0.1, 1.1])[0]

    assert pd.Series(x).mle.triangular().loglik == approx(max(map(at, x)), abs=1e-4)


@pytest.mark.parametrize(
    ("family", "x", "message"),
    [
        ("pearson3", GRID**9, "skew of ±2"),
        ("log_pearson3", np.exp(-(GRID**9)), "skew of ±2"),
        ("generalized_pareto", np.sqrt(GRID), "shape of −1"),
    ],
)
def test_a_spike_is_named(family, x, message):
    with pytest.raises(mlepipe.FitError, match=message):
        pd.Series(x).mle.fit(family)


@pytest.mark.parametrize("family", ["burr", "triangular", "beta_binomial"])
def test_the_true_family_passes_its_tests_of_fit(family):
    fit = pd.Series(draw(family, 40)).mle.fit(family, **options(family))
    with np.errstate(all="ignore"):
        assert not (goodness_of_fit(fit._estimates, replicates=19)["pvalue"] < 0.06).any()
