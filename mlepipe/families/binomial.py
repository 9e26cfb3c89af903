from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from mlepipe.errors import MleError
from mlepipe.likelihood import pivots, screening
from mlepipe.likelihood.counts import CountFamily, proportion_score
from mlepipe.likelihood.excel_templates import Templates, bounded, constant
from mlepipe.likelihood.model import Interval
from mlepipe.likelihood.newton import Score
from mlepipe.likelihood.parameters import Share
from mlepipe.likelihood.support import TRIALS
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block
from mlepipe.statistics.extent import COUNT_EXTENT
from mlepipe.statistics.sums import Sums


@dataclass(frozen=True)
class _Trials:
    """Each row's number of trials: `constant`, or else the column's."""

    constant: float | None

    def of(self, block: Block) -> Any:
        return block.exposure if self.constant is None else np.full(block.x.size, self.constant)


class BinomialTerms(_Trials):
    def __call__(self, block: Block) -> list[np.ndarray]:
        x, trials = block.x, self.of(block)
        return [x, trials, -np.log1p(trials) - special.betaln(x + 1, trials - x + 1), x > trials]


class _TooMany(_Trials):
    def __call__(self, block: Block) -> np.ndarray:
        return block.x > self.of(block)


class Binomial(CountFamily):
    """Successes out of a known number of `trials` (a number or a column).

    P(x) = C(trials, x) p^x (1 − p)^(trials − x). The estimate is successes over trials.
    """

    parameters = (Share("p"),)
    options = ("trials",)
    extent_support = TRIALS
    sufficient = True
    excel_cdf = bounded("{x}<0", "{x}>={trials}", "BINOM.DIST(INT({x}),{trials},{p},TRUE)")
    excel_ppf = "BINOM.INV({trials},{p},{q})"

    @classmethod
    def excel_templates(cls, *params: float) -> Templates:
        if 0 < params[0] < 1:
            return super().excel_templates(*params)
        return constant("{trials}" if params[0] else "0")

    def statistics(self) -> Sequence[Statistic]:
        trials = self.settings.get("trials")
        if self.sample.binding.exposure is None and not (
            trials and trials >= 1 and trials % 1 == 0
        ):
            raise MleError("binomial needs trials=: a whole number, 1 or more, or a column.")
        return COUNT_EXTENT, Sums(BinomialTerms(trials and float(trials)), counts=True)

    @property
    def _sums(self) -> np.ndarray:
        return self.sample[self.statistics()[1]]

    def estimate(self) -> np.ndarray:
        successes, trials, _, excess = self._sums
        if excess[self.ok].any():
            screening.reject(self, _TooMany(self.settings.get("trials")), "above the trials")
        self.no_maximum(trials == 0, "there are no trials")
        return self.with_fixed([successes / trials])

    def score(self, params: np.ndarray) -> Score:
        successes, trials, constant, _ = self._sums
        score = proportion_score(successes, trials, params[0])
        return score._replace(loglik=score.loglik + constant)

    def exact_interval(self, name: str, level: float) -> Interval:
        return pivots.wilson(self._sums[0], self._sums[1], level)

    def remarks(self) -> Iterable[tuple[Any, str]]:
        yield self.params[0] % 1 == 0, "Every trial had the same outcome, so p is on its boundary."
        yield "trials" not in self.settings, "The trials vary by row; dist describes one trial."

    def row_cdf(self, x: Any, extent: Any, *params: Any) -> np.ndarray:
        x = np.floor(x)
        return np.where(x < extent, special.betainc(extent - x, x + 1, 1 - params[0]), 1.0)

    def cdf(self, x: Any, p: Any) -> np.ndarray:
        return self.row_cdf(x, self.settings.get("trials", 1), p)

    def scipy(self, stats: Any, p: float) -> Any:
        return stats.binom(int(self.settings.get("trials", 1)), p)
