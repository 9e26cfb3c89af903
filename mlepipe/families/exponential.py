from collections.abc import Sequence
from typing import Any

import numpy as np

from mlepipe.likelihood import pivots
from mlepipe.likelihood.bounds import least
from mlepipe.likelihood.excel_templates import bounded
from mlepipe.likelihood.family import Candidacy, Family
from mlepipe.likelihood.model import Interval
from mlepipe.likelihood.newton import Score
from mlepipe.likelihood.parameters import Positive
from mlepipe.likelihood.support import NON_NEGATIVE
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.means import NON_NEGATIVE_MEAN


class Exponential(Family):
    """Waiting times at a constant hazard.

    Density rate · exp(−rate · x). The estimate is the number of events over the total time.
    """

    parameters = (Positive("rate"),)
    support = NON_NEGATIVE
    options = ("event", "zero_adjusted")
    sufficient = True
    candidacy = Candidacy(("positive",), familiarity=1)
    excel_cdf = bounded("{x}<=0", "{x}/40>1/{rate}", "EXPON.DIST({x},{rate},TRUE)")
    excel_ppf = "-LN(1-{q})/{rate}"

    @property
    def one_pass(self) -> bool:
        return True

    def statistics(self) -> Sequence[Statistic]:
        return (NON_NEGATIVE_MEAN,)

    def estimate(self) -> np.ndarray:
        mean = self.sample[NON_NEGATIVE_MEAN].mean
        if not self.fixed and not least(mean) > 0:
            self.no_maximum(mean == 0, "it holds only zeros")
        return self.with_fixed([(self.events / self.n if self.censored else 1.0) / mean])

    def score(self, params: np.ndarray) -> Score:
        expected = params[0] * self.sample[NON_NEGATIVE_MEAN].mean * self.n
        loglik = self.events * np.log(params[0]) - expected
        return Score(loglik, np.array([self.events - expected]), np.array([[-expected]]))

    def exact_interval(self, name: str, level: float) -> Interval | None:
        if self.censored:
            return None
        low, high = pivots.gamma_quantiles(self.n, self.n, level)
        return self.params[0] * (low / self.n), self.params[0] * (high / self.n)

    def cdf(self, x: Any, rate: Any) -> np.ndarray:
        return -np.expm1(-rate * x)

    def ppf(self, q: Any, rate: Any) -> np.ndarray:
        return -np.log1p(-q) / rate

    def scipy(self, stats: Any, rate: float) -> Any:
        return stats.expon(scale=1 / rate)
