"""The sums that the estimators for counts share."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import special

from mlepipe.arrays import Floats
from mlepipe.estimation.exact.base import Exact
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block
from mlepipe.statistics.extent import COUNT_EXTENT
from mlepipe.statistics.sums import Sums


def _poisson_terms(block: Block) -> list[Floats]:
    constant = -special.gammaln(block.x + 1)
    if block.exposure is None:
        return [block.x, constant]
    return [block.x, constant + block.x * np.log(block.exposure), block.exposure]


POISSON_SUMS = Sums(_poisson_terms, counts=True)


def expected_count(block: Block, rate: Floats) -> Floats:
    return rate if block.exposure is None else rate * block.exposure


class Counts(Exact):
    def statistics(self) -> Sequence[Statistic]:
        return COUNT_EXTENT, POISSON_SUMS

    @cached_property
    def total(self) -> Floats:
        return self.sample[POISSON_SUMS][0]

    @cached_property
    def exposure(self) -> Floats:
        return self.n if self.sample.binding.exposure is None else self.sample[POISSON_SUMS][2]
