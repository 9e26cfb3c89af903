"""Strict, versioned JSON: the envelope of every stored form, and numbers that keep their bits."""

import json
import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple, NoReturn, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from mlepipe.errors import DataError

Json: TypeAlias = Any  # a parsed value, whose type is known only once it has been checked
Fields: TypeAlias = Mapping[str, Json]
T = TypeVar("T")

_NOT_FINITE = {None: math.nan, "inf": math.inf, "-inf": -math.inf}
_DAMAGE = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError)


class StoredFormat(NamedTuple):
    name: str
    version: int
    subject: str  # "a fit"

    def write(self, fields: Fields) -> str:
        document = {"format": self.name, "version": self.version, **fields}
        return json.dumps(document, allow_nan=False)

    def read(self, text: str | bytes, reader: Callable[[Fields], T]) -> T:
        """What `reader` makes of the document. Whatever it stumbles over is reported as damage."""
        try:
            document = json.loads(text, parse_constant=_refuse_constant)
            if typed(document, dict, "the document")["format"] != self.name:
                raise ValueError(f"its format is {document['format']!r}")
            version = typed(document["version"], int, "version")
            if 1 <= version <= self.version:
                return reader(document)
        except _DAMAGE as error:
            why = f"{error} is missing or unknown" if isinstance(error, KeyError) else str(error)
            raise DataError(
                f"This is not the JSON of {self.subject}: {why.rstrip('.')}."
            ) from error
        raise DataError(
            f"This is {self.subject} in version {version} of the format, and this release reads "
            f"up to version {self.version}. Upgrade mlepipe."
        )


def stated_format(text: str | bytes) -> object:
    with suppress(*_DAMAGE):  # `Format.read` says what is wrong
        return json.loads(text)["format"]
    return None


def _refuse_constant(token: str) -> NoReturn:
    raise ValueError(f"{token} is no JSON")


def typed(value: Json, kind: type[T], what: str) -> T:
    if type(value) is not kind:
        raise TypeError(f"{what} must be of type {kind.__name__}, not {type(value).__name__}")
    return value


def write_numbers(values: ArrayLike) -> Json:
    """A number, or nested lists of them. NaN is null, and the infinities are "inf" and "-inf"."""
    numbers = np.asarray(values, float)
    cells = numbers.astype(object)
    cells[np.isnan(numbers)] = None
    cells[numbers == np.inf], cells[numbers == -np.inf] = "inf", "-inf"
    return cells.tolist()


def read_numbers(fields: Fields, name: str, *shape: int) -> np.ndarray:
    """Checks the shape, since kernels do not and NumPy would broadcast."""
    cells = np.array(fields[name], object)
    if cells.shape != shape:
        raise ValueError(f"{name} has the shape {cells.shape}, not {shape}")
    return np.array([_number(cell, name) for cell in cells.flat], float).reshape(shape)


def _number(cell: Json, name: str) -> float:
    if type(cell) in (float, int):
        return cell
    if isinstance(cell, str | None) and cell in _NOT_FINITE:
        return _NOT_FINITE[cell]
    raise ValueError(f"{name} holds {cell!r}, which is no number")


def read_count(fields: Fields, name: str) -> int:
    count = typed(fields[name], int, name)
    if count < 0:
        raise ValueError(f"{name} is negative")
    return count
