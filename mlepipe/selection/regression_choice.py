"""The family of a regression whose user has named none."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mlepipe.distributions.families import NAMES, family_named
from mlepipe.errors import DataError, MleError
from mlepipe.estimation.fitting import estimate
from mlepipe.estimation.regression.calls import RegressionCall
from mlepipe.estimation.regression.formulas import Formula
from mlepipe.records import Candidate
from mlepipe.results.parts import ModelPart
from mlepipe.results.regression.groups import fit_groups
from mlepipe.selection import kinds
from mlepipe.selection.candidates import Contender, contenders_for
from mlepipe.selection.choice import LEAST_ROUNDED_MEAN, ROUNDED_HANDICAP, TIE
from mlepipe.selection.roles.evidence import TRIALS
from mlepipe.selection.roles.resolving import ColumnRole
from mlepipe.sources.base import Binding, Kind, Source
from mlepipe.sources.sample import Sample
from mlepipe.statistics.moments import MOMENTS
from mlepipe.tables.role_options import family_and_options

_LAST_RESORT = Contender("normal")  # for values that the other contenders do not take


class Tried(NamedTuple):
    contender: Contender
    parts: Sequence[ModelPart] = ()
    keys: Sequence[Hashable] = (None,)  # by row of the parts
    error: MleError | None = None

    @property
    def first_error(self) -> MleError | None:
        errors = (error for part in self.parts for error in part.estimates.errors.values())
        return self.error or next(errors, None)

    @property
    def n_fitted(self) -> int:
        return sum(len(part.fitted().groups) for part in self.parts)

    @property
    def figures(self) -> tuple[float, ...]:
        """The log-likelihood, AIC, AICc and BIC, summed over the groups that have a fit."""
        total = np.zeros(4)
        for estimates, groups, *_ in map(ModelPart.fitted, self.parts):
            loglik, aic, bic = estimates.criteria().values()
            aicc = np.fmax(estimates.aicc, aic)  # one small group must not void the sum
            total += np.array([loglik, aic, aicc, bic])[:, groups].sum(axis=1)
        return tuple(total.tolist())


def regression_contenders(
    forced: str, role: ColumnRole, sample: Sample, kind: kinds.ColumnKind, formula: Formula
) -> list[Contender]:
    """Those of the automatic choice that a regression takes, the most familiar first."""
    if forced != "auto":
        name, options = family_and_options(forced)
        return [Contender(name, options=tuple(options.items()))]
    if formula.transform:
        return [Contender("normal")]
    if sample.binding.exposure is not None:
        return [Contender("binomial")] if TRIALS in role.links else _linked("counts")
    if kind.kind == "two":
        return [Contender("bernoulli")] + ([_LAST_RESORT] if is_number(sample) else [])
    if not is_number(sample):
        raise DataError(f"{sample.name!r} holds neither numbers nor two outcomes")
    measured = _linked("unit" if kind.kind == "unit" else "positive") + _linked("signed")
    measured = list({each.family: each for each in measured}.values())
    if kind.kind not in ("counts", "labels"):
        return measured
    if sample[MOMENTS].mean[0] < LEAST_ROUNDED_MEAN:
        return [*_linked("counts"), _LAST_RESORT]
    # An exponential's density at 0 is no guide to the probability of the least counts.
    measured = [each for each in measured if each.family != "exponential"]
    rounded = (replace(each, handicap=each.handicap + ROUNDED_HANDICAP) for each in measured)
    return [*_linked("counts"), *rounded]


def is_number(sample: Sample) -> bool:
    return sample.kind in (Kind.NUMBERS, Kind.FLAGS)


def _linked(kind: str) -> list[Contender]:
    each = contenders_for(kind, 0)
    return [c for c in each if c.family in NAMES and family_named(c.family).linked]


def best_regression(
    contenders: Sequence[Contender], rows: Source, formula: Formula, binding: Binding
) -> tuple[Tried, list[Candidate]]:
    """Of those that fit the most groups, the first within a tie of the lowest AICc."""
    tried = [_try(each, rows, formula, binding) for each in contenders if each is not _LAST_RESORT]
    if contenders[-1] is _LAST_RESORT and all(isinstance(e.first_error, DataError) for e in tried):
        tried.append(_try(_LAST_RESORT, rows, formula, binding))
    most = max(each.n_fitted for each in tried)
    rivals = [each for each in tried if each.n_fitted == most]
    scores = np.array([each.figures[2] + each.contender.handicap for each in rivals])
    best = rivals[np.argmin(scores > scores.min() + TIE)]
    if best.error is not None:
        raise best.error
    lowest, candidates = min(each.figures[2] for each in rivals), []
    for each in tried if len(tried) > 1 else ():
        if each.n_fitted == most > 0:
            figures = (*each.figures, each.figures[2] - lowest)
            candidates.append(Candidate(each.contender.family, "fitted", "", *figures))
        elif each.first_error:
            candidates.append(Candidate(each.contender.family, "failed", str(each.first_error)))
    return best, candidates


def _try(contender: Contender, rows: Source, formula: Formula, binding: Binding) -> Tried:
    try:
        call = RegressionCall(rows, formula, contender.family, dict(contender.options), binding)
        if not rows.keys:
            return Tried(contender, [ModelPart(estimate(call.model()), *np.zeros((2, 1), np.intp))])
        parts, index = fit_groups(call)
        return Tried(contender, parts, index.tolist())
    except MleError as error:
        return Tried(contender, error=error)
