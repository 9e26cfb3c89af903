"""A fitted regression as reports that the sheet can show."""

import math
from collections.abc import Mapping, Sequence
from copy import deepcopy

import numpy as np

from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.regression.model import Regression
from mlepipe.records import ColumnReport, Path
from mlepipe.report.digits import PLAIN, Estimate
from mlepipe.report.findings import Line
from mlepipe.report.sheet.pictures import MAX_DRAWN
from mlepipe.results.parts import ModelPart
from mlepipe.results.regression.curves import curve_of, fitted_at
from mlepipe.results.regression.points import axis_of, points_of
from mlepipe.results.regression.prediction import mean_at
from mlepipe.selection.reports import add_estimates, add_intervals
from mlepipe.selection.roles.tallies import rows_by_kind
from mlepipe.sources.base import Kind
from mlepipe.statistics.design import Term
from mlepipe.statistics.expressions import Variable
from mlepipe.tables.durations import DAY

MAX_POINTS = 500
_CURVE_POINTS = 60
_MOST_IN_WORDS = 4
_DAY_ZERO = 25_569  # a spreadsheet's number for 1970-01-01


def _add_coefficients(
    estimates: Estimates[Regression], reports: Mapping[int, ColumnReport], lines: Mapping[int, Line]
) -> None:
    """For the groups that have a fit, by position."""
    model = estimates.model
    add_estimates(estimates, reports)
    add_intervals(estimates, reports)
    coef, errors, extra = (
        *(each[: model.n_coef] for each in (model.params, estimates.se)),
        model.extra_columns(),
    )
    p_values = 2 * model.tail_area(np.abs(coef / np.where(errors > 0, errors, np.nan)))
    means = np.full(len(model.n), np.nan)
    if model.sample.kind is not Kind.LABELS and model.design.transform is None:
        means = rows_by_kind(model.sample, len(model.n))[1]
    for group, report in reports.items():
        line, report.mean = lines[group], float(means[group])
        line.p_values = dict(zip(model.names, p_values[:, group].tolist(), strict=False))
        if extra:
            line.r2, line.resid_sd = float(extra["r2"][group]), float(extra["resid_sd"][group])
        if math.isfinite(line.r2) and model.intercept:
            report.verdict = f"explains {line.r2:.1%} of the variance"


def describe(parts: Sequence[ModelPart], blank: Line) -> dict[int, tuple[ColumnReport, Line]]:
    """By the parts' rows."""
    found = {}
    for estimates, groups, rows, *_ in parts:
        model, reports, lines = estimates.model, {}, {}
        for group, row in zip(groups.tolist(), rows.tolist(), strict=True):
            report = ColumnReport(model.sample.name, "fitted", family=model.name)
            report.n, report.n_missing = int(estimates.n[group]), int(estimates.missing[group])
            found[row] = report, deepcopy(blank)
            if estimates.ok[group]:
                reports[group], lines[group] = found[row]
            else:
                report.status, report.reason = "failed", str(estimates.errors[group])
        with np.errstate(all="ignore"):
            if reports:
                _add_coefficients(estimates, reports, lines)
            for group, row in zip(groups.tolist(), rows.tolist(), strict=True):
                if group in reports:
                    _put_in_words(model, *found[row])
                if group in reports and row < MAX_DRAWN:
                    own = estimates.of_group(group).model
                    _add_picture(own, lines[group])
                    reports[group].formulas = _formulas(own)
    return found


def _add_picture(model: Regression, line: Line) -> None:
    """Along the only predictor if that is a number; else against the fitted values."""
    points = points_of(model, MAX_POINTS)
    line.y_name, exposure = str(model.sample.name), model.sample.binding.exposure
    if axis_of(model) == ():
        x, y = points.x, np.divide(points.y, points.exposure)
        curve = curve_of(model, points, _CURVE_POINTS)
        along, fitted = curve.x, curve.typical
        line.x_name, line.curve_name = str(model.terms.columns[0]), f"Fitted {curve.what}"
        line.y_name += "" if exposure is None else f" per {exposure}"
        if model.terms.kinds[0] is Kind.DATES:
            x, along, line.has_dates = x / DAY + _DAY_ZERO, along / DAY + _DAY_ZERO, True
    else:
        x, y = fitted_at(model, points), points.y
        along = fitted = np.array([x.min(), x.max()])
        line.x_name, line.curve_name = f"fitted {model.sample.name}", "Equal to the fit"
    if np.isfinite([along, fitted]).all():
        is_censored = points.is_censored
        line.points, line.censored = (
            sorted(zip(x[rows].tolist(), y[rows].tolist(), strict=True))
            for rows in (~is_censored, is_censored)
        )
        line.curve = Path(along.tolist(), fitted.tolist())


def _put_in_words(model: Regression, report: ColumnReport, line: Line) -> None:
    terms = list(zip(model.terms.each, model.names[model.intercept :], strict=False))
    clear = [pair for pair in terms if line.p_values[pair[1]] < 0.05]
    if terms and not report.verdict:
        report.verdict = f"{len(clear)} of {len(terms)} terms with p < 0.05"
    columns = [variable for term, _ in terms for variable in _own_variables(model, term)]
    if not model.intercept or len(set(columns)) < len(columns):
        report.sentence = "Its terms act together, so read the coefficients below as a whole."
        return
    shown = sorted(clear or terms, key=lambda pair: line.p_values[pair[1]])[:_MOST_IN_WORDS]
    clauses = [_effect(model, report, *pair) for pair in terms if pair in shown]
    if clauses:
        alone = "Other terms being equal, " if len(model.terms.columns) > 1 else "On average, "
        report.sentence = alone + "; ".join(clauses) + "."


def _own_variables(model: Regression, term: Term) -> list[Variable]:
    """The levels of one factor count once."""
    is_further_level = len(term.parts) == 1 and term.parts[0][1] > 1
    return [] if is_further_level else model.design.variables(term) * len(term.parts)


def _effect(model: Regression, report: ColumnReport, term: Term, name: str) -> str:
    figures = np.array([report.params[name], *report.intervals[name]])
    factor = model.design.factors[term.parts[0][0]]
    kind = (
        model.terms.kinds[factor.expression.position]
        if isinstance(factor.expression, Variable)
        else None
    )
    cause = name if factor.levels or kind is Kind.FLAGS else f"one more in {name}"
    if kind in (Kind.DATES, Kind.DURATIONS):
        cause, figures = f"each further day in {name}", figures * DAY
    unit = "%" * bool(model.link.ratio)
    change = Estimate(*(100 * np.expm1(figures) if unit else figures).tolist())
    value, lower, upper = (f"{'+' * (x > 0)}{PLAIN.text(x, change)}{unit}" for x in change)
    what = f"the odds of {report.column}" if model.link.ratio == "odds ratio" else report.column
    return f"{cause} changes {what} by {value} ({lower} to {upper})"


def _formulas(model: Regression) -> dict[str, str]:
    """Only for one term that is a number as it stands."""
    factors = model.design.factors
    is_plain = len(model.terms.each) == 1 and factors[0].expression == Variable(0)
    if not (is_plain and axis_of(model) == () and model.terms.kinds[0] is Kind.NUMBERS):
        return {}
    *intercept, slope = model.params[: model.n_coef, 0].tolist()
    base, eta = float(mean_at(model, np.zeros(1))[0]), f"{sum(intercept):.15G}{slope:+.15G}*A1"
    if not math.isfinite(base):
        return {}
    if model.link.ratio == "odds ratio":
        text = f"{2 * base:.15G}/(1+EXP(-({eta})))"
    elif model.link.ratio:
        text = f"{base:.15G}*EXP({eta})".removeprefix("1*")
    else:
        text = eta + f"{base:+.15G}" * bool(base)
    per = "" if (size := model.sample.binding.exposure) is None else f" per {size}"
    return {f"Mean {model.sample.name}{per} for the {factors[0].label} in A1": f"={text}"}
