"""One table of the results of all files: for Python, as CSV, or as a workbook."""

import csv
import hashlib
import io
import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from mlepipe.errors import WorkbookError
from mlepipe.records import ColumnReport
from mlepipe.report.findings import Finding, Outcome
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
CSV_START = ("\ufeff" + ",".join([*_COLUMNS, "check"])).encode()
# Where a spreadsheet would find a formula, also one that splits lines at semicolons.
_FORMULA_START = re.compile(r"(?:^|;)(?=\s*[=+\-@])", re.MULTILINE)


def results_frame(outcomes: Iterable[Outcome]) -> pd.DataFrame:
    """The objects of `--json` as rows, and a failed row for each file that gave none."""
    records = _records(outcomes)
    frame = (
        pd.DataFrame(records) if records else pd.DataFrame(columns=list(_failure("").record("")))
    )
    return frame.astype(dict.fromkeys(("mean", "loglik", "aic"), float))


def summary_csv(outcomes: Iterable[Outcome]) -> bytes:
    rows = map(_flatten, _records(outcomes))
    return _csv([[_csv_field(value) for value in row] for row in rows])


def is_intact_csv(content: bytes) -> bool:
    text = io.StringIO(content.decode("utf-8-sig", "replace"), newline="")
    try:
        return _csv([row[:-1] for row in csv.reader(text)][1:]) == content
    except csv.Error:
        return False


def summary_draft(outcomes: Iterable[Outcome]) -> Draft:
    rows = [_flatten(record) for record in _records(outcomes)]
    if len(rows) > MAX_SHEET_ROWS:
        raise WorkbookError(
            f"a summary workbook holds {MAX_SHEET_ROWS:,} results, not {len(rows):,}; name a .csv"
        )
    draft = Draft("MLE summary", list(_COLUMNS.values()))
    draft.frozen_rows = draft.add(*(Cell(name, Look.HEADER) for name in _COLUMNS))
    for row in rows:
        draft.add(*(number(v) if isinstance(v, int | float) else Cell(v) for v in row))
    return draft


def _records(outcomes: Iterable[Outcome]) -> list[dict[str, Any]]:
    records = []
    for outcome in outcomes:
        findings = [_failure(outcome.error)] if outcome.error else outcome.findings
        records += [finding.record(str(outcome.path)) for finding in findings]
    return records


def _failure(reason: str) -> Finding:
    return Finding("", "", "", ColumnReport("", "failed", reason))


def _flatten(record: dict[str, Any]) -> list[Any]:
    params = record["params"]
    flat = record | {
        "notes": " ".join(record["notes"]),
        "params": json.dumps(params, ensure_ascii=False) if params else "",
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


def _csv(rows: Sequence[list[str]]) -> bytes:
    """The last column is a checksum of all rows. The byte order mark is for Excel."""
    check = "c" + hashlib.sha256(json.dumps(rows).encode()).hexdigest()[:8]
    text = io.StringIO()
    csv.writer(text).writerows([[*_COLUMNS, "check"], *([*row, check] for row in rows)])
    return text.getvalue().encode("utf-8-sig")
