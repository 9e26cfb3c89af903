"""Group keys of any dtype as integer codes."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from mlepipe.errors import DataError
from mlepipe.sources.base import Array
from mlepipe.sources.factorizing import factorized
from mlepipe.sources.threads import map_in_order
from mlepipe.statistics.block import Block, from_zero
from mlepipe.statistics.compiling import read_only
from mlepipe.statistics.extent import ENDS

_PART = 1 << 19


class Grouping:
    """Codes in the sorted order of the keys, missing keys last. Some codes may have no rows."""

    def __init__(self, keys: Sequence[Array], names: Sequence[Hashable]) -> None:
        self._names = list(names)
        self.codes, levels = _encode(keys[0], names[0])
        self._levels = [levels]
        self._level_codes = [np.arange(len(levels))]
        for key, name in zip(keys[1:], names[1:], strict=True):
            codes, levels = _encode(key, name)
            pairs = from_zero(self.codes, self.size) * len(levels) + from_zero(codes, len(levels))
            self.codes, seen = _encode(pairs, name)
            earlier, latest = np.divmod(np.asarray(seen), len(levels))
            self._levels.append(levels)
            self._level_codes = [*(codes[earlier] for codes in self._level_codes), latest]

    @property
    def size(self) -> int:
        return len(self._level_codes[0])

    def index(self, positions: np.ndarray) -> pd.Index:
        keys = [
            levels.take(codes[positions])
            if isinstance(levels, pd.Index)
            else pd.Index(levels[codes[positions]], copy=False)
            for levels, codes in zip(self._levels, self._level_codes, strict=True)
        ]
        if len(keys) == 1:
            keys[0].name = self._names[0]
            return keys[0]
        return pd.MultiIndex.from_arrays(keys, names=self._names)


def _encode(key: Array, name: Hashable) -> tuple[np.ndarray, pd.Index | np.ndarray]:
    """Hashing costs ten times the fit, so categories and small integers are their own codes."""
    if not len(key):
        return np.zeros(0, np.int64), pd.Index([0])
    if isinstance(key, np.ndarray):  # an Index takes neither half floats nor a foreign byte order
        key = key.astype("f4" if key.dtype == "f2" else key.dtype.newbyteorder("="), copy=False)
    if isinstance(key, pd.Categorical):
        every = [*range(len(key.categories)), -1]
        return key.codes, pd.CategoricalIndex(pd.Categorical.from_codes(every, dtype=key.dtype))
    if isinstance(key, np.ndarray) and key.dtype.kind in "iu" and key.dtype != np.uint64:
        low, high = _ends(key)
        room = 1024 + min(len(key) // 8, 1 << 21)
        if high - low < room and max(-low, high) < 2**53:
            if low >= 0 and high < 2 * (high - low) + 16:
                return key, np.arange(high + 1, dtype=key.dtype)
            return np.subtract(key, low, dtype=np.int64), np.arange(low, high + 1).astype(key.dtype)
    arrow_type = getattr(key.dtype, "pyarrow_dtype", None)
    if arrow_type is not None and hasattr(arrow_type, "index_type"):  # a dictionary
        key = key.astype(pd.ArrowDtype(arrow_type.value_type))
    try:
        index, has_missing, codes = factorized(key)
    except (TypeError, NotImplementedError) as error:
        raise DataError(f"Column {name!r} cannot be a group key: {error}.") from None
    try:
        order = index.argsort()
    except TypeError:  # numbers beside text
        order = index.map(str).argsort()
    ranks = np.full(len(order) + 1, len(order), np.int32)
    ranks[order] = np.arange(len(order))
    if has_missing:
        return codes(ranks), pd.Index(index.array.take(np.append(order, -1), allow_fill=True))
    return codes(ranks), index.take(order)


def _ends(key: np.ndarray) -> tuple[int, int]:
    def measure(start: int) -> list[float]:
        part = np.ascontiguousarray(key[start : start + _PART], np.int64)
        return ENDS.reduce(Block(read_only(part)))[0, -2:].tolist()

    lows, highs = zip(*map_in_order(measure, range(0, len(key), _PART)), strict=True)
    return int(min(lows)), int(max(highs))
