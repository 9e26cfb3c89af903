"""The data's own distribution, to hold a fit against.

Complete and right-censored values need only be sorted or binned. All others go to Turnbull's
estimate. Either way the result is `Steps`.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mlepipe.arrays import Floats, Numbers
from mlepipe.estimation import nonparametric
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.gathering import MergedRows, Rows, Seen
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.estimation.nodes import with_windows
from mlepipe.estimation.nonparametric import Steps
from mlepipe.results.truncated import Truncated
from mlepipe.statistics import elementary
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.bins import Bins, Cells
from mlepipe.statistics.block import Block
from mlepipe.statistics.extent import EXTENT

STREAMED_BINS = 1 << 18
_FEW_ROWS = 1 << 16  # so many ranges are held as they are, from any source
_COARSE, _FINE = 1 << 7, 1 << 14  # cells to a unit of `_stretched`, of which data spans about 8


def is_plain(model: Likelihood) -> bool:
    """Whether the rows are complete, or measurements that `event` alone censors."""
    binding = model.sample.binding
    return binding.is_complete if model.support.whole else binding.has_only_events


def fitted_like(fit: Estimates[Likelihood], steps: Steps) -> Truncated:
    """By group, the fit on the same condition as the steps."""
    return Truncated(fit.model.distribution, fit.params, steps.lower, steps.upper)


def condition_of(fit: Estimates[Likelihood], steps: Steps) -> str:
    """That of one group's steps in words, if they have one."""
    support, lower, upper = fit.model.support, steps.lower[0], steps.upper[0]
    bounds = [f"from {lower + support.whole:g}"] * int(lower > support.floor)
    if (threshold := fit.model.sample.binding.threshold) is not None and not bounds:
        bounds = [f"above {threshold:g}"]
    bounds += [f"up to {upper:g}"] * int(upper < support.upper)
    return f"given a value {' '.join(bounds)}" * bool(bounds)


class Empirical(NamedTuple):
    steps: Steps
    name: str  # of the estimator; empty for plain shares
    is_binned: bool


def fine_estimate(fit: Estimates[Likelihood]) -> Empirical:
    """Of one group: from each distinct value in memory; for a stream, from a fine grid."""
    sample = fit.model.sample
    if is_plain(fit.model):
        name = "Kaplan-Meier" if sample.binding.is_censored else ""
        steps = steps_of(fine_cells(fit), fit.model.support.whole)
        return Empirical(steps, name, not sample.source.in_memory)
    seen = fine_rows(fit)
    steps = nonparametric.estimate(seen.ranges, seen.windows, 1)
    return Empirical(steps, seen.estimator, holds_too_many(fit))


def coarse_steps(fit: Estimates[Likelihood], *others: Estimates[Likelihood]) -> Steps:
    """Of the fitted groups, in memory that does not grow with their rows. Plain rows may have
    `others` for further groups."""
    if fit.model.sample.binding.has_own_windows:
        fit = replace(fit, model=fit.model.on(with_windows(fit.model.sample)))
    if not is_plain(fit.model):
        seen = _rows(fit, _COARSE if fit.n[fit.ok].sum() > _FEW_ROWS else None)
        return nonparametric.estimate(seen.ranges, seen.windows, len(fit.n), 1e-6)
    cells = _coarse_cells(fit, *others)
    steps = steps_of(cells, fit.model.support.whole)
    if fit.model.sample.binding.is_complete:
        return steps
    at_risk = cells.weight[:, ::-1].cumsum(axis=1)[:, ::-1][cells.weight > 0]
    mass, survival = steps.after - steps.before, 1 - steps.after
    variance = nonparametric.greenwood(steps.group, mass, survival, at_risk)
    # Peto's variance also grows where the last rows leave without an event.
    return steps._replace(variance=np.maximum(variance, survival**2 * steps.after / at_risk))


def holds_too_many(fit: Estimates[Likelihood]) -> bool:
    """Whether `fine_rows` must merge them."""
    return fit.n[0] > _FEW_ROWS and not fit.model.sample.source.in_memory


def fine_rows(fit: Estimates[Likelihood]) -> Seen:
    return _rows(fit, _FINE if holds_too_many(fit) else None)


def _rows(fit: Estimates[Likelihood], resolution: int | None) -> Seen:
    sample, observations = fit.model.sample, fit.model.observations
    if resolution is None:
        return sample[Rows(observations, fit.ok)]
    return sample[MergedRows(observations, fit.ok, _Grid(*_layout(fit), resolution))]


def cumulative(cells: Cells) -> Floats:
    """The share of the distribution up to and including each cell."""
    total = cells.weight.cumsum(axis=-1)
    if np.array_equal(cells.weight, cells.events):
        return total / total[..., -1:]
    at_risk = total[..., -1:] - total + cells.weight
    return 1 - np.cumprod(1 - cells.events / np.maximum(at_risk, 1), axis=-1)


def steps_of(cells: Cells, whole: bool = False) -> Steps:
    """A step for each cell with rows. The last may stop short of 1, and none has a variance."""
    cells = Cells(*map(np.atleast_2d, cells))
    (n_groups, size), at = cells.weight.shape, np.flatnonzero(cells.weight > 0)
    low, high, after = (field.take(at) for field in (cells.low, cells.high, cumulative(cells)))
    ends = np.full(n_groups, -np.inf), np.full(n_groups, np.inf)
    return Steps(at // size, low - whole, high, after, np.zeros(len(at)), *ends)


def step_reaching(steps: Steps, q: Floats) -> np.ndarray:
    """The first step of one group that reaches q; one past the last if none does."""
    return np.searchsorted(steps.after, q - 1e-12)


def quantiles_of(steps: Steps, q: Floats) -> Floats:
    """The least value by which one group is known to reach q; NaN if it never is."""
    return np.append(steps.high, np.nan)[step_reaching(steps, q)]


def fine_cells(fit: Estimates[Likelihood]) -> Cells:
    """One cell for each distinct value in memory; for a stream, a fine histogram."""
    sample = fit.model.sample
    if sample.source.in_memory:
        return sample[_DistinctValues()]
    if fit.model.support.whole:
        extent = sample[EXTENT]
        bins = Bins(extent.low[:, None], extent.high[:, None], STREAMED_BINS)
    else:
        probability = ByGroup(fit.model.distribution.cdf, *fit.params)
        bins = Bins(np.zeros((1, 1)), np.ones((1, 1)), STREAMED_BINS, probability)
    cells = sample[bins]
    return Cells(*(field[cells.weight > 0] for field in cells))


def _coarse_cells(fit: Estimates[Likelihood], *others: Estimates[Likelihood]) -> Cells:
    """Cells by group. The distribution is exact at their edges."""
    sample, (centre, unit) = fit.model.sample, _layout(fit)
    for other in others:
        centre, unit = np.where(other.ok, _layout(other), (centre, unit))
    extent, warp = sample[EXTENT], ByGroup(_stretched, centre, unit)
    ends = [_stretched(end, centre, unit)[:, None] for end in (extent.low, extent.high)]
    size = int(max(min(4 * extent.n.max(), 1024, (1 << 21) // len(centre)), 16))
    cells = sample[Bins(ends[0] - 1e-9, ends[1] + 1e-9, size, warp)]
    return Cells(*(field[:, 0] for field in cells))


def _layout(fit: Estimates[Likelihood]) -> tuple[Floats, Floats]:
    """The centre and the unit of `_stretched`, from the fit's quantiles; NaN without a fit."""
    model, fitted = fit.model, Truncated(fit.model.distribution, fit.params)
    if model.sample.binding.is_truncated:  # the data may lie far out in a tail
        extent = model.sample[EXTENT]
        fitted = replace(fitted, lower=np.nextafter(extent.low, -np.inf), upper=extent.high)
    low, median, high = fitted.ppf(np.array([[0.1], [0.5], [0.9]]))
    spread = np.where(high > low, high - low, 1.0)
    # A fit that piles up against 0 needs cells that shrink towards it.
    piled = (low >= 0) & (low < 0.01 * spread) & (not model.support.whole)
    centre = np.where(fit.ok, np.where(piled, 0.0, median), np.nan)
    return centre, np.where(piled & (low > 0), low, 0.05 * spread)


def _stretched(x: Floats, centre: Numbers, unit: Numbers) -> Floats:
    """Even near the `centre`, and the log of the distance in `unit`s further out."""
    z = (x - centre) / unit
    return np.copysign(elementary.log(1 + np.abs(z)), z)


@dataclass(frozen=True)
class _Grid:
    centre: Floats
    unit: Floats
    resolution: int

    def __call__(self, x: Floats, group: np.ndarray) -> Floats:
        return self.resolution * _stretched(x, self.centre[group], self.unit[group])


class ByGroup:
    """`function(x, *values)` of a block, where each row meets the values of its own group."""

    def __init__(self, function: Callable[..., Floats], *values: Floats) -> None:
        self.function, self.values = function, np.array(values)

    def __call__(self, block: Block) -> Floats:
        own = self.values[:, 0] if block.codes is None else self.values.take(block.codes, axis=1)
        return self.function(block.x.astype(float, copy=False), *own)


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
