"""Independent checks of a written workbook, with lxml and LibreOffice."""

import io
import os
import posixpath
import re
import shutil
import subprocess
import zipfile
from functools import cache
from pathlib import Path

import pytest
from lxml import etree
from python_calamine import CalamineWorkbook

SHEET = "MLE results"
MAY_CHANGE = re.compile(
    r"\[content_types\]\.xml|xl/(workbook\.xml|styles\.xml|_rels/workbook\.xml\.rels)"
)

needs_libreoffice = pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
_BESIDE_CHECKOUT = Path(__file__).resolve().parents[3] / "shared/reference/ooxml-schemas"
SCHEMAS = Path(os.environ.get("OOXML_SCHEMAS") or _BESIDE_CHECKOUT)
needs_schemas = pytest.mark.skipif(not SCHEMAS.is_dir(), reason=f"no ECMA-376 schemas in {SCHEMAS}")


def parts(workbook):
    source = io.BytesIO(workbook) if isinstance(workbook, bytes) else workbook
    with zipfile.ZipFile(source) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/")]
        found = {name.replace("\\", "/").lower(): archive.read(name) for name in names}
    assert len(found) == len(names), "an entry stands twice"
    return found


def rewritten(workbook, changes):
    """The workbook with parts replaced by bytes, edited by a function, or removed by None."""
    with zipfile.ZipFile(io.BytesIO(workbook)) as archive:
        contents = {name: archive.read(name) for name in archive.namelist()}
    for name, change in changes.items():
        contents[name] = change(contents[name]) if callable(change) else change
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in contents.items():
            if content is not None:
                archive.writestr(name, content)
    return buffer.getvalue()


def rows(workbook, sheet=SHEET):
    source = io.BytesIO(workbook if isinstance(workbook, bytes) else workbook.read_bytes())
    book = CalamineWorkbook.from_filelike(source)
    return book.get_sheet_by_name(sheet, load_merged_cells=False).to_python(skip_empty_area=False)


def text_of(workbook, sheet=SHEET):
    return "\n".join(str(value) for row in rows(workbook, sheet) for value in row if value != "")


def count_formats(workbook):
    styles = etree.fromstring(parts(workbook)["xl/styles.xml"])
    return [len(styles.find(f"{{*}}{name}")) for name in ("fonts", "fills", "borders", "cellXfs")]


def faults(workbook):
    """What in the package's structure would make Excel offer a repair."""
    found, problems = parts(workbook), []
    types = etree.fromstring(found["[content_types].xml"])
    overrides = [entry.get("PartName")[1:].lower() for entry in types.iter("{*}Override")]
    defaults = {entry.get("Extension").lower() for entry in types.iter("{*}Default")}
    problems += [f"type twice: {name}" for name in overrides if overrides.count(name) > 1]
    problems += [f"type of nothing: {name}" for name in overrides if name not in found]
    targets = {"[content_types].xml"}
    for name in found.keys() - targets:
        ours = re.search(r"(sheet|drawing|chart|styles)\d*\.xml$", name)
        if name not in overrides and (ours or name.rpartition(".")[2] not in defaults):
            problems.append(f"no type: {name}")
        if name.endswith(".rels"):
            links = list(etree.fromstring(found[name]))
            if len({link.get("Id") for link in links}) < len(links):
                problems.append(f"id twice: {name}")
            folder = "/" + posixpath.dirname(posixpath.dirname(name))
            paths = [k.get("Target") for k in links if k.get("TargetMode") != "External"]
            targets |= {posixpath.normpath(posixpath.join(folder, p))[1:].lower() for p in paths}
            targets.add(name)
    problems += [f"dangling: {name}" for name in targets - found.keys()]
    problems += [f"orphan: {name}" for name in found.keys() - targets]
    sheets = list(etree.fromstring(found["xl/workbook.xml"]).find("{*}sheets"))
    for attribute in ("name", "sheetId"):
        if len({sheet.get(attribute).lower() for sheet in sheets}) < len(sheets):
            problems.append(f"{attribute} twice")
    if "xl/styles.xml" in found:
        problems += _style_faults(etree.fromstring(found["xl/styles.xml"]))
    return set(problems)


def _style_faults(styles):
    sections = {etree.QName(section).localname: section for section in styles}
    for name in ("numFmts", "fonts", "fills", "borders", "cellXfs"):
        if name in sections and int(sections[name].get("count", -1)) != len(sections[name]):
            yield f"count of {name}"
    numbers = [entry.get("numFmtId") for entry in sections.get("numFmts", [])]
    if len(set(numbers)) < len(numbers):
        yield "number format twice"
    for xf in sections.get("cellXfs", []):
        for attribute in ("font", "fill", "border"):
            if int(xf.get(f"{attribute}Id", 0)) >= len(sections[f"{attribute}s"]):
                yield f"{attribute} out of range"


def assert_intact(before, after):
    """Every part is kept, and the few that change only gain elements."""
    old, new = parts(before), parts(after)
    for name, content in old.items():
        if new[name] != content:
            assert MAY_CHANGE.fullmatch(name), name
            remaining = iter(_elements(new[name]))
            assert all(element in remaining for element in _elements(content)), name
    assert faults(after) <= faults(before)


def _elements(content):
    return [
        (element.tag, {k: v for k, v in element.attrib.items() if k != "count"}, element.text)
        for element in etree.fromstring(content).iter("{*}*")
    ]


def schema_errors(workbook, names):
    errors = set()
    for name, content in parts(workbook).items():
        if name in names:
            root = etree.fromstring(content)
            schema = _schema(etree.QName(root).namespace)
            schema.validate(root)
            errors |= {(name, error.message) for error in schema.error_log}
    return errors


@cache
def _schema(namespace):
    declaration = f'targetNamespace="{namespace}"'.encode()
    files = sorted(SCHEMAS.rglob("*.xsd"))
    return etree.XMLSchema(file=str(next(f for f in files if declaration in f.read_bytes())))


def libreoffice(files, folder, to="xlsx"):
    """The files as LibreOffice saves them into the folder, formulas calculated."""
    profile = (folder.parent / "libreoffice-profile").as_uri()
    command = ["soffice", f"-env:UserInstallation={profile}", "--headless", "--convert-to", to]
    subprocess.run([*command, "--outdir", folder, *files], check=True, capture_output=True)
    return [folder / f"{file.stem}.{to}" for file in files]
