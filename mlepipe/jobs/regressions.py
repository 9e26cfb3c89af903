"""`--regress` and `--linear`: the response is read as it is for its own fit."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from mlepipe.distributions.families import NAMES, family_named
from mlepipe.errors import DataError, MleError
from mlepipe.estimation.fitting import estimate
from mlepipe.estimation.regression.calls import RegressionCall
from mlepipe.estimation.regression.formulas import Formula, additive, parse
from mlepipe.jobs.coefficients import describe
from mlepipe.jobs.options import Model
from mlepipe.records import Candidate, ColumnReport
from mlepipe.report.findings import Line
from mlepipe.results.parts import ModelPart
from mlepipe.results.regression.groups import fit_groups
from mlepipe.selection import kinds
from mlepipe.selection.candidates import Contender, contenders_for
from mlepipe.selection.choice import LEAST_ROUNDED_MEAN, ROUNDED_HANDICAP, TIE
from mlepipe.selection.roles import tallies, wording
from mlepipe.selection.roles.evidence import CENSORING, TRIALS
from mlepipe.selection.roles.resolving import ColumnRole
from mlepipe.selection.strays import codes_in, without_strays
from mlepipe.selection.survey import Survey
from mlepipe.sources.base import Binding, Kind, Source
from mlepipe.sources.frame import FrameSource
from mlepipe.sources.sample import Sample
from mlepipe.statistics.moments import MOMENTS
from mlepipe.tables.role_options import family_and_options

_LINE = "linear"  # the normal family, under the name of its method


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
            loglik, aic, bic = estimates.criteria().values()
            aicc = np.fmax(estimates.aicc, aic)  # one small group must not void the sum
            total += np.array([loglik, aic, aicc, bic])[:, groups].sum(axis=1)
        return tuple(total.tolist())


def fit_regressions(survey: Survey, model: Model) -> list[tuple[ColumnReport, Line]]:
    """One, or one for each group."""
    response, is_line = model.columns[0], not model.formula
    blank = Line(model.columns[1] if is_line else "", model.formula)
    try:
        with np.errstate(all="ignore"):
            found = list(_fitted(survey, model, blank))
    except (MleError, KeyError) as error:
        failure = ColumnReport(response, "failed", str(error.args[0]))
        failure.family = _LINE if is_line else None
        found = [(failure, blank)]
    for report, _ in found:
        report.treated_as = "a straight line" if is_line else "a regression"
        report.why = "asked for" + (
            f", against {blank.x_name}"
            if is_line
            else ", with its family" * (response in survey.said.families)
        )
    return found


def _fitted(survey: Survey, model: Model, blank: Line) -> Iterator[tuple[ColumnReport, Line]]:
    source, role = survey.source, _response_role(survey, model)
    sample, notes = Sample(source, role.binding()), list[str]()
    if not role.is_as_is:
        sample, notes = tallies.with_least_detected(sample)
    if model.formula:
        sample, diagnosis = kinds.examine(sample, role.is_as_is)
        unnamed = [label for label in source.columns if not isinstance(label, str)]
        formula = parse(model.formula, source, [*sample.binding.columns, survey.by, *unnamed])
        forced = survey.said.families.get(role.column.label, "auto")
        contenders = _contenders(forced, role, sample.rows, diagnosis.of(0), formula)
    else:
        sample = sample if role.is_as_is else without_strays(sample, [codes_in])
        formula, contenders = additive(source, blank.x_name, sample.name), [Contender(_LINE)]
    source, more = _checked_predictors(survey, formula)
    for each in () if model.formula else (Sample(source, Binding(blank.x_name)), sample):
        if not _is_number(each):
            raise DataError(f"a line needs numbers, and {each.name!r} holds text or dates")
    rows = source if survey.by is None else source.grouped([survey.by])
    tried = [_try(each, rows, formula, sample.binding) for each in contenders]
    if (best := _best(tried)).error is not None:
        raise best.error
    for row, (report, line) in sorted(describe(best.parts, blank).items()):
        report.group = best.keys[row]
        report.notes[:0] = [*_understood(role), *notes, *more]
        if len(tried) > 1 and not row:
            report.candidates = _candidates(tried, best)
        yield report, line


def _response_role(survey: Survey, model: Model) -> ColumnRole:
    """A predictor is not taken for a flag, a weight or an exposure, unless an option says so."""
    response, *predictors = model.columns
    role = replace(survey.roles[response], serves=None, no_sample="")  # the model has named it
    if role.doubt and role.doubt.about.label not in predictors:
        raise DataError(wording.why_not_fitted(role, in_python=False))
    links = {
        name: link
        for name, link in role.links.items()
        if link.companion.label not in predictors or (response, name) in survey.said.companions
        if model.formula or name not in ("exposure", TRIALS)  # a line is of the counts themselves
    }
    return replace(role, links=links, doubt=None)


def _understood(role: ColumnRole) -> list[str]:
    used = [f"{link.companion.title!r} ({r.replace('_', ' ')})" for r, link in role.links.items()]
    text = f"As in the fit of {role.column.title!r} alone, it uses {' and '.join(used)}."
    return [text] if used else []


def _checked_predictors(survey: Survey, formula: Formula) -> tuple[Source, list[str]]:
    """Without their missing-value codes."""
    source, notes, cleaned = survey.source, [], {}
    for name in formula.columns:
        if (role := survey.roles[name]).is_as_is:
            continue
        _require_exact(source, role, {formula.response, *formula.columns})
        if strays := without_strays(Sample(source, Binding(name)), [codes_in]).binding.strays:
            if not isinstance(source, FrameSource):
                raise DataError(f"{name!r} has the code {strays[0].value:g}; empty those cells")
            values = source.data[name]
            cleaned[name] = values.mask(values.isin([stray.value for stray in strays]))
            notes += [f"In {name!r}: {stray.note}" for stray in strays]
    if cleaned and isinstance(source, FrameSource):
        source = FrameSource(pd.DataFrame({**source.data, **cleaned}, copy=False))
    return source, notes


def _require_exact(source: Source, role: ColumnRole, in_model: set[Hashable]) -> None:
    """Of a predictor. A flag that is in the model itself is an ordinary column."""
    column, doubt = role.column, role.doubt
    if column.has_ranges and not column.is_classes:
        raise DataError(
            f"the predictor {column.title!r} has cells such as <0.5, which are no values"
        )
    if doubt and doubt.is_on_censoring and doubt.about.label not in in_model:
        why = doubt.why
    else:
        flags = [role.links[name].companion for name in role.links if name in CENSORING]
        flags = [flag for flag in flags if flag.label not in in_model]
        if not (flags and tallies.rows_by_kind(Sample(source, role.binding()), 1)[0].any()):
            return
        why = f"{flags[0].title!r} says that some of its values are not"
    raise DataError(
        f"the predictor {column.title!r} must be exact, but {why}; to take its cells at face "
        f"value, use {wording.as_is_option(column.title, in_python=False)}"
    )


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
