import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlepipe.report.digits import PLAIN, SHARES, Estimate, Scale


@pytest.mark.parametrize(
    ("scale", "figures", "text"),
    [
        (PLAIN, (74.00203, 73.99912, 74.00494), "74.0020 (73.9991 to 74.0049)"),
        (PLAIN, (31_329.2, 26_104.9, 38_257.1), "31,300 (26,100 to 38,300)"),
        (PLAIN, (0.5, 0.00031, 12.0), "0.50 (0.00031 to 12.00)"),
        (PLAIN, (0.00012, -0.14, 0.14), "0.00 (-0.14 to 0.14)"),
        (PLAIN, (13.21, 6.33, 397_236.8), "13.2 (6.3 to 397,200)"),
        (PLAIN, (3.0, 2.0, math.inf), "3 (2 to ∞)"),
        (PLAIN, (2.5e-9, 2.1e-9, 3e-9), "2.50e-09 (2.10e-09 to 3.00e-09)"),
        (SHARES, (0.9076, 0.8341, 0.9553), "90.8% (83.4% to 95.5%)"),
        (SHARES, (0.99991, 0.9990, 1 - 1e-9), "99.9910% (99.900% to over 99.9999%)"),
        (Scale(clock="mm:ss"), (248.2, 232.4, 3_605.0), "4:08 (3:52 to 60:05)"),
        (
            Scale(clock="[h]:mm:ss"),
            (90_000.2, 86_399.7, 95_000.0),
            "25:00:00 (24:00:00 to 26:23:20)",
        ),
    ],
)
def test_digits_follow_the_uncertainty(scale, figures, text):
    assert scale.with_interval(Estimate(*figures)) == text


@given(st.floats(-1e9, 1e9), st.floats(1e-4, 1e9))
def test_rounding_costs_less_than_a_twentieth_of_the_interval(value, arm):
    estimate = Estimate(value, value - arm, value + arm)
    shown = [float(PLAIN.text(x, estimate).replace(",", "")) for x in estimate]
    assert shown == pytest.approx(estimate, abs=0.0502 * arm)


@given(st.floats(), st.floats(), st.floats(), st.sampled_from([PLAIN, Scale(clock="mm:ss")]))
def test_any_figures_can_be_shown(value, lower, upper, scale):
    estimate = Estimate(value, lower, upper)
    assert scale.with_interval(estimate)
    assert len(scale.cells(estimate)) == 3
