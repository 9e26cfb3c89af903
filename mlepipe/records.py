"""What the automatic choice says about one column, as plain data.

It stands apart, so that a process which only prints these need not load the engine.
"""

from collections.abc import Hashable
from dataclasses import dataclass, field
from math import nan
from typing import Literal, NamedTuple

Status = Literal["fitted", "skipped", "failed"]


class Candidate(NamedTuple):
    """One family that was considered; `delta` is its AICc above the lowest."""

    family: str
    status: Status
    reason: str
    loglik: float = nan
    aic: float = nan
    aicc: float = nan
    bic: float = nan
    delta: float = nan


class QuantilePair(NamedTuple):
    """`observed` is NaN where censoring hides it."""

    q: float
    fitted: float
    observed: float


class Histogram(NamedTuple):
    """Observed and expected counts in at most 30 bars."""

    labels: list[str]
    observed: list[float]
    expected: list[float]


class Specification(NamedTuple):
    """What a sheet gives beside a column's values. NaN stands for what it does not give."""

    lower: float = nan
    upper: float = nan
    nominal: float = nan


@dataclass
class ColumnReport:
    """One column, or one group of it. Figures that do not exist are NaN or empty."""

    column: Hashable
    status: Status
    reason: str = ""
    group: Hashable = None
    n: int = 0
    n_missing: int = 0
    mean: float = nan  # of the exact values with their weights, also for a skipped column
    treated_as: str = ""  # "counts"
    why: str = ""  # "whole numbers, 0 or more, with a median of 3"
    n_censored: int = 0
    understood: str = ""  # "12 failed, 58 still running, going by 'F/S'."; the first note too
    spec: Specification | None = None
    unit: str = ""  # "seconds" for durations, of which a spreadsheet's own unit is the day
    number_format: str = ""  # for durations, as the sheet shows them: "mm:ss" or "[h]:mm:ss"
    family: str | None = None
    options: dict[str, object] = field(default_factory=dict)  # of its distribution
    params: dict[str, float] = field(default_factory=dict)
    se: dict[str, float] = field(default_factory=dict)
    loglik: float = nan
    aic: float = nan
    bic: float = nan
    notes: list[str] = field(default_factory=list)
    candidates: list[Candidate] = field(default_factory=list)
    verdict: str = ""
    intervals: dict[str, tuple[float, float]] = field(default_factory=dict)  # 95%
    sentence: str = ""
    quantiles: list[QuantilePair] = field(default_factory=list)
    histogram: Histogram | None = None
    # Purpose ("Random draw", "P(X ≤ A1)") to an Excel formula, "=" included.
    formulas: dict[str, str] = field(default_factory=dict)
