"""The top of a report: one row for each column, with its verdict and its answers in words."""

from collections.abc import Sequence

from mlepipe.report import wording
from mlepipe.report.findings import Finding
from mlepipe.report.sheet.layout import place
from mlepipe.xlsx.draft import Cell, Draft, number
from mlepipe.xlsx.looks import Look

TELLTALES = "In plain words", "Family"  # headers by which a renamed sheet of ours is suspected

_HEADER = (
    Cell("Column", Look.HEADER),
    Cell("Verdict", Look.HEADER),
    Cell("In plain words, with 95% intervals in brackets", Look.HEADER, span=4),
    Cell("Used", Look.HEADER_RIGHT),
    Cell("Family", Look.HEADER),
    Cell("Where", Look.HEADER),
)
_VERDICTS = {
    "fits well": Look.GOOD,
    "fits roughly": Look.ROUGH,
    "fits poorly": Look.POOR,
    "none of these fits well": Look.POOR,
    "too few values to tell": Look.UNSURE,
}


def add_overview(draft: Draft, findings: Sequence[Finding], linked: bool) -> None:
    draft.add(*_HEADER, height=21)
    for finding in findings:
        report = finding.report
        fitted = report.status == "fitted"
        look = {"fitted": Look.TEXT, "skipped": Look.MUTED, "failed": Look.FAILURE}[report.status]
        verdict = Cell(report.verdict, _VERDICTS.get(report.verdict, Look.TEXT))
        draft.add(
            Cell(finding.label, Look.NAME if fitted else look),
            verdict if fitted else Cell(report.status, look),
            _words(finding) if fitted else _refusal(finding, look),
            number(report.n, Look.WHOLE),
            Cell(report.family, look),
            place(finding.sheet, finding.range, linked and not finding.is_pooled),
        )


def _words(finding: Finding) -> Cell:
    report = finding.report
    bold = wording.headlines(finding)
    plain = [*wording.rival_lines(report), wording.plain_sentence(report)]
    tiers = [[" ".join(line.split()) for line in tier if line] for tier in (bold, plain)]
    text = "\n".join([*tiers[0], *tiers[1], *report.notes])
    return Cell(text, span=4, tiers=(len(tiers[0]), len(tiers[1])))


def _refusal(finding: Finding, look: Look) -> Cell:
    return Cell("\n".join([f"Not fitted: {finding.report.reason}", *finding.report.notes]), look, 4)
