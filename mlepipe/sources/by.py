"""The keys of `by=` and `groupby`, in the forms that pandas takes."""

import copy
from collections.abc import Hashable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from mlepipe.errors import DataError, MleError
from mlepipe.sources.base import Source

# A column's or an index level's name, a Grouper, a value for each row, or a map of the index.
Key: TypeAlias = Any


def keys_in(by: Any, source: Source) -> list[Key]:
    """A list, or an Index, names several keys, unless it holds a value for each row."""
    if not isinstance(by, list | pd.Index):
        return [by]
    if not len(by):
        raise MleError("Grouping needs at least one column.")
    names = set(source.columns) | set(source.level_names)
    is_plain = isinstance(by, pd.Index) or all(map(is_name, by))
    if is_plain and len(by) == source.shape()[0] and not all(key in names for key in by):
        if isinstance(by, pd.MultiIndex):
            return [by.get_level_values(level) for level in range(by.nlevels)]
        return [by if isinstance(by, pd.Index) else pd.Series(by).array]
    if isinstance(by, pd.Index) and not any(key in names for key in by):
        raise DataError(f"This Index has {len(by):,} values, and not one for each row.")
    return list(by)


def is_name(key: Key) -> bool:
    return pd.api.types.is_hashable(key) and not (callable(key) or isinstance(key, pd.Grouper))


def follows_from_index(key: Key) -> bool:
    return callable(key) or isinstance(key, Mapping)


def level_of(grouper: pd.Grouper, index: pd.Index) -> pd.Index:
    try:
        return index.get_level_values(0 if grouper.level is None else grouper.level)
    except (KeyError, IndexError):
        raise DataError(f"The index has no level {grouper.level!r}.") from None


def binned(times: pd.Series | pd.Index, grouper: pd.Grouper, name: Hashable) -> pd.Index:
    """The label of the period that each time lies in, as `groupby` would give it."""
    times = pd.Index(times)
    if grouper.freq is None:
        return times
    if isinstance(times.dtype, pd.ArrowDtype):
        times = pd.Index(times.to_numpy(), name=times.name)
    if not isinstance(times, pd.DatetimeIndex | pd.TimedeltaIndex | pd.PeriodIndex):
        raise DataError(
            f"A Grouper with freq= needs dates or durations, but {name!r} holds {times.dtype}. "
            "Convert it with pd.to_datetime."
        )
    rows = np.flatnonzero(times.notna())
    if not len(rows):
        return times
    if not times.is_monotonic_increasing:
        rows = rows[times[rows].argsort()]
    on_index = copy.copy(grouper)
    on_index.key = on_index.level = None
    sizes = pd.Series(np.zeros(len(rows), np.int8), times[rows]).groupby(on_index).size()
    periods = np.full(len(times), -1)
    periods[rows] = np.arange(len(sizes)).repeat(sizes.to_numpy())
    return pd.Index(sizes.index.array.take(periods, allow_fill=True), name=times.name)
