"""Exact order statistics in fixed memory: histograms narrow a window until its rows are few."""

from collections.abc import Sequence

import numpy as np

from mlepipe.sources.sample import Sample
from mlepipe.statistics.bins import Bins
from mlepipe.statistics.extent import EXTENT
from mlepipe.statistics.windows import HIGH, LOW, RANK, Ranked

_CELLS = 1 << 16  # so that they stay in cache
_FEW_ROWS, _MOST_ROWS, _ROWS_PER_RANK = 1 << 12, 1 << 19, 64


def observed_quantiles(
    sample: Sample, q: Sequence[float], wanted: np.ndarray, slack: float = 0.0
) -> np.ndarray:
    """Quantiles by q and group, interpolated as by Excel's PERCENTILE and NumPy's default.

    Groups that are not `wanted` give NaN. A `slack` in q saves passes.
    """
    extent = sample[EXTENT]
    n = extent.n[:, None]
    part, rank = np.modf((n - 1) * q)
    windows = np.empty((3, len(n), 2 * len(q)))
    windows[RANK, :, ::2], windows[RANK, :, 1::2] = rank, rank + (part > 0)
    wanted = wanted & (extent.n > 0) & np.isfinite(extent.low) & np.isfinite(extent.high)
    windows[LOW], windows[HIGH] = (
        np.where(wanted, extent.low, np.nan)[:, None],
        extent.high[:, None],
    )
    values = _select(sample, windows, n, slack)
    below, above = values[:, ::2], values[:, 1::2]
    return (below + part * (above - below)).T


def _select(sample: Sample, windows: np.ndarray, n: np.ndarray, slack: float) -> np.ndarray:
    """The value of each rank. Picking it from rows in hand costs about three times a pass."""
    low, high, inside = windows[LOW], windows[HIGH], n
    few = max(_FEW_ROWS, _ROWS_PER_RANK * low.size, min(n.sum() / 3, _MOST_ROWS))
    while rows := np.where(low < high, inside, 0.0).sum():
        if rows <= few:
            return sample[Ranked(windows)]
        inside = _narrow(sample, windows, inside)
        np.copyto(high, low, where=inside <= slack * n)
    return low


def _narrow(sample: Sample, windows: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Shrinks each window to the bin that holds its rank, and returns the weight in that."""
    ranks, low, high = windows
    unsettled = low < high
    start = np.where(unsettled, low, np.nan)
    # Ranks that still share a window in every group need it counted only once.
    fresh = np.ones(low.shape[1], bool)
    fresh[1:] = ((start[:, 1:] != start[:, :-1]) & unsettled[:, 1:]).any(axis=0)
    start, stop = start[:, fresh], high[:, fresh]
    size = int(max(min(inside.max() / 8, 4096, _CELLS // start.size), 8))
    cells = sample[Bins(start, stop, size)]
    group, window = np.arange(len(low))[:, None], fresh.cumsum() - 1
    reached = cells.weight.cumsum(axis=-1)
    chosen = (
        group,
        window,
        np.minimum((reached[group, window] <= ranks[..., None]).sum(-1), size - 1),
    )
    inside = cells.weight[chosen]
    narrowed = ranks - reached[chosen] + inside, cells.low[chosen], cells.high[chosen]
    np.copyto(windows, narrowed, where=unsettled)
    return inside
