"""SciPy's distributions and users' own functions, against SciPy's fits and our named families."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import special, stats

import mlepipe
from mlepipe import DataError, FitError, MleError
from tests.observed import keywords, observe

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning:scipy")


def drawn(dist, n=200, seed=0):
    return pd.Series(dist.rvs(size=n, random_state=seed), name="x")


@pytest.mark.parametrize(
    ("family", "params", "fixed"),
    [
        (stats.nakagami, (2.5, 0, 3), {"loc": 0}),
        (stats.lognorm, (0.4, 100, 3), {}),
        (stats.exponnorm, (1.5, -4e6, 1e5), {}),
        (stats.expon, (5, 2), {}),
        (stats.laplace, (5, 2), {}),
        (stats.uniform, (5, 2), {}),
        (stats.halfnorm, (5, 2), {}),
    ],
)
def test_no_less_likely_than_scipys_own_fit(family, params, fixed):
    x = drawn(family(*params), 201)
    fit = x.mle.fit(family, **fixed)
    theirs = family.fit(x, **{f"f{name}": value for name, value in fixed.items()})
    assert fit.family == f"scipy.{family.name}"
    assert fit.loglik == approx(family.logpdf(x, **fit.params).sum(), rel=1e-12)
    assert fit.loglik >= family.logpdf(x, *theirs).sum() - 1e-7
    assert fit.params.tolist() == approx(theirs, rel=1e-3)


def test_an_end_on_the_least_value_has_no_standard_error():
    fit = drawn(stats.expon(5, 2)).mle.fit(stats.expon)
    assert fit.se.tolist() == approx([np.nan, fit.scale / 200**0.5], rel=0.2, nan_ok=True)


@pytest.mark.parametrize(
    ("name", "family", "fixed"),
    [("weibull", stats.weibull_min, {"loc": 0}), ("poisson", stats.poisson, {})],
)
def test_every_kind_of_row_by_group_as_for_our_own_family(name, family, fixed):
    frame = observe(name, "mixed", 120).assign(g=np.arange(120) % 2)
    roles = keywords(name, "mixed") | {"by": "g"}
    ours, theirs = frame.mle.fit("x", name, **roles), frame.mle.fit("x", family, **roles, **fixed)
    for group in (0, 1):
        found, expected = theirs[group], ours[group]
        assert found.loglik == approx(expected.loglik, rel=1e-10)
        assert found.se.drop("loc").tolist() == approx(expected.se.tolist(), rel=1e-5)
    np.testing.assert_allclose(found.conf_int().drop("loc"), expected.conf_int(), rtol=1e-4)


def test_a_long_column_is_fitted_as_its_rows_are():
    x = drawn(stats.nakagami(2.5, scale=3), 40_000)
    gamma, fit = (x**2).mle.gamma(), mlepipe.scan([x.to_frame()]).fit("x", stats.nakagami, loc=0)
    assert (fit.nu, fit.scale**2) == approx((gamma.shape, gamma.mean), rel=1e-9)


def test_it_is_stored_by_a_name_that_can_only_be_a_distribution():
    fit = drawn(stats.nakagami(2.5, scale=3)).mle.fit(stats.nakagami, loc=0)
    loaded = pickle.loads(pickle.dumps(fit))
    assert (repr(loaded), loaded.dist.ppf(0.9)) == (repr(fit), fit.dist.ppf(0.9))
    for name in ("scipy.describe", "scipy.__builtins__", "scipy.stats.norm"):
        with pytest.raises(MleError, match="no family"):
            mlepipe.from_json(json.dumps(json.loads(fit.to_json()) | {"family": name}))


class _Rayleigh(stats.rv_continuous):
    def _pdf(self, x):
        return x * np.exp(-x * x / 2)

    def _cdf(self, x):
        return -np.expm1(-x * x / 2)


def test_a_subclass_of_ones_own_is_not_taken_for_scipys():
    x = drawn(stats.rayleigh(scale=3))
    fit = x.mle.fit(_Rayleigh(a=0, name="norm"), loc=0)
    assert (fit.family, fit.scale) == ("custom.norm", approx(np.sqrt((x**2).mean() / 2)))
    assert mlepipe.from_json(fit.to_json()).conf_int().equals(fit.conf_int())


@pytest.mark.parametrize(
    ("family", "fixed", "error", "message"),
    [
        (stats.gamma(2), {}, MleError, "without calling it"),
        (stats.multivariate_normal, {}, MleError, "of one variable"),
        (stats.binom, {}, MleError, "whole numbers for n"),
        (stats.gamma, {"floc": 0}, TypeError, "it has a, loc, scale"),
        (stats.gamma, {"loc": 2}, DataError, "2 or more"),
        (stats.gamma, {"components": 2}, MleError, "cannot be shifted, mixed"),
        (stats.gamma, {}, FitError, "keeps rising"),
    ],
)
def test_what_a_scipy_family_refuses(family, fixed, error, message):
    with pytest.raises(error, match=message):
        drawn(stats.gamma(0.4), 40).mle.fit(family, **fixed)


def lognormal(x, mu, sigma, shift):
    y = np.log(x - shift)
    return -y - np.log(sigma * np.sqrt(2 * np.pi)) - (y - mu) ** 2 / (2 * sigma**2)


def lognormal_logcdf(x, mu, sigma, shift):
    return special.log_ndtr((np.log(x - shift) - mu) / sigma)


@pytest.mark.parametrize(("sigma", "n"), [(0.1, 2000), (0.5, 50), (1.5, 300), (0.5, 40_000)])
def test_a_three_parameter_lognormal(sigma, n):
    x = drawn(stats.lognorm(sigma, 100, 20), n)
    known = x.mle.lognormal(shifted=True)
    for start in (known.params, {"mu": 2.0, "sigma": 1.0, "shift": x.min() - x.std()}):
        fit = x.mle.maximize(lognormal, start)
        assert fit.params.tolist() == approx(known.params.tolist(), rel=1e-6)
        assert fit.se.tolist() == approx(known.se.tolist(), rel=1e-2)


def test_a_spike_is_no_maximum():
    with pytest.raises(FitError, match="no smooth maximum"):
        pd.Series([1, 1.001, 1.1, 3, 90]).mle.maximize(lognormal, {"mu": 0, "sigma": 1, "shift": 0})


def test_logcdf_gives_censoring_truncation_and_quantiles():
    frame, roles = observe("lognormal", "mixed", 80), keywords("lognormal", "mixed")
    own = {"bounds": {"sigma": (0, None)}, "logcdf": lognormal_logcdf, "shift": 0}
    fit = frame.mle.maximize("x", lognormal, {"mu": 0, "sigma": 1}, **own, **roles)
    known = frame.mle.lognormal("x", **roles)
    assert (fit.loglik, fit.aic, fit.n_censored) == approx(
        (known.loglik, known.aic, known.n_censored)
    )
    assert (fit.mean, fit.variance) == approx((known.mean, known.variance), rel=1e-5)
    np.testing.assert_allclose(fit.quantile(0.9), known.quantile(0.9), rtol=1e-4)
    assert mlepipe.from_json(fit.to_json()).aic == fit.aic
    with pytest.raises(MleError, match="needs logcdf="):
        frame.mle.maximize("x", lognormal, {"mu": 0, "sigma": 1}, shift=0, **roles)


def bell(x, mu, sigma):
    return stats.norm.logpdf(x, mu, sigma)


@pytest.mark.parametrize("bounds", [(None, 4.9), (-10, 4.9), (5.4, None)])
def test_a_maximum_on_a_bound(bounds):
    x, edge = drawn(stats.norm(5, 2)), 4.9 if bounds[1] else 5.4
    fit = x.mle.maximize(bell, {"mu": edge, "sigma": 1}, bounds={"mu": bounds, "sigma": (0, 9)})
    assert fit.params.tolist() == approx([edge, np.sqrt(((x - edge) ** 2).mean())])
    assert fit.notes == ("mu lies on its bound.",)
    [inner] = set(fit.conf_int().loc["mu"]) - {edge}
    assert fit.loglik - x.mle.normal(mu=inner).loglik == approx(1.92, abs=0.01)


def test_groups_with_bounds_and_a_fixed_parameter():
    frame = pd.DataFrame({"x": drawn(stats.norm(5, 2)), "g": np.arange(200) % 2})
    given = {"start": {"mu": 1}, "bounds": {"mu": (0, None)}, "sigma": 2}
    table = frame.mle.groupby("g").maximize("x", bell, **given)
    assert table["mu"].tolist() == approx(frame.groupby("g")["x"].mean().tolist())
    assert frame.mle.maximize("x", bell, by="g", **given).to_frame().equals(table)


def test_a_function_with_steps_in_x_is_fitted_to_the_rows():
    def stepped(x, mu):
        return -((np.round(x * 977) % 7 - mu) ** 2) / 2

    x = drawn(stats.norm(5, 2), 40_000)
    assert x.mle.maximize(stepped, {"mu": 1}).mu == approx((np.round(x * 977) % 7).mean(), rel=1e-9)


@pytest.mark.parametrize(
    ("given", "error", "message"),
    [
        ({"bounds": {"sd": (0, 1)}}, MleError, "some of mu, sigma"),
        ({"bounds": {"mu": (2, 1)}}, MleError, "a lower and a higher"),
        ({"bounds": {"mu": (2, 3)}}, MleError, "mu must be from 2 to 3"),
        ({"weight": 3}, TypeError, "unexpected keyword argument 'weight'"),
    ],
)
def test_what_maximize_refuses(given, error, message):
    with pytest.raises(error, match=message):
        drawn(stats.norm()).mle.maximize(bell, {"mu": 0, "sigma": 1}, **given)


def test_counts_below_zero():
    fit = drawn(stats.skellam(3, 4)).mle.fit(stats.skellam)
    assert fit.quantile(0.05).iloc[0, 0] == fit.dist.ppf(0.05) < 0
    estimate, lower, upper = fit.mean_interval().iloc[0]
    assert lower < estimate == approx(fit.mu1 - fit.mu2) and upper > estimate


def test_an_accumulator_takes_scipys_own():
    x = drawn(stats.nakagami(2.5, scale=3), 40_000)
    kept = mlepipe.Accumulator(stats.nakagami, loc=0).update(x)
    fit = mlepipe.Accumulator.from_json(kept.to_json()).fit()
    assert fit.nu == approx((x**2).mle.gamma().shape, rel=1e-7)
