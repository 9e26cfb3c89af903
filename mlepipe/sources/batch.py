"""The columns of one batch or partition, in the forms that a pass has asked for."""

from collections.abc import Callable, Hashable, Sequence

import numpy as np
import pandas as pd

from mlepipe.sources.base import Request
from mlepipe.sources.columns import unwrapped
from mlepipe.sources.frame import FrameSource
from mlepipe.tables.ranges import RangeCells, RangesOf, column_of

Batch = dict[Hashable, pd.Series | RangeCells]


def needed_columns(requests: Sequence[Request]) -> list[Hashable]:
    names: list[Hashable] = []
    for binding, _ in requests:
        names += [RangesOf(binding.x) if binding.ranges else binding.x, *binding.columns[1:]]
    return list(dict.fromkeys(names))


def qualifier_columns(requests: Sequence[Request]) -> set[Hashable]:
    """Those in which the meaning of an empty cell depends on the labels of the others."""
    return {binding.left_censored for binding, _ in requests} - {None}


class BatchOfRows(FrameSource):
    """One batch or partition of a longer table. `place` names a row from its position here."""

    def __init__(
        self, batch: Batch, codes: np.ndarray | None, n_groups: int, place: Callable[[int], str]
    ) -> None:
        # A DataFrame of the columns would take longer to make than a short batch takes to reduce.
        first = next(iter(batch.values()))
        first = pd.Series(first.ends[0], copy=False) if isinstance(first, RangeCells) else first
        super().__init__(first, codes, n_groups)
        self._given = {
            n: unwrapped(each) for n, each in batch.items() if not isinstance(each, RangeCells)
        }
        self.ranges = {
            column_of(n): each for n, each in batch.items() if isinstance(each, RangeCells)
        }
        self._place = place
