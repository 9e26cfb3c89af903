"""The sketch as an Accumulator keeps it: never lost to its own size, and within a bound.

It is held in shards of a few groups each. Thousands of groups would share a table of cells that is
too coarse to do without a second look at the rows.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import zip_longest
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from mlepipe.estimation.sketch import Ends, Sketch, Sketched
from mlepipe.sources.base import Binding
from mlepipe.sources.threads import map_in_order
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block
from mlepipe.statistics.compiling import read_only
from mlepipe.statistics.extent import EXTENT
from mlepipe.statistics.sketch.pairs import NO_PAIRS, Pairs, merged_pairs
from mlepipe.statistics.sketch.points import Points, joined
from mlepipe.statistics.sketch.quadrature import Condenser, Quadrature
from mlepipe.statistics.sketch.strata import StratifyingCondenser, shrunk_by_strata

# As JSON, a node takes at most 23 bytes, or 28 with its group. These make 2 MB, and 60 KB a group.
_MOST_NODES, _MOST_NODES_PER_GROUP = 80_000, 2048
_ROOM = 0.7  # of the bound after shrinking, so that the next update need not shrink again
_MOST_PARTS, _COARSEST = 32, 16
_SHARD, _PIECE = 256, 1 << 17
_FEW = _MOST_NODES_PER_GROUP  # values in a group; their nodes would soon have to shrink again

Shards: TypeAlias = tuple[Sketched, ...]
Table = TypeVar("Table", Points, Pairs)


class Nodes(NamedTuple):
    """A quadrature's points, each held once."""

    main: tuple[Points, ...]
    check: tuple[Points, ...]
    both: tuple[Points, ...]  # the values themselves

    @classmethod
    def of(cls, quadrature: Quadrature) -> "Nodes":
        main, check = quadrature.main, quadrature.check or quadrature.main
        shared = set(map(id, main)) & set(map(id, check))
        return cls(
            tuple(part for part in main if id(part) not in shared),
            tuple(part for part in check if id(part) not in shared),
            tuple(part for part in main if id(part) in shared),
        )

    @classmethod
    def from_tables(cls, tables: Iterable[Points]) -> "Nodes":
        return cls(*((points,) if len(points.x) else () for points in tables))

    def quadrature(self) -> Quadrature:
        check = (*self.check, *self.both) if self.check else None
        found = Quadrature((*self.main, *self.both), check)
        return found._replace(settled=found.size)

    def gathered(self) -> "Nodes":
        return Nodes(*((joined(parts),) if len(parts) > _MOST_PARTS else parts for parts in self))


@dataclass(frozen=True)
class _KeptSketch(Sketch):
    stratified: bool = False

    def condenser(self, n_groups: int, n_series: int) -> Condenser:
        if self.stratified:
            return StratifyingCondenser(n_groups)
        return Condenser(n_groups, n_series, _PIECE, _FEW)

    def _points(self, kept: Any, block: Block) -> Points:
        if block.exposure is None:
            return super()._points(kept, block)
        return kept.points_of(block, block.x, -1 - block.exposure)  # never equal, so always a pair


def trials_table(shards: Shards, is_grouped: bool) -> Block:
    """Where rows have their own trials, the pairs are all of the rows."""
    extent, (_, pairs), _ = whole(shards)
    assert pairs is not None
    x, weights, trials = map(read_only, (pairs.lower, pairs.weights, -1 - pairs.upper))
    block = Block(x, weights, exposure=trials, n_groups=len(extent), dropped=extent[:, 1])
    return block.replace(codes=read_only(pairs.groups) if is_grouped else None)


@dataclass(frozen=True)
class ShardedSketch(Statistic):
    binding: Binding
    stratified: bool
    rows_per_group = Sketch.rows_per_group

    def reduce(self, block: Block) -> Shards:
        return self.closed(self.extend(None, block))

    def extend(self, state: list[Any] | None, block: Block) -> list[Any]:
        blocks = [block] if block.n_groups <= _SHARD else list(_dealt_out(block))
        sketch = _KeptSketch(self.binding, stratified=self.stratified)
        return list(map(sketch.extend, state or [None] * len(blocks), blocks))

    def closed(self, state: list[Any]) -> Shards:
        return tuple(map(Sketch(self.binding).closed, state))

    def merge(self, earlier: Shards, later: Shards) -> Shards:
        return merged(earlier, later)


def _dealt_out(block: Block) -> Iterator[Block]:
    codes, size, block = block.codes, block.n_groups, block.replace(rows=None, codes=None)
    assert codes is not None
    for rows, groups in zip(_rows_of(codes, size), _spans(size), strict=True):
        own = block.select(rows).replace(n_groups=len(groups))
        own.codes = read_only(codes.take(rows) - groups.start)
        own.dropped = None if block.dropped is None else block.dropped[groups]
        yield own


def _spans(n_groups: int) -> list[range]:
    return [range(first, min(first + _SHARD, n_groups)) for first in range(0, n_groups, _SHARD)]


def _rows_of(codes: np.ndarray, n_groups: int) -> list[np.ndarray]:
    count = -(-n_groups // _SHARD)
    shard = (codes // _SHARD).astype(np.min_scalar_type(count))  # a short type sorts by radix
    order = shard.argsort(kind="stable")
    return np.split(order, shard.searchsorted(np.arange(1, count, dtype=shard.dtype), sorter=order))


def extent_of(shards: Shards) -> np.ndarray:
    return np.concatenate([shard.extent for shard in shards])


def widened(shards: Shards, n_groups: int) -> Shards:
    spans = _spans(n_groups)
    each = zip_longest(shards, spans, fillvalue=Sketched(np.zeros((0, 6))))
    return tuple(own._replace(extent=EXTENT.widen(own.extent, len(span))) for own, span in each)


def whole(shards: Shards) -> Sketched:
    if len(shards) == 1:
        return shards[0]
    extent = extent_of(shards)
    places = [np.array(span, np.int32) for span in _spans(len(extent))]
    rows, windows = [shard.rows for shard in shards], [shard.windows for shard in shards]
    both = (
        _together(list(map(_renumbered, ends, places)), len(extent)) for ends in (rows, windows)
    )
    return Sketched(extent, *both)


def split(sketch: Sketched, places: np.ndarray | None = None) -> Shards:
    """`places` gives each group a new one, in the order that the extent has already."""
    size, (rows, windows) = len(sketch.extent), sketch[1:]
    if places is not None:
        rows, windows = (_renumbered(ends, places.astype(np.int32)) for ends in (rows, windows))

    def tables(table: Table) -> list[Table]:
        assert table.groups is not None
        columns = list(map(np.asarray, table._replace(groups=table.groups % _SHARD)))
        shards = _rows_of(table.groups, size)
        return [type(table)(*(column[own] for column in columns)) for own in shards]

    def ends(single: Quadrature, double: Pairs | None) -> Iterator[Ends]:
        rules = zip(*(tables(joined(parts)) for parts in Nodes.of(single)), strict=True)
        return map(
            Ends,
            (Nodes.from_tables(each).quadrature() for each in rules),
            tables(double or NO_PAIRS),
        )

    extents = (sketch.extent[span] for span in _spans(size))
    return tuple(map(Sketched, extents, ends(*rows), ends(*windows)))


def _renumbered(ends: Ends, places: np.ndarray) -> Ends:
    def moved(table: Table) -> Table:
        return table._replace(groups=places[table.groups])

    nodes = Nodes(*(tuple(map(moved, parts)) for parts in Nodes.of(ends.single)))
    return Ends(nodes.quadrature(), ends.double and moved(ends.double))


def merged(earlier: Shards, later: Shards) -> Shards:
    def both(first: Sketched, second: Sketched) -> Sketched:
        extent, pairs = (
            EXTENT.merge(first.extent, second.extent),
            zip(first[1:], second[1:], strict=True),
        )
        return Sketched(extent, *(_together(ends, len(extent)) for ends in pairs))

    return tuple(map(both, earlier, later))


def _together(parts: Sequence[Ends], n_groups: int) -> Ends:
    single = reduce(Quadrature.plus, (part.single for part in parts))
    single = single._replace(settled=single.size)  # so that no fit shrinks it further
    return Ends(single, merged_pairs([part.double for part in parts], n_groups))


def bounded(shards: Shards, stratified: bool) -> Shards | None:
    """With the finest cells that keep it within its bound; None if none do."""

    def within(place: int) -> Sketched | None:
        size = len(shards[place].extent)
        most = _MOST_NODES_PER_GROUP * size + (_MOST_NODES - _MOST_NODES_PER_GROUP) * (place == 0)
        with np.errstate(all="ignore"):
            return next(filter(None, (_within(shards[place], most, way) for way in ways)), None)

    ways = [shrunk_by_strata] * stratified + [Quadrature.shrunk]
    found = tuple(filter(None, map_in_order(within, range(len(shards)))))
    return found if len(found) == len(shards) else None


def _within(sketch: Sketched, most: int, shrunk: Callable[..., Quadrature]) -> Sketched | None:
    def changed(old: Sketched, change: Callable[[Quadrature], Quadrature]) -> Sketched:
        return Sketched(
            old.extent, *(ends._replace(single=change(ends.single)) for ends in old[1:])
        )

    found, allowed, coarser = sketch, 1.0 * most, 0
    while _count(found) > allowed and coarser <= _COARSEST:
        found = changed(sketch, partial(shrunk, n_groups=len(sketch.extent), coarser=coarser))
        allowed, coarser = _ROOM * most, coarser + 1
    if _count(found) > most:
        return None
    return changed(found, lambda single: Nodes.of(single).gathered().quadrature())


def _count(sketch: Sketched) -> int:
    """A pair takes less room than two nodes."""
    nodes = (part.x for ends in sketch[1:] for parts in Nodes.of(ends.single) for part in parts)
    return sum(map(len, nodes)) + sum(2 * len((e.double or NO_PAIRS).lower) for e in sketch[1:])
