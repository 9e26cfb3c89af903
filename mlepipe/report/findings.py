"""What a run found in a file, as plain data for the sheet, the summary and the terminal."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mlepipe.records import ColumnReport
from mlepipe.tables.workbook.records import LeftOut


@dataclass
class Line:
    """What a straight-line fit has beyond a column's report."""

    x_name: str
    r2: float = math.nan
    resid_sd: float = math.nan
    p_values: dict[str, float] = field(default_factory=dict)
    points: list[tuple[float, float]] = field(
        default_factory=list
    )  # at most as many as a chart shows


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

    @property
    def group(self) -> str | float | bool | None:
        """The group's key as JSON can hold it; None stands for rows without one."""
        key: object = self.report.group
        if pd.isna(key):
            return None
        if isinstance(key, np.generic) and not isinstance(key, np.datetime64):
            key = key.item()
        if isinstance(key, float) and math.isfinite(key):
            return int(key) if key.is_integer() and abs(key) < 2**53 else key
        return key if isinstance(key, int) else str(key).removesuffix(" 00:00:00")

    @property
    def label(self) -> str:
        name = f"{self.column} against {self.line.x_name}" if self.line else self.column
        if self.by is None or self.report.group is None:  # skipped as a whole
            return name
        return f"{name} ({self.by}: {'blank' if self.group is None else self.group})"

    def record(self, file: str) -> dict[str, Any]:
        """One object of `--json`."""
        report = self.report
        record = {"file": file, "sheet": self.sheet, "column": self.column, "range": self.range}
        line = self.line and {"x": self.line.x_name, "r2": _finite(self.line.r2)}
        return {
            **record,
            **({} if self.by is None else {"group": self.group}),
            "status": report.status,
            "reason": report.reason,
            "n": int(report.n),
            "n_missing": int(report.n_missing),
            "n_censored": int(report.n_censored),
            "mean": _finite(report.mean),
            "family": report.family,
            "params": {str(name): _finite(value) for name, value in report.params.items()},
            "se": {str(name): _finite(value) for name, value in report.se.items()},
            "loglik": _finite(report.loglik),
            "aic": _finite(report.aic),
            **(line or {}),
            "verdict": report.verdict,
            "notes": list(report.notes),
        }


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


def brief(value: float) -> str:
    """A number for a sentence: four significant digits, or all of a large one's whole part."""
    if math.isnan(value):
        return "–"
    return f"{value:,.0f}" if 999.95 <= abs(value) < 1e9 else f"{value + 0.0:.4g}"


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
