"""The keys of groups as JSON, and the way to find them in further rows."""

from contextlib import suppress

import numpy as np
import pandas as pd

from mlepipe.results.stored.labels import read_label, read_labels, write_label
from mlepipe.results.stored.strict import Fields, Json, typed
from mlepipe.sources import by

_OF_PERIODS = ("closed", "label", "origin", "offset")


def write_key(column: pd.Series) -> Fields:
    def labels(values: pd.Series | pd.Index) -> list[object]:
        each = zip(values.tolist(), np.asarray(values.isna()), strict=True)
        return [None if is_missing else write_label(value, True) for value, is_missing in each]

    is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
    return {
        "name": write_label(column.name),
        "keys": labels(column),
        "level_order": labels(column.cat.categories) if is_categorical else None,
        "ordered": is_categorical and column.cat.ordered,
    }


def read_key(fields: Fields) -> pd.Series:
    labels, name = list(read_labels(fields["keys"])), read_label(fields["name"])
    if fields["level_order"] is not None:
        order = list(read_labels(fields["level_order"], True))
        return pd.Series(pd.Categorical(labels, order, fields["ordered"]), name=name)
    if None in labels and pd.api.types.infer_dtype(labels) == "integer":
        return pd.Series(pd.array(labels), name=name)  # as doubles, long ones would run together
    return pd.Series(labels, name=name)


def write_index(index: pd.Index) -> Json:
    levels = (index.get_level_values(level) for level in range(index.nlevels))
    return [{**write_key(pd.Series(each)), "dtype": str(each.dtype)} for each in levels]


def read_index(fields: Json) -> pd.Index:
    levels = []
    for each in typed(fields, list, "groups"):
        column = read_key(each)
        if each["level_order"] is None:
            with suppress(TypeError, ValueError, ImportError):  # the keys are the same without it
                column = column.astype(typed(each["dtype"], str, "dtype"))
        if column.dtype == object:
            column = column.mask(column.isna(), np.nan)
        levels.append(pd.Index(column, column.dtype, tupleize_cols=False))
    index = levels[0] if len(levels) == 1 else pd.MultiIndex.from_arrays(levels)
    if not index.is_unique:
        raise ValueError("a group is repeated")
    return index


def write_finder(key: by.Key) -> Json:
    """Null for a key that is a function, or values: neither can be stored."""
    if by.is_name(key):
        return {"column": write_label(key)}
    if not isinstance(key, pd.Grouper):
        return None
    found = {"column": write_label(key.key), "level": write_label(key.level)}
    if key.freq is None:
        return found
    with suppress(ValueError):  # the name of a custom calendar does not say all
        if pd.tseries.frequencies.to_offset(key.freq.freqstr) == key.freq:
            options = {name: write_label(getattr(key, name)) for name in _OF_PERIODS}
            return found | {"periods": {"freq": key.freq.freqstr, **options}}
    return None


def read_finder(fields: Json) -> by.Key:
    if fields is None:
        return np.zeros(0)  # as values of rows that are gone
    column = read_label(fields["column"])
    if "level" not in fields:
        return column
    periods = fields.get("periods", {})
    options = {name: read_label(periods[name]) for name in ("freq", *_OF_PERIODS) if periods}
    return pd.Grouper(key=column, level=read_label(fields["level"]), **options)
