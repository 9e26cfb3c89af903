"""Short runs of many columns, gathered into the cache and multiplied there.

Kernels get the columns as a table of addresses: a tuple of arrays would be compiled anew for each
length, and a matrix would be a copy.
"""

import itertools
from collections.abc import Sequence
from typing import Any

import numba
import numpy as np
from numba.core import types
from numba.extending import intrinsic

from mlepipe.statistics.block import Block
from mlepipe.statistics.compiling import inner, summing_kernel, typed
from mlepipe.statistics.design import Values

TILE = 3  # nine sums and their operands fill the sixteen registers of AVX2
HIGH, LOW = 0, 1
_DOUBLE = np.dtype(float)


class Table:
    """Column 0 is the weights. An absent array has the address 0; the others are kept alive."""

    def __init__(self, block: Block, columns: Sequence[Values]) -> None:
        self.size = block.x.size
        self.codes = None if block.codes is None else block.groups
        self._columns = [(block.weights, None), *columns]
        parts = itertools.chain.from_iterable(self._columns)
        self.addresses = np.array(list(map(self._address, parts)), np.uintp).reshape(-1, 2)

    def _address(self, values: np.ndarray | None) -> int:
        if values is None:
            return 0
        assert values.dtype == _DOUBLE and values.size == self.size and values.flags.c_contiguous
        return values.ctypes.data


@intrinsic
def _pointer(context: Any, address: Any) -> Any:
    pointer = types.CPointer(types.float64)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.inttoptr(values[0], context.get_value_type(pointer))

    return pointer(address), generate


@inner
def doubles(address: int, start: int, size: int) -> np.ndarray:
    return numba.carray(_pointer(address + np.uintp(8 * start)), size)


@typed
def codes_from(codes: Any, start: Any) -> Any:
    if codes == types.none:
        return lambda codes, start: None
    return lambda codes, start: codes[start:]


@inner
def run_length(width: int) -> int:
    """Long runs read memory faster, as long as they all stay in the second-level cache."""
    return 1024 if width <= 16 else 512 if width <= 40 else 256


@inner
def room(width: int) -> np.ndarray:
    """Whole tiles of rows. The spare cells keep the rows from competing for one cache set."""
    return np.zeros(((width + TILE - 1) // TILE * TILE, run_length(width) + 8))


@inner
def gather(
    addresses: np.ndarray,
    start: int,
    size: int,
    codes: Any,
    scale: np.ndarray,
    shift: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
) -> int:
    """Puts ones in `rows[0]`, and value × scale − shift in the others. Returns the missing count.

    A row of the data that is incomplete, or has no weight, becomes all zeros.
    """
    width, gaps = len(addresses), 0
    for j in range(1, width):
        high, out = doubles(addresses[j, HIGH], start, size), rows[j]
        if codes is None:
            factor, centre = scale[0, j], shift[0, j]
            for i in range(size):
                value = high[i]
                gaps += value != value
                out[i] = value * factor - centre
        else:
            for i in range(size):
                gaps += high[i] != high[i]
                out[i] = high[i] * scale[codes[i], j] - shift[codes[i], j]
        if addresses[j, LOW]:
            low = doubles(addresses[j, LOW], start, size)
            for i in range(size):
                out[i] += low[i] * scale[0 if codes is None else codes[i], j]
    for i in range(size):
        rows[0, i] = weights[i] = 1.0
    if gaps == 0 and not addresses[0, HIGH]:
        return 0
    missing, unused = find_weights(addresses, start, size, width if gaps else 0, weights), 0
    for i in range(size):
        unused += not weights[i] > 0
        weights[i] = weights[i] if weights[i] > 0 else 0.0
    for j in range(width if unused else 0):
        for i in range(size):
            rows[j, i] = rows[j, i] if weights[i] > 0 else 0.0
    return missing


@inner
def find_weights(addresses: np.ndarray, start: int, size: int, width: int, out: np.ndarray) -> int:
    """Each row's weight, or NaN if one of the first `width` columns is. Counts the latter."""
    for i in range(size):
        out[i] = 1.0
    for j in range(0 if addresses[0, HIGH] else 1, max(width, 1)):
        values = doubles(addresses[j, HIGH], start, size)
        for i in range(size):
            out[i] = values[i] if j == 0 or values[i] != values[i] else out[i]
    missing = 0
    for i in range(size):
        missing += out[i] != out[i]
    return missing


@inner
def weigh(rows: np.ndarray, count: int, weights: np.ndarray, size: int, out: np.ndarray) -> None:
    for j in range(count):
        for i in range(size):
            out[j, i] = rows[j, i] * weights[i]


@summing_kernel
def multiply(left: np.ndarray, right: np.ndarray, size: int, out: np.ndarray) -> None:
    """The lower triangle of left × rightᵀ. Unlike BLAS, this starts no threads of its own."""
    for a in range(len(left) // TILE):
        for b in range(a + 1):
            j, k = TILE * a, TILE * b
            s00 = s01 = s02 = s10 = s11 = s12 = s20 = s21 = s22 = 0.0
            for i in range(size):
                l0, l1, l2 = left[j, i], left[j + 1, i], left[j + 2, i]
                r0, r1, r2 = right[k, i], right[k + 1, i], right[k + 2, i]
                s00, s01, s02 = s00 + l0 * r0, s01 + l0 * r1, s02 + l0 * r2
                s10, s11, s12 = s10 + l1 * r0, s11 + l1 * r1, s12 + l1 * r2
                s20, s21, s22 = s20 + l2 * r0, s21 + l2 * r1, s22 + l2 * r2
            out[j, k], out[j, k + 1], out[j, k + 2] = s00, s01, s02
            out[j + 1, k], out[j + 1, k + 1], out[j + 1, k + 2] = s10, s11, s12
            out[j + 2, k], out[j + 2, k + 1], out[j + 2, k + 2] = s20, s21, s22
