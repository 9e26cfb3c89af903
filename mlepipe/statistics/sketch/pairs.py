"""Rows with two ends, of which there are usually few distinct ones: each with its weight."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.statistics.compiling import as_doubles, group_at, kernel, weight_at

MOST_PAIRS, _PAIRS_PER_GROUP = 1 << 12, 1 << 8


class Pairs(NamedTuple):
    lower: Floats
    upper: Floats
    weights: Floats
    groups: np.ndarray


NO_PAIRS = Pairs(np.empty(0), np.empty(0), np.empty(0), np.empty(0, np.int32))


def distinct_pairs(
    lower: Floats, upper: Floats, weights: Floats | None, groups: np.ndarray | None, n_groups: int
) -> Pairs | None:
    """Of the rows that have two different, finite ends; None if those are too many."""
    most = min(max(MOST_PAIRS, _PAIRS_PER_GROUP * n_groups), len(lower))
    found, slots = np.empty((most, 4)), np.zeros(1 << (2 * most).bit_length(), np.int32)
    count = _tabulate(as_doubles(lower), as_doubles(upper), weights, groups, n_groups, slots, found)
    if count < 0:
        return None
    lower, upper, totals, codes = found[:count].T.copy()
    return Pairs(lower, upper, totals, codes.astype(np.int32))


def merged_pairs(parts: Sequence[Pairs | None], n_groups: int) -> Pairs | None:
    kept = [part for part in parts if part is not None and len(part.lower)]
    if any(part is None for part in parts):
        return None
    if len(kept) < 2:
        return kept[0] if kept else NO_PAIRS
    lower, upper, weights, groups = map(np.concatenate, zip(*kept, strict=True))
    return distinct_pairs(lower, upper, weights, groups, n_groups)


@kernel
def _tabulate(
    lower: Floats,
    upper: Floats,
    weights: Floats | None,
    groups: np.ndarray | None,
    n_groups: int,
    slots: np.ndarray,
    found: Floats,
) -> int:
    """An open hash table. `slots` holds each pair's row in `found`, counted from 1."""
    count, last, odd = 0, np.uint64(slots.size - 1), np.uint64(0x9E3779B97F4A7C15)
    for i in range(lower.size):
        a, b, weight = lower[i], upper[i], weight_at(weights, i)
        if not (-np.inf < a < np.inf and -np.inf < b < np.inf and a != b and weight > 0):
            continue
        g = np.uint64(0) if groups is None else group_at(groups, i, n_groups)
        slot = np.float64(a).view(np.uint64) + g
        slot = (slot ^ slot >> np.uint64(32)) * odd + np.float64(b).view(np.uint64)
        slot = (slot ^ slot >> np.uint64(32)) * odd >> np.uint64(32) & last
        while slots[slot]:
            row = slots[slot] - 1
            if found[row, 0] == a and found[row, 1] == b and found[row, 3] == g:
                break
            slot = (slot + np.uint64(1)) & last
        if not slots[slot]:
            if count == len(found):
                return -1
            found[count, 0], found[count, 1], found[count, 2], found[count, 3] = a, b, 0.0, g
            slots[slot] = count = count + 1
        found[slots[slot] - 1, 2] += weight
    return count
