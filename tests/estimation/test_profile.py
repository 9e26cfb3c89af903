"""Profile bounds against a brute-force profile, on small, tied and heavily censored samples."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import optimize, stats

from mlepipe.estimation import contour
from tests.examples import CENSORABLE, EXAMPLES, KINKED, draw
from tests.maxima import FAMILIES
from tests.observed import keywords, loglik, observe, profile
from tests.simulations import coverage

DROP = stats.chi2.ppf(0.95, 1) / 2
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning:scipy")


def mle(*values):
    return pd.Series(values, name="x").mle


def assert_on_contour(family, frame, roles):
    fit = frame.mle.fit("x", family, **roles)
    checked = 0
    for row, (name, ends) in enumerate(fit.conf_int().iterrows()):
        for end in ends[np.isfinite(ends) & ~ends.isin([0, -1, fit.params[name]])]:
            starts = [np.array([*EXAMPLES[family][0].values()]), fit.params.to_numpy()]
            starts += [starts[1] * [1, 3, 1]] if family == "gev" else []  # its support may end
            drop = fit.loglik - profile(family, frame, row, end, starts)
            assert drop == approx(
                3.0 if np.isnan(fit.se[name]) and family in KINKED else DROP, abs=5e-3
            ), name
            checked += 1
    assert checked


@pytest.mark.parametrize("family", sorted(set(CENSORABLE) - {"uniform", *FAMILIES}))
def test_small_censored_samples(family):
    assert_on_contour(family, observe(family, "left", 20, seed=2), keywords(family, "left"))


@pytest.mark.parametrize("family", ["gamma", "weibull", "gumbel", "laplace", "student_t"])
def test_tied_values(family):
    x = draw(family, 14).round() + 1
    assert_on_contour(family, pd.DataFrame({"x": x, "upper": x}), {})


@pytest.mark.parametrize("family", ["weibull", "lognormal", "gamma", "loglogistic"])
def test_three_failures_among_many_survivors(family):
    x = np.sort(draw(family, 60))
    frame = pd.DataFrame({"x": x.clip(max=x[3]), "upper": np.where(x < x[3], x, np.nan)})
    assert_on_contour(family, frame, {"upper": "upper"})


def test_a_second_lobe_of_the_region_is_found():
    scheme = "truncated above"
    frame = observe("gev", scheme, 12, seed=5)
    fit = frame.mle.gev("x", **keywords("gev", scheme))
    end = fit.conf_int().loc["scale", "upper"]
    starts = [np.array([4, 2, shape]) for shape in (-0.3, 0.1, 0.8)]
    assert fit.loglik - profile("gev", frame, 1, end, starts) == approx(DROP, abs=5e-3)


def test_few_failures():
    fit = mle(2, 40, 1000).gamma(event=[1, 1, 0], weights=[1, 1, 498])
    assert fit.conf_int().loc["shape", "lower"] == approx(0.035253, abs=1e-6)


def test_a_profile_from_a_boundary():
    fit = mle(9.1, 10.4, 8.2, 11.9, 10, 12.5, 9.6, 7.9, 11.1, 10.7).student_t()
    assert fit.conf_int().loc["loc"].tolist() == approx([9.168679, 11.111321], abs=1e-6)
    counts = np.array([2, 3, 3, 4, 3, 2, 4, 3, 0, 6])
    frame = pd.DataFrame({"x": counts, "upper": counts})
    assert frame.mle.negative_binomial("x").size == np.inf
    assert_on_contour("negative_binomial", frame, {})


def test_a_small_gev_is_not_cut_short():
    assert mle(64.4, 46.7, 58, 49.5, 70.3, 45.3).gev().conf_int().loc["loc", "lower"] < 44.5


def test_a_second_maximum():
    fit = mle(9999, 5.9616, 11.186, 10.628, 0.53639, 5.6448).student_t()
    assert fit.loglik == approx(-30.041462)


def test_a_profile_that_levels_off_has_no_bound():
    x = np.array([560, 690, 820, 1040, 1350, 1700, 2300, 3100, 4800, 7600, 10000, 10000])
    fit = mle(*x).lognormal(truncated_below=500, event=x < 10000)
    assert fit.params.tolist() == approx([5.14455, 2.559674])
    # As mu falls, the truncated lognormal becomes a Pareto, which lies inside the contour.
    assert mle(*x).pareto(scale=500, event=x < 10000).loglik > fit.loglik - DROP
    assert (fit.conf_int().loc["mu", "lower"], fit.conf_int().loc["sigma", "upper"]) == (
        -np.inf,
        np.inf,
    )


def test_a_bound_against_a_wall():
    """The least mode has the least value's end on it: the density is then 5 (1 − u)⁴ / (b − a)."""
    x = draw("pert", 30, seed=3)
    fit = mle(*x).pert()
    a = fit.conf_int().loc["mode", "lower"]
    best = optimize.minimize_scalar(
        lambda b: -stats.beta.logpdf(x, 1, 5, a, b - a).sum(), bounds=(x.max(), 30)
    )
    assert fit.loglik + best.fun == approx(DROP, abs=0.02)


def test_a_quantile_comes_to_rest_on_an_endless_ridge():
    """As its shift falls, a shifted gamma becomes the normal."""
    x = 5 + draw("gamma", 30, seed=3)
    limit = np.quantile(x, 0.75, method="lower")
    censored = pd.Series(x.clip(max=limit)).mle
    fit, seen = censored.gamma(event=x <= limit, shifted=True), x[x <= limit]
    assert fit.conf_int().loc["shift", "lower"] == -np.inf
    end = fit.quantile(0.01).loc[0.01, "lower"]

    def depth(sigma):
        normal = stats.norm(end - stats.norm.ppf(0.01) * sigma, sigma)
        return -normal.logpdf(seen).sum() - (len(x) - len(seen)) * normal.logsf(limit)

    best = optimize.minimize_scalar(depth, bounds=(1, 20))
    assert fit.loglik + best.fun == approx(DROP, abs=0.05)


@pytest.mark.parametrize("family", ["weibull", "gamma", "student_t", "zero_inflated_poisson"])
def test_the_other_searches_find_the_bounds_of_the_first(family, monkeypatch):
    def bounds():
        fit = observe(family, "mixed", 150).mle.fit("x", family, **keywords(family, "mixed"))
        return np.r_[
            fit.conf_int().to_numpy().ravel(), fit.quantile([0.05, 0.99]).to_numpy().ravel()
        ]

    quick = bounds()
    monkeypatch.setattr(contour, "MAX_PASSES", 0)
    np.testing.assert_allclose(bounds(), quick, rtol=2e-4)


@pytest.mark.parametrize(
    ("family", "params_with"),
    [
        ("weibull", lambda end, shape: [shape, end / np.log(10) ** (1 / shape)]),
        ("laplace", lambda end, scale: [end - scale * np.log(5), scale]),
        ("pareto", lambda end, shape: [shape, end / 10 ** (1 / shape)]),
    ],
)
def test_a_censored_quantile_has_its_own_profile(family, params_with):
    frame = observe(family, "left", 30)
    fit = frame.mle.fit("x", family, upper="upper")
    for end in fit.quantile(0.9).loc[0.9, ["lower", "upper"]]:

        def depth(other, end=end):
            return min(-loglik(family, params_with(end, other), frame), 1e9)

        grid = np.linspace(0.5, 8, 100)
        near = grid[np.argmin([depth(other) for other in grid])]
        best = optimize.minimize_scalar(depth, bounds=(near - 0.08, near + 0.08))
        assert fit.loglik + best.fun == approx(DROP, abs=2e-3)


@pytest.mark.parametrize("scheme", ["left", "intervals", "cut at the median"])
@pytest.mark.parametrize("family", ["weibull", "loglogistic", "exponential", "poisson"])
def test_intervals_cover_at_fifty_rows(family, scheme):
    for name, rate in coverage(family, 3000, 50, scheme).items():
        assert 0.93 <= rate <= 0.97, name
