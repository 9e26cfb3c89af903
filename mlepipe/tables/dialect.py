"""How a CSV file is written: compression, encoding and separator."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast

from mlepipe.errors import DataError

# What spreadsheets save. Among all code pages, a few accented letters match too many.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{page}" for page in (874, 932, 949, 1250, 1251, 1252, 1253, 1254, 1255, 1256, 1257)),
    *("gb18030", "big5"),
)
_BLOCK = 1 << 18
_SAMPLE_LINES = 100
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d)")
_ONE_NUMBER = re.compile(r"\W{0,3}\d[\d. \xa0]*(?:,\d+)*(?:\.\d+)?(?:[eE][-+]?\d+)?[^\d,]{0,4}")


@dataclass(frozen=True)
class Dialect:
    encoding: str
    separator: str


def is_compressed(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """Open a file, gzipped or not. What goes wrong while it is read becomes a DataError."""
    try:
        with gzip.open(path) if is_compressed(path) else path.open("rb") as file:
            yield cast(IO[bytes], file)
    except UnicodeError as error:
        raise DataError(f"{path.name} mixes text encodings; save it as CSV UTF-8") from error
    except (EOFError, zlib.error, gzip.BadGzipFile, csv.Error) as error:
        raise DataError(f"{path.name} is damaged: {error}") from error


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[IO[str]]:
    """Open a file as text, with every kind of line end turned into a line feed."""
    with open_bytes(path) as file, io.TextIOWrapper(file, encoding) as text:
        yield text


def find_dialect(path: Path, *, whole_file: bool = True) -> Dialect:
    """Find the encoding and the separator of a file.

    With `whole_file` false, a file that starts as ASCII is taken to be UTF-8 without reading on.
    """
    import chardet

    with open_bytes(path) as file:
        sample = file.read(_BLOCK)
        # ASCII says nothing of the encoding, so look for the first block that does.
        while whole_file and sample.isascii() and b"\0" not in sample:
            if not (block := file.read(_BLOCK) + file.readline()):
                break
            sample = block
    encoding = chardet.detect(
        sample, include_encodings=_ENCODINGS, max_bytes=len(sample) + 1, compat_names=False
    )["encoding"]
    if encoding is None:
        raise DataError(f"{path.name} is not a text file")
    encoding = "utf-8" if encoding == "ascii" else encoding
    with open_text(path, encoding) as text:
        lines = text.read(_BLOCK // 4).split("\n")[:_SAMPLE_LINES]
    return Dialect(encoding, _find_separator(lines, ".tsv" in path.name.lower()))


def _find_separator(lines: list[str], named_tsv: bool) -> str:
    import clevercsv

    if declared := _SEPARATOR_LINE.fullmatch(lines[0]):
        return declared[1]
    lines = [line for line in lines if line.strip()]
    if named_tsv and any("\t" in line for line in lines):
        return "\t"
    # A decimal comma splits rows as evenly as a separator does, so the sniffer is not shown it.
    if _has_decimal_commas(lines):
        lines = [_DECIMAL_COMMA.sub(".", line).replace(",", " ") for line in lines]
    # In a long file, the last of these lines are past any title, and are enough.
    sample = "\n".join(lines[-30:] if len(lines) > 90 else lines).replace("\0", "")
    found = sample and clevercsv.Sniffer().sniff(sample, delimiters=[",", ";", "\t", "|"])
    if found and found.delimiter:
        return found.delimiter
    # One column: any separator that is not in it will do.
    return "\x1f"


def _has_decimal_commas(lines: list[str]) -> bool:
    """Whether commas stand inside numbers: in one column of them, or between other separators."""
    first = next((i for i, line in enumerate(lines) if _DECIMAL_COMMA.search(line)), None)
    if first is None:
        return False
    rows = lines[first:]
    for separator in ";\t":
        if sum(separator in line for line in lines[max(first - 1, 0) :]) > 0.9 * len(rows):
            return not any(f',"{separator}' in line for line in rows) and 2 * sum(
                bool(_ONE_NUMBER.fullmatch(field.strip('" ')))
                for line in rows
                for field in line.split(separator)
                if _DECIMAL_COMMA.search(field)
            ) > sum(bool(_DECIMAL_COMMA.search(line)) for line in rows)
    numeric = [bool(_ONE_NUMBER.fullmatch(line)) for line in lines]
    if not any(numeric) or (start := numeric.index(True)) == 0:
        return False
    return "," not in lines[start - 1] and sum(numeric) > 0.8 * (len(lines) - start)


def records(text: IO[str], dialect: Dialect) -> Iterator[list[str]]:
    """The rows of a file as lists of text."""
    reader = csv.reader(text, delimiter=dialect.separator, skipinitialspace=True)
    line, width = 0, 0
    for record in reader:
        if reader.line_num == line + 1:
            width = len(record) or width
        elif any(_holds_records(field, dialect.separator, width) for field in record):
            raise csv.Error(f"a quote on row {line + 1} is not closed, and takes in the next rows")
        line = reader.line_num
        yield record


def _holds_records(field: str, separator: str, width: int) -> bool:
    """Whether the lines within a quoted field have the fields of a row, and numbers."""
    lines = field.split("\n")[1:-1]
    return bool(lines) and all(
        line.count(separator) == width - 1
        and any(map(_ONE_NUMBER.fullmatch, line.split(separator)))
        for line in lines[:20]
    )


def line_count(record: list[str]) -> int:
    """How many lines of its file a record takes."""
    return 1 + "".join(record).count("\n")
