"""Groups whose keys arrive a batch at a time, and keep the position that they were first given."""

import copy
from collections.abc import Callable, Hashable, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from mlepipe.errors import DataError
from mlepipe.sources import by
from mlepipe.sources.columns import unwrapped
from mlepipe.sources.groups import Grouping
from mlepipe.statistics.block import from_zero
from mlepipe.statistics.levels import EXACT_BELOW

_Dtype: TypeAlias = np.dtype | pd.api.extensions.ExtensionDtype


class _Numbering:
    """Numbers distinct values from 0, in the order of their arrival."""

    def __init__(self) -> None:
        self.known = pd.Index([], dtype="int64")

    def numbers(self, values: pd.Index) -> np.ndarray:
        if not len(self.known):
            self.known = values.unique()
        found = self.known.get_indexer(values)
        if (new := found < 0).any():
            codes, fresh = values[new].factorize()
            found[new] = len(self.known) + codes
            if self.known.dtype == object:  # `append` would make floats of mixed numbers
                self.known = pd.Index(np.append(self.known, fresh.astype(object)), dtype=object)
            else:
                self.known = self.known.append(fresh)
        return found


class _Key(_Numbering):
    """One key column. Its dtype may vary: a batch with a gap turns integers into floats."""

    def __init__(self) -> None:
        super().__init__()
        self._dtypes: list[_Dtype] = []

    def codes(self, values: pd.Index) -> np.ndarray:
        """0 stands for a missing key."""
        if not any(_same_dtype(values.dtype, dtype) for dtype in self._dtypes[:2]):
            self._dtypes = [*self._dtypes[:2], values.dtype]
        codes, given = np.zeros(len(values), np.int64), ~values.isna()
        values = values[given]
        if isinstance(values, pd.CategoricalIndex):
            values = values.categories.take(values.codes)
        is_mixed = len(values) and values.dtype.kind != self.known.dtype.kind
        if is_mixed and len(self.known) and (_has_long(values) or _has_long(self.known)):
            self.known, values = self.known.astype(object), values.astype(object)
        codes[given] = 1 + self.numbers(values)
        return codes

    def values(self, codes: np.ndarray) -> pd.Series:
        known = self.known
        if len(self._dtypes) == 1:
            known = known.astype(self._dtypes[0])
        elif known.dtype.kind in "iub":
            nullable = [d for d in self._dtypes if d.kind in "iub" and not isinstance(d, np.dtype)]
            if _has_long(known) and (nullable or not codes.all()):  # a gap would make floats
                known = known.astype("UInt64" if known.dtype.kind == "u" else "Int64")
            elif nullable:
                known = known.astype(nullable[0])
        return pd.Series(known).reindex(codes - 1)


def _has_long(keys: pd.Index) -> bool:
    """Whether there are integers that would not survive being compared as doubles."""
    if keys.dtype.kind not in "iu" or keys.empty:
        return False
    return max(-int(keys.min()), int(keys.max())) >= EXACT_BELOW


def _same_dtype(a: _Dtype, b: _Dtype) -> bool:
    """pandas takes categories in another order for the same dtype."""
    if isinstance(a, pd.CategoricalDtype) and isinstance(b, pd.CategoricalDtype):
        return a == b and a.categories.equals(b.categories)
    return a == b


def _in_periods(key: by.Key, column: pd.Series) -> pd.Series:
    if not by.has_periods(key):
        return column
    periods = pd.Series(by.binned(column, key, key.key), copy=False)
    by.require_fixed_periods(key, periods)
    return periods


class GroupKeys:
    """Once `closed`, a key that is new means that the data has changed."""

    def __init__(self, keys: Sequence[by.Key]) -> None:
        """The keys are the names of columns, or Groupers of them."""
        self.given, self.names = list(keys), list(map(by.name_of, keys))
        self.closed = False
        self._keys = [_Key() for _ in keys]
        # Each numbers the pairs of the one before it and one more key; the last, the groups.
        self._pairs = [_Numbering() for _ in keys]

    @property
    def size(self) -> int:
        return len(self._pairs[-1].known)

    def copy(self) -> "GroupKeys":
        other = copy.copy(self)
        other._keys = [copy.copy(key) for key in self._keys]
        other._pairs = [copy.copy(pairs) for pairs in self._pairs]
        return other

    def codes(self, columns: Sequence[pd.Series]) -> np.ndarray:
        """The group of each row."""
        return self.codes_of_keys(list(map(_in_periods, self.given, columns)))

    def codes_of_keys(self, columns: Sequence[pd.Series]) -> np.ndarray:
        """Of keys that are as the groups have them. Only the distinct ones are looked up."""
        if not len(columns[0]):
            return np.zeros(0, np.int32)
        grouping = Grouping([unwrapped(column) for column in columns], self.names)
        local = grouping.codes.astype(np.intp, copy=False)
        occurs = np.zeros(grouping.size, bool)
        occurs[local] = True
        index, size = grouping.index(np.flatnonzero(occurs)), self.size
        groups = self.numbers([index.get_level_values(level) for level in range(len(columns))])
        if self.closed and self.size > size:
            raise DataError(f"The groups of {self.names} changed while they were being fitted.")
        lookup = np.zeros(grouping.size, np.int32)
        lookup[occurs] = groups
        return lookup.take(local)

    def numbers(self, levels: Sequence[pd.Index]) -> np.ndarray:
        """The group of each combination of keys. New ones are numbered in the order given."""
        groups = np.zeros(len(levels[0]), np.int64)
        for level, key, pairs in zip(levels, self._keys, self._pairs, strict=True):
            groups = pairs.numbers(pd.Index(groups.astype(np.int64) << 32 | key.codes(level)))
        return groups

    def columns(self) -> list[pd.Series]:
        """The keys of every group, by position."""
        columns, groups = [], np.arange(self.size)
        for key, pairs in zip(self._keys[::-1], self._pairs[::-1], strict=True):
            groups, codes = np.divmod(pairs.known.to_numpy()[groups], 1 << 32)
            columns.append(key.values(codes))
        return columns[::-1]

    def named_columns(self) -> list[pd.Series]:
        return [
            column.rename(name) for name, column in zip(self.names, self.columns(), strict=True)
        ]

    def distinct(self) -> list[pd.Index]:
        """The values that each key has had."""
        return [key.known for key in self._keys]

    def arrange(
        self,
        present: np.ndarray,
        restore: Callable[[Hashable, pd.Series], pd.Series] = lambda name, keys: keys,
    ) -> tuple[np.ndarray, pd.Index]:
        """As `Source.arrange`. `restore` gives a key the dtype that it would have in memory."""
        positions = np.flatnonzero(present[: self.size])
        columns = map(restore, self.names, self.columns())
        grouping = Grouping([unwrapped(column) for column in columns], self.names)
        ranks = from_zero(grouping.codes[positions], grouping.size)
        order = ranks.argsort()
        return positions[order], grouping.index(ranks[order])
