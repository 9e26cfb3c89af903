"""Straight lines between two columns, as reports that the sheet can show."""

from collections.abc import Hashable, Iterator

import numpy as np

from mlepipe.errors import MleError
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.fitting import estimate
from mlepipe.estimation.regression.calls import plain_model
from mlepipe.estimation.regression.model import Regression
from mlepipe.jobs.coefficients import MAX_POINTS, add_coefficients
from mlepipe.records import ColumnReport, Path
from mlepipe.report.findings import Line, brief
from mlepipe.results import tables
from mlepipe.results.regression.points import Points, X, Y
from mlepipe.sources.base import Kind, Source


def fit_lines(source: Source, x: str, y: str, by: Hashable) -> Iterator[tuple[ColumnReport, Line]]:
    """One line, or one for each group."""
    try:
        for name in (x, y):
            if source.kind(name) not in (Kind.NUMBERS, Kind.FLAGS):
                raise MleError(f"a line needs numbers, and {name!r} holds text or dates")
        rows = source if by is None else source.grouped([by])
        estimates = estimate(model := plain_model(rows, x, y, "linear"))
    except MleError as error:
        yield _report(x, y, error), Line(x)
        return
    keys = tables.keys_of(model.sample, model.n + model.missing)
    reports = {group: _report(x, y, model.errors.get(group)) for group in keys}
    lines = {group: Line(x) for group in keys}
    if fitted := {group: reports[group] for group in keys if model.ok[group]}:
        with np.errstate(all="ignore"):
            _describe(estimates, fitted, lines)
    for group, report in reports.items():
        report.n, report.n_missing = int(model.n[group]), int(model.missing[group])
        report.group = keys[group]
        yield report, lines[group]


def _report(x: str, y: str, error: Exception | None) -> ColumnReport:
    report = ColumnReport(y, "fitted", family="linear", treated_as="a straight line")
    if error is not None:
        report.status, report.reason = "failed", str(error)
    report.why = f"asked for, against {x}"
    return report


def _describe(
    estimates: Estimates[Regression], reports: dict[int, ColumnReport], lines: dict[int, Line]
) -> None:
    add_coefficients(estimates, reports, lines)
    points = estimates.model.sample[Points(estimates.model, MAX_POINTS)]
    for group, report in reports.items():
        line, (x, y) = lines[group], points[group][[X, Y]]
        line.points = sorted(zip(x.tolist(), y.tolist(), strict=True))
        intercept, slope, _ = report.params.values()
        ends = [float(x.min()), float(x.max())]
        line.curve = Path(ends, [intercept + slope * end for end in ends])
        line.y_name = str(report.column)
        _put_in_words(report, line)


def _put_in_words(report: ColumnReport, line: Line) -> None:
    x, y = line.x_name, report.column
    intercept, slope, _ = report.params.values()
    report.sentence = (
        f"{y} {'falls' if slope < 0 else 'rises'} by {brief(abs(slope))} for each unit of {x}, "
        f"from {brief(intercept)} at zero. "
        f"A typical value lies {brief(line.resid_sd)} off the line."
    )
    report.formulas = {f"{y} for the {x} in A1": f"={intercept:.15G}{slope:+.15G}*A1"}
