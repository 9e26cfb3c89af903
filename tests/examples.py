"""For each family: true parameters, and the same distribution in SciPy's terms."""

import numpy as np
import pandas as pd
from scipy import stats

from mlepipe.distributions.families import NAMES, family_named
from mlepipe.distributions.support import LABELS


class ZeroInflated:
    def __init__(self, zero, mu, size=np.inf):
        self.zero = zero if 0 <= zero <= 1 else np.nan
        self.counts = stats.nbinom(size, size / (size + mu)) if size < 1e9 else stats.poisson(mu)

    def rvs(self, size, random_state):
        return self.counts.rvs(size, random_state) * (random_state.random(size) > self.zero)

    def logpmf(self, x):
        return np.log(self.zero * (x == 0) + (1 - self.zero) * self.counts.pmf(x))

    def cdf(self, x):
        return self.zero * (x >= 0) + (1 - self.zero) * self.counts.cdf(x)

    def sf(self, x):
        return self.zero * (x < 0) + (1 - self.zero) * self.counts.sf(x)

    def ppf(self, q):
        return self.counts.ppf(np.maximum(np.asarray(q) - self.zero, 0) / (1 - self.zero)).clip(0)


class Exponentiated:
    """The distribution of exp(shift + factor · y)."""

    dist = None

    def __init__(self, y, shift, factor):
        self.y, self.shift, self.factor = y, shift, factor

    def _y(self, x):
        with np.errstate(divide="ignore"):
            return (np.log(np.maximum(x, 0)) - self.shift) / self.factor

    def rvs(self, size, random_state):
        return self.ppf(random_state.random(size))

    def logpdf(self, x):
        return self.y.logpdf(self._y(x)) - np.log(x * abs(self.factor))

    def cdf(self, x):
        return (self.y.cdf if self.factor > 0 else self.y.sf)(self._y(x))

    def sf(self, x):
        return (self.y.sf if self.factor > 0 else self.y.cdf)(self._y(x))

    def ppf(self, q):
        y = (self.y.ppf if self.factor > 0 else self.y.isf)(q)
        return np.exp(self.shift + self.factor * y)


def generalized_gamma(mu, sigma, q):
    sigma = sigma if sigma > 0 else np.nan
    return Exponentiated(stats.loggamma(q**-2), mu + sigma * np.log(q * q) / q, sigma / q)


def pert(a, mode, b):
    share = (mode - a) / (b - a) if a <= mode <= b else np.nan
    return stats.beta(1 + 4 * share, 5 - 4 * share, a, b - a)


TRIALS = 12
EXAMPLES = {
    "beta_binomial": ({"alpha": 1.2, "beta": 2.0}, lambda a, b: stats.betabinom(TRIALS, a, b)),
    "burr": (
        {"shape1": 3.0, "shape2": 0.8, "scale": 2.0},
        lambda c, k, s: stats.burr12(c, k, scale=s),
    ),
    "generalized_gamma": ({"mu": 1.0, "sigma": 0.6, "q": 0.5}, generalized_gamma),
    "generalized_pareto": ({"scale": 2.0, "shape": 0.4}, lambda s, k: stats.genpareto(k, scale=s)),
    "gumbel_min": ({"loc": 0.5, "scale": 2.0}, stats.gumbel_l),
    "johnson_su": (
        {"loc": 1.0, "scale": 2.0, "gamma": -0.5, "delta": 0.9},
        lambda m, s, g, d: stats.johnsonsu(g, d, m, s),
    ),
    "log_pearson3": (
        {"mu": 2.0, "sigma": 0.3, "skew": -0.5},
        lambda m, s, k: Exponentiated(stats.pearson3(k, m, s), 0, np.log(10)),
    ),
    "pearson3": ({"mu": 5.0, "sigma": 2.0, "skew": 0.7}, lambda m, s, k: stats.pearson3(k, m, s)),
    "pert": ({"a": 2.0, "mode": 4.0, "b": 7.0}, pert),
    "skew_normal": (
        {"loc": 1.0, "scale": 2.0, "shape": 2.5},
        lambda m, s, k: stats.skewnorm(np.clip(k, -1e15, 1e15), m, s),
    ),
    "triangular": (
        {"a": 2.0, "mode": 4.0, "b": 7.0},
        lambda a, m, b: stats.triang((m - a) / (b - a), a, b - a),
    ),
    "zero_inflated_negative_binomial": ({"zero": 0.3, "mu": 6.0, "size": 2.5}, ZeroInflated),
    "bernoulli": ({"p": 0.3}, stats.bernoulli),
    "beta": ({"alpha": 2.0, "beta": 5.0}, stats.beta),
    "binomial": ({"p": 0.3}, lambda p: stats.binom(12, p)),
    "categorical": (
        {"p[1]": 0.2, "p[2]": 0.5, "p[3]": 0.3},
        lambda *p: stats.rv_discrete(values=([1, 2, 3], p))(),
    ),
    "exponential": ({"rate": 0.4}, lambda rate: stats.expon(scale=1 / rate)),
    "gamma": ({"shape": 2.5, "scale": 3.0}, lambda k, s: stats.gamma(k, scale=s)),
    "geometric": ({"p": 0.3}, lambda p: stats.geom(p, loc=-1)),
    "gev": ({"loc": 4.0, "scale": 2.0, "shape": 0.15}, lambda m, s, k: stats.genextreme(-k, m, s)),
    "gumbel": ({"loc": 0.5, "scale": 2.0}, stats.gumbel_r),
    "inverse_gaussian": ({"mu": 2.0, "shape": 5.0}, lambda m, k: stats.invgauss(m / k, scale=k)),
    "laplace": ({"loc": 0.5, "scale": 2.0}, stats.laplace),
    "logistic": ({"loc": 0.5, "scale": 2.0}, stats.logistic),
    "loglogistic": ({"shape": 3.0, "scale": 2.0}, lambda k, s: stats.fisk(k, scale=s)),
    "lognormal": ({"mu": 1.0, "sigma": 0.8}, lambda m, s: stats.lognorm(s, scale=np.exp(m))),
    "negative_binomial": ({"mu": 4.0, "size": 1.5}, lambda m, r: stats.nbinom(r, r / (r + m))),
    "normal": ({"mu": 0.5, "sigma": 2.0}, stats.norm),
    "pareto": ({"shape": 2.5, "scale": 3.0}, lambda k, s: stats.pareto(k, scale=s)),
    "poisson": ({"rate": 3.5}, stats.poisson),
    "student_t": ({"df": 3.5, "loc": 0.5, "scale": 2.0}, stats.t),
    "uniform": ({"a": 1.0, "b": 4.0}, lambda a, b: stats.uniform(a, b - a)),
    "weibull": ({"shape": 1.8, "scale": 3.0}, lambda k, s: stats.weibull_min(k, scale=s)),
    "zero_inflated_poisson": ({"zero": 0.3, "rate": 4.0}, ZeroInflated),
}


def _example_of(name):
    """For a family that has no line above: its fit to typical values, and its own `scipy`."""
    family = family_named(name)()
    values = np.random.default_rng(0).beta(2, 5, 500)
    values = (20 * values).round() if family.support.whole else values
    params = pd.Series(values).mle.fit(name).params.to_dict()
    return params, lambda *each: family.scipy(stats, *each)


EXAMPLES |= {name: _example_of(name) for name in NAMES if name not in EXAMPLES}
COUNTS = [name for name in NAMES if family_named(name).support.whole]
CENSORABLE = [name for name in NAMES if family_named(name).support is not LABELS]
KINKED = [name for name in NAMES if not family_named(name)().is_smooth]


def options(family):
    return {"trials": TRIALS} if family in ("binomial", "beta_binomial") else {}


def truth(family):
    params, make = EXAMPLES[family]
    return make(*params.values())


def draw(family, n, seed=0):
    return truth(family).rvs(size=n, random_state=np.random.default_rng(seed))


def fit(family, values, **keywords):
    return pd.Series(values, name="x").mle.fit(family, **options(family), **keywords)


def reference_loglik(family, params, x, event=None):
    dist = EXAMPLES[family][1](*params)
    discrete = family in COUNTS or isinstance(dist.dist, stats.rv_discrete)
    density = dist.logpmf(x) if discrete else dist.logpdf(x)
    return (density if event is None else np.where(event, density, dist.logsf(x))).sum()
