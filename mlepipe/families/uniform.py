from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from mlepipe.likelihood import pivots
from mlepipe.likelihood.excel_templates import bounded
from mlepipe.likelihood.family import Candidacy, Family
from mlepipe.likelihood.model import Interval
from mlepipe.likelihood.parameters import Parameter
from mlepipe.likelihood.support import Support
from mlepipe.sources.sample import Sample
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.extent import ENDS


class Uniform(Family):
    """Values spread evenly between two ends.

    Density 1 / (b − a). The estimates are the least and the greatest value. They have no standard
    error in the usual sense, but their intervals are exact.
    """

    parameters = (Parameter("a"), Parameter("b"))
    sufficient = True
    # Its ends flatter it: in small samples it beats the normal on normal data.
    candidacy = Candidacy(("positive", "signed"), handicap=8.0, min_n=50)
    excel_cdf = bounded("{x}<={a}", "{x}>={b}", "({x}-{a})/({b}-{a})")
    excel_ppf = "{a}+({b}-{a})*{q}"

    def __init__(self, sample: Sample, fixed: Mapping[str, Any]) -> None:
        super().__init__(sample, fixed)
        if self.fixed:
            a, b = self.fixed.get("a", -np.inf), self.fixed.get("b", np.inf)
            self.support = Support(f"numbers from {a:g} to {b:g}", a, b, closed=True)

    def statistics(self) -> Sequence[Statistic]:
        return (ENDS,)

    def estimate(self) -> np.ndarray:
        extent = self.sample[ENDS]
        return self.with_fixed([extent.low, extent.high])

    def loglik_at(self, params: np.ndarray) -> np.ndarray:
        (a, b), extent = params, self.sample[ENDS]
        return np.where((a <= extent.low) & (extent.high <= b), -self.n * np.log(b - a), -np.inf)

    def units(self, params: np.ndarray) -> np.ndarray:
        return np.array([params[1] - params[0]] * 2)

    def information(self) -> np.ndarray:
        return np.full((2, 2, len(self.n)), np.nan)

    def exact_interval(self, name: str, level: float) -> Interval:
        a, b = self.params
        beyond = (b - a) * pivots.beyond_extreme(self.n - self.n_free + 1, level)
        return (a - beyond, a) if name == "a" else (b, b + beyond)

    def exact_quantile_interval(self, q: float, level: float) -> Interval:
        def draw(random: np.random.Generator, size: tuple[int, int]) -> Sequence[Any]:
            a, b = self.params
            spacing = (b - a) / random.gamma(self.n - 1, size=size)
            below, above = spacing * random.exponential(size=(2, *size))
            return a - below, b + above

        return pivots.drawn_interval(partial(self.ppf, q), draw, level)

    def remarks(self) -> Iterable[tuple[Any, str]]:
        yield self.params[0] == self.params[1], "All values are equal, so a equals b."
        yield self.n_free > 0, "The ends have no standard errors; their intervals are exact."

    def cdf(self, x: Any, a: Any, b: Any) -> np.ndarray:
        return np.clip((x - a) / (b - a), 0, 1)

    def ppf(self, q: Any, a: Any, b: Any) -> np.ndarray:
        return a + q * (b - a)

    def scipy(self, stats: Any, a: float, b: float) -> Any:
        return stats.uniform(a, b - a)
