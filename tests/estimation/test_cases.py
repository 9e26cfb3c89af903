"""Small inputs that are easy to get wrong, and the boundaries of each family."""

import statistics

import mpmath
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy import stats

import mlepipe

SIZES = [0.2, 0.5, 0.7, 1.2, 0.1, 0.4, 0.7, 0.8, 0.5, 1.2]
STRENGTHS = np.array([0.61, 0.74, 0.80, 0.85, 0.88, 0.91, 0.93, 0.95, 0.96, 0.97])


def mle(values):
    return pd.Series(values, name="x").mle


def test_spam_and_sizes():
    df = pd.DataFrame({"spam": [1] * 7 + [0] * 3, "size": SIZES})
    assert df.mle.bernoulli("spam").p == 0.7
    assert df.mle.normal("size", sigma=1).params.tolist() == approx([0.63, 1])
    assert df.mle.normal("size").params.tolist() == approx([0.63, 0.352278], abs=1e-6)
    corrected = df.mle.normal("size", ddof=1)
    assert corrected.sigma == approx(0.371334, abs=1e-6)
    assert corrected.se["mu"] == approx(stats.sem(SIZES))
    assert corrected.loglik == approx(stats.norm.logpdf(SIZES, 0.63, corrected.sigma).sum())


@pytest.mark.parametrize("unit", [1, 1e30])
def test_narrow_weibull(unit):
    assert mle(STRENGTHS * unit).weibull().params.tolist() == approx([11.24953, 0.903883 * unit])


def test_gamma_has_no_hidden_location():
    fit = mle([120, 340, 560, 910, 1500, 2300, 4100]).gamma()
    assert fit.params.tolist() == approx([1.109050, 1266.206])


def test_frequency_table():
    fit = mle([1, 2, 3, 4]).weibull(weights=[40, 35, 20, 5])
    assert (fit.n, fit.shape, fit.scale) == approx((100, 2.309487, 2.155449))


def test_zeros_in_a_positive_column():
    rain = mle([0, 0, 0, 0, 12.5, 30, 44, 95])
    assert rain.fit().zero == 0.5
    assert rain.gamma(zero_adjusted=True).params.tolist() == approx([0.5, 2.162271, 20.98488])
    with pytest.raises(mlepipe.DataError, match=r"4 values.*zeros"):
        rain.gamma()


def test_a_missing_value():
    fit = mle([4.1, 5.0, np.nan, 6.2, 5.5]).normal()
    assert (fit.n, fit.n_missing, fit.mu, fit.sigma) == approx((4, 1, 5.2, 0.764853))


def test_ratings_are_categories():
    fit = mle(np.repeat([1, 2, 3, 4, 5], [3, 5, 10, 14, 8])).fit()
    assert fit.params.to_dict() == approx(
        {"p[1]": 0.075, "p[2]": 0.125, "p[3]": 0.25, "p[4]": 0.35, "p[5]": 0.2}
    )


@pytest.mark.parametrize("labels", [["NA", "EU", "APAC"], ["None", "Mild", "Severe"]])
def test_labels_are_not_missing(labels):
    fit = mle(labels * 2).fit()
    assert (len(fit.params), fit.n_missing) == (3, 0)


def test_no_successes():
    fit = mle([0] * 25).bernoulli()
    assert (fit.p, fit.loglik) == (0, 0)
    assert fit.conf_int().loc["p"].tolist() == approx([0, 0.133192], abs=1e-6)
    assert fit.notes


def test_no_overdispersion():
    fit = mle([2, 3, 3, 4, 3, 2, 4, 3]).negative_binomial()
    assert (fit.mu, fit.size, fit.loglik) == approx((3, np.inf, -12.542745))
    assert "not overdispersed" in fit.notes[0]
    assert fit.dist.pmf(2) == approx(stats.poisson.pmf(2, 3))
    lower, upper = fit.conf_int().loc["size"]
    assert upper == np.inf
    assert fit.loglik - fit.loglik_at(size=lower) == approx(stats.chi2.ppf(0.95, 1) / 2, abs=1e-3)


def test_light_tails_give_an_infinite_df():
    x = np.linspace(-1, 3, 50)
    fit = mle(x).student_t()
    assert fit.params.tolist() == approx([np.inf, x.mean(), x.std()])
    assert fit.loglik == approx(stats.norm.logpdf(x, x.mean(), x.std()).sum())
    assert fit.variance == approx(x.var())
    assert 2 < fit.conf_int().loc["df", "lower"] < 100


@pytest.mark.parametrize("family", ["normal", "lognormal", "uniform", "laplace"])
def test_a_constant_is_a_point_mass(family):
    fit = mle([0.1] * 3).fit(family)
    assert (fit.mean, fit.variance, fit.loglik) == (approx(0.1), 0, np.inf)
    assert "equal" in fit.notes[0]
    assert fit.quantile(0.9).iloc[0, :3].tolist() == approx([0.1] * 3)
    assert not fit.conf_int().isna().any(axis=None)
    assert fit.params.get("sigma", 0) == 0


@pytest.mark.parametrize("value", [0.1, -1 / 3, 0.0, 1e8 + 0.7, 1e200])
def test_a_point_mass_has_no_spread_in_scipy_either(value):
    dist = mle([value] * 3).normal().dist
    assert (dist.mean(), dist.var(), dist.ppf(0.9), dist.rvs()) == (value, 0, value, value)
    assert (dist.cdf(value - abs(value) - 1), dist.cdf(value), dist.pmf(value)) == (0, 1, 1)


@pytest.mark.parametrize("labels", [[0.1], [1e9, 1e9 + 1], [1e6 + 0.1, 1e6 + 0.2], [-2, 1, 5]])
def test_the_variance_of_close_categories(labels):
    values = [*labels, *labels, labels[0]]
    fit = mle(values).categorical()
    assert fit.variance == pytest.approx(statistics.pvariance(values), rel=1e-12, abs=0)
    assert fit.dist.pmf(labels[0]) == approx(3 / len(values))
    assert fit.dist.ppf(1) == labels[-1]


@pytest.mark.parametrize(
    "family",
    [
        "gamma",
        "weibull",
        "loglogistic",
        "beta",
        "gumbel",
        "logistic",
        "student_t",
        "gev",
        "pareto",
        "inverse_gaussian",
    ],
)
def test_a_constant_has_no_maximum(family):
    with pytest.raises(mlepipe.FitError, match="equal"):
        mle([0.1] * 5).fit(family)


@pytest.mark.parametrize(
    "family", ["poisson", "geometric", "negative_binomial", "zero_inflated_poisson"]
)
def test_all_zero_counts(family):
    fit = mle([0] * 10).fit(family)
    assert (fit.mean, fit.loglik, fit.dist.cdf(0)) == (0, 0, 1)
    assert fit.notes
    assert not fit.conf_int().isna().any(axis=None)
    assert fit.quantile(0.5).loc[0.5, "estimate"] == 0


def test_a_spike_is_never_returned():
    with pytest.raises(mlepipe.FitError):
        mle([1.0] * 20 + [0.0, 3.0, 7.0]).student_t()
    with pytest.raises(mlepipe.FitError):
        mle(1 - np.linspace(0, 1, 30) ** 3).gev()


def test_exposure_matches_an_offset():
    random = np.random.default_rng(0)
    years = random.uniform(0.2, 5, 400)
    claims = random.negative_binomial(2, 2 / (2 + 1.5 * years))
    df = pd.DataFrame({"claims": claims, "years": years})
    poisson = sm.Poisson(claims, np.ones(400), exposure=years).fit(disp=0)
    fit = df.mle.poisson("claims", exposure="years")
    assert (fit.rate, fit.loglik) == approx((np.exp(poisson.params[0]), poisson.llf))
    spread = sm.NegativeBinomial(claims, np.ones(400), exposure=years).fit(disp=0, gtol=1e-9)
    fit = df.mle.negative_binomial("claims", exposure="years")
    expected = np.exp(spread.params[0]), 1 / spread.params[1], spread.llf
    assert (fit.mu, fit.size, fit.loglik) == approx(expected, rel=1e-5)
    assert fit.gof().loc["chi2", "pvalue"] > 0.01


def test_trials_by_row():
    df = pd.DataFrame({"hits": [1, 4, 0, 7], "shots": [3, 9, 0, 8]})
    fit = df.mle.binomial("hits", trials="shots")
    assert (fit.p, fit.loglik) == approx((0.6, stats.binom.logpmf(df.hits, df.shots, 0.6).sum()))
    with pytest.raises(mlepipe.MleError, match="trials="):
        df.mle.binomial("hits")


def test_huge_counts_keep_their_likelihood():
    x = np.random.default_rng(0).poisson(1e13, 20)
    fit = mle(x).poisson()
    with mpmath.workdps(40):
        rate = mpmath.mpf(fit.rate)
        exact = sum(k * mpmath.log(rate) - rate - mpmath.loggamma(k + 1) for k in x.tolist())
    assert fit.loglik == approx(float(exact), rel=1e-9)


@pytest.mark.parametrize("shape", [0.02, 1e4, 1e12])
def test_gamma_at_extreme_shapes(shape):
    x = np.random.default_rng(0).gamma(shape, 1e3, 50)
    fit = mle(x).gamma()
    with mpmath.workdps(60):
        gap = mpmath.log(mpmath.fsum(x) / 50) - mpmath.fsum(map(mpmath.log, x)) / 50
        exact = mpmath.findroot(lambda k: mpmath.log(k) - mpmath.digamma(k) - gap, fit.shape)
    assert fit.shape == approx(float(exact), rel=1e-9)


def test_maximize_finds_a_known_fit_from_a_poor_start():
    x = mle(np.random.default_rng(0).gamma(3, 2e5, 300))
    own = x.maximize(lambda x, k, s: stats.gamma.logpdf(x, k, scale=s), {"k": 1.0, "s": 1.0})
    known = x.gamma()
    np.testing.assert_allclose(own.params, known.params, rtol=1e-7)
    np.testing.assert_allclose(own.se, known.se, rtol=1e-5)
    np.testing.assert_allclose(own.conf_int(), known.conf_int(), rtol=1e-4)
    assert own.loglik_at(k=2) == approx(known.loglik_at(shape=2))


def test_maximize_reports_what_goes_wrong():
    x = mle(SIZES)
    for unbounded_or_kinked in (lambda x, a: a * x, lambda x, a: -abs(x - a)):
        with pytest.raises(mlepipe.FitError, match="no smooth maximum"):
            mle([1.0, 2, 4, 7, 9]).maximize(unbounded_or_kinked, {"a": 1.0})
    with pytest.raises(mlepipe.FitError, match="does not determine a, b"):
        mle([1.0, 2, 3, 4]).maximize(lambda x, a, b: -0.5 * (x - a - b) ** 2, {"a": 0, "b": 1})
    with pytest.raises(mlepipe.FitError, match="does not determine b"):
        x.maximize(lambda x, a, b: -((x - a) ** 2), {"a": 0, "b": 1})
    with pytest.raises(mlepipe.FitError, match="start="):
        x.maximize(lambda x, a: np.log(a) - a * x, {"a": -1.0})
    with pytest.raises(mlepipe.MleError, match="not their sum"):
        x.maximize(lambda x, a: np.sum(np.log(a) - a * x), {"a": 1.0})


@pytest.mark.parametrize("family", ["weibull", "loglogistic", "lognormal"])
def test_the_variance_of_a_narrow_fit_does_not_cancel(family):
    fit = mle(1e9 + np.arange(10.0)).fit(family)
    with mpmath.workdps(60):
        a, b = map(mpmath.mpf, fit.params)
        moment = {
            "weibull": lambda k: b**k * mpmath.gamma(1 + k / a),
            "loglogistic": lambda k: b**k / mpmath.sinc(k * mpmath.pi / a),
            "lognormal": lambda k: mpmath.exp(k * a + (k * b) ** 2 / 2),
        }[family]
        assert fit.variance == approx(float(moment(2) - moment(1) ** 2), rel=1e-5)


def test_moments_at_the_edges():
    assert mle([0.001, 0.1, 1, 10, 1000]).loglogistic().mean == np.inf
    nearly_gumbel = mle(SIZES).gev(shape=1e-9)
    assert nearly_gumbel.variance == approx(mle(SIZES).gumbel().variance)


def test_a_fixed_share_of_zeros_is_tested():
    table = mle(np.arange(10.0)).gamma(zero_adjusted=True, zero=0.9).gof()
    assert table.loc["chi2"].tolist() == approx(tuple(stats.chisquare([1, 9], [9, 1])))


def test_few_zeros_do_not_bound_a_high_quantile():
    assert mle([0, 0, 0]).negative_binomial().quantile(0.99).iloc[0, :3].tolist() == [0, 0, np.inf]
