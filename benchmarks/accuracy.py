"""Prints the simulated rates of docs/accuracy.md and docs/choosing.md."""

import numpy as np

import mlepipe  # noqa: F401
from tests.examples import draw
from tests.simulations import (
    ALL_SCHEMES,
    CHOSEN,
    CONTINUOUS,
    choices,
    coverage,
    rejection_rates,
    true_and_wrong,
)

COMMON = ("normal", "lognormal", "exponential", "weibull", "loglogistic", "gumbel", "gamma")
COVERED = ("left", "intervals", "truncated")


def show(name, rates):
    print(f"| {name} | {', '.join(f'{key} {rate:.1%}' for key, rate in rates.items())} |")


def under_schemes():
    def cell(rates):
        return " · ".join(f"{100 * rate:.1f}" for rate in rates.values())

    print("Rejections at 5%, 199 replicates: true, n = 100 (400 samples); wrong, n = 300 (50)")
    for scheme in ALL_SCHEMES:
        true, wrong = true_and_wrong(scheme)
        level = rejection_rates(true, 100, 400, scheme, replicates=199)
        power = rejection_rates(wrong, 300, 50, scheme, true, replicates=199)
        print(f"| {scheme} | {cell(level)} | {cell(power)} |")


def censored_coverage():
    print("Coverage at n = 50, with half the rows censored or bounded, 2,000 samples")
    for family in COMMON:
        rates = (coverage(family, 2000, 50, scheme).values() for scheme in COVERED)
        cells = (" · ".join(f"{100 * rate:.1f}" for rate in each) for each in rates)
        print(f"| {family} | {' | '.join(cells)} |", flush=True)


def main():
    print("Coverage of 95% intervals, n = 30, 10,000 samples")
    for family in CONTINUOUS:
        show(family, coverage(family, 10_000))
    censored_coverage()
    print("Rejections of the true family at 5%, 500 samples")
    for family, n in [("normal", 30), ("normal", 5000), ("gamma", 100), ("weibull", 100)]:
        show(f"{family}, n = {n}", rejection_rates(family, n, 500))
    for family in ("poisson", "negative_binomial"):
        show(f"{family}, n = 200", rejection_rates(family, 200, 500))
    under_schemes()
    print("Families chosen, 200 columns of 2,000")
    for family in CHOSEN:
        show(family, choices(draw(family, 400_000).reshape(2000, -1)))
    print("Families chosen, 2,000 columns of 20")
    for mean in (0, 5, 20):
        show(
            f"normal, mean {mean} sd", choices(np.random.default_rng(0).normal(mean, 1, (20, 2000)))
        )


if __name__ == "__main__":
    main()
