"""The groups of an Accumulator, which keep their places as new ones appear."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from mlepipe.api.accumulator.state import State
from mlepipe.errors import DataError
from mlepipe.sources.agreement import kind_of
from mlepipe.sources.keys import GroupKeys

_UNNAMED = "group"


def with_keys(
    state: State, columns: Sequence[pd.Series]
) -> tuple[GroupKeys | None, np.ndarray | None]:
    """The state's groups and those of these rows, and the group of each row."""
    names = [column.name for column in columns]
    if state.is_new:
        numbered = [f"{_UNNAMED}{place + 1}" for place in range(len(names))]
        defaults = [_UNNAMED] if len(names) == 1 else numbered
        names = [
            default if name is None else name for name, default in zip(names, defaults, strict=True)
        ]
        keys = GroupKeys(names)
    else:
        keys = state.keys.copy() if state.keys else GroupKeys([])
        if len(names) != len(keys.names):
            raise DataError(
                f"Every batch needs the same keys in by=: {len(keys.names)} so far, and now "
                f"{len(names)}."
            )
        if len(names) > 1 and set(names) == set(keys.names):
            columns = [columns[names.index(name)] for name in keys.names]
    if not columns:
        return None, None
    before, codes = keys.distinct(), keys.codes(columns)
    for name, known, now in zip(keys.names, before, keys.distinct(), strict=True):
        if len(now) == len(known) or known.inferred_type.startswith("mixed"):
            continue
        # Or the key 7 of one night and the key "7" of the next would quietly be two groups.
        earlier, later = (kind_of(pd.Series(each)) for each in (known[:1], now[-1:]))
        if earlier and later and earlier is not later:
            raise DataError(
                f"The key {name!r} has held {earlier.value} so far, and now holds {later.value}."
            )
    return keys, codes


def keys_of_both(first: State, second: State) -> tuple[GroupKeys | None, np.ndarray]:
    """And the places of the second's groups among them."""
    keys, places = with_keys(first, second.keys.named_columns() if second.keys else [])
    return keys, np.zeros(1, int) if places is None else places
