"""Rows with too many fields, which polars passes over unless it parses every column.

A separator inside a value moves the values after it into the wrong columns. A compiled count of
separators clears most files at the speed of memory; where it is in doubt, the CSV parser decides.
"""

import itertools
import mmap
import os
from collections.abc import Iterator
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic

from mlepipe.errors import DataError
from mlepipe.statistics.compiling import kernel
from mlepipe.tables.dialect import records
from mlepipe.tables.layout import OVERLONG
from mlepipe.tables.sample import PlainCopy, open_leniently

_WINDOW = 1 << 24
_LINE_FEED, _RETURN, _QUOTE = b'\n\r"'


def clean_records(copy: PlainCopy, lines: int, first: int, width: int) -> Iterator[int]:
    """Yields ever larger numbers of records, none of which has a value beyond `width` fields.

    The check starts at record `first`, which follows `lines` lines. It raises `DataError` only
    when asked to go past a record that is too long.
    """
    count = first
    for counted in _counted(copy, lines, width):
        count = first + counted
        yield count
    with open_leniently(copy.source, copy.dialect) as text:
        for record in itertools.islice(records(text, copy.dialect), count, None):
            if len(record) > width and "".join(record[width:]).strip():
                raise DataError(f"{copy.source}, row {copy.lines.of(count)}: {OVERLONG}")
            count += 1
            yield count


def _counted(copy: PlainCopy, lines: int, width: int) -> Iterator[int]:
    """Counts records up to the first that is in doubt."""
    separator = copy.dialect.separator
    if not separator.isascii():
        return
    state = np.array([0, 0, 0, 1], np.uint64)
    with copy.open_bytes() as file:
        start = sum(map(len, itertools.islice(file, lines)))
        size = os.fstat(file.fileno()).st_size
        for begin in range(start, size, _WINDOW):
            offset = (begin - 2) // mmap.ALLOCATIONGRANULARITY * mmap.ALLOCATIONGRANULARITY
            length = min(begin + _WINDOW, size) - offset
            window = mmap.mmap(file.fileno(), length, access=mmap.ACCESS_READ, offset=offset)
            data = np.frombuffer(window, np.uint8)
            is_clean = _count(data, begin - offset, ord(separator), width, state)
            del data
            window.close()
            yield int(state[0])
            if not is_clean:
                return


@intrinsic
def _where(_: Any, data: Any, start: Any, byte: Any) -> Any:
    """One bit for each of 64 bytes from `start`: whether it equals `byte`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        vector = ir.VectorType(ir.IntType(8), 64)
        address = builder.bitcast(builder.gep(array.data, [arguments[1]]), vector.as_pointer())
        one = builder.insert_element(vector(ir.Undefined), arguments[2], ir.IntType(32)(0))
        every = builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), 64)(None))
        equal = builder.icmp_unsigned("==", builder.load(address, align=1), every)
        return builder.bitcast(equal, ir.IntType(64))

    return types.uint64(data, types.int64, types.uint8), build


@intrinsic
def _bit_count(_: Any, bits: Any) -> Any:
    return types.uint64(types.uint64), lambda _, builder, __, values: builder.ctpop(values[0])


@kernel
def _count(data: np.ndarray, begin: int, separator: int, width: int, state: np.ndarray) -> bool:
    """Reads from `begin`, and may look two bytes back. False at the first doubt.

    Carries on `state`: records ended, separators since, within quotes, at a field's start.
    """
    ended, seen, quoted, at_start = state[0], state[1], state[2], state[3]
    one, is_clean = np.uint64(1), True
    rest = np.zeros(64, np.uint8)
    for start in range(begin, data.size, 64):
        length = min(data.size - start, 64)
        if length == 64:
            marks = _where(data, start, separator)
            ends, quotes = _where(data, start, _LINE_FEED), _where(data, start, _QUOTE)
        else:
            for i in range(length):
                rest[i] = data[start + i]
            marks = _where(rest, 0, separator)
            ends, quotes = _where(rest, 0, _LINE_FEED), _where(rest, 0, _QUOTE)
        borders = marks | ends | quotes
        if quotes | quoted:
            inside = quotes  # becomes the running parity of the quotes
            for shift in (1, 2, 4, 8, 16, 32):
                inside ^= inside << np.uint64(shift)
            inside ^= np.uint64(0) - quoted
            if quotes & inside & ~(borders << one | at_start):  # as in 5" disk
                is_clean = False
                break
            marks, ends, quoted = marks & ~inside, ends & ~inside, inside >> np.uint64(63)
        at_start = borders >> np.uint64(length - 1) & one
        while ends:
            before = ends ^ (ends - one)
            count = np.int64(seen + _bit_count(marks & before))
            if count >= width:
                last = start + np.int64(_bit_count(before)) - 2
                last -= data[last] == _RETURN
                if count > width or data[last] != separator:  # one may end the line
                    is_clean = False
                    break
            marks, ends, seen, ended = marks & ~before, ends & ~before, np.uint64(0), ended + one
        if not is_clean:
            break
        seen += _bit_count(marks)
    state[0], state[1], state[2], state[3] = ended, seen, quoted, at_start
    return is_clean
