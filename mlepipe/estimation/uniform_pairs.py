"""Every way to lay two uniforms over some values. Each is a local maximum of their mixture, and the
highest may be reached from another only by moving two ends at once."""

import numpy as np

from mlepipe.arrays import Floats

_EM_STEPS = 40


def uniform_pairs(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The mixture's parameters by pair, and the log-likelihoods. The first uniform starts at the
    least value, and the second lies inside it or ends at the greatest."""
    x, places = np.unique(values, return_inverse=True)
    before, last = np.append(0, np.bincount(places, weights).cumsum()), len(x) - 1
    inner, crossing = np.triu_indices(len(x), 1), np.triu_indices(len(x), -1)
    start = np.append(inner[0], crossing[0])
    first_stop = np.append(np.full(len(inner[0]), last), crossing[1])
    second_stop = np.append(inner[1], np.full(len(crossing[0]), last))

    in_first, in_second = before[first_stop + 1], before[second_stop + 1] - before[start]
    in_both = in_first + in_second - before[-1]
    first, second = 1 / (x[first_stop] - x[0]), 1 / (x[second_stop] - x[start])
    share = np.full(len(start), 0.5)
    for _ in range(_EM_STEPS):
        both = share * first + (1 - share) * second
        share = (in_first - in_both + in_both * share * first / both) / before[-1]
    counts = np.array([in_first - in_both, in_second - in_both, in_both])
    densities = share * first, (1 - share) * second, share * first + (1 - share) * second
    params = share, x[0] + 0 * share, x[first_stop], 1 - share, x[start], x[second_stop]
    return np.array(params), (counts * np.log(densities)).sum(axis=0)
