from types import ModuleType

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.distributions.base import Distribution, Frozen
from mlepipe.distributions.parameters import Share
from mlepipe.distributions.support import LABELS


class Bernoulli(Distribution):
    """Two outcomes: yes or no, 1 or 0, or any two labels.

    `p` is the share of successes. Success is 1, true or yes; of other labels, the last in sorted
    order, unless `success=` names it.
    """

    linked = "p"
    parameters = (Share("p"),)
    support = LABELS

    def logpdf(self, x: Floats, p: Floats) -> Floats:
        return np.where(x == 1, np.log(p), np.where(x == 0, np.log1p(-p), -np.inf))

    def logcdf(self, x: Floats, p: Floats) -> Floats:
        return np.where(x < 0, -np.inf, np.where(x < 1, np.log1p(-p), 0.0))

    def logsf(self, x: Floats, p: Floats) -> Floats:
        return np.where(x < 0, 0.0, np.where(x < 1, np.log(p), -np.inf))

    def ppf(self, q: Floats, p: Floats) -> Floats:
        return np.where(q > 1 - p, 1.0, 0.0)

    def mean(self, p: Floats) -> Floats:
        return p

    def excess(self, x: Floats, p: Floats) -> Floats:
        return p * np.maximum(1 - x, 0) + (1 - p) * np.maximum(-x, 0)

    def scipy(self, stats: ModuleType, p: float) -> Frozen:
        return stats.bernoulli(p)
