import json
from fractions import Fraction

import mpmath
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from tests.estimation.regression.oracles import assert_exact

NIST = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley"]
NIST += [f"Wampler{i}" for i in range(1, 6)]
LENGTHS = [50, 5000]  # summed in double-double at once, and in plain doubles first


@pytest.mark.parametrize("copies", [1, 2000])
@pytest.mark.parametrize("name", NIST)
def test_nist_to_thirteen_digits(shared, name, copies):
    folder = shared / "reference" / "nist"
    certified = json.loads((folder / "certified.json").read_text())["linear"][name]
    frame = pd.read_csv(folder / f"{name}.csv", dtype=str).map(float)
    frame = frame.iloc[np.tile(np.arange(len(frame)), copies)]
    options = {"intercept": certified["intercept"], "degree": certified["degree"] or 1}
    fit = frame.mle.linear(frame.columns.drop("y"), "y", **options)
    assert_allclose(fit.coef, certified["coef"], rtol=1e-13)
    assert_allclose(fit.r2, certified["r2"], rtol=1e-13)
    if copies == 1:
        assert_allclose(fit.se.iloc[:-1], certified["se"], rtol=1e-13)
        assert_allclose(fit.resid_sd, certified["resid_sd"], rtol=1e-13)


def hard_lines(n):
    random = np.random.default_rng(1)
    x, noise = random.normal(size=(2, n))
    wild, spikes = x.copy(), x.copy()
    wild[0] = 1e12
    spikes[np.arange(9) * (n - 1) // 8] = 1e5  # just where the kernel looks for a shift
    return {
        "offset": (1e9 + x, 5e8 + 3 * x + noise),
        "nearly exact": (x, 1 + 2 * x + 1e-9 * noise),
        "wild first value": (wild, 3 + x + noise),
        "misleading sample": (spikes, 3 + x + noise),
        "trend": (np.arange(n) * 1e3, np.arange(n) * 7.0 + 100 + noise),
        "tiny after zeros": (np.where(spikes == 1e5, 0, x * 1e-200), 3 + x + noise),
        "growing by 1e300": (x * np.logspace(-150, 150, n), 3 + noise),
    }


@pytest.mark.parametrize("n", LENGTHS)
@pytest.mark.parametrize("kind", hard_lines(9))
def test_hard_lines_agree_with_exact_arithmetic(kind, n):
    x, y = hard_lines(n)[kind]
    fit = pd.DataFrame({"x": x, "y": y}).mle.linear("x", "y")
    unit = mpmath.mpf(2) ** int(np.frexp(np.abs(x).max())[1])  # keeps the oracle's matrix regular
    coef = fit.coef * [1, float(unit)]
    scaled = pd.DataFrame({"x": x / float(unit), "y": y}).mle.linear("x", "y")
    assert_exact(scaled, [[1] * n, [value / unit for value in x.tolist()]], y.tolist())
    assert_allclose(coef, scaled.coef, rtol=1e-12)


@pytest.mark.parametrize("n", LENGTHS)
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(("a", "b"), [(1e200, 1e200), (1e-200, 1e-200), (1, 1e200), (1e200, 1)])
def test_extreme_units_only_scale_the_answer(n, intercept, a, b):
    random = np.random.default_rng(2)
    plain = pd.DataFrame({"x": random.uniform(1, 2, n), "y": random.normal(size=n)})
    plain["y"] += 5 + 3 * plain.x
    scaled = plain * [a, b]
    for robust in (False, True):
        base, fit = (
            frame.mle.linear("x", "y", intercept=intercept, robust=robust)
            for frame in (plain, scaled)
        )
        units = [b, b / a, b][1 - intercept :]
        assert_allclose(fit.params, base.params * units, rtol=1e-12)
        assert_allclose(fit.se, base.se * units, rtol=1e-12)
        assert_allclose(fit.predict_interval(scaled), base.predict_interval(plain) * b, rtol=1e-11)
    assert fit.loglik == pytest.approx(base.loglik - n * np.log(b), rel=1e-12)
    moved = base.loglik_at(slope=2) - n * np.log(b)
    assert fit.loglik_at(slope=2 * b / a) == pytest.approx(moved, rel=1e-12)


@pytest.mark.parametrize("n", LENGTHS)
@pytest.mark.parametrize("dtype", ["int64", "uint64", "Int64", "M8[ns]", "datetime64[ns, UTC]"])
def test_timestamps_lose_nothing(n, dtype):
    random = np.random.default_rng(3)
    steps = random.integers(0, 1000, n)  # a double would round these to multiples of 256
    ticks = 1_700_000_000_123_456_789 + steps
    y = 0.5 * steps + random.normal(size=n)
    frame = pd.DataFrame({"t": pd.Series(ticks).astype(dtype), "y": y})
    fit = frame.mle.linear("t", "y")
    per_unit = 10**9 if frame.t.dtype.kind == "M" else 1
    with mpmath.workdps(150):
        times = [mpmath.mpf(tick) / per_unit for tick in ticks.tolist()]
    assert_exact(fit, [[1] * n, times], y.tolist())
    assert_allclose(fit.predict(frame), np.polyval(np.polyfit(steps, y, 1), steps), atol=1e-10)


def test_dates_count_in_seconds_whatever_their_resolution():
    days = pd.date_range("2024-01-01", periods=5)
    y = [0, 86400, 172800, 259200, 345601]
    for t in (days.as_unit("s"), days.as_unit("ns"), days.date, days - days[0], days.to_period()):
        fit = pd.DataFrame({"t": t, "y": y}).mle.linear("t", "y")
        assert fit.slope == pytest.approx(float(1 + Fraction(2, 864000)), rel=1e-15)
        assert "seconds" in fit.notes[0]


def test_a_cubic_in_timestamps():
    random = np.random.default_rng(4)
    t = (1_700_000_000 + random.integers(0, 3600, 40)).tolist()
    y = random.normal(size=40).tolist()
    fit = pd.DataFrame({"t": t, "y": y}).mle.linear("t", "y", degree=3)
    assert_exact(fit, [[value**power for value in t] for power in range(4)], y)


@pytest.mark.parametrize("n", LENGTHS)
def test_nearly_collinear_predictors(n):
    a, b, noise = np.random.default_rng(5).normal(size=(3, n))
    frame = pd.DataFrame({"a": a, "b": a + 1e-8 * b, "y": 1 + a + noise})
    fit = frame.mle.linear(["a", "b"], "y")
    assert_exact(fit, [[1] * n, frame.a.tolist(), frame.b.tolist()], frame.y.tolist())
    assert "nearly collinear" in fit.notes[0]
