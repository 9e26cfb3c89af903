"""The results sheet, from top to bottom."""

from mlepipe.report.findings import Outcome
from mlepipe.report.sheet.details import add_details
from mlepipe.report.sheet.overview import HEADER, add_overview_row
from mlepipe.report.sheet.pictures import add_charts, reserve_charts
from mlepipe.report.sheet.stamp import make_stamp
from mlepipe.xlsx.draft import MAX_LINKS, SHEET_NAME, Cell, Draft
from mlepipe.xlsx.looks import Look

MAX_RESULTS = 2_000
MAX_NOTES = 20
WIDTHS = (24, 19, 25, 13, 13, 21, 13, 13, 13, 34, 25, 15)


def results_draft(outcome: Outcome, linked: bool) -> Draft:
    """`linked` says whether the sheet will stand in the same workbook as the data."""
    draft, across = Draft(SHEET_NAME, WIDTHS), len(WIDTHS)
    findings = outcome.findings[:MAX_RESULTS]
    draft.add(
        Cell("Maximum-likelihood fits", Look.TITLE, 3), _tally(outcome, across - 3), height=30
    )
    draft.frozen_rows = draft.add(*HEADER, height=21)
    for finding in findings:
        add_overview_row(draft, finding, linked)
    # One row however many notes there are, so that the cells below keep their addresses.
    notes = _notes(outcome)
    draft.add(Cell("\n".join(notes), Look.ALERT if notes else Look.REMARK, across))
    slots = reserve_charts(draft, findings)
    add_details(draft, findings, outcome, linked)
    if draft.links_wanted > MAX_LINKS:
        text = f"Only the first {MAX_LINKS:,} of {draft.links_wanted:,} addresses are links."
        draft.add(Cell(text, Look.ALERT, across))
    add_charts(draft, slots)
    draft.add(
        Cell("A new run replaces this sheet, unless its values were edited.", Look.REMARK, across)
    )
    draft.add(Cell(make_stamp(draft.values(), len(draft.charts)), Look.REMARK, across))
    return draft


def _tally(outcome: Outcome, span: int) -> Cell:
    statuses = [finding.report.status for finding in outcome.findings]
    counts = [f"{n:,} {s}" for s in ("fitted", "skipped", "failed") if (n := statuses.count(s))]
    cut = f" (the first {MAX_RESULTS:,} are shown)" if len(statuses) > MAX_RESULTS else ""
    return Cell(f"{outcome.path.name}: {', '.join(counts) or 'no tables'}{cut}", Look.CAPTION, span)


def _notes(outcome: Outcome) -> list[str]:
    notes, total = outcome.notes[:MAX_NOTES], len(outcome.findings)
    if len(outcome.notes) > MAX_NOTES:
        notes.append(f"Only the first {MAX_NOTES} of {len(outcome.notes):,} notes are shown.")
    if total > MAX_RESULTS:
        notes.insert(
            0, f"Only the first {MAX_RESULTS:,} of {total:,} results are shown; --summary has all."
        )
    if not any(finding.report.status == "fitted" for finding in outcome.findings):
        why = "the reasons are above" if total else "no table of data was found"
        notes.insert(0, f"Nothing to fit: {why}.")
    return notes
