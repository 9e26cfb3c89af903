"""The dates of a text file, which come as labels, as the moments that a predictor needs."""

from collections.abc import Callable, Hashable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mlepipe.errors import DataError
from mlepipe.sources.columns import shown
from mlepipe.tables.dates import date_order, read_in_order, read_iso


class TypedDates:
    """Whether the day comes first is settled once, by the whole column, and only if it matters."""

    def __init__(self, name: Hashable, batches: Callable[[], Iterator[pd.Series]]) -> None:
        self._name, self._batches = name, batches

    def __call__(self, values: Any, place: Callable[[int], str]) -> pd.Series:
        codes, texts = _labels(values)
        if texts is None:
            return values
        moments = read_iso(texts)
        if np.isnat(moments).any():
            moments = read_in_order(texts, self._is_day_first)
        if (wrong := np.append(np.isnat(moments), False)[codes]).any():
            row = int(wrong.argmax())
            raise DataError(
                f"Column {self._name!r} has {shown(values.iloc[row])} at {place(row)}, which is no "
                "date like its others."
            )
        return pd.Series(np.append(moments, np.datetime64("NaT"))[codes], copy=False)

    @cached_property
    def _is_day_first(self) -> bool:
        labels = (_labels(values)[1] for values in self._batches())
        batches = (texts for texts in labels if texts is not None)
        day_first, doubt = date_order(batches)
        if doubt:
            raise DataError(f"Column {self._name!r} cannot be used: {doubt}.")
        return day_first


def _labels(values: pd.Series) -> tuple[np.ndarray, pd.Index | None]:
    """Each row's code, and the texts; None if the values are no text."""
    if values.dtype.kind != "O":
        return np.zeros(0, np.intp), None
    codes, labels = pd.factorize(values)
    if pd.api.types.infer_dtype(texts := np.asarray(labels, object)) != "string":
        return codes, None
    return codes, pd.Index(texts, object).str.strip()
