"""One group's step, inside the kernels of `newton` and `contour`.

`g` is the group, and the last index of any array that has all groups. Coordinates that are not
`free` count as 0, whatever they hold.
"""

import numpy as np

from mlepipe.arrays import Floats, Mask
from mlepipe.statistics.compiling import inner


@inner
def invert_group(matrices: Floats, sign: float, free: Mask, g: int, out: Floats) -> bool:
    """Gauss-Jordan inversion of `sign` times one group's matrix, with each pivot made positive."""
    size, definite = len(out), True
    for i in range(size):
        for j in range(size):
            out[i, j] = sign * matrices[i, j, g] if free[i, g] and free[j, g] else 0.0
    for k in range(size):
        if not free[k, g]:
            continue
        pivot = out[k, k]
        if not pivot > 0:
            definite = False
            pivot = 1e-12 if pivot > -1e-12 else -pivot
        out[k, k] = 1.0
        for j in range(size):
            out[k, j] /= pivot
        for i in range(size):
            if i != k:
                factor, out[i, k] = out[i, k], 0.0
                for j in range(size):
                    out[i, j] -= factor * out[k, j]
    return definite


@inner
def dot(own: Floats, vectors: Floats, free: Mask, g: int) -> float:
    total = 0.0
    for i in range(len(own)):
        total += own[i] * vectors[i, g] if free[i, g] else 0.0
    return total


@inner
def times(matrix: Floats, vectors: Floats, free: Mask, g: int, out: Floats) -> float:
    """Fills `out` with the product, and returns the size of its largest coordinate."""
    length = 0.0
    for i in range(len(out)):
        out[i] = dot(matrix[i], vectors, free, g)
        length = max(length, abs(out[i]))
    return length


@inner
def longest(steps: Floats, g: int) -> float:
    length = 0.0
    for i in range(len(steps)):
        length = max(length, abs(steps[i, g]))
    return length


@inner
def take(
    accepted: bool,
    full: Floats,
    reach: float,
    retreat: float,
    g: int,
    trial: Floats,
    params: Floats,
    step: Floats,
) -> None:
    """From an accepted trial, the `full` step up to `reach`; else a part of the last one."""
    for i in range(len(full)):
        params[i, g] = trial[i, g] if accepted else params[i, g]
        step[i, g] = full[i] if accepted else retreat * step[i, g]
    length = longest(step, g)
    for i in range(len(full) if accepted and length > reach else 0):
        step[i, g] *= reach / length


@inner
def prepare(
    goes_on: bool,
    g: int,
    params: Floats,
    free: Mask,
    trial: Floats,
    moving: Mask,
) -> bool:
    """The next trial, but for its `moving` coordinates. It is NaN for a group that is done."""
    for i in range(len(trial)):
        trial[i, g], moving[i, g] = params[i, g] if goes_on else np.nan, goes_on and free[i, g]
    return goes_on
