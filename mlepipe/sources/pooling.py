"""Some groups of a sample as one sample without groups. Mostly it is a single group."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from mlepipe.sources.base import Binding, Kind, Request, Source
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block

if TYPE_CHECKING:
    from mlepipe.sources.sample import Sample

SortedRows = list[tuple[Block, np.ndarray]]  # each block by group, and where each group starts


class PooledSource(Source):
    """What the whole sample remembers is not read again."""

    never_changes = True  # the whole sample sees to that

    def __init__(self, whole: "Sample", groups: np.ndarray) -> None:
        self.whole, self._groups = whole, groups
        self.in_memory, self.can_reread = whole.layout.in_memory, whole.can_reread
        self.is_only_sketch = whole.layout.is_only_sketch

    def shape(self) -> tuple[float, int]:
        rows, groups = self.whole.layout.shape()
        return rows * min(len(self._groups) / groups, 1), 1

    def run(self, requests: Sequence[Request], more: bool = False) -> list[Any]:
        whole = self.whole
        if not self.can_reread:
            whole.request([each for each in requests if each[1].is_remembered], more)
        unknown = [each for each in requests if not (each[1].is_remembered and each in whole.known)]
        read = iter(self._read(unknown, more) if unknown else ())
        return [
            next(read)
            if any(request is each for each in unknown)
            else request[1].pooled(whole.known[request], self._groups)
            for request in requests
        ]

    def _read(self, requests: Sequence[Request], more: bool) -> list[Any]:
        if not self.whole.layout.keys and self.whole.layout.shape()[1] == 1:
            return self.whole.source.run(requests, more)
        if self.in_memory and len(self._groups) == 1:
            return [
                reduce(statistic.merge, map(statistic.reduce, self._own_rows(binding)))
                for binding, statistic in requests
            ]
        pooled = [(binding, _Pooled(each, self._groups)) for binding, each in requests]
        return self.whole.source.run(pooled, more)

    def _own_rows(self, binding: Binding) -> list[Block]:
        """The rows are sorted once, so that a loop over the groups does not read all for each."""
        kept, group = self.whole.sorted_rows, self._groups[0]
        if binding not in kept:
            (kept[binding],) = self.whole.source.run([(binding, _Sorting())])
        return [
            _without_groups(block, slice(*starts[group : group + 2]), self._groups)
            for block, starts in kept[binding]
        ]

    @property
    def columns(self) -> Sequence[Hashable]:
        return self.whole.layout.columns

    def kind(self, column: Hashable) -> Kind:
        return self.whole.layout.kind(column)

    def level_order(self, column: Hashable) -> Sequence[Hashable] | None:
        return self.whole.layout.level_order(column)

    def notes_on(self, columns: Sequence[Hashable]) -> list[str]:
        return self.whole.layout.notes_on(columns)

    def reusable_keys(self) -> Sequence[Any]:
        return self.whole.rows.layout.reusable_keys()

    def grouped(self, keys: Sequence[Hashable]) -> NoReturn:
        raise NotImplementedError("group the whole sample")

    def arrange(self, present: np.ndarray) -> NoReturn:
        raise NotImplementedError("it has no groups")

    def detached(self) -> "PooledSource":
        self.whole.release()
        return self


class JoinedSource(PooledSource):
    """The rows of several samples that have no groups, as those of the first. Their columns of
    values may differ."""

    def __init__(self, samples: Sequence["Sample"]) -> None:
        super().__init__(samples[0], np.zeros(1, np.intp))
        self._samples = samples

    def run(self, requests: Sequence[Request], more: bool = False) -> list[Any]:
        def states(sample: "Sample") -> list[Any]:
            own = [
                (b._replace(x=sample.binding.x, ranges=sample.binding.ranges), s)
                for b, s in requests
            ]
            return PooledSource(sample, self._groups).run(own, more)

        each = zip(requests, *map(states, self._samples), strict=True)
        return [reduce(statistic.merge, found) for (_, statistic), *found in each]


def _without_groups(block: Block, rows: slice | np.ndarray, groups: np.ndarray) -> Block:
    own = block.select(rows).replace(codes=None, n_groups=1)
    if block.dropped is not None:
        own.dropped = block.dropped[groups[groups < block.n_groups]].sum(keepdims=True)
    return own


@dataclass(frozen=True, eq=False)
class _Pooled(Statistic):
    alone: Statistic
    groups: np.ndarray = field(repr=False)
    is_remembered = False

    def reduce(self, block: Block) -> Any:
        rows = np.flatnonzero(np.isin(np.arange(block.n_groups), self.groups)[block.groups])
        return self.alone.reduce(_without_groups(block, rows, self.groups))

    def merge(self, earlier: Any, later: Any) -> Any:
        return self.alone.merge(earlier, later)

    def widen(self, state: Any, n_groups: int) -> Any:
        return state


class _Sorting(Statistic):
    is_remembered = False

    def reduce(self, block: Block) -> SortedRows:
        groups = block.groups
        # NumPy sorts integers of 16 bits in linear time.
        order = groups.astype(np.min_scalar_type(block.n_groups)).argsort(kind="stable")
        starts = np.append(0, np.bincount(groups, minlength=block.n_groups).cumsum())
        return [(block.select(order).replace(dropped=block.dropped), starts)]
