"""Means that cost less than full moments, where a family needs no more."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mlepipe.statistics.block import Block
from mlepipe.statistics.compiling import summing_kernel
from mlepipe.statistics.moments import LOG_MOMENTS, Moments

_RUN = 2000


@dataclass(frozen=True)
class MeanAlone(Moments):
    """The moments of `transform(block)` without their `sd`, which means nothing here."""

    def reduce(self, block: Block) -> np.ndarray:
        state = super().reduce(block)
        state[:, 4] = 0
        return state


def is_plain(block: Block) -> bool:
    return block.codes is None and block.weights is None and block.dropped is None


@summing_kernel
def _mean_of_sizes(x: np.ndarray, state: np.ndarray) -> bool:
    """A plain sum, which cannot cancel. False if a value is negative or the sum overflows."""
    total, missing, negative = 0.0, 0, 0
    for start in range(0, x.size, _RUN):
        run, part = x[start : start + _RUN], 0.0
        for i in range(run.size):
            value: Any = np.float64(run[i])
            missing += value != value
            negative += value < 0
            part += value if value == value else 0.0
        total += part
    n = x.size - missing
    state[0, 0], state[0, 1], state[0, 2] = n, missing, total / max(n, 1)
    return negative == 0 and total < np.inf


def _non_negative(block: Block) -> np.ndarray:
    return np.where(block.x < 0, -np.inf, block.x)


class _NonNegativeMean(MeanAlone):
    def reduce(self, block: Block) -> np.ndarray:
        state = np.zeros((1, 5))
        is_done = is_plain(block) and _mean_of_sizes(block.x, state)
        return state if is_done else super().reduce(block)


LOG_MEAN = MeanAlone(LOG_MOMENTS.transform)
NON_NEGATIVE_MEAN = _NonNegativeMean(_non_negative)  # minus infinity if a value is negative
