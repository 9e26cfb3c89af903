"""How often a regression's 95% intervals hold the truth, in small samples.

`python -m benchmarks.regression_coverage [SAMPLES] [WORD ...]`. Each sample has two predictors: x,
evenly spaced from 0 to 1, and normal noise. In brackets: the intervals that lie above the truth,
and below it. Words pick the cases whose title holds one of them.
"""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special, stats

import mlepipe  # noqa: F401  (registers .mle)


class Case(NamedTuple):
    title: str
    family: str
    law: Callable[..., Any]  # of the linear predictor and the others
    others: dict[str, float]
    slope: float = -0.5
    x: float = 1.0  # where the question is asked
    q: float = 0.99  # its quantile; for counts, the probability above that is asked for
    end: float = np.inf  # where the test stops


def _weibull(eta, shape):
    return stats.weibull_min(shape, scale=np.exp(eta))


def _counts(eta, size):
    return stats.nbinom(size, size / (size + np.exp(eta)))


CASES = [
    Case("Weibull, 46% censored", "weibull", _weibull, {"shape": 2}, -2.5, -1, 0.1, 1.8),
    Case("Weibull, 74% censored", "weibull", _weibull, {"shape": 2}, -2.5, -1, 0.1, 0.85),
    Case("gamma", "gamma", lambda e, k: stats.gamma(k, scale=np.exp(e) / k), {"shape": 2}),
    Case("negative binomial, size 2", "negative_binomial", _counts, {"size": 2}, q=0.95),
    Case("negative binomial, size 15", "negative_binomial", _counts, {"size": 15}, q=0.95),
    Case("GEV", "gev", lambda e, s, c: stats.genextreme(-c, e, s), {"scale": 1, "shape": 0.1}),
    Case(
        "Student t", "student_t", lambda e, df, s: stats.t(df, e, s), {"df": 4, "scale": 1}, q=0.95
    ),
    Case("Bernoulli", "bernoulli", lambda e: stats.bernoulli(special.expit(e - 1)), {}, q=0.1),
]


def held(bounds: pd.DataFrame, truth: float) -> str:
    above, below = ~(bounds.lower <= truth), ~(bounds.upper >= truth)
    return f"{np.mean(~above & ~below):.1%} ({above.mean():.1%}, {below.mean():.1%})"


def report(case: Case, n: int, samples: int) -> None:
    random, x = np.random.default_rng(n), np.tile(np.linspace(0, 1, n), samples)
    y = case.law(2 + case.slope * x, *case.others.values()).rvs(random_state=random)
    rows = pd.DataFrame({"x": x, "z": random.normal(size=x.size), "y": np.minimum(y, case.end)})
    rows["sample"], event = np.arange(x.size) // n, y < case.end if case.end < np.inf else None
    fits = rows.mle.regress("y ~ x + z", case.family, event=event, by="sample")
    intervals = fits.conf_int().loc[list(fits)]
    found = {
        name: held(intervals.xs(name, level=1), truth)
        for name, truth in {"x": case.slope, **case.others}.items()
    }
    law = case.law(2 + case.slope * case.x, *case.others.values())
    limit, each = law.ppf(case.q), (fit.at(x=case.x, z=0) for fit in fits.values())
    if hasattr(law.dist, "pmf"):
        found["at"] = held(pd.concat(at.probability(above=limit) for at in each), law.sf(limit))
    else:
        found["at"] = held(pd.concat(at.quantile(case.q) for at in each), limit)
    figures = "; ".join(f"{name} {text}" for name, text in found.items())
    print(f"{case.title}, n = {n}, {len(fits):,} fits: {figures}", flush=True)


def main(words: list[str]) -> None:
    samples = int(words.pop(0)) if words and words[0].isdigit() else 2000
    for case in CASES:
        if not words or any(word in case.title for word in words):
            for n in (30, 100):
                report(case, n, samples)


if __name__ == "__main__":
    main(sys.argv[1:])
