import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mlepipe.statistics.ordering import in_order

VALUES = st.sampled_from([-np.inf, -1.0, -0.0, 0.0, 1e-300, 2.5, np.inf])


@given(st.lists(st.tuples(st.integers(0, 3), VALUES)))
def test_the_order_is_that_of_a_stable_sort(rows):
    groups, values = np.array(rows).reshape(-1, 2).T
    expected = sorted(range(len(rows)), key=rows.__getitem__)
    assert in_order(groups.astype(int), values).tolist() == expected
