"""The distribution at given predictors."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats

import mlepipe
from mlepipe import MleError
from tests.estimation.regression.test_families import LAWS, fitted, made

BOUNDS = ["estimate", "lower", "upper"]


@pytest.mark.parametrize("family", LAWS)
def test_the_bounds_of_many_rows_are_those_of_the_delta_method(family):
    fit = fitted(made(family).assign(w=400), family, weights="w")
    at, best = fit.at(x=0.9, g="b"), fit.params.to_numpy()

    def law(params):
        return LAWS[family][0](params[0] + 0.9 * params[1] + params[2], *params[3:])

    limit = float(law(best).ppf(0.3)) if family != "bernoulli" else 0
    for table, answer in (
        (at.mean_interval(), lambda params: law(params).mean()),
        (at.probability(above=limit), lambda params: law(params).sf(limit)),
    ):
        slope = np.array([answer(best + h) - answer(best - h) for h in 1e-5 * np.eye(len(best))])
        half = 1.96 * np.sqrt(slope @ fit.cov.to_numpy() @ slope) / 2e-5
        estimate, lower, upper = table[BOUNDS].iloc[0]
        assert estimate == pytest.approx(answer(best), rel=1e-8)
        assert (upper - lower) / 2 == pytest.approx(half, rel=2e-3)
    assert at.quantile(0.3).estimate.item() == pytest.approx(law(best).ppf(0.3), rel=1e-8)
    assert at.sf(limit) == pytest.approx(law(best).sf(limit), rel=1e-8)
    assert len(at.sample(5, seed=1)) == 5
    assert "at x = 0.9, g = 'b'" in repr(at)
    assert_allclose(pickle.loads(pickle.dumps(at)).params, at.params)
    again = mlepipe.from_json(fit.to_json()).at({"x": 0.9, "g": "b"})
    assert_allclose(again.mean_interval(), at.mean_interval(), rtol=1e-9)


@pytest.mark.parametrize("family", ["normal", "lognormal"])
def test_a_normal_has_exact_bounds(family):
    rows, back = made(family, 12), np.exp if family == "lognormal" else np.positive
    at = rows.mle.regress("y ~ x", family).at(x=2)
    other = sm.OLS(np.log(rows.y) if back is np.exp else rows.y, sm.add_constant(rows.x)).fit()
    line = other.get_prediction([1, 2])
    assert_allclose(at.conf_int().loc["mu"], line.conf_int()[0], rtol=1e-8)
    assert_allclose(at.quantile(0.5)[BOUNDS[1:]], back(line.conf_int()), rtol=1e-7)
    centre = stats.norm.ppf(0.1) * np.sqrt(other.scale) / line.se_mean
    limit = line.predicted_mean + stats.nct.ppf(0.05, 10, centre) * line.se_mean
    assert_allclose(at.quantile(0.1, side="lower").lower, back(limit), rtol=1e-7)


def test_without_predictors_it_is_the_fit_of_the_column():
    rows = made("normal", 20)
    found, plain = rows.mle.regress("y ~ 1").at(), rows.mle.normal("y")
    assert_allclose(
        found.capability(-5, 6).loc["ppk"], plain.capability(-5, 6).loc["ppk"], rtol=1e-6
    )
    assert_allclose(found.conf_int(), plain.conf_int())


def test_exposures_dates_and_rows(shop):
    shop["day"] = pd.date_range("2024", periods=len(shop))
    fit = shop.mle.regress("visits ~ day + log(price)", "negative_binomial", exposure="hours")
    assert fit.at(shop.iloc[7]).mean == pytest.approx(fit.predict(shop)[7])
    one, three = (fit.at(day="2024-03-01", price=4, **more) for more in ({}, {"hours": 3}))
    assert_allclose(three.mean_interval(), 3 * one.mean_interval(), rtol=1e-6)
    assert one.notes == ("This is for one unit of exposure.",)
    for given, message in (
        ({"price": 4}, "needs a value for 'day'"),
        ({"day": "2024", "prize": 4}, "Did you mean 'price'"),
        ({"day": "2024", "price": [4, 5]}, "one value for 'price'"),
        ({"day": "2024", "price": -1}, r"log\(price\) is undefined"),
    ):
        with pytest.raises(MleError, match=message):
            fit.at(**given)
    with pytest.raises(MleError, match="Ask the regression itself"):
        one.gof()


@pytest.mark.parametrize(("family", "name"), [("negative_binomial", "size"), ("student_t", "df")])
def test_an_infinite_parameter_is_not_taken_as_known(family, name):
    """Against the profile likelihood of the column alone."""
    shares = (np.arange(60) + 0.5) / 60
    y = stats.norm.ppf(shares) if name == "df" else stats.poisson.ppf(shares, 6)
    rows = pd.DataFrame({"y": y})
    fit, plain = rows.mle.regress("y ~ 1", family), getattr(rows.mle, family)("y")
    assert fit.params[name] == np.inf == fit.conf_int().upper[name]
    assert fit.conf_int().lower[name] == pytest.approx(plain.conf_int().lower[name], rel=0.3)
    for at in (fit.at(), pickle.loads(pickle.dumps(fit)).at()):
        assert_allclose(at.conf_int().loc[name], fit.conf_int().loc[name])
        assert_allclose(at.tail_mean(0.95), plain.tail_mean(0.95), rtol=0.15)
    assert pickle.loads(pickle.dumps(fit.at())).quantile(0.9).notna().to_numpy()[0, :3].all()


def test_a_short_life_test_bounds_its_b10_on_both_sides():
    random, x = np.random.default_rng(3), np.tile(np.linspace(0, 1, 30), 300)
    life = np.exp(2 - 2.5 * x) * random.weibull(2, x.size)
    rows = pd.DataFrame({"x": x, "y": np.minimum(life, 0.85), "test": np.arange(x.size) // 30})
    fits = rows.mle.regress("y ~ x", "weibull", event=life < 0.85, by="test")
    bounds = pd.concat(fit.at(x=-1).quantile(0.1) for fit in fits.values())
    truth = stats.weibull_min.ppf(0.1, 2, scale=np.exp(4.5))
    assert (bounds.lower > truth).mean() < 0.04 and (bounds.upper < truth).mean() < 0.04


def test_two_outcomes_are_not_taken_for_logistic_measurements():
    with pytest.raises(MleError, match="use the family 'bernoulli'"):
        made("bernoulli").mle.regress("y ~ x", "logistic")
