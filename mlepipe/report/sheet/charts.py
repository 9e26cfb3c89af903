"""Each kind of chart, with the folded rows that it draws from."""

from collections.abc import Mapping, Sequence
from itertools import cycle

from mlepipe.records import ColumnReport, Cumulative, Histogram, PaperPlot, Path, Picture
from mlepipe.report.findings import Finding, key_text
from mlepipe.report.sheet.axes import SHARES, axis_around
from mlepipe.tables.durations import MINUTES
from mlepipe.xlsx.draft import Axis, Cell, Chart, Draft, Series, Style, Trace, storable
from mlepipe.xlsx.looks import BLUE, DEEP_BLUE, GRID, ORANGE, PALE_ORANGE, Look

_MAX_TITLE, _MAX_NAME = 60, 30
_MOST_WITH_POINTS = 4  # groups in an overlay
_OTHERS, _DARK_GREY = "B4BCC8", "666666"
_FEW_POINTS = 100
_COLOURS = (
    *(DEEP_BLUE, ORANGE, "2E8B57", "B0306A", "7A5CC0", "8C6D1F"),
    *("17A2B8", "D62728", "6B8E23", "444444", "E0A800", "E377C2"),
)


def picture_chart(draft: Draft, finding: Finding, picture: Picture) -> Chart:
    if isinstance(picture, Histogram):
        return _histogram(draft, finding, picture)
    if isinstance(picture, PaperPlot):
        return _paper(draft, finding, picture)
    report = finding.report
    seen, fitted = _oriented(report, _staircase(picture)), _oriented(report, picture.fitted)
    series = _add_paths(draft, finding.label, {"Observed": seen, "Fitted": fitted})
    traces = [
        Trace("Observed", *series[0], "line" if picture.is_stepped else "large dots", DEEP_BLUE),
        Trace(f"Fitted {report.family}", *series[1], "line", ORANGE),
    ]
    title = _title(finding.label, f": {_share_words(report)} {picture.condition}".rstrip())
    return Chart(title, (axis_around(fitted.x, _unit(report)[0], picture.is_log), SHARES), traces)


def overlay_chart(draft: Draft, finding: Finding) -> Chart:
    """If a few groups stand apart from many, they alone have a colour and a name."""
    report = finding.report
    assert report.comparison is not None
    members = [(member, member.curve) for member in report.comparison.members if member.curve]
    is_crowd = len(members) > _MOST_WITH_POINTS and any(member.differs for member, _ in members)
    traces, every, colours, others = [], list[float](), cycle(_COLOURS), "the others"
    for member, curve in sorted(members, key=lambda pair: is_crowd and pair[0].differs):
        paths = {"Fitted": _oriented(report, curve.fitted)}
        if len(members) <= _MOST_WITH_POINTS:
            paths["Observed"] = _oriented(report, _staircase(curve))
        fitted, *seen = _add_paths(draft, finding.label, paths)
        every += paths["Fitted"].x
        if is_crowd and not member.differs:
            traces.append(Trace(others, *fitted, "thin line", _OTHERS))
            others = ""
            continue
        name, colour = _title(key_text(member.key), most=_MAX_NAME), next(colours)
        traces.append(Trace(name, *fitted, "line", colour))
        traces += [
            Trace("", *each, "thin line" if curve.is_stepped else "dots", colour) for each in seen
        ]
    total = len(report.comparison.members)
    shown = f", {len(members)} of {total:,} {finding.members}" * (len(members) < total)
    is_log = any(curve.is_log for _, curve in members) and min(every) > 0
    axes = axis_around(every, _unit(report)[0], is_log), SHARES
    return Chart(_title(finding.label, f": {_share_words(report)}{shown}"), axes, traces)


def line_chart(draft: Draft, finding: Finding) -> Chart:
    line, report = finding.line, finding.report
    assert line is not None and line.curve is not None
    rows = {"Observed": line.points, "Censored": line.censored}
    paths = {name: Path(*zip(*each, strict=True)) for name, each in rows.items() if each}
    *seen, fitted = _add_paths(draft, finding.label, paths | {"Fitted": line.curve})
    count = len(line.points) + len(line.censored)
    colours = {"Observed": BLUE, "Censored": _DARK_GREY}
    traces = [
        Trace(name, *each, "dots", colours[name]) for name, each in zip(paths, seen, strict=True)
    ]
    traces.append(Trace(line.curve_name, *fitted, "line", ORANGE))
    if count > _FEW_POINTS:  # Excel draws the last series on top, and LibreOffice the first
        traces.insert(0, traces[-1]._replace(name=""))
    across = axis_around(line.curve.x, _title(line.x_name))
    up = axis_around(
        [y for path in (*paths.values(), line.curve) for y in path.y], _title(line.y_name)
    )
    shown = f" ({count:,} of {report.n:,} points)" if count < report.n else ""
    axes = across._replace(number="yyyy-mm-dd") if line.has_dates else across, up
    return Chart(_title(finding.label, shown), axes, traces)


def _histogram(draft: Draft, finding: Finding, bars: Histogram) -> Chart:
    columns = {"Observed": bars.observed, "Fitted": bars.expected}
    labels, seen, fitted = _add_columns(draft, finding.label, columns, bars.labels)
    style: Style = "line and dots" if bars.is_ordered else "large dots"  # nothing joins two labels
    traces = [
        Trace("Observed", labels, seen, "bars", BLUE),
        Trace(f"Fitted {finding.report.family}", labels, fitted, style, ORANGE),
    ]
    axes = Axis(), Axis("Count", low=0)
    return Chart(_title(finding.label, ": observed and fitted"), axes, traces)


def _paper(draft: Draft, finding: Finding, plot: PaperPlot) -> Chart:
    """A chart has no axis of probabilities, so the grid and its labels are one more trace."""
    title, size = _unit(finding.report)
    points, fitted, lower, upper = (
        Path([x / size for x in path.x], path.y) if size > 1 else path
        for path in (plot.points, plot.fitted, *plot.band)
    )
    across = axis_around([*points.x, *fitted.x], title, plot.is_log)
    up = Axis(low=fitted.y[0], high=fitted.y[-1], number="")
    ends, gap = [across.low or 0.0, across.high or 0.0], float("nan")
    grid = Path(
        [*ends, gap] * len(plot.ticks),
        [y for height, _ in plot.ticks for y in (height, height, gap)],
    )
    band = Path([*lower.x, gap, *upper.x], [*lower.y, gap, *upper.y])
    band = Path(band.x, [y if x == x else gap for x, y in zip(*band, strict=True)])
    fitted = Path(fitted.x, [y if x == x else gap for x, y in zip(*fitted, strict=True)])
    paths = {"Grid": grid, "Band": band, "Observed": points, "Fitted": fitted}
    series = _add_paths(draft, finding.label, paths)
    labels = [(3 * place, text) for place, (_, text) in enumerate(plot.ticks)]
    traces = [
        Trace("", *series[0], "grid", GRID, labels),
        Trace("Band that chance explains", *series[1], "thin line", PALE_ORANGE),
        Trace("Observed", *series[2], "dots", DEEP_BLUE),
        Trace(f"Fitted {finding.report.family}", *series[3], "line", ORANGE),
    ]
    return Chart(_title(finding.label, f": {plot.paper} probability plot"), (across, up), traces)


def _staircase(curve: Cumulative) -> Path:
    x, y = curve.observed
    if not curve.is_stepped:
        return curve.observed
    return Path([v for v in x for _ in range(2)][1:], [v for v in y for _ in range(2)][:-1])


def _oriented(report: ColumnReport, path: Path) -> Path:
    """In the chart's unit; and for lives, the share that survives."""
    size = _unit(report)[1]
    return Path([x / size for x in path.x], [1 - y if report.is_life else y for y in path.y])


def _share_words(report: ColumnReport) -> str:
    return "share that survives" if report.is_life else "share at or below"


def _unit(report: ColumnReport) -> tuple[str, int]:
    """The title of an axis of values, and the size of its unit."""
    if not report.number_format:
        return "", 1
    return ("minutes", 60) if report.number_format == MINUTES else ("hours", 3600)


def _add_paths(draft: Draft, label: str, paths: dict[str, Path]) -> list[tuple[Series, Series]]:
    columns: dict[str, Sequence[float]] = {}
    for name, path in paths.items():
        columns |= {f"{name} x": path.x, name: path.y}
    series = _add_columns(draft, label, columns)
    return list(zip(series[::2], series[1::2], strict=True))


def _add_columns(
    draft: Draft, name: str, columns: Mapping[str, Sequence[float]], labels: Sequence[str] = ()
) -> list[Series]:
    """The series stand from column B on, beside the name."""
    titles = name, *["Bar"] * bool(labels), *columns
    draft.add(*(Cell(title, Look.SUBHEADER) for title in titles), folded=True)
    return draft.add_folded(list(columns.values()), labels)


def _title(name: str, ending: str = "", most: int = _MAX_TITLE) -> str:
    text = " ".join(str(storable(name) or "").split())
    return (text if len(text) <= most else text[:most] + "…") + ending
