"""Rows that are read a batch at a time, in memory that does not grow with their number."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mlepipe.errors import DataError, Reread, unknown_column
from mlepipe.sources import spool
from mlepipe.sources.agreement import (
    Notation,
    agreeing,
    as_ranges,
    blank,
    first_answer,
    first_label,
    require_one_scale,
    same_count,
)
from mlepipe.sources.base import Kind, Request, Source
from mlepipe.sources.batch import Batch, BatchOfRows, needed_columns, qualifier_columns
from mlepipe.sources.by import Key
from mlepipe.sources.datasets import Dataset
from mlepipe.sources.keys import GroupKeys
from mlepipe.sources.parts import Part
from mlepipe.sources.progress import Progress
from mlepipe.sources.tasks import merged
from mlepipe.sources.typed_dates import TypedDates
from mlepipe.tables.ranges import RangeCells, RangesOf, column_of


class _GroupedBatch(NamedTuple):
    columns: Batch
    codes: np.ndarray | None
    place: Callable[[int], str]


class _Spooled(NamedTuple):
    columns: dict[Hashable, Callable[[], pd.Series | RangeCells]]
    codes: Callable[[], np.ndarray | None]
    place: Callable[[int], str]


class BatchSource(Source):
    """Serves one call. Its spool goes when it is `detached`, so a `Fit` meets the file itself."""

    def __init__(self, dataset: Dataset, groups: GroupKeys | None = None) -> None:
        self._dataset, self._groups = dataset, groups
        self.keys = groups.names if groups else ()
        self._models: dict[Hashable, Part] = {}
        self._labels: dict[Hashable, Hashable] = {}  # the first, of each column of qualifiers
        self._typed_dates: dict[Hashable, TypedDates] = {}
        self._spool, self._outgrown = spool.Spool(), False
        self._spooled: list[list[_Spooled]] = []
        self._notes: dict[Hashable, list[str]] = {}
        self._version: object = None
        self._rows: int | None = None
        self._progress = Progress()

    @cached_property
    def columns(self) -> Sequence[Hashable]:
        return next(self._dataset.parts()).columns

    def notes_on(self, columns: Sequence[Hashable]) -> list[str]:
        notes = (note for name in (*columns, *self.keys) for note in self._notes.get(name, ()))
        return list(dict.fromkeys(notes))

    def kind(self, column: Hashable) -> Kind:
        return self._model(column).kind(column) or Kind.NUMBERS

    def holds_ranges(self, column: Hashable) -> bool:
        if self.kind(column) is not Kind.LABELS:
            return bool(self._model(column).holds_ranges(column))
        return bool(first_answer(part.holds_ranges(column) for part in self._parts([column])))

    def level_order(self, column: Hashable) -> Sequence[Hashable] | None:
        order = self._model(column).level_order(column)
        if order is None:
            return None
        others = (part.level_order(column) for part in self._parts([column]) if part.kind(column))
        agreed = all(other is not None and list(other) == list(order) for other in others)
        return order if agreed else None

    def grouped(self, keys: Sequence[Hashable]) -> "BatchSource":
        source = BatchSource(self._dataset, GroupKeys(keys))
        for key in source.keys:
            self.kind(key)
        return source

    def reusable_keys(self) -> Sequence[Key]:
        return self._groups.given if self._groups else ()

    def arrange(self, present: np.ndarray) -> tuple[np.ndarray, pd.Index]:
        assert self._groups is not None
        return self._groups.arrange(present, self._as_key)

    def _as_key(self, name: Hashable, keys: pd.Series) -> pd.Series:
        keys = self._model(name).as_key(name, keys)
        order = self.level_order(name) if keys.dtype == "category" else None
        if order is None or not keys.dropna().isin(order).all():
            return keys
        return keys.cat.set_categories(order)

    def outline(self) -> tuple[str, Mapping[Hashable, Kind | None] | None]:
        if not self._dataset.is_open:
            return self._dataset.title, None
        first = next(self._dataset.parts())
        return self._dataset.title, {name: first.kind(name) for name in first.columns}

    def detached(self) -> "BatchSource":
        source = BatchSource(self._dataset, self._groups and self._groups.copy())
        source._notes = dict(self._notes)
        return source

    def run(self, requests: Sequence[Request], more: bool = False) -> list[Any]:
        if not requests:
            return []
        try:
            return self._run(requests, more)
        except Reread:
            self._dataset.needs_settling = True
            if self._groups and not self._groups.closed:
                self._groups = GroupKeys(self._groups.given)
            return self._run(requests, more)

    def _run(self, requests: Sequence[Request], more: bool) -> list[Any]:
        names = needed_columns(requests)
        for name in qualifier_columns(requests) - set(self._labels):
            if self.kind(name) is Kind.LABELS:
                self._labels[name] = first_answer(map(first_label, self._cells(name)))
        predictors = {name for binding, _ in requests for name in binding.predictors}
        dates = {name: self._dates(name) for name in predictors if self.kind(name) is Kind.DATES}
        states: list[Any] = []
        width = 0
        for batch in self._progress.shown(self._batches(names, more), _rows_in):
            size = max(self._groups.size, 1) if self._groups else 1
            if states and size > width:
                each = zip(requests, states, strict=True)
                states = [statistic.widen(state, size) for (_, statistic), state in each]
            columns = batch.columns | {
                n: read(batch.columns[n], batch.place) for n, read in dates.items()
            }
            latest = BatchOfRows(columns, batch.codes, size, batch.place).run(requests)
            states, width = merged(requests, states, latest) if states else latest, size
        if self._groups:
            self._groups.closed = True
        return states

    def _dates(self, name: Hashable) -> TypedDates:
        return self._typed_dates.setdefault(name, TypedDates(name, partial(self._cells, name)))

    def _cells(self, name: Hashable) -> Iterator[pd.Series]:
        """One column by itself, as its parts give it."""
        return (batch[name] for part in self._parts([name]) for batch in part.batches([name]))

    def _model(self, name: Hashable) -> Part:
        """The part that decides a column's type: the first in which it has one."""
        if name not in self._models:
            if name not in self.columns:
                raise unknown_column(name, self.columns)
            typed = (part for part in self._parts([name]) if part.kind(name))
            self._models[name] = next(typed, None) or next(self._dataset.parts())
        return self._models[name]

    def _parts(self, names: Sequence[Hashable]) -> Iterator[Part]:
        for part in self._dataset.parts():
            for name in names:
                if name not in part.columns:
                    raise DataError(
                        f"Column {name!r} is missing from {part.title}, which has "
                        f"{', '.join(map(repr, part.columns))}."
                    )
            yield part

    def _batches(self, names: list[Hashable], more: bool) -> Iterator[_GroupedBatch]:
        # Columns of different passes are never paired: a query may give its rows in any order.
        for kept in self._spooled:
            if all(name in kept[0].columns for name in names):
                return (
                    _GroupedBatch({name: columns[name]() for name in names}, codes(), place)
                    for columns, codes, place in kept
                )
        return self._spooling(names) if more else self._read(names)

    def _spooling(self, names: list[Hashable]) -> Iterator[_GroupedBatch]:
        # Where reading again costs little, only what fits the spool's memory is worth keeping.
        small_only = self._dataset.rereads_cheaply and not self._groups
        kept, keep = [], self._spool.keep
        for batch in self._read(names):
            size = 2 * sum(column.nbytes for column in batch.columns.values())
            if small_only and self._spool.size + size > spool.MEMORY_BYTES:
                self._outgrown = True
            if not self._outgrown:
                columns = {name: keep(column) for name, column in batch.columns.items()}
                kept.append(_Spooled(columns, keep(batch.codes), batch.place))
            yield batch
        if not self._outgrown:
            self._spooled.append(kept)

    def _read(self, names: list[Hashable]) -> Iterator[_GroupedBatch]:
        """At least one batch, though it may have no rows."""
        kinds = {name: self.kind(column_of(name)) for name in [*names, *self.keys]}
        self._version = self._version or self._dataset.version()
        scales: dict[Hashable, dict[str, str]] = {name: {} for name in kinds}
        notations = {name: Notation({}, {}) for name in names if isinstance(name, RangesOf)}
        total, notes = 0, {column_of(name): list[str]() for name in kinds}
        for part in self._parts(list(notes)):
            asked = {name: name if part.reads_ranges else column_of(name) for name in kinds}
            wanted = list(dict.fromkeys(asked.values()))
            if self._dataset.needs_settling:
                part.settle(wanted)
            found, start = {name: part.kind(column_of(name)) for name in kinds}, 0
            for columns in part.batches(wanted):
                place, agreed = partial(_place, part, start), Batch()
                for name, kind in kinds.items():
                    values = columns[asked[name]]
                    if not isinstance(name, RangesOf):
                        label = self._labels.get(name)
                        values = agreeing(values, name, found[name], kind, place, label)
                    elif not isinstance(values, RangeCells):
                        values, notation = as_ranges(values, name.column, place)
                        notations[name] = notations[name].joined(notation, name.column)
                    agreed[name] = values
                if rows := len(agreed[names[0]]):
                    keys = [columns[key] for key in self.keys]
                    codes = self._groups.codes(keys) if self._groups else None
                    yield _GroupedBatch({name: agreed[name] for name in names}, codes, place)
                    start, total = start + rows, total + rows
            for name in kinds:
                notes[column_of(name)] += part.notes_on(asked[name])
                if found[name]:
                    scales[name].setdefault(part.scale(asked[name]), part.title)
                    require_one_scale(column_of(name), scales[name])
        self._notes |= notes
        if self._dataset.version() != self._version:
            raise DataError("A file changed while it was being fitted. Fit it again.")
        self._rows = same_count(self._rows, total)
        if not total:
            codes = np.zeros(0, np.int32) if self._groups else None
            empty = {name: blank(kinds[name], 0) for name in names}
            yield _GroupedBatch(
                empty | dict.fromkeys(notations, RangeCells.exact(np.zeros(0))), codes, str
            )


def _rows_in(batch: _GroupedBatch) -> int:
    return len(next(iter(batch.columns.values())))


def _place(part: Part, start: int, position: int) -> str:
    return part.place(start + position)
