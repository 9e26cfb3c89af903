"""What a run found in a file, as plain data for the sheet, the summary and the terminal."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mlepipe import records
from mlepipe.records import Answer, ColumnReport
from mlepipe.tables.workbook.records import LeftOut


@dataclass
class Line:
    """What a straight line, or the regression of a `formula`, has beyond a column's report."""

    x_name: str
    formula: str = ""
    r2: float = math.nan
    resid_sd: float = math.nan
    p_values: dict[str, float] = field(default_factory=dict)
    # Its chart, with at most as many rows as one shows.
    y_name: str = ""
    points: list[tuple[float, float]] = field(default_factory=list)
    censored: list[tuple[float, float]] = field(default_factory=list)
    curve: records.Path | None = None
    curve_name: str = "Fitted"
    has_dates: bool = False  # x is in a spreadsheet's days

    def label(self, column: str) -> str:
        return self.formula or f"{column} against {self.x_name}"

    def record(self) -> dict[str, Any]:
        if not self.formula:
            return {"x": self.x_name, "r2": _finite(self.r2)}
        return {"formula": self.formula, "r2": _finite(self.r2), "pvalues": _figures(self.p_values)}


@dataclass
class Finding:
    """The result for one column, one group of it, or one line."""

    sheet: str
    column: str
    range: str
    report: ColumnReport
    by: str | None = None  # the column that `report.group` is a value of
    left_out: list[LeftOut] = field(default_factory=list)
    line: Line | None = None
    pooled_over: str = ""  # what its values come from: "files", "sheets" or "tables"
    origin: str = ""  # its file or sheet, where others have a column of that name too

    @property
    def is_pooled(self) -> bool:
        return bool(self.pooled_over)

    @property
    def members(self) -> str:
        """The plural for what its comparison compares."""
        return self.pooled_over or "groups"

    @property
    def label(self) -> str:
        name = self.line.label(self.column) if self.line else self.column
        is_group = self.by is not None and self.report.group is not None  # else skipped as a whole
        within = [self.origin, f"{self.by}: {key_text(self.report.group)}" * is_group]
        if self.is_pooled or self.report.comparison:
            within.append("pooled" if self.is_pooled else "all rows")
        return f"{name} ({', '.join(filter(None, within))})" if any(within) else name

    def record(self, file: str) -> dict[str, Any]:
        """One object of `--json`."""
        report = self.report
        return {
            **{"file": file, "sheet": self.sheet, "column": self.column, "range": self.range},
            **({} if self.by is None else {"group": _plain_key(report.group)}),
            "status": report.status,
            "reason": report.reason,
            "n": int(report.n),
            "n_missing": int(report.n_missing),
            "n_censored": int(report.n_censored),
            "mean": _finite(report.mean),
            "family": report.family,
            "params": _figures(report.params),
            "se": _figures(report.se),
            "loglik": _finite(report.loglik),
            "aic": _finite(report.aic),
            **(self.line.record() if self.line else {}),
            "verdict": report.verdict,
            "notes": list(report.notes),
            "answers": list(map(_answer_record, report.answers)),
            **self._comparison_record(),
        }

    def _comparison_record(self) -> dict[str, Any]:
        report, record = self.report, dict[str, Any]()
        if report.rivals:
            record["rivals"] = [
                {"family": rival.family, "answers": list(map(_answer_record, rival.answers))}
                for rival in report.rivals
            ]
        comparison = (report.whole or report).comparison
        if comparison or self.is_pooled:
            record["pvalue_equal"] = comparison and _finite(comparison.pvalue)
        if self.is_pooled:
            record["pooled"] = True
            record["members"] = [
                {"name": m.key, "n": m.n, "params": _figures(m.params), "differs": m.differs}
                for m in (comparison.members if comparison else ())
            ]
        return record


def with_wholes(findings: Iterable[Finding]) -> list[Finding]:
    """Before the groups of a column that were compared, a finding for all its rows."""
    found: list[Finding] = []
    for finding in findings:
        whole = finding.report.whole
        if whole and not (found and found[-1].report.whole is whole):
            found.append(replace(finding, report=whole, by=None))
        found.append(finding)
    return found


def pool_name(column: str) -> str:
    """Equal for the headers that --pool takes for one."""
    return " ".join(column.casefold().split())


def key_text(key: object) -> str:
    return "blank" if (plain := _plain_key(key)) is None else str(plain)


def _plain_key(key: object) -> str | float | bool | None:
    """A group's key as JSON can hold it; None stands for rows without one."""
    if pd.isna(key):
        return None
    if isinstance(key, np.generic) and not isinstance(key, np.datetime64):
        key = key.item()
    if isinstance(key, float) and math.isfinite(key):
        return int(key) if key.is_integer() and abs(key) < 2**53 else key
    return key if isinstance(key, int) else str(key).removesuffix(" 00:00:00")


def _answer_record(answer: Answer) -> dict[str, Any]:
    at = list(map(_finite, answer.at)) if isinstance(answer.at, tuple) else answer.at
    bounded = {"estimate": answer.estimate, "lower": answer.lower, "upper": answer.upper}
    return {"question": answer.question, "at": at, **_figures(bounded)}


@dataclass
class Outcome:
    """How one input fared. With an `error`, nothing was written."""

    path: Path
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # Whole rows, such as totals, each with its sheet.
    left_out_rows: list[tuple[str, LeftOut]] = field(default_factory=list)
    output: Path | None = None
    error: str = ""


def _figures(by_name: dict[str, float]) -> dict[str, float | None]:
    return {str(name): _finite(value) for name, value in by_name.items()}


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
