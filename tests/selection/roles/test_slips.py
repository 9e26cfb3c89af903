"""One wrong cell must not hide a column's role, and so let its neighbour pass for plain."""

import numpy as np
import pytest

from tests.selection.roles.conftest import table

HOURS = np.random.default_rng(0).weibull(2, 20).round(3) * 900
FAILED = [1, 0, 1, 1, 0] * 4
COUNTS = [1, 3, 2, 5, 1] * 4
CLASSES = ["under 10", "10-25", "25-50", "50-100", "100-200", "over 200"]


def but(cells, slip):
    return [*cells[:3], slip, *cells[4:]]


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"hours": HOURS, "failed": but(FAILED, 9)}, "also holds 9"),
        ({"hours": HOURS, "F/S": but(["F", "S"] * 10, "lost")}, "also holds lost"),
        ({"pb": HOURS, "pb_cens": but(FAILED, -999)}, "also holds -999"),
        ({"hours": HOURS, "failed": FAILED, "qty": but(COUNTS, 2.5)}, "first is 2.5"),
        ({"loss": CLASSES, "claims": but([38, 41, 27, 15, 9, 3], -1)}, "first is -1"),
        ({"loss": CLASSES, "claims": [38, 41, 27, 15, "<5", "<5"]}, "cells such as <5"),
        ({"claims": COUNTS, "exposure": but(HOURS, -999)}, "first is -999"),
        ({"from": HOURS, "to": but(HOURS + 50, 1)}, "above the upper end"),
        ({"loss": but(HOURS + 500, 20), "deductible": [500] * 20}, "nearly all"),
    ],
)
def test_a_slip_in_a_companion_is_named(fitted, columns, cause):
    record, *_ = fitted(table(**columns)).values()
    assert record["status"] != "fitted"
    assert cause in record["reason"]


def test_a_code_among_the_values_leaves_them_their_companion(fitted):
    hours = fitted(table(hours=but(HOURS, -999), failed=FAILED))["hours"]
    assert (hours["n"], hours["n_censored"]) == (19, 8)
    for code in (-999, 9999):
        record = fitted(table(defective=but(COUNTS, code), inspected=[40, 50] * 10))["defective"]
        assert record["params"] == pytest.approx({"p": (48 - 5) / (900 - 50)})


def test_small_counts_are_no_flag_with_slips(fitted):
    assert fitted(table(hours=HOURS, events=but(FAILED, 2)))["hours"]["status"] == "fitted"
