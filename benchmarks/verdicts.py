"""Prints the simulated rates of the verdict and of the choice for whole numbers: docs/choosing.md.

Run as `python -m benchmarks.verdicts [misfits] [true] [whole] [schemes]`; the default is all.
"""

import sys

import numpy as np

import mlepipe  # noqa: F401
from mlepipe.results.verdict import GOOD, TOO_FEW
from tests.simulations import (
    ALL_SCHEMES,
    CHOSEN,
    MISFITS,
    choices,
    passes_as_one_hump,
    true_and_wrong,
    true_family_passes,
    verdict_rates,
)

SIZES = [(50, 1000), (250, 400), (1000, 200), (10_000, 40), (1_000_000, 3)]


def show(name, rates):
    print(f"| {name} | {' | '.join(f'{rate:.1%}' for rate in rates)} |", flush=True)


def misfits():
    print("Said to fit well under a one-humped family, of 300 columns; and the goal")
    for shape, (n, _, goal) in MISFITS.items():
        show(f"{shape}, n = {n:,}", [passes_as_one_hump(shape, 300, seed=1), goal])


def true():
    print(f"The true family fits well, by (n, columns) {SIZES}: the least and the mean of families")
    families = [family for family in CHOSEN if family not in ("bernoulli", "categorical")]
    for rounded in (False, True):
        rates = np.array(
            [[true_family_passes(f, *size, rounded, seed=1) for size in SIZES] for f in families]
        )
        show(f"rounded {rounded}, least", rates.min(axis=0))
        show(f"rounded {rounded}, mean", rates.mean(axis=0))
        print("Least:", [families[place] for place in rates.argmin(axis=0)])


def whole():
    print("The true family is chosen for whole numbers, of 200 columns of 50, 200 and 2,000")
    random = np.random.default_rng(1)
    for family, title, drawn in [
        ("poisson", "mean 4.5", lambda size: random.poisson(4.5, size)),
        ("poisson", "mean 50", lambda size: random.poisson(50, size)),
        ("negative_binomial", "mean 6", lambda size: random.negative_binomial(2, 0.25, size)),
        ("negative_binomial", "mean 45", lambda size: random.negative_binomial(5, 0.1, size)),
        ("lognormal", "median 40, rounded", lambda size: random.lognormal(3.7, 1, size).round()),
    ]:
        chosen = (choices(drawn((n, 200))) for n in (50, 200, 2000))
        show(f"{family}, {title}", [each.filter(regex=f"{family}$").sum() for each in chosen])


def schemes():
    print("The true family passes at n = 50, 1,000, 5,000, 100,000; a wrong one does not at 1,000")
    for scheme in ALL_SCHEMES:
        true, wrong = true_and_wrong(scheme)
        sizes = [(50, 1000), (1000, 400), (5000, 100), (100_000, 10)]
        found = [verdict_rates(true, n, samples, scheme) for n, samples in sizes]
        rates = [each[GOOD] + each[TOO_FEW] for each in found]
        show(scheme, [*rates, 1 - verdict_rates(wrong, 1000, 100, scheme, true)[GOOD]])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (misfits, true, whole, schemes)}
    for name in sys.argv[1:] or parts:
        parts[name]()
