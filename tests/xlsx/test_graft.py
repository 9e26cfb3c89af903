import io
import re
import zipfile

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from mlepipe.errors import WorkbookError
from mlepipe.xlsx.book import Book
from mlepipe.xlsx.markup import STRICT, TRANSITIONAL, Document
from tests.xlsx.inspection import (
    MAY_CHANGE,
    SHEET,
    assert_intact,
    count_formats,
    faults,
    libreoffice,
    needs_libreoffice,
    needs_schemas,
    parts,
    rewritten,
    rows,
    schema_errors,
    text_of,
)
from tests.xlsx.made import finding, grafted, rich_findings, user_book

PLAIN = user_book()
WORKBOOK, STYLES, LINKS = "xl/workbook.xml", "xl/styles.xml", "xl/_rels/workbook.xml.rels"


def prefixed(content):
    return re.sub(rb"<(/?)(\w)", rb"<\1x:\2", content).replace(b"xmlns=", b"xmlns:x=")


def without(word):
    return lambda content: re.sub(rb"<[^<]*%b[^>]*/>" % word, b"", content)


def strict(content):
    for old, new in zip(TRANSITIONAL[1:], STRICT[1:], strict=True):
        content = content.replace(old.encode(), new.encode())
    return content


def backslashed():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in parts(PLAIN).items():
            entry = zipfile.ZipInfo()
            entry.filename = name.replace("/", "\\")
            archive.writestr(entry, content)
    return buffer.getvalue()


ODD = {
    "plain": PLAIN,
    "prefixes": rewritten(PLAIN, {WORKBOOK: prefixed, STYLES: prefixed}),
    "no styles": rewritten(
        PLAIN, {STYLES: None, LINKS: without(b"styles"), "[Content_Types].xml": without(b"styles")}
    ),
    "empty styles": rewritten(
        PLAIN, {STYLES: f'<styleSheet xmlns="{TRANSITIONAL.main}"/>'.encode()}
    ),
    "no views": rewritten(PLAIN, {WORKBOOK: lambda c: re.sub(rb"<bookViews.*Views>", b"", c)}),
    "absolute targets": rewritten(
        PLAIN, {LINKS: lambda c: c.replace(b'Target="', b'Target="/xl/')}
    ),
    "single quotes": rewritten(PLAIN, {STYLES: lambda c: c.replace(b'"', b"'")}),
    "byte order mark": rewritten(PLAIN, {WORKBOOK: lambda c: b"\xef\xbb\xbf" + c}),
    "strict": rewritten(
        PLAIN, dict.fromkeys(zipfile.ZipFile(io.BytesIO(PLAIN)).namelist(), strict)
    ),
    "backslashes and lower case": backslashed(),
}


def shared_books(shared):
    files = sorted((shared / "workbooks").glob("*.xls[xm]"))
    return {file.name: file.read_bytes() for file in files if zipfile.is_zipfile(file)}


def new_schema_errors(before, after):
    old, new = parts(before), parts(after)
    changed = {name for name in new if new[name] != old.get(name)}
    return schema_errors(after, changed) - schema_errors(before, changed)


@pytest.mark.parametrize("kind", ODD)
def test_the_users_parts_are_kept_and_a_rerun_changes_nothing(kind):
    once = grafted(ODD[kind])
    assert_intact(ODD[kind], once)
    assert rows(once, "Data") == rows(PLAIN, "Data")
    assert "size is near" in text_of(once)
    assert faults(grafted(once)) == faults(once)
    assert {n: c for n, c in parts(grafted(once)).items() if not MAY_CHANGE.match(n)} == {
        n: c for n, c in parts(once).items() if not MAY_CHANGE.match(n)
    }


def test_real_workbooks_stay_intact(shared):
    books = shared_books(shared)
    assert len(books) == 56
    for name, content in books.items():
        once = grafted(content)
        assert_intact(content, once)
        assert "size is near" in text_of(once), name
        twice = grafted(once)
        assert parts(twice)[STYLES] == parts(once)[STYLES], name
        assert faults(twice) <= faults(content), name


@needs_schemas
@pytest.mark.parametrize("kind", ODD)
def test_what_we_write_follows_the_schemas(kind):
    assert new_schema_errors(ODD[kind], grafted(ODD[kind], rich_findings())) == set()


@needs_schemas
def test_real_workbooks_gain_no_schema_error(shared):
    for name, content in shared_books(shared).items():
        assert new_schema_errors(content, grafted(content)) == set(), name


@needs_schemas
@pytest.mark.parametrize("findings", [[], rich_findings()])
def test_results_alone_follow_the_schemas(findings):
    alone = grafted(None, findings)
    assert schema_errors(alone, set(parts(alone))) == set()
    assert faults(alone) == set()


def test_untouched_entries_are_not_compressed_again():
    def packed(workbook):
        entries = zipfile.ZipFile(io.BytesIO(workbook)).infolist()
        return {entry.filename: (entry.compress_type, entry.compress_size) for entry in entries}

    stored = backslashed()
    kept = {n: how for n, how in packed(stored).items() if "sheet1" in n or "theme" in n}
    assert kept
    assert kept.items() <= packed(grafted(stored)).items()


def test_a_rerun_leaves_no_old_chart_and_no_new_style():
    many = grafted(PLAIN, rich_findings())
    few = grafted(many, [])
    assert faults(few) == set()
    assert [name for name in parts(few) if "charts/" in name] == ["xl/charts/chart1.xml"]
    assert parts(few)["xl/charts/chart1.xml"] == parts(PLAIN)["xl/charts/chart1.xml"]
    assert count_formats(few) == count_formats(many)


def test_a_replaced_sheet_keeps_its_place_its_names_and_its_code_name():
    def extra(book):
        book.add_worksheet("mle RESULTS").set_vba_name("Sheet7")
        book.add_worksheet("Last")
        book.define_name("Last!mine", "='mle RESULTS'!$D$9")

    before = user_book(extra=extra)
    after = grafted(before)
    assert parts(after)[WORKBOOK] == parts(before)[WORKBOOK]
    sheet = openpyxl.load_workbook(io.BytesIO(after)).worksheets[1]
    assert (sheet["A3"].value, sheet.sheet_properties.codeName) == ("size", "Sheet7")


def test_replacing_formulas_drops_the_calculation_chain():
    link = f'<Relationship Id="c" Type="{TRANSITIONAL.relationships}/calcChain" Target="c.xml"/></'
    before = rewritten(
        user_book(extra=lambda book: book.add_worksheet(SHEET).write("A1", "=1+1")),
        {
            "xl/c.xml": f'<calcChain xmlns="{TRANSITIONAL.main}"><c r="A1" i="2"/></calcChain>',
            LINKS: lambda content: content.replace(b"</", link.encode()),
        },
    )
    after = grafted(before)
    assert "xl/c.xml" not in parts(after)
    assert faults(after) == set()


def test_a_picture_that_another_sheet_shares_is_kept():
    def extra(book):
        chart = book.add_chart({"type": "line"})
        chart.add_series({"values": "=Data!$A$2:$A$5"})
        book.add_worksheet(SHEET).insert_chart("A1", chart)

    shared_chart = {
        "xl/drawings/_rels/drawing2.xml.rels": lambda c: c.replace(b"chart2", b"chart1")
    }
    before = rewritten(user_book(extra=extra), shared_chart)
    assert parts(grafted(before))["xl/charts/chart1.xml"] == parts(before)["xl/charts/chart1.xml"]


@pytest.mark.parametrize(
    "content",
    [
        b"not a zip file",
        rewritten(PLAIN, {"_rels/.rels": None}),
        rewritten(PLAIN, {STYLES: lambda c: c[:-20]}),
        rewritten(PLAIN, {STYLES: b'<!DOCTYPE a [<!ENTITY b "c">]><a/>'}),
        rewritten(PLAIN, {STYLES: lambda c: c.decode().encode("utf-16")}),
    ],
    ids=["no zip", "no workbook", "cut short", "DTD", "UTF-16"],
)
def test_a_package_that_cannot_be_edited_safely_is_refused(content):
    with pytest.raises(WorkbookError):
        grafted(content)


def test_an_empty_protection_element_is_no_lock():
    def protected(attributes):
        element = b"<workbookProtection %b/><bookViews>" % attributes
        return Book(rewritten(PLAIN, {WORKBOOK: lambda c: c.replace(b"<bookViews>", element)}))

    assert protected(b'lockStructure="false"').obstacle == ""
    assert "locked" in protected(b'lockStructure="true"').obstacle


@given(st.text(st.characters(categories=["L", "P", "S"])), st.booleans())
def test_edits_find_their_place_whatever_the_attributes_hold(text, empty):
    root = etree.Element("root")
    child = etree.SubElement(root, "list", note=f'{text}/> count="9"', count="1")
    child.text = None if empty else text
    etree.SubElement(root, "gone", note=text).text = None if empty else text
    document = Document("part", etree.tostring(root, encoding="utf-8").replace(b"&gt;", b">"))
    document.set(document.root.children[0], "count", 2)
    document.append(document.root.children[0], "<item/>")
    document.remove(document.root.children[1])
    [edited] = etree.fromstring(document.to_bytes())
    assert dict(edited.attrib) == {"note": child.get("note"), "count": "2"}
    assert [item.tag for item in edited] == ["item"]


@needs_libreoffice
def test_libreoffice_opens_odd_packages_with_our_sheet_and_charts(tmp_path):
    kinds = ["prefixes", "no styles", "strict"]
    for kind in kinds:
        (tmp_path / f"{kind}.xlsx").write_bytes(grafted(ODD[kind], [finding(), finding("b")]))
    for saved in libreoffice(sorted(tmp_path.glob("*.xlsx")), tmp_path / "saved"):
        assert "size is near" in text_of(saved)
        assert sum(bool(re.match(r"xl/charts/chart\d", name)) for name in parts(saved)) == 3
