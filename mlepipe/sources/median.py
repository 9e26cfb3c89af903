"""The exact median of a long column in memory, and the summed distance from it, in one pass."""

import math

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.sources.sample import Sample
from mlepipe.statistics.bracket import Bracket, Pilot
from mlepipe.statistics.extent import EXTENT

_FEWEST_ROWS, _MOST_ROWS = 1 << 17, 1 << 28  # of more, over 10 MB would lie in the bracket
_REACH = 3.3  # standard errors of the pilot's median: one bracket in 1,000 misses


def bracketed_median(sample: Sample) -> tuple[Floats, Floats] | None:
    """None where a bracket from a pilot sample does not serve, or misses."""
    extent = sample[EXTENT]
    n, rows = int(extent.n[0]), extent.n[0] + extent.missing[0]
    is_plain = len(extent.n) == 1 and sample.binding.weights is None
    if not (is_plain and n >= _FEWEST_ROWS and rows <= _MOST_ROWS and sample.source.in_memory):
        return None
    # This step balances the rows that are drawn against those that are kept.
    pilot = sample[Pilot(int(rows ** (1 / 3)))]
    share = _REACH / math.sqrt(max(len(pilot), 1))
    if share >= 1:
        return None
    pilot.sort()
    margin = int(len(pilot) * (1 - share) / 2)
    low, high = pilot[margin], pilot[-1 - margin]
    found = sample[Bracket(low, high, int(2 * share * n))]
    ranks = (n - 1) // 2, n // 2
    if found is None or ranks[0] < found.below or ranks[1] >= found.through_high:
        return None
    inside, before = found.inside, int(found.through_low)

    def value_at(rank: int) -> float:
        if not 0 <= rank < len(inside):
            return low if rank < 0 else high
        inside.partition(rank)
        return inside[rank]

    lower, upper = (value_at(rank - before) for rank in ranks)
    median = lower + (upper - lower) / 2
    # No term is negative, so nothing cancels.
    ends = before * (median - low) + (n - before - len(inside)) * (high - median)
    inside -= median
    return np.array([median]), np.array([found.overhang + ends + np.abs(inside, out=inside).sum()])
