"""Rows in polars or Arrow, for the members of a fit that take pandas' rows."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import wraps
from typing import Any, TypeVar

import pandas as pd

from mlepipe.estimation.estimates import Estimates
from mlepipe.sources.by import Key

Method = TypeVar("Method", bound=Callable[..., Any])


def takes_polars(method: Method) -> Method:
    """Its first argument may then be polars' too, even an expression, and so is its result."""

    @wraps(method)
    def call(self: Any, *arguments: Any, **keywords: Any) -> Any:
        if not arguments:  # the rows were given by name
            first = method.__code__.co_varnames[1]
            return (
                call(self, keywords.pop(first), **keywords) if first in keywords else method(self)
            )
        rows, *rest = arguments
        if type(rows).__module__.partition(".")[0] not in ("polars", "pyarrow"):
            return method(self, *arguments, **keywords)
        import polars as pl

        from mlepipe.sources.arrow import as_polars

        if isinstance(rows, pl.Expr):
            return rows.map_batches(lambda own: call(self, own, *rest, **keywords), pl.Float64)
        names = set(_names_in([*self._columns_read(), *keywords.values()]))
        converted = {name: _keyword(value) for name, value in keywords.items()}
        found = method(self, _as_rows(rows, names), *rest, **converted)
        if isinstance(found, pd.Series):
            return as_polars(found).alias(str(found.name))
        return pl.DataFrame({str(name): as_polars(column) for name, column in found.items()})

    return call  # type: ignore[return-value]


def columns_of(estimates: Estimates) -> list[Hashable]:
    """Those that its model was fitted to."""
    sample = estimates.model.sample
    return [sample.name, *map(sample.title, sample.binding.columns)]


def _names_in(keys: Iterable[Key]) -> Iterator[Hashable]:
    for key in keys:
        if isinstance(key, list):
            yield from _names_in(key)
        elif isinstance(name := key.key if isinstance(key, pd.Grouper) else key, str):
            yield name


def _keyword(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_keyword, value))
    return _as_rows(value, set()) if type(value).__module__.startswith("polars.series") else value


def _as_rows(rows: Any, names: set[Hashable]) -> pd.DataFrame | pd.Series:
    """Of a table, only the named columns, since the others may be dear or impossible to convert."""
    import polars as pl

    from mlepipe.sources.arrow import named_columns, unreadable
    from mlepipe.sources.parts import to_pandas
    from mlepipe.sources.queries import reading

    if isinstance(rows, pl.Series) and rows.dtype == pl.Struct:
        rows = rows.struct.unnest()
    if isinstance(rows, pl.LazyFrame):
        with reading("the query"):
            own = rows.collect_schema().names()
            rows = rows.select(
                pl.nth([i for i, name in enumerate(own) if name in names] or 0)
            ).collect()
    columns = dict(named_columns(rows))
    is_lone = isinstance(rows, pl.Series) or list(columns) == [""]
    kept = {}
    for name, column in columns.items():
        if is_lone or name in names:
            if column is None:
                raise unreadable(name)
            kept[name] = to_pandas(column).rename(name or None)
    if is_lone:
        return kept.popitem()[1]
    return pd.DataFrame(kept, pd.RangeIndex(len(rows)), copy=False)
