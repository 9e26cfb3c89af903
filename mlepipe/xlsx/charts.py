"""The XML of native charts and of the drawing that places them (DrawingML)."""

import math
from collections.abc import Sequence

from mlepipe.xlsx.draft import Chart, Draft, Figure, Series, reference
from mlepipe.xlsx.letters import column_letters
from mlepipe.xlsx.looks import BLUE, GREY, NAVY, ORANGE, RULE, WHITE
from mlepipe.xlsx.markup import DECLARATION, Namespaces, escape, escape_string

_EMU_PER_POINT = 12_700
_EMU_PER_CHARACTER = 66_675  # 7 pixels, the digit width of the usual default font
_MARGIN = 4 * _EMU_PER_POINT
_AXES = '<c:axId val="1"/><c:axId val="2"/>'
_NO_LINE = "<c:spPr><a:ln><a:noFill/></a:ln></c:spPr>"
_NO_MARKER = '<c:marker><c:symbol val="none"/></c:marker>'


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
    plot = _scatter(chart, sheet) if chart.kind == "scatter" else _bars(chart, sheet, namespaces)
    return (
        f'{DECLARATION}<c:chartSpace xmlns:c="{namespaces.drawingml}/chart" '
        f'xmlns:a="{namespaces.drawingml}/main"><c:roundedCorners val="0"/>'
        f'<c:chart>{_title(chart.title, 11, NAVY, bold=True)}<c:autoTitleDeleted val="0"/>'
        f"<c:plotArea><c:layout/>{plot}</c:plotArea>"
        '<c:legend><c:legendPos val="b"/><c:overlay val="0"/></c:legend>'
        # The figures stand in folded rows, which a chart would otherwise leave out.
        '<c:plotVisOnly val="0"/><c:dispBlanksAs val="gap"/></c:chart>'
        f"<c:spPr>{_fill(WHITE)}{_line(RULE)}</c:spPr>"
        f"<c:txPr><a:bodyPr/><a:p><a:pPr>{_font('defRPr', 8, GREY)}</a:pPr></a:p></c:txPr>"
        "</c:chartSpace>"
    )


def _bars(chart: Chart, sheet: str, namespaces: Namespaces) -> str:
    labels = f"<c:cat>{_cells(chart.data[0], sheet, 'str')}</c:cat>"
    observed, fitted = chart.data[1], chart.fitted[1]
    curve = f"<c:spPr>{_line(ORANGE, 2)}</c:spPr>{_dots(ORANGE, 3)}"
    if chart.kind == "levels":  # nothing lies between two labels
        curve = _NO_LINE + _dots(ORANGE, 6)
    return (
        '<c:barChart><c:barDir val="col"/><c:grouping val="clustered"/><c:varyColors val="0"/>'
        f"<c:ser>{_heading(0, observed)}<c:spPr>{_fill(BLUE)}</c:spPr>"
        f'<c:invertIfNegative val="0"/>{labels}<c:val>{_cells(observed, sheet)}</c:val></c:ser>'
        f'<c:gapWidth val="15{"%" * namespaces.strict}"/>{_AXES}</c:barChart>'
        '<c:lineChart><c:grouping val="standard"/><c:varyColors val="0"/>'
        f"<c:ser>{_heading(1, fitted)}{curve}"
        f'{labels}<c:val>{_cells(fitted, sheet)}</c:val><c:smooth val="0"/></c:ser>'
        f'<c:marker val="1"/>{_AXES}</c:lineChart>'
        f"<c:catAx>{_axis(chart, horizontal=True)}</c:catAx>"
        f'<c:valAx>{_axis(chart, horizontal=False)}<c:crossBetween val="between"/></c:valAx>'
    )


def _scatter(chart: Chart, sheet: str) -> str:
    drawn = (
        (chart.data, _NO_LINE + _dots(BLUE, 4)),
        (chart.fitted, f"<c:spPr>{_line(ORANGE, 2)}</c:spPr>{_NO_MARKER}"),
    )
    series = "".join(
        f"<c:ser>{_heading(index, y)}{look}<c:xVal>{_cells(x, sheet)}</c:xVal>"
        f'<c:yVal>{_cells(y, sheet)}</c:yVal><c:smooth val="0"/></c:ser>'
        for index, ((x, y), look) in enumerate(drawn)
    )
    axes = "".join(
        f'<c:valAx>{_axis(chart, horizontal)}<c:crossBetween val="midCat"/></c:valAx>'
        for horizontal in (True, False)
    )
    return (
        '<c:scatterChart><c:scatterStyle val="lineMarker"/><c:varyColors val="0"/>'
        f"{series}{_AXES}</c:scatterChart>{axes}"
    )


def _axis(chart: Chart, horizontal: bool) -> str:
    own, other, side = (1, 2, "b") if horizontal else (2, 1, "l")
    title = chart.axis_titles[own - 1]
    start = _axis_start(chart, own - 1) if chart.kind == "scatter" else ""
    gridlines = f"<c:majorGridlines><c:spPr>{_line('EBEEF2')}</c:spPr></c:majorGridlines>"
    return (
        f'<c:axId val="{own}"/><c:scaling><c:orientation val="minMax"/>{start}</c:scaling>'
        f'<c:delete val="0"/><c:axPos val="{side}"/>{"" if horizontal else gridlines}'
        f"{_title(title, 8, GREY) if title else ''}"
        '<c:numFmt formatCode="General" sourceLinked="0"/><c:majorTickMark val="none"/>'
        f'<c:minorTickMark val="none"/><c:tickLblPos val="low"/><c:spPr>{_line(RULE)}</c:spPr>'
        f'<c:crossAx val="{other}"/><c:crosses val="autoZero"/>'
    )


def _axis_start(chart: Chart, direction: int) -> str:
    """A round number just under the points, which an axis from zero would squeeze together."""
    drawn = (*chart.data[direction].values, *chart.fitted[direction].values)
    values = [value for value in drawn if isinstance(value, float)]
    spread = max(values, default=0) - min(values, default=0)
    if not 1e-300 < spread < 1e300:
        return ""
    step = 10.0 ** math.floor(math.log10(spread))
    return f'<c:min val="{math.floor(min(values) / step) * step:.15g}"/>'


def _heading(index: int, series: Series) -> str:
    return f'<c:idx val="{index}"/><c:order val="{index}"/><c:tx><c:v>{series.name}</c:v></c:tx>'


def _cells(series: Series, sheet: str, kind: str = "num") -> str:
    """A reference to the cells, with the copy of their values that previewers draw from."""
    letters, count = column_letters(series.column), len(series.values)
    cells = reference(sheet, f"${letters}${series.top}:${letters}${series.top + count - 1}")
    values: list[str | None]
    if kind == "str":
        values = [escape_string(str(value or "")) for value in series.values]
    else:
        values = [value.text if isinstance(value, Figure) else None for value in series.values]
    points = "".join(
        f'<c:pt idx="{index}"><c:v>{value}</c:v></c:pt>'
        for index, value in enumerate(values)
        if value is not None
    )
    return (
        f"<c:{kind}Ref><c:f>{escape(cells)}</c:f>"
        f'<c:{kind}Cache><c:ptCount val="{count}"/>{points}</c:{kind}Cache></c:{kind}Ref>'
    )


def _title(text: str, size: int, colour: str, bold: bool = False) -> str:
    return (
        f"<c:title><c:tx><c:rich><a:bodyPr/><a:p><a:r>{_font('rPr', size, colour, bold)}"
        f'<a:t>{escape(text)}</a:t></a:r></a:p></c:rich></c:tx><c:overlay val="0"/></c:title>'
    )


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


def _line(colour: str, points: float = 0.75) -> str:
    return f'<a:ln w="{round(points * _EMU_PER_POINT)}">{_fill(colour)}</a:ln>'


def _column_position(widths: Sequence[float], edge: float) -> str:
    column = 0
    while column < len(widths) - 1 and edge >= widths[column]:
        edge -= widths[column]
        column += 1
    return f"<xdr:col>{column}</xdr:col><xdr:colOff>{round(edge * _EMU_PER_CHARACTER)}</xdr:colOff>"
