"""A fit from one pass against the fit of the rows themselves."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import mlepipe
from mlepipe.estimation import nodes
from mlepipe.estimation.calls import fit_family, likelihood_for
from mlepipe.estimation.fitting import estimate
from mlepipe.sources.frame import FrameSource
from mlepipe.statistics.sketch.points import Points, joined
from mlepipe.statistics.sketch.quadrature import Quadrature

N = 66_000


def with_outliers(x, *outliers):
    return np.append(x, outliers)


HARD = {
    "plain": ("weibull", lambda r: 3 * r.weibull(1.5, N)),
    "narrow": ("weibull", lambda r: 1e9 * r.weibull(2000, N)),
    "narrow and far from 0": ("student_t", lambda r: 1e6 + 1e-2 * r.standard_t(3, N)),
    "far outliers": ("student_t", lambda r: with_outliers(r.standard_t(5, N), 1e12, -1e30)),
    "narrow with an outlier": ("loglogistic", lambda r: with_outliers(r.normal(1e3, 1, N), 1e-9)),
    "sorted": ("gumbel", lambda r: np.sort(r.gumbel(3, 2, N))),
    "drifting": ("logistic", lambda r: r.normal(np.geomspace(1, 1e4, N), 0.1)),
    "300 octaves": ("weibull", lambda r: 2 ** r.uniform(-150, 150, N)),
    "signed": ("gev", lambda r: r.gumbel(-1, 3, N)),
    "ties": ("gumbel", lambda r: r.gumbel(10, 2, N).round(1)),
    "a bounded end": ("gev", lambda r: 5 - r.weibull(4, N)),
    "a dense end": ("gev", lambda r: 5 - r.weibull(1.25, N)),
    "two humps": ("normal_mixture", lambda r: r.normal(r.choice([0, 50], N), r.choice([1, 1], N))),
    "a narrow hump": (
        "normal_mixture",
        lambda r: np.append(r.normal(size=N), r.normal(3, 1e-3, N)),
    ),
    "shifted": ("shifted_weibull", lambda r: 100 + r.weibull(1.3, N)),
}
NEEDS_ROWS = {"a dense end", "a narrow hump"}


def assert_as_on_rows(frame, family, **keywords):
    found = fit_family(FrameSource(frame), "x", family, keywords)
    exact = estimate(likelihood_for(FrameSource(frame), "x", family, keywords))
    with np.errstate(all="ignore"):
        units = exact.model.distribution.units(exact.params)
    assert (
        abs(found.params - exact.params) <= 1e-9 * units + 4 * np.spacing(abs(exact.params))
    ).all()
    assert found.se == approx(exact.se, rel=1e-6, nan_ok=True)
    assert found.loglik == approx(exact.loglik, rel=1e-9)
    assert (found.n, found.missing, found.n_censored) == (exact.n, exact.missing, exact.n_censored)
    return found


@pytest.mark.parametrize("case", HARD)
def test_hard_columns(case):
    family, make = HARD[case]
    found = assert_as_on_rows(pd.DataFrame({"x": make(np.random.default_rng(1))}), family)
    assert found.model.sample.is_sketched or case in NEEDS_ROWS


def observed():
    random = np.random.default_rng(2)
    life, limit = 3 * random.weibull(1.5, (2, N)) + 0.01
    x = pd.Series(np.minimum(life, limit)).mask(random.random(N) < 0.01)
    columns = {"x": x, "seen": life <= limit, "w": random.integers(0, 4, N), "to": np.ceil(x)}
    return pd.DataFrame(columns).assign(entry=x * random.random(N), low=life > limit)


@pytest.mark.parametrize(
    "keywords",
    [
        {"event": "seen", "weights": "w"},
        {"left_censored": "low", "truncated_below": 0.01},
        {"event": "seen", "truncated_below": "entry"},
    ],
    ids=str,
)
def test_censored_and_truncated(keywords):
    assert assert_as_on_rows(observed(), "lognormal", **keywords).model.sample.is_sketched


def test_few_intervals_are_tabulated_and_many_are_read_again():
    frame = observed()
    few = assert_as_on_rows(frame.assign(x=frame["to"] - 1), "weibull", upper="to")
    many = assert_as_on_rows(frame, "weibull", upper="to")
    assert (few.model.sample.is_sketched, many.model.sample.is_sketched) == (True, False)


def test_groups_of_every_scale():
    random = np.random.default_rng(3)
    codes = random.integers(0, 12, N)
    frame = pd.DataFrame({"x": 10.0**codes * random.weibull(1 + codes), "g": codes})
    found = frame.mle.groupby("g").weibull("x")
    for g in (0, 11):
        alone = frame[frame["g"] == g].mle.weibull("x")
        assert found.loc[g, ["shape", "scale"]].tolist() == approx(alone.params.tolist(), rel=1e-9)


def test_any_number_of_threads_gives_the_same_bits(monkeypatch):
    x, found = pd.Series(np.random.default_rng(4).gumbel(size=1_200_000)), []
    for threads in ("1", "3"):
        monkeypatch.setenv("MLEPIPE_THREADS", threads)
        found.append(x.mle.gev().to_frame())
    assert found[0].equals(found[1])


def counted_scan(frame, monkeypatch):
    scan, passes = mlepipe.scan([frame[: N // 2], frame[N // 2 :]]), []
    run = (kind := type(scan.source)).run
    monkeypatch.setattr(kind, "run", lambda *args, **more: passes.append(1) or run(*args, **more))
    return scan, passes


@pytest.mark.parametrize("family", ["weibull", "gev", "auto"])
def test_a_stream_is_read_once(family, monkeypatch):
    frame = pd.DataFrame({"x": 3 * np.random.default_rng(5).weibull(3, N)})
    scan, passes = counted_scan(frame, monkeypatch)
    fit = scan.fit("x", family)
    fit.conf_int(), fit.quantile([0.1, 0.99]), fit.verdict, fit.loglik_at(scale=fit.scale * 1.01)
    assert len(passes) == 1


def test_a_choice_by_group_reads_a_stream_once(monkeypatch):
    random = np.random.default_rng(5)
    frame = pd.DataFrame({"x": random.gamma(3, size=N), "g": random.integers(0, 3, N)})
    frame.loc[::500, "x"] = -999
    scan, passes = counted_scan(frame, monkeypatch)
    found, expected = (each.fit("x", by="g").params for each in (scan, frame.mle))
    assert len(passes) == 1
    pd.testing.assert_frame_equal(found, expected, rtol=1e-9)


def test_loglik_at_far_parameters_reads_the_rows(monkeypatch):
    x = pd.Series(3 * np.random.default_rng(6).weibull(1.5, N))
    found = x.mle.weibull().loglik_at(shape=200.0)
    monkeypatch.setattr(nodes, "_LEAST_ROWS", np.inf)
    assert found == approx(x.mle.weibull().loglik_at(shape=200.0), rel=1e-9)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 1000), st.floats(-1e6, 1e6), st.floats(1e-3, 1e3), st.integers(0, 4))
def test_nodes_keep_the_extremes_and_five_moments(seed, centre, spread, digits):
    z = np.random.default_rng(seed).standard_t(9, 9000).round(digits)
    x = centre + spread * z
    with np.errstate(all="ignore"):
        small = Quadrature((Points(x).filled(1),)).shrunk(1)
    kept = joined(small.main)
    assert (kept.x.min(), kept.x.max()) == (x.min(), x.max())
    for rule in (small.main, small.check or small.main):
        values, weights, *_ = joined(rule)
        for power in range(6):
            expected = (((x - centre) / spread) ** power).mean()
            found = ((values - centre) / spread) ** power @ weights / len(x)
            assert found == approx(expected, rel=1e-6, abs=1e-6)
