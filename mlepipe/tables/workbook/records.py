"""What reading a file gives: tables of typed columns, and all that was left out of them."""

from dataclasses import dataclass, field

import pandas as pd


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
    "boolean", datetime64, or object labels with None for missing. `problem` is empty, or says
    why the column must not be fitted.
    """

    name: str
    range: str
    values: pd.Series
    left_out: list[LeftOut] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    problem: str = ""


@dataclass(eq=False)
class SheetTable:
    """Columns that share their rows. `left_out` lists whole rows, such as totals."""

    sheet: str
    range: str
    columns: list[TypedColumn]
    left_out: list[LeftOut] = field(default_factory=list)


@dataclass(eq=False)
class Reading:
    """The tables of a file, and notes on what was not read."""

    tables: list[SheetTable] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
