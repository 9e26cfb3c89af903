"""From the arguments of `update` to rows, and whether two lots of rows belong together."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mlepipe.api.accumulator.updating import needs_rows
from mlepipe.distributions.zero_adjusted import PREFIX
from mlepipe.errors import DataError, MleError
from mlepipe.estimation.calls import options_of
from mlepipe.results.stored.ledger import LINEAR, VALUES, Ledger
from mlepipe.sources.agreement import kind_of
from mlepipe.sources.base import Kind, is_arrow
from mlepipe.sources.frame import FrameSource


def read_batch(
    held: Ledger, x: Any, y: Any, roles: Mapping[str, Any]
) -> tuple[Ledger, FrameSource]:
    """The rows, and a ledger without statistics that describes them."""
    if (y is None) == (held.family == LINEAR):
        call = "update(x, y)" if held.family == LINEAR else "update(values), with the rest by name"
        raise TypeError(f"For {held.family}, call {call}.")
    arguments = {"values": x if y is None else y, **roles}
    # Two pandas objects are paired by their labels, and all others by position.
    by_label = [role for role, given in arguments.items() if _is_pandas(x) and _is_pandas(given)]
    arguments = {role: _in_pandas(given) for role, given in arguments.items()}
    if held.family == LINEAR:
        table = _predictors(_in_pandas(x), held.predictors)
    else:
        arguments["values"] = _series(arguments["values"])
        table = pd.DataFrame(index=arguments["values"].index)
    source = FrameSource(table)
    for role, given in arguments.items():
        column = _series([given] * len(table) if np.ndim(given) == 0 else given)
        source, _ = source.with_values(role, column if role in by_label else column.array)
    if _takes_ranges(held.family) and source.holds_ranges(VALUES):
        raise DataError(*needs_rows(f"{held.family} with ranges such as '<0.5'").args)
    kinds = {
        name: kind
        for name in (VALUES, *table.columns)
        if (kind := kind_of(pd.Series(source.column(name).original, copy=False)))
    }
    name, order = getattr(arguments["values"], "name", None), source.level_order(VALUES)
    described = Ledger(
        held.family,
        held.options,
        name if isinstance(name, str) and name else "y" if held.family == LINEAR else "values",
        tuple(table.columns),
        tuple(role for role in roles if role != "weights"),
        kinds,
        None if order is None else tuple(order),
    )
    return described, source


def _takes_ranges(family: str) -> bool:
    return family != LINEAR and "upper" in options_of(family.removeprefix(PREFIX))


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


def _series(values: Any) -> pd.Series:
    if np.ndim(values) > 1:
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


def united(held: Ledger, latest: Ledger) -> Ledger:
    """`held` with its statistics as they are, but described so that it also fits `latest`."""
    if (held.family, held.options) != (latest.family, latest.options):
        raise MleError(
            f"Only accumulators of one family with the same options can be added, not "
            f"{held.family} {dict(held.options)} and {latest.family} {dict(latest.options)}."
        )
    if not held.states:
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
