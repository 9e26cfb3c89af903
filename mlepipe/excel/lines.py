"""Straight lines between two columns, as reports that the sheet can show."""

import math
import zlib
from collections.abc import Hashable, Iterator
from dataclasses import dataclass

import numpy as np

from mlepipe.errors import MleError
from mlepipe.excel.findings import Line, brief
from mlepipe.fitting import fit_model
from mlepipe.regression import Linear, sample_for
from mlepipe.results import tables
from mlepipe.results.fit import DEFAULT_LEVEL
from mlepipe.selection.records import ColumnReport
from mlepipe.sources.base import Kind, Source
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block
from mlepipe.statistics.moments import MOMENTS

MAX_POINTS = 500


def fit_lines(source: Source, x: str, y: str, by: Hashable) -> Iterator[tuple[ColumnReport, Line]]:
    """One line, or one for each group."""
    try:
        for name in (x, y):
            if source.kind(name) not in (Kind.NUMBERS, Kind.FLAGS):
                raise MleError(f"a line needs numbers, and {name!r} holds text or dates")
        rows = source if by is None else source.grouped([by])
        model = fit_model(Linear(sample_for(rows, x, y)))
    except MleError as error:
        yield _report(x, y, error), Line(x)
        return
    keys: dict[int, Hashable] = {0: None}
    if by is not None:
        positions, index = tables.groups_of(model.sample, model.n + model.missing)
        keys = dict(zip(positions.tolist(), index.tolist(), strict=True))
    with np.errstate(all="ignore"):
        fitted = dict(_fitted_lines(model, x, y)) if model.ok.any() else {}
    for group, key in keys.items():
        if group in model.errors:
            report, line = _report(x, y, model.errors[group]), Line(x)
        else:
            report, line = fitted[group]
        report.n, report.n_missing = int(model.n[group]), int(model.missing[group])
        report.group = key
        yield report, line


def _report(x: str, y: str, error: Exception | None = None) -> ColumnReport:
    report = ColumnReport(y, "fitted", family="linear", treated_as="a straight line")
    if error is not None:
        report.status, report.reason = "failed", str(error)
    report.why = f"asked for, against {x}"
    return report


def _fitted_lines(model: Linear, x: str, y: str) -> Iterator[tuple[int, tuple[ColumnReport, Line]]]:
    """The report of each group that has a fit, by its position."""
    errors, figures = model.standard_errors(), tables.criteria(model)
    lower, upper = model.intervals(DEFAULT_LEVEL)
    extra, means, points = model.extra_columns(), model.sample[MOMENTS].mean, _chart_points(model)
    t_values = model.params[:2] / np.where(errors[:2] > 0, errors[:2], np.nan)
    p_values = 2 * model.tail_area(np.abs(t_values))
    remarks = [(np.broadcast_to(mask, model.n.shape), text) for mask, text in model.remarks()]

    def named(values: np.ndarray) -> dict[str, float]:
        return dict(zip(model.names, values.tolist(), strict=False))

    for group in np.flatnonzero(model.ok).tolist():
        report = _report(x, y)
        report.mean = float(means[group])
        report.params, report.se = named(model.params[:, group]), named(errors[:, group])
        bounds = zip(lower[:, group].tolist(), upper[:, group].tolist(), strict=True)
        report.intervals = dict(zip(model.names, bounds, strict=True))
        report.loglik, report.aic, report.bic = (float(v[group]) for v in figures.values())
        report.notes = [*model.sample.notes, *(text for mask, text in remarks if mask[group])]
        r2, resid_sd = float(extra["r2"][group]), float(extra["resid_sd"][group])
        line = Line(x, r2, resid_sd, named(p_values[:, group]), _spread(points[group]))
        _put_in_words(report, line)
        yield group, (report, line)


def _put_in_words(report: ColumnReport, line: Line) -> None:
    x, y = line.x_name, report.column
    intercept, slope, _ = report.params.values()
    report.sentence = (
        f"{y} {'falls' if slope < 0 else 'rises'} by {brief(abs(slope))} for each unit of {x}, "
        f"from {brief(intercept)} at zero. "
        f"A typical value lies {brief(line.resid_sd)} off the line."
    )
    if math.isfinite(line.r2):
        report.verdict = f"explains {line.r2:.1%} of the variance"
    report.formulas = {f"{y} for the {x} in A1": f"={intercept:.15G}{slope:+.15G}*A1"}


@dataclass(frozen=True, eq=False)
class _Drawn(Statistic):
    """(x, y, group) of the complete rows, each drawn with its group's chance."""

    chances: np.ndarray
    __hash__ = None  # type: ignore[assignment]

    def reduce(self, block: Block) -> np.ndarray:
        rows = block.counted()
        points = np.column_stack([rows.predictors[0].values, rows.x, rows.groups]).astype(float)
        # Seeded by the values, so that runs agree and batches do not.
        lots = np.random.default_rng(zlib.crc32(points.tobytes())).random(len(points))
        return np.asarray(points[lots < self.chances[rows.groups]])

    def merge(self, earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
        return np.vstack([earlier, later])

    def widen(self, state: np.ndarray, n_groups: int) -> np.ndarray:
        return state


def _chart_points(model: Linear) -> list[np.ndarray]:
    """The (x, y) of each group: all if they are in memory, else more than a chart shows."""
    wanted = model.n if model.sample.source.in_memory else 2 * MAX_POINTS
    points = model.sample[_Drawn(np.where(model.ok, wanted / model.n, 0))]
    points = points[np.argsort(points[:, 2], kind="stable")]
    return np.split(points[:, :2], np.searchsorted(points[:, 2], np.arange(1, len(model.n))))


def _spread(points: np.ndarray) -> list[tuple[float, float]]:
    """Evenly spaced in the order of x, so that both ends are among them."""
    order = np.argsort(points[:, 0], kind="stable")
    picks = np.linspace(0, len(order) - 1, min(len(order), MAX_POINTS)).round().astype(int)
    return [(x, y) for x, y in points[order[picks]].tolist()]
