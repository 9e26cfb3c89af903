import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import optimize, stats
from statsmodels.tools.numdiff import approx_hess

import mlepipe
from mlepipe import DataError, FitError, MleError
from tests.estimation import searching

HOURS = pd.Series(100 + 30 * np.random.default_rng(5).weibull(2.2, 150))


def weibull(shape, scale, shift):
    return stats.weibull_min(shape, shift, scale)


def assert_maximum(fit, loglik):
    params, se = fit.params.to_numpy(), fit.se.to_numpy()
    assert fit.loglik == approx(loglik(params), abs=1e-8)
    assert optimize.approx_fprime(params, loglik, 1e-7) * se == approx(0, abs=1e-4)
    assert se == approx(np.sqrt(np.diag(np.linalg.inv(-approx_hess(params, loglik)))), rel=1e-3)


def test_three_parameter_weibull():
    fit = HOURS.mle.weibull(shifted=True)
    assert (fit.family, *fit.params.index) == ("shifted_weibull", "shape", "scale", "shift")
    assert_maximum(fit, lambda p: weibull(*p).logpdf(HOURS).sum())
    assert fit.dist.support()[0] == fit.shift < HOURS.min()
    assert fit.mean == approx(weibull(*fit.params).mean())
    assert mlepipe.from_json(fit.to_json()).params.equals(fit.params)


def test_suspensions_may_lie_below_the_shift():
    limit = np.random.default_rng(0).uniform(60, 200, 150)
    x, failed = np.minimum(HOURS, limit), limit >= HOURS

    def loglik(p):
        return np.where(failed, weibull(*p).logpdf(x), weibull(*p).logsf(x)).sum()

    fit = x.mle.weibull(shifted=True, event=failed)
    assert fit.shift > x.min()
    assert_maximum(fit, loglik)


def test_inspection_intervals():
    lower = HOURS // 4 * 4
    fit = lower.mle.weibull(shifted=True, upper=lower + 4)
    assert_maximum(fit, lambda p: np.log(weibull(*p).sf(lower) - weibull(*p).sf(lower + 4)).sum())


@pytest.mark.parametrize("family", searching.SHIFTED)
def test_scipy_climbs_no_higher(family):
    x, truth = searching.shifted_sample(family, 1)
    best = searching.best_shifted(family, x, truth)
    assert pd.Series(x).mle.fit(family, shifted=True).loglik >= best - 1e-7 > -np.inf


def test_the_profile_of_the_shift():
    fit = HOURS.mle.weibull(shifted=True)
    for shift in fit.conf_int().loc["shift"]:
        own = stats.weibull_min.fit(HOURS, 2, floc=shift, scale=30)
        drop = fit.loglik - stats.weibull_min.logpdf(HOURS, *own).sum()
        assert drop == approx(stats.chi2.ppf(0.95, 1) / 2, abs=1e-4)


def test_bounds_stay_out_of_the_spike():
    x = pd.Series(10 + np.random.default_rng(8).weibull(1.6, 25))
    fit = x.mle.weibull(shifted=True)
    assert fit.conf_int().loc["shift", "upper"] == x.min()
    assert fit.quantile(0.9)["upper"].item() < 13


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (10 + np.random.default_rng(0).weibull(0.6, 80), "nears the least"),
        (-np.exp(HOURS / 15), "shift falls"),
    ],
)
def test_without_an_interior_maximum(values, message):
    with pytest.raises(FitError, match=f"no interior maximum.*{message}"):
        pd.Series(values).mle.weibull(shifted=True)


def test_a_fixed_shift():
    fit, plain = HOURS.mle.gamma(shifted=True, shift=95), (HOURS - 95).mle.gamma()
    assert fit.params[:2].tolist() == approx(plain.params.tolist(), rel=1e-8)
    with pytest.raises(DataError, match="above the shift, 110"):
        HOURS.mle.gamma(shifted=True, shift=110)


def test_an_exponential_begins_at_the_least_value():
    fit, (shift, scale) = HOURS.mle.exponential(shifted=True), stats.expon.fit(HOURS)
    assert fit.params.tolist() == approx([1 / scale, shift], rel=1e-7)


def test_groups_are_fitted_as_if_alone():
    frame = pd.DataFrame({"x": np.append(HOURS, -np.exp(HOURS / 15)), "g": np.repeat([1, 2], 150)})
    fits, alone = frame.mle.weibull("x", shifted=True, by="g"), HOURS.mle.weibull(shifted=True)
    assert fits.to_frame()["status"].tolist() == ["fitted", "failed"]
    assert fits[1].conf_int().to_numpy() == approx(alone.conf_int().to_numpy(), rel=1e-6)


def test_only_families_that_begin_at_zero():
    with pytest.raises(MleError, match="normal cannot be shifted"):
        HOURS.mle.normal(shifted=True)


def test_each_group_gets_the_quantile_bounds_that_it_gets_alone():
    frame = pd.DataFrame({"x": HOURS, "lot": np.arange(len(HOURS)) >= 60})
    together = frame.mle.fit("x", "weibull", shifted=True, by="lot").quantile(0.1)
    for place, (_, rows) in enumerate(frame.groupby("lot")):
        alone = rows.mle.fit("x", "weibull", shifted=True).quantile([0.1])
        for end in ("lower", "upper"):
            assert together[end].iloc[place] == approx(alone[end].iloc[0], rel=1e-4)


def test_a_steep_start_is_noted():
    random = np.random.default_rng(0)
    steep, gentle = (pd.Series(10 + random.weibull(shape, 500)) for shape in (1.4, 3))
    assert "standard error understates" in steep.mle.weibull(shifted=True).notes[0]
    assert not gentle.mle.weibull(shifted=True).notes
