"""The formulas to paste for mixtures and shifted families."""

import numpy as np
import pytest
from scipy import stats

from mlepipe.distributions.families import distribution_named
from mlepipe.report.formulas import CDF, DRAW, formulas
from tests.excel_rules import calculate


def mixed(*parts):
    return lambda x: sum(share * part.cdf(x) for share, part in parts)


CASES = [
    ("shifted_weibull", (1.6, 7, -3), stats.weibull_min(1.6, -3, 7).cdf),
    ("shifted_lognormal", (1, 0.5, 4), stats.lognorm(0.5, 4, np.e).cdf),
    ("shifted_exponential", (0.5, 2), stats.expon(2, 2).cdf),
    (
        "normal_mixture",
        (0.3, -2, 1, 0.7, 6, 2),
        mixed((0.3, stats.norm(-2, 1)), (0.7, stats.norm(6, 2))),
    ),
    ("poisson_mixture", (0.6, 1, 0.4, 9), mixed((0.6, stats.poisson(1)), (0.4, stats.poisson(9)))),
    (
        "zero_adjusted_gamma_mixture",
        (0.2, 0.5, 2, 1, 0.5, 9, 1),
        mixed((0.2, stats.randint(0, 1)), (0.4, stats.gamma(2)), (0.4, stats.gamma(9))),
    ),
]


@pytest.mark.parametrize(("name", "params", "cdf"), CASES, ids=[case[0] for case in CASES])
def test_the_probability_and_the_draw(name, params, cdf):
    pasted = formulas(distribution_named(name), list(map(float, params)))
    places = [-1e20, -3, -1, 0, 0.5, 2, 4, 5.5, 8, 12, 1e20]
    assert [calculate(pasted[CDF], x) for x in places] == pytest.approx(list(map(cdf, places)))
    random = np.random.default_rng(0).random
    drawn = np.array([calculate(pasted[DRAW], rand=random) for _ in range(600)])
    assert [np.mean(drawn <= x) for x in places] == pytest.approx(list(map(cdf, places)), abs=0.07)


def test_a_component_without_a_draw_leaves_the_probability():
    assert list(formulas(distribution_named("inverse_gaussian_mixture"), [0.5, 1, 2] * 2)) == [CDF]
