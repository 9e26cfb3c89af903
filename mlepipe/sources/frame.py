"""Rows in memory, reduced on all cores."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd

from mlepipe.errors import DataError, unknown_column
from mlepipe.sources import by
from mlepipe.sources.base import Array, Binding, Kind, Request, Source
from mlepipe.sources.blocks import block_of
from mlepipe.sources.columns import Column, shown, unwrapped
from mlepipe.sources.groups import Grouping
from mlepipe.sources.tasks import reduce_in_tasks
from mlepipe.statistics.block import Block
from mlepipe.tables.ranges import RangeCells

_KEPT_ROWS = 1 << 14  # a table of so few is one block, which serves every pass


class FrameSource(Source):
    """A DataFrame, or a Series as a table of one column. `codes` gives each row's group."""

    in_memory = True
    _given: Mapping[Hashable, Array] = MappingProxyType({})
    _by: Sequence[by.Key] = ()
    _grouping: Grouping | None = None
    _kept: Block | None = None
    _kept_for: Binding | None = None

    def __init__(
        self, data: pd.DataFrame | pd.Series, codes: np.ndarray | None = None, n_groups: int = 1
    ) -> None:
        self.data, self.codes, self.n_groups = data, codes, n_groups
        self._columns: dict[Hashable, Column] = {}
        self.ranges: dict[Hashable, RangeCells] = {}
        self._place: Callable[[int], str] = partial(_labelled_row, data)

    @property
    def columns(self) -> Sequence[Hashable]:
        if isinstance(self.data, pd.Series):
            return ["values" if self.data.name is None else self.data.name]
        return self.data.columns

    @property
    def level_names(self) -> Sequence[Hashable]:  # type: ignore[override]
        return self.data.index.names

    def kind(self, column: Hashable) -> Kind:
        return self.column(column).kind

    def column(self, name: Hashable) -> Column:
        column = self._columns.get(name)
        if column is None:
            column = self._columns[name] = Column(self._values(name))
        return column

    def holds_ranges(self, column: Hashable) -> bool:
        if self.kind(column) is not Kind.LABELS:
            return False
        from mlepipe.sources.cells import holds_ranges

        return bool(holds_ranges(self.column(column)))

    def outline(self) -> tuple[str, Mapping[Hashable, Kind | None]]:
        return f"a pandas frame of {len(self.data):,} rows", dict.fromkeys(self.columns)

    def shape(self) -> tuple[float, int]:
        return len(self.data.index), self.n_groups

    def level_order(self, column: Hashable) -> Sequence[Hashable] | None:
        return getattr(self.column(column).original, "categories", None)

    def grouped(self, keys: Sequence[Hashable]) -> "FrameSource":
        source = self.detached()
        source.keys, values = zip(*map(self.key_values, keys), strict=True)
        source._by, source._grouping = keys, Grouping(values, source.keys)
        source.codes, source.n_groups = source._grouping.codes, source._grouping.size
        return source

    def reusable_keys(self) -> Sequence[by.Key]:
        return [self._reusable(key) for key in self._by]

    def _reusable(self, key: by.Key) -> by.Key:
        """Values that are just a column, or a level of the index, become a name for it."""
        data, index = self.data, self.data.index
        if isinstance(key, pd.Series) and isinstance(data, pd.DataFrame):
            return key.name if key.name in data and key.equals(data[key.name]) else key
        for level in range(index.nlevels if isinstance(key, pd.Index) else 0):
            if key.equals(index.get_level_values(level)):
                return pd.Grouper(level=level)
        return key

    def ranges_in(self, name: Hashable) -> RangeCells:
        """Of a whole column of labels, since any of its cells may decide the decimal mark."""
        from mlepipe.sources.cells import ParsedLabels

        if name not in self.ranges:
            self.ranges[name] = ParsedLabels.of(self.column(name)).read(name, self._place)[0]
        return self.ranges[name]

    def key_values(self, key: by.Key) -> tuple[Hashable, Array]:
        """A key's name, and its value in each row."""
        index = self.data.index
        if by.is_name(key):
            return key, self._values(key)
        if by.follows_from_index(key):
            return index.name, unwrapped(index.map(key))
        if not isinstance(key, pd.Grouper):
            return getattr(key, "name", None), self._aligned("by", key)
        if key.key is None:
            values = by.level_of(key, index)
        else:
            values = pd.Index(self._values(key.key), name=key.key)
        return values.name, unwrapped(by.binned(values, key, values.name))

    def arrange(self, present: np.ndarray) -> tuple[np.ndarray, pd.Index]:
        assert self._grouping is not None
        positions = np.flatnonzero(present)
        return positions, self._grouping.index(positions)

    def detached(self) -> "FrameSource":
        source = FrameSource(self.data, self.codes, self.n_groups)
        if self._given or self.keys:
            source._given, source._grouping = self._given, self._grouping
            source.keys, source._by = self.keys, self._by
        return source

    def of_groups(self, groups: np.ndarray, columns: Sequence[Hashable]) -> "FrameSource":
        """A copy of these columns in the groups of a mask, which are numbered anew."""
        assert self.codes is not None
        rows = np.flatnonzero(groups.take(self.codes))
        codes = (groups.cumsum() - 1).take(self.codes[rows])
        source = FrameSource(pd.DataFrame(index=self.data.index[rows]), codes, int(groups.sum()))
        source._given = {name: self._values(name).take(rows) for name in columns}
        return source

    def with_values(self, role: str, values: Any) -> tuple["FrameSource", Hashable]:
        source, name = self.detached(), f"{role}="
        source._given = {**self._given, name: self._aligned(role, values)}
        return source, name

    def where(self, kept: np.ndarray) -> "FrameSource":
        """Some of the rows of a source without groups."""
        source = FrameSource(self.data[kept])
        source._given = {name: values[kept] for name, values in self._given.items()}
        return source

    def replacing(self, columns: Mapping[Hashable, pd.Series]) -> "FrameSource":
        """With other values in these columns."""
        source = self.detached() if columns else self
        source._given = {**self._given, **{name: unwrapped(c) for name, c in columns.items()}}
        return source

    def _aligned(self, role: str, values: Any) -> Array:
        index = self.data.index
        if getattr(values, "ndim", 1) != 1:
            raise DataError(f"{role}= must have one dimension.")
        if isinstance(values, pd.Series) and not values.index.equals(index):
            if not values.index.is_unique or not index.isin(values.index).all():
                raise DataError(f"The index of {role}= does not match that of the data.")
            values = values.reindex(index)
        if len(values) != len(index):
            raise DataError(f"{role}= has {len(values):,} values for {len(index):,} rows.")
        return unwrapped(pd.Series(values))

    def run(self, requests: Sequence[Request], more: bool = False) -> list[Any]:
        for binding, _ in requests:
            if binding.ranges and binding.upper is not None:
                raise DataError(
                    f"Column {binding.x!r} has ranges in its cells, so it cannot be given with "
                    "upper=."
                )
            if (
                binding.ranges
                and binding.x not in self.ranges
                and self.kind(binding.x) is Kind.LABELS
            ):
                self.ranges_in(binding.x)
        if (rows := len(self.data.index)) > _KEPT_ROWS and requests:
            return reduce_in_tasks(self, requests)
        states = []
        for binding, statistic in requests:
            if self._kept is None or binding is not self._kept_for:
                self._kept, self._kept_for = block_of(self, binding, 0, rows), binding
            states.append(statistic.reduce(self._kept))
        return states

    def citing(self, binding: Binding) -> Callable[[str | int, int], str]:
        """It names a role's cell in a row. A block keeps it, so it must not keep this source."""
        return partial(_cited, self._columns, self.ranges, self._place, binding)

    def _values(self, name: Hashable) -> Array:
        data = self.data
        if name in self._given:
            return self._given[name]
        if isinstance(data, pd.Series):
            if name == self.columns[0]:
                return unwrapped(data)
        else:
            try:
                position = data.columns.get_loc(name)
            except KeyError:
                pass
            else:
                return _column_at(data, position, name)
        if name is not None and name in data.index.names:
            return unwrapped(data.index.get_level_values(name))
        raise unknown_column(name, self.columns)


def _cited(
    columns: Mapping[Hashable, Column],
    ranges: Mapping[Hashable, RangeCells],
    place: Callable[[int], str],
    binding: Binding,
    role: str | int,
    position: int,
) -> str:
    name = binding.named(role)
    cells = columns[name].original if name in columns else ranges[name]
    return f"{shown(cells[position])} at {place(position)}"


def _labelled_row(data: pd.DataFrame | pd.Series, position: int) -> str:
    return f"row {shown(data.index[position])}"


def _column_at(frame: pd.DataFrame, position: int | slice | np.ndarray, name: Hashable) -> Array:
    if not isinstance(position, int):  # a slice or a mask
        matches = np.arange(frame.shape[1])[position]
        if len(matches) > 1:
            raise DataError(
                f"{len(matches)} columns are named {name!r}. Rename them, or pick one with "
                "df.iloc[:, position].mle."
            )
        return unwrapped(frame.iloc[:, matches[0]])
    return unwrapped(frame[name])
