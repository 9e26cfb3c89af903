"""Every family's logarithms: against SciPy in the body, and against mpmath far into the tails."""

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlepipe.distributions.families import distribution_named
from tests.examples import CENSORABLE, COUNTS, EXAMPLES, options, truth

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def family_of(name):
    return distribution_named(name, **options(name))


@pytest.mark.parametrize("name", CENSORABLE)
def test_the_body_is_scipys(name):
    family, params, dist = family_of(name), np.array([*EXAMPLES[name][0].values()]), truth(name)
    q = np.array([1e-4, 0.01, 0.2, 0.45, 0.8, 0.99, 0.9999])
    x = dist.ppf(q) * 1.0
    np.testing.assert_allclose(family.ppf(q, *params), x, rtol=1e-9)
    density = dist.logpmf(x) if name in COUNTS else dist.logpdf(x)
    np.testing.assert_allclose(family.logpdf(x, *params), density, rtol=1e-11)
    np.testing.assert_allclose(np.exp(family.logcdf(x, *params)), dist.cdf(x), rtol=1e-10)
    np.testing.assert_allclose(np.exp(family.logsf(x, *params)), dist.sf(x), rtol=1e-10)
    assert family.cdf(np.array([-np.inf, np.inf]), *params).tolist() == [0, 1]


@given(st.sampled_from(CENSORABLE), st.floats(-200, 200), st.booleans())
def test_the_two_tails_add_up_to_one_anywhere(name, log_x, negative):
    family, params = family_of(name), np.array([*EXAMPLES[name][0].values()])
    x = np.array([(-1) ** negative * np.exp(log_x)])
    x = np.clip(x.round() if name in COUNTS else x, family.support.lower, family.support.upper)
    total = np.logaddexp(family.logcdf(x, *params), family.logsf(x, *params))
    assert total == pytest.approx(0, abs=1e-13)


def gamma_tails(k, y):
    """By quadrature outwards from y, since mpmath's own function is slow for a large k."""
    if k < 1000:
        return mp.gammainc(k, 0, y, regularized=True), mp.gammainc(k, y, regularized=True)
    step = min(mp.sqrt(k), y / abs(k - y))
    reach = [max(y + mp.sign(y - k) * step * j, 0) for j in (0, 1, 4, 16, 64, 200)]
    outer = abs(mp.quad(lambda t: mp.exp((k - 1) * mp.log(t / y) - t + y), reach))
    outer *= mp.exp((k - 1) * mp.log(y) - y - mp.loggamma(k))
    return (outer, 1 - outer) if y < k else (1 - outer, outer)


def beta_tails(a, b, x, y):
    return mp.betainc(a, b, 0, x, regularized=True), mp.betainc(b, a, 0, y, regularized=True)


def hazard_tails(hazard):
    return -mp.expm1(-hazard), mp.exp(-hazard)


def symmetric(outer, z):
    return (outer, 1 - outer) if z < 0 else (1 - outer, outer)


def inverse_gaussian_tails(x, mu, shape):
    a, b = (mp.sqrt(shape / x) * (x / mu + sign) for sign in (-1, 1))
    rest = mp.exp(2 * shape / mu) * mp.ncdf(-b)
    return mp.ncdf(a) + rest, mp.ncdf(-a) - rest


def t_tails(x, df, loc, scale):
    return symmetric(mp.betainc(df / 2, 0.5, 0, df / (df + x * x), regularized=True) / 2, x)


def with_zeros(zero, tails):
    return zero + (1 - zero) * tails[0], (1 - zero) * tails[1]


def log_gamma_tails(u, q):
    """Of a gamma with the shape 1 / q² and the mean 1, at e^u; mirrored for a negative q."""
    return gamma_tails(q**-2, mp.exp(u) / q**2)[:: 1 if q > 0 else -1]


def pearson_tails(x, mu, sigma, skew):
    return log_gamma_tails(mp.log1p(skew / 2 * (x - mu) / sigma), skew / 2)


def skew_normal_tails(x, loc, scale, shape):
    def below(z, a):
        if z > 0:
            return below(0, a) + mp.quad(lambda t: 2 * mp.npdf(t) * mp.ncdf(a * t), [0, z / 1e3, z])
        step = 1 / (1 + abs(z) * (1 + max(a, 0) ** 2))
        top = mp.npdf(z) * mp.ncdf(a * z)
        reach = [z - step * j for j in (200, 30, 4, 1, 0.01, 0)]
        return 2 * top * mp.quad(lambda t: mp.npdf(t) * mp.ncdf(a * t) / top, reach)

    with mp.workdps(20):
        return below(x, shape), below(-x, -shape)


def beta_binomial_tails(x, a, b):
    mass = [mp.binomial(12, k) * mp.beta(a + k, b + 12 - k) / mp.beta(a, b) for k in range(13)]
    return sum(mass[: int(x) + 1]), sum(mass[int(x) + 1 :])


def johnson_tails(x, loc, scale, gamma, delta):
    return tuple(mp.ncdf(side * (gamma + delta * mp.asinh(x))) for side in (1, -1))


def triangular_tails(x, a, mode, b):
    outer = (x - a) ** 2 / (mode - a) if x < mode else (b - x) ** 2 / (b - mode)
    return symmetric(outer / (b - a), x - mode)


TAILS = {
    "beta_binomial": beta_binomial_tails,
    "burr": lambda x, c, k, scale: hazard_tails(k * mp.log1p(x**c)),
    "generalized_gamma": lambda x, mu, sigma, q: log_gamma_tails(q * mp.log(x) / sigma, q),
    "generalized_pareto": lambda x, scale, xi: hazard_tails(mp.log1p(xi * x) / xi),
    "gumbel_min": lambda x, loc, scale: hazard_tails(mp.exp(x)),
    "johnson_su": johnson_tails,
    "log_pearson3": lambda x, *params: pearson_tails(mp.log10(x), *params),
    "pearson3": pearson_tails,
    "pert": lambda x, a, mode, b: beta_tails(1 + 4 * mode, 5 - 4 * mode, x, 1 - x),
    "skew_normal": skew_normal_tails,
    "triangular": triangular_tails,
    "zero_inflated_negative_binomial": lambda x, zero, *rest: with_zeros(
        zero, TAILS["negative_binomial"](x, *rest)
    ),
    "beta": lambda x, a, b: beta_tails(a, b, x, 1 - x),
    "binomial": lambda x, p: beta_tails(12 - x, x + 1, 1 - p, p),
    "exponential": lambda x, rate: hazard_tails(rate * x),
    "gamma": lambda x, k, scale: gamma_tails(k, x / scale),
    "geometric": lambda x, p: hazard_tails(-(x + 1) * mp.log1p(-p)),
    "gev": lambda x, loc, scale, xi: hazard_tails((1 + xi * x) ** (-1 / xi))[::-1],
    "gumbel": lambda x, loc, scale: hazard_tails(mp.exp(-x))[::-1],
    "inverse_gaussian": inverse_gaussian_tails,
    "laplace": lambda x, loc, scale: symmetric(mp.exp(-abs(x)) / 2, x),
    "logistic": lambda x, loc, scale: (1 / (1 + mp.exp(-x)), 1 / (1 + mp.exp(x))),
    "loglogistic": lambda x, k, scale: (1 / (1 + x**-k), 1 / (1 + x**k)),
    "lognormal": lambda x, mu, sigma: (mp.ncdf(mp.log(x)), mp.ncdf(-mp.log(x))),
    "negative_binomial": lambda x, mu, r: beta_tails(r, x + 1, r / (r + mu), mu / (r + mu)),
    "normal": lambda x, mu, sigma: (mp.ncdf(x), mp.ncdf(-x)),
    "pareto": lambda x, k, scale: hazard_tails(k * mp.log(x / scale)),
    "poisson": lambda x, rate: gamma_tails(x + 1, rate)[::-1],
    "student_t": t_tails,
    "uniform": lambda x, a, b: ((x - a) / (b - a), (b - x) / (b - a)),
    "weibull": lambda x, k, scale: hazard_tails(x**k),
    "zero_adjusted_gamma": lambda x, zero, k, scale: with_zeros(zero, gamma_tails(k, x)),
    "zero_inflated_poisson": lambda x, zero, rate: with_zeros(zero, gamma_tails(x + 1, rate)[::-1]),
}
FAR = [
    ("beta_binomial", (3e11, 7e11), [0, 4, 11]),
    ("beta_binomial", (1e-9, 900), [0, 11]),
    ("burr", (3, 0.8, 1), [1e-200, 1e-5, 1e5, 1e200]),
    ("burr", (2, 1e12, 1), [1e-12, 1e-6, 1e-4]),
    ("generalized_gamma", (0, 1, 0.5), [1e-300, 1e-5, 100, 1e9]),
    ("generalized_gamma", (0, 1, -0.011), [1e-30, 0.01, 1e30]),
    ("generalized_gamma", (0, 1, 0.009), [1e-30, 2e-5, 1.1, 6e4, 1e30]),
    ("generalized_gamma", (0, 1, -1e-7), [1e-100, 0.5, 1e9]),
    ("generalized_gamma", (0, 0.01, 40), [0.8, 0.999, 1.003]),
    ("generalized_pareto", (1, 0.4), [1e-300, 1e9, 1e300]),
    ("generalized_pareto", (1, -0.5), [1e-9, 2 - 2**-40]),
    ("gumbel_min", (0, 1), [-1e4, -30, 4, 20]),
    ("johnson_su", (0, 1, -0.5, 0.9), [-1e300, -1e5, 1e5, 1e300]),
    ("log_pearson3", (2, 0.3, -0.5), [1e-200, 1, 1500]),
    ("pearson3", (0, 1, 1), [-2 + 2**-40, 30, 1e6]),
    ("pearson3", (0, 1, -1e-5), [-1e5, -30, 0.1, 30, 1e4]),
    ("pert", (0, 0.3, 1), [1e-200, 1 - 1e-15]),
    ("skew_normal", (0, 1, 2.5), [-200, -1.3, -1.1, 0.1, 9, 60]),
    ("skew_normal", (0, 1, -0.04), [-90, 50, 80]),
    ("skew_normal", (0, 1, 900), [-0.1, -1e-3, 1e-3]),
    ("triangular", (0, 1e-9, 1), [1e-200, 2e-9, 1 - 1e-15]),
    ("zero_inflated_negative_binomial", (1e-9, 400, 90), [0, 100, 9000]),
    ("beta", (2, 5), [1e-300, 1e-9, 1 - 1e-15]),
    ("beta", (900, 700), [0.01, 0.3, 0.9, 0.999]),
    ("beta", (1e-3, 0.02), [1e-200, 0.5, 1 - 1e-12]),
    ("binomial", (1e-40,), [0, 5, 11]),
    ("binomial", (1 - 1e-12,), [0, 11]),
    ("exponential", (2,), [1e-300, 1e-9, 30, 1e9]),
    ("gamma", (2.5, 1), [1e-200, 1e-9, 60, 700, 1e6]),
    ("gamma", (1e-6, 1), [1e-300, 0.1, 900]),
    ("gamma", (500, 1), [10, 300, 900, 5000]),
    ("gamma", (1e8, 1), [1e8 + 1e4 * z for z in (-80, -10, -4, 4, 10, 80)]),
    ("geometric", (1e-15,), [0, 1e3, 1e19]),
    ("gev", (0, 1, 0.2), [-4.9, 1e9, 1e100]),
    ("gev", (0, 1, -0.5), [-1e4, 2 - 2**-40]),
    ("gumbel", (0, 1), [-20, -4, 30, 1e4]),
    ("inverse_gaussian", (2, 5), [1e-6, 0.05, 2, 100, 1e5]),
    ("inverse_gaussian", (1, 1e6), [0.9, 0.999, 1.01, 2]),
    ("laplace", (0, 1), [-1e4, -30, 30, 1e4]),
    ("logistic", (0, 1), [-1e4, -30, 30, 1e4]),
    ("loglogistic", (3, 1), [1e-200, 1e-5, 1e5, 1e200]),
    ("lognormal", (0, 1), [1e-200, 1e-5, 1e5, 1e200]),
    ("negative_binomial", (4, 1.5), [0, 200, 5000]),
    ("negative_binomial", (2000, 900), [0, 500, 9000]),
    ("normal", (0, 1), [-1e4, -30, 30, 1e4]),
    ("pareto", (2.5, 3), [3 + 1e-12, 1e300]),
    ("poisson", (3.5,), [0, 40, 1000]),
    ("poisson", (2000,), [0, 500, 990]),
    ("student_t", (3.5, 0, 1), [-1e140, -1e5, 0.01, 1e90]),
    ("student_t", (900, 0, 1), [-200, -20, 70]),
    ("uniform", (1, 4), [1 + 1e-15, 4 - 1e-15]),
    ("weibull", (1.8, 1), [1e-250, 1e-6, 10, 1e9]),
    ("zero_adjusted_gamma", (0.3, 2, 1), [1e-9, 50, 2000]),
    ("zero_inflated_poisson", (1e-9, 60), [0, 20, 200, 900]),
]


@pytest.mark.parametrize(("name", "params", "places"), FAR)
def test_far_tails_keep_their_digits(name, params, places):
    family, x = family_of(name), np.array(places, float)
    found = np.array([tail(x, *np.array(params, float)) for tail in (family.logcdf, family.logsf)])
    with mp.workdps(50):
        for place, logs in zip(places, found.T, strict=True):
            tails = TAILS[name](*map(mp.mpf, (place, *params)))
            exact = [mp.log(a) if a < b else mp.log1p(-b) for a, b in (tails, tails[::-1])]
            assert logs == pytest.approx(list(map(float, exact)), rel=1e-9, abs=1e-300), place


@given(
    st.sampled_from(["generalized_gamma", "pearson3", "skew_normal"]),
    st.floats(-12, 0.5),
    st.sampled_from([-1, 1]),
    st.floats(-25, 25),
)
def test_quantiles_invert_the_tails_at_any_shape(name, log_shape, sign, log_odds):
    shape = sign * 10**log_shape * (300 if name == "skew_normal" else 0.2)
    family, params, q = family_of(name), (0.0, 1.0, shape), 1 / (1 + np.exp([-log_odds]))
    x = family.ppf(q, *params)
    found = family.logcdf(x, *params) - family.logsf(x, *params)
    assert found == pytest.approx(np.log(q / (1 - q)), abs=1e-8)


@given(st.floats(-3, 2.6))
def test_long_arrays_of_gamma_tails_are_mpmaths(log_shape):
    """They take another way than short ones."""
    shape, family = 10.0**log_shape, distribution_named("gamma")
    x = np.maximum(family.ppf(np.array([1e-30, 0.01, 0.5, 0.94, 0.96, 1 - 1e-9]), shape, 1), 1e-300)
    long = np.tile([0.0, np.inf, *x], 1000)
    lower, upper = family.logcdf(long, shape, 1.0), family.logsf(long, shape, 1.0)
    assert [*lower[:2], *upper[:2]] == [-np.inf, 0, 0, -np.inf]
    with mp.workdps(40):
        below = [mp.gammainc(shape, 0, each, regularized=True) for each in x]
        assert lower[2:8] == pytest.approx([float(mp.log(p)) for p in below], rel=1e-12, abs=0)
        assert upper[2:8] == pytest.approx([float(mp.log1p(-p)) for p in below], rel=1e-12, abs=0)
