"""Seeded simulations. The tests run them small, and `benchmarks.accuracy` prints them in full."""

import numpy as np
import pandas as pd

from mlepipe.estimation.calls import fit_family
from mlepipe.sources.frame import FrameSource
from tests.examples import EXAMPLES, draw, fit, options
from tests.observed import keywords, observe

CONTINUOUS = (
    "normal lognormal exponential gamma weibull loglogistic beta inverse_gaussian pareto uniform "
    "gumbel logistic laplace student_t gev"
).split()
CHOSEN = (
    "normal lognormal exponential gamma weibull loglogistic beta pareto uniform gumbel laplace "
    "student_t poisson negative_binomial zero_inflated_poisson bernoulli categorical"
).split()


def coverage(family, samples, n=30, scheme=None):
    """How often each 95% interval holds the true value. The samples are fitted as groups."""
    if scheme:
        frame, roles = observe(family, scheme, samples * n, seed=1), keywords(family, scheme)
    else:
        frame, roles = pd.DataFrame({"x": draw(family, samples * n, seed=1)}), options(family)
    source = FrameSource(frame, np.repeat(np.arange(samples), n), samples)
    estimates = fit_family(source, "x", family, roles)
    with np.errstate(all="ignore"):
        lower, upper = estimates.intervals(0.95)
    return {
        name: np.mean(((low <= true) & (true <= high))[estimates.ok])
        for (name, true), low, high in zip(EXAMPLES[family][0].items(), lower, upper, strict=True)
    }


def rejection_rates(family, n, samples, censored=False):
    """How often each test of fit rejects the true family at the 5% level."""

    def pvalues(seed):
        x, limit = draw(family, 2 * n, seed).reshape(2, n)
        if censored:
            return fit(family, np.minimum(x, 2 * limit), event=x <= 2 * limit).gof()["pvalue"]
        return fit(family, x).gof()["pvalue"]

    table = pd.DataFrame([pvalues(seed) for seed in range(samples)]).dropna(axis=1, how="all")
    return (table <= 0.05).mean().to_dict()


def choices(values):
    """How often each family is chosen for the columns of an array."""
    return pd.DataFrame(values).mle.fit_all()["family"].value_counts(normalize=True)
