"""A zip package of parts, relationships and content types (ECMA-376 part 2), edited in memory."""

import io
import itertools
import posixpath
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote, unquote

from mlepipe.errors import WorkbookError
from mlepipe.xlsx.markup import DECLARATION, Document, Element
from mlepipe.xlsx.verification import ZIP_ERRORS, Verifier
from mlepipe.xlsx.zipping import ZipEntry, kept_entry, new_entry, zipped

CONTENT_TYPES = "[Content_Types].xml"
PACKAGE_NAMESPACE = "http://schemas.openxmlformats.org/package/2006"
ROOT = ""
MAX_PART_BYTES = 64 << 20  # of the parts read whole; never the sheets that hold the data

_NO_RELATIONSHIPS = f'{DECLARATION}<Relationships xmlns="{PACKAGE_NAMESPACE}/relationships"/>'
_RELATIONSHIPS_TYPE = "application/vnd.openxmlformats-package.relationships+xml"


class Relationship(NamedTuple):
    id: str
    kind: str  # the last word of its type, the same in strict and transitional files
    target: str  # a part name, or "" if it leads outside the package
    element: Element


class Package:
    """Part names have no leading slash, and case does not matter in them."""

    def __init__(self, content: bytes) -> None:
        self._content = content
        with _reporting_damage():
            self._archive = zipfile.ZipFile(io.BytesIO(content))
        self._entries = {part_key(entry.filename): entry for entry in self._archive.infolist()}
        self._documents: dict[str, Document] = {}
        self._written: dict[str, tuple[str, bytes]] = {}
        self._removed: set[str] = set()
        self._verifier = Verifier()

    def __contains__(self, part: str) -> bool:
        key = part_key(part)
        return key in self._written or (key in self._entries and key not in self._removed)

    def read(self, part: str) -> bytes:
        if part not in self:
            raise WorkbookError(f"it is damaged: the part {part} is missing")
        if written := self._written.get(part_key(part)):
            return written[1]
        entry = self._entries[part_key(part)]
        if entry.file_size > MAX_PART_BYTES:
            raise WorkbookError(f"its part {part} unpacks to more than {MAX_PART_BYTES >> 20} MB")
        with _reporting_damage(), self._archive.open(entry) as stream:
            return stream.read(entry.file_size)

    def holds(self, part: str, *texts: bytes) -> bool:
        """Whether one of the texts stands in a part of any size."""
        window = b""
        with _reporting_damage(), self._archive.open(self._entries[part_key(part)]) as stream:
            while chunk := stream.read(1 << 20):
                window = window[-max(map(len, texts)) :] + chunk
                if any(text in window for text in texts):
                    return True
        return False

    def document(self, part: str) -> Document:
        """The part as XML. Edits to it are saved with the package."""
        if part_key(part) not in self._documents:
            self._documents[part_key(part)] = Document(part, self.read(part))
        return self._documents[part_key(part)]

    def relationships(self, part: str) -> list[Relationship]:
        """Those that the part had when it was read."""
        if _relationships_part(part) not in self:
            return []
        found = []
        for element in self.document(_relationships_part(part)).root.children:
            attributes = element.attributes
            target = attributes.get("Target", "").replace("\\", "/")
            target = posixpath.normpath(posixpath.join("/", posixpath.dirname(part), target))
            if attributes.get("TargetMode") == "External":
                target = ""
            kind = attributes.get("Type", "").rpartition("/")[2]
            found.append(Relationship(attributes.get("Id", ""), kind, target.lstrip("/"), element))
        return found

    def reachable(self, start: str, without: Iterable[str] = ()) -> set[str]:
        """The part and all that it leads to, in lower case, not passing through `without`."""
        barred = {part_key(part) for part in without}
        found, waiting = {part_key(start)}, [start]
        while waiting:
            for link in self.relationships(waiting.pop()):
                key = part_key(link.target)
                if link.target in self and key not in found and key not in barred:
                    found.add(key)
                    waiting.append(link.target)
        return found

    def unused_name(self, pattern: str) -> str:
        """`pattern` with the lowest number for {} that gives a new part."""
        names = (pattern.replace("{}", str(number)) for number in itertools.count(1))
        return next(n for n in names if n not in self and _relationships_part(n) not in self)

    def add(self, part: str, content_type: str, markup: str) -> None:
        self._forget_content_type(part)  # some writers declare parts that they never write
        self._written[part_key(part)] = (part, markup.encode())
        types = self.document(CONTENT_TYPES)
        types.append(types.root, f'<Override PartName="/{part}" ContentType="{content_type}"/>')

    def relate(self, part: str, relationship_id: str, type_uri: str, target: str) -> None:
        name = _relationships_part(part)
        if name not in self:
            self._add_relationships_part(name)
        relative = posixpath.relpath("/" + target, "/" + posixpath.dirname(part))
        document = self.document(name)
        document.append(
            document.root,
            f'<Relationship Id="{relationship_id}" Type="{type_uri}" '
            f'Target="{quote(relative, safe="/%")}"/>',
        )

    def unrelate(self, part: str, link: Relationship) -> None:
        """Drop a relationship, and the parts that nothing else leads to."""
        orphans = self.reachable(link.target) - self.reachable(ROOT, without=[link.target])
        self.document(_relationships_part(part)).remove(link.element)
        for orphan in orphans:
            for key in (orphan, _relationships_part(orphan)):
                self._forget_content_type(key)
                self._documents.pop(key, None)
                self._removed.add(key)

    def rewrite(self, part: str, content: bytes) -> None:
        self._written[part_key(part)] = (part, content)

    def checksums(self) -> dict[str, tuple[int, int]]:
        """The CRC and size of every part as it would be saved."""
        kept = {
            key: (entry.CRC, entry.file_size)
            for key, entry in self._entries.items()
            if key not in self._removed
        }
        changed = self._changes().items()
        return kept | {key: (zlib.crc32(content), len(content)) for key, (_, content) in changed}

    def prepare_to_save(self) -> None:
        """Start on the slow part of `to_bytes` in the background."""
        self._verifier.work_ahead(self._content)

    def to_bytes(self) -> bytes:
        """The zip file, verified. Untouched entries are never compressed again."""
        changes, expected = self._changes(), []
        entries: dict[object, ZipEntry] = {}  # a changed part keeps its place
        for info in sorted(self._archive.infolist(), key=lambda info: info.header_offset):
            key = part_key(info.filename)
            if key in changes:
                changes[key] = info.orig_filename, changes[key][1]
                entries[key] = ZipEntry(info, b"")
            elif key not in self._removed:
                with _reporting_damage():
                    entries[info] = kept_entry(self._content, info)
                expected.append((info.orig_filename, info.CRC, info.file_size))
        for key, (name, content) in changes.items():
            entries[key] = new_entry(name, content)
            expected.append((name, zlib.crc32(content), len(content)))
        content = zipped(list(entries.values()), self._archive.comment)
        self._verifier.verify(content, expected)
        return content

    def _changes(self) -> dict[str, tuple[str, bytes]]:
        edited = {k: (d.name, d.to_bytes()) for k, d in self._documents.items() if d.edited}
        return self._written | edited

    def _add_relationships_part(self, name: str) -> None:
        declared = self.document(CONTENT_TYPES).root.children
        if any(child.attributes.get("Extension", "").lower() == "rels" for child in declared):
            self.rewrite(name, _NO_RELATIONSHIPS.encode())
        else:
            self.add(name, _RELATIONSHIPS_TYPE, _NO_RELATIONSHIPS)

    def _forget_content_type(self, part: str) -> None:
        if part_key(part) in self._removed:
            return
        types = self.document(CONTENT_TYPES)
        for child in types.root.children:
            if part_key(child.attributes.get("PartName", "")) == part_key(part):
                types.remove(child)


@contextmanager
def _reporting_damage() -> Iterator[None]:
    try:
        yield
    except ZIP_ERRORS as error:
        if isinstance(error, WorkbookError):
            raise
        raise WorkbookError(f"it is damaged or encrypted ({error})") from error


@lru_cache(maxsize=1024)
def part_key(part: str) -> str:
    """What all spellings of a part's name have in common."""
    return unquote(part).replace("\\", "/").lstrip("/").lower()


def _relationships_part(part: str) -> str:
    folder, name = posixpath.split(part)
    return posixpath.join(folder, "_rels", name + ".rels")
