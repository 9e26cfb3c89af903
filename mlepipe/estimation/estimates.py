"""What a fit found, for all groups. It never changes, and knows nothing of how it was solved."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Generic, Self, TypeVar

import numpy as np

from mlepipe.arrays import Floats, Interval, Mask
from mlepipe.errors import MleError
from mlepipe.estimation.model import Model

M = TypeVar("M", bound=Model, covariant=True)


@dataclass(frozen=True, eq=False)
class Estimates(Generic[M]):
    """Every array ends in an axis of groups. The figures of a group that is not `ok` are NaN."""

    model: M
    params: Floats
    se: Floats
    loglik: Floats
    information: Floats | None
    n: Floats
    missing: Floats
    n_censored: Floats
    ok: Mask
    errors: Mapping[int, MleError]

    def restricted(self, groups: Mask) -> Self:
        """The estimates of some groups alone."""
        ok = self.ok & groups
        params, se, loglik = (np.where(ok, v, np.nan) for v in (self.params, self.se, self.loglik))
        return replace(self, params=params, se=se, loglik=loglik, ok=ok)

    def of_group(self, group: int) -> Self:
        """The estimates of one fitted group, as if it had been the whole sample."""
        if len(self.n) == 1 and not self.model.sample.layout.keys:
            return self
        arrays = {
            name: values[..., group : group + 1].copy()
            for name, values in vars(self).items()
            if isinstance(values, np.ndarray)
        }
        return replace(self, model=self.model.of_group(group), errors={}, **arrays)

    def on_rows(self) -> Self:
        """For what a sketch cannot answer."""
        return replace(self, model=self.model.on(self.model.sample.rows))

    def criteria(self) -> dict[str, Floats]:
        """The log-likelihood, AIC and BIC of each group."""
        k, deviance = self.model.n_free, -2 * self.loglik
        with np.errstate(all="ignore"):
            bic = k * np.log(self.n) + deviance
        return {"loglik": self.loglik, "aic": 2 * k + deviance, "bic": bic}

    @property
    def aicc(self) -> Floats:
        """The AIC, corrected for small samples. NaN where the rows are too few for that."""
        k = self.model.n_free
        spare = np.where(self.n > k + 1, self.n - k - 1, np.nan)
        return self.criteria()["aic"] + 2 * k * (k + 1) / spare

    def covariance(self) -> Floats:
        return self.model.covariance(self)

    def intervals(self, level: float) -> Interval:
        return self.model.intervals(self, level)

    def remarks(self) -> list[tuple[Mask | bool, str]]:
        with np.errstate(all="ignore"):
            return list(self.model.remarks(self.params)) if self.ok.any() else []

    def notes(self, group: int) -> list[str]:
        each = self.remarks()
        return [text for groups, text in each if np.broadcast_to(groups, self.n.shape)[group]]
