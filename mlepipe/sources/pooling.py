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
        self._whole, self._groups = whole, groups
        self.in_memory, self.can_reread = whole.layout.in_memory, whole.can_reread

    def run(self, requests: Sequence[Request], more: bool = False) -> list[Any]:
        whole = self._whole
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
        if self.in_memory and len(self._groups) == 1:
            return [
                reduce(statistic.merge, map(statistic.reduce, self._own_rows(binding)))
                for binding, statistic in requests
            ]
        pooled = [(binding, _Pooled(each, self._groups)) for binding, each in requests]
        return self._whole.source.run(pooled, more)

    def _own_rows(self, binding: Binding) -> list[Block]:
        """The rows are sorted once, so that a loop over the groups does not read all for each."""
        kept, group = self._whole.sorted_rows, self._groups[0]
        if binding not in kept:
            (kept[binding],) = self._whole.source.run([(binding, _Sorting())])
        return [
            _without_groups(block, slice(*starts[group : group + 2]), self._groups)
            for block, starts in kept[binding]
        ]

    @property
    def columns(self) -> Sequence[Hashable]:
        return self._whole.layout.columns

    def kind(self, column: Hashable) -> Kind:
        return self._whole.layout.kind(column)

    def level_order(self, column: Hashable) -> Sequence[Hashable] | None:
        return self._whole.layout.level_order(column)

    def notes_on(self, columns: Sequence[Hashable]) -> list[str]:
        return self._whole.layout.notes_on(columns)

    def grouped(self, keys: Sequence[Hashable]) -> NoReturn:
        raise NotImplementedError("group the whole sample")

    def arrange(self, present: np.ndarray) -> NoReturn:
        raise NotImplementedError("it has no groups")

    def detached(self) -> "PooledSource":
        self._whole.release()
        return self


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
