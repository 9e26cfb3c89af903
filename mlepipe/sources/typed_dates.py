"""The dates of a text file, which come as labels, as the moments that a predictor needs."""

from collections.abc import Callable, Hashable, Iterator
from functools import cached_property

import numpy as np
import pandas as pd

from mlepipe.errors import DataError
from mlepipe.sources.columns import shown
from mlepipe.tables.dates import date_order, read_in_order, read_iso


class TypedDates:
    """Whether the day comes first is settled once, by the whole column, and only if it matters."""

    def __init__(self, name: Hashable, batches: Callable[[], Iterator[pd.Series]]) -> None:
        self._name, self._batches = name, batches

    def __call__(self, values: pd.Series, place: Callable[[int], str]) -> pd.Series:
        if (texts := _texts(values)).empty:
            return values
        moments = read_iso(texts)
        if np.isnat(moments).any():
            moments = read_in_order(texts, self._is_day_first)
        moments = np.append(moments, np.datetime64("NaT", "s"))[values.cat.codes]
        if (wrong := np.isnat(moments) & values.notna().to_numpy()).any():
            row = int(wrong.argmax())
            raise DataError(
                f"Column {self._name!r} has {shown(values.iloc[row])} at {place(row)}, which is no "
                "date like its others."
            )
        return pd.Series(moments, copy=False)

    @cached_property
    def _is_day_first(self) -> bool:
        day_first, doubt = date_order(map(_texts, self._batches()))
        if doubt:
            raise DataError(f"Column {self._name!r} cannot be used: {doubt}.")
        return day_first


def _texts(values: pd.Series) -> pd.Index:
    """The labels of a text file's batch. Other parts have none."""
    labels = values.cat.categories if values.dtype == "category" else ()
    return pd.Index(labels if pd.api.types.infer_dtype(labels) == "string" else [], object)
