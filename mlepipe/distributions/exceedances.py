"""A whole column, of which only the part above a threshold has been modelled."""

from collections.abc import Sequence

import numpy as np

from mlepipe.arrays import Floats, Numbers
from mlepipe.distributions.base import Distribution
from mlepipe.distributions.parameters import Share
from mlepipe.distributions.tails import log_complement


class Exceedances(Distribution):
    """A `share` of the values follows the `tail`. The rest counts as lying on its threshold."""

    def __init__(self, tail: Distribution) -> None:
        self.tail, self.name = tail, tail.name
        self.parameters = (Share("share", edges=()), *tail.parameters)
        self.has_quick_ppf = True

    def logpdf(self, x: Floats, share: Floats, *rest: Floats) -> Floats:
        return np.log(share) + self.tail.logpdf(x, *rest)

    def logcdf(self, x: Floats, share: Floats, *rest: Floats) -> Floats:
        return log_complement(self.logsf(x, share, *rest))

    def logsf(self, x: Floats, share: Floats, *rest: Floats) -> Floats:
        return np.log(share) + self.tail.log_above(x, *rest)

    def ppf(self, q: Floats, share: Floats, *rest: Floats) -> Floats:
        """Its formula runs on smoothly below the threshold, where a search for a bound may pass."""
        return self.tail.ppf(1 - (1 - q) / share, *rest)

    def excess(self, x: Floats, share: Floats, scale: Floats, shape: Floats) -> Floats:
        """That of a generalised Pareto, which also runs on below the threshold."""
        room = np.maximum(scale + shape * (x - self.tail.support.lower), 0)
        survival = share * np.exp(self.tail.logsf(x, scale, shape))
        return np.where(shape < 1, survival * room / (1 - shape), np.inf)

    def partners(self, params: Floats) -> Sequence[Numbers]:
        return [1.0, *self.tail.partners(params[1:])]
