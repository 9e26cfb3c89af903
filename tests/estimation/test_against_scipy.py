"""At extreme shapes and scales, our maximum is never below the one that SciPy finds."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.examples import fit

AT_ZERO = {"floc": 0}
CASES = {
    "weibull": (stats.weibull_min, [(0.05,), (1.0,), (400,)], AT_ZERO),
    "gamma": (stats.gamma, [(0.03,), (2.0,), (1e6,)], AT_ZERO),
    "loglogistic": (stats.fisk, [(0.1,), (200,)], AT_ZERO),
    "inverse_gaussian": (stats.invgauss, [(1e-6,), (500,)], AT_ZERO),
    "pareto": (stats.pareto, [(0.1,), (300,)], AT_ZERO),
    "lognormal": (stats.lognorm, [(1e-5,), (20,)], AT_ZERO),
    "beta": (stats.beta, [(0.05, 3), (1e5, 2e5), (2, 1e6)], {"floc": 0, "fscale": 1}),
    "gumbel": (stats.gumbel_r, [()], {}),
    "logistic": (stats.logistic, [()], {}),
    "laplace": (stats.laplace, [()], {}),
    "student_t": (stats.t, [(0.5,), (3,), (80,)], {}),
    "gev": (stats.genextreme, [(-1.5,), (0.0,), (0.6,)], {}),
}


@pytest.mark.filterwarnings("ignore::RuntimeWarning:scipy")
@pytest.mark.parametrize("family", CASES)
def test_never_less_likely_than_scipy(family):
    dist, shapes, fixed = CASES[family]
    random = np.random.default_rng(0)
    for shape in shapes:
        standard = dist.rvs(*shape, size=150, random_state=random)
        # SciPy starts from the truth, in standard units, where it is at its best.
        theirs = dist.logpdf(standard, *dist.fit(standard, *shape, **fixed)).sum()
        for unit in [1] if family == "beta" else [1e-9, 1e9]:
            ours = fit(family, standard * unit).loglik + 150 * np.log(unit)
            assert ours >= theirs - 1e-6, (shape, unit)


@pytest.mark.parametrize("seed", range(4))
def test_a_truncated_laplace_rests_on_the_best_of_all_its_values(seed):
    x = np.random.default_rng(seed).laplace(0, 1, 600)
    x = x[x > -0.5]
    loc, scale = x[:, None], np.geomspace(0.6, 1.6, 400)
    heights = -abs(x - loc).sum(axis=1, keepdims=True) / scale - len(x) * np.log(2 * scale)
    heights -= len(x) * stats.laplace.logsf(-0.5, loc, scale)
    assert pd.Series(x).mle.laplace(truncated_below=-0.5).loglik > heights.max() - 1e-9


def test_a_t_of_six_values_finds_its_maximum_on_a_close_few():
    rows = np.random.default_rng(3).standard_t(3, (300, 6))
    frame = pd.DataFrame({"x": rows.ravel(), "sample": np.arange(300).repeat(6)})
    held = [frame.mle.student_t("x", by="sample", df=df).loglik for df in (1, 2, 5)]
    assert (frame.mle.student_t("x", by="sample").loglik > np.max(held, axis=0) - 1e-9).all()
