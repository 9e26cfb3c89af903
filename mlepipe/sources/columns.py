"""A pandas column of any dtype, read a range of rows at a time as an array that kernels take."""

import reprlib
import sys
from collections.abc import Hashable, Iterable, Sequence
from datetime import timedelta
from decimal import Decimal
from numbers import Number, Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mlepipe.records import FLAG_ROLES
from mlepipe.sources.base import Array, Kind
from mlepipe.sources.factorizing import factorized
from mlepipe.statistics.block import Predictor
from mlepipe.statistics.gaps import blanked
from mlepipe.statistics.levels import EXACT_BELOW
from mlepipe.tables.spelling import FLAG_WORDS

if TYPE_CHECKING:
    from mlepipe.sources.cells import ParsedLabels

# Each further dtype costs a compilation, so the rarer ones are converted.
_NATIVE = frozenset(map(np.dtype, ["float64", "float32", "int64", "uint64", "int32", "uint8"]))
_NUMBER_OBJECTS = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}
_DATE_OBJECTS = {"datetime64", "datetime", "date", "time", "period"}
_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def unwrapped(values: pd.Series | pd.Index) -> Array:
    """The array behind a column: NumPy's own for numbers and objects, else pandas' wrapper."""
    plain = isinstance(values.dtype, np.dtype) and values.dtype.kind not in "mM"
    return values.values if plain else values.array


def flag_of(label: object) -> bool | None:
    """What 1/0, true/false or yes/no say, in any letter case; None for any other label."""
    if isinstance(label, str):
        return FLAG_WORDS.get(label.strip().casefold())
    return bool(label) if isinstance(label, Number | np.bool_) and label in (0, 1) else None


class Column:
    """`read` gives numbers, or codes into `levels`; and a mask where NaN cannot mark the gaps."""

    kind = Kind.NUMBERS
    levels: Sequence[Hashable] | None = None
    converts = True  # whether `read` allocates
    parsed: "ParsedLabels | None" = None  # once they have been tried as ranges
    _lookup: np.ndarray | None = None

    def __init__(self, values: Array) -> None:
        self.original = self._values = values
        dtype = values.dtype
        if isinstance(values, np.ndarray) and dtype.kind in "fiub":
            if dtype.kind == "b":
                self.kind, self._values = Kind.FLAGS, values.view(np.uint8)
            self.converts = not (self._values.dtype in _NATIVE and values.flags.c_contiguous)
        elif isinstance(values, pd.Categorical):
            self._encode(values.codes, values.categories)
        elif pd.api.types.is_bool_dtype(dtype) or pd.api.types.is_numeric_dtype(dtype):
            self.kind = {"b": Kind.FLAGS, "c": Kind.OTHER}.get(dtype.kind, Kind.NUMBERS)
            if (
                isinstance(values, pd.arrays.ArrowExtensionArray)
                and values.dtype.numpy_dtype in _NATIVE
            ):
                chunks = values.__arrow_array__()
                self.converts = chunks.num_chunks > 1 or chunks.null_count > 0
        else:
            self._infer(values)

    def _infer(self, values: Array) -> None:
        if values.dtype.kind in "mM":
            self.kind = Kind.DURATIONS if values.dtype.kind == "m" else Kind.DATES
            return
        may_be_numbers = values.dtype == object and not (len(values) and isinstance(values[0], str))
        content = pd.api.types.infer_dtype(values) if may_be_numbers else ""
        if content in _NUMBER_OBJECTS:
            self.kind = Kind.NUMBERS
            present = values[pd.notna(values)]
            may_be_long = content in ("integer", "decimal")
            largest = max(map(abs, present), default=0) if may_be_long else np.inf
            is_int64 = largest < 2**63 and (
                content == "integer"
                or (largest >= EXACT_BELOW and all(value == int(value) for value in present))
            )
            if is_int64 and content == "decimal":
                values = [None if pd.isna(value) else int(value) for value in values]
            self._values = pd.array(values, dtype="Int64" if is_int64 else object)
            if content == "integer" and largest > sys.float_info.max:
                self.kind = Kind.OTHER
            return
        try:
            levels, _, codes = factorized(values)
        except (TypeError, NotImplementedError):  # lists, dicts and the like
            self.kind = Kind.OTHER
        else:
            self._encode(codes(np.append(np.arange(len(levels)), -1).astype(np.int32)), levels)

    def _encode(self, codes: np.ndarray, levels: pd.Index) -> None:
        self._values = codes
        content = pd.api.types.infer_dtype(levels)
        numbers = (isinstance(label, Real | Decimal) for label in levels)
        if content in ("timedelta64", "timedelta"):
            self.kind, self._lookup = Kind.DURATIONS, _seconds(levels.array)
        elif content in _NUMBER_OBJECTS or content == "boolean" or all(numbers):
            self.kind = Kind.FLAGS if content == "boolean" else Kind.NUMBERS
            self._lookup = levels.to_numpy("int64" if levels.dtype == "int64" else float)
        elif content in _DATE_OBJECTS:
            self.kind = Kind.DATES
        elif content == "complex":
            self.kind = Kind.OTHER
        else:
            self.kind = Kind.LABELS
            self.levels = levels.to_numpy(object)

    def read(self, start: int, stop: int) -> tuple[np.ndarray, np.ndarray | None]:
        part = self._values[start:stop]
        if isinstance(part, np.ndarray) and not self.converts:
            return part, None
        if self.kind is Kind.DATES:  # they can only be counted
            return np.zeros(len(part)), np.asarray(pd.isna(self.original[start:stop]))
        if self.levels is not None:
            return part.astype(np.int32, copy=False), part < 0
        if self._lookup is not None:
            return (self._lookup.take(part) if self._lookup.size else np.zeros(len(part))), part < 0
        if self.kind is Kind.DURATIONS:
            return _seconds(part), None
        values, gaps = _unmasked(part)
        if values.dtype not in _NATIVE:  # 32-bit integers become doubles faster than 64-bit ones
            small = values.dtype.kind in "iub" and values.dtype.itemsize < 4
            values = values.astype(
                np.int32 if small else np.int64 if values.dtype.kind == "i" else float
            )
        values = np.ascontiguousarray(values)
        if gaps is not None and values.dtype.kind == "f":
            return blanked(values, gaps), None
        return values, gaps

    def exact(self, start: int, numbers: np.ndarray) -> np.ndarray | None:
        """What `read` gave as `numbers`, with those that it rounded to doubles as they were.

        Decimals, Python's integers and categories can be longer than any type of a kernel.
        """
        if self.original.dtype.kind != "O" or numbers.dtype.kind != "f":
            return None
        long = np.flatnonzero(abs(numbers) >= EXACT_BELOW)
        if not long.size:
            return None
        exact = numbers.astype(object)
        exact[long] = list(map(_plain, self.original[start + long].astype(object)))
        return exact

    def read_predictor(self, start: int, stop: int) -> tuple[Predictor, np.ndarray | None]:
        """As `read`, but dates and durations too: as whole ticks, dates since 1970 in UTC."""
        if self.kind not in (Kind.DATES, Kind.DURATIONS):
            values, gaps = self.read(start, stop)
            return Predictor(values, self.levels, exact=self.exact(start, values)), gaps
        part = self.original[start:stop]
        if not isinstance(part, pd.arrays.DatetimeArray | pd.arrays.TimedeltaArray):
            index = pd.Index(part)
            if index.dtype.kind == "m" or index.inferred_type == "timedelta":
                part = pd.TimedeltaIndex(index)
            elif isinstance(index, pd.PeriodIndex):
                part = index.to_timestamp()
            else:
                part = pd.to_datetime(np.asarray(index), utc=True)
        ticks = np.ascontiguousarray(part.asi8)
        return Predictor(ticks, None, _TICKS_PER_SECOND[part.unit]), np.asarray(part.isna())

    def read_doubles(self, start: int, stop: int, role: str | None = None) -> np.ndarray:
        """NaN marks a gap. Labels read as flags, and as -1 if they are none.

        The roles that mark censoring have words of their own.
        """
        values, gaps = self.read(start, stop)
        if self.levels is not None and role in FLAG_ROLES:
            from mlepipe.sources.flags import role_flags

            return role_flags(self.levels, role).take(values)
        if self.levels is not None:
            flags = [flag_of(label) for label in self.levels]
            values = np.array([-1 if flag is None else flag for flag in flags], float).take(values)
        return values.astype(float, copy=False) if gaps is None else blanked(values, gaps)


def _seconds(durations: pd.api.extensions.ExtensionArray) -> np.ndarray:
    if durations.dtype.kind != "m":  # objects, too long for pandas' own type
        return np.array([each / timedelta(seconds=1) for each in durations], float)
    dtype = getattr(durations.dtype, "numpy_dtype", durations.dtype)
    seconds = durations.to_numpy(dtype, na_value=np.zeros((), dtype)[()]) / np.timedelta64(1, "s")
    return np.where(durations.isna(), np.nan, seconds)


def _plain(number: object) -> object:
    if isinstance(number, Decimal) and number.is_finite() and number == int(number):
        return int(number)
    return number


def _unmasked(part: Array) -> tuple[np.ndarray, np.ndarray | None]:
    """The numbers behind an array, uncopied where possible, and its gaps if it has any."""
    if isinstance(part, np.ndarray):
        return part, None
    if isinstance(part, pd.arrays.IntegerArray | pd.arrays.FloatingArray | pd.arrays.BooleanArray):
        # Private, but `to_numpy` and `isna` copy, which would double the time of a fit.
        return part._data, part._mask if part._mask.any() else None
    if isinstance(part.dtype, pd.ArrowDtype) and part.dtype.kind in "iuf" and len(part):
        chunks = part.__arrow_array__()
        chunk = chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()
        validity, data = chunk.buffers()
        start, stop = chunk.offset, chunk.offset + len(chunk)
        values = np.frombuffer(data, part.dtype.numpy_dtype, stop)[start:]
        if not chunk.null_count:
            return values, None
        bits = np.unpackbits(
            ~np.frombuffer(validity, np.uint8)[start // 8 : stop // 8 + 1], bitorder="little"
        )
        return values, bits[start % 8 :][: len(chunk)].view(bool)
    if part.dtype.kind in "iu" and not part.isna().any():
        return np.asarray(part), None
    return part.to_numpy(float, na_value=np.nan), None


def shown(value: object) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(shown, value))})"
    return reprlib.repr(str(value)) if isinstance(value, str) else str(value)


def sorted_labels(labels: Iterable[Any], order: Sequence[Hashable] | None) -> list[Any]:
    """In the order of a categorical column, or else sorted, with numbers before text."""
    if order is not None:
        return sorted(labels, key={label: i for i, label in enumerate(order)}.__getitem__)
    number = Real | Decimal
    return sorted(labels, key=lambda x: (0, x, "") if isinstance(x, number) else (1, 0, str(x)))
