"""A pass over a long frame: cut into tasks for the threads, and those into blocks for the cache."""

import itertools
import operator
from collections.abc import Sequence
from functools import partial, reduce
from typing import TYPE_CHECKING, Any

from mlepipe.sources.base import Request
from mlepipe.sources.blocks import block_of, is_copied
from mlepipe.sources.threads import map_in_order

if TYPE_CHECKING:
    from mlepipe.sources.frame import FrameSource

_SMALLEST_TASK = 1 << 17
_LARGEST_TASK = 1 << 21
_CONVERTED_ROWS = 1 << 17  # so that a converted copy stays in cache
_ROWS_PER_GROUP = 64  # so that a state, one row per group, costs little beside its block


def reduce_in_tasks(source: "FrameSource", requests: Sequence[Request]) -> list[Any]:
    """The cuts depend on the data alone, so any number of threads gives the same bits."""
    rows, count = len(source.data.index), _task_count(source, requests)
    cuts = list(itertools.pairwise(rows * task // count for task in range(count + 1)))
    states = map_in_order(partial(_reduce, source, requests), cuts)
    return reduce(partial(merged, requests), states)


def merged(requests: Sequence[Request], earlier: list[Any], later: list[Any]) -> list[Any]:
    return [
        statistic.merge(first, second)
        for (_, statistic), first, second in zip(requests, earlier, later, strict=True)
    ]


def _task_count(source: "FrameSource", requests: Sequence[Request]) -> int:
    rows, statistics = len(source.data.index), [statistic for _, statistic in requests]
    # A sketch, or a statistic at given parameters or by group, is shared out sooner.
    is_dear = not statistics[0].is_remembered or statistics[0].rows_per_group > _ROWS_PER_GROUP
    width = 1 + len(requests[0][0].predictors) // 8
    if rows * width < (_SMALLEST_TASK // 2 if is_dear else 2 * _SMALLEST_TASK):
        return 1
    smallest = _SMALLEST_TASK * (1 if is_dear or source.codes is not None else 4)
    longer = max(statistic.task_factor for statistic in statistics)
    count = max(min(rows // (longer**2 * smallest), 4), rows // (longer * _LARGEST_TASK))
    per_group = max(statistic.rows_per_group for statistic in statistics)
    count = max(min(count, rows // (per_group * source.n_groups)), 2)
    return count + count % 2


def _reduce(source: "FrameSource", requests: Sequence[Request], rows: tuple[int, int]) -> list[Any]:
    states: list[Any] = []
    for binding, alike in itertools.groupby(requests, key=operator.itemgetter(0)):
        own, (start, stop) = list(alike), rows
        length = _CONVERTED_ROWS // (1 + len(binding.predictors) // 8)
        is_plain = not (binding.ranges or binding.predictors)
        if is_plain and source.column(binding.x).levels is not None:
            length *= 4  # counting labels costs far more for each block than for each row
        whole = stop - start <= length or not is_copied(source, binding)
        length = stop if whole else max(length, _ROWS_PER_GROUP * source.n_groups)
        total, keeps_flags = [None] * len(own), all(s.takes_flags for _, s in own)
        for first in range(start, max(stop, start + 1), max(length, 1)):
            block = block_of(source, binding, first, min(first + length, stop), keeps_flags)
            total = [s.extend(state, block) for (_, s), state in zip(own, total, strict=True)]
        states += [s.closed(state) for (_, s), state in zip(own, total, strict=True)]
    return states
