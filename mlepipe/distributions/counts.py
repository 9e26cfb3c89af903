"""What families of counts share."""

from typing import Any

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.distributions.base import Distribution
from mlepipe.distributions.support import COUNTS


class CountDistribution(Distribution):
    """Whole numbers from 0. With an exposure, the distribution is that of one unit of it."""

    support = COUNTS

    def ppf(self, q: Floats, *params: Any) -> Floats:
        return least_count_reaching(self, q, *params)


def least_count_reaching(family: Distribution, q: Floats, *params: Any) -> Floats:
    """The least count whose CDF reaches q, by doubling and then bisection."""
    # Taking the logarithm may round down a CDF that equals q.
    wanted, high = np.log(q) * (1 + 1e-14), np.full(np.broadcast(q, *params).shape, 7.0)
    while (short := (family.logcdf(high, *params) < wanted) & (high < 2.0**52)).any():
        high = np.where(short, 4 * high + 3, high)
    low = np.full(high.shape, -1.0)
    while (high - low > 1).any():
        middle = np.ceil((low + high) / 2)
        reached = family.logcdf(middle, *params) >= wanted
        low, high = np.where(reached, low, middle), np.where(reached, middle, high)
    return high + 0.0  # never −0
