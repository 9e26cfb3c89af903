"""Scores that were derived by hand, against differences of the log-density."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from mlepipe.estimation import wide_scores
from tests.examples import draw

RANDOM = np.random.default_rng(0)


def assert_same_score(fit, **changes):
    estimates = getattr(fit, "_estimates", fit)
    model = estimates.model
    params = model.changed(estimates.params, changes)
    params = model.moved(params, RANDOM.normal(0, 0.01, params.shape) * (not changes))
    with np.errstate(all="ignore"):
        expected = model.score_by_differences(params, ~model.held[:, 0])
        found = model.score(params)
    for own, other in zip(found, expected, strict=True):
        assert own == approx(other, rel=1e-6, abs=1e-5)


@pytest.mark.parametrize("family", sorted(wide_scores.TERMS.keys() - {"skewed_lognormal"}))
def test_wide_families(family):
    assert_same_score(pd.Series(draw(family, 400)).mle.fit(family))


def test_the_limit_of_a_johnson():
    model = pd.Series(-draw("gamma", 400)).mle.johnson_su()._estimates.model
    assert_same_score(model.limit_fits(np.array([-np.inf]))[1][1])


@pytest.mark.parametrize("shape", [0.0, 1e-6, -0.02, 0.07])
@pytest.mark.parametrize(("family", "name"), [("generalized_gamma", "q"), ("pearson3", "skew")])
def test_shapes_near_zero(family, name, shape):
    assert_same_score(pd.Series(draw(family, 400)).mle.fit(family), **{name: shape})


@pytest.mark.parametrize("censored", [False, True])
@pytest.mark.parametrize("family", ["lognormal", "weibull", "loglogistic"])
def test_shifted_families(family, censored):
    x = pd.Series(5 + RANDOM.gamma(6, 1, 300))
    event = {"event": RANDOM.random(300) < 0.8} if censored else {}
    assert_same_score(x.mle.fit(family, shifted=True, **event))
