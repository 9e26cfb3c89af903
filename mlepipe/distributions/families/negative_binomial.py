from collections.abc import Sequence
from types import ModuleType

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.distributions.base import Distribution, Frozen, Remarks, Start, Summary
from mlepipe.distributions.counts import CountDistribution
from mlepipe.distributions.families.poisson import Poisson
from mlepipe.distributions.parameters import Positive, Rate
from mlepipe.distributions.tails import log_beta_lower, patched
from mlepipe.statistics.gamma_functions import log1p_minus, remainders

POISSON_SIZE = 1e100  # stands in for infinity in the formulas
_POISSON = Poisson()


class NegativeBinomial(CountDistribution):
    """Counts that vary more than a Poisson's.

    The mean is `mu` (times the `exposure`) and the variance mu + mu² / size. Counts that are not
    overdispersed give size = inf, which is the Poisson.
    """

    linked = "mu"
    parameters = (Rate("mu"), Positive("size", edges=(np.inf,)))
    row_size = "exposure"

    def logpdf(self, x: Floats, mu: Floats, size: Floats) -> Floats:
        size = np.minimum(size, POISSON_SIZE)
        stirling = remainders(x + size).stirling - remainders(size).stirling
        return log_mass(x, mu, size, *departure(x, mu, size), stirling)

    def logcdf(self, x: Floats, mu: Floats, size: Floats) -> Floats:
        value = log_beta_lower(size, x + 1, size / (size + mu), mu / (size + mu))
        return patched(value, np.isinf(size), _POISSON.logcdf, x, mu)

    def logsf(self, x: Floats, mu: Floats, size: Floats) -> Floats:
        value = log_beta_lower(x + 1, size, mu / (size + mu), size / (size + mu))
        return patched(value, np.isinf(size), _POISSON.logsf, x, mu)

    def start(self, data: Summary) -> Start:
        return data.mean, data.mean**2 / np.maximum(data.sd**2 - data.mean, data.mean / 2)

    def mean(self, mu: Floats, size: Floats) -> Floats:
        return mu

    def excess(self, x: Floats, mu: Floats, size: Floats) -> Floats:
        at, above = np.exp(self.logpdf(x, mu, size)), np.exp(self.logsf(x, mu, size))
        return mu * (1 + x / size) * at + (mu - x) * above

    def scipy(self, stats: ModuleType, mu: float, size: float) -> Frozen:
        return stats.nbinom(size, size / (size + mu))

    def limit(self, *params: float) -> tuple[Distribution, Sequence[float]] | None:
        return (_POISSON, params[:1]) if params[1] == np.inf or params[0] == 0 else None

    def remarks(self, params: Floats) -> Remarks:
        yield np.isinf(params[1]), "The counts are not overdispersed: size is inf, a Poisson."


def departure(x: Floats, mean: Floats, size: Floats) -> tuple[Floats, Floats]:
    """d = (x − mean) / (size + mean), and log(1 + d) − d."""
    d = (x - mean) / (size + mean)
    return d, np.where(d > -0.5, log1p_minus(d), np.log((size + x) / (size + mean)) - d)


def log_mass(
    x: Floats, mean: Floats, size: Floats, d: Floats, bend: Floats, stirling: Floats
) -> Floats:
    """As a correction to the Poisson, so that nothing cancels when the size is large."""
    extra = (size + x) * bend + (x - mean) * d - 0.5 * np.log1p(x / size)
    return _POISSON.logpdf(x, mean) + extra + stirling
