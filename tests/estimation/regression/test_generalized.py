import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import special, stats

from tests.estimation.regression.oracles import design

X = ["price", "age", "region"]


@pytest.mark.parametrize("file", ["birthwt.csv", "warpbreaks.csv"])
def test_published_fits(shared, file):
    folder = shared / "reference" / "published"
    fits = json.loads((folder / "expected.json").read_text())
    [known] = [fit for fit in fits if fit["file"] == file and fit["predictors"]]
    method = {"bernoulli": "logistic_regression", "poisson": "poisson_regression"}[known["family"]]
    fit = getattr(pd.read_csv(folder / file).mle, method)(known["predictors"], known["column"])
    precise = known["precise"]
    assert fit.params.to_dict() == pytest.approx(precise["params"], rel=1e-12)
    assert fit.se.to_dict() == pytest.approx(precise["se"], rel=1e-9)
    assert_allclose([fit.loglik, fit.aic, fit.bic], [precise[k] for k in ("loglik", "aic", "bic")])


def assert_matches(fit, model):
    other = model.fit(tol=1e-13, method="newton", maxiter=200, disp=False)
    assert_allclose(fit.coef, other.params, rtol=1e-8)
    assert_allclose(fit.se, other.bse, rtol=1e-8)
    assert_allclose(fit.loglik, other.llf, rtol=1e-10)
    return other


@pytest.mark.parametrize("intercept", [True, False])
def test_logistic_matches_statsmodels(shops, intercept):
    fit = shops.mle.logistic_regression(X, "bought", intercept=intercept)
    model = sm.Logit(shops.bought, design(shops, intercept))
    other = assert_matches(fit, model)
    assert_allclose(fit.pvalues, other.pvalues, rtol=1e-5)
    assert_allclose(fit.ratios(0.9)[["lower", "upper"]], np.exp(other.conf_int(0.1)), rtol=1e-8)
    assert_allclose(fit.predict(shops), other.predict(), rtol=1e-9)
    moved = other.params.where(other.params.index != "age", 0.05)
    assert_allclose(fit.loglik_at(age=0.05), model.loglike(moved), rtol=1e-9)
    assert "odds ratio" in repr(fit)


@pytest.mark.parametrize("intercept", [True, False])
def test_poisson_with_exposure_matches_statsmodels(shops, intercept):
    fit = shops.mle.poisson_regression(X, "visits", exposure="hours", intercept=intercept)
    model = sm.Poisson(shops.visits, design(shops, intercept), exposure=shops.hours)
    other = assert_matches(fit, model)
    assert_allclose(fit.cov, other.cov_params(), rtol=1e-7)
    assert_allclose(fit.predict(shops), other.predict(), rtol=1e-9)
    assert "rate ratio" in fit._repr_html_()


def test_overdispersion_is_noted(shops):
    fits = (
        f.mle.poisson_regression(X, "visits", exposure="hours")
        for f in (shops, shops.assign(visits=3 * shops.visits))
    )
    assert ["overdispersion" in repr(fit) for fit in fits] == [False, True]


def test_labels_as_the_outcome(shop):
    slope = shop.mle.logistic_regression("price", "bought").slope
    spelled = np.where(shop.bought, np.where(shop.age > 40, "Yes", "y"), "no")
    shop = shop.assign(word=spelled, side=np.where(shop.bought, "a", "b"), code=shop.bought + 1)
    assert shop.mle.logistic_regression("price", "word").slope == pytest.approx(slope)
    assert shop.mle.logistic_regression("price", "code", success=2).slope == pytest.approx(slope)
    assert shop.mle.logistic_regression("price", "side", success="a").slope == pytest.approx(slope)
    last = shop.mle.logistic_regression("price", "side")
    assert (last.slope, last.notes) == (pytest.approx(-slope), ("Success is 'b'.",))


def test_offsets_and_powers_cost_nothing(shop, regress):
    near = regress(shop.mle, ["age"], degree=3)
    shifted = shop.assign(age=shop.age + 1_700_000_000_000_000_000)
    far = regress(shifted.mle, ["age"], degree=3)
    assert_allclose(far.loglik, near.loglik, rtol=1e-12)
    assert_allclose(far.tvalues["age^3"], near.tvalues["age^3"], rtol=1e-8)
    assert_allclose(far.predict(shifted), near.predict(shop), rtol=1e-9)


def test_nearly_collinear_predictors_keep_their_errors(shop):
    shop["twin"] = shop.price + 2.0**-20 * shop.age
    fit = shop.mle.logistic_regression(["price", "twin"], "bought")
    plain = shop.mle.logistic_regression(["price", "age"], "bought")
    assert_allclose([fit.twin, fit.se["twin"]], np.array([plain.age, plain.se["age"]]) * 2**20)


def test_one_overlapping_pair_is_not_separation():
    x = np.arange(2000.0)
    y = x >= 1000
    y[[999, 1000]] = True, False
    fit = pd.DataFrame({"x": x, "y": y}).mle.logistic_regression("x", "y")
    near = slice(950, 1050)  # the other rows add nothing to the likelihood
    other = sm.Logit(y[near], sm.add_constant(x[near] - 1000)).fit(disp=False, tol=1e-13)
    assert_allclose([fit.slope, fit.se["x"]], [other.params[1], other.bse[1]], rtol=1e-6)


def test_a_rare_level_with_a_strong_effect():
    table = pd.DataFrame({"rare": [0, 0, 1, 1], "y": [0, 1, 0, 1], "w": [10**7, 50, 3, 4]})
    fit = table.mle.logistic_regression("rare", "y", weights="w")
    assert fit.slope == pytest.approx(np.log(4 / 3 * 10**7 / 50), rel=1e-10)
    assert fit.se["rare"] == pytest.approx(np.sqrt((1 / table.w).sum()), rel=1e-7)


@pytest.mark.parametrize("level", [1e-3, 1e3, 1e12])
def test_counts_of_any_size(level):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": np.arange(20_000) % 2})
    frame["y"] = random.poisson(level * (1 + 4 * frame.x))
    fit = frame.mle.poisson_regression("x", "y")
    totals = frame.groupby("x").y.sum()
    assert fit.slope == pytest.approx(np.log(totals[1] / totals[0]), rel=1e-12)
    assert fit.se["x"] == pytest.approx(np.sqrt((1 / totals).sum()), rel=1e-8)
    mean = fit.predict(frame)
    terms = stats.norm.logpdf(frame.y, mean, mean**0.5) if level > 1e9 else None
    expected = stats.poisson.logpmf(frame.y, mean) if terms is None else terms
    assert fit.loglik == pytest.approx(expected.sum(), rel=1e-8)


@pytest.mark.parametrize("seed", range(10))
def test_skewed_predictors_and_strong_effects(seed):
    random = np.random.default_rng(seed)
    x = random.lognormal(0, 2, (300, 2))
    frame = pd.DataFrame(x, columns=["a", "b"])
    frame["flag"] = random.random(300) < special.expit(x @ [1, -0.5] - 1)
    frame["count"] = random.poisson(np.exp(x @ (8 / x.max(axis=0)) - 1))
    terms = sm.add_constant(x)
    for method, y in (("logistic_regression", "flag"), ("poisson_regression", "count")):
        fit = getattr(frame.mle, method)(["a", "b"], y)
        score = (frame[y] - fit.predict(frame)) @ terms
        assert np.abs(score * fit.se).max() < 1e-8


def test_a_count_beside_a_missing_predictor_is_not_looked_at():
    frame = pd.DataFrame({"x": [0, 0, 1, 1, np.nan, np.nan], "y": [1, 3, 5, 7, -2.5, 900]})
    fit = frame.mle.poisson_regression("x", "y")
    np.testing.assert_allclose(fit.coef, np.log([2, 3]))
    assert fit.loglik == pytest.approx(stats.poisson.logpmf([1, 3, 5, 7], [2, 2, 6, 6]).sum())


@pytest.mark.parametrize("formula", ["y ~ x + C(store) + z:x", "y ~ 0 + C(store) + x"])
@pytest.mark.parametrize("family", ["normal", "negative_binomial"])
def test_many_levels_summed_by_level_give_what_their_indicators_do(formula, family):
    """By group, the indicators themselves are multiplied."""
    random, n = np.random.default_rng(2), 5000
    rows = pd.DataFrame(random.normal(size=(n, 2)), columns=["x", "z"])
    rows = rows.assign(store=random.integers(0, 30, n) * 1.0, w=random.integers(0, 3, n), all=0)
    rows["y"] = random.negative_binomial(3, 3 / (3 + np.exp(0.3 * rows.x + rows.store / 20)))
    rows.loc[[3, 4], "store"] = rows.loc[[4, 5], "x"] = np.nan
    found, other = (
        rows.mle.regress(formula, family, weights="w", robust=True, by=by) for by in (None, "all")
    )
    assert_allclose(found.params, other[0].params, rtol=1e-9)
    assert_allclose(found.cov, other[0].cov, rtol=1e-6, atol=1e-11)
    assert found.loglik == pytest.approx(other[0].loglik, rel=1e-12)
