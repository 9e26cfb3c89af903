"""Every file, batch or partition must hold in a column what the first one holds there."""

from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd

from mlepipe.errors import DataError, RangesFound
from mlepipe.sources.base import Kind
from mlepipe.sources.columns import Column, shown, unwrapped
from mlepipe.tables.ranges import RangeCells

Answer = TypeVar("Answer")


class Notation(NamedTuple):
    """The decimal marks and the scales that text was read by, each with a cell to cite."""

    marks: dict[str, str]
    scales: dict[str, str]

    def joined(self, later: "Notation", name: Hashable) -> "Notation":
        both = Notation(*(ours | theirs | ours for ours, theirs in zip(self, later, strict=True)))
        if len(both.marks) > 1:
            raise DataError(
                f"Column {name!r} has {' and '.join(both.marks.values())}, whose decimal marks "
                "differ or are in doubt. Write them one way, without thousands marks."
            )
        require_one_scale(name, both.scales)
        return both


def kind_of(values: pd.Series) -> Kind | None:
    """None for a column without a value, whose dtype says nothing: readers make one up."""
    array = unwrapped(values)
    if pd.isna(array[:1]).all() and pd.isna(array).all():
        return None
    return Kind.LABELS if isinstance(array.dtype, pd.StringDtype) else Column(array).kind


def agreeing(
    values: pd.Series,
    name: Hashable,
    found: Kind | None,
    kind: Kind,
    place: Callable[[int], str],
    label: Hashable = None,
) -> pd.Series:
    """`values`, which hold `found`, as a column of `kind`.

    If they are all missing, they learn of one `label` that their column has elsewhere.
    """
    if label is not None and not values.notna().any():
        return blank(Kind.LABELS, len(values)).cat.rename_categories([label])
    if found is kind:
        return values
    given = values.notna().to_numpy()
    if not given.any():
        return blank(kind, len(values)).set_axis(values.index)
    culprits = given
    if kind is Kind.NUMBERS and found is Kind.LABELS:
        from mlepipe.sources.cells import ParsedLabels

        if (row := ParsedLabels(Column(unwrapped(values))).first_range()) is not None:
            raise RangesFound(
                f"Column {name!r} starts with numbers, but goes on with a range, which cannot be "
                f"used here: {shown(values.iloc[row])} at {place(row)}.",
                name,
            )
        # One stray word makes text of all the numbers beside it.
        words = given & pd.to_numeric(values.astype(object), errors="coerce").isna().to_numpy()
        culprits = words if words.any() else given
    first = int(culprits.argmax())
    assert found is not None
    raise DataError(
        f"Column {name!r} starts with {kind.value}, but goes on with {found.value}: "
        f"{shown(values.iloc[first])} at {place(first)}. Give it one type throughout."
    )


def as_ranges(
    values: pd.Series, name: Hashable, place: Callable[[int], str]
) -> tuple[RangeCells, Notation]:
    """Numbers and text may take turns from batch to batch."""
    if not values.notna().any():
        return RangeCells.exact(np.full(len(values), np.nan)), Notation({}, {})
    column = Column(unwrapped(values))
    if column.kind is Kind.LABELS:
        from mlepipe.sources.cells import ParsedLabels

        ranges, marks, scales = ParsedLabels(column).read(name, place)
        return ranges, Notation(marks, scales)
    agreeing(values, name, column.kind, Kind.NUMBERS, place)
    return RangeCells.exact(column.read_doubles(0, len(values))), Notation({}, {})


def holds_ranges(values: pd.Series) -> bool | None:
    """None for numbers, also those that are text: ranges may yet follow."""
    from mlepipe.sources import cells

    column = Column(unwrapped(values))
    return cells.holds_ranges(column) if column.kind is Kind.LABELS else None


def first_label(values: pd.Series) -> Hashable:
    return next(iter(values.dropna().head(1)), None)


def first_answer(answers: Iterable[Answer | None]) -> Answer | None:
    """Batches are asked in turn, until one can tell."""
    return next((answer for answer in answers if answer is not None), None)


def same_count(before: int | None, rows: int) -> int:
    """The rows of a pass, which must be as many as those of the one before."""
    if before not in (None, rows):
        raise DataError(
            f"The source gave {before:,} rows, and then {rows:,}, while it was being fitted. "
            "Collect or persist it first."
        )
    return rows


def require_one_scale(name: Hashable, titles: dict[str, str]) -> None:
    """`titles` names a file for each unit or sign. Only a percent sign must not be left off."""
    if len(titles) > 1 + ("" in titles and "%" not in titles):
        where = " and ".join(f"{scale or 'no sign'} in {title}" for scale, title in titles.items())
        raise DataError(f"Column {name!r} has {where}. Convert them to one scale.")


def blank(kind: Kind, length: int) -> pd.Series:
    if kind is Kind.LABELS:
        return pd.Series(pd.Categorical.from_codes(np.full(length, -1, np.int8), [""]))
    return pd.Series(np.full(length, np.nan))
