from collections.abc import Sequence
from types import ModuleType

import numpy as np
from scipy import special

from mlepipe.arrays import Floats
from mlepipe.distributions.base import Distribution, Frozen, Remarks, Start, Summary
from mlepipe.distributions.counts import CountDistribution
from mlepipe.distributions.families.poisson import Poisson
from mlepipe.distributions.parameters import Share
from mlepipe.distributions.tails import log_complement


class Geometric(CountDistribution):
    """Failures before the first success: 0, 1, 2, …

    P(x) = p (1 − p)^x. The estimate is 1 / (1 + mean).
    """

    parameters = (Share("p", edges=(1.0,)),)

    def logpdf(self, x: Floats, p: Floats) -> Floats:
        return np.log(p) + special.xlog1py(x, -p)

    def logcdf(self, x: Floats, p: Floats) -> Floats:
        return log_complement(self.logsf(x, p))

    def logsf(self, x: Floats, p: Floats) -> Floats:
        return (x + 1) * np.log1p(-p)

    def start(self, data: Summary) -> Start:
        return [1 / (1 + data.mean)]

    def mean(self, p: Floats) -> Floats:
        return (1 - p) / p

    def excess(self, x: Floats, p: Floats) -> Floats:
        return np.exp(self.logsf(x, p)) / p

    def scipy(self, stats: ModuleType, p: float) -> Frozen:
        return stats.geom(p, loc=-1)

    def limit(self, *params: float) -> tuple[Distribution, Sequence[float]] | None:
        return (Poisson(), [0.0]) if params[0] == 1 else None

    def remarks(self, params: Floats) -> Remarks:
        yield params[0] == 1, "Every count is 0, so p is 1."
