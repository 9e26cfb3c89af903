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


def keys_for(
    rows: FrameSource, given: by.Key, fitted: Sequence[by.Key], sample: Sample | None
) -> Sequence[by.Key]:
    """Those that the user has `given` for these rows, or else those of the `fitted` sample."""
    if given is not None:
        keys = by.keys_in(given, rows)
        return list(map(by.with_periods_of, keys, fitted)) if len(keys) == len(fitted) else keys
    if not all(map(by.is_reusable, fitted)) and not (sample and _holds_rows_of(rows, sample)):
        raise MleError(
            "The groups were given as values, which belong to the rows that were fitted. Give "
            "those of these rows as by=."
        )
    for name in map(by.name_of, filter(by.is_on_column, fitted)):
        if name not in rows.columns and name not in rows.level_names:
            raise KeyError(
                f"These rows have no column {name!r}, which tells their groups. Add it, or give "
                "their keys as by=."
            )
    return fitted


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


def _holds_rows_of(source: FrameSource, sample: Sample) -> bool:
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
