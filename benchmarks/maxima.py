"""Whether the fits of the wide families are ever less likely than SciPy's, or an optimiser's.

`python -m benchmarks.maxima [SAMPLES] [FAMILY ...]`. `tests/maxima.py` has the samples and rivals.
"""

import sys

from tests.maxima import FAMILIES, TOLERANCE, contest


def main(words):
    count = next((int(word) for word in words if word.isdigit()), 300)
    print("| family | samples | on a limit | no maximum | beaten | worst | ms a fit |")
    print("|---|---|---|---|---|---|---|")
    for family in [word for word in words if word in FAMILIES] or FAMILIES:
        results = [contest(family, seed) for seed in range(count)]
        beaten = [each for each in results if each.shortfall > TOLERANCE]
        print(
            f"| {family} | {count} | {sum(each.is_limit for each in results)} "
            f"| {sum(each.loglik is None for each in results)} | {len(beaten)} "
            f"| {max(each.shortfall for each in results):.1e} "
            f"| {1000 * sum(each.seconds for each in results) / count:.0f} |",
            flush=True,
        )
        for each in beaten:
            print(each, file=sys.stderr)


if __name__ == "__main__":
    main(sys.argv[1:])
