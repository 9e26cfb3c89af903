"""Marking rows as missing."""

from typing import Any

import numpy as np
from numba.core import types

from mlepipe.statistics.compiling import kernel, read_only, typed
from mlepipe.statistics.elementary import ROUNDER, ROUNDER_BITS


def blanked(values: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """Doubles with NaN in the gaps. `np.where` takes five times as long on scattered ones."""
    out = exactly_blanked(values, gaps)
    return np.where(gaps, np.nan, values) if out is None else out


def exactly_blanked(values: np.ndarray, gaps: np.ndarray) -> np.ndarray | None:
    """None if there are integers beyond 2⁵¹, which is near where doubles start to round them."""
    out = np.empty(len(values))
    beyond = _blank(read_only(values), read_only(np.ascontiguousarray(gaps).view(np.uint8)), out)
    return None if beyond else out


@typed
def _double(value: Any) -> Any:
    """A value as a double, and 0 if that is exact. AVX2 has no such step for 64-bit integers."""
    if not (isinstance(value, types.Integer) and value.bitwidth == 64):
        return lambda value: (np.float64(value), np.uint64(0))
    least = 2**51 if value.signed else 0

    def from_bits(value: Any) -> tuple[float, np.uint64]:
        double = np.int64(np.int64(value) + ROUNDER_BITS).view(np.float64) - ROUNDER
        return double, np.uint64(np.int64(value) + least) >> np.uint64(52 if least else 51)

    return from_bits


@kernel
def _blank(values: np.ndarray, gaps: np.ndarray, out: np.ndarray) -> bool:
    beyond = np.uint64(0)
    for i in range(values.size):
        value, inexact = _double(values[i])
        out[i] = np.nan if gaps[i] else value
        beyond |= inexact
    return beyond != 0
