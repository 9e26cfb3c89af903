"""Results as text for a terminal."""

import unicodedata
from collections.abc import Sequence
from itertools import groupby, islice

from mlepipe.records import ColumnReport
from mlepipe.report import wording
from mlepipe.report.digits import PLAIN, Estimate
from mlepipe.report.findings import Finding, Outcome, with_wholes
from mlepipe.xlsx.draft import printable

MAX_PARAMETERS = 4
MAX_NAME = 40


def one_line(text: str) -> str:
    """Text from a file cannot move the cursor, colour the screen or start a line of its own."""
    return printable(text.replace("\r\n", "\n")).replace("\n", " ")


def outcome_table(outcome: Outcome) -> str:
    blocks = [
        _block(f"{outcome.path}, sheet {sheet}", list(findings))
        for sheet, findings in groupby(outcome.findings, key=lambda finding: finding.sheet)
    ]
    return "\n\n".join(blocks or [one_line(f"{outcome.path}: no table of data was found")]) + "\n"


def pooled_table(findings: Sequence[Finding]) -> str:
    return _block("Pooled", findings) + "\n"


def _block(title: str, findings: Sequence[Finding]) -> str:
    rows = [["column", "range", "n", "family", "result"], *map(_row, findings)]
    lines = [one_line(title), *aligned(rows, right=2)]
    answers = [(f.label, line) for f in with_wholes(findings) for line in _answers(f)]
    for remarks in (answers, [(f.label, note) for f in findings for note in f.report.notes]):
        lines += [""] * bool(remarks) + [one_line(f"  {label}: {text}") for label, text in remarks]
    return "\n".join(lines)


def _answers(finding: Finding) -> list[str]:
    return [*wording.headlines(finding), *wording.rival_lines(finding.report)]


def aligned(rows: Sequence[Sequence[str]], right: int = -1) -> list[str]:
    """The lines of a table whose column number `right` is flush right."""
    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    lines = []
    for row in cells:
        gaps = [" " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)]
        padded = [
            gaps[at] + cell if at == right else cell + gaps[at] for at, cell in enumerate(row)
        ]
        lines.append(("  " + "  ".join(padded)).rstrip())
    return lines


def _row(finding: Finding) -> list[str]:
    report, label = finding.report, finding.label
    if len(label) > MAX_NAME:  # the end holds the group, or the lowest row of the header
        label = f"{label[: MAX_NAME // 2 - 3]}...{label[-MAX_NAME // 2 :]}"
    if report.status == "fitted":
        shown = [_parameter(report, name) for name in islice(report.params, MAX_PARAMETERS)]
        result = ", ".join(shown + ["..."] * (len(report.params) > MAX_PARAMETERS))
        result += f"  ({report.verdict})" if report.verdict else ""
    else:
        result = f"{report.status}: {report.reason}"
    return [label, finding.range, f"{report.n:,}", report.family or "-", result]


def _parameter(report: ColumnReport, name: str) -> str:
    """To four digits, or to as many more as its interval calls for."""
    value = report.params[name]
    both = Estimate(value), Estimate(value, *report.intervals.get(name, ()))
    return f"{name} = {PLAIN.text(value, max(both, key=lambda each: each.places))}"


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return len(text) + wide - sum(bool(unicodedata.combining(character)) for character in text)
