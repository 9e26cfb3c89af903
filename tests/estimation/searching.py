"""Seeded samples of mixtures and shifted families, and their best maxima by SciPy's optimisers."""

import warnings

import numpy as np
from scipy import optimize, special, stats

# Each takes a place and the log of a spread.
COMPONENTS = {
    "normal": lambda a, b: (stats.norm, a, np.exp(b)),
    "lognormal": lambda a, b: (stats.lognorm, np.exp(b), 0, np.exp(a)),
    "gamma": lambda a, b: (stats.gamma, np.exp(-2 * b), 0, np.exp(a + 2 * b)),
    "weibull": lambda a, b: (stats.weibull_min, np.exp(-b), 0, np.exp(a)),
    "poisson": lambda a, b: (stats.poisson, np.exp(a + 1 + 0 * b)),
}
SHIFTED = {"weibull": stats.weibull_min, "gamma": stats.gamma, "lognormal": stats.lognorm}
SHIFTED["loglogistic"] = stats.fisk


def mixed_sample(family, seed, components=2):
    """The values, and the true logits, places and log spreads by component."""
    random = np.random.default_rng(seed)
    shares = random.dirichlet(np.full(components, 3))
    places = random.uniform(0.5, 1.6, components).cumsum() - 1
    truth = np.array([np.log(shares), places, random.uniform(-2, -0.9, components)])
    dist, *params = COMPONENTS[family](
        *truth[1:, random.choice(components, random.choice([60, 200, 1000]), p=shares)]
    )
    return dist.rvs(*params, random_state=random), truth


def best_mixture(family, x, truth, starts=6):
    """The highest maximum, from the truth and from random starts, that is no spike."""

    def loglik(theta):
        logits, *own = theta.reshape(3, -1, 1)
        dist, *params = COMPONENTS[family](*own)
        each = (dist.logpmf if family == "poisson" else dist.logpdf)(x, *params)
        return special.logsumexp(special.log_softmax(logits) + each, axis=0).sum()

    random, best = np.random.default_rng(0), -np.inf
    for start in [truth, *(truth + random.normal(0, 0.7, truth.shape) for _ in range(starts))]:
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            found = optimize.minimize(lambda t: -loglik(t) / len(x), start.ravel(), tol=1e-6)
        logits, *own = found.x.reshape(3, -1)
        dist, *params = COMPONENTS[family](*np.clip(own, -100, 100))
        rows, widths = len(x) * special.softmax(logits), np.ptp(dist.interval(0.5, *params), axis=0)
        is_spike = (rows < 1.5) | ((rows < 10) & (widths < widths.max() / 20))
        if found.success and not is_spike.any() and np.ptp(own[0]) > 1e-3:
            best = max(best, loglik(found.x))
    return best


def shifted_sample(family, seed):
    random = np.random.default_rng(seed)
    shape = random.uniform(0.2, 1.2) if family == "lognormal" else random.uniform(1.3, 5)
    size = random.choice([20, 60, 200, 2000])
    return SHIFTED[family].rvs(shape, 10, 3, size, random_state=random), (shape, 10, 3)


def best_shifted(family, x, truth):
    """SciPy's fit, from its own start and the truth, unless it has run into the spike or away."""
    dist, best = SHIFTED[family], -np.inf
    if family == "gamma" and stats.skew(x) < 0:  # it stops somewhere on its way to the normal
        return best
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        for params in (dist.fit(x), dist.fit(x, truth[0], loc=truth[1], scale=truth[2])):
            if 1e-7 < (x.min() - params[1]) / x.std() < 100:
                best = max(best, dist.logpdf(x, *params).sum())
    return best
