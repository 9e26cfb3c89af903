from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

from mlepipe.statistics.block import Block
from mlepipe.statistics.gamma_functions import remainders
from mlepipe.statistics.repeats import without_repeats


def totals(block):
    found = Counter()
    for *row, weight in zip(block.groups, block.lower, block.upper, block.weights, strict=True):
        found[tuple(row)] += weight
    return found


@given(st.integers(0, 1000), st.integers(1, 4), st.integers(1, 12))
def test_each_range_of_each_group_keeps_its_weight(seed, n_groups, limits):
    random = np.random.default_rng(seed)
    lower, weights = 1.0 * random.integers(limits, size=600), -1.0 * random.integers(1, 5, 600)
    codes = random.integers(-1, n_groups - 1, 600)  # -1 is the last group
    rows = Block(lower, weights, codes=codes, n_groups=n_groups)
    rows.lower, rows.upper = lower, lower + random.integers(1, 3, 600)
    pooled = without_repeats(rows)
    assert totals(pooled) == totals(rows)
    assert len(pooled.x) == len(totals(rows))


def test_shapes_that_recur_get_their_own_remainders():
    random = np.random.default_rng(0)
    k = random.choice(random.uniform(0.1, 30, 9000), 40_000)
    assert remainders(k).gap == pytest.approx(np.log(k) - special.digamma(k), rel=1e-12)
