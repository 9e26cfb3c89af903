import numpy as np

from mlepipe.arrays import Floats, Interval
from mlepipe.distributions.families.negative_binomial import POISSON_SIZE, departure, log_mass
from mlepipe.estimation.exact.counts import Counts, expected_count
from mlepipe.estimation.newton import Ascent, Score, ascend
from mlepipe.statistics.block import Block
from mlepipe.statistics.gamma_functions import remainders
from mlepipe.statistics.sums import SumsAt


class Estimator(Counts):
    def search(self) -> Ascent:
        mu = self.fixed.get("mu", self.total / self.exposure) + 0 * self.n
        # The slope in 1/size at the Poisson; if it is not positive, the Poisson is the maximum.
        excess, squares = self.sample[SumsAt(_dispersion, [mu], counts=True)]
        size = np.where(excess > 1e-12 * squares, squares / excess, np.inf)
        params = np.where(self.ok, self.with_fixed([mu, size]), np.nan)
        return ascend(self, params, self.free(params))

    def score(self, params: Floats) -> Score:
        sums = self.sample[SumsAt(terms, params, counts=True)]
        loglik, by_mu, by_size, mu_curve, cross, size_curve = sums
        hessian = np.array([[mu_curve, cross], [cross, size_curve]])
        return Score(loglik, np.array([by_mu, by_size]), hessian)

    def exact_interval(self, name: str, params: Floats, level: float) -> Interval | None:
        if (params[0] > 0).any():
            return None
        return 0 * self.n, np.inf * self.n  # with only zeros, a small size allows any mean


def _dispersion(block: Block, mu: Floats) -> list[Floats]:
    mean = expected_count(block, mu) + 0 * block.x
    return [(block.x - mean) ** 2 - block.x, mean * mean]


def terms(block: Block, mu: Floats, size: Floats) -> list[Floats]:
    x, mean, size = block.x, expected_count(block, mu), np.minimum(size, POISSON_SIZE)
    at, above = remainders(size), remainders(x + size)
    d, bend = departure(x, mean, size)
    by_size = size * (bend + at.gap - above.gap)
    share = size / (size + mean)
    return [
        log_mass(x, mean, size, d, bend, above.stirling - at.stirling),
        size * d,
        by_size,
        -mean * share * (1 + d),
        mean * share * d,
        by_size + size * size * (d * d / (size + x) + at.slope - above.slope),
    ]
