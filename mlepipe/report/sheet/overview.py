"""The top of the results sheet: one row for each column."""

import math

from mlepipe.records import ColumnReport
from mlepipe.report.findings import Finding, brief
from mlepipe.xlsx.draft import Cell, Draft, number, reference
from mlepipe.xlsx.looks import Look

MAX_PARAMETER_LINES = 6
TELLTALE = "Treated as, and why"  # a header by which a renamed sheet of ours is suspected

HEADER = (
    Cell("Column", Look.HEADER),
    Cell("Where", Look.HEADER),
    Cell(TELLTALE, Look.HEADER),
    Cell("Used", Look.HEADER_RIGHT),
    Cell("Left out", Look.HEADER_RIGHT),
    Cell("Family", Look.HEADER),
    Cell("In plain words", Look.HEADER, span=3),
    Cell("Parameters (95% interval)", Look.HEADER),
    Cell("Quantiles: fitted | observed", Look.HEADER),
    Cell("Verdict", Look.HEADER),
)


def add_overview_row(draft: Draft, finding: Finding, linked: bool) -> None:
    report = finding.report
    fitted = report.status == "fitted"
    look = {"fitted": Look.TEXT, "skipped": Look.MUTED, "failed": Look.FAILURE}[report.status]
    words = report.sentence if fitted else f"Not fitted: {report.reason}"
    draft.add(
        Cell(finding.label, Look.NAME if fitted else look),
        place(finding.sheet, finding.range, linked),
        Cell(": ".join(filter(None, [report.treated_as, report.why])), look),
        number(report.n, Look.WHOLE),
        number(report.n_missing, Look.WHOLE),
        Cell(report.family, Look.NAME if fitted else look),
        Cell("\n".join(filter(None, [words, *report.notes])), look, span=3),
        Cell(_parameters(report)),
        Cell(_quantiles(report)),
        Cell(report.verdict if fitted else report.status, look),
    )


def place(sheet: str, cells: str, linked: bool) -> Cell:
    """`linked` says whether that sheet is in the same workbook as ours."""
    text = f"{sheet}!{cells}" if cells else sheet
    return Cell(text, Look.LINK, link=reference(sheet, cells)) if linked and cells else Cell(text)


def _parameters(report: ColumnReport) -> str:
    lines = []
    for name, value in list(report.params.items())[:MAX_PARAMETER_LINES]:
        low, high = report.intervals.get(name, (math.nan, math.nan))
        interval = "" if math.isnan(low) else f" ({brief(low)} to {brief(high)})"
        lines.append(f"{name} = {brief(value)}{interval}")
    if len(report.params) > MAX_PARAMETER_LINES:
        lines.append(f"and {len(report.params) - MAX_PARAMETER_LINES:,} more below")
    return "\n".join(lines)


def _quantiles(report: ColumnReport) -> str:
    return "\n".join(
        f"{pair.q * 100:g}%:  {brief(pair.fitted)} | {brief(pair.observed)}"
        for pair in report.quantiles
        if pair.q == 0.5 or pair.q > 0.9  # the middle and the upper tail; all are listed below
    )
