"""A fit to the rows above a threshold, and what it says of the whole column."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mlepipe.arrays import Floats, Mask
from mlepipe.distributions.base import Distribution, Remarks
from mlepipe.distributions.exceedances import Exceedances
from mlepipe.distributions.support import REALS
from mlepipe.errors import MleError
from mlepipe.estimation import screening
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.exact.base import proportion_score
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.estimation.limits import WideLikelihood
from mlepipe.estimation.newton import Score, block_diagonal
from mlepipe.estimation.observations import Observations
from mlepipe.estimation.questions import Mean, Probability, Quantile, Question, TailMean
from mlepipe.estimation.rules import Rule
from mlepipe.sources.sample import Sample
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block
from mlepipe.statistics.extent import EXTENT
from mlepipe.statistics.sums import Sums

ALL_ROWS = "all_rows"  # among a model's `refined` figures; NaN where the share above is unknown


@dataclass(frozen=True)
class Across:
    """The rows that may lie on either side of the threshold."""

    observations: Observations
    threshold: float

    def bounded(self, block: Block) -> Mask:
        lower, upper = self.observations.seen(block)
        return (lower < self.threshold) & (self.threshold < upper) & (upper < np.inf)

    def __call__(self, block: Block) -> list[Any]:
        """Those that are censored on the right, and those whose window hides a part of the tail."""
        (lower, upper), (entry, close) = (
            self.observations.seen(block),
            self.observations.windows(block),
        )
        is_open = (lower < self.threshold) & (upper == np.inf)
        return [is_open | (entry > self.threshold) | (close < np.inf)]


class ThresholdLikelihood(WideLikelihood):
    """The source leaves the other rows out, so that no cell of a sketch holds both kinds."""

    def __init__(
        self, distribution: Distribution, sample: Sample, fixed: Mapping[str, Any]
    ) -> None:
        self.threshold = distribution.options["threshold"]
        if sample.binding.threshold is None:
            sample = sample.rebound(threshold=self.threshold)
        super().__init__(distribution, sample, fixed)

    @property
    def column(self) -> Sample:
        """With the rows under the threshold too."""
        return self.sample.rows.rebound(threshold=None)

    @property
    def _across(self) -> Across:
        return Across(Observations(self.column.binding, REALS), self.threshold)

    def column_statistics(self) -> list[Statistic]:
        return [EXTENT] if self.sample.binding.is_complete else [EXTENT, Sums(self._across)]

    def column_rules(self) -> list[Rule]:
        text = f"that may lie on either side of the threshold, {self.threshold:g}"
        rule = Rule(self._across.bounded, text, "Choose a threshold that no range spans.")
        return [] if self.sample.binding.is_complete else [rule]

    def screen(self) -> None:
        column = self.column
        extent, *across = (column[each] for each in self.column_statistics())
        self.missing = extent.missing
        self.refined[ALL_ROWS] = (
            np.where(across[0][0] > 0, np.nan, extent.n) if across else extent.n
        )
        for rule in self.column_rules():
            screening.reject(self, rule, column)
        screening.require_rows(self, self.least_rows(), f" above the threshold, {self.threshold:g}")
        super().screen()

    def remarks(self, params: Floats) -> Remarks:
        yield from super().remarks(params)
        yield (
            True,
            (
                f"The fit, dist and mean are those of the values above {self.threshold:g}. "
                "Quantiles and probabilities are those of all the recorded values."
            ),
        )


class WholeColumn(Likelihood):
    """The tail's likelihood, times the binomial one of how many rows lie in it."""

    def __init__(self, tail: Likelihood, above: Floats, rows: Floats) -> None:
        super().__init__(Exceedances(tail.distribution), tail.sample, tail.fixed)
        self._tail, self._counts, self.n, self.ok = tail, (above, rows), above, above > 0

    def score(self, params: Floats) -> Score:
        return proportion_score(*self._counts, params[0]).then(self._tail.score(params[1:]))

    def logliks(self, points: Floats) -> Floats:
        return proportion_score(*self._counts, points[0]).loglik + self._tail.logliks(points[1:])


def of_whole_column(estimates: Estimates[Likelihood]) -> Estimates[Likelihood]:
    """Those of a fit above a threshold, led by the share above it. Any others stay as they are."""
    model, above = estimates.model, estimates.n
    if (rows := model.refined.get(ALL_ROWS)) is None:
        return estimates
    if not model.sample.layout.keys and np.isnan(rows).all():
        raise MleError(
            "The share of the values above the threshold is unknown, since some rows are censored "
            "below it, or truncated above it. `dist` describes the values above the threshold."
        )
    assert estimates.information is not None
    with np.errstate(all="ignore"):
        share = above / rows
        score, se = proportion_score(above, rows, share), np.sqrt(share * (1 - share) / rows)
    whole = replace(
        estimates,
        params=np.vstack([share, estimates.params]),
        se=np.vstack([se, estimates.se]),
        loglik=estimates.loglik + score.loglik,
        information=block_diagonal(-score.hessian, estimates.information),
    ).restricted(np.isfinite(share))
    return replace(whole, model=model.standing_for(WholeColumn(model, above, rows), whole))


def reaches_below(estimates: Estimates[Likelihood], question: Question) -> Mask:
    """The groups in which the answer would rest on values under a threshold. Raises for all."""
    family = estimates.model.distribution
    if not isinstance(family, Exceedances):
        return np.zeros(len(estimates.n), bool)
    threshold, share = family.tail.support.lower, estimates.params[0]
    if isinstance(question, Quantile | TailMean):
        is_below = 1 - question.q > share * (1 + 1e-12)
    elif isinstance(question, Probability):
        is_below = np.full(
            len(share), any(-np.inf < end < threshold for end in (question.above, question.below))
        )
    else:
        is_below = share < 1 if isinstance(question, Mean) else share < 0.5
    if estimates.ok.any() and is_below[estimates.ok].all():
        raise MleError(
            f"This fit describes only the values above its threshold, {threshold:g}, which are the "
            f"greatest {100 * np.nanmax(share):.3g}%. The answer would rest on those below it."
        )
    return is_below
