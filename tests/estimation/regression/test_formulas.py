import json
from pathlib import Path

import formulaic
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import mlepipe
from mlepipe import DataError, MleError
from tests.estimation.regression.conftest import make_shop

SHOP = make_shop(300).assign(size=lambda f: np.where(f.index % 4, "small", "large"))
SHOP["unit price"] = SHOP.price


def assert_as_formulaic(formula, methods=None):
    fit = (methods or SHOP.mle).regress(formula)
    y, terms = formulaic.model_matrix(formula, SHOP)
    other = sm.OLS(y, terms.astype(float)).fit(method="qr")
    assert_allclose(fit.coef, other.params, rtol=1e-7)
    assert_allclose(fit.predict(SHOP[:9]), other.fittedvalues[:9], rtol=1e-8)
    return fit, [name.replace("[T.", "[").replace("Intercept", "intercept") for name in terms]


@pytest.mark.parametrize(
    "formula",
    [
        "spend ~ 1",
        "spend ~ region * size + price:age",
        "spend ~ 0 + region + size + price",
        "spend ~ region / price + C(store):size",
        "spend ~ (price + age + region) ** 2 - age:region",
        "log(hours) ~ np.log(`unit price`) + I(age ** 2) + {price * age}",
        "spend ~ center(age) * scale(log(price)) + poly(hours, 3)",
        "spend ~ `unit price` + I(`unit price` ** 2) + np.maximum(age - 40, 0)",
    ],
)
def test_terms_are_those_of_formulaic(formula):
    fit, names = assert_as_formulaic(formula)
    assert list(fit.coef.index) == names
    assert_as_formulaic(formula, mlepipe.scan([SHOP[:7], SHOP[7:]]))
    loaded = mlepipe.from_json(fit.to_json())
    assert (loaded.formula, loaded.predict(SHOP).tolist()) == (formula, fit.predict(SHOP).tolist())


@settings(max_examples=20)
@given(
    st.lists(
        st.lists(
            st.sampled_from(["region", "size", "C(store)", "price"]),
            min_size=1,
            max_size=3,
            unique=True,
        ),
        min_size=1,
        max_size=4,
    ),
    st.sampled_from("01"),
)
def test_any_interactions_are_coded_as_formulaic_codes_them(products, intercept):
    formula = f"spend ~ {intercept} + " + " + ".join(map(":".join, products))
    fit, (y, terms) = SHOP.mle.regress(formula), formulaic.model_matrix(formula, SHOP)
    assert len(fit.coef) == terms.shape[1]
    assert_allclose(fit.predict(SHOP), sm.OLS(y, terms).fit().fittedvalues, atol=1e-8)


def test_levels_without_an_intercept():
    fit = SHOP.mle.linear("region", "spend", intercept=False)
    means = SHOP.groupby("region").spend.mean().rename("region[{}]".format)
    assert fit.coef.to_dict() == pytest.approx(means.to_dict())
    assert fit.notes == ()


def test_baselines_comparisons_and_the_dot():
    means = SHOP.groupby("region").spend.mean()
    for spelling in ("Treatment('South')", "contr.treatment(base='South')", "levels=['South']"):
        fit = SHOP.mle.regress(f"spend ~ C(region, {spelling})")
        assert fit.coef["C(region)[East]"] == pytest.approx(means["East"] - means["South"])
    gappy = SHOP.assign(age=SHOP.age.mask(SHOP.index < 5))
    fit = gappy.mle.regress("spend ~ I((age > 40) & (region != 'East'))")
    flag = gappy.dropna().assign(flag=lambda f: (f.age > 40) & (f.region != "East"))
    assert (fit.slope, fit.n_missing) == (pytest.approx(flag.mle.linear("flag", "spend").slope), 5)
    few = SHOP[["visits", "hours", "unit price", "age", "store"]]
    fits = few.mle.regress("visits ~ . - age", "poisson", exposure="hours", by="store")
    assert list(fits.params) == ["intercept", "unit price"]


def test_powers_keep_their_digits(shared):
    folder = shared / "reference" / "nist"
    certified = json.loads((folder / "certified.json").read_text())["linear"]["Filip"]
    frame = pd.read_csv(folder / "Filip.csv", dtype=str).map(float)
    for terms in ("poly(x, 10, raw=True)", "x" + "".join(f" + I(x**{k})" for k in range(2, 11))):
        assert_allclose(frame.mle.regress(f"y ~ {terms}").coef, certified["coef"], rtol=1e-13)


def test_names_and_levels_are_never_code(tmp_path):
    made = tmp_path / "made"
    code = f"open({str(made)!r}, 'w')"
    rows = pd.DataFrame({code: SHOP.price, "class": SHOP.age, 2024: SHOP.hours, "y": SHOP.spend})
    rows["a`b"] = np.where(SHOP.store, code, "{1 / 0}")
    assert list(rows.mle.regress("y ~ .").coef.index[1:4]) == [code, "class", "2024"]
    fit = rows.mle.regress(f"y ~ log(`{code}`) + I(`class` * `2024`) + Q('class')")
    assert mlepipe.from_json(fit.to_json()).predict(rows).notna().all()
    for formula in (f"y ~ {code}", f"y ~ I({code})", "y ~ I(__import__('os').getcwd())"):
        with pytest.raises(MleError, match="not among the functions"):
            rows.mle.regress(formula)
    with pytest.raises(DataError, match="'eval' of 1 values is not a transform"):
        mlepipe.from_json(fit.to_json().replace('"log"', '"eval"'))
    assert not made.exists()


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("spend", "needs the form"),
        ("spend ~ price +", "operator `\\+`"),
        ("spend ~ unit price", "back-quotes"),
        ("spend + age ~ price", "one response"),
        ("spend ~ spend", "both sides"),
        ("spend ~ 0", "neither a term"),
        ("spend ~ bs(price, df=4)", "bs is not among .* knots"),
        ("spend ~ I(price - price.mean())", "price.mean is not among"),
        ("spend ~ I(price ^ 2)", r"x\*\*2"),
        ("spend ~ sqr(price)", "Did you mean sqrt"),
        ("spend ~ log(region)", r"'region' holds text, but log\(region\) needs numbers"),
        (
            "spend ~ sqrt(store - 1)",
            r"'store' has \d+ values for which sqrt\(store - 1\) is .* 0 at",
        ),
        ("spend ~ log(store):count", r"'store' has \d+ values for which"),
        ("log(spend) ~ price", r"'log\(spend\)' has \d+ values that cannot be computed"),
        ("spend ~ C(region, Treatment('West'))", "no level 'West'"),
        ("spend ~ poly(store, 3)", "'store' .* (is constant|too few)"),
        ("spend ~ C(age) * region * size * C(count)", "the limit is 1,000"),
    ],
)
def test_a_formula_that_cannot_be_used(formula, message):
    with pytest.raises(MleError, match=message):
        SHOP.mle.regress(formula)


@pytest.mark.parametrize("copies", [1, 40])
@pytest.mark.parametrize("formula", ["visits ~ price + region", "visits ~ center(price) + region"])
def test_a_group_that_lacks_a_level_is_fitted_as_it_would_be_alone(formula, copies):
    rows = pd.concat([SHOP] * copies).assign(store=lambda f: f.index % 5)
    for store, lacking in {1: ["East"], 2: ["South"], 3: ["East"], 4: ["East", "North"]}.items():
        rows = rows[~((rows.store == store) & rows.region.isin(lacking))]
    for methods in (rows.mle, mlepipe.scan([rows[:100], rows[100:]])):
        fits = methods.regress(formula, "poisson", by="store")
        assert list(fits) == [0, 1, 2, 3]
        assert "'region' is constant" in fits.reason[4]
        kept = rows[rows.store < 4]
        common = kept.mle.regress(formula, "poisson")
        test = fits.test_equal()
        assert test.statistic == pytest.approx(2 * (fits.loglik.sum() - common.loglik))
        assert test.df == 4 + 3 + 3 + 3 - len(common.coef)
        assert_allclose(mlepipe.from_json(fits.to_json()).predict(kept), fits.predict(kept))
        for store, fit in fits.items():
            alone = rows[rows.store == store].mle.regress(formula, "poisson")
            pd.testing.assert_frame_equal(fit.summary(), alone.summary(), rtol=1e-7)
            assert fit.notes == alone.notes
            assert fits.to_frame().loc[store, "loglik"] == pytest.approx(alone.loglik)


def test_stored_formulas_of_version_1_answer_as_they_did():
    """Never regenerate the file."""
    for line in Path(__file__).with_name("formulas-version-1.jsonl").read_text().splitlines():
        stored = json.loads(line)
        fit = mlepipe.from_json(json.dumps(stored["fit"]))
        assert_allclose(fit.predict(pd.DataFrame(stored["rows"])), stored["predicted"], rtol=1e-12)
        # The allowance for a small sample is today's, at any level but the stored one.
        moved = abs(fit.conf_int(0.8).fillna(0).to_numpy() - stored["intervals"]).max(axis=1)
        room = np.where(fit.conf_int().index.get_level_values(-1) == "size", 0.2, 0.05)
        assert (moved <= room * np.ptp(stored["intervals"], axis=1)).all()
