from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from mlepipe.arrays import Floats, Interval
from mlepipe.distributions.base import Distribution
from mlepipe.distributions.families.categorical import Categorical
from mlepipe.distributions.support import REALS
from mlepipe.errors import DataError, MleError
from mlepipe.estimation import pivots, rules, screening
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.exact.base import Labelled
from mlepipe.estimation.model import Maximum
from mlepipe.estimation.questions import Probability, Quantile, Question, TailMean
from mlepipe.sources.base import Kind
from mlepipe.sources.columns import sorted_labels
from mlepipe.sources.sample import Sample
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.levels import LEVELS, MAX_CELLS


class Estimator(Labelled):
    distribution: Categorical

    def __init__(
        self, distribution: Distribution, sample: Sample, fixed: Mapping[str, Any]
    ) -> None:
        super().__init__(distribution, sample, {})
        self._given = fixed  # checked once the levels are known

    def statistics(self) -> Sequence[Statistic]:
        return (LEVELS,)

    def screen(self) -> None:
        counts = self.sample[LEVELS].counts
        if counts is None:
            raise DataError(
                f"Column {self.sample.name!r} has too many levels for categorical, which takes "
                f"{LEVELS.limit:,}, and {MAX_CELLS:,} over all groups."
            )
        if np.inf in counts or -np.inf in counts:
            screening.reject(self, rules.inside(REALS, self.name))
        labels = sorted_labels(counts, self.sample.source.level_order(self.sample.binding.x))
        self.counts = np.array([counts[label] for label in labels]).reshape(-1, len(self.n))
        labels = list(map(bool, labels)) if self.sample.kind is Kind.FLAGS else labels
        self.distribution = Categorical(labels, numeric=self.sample.kind is not Kind.LABELS)
        self.fixed = {name: self.check_value(name, value) for name, value in self._given.items()}
        if sum(self.fixed.values()) > 1 + 1e-9:
            raise MleError("The fixed shares add up to more than 1.")
        super().screen()

    @property
    def n_free(self) -> np.ndarray:
        return np.maximum((self._free_counts() > 0).sum(axis=0) - 1, 0)

    def least_rows(self) -> int:
        return 1

    def _free_counts(self) -> Floats:
        return self.counts * ~self.held

    def _room(self) -> float:
        return max(1 - sum(self.fixed.values()), 0.0)

    def maximize(self) -> Maximum:
        counts = self._free_counts()
        params = self.with_fixed(list(self._room() * counts / counts.sum(axis=0)))
        p, n = self._free_shares(params)
        loglik = special.xlogy(self.counts, params).sum(axis=0)
        return Maximum(params, np.sqrt(p * (self._room() - p) / n), loglik)

    def loglik_at(self, params: Floats) -> Floats:
        if (abs(params.sum(axis=0) - 1) > 1e-9).any():
            raise MleError("The shares must add up to 1.")
        return special.xlogy(self.counts, params).sum(axis=0)

    def _free_shares(self, params: Floats) -> tuple[Floats, Floats]:
        return np.where(self.held, np.nan, params), self._free_counts().sum(axis=0)

    def covariance(self, estimates: Estimates) -> Floats:
        p, n = self._free_shares(estimates.params)
        return (self._room() * np.eye(len(p))[..., None] - p[:, None]) * p / n

    def intervals(self, estimates: Estimates, level: float) -> Interval:
        p, n = self._free_shares(estimates.params)
        lower, upper = self._room() * np.array(pivots.wilson(self.counts, n, level)) + 0 * p
        return lower, upper

    def exact_bounds(self, question: Question, params: Floats, level: float) -> Interval:
        """Wilson's for shares of the levels, and Student's for means over them."""
        family, n = self.distribution, self.n
        value, levels = question.smooth(family, *params), family.values[:, None]
        if isinstance(question, Probability):
            lower, upper = special.logit(pivots.wilson(n * special.expit(value), n, level))
        elif isinstance(question, Quantile):
            # The least levels whose cumulative share may, and must, reach q.
            shares = pivots.wilson(n * params.cumsum(axis=0).clip(0, 1), n, level)
            upper, lower = (question.smooth(family, *np.diff(s, axis=0, prepend=0)) for s in shares)
        else:
            terms = levels
            if isinstance(question, TailMean):
                start = family.ppf(np.array(question.q), *params)
                terms = start + np.maximum(levels - start, 0) / (1 - question.q)
            error = np.sqrt((params * (terms - value) ** 2).sum(axis=0) / (n - 1))
            half = np.nan_to_num(pivots.t_quantile(n - 1, level) * error, nan=np.inf)
            lower, upper = np.clip([value - half, value + half], levels.min(), levels.max())
        is_known = self.held.all()
        return np.where(is_known, value, lower), np.where(is_known, value, upper)

    def label_counts(self, params: Floats) -> tuple[Sequence[Hashable], Floats, Floats]:
        return self.distribution.labels, self.counts, params

    @property
    def numbers_of(self) -> Callable[[Hashable], float] | None:
        if self.distribution.numeric:
            return None
        places = {label: float(place) for place, label in enumerate(self.distribution.labels)}
        return lambda label: places.get(label, np.inf)

    def labels_at(self, numbers: Floats) -> np.ndarray:
        places = pd.Index(self.distribution.values).get_indexer_for(numbers.ravel())
        return pd.Series(self.distribution.labels).to_numpy()[places.reshape(numbers.shape)]
