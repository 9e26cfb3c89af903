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
from mlepipe.results.parts import Part
from mlepipe.sources.base import Source

_MOST = 4


def choose_components(
    source: Source,
    column: Hashable,
    family: str,
    keywords: Mapping[str, Any],
    as_fits: bool = False,
) -> DistributionFit | Fits:
    fitted = [plain := fit_family(source, column, family, {**keywords, "components": 1})]
    sample, rest = plain.model.sample.rows, options_given(keywords)

    def bic_of(estimates: Estimates) -> Floats:
        return np.where(estimates.ok, estimates.criteria()["bic"], np.inf)

    def may_win(estimates: Estimates, error: Error) -> Mask:
        lowest = np.min([bic_of(each) for each in fitted], axis=0)
        return ~(bic_of(estimates) - 4 * error.loglik > lowest + 1)

    for count in range(2, _MOST + 1):
        model = likelihood_on(sample, family, rest | {"components": count})
        with np.errstate(all="ignore"):
            fitted.append(estimate_soundly(model, may_win))
    bic = np.array([bic_of(each) for each in fitted])
    best = bic.argmin(axis=0)

    def remarks(group: int) -> list[str]:
        excess = bic[:, group] - bic[best[group], group]
        each = (f"{k}: {v:+.1f}" if v < np.inf else f"{k}: no fit" for k, v in enumerate(excess, 1))
        return [f"By BIC, the best number of components is {best[group] + 1} ({', '.join(each)})."]

    if not (source.keys or as_fits):
        return DistributionFit(fitted[best[0]], remarks(0) if fitted[best[0]].ok[0] else ())
    groups, index = tables.groups_of(sample, plain.n + plain.missing)
    parts = [
        Part(fitted[place].restricted(best == place), groups[rows], rows, remarks)
        for place in np.unique(best[groups]).tolist() or [0]
        for rows in [np.flatnonzero(best[groups] == place)]
    ]
    order = np.concatenate([part.rows for part in parts])
    each = [tables.group_table(part.estimates, part.groups, index[part.rows]) for part in parts]
    table = tables.stacked(each, index[order]).iloc[order.argsort()].set_axis(index)
    return Fits.joined(parts, table, DistributionFit, sample.name)
