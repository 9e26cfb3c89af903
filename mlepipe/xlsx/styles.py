"""Adding our cell formats to a workbook's styles, after the user's and only once."""

import itertools
from collections.abc import Iterator
from functools import cache

from mlepipe.xlsx.looks import RULE, Font, Format, Look
from mlepipe.xlsx.markup import Document, Element, Namespaces

# The children of a style sheet, in the order that the schema demands.
_SECTIONS = (
    *("numFmts", "fonts", "fills", "borders", "cellStyleXfs", "cellXfs", "cellStyles"),
    *("dxfs", "tableStyles", "colors", "extLst"),
)
# Cells without a format use the first entries, and Excel reserves the second fill.
_DEFAULTS = {
    "fonts": ['<font><sz val="11"/><name val="Calibri"/><family val="2"/></font>'],
    "fills": [f'<fill><patternFill patternType="{kind}"/></fill>' for kind in ("none", "gray125")],
    "borders": ["<border/>"],
    "cellStyleXfs": ['<xf numFmtId="0" fontId="0" fillId="0" borderId="0"/>'],
    "cellXfs": ['<xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0"/>'],
    "cellStyles": ['<cellStyle name="Normal" xfId="0" builtinId="0"/>'],
}
_BUILT_IN_NUMBERS = {"": 0, "General": 0, "#,##0": 3, "#,##0.00": 4}
_FIRST_CUSTOM_NUMBER = 164
# From Microsoft's "Excel specifications and limits", which gives 200 to 250 number formats by
# language. They count distinct entries.
_LIMITS = {
    "numFmts": (200, "number formats"),
    "fonts": (512, "fonts"),
    "fills": (256, "fills"),
    "borders": (256, "borders"),
}
_MAX_CELL_FORMATS = 65_430  # those of cells and of named styles together, by MS-OI29500


class _Section:
    """One list of the style sheet. Cells refer to its entries by position."""

    def __init__(self, styles: Document, name: str) -> None:
        self.name = name
        self.element = styles.root.find(name)
        self.existing = self.element.children if self.element else []
        self.added = _DEFAULTS.get(name, [])[len(self.existing) :]
        self._positions: dict[object, int] | None = None

    def position(self, markup: str) -> int:
        """Where an equal entry stands, after adding it if there is none."""
        if self._positions is None:
            meanings = [*map(_meaning, self.existing), *map(_meaning_of_markup, self.added)]
            self._positions = {meaning: index for index, meaning in enumerate(meanings)}
        meaning = _meaning_of_markup(markup)
        if meaning not in self._positions:
            self._positions[meaning] = len(self.existing) + len(self.added)
            self.added.append(markup)
        return self._positions[meaning]

    def save(self, styles: Document) -> None:
        if not self.added:
            return
        count, markup = len(self.existing) + len(self.added), "".join(self.added)
        if self.element:
            styles.set(self.element, "count", count)
            styles.append(self.element, markup)
        else:
            later = _SECTIONS[_SECTIONS.index(self.name) + 1 :]
            styles.insert(
                styles.root, f'<{self.name} count="{count}">{markup}</{self.name}>', later
            )


def add_looks(styles: Document, namespaces: Namespaces) -> dict[Look, int]:
    """The position of each of our formats among the workbook's cell formats."""
    sections = _sections(styles)
    positions = _place_looks(styles.root, sections, namespaces)
    for section in sections.values():
        section.save(styles)
    return positions


def exhausted_list(styles: Document, namespaces: Namespaces) -> str:
    """The limit that adding our formats would cross, such as "512 fonts", if there is one."""
    sections = _sections(styles)
    smallest_limit = min(limit for limit, _ in _LIMITS.values())
    if all(len(section.existing) + len(Look) < smallest_limit for section in sections.values()):
        return ""
    _place_looks(styles.root, sections, namespaces)
    cells, named = sections["cellXfs"], sections["cellStyleXfs"]
    if cells.added and len(cells.existing + named.existing) + len(cells.added) > _MAX_CELL_FORMATS:
        return f"{_MAX_CELL_FORMATS:,} cell formats"
    for name, (limit, what) in _LIMITS.items():
        # A workbook that is past one of these already is none the worse for our sheet.
        distinct = len(set(map(_meaning, sections[name].existing)))
        if distinct <= limit < distinct + len(sections[name].added):
            return f"{limit} {what}"
    return ""


def _sections(styles: Document) -> dict[str, _Section]:
    return {name: _Section(styles, name) for name in ("numFmts", *_DEFAULTS)}


def _place_looks(
    root: Element, sections: dict[str, _Section], namespaces: Namespaces
) -> dict[Look, int]:
    numbers = _add_number_formats(root, sections["numFmts"])
    positions = {}
    for look in Look:
        form: Format = look.value
        font = sections["fonts"].position(_font(form.font))
        fill = sections["fills"].position(_fill(form.fill)) if form.fill else 0
        border = sections["borders"].position(_border(form.ruled, namespaces))
        # With quotePrefix, text such as =1+1 stays text even when its cell is edited.
        quoted = "" if form.number else ' quotePrefix="1"'
        positions[look] = sections["cellXfs"].position(
            f'<xf numFmtId="{numbers[form.number]}" fontId="{font}" fillId="{fill}" '
            f'borderId="{border}" xfId="0"{quoted} applyNumberFormat="1" applyFont="1" '
            f'applyFill="1" applyBorder="1" applyAlignment="1">{_alignment(form)}</xf>'
        )
    return positions


def _add_number_formats(root: Element, section: _Section) -> dict[str, int]:
    identifiers = {
        entry.attributes.get("formatCode", ""): int(entry.attributes["numFmtId"])
        for entry in section.existing
        if entry.attributes.get("numFmtId", "").isdecimal()
    } | _BUILT_IN_NUMBERS
    taken = set(_number_format_ids(root))
    unused = (number for number in itertools.count(_FIRST_CUSTOM_NUMBER) if number not in taken)
    for look in Look:
        if (code := look.value.number) not in identifiers:
            identifiers[code] = next(unused)
            section.added.append(f'<numFmt numFmtId="{identifiers[code]}" formatCode="{code}"/>')
    return identifiers


def _number_format_ids(element: Element) -> Iterator[int]:
    """Conditional formats define numbers of their own, so look everywhere."""
    if (own := element.attributes.get("numFmtId", "")).isdecimal():
        yield int(own)
    for child in element.children:
        yield from _number_format_ids(child)


def _meaning(element: Element) -> object:
    """Equal for entries that format alike, whichever order and apply flags they were saved with."""
    attributes = [item for item in element.attributes.items() if not item[0].startswith("apply")]
    return element.name, frozenset(attributes), frozenset(map(_meaning, element.children))


@cache
def _meaning_of_markup(markup: str) -> object:
    return _meaning(Document("styles", markup.encode()).root)


# The entries below are spelled as Excel saves them, so that they are found again after a save.


def _font(font: Font) -> str:
    return (
        f'<font>{"<b/>" * font.bold}{"<u/>" * font.underline}<sz val="{font.size}"/>'
        f'<color rgb="FF{font.colour}"/><name val="Calibri"/><family val="2"/></font>'
    )


def _fill(colour: str) -> str:
    return (
        f'<fill><patternFill patternType="solid"><fgColor rgb="FF{colour}"/>'
        '<bgColor indexed="64"/></patternFill></fill>'
    )


def _border(ruled: bool, namespaces: Namespaces) -> str:
    sides = "<start/><end/>" if namespaces.strict else "<left/><right/>"
    bottom = f'<bottom style="thin"><color rgb="FF{RULE}"/></bottom>' if ruled else "<bottom/>"
    return f"<border>{sides}<top/>{bottom}<diagonal/></border>"


def _alignment(form: Format) -> str:
    vertical = "" if form.vertical == "bottom" else f' vertical="{form.vertical}"'
    wrap = ' wrapText="1"' * form.wrap
    indent = ' indent="1"' * (form.horizontal == "left")
    return f'<alignment horizontal="{form.horizontal}"{vertical}{wrap}{indent}/>'
