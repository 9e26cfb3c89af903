"""Seeded samples of the wide families, and the highest maximum that others find for them.

The rivals are SciPy's own `fit`, and Nelder and Mead's search of SciPy's density from the truth,
from our fit and from two random starts. A point on an unbounded spike does not count.
"""

import time
import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import optimize, special, stats

import mlepipe
from tests.examples import EXAMPLES, TRIALS, options

TOLERANCE = 1e-6
SIZES = (12, 20, 35, 60, 120, 300, 1000)


def _between(random, low, high):
    return np.exp(random.uniform(np.log(low), np.log(high)))


def _peaked(r):
    return 2, 2 + 5 * r.beta(0.7, 0.7), 7


def _of_gengamma(k, c, _, scale):
    q = np.sign(c) / np.sqrt(k)
    return np.log(scale) + np.log(k) / c, q / c, q


def _pert_logpdf(x, a, mode, b):
    if not a <= mode <= b:
        return np.nan * x
    return stats.beta.logpdf(
        x, 1 + 4 * (mode - a) / (b - a), 1 + 4 * (b - mode) / (b - a), a, b - a
    )


def _pearson_logpdf(x, mu, sigma, skew):
    """SciPy's loses its digits near a skew of 0."""
    return stats.pearson3.logpdf(x, skew if abs(skew) > 1e-3 else 0, mu, sigma)


def _gengamma_logpdf(x, mu, sigma, q):
    if abs(q) < 1e-3:
        return stats.lognorm.logpdf(x, sigma, scale=np.exp(mu))
    k, u = q**-2, q * (np.log(x) - mu) / sigma
    return np.log(abs(q) / (sigma * x)) + k * np.log(k) - special.gammaln(k) + k * (u - np.exp(u))


def _burr_logpdf(x, c, k, scale):
    z = c * np.log(x / scale)
    return np.log(c / x) + np.log(k) + special.log_expit(z) + k * special.log_expit(-z)


def _zinb_logpmf(x, zero, mu, size):
    if not 0 <= zero < 1 or size > 1e6:
        return np.nan * x
    return np.log(zero * (x == 0) + (1 - zero) * stats.nbinom.pmf(x, size, size / (size + mu)))


class Family(NamedTuple):
    truth: object  # from a random generator
    logpdf: object
    scipy_fit: object = None  # in our parameters
    is_spike: object = lambda x, *params: False


FAMILIES = {
    "burr": Family(
        lambda r: (_between(r, 0.5, 15), _between(r, 0.15, 20), 3),
        _burr_logpdf,
        lambda x: np.delete(stats.burr12.fit(x, floc=0), 2),
    ),
    "generalized_gamma": Family(
        lambda r: (1, _between(r, 0.1, 2), r.uniform(-2.5, 2.5)),
        _gengamma_logpdf,
        lambda x: _of_gengamma(*stats.gengamma.fit(x, floc=0)),
    ),
    "johnson_su": Family(
        lambda r: (1, 2, r.uniform(-2, 2), _between(r, 0.6, 5)),
        lambda x, loc, scale, gamma, delta: stats.johnsonsu.logpdf(x, gamma, delta, loc, scale),
        lambda x: np.roll(stats.johnsonsu.fit(x), 2),
        lambda x, loc, scale, *_: max(abs(x - loc).min(), scale) < 1e-5 * stats.iqr(x),
    ),
    "generalized_pareto": Family(
        lambda r: (2, r.uniform(-0.7, 1.5)),
        lambda x, scale, shape: stats.genpareto.logpdf(x, shape, scale=scale),
        lambda x: stats.genpareto.fit(x, floc=0)[::-2],
        lambda x, scale, shape: shape < -0.99,
    ),
    "pearson3": Family(
        lambda r: (5, 2, r.uniform(-1.8, 1.8)),
        _pearson_logpdf,
        lambda x: np.roll(stats.pearson3.fit(x), -1),
        lambda x, mu, sigma, skew: abs(skew) > 1.99,
    ),
    "log_pearson3": Family(
        lambda r: (2, 0.3, r.uniform(-1.5, 1.5)),
        lambda x, *params: _pearson_logpdf(np.log10(x), *params) - np.log(x * np.log(10)),
        lambda x: np.roll(stats.pearson3.fit(np.log10(x)), -1),
        lambda x, mu, sigma, skew: abs(skew) > 1.99,
    ),
    "skew_normal": Family(
        lambda r: (1, 2, np.sinh(r.uniform(-3.5, 3.5))),
        lambda x, loc, scale, shape: stats.skewnorm.logpdf(x, shape, loc, scale),
        lambda x: np.roll(stats.skewnorm.fit(x), -1),
    ),
    "triangular": Family(
        _peaked,
        lambda x, a, mode, b: stats.triang.logpdf(x, (mode - a) / (b - a), a, b - a),
        lambda x: (lambda c, a, width: (a, a + c * width, a + width))(*stats.triang.fit(x)),
    ),
    "pert": Family(_peaked, _pert_logpdf),
    "gumbel_min": Family(lambda r: (1, 2), stats.gumbel_l.logpdf, stats.gumbel_l.fit),
    "beta_binomial": Family(
        lambda r: (_between(r, 0.2, 50), _between(r, 0.2, 50)),
        lambda x, a, b: stats.betabinom.logpmf(x, TRIALS, a, b if a + b < 1e6 else np.nan),
    ),
    "zero_inflated_negative_binomial": Family(
        lambda r: (r.uniform(0, 0.6), _between(r, 0.7, 30), _between(r, 0.4, 30)), _zinb_logpmf
    ),
}


class Result(NamedTuple):
    family: str
    seed: int
    n: int
    loglik: float | None  # ours, unless we found no maximum
    shortfall: float
    params: list
    rival: list
    is_limit: bool
    seconds: float


def sample(family, seed):
    random = np.random.default_rng(seed)
    truth = np.array(FAMILIES[family].truth(random), float)
    x = EXAMPLES[family][1](*truth).rvs(size=SIZES[seed % len(SIZES)], random_state=random)
    return x, truth, random


def contest(family, seed):
    x, truth, random = sample(family, seed)
    _, logpdf, scipy_fit, is_spike = FAMILIES[family]
    began = time.process_time()
    try:
        fit = pd.Series(x).mle.fit(family, **options(family))
        ours, params, is_limit = fit.loglik, fit.params.tolist(), bool(fit.se.isna().any())
    except mlepipe.FitError:
        ours, params, is_limit = None, [], False
    seconds = time.process_time() - began

    def depth(point):
        return np.nan_to_num(-logpdf(x, *point).sum(), nan=1e300, posinf=1e300, neginf=1e300)

    def climbed(start):
        found = optimize.minimize(
            depth, start, method="Nelder-Mead", options={"fatol": 1e-8, "maxfev": 700}
        )
        return found.x, found.success

    starts = [truth, *(truth * random.lognormal(0, 0.5, (2, len(truth))))]
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        starts += [np.array(scipy_fit(x))] if scipy_fit else []
        starts += [np.array(params)] if params and not is_limit else []
        found = [climbed(start) for start in starts if depth(start) < 1e300]
        # Where we say that there is no maximum, only a search that has ended shows one.
        points = [p for p, ended in found if not is_spike(x, *p) and (ended or ours is not None)]
        best = min(points, key=depth, default=None)
        shortfall = 0.0 if best is None else -depth(best) - (-np.inf if ours is None else ours)
    rival = [] if best is None else best.tolist()
    return Result(family, seed, len(x), ours, float(shortfall), params, rival, is_limit, seconds)
