"""The likelihood-ratio test that groups share their parameters."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from mlepipe.arrays import Floats
from mlepipe.distributions.user_density import UserDensity
from mlepipe.errors import MleError
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.exact.base import Labelled
from mlepipe.estimation.fitting import estimate
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.estimation.model import Model
from mlepipe.estimation.soundness import estimate_soundly
from mlepipe.results import bootstrap
from mlepipe.results.empirical import fine_rows
from mlepipe.results.parts import ModelPart
from mlepipe.sources.pooling import JoinedSource
from mlepipe.sources.sample import Sample

_LEAST_SIMULATED, _MOST_SIMULATED_ROWS = 1000, 4e6


class Pooled(NamedTuple):
    """Of one fit to the rows of all groups."""

    loglik: float
    df: int  # what each further group adds, unless it lacks a level of a regression
    pvalue: float = np.nan  # of the test, if the groups are too small for the chi-square's


def pooled_fit(parts: Sequence[ModelPart]) -> Pooled:
    found = _fit_together(parts)
    df = int(np.ravel(found.model.n_free)[0])
    if isinstance(found.model, Likelihood):  # an end on the data's extreme counts double
        df += int((found.model.at_ends(found.params) & ~found.model.held).sum())
    pooled = Pooled(float(found.loglik[0]), df)
    if (ratio := _Ratio.of(parts, pooled)).is_of_small_groups:
        with suppress(MleError):
            return pooled._replace(pvalue=_corrected(ratio, found))
    return pooled


def _fit_together(parts: Sequence[ModelPart]) -> Estimates:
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
    return found


def _has_own_levels(model: Model) -> bool:
    return isinstance(model, Labelled) or not isinstance(model, Likelihood)


def _is_least_squares(model: Model) -> bool:
    from mlepipe.estimation.regression.linear import Linear

    return isinstance(model, Linear)


def _together(parts: Sequence[ModelPart]) -> Sample:
    samples = [part.estimates.model.sample.rows for part in parts]
    each = [
        sample.pooled(part.groups) if sample.layout.keys or len(part.estimates.n) > 1 else sample
        for sample, part in zip(samples, parts, strict=True)
    ]
    return each[0] if len(each) == 1 else Sample(JoinedSource(each), each[0].binding, each[0].name)


class _Ratio(NamedTuple):
    statistic: float
    df: int
    sizes: Floats
    is_of_small_groups: bool

    @classmethod
    def of(cls, parts: Sequence[ModelPart], pooled: Pooled) -> "_Ratio":
        loglik, n = (
            np.concatenate([getattr(part.estimates, name)[part.groups] for part in parts])
            for name in ("loglik", "n")
        )
        df = pooled.df * (len(n) - 1)
        for model, groups in ((part.estimates.model, part.groups) for part in parts):
            if not isinstance(model, Likelihood):
                df -= (pooled.df - int(model.n_free)) * len(groups)
        # By Bartlett's correction for normal groups, each adds about this much too much.
        excess = (pooled.df**2 / 2 / n).sum()
        statistic = max(2 * (loglik.sum() - pooled.loglik), 0.0)
        return cls(statistic, df, n, excess > 0.2 * np.sqrt(2 * df))


def _corrected(ratio: _Ratio, pooled: Estimates) -> float:
    """The p-value after Bartlett's correction: the statistic is scaled by the mean that it has
    where the groups are equal. But for least squares, that is simulated. NaN if it cannot be."""
    model, n = pooled.model, ratio.sizes
    if _is_least_squares(model) and "sigma" not in model.fixed:
        sizes = np.append(n, n.sum())
        means = sizes * (np.log(sizes / 2) - special.digamma((sizes - model.n_free + 1) / 2))
        return special.chdtrc(ratio.df, ratio.statistic * ratio.df / (means[:-1].sum() - means[-1]))
    if not isinstance(model, Likelihood) or model.sample.binding.exposure is not None:
        return np.nan  # each row has a distribution of its own
    if isinstance(model.distribution, UserDensity):
        return np.nan
    count = min(max(_LEAST_SIMULATED, 4 * len(n)), _MOST_SIMULATED_ROWS / n.mean())
    sizes = np.sort(n)[((np.arange(int(count)) + 0.5) * len(n) / count).astype(int)].astype(int)
    if model.sample.binding.is_complete:
        alike = bootstrap.simulate_exact(pooled, sizes)
    else:
        alike = bootstrap.simulate(pooled, fine_rows(pooled), sizes)
    groups = np.flatnonzero(np.isfinite(alike.loglik))
    together = _fit_together([ModelPart(alike, groups, groups)])
    each = 2 * (alike.loglik[groups].sum() - together.loglik[0]) / (len(groups) - 1)
    # The fit to all rows takes back one group's share, but with the excess of a larger sample.
    mean = ratio.df + (each - ratio.df / (len(n) - 1)) * (len(n) - 1 / len(n))
    df = ratio.df / (1 + len(n) / len(groups))  # fewer, for the error of the simulation
    return special.chdtrc(df, df * ratio.statistic / mean)


def equality_test(parts: Sequence[ModelPart], pooled: Pooled, n_groups: int) -> pd.Series:
    statistic, df, sizes, is_of_small_groups = _Ratio.of(parts, pooled)
    pvalue, notes = special.chdtrc(df, statistic) if df else np.nan, []
    if len(sizes) < n_groups:
        notes.append(f"{n_groups - len(sizes):,} of the groups have no fit, and are left out.")
    if is_of_small_groups:
        pvalue = pooled.pvalue
        outcome = "there is no p-value" if np.isnan(pvalue) else "the p-value is corrected for that"
        notes.append(f"The groups are small for their number, and {outcome}.")
    figures = {"statistic": statistic, "df": df, "pvalue": pvalue}
    test = pd.Series(figures, dtype=float, name="likelihood ratio")
    if notes:
        test.attrs["notes"] = notes
    return test
