"""Writing a zip file from entries that are compressed already (PKWARE's APPNOTE, section 4.3).

An entry's compressed bytes, name, date, attributes, comment and extra fields are carried over.
Its framing is made anew in the one form that every reader knows: the sizes in the local header,
no data descriptor, no zip64 field. So it does not matter how the input was framed.
"""

import struct
import zlib
from collections.abc import Sequence
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipInfo

_LOCAL_SIGNATURE = b"PK\3\4"
_LOCAL_LENGTHS = struct.Struct("<26x2H")  # of the name and the extra fields, which follow
_FIELD_HEADER = struct.Struct("<2H")
_ZIP64_FIELD = 1
_HAS_DESCRIPTOR, _UTF8_NAME = 1 << 3, 1 << 11
_DEFLATE_VERSION, _ZIP64_VERSION = 20, 45
_SEE_ZIP64 = 0xFFFF  # in place of a number of entries


class ZipEntry(NamedTuple):
    info: ZipInfo
    compressed: bytes | memoryview
    local_extra: bytes = b""


def kept_entry(archive: bytes, info: ZipInfo) -> ZipEntry:
    """An entry of a zip file, as its central directory describes it."""
    start = info.header_offset
    name_start = start + _LOCAL_LENGTHS.size
    if name_start > len(archive) or not archive.startswith(_LOCAL_SIGNATURE, start):
        raise BadZipFile(f"{info.filename} is not where the directory says")
    name_length, extra_length = _LOCAL_LENGTHS.unpack_from(archive, start)
    data_start = name_start + name_length + extra_length
    compressed = memoryview(archive)[data_start : data_start + info.compress_size]
    return ZipEntry(info, compressed, archive[data_start - extra_length : data_start])


def new_entry(name: str, content: bytes) -> ZipEntry:
    info, compressed = ZipInfo(name), zlib.compress(content, 1, -zlib.MAX_WBITS)
    info.flag_bits = 0 if name.isascii() else _UTF8_NAME
    info.compress_type, info.external_attr = ZIP_DEFLATED, 0o600 << 16
    info.CRC, info.file_size = zlib.crc32(content), len(content)
    return ZipEntry(info, compressed)


def zipped(entries: Sequence[ZipEntry], comment: bytes) -> bytes:
    """Sizes take four bytes: a workbook that needs more is refused when it is read."""
    pieces: list[bytes | memoryview] = []
    directory, offset = bytearray(), 0
    for entry in entries:
        info, common = entry.info, _common_fields(entry)
        name = info.orig_filename.encode("utf-8" if info.flag_bits & _UTF8_NAME else "cp437")
        extra = _without_zip64(entry.local_extra)
        header = _LOCAL_SIGNATURE + common + struct.pack("<2H", len(name), len(extra))
        header += name + extra
        pieces += [header, entry.compressed]

        extra = _without_zip64(info.extra)
        directory += b"PK\1\2" + bytes([info.create_version, info.create_system]) + common
        directory += struct.pack("<3H", len(name), len(extra), len(info.comment))
        directory += struct.pack("<2H2I", 0, info.internal_attr, info.external_attr, offset)
        directory += name + extra + info.comment
        offset += len(header) + len(entry.compressed)
    return b"".join([*pieces, directory, _end(len(entries), len(directory), offset, comment)])


def _common_fields(entry: ZipEntry) -> bytes:
    """What the local header and the directory both say, from the version to the sizes."""
    info = entry.info
    year, month, day, hour, minute, second = info.date_time
    plain = info.compress_type in (ZIP_STORED, ZIP_DEFLATED)
    return struct.pack(
        "<5H3I",
        _DEFLATE_VERSION if plain else info.extract_version,
        info.flag_bits & ~_HAS_DESCRIPTOR,
        info.compress_type,
        hour << 11 | minute << 5 | second // 2,
        (year - 1980) << 9 | month << 5 | day,
        info.CRC,
        len(entry.compressed),
        info.file_size,
    )


def _without_zip64(extra: bytes) -> bytes:
    """Also without the padding that some tools put after the last field."""
    kept, start = b"", 0
    while start + _FIELD_HEADER.size <= len(extra):
        kind, length = _FIELD_HEADER.unpack_from(extra, start)
        end = start + _FIELD_HEADER.size + length
        if kind != _ZIP64_FIELD and end <= len(extra):
            kept += extra[start:end]
        start = end
    return kept


def _end(count: int, size: int, offset: int, comment: bytes) -> bytes:
    """The records that follow a directory of this size at this offset."""
    short = min(count, _SEE_ZIP64)
    end = b"PK\5\6" + struct.pack("<4H2IH", 0, 0, short, short, size, offset, len(comment))
    if count < _SEE_ZIP64:
        return end + comment
    body = struct.pack("<2H2I4Q", _ZIP64_VERSION, _ZIP64_VERSION, 0, 0, count, count, size, offset)
    locator = b"PK\6\7" + struct.pack("<IQI", 0, offset + size, 1)
    return b"PK\6\6" + struct.pack("<Q", len(body)) + body + locator + end + comment
