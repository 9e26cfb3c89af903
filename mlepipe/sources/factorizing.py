"""`pd.factorize` on all cores. Hashing is nine tenths of a fit by text, dates or decimals."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from mlepipe.sources.base import Array
from mlepipe.sources.threads import map_in_order

_PROBED_ROWS = 1 << 15
_PART_ROWS = 1 << 17  # of a column with few values; their codes then stay in cache
_ROWS_PER_VALUE = 64  # so that uniting the parts' values costs little beside finding them


class Factorized(NamedTuple):
    """`codes(numbers)` gives each row the number of its value; a missing one gets the last."""

    values: pd.Index
    has_missing: bool
    codes: Callable[[np.ndarray], np.ndarray]


def factorized(column: Array) -> Factorized:
    count = _part_count(column)
    cuts = list(itertools.pairwise(len(column) * part // count for part in range(count + 1)))
    if count == 1:
        own, values = pd.factorize(column)
        return Factorized(_index(values), _any_missing(own), lambda numbers: numbers.take(own))
    parts = map_in_order(lambda cut: _factorize_part(column[cut[0] : cut[1]]), cuts)
    united, values = pd.factorize(_joined([found for _, found in parts]))
    starts = [0, *itertools.accumulate(len(found) for _, found in parts)]

    def codes(numbers: np.ndarray) -> np.ndarray:
        out = np.empty(len(column), numbers.dtype)

        def fill(part: int) -> None:
            own = numbers.take(np.append(united[starts[part] : starts[part + 1]], -1))
            own.take(parts[part][0], out=out[slice(*cuts[part])], mode="wrap")  # unbuffered

        map_in_order(fill, range(count))
        return out

    return Factorized(_index(values), _any_missing(united, *(own for own, _ in parts)), codes)


def _any_missing(*codes: np.ndarray) -> bool:
    return any(each.min(initial=0) < 0 for each in codes)


def _part_count(column: Array) -> int:
    if len(column) < 2 * _PART_ROWS:
        return 1
    distinct = len(_factorize_part(column[:_PROBED_ROWS])[1])
    if distinct > 0.95 * _PROBED_ROWS:
        return 1
    # Among many values, the probe has met only some.
    rows = _ROWS_PER_VALUE * distinct / (1 - distinct / _PROBED_ROWS)
    return max(int(len(column) / max(rows, _PART_ROWS)) // 2 * 2, 2)


def _factorize_part(part: Array) -> tuple[np.ndarray, Array]:
    """Codes, which may be -1, and values, which may repeat or be missing."""
    if not (isinstance(part, np.ndarray) and part.dtype == object):
        return pd.factorize(part)
    # Readers make one object of equal texts. Their addresses hash faster, and without the GIL.
    codes, addresses = pd.factorize(np.frombuffer(part.tobytes(), np.intp))
    rows = np.empty(len(addresses), np.intp)
    rows[codes] = np.arange(len(part))
    return codes, part[rows]


def _joined(arrays: list[Array]) -> Array:
    if isinstance(arrays[0], np.ndarray):
        return np.concatenate(arrays)
    return pd.concat([pd.Series(array, copy=False) for array in arrays], ignore_index=True).array


def _index(values: Array) -> pd.Index:
    return pd.Index(values, tupleize_cols=False)
