"""`components="auto"`: each group gets the number of components that has the lowest BIC."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from mlepipe.arrays import Floats, Mask
from mlepipe.estimation.calls import fit_family, likelihood_on, options_given
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.soundness import Error, estimate_soundly
from mlepipe.results import tables
from mlepipe.results.distribution_fit import DistributionFit
from mlepipe.results.fits import Fits
from mlepipe.results.parts import ModelPart
from mlepipe.sources.base import Source

_MOST = 4


class ComponentChoice:
    def __init__(
        self, source: Source, column: Hashable, family: str, keywords: Mapping[str, Any]
    ) -> None:
        self._fitted = _with_each_count(source, column, family, keywords)
        self._bic = np.array([_bic(each) for each in self._fitted])
        self._best = self._bic.argmin(axis=0)

    def fit(self) -> DistributionFit:
        """Of a source without groups."""
        best = self._fitted[self._best[0]]
        return DistributionFit(best, self._remarks(0) if best.ok[0] else ())

    def fits(self) -> Fits:
        plain, best = self._fitted[0], self._best
        sample = plain.model.sample.rows
        groups, index = tables.groups_of(sample, plain.n + plain.missing)
        parts = []
        for place in np.unique(best[groups]).tolist() or [0]:
            rows, won = np.flatnonzero(best[groups] == place), best == place
            parts.append(
                ModelPart(self._fitted[place].restricted(won), groups[rows], rows, self._remarks)
            )
        return Fits(parts, index)

    def _remarks(self, group: int) -> list[str]:
        best = self._best[group]
        excess = self._bic[:, group] - self._bic[best, group]
        each = (f"{k}: {v:+.1f}" if v < np.inf else f"{k}: no fit" for k, v in enumerate(excess, 1))
        return [f"By BIC, the best number of components is {best + 1} ({', '.join(each)})."]


def _bic(estimates: Estimates) -> Floats:
    return np.where(estimates.ok, estimates.criteria()["bic"], np.inf)


def _with_each_count(
    source: Source, column: Hashable, family: str, keywords: Mapping[str, Any]
) -> list[Estimates]:
    fitted = [plain := fit_family(source, column, family, {**keywords, "components": 1})]
    sample, rest = plain.model.sample.rows, options_given(keywords)

    def may_win(estimates: Estimates, error: Error) -> Mask:
        lowest = np.min([_bic(each) for each in fitted], axis=0)
        return ~(_bic(estimates) - 4 * error.loglik > lowest + 1)

    for count in range(2, _MOST + 1):
        model = likelihood_on(sample, family, rest | {"components": count})
        with np.errstate(all="ignore"):
            fitted.append(estimate_soundly(model, may_win))
    return fitted
