"""The contract that every family keeps. Expected values come from SciPy's densities."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.tools.numdiff import approx_hess3

import mlepipe
from tests.examples import EXAMPLES, draw, fit, options, reference_loglik

every_family = pytest.mark.parametrize("family", EXAMPLES)
IRREGULAR = {"uniform", "pareto", "laplace", "categorical", "triangular"}
WITH_UNITS = "normal uniform laplace logistic gumbel student_t gev gamma weibull loglogistic pareto"
POSITIVE = ["lognormal", "gamma", "weibull", "loglogistic", "pareto", "inverse_gaussian", "beta"]


def test_every_family_has_an_example_and_a_method():
    assert sorted(mlepipe.list_families().index) == sorted(EXAMPLES)
    for accessor in (pd.DataFrame().mle, pd.Series([1.0]).mle):
        assert set(EXAMPLES) <= set(dir(accessor))
    assert "wear-out" in pd.DataFrame().mle.weibull.__doc__


@every_family
def test_estimates_recover_the_truth(family):
    result = fit(family, draw(family, 5000))
    assert result.params.to_dict() == pytest.approx(EXAMPLES[family][0], rel=0.2)


@every_family
def test_loglik_has_every_constant(family):
    x = draw(family, 300)
    result = fit(family, x)
    assert result.loglik == pytest.approx(reference_loglik(family, result.params, x), rel=1e-12)
    true = EXAMPLES[family][0]
    expected = reference_loglik(family, true.values(), x)
    assert result.loglik_at(**true) == pytest.approx(expected, rel=1e-12)
    k = len(true) - (family == "categorical")
    assert result.aic == pytest.approx(2 * k - 2 * result.loglik)
    assert result.bic == pytest.approx(k * np.log(300) - 2 * result.loglik)


@given(st.sampled_from(sorted(set(EXAMPLES) - {"categorical"})), st.integers(0, 1000), st.data())
def test_no_nearby_parameters_are_more_likely(family, seed, data):
    x = draw(family, 150, seed)
    result = fit(family, x)
    nudges = data.draw(st.tuples(*[st.floats(-1e-3, 1e-3)] * len(result.params)))
    nearby = result.params * (1 + np.array(nudges))
    assert reference_loglik(family, nearby, x) <= result.loglik + 1e-9


@pytest.mark.parametrize("family", sorted(set(EXAMPLES) - IRREGULAR))
def test_covariance_inverts_the_observed_information(family):
    x = draw(family, 300)
    result = fit(family, x)
    hessian = approx_hess3(result.params.to_numpy(), lambda p: reference_loglik(family, p, x))
    np.testing.assert_allclose(result.cov, np.linalg.inv(-hessian), rtol=1e-4, atol=1e-7)
    np.testing.assert_allclose(result.se**2, np.diag(result.cov))


@every_family
def test_weights_equal_repeated_rows(family):
    x, weights = draw(family, 200), np.random.default_rng(1).integers(0, 4, 200)
    weighted, repeated = fit(family, x, weights=weights), fit(family, np.repeat(x, weights))
    pd.testing.assert_frame_equal(weighted.to_frame(), repeated.to_frame(), rtol=1e-7)
    np.testing.assert_allclose(weighted.params, repeated.params, rtol=1e-10)


@every_family
def test_groups_equal_separate_fits(family):
    frame = pd.DataFrame({"x": draw(family, 600), "g": np.arange(600) % 3})
    frame.loc[::17, "x"] = np.nan
    table = getattr(frame.mle.groupby("g"), family)("x", **options(family))
    for key, rows in frame.groupby("g"):
        alone = fit(family, rows["x"]).to_frame()
        together = table.loc[[key], alone.columns].reset_index(drop=True)
        pd.testing.assert_frame_equal(together, alone, rtol=1e-7)


@every_family
def test_each_parameter_can_be_held_fixed(family):
    x = draw(family, 300)
    free = fit(family, x)
    for name, value in EXAMPLES[family][0].items():
        held = fit(family, x, **{name: value})
        assert held.params[name] == value
        assert np.isnan(held.se[name])
        assert held.conf_int().loc[name].isna().all()
        assert held.loglik == pytest.approx(reference_loglik(family, held.params, x))
        assert reference_loglik(family, EXAMPLES[family][0].values(), x) <= held.loglik + 1e-9
        assert held.aic + 2 * held.loglik == pytest.approx(free.aic + 2 * free.loglik - 2)
        if family != "laplace":  # whose location is any median
            again = fit(family, x, **{name: free.params[name]})
            np.testing.assert_allclose(again.params, free.params, rtol=1e-8)


@every_family
def test_distribution_quantiles_and_intervals_agree(family):
    x = draw(family, 300)
    result = fit(family, x)
    reference = EXAMPLES[family][1](*result.params)
    np.testing.assert_allclose(result.dist.cdf(x), reference.cdf(x), atol=1e-12)
    assert (result.mean, result.variance) == pytest.approx(
        (result.dist.mean(), result.dist.var()), rel=1e-12
    )
    table = result.quantile([0.1, 0.5, 0.95])
    np.testing.assert_allclose(table["estimate"], result.dist.ppf(table.index), rtol=1e-8)
    assert (table["lower"] <= table["estimate"]).all()
    assert (table["estimate"] <= table["upper"]).all()
    wide, narrow = result.conf_int(0.99), result.conf_int(0.8)
    ends = np.array([wide["lower"], narrow["lower"], result.params, narrow["upper"], wide["upper"]])
    assert np.isfinite(ends).all()
    assert (np.diff(ends, axis=0) >= 0).all()


@every_family
def test_a_pickle_is_small_and_keeps_the_intervals(family):
    result = fit(family, draw(family, 2000))
    stored = pickle.dumps(result)
    assert len(stored) < 6000
    restored = pickle.loads(stored)
    pd.testing.assert_frame_equal(restored.to_frame(), result.to_frame())
    pd.testing.assert_frame_equal(restored.conf_int(), result.conf_int())
    assert repr(restored) == repr(result)
    assert restored.mean == result.mean


@every_family
@pytest.mark.parametrize("bad", [np.inf, -np.inf])
def test_an_infinity_is_named(family, bad):
    x = draw(family, 50).astype(float)
    x[[7, 9]] = bad
    with pytest.raises(mlepipe.DataError, match=r"'x' has 2 values .* -?inf at row 7"):
        fit(family, x)


@every_family
def test_an_empty_column_has_too_few_values(family):
    for empty in ([], [np.nan, np.nan]):
        with pytest.raises(mlepipe.DataError, match="too few"):
            fit(family, np.array(empty, float))


@pytest.mark.parametrize(
    ("family", "bad"),
    [
        *((family, 0.0) for family in POSITIVE),
        *((family, -1.0) for family in [*POSITIVE, "exponential", "poisson", "bernoulli"]),
        *((family, 1.5) for family in ["poisson", "geometric", "negative_binomial", "binomial"]),
        *[("beta", 1.0), ("binomial", 13.0), ("bernoulli", 2.0), ("zero_inflated_poisson", 0.5)],
    ],
)
def test_a_value_outside_the_support_is_named(family, bad):
    x = draw(family, 3000).astype(float)
    x[2500] = bad
    with pytest.raises(mlepipe.DataError, match=rf"1 value .* {bad} at row 2500"):
        fit(family, x)


@pytest.mark.parametrize("family", WITH_UNITS.split())
@pytest.mark.parametrize("unit", [1e-200, 1e-9, 1e9, 1e200])
def test_fits_are_free_of_units(family, unit):
    x = draw(family, 200)
    plain, scaled = fit(family, x), fit(family, x * unit)
    factor = [1 if name in ("shape", "df") else unit for name in plain.params.index]
    np.testing.assert_allclose(scaled.params, plain.params * factor, rtol=1e-9)
    np.testing.assert_allclose(scaled.se, plain.se * factor, rtol=1e-6)
    np.testing.assert_allclose(scaled.conf_int(), plain.conf_int().mul(factor, axis=0), rtol=1e-4)
    assert scaled.loglik == pytest.approx(plain.loglik - 200 * np.log(unit), rel=1e-12)


@pytest.mark.parametrize(
    "family", ["exponential", "weibull", "gamma", "lognormal", "loglogistic", "normal"]
)
def test_censored_fits_maximise_the_censored_likelihood(family):
    life, limit = draw(family, 300), draw(family, 300, seed=1)
    x, event = np.minimum(life, limit), life <= limit
    result = fit(family, x, event=event)

    def loglik(params):
        return reference_loglik(family, params, x, event)

    best = result.params.to_numpy()
    assert result.loglik == pytest.approx(loglik(best), rel=1e-12)
    for step in np.diag(best * 1e-5):
        assert abs(loglik(best + step) - loglik(best - step)) < 1e-10
    np.testing.assert_allclose(result.cov, np.linalg.inv(-approx_hess3(best, loglik)), rtol=1e-4)
    with pytest.raises(mlepipe.FitError, match="every row is censored"):
        fit(family, x, event=np.zeros(300))


@pytest.mark.parametrize("family", [*POSITIVE, "exponential"])
def test_zero_adjusted_is_a_share_and_the_positive_fit(family):
    x = draw(family, 150)
    positive = fit(family, x)
    result = fit(family, np.r_[np.zeros(50), np.nan, x], zero_adjusted=True)
    assert (result.family, result.n, result.n_missing) == (f"zero_adjusted_{family}", 200, 1)
    assert result.params.to_dict() == pytest.approx({"zero": 0.25, **positive.params})
    assert result.loglik == pytest.approx(positive.loglik + 50 * np.log(0.25) + 150 * np.log(0.75))
    np.testing.assert_allclose(result.conf_int()[1:], positive.conf_int())
    assert result.mean == pytest.approx(0.75 * positive.mean)
    assert result.dist.cdf(result.dist.ppf(0.6)) == pytest.approx(0.6)
    table = result.quantile([0.05, 0.26, 0.9])
    assert table.loc[0.05].tolist() == [0, 0, 0, 0]
    assert table.loc[0.9, "lower"] < result.dist.ppf(0.9) < table.loc[0.9, "upper"]
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(result)).cov, result.cov)
