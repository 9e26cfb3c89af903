import numpy as np
import pandas as pd
import pytest

from mlepipe import DataError, FitError, MleError


def test_collinear_predictors_are_named(shops, regress):
    shops["total"] = 0.1 * shops.price + 0.3 * shops.age
    with pytest.raises(DataError, match=r"Columns 'price', 'age' and 'total' are collinear"):
        regress(shops.mle, ["price", "hours", "age", "total"])
    shops["north"] = shops.region == "North"
    with pytest.raises(DataError, match=r"'region' and 'north' \(region\[North\] and north\)"):
        regress(shops.mle, ["region", "price", "north"])
    shops["kelvin"] = shops.price + 1e7 / 3  # rounded, so not quite a multiple
    with pytest.raises(DataError, match="'price' and 'kelvin' are collinear"):
        regress(shops.mle, ["price", "kelvin"])
    with pytest.raises(DataError, match="'price' is named twice"):
        regress(shops.mle, ["price", "price"])


@pytest.mark.parametrize("value", [0.1, 0, "North", 2**62 + 1])
def test_a_constant_predictor(shops, regress, value):
    with pytest.raises(DataError, match="Column 'same' is constant"):
        regress(shops.assign(same=value).mle, ["price", "same"])


def test_too_few_values_for_the_degree(shop):
    with pytest.raises(DataError, match=r"'store' \(.*store\^3\) has too few different values"):
        shop.mle.linear("store", "spend", degree=3)


@pytest.mark.parametrize("rows", [0, 2])
def test_fewer_rows_than_terms(shop, regress, rows):
    with pytest.raises(DataError, match=f"{rows} usable, and 3 coefficients.*'price' and 'age'"):
        regress(shop[:rows].mle, ["price", "age"])


def test_bad_values_are_cited(shops, regress):
    with pytest.raises(DataError, match=r"'price' has 1 value .* inf at row 7"):
        regress(shops.assign(price=shops.price.mask(shops.index == 7, np.inf)).mle)
    with pytest.raises(DataError, match=rf"'{regress.y}' has 1 value .* -inf at row 0"):
        bad = shops[regress.y].astype(float).mask(shops.index == 0, -np.inf)
        regress(shops.assign(**{regress.y: bad}).mle)
    with pytest.raises(DataError, match="sampling weights"):
        regress(shops.mle, weights="hours")
    with pytest.raises(DataError, match=r"'w' has .* the first is inf"):
        regress(shops.assign(w=np.inf).mle, weights="w")


def test_responses_and_exposures_outside_their_support(shop):
    with pytest.raises(DataError, match=r"'spend' has 400 values outside the support"):
        shop.mle.poisson_regression("price", "spend")
    with pytest.raises(DataError, match=r"'count' has .* above 0; the first is 0"):
        shop.mle.poisson_regression("price", "visits", exposure="count")
    with pytest.raises(DataError, match="'count' has"):
        shop.mle.logistic_regression("price", "count")
    with pytest.raises(DataError, match="'region' has text"):
        shop.mle.linear("price", "region")


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (np.arange(1200) * 1j, "not real numbers"),
        ([f"id{i}" for i in range(1200)], "more than 1,000 different labels"),
        ([1.5, 2.5, "n/a"] * 400, "mixes numbers with text such as 'n/a'"),
        (pd.date_range("2024", periods=1200, freq="s").time, "cannot be a predictor"),
        (np.arange(1200) * 1e-300, "beyond the range"),
    ],
)
def test_unusable_predictors(x, message):
    with pytest.raises(MleError, match=message):
        pd.DataFrame({"x": x, "y": np.arange(1200) * 1e100}).mle.linear("x", "y")


@pytest.mark.parametrize(
    "option", [{"degree": 0}, {"degree": 1.5}, {"sigma": 0}, {"intercept": 5}, {"robust": "HC3"}]
)
def test_bad_options(shop, option):
    with pytest.raises(MleError, match=f"{next(iter(option))} must be"):
        shop.mle.linear("price", "spend", **option)


def test_unknown_columns_and_sizes_past_the_limit(shop):
    with pytest.raises(KeyError, match="Did you mean 'price'"):
        shop.mle.linear(["age", "prize"], "spend")
    many = pd.DataFrame({"key": np.arange(900), "y": 1.0}).assign(x=lambda f: f.key.astype(str))
    with pytest.raises(DataError, match="too many to fit at once"):
        many.mle.groupby("key").linear("x", "y")


def test_complete_separation(shops):
    shops["bought"] = shops.price > 5
    with pytest.raises(FitError, match=r"by column 'price', .*separation"):
        shops.mle.logistic_regression(["age", "price", "region"], "bought")
    shops["bought"] = 10 * shops.price > shops.age
    with pytest.raises(FitError, match=r"by columns 'age' and 'price', .*separation"):
        shops.mle.logistic_regression(["age", "price", "hours"], "bought")


@pytest.mark.parametrize("common", [1, 10**4])
@pytest.mark.parametrize(("method", "y"), [("logistic", "bought"), ("poisson", "visits")])
def test_a_single_row_can_be_separated(shops, method, y, common):
    shops = shops.assign(w=common, **{y: shops[y] * 1})
    shops.loc[5, ["region", y, "w"]] = "West", 0, 1
    with pytest.raises(FitError, match=r"by column 'region' \(region\[West\]\), .*separation"):
        getattr(shops.mle, f"{method}_regression")(["price", "region"], y, weights="w")


def test_separation_with_ties_on_the_boundary():
    frame = pd.DataFrame({"x": [1, 2, 3, 3, 4, 5], "y": [0, 0, 0, 1, 1, 1]})
    with pytest.raises(FitError, match=r"by column 'x', .*separation"):
        frame.mle.logistic_regression("x", "y")


def test_a_single_outcome(shop):
    with pytest.raises(FitError, match="same outcome"):
        shop.assign(bought=True).mle.logistic_regression("price", "bought")
    with pytest.raises(FitError, match="every count is 0"):
        shop.assign(visits=0).mle.poisson_regression("price", "visits")


def test_predict_refuses_what_it_was_not_fitted_on(shop, regress):
    fit = regress(shop.mle)
    with pytest.raises(DataError, match=r"'region' has a level .* not seen.*'West' at row 3"):
        fit.predict(shop.assign(region=shop.region.mask(shop.index == 3, "West")))
    with pytest.raises(DataError, match="'age' holds dates"):
        fit.predict(shop.assign(age=pd.Timestamp("2024")))
    with pytest.raises(KeyError, match="no column 'age'"):
        fit.predict(shop.drop(columns="age"))


@pytest.mark.parametrize(
    ("formula", "advice"),
    [
        ("y ~ x + x**2", r"Write I\(x\*\*2\)"),
        ("y ~ log(x)^2", r"Write I\(x\*\*2\)"),
        ("y ~ 1/x", r"or I\(1/x\)"),
        ("y ~ . - xx", "no column 'xx'"),
    ],
)
def test_a_formula_that_would_quietly_mean_another_is_refused(formula, advice):
    rows = pd.DataFrame({"x": [1, 2, 3, 5], "y": [2, 1, 4, 4]})
    with pytest.raises((MleError, KeyError), match=advice):
        rows.mle.regress(formula)


def test_the_advice_on_zeros_is_one_that_a_regression_can_take():
    with pytest.raises(DataError, match="Leave the zeros out"):
        pd.DataFrame({"x": [1, 2, 3, 5], "y": [2, 0, 4, 4]}).mle.regress("y ~ x", "gamma")


@pytest.mark.parametrize("family", ["student_t", "negative_binomial"])
def test_a_small_sample_reaches_the_maximum_of_its_column(family):
    """A t may have several, and large counts that vary a little too much are no Poisson."""
    random = np.random.default_rng(0)
    y = random.standard_t(3, 1800) if family == "student_t" else random.poisson(1e6, 1800)
    rows = pd.DataFrame({"y": y, "sample": np.arange(1800) // 12})
    found = rows.mle.regress("y ~ 1", family, by="sample").loglik
    assert (found > getattr(rows.mle, family)("y", by="sample").loglik - 1e-5).all()
