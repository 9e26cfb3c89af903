"""A state as strict JSON. Every later release must read every version that was ever written.

Version 2 adds `groups`, `sketch`, `ranges` and `refined`.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from mlepipe.api.accumulator.sketches import Nodes, split, whole
from mlepipe.api.accumulator.state import State, size_of
from mlepipe.api.accumulator.updating import require_whole
from mlepipe.errors import DataError
from mlepipe.estimation.sketch import Ends, Sketched
from mlepipe.results.stored.keys import read_key, write_key
from mlepipe.results.stored.labels import write_label
from mlepipe.results.stored.ledger import Ledger
from mlepipe.results.stored.packing import Packing, pack, unpack
from mlepipe.results.stored.statistics import decoded, encoded, is_finite
from mlepipe.results.stored.strict import Fields, StoredFormat, typed
from mlepipe.sources.keys import GroupKeys
from mlepipe.statistics.sketch.pairs import Pairs
from mlepipe.statistics.sketch.points import Points, joined
from mlepipe.statistics.sketch.quadrature import N_SERIES

FORMAT = StoredFormat("mlepipe.Accumulator", 2, "an Accumulator")


def require_storable(state: State, earlier: State | None = None) -> None:
    """What `earlier` held has been checked already."""
    ledger = state.ledger
    labels = [*getattr(ledger.states.get("levels"), "counts", ()), *(ledger.level_order or ())]
    for value in [*labels, *ledger.options.values()]:
        if not isinstance(value, str | int | float | np.integer | np.floating | np.bool_):
            raise DataError(f"An Accumulator stores only text and numbers, not {value!r}.")
    if state.keys and not (earlier and earlier.keys and earlier.keys.size == state.keys.size):
        for known in state.keys.distinct():
            for key in known if known.dtype == object else known[:1]:
                try:
                    write_label(key, matched=True)
                except DataError:
                    message = f"An Accumulator takes text, numbers and dates as keys, not {key!r}."
                    raise DataError(message) from None
    if not all(map(is_finite, ledger.states.values())):
        raise DataError(
            f"Column {ledger.name!r} has a value that is too large for {ledger.family}, or lies "
            "outside its support."
        )


def to_json(state: State) -> str:
    layout, sketch = (
        Packing(state.n_groups if state.keys else None),
        state.sketch and whole(state.sketch),
    )
    return FORMAT.write(
        state.ledger.fields(matched=True, layout=layout)
        | {
            "refined": {name: layout.write(values) for name, values in state.refined.items()},
            "ranges": state.ranges,
            "groups": state.keys and list(map(write_key, state.keys.named_columns())),
            "sketch": sketch
            and {
                "extent": encoded("extent", sketch.extent, True, layout),
                "rows": _written_ends(sketch.rows),
                "windows": _written_ends(sketch.windows),
            },
        }
    )


def from_json(text: str | bytes) -> State:
    return FORMAT.read(text, _read)


def _read(document: Fields) -> State:
    if document["version"] == 1:
        document = {**document, "refined": {}, "ranges": False, "groups": None, "sketch": None}
    keys = None if document["groups"] is None else _read_keys(document["groups"])
    layout = Packing(size_of(keys) if keys else None)
    state = State(
        Ledger.read(document, layout),
        keys,
        ranges=typed(document["ranges"], bool, "ranges"),
        refined={name: layout.read(document["refined"], name) for name in document["refined"]},
    )
    if (sketch := document["sketch"]) is not None:
        state = replace(state, sketch=split(_read_sketch(sketch, layout, state.n_groups)))
    require_storable(state)
    require_whole(state)
    return state


# Groups.


def _read_keys(fields: list[Fields]) -> GroupKeys:
    columns = list(map(read_key, fields))
    keys = GroupKeys([column.name for column in columns])
    if len({len(column) for column in columns}) != 1:
        raise ValueError("the keys of its groups differ in length")
    places = keys.numbers(list(map(pd.Index, columns))) if len(columns[0]) else np.zeros(0)
    if not np.array_equal(places, np.arange(len(columns[0]))):
        raise ValueError("a group is repeated")
    return keys


# The sketch.


def _written_ends(ends: Ends) -> Fields:
    assert ends.double is not None
    rules = Nodes.of(ends.single)._asdict()
    nodes = {rule: _written_table(joined(parts)) for rule, parts in rules.items()}
    return nodes | {"pairs": _written_table(ends.double)}


_USUAL = {"weights": 1, "groups": 0, "series": 0}


def _written_table(table: Points | Pairs) -> Fields:
    """A column that holds only its usual value is left out."""
    columns = table._asdict().items()
    return {"n": len(table[0])} | {
        name: pack(values) for name, values in columns if (values != _USUAL.get(name)).any()
    }


def _read_sketch(fields: Fields, layout: Packing, n_groups: int) -> Sketched:
    extent = decoded("extent", fields["extent"], 0, False, layout)
    assert isinstance(extent, np.ndarray)
    sketch = Sketched(extent, *(_read_ends(fields[part], n_groups) for part in ("rows", "windows")))
    single, pairs = sketch.rows
    for rule in (single.main, single.check or single.main):
        _, weights, groups, _ = joined(rule)
        assert pairs is not None and groups is not None
        total = np.bincount(groups, weights, n_groups) + np.bincount(
            pairs.groups, pairs.weights, n_groups
        )
        if not (is_finite(extent) and np.allclose(total, extent[:, 0], rtol=1e-6, atol=0)):
            raise ValueError("its nodes do not add up to its rows")
    return sketch


def _read_ends(fields: Fields, n_groups: int) -> Ends:
    limits = {"groups": (n_groups, np.int32), "series": (N_SERIES, np.uint8)}

    def column(table: Fields, name: str) -> np.ndarray:
        size = typed(table["n"], int, "n")
        is_usual = name not in table and (name in _USUAL or size == 0)
        values = (
            np.full(size, _USUAL.get(name, 0), float) if is_usual else unpack(table, name, size)
        )
        if name in limits:  # kernels do not check them
            if not np.isin(np.unique(values), np.arange(limits[name][0])).all():
                raise ValueError(f"{name} is out of range")
            return values.astype(limits[name][1])
        if not np.isfinite(values).all() or (name == "weights" and (values <= 0).any()):
            raise ValueError(f"{name} is out of range")
        return values

    rules = (Points(*(column(fields[r], name) for name in Points._fields)) for r in Nodes._fields)
    nodes = Nodes.from_tables(rules)
    return Ends(nodes.quadrature(), Pairs(*(column(fields["pairs"], n) for n in Pairs._fields)))
