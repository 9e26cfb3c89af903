"""Whether a value below its limit may be a zero, in a column that also has exact zeros."""

from dataclasses import replace
from functools import partial

import numpy as np

from mlepipe.arrays import Floats, Mask
from mlepipe.distributions.support import NON_NEGATIVE
from mlepipe.estimation.observations import Observations
from mlepipe.estimation.tally import Tally
from mlepipe.sources.base import Kind
from mlepipe.sources.sample import Sample
from mlepipe.statistics.block import Block
from mlepipe.statistics.extent import EXTENT
from mlepipe.statistics.sums import SumsAt

_WITH_ZEROS = replace(NON_NEGATIVE, has_atom=True)


def with_zeros_told_apart(sample: Sample) -> Sample:
    """A limit that hides every small value, but not the zeros, has no zeros below it. To allow for
    any would make the zeros' share swallow the non-detects."""
    if sample.kind is not Kind.NUMBERS or not sample.binding.is_censored:
        return sample
    if not sample[EXTENT].zeros.any():
        return sample
    observations = Observations(sample.binding, _WITH_ZEROS)
    least_detected = sample[Tally(observations)].least_upper
    counts = sample[SumsAt(partial(_zeros_and_hidden, observations), [least_detected])]
    return sample.rebound(zeros_are_exact=True) if (counts > 0).all() else sample


def _zeros_and_hidden(observations: Observations, block: Block, least: Floats) -> list[Mask]:
    lower, upper = observations.seen(block)
    return [(lower == 0) & (upper == 0), np.isneginf(lower) & (upper > 0) & (upper <= least)]
