"""Checking a zip file before it is saved. This shares no code with `zipping`, on purpose."""

import io
import struct
import threading
import zipfile
import zlib
from collections.abc import Iterable
from contextlib import suppress

from mlepipe.errors import WorkbookError

Checksum = tuple[str, int, int]  # an entry's name, CRC and size

# Signature, method, CRC, both sizes, and the lengths of the name and the extra fields.
_HEADER = struct.Struct("<4s4xH4x3I2H")
_END_RECORD_SIZE = 22
_CHUNK = 1 << 20
# RuntimeError is how zipfile reports a password or an unknown compression method.
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, struct.error)


class Verifier:
    def __init__(self) -> None:
        self._proven: dict[Checksum, memoryview] = {}  # deflated bytes that have this checksum
        self._worker: threading.Thread | None = None

    def work_ahead(self, original: bytes) -> None:
        """Unpack the input's large entries meanwhile. `verify` then need only compare bytes."""
        if len(original) > _CHUNK:
            self._worker = threading.Thread(target=self._prove, args=[original], daemon=True)
            self._worker.start()

    def verify(self, content: bytes, expected: Iterable[Checksum]) -> None:
        """Raise unless the file holds just these entries, from its first byte on, with no gap."""
        if self._worker:
            self._worker.join()
        try:
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                entries, starts = archive.infolist(), _walk(content, archive)
                if differing := set(map(_checksum, entries)).symmetric_difference(expected):
                    raise zipfile.BadZipFile(f"{min(differing)[0]} is not as it should be")
                for entry, start in zip(entries, starts, strict=True):
                    if self._is_proven(entry, content, start):
                        archive.open(entry).close()  # compares its name with the directory's
                    else:
                        _unpack(archive, entry)
        except ZIP_ERRORS as error:
            raise WorkbookError(
                f"nothing was written, because the new workbook would be damaged ({error}); "
                "open the file in Excel and save it again"
            ) from error

    def _prove(self, original: bytes) -> None:
        # What cannot be proven here is unpacked and reported by `verify`.
        with suppress(*ZIP_ERRORS, MemoryError), zipfile.ZipFile(io.BytesIO(original)) as archive:
            for entry in archive.infolist():
                if entry.compress_type == zipfile.ZIP_DEFLATED and entry.file_size > _CHUNK:
                    _unpack(archive, entry)
                    start = _data_start(original, entry.header_offset)
                    data = memoryview(original)[start : start + entry.compress_size]
                    self._proven[_checksum(entry)] = data

    def _is_proven(self, entry: zipfile.ZipInfo, content: bytes, start: int) -> bool:
        data = self._proven.get(_checksum(entry))
        return (
            data is not None
            and (entry.compress_type, entry.compress_size) == (zipfile.ZIP_DEFLATED, len(data))
            and content.startswith(data, start)
        )


def _checksum(entry: zipfile.ZipInfo) -> Checksum:
    return entry.orig_filename, entry.CRC, entry.file_size


def _walk(content: bytes, archive: zipfile.ZipFile) -> list[int]:
    """Where each entry's data starts for a streaming reader, if the directory agrees with it."""
    position, starts = 0, []
    for entry in archive.infolist():
        header = _HEADER.unpack_from(content, position)[:-2]
        listed = b"PK\3\4", entry.compress_type, entry.CRC, entry.compress_size, entry.file_size
        if entry.header_offset != position or header != listed:
            raise zipfile.BadZipFile(f"{entry.filename} does not start at byte {position:,}")
        starts.append(_data_start(content, position))
        position = starts[-1] + entry.compress_size
    end = len(content) - len(archive.comment) - _END_RECORD_SIZE
    if not content.startswith(b"PK\1\2", position) or not content.startswith(b"PK\5\6", end):
        raise zipfile.BadZipFile("there are stray bytes beside its directory")
    return starts


def _data_start(content: bytes, header: int) -> int:
    return header + _HEADER.size + sum(_HEADER.unpack_from(content, header)[-2:])


def _unpack(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> None:
    """zipfile compares the checksum when it reaches the end."""
    size = 0
    try:
        with archive.open(entry) as stream:
            while chunk := stream.read(_CHUNK):
                size += len(chunk)
    except ZIP_ERRORS as error:
        raise zipfile.BadZipFile(f"{entry.filename} cannot be unpacked: {error}") from error
    if size != entry.file_size:
        raise zipfile.BadZipFile(f"{entry.filename} is cut short")
