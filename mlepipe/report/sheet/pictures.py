"""Which charts are drawn, and where they go."""

from collections.abc import Callable, Sequence
from functools import partial

from mlepipe.report.findings import Finding
from mlepipe.report.sheet import charts
from mlepipe.report.sheet.layout import add_alert, add_heading
from mlepipe.xlsx.draft import Chart, Draft

MAX_DRAWN = 30  # results, each with up to three charts
HEIGHT = 250.0  # points: two rows to a page
_GAP = 1.0  # character widths

Drawing = Callable[[Draft], Chart]
Slots = list[tuple[Drawing, int, tuple[float, float]]]  # each with its row and its edges


def reserve_charts(draft: Draft, findings: Sequence[Finding]) -> Slots:
    drawable = [f for f in findings if (f.line and f.line.curve) or f.report.pictures]
    drawn = sorted(drawable, key=_dispensability)[:MAX_DRAWN]
    rows: list[Sequence[Drawing]] = []
    singles: list[Drawing] = []
    lines = [partial(charts.line_chart, finding=f) for f in drawn if f.line]
    rows += [lines[at : at + 2] for at in range(0, len(lines), 2)]
    for finding in (f for f in drawn if not f.line):
        if _has_overlay(finding):
            rows.append([partial(charts.overlay_chart, finding=finding)])
        own = _drawings(finding)
        if len(own) == 2:
            rows.append(own)
        else:
            singles += own
    rows += [singles[at : at + 2] for at in range(0, len(singles), 2)]
    slots, full = [], sum(draft.widths)
    if rows:
        draft.add(height=10)
    for row in rows:
        number, width = draft.add(height=HEIGHT), full / len(row)
        for place, drawing in enumerate(row):
            edges = place * width + _GAP * place, (place + 1) * width
            slots.append((drawing, number, edges))
    if len(drawable) > MAX_DRAWN:
        text = f"Only {MAX_DRAWN} of {len(drawable):,} results are drawn; --range chooses others."
        add_alert(draft, text)
    return slots


def _has_overlay(finding: Finding) -> bool:
    comparison = finding.report.comparison
    return comparison is not None and any(member.curve for member in comparison.members)


def _drawings(finding: Finding) -> list[Drawing]:
    assert finding.report.pictures is not None
    pictures = finding.report.pictures()
    return [partial(charts.picture_chart, finding=finding, picture=each) for each in pictures]


def _dispensability(finding: Finding) -> tuple[bool, bool]:
    """Lines and comparisons were asked for, and the shares of labels say the least."""
    report = finding.report
    return not (finding.line or report.comparison), not (finding.line or report.answers)


def add_charts(draft: Draft, slots: Slots) -> None:
    if slots:
        add_heading(draft, "Chart data", "Folded away. The + in the margin shows it.")
    for drawing, row, edges in slots:
        draft.charts.append(drawing(draft)._replace(row=row, columns=edges))
