"""The figures of a report that depend on the roles."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.distributions.support import REALS
from mlepipe.estimation.observations import Observations
from mlepipe.selection.roles.excerpt import NO_LIMIT_GIVEN
from mlepipe.sources.base import Nondetects
from mlepipe.sources.sample import Sample
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block
from mlepipe.statistics.sums import SumsAt


@dataclass(frozen=True)
class _LeastDetected(Statistic):
    """The least exact value above 0, and the rows that lack a limit. It takes no groups."""

    observations: Observations

    def reduce(self, block: Block) -> tuple[float, float]:
        lower, upper = self.observations.seen(block := block.counted())
        least = upper[(lower == upper) & (upper > 0)].min(initial=np.inf)
        return float(least), float(np.count_nonzero(upper == NO_LIMIT_GIVEN))

    def merge(
        self, earlier: tuple[float, float], later: tuple[float, float]
    ) -> tuple[float, float]:
        return min(earlier[0], later[0]), earlier[1] + later[1]


def with_least_detected(sample: Sample) -> tuple[Sample, list[str]]:
    """Non-detects whose limit is given nowhere lie below the least detected value."""
    if (nondetects := sample.binding.nondetects) is None:
        return sample, []
    probe = sample.rebound(nondetects=Nondetects(nondetects.column, NO_LIMIT_GIVEN))
    least, lacking = probe[_LeastDetected(Observations(probe.binding, REALS))]
    if not lacking or least == np.inf:
        return sample, []
    note = (
        f"No limit is given for {lacking:,.0f} of the non-detects, so they were taken to lie below "
        f"the least detected value, {least:g}."
    )
    return sample.rebound(nondetects=Nondetects(nondetects.column, least)), [note]


def _kind_terms(observations: Observations, block: Block, _: Floats) -> list[np.ndarray]:
    lower, upper = observations.seen(block)
    is_exact, is_below, is_above = lower == upper, lower == -np.inf, upper == np.inf
    between = ~(is_exact | is_below | is_above)
    return [is_below, is_above & ~is_below, between, is_exact, np.where(is_exact, lower, 0)]


def rows_by_kind(sample: Sample, groups: int) -> tuple[Floats, Floats]:
    """By group: the rows below a limit, above one and in a range; and the exact ones' mean."""
    terms = partial(_kind_terms, Observations(sample.binding, REALS))
    sums = sample[SumsAt(terms, np.zeros((1, groups)))]
    return sums[:3].round(), sums[4] / sums[3]
