"""What the detectors see of a table: its names, and up to 16,384 evenly spaced rows."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mlepipe.arrays import Floats, Mask
from mlepipe.errors import MleError, RangesFound
from mlepipe.selection.names import hints
from mlepipe.sources.base import Binding, Kind, Nondetects, Request, Source
from mlepipe.sources.readings import label_key
from mlepipe.sources.sample import Sample, share_first_pass
from mlepipe.statistics.levels import LEVELS
from mlepipe.statistics.thinning import THINNING
from mlepipe.tables.names import read_name

NO_LIMIT_GIVEN = float(np.finfo(float).max)  # stands for the limit of a cell such as ND
REACH = 6  # columns to either side, among which a companion without a telling name is sought
_MOST_LABELS = 30  # of a flag
_SLIPS, _LEAST_FOR_SLIP = 0.05, 5  # a share of the rows; and the rows among which one may be wrong


class ColumnExcerpt:
    """A column that cannot be read has no `sample`, and holds nothing."""

    def __init__(self, source: Source, label: Hashable, title: Hashable, place: int) -> None:
        self.label, self.title, self.place, self.name = label, title, place, read_name(title)
        self._source = source

    @cached_property
    def sample(self) -> Sample | None:
        with suppress(MleError):
            sample = Sample(self._source, Binding(self.label))
            is_read = sample.kind not in (Kind.DATES, Kind.OTHER)
            if is_read and self._source.holds_ranges(self.label):
                return _as_ranges(sample)
            return sample if is_read else None
        return None

    def read_alone(self) -> None:
        """Finds out whether it is this column that spoils a pass."""
        for _ in range(2):
            try:
                if self.sample is not None:
                    self.sample[THINNING]
                return
            except RangesFound:
                self.sample = self.sample and _as_ranges(self.sample)
            except MleError:
                break
        self.sample = None

    @cached_property
    def _cells(self) -> np.ndarray:
        self.read_alone()
        return np.empty((1, 0)) if self.sample is None else self.sample[THINNING].cells

    @property
    def kind(self) -> Kind:
        return Kind.OTHER if self.sample is None else self.sample.kind

    @property
    def has_ranges(self) -> bool:
        return self.sample is not None and self.sample.binding.ranges

    @property
    def is_classes(self) -> bool:
        """Whether it is ranges alone, with no value or limit among them, as age bands are."""
        lower, upper = self.ends
        has_both_ends = bool(np.isfinite(upper - lower).any())
        return self.has_ranges and has_both_ends and not (lower == upper).any()

    @cached_property
    def x(self) -> Floats:
        """By row: the number, one that stands for its range, or NaN."""
        if self._cells.dtype == object:
            return np.full(self._cells.shape[1], np.nan)
        x = self._cells[0]
        return np.where(x == NO_LIMIT_GIVEN, np.nan, x) if self.has_ranges else x

    @property
    def ends(self) -> Floats:
        return self._cells[1:] if len(self._cells) > 1 else np.array([self.x, self.x])

    @cached_property
    def numbers(self) -> Floats:
        """Without the gaps."""
        return self.x[np.isfinite(self.x)]

    @cached_property
    def distinct(self) -> Floats:
        return np.unique(self.numbers)

    @cached_property
    def is_numeric(self) -> bool:
        return self.kind is Kind.NUMBERS and len(self.numbers) > 0

    @cached_property
    def holds_counts(self) -> bool:
        if not self.is_numeric or self.has_ranges or (self.sample and self.sample.unit):
            return False
        return bool(self.numbers.min() >= 0 and (self.numbers % 1 == 0).all())

    @cached_property
    def nearly_holds_counts(self) -> bool:
        """But for slips, codes and cells such as <5, which must not hide that it counts rows."""
        if not self.is_numeric or (self.sample and self.sample.unit):
            return False
        exact = self.x[np.equal(*self.ends)] if self.has_ranges else self.numbers
        return 2 * len(exact) > len(self.numbers) and are_slips((exact < 0) | (exact % 1 > 0))

    @cached_property
    def is_key(self) -> bool:
        """Row numbers, years and the like, which are never what a flag or a weight belongs to."""
        named = hints(self.title)
        if not self.holds_counts:
            return False
        is_counter = len(self.numbers) > 3 and (np.diff(self.numbers) == 1).all()
        is_year = named.year and self.numbers.min() >= 1000
        return bool(named.key or named.postcode or is_year or (is_counter and not named.duration))

    @cached_property
    def keys(self) -> np.ndarray:
        """By row: the `label_key`, or "" for an empty cell."""
        codes, labels = pd.factorize(self._cells[0])
        return np.array([*map(label_key, labels), ""], object)[codes]

    @cached_property
    def labels(self) -> dict[str, str]:
        """Of all its rows, by their keys, with "" for blanks. Empty if they are too many."""
        if len(pd.unique(self._cells[0])) > _MOST_LABELS or self.sample is None or self.has_ranges:
            return {}
        levels = self.sample[LEVELS]
        if levels.counts is None or len(levels.counts) > _MOST_LABELS:
            return {}
        shown = bool if self.kind is Kind.FLAGS else str
        found = {label_key(label): str(shown(label)).strip() for label in levels.counts}
        return found | ({"": ""} if levels.missing[0] else {})

    @cached_property
    def some_keys(self) -> set[str]:
        """Of these rows, which costs no pass. Empty if they are too many for a flag."""
        labels = pd.unique(self._cells[0])
        is_few = len(labels) <= _MOST_LABELS
        return {label_key(label) for label in labels[pd.notna(labels)]} if is_few else set()

    def first_labels(self, count: int) -> list[str]:
        return list(map(str, self._cells[0, :count])) if self.kind is Kind.LABELS else []

    def rows_with(self, keys: frozenset[str]) -> Mask:
        return np.asarray(pd.Index(self.keys, object).isin(keys))

    def is_aligned_with(self, other: "ColumnExcerpt") -> bool:
        return len(self.x) == len(other.x)


def are_slips(is_odd: Mask, share: float = _SLIPS) -> bool:
    """Whether the rows that break a rule are so few that it is they that are wrong."""
    return bool(is_odd.sum() <= max(len(is_odd) >= _LEAST_FOR_SLIP, share * len(is_odd)))


def _as_ranges(sample: Sample) -> Sample:
    return sample.rebound(ranges=True, nondetects=Nondetects(None, NO_LIMIT_GIVEN))


class Excerpt:
    def __init__(
        self,
        source: Source,
        titles: Mapping[Hashable, Hashable],
        ahead: Callable[[Sample], Sequence[Request]] = lambda sample: (),
    ) -> None:
        """`ahead` names what a plain column will need next, which a file gives in the same pass."""
        self._ahead, self._is_in_memory = ahead, source.in_memory
        self.columns = [
            ColumnExcerpt(source, label, title, place)
            for place, (label, title) in enumerate(titles.items())
        ]
        self.by_label = {column.label: column for column in self.columns}
        if not source.in_memory:
            self._read_together()

    def _read_together(self) -> None:
        """Only the columns of one pass are sure to have their rows in one order."""
        for is_last_try in (False, True):
            samples = [column.sample for column in self.columns if column.sample is not None]
            with suppress(MleError):
                share_first_pass(samples, self._requests)
                return
            self._ahead = lambda sample: ()
            for column in () if is_last_try else self.columns:
                column.read_alone()
                if column.sample is not None:
                    column.sample = Sample(column.sample.source, column.sample.binding)

    def _requests(self, sample: Sample) -> list[Request]:
        return [(sample.binding, THINNING), *self._ahead(sample)]

    def read_ahead(self, label: Hashable, binding: Binding) -> dict[Request, Any]:
        """The states that are known already of a column with these roles."""
        sample = None if self._is_in_memory else self.by_label[label].sample
        known = sample.known if sample else {}
        return {
            key: state for key, state in known.items() if key[0] == binding and key[1] != THINNING
        }

    def named(self, *lists: str) -> list[ColumnExcerpt]:
        return [column for column in self.columns if column.name.has(*lists)]

    @cached_property
    def numeric(self) -> list[ColumnExcerpt]:
        return [column for column in self.columns if column.is_numeric]

    def around(self, column: ColumnExcerpt) -> Iterator[ColumnExcerpt]:
        """Its neighbours, the nearest first, and of two the left one."""
        for distance in range(1, REACH + 1):
            for place in (column.place - distance, column.place + distance):
                if 0 <= place < len(self.columns):
                    yield self.columns[place]

    def next_to(
        self, column: ColumnExcerpt, step: int, suits: Callable[[ColumnExcerpt], bool]
    ) -> ColumnExcerpt | None:
        """The nearest that suits, to the left for a `step` of -1 and to the right for 1."""
        same_side = (c for c in self.around(column) if (c.place - column.place) * step > 0)
        return next(filter(suits, same_side), None)
