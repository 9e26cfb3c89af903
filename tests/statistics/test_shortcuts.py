"""The ways that read a long column once, against plain arithmetic."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlepipe import DataError
from mlepipe.sources.base import Binding
from mlepipe.sources.frame import FrameSource
from mlepipe.sources.median import bracketed_median
from mlepipe.sources.sample import Sample
from mlepipe.statistics.block import Block
from mlepipe.statistics.bracket import Bracket, Pilot
from mlepipe.statistics.compiling import read_only
from mlepipe.statistics.positive import LOGS, RANGE, RECIPROCALS, VALUES
from tests.statistics.test_statistics import HARD, LONG, NOISE, ROW, N, exact_moments

SIZES = np.exp(NOISE[:30_000])
POSITIVE = {name: abs(values[::10]) for name, values in HARD.items() if np.all(values != 0)} | {
    "sorted": np.sort(SIZES),
    "falling": np.sort(SIZES)[::-1].copy(),
    "over 200 decades": SIZES**50,
    "all equal": np.full(5000, 0.1),
    "missing first": np.r_[np.full(3967, np.nan), SIZES],
    "largest mantissas": np.full(5000, 1.414),
    "single precision": SIZES.astype("float32"),
}


def assert_positive_summaries(x):
    block, present = Block(read_only(x)), x[x == x]
    logs, values, reciprocals, ends = found = [
        each.finish(each.reduce(block)) for each in (LOGS, VALUES, RECIPROCALS, RANGE)
    ]
    doubles = present.astype(float)
    assert {(each.n[0], each.missing[0]) for each in found} == {(len(present), (x != x).sum())}
    assert (ends.low, ends.high) == (doubles.min(), doubles.max())
    assert (values.mean[0], values.sd[0]) == pytest.approx(exact_moments(present), rel=1e-13, abs=0)
    mean, sd = exact_moments(1 / doubles)
    assert reciprocals.mean[0] == pytest.approx(mean, rel=2e-15, abs=0)
    assert reciprocals.sd[0] == pytest.approx(sd, rel=1e-10, abs=0)
    each = np.log(doubles)
    tolerance = 1e-15 * abs(each).max(initial=1)
    assert logs.mean[0] == pytest.approx(math.fsum(each) / len(each), abs=tolerance)


@pytest.mark.parametrize("name", POSITIVE)
def test_hard_positive_columns_agree_with_exact_arithmetic(name):
    assert_positive_summaries(POSITIVE[name])


@given(
    st.lists(st.floats(1e-140, 1e140) | st.just(np.nan), max_size=8),
    st.floats(1e-3, 1e3),
    st.integers(1, 700),
)
def test_any_stretches_of_positive_values_agree_with_exact_arithmetic(values, last, length):
    assert_positive_summaries(np.repeat([*values, last], length))


@pytest.mark.parametrize("family", ["gamma", "inverse_gaussian", "pareto"])
@pytest.mark.parametrize("wrong", [0.0, -0.0, -1.0, np.inf])
@pytest.mark.parametrize("row", [0, 29_999])
def test_a_value_that_is_not_positive_is_named(family, wrong, row):
    with pytest.raises(DataError, match=f"at row {row}"):
        pd.Series(np.where(ROW[:30_000] == row, wrong, SIZES)).mle.fit(family)


@pytest.mark.parametrize("dtype", ["float64", "int64", "int8"])
@pytest.mark.parametrize("rate", [0.1, 4, 45, 80])
def test_a_long_table_of_counts_holds_the_same_data(dtype, rate):
    random = np.random.default_rng(1)
    x = random.poisson(rate, N + 3).astype(dtype)
    odd = {"float64": [np.nan, 0.5, 5000], "int64": [5000, 2**32], "int8": []}[dtype]
    x[random.integers(len(x), size=90)] = random.choice([62, 63, 64, -1, *odd], 90)
    table = Block(read_only(x)).tabulated()
    assert len(table.x) < 300
    assert table.dropped == (x != x).sum()
    found = pd.Series(table.weights).groupby(table.x).sum()
    assert found.to_dict() == pd.Series(x).value_counts().to_dict()


MEDIANS = LONG | {
    "odd length": NOISE[1:],
    "offset": 1e9 + NOISE,
    "periodic": ROW % 66 + NOISE / 100,
    "two values, evenly": 1.0 * (ROW % 2),
    "tied just under the median": np.where(NOISE < -0.002, -1, NOISE),
    "tied just over the median": np.where(NOISE > 0.002, 1, NOISE),
    "integers": (1000 * NOISE).astype(int),
}


def median_and_scale(x):
    x = x[x == x]
    return np.median(x), math.fsum(abs(x - np.median(x))) / len(x)


@pytest.mark.parametrize("name", MEDIANS)
def test_a_bracket_gives_the_exact_median_and_distance(name):
    x = MEDIANS[name]
    median, distance = bracketed_median(Sample(FrameSource(pd.Series(x, name="x")), Binding("x")))
    expected = pytest.approx(median_and_scale(x), rel=2e-15, abs=0)
    assert (median[0], distance[0] / (x == x).sum()) == expected


@pytest.mark.parametrize("drawn", [NOISE[:4000] + 1, NOISE[:4000] - 1, 100 * NOISE[:4000], []])
def test_laplace_is_exact_after_a_misleading_pilot(drawn, monkeypatch):
    monkeypatch.setattr(Pilot, "finish", lambda *_: np.array(drawn))
    column = pd.Series(NOISE, name="x")
    assert bracketed_median(Sample(FrameSource(column), Binding("x"))) is None
    assert tuple(column.mle.laplace().params) == pytest.approx(median_and_scale(NOISE), rel=1e-14)


@given(st.lists(st.sampled_from([np.nan, -2, 0, 1, 1.5, 2, 5]), max_size=30), st.integers(1, 200))
def test_a_bracket_accounts_for_every_row(values, repeats):
    x, bracket = np.tile(np.array(values, float), repeats), Bracket(0.0, 2.0, 500)
    found, inside = bracket.finish(bracket.reduce(Block(read_only(x)))), x[(x > 0) & (x < 2)]
    assert (found is None) == (len(inside) > 500)
    if found is not None:
        overhang = np.nansum(abs(x - x.clip(0, 2)))
        assert found[:4] == ((x < 0).sum(), (x <= 0).sum(), (x <= 2).sum(), overhang)
        np.testing.assert_array_equal(found.inside, inside)


@pytest.mark.parametrize("family", ["laplace", "inverse_gaussian"])
def test_any_number_of_threads_gives_the_same_bits(family, monkeypatch):
    column, found = pd.Series(np.random.default_rng(2).wald(2, 5, 2_200_000)), set()
    for threads in "1", "3":
        monkeypatch.setenv("MLEPIPE_THREADS", threads)
        found.add(tuple(column.mle.fit(family).params))
    assert len(found) == 1
