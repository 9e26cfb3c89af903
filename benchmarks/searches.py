"""How often a mixture or a shifted family ends below the best of SciPy's optimisers.

`python -m benchmarks.searches [samples]`
"""

import sys

import numpy as np
import pandas as pd

from mlepipe import FitError
from tests.estimation import searching


def height(x, family, **keywords):
    try:
        return pd.Series(x).mle.fit(family, **keywords).loglik
    except FitError:
        return -np.inf


def show(name, pairs):
    ours, theirs = np.array(pairs).T
    below = np.flatnonzero(ours < theirs - 1e-6)
    counts = len(ours), np.isinf(ours).sum(), (ours > theirs + 1e-3).sum(), len(below)
    misses = ", ".join(f"{seed}: {theirs[seed] - ours[seed]:.2g}" for seed in below)
    print(f"| {name} | {' | '.join(map(str, counts))} | {misses} |", flush=True)


def main(samples=200):
    print("| model | samples | no fit | higher | lower | seed: by how much |")
    for family in searching.SHIFTED:
        drawn = (searching.shifted_sample(family, seed) for seed in range(samples))
        pairs = [
            (height(x, family, shifted=True), searching.best_shifted(family, x, truth))
            for x, truth in drawn
        ]
        show(f"shifted {family}", pairs)
    for family, count in [*((name, 2) for name in searching.COMPONENTS), ("normal", 3)]:
        drawn = (searching.mixed_sample(family, seed, count) for seed in range(samples))
        pairs = [
            (height(x, family, components=count), searching.best_mixture(family, x, truth))
            for x, truth in drawn
        ]
        show(f"{count} × {family}", pairs)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
