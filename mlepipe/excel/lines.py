"""Straight lines between two columns, as reports that the sheet can show."""

import math
from collections.abc import Hashable, Iterator, Mapping

import numpy as np
import pandas as pd

from mlepipe.errors import MleError
from mlepipe.excel.findings import Line, brief
from mlepipe.selection.records import ColumnReport

MAX_POINTS = 500


def fit_lines(
    frame: pd.DataFrame, x: Hashable, y: Hashable, by: Hashable, names: Mapping[Hashable, str]
) -> Iterator[tuple[ColumnReport, Line]]:
    """One line, or one for each group."""
    x_name, y_name = names[x], names[y]
    pair = pd.DataFrame({x_name: frame[x], y_name: frame[y]})
    groups = [(None, pair)] if by is None else pair.groupby(frame[by], dropna=False, observed=True)
    for group, rows in groups:
        report, line = _fit_line(rows, x_name, y_name)
        report.group = group
        yield report, line


def _fit_line(rows: pd.DataFrame, x: str, y: str) -> tuple[ColumnReport, Line]:
    report = ColumnReport(y, "failed", family="linear", treated_as="a straight line")
    report.why = f"asked for, against {x}"
    try:
        for name in (x, y):
            if rows[name].dtype.kind not in "iufb":
                raise MleError(f"a line needs numbers, and {name!r} holds text or dates")
        fit = rows.mle.linear(x, y)
    except MleError as error:
        report.reason = str(error)
        return report, Line(x)
    intercept, slope = map(float, fit.coef)
    report.status, report.n, report.n_missing = "fitted", int(fit.n), int(fit.n_missing)
    report.params, report.se = fit.params.to_dict(), fit.se.to_dict()
    report.intervals = {term: (low, high) for term, low, high in fit.conf_int().itertuples()}
    report.loglik, report.aic, report.bic = fit.loglik, fit.aic, fit.bic
    report.notes = list(fit.notes)
    report.sentence = (
        f"{y} {'falls' if slope < 0 else 'rises'} by {brief(abs(slope))} for each unit of {x}, "
        f"from {brief(intercept)} at zero. A typical value lies {brief(fit.resid_sd)} off the line."
    )
    if math.isfinite(fit.r2):
        report.verdict = f"explains {fit.r2:.1%} of the variance"
    report.formulas = {f"{y} for the {x} in A1": f"={intercept:.15G}{slope:+.15G}*A1"}
    points = rows[[x, y]].dropna().to_numpy(float)
    report.mean = float(points[:, 1].mean())
    return report, Line(x, fit.r2, fit.resid_sd, fit.pvalues.to_dict(), _spread(points))


def _spread(points: np.ndarray) -> list[tuple[float, float]]:
    """Evenly spaced in the order of x, so that both ends are among them."""
    order = np.argsort(points[:, 0], kind="stable")
    picks = np.linspace(0, len(order) - 1, min(len(order), MAX_POINTS)).round().astype(int)
    return [(x, y) for x, y in points[order[picks]].tolist()]
