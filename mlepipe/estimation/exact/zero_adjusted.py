"""Where no row may or may not be 0, the zeros and the positive values are fitted apart."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from mlepipe.arrays import Floats, Interval
from mlepipe.distributions.base import Distribution, Remarks
from mlepipe.estimation import pivots
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.exact.base import CountsEvents, proportion_score
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.estimation.model import Maximum
from mlepipe.estimation.newton import Score, block_diagonal
from mlepipe.sources.base import Request
from mlepipe.sources.sample import Sample
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block
from mlepipe.statistics.extent import EXTENT
from mlepipe.statistics.sums import Sums


def _observed_zeros(block: Block) -> list[Any]:
    return [(block.x == 0) * block.event]


OBSERVED_ZEROS = Sums(_observed_zeros)  # a row censored at 0 is known to be positive


class SeparateZeros(CountsEvents):
    def __init__(
        self,
        distribution: Distribution,
        sample: Sample,
        fixed: Mapping[str, Any],
        positive: Likelihood,
    ) -> None:
        super().__init__(distribution, sample, fixed)
        self.positive, self.refined = positive, positive.refined
        positive.support = replace(positive.support, advice_on_zero="")

    @property
    def one_pass(self) -> bool:
        return self.positive.one_pass

    @property
    def chosen_settings(self) -> dict[str, Any]:
        return self.positive.chosen_settings

    def like(self, sample: Sample) -> Self:
        positive = self.positive.like(sample.rebound(without_zeros=True))
        return type(self)(self.distribution, sample, self.fixed, positive)

    def on(self, sample: Sample) -> Self:
        model = super().on(sample)
        model.positive = self.positive.on(sample.rebound(without_zeros=True))
        return model

    def statistics(self) -> Sequence[Statistic]:
        return (EXTENT, OBSERVED_ZEROS) if self.sample.binding.is_censored else (EXTENT,)

    def requests(self) -> list[Request]:
        return super().requests() + self.positive.requests()

    @property
    def zeros(self) -> Floats:
        is_censored = self.sample.binding.is_censored
        return self.sample[OBSERVED_ZEROS][0] if is_censored else self.sample[EXTENT].zeros

    def maximize(self) -> Maximum:
        positive = self.positive
        positive.n = self.n - self.sample[EXTENT].zeros
        positive.ok, positive.errors = self.ok, self.errors
        self.no_maximum(positive.n == 0, "it holds only zeros")
        positive.warm_start = None if self.warm_start is None else self.warm_start[1:]
        positive.screen()
        rest = positive.maximize()
        assert rest.information is not None
        params = self.with_fixed([self.zeros / self.n, *rest.params])
        zero = self._zero_score(params)
        return self.maximum(
            params, zero.loglik + rest.loglik, block_diagonal(-zero.hessian, rest.information)
        )

    def positive_part(self, estimates: Estimates) -> Estimates[Likelihood]:
        """The fit of the values above 0 alone."""
        assert estimates.information is not None
        return replace(
            estimates,
            model=self.positive,
            params=estimates.params[1:],
            se=estimates.se[1:],
            loglik=estimates.loglik - self._zero_score(estimates.params).loglik,
            information=estimates.information[1:, 1:],
            n=self.positive.n,
            n_censored=self.positive.n_censored(),
        )

    def _zero_score(self, params: Floats) -> Score:
        return proportion_score(self.zeros, self.n, params[0])

    def score(self, params: Floats) -> Score:
        return self._zero_score(params).then(self.positive.score(params[1:]))

    def logliks(self, points: Floats) -> Floats:
        return self._zero_score(points).loglik + self.positive.logliks(points[1:])

    def exact_interval(self, name: str, params: Floats, level: float) -> Interval | None:
        if name == "zero":
            return pivots.wilson(self.zeros, self.n, level)
        return self.positive.exact_interval(name, params[1:], level)

    def intervals(self, estimates: Estimates, level: float) -> Interval:
        zero = np.where(self.held[0], np.nan, pivots.wilson(self.zeros, self.n, level))
        rest = self.positive_part(estimates).intervals(level)
        lower, upper = np.concatenate([zero[:, None], rest], axis=1)
        return lower, upper

    def remarks(self, params: Floats) -> Remarks:
        return self.positive.remarks(params[1:])
