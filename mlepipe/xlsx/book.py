"""A workbook package, and the graft of one sheet into it."""

import io
import itertools
import posixpath
import re
import zipfile
from functools import cached_property
from typing import NamedTuple

from mlepipe.errors import WorkbookError
from mlepipe.xlsx.charts import chart_markup, drawing_markup
from mlepipe.xlsx.draft import SHEET_NAME, Draft, reference
from mlepipe.xlsx.letters import column_letters
from mlepipe.xlsx.markup import DECLARATION, STRICT, TRANSITIONAL, Document, Element
from mlepipe.xlsx.package import (
    CONTENT_TYPES,
    PACKAGE_NAMESPACE,
    ROOT,
    Package,
    Relationship,
)
from mlepipe.xlsx.styles import add_looks, exhausted_list
from mlepipe.xlsx.worksheet import DRAWING_ID, formulas_in, worksheet_markup

_TYPE = "application/vnd.openxmlformats-officedocument.{}+xml"
# Children of the workbook element that the schema puts after calcPr.
_AFTER_CALCULATION = (
    *("oleSize", "customWorkbookViews", "pivotCaches", "smartTagPr", "smartTagTypes"),
    *("webPublishing", "fileRecoveryPr", "webPublishObjects", "extLst"),
)
_RECALCULATE = "fullCalcOnLoad"
_MAX_SHEET_ID = 32_767  # the most that Excel takes wherever a sheet is referred to by its id
_FORMULA = re.compile(rb"<(?:[\w.-]+:)?f[\s/>]")
_CODE_NAME = re.compile(rb"""<(?:[\w.-]+:)?sheetPr\s[^>]*?codeName=["']([^"'&<]+)""")


class SheetLink(NamedTuple):
    name: str
    link: Relationship


class Book:
    def __init__(self, content: bytes) -> None:
        self.package = Package(content)
        starts = [k.target for k in self.package.relationships(ROOT) if k.kind == "officeDocument"]
        if not starts:
            raise WorkbookError("it is a zip file, but not an Excel workbook")
        self._part = starts[0]
        self._workbook: Document = self.package.document(self._part)
        sheet_list = self._workbook.root.find("sheets")
        if sheet_list is None:
            raise WorkbookError("it is not an Excel workbook: it has no list of sheets")
        self._sheet_list: Element = sheet_list
        self._namespaces = STRICT if self._workbook.root.namespace == STRICT.main else TRANSITIONAL
        self._calculation = self._workbook.root.find("calcPr")
        self._links = self.package.relationships(self._part)
        self._used_ids = {link.id for link in self._links}
        by_id = {link.id: link for link in self._links}
        self.sheets = [
            SheetLink(element.attributes.get("name", ""), by_id[identifier])
            for element in sheet_list.children
            if (identifier := element.attributes.get(f"{self._namespaces.relationships} id"))
            in by_id
        ]

    @classmethod
    def empty(cls) -> "Book":
        """A workbook that has no sheet yet."""
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, markup in _EMPTY_PARTS.items():
                archive.writestr(zipfile.ZipInfo(name), DECLARATION + markup)
        return cls(buffer.getvalue())

    @property
    def obstacle(self) -> str:
        """Why no sheet may be added, if so."""
        links = self.package.relationships(ROOT)
        if any("digital-signature" in link.element.attributes.get("Type", "") for link in links):
            return "a new sheet would break the workbook's digital signature"
        protection = self._workbook.root.find("workbookProtection")
        if protection and protection.attributes.get("lockStructure") in ("1", "true"):
            return "the workbook's structure is locked"
        if self._workbook.root.namespace != self._namespaces.main:
            return "the workbook is in a draft of the Excel format that predates the standard"
        for link in self._links:
            if link.kind == "styles" and link.target in self.package:
                if full := exhausted_list(self.package.document(link.target), self._namespaces):
                    return f"the sheet would take the workbook past Excel's limit of {full}"
                break
        return ""

    def find(self, name: str) -> SheetLink | None:
        """Sheet names are unique regardless of case."""
        return next((s for s in self.sheets if s.name.casefold() == name.casefold()), None)

    def formulas(self, sheet: SheetLink) -> dict[tuple[int, int], str]:
        """By row and column, from 0."""
        return formulas_in(self.package.read(sheet.link.target))

    def refers_to(self, name: str) -> bool:
        """Whether formulas on other sheets, or defined names, point at a sheet of this name."""
        others = [sheet.link.target for sheet in self.sheets if sheet.name != name]
        mention = f"{name}'!".encode(), f"{name}&apos;!".encode()
        parts = [part for part in (self._part, *others) if part in self.package]
        return any(self.package.holds(part, *mention) for part in parts)

    @cached_property
    def awaits_calculation(self) -> bool:
        """Whether a program that cannot calculate wrote the formulas, and left that to Excel.

        We set the same flag, when formulas refer to a sheet that we replace.
        """
        settings = self._calculation.attributes if self._calculation else {}
        flagged = settings.get(_RECALCULATE) in ("1", "true")
        return flagged and not (self.find(SHEET_NAME) and self._flag_looks_like_ours())

    def settle_calculation(self, needed: bool) -> None:
        """Have Excel recalculate on opening if `needed`, and keep `awaits_calculation` as it is."""
        if self._calculation is None:
            if needed:
                markup = f'<calcPr {_RECALCULATE}="1"/>'
                self._workbook.insert(self._workbook.root, markup, _AFTER_CALCULATION)
        elif not self.awaits_calculation:
            if needed:
                self._workbook.set(self._calculation, _RECALCULATE, 1)
        elif self._flag_looks_like_ours():
            self._workbook.set(self._calculation, _RECALCULATE, "true")

    def _flag_looks_like_ours(self) -> bool:
        """Ours is spelled 1 and stands first, where openpyxl and XlsxWriter put the calcId."""
        settings = self._calculation.attributes if self._calculation else {}
        first, results = next(iter(settings.items()), None), self.find(SHEET_NAME)
        name = results.name if results else SHEET_NAME
        return first == (_RECALCULATE, "1") and self.refers_to(name)

    def graft(self, draft: Draft) -> str:
        """Add the sheet last, or in the place of its namesake, and return its part's name.

        Defined names refer to sheets by position, so no sheet ever moves.
        """
        old, code_name = self.find(draft.name), ""
        if old:
            identifier = old.link.id
            if found := _CODE_NAME.search(self.package.read(old.link.target)):
                code_name = found[1].decode(errors="replace")
            self._remove_parts(old)
        else:
            identifier = self._list_sheet(draft.name)
        styles = add_looks(self._styles(), self._namespaces)
        markup = worksheet_markup(draft, styles, self._namespaces, code_name)
        part = self._add(self._part, identifier, "worksheet", "worksheets/sheet{}.xml", markup)
        if draft.charts:
            markup = drawing_markup(draft, self._namespaces)
            drawing = self._add(part, DRAWING_ID, "drawing", "drawings/drawing{}.xml", markup)
            for number, chart in enumerate(draft.charts, 1):
                markup = chart_markup(chart, draft.name, self._namespaces)
                self._add(drawing, f"rId{number}", "chart", "charts/chart{}.xml", markup)
        return part

    def open_on_next(self, draft: Draft) -> None:
        """Of a workbook of our own: show and print the sheet that is about to be added."""
        views, place = self._workbook.root.find("bookViews"), len(self.sheets)
        assert views is not None
        self._workbook.set(views.children[0], "activeTab", place)
        area = reference(
            draft.name, f"$A$1:${column_letters(len(draft.widths) - 1)}${len(draft.rows)}"
        )
        name = f'<definedName name="_xlnm.Print_Area" localSheetId="{place}">{area}</definedName>'
        self._workbook.append(self._workbook.root, f"<definedNames>{name}</definedNames>")

    def _remove_parts(self, sheet: SheetLink) -> None:
        # Excel repairs a file whose calculation chain lists cells that lost their formulas,
        # and makes a missing chain anew.
        if _FORMULA.search(self.package.read(sheet.link.target)):
            for link in self._links:
                if link.kind == "calcChain":
                    self.package.unrelate(self._part, link)
        self.package.unrelate(self._part, sheet.link)

    def _list_sheet(self, name: str) -> str:
        numbers = [sheet.attributes.get("sheetId", "") for sheet in self._sheet_list.children]
        taken = {int(number) for number in numbers if number.isdecimal()}
        sheet_id = max(taken, default=0) + 1
        if sheet_id > _MAX_SHEET_ID:
            sheet_id = next(number for number in itertools.count(1) if number not in taken)
        identifier = self._unused_id()
        self._workbook.append(
            self._sheet_list,
            f'<sheet xmlns:r="{self._namespaces.relationships}" name="{name}" '
            f'sheetId="{sheet_id}" r:id="{identifier}"/>',
        )
        # Our frozen header belongs to a sheet view, which must name a workbook view.
        if not self._workbook.root.find("bookViews"):
            views = "<bookViews><workbookView/></bookViews>"
            self._workbook.insert(self._workbook.root, views, ("sheets",))
        return identifier

    def _styles(self) -> Document:
        for link in self._links:
            if link.kind == "styles":
                if link.target in self.package:
                    return self.package.document(link.target)
                self.package.unrelate(self._part, link)
        markup = f'{DECLARATION}<styleSheet xmlns="{self._namespaces.main}"/>'
        # Some readers look for this part by its usual name only.
        taken = posixpath.join(posixpath.dirname(self._part), "styles.xml") in self.package
        pattern = "styles{}.xml" if taken else "styles.xml"
        part = self._add(self._part, self._unused_id(), "styles", pattern, markup)
        return self.package.document(part)

    def _add(self, owner: str, identifier: str, kind: str, pattern: str, markup: str) -> str:
        part = self.package.unused_name(posixpath.join(posixpath.dirname(self._part), pattern))
        family = {"drawing": "", "chart": "drawingml."}.get(kind, "spreadsheetml.")
        self.package.add(part, _TYPE.format(family + kind), markup)
        self.package.relate(owner, identifier, f"{self._namespaces.relationships}/{kind}", part)
        return part

    def _unused_id(self) -> str:
        identifiers = (f"rId{number}" for number in itertools.count(len(self._used_ids) + 1))
        identifier = next(name for name in identifiers if name not in self._used_ids)
        self._used_ids.add(identifier)
        return identifier


_EMPTY_PARTS = {
    CONTENT_TYPES: f'<Types xmlns="{PACKAGE_NAMESPACE}/content-types">'
    '<Default Extension="rels" '
    'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
    '<Default Extension="xml" ContentType="application/xml"/>'
    '<Override PartName="/xl/workbook.xml" '
    f'ContentType="{_TYPE.format("spreadsheetml.sheet.main")}"/></Types>',
    "_rels/.rels": f'<Relationships xmlns="{PACKAGE_NAMESPACE}/relationships">'
    f'<Relationship Id="rId1" Type="{TRANSITIONAL.relationships}/officeDocument" '
    'Target="xl/workbook.xml"/></Relationships>',
    "xl/workbook.xml": f'<workbook xmlns="{TRANSITIONAL.main}"><sheets/></workbook>',
}
