"""Intervals and tests of fit keep their nominal rates, by simulation and against known pivots."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import optimize, stats
from statsmodels.stats.diagnostic import lilliefors
from statsmodels.stats.proportion import proportion_confint

from tests.examples import draw, fit, reference_loglik
from tests.simulations import CONTINUOUS, coverage, rejection_rates


@pytest.mark.parametrize("family", CONTINUOUS)
def test_intervals_cover_at_thirty_values(family):
    for name, rate in coverage(family, samples=2000).items():
        assert rate == approx(0.95, abs=0.025), name


def test_exact_intervals():
    x = draw("normal", 12)
    table, sd = fit("normal", x).conf_int(0.9), x.std(ddof=1)
    assert table.loc["mu"].tolist() == approx(stats.t.interval(0.9, 11, x.mean(), stats.sem(x)))
    assert table.loc["sigma"].tolist() == approx(
        sd * np.sqrt(11 / stats.chi2.ppf([0.95, 0.05], 11))
    )
    median = fit("normal", x).quantile(0.5, 0.9).iloc[0]
    assert [median["lower"], median["upper"]] == approx(table.loc["mu"].tolist())
    known = fit("normal", x, sigma=2).conf_int().loc["mu"].tolist()
    assert known == approx(stats.norm.interval(0.95, x.mean(), 2 / np.sqrt(12)))
    counts = fit("poisson", [3, 0, 4]).conf_int().loc["rate"].tolist()
    assert counts == approx([stats.chi2.ppf(0.025, 14) / 6, stats.chi2.ppf(0.975, 16) / 6])
    share = fit("bernoulli", [1] * 7 + [0] * 3).conf_int().loc["p"].tolist()
    assert share == approx(proportion_confint(7, 10, method="wilson"))
    assert fit("uniform", [1, 2, 4], a=0).conf_int().loc["b"].tolist() == approx(
        [4, 4 / 0.05 ** (1 / 3)]
    )


@pytest.mark.parametrize("family", ["gamma", "weibull", "gumbel", "negative_binomial", "gev"])
def test_profile_ends_lie_where_the_likelihood_ratio_says(family):
    x = draw(family, 60)
    result = fit(family, x)
    for name, ends in result.conf_int().iterrows():
        for end in ends:
            ratio = 2 * (result.loglik - fit(family, x, **{name: end}).loglik)
            assert ratio == approx(stats.chi2.ppf(0.95, 1), abs=2e-4)


def test_a_quantile_interval_is_the_profile_of_that_quantile():
    x = draw("weibull", 40)
    result = fit("weibull", x)
    for end in result.quantile(0.99).loc[0.99, ["lower", "upper"]]:

        def negative_loglik(shape, end=end):
            return -reference_loglik("weibull", [shape, end / np.log(100) ** (1 / shape)], x)

        best = optimize.minimize_scalar(negative_loglik, bounds=(0.5, 6))
        assert 2 * (result.loglik + best.fun) == approx(stats.chi2.ppf(0.95, 1), abs=1e-3)


@pytest.mark.parametrize("family", ["uniform", "pareto"])
def test_quantile_intervals_from_pivots_cover(family):
    true = np.quantile(draw(family, 500_000), 0.5)
    tables = (fit(family, draw(family, 10, seed)).quantile(0.5, 0.6) for seed in range(100))
    assert np.mean([t.iloc[0, 1] <= true <= t.iloc[0, 2] for t in tables]) == approx(0.6, abs=0.13)


def test_gof_statistics_are_the_textbook_ones():
    x = draw("normal", 200).round(1)
    result = fit("normal", x)
    known = {"loc": result.mu, "scale": result.sigma}
    expected = [
        stats.kstest(x, result.dist.cdf).statistic,
        stats.cramervonmises(x, result.dist.cdf).statistic,
        stats.goodness_of_fit(stats.norm, x, known_params=known, n_mc_samples=2).statistic,
    ]
    assert result.gof()["statistic"].tolist() == approx(expected)
    values, counts = np.unique(x, return_counts=True)
    pd.testing.assert_frame_equal(fit("normal", values, weights=counts).gof(), result.gof())


@pytest.mark.parametrize("seed", range(3))
def test_ks_pvalues_allow_for_estimation(seed):
    x = draw("normal", 2000, seed)
    assert fit("normal", x).gof().loc["ks", "pvalue"] == approx(lilliefors(x)[1], abs=0.06)


@pytest.mark.parametrize(
    ("family", "scheme", "samples"),
    [
        ("weibull", "complete", 150),
        ("exponential", "right censored", 200),
        ("negative_binomial", "complete", 300),
    ],
)
def test_a_true_model_is_rejected_about_one_time_in_twenty(family, scheme, samples):
    for rate in rejection_rates(family, 60, samples, scheme, replicates=199).values():
        assert 0.01 <= rate <= 0.1


def test_a_wrong_model_is_rejected():
    skewed = draw("lognormal", 400)
    assert (fit("normal", skewed).gof()["pvalue"] < 0.01).all()
    wear = draw("weibull", 400)
    assert (fit("exponential", np.minimum(wear, 3), event=wear < 3).gof()["pvalue"] < 0.01).all()
    assert fit("poisson", draw("negative_binomial", 400)).gof().loc["chi2", "pvalue"] < 1e-6


def test_censored_distance_is_from_kaplan_meier():
    life, limit = draw("weibull", 80), draw("weibull", 80, seed=1)
    x, event = np.minimum(life, limit), life <= limit
    result = fit("weibull", x, event=event)
    steps = stats.ecdf(stats.CensoredData.right_censored(x, ~event)).cdf
    at = np.r_[x, x - 1e-12]
    expected = np.abs(steps.evaluate(at) - result.dist.cdf(at)).max()
    assert result.gof().loc["ks", "statistic"] == approx(expected)


def test_a_far_outlier_has_a_finite_anderson_darling():
    assert np.isfinite(fit("normal", np.r_[draw("normal", 5000), 100]).gof().loc["ad", "statistic"])
