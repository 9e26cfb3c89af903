"""Every file, batch or partition must hold in a column what the first one holds there."""

from collections.abc import Callable, Hashable

import numpy as np
import pandas as pd

from mlepipe.errors import DataError
from mlepipe.sources.base import Kind
from mlepipe.sources.columns import Column
from mlepipe.sources.frame import shown, unwrapped


def kind_of(values: pd.Series) -> Kind | None:
    """None for a column without a value, whose dtype says nothing: readers make one up."""
    array = unwrapped(values)
    if pd.isna(array[:1]).all() and pd.isna(array).all():
        return None
    return Kind.LABELS if isinstance(array.dtype, pd.StringDtype) else Column(array).kind


def agreeing(
    values: pd.Series, name: Hashable, found: Kind | None, kind: Kind, place: Callable[[int], str]
) -> pd.Series:
    """`values`, which hold `found`, as a column of `kind`."""
    if found is kind:
        return values
    given = values.notna().to_numpy()
    if not given.any():
        return blank(kind, len(values)).set_axis(values.index)
    culprits = given
    if kind is Kind.NUMBERS and found is Kind.LABELS:
        # One stray word makes text of all the numbers beside it.
        words = given & pd.to_numeric(values.astype(object), errors="coerce").isna().to_numpy()
        culprits = words if words.any() else given
    first = int(culprits.argmax())
    assert found is not None
    raise DataError(
        f"Column {name!r} starts with {kind.value}, but goes on with {found.value}: "
        f"{shown(values.iloc[first])} at {place(first)}. Give it one type throughout."
    )


def require_one_scale(name: Hashable, titles: dict[str, str]) -> None:
    """`titles` names a file for each unit or sign. Only a percent sign must not be left off."""
    if len(titles) > 1 + ("" in titles and "%" not in titles):
        where = " and ".join(f"{scale or 'no sign'} in {title}" for scale, title in titles.items())
        raise DataError(f"Column {name!r} has {where}. Convert them to one scale.")


def blank(kind: Kind, length: int) -> pd.Series:
    if kind is Kind.LABELS:
        return pd.Series(pd.Categorical.from_codes(np.full(length, -1, np.int8), [""]))
    return pd.Series(np.full(length, np.nan))
