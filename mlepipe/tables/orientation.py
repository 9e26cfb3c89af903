"""The detector of tables whose variables run along the rows."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from mlepipe.tables.thresholds import DOUBT, FEWEST_COUNTED, FEWEST_ROWS, SURE

MOST_VARIABLES = 30
_APART = 0.9  # of the variance of the values' ranks, that lies between the rows
_DIGITS = re.compile(r"\d+")
_UNIT = re.compile(r"[(\[](.{1,12})[)\]]\s*$")


def weight_of_rows(labels: Sequence[str], names: Sequence[str], numbers: np.ndarray) -> float:
    """The evidence that each row of `numbers` is a variable. `names` head their columns."""
    height, width = numbers.shape
    is_labelled = len(set(labels)) == height and all(labels)
    # Observations are numbered or dated, if they have names at all.
    are_counted = len({_DIGITS.sub("", name) for name in names}) <= 1
    if not (is_labelled or height == 1) or not are_counted or not height < width >= FEWEST_COUNTED:
        return 0
    if np.isnan(numbers).mean() > 0.5:
        return 0
    if height < FEWEST_ROWS:  # no column could be fitted
        return SURE
    if len({_DIGITS.sub("", label) for label in labels}) == 1:  # Plot 1, Plot 2
        return 0
    ranks = pd.Series(numbers.ravel()).rank().to_numpy().reshape(height, width)
    filled = np.isfinite(ranks).any(axis=1)
    between = 1 - np.nanvar(ranks[filled], axis=1).mean() / np.nanvar(ranks)
    # So many rows that do not overlap at all would give this.
    is_apart = between > _APART * (1 - 1 / height**2)
    has_units = len({match[1] for label in labels if (match := _UNIT.search(label))}) > 1
    is_long = width >= FEWEST_ROWS * height
    if (has_units and (is_apart or is_long)) or (is_long and not any(names)):
        return SURE
    is_calendar = all(re.match(r"(19|20)\d\d", name) for name in names)  # countries by year
    if is_long and is_apart:
        return DOUBT if is_calendar else SURE
    return DOUBT * (
        has_units or (is_long and width >= MOST_VARIABLES) or (is_apart and not is_calendar)
    )
