"""Observed beside expected counts, in bars with round edges."""

from functools import partial
from typing import NamedTuple

import numpy as np

from mlepipe.arrays import Floats, Mask, Numbers
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.estimation.nonparametric import Steps
from mlepipe.results.empirical import ByGroup, is_plain
from mlepipe.results.truncated import Truncated
from mlepipe.sources.sample import Sample
from mlepipe.statistics.bins import Bins
from mlepipe.statistics.block import Block
from mlepipe.statistics.extent import EXTENT
from mlepipe.statistics.sums import Sums

MAX_BARS = 30
_ROUND_WIDTHS = np.array([1, 2, 5, 10])
_SMALL_STEP = 0.005  # a narrow step with less probability may be put whole into either bar


class Bars(NamedTuple):
    """By group. The first and the last of a group's `length` bars take in all that lies beyond."""

    start: Floats
    width: Floats
    length: np.ndarray

    def edges(self, group: int) -> Floats:
        first = np.round(self.start[group] / self.width[group])
        return self.width[group] * (first + np.arange(self.length[group] + 1)) + 0.0


def round_bars(sample: Sample, low: Floats, high: Floats, whole: Mask | bool) -> Bars:
    """Bars from about `low` to `high`; of whole widths where the values are `whole`."""
    n = sample[EXTENT].n
    wanted = np.where(whole, MAX_BARS - 2, np.clip(2.5 * np.sqrt(n), 6, MAX_BARS - 2))
    rough = np.where(high > low, (high / 2 - low / 2) / (wanted / 2), 1.0)
    rough = np.where((sample[EXTENT].fractional == 0) | whole, np.maximum(rough, 1), rough)
    decade = 10.0 ** np.floor(np.log10(rough))
    width = decade * _ROUND_WIDTHS[np.searchsorted(_ROUND_WIDTHS, rough / decade - 1e-9)]
    start = np.floor(low / width + 1e-9) * width
    count = np.minimum(_bar(high, start, width, MAX_BARS) + 0.5, MAX_BARS)
    return Bars(start, width, np.nan_to_num(count).astype(int))


def counts_in(sample: Sample, bars: Bars) -> Floats:
    """Of complete rows, by group and bar."""
    ends = np.zeros((len(bars.start), 1)), np.full((len(bars.start), 1), MAX_BARS)
    return sample[Bins(*ends, MAX_BARS, ByGroup(_bar, *bars))].weight[:, 0]


def _bar(x: Floats, start: Floats, width: Floats, count: Numbers) -> Floats:
    """The middle of the bar that holds x. The nudge keeps 0.3 / 0.1 from falling short of 3."""
    return np.clip(np.floor((x - start) / width + 1e-9), 0, count - 1) + 0.5


def known_edges(model: Likelihood, steps: Steps, edges: Floats) -> Floats:
    """Edges at which one group's distribution is known: none inside a step or outside the window.

    A step that is open at one end gets a bar to itself, with an infinite edge.
    """
    if is_plain(model):
        return edges
    whole, width = model.support.whole, edges[1] - edges[0]
    low, high = steps.low + whole, steps.high + whole  # a count k fills the bar from k to k + 1
    edges = np.clip(edges, steps.lower + whole, steps.upper + whole)
    probes = edges + np.append([-1e-6 * width, *np.zeros(len(edges) - 2)], 1e-6 * width)
    step = steps._replace(low=low, high=high).around(probes)
    matters = (steps.after - steps.before > _SMALL_STEP) | (high - low > width / 2)
    is_moved = (step >= 0) & (matters & (high - low > max(whole, 1e-5 * width)))[step]
    nearer = np.where(edges - low[step] < high[step] - edges, low[step], high[step])
    outer = step[[0, -1]][is_moved[[0, -1]]]
    edges = np.sort(np.concatenate([np.where(is_moved, nearer, edges), low[outer], high[outer]]))
    edges = edges[np.append(True, np.diff(edges) > 1e-6 * width)]
    return edges if len(edges) > 1 else np.append(edges, edges + width)


def shares_below(steps: Steps, edges: Floats, whole: bool) -> Floats:
    """Of one group's distribution. A value on an edge belongs to the bar above it."""
    middles = steps.low / 2 + steps.high / 2 + whole
    nudge = 1e-9 * np.nan_to_num(np.diff(edges).min(), posinf=0)
    passed = np.where(edges < np.inf, middles.searchsorted(edges - nudge), len(middles))
    return np.append(0.0, steps.after)[passed]


def expected_below(fit: Estimates[Likelihood], group: int, edges: Floats, steps: Steps) -> Floats:
    """How many of a group's rows the fit expects below each edge, on the condition of its steps."""
    model, params = fit.model, fit.params[:, group]
    if model.sample.binding.exposure is not None:
        terms = partial(_row_cdfs, model, tuple(np.ceil(edges) - 1), tuple(params))
        return model.sample[Sums(terms)][:, group]
    if model.support.whole:
        edges = np.ceil(edges) - 1
    elif model.sample[EXTENT].fractional[group] == 0 and np.all(edges % 1 == 0):
        # Rounded measurements stand for half a unit on either side, but ranges end where they say.
        is_range = (steps.high - steps.low > 0.5) & (not is_plain(model))
        is_end = np.isin(edges, np.round([steps.low[is_range], steps.high[is_range]]))
        edges = np.where(is_end, edges, edges - 0.5)
    return fit.n[group] * Truncated(model.distribution, params, steps.lower, steps.upper).cdf(edges)


def _row_cdfs(
    model: Likelihood, values: tuple[float, ...], params: tuple[float, ...], block: Block
) -> list[Floats]:
    assert block.exposure is not None
    sizes, rows = np.unique(block.exposure, return_inverse=True)
    sized, own = model.distribution.for_rows(sizes, *params)
    fitted = Truncated(sized, np.array(np.broadcast_arrays(*own)))
    if not model.sample.binding.is_truncated:
        return [fitted.cdf(value + 0 * sizes)[rows] for value in values]
    fitted = Truncated(sized, fitted.params[:, rows], *model.observations.windows(block))
    return [fitted.cdf(value) for value in values]


def expected_in(fit: Estimates[Likelihood], group: int, edges: Floats, steps: Steps) -> Floats:
    """Expected counts between the edges; the outer bars are open-ended."""
    inner = expected_below(fit, group, edges[1:-1], steps) if len(edges) > 2 else edges[:0]
    return np.diff(np.concatenate([[0.0], inner, [fit.n[group]]]))


def shares_in(steps: Steps, edges: Floats, whole: bool) -> Floats:
    """The data's shares between the edges; the outer bars are open-ended."""
    return np.diff([0.0, *shares_below(steps, edges, whole)[1:-1], 1.0])
