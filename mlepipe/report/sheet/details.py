"""The sections under the overview, in which every figure has a numeric cell of its own."""

import math
from collections.abc import Iterator, Sequence

from mlepipe.records import ColumnReport
from mlepipe.report.findings import Finding, Outcome, brief
from mlepipe.report.sheet.overview import place
from mlepipe.tables.workbook.records import LeftOut
from mlepipe.xlsx.draft import Cell, Draft, number
from mlepipe.xlsx.looks import Look

MAX_PARAMETERS = 100  # of one column
MAX_LISTED_CELLS = 100  # of one column, and of the rows that a file's tables leave out

Rows = Iterator[tuple[Cell, ...]]


def add_heading(draft: Draft, title: str, remark: str) -> None:
    beside = Cell(remark, Look.LEAD, len(draft.widths) - 2)
    draft.add(Cell(title, Look.HEADING, 2), beside, height=38)


def add_details(draft: Draft, findings: Sequence[Finding], outcome: Outcome, linked: bool) -> None:
    fitted = [finding for finding in findings if finding.report.status == "fitted"]
    estimate = _right("Estimate", "Std. error", "Lower 95%", "Upper 95%")
    _add_section(
        draft,
        "Parameters",
        "The values that make the data most likely. Nineteen in twenty such intervals hold the "
        "true value.",
        [*_left("Column", "Family", "Parameter"), *estimate],
        _parameters([finding for finding in fitted if not finding.line]),
    )
    _add_section(
        draft,
        "Straight lines",
        "The same coefficients and standard errors as Excel's LINEST. A small p-value is "
        "evidence that the coefficient is not zero.",
        [*_left("Line", "Family", "Term"), *estimate, *_right("t", "p-value")],
        _coefficients(fitted),
    )
    _add_section(
        draft,
        "Quantiles",
        "The value that this share of the column stays at or below. Where fitted and observed "
        "part ways, do not rely on the fit in that range.",
        [*_left("Column", "Family"), *_right("Share", "Fitted", "Observed")],
        _quantiles(fitted),
    )
    _add_section(
        draft,
        "Formulas to paste",
        "Copy the text from the = sign on into a cell of your own. They use English function "
        "names and commas.",
        [*_left("Column", "Family", "Gives"), Cell("Formula", Look.SUBHEADER, 9)],
        _formulas(fitted),
    )
    figures = _right("Log-likelihood", "AIC", "AICc", "BIC", "Above best")
    _add_section(
        draft,
        "Candidates compared",
        "A lower AICc is better. Within 2 of the best is a tie, which the more familiar family "
        "wins.",
        [*_left("Column", "Outcome", "Family"), *figures, Cell("Remark", Look.SUBHEADER, 4)],
        _candidates(findings),
    )
    _add_section(
        draft,
        "Cells left out",
        "Empty cells are counted above, but not listed.",
        [*_left("Column", "Where", "It held"), Cell("Why", Look.SUBHEADER, 9)],
        _left_out(findings, outcome, linked),
    )


def _add_section(draft: Draft, title: str, remark: str, header: list[Cell], rows: Rows) -> None:
    for index, row in enumerate(rows):
        if index == 0:
            add_heading(draft, title, remark)
            draft.add(*header)
        draft.add(*row)


def _left(*titles: str) -> list[Cell]:
    return [Cell(title, Look.SUBHEADER) for title in titles]


def _right(*titles: str) -> list[Cell]:
    return [Cell(title, Look.SUBHEADER_RIGHT) for title in titles]


def _lead(finding: Finding) -> tuple[Cell, Cell]:
    """Every row repeats these, so that a lookup formula can find it."""
    return Cell(finding.label), Cell(finding.report.family)


def _estimate(report: ColumnReport, name: str) -> tuple[Cell, ...]:
    interval = report.intervals.get(name, (math.nan, math.nan))
    figures = report.params[name], report.se.get(name, math.nan), *interval
    return Cell(str(name)), *map(number, figures)


def _parameters(findings: Sequence[Finding]) -> Rows:
    for finding in findings:
        lead, names = _lead(finding), list(finding.report.params)
        for name in names[:MAX_PARAMETERS]:
            yield *lead, *_estimate(finding.report, name)
        if len(names) > MAX_PARAMETERS:
            text = f"Only the first {MAX_PARAMETERS} of {len(names):,} are listed; --json has all."
            yield *lead, Cell(text, Look.ALERT, 5)


def _coefficients(findings: Sequence[Finding]) -> Rows:
    for finding in findings:
        if line := finding.line:
            lead, report = _lead(finding), finding.report
            for name, p_value in line.p_values.items():
                t = report.params[name] / report.se[name] if report.se[name] else math.nan
                yield *lead, *_estimate(report, name), number(t), number(p_value)
            for name in report.params.keys() - line.p_values.keys():
                yield *lead, *_estimate(report, name)
            yield *lead, Cell("R²"), number(line.r2)
            yield *lead, Cell("residual standard deviation"), number(line.resid_sd)


def _quantiles(findings: Sequence[Finding]) -> Rows:
    for finding in findings:
        lead = _lead(finding)
        for q, fitted, observed in finding.report.quantiles:
            yield *lead, number(q, Look.PERCENT), number(fitted), number(observed)


def _formulas(findings: Sequence[Finding]) -> Rows:
    for finding in findings:
        lead = _lead(finding)
        for purpose, formula in finding.report.formulas.items():
            yield *lead, Cell(purpose), Cell(formula, span=9)


def _candidates(findings: Sequence[Finding]) -> Rows:
    for finding in findings:
        label = Cell(finding.label)
        for candidate in finding.report.candidates:
            chosen = candidate.family == finding.report.family
            look = Look.NAME if chosen else Look.TEXT
            figures = (
                candidate.loglik,
                candidate.aic,
                candidate.aicc,
                candidate.bic,
                candidate.delta,
            )
            yield (
                label,
                Cell("chosen" if chosen else candidate.status, look),
                Cell(candidate.family, look),
                *(number(x, None if abs(x) >= 1e6 else Look.TWO_PLACES) for x in figures),
                Cell(candidate.reason, Look.MUTED, 4),
            )


def _left_out(findings: Sequence[Finding], outcome: Outcome, linked: bool) -> Rows:
    lists: dict[object, tuple[str, list[tuple[str, LeftOut]]]] = {
        None: ("whole row", outcome.left_out_rows)
    }
    for finding in findings:
        key = finding.sheet, finding.range  # the groups of a column share one list
        if finding.left_out and key not in lists:
            lists[key] = finding.column, [(finding.sheet, cell) for cell in finding.left_out]
    for name, cells in lists.values():
        for sheet, cell in cells[:MAX_LISTED_CELLS]:
            where = place(sheet, cell.address, linked)
            yield Cell(name), where, Cell(cell.content), Cell(cell.reason, span=9)
        if len(cells) > MAX_LISTED_CELLS:
            text = f"Only the first {MAX_LISTED_CELLS} of {brief(len(cells))} are listed."
            yield Cell(name), Cell(text, Look.ALERT, 11)
