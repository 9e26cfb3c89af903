"""Samples that were not seen exactly, and their likelihood from SciPy's distributions alone."""

import numpy as np
import pandas as pd
from scipy import optimize

from tests.examples import COUNTS, EXAMPLES, options, truth

SCHEMES = ("left", "right", "intervals", "truncated", "truncated above", "mixed")


def observe(family, scheme, n, seed=0):
    """Half the rows are censored, or half the population is cut off; "mixed" has every kind."""
    random, dist = np.random.default_rng(seed), truth(family)
    shares = random.uniform(size=(4, n))
    below, above = np.zeros(n), np.ones(n)
    if scheme in ("truncated", "truncated above"):
        # Only half the rows have a bound, so that the sample still shows the whole distribution.
        bounded = shares[1] < 0.5
        (below if scheme == "truncated" else above)[bounded] = 0.5
    elif scheme == "cut at the median":
        below += 0.5
    elif scheme == "mixed":
        below, above = 0.3 * (shares[1] < 0.3), 1 - 0.1 * (shares[1] > 0.8)
    frame = pd.DataFrame(
        {
            "below": np.where(below > 0, dist.ppf(below) + (family in COUNTS), -np.inf),
            "above": np.where(above < 1, dist.ppf(above), np.inf),
        }
    )
    first = dist.cdf(frame["below"].to_numpy() - (family in COUNTS))
    x = dist.ppf(first + (dist.cdf(frame["above"].to_numpy()) - first) * shares[0])
    lower, upper = x.astype(float), x.astype(float)
    kinds = np.full(n, scheme)
    if scheme == "mixed":
        kinds = random.choice(["left", "right", "intervals"], n)
    limit = dist.ppf(0.35 + 0.3 * shares[2])
    left, right = (kinds == "left") & (x <= limit), (kinds == "right") & (x >= limit)
    lower[left], upper[left] = np.nan, limit[left]
    lower[right], upper[right] = limit[right], np.nan
    cuts = np.r_[np.nan, np.unique(dist.ppf([0.1, 0.3, 0.5, 0.7, 0.9])), np.nan]
    classed, place = (kinds == "intervals") & (shares[3] < 0.5), cuts[1:-1].searchsorted(x)
    lower[classed] = cuts[place[classed]] + (family in COUNTS)
    upper[classed] = cuts[place[classed] + 1]
    if scheme == "mixed":  # a limit may not lie outside its window
        stray = (np.isnan(upper) & (lower < frame["below"])) | (
            np.isnan(lower) & (upper > frame["above"])
        )
        lower = np.where(stray & np.isnan(upper), frame["below"], lower)
        upper = np.where(stray & np.isnan(lower), frame["above"], upper)
    return frame.assign(x=lower, upper=upper)


def keywords(family, scheme):
    roles = {} if scheme.startswith(("truncated", "cut")) else {"upper": "upper"}
    if scheme in ("truncated", "cut at the median", "mixed"):
        roles["truncated_below"] = "below"
    if scheme in ("truncated above", "mixed"):
        roles["truncated_above"] = "above"
    return roles | options(family)


def loglik(family, params, frame):
    dist, shift = EXAMPLES[family][1](*params), family in COUNTS
    lower, upper = frame["x"].fillna(-np.inf).to_numpy(), frame["upper"].fillna(np.inf).to_numpy()
    below, above = (np.array(frame.get(k, np.inf * s)) for k, s in (("below", -1), ("above", 1)))

    def log_between(low, high):
        low = low - shift
        first = dist.cdf(low)
        return np.log(np.where(first < 0.5, dist.cdf(high) - first, dist.sf(low) - dist.sf(high)))

    with np.errstate(all="ignore"):
        exact = dist.logpmf(lower) if shift else dist.logpdf(lower)
        ranged = log_between(np.maximum(lower, below), np.minimum(upper, above))
        total = (np.where(lower == upper, exact, ranged) - log_between(below, above)).sum()
    return total if np.isfinite(total) else -np.inf


def climb(function, start):
    """The highest value that Nelder and Mead's search finds from here, and where."""
    for _ in range(2):
        found = optimize.minimize(
            lambda point: -max(function(point), -1e300),
            start,
            method="Nelder-Mead",
            options={"xatol": 1e-7, "fatol": 1e-10, "maxfev": 400},
        )
        start = found.x
    return -found.fun, found.x


def profile(family, frame, row, value, starts):
    """The highest log-likelihood with one parameter held, from several starts."""

    def held(rest):
        params = np.insert(rest, row, value)
        return -np.inf if family == "gev" and params[2] <= -1 else loglik(family, params, frame)

    if len(starts[0]) == 1:
        return held([])
    return max(climb(held, np.delete(np.minimum(start, 1e6), row))[0] for start in starts)
