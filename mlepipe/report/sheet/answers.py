"""The sections that answer questions, in which every figure has a numeric cell of its own."""

from collections.abc import Iterator, Sequence

from mlepipe.records import Answer, ColumnReport, Rival
from mlepipe.report import wording
from mlepipe.report.digits import PLAIN
from mlepipe.report.findings import Finding, key_text
from mlepipe.report.sheet.layout import ACROSS, add_section, lead, left, right
from mlepipe.xlsx.draft import Cell, Draft, number
from mlepipe.xlsx.looks import Look

MAX_MEMBERS = 200  # of one comparison

_Rows = Iterator[Sequence[Cell]]


def add_answers(draft: Draft, findings: Sequence[Finding]) -> None:
    add_section(
        draft,
        "Answers",
        "The 90% point is the value that 90% stay at or below. Do not rely on a fit where it "
        "parts from the observed value.",
        _header("Family", "Question", "Observed", "Remark"),
        (row for finding in findings for row in _answers(finding)),
    )
    add_section(
        draft,
        "Families that fit about as well",
        "The data cannot tell these apart. Where they disagree, the answer is less sure than any "
        "one interval says.",
        _header("Family", "Question", "AICc above", "Remark"),
        (row for finding in findings for row in _rivals(finding)),
    )


def add_comparisons(draft: Draft, findings: Sequence[Finding]) -> None:
    add_section(
        draft,
        "Groups compared",
        "Each group under the one family that suits all rows. A small p says that they differ by "
        "more than chance.",
        _header("Group", "Figure", "Used", "Parameters"),
        (row for finding in findings for row in _members(finding)),
    )


def _header(second: str, third: str, beside: str, last: str) -> list[Cell]:
    figures = right("Estimate", "Lower 95%", "Upper 95%", beside)
    return [*left("Column", second, third), *figures, *left(last, span=2)]


def _figures(report: ColumnReport, answer: Answer) -> list[Cell]:
    return wording.scale_of(report, answer).cells(wording.estimate_of(answer))


def _answers(finding: Finding) -> _Rows:
    report, start = finding.report, lead(finding)
    doubt = "prefer the observed value" * wording.is_misfit(report)
    for answer in report.answers:
        scale, estimate = wording.scale_of(report, answer), wording.estimate_of(answer)
        seen = scale.cell(answer.observed, estimate)
        look = Look.NAME if answer.is_asked else Look.TEXT
        remark = "beyond the data" if answer.is_beyond else doubt * (seen.value is not None)
        remarks = "; ".join(filter(None, [wording.known_as(report, answer), remark]))
        question = Cell(wording.question_text(report, answer), look)
        yield *start, question, *scale.cells(estimate), seen, Cell(remarks, Look.MUTED, 2)
        if wording.has_upper_limit(report, answer):
            name = Cell("upper limit of the mean", Look.NAME)
            limit = scale.cell(answer.upper_limit, estimate)
            yield *start, name, limit, *[Cell(None)] * 3, Cell("one-sided, at 95%", Look.MUTED, 2)


def _rivals(finding: Finding) -> _Rows:
    report, label = finding.report, Cell(finding.label)
    for answer in report.answers:
        if not (others := wording.rival_answers(report, answer)):
            continue
        in_use = Rival(report.family or "", 0.0, [], []), answer, False
        for (family, delta, *_), own, disagrees in [in_use, *others]:
            remark = "in use" if own is answer else "disagrees" if disagrees else "agrees"
            yield (
                label,
                Cell(family, Look.NAME if own is answer else Look.TEXT),
                Cell(f"{wording.question_text(report, answer)}, if {family}"),
                *_figures(report, own),
                number(delta, Look.ONE_PLACE),
                Cell(remark, Look.NAME if disagrees else Look.MUTED, 2),
            )


def _members(finding: Finding) -> _Rows:
    report, label = finding.report, Cell(finding.label)
    if (test := report.comparison) is None:
        return
    text = (
        f"{wording.comparison_sentence(report, test, finding.members)} The likelihood ratio is "
        f"{test.statistic:,.1f} on {test.df:,} degrees of freedom."
    )
    if test.n_unfitted:
        text += f" {test.n_unfitted:,} could not be fitted, and are left out."
    yield label, Cell(text, Look.NAME, ACROSS - 1)
    members = test.members
    if len(members) > MAX_MEMBERS:
        members = sorted(members, key=lambda member: not member.differs)[:MAX_MEMBERS]
        text = f"Only {MAX_MEMBERS} of {len(test.members):,} are listed; --json has all."
        yield label, Cell(text, Look.ALERT, ACROSS - 1)
    for place in range(max(len(members[0].answers), 1)):
        for member in members:
            name = Cell(key_text(member.key), Look.ROUGH if member.differs else Look.TEXT)
            figures = [Cell(None)] * 4
            if member.answers:
                answer = member.answers[place]
                question = f"group's {wording.question_text(report, answer)}"
                figures = [Cell(question), *_figures(report, answer)]
            params = ", ".join(f"{k} {PLAIN.text(v)}" for k, v in [*member.params.items()][:8])
            remark = Cell("" if place else params, Look.MUTED, 2)
            yield label, name, *figures, number(member.n, Look.WHOLE), remark
