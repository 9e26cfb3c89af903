"""Telling an output that is exactly as we wrote it from one that anybody has saved since.

The seal is an XML comment in our sheet's part, with a checksum of every part. Spreadsheet
programs drop it when they save, and any other change breaks the checksum. A workbook changed in
place is the user's only copy, so it is never sealed.
"""

import hashlib
import re
import zlib
from pathlib import Path

from mlepipe.errors import WorkbookError
from mlepipe.xlsx.book import Book
from mlepipe.xlsx.package import Package

_END = b"</worksheet>"
_SEAL = re.compile(rb"<!--mlepipe seal 1 origin (\w+) check (\w+)-->")


def seal(package: Package, part: str, origin: str) -> None:
    """`origin` is a word that stands for the input."""
    content = package.read(part)
    comment = f"<!--mlepipe seal 1 origin {origin} check {_checksum(package, part, content)}-->"
    package.rewrite(part, content.removesuffix(_END) + comment.encode() + _END)


def sealed_origin(path: Path) -> str | None:
    """The origin of an untouched output of ours; None for any other file."""
    if path.suffix.lower() not in (".xlsx", ".xlsm"):
        return None
    try:
        book = Book(path.read_bytes())
        for sheet in book.sheets:
            part = sheet.link.target
            if sheet.name.startswith("MLE ") and (found := _SEAL.search(book.package.read(part))):
                unsealed = found.string[: found.start()] + found.string[found.end() :]
                if found[2].decode() == _checksum(book.package, part, unsealed):
                    return found[1].decode()
    except (OSError, WorkbookError):
        pass
    return None


def _checksum(package: Package, part: str, unsealed: bytes) -> str:
    parts = package.checksums() | {part.lower(): (zlib.crc32(unsealed), len(unsealed))}
    listing = "\n".join(f"{name} {crc} {size}" for name, (crc, size) in sorted(parts.items()))
    return hashlib.sha256(listing.encode()).hexdigest()[:16]
