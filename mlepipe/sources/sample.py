"""One column of a source, with its weights and censoring, and what is known about it so far."""

import copy
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from mlepipe.errors import ForkError, MleError
from mlepipe.sources.base import Binding, Kind, Request, Source
from mlepipe.sources.pooling import PooledSource, SortedRows
from mlepipe.statistics.base import Statistic


class _Link:
    """The way back to the rows, shared by every view of a sample."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.verified = True
        self.sorted_rows: dict[Binding, SortedRows] = {}


class Sample:
    """Models ask this for statistics. Those that do not depend on parameters are remembered."""

    def __init__(
        self,
        source: Source,
        binding: Binding,
        name: Any = None,
        titles: Mapping[Hashable, Hashable] | None = None,
    ) -> None:
        """`titles` gives the columns' names for messages, where those are not their labels."""
        self._link = _Link(source)
        self.binding = binding
        self.titles = titles or {}
        self.name = self.titles.get(binding.x, binding.x) if name is None else name
        self._holds = source.kind(binding.x)
        self.known: dict[Request, Any] = {}
        self._finished: dict[Statistic, Any] = {}
        self.can_reread = source.can_reread
        self._rows: Sample | None = None

    @property
    def kind(self) -> Kind:
        """Of the values as they are fitted."""
        return Kind.NUMBERS if self.binding.ranges or self.unit else self._holds

    @property
    def unit(self) -> str | None:
        return "seconds" if self._holds is Kind.DURATIONS else None

    @property
    def notes(self) -> list[str]:
        """What a user should know about how the rows were read."""
        notes, marker = self.layout.notes_on(self.binding.columns), self.binding.event
        notes += [stray.note for stray in self.binding.strays]
        if self.unit:
            notes.append(f"{self.name!r} holds durations, which are measured in {self.unit}.")
        if marker is None or self.binding.reading("event"):
            return notes
        if "censor" in str(title := self.title(marker)).casefold():
            notes.append(f"True in {title!r} was read as observed, and false as censored.")
        return notes

    def title(self, column: Hashable) -> Hashable:
        return self.titles.get(column, column)

    def __getitem__(self, statistic: Statistic) -> Any:
        """The finished statistic, from memory or from one more pass."""
        if not statistic.is_remembered:
            return statistic.finish(self.source.run([(self.binding, statistic)], True)[0])
        summary = self._finished.get(statistic)
        return self.request([(self.binding, statistic)], True)[0] if summary is None else summary

    def request(self, requests: Sequence[Request], more: bool) -> list[Any]:
        """The finished statistics. Those that are not yet known are computed in one pass."""
        if wanted := [request for request in requests if request not in self.known]:
            self.known.update(zip(wanted, self.source.run(wanted, more), strict=True))
        summaries = [each[1].finish(self.known[each]) for each in requests]
        for (binding, statistic), summary in zip(requests, summaries, strict=True):
            if binding is self.binding:
                self._finished[statistic] = summary
        return summaries

    def rebound(self, **changes: Any) -> "Sample":
        """The same source and memory with other roles."""
        other = copy.copy(self)
        other.binding, other._finished = self.binding._replace(**changes), {}
        other._rows = self._rows and self._rows.rebound(**changes)
        return other

    def standing_for(self, sketch: Source) -> "Sample":
        """This sample, answered from a sketch of its rows."""
        other = self.rebound()
        other._link, other.known, other._rows, other.can_reread = _Link(sketch), {}, self, True
        return other

    def pooled(self, groups: np.ndarray) -> "Sample":
        """The rows of these groups, as a sample without groups."""
        if self._rows is not None:
            rows = self._rows.pooled(groups)
            return rows.standing_for(self.layout.pooled(groups, rows))
        other = self.rebound()
        other._link = _Link(PooledSource(self, groups))
        other.known = {key: key[1].pooled(state, groups) for key, state in self.known.items()}
        return other

    @property
    def sorted_rows(self) -> dict[Binding, SortedRows]:
        """Filled by the samples of single groups, which share it."""
        return self._link.sorted_rows

    @property
    def layout(self) -> Source:
        """The source, for what needs none of its rows, and so no check that they are the same."""
        return self._link.source

    @property
    def is_sketched(self) -> bool:
        return self._rows is not None

    @property
    def rows(self) -> "Sample":
        """Itself, unless a sketch stands for it."""
        return self._rows or self

    @property
    def source(self) -> Source:
        link = self._link
        if not link.verified:
            self._verify(link.source)
            link.verified = True
        return link.source

    def release(self) -> None:
        """Drops converted copies. Before the rows are next used, they are checked for changes."""
        link = self._link
        link.source, link.verified = link.source.detached(), link.source.never_changes
        if self._rows is not None:
            self._rows.release()

    def _verify(self, source: Source) -> None:
        left, before = dict(self.known), None
        try:
            # A pass is cut to suit its first statistic, so those of another pass may round apart.
            while left and len(left) != before:
                before, states = len(left), source.run(list(left), more=True)
                each = zip(left.items(), states, strict=True)
                left = {request: old for (request, old), new in each if not _same(new, old)}
            same = not left
        except ForkError:
            raise
        except (KeyError, TypeError, MleError):
            same = False
        if not same:
            raise MleError(f"Column {self.name!r} has changed since it was fitted. Fit it again.")


def share_first_pass(
    samples: Sequence[Sample], statistics: Callable[[Sample], Iterable[Request]]
) -> None:
    """Computes what several samples of one source need, in a single pass over it."""
    wanted = [(sample, request) for sample in samples for request in statistics(sample)]
    if wanted := [pair for pair in wanted if pair[1] not in pair[0].known]:
        states = samples[0].source.run([request for _, request in wanted], more=True)
        for (sample, request), state in zip(wanted, states, strict=True):
            sample.known[request] = state


def _same(a: Any, b: Any) -> bool:
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(_same(a[key], b[key]) for key in a)
    if isinstance(a, tuple) and isinstance(b, tuple):
        return len(a) == len(b) and all(map(_same, a, b))
    if isinstance(a, np.ndarray):
        return np.array_equal(a, b, equal_nan=True)
    return bool(a == b)
