"""The columns of one batch or partition, in the forms that a pass has asked for."""

from collections.abc import Callable, Hashable, Mapping, Sequence

import numpy as np
import pandas as pd

from mlepipe.sources.base import Request
from mlepipe.sources.frame import BatchOfRows
from mlepipe.tables.ranges import Ranges, RangesOf, column_of

Batch = dict[Hashable, pd.Series | Ranges]


def needed_columns(requests: Sequence[Request]) -> list[Hashable]:
    names: list[Hashable] = []
    for binding, _ in requests:
        names += [RangesOf(binding.x) if binding.ranges else binding.x, *binding.columns[1:]]
    return list(dict.fromkeys(names))


def qualifier_columns(requests: Sequence[Request]) -> set[Hashable]:
    """Those in which the meaning of an empty cell depends on the labels of the others."""
    return {binding.left_censored for binding, _ in requests} - {None}


def rows_of(
    batch: Mapping[Hashable, pd.Series | Ranges],
    codes: np.ndarray | None,
    n_groups: int,
    place: Callable[[int], str],
) -> BatchOfRows:
    columns = {name: each for name, each in batch.items() if not isinstance(each, Ranges)}
    ranges = {column_of(name): each for name, each in batch.items() if isinstance(each, Ranges)}
    return BatchOfRows(columns, ranges, codes, n_groups, place)
