"""Observed beside expected counts, in bars with round edges."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.distributions.base import Distribution
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.results.empirical import ByGroup
from mlepipe.sources.sample import Sample
from mlepipe.statistics.bins import Bins
from mlepipe.statistics.block import Block
from mlepipe.statistics.extent import EXTENT
from mlepipe.statistics.sums import Sums

MAX_BARS = 30
_ROUND_WIDTHS = np.array([1, 2, 5, 10])


class Bars(NamedTuple):
    """By group. The first and the last of a group's `length` bars take in all that lies beyond."""

    start: np.ndarray
    width: np.ndarray
    length: np.ndarray
    observed: np.ndarray  # by group and bar

    def edges(self, group: int) -> np.ndarray:
        return self.start[group] + self.width[group] * np.arange(self.length[group] + 1)


def count_bars(sample: Sample, low: np.ndarray, high: np.ndarray, whole: Any) -> Bars:
    """Bars from about `low` to `high`; of whole widths where the values are `whole`."""
    n = sample[EXTENT].n
    wanted = np.where(whole, MAX_BARS - 2, np.clip(2.5 * np.sqrt(n), 6, MAX_BARS - 2))
    rough = np.where(high > low, (high / 2 - low / 2) / (wanted / 2), 1.0)
    rough = np.where(sample[EXTENT].fractional == 0, np.maximum(rough, 1), rough)
    decade = 10.0 ** np.floor(np.log10(rough))
    width = decade * _ROUND_WIDTHS[np.searchsorted(_ROUND_WIDTHS, rough / decade - 1e-9)]
    start = np.floor(low / width + 1e-9) * width
    count = np.minimum(_bar(high, start, width, MAX_BARS) + 0.5, MAX_BARS)
    ends = np.zeros((len(n), 1)), np.full((len(n), 1), MAX_BARS)
    cells = sample[Bins(*ends, MAX_BARS, ByGroup(_bar, start, width, count))]
    return Bars(start, width, np.nan_to_num(count).astype(int), cells.weight[:, 0])


def _bar(x: np.ndarray, start: Any, width: Any, count: Any) -> np.ndarray:
    """The middle of the bar that holds x. The nudge keeps 0.3 / 0.1 from falling short of 3."""
    return np.clip(np.floor((x - start) / width + 1e-9), 0, count - 1) + 0.5


def expected_below(estimates: Estimates[Likelihood], group: int, edges: np.ndarray) -> np.ndarray:
    """How many of a group's rows the fit expects below each edge."""
    params = estimates.params[:, group]
    if estimates.model.sample.binding.exposure is not None:
        terms = partial(
            _row_cdfs, estimates.model.distribution, tuple(np.ceil(edges) - 1), tuple(params)
        )
        return estimates.model.sample[Sums(terms)][:, group]
    if estimates.model.distribution.support.whole:
        edges = np.ceil(edges) - 1
    elif estimates.model.sample[EXTENT].fractional[group] == 0 and np.all(edges % 1 == 0):
        edges = edges - 0.5  # rounded measurements stand for half a unit on either side
    inside = edges >= estimates.model.distribution.support.lower
    return estimates.n[group] * np.where(
        inside, estimates.model.distribution.cdf(edges, *params), 0.0
    )


def _row_cdfs(
    distribution: Distribution, values: tuple[float, ...], params: tuple[float, ...], block: Block
) -> list[Floats]:
    assert block.exposure is not None
    sizes, rows = np.unique(block.exposure, return_inverse=True)
    sized, own = distribution.for_rows(sizes, *params)
    return [sized.cdf(value + 0 * sizes, *own)[rows] for value in values]


def expected_in(estimates: Estimates[Likelihood], group: int, edges: np.ndarray) -> np.ndarray:
    """Expected counts between the edges; the outer bars are open-ended."""
    inner = expected_below(estimates, group, edges[1:-1]) if len(edges) > 2 else edges[:0]
    return np.diff(np.concatenate([[0.0], inner, [estimates.n[group]]]))
