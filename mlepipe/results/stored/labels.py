"""Levels and column names as JSON.

Text, finite numbers, true, false and null stand for themselves. Any other label is an object whose
`type` says how to read it. A label comes back equal to what it was, so it still finds its rows.
"""

import datetime as dt
import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from mlepipe.errors import DataError
from mlepipe.results.stored.strict import Fields, Json, typed

_LONGEST_BITS = 2000  # Python may refuse to read a decimal integer of over 640 digits


@dataclass(frozen=True, repr=False)
class Described:
    """What is left of an object that only its own code could rebuild: the way it prints."""

    text: str
    shown: str

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return self.shown


@dataclass(frozen=True, repr=False, eq=False)
class Member(Described):
    """Equal to the member of an enumeration with these names, which is never imported."""

    enum: str
    name: str

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Enum):
            return (type(other).__qualname__, other.name) == (self.enum, self.name)
        return isinstance(other, Member) and (other.enum, other.name) == (self.enum, self.name)

    def __hash__(self) -> int:
        return hash(self.name)  # as Enum does


def write_label(label: object, matched: bool = False) -> Json:
    """`matched` says that the label must find rows or columns again, which its text cannot."""

    def tagged(kind: str, value: Json, **more: Json) -> Json:
        return {"type": kind, "value": value, **more}

    match label:
        case np.datetime64():
            return write_label(pd.Timestamp(label), matched)
        case np.timedelta64():
            return write_label(pd.Timedelta(label), matched)
        case None:
            return None
        case bool() | np.bool_():
            return bool(label)
        case str() if matched or f"{label}" == str.__str__(label):  # not so for every Enum
            return str.__str__(label)
        case int() | np.integer():
            whole = int(label)
            return whole if whole.bit_length() < _LONGEST_BITS else tagged("integer", hex(whole))
        case float() | np.floating():
            return float(label) if math.isfinite(label) else tagged("float", str(float(label)))
        case tuple():
            return tagged("tuple", [write_label(part, matched) for part in label])
        case bytes():
            return tagged("bytes", label.hex())
        case Decimal() | Fraction() | UUID():
            return tagged(type(label).__name__.lower(), str(label))
        case dt.datetime() if label is not pd.NaT:
            zone = getattr(label.tzinfo, "key", None) or getattr(label.tzinfo, "zone", None)
            kind = "timestamp" if isinstance(label, pd.Timestamp) else "datetime"
            return tagged(kind, label.isoformat(), zone=zone)
        case dt.date() | dt.time() if label is not pd.NaT:
            return tagged("date" if isinstance(label, dt.date) else "time", label.isoformat())
        case pd.Timedelta():
            return tagged("timedelta", int(label.to_numpy().astype(np.int64)), unit=label.unit)
        case dt.timedelta():
            return tagged("duration", [label.days, label.seconds, label.microseconds])
        case pd.Period():
            return tagged("period", label.ordinal, freq=label.freqstr)
        case pd.Interval():
            ends = [write_label(label.left), write_label(label.right)]
            return tagged("interval", ends, closed=label.closed)
        case Enum() | Member():
            enum = label.enum if isinstance(label, Member) else type(label).__qualname__
            return tagged("enum", str(label), repr=repr(label), enum=enum, name=label.name)
    if matched:
        raise DataError(
            f"This fit cannot be stored, because predict could not recognise {label!r}, of type "
            f"{type(label).__name__}, afterwards. Use text, numbers or dates as levels and names."
        )
    return tagged("object", str(label), repr=repr(label))


def write_labels(labels: Iterable[object], matched: bool) -> list[Json]:
    """For levels, which must stay distinct."""
    written = [write_label(label, matched) for label in labels]
    for label, count in Counter(read_labels(written)).items():
        if count > 1:
            raise DataError(
                f"This cannot be stored, because {count} different levels print as {label!r}. Use "
                "text, numbers or dates as levels."
            )
    return written


def read_label(value: Json) -> Hashable:
    if isinstance(value, list):
        raise TypeError("a list is no label")
    return _READERS[value["type"]](value) if isinstance(value, dict) else value


def read_labels(values: Json, distinct: bool = False) -> tuple[Hashable, ...]:
    labels = tuple(map(read_label, typed(values, list, "a list of labels")))
    if distinct and len(set(labels)) < len(labels):
        raise ValueError("a label is repeated")
    return labels


def _text(fields: Fields, name: str = "value") -> str:
    return typed(fields[name], str, f"the {name} of a label")


def _whole(fields: Fields) -> int:
    return typed(fields["value"], int, "the value of a label")


def _in_zone(moment: dt.datetime, fields: Fields) -> dt.datetime:
    return moment if fields["zone"] is None else moment.astimezone(ZoneInfo(fields["zone"]))


_READERS: dict[str, Callable[[Fields], Hashable]] = {
    "integer": lambda f: int(_text(f), 16),
    "float": lambda f: float(_text(f)),
    "tuple": lambda f: read_labels(f["value"]),
    "bytes": lambda f: bytes.fromhex(_text(f)),
    "decimal": lambda f: Decimal(_text(f)),
    "fraction": lambda f: Fraction(*map(int, _text(f).split("/"))),
    "uuid": lambda f: UUID(_text(f)),
    "timestamp": lambda f: _in_zone(pd.Timestamp(_text(f)), f),
    "datetime": lambda f: _in_zone(dt.datetime.fromisoformat(_text(f)), f),
    "date": lambda f: dt.date.fromisoformat(_text(f)),
    "time": lambda f: dt.time.fromisoformat(_text(f)),
    "timedelta": lambda f: pd.Timedelta(np.timedelta64(_whole(f), f["unit"])),
    "duration": lambda f: dt.timedelta(*f["value"]),
    "period": lambda f: pd.Period(ordinal=_whole(f), freq=_text(f, "freq")),
    "interval": lambda f: pd.Interval(*read_labels(f["value"]), closed=f["closed"]),
    "enum": lambda f: Member(*(_text(f, name) for name in ("value", "repr", "enum", "name"))),
    "object": lambda f: Described(_text(f), _text(f, "repr")),
}
