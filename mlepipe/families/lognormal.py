from collections.abc import Sequence
from typing import Any

import numpy as np

from mlepipe.families.normal import Normal
from mlepipe.likelihood.family import Candidacy
from mlepipe.likelihood.support import POSITIVE
from mlepipe.statistics import elementary


class Lognormal(Normal):
    """Positive, right-skewed amounts whose logarithm is normal.

    `mu` and `sigma` are the mean and the deviation of log x; the median is e^mu.
    """

    support = POSITIVE
    options = ("event", "ddof", "zero_adjusted")
    logged = True
    candidacy = Candidacy(("positive",), familiarity=2)
    excel_cdf = "IF({x}<=0,0,LOGNORM.DIST({x},{mu},{sigma},TRUE))"
    excel_ppf = "LOGNORM.INV({q},{mu},{sigma})"

    @staticmethod
    def standardize(x: np.ndarray, *params: Any) -> tuple[np.ndarray, Sequence[Any]]:
        return Normal.standardize(elementary.log(x), *params)

    def cdf(self, x: Any, mu: Any, sigma: Any) -> np.ndarray:
        return super().cdf(np.log(x), mu, sigma)

    def ppf(self, q: Any, mu: Any, sigma: Any) -> np.ndarray:
        return np.exp(super().ppf(q, mu, sigma))

    def scipy(self, stats: Any, mu: float, sigma: float) -> Any:
        return stats.lognorm(sigma, scale=np.exp(mu))
