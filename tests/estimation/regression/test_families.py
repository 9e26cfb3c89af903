"""Each family and kind of row, against a likelihood written with SciPy's distributions."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit
from statsmodels.tools.numdiff import approx_fprime, approx_hess3

import mlepipe
from mlepipe import DataError, FitError, MleError
from mlepipe.distributions.families import NAMES, family_named

exp = np.exp
# The distribution for a linear predictor and the other parameters, and their true values.
LAWS = {
    "normal": (stats.norm, {"sigma": 1.5}),
    "logistic": (stats.logistic, {"scale": 0.7}),
    "gumbel": (stats.gumbel_r, {"scale": 0.7}),
    "gumbel_min": (stats.gumbel_l, {"scale": 0.7}),
    "student_t": (lambda e, df, s: stats.t(df, e, s), {"df": 3, "scale": 0.7}),
    "gev": (lambda e, s, k: stats.genextreme(-k, e, s), {"scale": 0.7, "shape": 0.15}),
    "lognormal": (lambda e, s: stats.lognorm(s, scale=exp(e)), {"sigma": 0.6}),
    "weibull": (lambda e, k: stats.weibull_min(k, scale=exp(e)), {"shape": 1.7}),
    "loglogistic": (lambda e, k: stats.fisk(k, scale=exp(e)), {"shape": 3}),
    "exponential": (lambda e: stats.expon(scale=exp(e)), {}),
    "gamma": (lambda e, k: stats.gamma(k, scale=exp(e) / k), {"shape": 2.5}),
    "inverse_gaussian": (lambda e, k: stats.invgauss(exp(e) / k, scale=k), {"shape": 9}),
    "beta": (lambda e, k: stats.beta(expit(e) * k, expit(-e) * k), {"precision": 12}),
    "poisson": (lambda e: stats.poisson(exp(e)), {}),
    "negative_binomial": (lambda e, k: stats.nbinom(k, k / (k + exp(e))), {"size": 2}),
    "binomial": (lambda e: stats.binom(9, expit(e)), {}),
    "bernoulli": (lambda e: stats.bernoulli(expit(e)), {}),
}
COUNTS = ("poisson", "negative_binomial", "binomial", "bernoulli")
FORMULA = "y ~ x + g"


def made(family, n=150, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": random.uniform(-1, 1, n), "g": random.choice(["a", "b"], n)})
    law, others = LAWS[family]
    return frame.assign(
        y=law(eta_of(frame, [1, 0.7, -0.4]), *others.values()).rvs(random_state=random)
    )


def eta_of(frame, coef):
    return (coef[0] + coef[1] * frame.x + coef[2] * (frame.g == "b")).to_numpy()


def fitted(frame, family, formula=FORMULA, **keywords):
    methods = frame.mle if isinstance(frame, pd.DataFrame) else frame
    return methods.regress(
        formula, family, **{"trials": 9} if family == "binomial" else {}, **keywords
    )


def observed(frame, family, scheme):
    """The rows, the keywords, and each row's log-likelihood under a frozen distribution."""
    whole, y = family in COUNTS, frame.y.to_numpy(float)
    low, high = np.quantile(y, [0.3, 0.7], method="lower")

    def density(dist, x):
        return dist.logpmf(x) if whole else dist.logpdf(x)

    if scheme == "exact":
        return frame, {}, lambda d: density(d, y)
    if scheme == "right":
        rows = frame.assign(y=np.minimum(y, high), seen=y < high)
        return (
            rows,
            {"event": "seen"},
            lambda d: np.where(y < high, density(d, y), d.logsf(high - whole)),
        )
    if scheme == "ranges":
        lower = np.select([y <= low, y <= high], [np.nan, low + whole], y)
        rows = frame.assign(y=lower, to=np.select([y <= low, y <= high], [low, high], y))
        return (
            rows,
            {"upper": "to"},
            lambda d: np.select(
                [y <= low, y <= high],
                [d.logcdf(low), np.log(d.cdf(high) - d.cdf(low))],
                density(d, y),
            ),
        )
    least = np.where(np.arange(len(y)) % 2 * (y >= low), low, y.min())
    return (
        frame.assign(least=least),
        {"truncated_below": "least"},
        lambda d: density(d, y) - d.logsf(least - whole),
    )


def assert_maximum(fit, rows, family, by_row):
    def each(params):
        return by_row(LAWS[family][0](eta_of(rows, params), *params[3:]))

    best, se = fit.params.to_numpy(), fit.se.to_numpy()

    def loglik(step):
        return each(best + se * step).sum()

    assert fit.loglik == pytest.approx(each(best).sum(), rel=1e-10)
    assert abs(approx_fprime(0 * best, loglik, 2e-4, centered=True)).max() < 1e-6
    information = -approx_hess3(0 * best, loglik, 2e-3)
    assert_allclose(np.linalg.inv(information), fit.cov / np.outer(se, se), atol=1e-4)
    return each


def test_every_family_with_a_link_is_tested():
    assert {name for name in NAMES if family_named(name).linked} == set(LAWS)


@pytest.mark.parametrize(
    ("family", "scheme"),
    [
        *((family, "exact") for family in LAWS if family != "normal"),
        *((family, "right") for family in ("normal", "weibull", "gamma", "poisson", "gumbel")),
        *((family, "ranges") for family in ("lognormal", "gev", "negative_binomial", "binomial")),
        *((family, "truncated") for family in ("normal", "loglogistic", "beta", "poisson")),
    ],
)
def test_the_maximum_and_its_curvature(family, scheme):
    rows, keywords, by_row = observed(made(family), family, scheme)
    fit = fitted(rows, family, **keywords)
    assert list(fit.params.index) == ["intercept", "x", "g[b]", *LAWS[family][1]]
    each = assert_maximum(fit, rows, family, by_row)
    assert fit.loglik_at(x=0.5) == pytest.approx(
        each(fit.params.mask(fit.params.index == "x", 0.5).to_numpy()).sum()
    )
    law = LAWS[family][0](eta_of(rows[:3], fit.coef.to_numpy()), *fit.params.iloc[3:])
    assert_allclose(fit.predict(rows[:3]), law.mean(), rtol=1e-8)
    loaded = mlepipe.from_json(fit.to_json())
    assert repr(loaded) == repr(fit)
    assert loaded.predict(rows).equals(fit.predict(rows))
    assert loaded.conf_int(0.8).equals(fit.conf_int(0.8))


def test_published_regressions(shared):
    cases = json.loads((shared / "reference" / "observed" / "expected.json").read_text())
    calls = {
        "imotor": lambda df: df.mle.regress("time ~ temp", "weibull", event="status"),
        "tobin": lambda df: df.mle.regress("durable ~ age + quant", left_censored=df.durable == 0),
        "quine": lambda df: df.mle.regress("Days ~ Eth * Sex + Age + Lrn", "negative_binomial"),
        "clotting": lambda df: df.mle.regress("time ~ log(u)", "gamma"),
    }
    for name, call in calls.items():
        [known] = [c for c in cases if name in c["file"] and "regress" in c["call"]]
        fit = call(pd.read_csv(shared / "reference" / known["file"]))
        assert list(fit.params.index) == list(known["params"])
        assert fit.params.to_dict() == pytest.approx(known["params"], rel=1e-9)
        assert fit.se.to_dict() == pytest.approx(known["se"], rel=1e-7)
        assert (fit.n, fit.loglik) == (known["n"], pytest.approx(known["loglik"], rel=1e-10))


@pytest.mark.parametrize("family", ["weibull", "poisson", "student_t"])
def test_robust_errors_are_the_sandwich(family):
    rows, keywords, by_row = observed(made(family), family, "right")
    fit, robust = (fitted(rows, family, robust=each, **keywords) for each in (False, True))
    each = assert_maximum(fit, rows, family, by_row)
    scores = approx_fprime(fit.params.to_numpy(), each, centered=True)
    assert_allclose(
        robust.cov, fit.cov.to_numpy() @ scores.T @ scores @ fit.cov.to_numpy(), rtol=1e-5
    )


def test_exposure_and_trials_by_row():
    random = np.random.default_rng(1)
    rows = made("poisson").assign(size=random.integers(1, 9, 150))
    terms = sm.add_constant(np.column_stack([rows.x, rows.g == "b"]))
    rows["y"] = random.negative_binomial(2, 2 / (2 + rows["size"] * exp(rows.x)))
    fit = rows.mle.regress(FORMULA, "negative_binomial", exposure="size")
    other = sm.NegativeBinomial(rows.y, terms, exposure=rows["size"]).fit(
        [*fit.coef, 0.4], "newton", disp=False, tol=1e-12
    )
    assert_allclose([*fit.coef, 1 / fit.size], other.params, rtol=1e-8)
    assert_allclose(fit.predict(rows), other.predict(), rtol=1e-8)
    rows["y"] = random.binomial(rows["size"], expit(rows.x))
    fit = rows.mle.regress(FORMULA, "binomial", trials="size")
    outcomes = np.column_stack([rows.y, rows["size"] - rows.y])
    other = sm.GLM(outcomes, terms, sm.families.Binomial()).fit(tol=1e-13)
    assert_allclose(
        [*fit.coef, *fit.se, fit.loglik], [*other.params, *other.bse, other.llf], rtol=1e-7
    )
    assert_allclose(fit.predict(rows), other.predict() * rows["size"], rtol=1e-8)


def test_cells_that_are_ranges():
    rows = made("lognormal").round(3)
    typed = rows.assign(y=rows.y.astype(str).mask(rows.y < 2, "<2"))
    flagged = fitted(rows.assign(y=rows.y.clip(2)), "lognormal", left_censored=rows.y < 2)
    assert_allclose(fitted(typed, "lognormal").params, flagged.params, rtol=1e-10)
    assert flagged.n_censored == (rows.y < 2).sum()


def test_a_held_parameter_and_an_edge():
    rows = made("exponential")
    held, plain = fitted(rows, "weibull", shape=1), fitted(rows, "exponential")
    assert_allclose([*held.coef, held.aic], [*plain.coef, plain.aic], rtol=1e-9)
    assert_allclose(held.se, [*plain.se, np.nan], rtol=1e-7)
    rows = made("binomial")  # these counts vary less than a Poisson's
    fit, poisson = fitted(rows, "negative_binomial"), fitted(rows, "poisson")
    assert (fit.size, fit.loglik) == (np.inf, pytest.approx(poisson.loglik, rel=1e-12))
    assert_allclose(fit.se, [*poisson.se, np.nan], rtol=1e-8)
    assert "not overdispersed" in fit.notes[-1]
    assert fitted(made("beta").assign(y=np.arange(150) % 7), "student_t").df == np.inf


@pytest.mark.parametrize("family", ["gamma", "negative_binomial", "student_t", "weibull"])
def test_weights_gaps_groups_and_batches_agree(family):
    rows, keywords, _ = observed(
        made(family, 240), family, "right" if family == "weibull" else "exact"
    )
    rows = rows.assign(
        w=np.arange(240) % 3, key=np.arange(240) % 2, x=rows.x.mask(rows.index % 17 == 0)
    )
    fits = fitted(rows, family, weights="w", by="key", robust=True, **keywords)
    batches = mlepipe.scan([rows[:100], rows[100:]])
    table = fitted(batches.groupby("key"), family, weights="w", robust=True, **keywords)
    for key, own in rows.groupby("key"):
        alone = fitted(own.loc[own.index.repeat(own.w)].dropna(), family, robust=True, **keywords)
        assert_allclose(fits[key].summary(), alone.summary(), rtol=1e-5)
        assert_allclose(table.loc[key, alone.params.index].astype(float), alone.params, rtol=1e-8)


@settings(max_examples=15)
@given(st.sampled_from(["gumbel", "student_t", "gamma"]), st.integers(-600, 600), st.booleans())
def test_units_only_scale_the_answer(family, power, far):
    rows, unit = made(family, 60), 2.0**power
    rows["y"] = (rows.y * 1024).round() / 1024 + 2.0**-10
    origin = 2.0**30 * far * (family != "gamma")
    base, fit = fitted(rows, family), fitted(rows.assign(y=(rows.y + origin) * unit), family)
    assert_allclose(fit.tvalues.iloc[1:], base.tvalues.iloc[1:], rtol=1e-6)
    assert fit.loglik == pytest.approx(base.loglik - 60 * np.log(unit), rel=1e-9)


def test_a_long_table_that_starts_from_some_of_its_rows():
    rows, keywords, by_row = observed(made("weibull", 200_000), "weibull", "right")
    fit = fitted(rows, "weibull", **keywords)
    grouped = fitted(rows.assign(key=rows.index == 0), "weibull", "y ~ x + g", by="key", **keywords)
    assert_allclose(fitted(rows[1:], "weibull", **keywords).params, fit.params, rtol=1e-3)
    assert_allclose(
        grouped[False].params, fitted(rows[:0:-1], "weibull", **keywords).params, rtol=1e-9
    )
    law = LAWS["weibull"][0](eta_of(rows, fit.coef.to_numpy()), fit.shape)
    assert fit.loglik == pytest.approx(by_row(law).sum(), rel=1e-11)


@pytest.mark.parametrize("far", [9_999_999, 1e12, 1e15])
def test_one_large_predictor_is_no_separation(far):
    rows = pd.DataFrame({"x": [*range(1, 9), far], "y": [0, 0, 1, 0, 1, 0, 1, 1, 1]})
    fit = rows.mle.logistic_regression("x", "y")
    other = sm.Logit(rows.y[:8], sm.add_constant(rows.x[:8])).fit(disp=False, tol=1e-13)
    assert_allclose(fit.coef, [-2.673380, 0.594084], rtol=1e-6)
    assert_allclose(fit.se, other.bse, rtol=1e-7)
    with pytest.raises(FitError, match="separation"):
        rows.assign(y=rows.x > 4).mle.logistic_regression("x", "y")


def test_a_level_without_a_failure_is_named():
    rows = made("weibull")
    for family in ("weibull", "lognormal", "gamma"):
        with pytest.raises(FitError, match=r"by column 'g' \(g\[b\]\), .* censored .*separation"):
            fitted(rows, family, event=rows.g == "a")


def test_what_cannot_be_fitted():
    rows = made("gamma")
    with pytest.raises(DataError, match=r"'y' has 1 value outside the support of gamma.*row 4"):
        fitted(rows.assign(y=rows.y.mask(rows.index == 4, -1)), "gamma")
    with pytest.raises(FitError, match="fit every row exactly"):
        fitted(rows.assign(y=exp(rows.x)), "gamma")
    with pytest.raises(FitError, match="every row is censored"):
        fitted(rows, "gamma", event=rows.y < 0)
    with pytest.raises(MleError, match="takes one of the families .*, not 'pareto'"):
        fitted(rows, "pareto")
    with pytest.raises(MleError, match="does not take exposure="):
        fitted(rows, "gamma", exposure="y")
    with pytest.raises(TypeError, match="no 'scale'; it can hold shape"):
        fitted(rows, "gamma", scale=2)
