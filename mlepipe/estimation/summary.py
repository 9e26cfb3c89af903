"""The rough figures that a distribution starts its search from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mlepipe.arrays import Floats, Mask
from mlepipe.sources.order import observed_quantiles
from mlepipe.sources.sample import Sample
from mlepipe.statistics.extent import EXTENT
from mlepipe.statistics.moments import LOG_MOMENTS, MOMENTS


@dataclass
class SampleSummary:
    """A range counts as the value that stands for it. Each figure is read when first asked for."""

    sample: Sample
    fixed: Mapping[str, float]
    n: Floats
    groups: Mask

    @property
    def mean(self) -> Floats:
        return self.sample[MOMENTS].mean

    @property
    def sd(self) -> Floats:
        sd = self.sample[MOMENTS].sd
        return np.where(sd > 0, sd, np.where(self.mean == 0, 1.0, abs(self.mean) / 4))

    @property
    def log_mean(self) -> Floats:
        return self.sample[LOG_MOMENTS].mean

    @property
    def log_sd(self) -> Floats:
        sd = self.sample[LOG_MOMENTS].sd
        return np.where(sd > 0, sd, 0.25)

    @property
    def low(self) -> Floats:
        return self.sample[EXTENT].low

    @property
    def high(self) -> Floats:
        return self.sample[EXTENT].high

    def quantiles(self, q: Sequence[float], slack: float) -> Floats:
        return observed_quantiles(self.sample, q, self.groups, slack)
