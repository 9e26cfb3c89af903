"""A text file, gzipped or not, as pieces of UTF-8 that end where a line does."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

from mlepipe.errors import DataError
from mlepipe.tables.settings import unsettled

PIECE_BYTES, _FIRST_BYTES = 1 << 22, 1 << 16
LONGEST_RECORD_BYTES = 1 << 25
# What spreadsheets save. Among all code pages, a few accented letters match too many.
_ENCODINGS = (
    *("utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gb18030", "big5"),
    *(f"cp{page}" for page in (874, 932, 949, 1250, 1251, 1252, 1253, 1254, 1255, 1256, 1257)),
)
_NOISE = 0.01  # of chardet's confidence
_ACCENTED_WORD = re.compile(rb"\b[A-Za-z]*+(?:[\x80-\xff][A-Za-z]*+)++|[\x80-\xff]++[A-Za-z]*+")


def is_compressed(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


def pieces(path: Path, encoding: str | None) -> Iterator[bytes]:
    """Only the last piece may lack its line end. They start small, for whoever needs few lines."""
    rest, start = b"", codecs.BOM_UTF8
    for text in _as_utf8(path, encoding):
        text, start = text.removeprefix(start), b""
        # A carriage return at the very end may be the first half of a line end.
        if cut := text.rfind(b"\n") + 1 or text.rfind(b"\r", 0, -1) + 1:
            yield rest + text[:cut]
        rest = text[cut:] if cut else rest + text
        if len(rest) > LONGEST_RECORD_BYTES:
            raise DataError(f"{path.name} has a line of more than {LONGEST_RECORD_BYTES >> 20} MB")
    if rest:
        yield rest


def _raw(path: Path) -> Iterator[bytes]:
    size, is_plain = min(_FIRST_BYTES, PIECE_BYTES), not is_compressed(path)
    try:
        with path.open("rb") if is_plain else gzip.open(path) as file:
            while raw := file.read(size + (_to_line_end(file, size) if is_plain else 0)):
                yield raw
                size = PIECE_BYTES
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise DataError(f"{path.name} is damaged: {error}") from error


def _to_line_end(file: io.BufferedIOBase, ahead: int) -> int:
    """The bytes from so far ahead. A piece that ends with its line needs no copy."""
    file.seek(ahead, io.SEEK_CUR)
    length = len(file.readline(min(ahead, _FIRST_BYTES)))
    file.seek(-ahead - length, io.SEEK_CUR)
    return length


def _as_utf8(path: Path, encoding: str | None) -> Iterator[bytes]:
    """ASCII says nothing of the encoding, which is found from the first bytes that do."""
    decoder, offset = None, 0
    try:
        for raw in _raw(path):
            is_wide = not offset and b"\0" in raw
            if not decoder and (encoding or is_wide or not raw.isascii()):
                encoding = codecs.lookup(encoding or _detect(path, is_wide)).name
                decoder = codecs.getincrementaldecoder(encoding)()
            text = decoder.decode(raw) if decoder else ""
            yield raw if encoding in (None, "utf-8") else text.encode()
            offset += len(raw)
        if decoder:
            decoder.decode(b"", final=True)
    except UnicodeError as error:
        line = _line_at(path, offset + getattr(error, "start", 0))
        raise unsettled(
            f"{path.name}, row {line}: this is not {encoding} text; save the file as CSV UTF-8, "
            "or name its encoding with --encoding"
        ) from error


def _detect(path: Path, is_wide: bool) -> str:
    import chardet

    sample = next(raw for raw in _raw(path) if is_wide or not raw.isascii())
    if not is_wide:
        # chardet weighs letters by language. Among thousands of digits, £ or °C looks Thai to it.
        whole_lines = sample[: sample.rfind(b"\n")]
        words = _ACCENTED_WORD.findall(sample if whole_lines.isascii() else whole_lines)
        sample = b"0".join(dict.fromkeys(words))
    found = chardet.detect_all(
        sample, ignore_threshold=True, include_encodings=_ENCODINGS, compat_names=False
    )
    scores = {each["encoding"]: each["confidence"] for each in reversed(found)}
    if (best := found[0]["encoding"]) is None:
        raise DataError(f"{path.name} is not a text file")
    # A few signs fit many code pages about as badly, and most such files are Western.
    return best if scores[best] > 1.5 * scores.get("cp1252", 0) + _NOISE else "cp1252"


def _line_at(path: Path, offset: int) -> int:
    line = 1
    for raw in _raw(path):
        line, offset = line + raw.count(b"\n", 0, offset), offset - len(raw)
        if offset <= 0:
            break
    return line
