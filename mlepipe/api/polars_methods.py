"""The methods of `.mle` in polars' terms: keywords may be expressions, and tables are polars'."""

from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from mlepipe.api import methods
from mlepipe.api.scanning import scan
from mlepipe.sources.arrow import as_pandas, as_polars
from mlepipe.sources.frame import FrameSource
from mlepipe.sources.queries import reading

_BY_ROW = pl.Expr | pl.Series | np.ndarray


class _Namespace:
    """Stands before one of the pandas classes, and has its methods."""

    _like: type

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("_") or not callable(method := getattr(self._like, name, None)):
            raise AttributeError(f".mle has no method {name!r}.")

        @wraps(method)
        def call(*arguments: Any, **keywords: Any) -> Any:
            target, keywords = self._prepared(keywords)
            result = method(target, *arguments, **keywords)
            return self._shown(_table(result)) if isinstance(result, pd.DataFrame) else result

        return call

    def __dir__(self) -> list[str]:
        names = (name for name in dir(self._like) if callable(getattr(self._like, name)))
        return sorted({*names, *super().__dir__()})

    def _prepared(self, keywords: Mapping[str, Any]) -> tuple[object, dict[str, Any]]:
        raise NotImplementedError

    def _shown(self, table: pl.DataFrame) -> pl.DataFrame:
        return table


class FrameMethods(_Namespace):
    """Maximum-likelihood fits: `frame.mle.weibull("hours", event=pl.col("state") == "F")`."""

    _like: type = methods.Methods

    def __init__(self, frame: pl.DataFrame | pl.LazyFrame, keys: Any = None) -> None:
        self._frame, self._keys = frame, keys
        if keys is not None:
            self._like = methods.Fitter

    def groupby(self, keys: Any, *more: Any) -> "FrameMethods":
        """Fits by group: each method returns a table with one row for each."""
        return FrameMethods(self._frame, [keys, *more] if more else keys)

    group_by = groupby

    def _shown(self, table: pl.DataFrame) -> pl.DataFrame:
        """Keys have the types of their columns, so that the table joins the frame again."""
        keys, schema = self._keys, self._frame.collect_schema()
        count = 0 if keys is None else len(keys) if isinstance(keys, list) else 1
        return table.cast({name: schema[name] for name in table.columns[:count] if name in schema})

    def _prepared(self, keywords: Mapping[str, Any]) -> tuple[object, dict[str, Any]]:
        frame = self._frame

        def column(value: Any, name: str | None = None) -> Any:
            nonlocal frame
            if not isinstance(value, _BY_ROW):
                return value
            value = pl.Series(value) if isinstance(value, np.ndarray) else value
            if isinstance(value, pl.Expr) and value.meta.is_column():
                return value.meta.output_name()
            with reading(name or "the keys of the groups"):
                name = name or _name_of(value, frame.collect_schema().names())
                frame = frame.with_columns(value.alias(name))
            return name

        def keys(by: Any) -> Any:
            return [column(key) for key in by] if isinstance(by, list) else column(by)

        named = {k: keys(v) if k == "by" else column(v, f"{k}=") for k, v in keywords.items()}
        groups = keys(self._keys)
        return scan(frame) if groups is None else scan(frame).groupby(groups), named


def _name_of(key: pl.Expr | pl.Series, taken: list[str]) -> str:
    """Never that of a column, whose own values would then be mistaken for the keys."""
    name = key.name if isinstance(key, pl.Series) else key.meta.output_name()
    return name if name and name not in taken else _name_of(key.alias(f"{name or 'by'}_key"), taken)


class SeriesMethods(_Namespace):
    """Maximum-likelihood fits of this column: `series.mle.gamma()`."""

    _like = methods.SeriesMethods

    def __init__(self, series: pl.Series) -> None:
        self._series = series

    def _prepared(self, keywords: Mapping[str, Any]) -> tuple[object, dict[str, Any]]:
        def converted(value: Any) -> Any:
            if isinstance(value, list) and any(isinstance(each, pl.Series) for each in value):
                return list(map(converted, value))
            return (
                as_pandas(value).rename(value.name or None)
                if isinstance(value, pl.Series)
                else value
            )

        target = methods.SeriesMethods(FrameSource(converted(self._series)))
        return target, {name: converted(value) for name, value in keywords.items()}


def _table(table: pd.DataFrame) -> pl.DataFrame:
    """The index becomes the first columns."""
    levels = (pd.Series(table.index.get_level_values(i)) for i in range(table.index.nlevels))
    columns = {str(name): as_polars(column) for name, column in table.items()}
    keys: dict[str, pl.Series] = {}
    for level in levels:
        name = "group" if level.name is None else str(level.name)
        while name in columns or name in keys:
            name += "_key"
        keys[name] = as_polars(level)
    return pl.DataFrame(keys | columns)
