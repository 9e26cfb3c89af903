"""The keys of `by=` and `groupby`, in the forms that pandas takes."""

from collections.abc import Hashable, Mapping
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from mlepipe.errors import DataError, MleError
from mlepipe.sources.base import Source

# A column's or an index level's name, a Grouper, a value for each row, or a map of the index.
Key: TypeAlias = Any
_OF_PERIODS = ("key", "level", "freq", "closed", "label", "convention", "origin", "offset")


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


def name_of(key: Key) -> Hashable:
    """Of the column behind a name or a Grouper."""
    return key.key if isinstance(key, pd.Grouper) else key


def is_on_column(key: Key) -> bool:
    """Whether a table without an index can give it."""
    return is_name(key) or (isinstance(key, pd.Grouper) and key.key is not None)


def is_reusable(key: Key) -> bool:
    """Whether it can split other rows than those that it came with."""
    return is_name(key) or isinstance(key, pd.Grouper) or follows_from_index(key)


def with_periods_of(key: Key, fitted: Key) -> Key:
    """The name of a column of times, where the fitted key had periods, stands for those."""
    return on_its_column(fitted, key) if has_periods(fitted) and is_name(key) else key


def has_periods(key: Key) -> bool:
    return isinstance(key, pd.Grouper) and key.freq is not None


def without_periods(key: Key) -> Key:
    return pd.Grouper(key=key.key, level=key.level) if has_periods(key) else key


def on_its_column(key: Key, name: Hashable) -> Key:
    """The same for a column of this name that holds its values."""
    return _changed(key, key=name, level=None) if has_periods(key) else name


def pinned(key: Key, labels: pd.Index) -> Key:
    """A Grouper that cuts any rows as it cut those which gave these labels."""
    if not (has_periods(key) and isinstance(key.freq, pd.offsets.Tick) and labels.notna().any()):
        return key
    if not isinstance(labels, pd.DatetimeIndex) or key.freq == pd.offsets.Day():
        return key
    return _changed(key, origin=labels.min(), offset=None)


def require_fixed_periods(grouper: pd.Grouper, times: pd.Series) -> None:
    """By default pandas counts periods from the earliest row, which a batch does not know."""
    freq, zone = grouper.freq, getattr(times.dtype, "tz", None)
    if times.dtype.kind != "m" and isinstance(freq, pd.offsets.Tick) and freq != pd.offsets.Day():
        whole = pd.Timedelta("1D" if zone is None or str(zone) == "UTC" else "1h")
        divides = whole % pd.Timedelta(freq) == pd.Timedelta(0)
        is_fixed = not isinstance(grouper.origin, str) or grouper.origin == "epoch"
        if is_fixed or (divides and grouper.origin == "start_day"):
            return
    elif times.dtype.kind != "m" and freq.n == 1:
        return
    raise MleError(
        f"Periods of {freq.freqstr} would begin at the earliest of whichever rows are at hand. "
        "Give the Grouper hours or minutes and an origin=, or group by a column of the periods."
    )


def _changed(grouper: pd.Grouper, **changes: object) -> pd.Grouper:
    return pd.Grouper(**{name: getattr(grouper, name) for name in _OF_PERIODS} | changes)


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
    if isinstance(times.dtype, pd.ArrowDtype) and times.dtype.kind in "mM":
        times = pd.Index(times.array.__arrow_array__().to_pandas(), name=times.name)
    if isinstance(times, pd.CategoricalIndex):
        times = pd.Index(np.asarray(times), name=times.name)
    if times.inferred_type in ("date", "datetime", "string") or times.isna().all():
        with suppress(ValueError):  # a CSV file's dates are text, and only this form is unambiguous
            times = pd.to_datetime(times, format="ISO8601")
    if not isinstance(times, pd.DatetimeIndex | pd.TimedeltaIndex | pd.PeriodIndex):
        raise DataError(
            f"A Grouper with freq= needs durations or dates, as text in the form 2024-03-01 14:30, "
            f"but {name!r} holds {times.dtype}. Convert it with pd.to_datetime."
        )
    rows = np.flatnonzero(times.notna())
    if not len(rows):
        return times
    if not times.is_monotonic_increasing:
        rows = rows[times[rows].argsort()]
    on_index = _changed(grouper, key=None, level=None)
    sizes = pd.Series(np.zeros(len(rows), np.int8), times[rows]).groupby(on_index).size()
    periods = np.full(len(times), -1)
    periods[rows] = np.arange(len(sizes)).repeat(sizes.to_numpy())
    return pd.Index(sizes.index.array.take(periods, allow_fill=True), name=times.name)
