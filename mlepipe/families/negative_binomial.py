from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from scipy import special

from mlepipe.families.poisson import Poisson
from mlepipe.likelihood.counts import CountFamily, expected_count, shortfall
from mlepipe.likelihood.excel_templates import Templates, bounded
from mlepipe.likelihood.family import Candidacy, Family
from mlepipe.likelihood.model import Interval
from mlepipe.likelihood.newton import Score
from mlepipe.likelihood.parameters import Positive, Rate
from mlepipe.statistics.block import Block
from mlepipe.statistics.gamma_functions import log1p_minus, peak_log_mass, remainders
from mlepipe.statistics.sums import SumsAt

_POISSON_SIZE = 1e100  # stands in for infinity in the formulas


class NegativeBinomial(CountFamily):
    """Counts that vary more than a Poisson's.

    The mean is `mu` (times the `exposure`) and the variance mu + mu² / size. Counts that are not
    overdispersed give size = inf, which is the Poisson.
    """

    parameters = (Rate("mu"), Positive("size"))
    options = ("exposure",)
    candidacy = Candidacy(("counts",), familiarity=1)

    def start(self) -> Sequence[Any]:
        mu = self.fixed.get("mu", self.total / self.exposure) + 0 * self.n
        # The slope in 1/size at the Poisson; if it is not positive, the Poisson is the maximum.
        excess, squares = self.sample[SumsAt(_dispersion, [mu], counts=True)]
        self._squares = squares
        return mu, np.where(excess > 1e-12 * squares, squares / excess, np.inf)

    def score(self, params: np.ndarray) -> Score:
        sums = self.sample[SumsAt(_terms, params, counts=True)]
        loglik, by_mu, by_size, mu_curve, cross, size_curve = sums
        hessian = np.array([[mu_curve, cross], [cross, size_curve]])
        return Score(loglik, np.array([by_mu, by_size]), hessian)

    def interior(self) -> np.ndarray:
        mu, size = self.params
        return np.array([mu, np.where(np.isinf(size), np.sqrt(self._squares), size)])

    def exact_interval(self, name: str, level: float) -> Interval | None:
        if (self.params[0][self.ok] > 0).any():
            return None
        return 0 * self.n, np.inf * self.n  # with only zeros, a small size allows any mean

    def limit(self, *params: float) -> tuple[type[Family], Sequence[float]] | None:
        return (Poisson, params[:1]) if params[1] == np.inf or params[0] == 0 else None

    @classmethod
    def excel_templates(cls, *params: float) -> Templates:
        """NEGBINOM.DIST would truncate the size. The smaller share keeps its digits."""
        mu, size = params
        if size > 1e9 * mu:  # as good as a Poisson, and beyond the precision of BETA.DIST
            return Templates(Poisson.excel_cdf.replace("{rate}", "{mu}"))
        cdf = "BETA.DIST({size}/({size}+{mu}),{size},INT({x})+1,TRUE)"
        if size > mu:
            cdf = "1-BETA.DIST({mu}/({size}+{mu}),INT({x})+1,{size},TRUE)"
        return Templates(bounded("{x}<0", "{x}/2>{mu}+50*(1+{mu}/{size})", cdf))

    def remarks(self) -> Iterable[tuple[Any, str]]:
        yield np.isinf(self.params[1]), "The counts are not overdispersed: size is inf, a Poisson."

    def cdf(self, x: Any, mu: Any, size: Any) -> np.ndarray:
        count = np.floor(x) + 1
        spread = 1 - special.betainc(count, size, mu / (size + mu))
        return np.where(np.isinf(size), special.gammaincc(count, mu), spread)

    def scipy(self, stats: Any, mu: float, size: float) -> Any:
        return stats.nbinom(size, size / (size + mu))


def _dispersion(block: Block, mu: Any) -> list[np.ndarray]:
    mean = expected_count(block, mu) + 0 * block.x
    return [(block.x - mean) ** 2 - block.x, mean * mean]


def _terms(block: Block, mu: Any, size: Any) -> list[np.ndarray]:
    """Written as corrections to the Poisson, so that nothing cancels when the size is large."""
    x, mean, size = block.x, expected_count(block, mu), np.minimum(size, _POISSON_SIZE)
    at, above = remainders(size), remainders(x + size)
    d = (x - mean) / (size + mean)
    bend = np.where(d > -0.5, log1p_minus(d), np.log((size + x) / (size + mean)) - d)
    poisson = peak_log_mass(x) - shortfall(x, mean)
    extra = (size + x) * bend + (x - mean) * d - 0.5 * np.log1p(x / size)
    by_size = size * (bend + at.gap - above.gap)
    share = size / (size + mean)
    return [
        poisson + extra + above.stirling - at.stirling,
        size * d,
        by_size,
        -mean * share * (1 + d),
        mean * share * d,
        by_size + size * size * (d * d / (size + x) + at.slope - above.slope),
    ]
