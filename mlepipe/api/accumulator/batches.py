"""From the arguments of `update` to rows, and whether two lots of rows belong together."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mlepipe.api.accumulator.grouping import with_keys
from mlepipe.api.accumulator.state import AUTO, State, size_of
from mlepipe.errors import DataError, MleError
from mlepipe.estimation.calls import options_of
from mlepipe.results.stored.ledger import LINEAR, VALUES, Ledger
from mlepipe.sources.agreement import kind_of
from mlepipe.sources.base import Kind, is_arrow
from mlepipe.sources.frame import FrameSource
from mlepipe.sources.keys import GroupKeys


class Batch(NamedTuple):
    ledger: Ledger  # describes the rows, and has no statistics
    rows: FrameSource
    keys: GroupKeys | None  # the state's, and any new ones
    weights: dict[str, Hashable]  # as a keyword
    ranges: bool


def read_batch(state: State, x: Any, y: Any, roles: Mapping[str, Any], by: Any) -> Batch:
    held = state.ledger
    if (y is None) == (held.family == LINEAR):
        call = "update(x, y)" if held.family == LINEAR else "update(values), with the rest by name"
        raise TypeError(f"For {held.family}, call {call}.")
    values = x if y is None else y
    if held.family == LINEAR:
        table = _predictors(_in_pandas(x), held.predictors)
    else:
        values = _series(_in_pandas(values))
        table = pd.DataFrame(index=values.index)

    def aligned(role: str, given: Any) -> pd.Series:
        """Two pandas objects are paired by their labels, and all others by position."""
        column = _series(_in_pandas(given), len(table))
        source, name = FrameSource(table).with_values(
            role, column if _is_pandas(x) and _is_pandas(given) else column.array
        )
        return pd.Series(source.column(name).original, name=column.name, copy=False)

    keys, codes = with_keys(state, [aligned("by", key) for key in _keys_in(by)])
    source = FrameSource(table, codes, size_of(keys))
    for role, given in {"values": values, **roles}.items():
        source, _ = source.with_values(role, aligned(role, given).array)
    kinds = {
        name: kind
        for name in (VALUES, *table.columns)
        if (kind := kind_of(pd.Series(source.column(name).original, copy=False)))
    }
    order = source.level_order(VALUES)
    if ranges := _takes_ranges(held) and source.holds_ranges(VALUES):
        kinds[VALUES], order = Kind.NUMBERS, None
    name = getattr(values, "name", None)
    described = Ledger(
        held.family,
        held.options,
        name if isinstance(name, str) and name else "y" if held.family == LINEAR else "values",
        tuple(table.columns),
        tuple(role for role in roles if role != "weights"),
        kinds,
        None if order is None else tuple(order),
    )
    return Batch(
        described, source, keys, {"weights": "weights="} if "weights" in roles else {}, ranges
    )


def _keys_in(by: Any) -> list[Any]:
    """A table, or a list of columns, holds several keys."""
    if by is None:
        return []
    if isinstance(table := _in_pandas(by), pd.MultiIndex):
        return [table.get_level_values(level) for level in range(table.nlevels)]
    if isinstance(table, pd.DataFrame):
        return [table.iloc[:, place] for place in range(table.shape[1])]
    if not pd.api.types.is_list_like(table):
        raise MleError(
            "An Accumulator has no table to look a key up in. Give by= a value for each row, "
            "such as df['host'] or df['time'].dt.floor('h')."
        )
    is_nested = isinstance(by, list) and by and not isinstance(by[0], Hashable)
    return by if is_nested else [by]


def _takes_ranges(held: Ledger) -> bool:
    if held.family == AUTO:
        return held.kinds.get(VALUES) is not Kind.LABELS
    return held.family != LINEAR and "upper" in options_of(held.family)


def _is_pandas(data: object) -> bool:
    return isinstance(data, pd.Series | pd.DataFrame)


def _in_pandas(data: Any) -> Any:
    """Records, polars and Arrow data with their names, which a plain array would lose."""
    if isinstance(data, np.ndarray) and data.dtype.names:
        return pd.DataFrame(data)
    if _is_pandas(data) or not is_arrow(data):
        return data
    from mlepipe.sources.arrow import as_pandas

    return as_pandas(data)


def _series(values: Any, length: int | None = None) -> pd.Series:
    """With a `length`, a single value stands for every row."""
    if not pd.api.types.is_list_like(values) and length is not None:
        return pd.Series(values, pd.RangeIndex(length))
    if np.ndim(values[:1] if isinstance(values, list) else values) > 1:
        raise DataError("Give one column: an array, a list or a Series.")
    return pd.Series(values, copy=False)


def _predictors(x: Any, known: tuple[Hashable, ...]) -> pd.DataFrame:
    """The columns of a DataFrame are matched by name, and all others by position."""
    if isinstance(x, pd.DataFrame):
        table = x.rename(columns=str)
        table = table[list(known)] if set(known) == set(table.columns) else table
    else:
        table = pd.DataFrame(x if np.ndim(x) > 1 else _series(x))
        count, name = table.shape[1], getattr(x, "name", None)
        own = [name if isinstance(name, str) and name else "x"]
        names = own if count == 1 else [f"x{i + 1}" for i in range(count)]
        table.columns = pd.Index(known if len(known) == count else names)
    if table.columns.has_duplicates:
        raise DataError("Several predictors have the same name. Rename them.")
    for name, column in table.items():
        if kind_of(column) is Kind.LABELS or isinstance(column.dtype, pd.CategoricalDtype):
            raise DataError(
                f"Column {name!r} holds labels, and an Accumulator cannot know them all in "
                "advance. Give a 1/0 column for each, or use mlepipe.scan."
            )
    return table


def arranged_like(held: Ledger, other: Ledger) -> Ledger:
    """`other`, with its predictors in the order of `held` if they are the same ones."""
    if not held.predictors or set(held.predictors) != set(other.predictors):
        return other
    order = [other.predictors.index(name) for name in held.predictors]
    states = {name: products.reordered(order) for name, products in other.states.items()}
    return replace(other, predictors=held.predictors, states=states)


def united(held: Ledger, latest: Ledger, is_new: bool) -> Ledger:
    """`held` with its statistics as they are, but described so that it also fits `latest`."""
    if (held.family, held.options) != (latest.family, latest.options):
        raise MleError(
            f"Only accumulators of one family with the same options can be added, not "
            f"{held.family} {dict(held.options)} and {latest.family} {dict(latest.options)}."
        )
    if is_new:
        return replace(latest, states={})
    for what, earlier, later in (
        ("predictors", held.predictors, latest.predictors),
        ("values by row", held.roles, latest.roles),
    ):
        if earlier != later:
            raise DataError(
                f"Every batch needs the same {what}: {list(earlier)} so far, and now {list(later)}."
            )
    kinds = dict(held.kinds)
    for column, kind in latest.kinds.items():
        if {kinds.setdefault(column, kind), kind} == {Kind.NUMBERS, Kind.FLAGS}:
            kinds[column] = Kind.NUMBERS
        elif column != VALUES and (kinds[column], kind) == (Kind.DATES, Kind.DURATIONS):
            continue  # a stored predictor may say "dates" for either
        elif kinds[column] is not kind:
            raise DataError(
                f"Column {held.name if column == VALUES else column!r} has held "
                f"{kinds[column].value} so far, and now holds {kind.value}."
            )
    orders = {ledger.level_order for ledger in (held, latest) if VALUES in ledger.kinds}
    return replace(held, kinds=kinds, level_order=orders.pop() if len(orders) == 1 else None)
