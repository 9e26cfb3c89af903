"""The line that marks a sheet as ours and tells whether it was edited.

It is an ordinary cell, because nothing else survives a save by every spreadsheet program.
Users keep these sheets: the wording and the checksum of each format must stay readable for good.

| format | its checksum covers |
|---|---|
| 1 | every value; it has no formulas |
| 2 | the same, but not the cell beside a prompt; and of a formula, its references and numbers |
"""

import datetime
import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from mlepipe.tables.durations import DAY
from mlepipe.xlsx.draft import Figure, Value

FORMAT_VERSION = 2
VALUE_PROMPT, SHARE_PROMPT = "Type a value:", "Or a share:"

_PROMPTS = {(2, VALUE_PROMPT), (6, SHARE_PROMPT)}  # each with its column
_STAMP = re.compile(r"Written by mlepipe\. Sheet format (\d+)(?:, charts (\d+), check (\w+)\.)?")
_ESCAPED_UNDERSCORES = re.compile("_(?:x005F_)+", re.IGNORECASE)
_OPERAND = re.compile(r"\b([A-Z]+\d+)\b(?!\()|\b(\d+\.?\d*(?:E[-+]?\d+)?)", re.IGNORECASE)
_EPOCH = datetime.datetime(1899, 12, 30)

Values = Iterable[tuple[int, int, object]]
Formulas = Mapping[tuple[int, int], str]
TypedKey = tuple[str, str, int]  # the row's label, the prompt, and which of that label's it is


class Typed(NamedTuple):
    """What stands beside a prompt."""

    value: Value
    formula: str = ""


class Stamp(NamedTuple):
    version: int
    charts: int
    intact: bool
    typed: Mapping[TypedKey, Typed] = {}


def make_stamp(values: Values, formulas: Formulas, charts: int) -> str:
    check = _checksum(_apart(values, formulas)[0])
    return f"Written by mlepipe. Sheet format {FORMAT_VERSION}, charts {charts}, check {check}."


def read_stamp(values: Values, formulas: Formulas) -> Stamp | None:
    """The stamp among a sheet's values, which come row by row; None if it has none."""
    cells = list(values)
    for position in reversed(range(len(cells))):
        value = cells[position][2]
        if isinstance(value, str) and (found := _STAMP.match(value)):
            del cells[position]
            version = int(found[1])
            lines, typed = _apart(cells, formulas, has_prompts=version > 1)
            intact = found[0] == value and found[3] == _checksum(lines)
            return Stamp(version, int(found[2] or 0), intact, typed)
    return None


def _apart(
    values: Values, formulas: Formulas, has_prompts: bool = True
) -> tuple[list[str], dict[TypedKey, Typed]]:
    """The lines for the checksum, and what is left out of them because it is there to be typed."""
    lines, label, seen = [], "", Counter[tuple[str, str]]()
    inputs: dict[tuple[int, int], TypedKey] = {}
    given: dict[tuple[int, int], Value] = {}
    for row, column, value in values:
        if value is None or value == "":
            continue
        if isinstance(value, tuple):  # the digits of a draft's figures
            start, each = f"{row},", zip(_number_marks(column, len(value)), value, strict=True)
            lines += [f"{start}{mark}{text}" for mark, text in each if text]
        elif (row, column) in inputs:
            given[row, column] = _as_value(value)
        elif (row, column) not in formulas:
            text = "n" + value.text if isinstance(value, Figure) else _canonical(value)
            lines.append(f"{row},{column},{text}")
            if column == 0:
                label = " ".join(str(value).split())
            elif isinstance(value, str) and (column, value) in _PROMPTS and has_prompts:
                seen[label, value] += 1
                inputs[row, column + 1] = label, value, seen[label, value]
    lines += [f"{at},f{_operands(formulas[at])}" for at in sorted(formulas) if at not in inputs]
    typed = {key: Typed(given.get(at), formulas.get(at, "")) for at, key in inputs.items()}
    return lines, {key: each for key, each in typed.items() if each != (None, "")}


@lru_cache(maxsize=64)  # thousands of figures stand in the same few columns
def _number_marks(first: int, count: int) -> list[str]:
    return [f"{column},n" for column in range(first, first + count)]


def _checksum(lines: list[str]) -> str:
    return hashlib.sha256("\0".join(lines).encode("utf-8", "replace")).hexdigest()[:12]


def _operands(formula: str) -> str:
    """Programs spell the functions and the numbers of one formula differently."""
    return " ".join(cell or f"{float(digits):.9g}" for cell, digits in _OPERAND.findall(formula))


def _as_value(value: object) -> float | str:
    """A cell that is shown as a time holds a number of days."""
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(_EPOCH, value)
    if isinstance(value, datetime.date):
        value = datetime.datetime.fromisoformat(value.isoformat()) - _EPOCH
    if isinstance(value, datetime.timedelta):
        return round(value.total_seconds(), 3) / DAY
    return value if isinstance(value, float | int) else str(value)


def _canonical(value: object) -> str:
    plain = value if isinstance(value, str) else _as_value(value)
    return _canonical_text(plain) if isinstance(plain, str) else f"n{plain:.15g}"


@lru_cache(maxsize=1024)
def _canonical_text(text: str) -> str:
    # Programs differ in how they save white space and text that looks like an _xHHHH_ escape.
    return "t" + _ESCAPED_UNDERSCORES.sub("_", " ".join(text.split()))
