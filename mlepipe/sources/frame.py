"""Rows in memory, reduced on all cores."""

import itertools
import operator
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mlepipe.errors import DataError, unknown_column
from mlepipe.records import FLAG_ROLES
from mlepipe.sources import by
from mlepipe.sources.base import Array, Binding, Kind, Request, Source
from mlepipe.sources.columns import Column, shown
from mlepipe.sources.groups import Grouping
from mlepipe.sources.threads import map_in_order
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block, Predictor
from mlepipe.statistics.compiling import read_only
from mlepipe.statistics.ends import with_ends
from mlepipe.statistics.gaps import exactly_blanked

if TYPE_CHECKING:
    from mlepipe.tables.ranges import Ranges

_BINDING = operator.itemgetter(0)
_KEPT_ROWS = 1 << 14  # a table of so few is one block, which serves every pass
_SMALLEST_TASK = 1 << 17
_LARGEST_TASK = 1 << 21
_CONVERTED_ROWS = 1 << 17  # so that a converted copy stays in cache
_ROWS_PER_GROUP = 64  # so that a state, one row per group, costs little beside its block


class FrameSource(Source):
    """A DataFrame, or a Series as a table of one column. `codes` gives each row's group."""

    in_memory = True
    _given: Mapping[Hashable, Array] = MappingProxyType({})
    _by: Sequence[by.Key] = ()
    _grouping: Grouping | None = None
    _place: Callable[[int], str] | None = None
    _kept: Block | None = None
    _kept_for: Binding | None = None

    def __init__(
        self, data: pd.DataFrame | pd.Series, codes: np.ndarray | None = None, n_groups: int = 1
    ) -> None:
        self.data, self._codes, self._n_groups = data, codes, n_groups
        self._columns: dict[Hashable, Column] = {}
        self._ranges: dict[Hashable, Ranges] = {}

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
        return len(self.data.index), self._n_groups

    def level_order(self, column: Hashable) -> Sequence[Hashable] | None:
        return getattr(self.column(column).original, "categories", None)

    def grouped(self, keys: Sequence[Hashable]) -> "FrameSource":
        source = self.detached()
        source.keys, values = zip(*map(self.key_values, keys), strict=True)
        source._by, source._grouping = keys, Grouping(values, source.keys)
        source._codes, source._n_groups = source._grouping.codes, source._grouping.size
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

    def ranges_in(self, name: Hashable) -> "Ranges":
        self._read_ranges(Binding(name, ranges=True))
        return self._ranges[name]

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
        source = FrameSource(self.data, self._codes, self._n_groups)
        if self._given or self.keys:
            source._given, source._grouping = self._given, self._grouping
            source.keys, source._by = self.keys, self._by
        return source

    def of_groups(self, groups: np.ndarray, columns: Sequence[Hashable]) -> "FrameSource":
        """A copy of these columns in the groups of a mask, which are numbered anew."""
        assert self._codes is not None
        rows = np.flatnonzero(groups.take(self._codes))
        codes = (groups.cumsum() - 1).take(self._codes[rows])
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
        rows = len(self.data.index)
        for binding, _ in requests:
            if binding.ranges:
                self._read_ranges(binding)
        if rows <= _KEPT_ROWS:
            states = []
            for binding, statistic in requests:
                if self._kept is None or binding is not self._kept_for:
                    self._kept, self._kept_for = self._block(binding, 0, rows), binding
                states.append(statistic.reduce(self._kept))
            return states
        # A sketch, or a statistic at given parameters or by group, is shared out sooner.
        first = requests[0][1] if requests else Statistic
        is_dear = not first.is_remembered or first.rows_per_group > _ROWS_PER_GROUP
        if rows < (_SMALLEST_TASK // 2 if is_dear else 2 * _SMALLEST_TASK):
            return self._reduce(requests, (0, rows))
        reduce_rows = partial(self._reduce, requests)
        # The cuts depend on the data alone, so any number of threads gives the same bits.
        smallest = _SMALLEST_TASK * (1 if is_dear or self._codes is not None else 4)
        longer = max((statistic.task_factor for _, statistic in requests), default=1)
        count = max(min(rows // (longer**2 * smallest), 4), rows // (longer * _LARGEST_TASK))
        per_group = max((statistic.rows_per_group for _, statistic in requests), default=1)
        count = max(min(count, rows // (per_group * self._n_groups)), 2)
        count += count % 2
        cuts = [rows * task // count for task in range(count + 1)]
        states, *others = map_in_order(reduce_rows, list(itertools.pairwise(cuts)))
        for later in others:
            states = merged(requests, states, later)
        return states

    def _read_ranges(self, binding: Binding) -> None:
        """The whole column at once, since any of its cells may decide the decimal mark."""
        name = binding.x
        if binding.upper is not None:
            raise DataError(
                f"Column {name!r} has ranges in its cells, so it cannot be given with upper=."
            )
        if name not in self._ranges and self.kind(name) is Kind.LABELS:
            from mlepipe.sources.cells import ParsedLabels

            place = partial(_labelled_row, self.data)
            self._ranges[name] = ParsedLabels.of(self.column(name)).read(name, place)[0]

    def _reduce(self, requests: Sequence[Request], rows: tuple[int, int]) -> list[Any]:
        states: list[Any] = []
        for binding, alike in itertools.groupby(requests, key=_BINDING):
            own, (start, stop) = list(alike), rows
            length = _CONVERTED_ROWS // (1 + len(binding.predictors) // 8)
            is_plain = not (binding.ranges or binding.predictors)
            if is_plain and self.column(binding.x).levels is not None:
                length *= 4  # counting labels costs far more for each block than for each row
            whole = stop - start <= length or not self._copies(binding)
            length = stop if whole else max(length, _ROWS_PER_GROUP * self._n_groups)
            total, keeps_flags = [None] * len(own), all(s.takes_flags for _, s in own)
            for first in range(start, max(stop, start + 1), max(length, 1)):
                block = self._block(binding, first, min(first + length, stop), keeps_flags)
                total = [s.extend(state, block) for (_, s), state in zip(own, total, strict=True)]
            states += [s.closed(state) for (_, s), state in zip(own, total, strict=True)]
        return states

    def _copies(self, binding: Binding) -> bool:
        if (
            binding.side_columns
            or binding.ranges
            or binding.without_zeros
            or binding.threshold is not None
            or binding.strays
            or binding.nondetects
            or (binding.predictors and not binding.unscreened)
        ):
            return True
        return any(self.column(name).converts for name in binding.columns)

    def _block(self, binding: Binding, start: int, stop: int, keeps_flags: bool = False) -> Block:
        if binding.has_ranges:
            block, gaps = self._block_of_ranges(binding, start, stop), None
        else:
            column = self.column(binding.x)
            x, gaps = column.read(start, stop)
            if binding.nondetects:  # a blank may yet get a value
                x, gaps = column.read_doubles(start, stop), None
            block = Block(read_only(x))
            block.levels, block.exact = column.levels, column.exact(start, x)
        block.rows = range(start, stop)
        block.cite = partial(_cited, self._columns, self._ranges, self.data, self._place, binding)
        if self._codes is not None:
            block.codes = read_only(np.ascontiguousarray(self._codes[start:stop]))
            block.n_groups = self._n_groups
        for role, name in binding.side_columns:
            if role == "upper":
                continue
            side = self.column(name)
            if reading := binding.reading(role):
                values = reading(side, start, stop, block.x)
            elif (
                keeps_flags and role in FLAG_ROLES and side.kind is Kind.FLAGS and not side.converts
            ):
                setattr(block, role, read_only(side.read(start, stop)[0]))
                continue
            else:
                values = side.read_doubles(start, stop, role)
            setattr(block, role, read_only(values))
            gaps = np.isnan(values) if gaps is None else gaps | np.isnan(values)
        if binding.nondetects:
            block = self._with_limits(block, binding, start, stop)
        for name in binding.predictors:
            predictor, own = self._predictor(name, start, stop, binding.unscreened)
            block.predictors += (predictor,)
            if own is not None:
                gaps = own if gaps is None else gaps | own
        if binding.threshold is not None:
            below = ~_is_above(block, binding.threshold)
            gaps = below if gaps is None else gaps | below
        if binding.without_zeros:
            gaps = block.x == 0 if gaps is None else gaps | (block.x == 0)
        for stray in binding.strays:
            own = block.x == np.float64(stray.value)
            gaps = own if gaps is None else gaps | own
        return block if gaps is None or not gaps.any() else _without(block, gaps)

    def _with_limits(self, block: Block, binding: Binding, start: int, stop: int) -> Block:
        from mlepipe.sources.readings import with_limits

        assert binding.nondetects is not None
        column, otherwise = binding.nondetects
        limits = np.full(stop - start, np.nan)
        if column is not None:
            limits = self.column(column).read_doubles(start, stop)
        cells = self._ranges.get(binding.x) if binding.ranges else None
        named = np.False_ if cells is None else cells.lacks_limit[start:stop]
        return with_limits(block, named, limits, otherwise)

    def _block_of_ranges(self, binding: Binding, start: int, stop: int) -> Block:
        """A missing end is open."""
        if not binding.ranges or binding.x not in self._ranges:
            names = binding.x, binding.x if binding.upper is None else binding.upper
            lower, upper = (self.column(name).read_doubles(start, stop) for name in names)
            return with_ends(Block(lower), lower, upper)
        ranges = self._ranges[binding.x]
        (lower, upper), (above, below) = ranges.ends[:, start:stop], ranges.is_strict[:, start:stop]
        if not binding.nondetects and len(rows := np.flatnonzero(ranges.lacks_limit[start:stop])):
            cell = _cited(
                self._columns,
                self._ranges,
                self.data,
                self._place,
                binding,
                "x",
                start + int(rows[0]),
            )
            raise DataError(
                f"Column {binding.x!r} has {cell}, which is neither a number nor a range: write it "
                "with its detection limit, as in <0.5."
            )
        block = with_ends(Block(lower), lower, upper)
        # Only now, so that the value which stands for ">4" is 4.
        with np.errstate(under="ignore"):
            block.lower = read_only(np.nextafter(lower, np.inf, np.array(block.lower), where=above))
            block.upper = read_only(
                np.nextafter(upper, -np.inf, np.array(block.upper), where=below)
            )
        return block

    def _predictor(
        self, name: Hashable, start: int, stop: int, unscreened: bool
    ) -> tuple[Predictor, np.ndarray | None]:
        try:
            predictor, gaps = self.column(name).read_predictor(start, stop)
        except (TypeError, ValueError) as error:
            raise DataError(f"Column {name!r} cannot be a predictor: {error}.") from None
        if gaps is None and not unscreened and predictor.values.dtype.kind == "f":
            gaps = np.isnan(predictor.values)
        return predictor, gaps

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


class BatchOfRows(FrameSource):
    """One batch or partition of a longer table. `place` names a row from its position here."""

    def __init__(
        self,
        columns: Mapping[Hashable, pd.Series],
        ranges: "dict[Hashable, Ranges]",
        codes: np.ndarray | None,
        n_groups: int,
        place: Callable[[int], str],
    ) -> None:
        # A DataFrame of the columns would take longer to make than a short batch takes to reduce.
        ends = (pd.Series(each.ends[0], copy=False) for each in ranges.values())
        super().__init__(next(itertools.chain(columns.values(), ends)), codes, n_groups)
        self._given = {name: unwrapped(column) for name, column in columns.items()}
        self._ranges, self._place = ranges, place


def _cited(
    columns: Mapping[Hashable, Column],
    ranges: "Mapping[Hashable, Ranges]",
    data: pd.DataFrame | pd.Series,
    place: Callable[[int], str] | None,
    binding: Binding,
    role: str | int,
    position: int,
) -> str:
    """No method, since a block that its source keeps must not keep that source alive."""
    name = binding.named(role)
    where = _labelled_row(data, position) if place is None else place(position)
    cells = columns[name].original if name in columns else ranges[name]
    return f"{shown(cells[position])} at {where}"


def _labelled_row(data: pd.DataFrame | pd.Series, position: int) -> str:
    return f"row {shown(data.index[position])}"


def merged(requests: Sequence[Request], earlier: list[Any], later: list[Any]) -> list[Any]:
    return [
        statistic.merge(first, second)
        for (_, statistic), first, second in zip(requests, earlier, later, strict=True)
    ]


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


def unwrapped(values: pd.Series | pd.Index) -> Array:
    """The array behind a column: NumPy's own for numbers and objects, else pandas' wrapper."""
    plain = isinstance(values.dtype, np.dtype) and values.dtype.kind not in "mM"
    return values.values if plain else values.array


def _is_above(block: Block, threshold: float) -> np.ndarray:
    """A row that is censored at the threshold lies above it, and an exact one there does not."""
    lower, upper = (block.x if end is None else end for end in (block.lower, block.upper))
    goes_beyond = upper > np.float64(threshold)
    if block.event is None and block.lower is None:
        return goes_beyond
    goes_beyond = goes_beyond if block.event is None else goes_beyond | (block.event == 0)
    return goes_beyond & (lower >= np.float64(threshold))


def _without(block: Block, gaps: np.ndarray) -> Block:
    if (x := exactly_blanked(block.x, gaps)) is not None:
        return block.replace(x=read_only(x))
    kept = block.select(np.flatnonzero(~gaps))  # a double may round these integers
    kept.dropped = np.bincount(block.groups[gaps], minlength=block.n_groups)
    return kept
