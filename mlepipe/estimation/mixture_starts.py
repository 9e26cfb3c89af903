"""Ways to deal ranked values out to the components of a mixture, for its search to start from.

A start gives each component a share and a run of ranks, as fractions of all. Its array is indexed
by those three figures, and then by component, start and group.
"""

from functools import cache

import numpy as np

from mlepipe.arrays import Floats

_DENSE, _PLACES = 0.2, 20  # the share of a narrow component, and the ranks at which it may begin


def runs_of_ranks(
    values: Floats, weights: Floats, components: int, logged: bool
) -> tuple[Floats, Floats]:
    """Each component's share, and how much of each rank's weight it starts from."""
    after = weights.cumsum(axis=0) / weights.sum(axis=0)
    values, seeded = np.log(values) if logged else values, _seeded(components)
    shares, low, high = np.concatenate(
        [
            np.broadcast_to(seeded, (*seeded.shape[:-1], values.shape[1])),
            _cut(_widest_gaps(values, after, components - 1)[:, None]),
            _with_densest(values, after, components),
        ],
        axis=2,
    )
    return shares.clip(1e-9), _within(weights, low, high)


def runs_of_length(weights: Floats, share: float) -> Floats:
    """How much of each rank's weight lies in a run that has this share, for each of its places."""
    low = np.linspace(0, 1 - share, min(2 * _PLACES, round(2 / share)))[None, :, None]
    return _within(weights, low, low + share)


def _within(weights: Floats, low: Floats, high: Floats) -> Floats:
    after = (weights.cumsum(axis=0) / weights.sum(axis=0))[:, None, None]
    before = np.concatenate([0 * after[:1], after[:-1]])
    return np.maximum(np.minimum(after, high) - np.maximum(before, low), 0)


def _cut(cuts: Floats) -> Floats:
    """Runs that follow each other."""
    ends = np.concatenate([np.zeros((1, *cuts.shape[1:])), cuts, np.ones((1, *cuts.shape[1:]))])
    return np.array([np.diff(ends, axis=0), ends[:-1], ends[1:]])


@cache
def _seeded(components: int) -> Floats:
    """In some, the first component spreads over all the values, as outliers on both sides do."""
    cuts = np.array([[0.5, 0.2, 0.8, 0.2, 0.04, 0.96]])
    if components > 2:
        shares = np.random.default_rng(0).dirichlet(np.full(components, 0.9), 6 * components)
        shares[0] = 1 / components
        cuts = (0.02 + shares * (1 - 0.02 * components)).cumsum(axis=1)[:, :-1].T
    starts = _cut(cuts[..., None])
    nested = starts[:, :, 3::4]
    nested[1:, 1:] -= nested[0, 0] / 2
    nested[2, 0] = 1
    return starts


def _widest_gaps(values: Floats, after: Floats, count: int) -> Floats:
    """Cuts that leave at least two values on either side."""
    gaps = np.nan_to_num(np.diff(values, axis=0), posinf=0)
    gaps[0] = gaps[after[1:] > 1 - 1e-12] = 0
    widest = np.argsort(-gaps, axis=0, kind="stable")[:count]
    return np.sort(np.take_along_axis(after, widest, axis=0), axis=0)


def _with_densest(values: Floats, after: Floats, components: int) -> Floats:
    """A narrow component where the values lie closest, on top of the others."""
    grid, length = np.linspace(0, 1, _PLACES + 1), round(_DENSE * _PLACES)
    ranks = (after[:, None] < grid[:, None] - 1e-12).sum(axis=0)
    quantiles = np.take_along_axis(values, ranks.clip(max=len(values) - 1), axis=0)
    low = grid[np.nan_to_num(quantiles[length:] - quantiles[:-length], nan=np.inf).argmin(axis=0)]
    others = _cut(np.arange(1, components - 1)[:, None, None] / (components - 1) + 0 * low)
    others[0] *= 1 - _DENSE
    return np.concatenate(
        [others, np.array([_DENSE + 0 * low, low, low + _DENSE])[:, None, None]], 1
    )
