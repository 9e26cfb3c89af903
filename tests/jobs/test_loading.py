"""What must be known of a workbook beside its values: merges, and what was calculated."""

import io
import re
import zipfile
from pathlib import Path

import openpyxl
import pytest

from mlepipe.tables.workbook.sheets import Workbook
from tests.jobs.conftest import fit, records, refused
from tests.xlsx.inspection import SHEET, libreoffice, needs_libreoffice, parts, rewritten
from tests.xlsx.made import user_book

DATA, WORKBOOK = "xl/worksheets/sheet1.xml", "xl/workbook.xml"


def replace_in(path, part, old, new):
    assert re.search(old, parts(path)[part])
    path.write_bytes(rewritten(path.read_bytes(), {part: lambda c: re.sub(old, new, c)}))


def merges(path, sheet="Data"):
    return sorted(Workbook(path).load(sheet).grid.merges.tolist())


DECLARED = ["A0:B31", "", "A1:", "1:31", "A:B", "$A$1:$B$31", "B31:A1", "A1", "A1:XFD1048576"]
ODDITIES = [
    *((b'"A1:B31"', f'"{cells}"'.encode()) for cells in DECLARED),
    (b' ref="A1:B31"/>', b"></dimension>"),
    (b"<sheetData>", b'<sheetData><row r="0"/>'),
]


@pytest.mark.parametrize(("old", "new"), ODDITIES)
def test_what_a_sheet_declares_of_its_size_does_not_matter(book, old, new):
    expected = records(book, "--dry-run")
    replace_in(book, DATA, old, new)
    before = parts(book)[DATA]
    assert records(book, "--in-place") == expected
    assert parts(book)[DATA] == before


def test_odd_merges_are_read_or_passed_over(book):
    cells = [b"A0:B0", b"", b"D:E", b"$D$4:$E$5", b"E9:D7"]
    listed = b"".join(b'<mergeCell ref="%b"/>' % one for one in cells)
    replace_in(book, DATA, b"</sheetData>", b"</sheetData><mergeCells>%b</mergeCells>" % listed)
    assert merges(book) == [[3, 3, 5, 5], [6, 3, 9, 5]]


def test_a_cell_without_a_place_is_still_damage(book):
    replace_in(book, DATA, b'r="A2"', b'r="A0"')
    assert "damaged" in refused(book)


@needs_libreoffice
def test_merged_labels_in_ods_are_those_of_xlsx(folder):
    workbook = openpyxl.Workbook()
    sheet = workbook.create_sheet("Data")
    sheet["C4"], sheet["D4"] = "site", "level"
    for row in range(5, 65):
        sheet.cell(row, 4, 10 + row * 37 % 23 / 7)
    for top, label in zip((5, 25, 45), ("north", "south", "west"), strict=True):
        sheet.cell(top, 3, label)
        sheet.merge_cells(f"C{top}:C{top + 19}")
    workbook.active.merge_cells("B2:D3")
    workbook.save("sites.xlsx")
    [saved] = libreoffice([Path("sites.xlsx")], folder / "saved", "ods")
    assert merges(saved) == [[4, 2, 24, 3], [24, 2, 44, 3], [44, 2, 64, 3]]
    found = [(record["group"], record["n"]) for record in records(saved, "--by", "site")]
    assert found == [("north", 20), ("south", 20), ("west", 20)]


ODS = """<office:document-content xmlns:office="urn:oasis:names:tc:opendocument:xmlns:office:1.0"
xmlns:table="urn:oasis:names:tc:opendocument:xmlns:table:1.0"><office:body><office:spreadsheet>
<table:table table:name="Data">
<table:table-row table:number-rows-repeated="3"><table:table-cell/></table:table-row>
<table:table-row-group><table:table-row table:number-rows-repeated="2">
<table:table-cell table:number-columns-repeated="2" table:number-rows-spanned="1"/>
<table:table-cell table:number-columns-spanned="3" office:value-type="float" office:value="1"/>
<table:covered-table-cell table:number-columns-repeated="2"/>
<table:table-cell table:number-columns-spanned="2"/><table:covered-table-cell/>
</table:table-row></table:table-row-group>
</table:table></office:spreadsheet></office:body></office:document-content>"""


def test_repeated_rows_and_cells_in_ods_are_counted():
    with zipfile.ZipFile("made.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", ODS.replace(">\n<", "><"))
    assert merges(Path("made.ods")) == [[3, 2, 4, 5], [3, 5, 4, 7], [4, 2, 5, 5], [4, 5, 5, 7]]


def with_formulas(book, settings):
    """A column of formulas whose values are 0, and a formula that refers to the results."""

    def extra(workbook):
        sheet = workbook.get_worksheet_by_name("Data")
        sheet.write_column("C1", ["excess", *(f"=MAX(0,A{row}-99)" for row in range(2, 32))])
        workbook.add_worksheet("Mine").write_formula("A1", f"='{SHEET}'!D3", None, 30)

    book.write_bytes(user_book(extra=extra))
    replace_in(book, WORKBOOK, b"<calcPr[^>]*>", settings)


def is_uncalculated(book):
    [excess] = [r for r in records(book, "--in-place") if r["column"] == "excess"]
    return "never calculated" in excess["reason"]


def asks_for_recalculation(book):
    return re.search(b'fullCalcOnLoad="(1|true)"', parts(book)[WORKBOOK]) is not None


@pytest.mark.parametrize(
    "settings", [b"", b'<calcPr calcId="191029"/>', b'<calcPr calcId="1" fullCalcOnLoad="0"/>']
)
def test_our_own_request_to_recalculate_casts_no_doubt(book, settings):
    with_formulas(book, settings)
    assert [is_uncalculated(book) for _ in range(4)] == [False] * 4
    assert asks_for_recalculation(book)


def test_nor_does_the_request_as_release_0_2_stored_it(book):
    with_formulas(book, b'<calcPr calcId="191029"/>')
    fit(book, "--in-place")
    replace_in(book, WORKBOOK, b"<calcPr", b'<calcPr fullCalcOnLoad="1"')
    assert not is_uncalculated(book)


@pytest.mark.parametrize(
    "settings", [b'<calcPr calcId="124519" fullCalcOnLoad="1"/>', b'<calcPr fullCalcOnLoad="1"/>']
)
def test_zeros_that_stand_in_for_values_are_still_caught_after_our_runs(book, settings):
    with_formulas(book, settings)
    assert [is_uncalculated(book) for _ in range(3)] == [True] * 3
    assert asks_for_recalculation(book)


def test_so_are_formulas_that_lost_their_values_after_our_request(book):
    with_formulas(book, b"")
    assert [is_uncalculated(book) for _ in range(2)] == [False] * 2
    openpyxl.load_workbook(io.BytesIO(book.read_bytes())).save(book)
    assert [is_uncalculated(book) for _ in range(2)] == [True] * 2


@pytest.mark.parametrize("prefix", [b"", bytes(8)])
def test_oddities_do_not_hide_such_formulas(book, prefix):
    with_formulas(book, b'<calcPr calcId="124519" fullCalcOnLoad="1"/>')
    replace_in(book, DATA, b'"A1:C31"', b'"$A$0"')
    book.write_bytes(prefix + book.read_bytes())
    assert is_uncalculated(book)
