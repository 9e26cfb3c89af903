"""Marking rows as missing."""

import numpy as np

from mlepipe.statistics.compiling import kernel, read_only


def blanked(values: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """Doubles with NaN in the gaps. `np.where` takes five times as long on scattered ones."""
    out = np.empty(len(values))
    _blank(read_only(values), read_only(np.ascontiguousarray(gaps).view(np.uint8)), out)
    return out


@kernel
def _blank(values: np.ndarray, gaps: np.ndarray, out: np.ndarray) -> None:
    for i in range(values.size):
        value = np.float64(values[i])
        out[i] = np.nan if gaps[i] else value
