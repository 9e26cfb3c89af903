"""Rows and their truncation windows, which a sketch keeps apart, joined again by rank.

A likelihood is a sum over the rows less a sum over the windows, so any pairing gives the same one.
By rank, each row lies in its window, unless windows with two ends lie one within another.
"""

import numpy as np

from mlepipe.estimation.observations import given_ends
from mlepipe.statistics.block import Block
from mlepipe.statistics.compiling import read_only
from mlepipe.statistics.ordering import in_order


def paired(rows: Block, windows: Block) -> Block:
    """Both have weights. The rows beyond the windows' weight had no bounds."""
    assert rows.weights is not None and windows.weights is not None
    size, (below, above) = rows.n_groups, given_ends(windows)
    spare = np.bincount(rows.groups, rows.weights, size)
    spare -= np.bincount(windows.groups, windows.weights, size)
    below, above = np.append(below, np.full(size, -np.inf)), np.append(above, np.full(size, np.inf))
    groups = np.append(windows.groups, np.arange(size))
    weights = np.append(windows.weights, spare.clip(0))
    side = int(len(np.unique(above)) > len(np.unique(below)))
    row_order = in_order(rows.groups, given_ends(rows)[side])
    window_order = in_order(groups, (below, above)[side])
    row_ends, window_ends = rows.weights[row_order].cumsum(), weights[window_order].cumsum()
    cuts = np.union1d(row_ends, window_ends.clip(max=row_ends[-1]))
    shares = np.diff(cuts, prepend=0)
    middles = (cuts - shares / 2)[shares > 1e-6]
    row = row_order[row_ends.searchsorted(middles)]
    window = window_order[window_ends.searchsorted(middles).clip(max=len(weights) - 1)]
    block = rows.select(row).replace(weights=read_only(shares[shares > 1e-6]), dropped=rows.dropped)
    block.truncated_below = np.minimum(below[window], block.x)
    block.truncated_above = np.maximum(above[window], block.x)
    return block
