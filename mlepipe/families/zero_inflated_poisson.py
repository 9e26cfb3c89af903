from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from scipy import special

from mlepipe.families.poisson import Poisson
from mlepipe.likelihood.counts import POISSON_SUMS, CountFamily
from mlepipe.likelihood.excel_templates import bounded
from mlepipe.likelihood.family import Candidacy, Family
from mlepipe.likelihood.newton import Score
from mlepipe.likelihood.parameters import Rate, Share
from mlepipe.statistics.extent import COUNT_EXTENT


class ZeroInflatedPoisson(CountFamily):
    """Counts with more zeros than a Poisson's.

    A row is a structural zero with probability `zero`, and otherwise Poisson with mean `rate`.
    """

    parameters = (Share("zero"), Rate("rate"))
    sufficient = True
    candidacy = Candidacy(("counts",), familiarity=2)
    excel_cdf = bounded(
        "{x}<0", "{x}/2>{rate}+50", "{zero}+(1-{zero})*POISSON.DIST(INT({x}),{rate},TRUE)"
    )

    @property
    def _zeros(self) -> np.ndarray:
        return self.sample[COUNT_EXTENT].zeros

    def start(self) -> Sequence[Any]:
        share, mean = self._zeros / self.n, self.total / self.n
        if "zero" in self.fixed:
            return np.nan, mean / (1 - min(self.fixed["zero"], share.max()) * (mean > 0))
        # The mean of the positive counts is rate / (1 − e^−rate).
        positive = mean / (1 - share)
        rate = positive + special.lambertw(-positive * np.exp(-positive)).real
        rate = self.fixed.get("rate", np.where(share > np.exp(-mean), rate, mean))
        zero = (share - np.exp(-rate)) / -np.expm1(-rate)
        return np.where(zero > 1e-12, zero, 0.0), rate

    def score(self, params: np.ndarray) -> Score:
        (zero, rate), zeros, rest = params, self._zeros, self.n - self._zeros
        log_chance = np.logaddexp(np.log(zero), np.log1p(-zero) - rate)
        structural = np.exp(np.log(zero) - log_chance)  # the share of the zeros that are
        loglik = zeros * log_chance + special.xlog1py(rest, -zero) - rest * rate
        loglik += special.xlogy(self.total, rate) + self.sample[POISSON_SUMS][1]
        expected = (self.n - zeros * structural) * rate
        doubt = zeros * structural * (1 - structural)
        gradient = [zeros * structural - self.n * zero, self.total - expected]
        hessian = [
            [doubt - self.n * zero * (1 - zero), doubt * rate],
            [doubt * rate, doubt * rate * rate - expected],
        ]
        return Score(loglik, np.array(gradient), np.array(hessian))

    def interior(self) -> np.ndarray:
        zero, rate = self.params
        held = "zero" in self.fixed
        return np.array([zero if held else np.where(zero == 0, 0.5 / self.n, zero), rate])

    def remarks(self) -> Iterable[tuple[Any, str]]:
        yield self.params[0] == 0, "There are no more zeros than a Poisson gives, so zero is 0."

    def cdf(self, x: Any, zero: Any, rate: Any) -> np.ndarray:
        return zero + (1 - zero) * special.gammaincc(np.floor(x) + 1, rate)

    def limit(self, *params: float) -> tuple[type[Family], Sequence[float]] | None:
        return (Poisson, params[1:]) if params[0] == 0 else None

    def scipy(self, stats: Any, zero: float, rate: float) -> Any:
        from mlepipe.likelihood.distributions import zero_inflated_poisson

        return zero_inflated_poisson(zero, rate)
