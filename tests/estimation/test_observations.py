"""Censoring and truncation for every family. Expected values come from SciPy's distributions."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import optimize, stats
from statsmodels.tools.numdiff import approx_hess3

import mlepipe
from mlepipe import DataError, FitError
from tests.examples import CENSORABLE, EXAMPLES, KINKED, draw
from tests.observed import SCHEMES, climb, keywords, loglik, observe

every_family = pytest.mark.parametrize("family", CENSORABLE)
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning:scipy")


def mle(*values):
    return pd.Series(values, name="x").mle


def fitted(family, frame, scheme="mixed", **more):
    return frame.mle.fit("x", family, **keywords(family, scheme), **more)


@every_family
def test_a_mixture_of_every_kind_of_row(family):
    frame = observe(family, "mixed", 150)
    fit = fitted(family, frame)
    best = fit.params.to_numpy()

    def height(params):
        return loglik(family, params, frame)

    assert fit.loglik == approx(height(best), rel=1e-11)
    assert fit.n_censored == (frame["x"] != frame["upper"]).sum()
    assert climb(height, best)[0] < fit.loglik + 1e-8
    if family not in KINKED:
        np.testing.assert_allclose(fit.cov, np.linalg.inv(-approx_hess3(best, height)), rtol=1e-3)


@given(st.sampled_from(CENSORABLE), st.sampled_from(SCHEMES), st.integers(0, 1000), st.data())
def test_no_other_parameters_nearby_are_more_likely(family, scheme, seed, data):
    frame = observe(family, scheme, 80, seed)
    fit = fitted(family, frame, scheme)
    nudges = np.array(data.draw(st.tuples(*[st.floats(-0.01, 0.01)] * len(fit.params))))
    assert loglik(family, fit.params.clip(upper=1e7) * (1 + nudges), frame) <= fit.loglik + 1e-6
    assert loglik(family, EXAMPLES[family][0].values(), frame) <= fit.loglik + 1e-6


@every_family
def test_weights_groups_and_batches(family):
    frame = observe(family, "mixed", 160).assign(g=np.arange(160) % 2, w=np.arange(160) % 3)
    table = frame.mle.groupby("g").fit("x", family, weights="w", **keywords(family, "mixed"))
    for key, rows in frame.groupby("g"):
        alone = fitted(family, rows.loc[rows.index.repeat(rows["w"])])
        assert table.loc[key, ["n", "n_censored"]].tolist() == [alone.n, alone.n_censored]
        assert table.loc[key, "loglik"] == approx(alone.loglik, rel=1e-10)
        if family != "laplace":  # whose location is any median
            assert table.loc[key, alone.params.index].tolist() == approx(alone.params.tolist())
    scanned = mlepipe.scan([frame[:70], frame[70:]]).fit("x", family, **keywords(family, "mixed"))
    assert scanned.loglik == approx(fitted(family, frame).loglik, rel=1e-10)


@pytest.mark.parametrize("family", ["weibull", "gamma", "pareto", "poisson"])
def test_files_and_dask(family, tmp_path):
    import dask.dataframe as dd

    import mlepipe.dask

    frame = observe(family, "mixed", 120).assign(g=np.arange(120) % 2)
    frame[["below", "above"]] = frame[["below", "above"]].clip(-1e9, 1e9)
    frame.to_csv(tmp_path / "rows.csv", index=False)
    frame.to_parquet(tmp_path / "rows.parquet")
    expected = frame.mle.groupby("g").fit("x", family, **keywords(family, "mixed"))
    files = [mlepipe.scan(path) for path in tmp_path.iterdir()]
    for source in (*files, dd.from_pandas(frame, npartitions=3).mle):
        found = source.groupby("g").fit("x", family, **keywords(family, "mixed"))
        pd.testing.assert_frame_equal(found, expected, rtol=1e-5)


@every_family
def test_each_parameter_can_be_held_fixed(family):
    frame = observe(family, "mixed", 100)
    free = fitted(family, frame)
    for name, value in EXAMPLES[family][0].items():
        held = fitted(family, frame, **{name: value})
        assert held.loglik == approx(loglik(family, held.params, frame))
        assert loglik(family, EXAMPLES[family][0].values(), frame) - 1e-8 <= held.loglik
        assert held.loglik <= free.loglik + 1e-8


@pytest.mark.parametrize("family", ["weibull", "lognormal", "gamma", "poisson", "uniform"])
def test_flags_say_what_open_ends_say(family):
    frame = pd.concat([observe(family, side, 40) for side in ("left", "right")], ignore_index=True)
    value = frame["x"].fillna(frame["upper"])
    flagged = value.mle.fit(family, event=frame["upper"].notna(), left_censored=frame["x"].isna())
    assert flagged.params.tolist() == approx(fitted(family, frame, "left").params.tolist())


def test_reference_fits(shared):
    cases = json.loads((shared / "reference/observed/expected.json").read_text("utf-8"))
    cases = [case for case in cases if "upper=" in case["call"] or "truncated" in case["call"]]
    assert len(cases) == 8
    for case in cases:
        fit = eval(case["call"], {"df": pd.read_csv(shared / "reference" / case["file"])})
        assert (fit.n, fit.loglik) == (case["n"], approx(case["loglik"], rel=1e-10))
        assert fit.params.to_dict() == approx(case["params"], rel=1e-9)
        assert fit.se.to_dict() == approx(case["se"], rel=1e-6)


def test_a_life_censored_at_zero_counts_and_says_nothing():
    hours, event = [0, 3, 5, 8, 12, 20, 26, 31], [0, 1, 1, 0, 1, 1, 0, 1]
    assert mle(*hours).weibull(event=event).shape == approx(1.369434)
    for family in ("weibull", "lognormal", "gamma", "pareto", "auto"):
        fit, rest = (
            mle(*hours).fit(family, event=event),
            mle(*hours[1:]).fit(family, event=event[1:]),
        )
        assert (fit.n, fit.n_censored, fit.loglik) == (8, 3, approx(rest.loglik))


def test_counts_include_both_ends():
    counts = [1, 1, 1, 1, 2, 2, 3, 3]
    assert mle(*counts).poisson(truncated_below=1).rate == approx(1.247222)
    assert mle(*counts).fit(truncated_below=0.5).rate == approx(1.247222)
    capped = np.array([0, 1, 2, 3, 1, 2, 4] * 4)
    assert mle(*capped).poisson(event=capped < 4).rate == approx(1.928892)


def test_exposure_and_trials_by_row():
    random = np.random.default_rng(0)
    size = random.integers(5, 20, 80)
    for family, role, dist in (
        ("poisson", "exposure", lambda rate: stats.poisson(rate * size)),
        ("binomial", "trials", lambda p: stats.binom(size, p)),
    ):
        x = dist(0.3).rvs(random_state=random).clip(1, 5)
        fit = mle(*x).fit(family, event=x < 5, truncated_below=1, **{role: size})

        def height(value, dist=dist, x=x):
            seen = np.where(x < 5, dist(value).logpmf(x), dist(value).logsf(4))
            return (seen - dist(value).logsf(0)).sum()

        best = optimize.minimize_scalar(lambda value: -height(value), bounds=(0.1, 0.9))
        assert (fit.params.iloc[0], fit.loglik) == approx((best.x, -best.fun), rel=1e-4)


@pytest.mark.parametrize("family", ["lognormal", "gamma", "pareto"])
def test_a_value_below_its_limit_may_be_a_zero(family):
    random = np.random.default_rng(0)
    x = draw(family, 200) * (random.random(200) > 0.3)
    limit = np.where(np.arange(200) % 2, 3.5, -1)
    below = x <= limit
    fit = mle(*np.maximum(x, limit)).fit(family, left_censored=below, zero_adjusted=True)

    def height(params):
        zero, dist = params[0], EXAMPLES[family][1](*params[1:])
        with np.errstate(all="ignore"):
            exact = np.where(x == 0, zero, (1 - zero) * dist.pdf(x))
            return np.log(np.where(below, zero + (1 - zero) * dist.cdf(limit), exact)).sum()

    assert fit.loglik == approx(height(fit.params.to_numpy()))
    assert climb(height, fit.params.to_numpy())[0] < fit.loglik + 1e-8


@pytest.mark.parametrize("family", ["normal", "weibull", "gamma", "student_t"])
@pytest.mark.parametrize("width", [1e-6, 1e-15])
def test_a_very_narrow_range_is_nearly_exact(family, width):
    x = abs(draw(family, 100))
    upper = np.maximum(x * (1 + width), np.nextafter(x, np.inf))
    exact, ranged = mle(*x).fit(family), mle(*x).fit(family, upper=upper)
    assert ranged.params.tolist() == approx(exact.params.tolist(), rel=1e-5)
    assert ranged.se.tolist() == approx(exact.se.tolist(), rel=1e-3)
    assert ranged.loglik == approx(exact.loglik + np.log(upper - x).sum(), abs=1e-3)


@pytest.mark.parametrize("family", ["normal", "logistic", "gumbel"])
def test_a_range_far_out_in_a_tail(family):
    scipy = {"normal": stats.norm, "logistic": stats.logistic, "gumbel": stats.gumbel_r}[family]
    held = {"normal": "sigma"}.get(family, "scale")
    far = -8.0 if family == "gumbel" else -900.0
    frame = pd.DataFrame({"x": [0, far - 50], "upper": [0, far], "w": [10**6, 1]})
    fit = frame.mle.fit("x", family, upper="upper", weights="w", **{held: 1})
    dist = scipy(*fit.params)
    assert fit.loglik == approx(10**6 * dist.logpdf(0) + dist.logcdf(far), rel=1e-12)


@pytest.mark.parametrize("shape", [1e4, 1e9])
def test_a_narrow_censored_gamma(shape):
    x = np.random.default_rng(0).gamma(shape, 1.0, 200)
    fit, normal = (mle(*x.clip(max=shape)).fit(f, event=x < shape) for f in ("gamma", "normal"))
    assert (fit.mean, fit.variance) == approx((normal.mu, normal.sigma**2), rel=3 / shape**0.5)
    assert fit.se["shape"] / fit.shape == approx(2 * normal.se["sigma"] / normal.sigma, rel=0.02)


@pytest.mark.parametrize("family", ["weibull", "gamma", "pareto", "laplace", "gev"])
@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_fits_are_free_of_units(family, unit):
    frame = observe(family, "mixed", 99)
    plain, scaled = fitted(family, frame), fitted(family, frame * unit)
    factor = [1 if name == "shape" else unit for name in plain.params.index]
    np.testing.assert_allclose(scaled.params, plain.params * factor, rtol=1e-5)
    np.testing.assert_allclose(scaled.se, plain.se * factor, rtol=1e-4)


def test_a_pareto_above_a_deductible_starts_at_the_least_value():
    x = 5 * draw("pareto", 60) / 3
    fit = mle(*x).pareto(truncated_below=5)
    assert fit.params.tolist() == approx([60 / np.log(x / x.min()).sum(), x.min()])
    assert (fit.se["shape"], np.isnan(fit.se["scale"])) == (approx(fit.shape / 60**0.5), True)


def test_a_row_without_either_end_is_missing():
    fit = mle(1, np.nan, 2, np.nan, 4).normal(upper=[2, np.nan, np.nan, 1, 4])
    assert (fit.n, fit.n_missing, fit.n_censored) == (4, 1, 3)
    assert "n = 4, 3 censored, 1 missing" in repr(fit)


def test_durations_are_seconds_throughout():
    minutes = pd.DataFrame({"x": [3, 5, 9, 20, 12], "to": [4, 5, None, 25, 12]})
    durations = minutes.apply(pd.to_timedelta, unit="min")
    fit = durations.mle.weibull("x", upper="to", truncated_below=pd.Timedelta("1min"))
    expected = (60 * minutes).mle.weibull("x", upper="to", truncated_below=60)
    assert (fit.unit, fit.params.tolist()) == ("seconds", approx(expected.params.tolist()))
    assert "seconds" in repr(fit)
    with pytest.raises(DataError, match="must hold durations"):
        durations.mle.weibull("x", upper=minutes["to"])


@pytest.mark.parametrize(
    ("roles", "message"),
    [
        (
            {"upper": [2, 1, 5, 6]},
            "1 value above the upper end of its row; the first is 2 at row 1",
        ),
        ({"event": [1, 0, 1, 1], "left_censored": [0, 1, 0, 0]}, "both sides.*row 1"),
        ({"event": [1, 1, 0, 1], "upper": [1, 2, 4, 4]}, "flag contradicts.*row 2"),
        ({"truncated_below": 2}, "1 value outside its truncation bounds.*1 at row 0"),
        ({"truncated_above": [9, 9, 9, 3.5]}, "outside its truncation bounds.*row 3"),
        ({"truncated_below": 1, "left_censored": [1, 0, 0, 0]}, "truncation bounds.*row 0"),
        ({"truncated_below": 1.5, "event": [0, 1, 1, 1]}, "truncation bounds.*row 0"),
        ({"left_censored": [0, 2, 0, 0]}, "should be true/false.*2 at row 1"),
        ({"upper": list("abcd")}, "must hold numbers"),
    ],
)
def test_contradictions_are_named(roles, message):
    with pytest.raises(DataError, match=message):
        mle(1, 2, 3, 4).lognormal(**roles)


def test_ranges_outside_the_support_are_named():
    for values, roles in (
        ((-1, 2, 3), {"event": [0, 1, 1]}),
        ((0, 2, 3), {"left_censored": [1, 0, 0]}),
        ((-999, 2, 3), {"upper": [1, 3, 4]}),
        ((np.inf, 2, 3), {"event": [0, 1, 1]}),
    ):
        with pytest.raises(DataError, match=r"outside the support.*row 0"):
            mle(*values).weibull(**roles)
    with pytest.raises(DataError, match=r"above the trials.*row 2"):
        mle(1, 2, 6).binomial(trials=5, event=[1, 1, 0])
    with pytest.raises(mlepipe.MleError, match="does not take left_censored"):
        mle(0, 1, 1).bernoulli(left_censored=[0, 0, 1])
    with pytest.raises(mlepipe.MleError, match="must be less than"):
        mle(1, 2).normal(truncated_below=3, truncated_above=0)


@pytest.mark.parametrize("family", sorted(set(CENSORABLE) - {"binomial", "beta_binomial", "beta"}))
def test_rows_all_on_one_side_have_no_maximum(family):
    with pytest.raises(FitError, match="every row lies below its limit"):
        mle(1, 2, 2, 5).fit(family, left_censored=[True] * 4)
    with pytest.raises(FitError, match="every row is censored"):
        mle(1, 2, 2, 5).fit(family, upper=[np.nan] * 4)


@pytest.mark.parametrize("family", ["normal", "weibull", "gamma", "laplace"])
def test_ranges_that_share_a_value_show_no_spread(family):
    with pytest.raises(FitError, match="a single value agrees with every row"):
        mle(1, 2, 3).fit(family, upper=[5, 4, 6])


def test_a_truncated_sample_that_runs_to_the_edge():
    heavy = mle(1.01, 1.02, 1.05, 1.1, 1.2, 1.4, 2, 3, 9, 3000)
    for family in ("normal", "lognormal", "gamma"):
        with pytest.raises(FitError, match="how much of it was cut off"):
            heavy.fit(family, truncated_below=1)
    with pytest.raises(FitError, match="how much of it was cut off"):
        mle(1, 1, 1).poisson(truncated_below=1)


def test_a_censored_fit_can_end_on_an_edge():
    counts = np.array([2, 3, 3, 4, 3, 2, 4, 3])
    for family, edge in (("negative_binomial", np.inf), ("zero_inflated_poisson", 0)):
        fit = mle(*counts).fit(family, event=counts < 4)
        assert edge in fit.params.tolist()
        assert fit.loglik == approx(mle(*counts).poisson(event=counts < 4).loglik)
    x = np.linspace(-1, 3, 50).clip(max=2.8)
    assert mle(*x).student_t(event=x < 2.8).df == np.inf


@pytest.mark.parametrize("scheme", SCHEMES)
def test_the_automatic_choice(scheme):
    for family in ("lognormal", "normal"):
        frame = observe(family, scheme, 1500).assign(g=np.arange(1500) % 2)
        chosen = frame.mle.fit("x", **keywords(family, scheme))
        assert chosen.params.equals(fitted(family, frame, scheme).params)
    table = frame.mle.groupby("g").fit("x", **keywords(family, scheme))
    assert table["family"].tolist() == ["normal"] * 2


def test_values_piled_at_zero_by_censoring_are_no_zeros():
    x = draw("normal", 300)
    fit = mle(*x.clip(0)).fit(left_censored=x <= 0)
    assert (fit.family, fit.mu) == ("normal", approx(0.5, abs=0.3))


def test_a_changed_end_or_bound_is_noticed():
    for column in ("upper", "below"):
        frame = observe("weibull", "mixed", 100)
        fit = fitted("weibull", frame)
        frame.loc[(frame["upper"] > frame["x"]) | (frame["below"] > 0), column] *= 1.0001
        with pytest.raises(mlepipe.MleError, match="changed"):
            fit.conf_int()
