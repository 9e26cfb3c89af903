import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats

from tests.estimation.regression.oracles import design

X = ["price", "age", "region"]


def test_a_line_with_and_without_its_intercept():
    frame = pd.DataFrame({"x": [1, 2, 3, 4, 5], "y": [101, 99, 100, 102, 98]})
    fit = frame.mle.linear("x", "y")
    assert (fit.slope, fit.intercept) == pytest.approx((-0.3, 100.9), rel=1e-15)
    assert list(fit.params.index) == ["intercept", "x", "sigma"]
    origin = frame.mle.linear("x", "y", intercept=False)
    assert origin.coef.to_dict() == {"x": pytest.approx(1497 / 55, rel=1e-15)}
    assert origin.intercept == 0


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("robust", [False, True])
def test_matches_statsmodels(shops, intercept, robust):
    fit = shops.mle.linear(X, "spend", intercept=intercept, robust=robust)
    model = sm.OLS(shops.spend, design(shops, intercept), hasconst=intercept)
    other = model.fit(cov_type="HC1" if robust else "nonrobust", use_t=True)
    levels = ["region[East]", "region[North]", "region[South]"][intercept:]
    assert list(fit.coef.index[intercept:]) == ["price", "age", *levels]
    assert_allclose(fit.coef, other.params, rtol=1e-9)
    assert_allclose(fit.cov.iloc[:-1, :-1], other.cov_params(), rtol=1e-8)
    assert_allclose(fit.tvalues, other.tvalues, rtol=1e-9)
    assert_allclose(fit.pvalues, other.pvalues, rtol=1e-6)
    assert_allclose(fit.conf_int(0.9).iloc[:-1], other.conf_int(0.1), rtol=1e-9)
    assert_allclose(
        [fit.r2, fit.resid_sd**2, fit.sigma**2, fit.loglik, fit.aic],
        [other.rsquared, other.scale, other.ssr / len(shops), other.llf, other.aic + 2],
        rtol=1e-11,
    )
    expected = other.get_prediction(design(shops, intercept)[:20]).summary_frame(0.2)
    found = fit.predict_interval(shops[:20], level=0.8)
    assert_allclose(found, expected[["mean", "obs_ci_lower", "obs_ci_upper"]], rtol=1e-9)


def test_the_interval_of_sigma_is_the_chi_square_one(shop):
    fit = shop.mle.linear("price", "spend")
    expected = np.sqrt(400 * fit.sigma**2 / stats.chi2.ppf([0.975, 0.025], 398))
    assert_allclose(fit.conf_int().loc["sigma"], expected)


def test_a_fixed_sigma_gives_normal_intervals_and_is_not_counted(shop):
    fit = shop.mle.linear("price", "spend", intercept=False, sigma=2)
    error = 2 / np.sqrt((shop.price**2).sum())
    assert fit.sigma == 2
    assert_allclose(fit.se, [error, np.nan])
    assert_allclose(fit.cov.iloc[0, 0], error**2)
    assert_allclose(fit.conf_int().loc["price"], stats.norm.interval(0.95, fit.slope, error))
    loglik = stats.norm.logpdf(shop.spend, fit.slope * shop.price, 2).sum()
    assert_allclose([fit.loglik, fit.aic], [loglik, 2 - 2 * loglik])


@pytest.mark.parametrize("intercept", [True, False])
def test_loglik_at_other_values(shop, intercept):
    fit = shop.mle.linear("price", "spend", degree=2, intercept=intercept)
    mean = fit.intercept + 1.5 * shop.price - 0.25 * shop.price**2
    found = fit.loglik_at(price=1.5, sigma=3, **{"price^2": -0.25})
    assert found == pytest.approx(stats.norm.logpdf(shop.spend, mean, 3).sum(), rel=1e-12)
    line = shop.mle.linear("price", "spend")
    assert line.loglik_at(slope=1) == line.loglik_at(price=1) < line.loglik


@pytest.mark.parametrize("intercept", [True, False])
def test_powers_of_several_predictors(shop, intercept):
    fit = shop.mle.linear(["price", "region", "age"], "spend", degree=3, intercept=intercept)
    terms = design(shop, intercept).rename(columns=lambda c: c.replace("_", "[") + "]" * ("_" in c))
    for name in ("price", "age"):
        terms[f"{name}^2"], terms[f"{name}^3"] = terms[name] ** 2, terms[name] ** 3
    other = sm.OLS(shop.spend, terms[fit.coef.index]).fit(method="qr")
    assert len(fit.coef) == terms.shape[1]
    assert_allclose(fit.coef, other.params, rtol=1e-7)
    assert_allclose(fit.se.iloc[:-1], other.bse, rtol=1e-7)
    assert_allclose(fit.predict(shop), other.fittedvalues, rtol=1e-7)


def test_exact_fits_are_answers_with_a_note():
    frame = pd.DataFrame({"x": [1.0, 2, 4, 8], "y": [3.0, 5, 9, 17], "flat": 0.1})
    fit = frame.mle.linear("x", "y")
    assert (fit.params.tolist(), fit.r2, fit.loglik) == ([1, 2, 0], 1, np.inf)
    assert "exact" in fit.notes[0]
    assert fit.pvalues.isna().all()
    assert frame.assign(z=[0.3, 0.1, 0.7, 0.2]).mle.linear(["z", "x"], "y").z == 0
    flat = frame.mle.linear("x", "flat")
    assert flat.params.tolist() == [0.1, 0, 0]
    assert np.isnan(flat.r2)
    two = frame[:2].mle.linear("x", "y")
    assert two.slope == 2
    assert two.se.isna().all()
    assert "as many rows as coefficients" in repr(two)
    assert "resid_sd 0" in repr(fit)
    assert "r2 nan" in repr(flat)


def test_predictors_named_like_parameters_are_kept_apart(shop):
    plain = shop.mle.linear(["price", "age", "hours", "count"], "spend")
    names = {"price": "intercept", "age": "sigma", "hours": "n", "count": "family"}
    renamed = shop.rename(columns=names)
    fit = renamed.mle.linear(list(names.values()), "spend")
    assert list(fit.coef.index[1:]) == ["intercept (column)", "sigma (column)", "n", "family"]
    assert (fit.intercept, fit.sigma, fit.n) == (plain.intercept, plain.sigma, 400)
    assert_allclose(fit.predict(renamed), plain.predict(shop))
    row = fit.to_frame()
    assert row.columns.is_unique
    assert (row["n"][0], row["n (column)"][0]) == (400, plain.coef["hours"])
