"""What the data itself says, beside a fit."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from mlepipe.arrays import Floats, Mask, Numbers
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.estimation.nonparametric import Steps
from mlepipe.results import histograms
from mlepipe.results.empirical import Empirical, fine_estimate, fitted_like, is_plain
from mlepipe.results.observed import observed
from mlepipe.selection.entries import on_sketch
from mlepipe.sources.order import observed_quantiles
from mlepipe.sources.sample import Sample
from mlepipe.statistics.block import Block
from mlepipe.statistics.extent import EXTENT
from mlepipe.statistics.moments import MOMENTS
from mlepipe.statistics.sums import SumsAt

QUANTILES = (0.01, 0.1, 0.5, 0.9, 0.99, 0.995)
_FEW_ROWS = 5_000  # of ranges; with more, the verdict's coarse steps must do


class Observed:
    """Of all groups of a sample, whichever family won them. Nothing is read before it is asked."""

    def __init__(self, sample: Sample, fits: Sequence[Estimates[Likelihood]]) -> None:
        self.sample, self._fits = sample, fits
        self._is_all_seen = sample.binding.is_complete and sample.binding.threshold is None
        self._quantiles: dict[tuple[float, ...], Floats] = {}

    def quantiles(self, fit: Estimates[Likelihood], q: tuple[float, ...]) -> Floats:
        """By q and group, as `quantile` shows them."""
        if not self._is_all_seen:
            return observed(on_sketch(fit, self.sample), q)
        if q not in self._quantiles:
            self._quantiles[q] = observed(replace(on_sketch(fit, self.sample), ok=self._wanted), q)
        return self._quantiles[q]

    @cached_property
    def _wanted(self) -> Mask:
        return np.any([fit.ok for fit in self._fits], axis=0)

    @property
    def _nearest(self) -> Sample:
        """The rows where they are at hand; a file is not read again for a picture."""
        return self.sample.rows if self.sample.rows.layout.in_memory else self.sample

    def mean(self) -> Numbers:
        return self.sample[MOMENTS].mean if self._is_all_seen else np.nan

    def tail_mean(self, q: float, quantile: Floats) -> Numbers:
        if not self._is_all_seen:
            return np.nan
        excess = self._nearest[SumsAt(_excess, quantile[None])][0]
        return quantile + excess / (self.sample[EXTENT].n * (1 - q))

    def share_up_to(self, fit: Estimates[Likelihood], steps: Steps | None, x: float) -> Floats:
        """By group. For truncated values, the fit says how much was cut off."""
        if np.isinf(x):
            return np.full(len(fit.n), float(x > 0))
        if self.sample.binding.is_complete:  # a sketch cannot tell which side of x a row is on
            rows = self.sample.rows
            rows = rows if self._is_all_seen else rows.rebound(threshold=None)
            up_to, n = rows[SumsAt(_is_up_to, np.where(fit.ok, x, np.nan)[None])]
            return up_to / n
        shares = np.full(len(fit.n), np.nan)
        if steps and self.sample.binding.threshold is None:
            for group in np.flatnonzero(fit.ok).tolist():
                shares[group] = _share_in(*one_group(fit, group, steps), x)
        return shares

    @cached_property
    def bars(self) -> tuple[histograms.Bars, Floats]:
        """Of complete rows, with their counts by group and bar."""
        sample, extent = self._nearest, self.sample[EXTENT]
        # A long tail goes into an open-ended bar instead of squeezing all the others.
        known = next(iter(self._quantiles.values()), None)
        low, high = (
            observed_quantiles(sample, (0.1, 0.9), self._wanted) if known is None else known[[1, 3]]
        )
        room = np.where(high > low, high - low, np.inf)
        start = np.nan_to_num(np.fmax(extent.low, low - room))
        stop = np.nan_to_num(np.fmin(extent.high, high + room))
        whole = np.any([fit.ok & fit.model.support.whole for fit in self._fits], axis=0)
        bars = histograms.round_bars(sample, start, stop, whole)
        return bars, histograms.counts_in(sample, bars).round()


def one_group(
    fit: Estimates[Likelihood], group: int, steps: Steps
) -> tuple[Estimates[Likelihood], Empirical]:
    """Its fit, and its own distribution."""
    fit = fit.of_group(group)
    sample = fit.model.sample
    is_cheap = is_plain(fit.model) or (fit.n[0] <= _FEW_ROWS and not sample.is_sketched)
    if is_cheap and sample.layout.in_memory:
        return fit, fine_estimate(fit)
    return fit, Empirical(steps.of(group), "", True)


def _share_in(fit: Estimates[Likelihood], data: Empirical, x: float) -> float:
    steps, at = data.steps, np.array([x])
    if not len(steps.high) or not steps.lower[0] <= x <= steps.upper[0]:
        return np.nan
    is_unseen = x > steps.high[-1] and steps.after[-1] < 1 - 1e-9
    inside = steps.around(np.floor(at) if fit.model.support.whole else at)[0]
    if is_unseen or (inside >= 0 and steps.after[inside] - steps.before[inside] > 1e-3):
        return np.nan
    share = np.append(0.0, steps.after)[steps.high.searchsorted(x, "right")]
    window = fitted_like(fit, steps)
    start = window.distribution.cdf(steps.lower, *fit.params)
    return float((start + share * np.exp(window.log_mass))[0])


def _is_up_to(block: Block, x: Floats) -> list[Mask]:
    return [block.x <= x, block.x == block.x]


def _excess(block: Block, x: Floats) -> list[Floats]:
    return [np.maximum(block.x - x, 0)]
