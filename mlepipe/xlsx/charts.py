"""The XML of native charts and of the drawing that places them (DrawingML)."""

from collections.abc import Sequence
from functools import cache, lru_cache

from mlepipe.xlsx.draft import Axis, Chart, Draft, Series, Trace, reference
from mlepipe.xlsx.letters import column_letters
from mlepipe.xlsx.looks import GREY, GRID, NAVY, RULE, WHITE
from mlepipe.xlsx.markup import DECLARATION, Namespaces, escape, escape_string

_EMU_PER_POINT = 12_700
_EMU_PER_CHARACTER = 66_675  # 7 pixels, the digit width of the usual default font
_MARGIN = 4 * _EMU_PER_POINT
_LETTERS_ACROSS = 70  # of labels that still lie flat
_AXES = '<c:axId val="1"/><c:axId val="2"/>'
_NO_LINE = "<c:spPr><a:ln><a:noFill/></a:ln></c:spPr>"
_NO_MARKER = '<c:marker><c:symbol val="none"/></c:marker>'
# By style: the width of the line in points, and the size of the dots.
_STYLES = {
    **{"line": (1.75, 0), "thin line": (1.0, 0), "grid": (0.75, 0), "line and dots": (1.75, 3)},
    **{"dots": (0.0, 4), "large dots": (0.0, 6)},
}
# Labels that belong to a trace get no room of their own, as an axis's do.
_ROOM_FOR_LABELS = (
    '<c:layout><c:manualLayout><c:layoutTarget val="inner"/><c:xMode val="edge"/>'
    '<c:yMode val="edge"/><c:x val="0.11"/><c:y val="0.14"/><c:w val="0.84"/><c:h val="0.6"/>'
    "</c:manualLayout></c:layout>"
)


def drawing_markup(draft: Draft, namespaces: Namespaces) -> str:
    """Chart number n, from 1, is found through the relationship rIdn."""
    anchors = []
    for number, chart in enumerate(draft.charts, 1):
        bottom = round(draft.rows[chart.row - 1].height * _EMU_PER_POINT) - _MARGIN
        left, right = (_column_position(draft.widths, edge) for edge in chart.columns)
        row = f"<xdr:row>{chart.row - 1}</xdr:row>"
        anchors.append(
            f"<xdr:twoCellAnchor><xdr:from>{left}{row}<xdr:rowOff>{_MARGIN}</xdr:rowOff></xdr:from>"
            f"<xdr:to>{right}{row}<xdr:rowOff>{bottom}</xdr:rowOff></xdr:to>"
            '<xdr:graphicFrame macro=""><xdr:nvGraphicFramePr>'
            f'<xdr:cNvPr id="{number + 1}" name="Chart {number}" descr="{escape(chart.title)}"/>'
            "<xdr:cNvGraphicFramePr/></xdr:nvGraphicFramePr>"
            '<xdr:xfrm><a:off x="0" y="0"/><a:ext cx="0" cy="0"/></xdr:xfrm>'
            f'<a:graphic><a:graphicData uri="{namespaces.drawingml}/chart">'
            f'<c:chart xmlns:c="{namespaces.drawingml}/chart" xmlns:r="{namespaces.relationships}" '
            f'r:id="rId{number}"/></a:graphicData></a:graphic>'
            "</xdr:graphicFrame><xdr:clientData/></xdr:twoCellAnchor>"
        )
    return (
        f'{DECLARATION}<xdr:wsDr xmlns:xdr="{namespaces.drawingml}/spreadsheetDrawing" '
        f'xmlns:a="{namespaces.drawingml}/main">{"".join(anchors)}</xdr:wsDr>'
    )


def chart_markup(chart: Chart, sheet: str, namespaces: Namespaces) -> str:
    has_bars = chart.traces[0].style == "bars"
    plot = _bars(chart, sheet, namespaces) if has_bars else _scatter(chart, sheet)
    layout = _ROOM_FOR_LABELS if any(trace.labels for trace in chart.traces) else "<c:layout/>"
    unnamed = "".join(
        f'<c:legendEntry><c:idx val="{index}"/><c:delete val="1"/></c:legendEntry>'
        for index, trace in enumerate(chart.traces)
        if not trace.name
    )
    return (
        f'{DECLARATION}<c:chartSpace xmlns:c="{namespaces.drawingml}/chart" '
        f'xmlns:a="{namespaces.drawingml}/main"><c:roundedCorners val="0"/>'
        f'<c:chart>{_title(chart.title, 11, NAVY, bold=True)}<c:autoTitleDeleted val="0"/>'
        f"<c:plotArea>{layout}{plot}</c:plotArea>"
        f'<c:legend><c:legendPos val="b"/>{unnamed}<c:overlay val="0"/></c:legend>'
        # The figures stand in folded rows, which a chart would otherwise leave out.
        '<c:plotVisOnly val="0"/><c:dispBlanksAs val="gap"/></c:chart>'
        f"<c:spPr>{_fill(WHITE)}{_line(RULE)}</c:spPr>"
        f"<c:txPr><a:bodyPr/><a:p><a:pPr>{_font('defRPr', 9, GREY)}</a:pPr></a:p></c:txPr>"
        "</c:chartSpace>"
    )


def _bars(chart: Chart, sheet: str, namespaces: Namespaces) -> str:
    bars, *others = chart.traces
    labels = f"<c:cat>{_cells(bars.x, sheet, 'str')}</c:cat>"
    is_crowded = max(map(len, bars.x.texts)) * len(bars.x.texts) > _LETTERS_ACROSS
    lines = "".join(
        f"<c:ser>{_heading(index, trace)}{_look(trace.style, trace.colour)}{labels}"
        f'<c:val>{_cells(trace.y, sheet)}</c:val><c:smooth val="0"/></c:ser>'
        for index, trace in enumerate(others, 1)
    )
    return (
        '<c:barChart><c:barDir val="col"/><c:grouping val="clustered"/><c:varyColors val="0"/>'
        f"<c:ser>{_heading(0, bars)}<c:spPr>{_fill(bars.colour)}</c:spPr>"
        f'<c:invertIfNegative val="0"/>{labels}<c:val>{_cells(bars.y, sheet)}</c:val></c:ser>'
        f'<c:gapWidth val="15{"%" * namespaces.strict}"/>{_AXES}</c:barChart>'
        f'<c:lineChart><c:grouping val="standard"/><c:varyColors val="0"/>{lines}'
        f'<c:marker val="1"/>{_AXES}</c:lineChart>'
        f"<c:catAx>{_axis(chart.axes[0], horizontal=True, is_slanted=is_crowded)}</c:catAx>"
        f"{_value_axis(chart.axes[1], False, 'between')}"
    )


def _scatter(chart: Chart, sheet: str) -> str:
    series = "".join(
        f"<c:ser>{_heading(index, trace)}{_look(trace.style, trace.colour)}{_labels(trace)}"
        f"<c:xVal>{_cells(trace.x, sheet)}</c:xVal><c:yVal>{_cells(trace.y, sheet)}</c:yVal>"
        '<c:smooth val="0"/></c:ser>'
        for index, trace in enumerate(chart.traces)
    )
    return (
        '<c:scatterChart><c:scatterStyle val="lineMarker"/><c:varyColors val="0"/>'
        f"{series}{_AXES}</c:scatterChart>"
        f"{_value_axis(chart.axes[0], True)}{_value_axis(chart.axes[1], False)}"
    )


@cache
def _look(style: str, colour: str) -> str:
    width, size = _STYLES[style]
    line = f"<c:spPr>{_line(colour, width)}</c:spPr>" if width else _NO_LINE
    return line + (_dots(colour, size) if size else _NO_MARKER)


def _labels(trace: Trace) -> str:
    each = "".join(_label(*label) for label in trace.labels)
    return each and f"<c:dLbls>{each}{_shown(False)}</c:dLbls>"


@lru_cache(maxsize=256)
def _label(point: int, text: str) -> str:
    return (
        f'<c:dLbl><c:idx val="{point}"/>{_text(text, 9, GREY)}<c:dLblPos val="l"/>'
        f"{_shown(True)}</c:dLbl>"
    )


def _shown(is_shown: bool) -> str:
    """Excel takes each of these for true if it is left out."""
    return (
        f'<c:showLegendKey val="0"/><c:showVal val="{is_shown:d}"/><c:showCatName val="0"/>'
        '<c:showSerName val="0"/><c:showPercent val="0"/><c:showBubbleSize val="0"/>'
    )


def _value_axis(axis: Axis, horizontal: bool, crossing: str = "midCat") -> str:
    step = f'<c:majorUnit val="{axis.step:.15g}"/>' if axis.step else ""
    return f'<c:valAx>{_axis(axis, horizontal)}<c:crossBetween val="{crossing}"/>{step}</c:valAx>'


@lru_cache(maxsize=64)
def _axis(axis: Axis, horizontal: bool, is_slanted: bool = False) -> str:
    own, other, side = (1, 2, "b") if horizontal else (2, 1, "l")
    log = '<c:logBase val="10"/>' * axis.is_log
    ends = "".join(
        f'<c:{tag} val="{end:.15g}"/>'
        for tag, end in (("max", axis.high), ("min", axis.low))
        if end is not None
    )
    font = _font("defRPr", 8, GREY)
    slant = f'<c:txPr><a:bodyPr rot="-2700000"/><a:p><a:pPr>{font}</a:pPr></a:p></c:txPr>'
    has_grid = bool(axis.number) and (not horizontal or axis.high is not None)
    grid = f"<c:spPr>{_line(GRID)}</c:spPr>"
    grids = f"<c:majorGridlines>{grid}</c:majorGridlines>" * has_grid
    grids += f"<c:minorGridlines>{grid}</c:minorGridlines>" * axis.is_log
    return (
        f'<c:axId val="{own}"/><c:scaling>{log}<c:orientation val="minMax"/>{ends}</c:scaling>'
        f'<c:delete val="0"/><c:axPos val="{side}"/>{grids}'
        f"{_title(axis.title, 9, GREY) if axis.title else ''}"
        f'<c:numFmt formatCode="{escape(axis.number or "General")}" sourceLinked="0"/>'
        '<c:majorTickMark val="none"/><c:minorTickMark val="none"/>'
        f'<c:tickLblPos val="{"low" if axis.number else "none"}"/><c:spPr>{_line(RULE)}</c:spPr>'
        f"{slant * is_slanted}"
        f'<c:crossAx val="{other}"/><c:crosses val="min"/>'
    )


def _heading(index: int, trace: Trace) -> str:
    name = trace.name and f"<c:tx><c:v>{escape_string(trace.name)}</c:v></c:tx>"
    return f'<c:idx val="{index}"/><c:order val="{index}"/>{name}'


def _cells(series: Series, sheet: str, kind: str = "num") -> str:
    """A reference to the cells, with the copy of their values that previewers draw from."""
    letters, count = column_letters(series.column), len(series.texts)
    cells = reference(sheet, f"${letters}${series.top}:${letters}${series.top + count - 1}")
    texts = map(escape_string, series.texts) if kind == "str" else series.texts
    points = [f'<c:pt idx="{at}"><c:v>{text}</c:v></c:pt>' for at, text in enumerate(texts) if text]
    return (
        f"<c:{kind}Ref><c:f>{escape(cells)}</c:f>"
        f'<c:{kind}Cache><c:ptCount val="{count}"/>{"".join(points)}</c:{kind}Cache>'
        f"</c:{kind}Ref>"
    )


@lru_cache(maxsize=64)
def _title(text: str, size: int, colour: str, bold: bool = False) -> str:
    return f'<c:title>{_text(text, size, colour, bold)}<c:overlay val="0"/></c:title>'


def _text(text: str, size: int, colour: str, bold: bool = False) -> str:
    return (
        f"<c:tx><c:rich><a:bodyPr/><a:p><a:r>{_font('rPr', size, colour, bold)}"
        f"<a:t>{escape(text)}</a:t></a:r></a:p></c:rich></c:tx>"
    )


@lru_cache(maxsize=64)
def _font(tag: str, size: int, colour: str, bold: bool = False) -> str:
    return (
        f'<a:{tag} sz="{size * 100}" b="{bold:d}">{_fill(colour)}'
        f'<a:latin typeface="Calibri"/></a:{tag}>'
    )


def _dots(colour: str, size: int) -> str:
    return (
        f'<c:marker><c:symbol val="circle"/><c:size val="{size}"/>'
        f"<c:spPr>{_fill(colour)}{_line(colour)}</c:spPr></c:marker>"
    )


def _fill(colour: str) -> str:
    return f'<a:solidFill><a:srgbClr val="{colour}"/></a:solidFill>'


@lru_cache(maxsize=64)
def _line(colour: str, points: float = 0.75) -> str:
    return f'<a:ln w="{round(points * _EMU_PER_POINT)}">{_fill(colour)}</a:ln>'


def _column_position(widths: Sequence[float], edge: float) -> str:
    column = 0
    while column < len(widths) and edge >= widths[column]:
        edge -= widths[column]
        column += 1
    return f"<xdr:col>{column}</xdr:col><xdr:colOff>{round(edge * _EMU_PER_CHARACTER)}</xdr:colOff>"
