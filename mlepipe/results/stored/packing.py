"""Long arrays of numbers in JSON: as base64 of their bytes, which keeps their bits."""

import base64
from typing import NamedTuple

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.results.stored.strict import (
    Fields,
    Json,
    read_count,
    read_numbers,
    typed,
    write_numbers,
)

_TYPES = {"uint8": "u1", "uint16": "<u2", "uint32": "<u4", "float64": "<f8"}


def pack(values: np.ndarray) -> Json:
    """In the shortest type that holds them all."""
    name = "float64"
    if values.size and 0 <= values.min() <= values.max() < 2**32 and not (values % 1).any():
        name = np.min_scalar_type(int(values.max())).name
    return {name: base64.b64encode(values.astype(_TYPES[name]).tobytes()).decode()}


def unpack(fields: Fields, name: str, *shape: int) -> Floats:
    ((kind, text),) = typed(fields[name], dict, name).items()
    values = np.frombuffer(base64.b64decode(text, validate=True), _TYPES[kind])
    if values.size != np.prod(shape):
        raise ValueError(f"{name} has {values.size} numbers, not {np.prod(shape)}")
    return values.astype(float).reshape(shape)


class Packing(NamedTuple):
    """Of arrays that start with an axis of groups. Without groups, they are plain numbers."""

    n_groups: int | None = None
    chosen: np.ndarray | None = None  # the groups to write, if not all

    def write(self, values: np.ndarray) -> Json:
        if self.n_groups is None:
            return write_numbers(values[0])
        return pack(values if self.chosen is None else values[self.chosen])

    def write_counts(self, counts: Floats) -> Json:
        return int(counts[0]) if self.n_groups is None else self.write(counts)

    def read_counts(self, fields: Fields, name: str) -> Floats:
        if self.n_groups is None:
            return np.array([read_count(fields, name)], float)
        counts = self.read(fields, name)
        if not ((counts >= 0) & (counts % 1 == 0)).all():
            raise ValueError(f"{name} is no count")
        return counts

    def read(self, fields: Fields, name: str, *shape: int) -> Floats:
        if self.n_groups is None:
            return read_numbers(fields, name, *shape)[None]
        return unpack(fields, name, self.n_groups, *shape)


UNGROUPED = Packing()
