import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import mlepipe
from mlepipe import DataError, MleError
from mlepipe.results import scoring
from tests.examples import COUNTS, draw, fit
from tests.results.test_fits import FRAME, KEYS, exponential

FAMILIES = (
    "normal lognormal gamma weibull beta pareto uniform gev poisson binomial bernoulli".split()
)


@pytest.mark.parametrize("family", FAMILIES)
def test_any_number_is_scored_as_by_scipy(family):
    result = fit(family, draw(family, 80))
    x, dist = np.array([-np.inf, -3, 0, 0.25, 1, 2, 3.5, 7, 40, np.nan]), result.dist
    with np.errstate(all="ignore"):
        density = dist.logpmf(x) if family in (*COUNTS, "bernoulli") else dist.logpdf(x)
    assert result.cdf(x) == approx(dist.cdf(x), rel=1e-9, nan_ok=True)
    assert result.sf(x) == approx(dist.sf(x), rel=1e-9, abs=0, nan_ok=True)
    assert result.logpdf(x)[1:] == approx(density[1:], rel=1e-9, nan_ok=True)
    assert (result.sf(np.inf), result.logpdf(np.inf), result.cdf([[1, 2]]).shape) == (
        0,
        -np.inf,
        (1, 2),
    )


def test_a_point_mass_is_a_step():
    result = pd.Series([2.0, 2, 2]).mle.normal()
    assert result.cdf([1, 2, 3]).tolist() == [0, 1, 1]
    assert result.logpdf([1, 2]).tolist() == [-np.inf, np.inf]


def tails(frame, keys):
    return frame.groupby(keys)["x"].transform(lambda x: stats.norm.sf(x, x.mean(), x.std(ddof=0)))


@pytest.mark.parametrize("by", KEYS.values(), ids=KEYS)
def test_rows_keep_their_order_and_index(by, monkeypatch):
    monkeypatch.setattr(scoring, "_TASK", 100)
    monkeypatch.setattr(scoring, "_PIECE", 1)
    tail = FRAME.assign(tail=FRAME.mle.normal("x", by=by).sf)["tail"]
    expected = FRAME.groupby(by, group_keys=False)["x"].apply(
        lambda x: x * 0 + stats.norm.sf(x, x.mean(), x.std(ddof=0))
    )
    assert tail.to_dict() == approx(expected.to_dict())


def test_new_rows_find_their_groups():
    frame = FRAME.assign(host=FRAME["host"].replace("c", None).astype("category"))
    fits = frame.mle.gamma("x", by="host")
    new = pd.DataFrame({"host": ["b", "z", None, "a"], "x": [3, 3, 3, None]}, list("wwxy"))
    expected = [fits["b"].dist.sf(3), np.nan, fits[None].dist.sf(3), np.nan]
    assert fits.sf(new).tolist() == approx(expected, nan_ok=True)
    assert fits.sf(new["x"], by=new["host"]).equals(fits.sf(new))
    assert fits.sf(3)["b"] == fits.sf([3, 4])["b", 3] == fits["b"].sf(3)
    assert fits.sf(new[:0]).empty
    with pytest.raises(KeyError, match="no column 'host', which tells their groups"):
        fits.sf(new[["x"]])


def test_new_times_fall_into_the_fitted_periods():
    fits = FRAME.mle.normal("x", by=pd.Grouper(key="ts", freq="100min", origin="start"))
    late = FRAME[FRAME["ts"] > "2024-03-01 02:37"]
    assert fits.sf(late).equals(fits.sf(FRAME)[late.index])


def test_keys_given_as_values_do_not_pass_to_other_rows():
    frame = FRAME.reset_index(drop=True)
    fits, other = frame.mle.normal("x", by=frame["u"] > 0), frame[::-1].reset_index(drop=True)
    with pytest.raises(MleError, match="Give those of these rows as by="):
        fits.sf(other)
    assert fits.sf(other, by=other["u"] > 0).tolist() == fits.sf(frame).tolist()[::-1]
    assert frame.mle.normal("x", by=frame["host"]).sf(other).notna().all()


def test_each_group_is_scored_by_its_own_family():
    parts = {family: draw(family, 600) for family in ("lognormal", "poisson", "bernoulli")}
    frame = pd.concat(pd.DataFrame({"g": g, "x": x}) for g, x in (parts | {"z": [1.5]}).items())
    fits, frame = frame.mle.fit("x", by="g"), frame.sample(frac=1, random_state=0)
    for key, own in frame.assign(p=fits.cdf).groupby("g"):
        expected = fits[key].dist.cdf(own["x"]) if key in fits else [np.nan]
        assert own["p"].tolist() == approx(list(expected), nan_ok=True)
    with pytest.raises(MleError, match="different families"):
        fits.test_equal()


def test_each_row_has_its_own_exposure():
    result = FRAME.mle.poisson("count", exposure="x")
    assert result.sf(FRAME).tolist() == approx(
        stats.poisson.sf(FRAME["count"], result.rate * FRAME["x"])
    )
    assert result.sf(3, exposure=2) == approx(stats.poisson.sf(3, 2 * result.rate))
    with pytest.raises(MleError, match="exposure= was no column"):
        FRAME.mle.poisson("count", exposure=FRAME["x"]).sf(FRAME)


def test_labels_durations_and_ranges():
    grades = FRAME.mle.categorical("grade")
    share = np.log((FRAME["grade"] == "q").mean())
    assert grades.logpdf(["q", "new", None]) == approx([share, -np.inf, np.nan], nan_ok=True)
    mail = pd.Series(["ham", "spam", "ham", "ham"]).mle.bernoulli()
    assert np.exp(mail.logpdf(["spam", "ham", "eggs"])) == approx([0.25, 0.75, 0])
    waits = pd.to_timedelta(FRAME["x"], "min").mle.gamma()
    assert waits.sf(pd.Timedelta("2min")) == waits.sf(120) == approx(waits.dist.sf(120))
    assert waits.probability(above=pd.Timedelta("2min")).equals(waits.probability(above=120))
    cells = pd.Series(["<0.5", "0.7", "1.1", "2.3", "<1"])
    lead = cells.mle.lognormal()
    assert lead.sf(cells).tolist() == approx(
        [np.nan, *lead.dist.sf([0.7, 1.1, 2.3]), np.nan], nan_ok=True
    )
    with pytest.raises(DataError, match="holds dates"):
        lead.sf(FRAME["ts"])
    with pytest.raises(DataError, match="neither"):
        lead.sf(FRAME["host"])


def test_several_columns_give_a_frame():
    assert FRAME.mle.normal(["u", "x"], by="host").sf(FRAME)["x"].tolist() == approx(
        tails(FRAME, "host").tolist()
    )
    assert FRAME.mle.normal(["u", "x"]).cdf(FRAME)["u"].equals(FRAME.mle.normal("u").cdf(FRAME))


def test_regressions_predict_by_group():
    fits = FRAME.mle.linear("u", "x", by="host")
    own = FRAME[FRAME["host"] == "c"]
    line = np.polyval(np.polyfit(own["u"], own["x"], 1), own["u"])
    assert fits.predict(FRAME)[own.index].tolist() == approx(line)


@pytest.mark.parametrize("n", [1500, 2500])
@pytest.mark.parametrize("family", ["gamma", "weibull", "poisson"])
def test_random_values_follow_the_fit(family, n):
    result = fit(family, draw(family, 50))
    x = result.sample(n, seed=1)
    assert x.equals(result.sample(n, seed=1))
    assert x.dtype.kind == ("i" if family == "poisson" else "f")
    at = result.dist.ppf([0.1, 0.5, 0.9])
    assert [(x <= each).mean() for each in at] == approx(result.dist.cdf(at), abs=0.04)


def test_random_labels():
    drawn = FRAME.mle.categorical("grade", by="host").sample(900, seed=0)["b"]
    shares = FRAME.loc[FRAME["host"] == "b", "grade"].value_counts(normalize=True)
    assert drawn.value_counts(normalize=True).to_dict() == approx(shares.to_dict(), abs=0.05)


@pytest.mark.parametrize(
    "call",
    [
        lambda mle, **by: mle.gamma("x", **by),
        lambda mle, **by: mle.weibull("x", event="seen", **by),
        lambda mle, **by: mle.lognormal("zeros", zero_adjusted=True, **by),
        lambda mle, **by: mle.categorical("grade", **by),
        lambda mle, **by: mle.linear(["u", "grade"], "x", **by),
        lambda mle, **by: mle.poisson_regression("x", "count", **by),
        lambda mle, **by: mle.maximize("x", exponential, {"rate": 1}, **by),
    ],
)
def test_the_test_of_equality_is_the_likelihood_ratio(call):
    apart = [call(rows.mle) for _, rows in FRAME.groupby("host")]
    statistic = 2 * (sum(each.loglik for each in apart) - call(FRAME.mle).loglik)
    df = 2 * (apart[0].aic / 2 + apart[0].loglik)
    expected = {"statistic": statistic, "df": df, "pvalue": stats.chi2.sf(statistic, df)}
    assert call(FRAME.mle, by="host").test_equal().to_dict() == approx(expected)


def test_equality_of_columns_of_accumulated_groups_and_of_ends():
    long = FRAME.assign(y=FRAME["x"][::-1].to_numpy() * 1.1).melt(value_vars=["x", "y"])
    wide = pd.DataFrame({name: rows.to_numpy() for name, rows in long.groupby("variable")["value"]})
    expected = long.mle.weibull("value", by="variable").test_equal().tolist()
    assert wide.mle.weibull(["x", "y"]).test_equal().tolist() == approx(expected)
    state = mlepipe.Accumulator("weibull").update(long["value"], by=long["variable"])
    assert state.fit().test_equal().tolist() == approx(expected)
    # Each end of a uniform adds an exponential drop, so two degrees of freedom.
    x = pd.Series(np.random.default_rng(0).random(200 * 500))
    test = x.mle.uniform(by=x.index // 500).test_equal()
    assert (test["df"], test["statistic"]) == (4 * 199, approx(4 * 199, rel=0.15))


@pytest.mark.parametrize("source", ["parquet", "csv", "dask"])
def test_periods_on_any_source(source, tmp_path):
    frame, hours = (
        FRAME[["ts", "x"]].reset_index(drop=True),
        pd.Grouper(key="ts", freq="2h", label="right"),
    )
    if source == "dask":
        import mlepipe.dask as _  # noqa: F401

        mle = pytest.importorskip("dask.dataframe").from_pandas(frame, npartitions=3).mle
    else:
        getattr(frame, f"to_{source}")(tmp_path / f"rows.{source}", index=False)
        mle = mlepipe.scan(tmp_path / f"rows.{source}")
    fits, expected = mle.normal("x", by=hours), frame.mle.normal("x", by=hours)
    assert fits.mu.to_dict() == approx(expected.mu.to_dict())
    assert fits.sf(frame).tolist() == approx(expected.sf(frame).tolist())
    with pytest.raises(MleError, match="origin="):
        mle.normal("x", by=pd.Grouper(key="ts", freq="7h"))


def test_a_zero_adjusted_dist_has_scipys_methods():
    dist = FRAME.mle.gamma("zeros", zero_adjusted=True).dist
    x = dist.rvs(200_000, random_state=0)
    assert dist.stats("mvsk") == approx(
        (x.mean(), x.var(), stats.skew(x), stats.kurtosis(x)), rel=0.08
    )
    assert dist.entropy() == approx(-dist.logpdf(x).mean(), rel=0.01)
    assert dist.expect(np.cos, ub=3, conditional=True) == approx(np.cos(x[x <= 3]).mean(), abs=0.01)
    assert (dist.pdf(0), dist.support(), dist.interval(0.9)[0]) == (dist.zero, (0, np.inf), 0)
    assert dist.sf(dist.isf(1e-20)) == approx(1e-20, abs=0, rel=1e-6)
    assert np.exp([dist.logcdf(2), dist.logsf(2), dist.logcdf(0)]) == approx(
        [dist.cdf(2), dist.sf(2), dist.zero]
    )


def test_rows_under_a_threshold_have_no_score():
    x = pd.Series(draw("lognormal", 600))
    result = x.mle.generalized_pareto(threshold=4)
    above = (x > 4).mean() * result.dist.sf(9)
    assert result.sf([2, 9]) == approx([np.nan, above], nan_ok=True)
    assert result.quantile(0.95)["observed"].item() == approx(x.quantile(0.95))
