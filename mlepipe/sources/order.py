"""Exact order statistics in fixed memory: histograms narrow a window until its rows are few."""

from collections.abc import Sequence

import numpy as np

from mlepipe.sources.sample import Sample
from mlepipe.statistics.bins import Bins
from mlepipe.statistics.extent import EXTENT
from mlepipe.statistics.windows import Within

_CELLS = 1 << 16  # so that they stay in cache
_FEW_ROWS, _MOST_ROWS, _ROWS_PER_GROUP = 1 << 12, 1 << 19, 64


def observed_quantiles(
    sample: Sample, q: Sequence[float] | np.ndarray, wanted: np.ndarray, slack: float = 0.0
) -> np.ndarray:
    """Quantiles by q and group, interpolated as by Excel's PERCENTILE and NumPy's default.

    `q` may be indexed by group first. Groups that are not `wanted` give NaN. A `slack` in q saves
    passes.
    """
    extent = sample[EXTENT]
    wanted = wanted & (extent.n > 0) & np.isfinite(extent.low) & np.isfinite(extent.high)
    n, low = extent.n[:, None], np.where(wanted, extent.low, np.nan)
    part, rank = np.modf((n - 1) * q)
    ranks = rank.repeat(2, axis=1)
    ranks[:, 1::2] += part > 0
    values = _select(sample, ranks, low[:, None], extent.high[:, None], n, slack)
    below, above = values[:, ::2], values[:, 1::2]
    return (below + part * (above - below)).T


def _select(
    sample: Sample,
    ranks: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    n: np.ndarray,
    slack: float,
) -> np.ndarray:
    """The value of each rank, counted from 0 within its window. At first they share one."""
    # Sorting a row costs about as much as five passes over it.
    few = max(_FEW_ROWS, _ROWS_PER_GROUP * len(n), min(n.sum() / 5, _MOST_ROWS))
    inside, unsettled = n, low < high
    while np.count_nonzero(unsettled):
        start = np.where(unsettled, low, np.nan)
        fresh = _fresh(start)
        starts, stops = start[:, fresh], high[:, fresh]
        if (inside * unsettled)[:, fresh].sum() <= few:
            return np.where(unsettled, sample[Within(starts, stops)].at(low, ranks), low)
        size = int(max(min(inside[unsettled].max() / 8, 4096, _CELLS // starts.size), 8))
        cells = sample[Bins(starts, stops, size)]
        group, window = np.arange(len(low))[:, None], fresh.cumsum() - 1
        reached = cells.weight.cumsum(axis=-1)
        passed = (reached[group, window] <= ranks[..., None]).sum(axis=-1)
        chosen = group, window, np.minimum(passed, size - 1)
        inside = cells.weight[chosen]
        ranks = ranks - reached[chosen] + inside
        low = np.where(unsettled, cells.low[chosen], low)
        high = np.where(unsettled, cells.high[chosen], high)
        unsettled = unsettled & (low < high) & (inside > slack * n)
    return np.broadcast_to(low, ranks.shape)


def _fresh(start: np.ndarray) -> np.ndarray:
    """Ranks that still share a window in every group need it read only once."""
    fresh = np.ones(start.shape[1], bool)
    if len(fresh) > 1:
        fresh[1:] = ((start[:, 1:] != start[:, :-1]) & ~np.isnan(start[:, 1:])).any(axis=0)
    return fresh
