"""Exact order statistics in fixed memory, by narrowing a histogram pass after pass."""

from collections.abc import Sequence

import numpy as np

from mlepipe.sources.sample import Sample
from mlepipe.statistics.bins import Bins
from mlepipe.statistics.extent import EXTENT

_CELLS = 1 << 20


def observed_quantiles(
    sample: Sample, q: Sequence[float], wanted: np.ndarray, slack: float = 0.0
) -> np.ndarray:
    """Quantiles by q and group, interpolated as by Excel's PERCENTILE and NumPy's default.

    Groups that are not `wanted` give NaN. A `slack` in q saves passes.
    """
    extent = sample[EXTENT]
    position = (extent.n[:, None] - 1) * np.asarray(q)
    ranks = np.concatenate([np.floor(position), np.ceil(position)], axis=1)
    wanted = wanted & (extent.n > 0) & np.isfinite(extent.low) & np.isfinite(extent.high)
    values = _select(sample, ranks, wanted, slack * extent.n[:, None])
    below, above = np.split(values, 2, axis=1)
    return (below + (position - np.floor(position)) * (above - below)).T


def _select(sample: Sample, ranks: np.ndarray, wanted: np.ndarray, slack: np.ndarray) -> np.ndarray:
    """The value of each rank (from 0, by group and column), each within a window of its own."""
    extent = sample[EXTENT]
    low = np.where(wanted, extent.low, np.nan)[:, None]
    high, inside = extent.high[:, None], extent.n[:, None]
    while (unsettled := (low < high) & (inside > slack)).any():
        # Ranks that still share a window in every group need it counted only once.
        fresh = np.r_[True, ((low[:, 1:] != low[:, :-1]) & unsettled[:, 1:]).any(axis=0)]
        fresh[1:] |= (unsettled[:, 1:] != unsettled[:, :-1]).any(axis=0)
        start = np.where(unsettled, low, np.nan)[:, fresh]
        size = max(min(8 * inside[unsettled].max(), 4096, _CELLS // start.size), 8)
        cells = sample[Bins(start, high[:, fresh], int(size))]
        group, window = np.arange(len(low))[:, None], np.cumsum(fresh) - 1
        reached = cells.weight.cumsum(axis=-1)
        chosen = np.minimum(
            (reached[group, window] <= ranks[..., None]).sum(axis=-1), int(size) - 1
        )
        inside = np.where(unsettled, cells.weight[group, window, chosen], 0)
        ranks = ranks - reached[group, window, chosen] + inside
        low = np.where(unsettled, cells.low[group, window, chosen], low)
        high = np.where(unsettled, cells.high[group, window, chosen], high)
    return np.broadcast_to(low, ranks.shape)
