"""The evidence under the answers: parameters, formulas, candidates, and what was read."""

import math
from collections.abc import Iterator, Sequence

from mlepipe.records import ColumnReport
from mlepipe.report.digits import PLAIN, Estimate
from mlepipe.report.findings import Finding, Outcome
from mlepipe.report.sheet.layout import ACROSS, add_section, lead, left, place, right
from mlepipe.tables.workbook.records import LeftOut
from mlepipe.xlsx.draft import Cell, Draft, number
from mlepipe.xlsx.looks import Look

MAX_PARAMETERS = 100  # of one column
MAX_LISTED_CELLS = 100  # of one column, and of the rows that a file's tables leave out

_ON_LINES = "For exact values without weights, the same figures as Excel's LINEST."
_ON_REGRESSIONS = (
    "The terms add up to the location; for positive values and counts to the log of the scale or "
    "mean; for outcomes and shares to the log-odds."
)

Rows = Iterator[tuple[Cell, ...]]


def add_parameters(draft: Draft, findings: Sequence[Finding]) -> None:
    fitted = [finding for finding in findings if finding.report.status == "fitted"]
    has_formulas = any(finding.line and finding.line.formula for finding in fitted)
    estimate = right("Estimate", "Std. error", "Lower 95%", "Upper 95%")
    add_section(
        draft,
        "Parameters",
        "The values that make the data most likely. Nineteen in twenty such intervals hold the "
        "true value.",
        [*left("Column", "Family", "Parameter"), *estimate, *left("Remark", span=2)],
        _parameters([finding for finding in fitted if not finding.line]),
    )
    remark = _ON_REGRESSIONS if has_formulas else _ON_LINES
    add_section(
        draft,
        "Regressions" if has_formulas else "Straight lines",
        f"{remark} A small p-value is evidence that the coefficient is not zero.",
        [*left("Model", "Family", "Term"), *estimate, *right("t", "p-value")],
        _coefficients(fitted),
    )


def add_details(draft: Draft, findings: Sequence[Finding]) -> None:
    add_section(
        draft,
        "Formulas to paste",
        "Copy the text from the = sign on into a cell of your own. They use English function "
        "names and commas.",
        [*left("Column", "Family", "Gives"), *left("Formula", span=ACROSS - 3)],
        _formulas(findings),
    )
    figures = right("Log-lik.", "AICc", "BIC", "Above best")
    add_section(
        draft,
        "Candidates compared",
        "A lower AICc is better. Within 2 of the best is a tie, which the more familiar family "
        "wins.",
        [*left("Column", "Family", "Outcome"), *figures, *left("Remark", span=2)],
        _candidates(findings),
    )
    counts = right("Used", "Censored", "Left out")
    add_section(
        draft,
        "How the columns were read",
        "Left out are empty cells, and those that hold no usable value.",
        [*left("Column"), *left("Treated as", span=2), *counts, *left("Why", span=3)],
        _readings(findings),
    )


def add_left_out(draft: Draft, findings: Sequence[Finding], outcome: Outcome, linked: bool) -> None:
    add_section(
        draft,
        "Cells left out",
        "Empty cells are counted above, but not listed.",
        [*left("Column", "Where", "It held"), *left("Why", span=ACROSS - 3)],
        _left_out(findings, outcome, linked),
    )


def _estimate(report: ColumnReport, name: str) -> tuple[Cell, ...]:
    estimate = Estimate(report.params[name], *report.intervals.get(name, ()))
    value, lower, upper = PLAIN.cells(estimate)
    return Cell(str(name)), value, PLAIN.cell(report.se.get(name, math.nan), estimate), lower, upper


def _parameters(findings: Sequence[Finding]) -> Rows:
    for finding in findings:
        start, report, names = lead(finding), finding.report, list(finding.report.params)
        remark = Cell(report.unit and f"for values in {report.unit}", Look.MUTED, 2)
        for name in names[:MAX_PARAMETERS]:
            yield *start, *_estimate(report, name), remark
        if len(names) > MAX_PARAMETERS:
            text = f"Only the first {MAX_PARAMETERS} of {len(names):,} are listed; --json has all."
            yield *start, Cell(text, Look.ALERT, ACROSS - 2)


def _coefficients(findings: Sequence[Finding]) -> Rows:
    for finding in findings:
        if line := finding.line:
            start, report = lead(finding), finding.report
            for name, p_value in line.p_values.items():
                t = report.params[name] / report.se[name] if report.se[name] else math.nan
                yield *start, *_estimate(report, name), number(t), number(p_value)
            for name in list(report.params)[len(line.p_values) :]:
                yield *start, *_estimate(report, name)
            if math.isfinite(line.resid_sd):
                yield *start, Cell("R²"), number(line.r2)
                yield *start, Cell("residual standard deviation"), number(line.resid_sd)


def _formulas(findings: Sequence[Finding]) -> Rows:
    for finding in findings:
        start, clock = lead(finding), finding.report.number_format
        for purpose, formula in finding.report.formulas.items():
            hint = f"; format its cell as {clock}" * (bool(clock) and "RAND()" in formula)
            yield *start, Cell(purpose + hint), Cell(formula, span=ACROSS - 3)


def _candidates(findings: Sequence[Finding]) -> Rows:
    for finding in findings:
        label = Cell(finding.label)
        for candidate in finding.report.candidates:
            chosen = candidate.family == finding.report.family
            look = Look.NAME if chosen else Look.TEXT
            figures = candidate.loglik, candidate.aicc, candidate.bic, candidate.delta
            yield (
                label,
                Cell(candidate.family, look),
                Cell("chosen" if chosen else candidate.status, look),
                *(number(x, None if abs(x) >= 1e6 else Look.TWO_PLACES) for x in figures),
                Cell(candidate.reason, Look.MUTED, 2),
            )


def _readings(findings: Sequence[Finding]) -> Rows:
    for finding in findings:
        if (report := finding.report).treated_as:
            counts = [
                number(n, Look.WHOLE) for n in (report.n, report.n_censored, report.n_missing)
            ]
            start = Cell(finding.label), Cell(report.treated_as, span=2)
            yield *start, *counts, Cell(report.why, span=3)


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
            yield Cell(name), where, Cell(cell.content), Cell(cell.reason, span=ACROSS - 3)
        if len(cells) > MAX_LISTED_CELLS:
            text = f"Only the first {MAX_LISTED_CELLS} of {len(cells):,} are listed."
            yield Cell(name), Cell(text, Look.ALERT, ACROSS - 1)
