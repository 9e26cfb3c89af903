"""The order of rows by group and value, from NumPy's vectorised sorts of plain numbers.

They are several times as fast as `np.lexsort`, or as a stable sort.
"""

import numpy as np


def in_order(groups: np.ndarray, values: np.ndarray, stable: bool = True) -> np.ndarray:
    """The positions by group, then by value. If `stable`, ties keep their order."""
    order = values.argsort()
    if stable:
        ascending, ranks = values[order], np.zeros(len(order), np.int64)
        np.cumsum(ascending[1:] != ascending[:-1], out=ranks[1:])
        order = _sorted_by(ranks, order)
    if np.count_nonzero(groups):
        order = order[_sorted_by(groups[order], np.arange(len(order)))]
    return order


def _sorted_by(keys: np.ndarray, positions: np.ndarray) -> np.ndarray:
    return np.sort(keys.astype(np.int64, copy=False) << 32 | positions) & 0xFFFFFFFF


def search_keys(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For `searchsorted` in that order: NumPy compares the real parts of complex numbers first."""
    keys = np.empty(np.broadcast(groups, values).shape, complex)
    keys.real, keys.imag = groups, values
    return keys
