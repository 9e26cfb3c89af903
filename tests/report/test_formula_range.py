"""The formulas to paste over the whole real line, for ordinary and for extreme parameters."""

import functools
import math
import re
from pathlib import Path

import mpmath
import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import mlepipe
from mlepipe.distributions.families import distribution_named
from mlepipe.report.formulas import CDF, DRAW, formulas
from tests.examples import EXAMPLES, TRIALS, options
from tests.excel_rules import ExcelError, calculate
from tests.report.test_formulas import SHARES, as_saved
from tests.xlsx.inspection import libreoffice, needs_libreoffice, rows


def unless_nearly_normal(name, *params):
    """There SciPy's incomplete gamma is cut off early. Ours is held against mpmath elsewhere."""
    is_near = 0 < abs(params[2]) < 1e-3
    return (distribution_named(name).own_frozen if is_near else EXAMPLES[name][1])(*params)


PLACES = [(-2, 3), (1e6, 0.25), (0, 1e-200), (0, 1e200)]
SCALES = [(1.6, 7), (0.05, 1e-9), (2000, 74), (3, 1e200)]
PEAKS = [(-3, 1, 8), (2, 2, 7), (2, 7, 7), (-1e200, 0, 1e200)]
# For each family, SciPy's distribution and the parameters to try.
CASES = {
    "bernoulli": (stats.bernoulli, [(0.3,), (0,), (1,)]),
    "binomial": (lambda p: stats.binom(TRIALS, p), [(0.3,), (1e-9,), (0,), (1,)]),
    "poisson": (stats.poisson, [(4,), (1e-6,), (0,), (3e4,)]),
    "geometric": (lambda p: stats.nbinom(1, p), [(0.2,), (0.999,), (1,), (2e-6,), (1e-12,)]),
    "negative_binomial": (
        lambda mu, size: (
            stats.nbinom(size, size / (size + mu)) if size < 1e9 else stats.poisson(mu)
        ),
        [(4, 1.7), (3, 500.5), (1e5, 0.05), (4, 1e12), (4, math.inf)],
    ),
    "zero_inflated_poisson": (
        lambda zero, rate: WithZeros(zero, stats.poisson(rate)),
        [(0.3, 5), (0, 2)],
    ),
    "uniform": (lambda a, b: stats.uniform(a, b - a), [(-3, 8), (1e-9, 2e-9), (-1e200, 1e200)]),
    "normal": (stats.norm, PLACES),
    "laplace": (stats.laplace, PLACES),
    "logistic": (stats.logistic, PLACES),
    "gumbel": (stats.gumbel_r, PLACES),
    "student_t": (
        stats.t,
        [(3.5, *place) for place in PLACES] + [(df, -2, 3) for df in (0.2, 1e6, math.inf)],
    ),
    "gev": (
        lambda loc, scale, shape: stats.genextreme(-shape, loc, scale),
        [(*place, 0.2) for place in PLACES]
        + [(-2, 3, s) for s in (-0.9, -0.01, 0, 1e-13, 1e-6, 3)],
    ),
    "exponential": (lambda rate: stats.expon(scale=1 / rate), [(2,), (1e-200,), (1e200,)]),
    "lognormal": (
        lambda mu, sigma: stats.lognorm(sigma, scale=math.exp(mu)),
        [(-1, 0.6), (4, 1e-4), (0, 30)],
    ),
    "gamma": (lambda shape, scale: stats.gamma(shape, scale=scale), SCALES),
    "weibull": (lambda shape, scale: stats.weibull_min(shape, scale=scale), SCALES),
    "loglogistic": (lambda shape, scale: LogLogistic(shape, scale), SCALES),
    "pareto": (lambda shape, scale: stats.pareto(shape, scale=scale), SCALES),
    "inverse_gaussian": (
        lambda mu, shape: InverseGaussian(mu, shape),
        [(3, 5), (1e3, 1e-3), (1, 100), (1, 101), (1, 360), (74, 4e9), (1e-100, 1e-97)],
    ),
    "beta": (stats.beta, [(2, 5), (0.1, 0.3), (4e4, 1e4)]),
    "gumbel_min": (stats.gumbel_l, PLACES),
    "beta_binomial": (EXAMPLES["beta_binomial"][1], [(1.2, 2), (0.01, 300), (900, 1)]),
    "burr": (lambda *params: Burr(*params), [(3, 0.8, 2), (0.5, 4e3, 1e-9), (900, 0.001, 1e200)]),
    "generalized_gamma": (
        functools.partial(unless_nearly_normal, "generalized_gamma"),
        [(1, 0.6, q) for q in (0.5, -0.02, 2e-3, -3e-4, -1.5)] + [(-9, 0.01, 30)],
    ),
    "generalized_pareto": (
        lambda scale, shape: stats.genpareto(shape, scale=scale),
        [(2, 0.4), (1e-200, -0.9), (1e200, 0), (2, 1e-6), (2, 3)],
    ),
    "johnson_su": (EXAMPLES["johnson_su"][1], [(*place, -0.5, 0.9) for place in PLACES]),
    "log_pearson3": (EXAMPLES["log_pearson3"][1], [(2, 0.3, -0.5), (-9, 2, 0), (1, 0.01, 1.5)]),
    "pearson3": (
        functools.partial(unless_nearly_normal, "pearson3"),
        [(*place, 0.7) for place in PLACES] + [(-2, 3, s) for s in (-1.9, 0, 6e-4, -0.01)],
    ),
    "skew_normal": (
        lambda m, s, k: stats.skewnorm(k, m, s) if k < math.inf else stats.halfnorm(m, s),
        [(*place, 2.5) for place in PLACES] + [(-2, 3, s) for s in (0, 1, -0.4, -40, math.inf)],
    ),
    "pert": (EXAMPLES["pert"][1], PEAKS),
    "triangular": (EXAMPLES["triangular"][1], PEAKS),
    "zero_inflated_negative_binomial": (
        lambda zero, *rest: WithZeros(zero, CASES["negative_binomial"][0](*rest)),
        [(0.3, 6, 2.5), (0, 6, 2.5), (0.3, 6, math.inf)],
    ),
}
OPTIONS = mlepipe.list_families()["options"]
FITS = [(name, params) for name, (_, tried) in CASES.items() for params in tried] + [
    (f"zero_adjusted_{name}", (0.25, *CASES[name][1][0]))
    for name in CASES
    if "zero_adjusted" in OPTIONS[name]
]
SIZES = [2.3e-308, 1e-200, 1e-20, 0.5, 1, 2.5, TRIALS, TRIALS + 0.5, 1e3, 1e20, 1e200, 9.99e307]


class WithZeros:
    def __init__(self, zero, rest):
        self.zero, self.rest = zero, rest

    def cdf(self, x):
        return (x >= 0) * self.zero + (1 - self.zero) * self.rest.cdf(x)

    def ppf(self, q):
        return self.rest.ppf((q - self.zero) / (1 - self.zero)) if q > self.zero else 0


class LogLogistic:
    """SciPy's own overflows far from the scale."""

    def __init__(self, shape, scale):
        self.logarithm = stats.logistic(math.log(scale), 1 / shape)

    def cdf(self, x):
        return self.logarithm.cdf(math.log(x)) if x > 0 else 0

    def ppf(self, q):
        return np.exp(self.logarithm.ppf(q))


class Burr:
    """SciPy's own overflows far from the scale."""

    def __init__(self, *params):
        self.shape1, self.shape2, self.scale = map(mpmath.mpf, params)

    def cdf(self, x):
        hazard = self.shape2 * mpmath.log1p((max(x, 0) / self.scale) ** self.shape1)
        return float(-mpmath.expm1(-hazard))

    def ppf(self, q):
        return float(self.scale * mpmath.expm1(-math.log1p(-q) / self.shape2) ** (1 / self.shape1))


class InverseGaussian:
    """The textbook's formula, in numbers that cannot overflow."""

    def __init__(self, mu, shape):
        self.mu, self.shape = mu, shape
        spread = math.sqrt(math.log1p(mu / shape))
        self.ppf = stats.lognorm(spread, scale=mu).ppf  # only to place the points

    def cdf(self, x):
        if x <= 0:
            return 0
        with mpmath.workdps(40):
            x, mu, shape = map(mpmath.mpf, (x, self.mu, self.shape))
            a, b = (mpmath.sqrt(shape / x) * (x / mu + sign) for sign in (-1, 1))
            if abs(a) > 50:
                return float(a > 0)
            return float(mpmath.ncdf(a) + mpmath.exp(2 * shape / mu) * mpmath.ncdf(-b))


@functools.cache
def case(name, params):
    """The formulas, the true distribution, and the places to compare them at."""
    family = distribution_named(name, **options(name))
    plain = name.removeprefix("zero_adjusted_")
    truth = CASES[plain][0](*params[plain != name :])
    truth = truth if plain == name else WithZeros(params[0], truth)
    with np.errstate(all="ignore"):
        inside = [float(truth.ppf(q)) for q in (1e-12, 1e-6, *SHARES, 0.5, 1 - 1e-6, 1 - 1e-12)]
    near = [x * factor for x in inside for factor in (1, 1 + 1e-7, 0.5, 2)]
    places = [float(f"{x:.15g}") for x in near if 1e-307 < abs(x) < 1e307]
    return (
        formulas(family, list(map(float, params))),
        truth,
        [0, *SIZES, *(-size for size in SIZES), *places],
    )


def probability(truth, x):
    with np.errstate(all="ignore"):
        found = float(truth.cdf(x))
    if math.isnan(found) and abs(x) > 1e19:  # SciPy's counts give up out there
        found = float(x > 0)
    return pytest.approx(found, abs=2e-9)


def test_every_family_has_cases():
    assert {*CASES, "categorical"} == set(OPTIONS.index)


def test_the_rules_are_excels():
    assert [calculate(f) for f in ("=-2^2", "=2^3^2", "=1-2^2", "=INT(-0.5)")] == [4, 64, -3, -1]
    for formula in ("=EXP(710)", "=1E+200*1E+200", "=0^0", "=(-8)^0.5", "=GAMMA.DIST(-1,1,1,TRUE)"):
        with pytest.raises(ExcelError):
            calculate(formula)


@pytest.mark.parametrize(("name", "params"), FITS, ids=str)
def test_the_probability_is_right_everywhere(name, params):
    pasted, truth, places = case(name, params)
    found = {x: calculate(pasted[CDF], x) for x in places}
    assert found == {x: probability(truth, x) for x in places}
    assert 0 <= min(found.values()) <= max(found.values()) <= 1


@given(st.floats(-9.99e307, 9.99e307, allow_subnormal=False))
def test_and_at_any_other_number(x):
    for name, params in FITS:
        pasted, truth, _ = case(name, params)
        assert calculate(pasted[CDF], x) == probability(truth, x), (name, params)


@pytest.mark.parametrize(("name", "params"), FITS, ids=str)
def test_a_draw_follows_the_distribution(name, params):
    pasted, truth, _ = case(name, params)
    if DRAW not in pasted:  # Excel has no inverse, and a table of steps would be too long
        assert (
            name.endswith(("inverse_gaussian", "burr"))
            or truth.ppf(1 - 1e-9) - truth.ppf(1e-9) >= 80
        )
    elif pasted[DRAW].count("RAND()") <= 1:
        drawn = [calculate(pasted[DRAW], rand=lambda q=q: q) for q in SHARES]
        with np.errstate(all="ignore"):
            assert drawn == pytest.approx([truth.ppf(q) for q in SHARES], rel=1e-7, abs=0)
    else:
        random = np.random.default_rng(0).random
        drawn = np.array([calculate(pasted[DRAW], rand=random) for _ in range(1000)])
        points = [truth.ppf(q) for q in SHARES]
        shares = [np.mean(drawn <= x) for x in points]
        assert shares == pytest.approx([truth.cdf(x) for x in points], abs=0.06)


@needs_libreoffice
def test_libreoffice_agrees_everywhere(folder):
    workbook, expected = openpyxl.Workbook(), []
    for name, params in FITS:
        pasted, truth, places = case(name, params)
        for x in places:
            expected.append((name, params, x, probability(truth, x)))
            placed = re.sub(r"\bA1\b", f"A{len(expected)}", pasted[CDF])
            workbook.active.append([x, as_saved(placed)])
    workbook.save("pasted.xlsx")
    [calculated] = libreoffice([Path("pasted.xlsx")], folder / "calculated")
    pairs = zip(expected, rows(calculated, "Sheet"), strict=True)
    assert [(*wanted, row[1]) for wanted, row in pairs if row[1] != wanted[-1]] == []


def pasted_for(values, family):
    pd.DataFrame({"x": values}).to_csv("x.csv", index=False)
    [status] = mlepipe.fit_workbook("x.csv", families={"x": family})["status"]
    assert status == "fitted"
    return [row[3] for row in rows(Path("x.mle.xlsx")) if str(row[3]).startswith("=")]


def test_labels_are_drawn_as_they_are_or_not_at_all():
    [draw] = pasted_for(['27" wide', "b", "b", "c"] * 5, "categorical")
    assert [calculate(draw, rand=lambda q=q: q) for q in (0, 0.3, 0.8)] == ['27" wide', "b", "c"]
    assert pasted_for(["😀" * 128, "b", "c"] * 5, "categorical") == []


def test_there_is_no_formula_for_what_excel_cannot_hold():
    assert pasted_for([0, 0, 2.5, 2.5, 2.5], "zero_adjusted_lognormal") == []
    assert case("normal", (0, 1e-310))[0] == {}
