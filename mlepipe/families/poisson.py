from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import special

from mlepipe.likelihood import pivots
from mlepipe.likelihood.counts import POISSON_SUMS, CountFamily, expected_count, shortfall
from mlepipe.likelihood.excel_templates import Templates, bounded, constant
from mlepipe.likelihood.family import Candidacy
from mlepipe.likelihood.model import Interval
from mlepipe.likelihood.newton import Score
from mlepipe.likelihood.parameters import Rate
from mlepipe.statistics.block import Block
from mlepipe.statistics.gamma_functions import peak_log_mass


class Poisson(CountFamily):
    """Counts of independent events.

    P(x) = rate^x e^−rate / x!. With `exposure`, a row's mean is rate · exposure. The estimate is
    the total count over the total exposure.
    """

    parameters = (Rate("rate"),)
    options = ("exposure",)
    sufficient = True
    candidacy = Candidacy(("counts",), familiarity=0)
    excel_cdf = bounded("{x}<0", "{x}/2>{rate}+50", "POISSON.DIST(INT({x}),{rate},TRUE)")

    @classmethod
    def excel_templates(cls, *params: float) -> Templates:
        return super().excel_templates(*params) if params[0] else constant("0")

    def estimate(self) -> np.ndarray:
        rate = self.total / self.exposure
        peak = (
            special.xlogy(self.total, rate) - self.total + self.sample[POISSON_SUMS][1]
        ) / self.n
        self._peak_loglik = self.n * self.second_look(
            peak, self.total > 1e5 * self.n, _log_masses, rate
        )
        return self.with_fixed([rate])

    def score(self, params: np.ndarray) -> Score:
        expected = params[0] * self.exposure
        loglik = self._peak_loglik - shortfall(self.total, expected)
        return Score(loglik, np.array([self.total - expected]), np.array([[-expected]]))

    def exact_interval(self, name: str, level: float) -> Interval:
        low, high = pivots.gamma_quantiles(self.total, self.total + 1, level)
        return low / self.exposure, high / self.exposure

    def remarks(self) -> Iterable[tuple[Any, str]]:
        yield self.params[0] == 0, "Every count is 0, so the rate is 0."

    def cdf(self, x: Any, rate: Any) -> np.ndarray:
        return special.gammaincc(np.floor(x) + 1, rate)

    def scipy(self, stats: Any, rate: float) -> Any:
        return stats.poisson(rate)


def _log_masses(block: Block, rate: Any) -> list[np.ndarray]:
    return [peak_log_mass(block.x) - shortfall(block.x, expected_count(block, rate))]
