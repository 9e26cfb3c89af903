import numpy as np
import pandas as pd
import pytest
from scipy import stats

import mlepipe

LIMIT = 0.6


def amounts(rows):
    random = np.random.default_rng(0)
    return random.lognormal(0, 1, rows) * (random.random(rows) > 0.2)


@pytest.mark.parametrize("rows", [400, 40_000])
@pytest.mark.parametrize("way", ["cells", "flag", "groups", "accumulator"])
def test_zeros_that_are_reported_as_such_do_not_swallow_the_nondetects(rows, way):
    x = amounts(rows)
    hidden = (x > 0) & (x < LIMIT)
    frame = pd.DataFrame({"pb": np.where(hidden, LIMIT, x), "nd": hidden, "site": "a"})
    only = {"families": ["zero_adjusted_lognormal"]}
    if way == "cells":
        fit = frame["pb"].astype(object).mask(hidden, f"<{LIMIT}").mle.fit(**only)
    elif way == "flag":
        fit = frame.mle.fit("pb", left_censored="nd", **only)
    elif way == "groups":
        fit = frame.mle.fit("pb", left_censored="nd", by="site", **only)["a"]
    else:
        fit = mlepipe.Accumulator().update(frame["pb"], left_censored=hidden).fit(**only)
    logs = stats.CensoredData(np.log(x[x >= LIMIT]), left=np.full(hidden.sum(), np.log(LIMIT)))
    assert fit.zero == pytest.approx(np.mean(x == 0), rel=1e-7)
    assert [fit.mu, fit.sigma] == pytest.approx(stats.norm.fit(logs), abs=2e-4)
    assert any("taken to be above 0" in note for note in fit.notes)


def test_a_limit_that_only_some_rows_have_hides_their_zeros_too():
    x = amounts(4000)
    hidden = (x < LIMIT) & (np.arange(len(x)) % 2 == 0)
    fit = pd.Series(np.where(hidden, LIMIT, x)).mle.fit(left_censored=hidden)
    assert fit.family == "zero_adjusted_lognormal"
    assert fit.zero == pytest.approx(0.2, abs=0.02)
