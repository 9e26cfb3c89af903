"""At extreme shapes and scales, our maximum is never below the one that SciPy finds."""

import numpy as np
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
