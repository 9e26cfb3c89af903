"""All that an Accumulator keeps, and a source that answers from it."""

import copy
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from mlepipe.api.accumulator import sketches
from mlepipe.arrays import Floats
from mlepipe.estimation.sketch import Sketch
from mlepipe.results.stored.ledger import VALUES, Ledger, StoredSource
from mlepipe.sources.base import Kind, Request, Source
from mlepipe.sources.keys import GroupKeys
from mlepipe.statistics.offenders import Offenders

AUTO = "auto"


@dataclass(frozen=True)
class State:
    """Never changes. It has a sketch only where the ledger's statistics would not suffice."""

    ledger: Ledger
    keys: GroupKeys | None = None
    sketch: sketches.Shards | None = None
    ranges: bool = False  # some cells were such as "<0.5"
    refined: Mapping[str, Floats] = field(default_factory=dict)  # as a likelihood's

    @property
    def is_new(self) -> bool:
        return not self.ledger.states and self.sketch is None

    @property
    def n_groups(self) -> int:
        return size_of(self.keys)

    def placed(self, places: np.ndarray, keys: GroupKeys | None) -> "State":
        """With its groups at these places among those of `keys`."""

        def spread(values: np.ndarray) -> np.ndarray:
            found = np.zeros((size_of(keys), *values.shape[1:]))
            found[places] = values[: len(places)]
            return found

        sketch, is_in_place = self.sketch, np.array_equal(places, np.arange(len(places)))
        if is_in_place and size_of(keys) == self.n_groups:
            return replace(self, keys=keys)
        if sketch is not None and is_in_place:
            sketch = sketches.widened(sketch, size_of(keys))
        elif sketch is not None:
            whole = sketches.whole(sketch)
            sketch = sketches.split(whole._replace(extent=spread(whole.extent)), places)
        ledger = replace(self.ledger, states=_mapped(spread, dict(self.ledger.states)))
        return State(ledger, keys, sketch, self.ranges, _mapped(spread, dict(self.refined)))


def size_of(keys: GroupKeys | None) -> int:
    return max(keys.size, 1) if keys else 1


def _mapped(function: Callable[[np.ndarray], np.ndarray], state: Any) -> Any:
    """Over each array of a statistic's state, all of which start with an axis of groups."""
    if isinstance(state, dict):
        return {key: _mapped(function, each) for key, each in state.items()}
    if isinstance(state, tuple):
        return type(state)(*(_mapped(function, each) for each in state))
    return function(state)


class KeptSource(StoredSource):
    """A table whose column of values goes by its own name, as well as by `VALUES`."""

    never_changes = True

    def __init__(self, state: State, latest: Source | None = None) -> None:
        super().__init__(state.ledger, latest)
        self._kept = state
        self.keys = state.keys.names if state.keys else ()
        self._is_table = state.sketch is not None and "trials" in state.ledger.roles
        self.is_only_sketch = (state.sketch is not None and not self._is_table) or state.ranges
        self.counts_labels = "levels" in state.ledger.states
        # All its labels are counted, so the automatic choice may settle which is the success.
        self.can_reread = self._is_table or (self.counts_labels and state.ledger.family == AUTO)

    def ungrouped(self) -> "KeptSource":
        source = copy.copy(self)
        source.keys = ()
        return source

    def grouped(self, keys: Sequence[Hashable]) -> "KeptSource":  # type: ignore[override]
        return KeptSource(self._kept)

    def arrange(self, present: np.ndarray) -> tuple[np.ndarray, pd.Index]:  # type: ignore[override]
        assert self._kept.keys is not None
        return self._kept.keys.arrange(present)

    def _stored_name(self, column: Hashable) -> Hashable:
        is_values = column == self._ledger.name and column not in self._ledger.predictors
        return VALUES if is_values else column

    def kind(self, column: Hashable) -> Kind:
        return super().kind(self._stored_name(column))

    def level_order(self, column: Hashable) -> Sequence[Hashable] | None:
        return super().level_order(self._stored_name(column))

    def holds_ranges(self, column: Hashable) -> bool:
        return self._kept.ranges and self._stored_name(column) == VALUES

    def refined_mean(self, name: str, *at: Floats) -> Floats | None:
        return self._kept.refined.get(name)

    def run(self, requests: Sequence[Request], more: bool = False) -> list[Any]:
        states, every = super().run(requests), np.arange(self._kept.n_groups)
        if self.keys or len(every) == 1:
            return states
        return [
            each.pooled(state, every) for (_, each), state in zip(requests, states, strict=True)
        ]

    def _state(self, request: Request) -> Any:
        (binding, statistic), sketch = request, self._kept.sketch
        if sketch is None or isinstance(statistic, Offenders):
            return super()._state(request)
        if self._is_table:
            return statistic.reduce(sketches.trials_table(sketch, self._kept.keys is not None))
        if binding.threshold != self._ledger.options.get("threshold"):
            return super()._state(request) if self._ledger.states else self.refuse()
        return sketches.whole(sketch) if isinstance(statistic, Sketch) else self.refuse()
