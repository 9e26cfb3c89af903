"""The line that marks a sheet as ours and tells whether its values were edited.

It is an ordinary cell, because nothing else survives a save by every spreadsheet program.
Users keep these sheets: the wording and the checksum of format 1 must stay readable for good.
"""

import hashlib
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from mlepipe.xlsx.draft import Figure

FORMAT_VERSION = 1

_STAMP = re.compile(r"Written by mlepipe\. Sheet format (\d+)(?:, charts (\d+), check (\w+)\.)?")
_ESCAPED_UNDERSCORES = re.compile("_(?:x005F_)+", re.IGNORECASE)

Values = Iterable[tuple[int, int, object]]


class Stamp(NamedTuple):
    version: int
    charts: int
    intact: bool


def make_stamp(values: Values, charts: int) -> str:
    return (
        f"Written by mlepipe. Sheet format {FORMAT_VERSION}, charts {charts}, "
        f"check {_checksum(values)}."
    )


def read_stamp(values: Values) -> Stamp | None:
    """The stamp among a sheet's values, which come row by row; None if it has none."""
    cells = list(values)
    for position in reversed(range(len(cells))):
        value = cells[position][2]
        if isinstance(value, str) and (found := _STAMP.match(value)):
            del cells[position]
            intact = found[0] == value and found[3] == _checksum(cells)
            return Stamp(int(found[1]), int(found[2] or 0), intact)
    return None


def _checksum(values: Values) -> str:
    lines = [
        f"{row},{column},{_canonical(value)}"
        for row, column, value in values
        if value is not None and value != ""
    ]
    return hashlib.sha256("\0".join(lines).encode("utf-8", "replace")).hexdigest()[:12]


def _canonical(value: object) -> str:
    if isinstance(value, Figure):
        return "n" + value.text
    return f"n{value:.15g}" if isinstance(value, (float, int)) else _canonical_text(str(value))


@lru_cache(maxsize=1024)
def _canonical_text(text: str) -> str:
    # Programs differ in how they save white space and text that looks like an _xHHHH_ escape.
    return "t" + _ESCAPED_UNDERSCORES.sub("_", " ".join(text.split()))
