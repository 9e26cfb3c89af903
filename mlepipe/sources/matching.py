"""Which of some known groups each row of another table belongs to."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from mlepipe.errors import MleError
from mlepipe.sources import by
from mlepipe.sources.base import Array
from mlepipe.sources.frame import FrameSource
from mlepipe.sources.keys import GroupKeys
from mlepipe.sources.pooling import PooledSource
from mlepipe.sources.sample import Sample


def places_in(
    index: pd.Index, keys: Sequence[by.Key], source: FrameSource
) -> Callable[[int, int], np.ndarray]:
    """A reader of the rows' places in `index`. Those of other groups get places beyond its end."""
    if len(keys) != index.nlevels:
        raise MleError(f"by= needs {index.nlevels} key(s), as the fits have, not {len(keys)}.")
    levels = [index.get_level_values(level) for level in range(index.nlevels)]
    keys = list(map(by.pinned, keys, levels))
    known = GroupKeys(list(map(by.on_its_column, keys, index.names)))
    known.numbers(levels)
    columns: list[Array] = [source.key_values(by.without_periods(key))[1] for key in keys]

    def read(start: int, stop: int) -> np.ndarray:
        return known.copy().codes([pd.Series(each[start:stop], copy=False) for each in columns])

    return read


def holds_rows_of(source: FrameSource, sample: Sample) -> bool:
    """Whether a table has the sample's own rows, as the copy that `assign` makes does."""
    fitted = sample.layout
    while isinstance(fitted, PooledSource):
        fitted = fitted.whole.rows.layout
    if not (isinstance(fitted, FrameSource) and source.data.index.equals(fitted.data.index)):
        return False
    column = sample.binding.x if isinstance(source.data, pd.DataFrame) else source.columns[0]
    pairs = (source, column), (fitted, sample.binding.x)
    first, second = (pd.Series(each.column(name).original, copy=False) for each, name in pairs)
    return first.equals(second)
