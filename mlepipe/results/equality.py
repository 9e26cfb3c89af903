"""The likelihood-ratio test that groups share their parameters."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from mlepipe.errors import MleError
from mlepipe.estimation.exact.base import Labelled
from mlepipe.estimation.fitting import estimate
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.estimation.model import Model
from mlepipe.estimation.soundness import estimate_soundly
from mlepipe.results.parts import ModelPart
from mlepipe.sources.pooling import JoinedSource
from mlepipe.sources.sample import Sample


class Pooled(NamedTuple):
    """Of one fit to the rows of all groups."""

    loglik: float
    df: int  # what each further group adds, unless it lacks a level of a regression


def pooled_fit(parts: Sequence[ModelPart]) -> Pooled:
    if sum(len(part.rows) for part in parts) < 2:
        raise MleError("test_equal needs at least two groups that have a fit.")
    models = [part.estimates.model for part in parts]
    if len({(model.name, _has_own_levels(model) or len(model.names)) for model in models}) > 1:
        raise MleError(
            "These groups have different families, so their parameters cannot be compared. Name "
            "one family for all, such as the one that fit() chooses without by=."
        )
    model, sample = models[0], _together(parts).rows
    again = model.like(sample)
    found = estimate_soundly(again) if isinstance(again, Likelihood) else estimate(again)
    if found.errors:
        raise MleError(
            f"The groups cannot be tested, as they have no common fit. {found.errors[0]}"
        )
    df = int(np.ravel(found.model.n_free)[0])
    if isinstance(found.model, Likelihood):  # an end on the data's extreme counts double
        df += int((found.model.at_ends(found.params) & ~found.model.held).sum())
    return Pooled(float(found.loglik[0]), df)


def _has_own_levels(model: Model) -> bool:
    return isinstance(model, Labelled) or not isinstance(model, Likelihood)


def _together(parts: Sequence[ModelPart]) -> Sample:
    samples = [part.estimates.model.sample.rows for part in parts]
    each = [
        sample.pooled(part.groups) if sample.layout.keys else sample
        for sample, part in zip(samples, parts, strict=True)
    ]
    return each[0] if len(each) == 1 else Sample(JoinedSource(each), each[0].binding, each[0].name)


def equality_test(parts: Sequence[ModelPart], pooled: Pooled, n_groups: int) -> pd.Series:
    loglik, n = (
        np.concatenate([getattr(part.estimates, name)[part.groups] for part in parts])
        for name in ("loglik", "n")
    )
    statistic, df = max(2 * (loglik.sum() - pooled.loglik), 0.0), pooled.df * (len(n) - 1)
    for model, groups in ((part.estimates.model, part.groups) for part in parts):
        if not isinstance(model, Likelihood):
            df -= (pooled.df - int(model.n_free)) * len(groups)
    figures = {
        "statistic": statistic,
        "df": df,
        "pvalue": special.chdtrc(df, statistic) if df else np.nan,
    }
    test, notes = pd.Series(figures, dtype=float, name="likelihood ratio"), []
    if len(n) < n_groups:
        notes.append(f"{n_groups - len(n):,} of the groups have no fit, and are left out.")
    # By Bartlett's correction for normal groups, each adds about this much too much.
    if (pooled.df**2 / 2 / n).sum() > 0.2 * np.sqrt(2 * df):
        notes.append("The groups are small for their number, so the p-value is too small.")
    if notes:
        test.attrs["notes"] = notes
    return test
