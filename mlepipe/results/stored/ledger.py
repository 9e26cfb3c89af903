"""What is kept of a call and its rows, and a source that answers from that."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn

import numpy as np

from mlepipe.distributions.support import LABELS
from mlepipe.errors import DataError
from mlepipe.estimation.calls import TRUNCATION, likelihood_for
from mlepipe.estimation.model import Model
from mlepipe.results.stored.labels import read_label, read_labels, write_label, write_labels
from mlepipe.results.stored.packing import UNGROUPED, Packing
from mlepipe.results.stored.statistics import State, decoded, encoded, name_of
from mlepipe.results.stored.strict import Fields, typed
from mlepipe.sources.base import Kind, Request, Source
from mlepipe.sources.sample import Sample
from mlepipe.statistics.block import Block
from mlepipe.statistics.compiling import read_only
from mlepipe.statistics.extent import EXTENT
from mlepipe.statistics.levels import LEVELS, LevelCounts
from mlepipe.statistics.offenders import Offenders

LINEAR = "linear"
REGRESSIONS = (LINEAR, "logistic_regression", "poisson_regression")
VALUES = "values="  # like the roles, a name that no predictor has
_ON_THE_VALUES_SCALE = [f"{role}=" for role in ("upper", *TRUNCATION)]
_KINDS = {
    "numbers": Kind.NUMBERS,
    "flags": Kind.FLAGS,
    "labels": Kind.LABELS,
    "dates": Kind.DATES,
    "durations": Kind.DURATIONS,
}
_KIND_NAMES = {kind: name for name, kind in _KINDS.items()}


@dataclass(frozen=True)
class Ledger:
    """Never changes, so a rejected batch cannot harm it, and a fit can go on referring to it."""

    family: str
    options: Mapping[str, Any]  # fixed parameters too
    name: Hashable = "values"
    predictors: tuple[Hashable, ...] = ()
    roles: tuple[str, ...] = ()  # the keywords that were given by row, but for weights
    kinds: Mapping[Hashable, Kind] = field(default_factory=dict)  # of columns that had a value
    level_order: tuple[Hashable, ...] | None = None
    states: Mapping[str, Any] = field(default_factory=dict)

    @property
    def role_columns(self) -> dict[str, Hashable]:
        return {role: f"{role}=" for role in self.roles}

    def model(self, source: "StoredSource", **columns: Hashable) -> Model:
        """`columns` gives further roles, or the real names of their columns."""
        roles: dict[str, Any] = self.role_columns | columns
        if self.family == LINEAR:
            from mlepipe.estimation.regression.calls import plain_model

            line = plain_model(
                source, list(self.predictors), VALUES, LINEAR, **self.options, **roles
            )
            line.sample.name = self.name
            return line
        model = likelihood_for(source, VALUES, self.family, {**self.options, **roles})
        for part in (model, getattr(model, "positive", model)):
            part.sample.name = self.name
        source.counts_labels = model.support is LABELS and "extent" not in self.states
        return model

    def fields(self, matched: bool, layout: Packing = UNGROUPED) -> dict[str, Any]:
        """As JSON. `matched` says that the values' labels must be recognised in further rows."""

        def column(name: Hashable, key: Hashable) -> dict[str, Any]:
            holds = _KIND_NAMES[self.kinds[key]] if key in self.kinds else None
            return {"name": write_label(name, key is not VALUES), "holds": holds}

        order = None if self.level_order is None else write_labels(self.level_order, matched)
        return {
            "family": self.family,
            "options": {name: write_label(value, matched) for name, value in self.options.items()},
            "values": column(self.name, VALUES) | {"level_order": order},
            "predictors": [column(name, name) for name in self.predictors],
            "per_row": list(self.roles),
            "statistics": {
                name: encoded(name, each, matched, layout) for name, each in self.states.items()
            },
        }

    @classmethod
    def read(cls, fields: Fields, layout: Packing = UNGROUPED) -> "Ledger":
        values, roles = fields["values"], tuple(typed(fields["per_row"], list, "per_row"))
        predictors = read_labels([column["name"] for column in fields["predictors"]], True)
        columns = zip((VALUES, *predictors), (values, *fields["predictors"]), strict=True)
        return cls(
            typed(fields["family"], str, "family"),
            {name: read_label(value) for name, value in fields["options"].items()},
            read_label(values["name"]),
            predictors,
            roles,
            {name: _KINDS[each["holds"]] for name, each in columns if each["holds"] is not None},
            None if values["level_order"] is None else read_labels(values["level_order"], True),
            {
                name: decoded(name, each, len(predictors), "exposure" in roles, layout)
                for name, each in fields["statistics"].items()
            },
        )


def known_states(sample: Sample, requests: Sequence[Request]) -> dict[str, State]:
    """Under their stored names; nothing at all if one of them has no such name."""
    needed = [request for request in requests if not isinstance(request[1], Offenders)]
    names = [name_of(request) for request in needed]
    states = {name: sample.known[each] for name, each in zip(names, needed, strict=True) if name}
    return {} if None in names else states


class StoredSource(Source):
    """The stored statistics, merged with those of `latest`, where any offending row must be."""

    can_reread = False
    refusal = "This needs the rows, which an Accumulator does not keep. Use mlepipe.scan."

    def __init__(self, ledger: Ledger, latest: Source | None = None) -> None:
        self._ledger, self._latest = ledger, latest
        self.states: dict[str, Any] = {}
        self.counts_labels = False
        self.offending: set[int] = set()  # groups

    @property
    def columns(self) -> Sequence[Hashable]:
        return [VALUES, *self._ledger.predictors]

    def kind(self, column: Hashable) -> Kind:
        if column not in self.columns and self._latest is not None:
            return self._latest.kind(column)
        return self._ledger.kinds.get(
            VALUES if column in _ON_THE_VALUES_SCALE else column, Kind.NUMBERS
        )

    def level_order(self, column: Hashable) -> Sequence[Hashable] | None:
        return self._ledger.level_order if column == VALUES else None

    def run(self, requests: Sequence[Request], more: bool = False) -> list[Any]:
        return [self._state(request) for request in requests]

    def _state(self, request: Request) -> Any:
        binding, statistic = request
        if isinstance(statistic, Offenders):
            found = self._latest.run([request])[0] if self._latest else {}
            self.offending.update(found)
            return found
        if self.counts_labels and statistic == EXTENT:
            # Whether two outcomes are numbers may show only later, so labels are always counted.
            return _extent_of(self._state((binding, LEVELS)))
        name, stored = name_of(request) or self.refuse(), self._ledger.states
        if name not in self.states:
            if name not in stored and (stored or self._latest is None):
                self.refuse()
            state = stored.get(name)
            if self._latest is not None:
                (latest,) = self._latest.run([request])
                state = latest if state is None else statistic.merge(state, latest)
            self.states[name] = state
        return self.states[name]

    def refuse(self, *_: object, **__: object) -> NoReturn:
        raise DataError(self.refusal)

    def grouped(self, keys: Sequence[Hashable]) -> NoReturn:
        self.refuse()

    def arrange(self, present: np.ndarray) -> NoReturn:
        self.refuse()

    def detached(self) -> "StoredSource":
        return self


def _extent_of(levels: LevelCounts) -> np.ndarray:
    size = len(levels.n)
    if levels.counts is None:  # too many to be two outcomes, as a fractional row also says
        return np.column_stack([levels.n, levels.missing, np.tile([0, 1, 0, 1], (size, 1))])
    values = np.array(list(levels.counts), float).repeat(size)
    counts = np.array(list(levels.counts.values()), float).ravel()
    codes = read_only(np.arange(len(values), dtype=np.int32) % size) if size > 1 else None
    block = Block(read_only(values), read_only(counts), codes=codes, n_groups=size)
    return EXTENT.reduce(block.replace(dropped=levels.missing))
