"""What every statistic can do."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from mlepipe.statistics.block import Block


class Statistic(ABC):
    """A summary of rows, by group, such that `merge(reduce(a), reduce(b))` is `reduce(a ++ b)`.

    The object is the question and is picklable; the answer is a separate *state*. Unless a
    statistic says otherwise, that is an array with one row per group, where zeros mean no data.
    """

    # If so, it compares by value, and is computed once for a sample. Others hold parameters.
    is_remembered: ClassVar[bool] = True
    rows_per_group: ClassVar[int] = 64  # of a task, so that its state costs little beside its rows
    takes_flags: ClassVar[bool] = False  # `event` and `left_censored` need not be made doubles
    task_factor: ClassVar[int] = 1  # lengthens the tasks of one that is dear to begin and to merge

    @abstractmethod
    def reduce(self, block: Block) -> Any:
        """The state of one block."""

    def extend(self, state: Any, block: Block) -> Any:
        """Takes one more block into a task's state, which starts as None and ends in `closed`."""
        return self.reduce(block) if state is None else self.merge(state, self.reduce(block))

    def closed(self, state: Any) -> Any:
        return state

    def merge(self, earlier: Any, later: Any) -> Any:
        """The state of both. Neither argument changes."""
        return earlier + later

    def widen(self, state: Any, n_groups: int) -> Any:
        """The state with room for groups that have appeared since."""
        return padded(state, n_groups)

    def pooled(self, state: Any, groups: np.ndarray) -> Any:
        """The state of these groups together, as that of a single group."""
        state, count = _taken(state, groups), len(groups)
        if count == 1:
            return state
        half = count // 2
        pairs = self.merge(_taken(state, np.arange(half)), _taken(state, np.arange(half, 2 * half)))
        total = self.pooled(pairs, np.arange(half))
        return self.merge(total, _taken(state, np.array([-1]))) if count % 2 else total

    def finish(self, state: Any) -> Any:
        """The state in the form that families read."""
        return state


def _taken(state: Any, groups: np.ndarray) -> Any:
    if isinstance(state, tuple):
        return type(state)(*(part[groups] for part in state))
    return state[groups]


def padded(state: np.ndarray, n_groups: int) -> np.ndarray:
    return np.pad(state, [(0, n_groups - len(state))] + [(0, 0)] * (state.ndim - 1))
