"""What the estimators for exact data share."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
from scipy import special

from mlepipe.arrays import Floats, Mask
from mlepipe.distributions.base import Start
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.estimation.model import Maximum
from mlepipe.estimation.newton import Score
from mlepipe.estimation.tally import RowKinds
from mlepipe.sources.base import Binding
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block
from mlepipe.statistics.sums import RowTerms, Sums, SumsAt


class Exact(Likelihood):
    @classmethod
    def suits(cls, binding: Binding) -> bool:
        return binding.is_complete


class Sufficient(Exact):
    """The first pass determines the likelihood. A subclass gives `statistics`, `score` and
    `estimate`."""

    @property
    def one_pass(self) -> bool:
        return True

    def estimate(self) -> Floats:
        raise NotImplementedError

    def maximize(self) -> Maximum:
        params = self.estimate()
        score = self.score(params)
        return self.maximum(params, np.fmax(score.loglik, -np.inf), -score.hessian)

    def climbed(self, start: Start) -> Floats:
        ascent = self.ascent_from(start, self.ok)
        self.require_convergence(ascent)
        return ascent.params

    def loglik_at(self, params: Floats) -> Floats:
        return np.fmax(self.score(params).loglik, -np.inf)

    def logliks(self, points: Floats) -> Floats:
        return np.array([self.loglik_at(params) for params in points.swapaxes(0, 1)])

    def refine(self, name: str, rough: Floats, poor: Mask, terms: RowTerms, *at: Floats) -> Floats:
        """`rough`, but where cancellation made it `poor`, the mean of a term from one more pass."""
        poor = poor & self.ok
        if name not in self.refined and np.count_nonzero(poor):
            if self.sample.can_reread:
                mean = self.sample[SumsAt(terms, np.where(poor, at, np.nan))][0] / self.n
            elif (mean := self.sample.source.refined_mean(name, *at)) is None:
                return rough
            self.refined[name] = np.where(poor, mean, rough)
        return self.refined.get(name, rough)

    def refined_sum(self, at: Floats) -> Floats:
        """The sum of the terms of `refine` at another value, for pooling with other rows."""
        raise NotImplementedError


class Labelled(Sufficient):
    """For a column of labels."""

    def label_counts(self, params: Floats) -> tuple[Sequence[Hashable], Floats, Floats]:
        """The labels, their counts and their fitted probabilities."""
        raise NotImplementedError

    @property
    def numbers_of(self) -> Callable[[Hashable], float] | None:
        """Gives a label as the distribution has it, and inf for another; None if each is itself."""
        raise NotImplementedError

    def labels_at(self, numbers: Floats) -> np.ndarray:
        """The labels that values of the distribution stand for."""
        raise NotImplementedError


def _events(block: Block) -> list[Any]:
    return [block.event]


EVENT_COUNT = Sums(_events)


class CountsEvents(Likelihood):
    """For an estimator that takes right-censoring too, and needs only the number of events."""

    @classmethod
    def suits(cls, binding: Binding) -> bool:
        return binding.has_only_events

    def tally(self) -> Statistic | None:
        return EVENT_COUNT if self.sample.binding.is_censored else None

    def row_kinds(self) -> RowKinds:
        censored, unknown = self.n - self.sample[EVENT_COUNT][0], np.nan * self.n
        return RowKinds(censored, 0 * self.n, censored, unknown, unknown)


def proportion_score(successes: Floats, trials: Floats, p: Floats) -> Score:
    loglik = special.xlogy(successes, p) + special.xlog1py(trials - successes, -p)
    return Score(loglik, np.array([successes - trials * p]), np.array([[-trials * p * (1 - p)]]))
