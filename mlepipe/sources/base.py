"""What every source can do."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from enum import Enum
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mlepipe.errors import DataError
from mlepipe.statistics.base import Statistic


class Kind(Enum):
    NUMBERS = "numbers"
    FLAGS = "true/false values"
    LABELS = "text"
    DATES = "dates or times"
    OTHER = "values that are not real numbers"


class Binding(NamedTuple):
    """Which column plays which role in a block."""

    x: Hashable
    weights: Hashable = None
    event: Hashable = None
    extent: Hashable = None  # exposure or trials
    without_zeros: bool = False  # rows where x is 0 count as missing
    predictors: tuple[Hashable, ...] = ()  # of a regression, whose response is x
    unscreened: bool = False  # NaN in a predictor is left for the statistic to find
    event_reversed: bool = False  # the event column is true where a row is censored

    @property
    def side_columns(self) -> Sequence[tuple[str, Hashable]]:
        """The weights, event and extent that there are, each as its role and its column."""
        if self[1:4] == (None, None, None):
            return ()
        return [
            pair for pair in zip(self._fields[1:4], self[1:4], strict=True) if pair[1] is not None
        ]

    @property
    def columns(self) -> list[Hashable]:
        return [self.x, *(name for _, name in self.side_columns), *self.predictors]

    def named(self, role: str | int) -> Hashable:
        """The column that plays a role. A number is a position among the predictors."""
        return getattr(self, role) if isinstance(role, str) else self.predictors[role]


Request = tuple[Binding, Statistic]


def needed_columns(requests: Sequence[Request]) -> list[Hashable]:
    return list(dict.fromkeys(name for binding, _ in requests for name in binding.columns))


def is_arrow(data: object) -> bool:
    return hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__")


class Source(ABC):
    """A table, perhaps split into groups."""

    keys: Sequence[Hashable] = ()
    in_memory = False
    can_reread = True

    @property
    @abstractmethod
    def columns(self) -> Sequence[Hashable]: ...

    @abstractmethod
    def kind(self, column: Hashable) -> Kind:
        """Raises `unknown_column(...)` for a name that is not there."""

    @abstractmethod
    def run(self, requests: Sequence[Request], more: bool = False) -> list[Any]:
        """The merged state of each request, from one pass over the rows.

        `more` says that further passes over these columns are likely. A group keeps its position
        in the states from one pass to the next.
        """

    @abstractmethod
    def grouped(self, keys: Sequence[Hashable]) -> "Source":
        """The same rows, split by these columns. Missing keys form a group of their own."""

    @abstractmethod
    def arrange(self, present: np.ndarray) -> tuple[np.ndarray, pd.Index]:
        """The positions of the `present` groups in sorted order, and their keys."""

    @abstractmethod
    def detached(self) -> "Source":
        """A source that holds no copy of the rows, and reads them as they are when next asked."""

    def with_values(self, role: str, values: Any) -> tuple["Source", Hashable]:
        """A source with `values` as one more column, and that column's name."""
        raise DataError(f"Give {role}= as the name of a column.")

    def notes_on(self, columns: Sequence[Hashable]) -> list[str]:
        """What a user should know about how these columns were read."""
        return []

    def level_order(self, column: Hashable) -> Sequence[Hashable] | None:
        """The order of a categorical column's labels, if it states one."""
        return None
