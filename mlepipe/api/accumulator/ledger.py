"""What an accumulator holds, and a source that answers from it."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn

import numpy as np

from mlepipe.api.accumulator.statistics import name_of
from mlepipe.distributions.support import LABELS
from mlepipe.errors import DataError, MleError
from mlepipe.estimation.calls import likelihood_for
from mlepipe.estimation.fitting import estimate
from mlepipe.estimation.model import Model
from mlepipe.sources.base import Kind, Request, Source
from mlepipe.statistics.block import Block
from mlepipe.statistics.compiling import read_only
from mlepipe.statistics.extent import EXTENT
from mlepipe.statistics.levels import LEVELS, LevelCounts
from mlepipe.statistics.offenders import Offenders

LINEAR = "linear"
VALUES = "values="  # like the roles, a name that no predictor has


@dataclass(frozen=True)
class Ledger:
    """Never changes, so a rejected batch cannot harm it, and a fit can go on referring to it."""

    family: str
    options: Mapping[str, Any]
    name: str = "values"
    predictors: tuple[str, ...] = ()
    roles: tuple[str, ...] = ()  # of "event", "exposure" and "trials"
    kinds: Mapping[str, Kind] = field(default_factory=dict)  # of the columns that have had a value
    level_order: tuple[Hashable, ...] | None = None
    states: Mapping[str, Any] = field(default_factory=dict)

    def model(self, source: "StoredSource", weighted: bool = False) -> Model:
        roles = {role: f"{role}=" for role in (*self.roles, *["weights"] * weighted)}
        model: Model
        if self.family == LINEAR:
            from mlepipe.estimation.regression.linear import Linear
            from mlepipe.estimation.regression.terms import sample_for

            sample = sample_for(source, list(self.predictors), VALUES, **roles)
            sample.name = self.name
            model = Linear(sample, **self.options)
        else:
            model = likelihood_for(source, VALUES, self.family, {**self.options, **roles})
            for part in (model, getattr(model, "positive", model)):
                part.sample.name = self.name
            source.counts_labels = model.support is LABELS
        if not model.one_pass:
            varied = [*self.roles, *(["degree= or robust="] if self.family == LINEAR else [])]
            raise needs_rows(" with ".join([model.name, *varied]))
        return model

    def extended(self, rows: Source | None, weighted: bool = False) -> "Ledger":
        """With more rows. Raises if one is invalid, but not if they are too few for a fit yet."""
        source = StoredSource(self, rows)
        found = estimate(self.model(source, weighted))
        if found.errors and (source.saw_offenders or (source.counts_labels and found.n[0] > 0)):
            raise found.errors[0]
        return replace(self, states=source.states)


def needs_rows(what: str) -> MleError:
    return MleError(
        f"{what} cannot be kept in fixed memory, because its fit reads the rows several times. "
        "Keep the batches, and use mlepipe.scan."
    )


class StoredSource(Source):
    """The stored statistics, merged with those of `latest`, where any offending row must be."""

    can_reread = False

    def __init__(self, ledger: Ledger, latest: Source | None = None) -> None:
        self._ledger, self._latest = ledger, latest
        self.states: dict[str, Any] = {}
        self.counts_labels = self.saw_offenders = False

    @property
    def columns(self) -> Sequence[Hashable]:
        return [VALUES, *self._ledger.predictors]

    def kind(self, column: Hashable) -> Kind:
        if column not in self.columns and self._latest is not None:
            return self._latest.kind(column)
        return self._ledger.kinds.get(str(column), Kind.NUMBERS)

    def level_order(self, column: Hashable) -> Sequence[Hashable] | None:
        return self._ledger.level_order if column == VALUES else None

    def run(self, requests: Sequence[Request], more: bool = False) -> list[Any]:
        return [self._state(request) for request in requests]

    def _state(self, request: Request) -> Any:
        binding, statistic = request
        if isinstance(statistic, Offenders):
            found = self._latest.run([request])[0] if self._latest else {}
            self.saw_offenders |= bool(found)
            return found
        if self.counts_labels and statistic == EXTENT:
            # Whether two outcomes are numbers may show only later, so labels are always counted.
            return _extent_of(self._state((binding, LEVELS)))
        name, stored = name_of(request) or self._lacks_rows(), self._ledger.states
        if name not in self.states:
            if name not in stored and (stored or self._latest is None):
                self._lacks_rows()
            state = stored.get(name)
            if self._latest is not None:
                (latest,) = self._latest.run([request])
                state = latest if state is None else statistic.merge(state, latest)
            self.states[name] = state
        return self.states[name]

    def _lacks_rows(self) -> NoReturn:
        raise DataError(
            "This needs the rows, which an Accumulator does not keep. Use mlepipe.scan."
        )

    def grouped(self, keys: Sequence[Hashable]) -> NoReturn:
        self._lacks_rows()

    def arrange(self, present: np.ndarray) -> NoReturn:
        self._lacks_rows()

    def detached(self) -> "StoredSource":
        return self


def _extent_of(levels: LevelCounts) -> np.ndarray:
    if levels.counts is None:  # too many to be two outcomes, as a fractional row also says
        return np.array([[levels.n[0], levels.missing[0], 0, 1, 0, 1]])
    values = np.array(list(levels.counts), float)
    counts = np.array([count[0] for count in levels.counts.values()], float)
    return EXTENT.reduce(Block(read_only(values), read_only(counts), dropped=levels.missing))
