"""The places at which a fitted distribution function is held against the data's."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

from mlepipe.arrays import Floats
from mlepipe.distributions.base import Distribution
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.estimation.nonparametric import Steps
from mlepipe.estimation.observations import Observations
from mlepipe.results.empirical import fitted_like
from mlepipe.results.truncated import Truncated
from mlepipe.statistics.block import Block
from mlepipe.statistics.sums import SumsAt

LUMPY = 2.0  # of `added`
_WIDE = 2.0  # a gap, beside the steps on either side of it, that rounding does not explain
_LEVELS = special.expit(np.linspace(-7, 7, 29))


class Checkpoints(NamedTuple):
    """In the order of their groups, and then of their values."""

    group: np.ndarray
    x: Floats  # NaN where the rows share no distribution
    seen: Floats  # the data's share up to x
    fitted: Floats
    n: Floats
    added: Floats  # the variance that censoring and truncation add, beside that of complete rows
    lump: Floats  # the greater of the steps on either side

    def select(self, places: np.ndarray) -> "Checkpoints":
        return Checkpoints(*(field[places] for field in self))

    def leniently(self) -> "Checkpoints":
        """Where censoring hides much, the data's estimate rises in lumps of its own making. Any
        single level of it may then be off by one of them."""
        slack = self.lump * np.clip(self.added / LUMPY - 1, 0, 1)
        return self._replace(seen=self.fitted.clip(self.seen - slack, self.seen + slack))

    def deviance(self) -> Floats:
        """The squared gap in standard errors of complete rows, in a form that holds in tails."""
        fitted = np.clip(self.fitted, 1e-15, 1 - 1e-15)
        each = special.rel_entr(self.seen, fitted) + special.rel_entr(1 - self.seen, 1 - fitted)
        return 2 * self.n * each


class Compared(NamedTuple):
    """The data and the fit, on one condition. Exact zeros that have their own share are set aside,
    since that share cannot misfit."""

    steps: Steps
    fitted: Truncated
    n: Floats


def compared(fit: Estimates[Likelihood], steps: Steps) -> Compared:
    if not fit.model.support.has_atom:
        return Compared(steps, fitted_like(fit, steps), fit.n)
    is_zero, zeros = steps.high <= 0, np.zeros(len(fit.n))
    zeros[steps.group[is_zero]] = steps.after[is_zero]
    steps = steps.select(~is_zero)
    rest = 1 - zeros[steps.group]
    steps = steps._replace(after=1 - (1 - steps.after) / rest, variance=steps.variance / rest**2)
    fitted = fitted_like(fit, steps)
    lower = np.where(zeros > 0, 0.0, fitted.lower)
    return Compared(steps, replace(fitted, lower=lower), fit.n * (1 - zeros))


def between_steps(comparison: Compared) -> Checkpoints:
    """Halfway between neighbouring steps, so that mere rounding shows no gap. A wide gap, like the
    room beyond either end, is checked where it begins and where it ends."""
    steps, fitted, n = comparison
    low, high, is_first, is_last = steps.low, steps.high, steps.is_first, steps.is_last
    gap_after = np.where(is_last, np.inf, np.roll(low, -1) - high)
    gap_before = np.where(is_first, np.inf, np.roll(gap_after, 1))
    if fitted.distribution.support.whole:
        opens, below, above = gap_before > 0, low, high
    else:
        # How far apart the steps lie beside a gap: the unit to which values may have been rounded.
        back = np.where(is_first, 0.0, gap_before) + (high - low)
        ahead = np.where(is_last, 0.0, gap_after) + (high - low)
        unit_after = np.maximum(back, np.where(is_last, 0.0, np.roll(ahead, -1)))
        unit_before = np.where(is_first, ahead, np.roll(unit_after, 1))
        opens, below = gap_before > _WIDE * unit_before, low - unit_before / 2
        above = high + np.where(gap_after > _WIDE * unit_after, unit_after, gap_after) / 2
    added = _added_variance(steps, n[steps.group]) if steps.variance.any() else steps.variance
    mass = steps.after - steps.before
    lump = np.maximum(mass, np.where(is_last, 0.0, np.roll(mass, -1)))
    x, seen, added, lump = (
        np.column_stack(pair).ravel()
        for pair in (
            (np.where(opens, below, np.nan), above),
            (steps.before, steps.after),
            (np.where(is_first, added, np.roll(added, 1)), added),
            (np.where(is_first, mass, np.roll(lump, 1)), lump),
        )
    )
    kept = np.flatnonzero(np.isfinite(x))
    group, x = steps.group[kept // 2], x[kept]
    return Checkpoints(
        group, x, seen[kept].clip(0, 1), fitted.at(group).cdf(x), n[group], added[kept], lump[kept]
    )


def _added_variance(steps: Steps, n: Floats) -> Floats:
    """As a multiple of that of complete rows. A level of 0 or 1 is as unsure as its neighbour."""
    plain = steps.after * (1 - steps.after) / n
    ratio = np.where(plain * n > 1e-9, steps.variance / plain, np.nan)
    neighbour = np.where(steps.after > 0.5, np.roll(ratio, 1), np.roll(ratio, -1))
    ratio = np.where(np.isnan(ratio), neighbour, ratio)
    return np.maximum(np.where(np.isnan(ratio), n, ratio) - 1, 0)


def by_probability(fit: Estimates[Likelihood]) -> Checkpoints:
    """For counts whose rows differ in exposure or trials. Each row is spread evenly over the
    probabilities that its own distribution gives it, and together they should be uniform."""
    model, groups = fit.model, np.flatnonzero(fit.ok)
    terms = partial(_spread_rows, model.distribution, model.observations)
    seen = (model.sample[SumsAt(terms, fit.params)] / fit.n).T[groups].ravel()
    group = groups.repeat(len(_LEVELS))
    levels = np.tile(_LEVELS, len(groups))
    return Checkpoints(
        group, np.nan * seen, seen.clip(0, 1), levels, fit.n[group], 0 * levels, 0 * levels
    )


def _spread_rows(
    distribution: Distribution, observations: Observations, block: Block, *params: Floats
) -> Floats:
    assert block.exposure is not None
    distribution, sized = distribution.for_rows(block.exposure, *params)
    lower, upper = observations.ranges(block)
    ends = lower - (lower == upper), upper, *observations.windows(block)
    start, stop, entry, close = (distribution.cdf(end, *sized) for end in ends)
    levels = entry + _LEVELS[:, None] * (close - entry)
    return np.clip((levels - start) / np.maximum(stop - start, 1e-300), 0, 1)
