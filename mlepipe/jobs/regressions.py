"""`--regress`: the response is read as it is for its own fit, and its family named or chosen."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from mlepipe.api.regressions import fit_groups
from mlepipe.distributions.families import NAMES, family_named
from mlepipe.errors import DataError, MleError
from mlepipe.estimation.fitting import estimate
from mlepipe.estimation.regression.calls import RegressionCall
from mlepipe.estimation.regression.formulas import Formula, named_columns, parse
from mlepipe.jobs.coefficients import describe
from mlepipe.records import Candidate, ColumnReport
from mlepipe.report.findings import Line
from mlepipe.results.parts import ModelPart
from mlepipe.selection import kinds
from mlepipe.selection.candidates import Contender, contenders_for
from mlepipe.selection.choice import LEAST_ROUNDED_MEAN, ROUNDED_HANDICAP, TIE
from mlepipe.selection.roles import tallies, wording
from mlepipe.selection.roles.evidence import TRIALS
from mlepipe.selection.roles.excerpt import Excerpt
from mlepipe.selection.roles.resolving import ColumnRole, Instructions, assign_roles
from mlepipe.selection.strays import without_strays
from mlepipe.sources.base import Binding, Kind, Source
from mlepipe.sources.frame import FrameSource
from mlepipe.sources.sample import Sample
from mlepipe.statistics.moments import MOMENTS
from mlepipe.tables.role_options import family_and_options


class _Tried(NamedTuple):
    contender: Contender
    parts: Sequence[ModelPart] = ()
    keys: Sequence[Hashable] = (None,)  # by row of the parts
    error: MleError | None = None

    @property
    def n_fitted(self) -> int:
        return sum(len(part.fitted().groups) for part in self.parts)

    @property
    def figures(self) -> tuple[float, ...]:
        """The log-likelihood, AIC, AICc and BIC, summed over the groups that have a fit."""
        total = np.zeros(4)
        for estimates, groups, *_ in map(ModelPart.fitted, self.parts):
            loglik, aic, bic = (each[groups] for each in estimates.criteria().values())
            k = estimates.model.n_free
            spare = np.maximum(estimates.n[groups] - k - 1, 1)
            total += np.sum([loglik, aic, aic + 2 * k * (k + 1) / spare, bic], axis=1)
        return tuple(total.tolist())


def fit_regressions(
    source: Source, text: str, said: Instructions, by: Hashable
) -> Iterator[tuple[ColumnReport, Line]]:
    """One, or one for each group. The columns that the formula names have those labels."""
    (response, *_), named = named_columns(text)
    try:
        role = _role_of(response, source, named, said, by)
        binding, diagnosis, notes = _reading(source, role)
        formula = parse(text, source, [*binding.columns, by, *_unnamed(source)])
        source, more = _checked_predictors(source, formula, said)
        rows = source if by is None else source.grouped([by])
        forced = said.families.get(response, "auto")
        contenders = _contenders(forced, role, Sample(source, binding), diagnosis, formula)
        tried = [_try(each, rows, formula, binding) for each in contenders]
        best = _best(tried)
        if best.error is not None:
            raise best.error
    except (MleError, KeyError) as error:
        report = ColumnReport(response, "failed", str(error.args[0]), treated_as="a regression")
        yield report, Line("", formula=text)
        return
    found = describe(best.parts, Line("", formula=text))
    for row, (report, line) in sorted(found.items()):
        report.group, report.treated_as = best.keys[row], "a regression"
        report.why = "asked for" + ", with its family" * (forced != "auto")
        report.notes[:0] = [*filter(None, [_understood(role)]), *notes, *more]
        if len(tried) > 1 and not row:
            report.candidates = _candidates(tried, best)
        yield report, line


def _unnamed(source: Source) -> list[Hashable]:
    return [label for label in source.columns if not isinstance(label, str)]


def _role_of(
    response: str, source: Source, predictors: Sequence[str], said: Instructions, by: Hashable
) -> ColumnRole:
    """A predictor is not taken for a flag, a weight or an exposure, unless an option says so."""
    own = {key: each for key, each in said.companions.items() if key[0] == response}
    left_out = {by, *predictors} - {response, *(each.column for each in own.values())}
    table = Excerpt(source, [label for label in source.columns if label not in left_out], {})
    role = assign_roles(table, replace(said, companions=own))[response]
    if role.doubt:
        raise DataError(wording.why_not_fitted(role, in_python=False))
    return replace(role, serves=None, no_sample="")  # the formula has named it


def _reading(source: Source, role: ColumnRole) -> tuple[Binding, kinds.ColumnKind, list[str]]:
    sample, notes = Sample(source, role.binding()), list[str]()
    if not role.is_as_is:
        sample, notes = tallies.with_least_detected(sample)
    sample, diagnosis = kinds.examine(sample, role.is_as_is)
    return sample.binding, diagnosis.of(0), notes


def _understood(role: ColumnRole) -> str:
    links = [
        f"{link.companion.title!r} ({name.replace('_', ' ')})" for name, link in role.links.items()
    ]
    return f"As in the fit of {role.column.title!r} alone, it uses {' and '.join(links)}." * bool(
        links
    )


def _checked_predictors(
    source: Source, formula: Formula, said: Instructions
) -> tuple[Source, list[str]]:
    """Without their missing-value codes."""
    notes, cleaned = [], {}
    for column in Excerpt(source, formula.columns, {}).columns:
        name = column.label
        if name in said.as_is:
            continue
        if column.has_ranges and not column.is_classes:
            raise DataError(f"the predictor {name!r} has cells such as <0.5, which are no values")
        if source.kind(name) is not Kind.NUMBERS:
            continue
        if strays := without_strays(Sample(source, Binding(name))).binding.strays:
            if not isinstance(source, FrameSource):
                raise DataError(f"{name!r} has the code {strays[0].value:g}; empty those cells")
            values = source.data[name]
            cleaned[name] = values.mask(values.isin([stray.value for stray in strays]))
            notes += [f"In {name!r}: {stray.note}" for stray in strays]
    if cleaned and isinstance(source, FrameSource):
        source = FrameSource(pd.DataFrame({**source.data, **cleaned}, copy=False))
    return source, notes


def _contenders(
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
        return [
            Contender("bernoulli"),
            *[Contender("normal", handicap=np.inf)] * _is_number(sample),
        ]
    if not _is_number(sample):
        raise DataError(f"{sample.name!r} holds neither numbers nor two outcomes")
    measured = _linked("unit" if kind.kind == "unit" else "positive") + _linked("signed")
    measured = list({each.family: each for each in measured}.values())
    if kind.kind not in ("counts", "labels"):
        return measured
    if sample[MOMENTS].mean[0] < LEAST_ROUNDED_MEAN:
        return [*_linked("counts"), Contender("normal", handicap=np.inf)]
    # An exponential's density at 0 is no guide to the probability of the least counts.
    measured = [each for each in measured if each.family != "exponential"]
    rounded = (replace(each, handicap=each.handicap + ROUNDED_HANDICAP) for each in measured)
    return [*_linked("counts"), *rounded]


def _is_number(sample: Sample) -> bool:
    return sample.kind in (Kind.NUMBERS, Kind.FLAGS)


def _linked(kind: str) -> list[Contender]:
    each = contenders_for(kind, 0)
    return [c for c in each if c.family in NAMES and family_named(c.family).linked]


def _try(contender: Contender, rows: Source, formula: Formula, binding: Binding) -> _Tried:
    try:
        call = RegressionCall(rows, formula, contender.family, dict(contender.options), binding)
        if not rows.keys:
            return _Tried(
                contender, [ModelPart(estimate(call.model()), *np.zeros((2, 1), np.intp))]
            )
        parts, index = fit_groups(call)
        return _Tried(contender, parts, index.tolist())
    except MleError as error:
        return _Tried(contender, error=error)


def _best(tried: Sequence[_Tried]) -> _Tried:
    """Of those that fit the most groups, the first within a tie of the lowest AICc. One with an
    infinite handicap is only for values that the others do not take."""
    usual = [each for each in tried if each.contender.handicap < np.inf]
    refused = (each.error or each.parts[0].estimates.errors.get(0) for each in usual)
    tried = tried if all(isinstance(error, DataError) for error in refused) else usual
    most = max(each.n_fitted for each in tried)
    rivals = [each for each in tried if each.n_fitted == most]
    scores = [each.figures[2] + min(each.contender.handicap, 1e9) for each in rivals]
    return next(e for e, score in zip(rivals, scores, strict=True) if not score > min(scores) + TIE)


def _candidates(tried: Sequence[_Tried], best: _Tried) -> list[Candidate]:
    rivals = [each for each in tried if each.n_fitted == best.n_fitted > 0]
    lowest, found = min((each.figures[2] for each in rivals), default=np.nan), []
    for each in tried:
        errors: Mapping[int, MleError] = each.parts[0].estimates.errors if each.parts else {}
        if any(each is rival for rival in rivals) and each.contender.handicap < np.inf:
            figures = (*each.figures, each.figures[2] - lowest)
            found.append(Candidate(each.contender.family, "fitted", "", *figures))
        elif error := each.error or next(iter(errors.values()), None):
            found.append(Candidate(each.contender.family, "failed", str(error)))
    return found
