"""`load`: opens a file of stored fits or accumulators, whichever release wrote it."""

import bz2
import gzip
import lzma
import os
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

from mlepipe.api.accumulator import Accumulator, storage
from mlepipe.errors import DataError
from mlepipe.results.stored.fits import from_json
from mlepipe.results.stored.migration import unpickle
from mlepipe.results.stored.strict import stated_format

_COMPRESSIONS: dict[bytes | tuple[bytes, ...], Callable[[bytes], bytes]] = {
    b"\x1f\x8b": gzip.decompress,
    b"BZh": bz2.decompress,
    (b"\xfd7zXZ", b"]\0\0"): lzma.decompress,
    (b"x\x01", b"x^", b"x\x9c", b"x\xda"): zlib.decompress,  # joblib's default
}


def load(file: str | os.PathLike[str] | BinaryIO) -> Any:
    """Opens the JSON of a fit or an Accumulator, or a pickle of anything that holds them.

    Unlike `pickle.load`, it also opens fits that were pickled before release 0.4, by
    joblib too. As with any
    pickle, opening one runs its code: for a file that you do not trust, use `from_json`.
    """
    content = Path(file).read_bytes() if isinstance(file, str | os.PathLike) else file.read()
    if isinstance(content, str):
        return _from_either_json(content)
    for signature, decompress in _COMPRESSIONS.items():
        if content.startswith(signature):
            try:
                content = decompress(content)
            except (OSError, EOFError, ValueError, lzma.LZMAError, zlib.error) as error:
                raise DataError(f"This compressed file is damaged: {error}.") from error
    # No pickle begins with a brace, which may follow a byte-order mark and spaces.
    is_json = content.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"{")
    return _from_either_json(content) if is_json else unpickle(content)


def _from_either_json(text: str | bytes) -> Any:
    is_state = stated_format(text) == storage.FORMAT.name
    return Accumulator.from_json(text) if is_state else from_json(text)
