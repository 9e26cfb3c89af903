"""A simulated row is censored as the data was, and in a way that ignores its value."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from statsmodels.duration.survfunc import SurvfuncRight

from mlepipe.estimation.ranges import Ranges
from mlepipe.estimation.schemes import Scheme
from tests.estimation.observing import SCHEMES, as_ranges, observe

UNIFORM = stats.uniform()


def scheme_of(rows):
    return Scheme(*as_ranges(rows)[:2], False, np.random.default_rng(0))


def uniform_between(lower, upper, seed):
    return np.random.default_rng(seed).uniform(np.clip(lower, 0, 1), np.clip(upper, 0, 1))


@pytest.mark.parametrize("name", SCHEMES)
def test_every_value_in_a_range_would_get_that_range(name):
    scheme = scheme_of(observe(name, UNIFORM, 80))
    design = np.arange(len(scheme.windows.lower))
    x = uniform_between(*scheme.windows[1:3], seed=1)
    lower, upper = scheme.observed(design, x)
    assert ((lower < x) & (x <= upper)).all()
    other = np.clip(uniform_between(lower, upper, seed=2), np.nextafter(lower, 2), upper)
    assert np.array_equal(scheme.observed(design, other), (lower, upper))


@pytest.mark.parametrize("name", SCHEMES)
def test_rows_are_as_coarse_as_the_datas(name):
    def coarseness(lower, upper):
        width = np.clip(upper, 0, 1) - np.clip(lower, 0, 1)
        return np.mean([width < 1e-12, np.isinf(lower), np.isinf(upper), width], axis=1)

    rows = observe(name, UNIFORM, 3000)
    scheme = scheme_of(rows)
    x = uniform_between(*scheme.windows[1:3], seed=1)
    found = coarseness(*scheme.observed(np.arange(len(x)), x))
    assert found == approx(coarseness(rows["lower"], rows["upper"]), abs=0.035)


def test_censoring_follows_the_reverse_kaplan_meier_from_the_entry_on():
    rows = observe("delayed entry", UNIFORM, 300)
    rows["entry"] = np.where(rows["entry"] > 0.3, 0.3, 0)
    reverse = SurvfuncRight(rows["lower"], np.isinf(rows["upper"]), entry=rows["entry"])
    scheme = scheme_of(rows)
    for entry in (0, 0.3):
        design = np.flatnonzero(scheme.windows.lower == entry)
        limit, _ = scheme.observed(design, np.full(len(design), 5.0))
        later = reverse.surv_times > entry
        expected = reverse.surv_prob[later] / np.append(1, reverse.surv_prob)[later.argmax()]
        assert (limit[:, None] > reverse.surv_times[later]).mean(0) == approx(expected, abs=0.03)


def test_classes_stay_classes_even_if_empty():
    scheme = scheme_of(pd.DataFrame({"lower": [0, 10, 30], "upper": [10, 20, 40]}))
    lower, upper = scheme.observed(np.arange(6), np.array([-1, 10, 11, 25, 35, 99.0]))
    assert lower.tolist() == [-np.inf, 0, 10, 20, 30, 40]
    assert upper.tolist() == [0, 10, 20, 30, 40, np.inf]


def test_top_coded_counts():
    group, weight = np.zeros(3, int), np.array([5.0, 3, 2])
    ranges = Ranges(group, np.array([-1.0, 1, 3]), np.array([0, 2, np.inf]), weight)
    windows = Ranges(group, np.full(3, -1.0), np.full(3, np.inf), weight)
    scheme = Scheme(ranges, windows, True, np.random.default_rng(0))
    lower, upper = scheme.observed(np.arange(6), np.arange(6.0))
    assert lower.tolist() == [-1, 0, 1, 2, 3, 3]
    assert upper.tolist() == [0, 1, 2, 3, np.inf, np.inf]
