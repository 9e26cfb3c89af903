"""Rows that are ranges, and the value that stands for each."""

import numpy as np

from mlepipe.statistics.block import Block
from mlepipe.statistics.compiling import as_doubles, kernel, read_only


def with_ends(block: Block, lower: np.ndarray, upper: np.ndarray) -> Block:
    """The block with these ends. An end that is NaN is open, and a row without any is missing."""
    x, low, high = np.empty((3, len(lower)))
    _settle(as_doubles(lower), as_doubles(upper), x, low, high)
    return block.replace(
        x=read_only(x), lower=read_only(low), upper=read_only(high), levels=None, exact=None
    )


@kernel
def _settle(
    lower: np.ndarray, upper: np.ndarray, x: np.ndarray, low: np.ndarray, high: np.ndarray
) -> None:
    """A range's value is its only end, or its middle; between whole numbers, a whole one."""
    for i in range(x.size):
        a = lower[i] if lower[i] == lower[i] else -np.inf
        b = upper[i] if upper[i] == upper[i] else np.inf
        middle = a + (0.5 * b - 0.5 * a)
        is_whole = (np.floor(a) == a) & (np.floor(b) == b)
        value = a if (b == np.inf) | (a == b) else np.ceil(middle) if is_whole else middle
        x[i] = (np.nan if b == np.inf else b) if a == -np.inf else value
        low[i], high[i] = a, b


def opened(ends: np.ndarray, flags: np.ndarray, flag: float, infinity: float) -> np.ndarray:
    """The ends, open where a row has this flag. `np.where` is slow on scattered flags."""
    out = np.empty(len(ends))
    _open(as_doubles(ends), as_doubles(flags), flag, infinity, out)
    return out


@kernel
def _open(
    ends: np.ndarray, flags: np.ndarray, flag: float, infinity: float, out: np.ndarray
) -> None:
    for i in range(ends.size):
        end = ends[i]
        out[i] = infinity if flags[i] == flag else end
