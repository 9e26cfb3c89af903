"""Zip files in the forms that the APPNOTE allows, built byte by byte, and a reader of streams."""

import io
import struct
import zipfile
import zlib
from typing import NamedTuple

TIMESTAMP_FIELD = struct.pack("<2HBI", 0x5455, 5, 1, 1_700_000_000)
UNKNOWN = 0xFFFFFFFF


class Framing(NamedTuple):
    """How one entry is written."""

    descriptor: int = 0  # its length: 16 and 24 have the signature, 20 and 24 have long sizes
    stored: bool = False
    zip64: bool = False
    extra: bytes = b""
    comment: bytes = b""
    gap: bytes = b""  # dead bytes after it


def framed(workbook, framings, prefix=b"", shifted=True, reverse=False, zip64=False, comment=b""):
    """The entries take the framings in turn. `shifted` offsets count the prefix."""
    source, body, directory = zipfile.ZipFile(io.BytesIO(workbook)), b"", []
    base = len(prefix) * shifted
    for number, filename in enumerate(source.namelist()):
        how, content = framings[number % len(framings)], source.read(filename)
        name, offset = filename.encode(), base + len(body)
        data = content if how.stored else zlib.compress(content, 6, -15)
        crc, sizes = zlib.crc32(content), (len(data), len(content))
        flags = 8 * bool(how.descriptor) + 2048 * (not filename.isascii())
        version = 45 if how.zip64 or how.descriptor >= 20 else 20
        start = struct.pack("<5H", version, flags, 0 if how.stored else 8, 0x6B2F, 0x5762)

        stated, extra = ((0, 0, 0) if how.descriptor else (crc, *sizes)), how.extra
        if how.zip64:
            extra = struct.pack("<2H2Q", 1, 16, stated[2], stated[1]) + extra
            stated = (stated[0], UNKNOWN, UNKNOWN)
        body += b"PK\3\4" + start + struct.pack("<3I2H", *stated, len(name), len(extra))
        body += name + extra + data
        if how.descriptor:
            body += b"PK\7\x08" * (how.descriptor in (16, 24))
            body += struct.pack("<I2Q" if how.descriptor >= 20 else "<3I", crc, *sizes)
        body += how.gap

        extra = how.extra
        if how.zip64:
            extra += struct.pack("<2H3Q", 1, 24, sizes[1], sizes[0], offset)
            sizes, offset = (UNKNOWN, UNKNOWN), UNKNOWN
        lengths = len(name), len(extra), len(how.comment)
        fields = struct.pack("<3I5H2I", crc, *sizes, *lengths, 0, 1, 0x20, offset)
        directory.append(b"PK\1\2\x2d\0" + start + fields + name + extra + how.comment)
    listing = b"".join(directory[:: -1 if reverse else 1])
    place, end = (len(directory), len(directory), len(listing), base + len(body)), b""
    if zip64:
        end = b"PK\6\6" + struct.pack("<Q2H2I4Q", 44, 45, 45, 0, 0, *place)
        end += b"PK\6\7" + struct.pack("<IQI", 0, place[3] + len(listing), 1)
        place = (0xFFFF, 0xFFFF, UNKNOWN, UNKNOWN)
    end += b"PK\5\6" + struct.pack("<4H2IH", 0, 0, *place, len(comment)) + comment
    return prefix + body + listing + end


def streamed(content):
    """The compressed bytes of each entry, read from the first byte on without the directory."""
    stream, found = io.BytesIO(content), {}
    while (signature := stream.read(4)) == b"PK\3\4":
        flags, size, name_length, extra_length = struct.unpack("<2xH10xI4x2H", stream.read(26))
        assert not flags & 8
        name = stream.read(name_length + extra_length)[:name_length].decode()
        found[name] = stream.read(size)
    assert signature == b"PK\1\2"
    return found
