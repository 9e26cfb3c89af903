"""How a CSV file is written: its separator, and what the user has said of it."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from mlepipe.tables.csv.text import pieces
from mlepipe.tables.grid import most
from mlepipe.tables.settings import Settings, unsettled

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"
_SAMPLE_LINES = 100
_USUAL_DECIMALS = 4
_SEPARATOR_LINE = re.compile(r'"?sep=([ -~\t])"?\s*', re.IGNORECASE)
# As R's write.table has them by default.
_QUOTED_NAMES = re.compile(r'"[^"]*"(?: "[^"]*")*\n"[^"]*" [^ ,;|].*')
_QUOTED = re.compile(r'(?:^|(?<=[,;\t|])) *"(?:[^"]|"")*+"(?= *(?:[,;\t|]|$))')
_COMMA_NUMBER = re.compile(r"-?\d+,\d+\s*")
_DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d)")
_ONE_NUMBER = re.compile(r"\W{0,3}\d[\d. \xa0]*(?:,\d+)*(?:\.\d+)?(?:[eE][-+]?\d+)?[^\d,]{0,4}")


@dataclass(frozen=True)
class Dialect:
    """`width` is the usual number of fields. If `is_quoted`, the file starts with a quote."""

    separator: str
    width: int = 1
    is_quoted: bool = False
    encoding: str | None = None
    decimal: str | None = None

    def _as_one_field(self, quoted: re.Match[str]) -> str:
        return quoted[0].replace(self.separator, "")

    def are_records(self, lines: list[bytes]) -> bool:
        """Whether most of these lines have the fields of a record, with numbers in one column."""
        texts = [line.decode() for line in lines[:_SAMPLE_LINES] if line]
        records = [_QUOTED.sub(self._as_one_field, text).split(self.separator) for text in texts]
        columns = Counter(
            column
            for fields in records
            for column, field in enumerate(fields if len(fields) == self.width else ())
            if _ONE_NUMBER.fullmatch(field.strip('" '))
        )
        return 2 * max(columns.values(), default=0) > len(texts) > 1


def find_dialect(path: Path, settings: Settings) -> Dialect:
    encoding, decimal = settings.encoding, settings.decimal
    start = next(pieces(path, encoding), b"").splitlines()
    lines = [line.decode().replace("\0", "") for line in start[:_SAMPLE_LINES] if line.strip()]
    if not lines:
        return Dialect(_NO_SEPARATOR, encoding=encoding)
    separator = _find_separator(lines, ".tsv" in path.name.lower())
    if separator == "," and all(map(_COMMA_NUMBER.fullmatch, lines[bool(decimal) :])):
        # Without a header, 58,4 may be one number. A whole number would not start with 0.
        fractions = [line.strip().rpartition(",")[2] for line in lines]
        if decimal == "," or (not decimal and any(re.match(r"0\d", f) for f in fractions)):
            separator = _NO_SEPARATOR
        elif not decimal and max(map(len, fractions)) <= _USUAL_DECIMALS:
            raise unsettled(
                f"{path.name}, row 1: {lines[0].strip()} may be one number or two; name the "
                "decimal mark with --decimal"
            )
    width = Counter(_QUOTED.sub("", line).count(separator) for line in lines).most_common(1)[0][0]
    return Dialect(separator, width + 1, lines[0].startswith('"'), encoding, decimal)


def _find_separator(lines: list[str], named_tsv: bool) -> str:
    if declared := _SEPARATOR_LINE.fullmatch(lines[0]):
        return declared[1]
    if named_tsv and any("\t" in line for line in lines):
        return "\t"
    if _QUOTED_NAMES.fullmatch("\n".join(lines[:2])):
        return " "
    # A decimal comma splits rows as evenly as a separator does, so it is not counted.
    if _has_decimal_commas(lines):
        if most([line.startswith('"') for line in lines if "," in line]) and ";" not in lines[-1]:
            # A comma is quoted only where it would separate.
            return "\t" if "\t" in lines[-1] else ","
        lines = [_DECIMAL_COMMA.sub(".", line).replace(",", " ") for line in lines]
    # The last of these lines are past any title.
    bare = [_QUOTED.sub("q", line) for line in lines]
    found = [mark for mark in _SEPARATORS if any(mark in line for line in bare)]
    usual = [mark for mark in found if most([mark in line for line in bare[len(bare) // 2 :]])]
    if len(usual) == 1 or not found:
        return usual[0] if usual else _NO_SEPARATOR
    import clevercsv

    # With quotes and all other signs gone, the sniffer has only the separators to choose from.
    sample = re.sub(r"[^\w.,;\t|\n :-]", "x", "\n".join(bare))
    dialect = clevercsv.Sniffer().sniff(sample, delimiters=usual or found)
    return (dialect and dialect.delimiter) or (_NO_SEPARATOR, *usual)[-1]


def _has_decimal_commas(lines: list[str]) -> bool:
    """Whether commas stand inside numbers: in one column of them, or between other separators."""
    first = next((i for i, line in enumerate(lines) if _DECIMAL_COMMA.search(line)), None)
    if first is None:
        return False
    rows = lines[first:]
    for separator in ";\t":
        if most([separator in line for line in lines[max(first - 1, 0) :]]):
            cells = (field.strip('" ') for line in rows for field in line.split(separator))
            are_numbers = [
                bool(_ONE_NUMBER.fullmatch(c)) for c in cells if _DECIMAL_COMMA.search(c)
            ]
            return most(are_numbers) and not any(f',"{separator}' in line for line in rows)
    numeric = [bool(_ONE_NUMBER.fullmatch(line)) for line in lines]
    if not any(numeric) or (start := numeric.index(True)) == 0:
        return False
    return "," not in lines[start - 1] and most(numeric[start:])
