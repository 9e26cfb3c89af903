"""The results of all files: one table for Python or as CSV, and a workbook with a report too."""

import csv
import hashlib
import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from mlepipe.errors import WorkbookError
from mlepipe.records import ColumnReport
from mlepipe.report.findings import Finding, Outcome, with_wholes
from mlepipe.report.sheet import results
from mlepipe.report.sheet.answers import add_answers, add_comparisons
from mlepipe.report.sheet.details import add_parameters
from mlepipe.report.sheet.layout import WIDTHS, add_heading
from mlepipe.report.sheet.overview import add_overview
from mlepipe.report.sheet.pictures import Slots, add_charts
from mlepipe.xlsx.draft import MAX_TEXT, Cell, Draft, number, printable
from mlepipe.xlsx.looks import Look

MAX_SHEET_ROWS = 30_000
SPELLED_OUT = 3  # parameters that get cells of their own; no curve has more

# The columns of a summary file, with their widths on a sheet.
_COLUMNS = {
    **{"file": 30, "sheet": 16, "column": 22, "group": 12, "range": 14, "status": 10},
    **{"reason": 40, "n": 13, "n_missing": 12, "mean": 14, "family": 22},
    **{
        f"{prefix}_{position}": 14
        for position in range(1, SPELLED_OUT + 1)
        for prefix in ("parameter", "estimate", "se")
    },
    **{"loglik": 14, "aic": 14, "verdict": 30, "notes": 60, "params": 70},
}
_HEADER_1 = [*_COLUMNS, "check"]  # of format 1
_COLUMNS |= {"n_censored": 12, "pooled": 10, "pvalue_equal": 14, "answers": 70}
_HEADER = [*_COLUMNS, "check"]
CSV_STARTS = tuple(("\ufeff" + ",".join(header)).encode() for header in (_HEADER_1, _HEADER))
# Where a spreadsheet would find a formula, also one that splits lines at semicolons.
_FORMULA_START = re.compile(r"(?:^|;)(?=\s*[=+\-@])", re.MULTILINE)


def results_frame(outcomes: Iterable[Outcome], pooled: Sequence[Finding] = ()) -> pd.DataFrame:
    """The objects of `--json` as rows, and a failed row for each file that gave none."""
    records = _records(outcomes, pooled)
    frame = pd.DataFrame(records, columns=None if records else list(_failure("").record("")))
    if pooled:
        frame["pooled"] = frame["pooled"].eq(True)
    return frame.astype(dict.fromkeys(("mean", "loglik", "aic"), float))


def summary_csv(outcomes: Iterable[Outcome], pooled: Sequence[Finding]) -> bytes:
    rows = map(_flatten, _records(outcomes, pooled))
    return _csv(_HEADER, [[_csv_field(value) for value in row] for row in rows])


def is_intact_csv(content: bytes) -> bool:
    text = io.StringIO(content.decode("utf-8-sig", "replace"), newline="")
    header = _HEADER_1 if content.startswith(CSV_STARTS[0]) else _HEADER
    try:
        return _csv(header, [row[:-1] for row in csv.reader(text)][1:]) == content
    except csv.Error:
        return False


def summary_drafts(outcomes: Sequence[Outcome], pooled: Sequence[Finding]) -> tuple[Draft, Draft]:
    """A report to read, and the table to filter."""
    rows = [_flatten(record) for record in _records(outcomes, pooled)]
    if len(rows) > MAX_SHEET_ROWS:
        raise WorkbookError(
            f"a summary workbook holds {MAX_SHEET_ROWS:,} results, not {len(rows):,}; name a .csv"
        )
    # The report has the answers, in cells of their own.
    widths = {name: width for name, width in _COLUMNS.items() if name != "answers"}
    table = Draft("MLE summary", list(widths.values()), is_one_page_wide=False)
    table.frozen_rows = table.add(*(Cell(name, Look.HEADER) for name in widths))
    for row in rows:
        cells = (number(v) if isinstance(v, int | float) else Cell(v) for v in row[: len(widths)])
        table.add(*cells, height=17)
    return _report(outcomes, pooled), table


def _report(outcomes: Sequence[Outcome], pooled: Sequence[Finding]) -> Draft:
    """The pools in full. Of each file it has the top rows, what was asked, and the parameters."""
    stems, every, notes = Counter(outcome.path.stem for outcome in outcomes), [], []
    for outcome in outcomes:
        name = outcome.path.stem if stems[outcome.path.stem] == 1 else str(outcome.path)
        notes += [f"{name}: {note}" for note in [outcome.error, *outcome.notes] if note]
        every += [replace(finding, origin=name) for finding in outcome.findings]
    findings = results.in_order(with_wholes(every[: results.MAX_RESULTS]))
    failed = sum(bool(outcome.error) for outcome in outcomes)
    files = f"{len(outcomes):,} file{'s' * (len(outcomes) != 1)}"
    files += f", of which {failed:,} could not be processed" * bool(failed)
    draft, slots = Draft("MLE report", WIDTHS), Slots()
    results.add_title(draft, "Maximum-likelihood fits", f"{files}: {results.tally(every)}")
    if pooled:
        add_overview(draft, pooled, linked=False)
        slots = results.add_body(draft, pooled, None)
        add_heading(draft, "Each file", "Under its own choice of family. Its own sheet has more.")
    add_overview(draft, findings, linked=False)
    results.add_notes(draft, notes, every, "the sheet MLE summary")
    add_comparisons(draft, findings)
    add_answers(draft, [_only_asked(finding) for finding in findings])
    add_parameters(draft, findings)
    add_charts(draft, slots)
    return draft


def _only_asked(finding: Finding) -> Finding:
    asked = [answer for answer in finding.report.answers if answer.is_asked]
    return replace(finding, report=replace(finding.report, answers=asked))


def _records(outcomes: Iterable[Outcome], pooled: Sequence[Finding]) -> list[dict[str, Any]]:
    records = []
    for outcome in outcomes:
        findings = [_failure(outcome.error)] if outcome.error else outcome.findings
        records += [finding.record(str(outcome.path)) for finding in findings]
    return records + [finding.record("") for finding in pooled]


def _failure(reason: str) -> Finding:
    return Finding("", "", "", ColumnReport("", "failed", reason))


def _flatten(record: dict[str, Any]) -> list[Any]:
    params = record["params"]
    flat = record | {
        "notes": " ".join(record["notes"]),
        "params": json.dumps(params, ensure_ascii=False) if params else "",
        "answers": json.dumps(record["answers"]) if record["answers"] else "",
    }
    for position, name in enumerate(list(params)[:SPELLED_OUT], 1):
        flat[f"parameter_{position}"] = name
        flat[f"estimate_{position}"] = params[name]
        flat[f"se_{position}"] = record["se"].get(name)
    values = (flat.get(column) for column in _COLUMNS)
    return [str(value) if isinstance(value, bool) else value for value in values]


def _csv_field(value: object) -> str:
    if not isinstance(value, str):
        return "" if value is None else repr(value)
    return _FORMULA_START.sub("\\g<0>'", printable(value)[:MAX_TEXT])


def _csv(header: list[str], rows: Sequence[list[str]]) -> bytes:
    """The last column is a checksum of all rows. The byte order mark is for Excel."""
    check = "c" + hashlib.sha256(json.dumps(rows).encode()).hexdigest()[:8]
    text = io.StringIO()
    csv.writer(text).writerows([header, *([*row, check] for row in rows)])
    return text.getvalue().encode("utf-8-sig")
