"""Reading an XML part and editing it in place, so that all other bytes stay as they were."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple
from xml.parsers import expat

from mlepipe.errors import WorkbookError

DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'

_START_TAG = re.compile(rb"""<([^\s/>]+)(?:[^>"']|"[^"]*"|'[^']*')*>""")
_ATTRIBUTE = re.compile(rb"""\s([^\s=]+)\s*=\s*(?:"[^"]*"|'[^']*')""")
_TAG_OPENING = re.compile(r"</?")
_LOOKS_ESCAPED = re.compile(r"_(?=x[0-9A-Fa-f]{4}_)")


class Namespaces(NamedTuple):
    """The namespaces of transitional or of strict files."""

    strict: bool
    main: str
    relationships: str
    drawingml: str


TRANSITIONAL = Namespaces(
    False,
    "http://schemas.openxmlformats.org/spreadsheetml/2006/main",
    "http://schemas.openxmlformats.org/officeDocument/2006/relationships",
    "http://schemas.openxmlformats.org/drawingml/2006",
)
STRICT = Namespaces(
    True,
    "http://purl.oclc.org/ooxml/spreadsheetml/main",
    "http://purl.oclc.org/ooxml/officeDocument/relationships",
    "http://purl.oclc.org/ooxml/drawingml",
)


def escape(text: str) -> str:
    """For element content and for attributes in double quotes."""
    return (
        text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace('"', "&quot;")
    )


def escape_string(text: str) -> str:
    """For ST_Xstring, in which a bare _x0041_ would be read as the letter A."""
    return escape(_LOOKS_ESCAPED.sub("_x005F_", text) if "_x" in text else text)


@dataclass(slots=True, eq=False)
class Element:
    namespace: str
    name: str
    attributes: dict[str, str]  # a key in a namespace is "namespace name"
    start: int
    closing: int = 0  # where its end tag starts
    children: list["Element"] = field(default_factory=list)

    def find(self, name: str) -> "Element | None":
        return next((child for child in self.children if child.name == name), None)


class Document:
    """Collects edits to a part; the elements go on describing it as it was read."""

    def __init__(self, name: str, source: bytes) -> None:
        self.name = name
        self._source = source
        self._edits: list[tuple[int, int, bytes]] = []
        self._appended: dict[Element, str] = {}
        self.root = _parse(name, source)

    @property
    def edited(self) -> bool:
        return bool(self._edits or self._appended)

    def append(self, parent: Element, markup: str) -> None:
        """Add children, written without prefixes, in the parent's namespace."""
        self._appended[parent] = self._appended.get(parent, "") + markup

    def insert(self, parent: Element, markup: str, order: tuple[str, ...]) -> None:
        """Add a child before the first of those named in `order`, else last."""
        following = next((child for child in parent.children if child.name in order), None)
        if following is None:
            self.append(parent, markup)
        else:
            self._edits.append((following.start, following.start, self._encode(parent, markup)))

    def remove(self, element: Element) -> None:
        tag = self._start_tag(element)
        empty = tag[0].endswith(b"/>")
        end = tag.end() if empty else self._source.index(b">", element.closing) + 1
        self._edits.append((element.start, end, b""))

    def set(self, element: Element, attribute: str, value: object) -> None:
        """The attribute comes to stand first."""
        tag = self._start_tag(element)
        self._edits.append((tag.end(1), tag.end(1), f' {attribute}="{value}"'.encode()))
        for found in _ATTRIBUTE.finditer(self._source, *tag.span()):
            if found[1] == attribute.encode():
                self._edits.append((*found.span(), b""))

    def to_bytes(self) -> bytes:
        edits = list(self._edits)
        for parent, markup in self._appended.items():
            tag, children = self._start_tag(parent), self._encode(parent, markup)
            if tag[0].endswith(b"/>"):
                edits.append((tag.end() - 2, tag.end(), b">%b</%b>" % (children, tag[1])))
            else:
                edits.append((parent.closing, parent.closing, children))
        pieces, position = [], 0
        for start, end, replacement in sorted(edits, key=lambda edit: edit[:2]):
            pieces += [self._source[position:start], replacement]
            position = end
        return b"".join([*pieces, self._source[position:]])

    def _start_tag(self, element: Element) -> re.Match[bytes]:
        tag = _START_TAG.match(self._source, element.start)
        assert tag is not None
        return tag

    def _encode(self, parent: Element, markup: str) -> bytes:
        prefix, colon, _ = self._start_tag(parent)[1].decode().rpartition(":")
        if prefix:
            markup = _TAG_OPENING.sub(lambda found: found[0] + prefix + colon, markup)
        # ASCII is right whichever 8-bit encoding the part declares.
        return markup.encode("ascii", "xmlcharrefreplace")


def _parse(name: str, source: bytes) -> Element:
    if b"\0" in source[:4]:
        raise WorkbookError(f"its part {name} is in UTF-16; save the workbook again in Excel")
    parser = expat.ParserCreate(namespace_separator=" ")
    open_elements = [Element("", "", {}, 0)]

    def start(tag: str, attributes: dict[str, str]) -> None:
        namespace, _, local = tag.rpartition(" ")
        element = Element(namespace, local, attributes, parser.CurrentByteIndex)
        open_elements[-1].children.append(element)
        open_elements.append(element)

    def end(_tag: str) -> None:
        open_elements.pop().closing = parser.CurrentByteIndex

    def refuse_doctype(*_details: object) -> None:
        raise WorkbookError(f"its part {name} holds a DTD, which a workbook may not")

    parser.StartElementHandler = start
    parser.EndElementHandler = end
    parser.StartDoctypeDeclHandler = refuse_doctype
    try:
        parser.Parse(source, True)
    except expat.ExpatError as error:
        raise WorkbookError(f"its part {name} is damaged ({error})") from error
    return open_elements[0].children[0]
