"""`--regress` and `--linear`: the response is read as it is for its own fit."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np
import pandas as pd

from mlepipe.errors import DataError, MleError
from mlepipe.estimation.regression.formulas import Formula, additive, parse
from mlepipe.jobs.coefficients import describe
from mlepipe.jobs.options import RegressionRequest
from mlepipe.records import ColumnReport
from mlepipe.report.findings import Line
from mlepipe.selection import kinds
from mlepipe.selection.candidates import Contender
from mlepipe.selection.regression_choice import best_regression, is_number, regression_contenders
from mlepipe.selection.roles import tallies, wording
from mlepipe.selection.roles.evidence import CENSORING, TRIALS
from mlepipe.selection.roles.resolving import ColumnRole
from mlepipe.selection.strays import codes_in, without_strays
from mlepipe.selection.survey import Survey, bound_sample
from mlepipe.sources.base import Binding, Source
from mlepipe.sources.frame import FrameSource
from mlepipe.sources.sample import Sample

_LINE = "linear"  # the normal family, under the name of its method


def fit_regressions(survey: Survey, model: RegressionRequest) -> list[tuple[ColumnReport, Line]]:
    """One, or one for each group."""
    response = model.columns[0]
    if model.formula:
        why = "asked for" + ", with its family" * (response in survey.said.families)
        report = ColumnReport(response, "fitted", treated_as="a regression", why=why)
        line = Line("", model.formula)
    else:
        why, line = f"asked for, against {model.columns[1]}", Line(model.columns[1])
        report = ColumnReport(
            response, "fitted", treated_as="a straight line", why=why, family=_LINE
        )
    try:
        with np.errstate(all="ignore"):
            return _fitted(survey, model, report, line)
    except (MleError, KeyError) as error:
        return [(replace(report, status="failed", reason=str(error.args[0])), line)]


def _fitted(
    survey: Survey, model: RegressionRequest, blank: ColumnReport, line: Line
) -> list[tuple[ColumnReport, Line]]:
    source, role = survey.source, _response_role(survey, model)
    sample, notes = bound_sample(source, role)
    if model.formula:
        sample, diagnosis = kinds.examine(sample, role.is_as_is)
        unnamed = [label for label in source.columns if not isinstance(label, str)]
        formula = parse(model.formula, source, [*sample.binding.columns, survey.by, *unnamed])
        forced = survey.said.families.get(role.column.label, "auto")
        contenders = regression_contenders(forced, role, sample.rows, diagnosis.of(0), formula)
    else:
        for each in (bound_sample(source, survey.roles[line.x_name])[0], sample):
            if not is_number(each):
                raise DataError(f"a line needs numbers, and {each.name!r} holds text or dates")
        sample = sample if role.is_as_is else without_strays(sample, [codes_in])
        formula, contenders = additive(source, line.x_name, sample.name), [Contender(_LINE)]
    source, on_predictors = _checked_predictors(survey, formula)
    rows = source if survey.by is None else source.grouped([survey.by])
    best, candidates = best_regression(contenders, rows, formula, sample.binding)
    blank = replace(blank, notes=[*_understood(role), *notes, *on_predictors])
    found = describe(best, blank, line)
    found[0][0].candidates = candidates
    return found


def _response_role(survey: Survey, model: RegressionRequest) -> ColumnRole:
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
    flags = [link.companion for name, link in role.links.items() if name in CENSORING]
    flags = [flag for flag in flags if flag.label not in in_model]
    if column.has_ranges and not column.is_classes:
        raise DataError(
            f"the predictor {column.title!r} has cells such as <0.5, which are no values"
        )
    if doubt and doubt.is_on_censoring and doubt.about.label not in in_model:
        why = doubt.why
    elif flags and tallies.rows_by_kind(Sample(source, role.binding()), 1)[0].any():
        why = f"{flags[0].title!r} says that some of its values are not"
    else:
        return
    raise DataError(
        f"the predictor {column.title!r} must be exact, but {why}; to take its cells at face "
        f"value, use {wording.as_is_option(column.title, in_python=False)}"
    )
