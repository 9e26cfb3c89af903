from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from scipy import special

from mlepipe.errors import DataError, MleError
from mlepipe.likelihood import pivots, screening
from mlepipe.likelihood.family import Family
from mlepipe.likelihood.model import Interval
from mlepipe.likelihood.parameters import Parameter, Share
from mlepipe.likelihood.support import LABELS, REALS
from mlepipe.sources.base import Kind
from mlepipe.sources.columns import sorted_labels
from mlepipe.sources.sample import Sample
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.levels import LEVELS, MAX_CELLS


class Categorical(Family):
    """Labels, codes or ratings: one share for each level.

    The parameters are `p[label]`, and their estimates the observed shares. In `dist`, numbers stand
    for themselves and text labels for their positions 0, 1, 2, …
    """

    parameters: Sequence[Parameter] = (Share("p[label]"),)
    support = LABELS
    sufficient = True

    def __init__(self, sample: Sample, fixed: Mapping[str, Any]) -> None:
        super().__init__(sample, {})
        self._given = fixed  # checked once the levels are known
        self._order = sample.source.level_order(sample.binding.x)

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
            screening.reject_outside(self, REALS)
        labels = sorted_labels(counts, self._order)
        self.counts = np.array([counts[label] for label in labels]).reshape(-1, len(self.n))
        self.labels = list(map(bool, labels)) if self.sample.kind is Kind.FLAGS else labels
        del self._order
        names = [f"p[{label}]" for label in self.labels]
        if len(set(names)) < len(names):  # such as 1 beside "1"
            names = [f"p[{label!r}]" for label in self.labels]
        self.parameters = [Share(name) for name in names]
        self.fixed = {name: self.check_value(name, value) for name, value in self._given.items()}
        if sum(self.fixed.values()) > 1 + 1e-9:
            raise MleError("The fixed shares add up to more than 1.")
        super().screen()

    @property
    def n_free(self) -> Any:
        return np.maximum((self._free_counts() > 0).sum(axis=0) - 1, 0)

    def least_rows(self) -> int:
        return 1

    def _free_counts(self) -> np.ndarray:
        return self.counts * ~self._held()

    def _room(self) -> float:
        return max(1 - sum(self.fixed.values()), 0.0)

    def estimate(self) -> np.ndarray:
        counts = self._free_counts()
        return self.with_fixed(list(self._room() * counts / counts.sum(axis=0)))

    def loglik_at(self, params: np.ndarray) -> np.ndarray:
        if (abs(params.sum(axis=0) - 1) > 1e-9).any():
            raise MleError("The shares must add up to 1.")
        return special.xlogy(self.counts, params).sum(axis=0)

    def _free_shares(self) -> tuple[np.ndarray, np.ndarray]:
        return np.where(self._held(), np.nan, self.params), self._free_counts().sum(axis=0)

    def standard_errors(self) -> np.ndarray:
        p, n = self._free_shares()
        return np.sqrt(p * (self._room() - p) / n)

    def covariance(self) -> np.ndarray:
        p, n = self._free_shares()
        return (self._room() * np.eye(len(p))[..., None] - p[:, None]) * p / n

    def intervals(self, level: float) -> Interval:
        p, n = self._free_shares()
        lower, upper = self._room() * np.array(pivots.wilson(self.counts, n, level)) + 0 * p
        return lower, upper

    def tally(self) -> tuple[Sequence[Hashable], np.ndarray, np.ndarray]:
        """The labels, their counts and their fitted probabilities."""
        return self.labels, self.counts, self.params

    @property
    def _values(self) -> np.ndarray:
        text = self.sample.kind is Kind.LABELS
        return np.arange(len(self.labels)) if text else np.array(self.labels, float)

    def cdf(self, x: Any, *shares: Any) -> np.ndarray:
        return np.sum([p * (x >= v) for p, v in zip(shares, self._values, strict=True)], axis=0)

    def ppf(self, q: Any, *shares: Any) -> np.ndarray:
        passed = sum((q > total + 1e-12 for total in np.cumsum(shares, axis=0)[:-1]), 0)
        return self._values[passed] + 0 * shares[0]

    def scipy(self, stats: Any, *shares: float) -> Any:
        from mlepipe.likelihood.distributions import finite

        return finite(self._values, shares)
