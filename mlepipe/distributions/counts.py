"""What families of counts share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mlepipe.arrays import Floats, Numbers
from mlepipe.distributions.base import Distribution, Remarks
from mlepipe.distributions.support import COUNTS
from mlepipe.distributions.zero_adjusted import logcdf_with_zeros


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


class OutOfTrials(CountDistribution):
    """Successes out of a known number of trials."""

    row_size = "trials"

    def __init__(self, trials: Numbers | None = None) -> None:
        """Without `trials`, each row has its own, and this describes one trial."""
        self._given, self.trials = trials, 1 if trials is None else trials

    @property
    def options(self) -> dict[str, Any]:
        return {} if self._given is None else {"trials": self._given}

    def for_rows(self, size: Floats, *params: Floats) -> tuple[Distribution, Sequence[Floats]]:
        return type(self)(size), params

    def remarks_on_trials(self) -> Remarks:
        yield self._given is None, "The trials vary by row; dist describes one trial."


class ZeroInflated(CountDistribution):
    """A structural zero with the probability `zero`, and otherwise one of the `counts`."""

    counts: Distribution

    def logpdf(self, x: Floats, zero: Floats, *rest: Floats) -> Floats:
        value = np.log1p(-zero) + self.counts.logpdf(x, *rest)
        return np.where(x == 0, np.logaddexp(np.log(zero), value), value)

    def logcdf(self, x: Floats, zero: Floats, *rest: Floats) -> Floats:
        return logcdf_with_zeros(zero, self.counts.logcdf(x, *rest))

    def logsf(self, x: Floats, zero: Floats, *rest: Floats) -> Floats:
        return np.log1p(-zero) + self.counts.logsf(x, *rest)
