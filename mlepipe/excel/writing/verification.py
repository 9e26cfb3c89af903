"""Checking a zip file before it is saved. This shares no code with `zipping`, on purpose."""

import io
import struct
import zipfile
import zlib
from collections.abc import Iterable

from mlepipe.errors import WorkbookError

Checksum = tuple[str, int, int]  # an entry's name, CRC and size

# Signature, method, CRC, both sizes, and the lengths of the name and the extra fields.
_HEADER = struct.Struct("<4s4xH4x3I2H")
_END_RECORD_SIZE = 22
_CHUNK = 1 << 20
# RuntimeError is how zipfile reports a password or an unknown compression method.
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, struct.error)


def verify(content: bytes, expected: Iterable[Checksum]) -> None:
    """Raise unless the file holds just these entries, from its first byte on and with no gap."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            entries = archive.infolist()
            _check_layout(content, archive)
            found = {(entry.orig_filename, entry.CRC, entry.file_size) for entry in entries}
            if differing := found.symmetric_difference(expected):
                raise zipfile.BadZipFile(f"{min(differing)[0]} is not as it should be")
            for entry in entries:
                _unpack(archive, entry)
    except ZIP_ERRORS as error:
        raise WorkbookError(
            f"nothing was written, because the new workbook would be damaged ({error}); "
            "open the file in Excel and save it again"
        ) from error


def _check_layout(content: bytes, archive: zipfile.ZipFile) -> None:
    """Walk from header to header, as a streaming reader does, and compare with the directory."""
    position = 0
    for entry in archive.infolist():
        *header, name_length, extra_length = _HEADER.unpack_from(content, position)
        listed = [b"PK\3\4", entry.compress_type, entry.CRC, entry.compress_size, entry.file_size]
        if entry.header_offset != position or header != listed:
            raise zipfile.BadZipFile(f"{entry.filename} does not start at byte {position:,}")
        position += _HEADER.size + name_length + extra_length + entry.compress_size
    end = len(content) - len(archive.comment) - _END_RECORD_SIZE
    if not content.startswith(b"PK\1\2", position) or not content.startswith(b"PK\5\6", end):
        raise zipfile.BadZipFile("there are stray bytes beside its directory")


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
