"""A Dask frame. Each partition is reduced where it lies, and only statistics travel."""

import operator
from collections.abc import Callable, Hashable, Sequence
from functools import partial, reduce
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.base import get_scheduler

from mlepipe.errors import DataError
from mlepipe.sources.agreement import agreeing, kind_of
from mlepipe.sources.base import Kind, Request, Source, needed_columns, unknown_column
from mlepipe.sources.frame import FrameSource, merged, shown
from mlepipe.sources.keys import GroupKeys

_FAN_IN = 8


class DaskSource(Source):
    """Serves one call. What it has persisted on a cluster goes when it is `detached`."""

    def __init__(self, frame: dd.DataFrame, keys: Sequence[Hashable] = ()) -> None:
        self._frame, self.keys = frame, keys
        self._kinds: dict[Hashable, Kind] = {}
        self._groups: GroupKeys | None = None
        self._selected: list[Hashable] = []
        self._partitions: list[Any] = []
        self._is_persisted = False

    @property
    def columns(self) -> Sequence[Hashable]:
        return self._frame.columns

    def kind(self, column: Hashable) -> Kind:
        if column not in self._kinds:
            self._kinds[column] = self._find_kind(column)
        return self._kinds[column]

    def _find_kind(self, column: Hashable) -> Kind:
        if (count := list(self.columns).count(column)) != 1:
            several = DataError(f"{count} columns are named {column!r}. Rename them.")
            raise several if count else unknown_column(column, self.columns)
        dtype = self._frame.dtypes[column]
        if isinstance(dtype, pd.StringDtype):
            return Kind.LABELS
        if dtype.kind != "O":
            return FrameSource(pd.Series([], dtype=dtype, name=column)).kind(column)
        # Objects and categories may be of any kind, so a partition has to tell.
        partitions = self._frame[column].to_delayed()
        kinds = (dask.delayed(kind_of)(partition).compute() for partition in partitions)
        return next(filter(None, kinds), Kind.NUMBERS)

    def level_order(self, column: Hashable) -> Sequence[Hashable] | None:
        dtype = self._frame.dtypes[column]
        if not isinstance(dtype, pd.CategoricalDtype):
            return None
        values = self._frame[column]
        if values.cat.known:
            return list(dtype.categories)
        orders = dask.compute(*map(dask.delayed(_categories), values.to_delayed()))
        return list(dict.fromkeys(label for order in orders for label in order))

    def grouped(self, keys: Sequence[Hashable]) -> "DaskSource":
        for key in keys:
            self.kind(key)
        return DaskSource(self._frame, keys)

    def arrange(self, present: np.ndarray) -> tuple[np.ndarray, pd.Index]:
        assert self._groups is not None
        return self._groups.arrange(present)

    def detached(self) -> "DaskSource":
        source = DaskSource(self._frame, self.keys)
        source._groups = self._groups
        return source

    def with_values(self, role: str, values: Any) -> tuple[Source, Hashable]:
        if not isinstance(values, dd.Series):
            raise DataError(f"Give {role}= as the name of a column, or as a Dask Series.")
        name = f"{role}="
        return DaskSource(self._frame.assign(**{name: values}), self.keys), name

    def run(self, requests: Sequence[Request], more: bool = False) -> list[Any]:
        if not requests:
            return []
        names = needed_columns(requests)
        kinds = {name: self.kind(name) for name in names}
        self._select([*names, *self.keys], more)
        if self.keys and self._groups is None:
            self._groups = self._gather(partial(_groups_in, self.keys), _united)
            self._groups.closed = True
        reduce_one = partial(_states_of, requests, kinds, self._groups)
        return self._gather(reduce_one, partial(merged, requests))

    def _select(self, names: list[Hashable], more: bool) -> None:
        """Selecting first lets Dask's readers skip the other columns."""
        # A cluster spills what it holds to disk; the local schedulers would run out of memory.
        keep = more and hasattr(getattr(get_scheduler(), "__self__", None), "persist")
        if set(names) <= set(self._selected) and (self._is_persisted or not keep):
            return
        self._selected = list(dict.fromkeys([*self._selected, *names]))
        frame = self._frame[self._selected]
        self._partitions = (frame.persist() if keep else frame).to_delayed()
        self._is_persisted = keep

    def _gather(self, work: Callable[..., Any], merge: Callable[[Any, Any], Any]) -> Any:
        """`work(partition, its number)` of each partition, merged in their order by a tree."""
        # As tasks of their own these are sent once, and Dask does not look inside them.
        work, merge = dask.delayed(work, pure=False), dask.delayed(merge, pure=False)
        call, fold = dask.delayed(operator.call), dask.delayed(reduce)
        level = [call(work, part, number) for number, part in enumerate(self._partitions)]
        while len(level) > 1:
            level = [fold(merge, level[i : i + _FAN_IN]) for i in range(0, len(level), _FAN_IN)]
        return level[0].compute()


def _categories(values: pd.Series) -> list[Hashable]:
    return list(values.cat.categories)


def _groups_in(keys: Sequence[Hashable], partition: pd.DataFrame, number: int) -> GroupKeys:
    groups = GroupKeys(keys)
    groups.codes([partition[key] for key in keys])
    return groups


def _united(earlier: GroupKeys, later: GroupKeys) -> GroupKeys:
    groups = earlier.copy()
    groups.codes(later.columns())
    return groups


def _states_of(
    requests: Sequence[Request],
    kinds: dict[Hashable, Kind],
    groups: GroupKeys | None,
    partition: pd.DataFrame,
    number: int,
) -> list[Any]:
    def place(position: int) -> str:
        return f"row {shown(partition.index[position])} of partition {number}"

    columns = {}
    for name, kind in kinds.items():
        values = partition[name].set_axis(pd.RangeIndex(len(partition)))
        columns[name] = agreeing(values, name, kind_of(values), kind, place)
    frame = pd.DataFrame(columns, copy=False)
    if groups is None:
        return FrameSource(frame, place=place).run(requests)
    codes = groups.copy().codes([partition[key] for key in groups.names])
    return FrameSource(frame, codes, max(groups.size, 1), place).run(requests)
