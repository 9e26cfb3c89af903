"""Ways to deal ranked values out to the components of a mixture, for its search to start from.

A deal gives each component a share and a run of ranks, as fractions of all. Its array is indexed
by those three figures, and then by component, start and group.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.distributions.base import Start
from mlepipe.distributions.mixture import Mixture
from mlepipe.estimation.multistart import WeightedSummary

_DENSE, _PLACES = 0.2, 20  # the share of a narrow component, and the ranks at which it may begin
_NEW_SHARES = 0.02, 0.05, 0.12, 0.3


@dataclass
class MixtureStarts:
    """From `ranked_values`. Each parameter comes by start and group."""

    mixture: Mixture
    values: Floats
    weights: Floats
    held: Mapping[str, float]  # in every component
    n: Floats

    def first(self, is_symmetric: bool) -> Start:
        count, logged = self.mixture.components, self.mixture.support.is_positive
        shares, inside = _runs_of_ranks(self.values, self.weights, count, logged)
        starts = np.concatenate([shares[None], self._members(inside)])
        return self._joined(
            starts if is_symmetric else np.concatenate([starts, starts[:, ::-1]], 2)
        )

    def reseated(self, best: Floats) -> Start:
        """Each component in turn moves to where a new one would gain the most."""
        mixture, groups, x = self.mixture, np.arange(len(self.n)), self.values[:, None]
        density, newcomers = mixture.logpdf(x, *best), []
        for share in _NEW_SHARES:
            low = np.linspace(0, 1 - share, min(2 * _PLACES, round(2 / share)))[None, :, None]
            own = self._members(_within(self.weights, low, low + share))[:, 0]
            ratios = np.exp(np.minimum(mixture.component.logpdf(x, *own) - density, 500))
            gains = np.nansum(self.weights[:, None] * np.log1p(share * (ratios - 1)), axis=0)
            places = np.where(np.isnan(own).any(axis=0), -np.inf, gains).argmax(axis=0)
            newcomers.append([share + 0 * groups, *own[:, places, groups]])
        new = np.swapaxes(newcomers, 0, 1)[:, None, None]
        is_moved = np.eye(mixture.components, dtype=bool)[..., None, None]
        starts = np.where(is_moved, new, mixture.apart(best)[:, :, None, None])
        return self._joined(starts.reshape(*starts.shape[:2], -1, len(groups)))

    def _members(self, inside: Floats) -> Floats:
        """The family's parameters for each part of the ranks' weights."""
        values, whole = self.values, self._whole
        if self.mixture.support.whole:
            values = np.maximum(values, whole.mean / 50)  # a rate of 0 could never leave its edge
        data = WeightedSummary(values[:, None, None], inside * self.n, self.held, whole.sd / 4)
        own = next(self.mixture.component.starts(data))
        return np.array(np.broadcast_arrays(*own, data.n)[:-1])

    @cached_property
    def _whole(self) -> WeightedSummary:
        return WeightedSummary(self.values, self.weights, {}, np.ones(len(self.n)))

    def _joined(self, apart: Floats) -> Start:
        return list(self.mixture.together(apart[0] / apart[0].sum(axis=0), apart[1:]))


def _runs_of_ranks(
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
