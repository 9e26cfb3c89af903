"""Where the charts go, and the folded rows at the foot of the sheet that they draw from."""

from collections.abc import Sequence
from typing import Literal

from mlepipe.report.findings import Finding
from mlepipe.report.sheet.details import add_heading
from mlepipe.xlsx.draft import Cell, Chart, Draft, Series, Value, storable
from mlepipe.xlsx.looks import Look

MAX_CHARTS = 30
ACROSS = 3
HEIGHT = 230.0  # points
_GAP = 1.0  # character widths
_MAX_TITLE = 90

Columns = dict[str, Sequence[Value]]
Slots = list[tuple[Finding, int]]  # each with its row


def reserve_charts(draft: Draft, findings: Sequence[Finding]) -> Slots:
    drawable = [f for f in findings if (f.line and f.line.points) or f.report.histogram]
    if not drawable:
        return []
    add_heading(draft, "Charts", "The data in blue, and what the fit expects in orange.")
    if len(drawable) > MAX_CHARTS:
        text = f"Only {MAX_CHARTS} of {len(drawable):,} charts are drawn; --range chooses others."
        draft.add(Cell(text, Look.ALERT, len(draft.widths)))
        drawable = sorted(drawable, key=_dispensability)[:MAX_CHARTS]
    rows = [draft.add(height=HEIGHT) for _ in range(0, len(drawable), ACROSS)]
    return [(finding, rows[index // ACROSS]) for index, finding in enumerate(drawable)]


def _dispensability(finding: Finding) -> tuple[bool, bool]:
    """Lines were asked for by name, and the shares of labels say the least."""
    return finding.line is None, not finding.report.quantiles


def add_charts(draft: Draft, slots: Slots) -> None:
    if slots:
        add_heading(draft, "Chart data", "Folded away. The + in the margin shows it.")
    width = sum(draft.widths) / ACROSS
    for index, (finding, row) in enumerate(slots):
        left = index % ACROSS * width
        draw = _scatter if finding.line else _histogram
        draft.charts.append(draw(draft, finding, row, (left, left + width - _GAP)))


def _histogram(draft: Draft, finding: Finding, row: int, edges: tuple[float, float]) -> Chart:
    histogram = finding.report.histogram
    assert histogram is not None
    columns: Columns = {
        "Bar": histogram.labels,
        "Observed": histogram.observed,
        "Fitted": histogram.expected,
    }
    labels, observed, fitted = _add_columns(draft, finding.label, columns)
    title = _title(finding.label, f": {finding.report.family}")
    kind: Literal["histogram", "levels"] = "histogram" if finding.report.quantiles else "levels"
    return Chart(kind, title, ("", "Count"), (labels, observed), (labels, fitted), row, edges)


def _scatter(draft: Draft, finding: Finding, row: int, edges: tuple[float, float]) -> Chart:
    line, report = finding.line, finding.report
    assert line is not None
    xs, ys = zip(*line.points, strict=True)
    x, y = _add_columns(draft, finding.label, {"x": xs, "Observed": ys})
    intercept, slope = list(report.params.values())[:2]
    ends = [min(xs), max(xs)]
    on_line: Columns = {"x": ends, "Fitted": [intercept + slope * end for end in ends]}
    end_x, end_y = _add_columns(draft, finding.label, on_line)
    shown = f" ({len(xs):,} of {report.n:,} points)" if len(xs) < report.n else ""
    axes = _title(line.x_name), _title(finding.column)
    return Chart("scatter", _title(finding.label, shown), axes, (x, y), (end_x, end_y), row, edges)


def _add_columns(draft: Draft, label: str, columns: Columns) -> list[Series]:
    """The series stand from column B on, beside the label."""
    header = [Cell(title, Look.SUBHEADER) for title in (label, *columns)]
    top = draft.add(*header, folded=True) + 1
    series = [
        Series(name, column, top, [storable(value) for value in values])
        for column, (name, values) in enumerate(columns.items(), 1)
    ]
    draft.add_folded(series)
    return series


def _title(name: str, ending: str = "") -> str:
    text = " ".join(str(storable(name) or "").split())
    return (text if len(text) <= _MAX_TITLE else text[:_MAX_TITLE] + "…") + ending
