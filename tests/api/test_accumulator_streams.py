"""Streams long enough to be condensed, against exact passes over all their rows."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mlepipe import Accumulator, DataError, FitError
from mlepipe.estimation.calls import likelihood_for
from mlepipe.estimation.fitting import estimate
from mlepipe.results.distribution_fit import DistributionFit
from mlepipe.sources.frame import FrameSource
from tests.sources.data import assert_same, chunks

N = 120_000


def exact(rows, family, **keywords):
    return DistributionFit(estimate(likelihood_for(FrameSource(rows), "x", family, keywords)))


def streamed(rows, family, size, **roles):
    total = Accumulator(family)
    for piece in chunks(rows, size):
        total.update(piece["x"], **{role: piece[name] for role, name in roles.items()})
    text = total.to_json()
    assert len(text) < 2_000_000
    return Accumulator.from_json(text)


def assert_close(fit, expected, errors=1e-6):
    assert (fit.n, fit.n_censored) == (expected.n, expected.n_censored)
    room = errors * expected.se + 4 * np.spacing(abs(expected.params))
    assert (abs(fit.params - expected.params) <= room).all()
    assert fit.loglik == pytest.approx(expected.loglik, rel=1e-9, abs=errors)


STREAMS = {
    "sorted": ("weibull", lambda r: np.sort(r.weibull(1.5, N))),
    "reversed": ("gumbel", lambda r: -np.sort(r.normal(size=N))),
    "drifting": ("loglogistic", lambda r: r.weibull(3, N) * np.geomspace(1, 1e6, N)),
    "narrow": ("student_t", lambda r: 1e6 + r.standard_t(3, N)),
    "narrow and drifting": ("logistic", lambda r: 1e7 + r.normal(size=N) + np.linspace(0, 30, N)),
    "steep": ("weibull", lambda r: 5e4 * r.weibull(2000, N)),
    "outliers": ("student_t", lambda r: r.normal(size=N) * np.where(r.random(N) < 1e-3, 1e9, 1)),
    "300 octaves": ("weibull", lambda r: 2 ** r.uniform(-150, 150, N)),
    "ties": ("gev", lambda r: np.round(r.gumbel(30, 4, N), 1)),
    "counts": ("negative_binomial", lambda r: r.negative_binomial(3, 1e-4, N)),
}


@pytest.mark.parametrize("name", STREAMS)
def test_hard_streams(name):
    family, draw = STREAMS[name]
    rows = pd.DataFrame({"x": draw(np.random.default_rng(0))})
    expected = exact(rows, family)
    for size in (3000, 50_000):
        assert_close(streamed(rows, family, size).fit(), expected)


def test_many_tiny_batches():
    rng = np.random.default_rng(1)
    rows = pd.DataFrame({"x": rng.weibull(2, 80_400)})
    total = Accumulator("weibull")
    for piece in (*chunks(rows["x"][:79_800], 8000), *chunks(rows["x"][79_800:], 2)):
        total.update(piece)
    assert len(total.to_json()) < 1_000_000
    assert_close(total.fit(), exact(rows, "weibull"))


@pytest.fixture(scope="module")
def lives():
    rng = np.random.default_rng(2)
    life, entry = 100 * rng.weibull(1.7, N), rng.uniform(-20, 60, N).clip(0)
    end = entry + rng.uniform(1, 200, N)
    rows = pd.DataFrame({"x": np.minimum(life, end), "seen": life <= end, "entry": entry})
    return rows[life > entry]


@pytest.fixture(scope="module")
def sites(lives):
    each = (streamed(piece, "weibull", N, event="seen") for piece in chunks(lives, 30_000))
    return list(each), exact(lives, "weibull", event="seen")


@settings(max_examples=6)
@given(st.permutations(range(4)))
def test_any_order_of_merging(sites, order):
    parts, expected = sites
    a, b, c, d = (parts[place] for place in order)
    assert_close(((a + b) + (c + d)).fit(), expected)


def test_questions_need_no_rows(lives):
    roles = {"event": "seen", "truncated_below": "entry"}
    fit, expected = streamed(lives, "auto", 30_000, **roles).fit(), exact(lives, "weibull", **roles)
    assert fit.family == "weibull" and fit.verdict == "fits well"
    assert_close(fit, expected)
    pd.testing.assert_frame_equal(fit.conf_int(), expected.conf_int(), rtol=1e-7)
    b10 = (each.quantile(0.1).drop(columns="observed") for each in (fit, expected))
    pd.testing.assert_frame_equal(*b10, rtol=1e-7)
    assert fit.loglik_at(shape=5) == pytest.approx(expected.loglik_at(shape=5), rel=1e-9)


def test_the_verdict_can_fail_under_delayed_entry(lives):
    humps = lives.assign(x=np.where(lives.index % 2, lives["x"], lives["x"] + 900))
    assert (
        streamed(humps, "weibull", 30_000, truncated_below="entry").fit().verdict == "fits poorly"
    )


@pytest.mark.parametrize(
    "family, options, draw",
    [
        ("weibull", {"shifted": True}, lambda r: 100 + 20 * r.weibull(1.3, N)),
        ("gev", {}, lambda r: -r.weibull(1.5, N)),
        ("normal", {"components": 2}, lambda r: r.normal(0, 0.02 + 9 * (r.random(N) < 0.8)) + 70),
    ],
    ids=["shift", "bounded tail", "narrow hump"],
)
def test_likelihoods_that_vary_quickly_somewhere(family, options, draw):
    rows = pd.DataFrame({"x": draw(np.random.default_rng(7))})
    total = sum(Accumulator(family, **options).update(piece) for piece in chunks(rows["x"], 45_000))
    assert_close(total.fit(), rows.mle.fit("x", family, **options), 1e-3)


@pytest.mark.parametrize("roles", [{}, {"event": "seen", "by": "host"}], ids=["plain", "censored"])
def test_a_threshold_counts_the_rows_below_it(roles):
    rng = np.random.default_rng(11)
    x = np.where(rng.random(N) < 0.01, np.nan, 10 * rng.pareto(5, N) - 1)
    rows = pd.DataFrame({"x": x.clip(max=30), "seen": ~(x > 30), "host": rng.integers(2, size=N)})
    total = sum(
        Accumulator("generalized_pareto", threshold=0.5).update(
            piece["x"], **{role: piece[name] for role, name in roles.items()}
        )
        for piece in (rows[:1], *chunks(rows[1:], 50_000))
    )
    found = Accumulator.from_json(total.to_json()).fit()
    expected = rows.mle.generalized_pareto("x", threshold=0.5, **roles)
    assert_same(found, expected)
    levels = [fit.return_level(1000) for fit in (found, expected)]
    pd.testing.assert_frame_equal(*levels, rtol=1e-6)
    with pytest.raises(DataError, match="needs the rows"):
        Accumulator("auto").update(x).fit("generalized_pareto", threshold=0.5)


def test_a_shift_in_each_group():
    rng = np.random.default_rng(8)
    rows = pd.DataFrame({"host": rng.integers(8, size=N)})
    rows["x"] = 50 * rows["host"] + 20 * rng.weibull(1.5, N)
    found = Accumulator("weibull", shifted=True).update(rows["x"], by=rows["host"]).fit()
    expected = rows.mle.weibull("x", shifted=True, by="host")
    assert (abs(found.params - expected.params) < 1e-3 * expected.se).all(axis=None)


def test_the_number_of_components_is_chosen_at_the_end():
    x = np.random.default_rng(9).normal([0, 9], size=(60, 2)).T
    total = Accumulator("normal", components="auto").update(x[0]).update(x[1])
    assert_same(total.fit(), pd.Series(x.ravel()).mle.normal(components="auto"))


def test_missing_value_codes_are_left_out_of_each_group():
    rng = np.random.default_rng(10)
    rows = pd.DataFrame({"x": rng.gamma(2, 3, 300), "host": rng.integers(3, size=300)})
    rows.loc[::40, "x"] = -999
    found = Accumulator("auto").update(rows["x"], by=rows["host"]).fit()
    assert_same(found.to_frame(), rows.mle.groupby("host").fit("x"))


def test_the_bound_holds_with_every_series_at_full_range():
    rng = np.random.default_rng(3)
    x, side = 2 ** rng.uniform(-500, 500, N), rng.integers(0, 3, N)
    entry = np.where(side == 2, -np.inf, x / 3)
    rows = pd.DataFrame({"x": x, "seen": side != 1, "low": side == 2, "entry": entry})
    roles = {"event": "seen", "left_censored": "low", "truncated_below": "entry"}
    total = streamed(rows, "lognormal", 40_000, **roles)
    assert total.n == N


def test_a_fit_that_the_sketch_cannot_vouch_for_is_refused():
    x = np.random.default_rng(4).lognormal(size=N)
    with pytest.raises(FitError, match="varies too quickly"):
        Accumulator("student_t", scale=1e-5, df=1).update(x).fit()


def test_too_many_ranges_lose_nothing():
    x = np.random.default_rng(5).random(6000) + 1
    total = Accumulator("weibull").update(x[:3000], upper=x[:3000] * 1.1)
    with pytest.raises(DataError, match="4,096 different ranges"):
        total.update(x[3000:], upper=x[3000:] * 1.1)
    assert total.n == 3000


def test_a_peak_on_a_single_value_is_never_condensed():
    x = np.random.default_rng(12).triangular(0, 1, 3, N)
    total = Accumulator("triangular").update(x[:70_000])
    with pytest.raises(DataError, match="lies on one of them"):
        total.update(x[70_000:])
    assert total.update(x[70_000:75_000]).n == 75_000


def test_many_steep_groups():
    rng, size = np.random.default_rng(6), 300
    rows = pd.DataFrame({"host": rng.integers(size, size=800_000)})
    rows["x"] = (1 + rows["host"]) * rng.weibull(20, len(rows))
    total = Accumulator("weibull")
    for piece in (rows[:300_000], *chunks(rows[300_000:], 25_000)):
        total.update(piece["x"], by=piece["host"])
    assert len(total.to_json()) < 2_000_000 + 60_000 * size
    found, expected = total.fit().to_frame(), rows.mle.groupby("host").weibull("x")
    assert (abs(found["shape"] - expected["shape"]) < 1e-4 * expected["shape_se"]).all()


@pytest.mark.parametrize(
    "change",
    [
        lambda sketch: sketch["rows"]["both"].update(n=2),
        lambda sketch: sketch["rows"]["both"].update(x={"float64": "not base64"}),
        lambda sketch: sketch["rows"]["both"].update(groups={"uint8": "AAAH"}),
        lambda sketch: sketch["rows"]["both"].update(series={"uint8": "AAAH"}),
        lambda sketch: sketch["extent"].update(n=4),
        lambda sketch: sketch.pop("windows"),
    ],
)
def test_a_damaged_sketch(change):
    document = json.loads(Accumulator("weibull").update([1.5, 2.0, 4.0]).to_json())
    change(document["sketch"])
    with pytest.raises(DataError, match="not the JSON"):
        Accumulator.from_json(json.dumps(document))


# Written by release 0.4. Never regenerate it: users hold files like these.
VERSION_2 = (Path(__file__).parent / "accumulators-v2.jsonl").read_text("utf-8").splitlines()


@pytest.mark.parametrize("line", VERSION_2, ids=range(len(VERSION_2)))
def test_version_2_still_opens(line):
    sample = json.loads(line)
    stored, rows = sample["accumulator"], pd.DataFrame(sample["rows"])
    roles = {role: role for role in (*stored["per_row"], "by") if role in rows}
    total = pickle.loads(pickle.dumps(Accumulator.from_json(json.dumps(stored))))
    total.update(rows["x"], **{role: rows[role] for role in roles})
    expected = pd.concat([rows] * (sample["times"] + 1)).mle
    found = total.fit().to_frame()
    expected = expected.fit("x", stored["family"], **stored["options"], **roles).to_frame()
    pd.testing.assert_frame_equal(found, expected, rtol=1e-7)
