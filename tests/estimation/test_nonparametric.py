"""The nonparametric estimate against its special cases elsewhere, and a general optimiser."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import optimize, stats
from statsmodels.duration.survfunc import SurvfuncRight

from mlepipe.estimation.nonparametric import estimate, innermost
from tests.estimation.observing import SCHEMES, as_ranges, observe

LIFE = stats.weibull_min(1.8, scale=3)


@pytest.mark.parametrize("side", [1, -1])
def test_kaplan_meier_and_its_reverse(side):
    rows = observe("right censored", LIFE, 300).round(1)
    x, is_open = rows["lower"].to_numpy(), np.isinf(rows["upper"].to_numpy())
    expected = stats.ecdf(stats.CensoredData.right_censored(x, is_open)).cdf
    if side < 0:  # strictly below, as censoring at a tie is strictly above
        lower = np.where(is_open, -np.inf, -x)
        rows = pd.DataFrame({"lower": lower, "upper": np.where(is_open, -x - 1e-9, -x)})
    steps = estimate(*as_ranges(rows))
    is_point = np.isfinite(steps.high - steps.low)
    assert is_point.sum() == len(set(x[~is_open]))
    found = steps.after if side > 0 else 1 - steps.before
    assert found[is_point] == approx(expected.evaluate(side * steps.high[is_point]), abs=1e-8)


def test_delayed_entry_and_greenwoods_variance():
    rows = observe("delayed entry", LIFE, 200)
    rows.loc[:49, "entry"] = 0
    died = np.isfinite(rows["upper"])
    expected = SurvfuncRight(rows["lower"], died, entry=rows["entry"])
    steps = estimate(*as_ranges(rows))
    assert steps.high[: died.sum()] == approx(expected.surv_times)
    assert steps.after[: died.sum()] == approx(1 - expected.surv_prob, abs=1e-8)
    middle = slice(died.sum() // 2, -5)
    assert steps.variance[: died.sum()][middle] == approx(
        expected.surv_prob_se[middle] ** 2, rel=0.05
    )


def test_right_truncation_is_the_mirror_image():
    rows = observe("right truncated", LIFE, 200)
    rows.loc[:49, "exit"] = 50
    expected = SurvfuncRight(60 - rows["upper"], np.ones(200), entry=60 - rows["exit"])
    assert estimate(*as_ranges(rows)).before[::-1] == approx(expected.surv_prob, abs=1e-8)


def test_current_status_is_an_isotonic_regression():
    rows = observe("current status", LIFE, 500)
    failed = np.isfinite(rows["upper"].to_numpy())
    visit = np.where(failed, rows["upper"], rows["lower"])
    expected = optimize.isotonic_regression(failed[visit.argsort()]).x
    steps = estimate(*as_ranges(rows))
    found = np.append(0, steps.after)[steps.high.searchsorted(np.sort(visit), "right")]
    assert found == approx(expected, abs=1e-6)


ROW = st.tuples(st.lists(st.integers(0, 6), min_size=4, max_size=4).map(sorted), st.integers(1, 4))


@pytest.mark.filterwarnings("ignore:Values in x were outside bounds")  # from the rival, SLSQP
@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(ROW, min_size=1, max_size=12), st.booleans())
def test_no_distribution_on_the_same_points_is_more_likely(drawn, is_truncated):
    rows = pd.DataFrame([ends for ends, _ in drawn], columns=["entry", "lower", "upper", "exit"])
    rows[["entry", "lower"]] -= 1
    rows["weight"] = [weight for _, weight in drawn]
    if not is_truncated:
        rows["entry"], rows["exit"] = -1, 6
    entry, lower, upper, exit, weight = rows.to_numpy().T[..., None]

    def loglik(mass, points):
        seen, seeable = (lower < points) & (points <= upper), (entry < points) & (points <= exit)
        return weight[:, 0] @ np.log((seen @ mass) / (seeable @ mass))

    best = optimize.minimize(
        lambda mass: -loglik(mass, np.arange(7)),
        np.full(7, 1 / 7),
        bounds=[(1e-10, 1)] * 7,
        constraints=optimize.LinearConstraint(np.ones(7), 1, 1),
        tol=1e-12,
    )
    cells = innermost(*as_ranges(rows)).cells
    assert cells.weight.sum() == approx(1) and cells.weight.min() >= 0
    # Under truncation the supremum may lie where a window is empty, and is then only approached.
    assert loglik(cells.weight, cells.upper) >= -best.fun - (0.01 if is_truncated else 1e-7)


def test_groups_do_not_meet_and_weights_are_repeats():
    frames = [observe(scheme, LIFE, 60) for scheme in SCHEMES]
    frames = [frame.assign(weight=frame.index % 3 + 1) for frame in frames]
    frames.insert(3, frames[0][:0])
    together = estimate(*as_ranges(*frames))
    for group, frame in enumerate(frames):
        repeated = frame.loc[frame.index.repeat(frame["weight"])].assign(weight=1)
        alone = estimate(*as_ranges(repeated))
        for found, expected in zip(together.of(group), alone, strict=True):
            assert found == approx(expected, abs=1e-6)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_it_approaches_the_truth_within_its_variance(scheme):
    steps = estimate(*as_ranges(observe(scheme, LIFE, 5000)))
    start, end = LIFE.cdf([steps.lower[0], steps.upper[0]])
    gap = abs((LIFE.cdf(steps.high) - start) / (end - start) - steps.after)
    assert np.median(gap) < 0.025
    assert np.quantile(gap[:-1] / np.sqrt(steps.variance[:-1]), 0.9) < 3


def test_one_early_entrant_who_dies_changes_nothing():
    rows = observe("delayed entry", LIFE, 100).clip(lower=1).query("upper > 1")
    early = pd.DataFrame({"lower": [0.2], "upper": 0.2, "entry": 0.1, "exit": np.inf})
    with_it, without = estimate(*as_ranges(pd.concat([rows, early]))), estimate(*as_ranges(rows))
    assert with_it.lower == 1 and with_it.after == approx(without.after)


def test_it_stops_where_nobody_is_at_risk():
    young = pd.DataFrame({"lower": [1, 2, *[3] * 8], "upper": [1, 2, *[np.inf] * 8], "entry": 0})
    old = pd.DataFrame({"lower": [8, 9], "upper": [8, 9], "entry": 7})
    steps = estimate(*as_ranges(pd.concat([young, old])))
    assert steps.low == approx([1, 2, 3]) and steps.high == approx([1, 2, np.inf])
    assert steps.after == approx([0.1, 0.2, 1])
