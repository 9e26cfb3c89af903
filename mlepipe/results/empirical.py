"""The data's own distribution, to hold a fit against. With censoring it is Kaplan and Meier's."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.distributions.base import Distribution
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.sources.sample import Sample
from mlepipe.statistics import elementary
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.bins import Bins, Cells
from mlepipe.statistics.block import Block
from mlepipe.statistics.extent import EXTENT

STREAMED_BINS = 1 << 18


def cumulative(cells: Cells) -> np.ndarray:
    """The share of the distribution up to and including each cell."""
    total = cells.weight.cumsum(axis=-1)
    if np.array_equal(cells.weight, cells.events):
        return total / total[..., -1:]
    at_risk = total[..., -1:] - total + cells.weight
    return 1 - np.cumprod(1 - cells.events / np.maximum(at_risk, 1), axis=-1)


def quantiles_of(cells: Cells, q: np.ndarray) -> np.ndarray:
    """The least value at which one group's distribution reaches q; NaN if it never does."""
    position = np.searchsorted(cumulative(cells), q - 1e-12)
    return np.append(cells.high, np.nan)[position]


def fine_cells(estimates: Estimates[Likelihood]) -> Cells:
    """One cell for each distinct value in memory; for a stream, a fine histogram."""
    if estimates.model.sample.source.in_memory:
        return estimates.model.sample[_DistinctValues()]
    if estimates.model.distribution.support.whole:
        extent = estimates.model.sample[EXTENT]
        bins = Bins(extent.low[:, None], extent.high[:, None], STREAMED_BINS)
    else:
        bins = Bins(
            np.zeros((1, 1)),
            np.ones((1, 1)),
            STREAMED_BINS,
            _Probability(estimates.model.distribution, estimates.params[:, 0]),
        )
    cells = estimates.model.sample[bins]
    return Cells(*(field[cells.weight > 0] for field in cells))


def coarse_cells(sample: Sample, centre: np.ndarray, unit: np.ndarray) -> Cells:
    """Cells by group: even near the `centre`, and wider by the log of the distance in `unit`s.

    The distribution is exact at their edges. Groups with a NaN centre stay empty.
    """
    extent, warp = sample[EXTENT], ByGroup(_stretched, centre, unit)
    ends = [_stretched(end, centre, unit)[:, None] for end in (extent.low, extent.high)]
    size = int(max(min(4 * extent.n.max(), 1024, (1 << 21) // len(centre)), 16))
    cells = sample[Bins(ends[0] - 1e-9, ends[1] + 1e-9, size, warp)]
    return Cells(*(field[:, 0] for field in cells))


class ByGroup:
    """`function(x, *values)` of a block, where each row meets the values of its own group."""

    def __init__(self, function: Callable[..., np.ndarray], *values: np.ndarray) -> None:
        self.function, self.values = function, np.array(values)

    def __call__(self, block: Block) -> np.ndarray:
        own = self.values[:, 0] if block.codes is None else self.values.take(block.codes, axis=1)
        return self.function(block.x, *own)


def _stretched(x: np.ndarray, centre: Any, unit: Any) -> np.ndarray:
    z = (x - centre) / unit
    return np.copysign(elementary.log(1 + np.abs(z)), z)


@dataclass
class _Probability:
    distribution: Distribution
    params: Floats

    def __call__(self, block: Block) -> np.ndarray:
        return self.distribution.cdf(block.x.astype(float), *self.params)


class _DistinctValues(Statistic):
    """Holds every value, so it is only for data that is in memory already."""

    is_remembered = False

    def reduce(self, block: Block) -> list[Block]:
        return [block.counted()]

    def finish(self, state: list[Block]) -> Cells:
        x = np.concatenate([block.x for block in state], dtype=float)
        if state[0].weights is None and state[0].event is None:
            values, counts = np.unique(x, return_counts=True)
            return Cells(counts * 1.0, counts * 1.0, values, values)
        values, cell = np.unique(x, return_inverse=True)
        weights, event = (
            np.ones(x.size)
            if getattr(state[0], role) is None
            else np.concatenate([getattr(block, role) for block in state])
            for role in ("weights", "event")
        )
        return Cells(np.bincount(cell, weights), np.bincount(cell, weights * event), values, values)
