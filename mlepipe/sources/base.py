"""What every source can do."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from enum import Enum
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from mlepipe.errors import DataError
from mlepipe.statistics.base import Statistic

if TYPE_CHECKING:
    from mlepipe.sources.readings import Reading

Array: TypeAlias = np.ndarray | pd.api.extensions.ExtensionArray  # behind a pandas column


class Kind(Enum):
    NUMBERS = "numbers"
    FLAGS = "true/false values"
    LABELS = "text"
    DATES = "dates or times"
    DURATIONS = "durations"  # read as seconds
    OTHER = "values that are not real numbers"


_SIDE_ROLES = (
    *("weights", "event", "exposure", "left_censored", "upper"),
    *("truncated_below", "truncated_above"),
)


class Stray(NamedTuple):
    """A value that is no observation, such as a missing-value code."""

    value: float
    note: str


class Nondetects(NamedTuple):
    """The limits of rows that are below one, but do not give it: ND, or a blank beside U."""

    column: Hashable = None
    otherwise: float = np.inf  # where the column has none; with inf, such rows are missing


class Binding(NamedTuple):
    """Which column plays which role in a block."""

    x: Hashable
    weights: Hashable = None
    event: Hashable = None
    exposure: Hashable = None  # or trials
    left_censored: Hashable = None
    upper: Hashable = None  # x is then the lower end
    truncated_below: Hashable = None
    truncated_above: Hashable = None
    window: tuple[float, float] = (-np.inf, np.inf)  # truncation bounds that all rows share
    ranges: bool = False  # x holds cells such as "<0.5" and "10-20"
    without_zeros: bool = False  # rows where x is 0 count as missing
    predictors: tuple[Hashable, ...] = ()  # of a regression, whose response is x
    unscreened: bool = False  # NaN in a predictor is left for the statistic to find
    strays: tuple[Stray, ...] = ()  # rows where x is one of these count as missing
    readings: tuple[tuple[str, "Reading"], ...] = ()  # by role, where cells need one
    nondetects: Nondetects | None = None
    threshold: float | None = None  # rows that are not known to lie above it count as missing
    zeros_are_exact: bool = False  # a row that is below a limit is then above 0

    @property
    def side_columns(self) -> Sequence[tuple[str, Hashable]]:
        """The columns that stand beside x, each with its role."""
        names = self[1 : 1 + len(_SIDE_ROLES)]
        return [pair for pair in zip(_SIDE_ROLES, names, strict=True) if pair[1] is not None]

    @property
    def has_ranges(self) -> bool:
        return self.ranges or self.upper is not None

    @property
    def is_censored(self) -> bool:
        return self.event is not None or self.left_censored is not None or self.has_ranges

    @property
    def has_own_windows(self) -> bool:
        """Whether the truncation bounds are given by row."""
        return self.truncated_below is not None or self.truncated_above is not None

    @property
    def is_truncated(self) -> bool:
        return self.has_own_windows or self.window != (-np.inf, np.inf)

    @property
    def is_complete(self) -> bool:
        """Whether every value was seen exactly, and none could have been missed."""
        return not (self.is_censored or self.is_truncated)

    @property
    def has_only_events(self) -> bool:
        """Whether the rows are complete but for an `event`."""
        return self.left_censored is None and not (self.has_ranges or self.is_truncated)

    @property
    def columns(self) -> list[Hashable]:
        names = [self.x, *(name for _, name in self.side_columns), *self.predictors]
        limits = self.nondetects and self.nondetects.column
        return names if limits is None else [*names, limits]

    def reading(self, role: str) -> "Reading | None":
        return dict(self.readings).get(role) if self.readings else None

    def named(self, role: str | int) -> Hashable:
        """The column that plays a role. A number is a position among the predictors."""
        return getattr(self, role) if isinstance(role, str) else self.predictors[role]


Request = tuple[Binding, Statistic]


def is_arrow(data: object) -> bool:
    return hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__")


class Source(ABC):
    """A table, perhaps split into groups."""

    keys: Sequence[Hashable] = ()
    level_names: Sequence[Hashable] = ()  # of an index, which serve as columns do
    in_memory = False
    can_reread = True
    never_changes = False
    is_only_sketch = False  # it has no rows, and answers only for their sketch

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

    def outline(self) -> tuple[str, Mapping[Hashable, Kind | None] | None]:
        """What it is, and what its columns hold, as far as that shows without using up a row."""
        return "a table", dict.fromkeys(self.columns)

    def shape(self) -> tuple[float, int]:
        """How many rows and groups there are, as far as that is known before a pass."""
        return np.inf, 1

    def reusable_keys(self) -> Sequence[Any]:
        """The keys in a form that can split other rows too, where they have one."""
        return self.keys

    def pooled(self, groups: np.ndarray, rows: Any) -> "Source":
        """Of a source that stands for the sample `rows`: the same for these groups together."""
        raise NotImplementedError

    def with_values(self, role: str, values: Any) -> tuple["Source", Hashable]:
        """A source with `values` as one more column, and that column's name."""
        raise DataError(f"Give {role}= as the name of a column.")

    def holds_ranges(self, column: Hashable) -> bool:
        """Whether the cells are ranges such as "<0.5", perhaps among numbers, and nothing else.

        A stream goes by its first rows. If those are numbers, `run` may yet raise `RangesFound`.
        """
        return False

    def refined_mean(self, name: str, *at: np.ndarray) -> np.ndarray | None:
        """What a second pass would give for a named figure, if a source without rows knows it."""
        return None

    def notes_on(self, columns: Sequence[Hashable]) -> list[str]:
        """What a user should know about how these columns were read."""
        return []

    def level_order(self, column: Hashable) -> Sequence[Hashable] | None:
        """The order of a categorical column's labels, if it states one."""
        return None
