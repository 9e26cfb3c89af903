"""The statistics and their kernels, against exact arithmetic and under any cut of the data."""

import math
from fractions import Fraction

import mpmath
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlepipe.sources.base import Binding
from mlepipe.sources.frame import FrameSource
from mlepipe.sources.order import observed_quantiles
from mlepipe.sources.sample import Sample
from mlepipe.statistics import elementary
from mlepipe.statistics.block import Block
from mlepipe.statistics.compiling import read_only
from mlepipe.statistics.extent import EXTENT
from mlepipe.statistics.gamma_functions import remainders
from mlepipe.statistics.levels import LEVELS
from mlepipe.statistics.moments import MOMENTS
from mlepipe.statistics.windows import Within

N = 300_000
NOISE = np.random.default_rng(0).normal(size=N)
ROW = np.arange(N)
HARD = {
    "offset": 1e9 + NOISE,
    "wild first value": np.where(ROW == 0, 1e12, NOISE),
    "wild value at each block's start": np.where(ROW % 2048 == 0, 1e7, NOISE),
    "steep trend": 1e3 * ROW + NOISE,
    "level shift": 1e8 * (ROW > 1000) + NOISE,
    "runs of missing values": np.where(ROW // 5000 % 3 < 2, np.nan, 1e6 + NOISE),
    "zeros first": np.where(ROW < 200_000, 0, 1e-3 * NOISE + 5),
    "huge": 1e200 * (3 + NOISE),
    "tiny": 1e-200 * (3 + NOISE),
    "tiny after zeros": np.where(ROW < 5000, 0, 1e-200 * (3 + NOISE)),
    "huge after ordinary": np.where(ROW < 5000, 1, 1e200 * (3 + NOISE)),
    "near overflow": 1e307 * (3 + NOISE),
    "small negative integers": -(ROW % 7),
    "integers beyond doubles": 2**62 + ROW % 7,
}
numbers = st.floats(-1e300, 1e300).filter(lambda x: x == 0 or abs(x) > 1e-290)
columns = st.lists(numbers | st.just(np.nan) | st.sampled_from([0.0, 1.0, 2.0]), max_size=40)


def exact_moments(values):
    ratios = [value.as_integer_ratio() for value in values.tolist() if value == value]
    unit = max(denominator for _, denominator in ratios)
    whole = [numerator * (unit // denominator) for numerator, denominator in ratios]
    n, total = len(whole), sum(whole)
    root = math.isqrt((n * sum(value * value for value in whole) - total * total) << 200)
    return float(Fraction(total, n * unit)), float(Fraction(root, n * unit << 100))


@pytest.mark.parametrize("name", HARD)
def test_hard_columns_agree_with_exact_arithmetic(name):
    frame = pd.DataFrame({"x": HARD[name], "one": 1})
    exact = pytest.approx(exact_moments(HARD[name]), rel=1e-13, abs=0)
    assert tuple(frame.mle.normal("x").params) == exact
    assert tuple(frame.mle.normal("x", weights="one").params) == exact
    grouped = frame.mle.groupby("one").normal("x").loc[1, ["mu", "sigma"]]
    assert tuple(grouped) == pytest.approx(exact.expected, rel=1e-11, abs=0)


def reduced(statistic, values, grouped=False):
    codes = read_only(np.zeros(len(values), np.int64)) if grouped else None
    return statistic.reduce(Block(read_only(np.array(values, float)), codes=codes))


@given(columns, columns, st.booleans())
def test_any_cut_merges_to_the_whole(first, second, grouped):
    def merged(statistic):
        parts = (reduced(statistic, part, grouped) for part in (first, second))
        return statistic.finish(statistic.merge(*parts))

    values = np.array(first + second, float)
    present = values[~np.isnan(values)]
    moments, extent, levels = merged(MOMENTS), merged(EXTENT), merged(LEVELS)
    for summary in (moments, extent, levels):
        assert (summary.n, summary.missing) == (len(present), len(values) - len(present))
    if len(present):
        mean, sd = exact_moments(present)
        assert moments.sd[0] == pytest.approx(sd, rel=1e-12, abs=0)
        assert moments.mean[0] == pytest.approx(mean, rel=1e-14, abs=1e-14 * sd)
        assert (extent.low, extent.high) == (present.min(), present.max())
        assert (extent.zeros, extent.fractional) == ((present == 0).sum(), (present % 1 > 0).sum())
        assert levels.counts == pd.Series(present).value_counts().to_dict()


@pytest.mark.parametrize("cut", range(5))
def test_no_cancellation_across_chunks(cut):
    values = 1e9 + np.array([1, 2, 3, 6])
    state = MOMENTS.merge(reduced(MOMENTS, values[:cut]), reduced(MOMENTS, values[cut:]))
    assert MOMENTS.finish(state).sd[0] ** 2 == pytest.approx(3.5, rel=1e-15)


@given(st.lists(st.tuples(numbers, st.integers(1, 5), st.integers(0, 2)), min_size=1, max_size=60))
def test_selected_quantiles_are_exact(rows):
    frame = pd.DataFrame(rows, columns=["x", "w", "g"])
    sample = Sample(FrameSource(frame, frame["g"].to_numpy(), 3), Binding("x", "w"))
    q = [0, 0.3, 0.5, 0.99, 1]
    with np.errstate(all="ignore"):
        found = observed_quantiles(sample, q, np.ones(3, bool))
    for key, group in frame.groupby("g"):
        values = np.repeat(group["x"], group["w"])
        tolerance = 1e-15 * values.abs().max()
        np.testing.assert_allclose(found[:, key], np.quantile(values, q), 1e-14, tolerance)


LONG = {
    "smooth": NOISE,
    "ties": np.round(2 * NOISE),
    "sorted": np.sort(NOISE),
    "over many decades": np.exp(40 * NOISE),
    "gaps": np.where(ROW % 3 == 0, np.nan, NOISE),
}


@pytest.mark.parametrize("groups", [1, 7, 2000])
@pytest.mark.parametrize("name", LONG)
def test_quantiles_of_more_rows_than_are_sorted_at_once(name, groups):
    frame = pd.DataFrame({"x": LONG[name], "w": ROW % 5 % 3, "g": ROW // 11 % groups})
    codes = None if groups == 1 else frame["g"].replace(groups - 1, -1).to_numpy()
    sample = Sample(FrameSource(frame, codes, groups), Binding("x", "w"))
    q = [0, 0.05, 0.5, 0.501, 1]
    found = observed_quantiles(sample, q, np.ones(groups, bool))
    expected = frame.loc[frame.index.repeat(frame["w"])].groupby("g")["x"].quantile(q).unstack()
    np.testing.assert_allclose(found.T, expected, rtol=1e-12, atol=1e-15)


def test_rows_of_no_weight_are_not_held_for_a_quantile():
    block = Block(read_only(NOISE), read_only(1.0 * (ROW < 5)))
    held = Within(np.array([[-9.0]]), np.array([[9.0]])).reduce(block)
    assert sum(len(values) for _, values, _ in held) == 5


@given(
    st.lists(st.sampled_from([np.nan, -3.0, 0.5, 40.0, 5000.0, np.inf]), max_size=200),
    st.integers(0, 3),
    st.sampled_from([None, 1, 3, 50]),
    st.booleans(),
)
def test_a_table_of_counts_holds_the_same_data(odd, spare, groups, weighted):
    random = np.random.default_rng(len(odd))
    x = random.permutation(np.r_[random.poisson(2, 2000 + spare), odd])
    weights = read_only(1.0 * random.integers(0, 4, len(x))) if weighted else None
    codes = groups and read_only(random.integers(-1, groups, len(x)).astype(np.int8))
    block = Block(read_only(x), weights, codes=codes, n_groups=groups or 1)
    table = block.tabulated()
    assert len(odd) > 100 or np.inf in odd or table.x.size < len(x) / 2

    def tally(block):
        weights = 1.0 if block.weights is None else block.weights
        rows = pd.DataFrame({"g": block.groups, "x": block.x, "w": weights})
        return rows[rows["w"] > 0].groupby(["g", "x"])["w"].sum().to_dict()

    assert tally(table) == tally(block)
    missing = np.bincount(block.groups[np.isnan(x)], minlength=block.n_groups)
    np.testing.assert_array_equal(EXTENT.finish(EXTENT.reduce(table)).missing, missing)


def test_a_rare_long_number_among_counts_keeps_its_digits():
    fit = pd.Series([1, 2] * 1000 + [2**60 + 1]).mle.categorical()
    assert list(fit.params.index) == ["p[1]", "p[2]", f"p[{2**60 + 1}]"]


@pytest.mark.parametrize("dtype", ["Int64", "UInt64"])
@pytest.mark.parametrize("offset", [-(2**51) - 2, -(2**51), -9, 0, 2**51 - 8, 2**51 - 2, 2**62])
def test_integers_with_gaps_are_exact_at_any_size(dtype, offset):
    start = abs(offset) if dtype == "UInt64" else offset
    fit = pd.Series([start, None, start + 2, start + 4], dtype=dtype).mle.normal()
    assert (fit.n, fit.n_missing, fit.mu) == (3, 1, float(start + 2))
    assert fit.sigma == pytest.approx(math.sqrt(8 / 3), rel=1e-15)


def test_elementary_functions_are_within_two_units_in_the_last_place():
    random = np.random.default_rng(0)
    small = np.concatenate([random.uniform(-700, 700, 5000), random.normal(0, 1e-3, 5000)])
    positive = np.concatenate([np.exp(random.uniform(-744, 709, 5000)), 1 + small[5000:]])
    for name, values in [
        ("exp", small),
        ("log", positive),
        ("log1p", np.r_[positive, small[5000:]]),
    ]:
        expected = [float(getattr(mpmath, name)(value)) for value in values.tolist()]
        np.testing.assert_array_max_ulp(getattr(elementary, name)(values), np.array(expected), 2)
    edges = np.array([np.nan, np.inf, -np.inf, 0.0])
    np.testing.assert_array_equal(elementary.exp(edges), [np.nan, np.inf, 0, 1])
    np.testing.assert_array_equal(elementary.log(edges), [np.nan, np.inf, -np.inf, -np.inf])


@pytest.mark.parametrize("k", [1e-8, 0.3, 1.0, 9.99, 10.0, 250.0, 1e12])
def test_gamma_remainders(k):
    with mpmath.workdps(60):
        x = mpmath.mpf(k)
        stirling = (
            mpmath.loggamma(x) - (x - 0.5) * mpmath.log(x) + x - mpmath.log(2 * mpmath.pi) / 2
        )
        exact = [stirling, mpmath.log(x) - mpmath.digamma(x), 1 / x - mpmath.polygamma(1, x)]
    np.testing.assert_allclose(np.ravel(remainders(k)), np.array(exact, float), rtol=1e-12)
