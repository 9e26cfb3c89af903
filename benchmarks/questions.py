"""Questions and scoring: `python -m benchmarks.questions [quantiles|scores|coverage|wide]`."""

import sys
import tracemalloc

import numpy as np
import pandas as pd
from scipy import stats

import mlepipe
from benchmarks.timing import HEADER, Row, best_time, race

GROUPS = 4000
FAMILIES = ("gamma", "weibull", "lognormal")
SCIPY_SF = {
    "gamma": lambda x, shape, scale: stats.gamma.sf(x, shape, scale=scale),
    "weibull": lambda x, shape, scale: stats.weibull_min.sf(x, shape, scale=scale),
    "lognormal": lambda x, mu, sigma: stats.lognorm.sf(x, sigma, scale=np.exp(mu)),
}
_LOOPED = 100  # groups; the time of the loop is scaled up from so many


def frame_of(rows):
    random = np.random.default_rng(0)
    key, shapes = random.integers(0, GROUPS, rows), random.uniform(1, 6, GROUPS)
    return pd.DataFrame({"key": key, "x": random.gamma(shapes[key], 1 + key % 7)})


def quantiles():
    """The loop gets each group's own fit beforehand, and only asks it."""
    for rows in (120_000, 1_000_000):
        frame = frame_of(rows)
        some = [own for _, own in frame[frame["key"] < _LOOPED].groupby("key")]
        for family in FAMILIES:
            fits = frame.mle.fit("x", family, by="key")
            alone = [own.mle.fit("x", family) for own in some]
            fits.quantile(0.99)
            ours = best_time(lambda fits=fits: fits.quantile(0.99))
            loop = best_time(lambda alone=alone: [fit.quantile(0.99) for fit in alone])
            work = f"99% points of {family}, {rows:,} rows in {GROUPS:,} groups"
            print(Row(work, ours, "each group by itself", loop * GROUPS / _LOOPED, 20), flush=True)


def scores(rows=10_000_000):
    """SciPy gets the parameters mapped to the rows beforehand."""
    frame = frame_of(rows)
    for family in FAMILIES:
        fits, x = frame.mle.fit("x", family, by="key"), frame["x"].to_numpy()
        mapped = fits.params.to_numpy().T.take(frame["key"], axis=1)
        tracemalloc.start()
        fits.sf(frame)
        beyond = tracemalloc.get_traced_memory()[1] - 8 * rows
        tracemalloc.stop()
        work = f"sf of {family}, {rows:,} rows in {GROUPS:,} groups, {beyond / 1e6:.0f} MB"
        peer = {"SciPy": lambda family=family, x=x, mapped=mapped: SCIPY_SF[family](x, *mapped)}
        race(work, lambda fits=fits: fits.sf(frame), peer, 2)


def coverage(samples=4000):
    """The table of docs/accuracy.md: two-sided, then the lower and the upper bound alone."""
    from tests.simulations import question_coverage

    common = "normal lognormal exponential gamma weibull loglogistic logistic gumbel beta pareto"
    for family in sys.argv[2:] or common.split():
        rates = [
            question_coverage(family, samples, side=side) for side in ("both", "lower", "upper")
        ]
        cells = (" · ".join(f"{100 * each[name]:.1f}" for each in rates) for name in rates[0])
        print(f"| {family} | {' | '.join(cells)} |", flush=True)


def wide(samples=200, q=(0.01, 0.5, 0.99)):
    """The table of docs/questions.md: how often the bounds hold at 30 values, and once stored."""
    from tests.examples import truth

    def held(table, true):
        table, true = table.assign(true=np.tile(true, samples)).dropna(subset="lower"), len(true)
        holds = table["true"].between(table["lower"], table["upper"]).to_numpy().reshape(-1, true)
        return " · ".join(f"{100 * rate:.0f}" for rate in holds.mean(axis=0))

    humps = stats.Mixture([stats.Normal(mu=10), stats.Normal(mu=12.5)], weights=[0.6, 0.4])
    for family in [
        "burr",
        "johnson_su",
        "pearson3",
        "skew_normal",
        "pert",
        "triangular",
        "normal_mixture",
    ]:
        ppf = humps.icdf if family == "normal_mixture" else truth(family).ppf
        x = pd.Series(ppf(np.random.default_rng(1).random(30 * samples)))
        name, options = ("normal", {"components": 2}) if "mixture" in family else (family, {})
        fits = x.mle.fit(name, by=np.arange(samples).repeat(30), **options)
        both = (fits, mlepipe.from_json(fits.to_json()))
        cells = (held(each.quantile(q), ppf(np.array(q))) for each in both)
        print(f"| {family} | {' | '.join(cells)} |", flush=True)
    print("its parameters:", held(fits.conf_int(), [0.6, 10, 1, 0.4, 12.5, 1]))


if __name__ == "__main__":
    chosen = sys.argv[1:2] or ["quantiles", "scores"]
    print("" if chosen in (["coverage"], ["wide"]) else HEADER)
    for name in chosen:
        {"quantiles": quantiles, "scores": scores, "coverage": coverage, "wide": wide}[name]()
