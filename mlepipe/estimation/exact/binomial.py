from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from mlepipe.arrays import Floats, Interval
from mlepipe.estimation import pivots, rules, screening
from mlepipe.estimation.exact.base import Sufficient, proportion_score
from mlepipe.estimation.newton import Score
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block
from mlepipe.statistics.extent import COUNT_EXTENT
from mlepipe.statistics.sums import Sums


@dataclass(frozen=True)
class BinomialTerms:
    trials: float | None  # None where each row has its own

    def __call__(self, block: Block) -> list[np.ndarray]:
        x, trials = block.x, rules.trials_of(block, self.trials)
        return [x, trials, -np.log1p(trials) - special.betaln(x + 1, trials - x + 1), x > trials]


class Estimator(Sufficient):
    @property
    def _terms(self) -> BinomialTerms:
        return BinomialTerms(self.distribution.options.get("trials"))

    def statistics(self) -> Sequence[Statistic]:
        return COUNT_EXTENT, Sums(self._terms, counts=True)

    @property
    def _sums(self) -> Floats:
        return self.sample[self.statistics()[1]]

    def estimate(self) -> Floats:
        successes, trials, _, excess = self._sums
        if excess[self.ok].any():
            screening.reject(self, rules.within_trials(self.sample, self._terms.trials))
        self.no_maximum(trials == 0, "there are no trials")
        return self.with_fixed([successes / trials])

    def score(self, params: Floats) -> Score:
        successes, trials, constant, _ = self._sums
        score = proportion_score(successes, trials, params[0])
        return score._replace(loglik=score.loglik + constant)

    def exact_interval(self, name: str, params: Floats, level: float) -> Interval:
        return pivots.wilson(self._sums[0], self._sums[1], level)
