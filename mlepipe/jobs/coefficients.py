"""A fitted regression as reports that the sheet can show."""

import math
from collections.abc import Mapping
from copy import deepcopy

import numpy as np

from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.regression.model import Regression
from mlepipe.records import ColumnReport, Path
from mlepipe.report.digits import PLAIN, Estimate
from mlepipe.report.findings import Line
from mlepipe.report.sheet.pictures import MAX_DRAWN
from mlepipe.results.regression.curves import curve_of, fitted_at
from mlepipe.results.regression.points import axis_of, points_of
from mlepipe.results.regression.prediction import mean_at
from mlepipe.selection.regression_choice import Tried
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


def describe(best: Tried, blank: ColumnReport, blank_line: Line) -> list[tuple[ColumnReport, Line]]:
    """A copy of the blanks for each group, filled in."""
    found = [(deepcopy(blank), deepcopy(blank_line)) for _ in best.keys]
    for estimates, groups, rows, *_ in best.parts:
        model, fitted = estimates.model, {}
        for group, row in zip(groups.tolist(), rows.tolist(), strict=True):
            report = found[row][0]
            report.column, report.family = model.sample.name, model.name
            report.group = best.keys[row]
            report.n, report.n_missing = int(estimates.n[group]), int(estimates.missing[group])
            if estimates.ok[group]:
                fitted[group] = row
            else:
                report.status, report.reason = "failed", str(estimates.errors[group])
        if fitted:
            _add_coefficients(estimates, {group: found[row] for group, row in fitted.items()})
        for group in (group for group, row in fitted.items() if row < MAX_DRAWN):
            (report, line), own = found[fitted[group]], estimates.of_group(group).model
            _add_picture(own, line)
            report.formulas = _formulas(own)
    return found


def _add_coefficients(
    estimates: Estimates[Regression], fitted: Mapping[int, tuple[ColumnReport, Line]]
) -> None:
    model, reports = estimates.model, {group: report for group, (report, _) in fitted.items()}
    add_estimates(estimates, reports)
    add_intervals(estimates, reports)
    coef, errors = model.params[: model.n_coef], estimates.se[: model.n_coef]
    p_values = 2 * model.tail_area(np.abs(coef / np.where(errors > 0, errors, np.nan)))
    extra, means = model.extra_columns(), np.full(len(model.n), np.nan)
    if model.sample.kind is not Kind.LABELS and model.design.transform is None:
        means = rows_by_kind(model.sample, len(model.n))[1]
    for group, (report, line) in fitted.items():
        report.mean = float(means[group])
        line.p_values = dict(zip(model.names, p_values[:, group].tolist(), strict=False))
        if extra:
            line.r2, line.resid_sd = float(extra["r2"][group]), float(extra["resid_sd"][group])
        if math.isfinite(line.r2) and model.intercept:
            report.verdict = f"explains {line.r2:.1%} of the variance"
        _put_in_words(model, report, line)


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
        line.points, line.censored = (
            sorted(zip(x[rows].tolist(), y[rows].tolist(), strict=True))
            for rows in (~points.is_censored, points.is_censored)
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
    given = factor.expression
    kind = model.terms.kinds[given.position] if isinstance(given, Variable) else None
    cause = name if factor.levels or kind is Kind.FLAGS else f"one more in {name}"
    if kind in (Kind.DATES, Kind.DURATIONS):
        cause, figures = f"each further day in {name}", figures * DAY
    unit = "%" if model.link.ratio else " s" if model.sample.unit else ""
    change = Estimate(*(100 * np.expm1(figures) if model.link.ratio else figures).tolist())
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
    per += f", in {model.sample.unit}," if model.sample.unit else ""
    return {f"Mean {model.sample.name}{per} for the {factors[0].label} in A1": f"={text}"}
