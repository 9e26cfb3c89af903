"""What reading a file gives: tables of typed columns, and all that was left out of them."""

from dataclasses import dataclass, field

import pandas as pd

from mlepipe.records import Specification


@dataclass(frozen=True)
class LeftOut:
    """A cell or a row that is not used as an observation."""

    address: str
    content: str
    reason: str


@dataclass(eq=False)
class TypedColumn:
    """The typed cells under one header.

    `values` is indexed by the 1-based sheet rows of the table's observations. It is float64,
    "boolean", datetime64, timedelta64, or objects with None for missing: labels, or with
    `has_ranges` numbers among text such as "<0.5". `problem` is empty, or says
    why the column must not be fitted.
    """

    name: str
    range: str
    values: pd.Series
    left_out: list[LeftOut] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    problem: str = ""
    why_no_predictor: str = ""  # of dates that may be day first or month first, and so stay text
    has_ranges: bool = False
    hides_values: bool = False  # the problem is cells such as TNTC, which only --as-is leaves out
    spec: Specification | None = None
    number_format: str = ""  # of durations
    # What it is if an option names it, where the type or the problem is only a guess.
    named: "TypedColumn | None" = None

    def as_named(self) -> "TypedColumn":
        return self.named or self

    @property
    def exact_values(self) -> pd.Series:
        """Without the cells that are ranges, and with durations in seconds."""
        if self.number_format:
            return self.values.dt.total_seconds()
        return pd.to_numeric(self.values, errors="coerce") if self.has_ranges else self.values


@dataclass(eq=False)
class SheetTable:
    """Columns that share their rows. `left_out` lists whole rows, such as totals."""

    sheet: str
    range: str
    columns: list[TypedColumn]
    left_out: list[LeftOut] = field(default_factory=list)
    # Where its variables seem to run along the rows: what it is if an option names a column.
    named: "SheetTable | None" = None


@dataclass(eq=False)
class FileTables:
    """The tables of a file, and notes on what was not read."""

    tables: list[SheetTable] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
