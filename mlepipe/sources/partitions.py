"""A Dask frame. Each partition is reduced where it lies, and only statistics travel."""

import operator
import uuid
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial, reduce
from typing import Any, NamedTuple

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.base import get_scheduler
from dask.core import literal

from mlepipe.errors import DataError, unknown_column
from mlepipe.sources.agreement import (
    Answer,
    Notation,
    agreeing,
    as_ranges,
    first_answer,
    first_label,
    holds_ranges,
    kind_of,
    same_count,
)
from mlepipe.sources.base import Kind, Request, Source
from mlepipe.sources.batch import Batch, BatchOfRows, needed_columns, qualifier_columns
from mlepipe.sources.by import Key, name_of
from mlepipe.sources.columns import Column, shown, unwrapped
from mlepipe.sources.keys import GroupKeys
from mlepipe.sources.spool import MEMORY_BYTES
from mlepipe.sources.tasks import merged
from mlepipe.sources.threads import map_in_order
from mlepipe.tables.ranges import RangesOf, column_of

_FAN_IN = 8


class _Reduced(NamedTuple):
    states: list[Any]
    rows: int
    batches: list[BatchOfRows]  # those that were small enough to hold
    notations: dict[Hashable, Notation]


class DaskSource(Source):
    """Serves one call. What it holds, here or on a cluster, goes when it is `detached`."""

    def __init__(self, frame: dd.DataFrame, keys: Sequence[Hashable] = ()) -> None:
        self._frame, self._by, self.keys = frame, keys, list(map(name_of, keys))
        self._kinds: dict[Hashable, Kind] = {}
        self._labels: dict[Hashable, Hashable] = {}  # the first, of each column of qualifiers
        self._groups: GroupKeys | None = None
        self._selected: list[Hashable] = []
        self._graph: Mapping[Hashable, object] = {}
        self._partitions: list[Hashable] = []  # their keys in the graph
        self._held: list[tuple[set[Hashable], list[BatchOfRows]]] = []
        self._room = MEMORY_BYTES // 8  # in values
        self._is_persisted = False
        self._rows: int | None = None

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
        values = pd.Series([], dtype=self._frame.dtypes[column])
        if isinstance(values.dtype, pd.StringDtype):
            return Kind.LABELS
        if values.dtype.kind != "O":
            return Column(unwrapped(values)).kind
        # Objects and categories may be of any kind, so a partition has to tell.
        return self._first_answer(kind_of, column) or Kind.NUMBERS

    def _first_answer(
        self, ask: Callable[[pd.Series], Answer | None], column: Hashable
    ) -> Answer | None:
        """Computes one partition after another, until `ask` gives something other than None."""
        partitions = self._frame[column].to_delayed()
        return first_answer(dask.delayed(ask)(partition).compute() for partition in partitions)

    def holds_ranges(self, column: Hashable) -> bool:
        return self.kind(column) is Kind.LABELS and bool(self._first_answer(holds_ranges, column))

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
            self.kind(name_of(key))
        return DaskSource(self._frame, keys)

    def reusable_keys(self) -> Sequence[Key]:
        return self._by

    def arrange(self, present: np.ndarray) -> tuple[np.ndarray, pd.Index]:
        assert self._groups is not None
        return self._groups.arrange(present)

    def detached(self) -> "DaskSource":
        source = DaskSource(self._frame, self._by)
        source._groups = self._groups
        return source

    def with_values(self, role: str, values: object) -> tuple[Source, Hashable]:
        if not isinstance(values, dd.Series):
            raise DataError(f"Give {role}= as the name of a column, or as a Dask Series.")
        name = f"{role}="
        return DaskSource(self._frame.assign(**{name: values}), self._by), name

    def run(self, requests: Sequence[Request], more: bool = False) -> list[Any]:
        if not requests:
            return []
        names, merge = needed_columns(requests), partial(merged, requests)
        for held, batches in self._held:
            if held >= set(names):
                states = map_in_order(lambda batch: batch.run(requests), batches)
                return _folded(states, lambda some: reduce(merge, some))
        kinds = {
            name: Kind.NUMBERS if isinstance(name, RangesOf) else self.kind(name) for name in names
        }
        for name in qualifier_columns(requests) - set(self._labels):
            if kinds[name] is Kind.LABELS:
                self._labels[name] = self._first_answer(first_label, name)
        self._select([*map(column_of, names), *self.keys], more)
        if self.keys and self._groups is None:
            self._groups = self._gather(partial(_groups_in, self._by), _united)
            self._groups.closed = True
        # Each pass through Dask costs milliseconds, and reads the files again.
        holds = more and not self._is_persisted and Kind.LABELS not in kinds.values()
        room = self._room // len(self._partitions) if holds else -1
        reduce_one = partial(_states_of, requests, kinds, self._labels, self._groups, room)
        states, rows, batches, _ = self._gather(reduce_one, partial(_joined, requests))
        self._rows = same_count(self._rows, rows)
        if len(batches) == len(self._partitions):
            self._held.append((set(names), batches))
            self._room -= rows * len(names)
        return states

    def _select(self, names: list[Hashable], more: bool) -> None:
        """Selecting first lets Dask's readers skip the other columns."""
        # A cluster spills what it holds to disk; the local schedulers would run out of memory.
        keep = more and hasattr(getattr(get_scheduler(), "__self__", None), "persist")
        if set(names) <= set(self._selected) and (self._is_persisted or not keep):
            return
        self._selected = list(dict.fromkeys([*self._selected, *names]))
        is_all = len(self._selected) == len(self.columns)
        frame = self._frame if is_all else self._frame[self._selected]
        frame = frame.optimize()
        self._graph, self._partitions = frame.__dask_graph__(), frame.__dask_keys__()
        if keep:  # `frame.persist()` of Dask 2026.11 loses the Parquet partitions that it fuses
            futures = get_scheduler()(dict(self._graph), self._partitions, sync=False)
            self._partitions = [
                (f"mlepipe-kept-{uuid.uuid4().hex}", i) for i in range(len(futures))
            ]
            self._graph = dict(zip(self._partitions, futures, strict=True))
        self._is_persisted = keep

    def _gather(
        self, work: Callable[[pd.DataFrame, int], Answer], merge: Callable[[Answer, Answer], Answer]
    ) -> Answer:
        """`work(partition, its number)` of each partition, merged in their order by a tree.

        The graph is written out, since `dask.delayed` would optimise it anew at each call.
        """
        graph, name = dict(self._graph), f"mlepipe-{uuid.uuid4().hex}"

        def added(*task: object) -> Hashable:
            graph[key := (name, len(graph))] = task
            return key

        # As tasks of their own these are sent once, and Dask does not look inside them.
        worker, merger = added(literal(work)), added(literal(merge))
        leaves = [added(operator.call, worker, key, i) for i, key in enumerate(self._partitions)]
        root = _folded(leaves, lambda some: added(reduce, merger, some))
        return get_scheduler(collections=[self._frame])(graph, [root])[0]


def _folded(level: list[Answer], fold: Callable[[list[Answer]], Answer]) -> Answer:
    while len(level) > 1:
        level = [fold(level[i : i + _FAN_IN]) for i in range(0, len(level), _FAN_IN)]
    return level[0]


def _categories(values: pd.Series) -> list[Hashable]:
    return list(values.cat.categories)


def _groups_in(keys: Sequence[Hashable], partition: pd.DataFrame, number: int) -> GroupKeys:
    groups = GroupKeys(keys)
    groups.codes([partition[key] for key in groups.names])
    return groups


def _united(earlier: GroupKeys, later: GroupKeys) -> GroupKeys:
    groups = earlier.copy()
    groups.codes_of_keys(later.columns())
    return groups


def _states_of(
    requests: Sequence[Request],
    kinds: dict[Hashable, Kind],
    labels: dict[Hashable, Hashable],
    groups: GroupKeys | None,
    room: int,
    partition: pd.DataFrame,
    number: int,
) -> _Reduced:
    """The rows are held if they are no more than `room` values."""
    place, columns, notations = partial(_place, partition.index, number), Batch(), {}
    for name, kind in kinds.items():
        values = partition[column_of(name)]
        if isinstance(name, RangesOf):
            columns[name], notations[name.column] = as_ranges(values, name.column, place)
        else:
            columns[name] = agreeing(values, name, kind_of(values), kind, place, labels.get(name))
    codes = groups.copy().codes([partition[key] for key in groups.names]) if groups else None
    batch = BatchOfRows(columns, codes, max(groups.size, 1) if groups else 1, place)
    held = [batch] if len(partition) * len(kinds) <= room else []
    return _Reduced(batch.run(requests), len(partition), held, notations)


def _joined(requests: Sequence[Request], earlier: _Reduced, later: _Reduced) -> _Reduced:
    return _Reduced(
        merged(requests, earlier.states, later.states),
        earlier.rows + later.rows,
        earlier.batches + later.batches,
        {n: each.joined(later.notations[n], n) for n, each in earlier.notations.items()},
    )


def _place(index: pd.Index, number: int, position: int) -> str:
    return f"row {shown(index[position])} of partition {number}"
