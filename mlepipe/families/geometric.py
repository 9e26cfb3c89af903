from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from scipy import special

from mlepipe.families.poisson import Poisson
from mlepipe.likelihood.counts import CountFamily, proportion_score
from mlepipe.likelihood.excel_templates import Templates, bounded
from mlepipe.likelihood.family import Family
from mlepipe.likelihood.model import Interval
from mlepipe.likelihood.newton import Score
from mlepipe.likelihood.parameters import Share


class Geometric(CountFamily):
    """Failures before the first success: 0, 1, 2, …

    P(x) = p (1 − p)^x. The estimate is 1 / (1 + mean).
    """

    parameters = (Share("p"),)
    sufficient = True

    @classmethod
    def excel_templates(cls, *params: float) -> Templates:
        # 1-p would lose the digits of a small p.
        log = "LN(1-{p})" if params[0] > 1e-6 else "(-{p}*(1+{p}/2))"
        cdf = bounded("{x}<0", "{x}/40>1/{p}", f"1-EXP((INT({{x}})+1)*{log})")
        return Templates(cdf, f"INT(LN(1-{{q}})/{log})")

    def estimate(self) -> np.ndarray:
        return self.with_fixed([self.n / (self.n + self.total)])

    def score(self, params: np.ndarray) -> Score:
        return proportion_score(self.n, self.n + self.total, params[0])

    def exact_interval(self, name: str, level: float) -> Interval:
        upper = special.betaincinv(self.n, self.total, (1 + level) / 2)
        lower = special.betaincinv(self.n, self.total + 1, (1 - level) / 2)
        return lower, np.where(self.total > 0, upper, 1.0)

    def remarks(self) -> Iterable[tuple[Any, str]]:
        yield self.params[0] == 1, "Every count is 0, so p is 1."

    def cdf(self, x: Any, p: Any) -> np.ndarray:
        return -np.expm1((np.floor(x) + 1) * np.log1p(-p))

    def limit(self, *params: float) -> tuple[type[Family], Sequence[float]] | None:
        return (Poisson, [0.0]) if params[0] == 1 else None

    def scipy(self, stats: Any, p: float) -> Any:
        return stats.geom(p, loc=-1)
