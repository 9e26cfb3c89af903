"""Equal rows as one with their summed weight, since a likelihood's terms are dear."""

import numpy as np
import pandas as pd

from mlepipe.statistics.block import Block
from mlepipe.statistics.compiling import read_only

_LEAST_ROWS, _GLANCE = 128, 512


def without_repeats(part: Block) -> Block:
    """Of rows that are values or ranges. It stays as it is unless a glance shows many repeats."""
    size = part.x.size
    if size < _LEAST_ROWS or part.exposure is not None:
        return part
    glance = np.sort(part.x[:: max(size // _GLANCE, 1)])
    distinct = 1 + np.count_nonzero(glance[1:] != glance[:-1])
    if distinct * len(glance) * part.n_groups > (len(glance) - distinct) * size:
        return part  # by the birthday problem, half of the rows or more would remain
    others = [part.upper] if part.lower is not None and part.upper is not None else []
    others += [] if part.codes is None else [part.groups]
    kinds, values = pd.factorize(part.x)
    for column in others:
        own, values = pd.factorize(column)
        kinds, values = pd.factorize(kinds * len(values) + own)
    rows = np.empty(len(values), np.intp)
    rows[kinds] = np.arange(size)
    weights = np.bincount(kinds, part.weights).astype(float)
    return part.select(rows).replace(weights=read_only(weights))
