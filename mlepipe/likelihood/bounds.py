"""The extremes over all groups. A check that passes on these needs no mask of the groups."""

import numpy as np


def least(values: np.ndarray) -> float:
    """NaN if any is. NumPy's reduction of one value costs twenty times as much as reading it."""
    return values.item() if values.size == 1 else values.min()


def greatest(values: np.ndarray) -> float:
    return values.item() if values.size == 1 else values.max()
