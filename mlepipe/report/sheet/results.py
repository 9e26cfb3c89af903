"""The results sheet, from top to bottom: first the answers, then the evidence."""

from collections.abc import Mapping, Sequence

from mlepipe.report.findings import Finding, Outcome, with_wholes
from mlepipe.report.sheet.answers import add_answers, add_comparisons
from mlepipe.report.sheet.details import add_details, add_left_out, add_parameters
from mlepipe.report.sheet.layout import ACROSS, WIDTHS, add_alert
from mlepipe.report.sheet.overview import add_overview
from mlepipe.report.sheet.pictures import Slots, add_charts, reserve_charts
from mlepipe.report.sheet.stamp import Typed, TypedKey, make_stamp
from mlepipe.xlsx.draft import MAX_LINKS, SHEET_NAME, Cell, Draft
from mlepipe.xlsx.looks import Look

MAX_RESULTS = 2_000
MAX_NOTES = 20


def results_draft(
    outcome: Outcome,
    linked: bool,
    typed: Mapping[TypedKey, Typed] | None = None,
    pooled: Sequence[Finding] = (),
) -> Draft:
    """`linked` says whether the sheet will stand in the same workbook as the data. `typed` is what
    stood in the calculator of the sheet that it replaces."""
    draft = Draft(SHEET_NAME, WIDTHS)
    own = with_wholes(outcome.findings[:MAX_RESULTS])
    findings = in_order([*pooled, *own])
    add_title(draft, "Maximum-likelihood fits", f"{outcome.path.name}: {tally(outcome.findings)}")
    add_overview(draft, findings, linked)
    add_notes(draft, outcome.notes, outcome.findings, "--summary")
    slots = add_body(draft, findings, typed or {})
    add_left_out(draft, findings, outcome, linked)
    if draft.links_wanted > MAX_LINKS:
        text = f"Only the first {MAX_LINKS:,} of {draft.links_wanted:,} addresses are links."
        add_alert(draft, text)
    add_charts(draft, slots)
    remark = "A new run replaces this sheet, unless it was edited outside the yellow cells."
    draft.add(Cell(remark, Look.LEAD, ACROSS), height=30)
    stamp = make_stamp(draft.values(), draft.formulas(), len(draft.charts))
    draft.add(Cell(stamp, Look.REMARK, ACROSS))
    return draft


def in_order(findings: Sequence[Finding]) -> list[Finding]:
    """Those with a fit first, and among them regressions, and then those with an answer."""
    return sorted(findings, key=_rank)


def _rank(finding: Finding) -> tuple[bool, bool, bool]:
    report, line = finding.report, finding.line
    return report.status != "fitted", not (line and line.formula), not (report.answers or line)


def add_title(draft: Draft, title: str, caption: str) -> None:
    cells = Cell(title, Look.TITLE, 3), Cell(caption, Look.CAPTION, ACROSS - 3)
    draft.frozen_rows = draft.add(*cells, height=30)


def add_body(
    draft: Draft, findings: Sequence[Finding], typed: Mapping[TypedKey, Typed] | None
) -> Slots:
    """Returns the places of the charts, whose data comes last."""
    slots = reserve_charts(draft, findings)
    add_comparisons(draft, findings)
    add_answers(draft, findings)
    if typed is not None:  # a summary could not keep what is typed
        # It loads numba, which a process that only deals out files must not wait for.
        from mlepipe.report.sheet.calculator import add_calculators

        add_calculators(draft, findings, typed)
    add_parameters(draft, findings)
    add_details(draft, findings)
    return slots


def tally(findings: Sequence[Finding]) -> str:
    statuses = [finding.report.status for finding in findings]
    counts = [f"{n:,} {s}" for s in ("fitted", "skipped", "failed") if (n := statuses.count(s))]
    cut = f" (the first {MAX_RESULTS:,} are shown)" if len(statuses) > MAX_RESULTS else ""
    return (", ".join(counts) or "no tables") + cut


def add_notes(draft: Draft, given: Sequence[str], findings: Sequence[Finding], rest: str) -> None:
    """One row however many there are, so that the cells below keep their addresses. `rest` says
    where the results are that have no room."""
    notes, total = list(given[:MAX_NOTES]), len(findings)
    if len(given) > MAX_NOTES:
        notes.append(f"Only the first {MAX_NOTES} of {len(given):,} notes are shown.")
    if total > MAX_RESULTS:
        cut = f"Only the first {MAX_RESULTS:,} of {total:,} results are shown; {rest} has all."
        notes.insert(0, cut)
    if not any(finding.report.status == "fitted" for finding in findings):
        why = "the reasons are above" if total else "no table of data was found"
        notes.insert(0, f"Nothing to fit: {why}.")
    look, height = (Look.ALERT, 0) if notes else (Look.REMARK, 4)
    draft.add(Cell("\n".join(notes), look, ACROSS), height=height)
