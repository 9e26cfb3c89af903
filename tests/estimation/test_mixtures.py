import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import optimize, stats
from statsmodels.tools.numdiff import approx_hess

import mlepipe
from mlepipe import FitError, MleError
from mlepipe.distributions.families import distribution_named
from tests.estimation import searching
from tests.examples import EXAMPLES, options

RANDOM = np.random.default_rng(4)
HUMPS = pd.Series(np.append(RANDOM.normal(10, 1, 120), RANDOM.normal(16, 2, 280)))


def mixed(method, x, share, mu1, sigma1, mu2, sigma2):
    first, second = (getattr(stats.norm, method)(x, *p) for p in ((mu1, sigma1), (mu2, sigma2)))
    return share * first + (1 - share) * second


def assert_maximum(fit, loglik):
    params, se = (each.drop("share[2]").to_numpy() for each in (fit.params, fit.se))
    assert fit.loglik == approx(loglik(params), abs=1e-8)
    assert optimize.approx_fprime(params, loglik, 1e-7) * se == approx(0, abs=1e-4)
    assert se == approx(np.sqrt(np.diag(np.linalg.inv(-approx_hess(params, loglik)))), rel=1e-4)
    assert fit.se["share[2]"] == approx(fit.se["share[1]"])
    assert fit.aic == approx(10 - 2 * fit.loglik)


def test_two_normals():
    fit = HUMPS.mle.normal(components=2)
    assert fit.family == "normal_mixture"
    assert list(fit.params.index[:4]) == ["share[1]", "mu[1]", "sigma[1]", "share[2]"]
    assert_maximum(fit, lambda p: np.log(mixed("pdf", HUMPS, *p)).sum())


@pytest.mark.parametrize("streamed", [False, True])
def test_censored_and_truncated_by_row(streamed):
    rows = pd.DataFrame({"x": HUMPS.clip(upper=17), "seen": HUMPS < 17})
    rows = rows.assign(entry=np.random.default_rng(0).uniform(5, 11, 400)).query("x > entry")
    source = mlepipe.scan([rows[:100], rows[100:]]) if streamed else rows.mle
    fit = source.normal("x", components=2, event="seen", truncated_below="entry")

    def loglik(p):
        own = np.where(rows["seen"], mixed("pdf", rows["x"], *p), mixed("sf", rows["x"], *p))
        return np.log(own / mixed("sf", rows["entry"], *p)).sum()

    assert_maximum(fit, loglik)


def test_classes_with_counts():
    table = np.floor(HUMPS).value_counts().rename_axis("x").reset_index().eval("to = x + 1")
    fit = table.mle.normal("x", upper="to", weights="count", components=2)
    ends, counts = table[["to", "x"]].to_numpy().T, table["count"].to_numpy()
    assert_maximum(fit, lambda p: np.log(np.subtract(*mixed("cdf", ends, *p))) @ counts)


def test_a_profile_bound_of_a_share():
    fit = HUMPS.mle.normal(components=2)
    (lower, upper), rest = fit.conf_int().loc["share[1]"], fit.params.filter(regex="mu|sigma")
    assert fit.conf_int().loc["share[2]"].tolist() == approx([1 - upper, 1 - lower])
    found = optimize.minimize(lambda p: -np.log(mixed("pdf", HUMPS, lower, *p)).sum(), rest)
    assert fit.loglik + found.fun == approx(stats.chi2.ppf(0.95, 1) / 2, abs=1e-4)
    assert fit.loglik_at(**{"share[1]": lower}) == approx(
        np.log(mixed("pdf", HUMPS, lower, *rest)).sum()
    )


def test_a_narrow_component_inside_a_wide_one():
    x, _ = searching.mixed_sample("normal", 80)
    assert pd.Series(x).mle.normal(components=2).loglik == approx(-32.4623656)  # by SciPy's BFGS


def test_a_small_component_that_no_first_start_finds():
    x, _ = searching.mixed_sample("normal", 110, 3)
    assert pd.Series(x).mle.normal(components=3).loglik >= -774.75822  # by SciPy's BFGS


def test_no_value_is_a_better_location_for_a_laplace():
    random = np.random.default_rng(1)
    is_second = 1 * (random.random(100) < random.uniform(0.3, 0.7))
    x = random.laplace(is_second * random.uniform(1, 4), random.uniform(0.4, 1.2, 2)[is_second])
    assert pd.Series(x).mle.laplace(components=2).loglik == approx(
        -191.789601, abs=1e-5
    )  # by EM, from 315 starts


@pytest.mark.parametrize("seed", [0, 4, 27])
def test_no_two_values_are_better_ends_for_two_uniforms(seed):
    random = np.random.default_rng(seed)
    n = random.choice([30, 60, 120])
    is_first = random.random(n) < 0.4
    x = np.where(is_first, random.uniform(0, 1, n), random.uniform(random.uniform(0, 1.2), 2, n))
    low, *inner, high = np.sort(x)
    ends, heights = np.array(inner[8:-8])[:, None], []
    first = (x <= ends) / (ends - low)
    second = (x >= ends[:, None]) / (high - ends[:, None])
    for share in np.linspace(0.2, 0.8, 13):
        with np.errstate(divide="ignore"):
            heights.append(np.log(share * first + (1 - share) * second).sum(axis=-1).max())
    assert pd.Series(x).mle.uniform(components=2).loglik >= max(heights) - 1e-6


@pytest.mark.parametrize("family", searching.COMPONENTS)
def test_no_optimiser_climbs_higher(family):
    x, truth = searching.mixed_sample(family, 11)
    best = searching.best_mixture(family, x, truth, starts=1)
    assert pd.Series(x).mle.fit(family, components=2).loglik >= best - 1e-6 > -np.inf


@pytest.mark.parametrize(
    ("family", "changes"),
    [
        *((name, {"loc": 30}) for name in ("gumbel", "logistic", "student_t", "gev", "laplace")),
        *((name, {"scale": 60}) for name in ("loglogistic", "pareto")),
        ("beta", {"alpha": 60}),
        ("binomial", {"p": 0.9}),
        ("exponential", {"rate": 0.004}),
        ("geometric", {"p": 0.005}),
        ("inverse_gaussian", {"mu": 30, "shape": 900}),
        ("negative_binomial", {"mu": 100, "size": 30}),
        ("uniform", {"a": 6, "b": 7}),
    ],
)
def test_any_family_reaches_the_likelihood_of_the_truth(family, changes):
    params, make = EXAMPLES[family]
    both, random = [make(*p.values()) for p in (params, params | changes)], np.random.default_rng(1)
    x = np.append(both[0].rvs(200, random), both[1].rvs(100, random))
    first, second = (
        (d.pmf if hasattr(d, "pmf") and x.dtype.kind == "i" else d.pdf)(x) for d in both
    )
    fit = pd.Series(x).mle.fit(family, components=2, **options(family))
    assert 0 <= fit.loglik - np.log((2 * first + second) / 3).sum() < 15
    assert fit.params["share[1]"] == approx(2 / 3, abs=0.08)


def test_counts_with_exposure():
    random = np.random.default_rng(2)
    years = random.uniform(0.5, 4, 500)
    x = random.poisson(years * np.repeat([1.0, 8.0], 250))
    fit = pd.Series(x).mle.poisson(components=2, exposure=years)
    share, low, rest, high = fit.params
    each = share * stats.poisson.pmf(x, low * years) + rest * stats.poisson.pmf(x, high * years)
    assert (fit.loglik, low, high) == approx((np.log(each).sum(), 1, 8), rel=0.1)


def test_ties_draw_no_component_into_a_point():
    fit = HUMPS.round().mle.normal(components=2)
    assert fit.params[["sigma[1]", "sigma[2]"]].tolist() == approx([1, 2], rel=0.2)
    with pytest.raises(FitError, match="do not show 2 distinct components"):
        pd.Series([1.0] * 20 + [5.0] * 20).mle.normal(components=2)


def test_fixed_parameters():
    fit = HUMPS.mle.normal(components=2, sigma=1.5)
    assert fit.params[["sigma[1]", "sigma[2]"]].tolist() == [1.5, 1.5]
    assert fit.aic == approx(6 - 2 * fit.loglik)
    fit = HUMPS.mle.normal(components=2, **{"share[1]": 0.7, "mu[1]": 16})
    assert fit.params[["share[2]", "mu[2]"]].tolist() == approx([0.3, 10], rel=0.03)


def test_each_group_gets_its_own_number_of_components():
    one = np.random.default_rng(3).normal(size=300)
    frame = pd.DataFrame({"x": np.append(HUMPS, one), "g": np.repeat(["two", "one"], [400, 300])})
    fits = frame.mle.normal("x", components="auto", by="g")
    assert fits.to_frame()["family"].to_dict() == {"one": "normal", "two": "normal_mixture"}
    alone = HUMPS.mle.normal(components="auto")
    assert fits["two"].params.tolist() == approx(alone.params.tolist(), rel=1e-8)
    assert fits.membership(frame)[2].iloc[[0, 399, 400]].tolist() == approx([0, 1, 0], abs=0.05)
    columns = pd.DataFrame({"a": HUMPS[:300], "b": one}).mle.normal(["a", "b"], components="auto")
    assert columns.family.tolist() == ["normal_mixture", "normal"]
    assert "best number of components is 2" in alone.notes[0]


def test_components_that_the_data_does_not_show_have_no_bounds_but_quantiles_do():
    fit = HUMPS.mle.normal(components=3)
    assert fit.conf_int().loc[["share[1]", "mu[2]"]].to_numpy().tolist() == [
        [0, 1],
        [-np.inf, np.inf],
    ]
    table = fit.quantile([0.01, 0.1, 0.5, 0.99])
    assert (table["upper"] - table["lower"]).between(0.1, 4).all()


def test_intervals_of_overlapping_components_cover():
    random, samples = np.random.default_rng(1), 40
    x = random.normal(10, 1, 40 * samples) + 2.5 * (random.random(40 * samples) < 0.4)
    ends = pd.Series(x).mle.normal(components=2, by=np.arange(samples).repeat(40)).conf_int()
    true = np.tile([0.6, 10, 1, 0.4, 12.5, 1], samples)
    assert ((ends["lower"] <= true) & (true <= ends["upper"])).mean() > 0.88


def test_membership_is_bayes_rule():
    fit, x = HUMPS.mle.normal(components=2), pd.Series([9, 12.4, np.nan], list("abc"))
    share, mu, sigma, _, *other = fit.params
    first = share * stats.norm.pdf(x, mu, sigma) / mixed("pdf", x, share, mu, sigma, *other)
    expected = pd.DataFrame({1: first, 2: 1 - first}, x.index).rename_axis(columns="component")
    pd.testing.assert_frame_equal(fit.membership(x), expected)
    assert fit.membership(12.4).loc[0].tolist() == approx(expected.loc["b"].tolist())


def test_groups_without_a_fit_leave_the_others_theirs():
    x, g = np.append(HUMPS, [1, np.nan, *[2] * 7]), np.repeat([0, 1, 2, 3], [400, 1, 1, 7])
    table = pd.DataFrame({"x": x, "g": g}).mle.groupby("g").gamma("x", components=2, event=x < 19)
    assert table["status"].tolist() == ["fitted", "failed", "failed", "failed"]


def test_zeros_beside_a_mixture():
    fit = pd.concat([HUMPS, pd.Series([0.0] * 100)]).mle.gamma(components=2, zero_adjusted=True)
    alone = HUMPS.mle.gamma(components=2)
    assert (fit.family, fit.zero) == ("zero_adjusted_gamma_mixture", 0.2)
    assert fit.params[1:].tolist() == approx(alone.params.tolist())
    assert fit.conf_int()[1:].to_numpy() == approx(alone.conf_int().to_numpy(), rel=1e-5)


def test_a_stored_mixture():
    fit = HUMPS.mle.normal(components=2)
    again = mlepipe.from_json(fit.to_json())
    assert again.params.equals(fit.params)
    assert again.conf_int(0.9).to_numpy() == approx(fit.conf_int(0.9).to_numpy(), rel=0.02)
    ends = ["lower", "upper"]
    assert again.quantile(0.9)[ends].to_numpy() == approx(fit.quantile(0.9)[ends].to_numpy(), 0.01)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"components": 0}, "components must be"),
        ({"components": 2.5}, "components must be"),
        ({"components": 9}, "1 to 8"),
        ({"components": 2, "ddof": 1}, "only to the plain family"),
        ({"components": 3, "share[1]": 0.5}, "Hold all shares"),
    ],
)
def test_wrong_calls(keywords, message):
    with pytest.raises(MleError, match=message):
        HUMPS.mle.normal(**keywords)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.floats(1e-6, 0.999), st.floats(0, 60), st.floats(0.01, 30), st.floats(1e-12, 1 - 1e-9))
def test_the_quantile_inverts_the_cdf(share, mu, sigma, q):
    params = share, 0.0, 1.0, 1 - share, mu, sigma
    with np.errstate(all="ignore"):
        x = distribution_named("normal_mixture").ppf(np.array(q), *params)
    tail, wanted = ("cdf", q) if q < 0.5 else ("sf", 1 - q)
    assert mixed(tail, x, share, 0, 1, mu, sigma) == approx(wanted, rel=1e-9)


def test_old_faithful(shared):
    fit = pd.read_csv(shared / "reference/published/faithful.csv").mle.normal(
        "waiting", components=2
    )
    expected = [0.36088607379, 54.6148561406, 5.87121941222, 80.0910694027, 5.86773442371]
    assert fit.params.drop("share[2]").tolist() == approx(expected, rel=1e-9)
