"""Workbooks and CSV files as they are saved: formats, formulas, limits and damage."""

import json
import subprocess
import sys
import zipfile

import openpyxl
import pytest
import xlsxwriter

import mlepipe
from mlepipe import MleError, WorkbookError
from mlepipe.tables.settings import Settings
from mlepipe.tables.workbook import SUFFIXES, limits, read_tables

X = [4.1, 5.3, 2.2, 7.9]
ROWS = [["name", "x"], *zip("abcd", X, strict=True)]
SHEET = "xl/worksheets/sheet1.xml"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "book.xlsx"


def write(path, rows=ROWS, finish=lambda book, sheet: None):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet("Data")
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
        finish(book, sheet)
    return path


def edit(path, part, old, new):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    assert old in parts[part]
    parts[part] = parts[part].replace(old, new)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)


def columns(path, **options):
    return {c.name: c for table in read_tables(path, **options).tables for c in table.columns}


def test_the_labelled_columns_of_real_workbooks(shared):
    folder = shared / "workbooks"
    expected = json.loads((folder / "expected.json").read_text(encoding="utf-8"))
    readings = {name: read_tables(folder / name) for name in {e["file"] for e in expected}}
    for label in expected:
        tables = [t for t in readings[label["file"]].tables if t.sheet == label["sheet"]]
        (column,) = (c for t in tables for c in t.columns if c.range == label["range"])
        assert column.name.endswith(label["column"])
        assert (column.values.count(), column.problem) == (label["n"], "")
        assert column.values.mean() == pytest.approx(label["mean"], rel=1e-12)


def test_every_real_workbook_opens_but_the_encrypted_one(shared):
    refused = {}
    for file in (shared / "workbooks").iterdir():
        if file.suffix in SUFFIXES and file.suffix != ".tsv":
            try:
                read_tables(file)
            except WorkbookError as error:
                refused[file.name] = str(error)
    assert list(refused) == ["calamine-pass_protected.xlsx"]
    assert "encrypted" in refused["calamine-pass_protected.xlsx"]


def test_hidden_sheets_are_named_and_hidden_rows_count(path):
    def finish(book, sheet):
        sheet.set_row(2, options={"hidden": True})
        secret = book.add_worksheet("Secret")
        secret.write_column(0, 0, ["y", 1, 5, 3])
        secret.hide()

    reading = read_tables(write(path, finish=finish))
    assert [table.columns[1].values.tolist() for table in reading.tables] == [X]
    assert reading.notes == ["The hidden sheet 'Secret' was left out."]
    assert list(columns(path, sheets=["secret"])) == ["y"]
    assert not read_tables(path, ignore=["Data"]).tables
    with pytest.raises(WorkbookError, match=r"no sheet 'Dta'.*'Data'"):
        read_tables(path, sheets=["Dta"])


@pytest.mark.parametrize(
    ("cell_range", "cells", "values"),
    [("A1:B4", "B2:B4", X[:3]), ("$b$3:$b$5", "B3:B5", X[1:]), ("B:B", "B2:B5", X)],
)
def test_a_range_overrides_the_search(path, cell_range, cells, values):
    column = read_tables(write(path), settings=Settings(cell_range)).tables[0].columns[-1]
    assert (column.range, column.values.tolist()) == (cells, values)


def test_a_range_that_is_wrong_or_empty(path):
    with pytest.raises(MleError, match="not a range"):
        read_tables(write(path), settings=Settings("the left part"))
    assert "No table was found in K1:L9" in read_tables(path, settings=Settings("K1:L9")).notes[0]


def test_merged_headers_and_labels(path):
    def finish(book, sheet):
        sheet.merge_range("A1:C1", "A title")
        sheet.merge_range("A2:A3", "site")
        sheet.merge_range("B2:C2", "Size")
        sheet.merge_range("A4:A5", "North")

    rows = [[], [], [None, "long", "wide"], [None, 9, 2], [None, 7, 4], ["South", 8, 1]]
    found = columns(write(path, rows, finish))
    assert list(found) == ["site", "Size / long", "Size / wide"]
    assert found["site"].values.tolist() == ["North", "North", "South"]


def test_an_excel_table_with_a_totals_row(path):
    def finish(book, sheet):
        heads = [{"header": "name", "total_string": "Result"}, {"header": "2020"}]
        sheet.add_table("A1:B6", {"columns": heads, "total_row": True})
        sheet.write("B6", 3.3)

    (table,) = read_tables(write(path, finish=finish)).tables
    assert (table.columns[1].name, table.columns[1].values.tolist()) == ("2020", X)
    assert [row.address for row in table.left_out] == ["A6:B6"]


def test_rows_added_under_an_excel_table(path):
    heads = [{"header": "name"}, {"header": "x"}]
    write(path, finish=lambda book, sheet: sheet.add_table("A1:B3", {"columns": heads}))
    assert columns(path)["x"].values.tolist() == X


def write_with_openpyxl(path, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("save", [write, write_with_openpyxl])
def test_formulas_that_were_never_calculated(path, save):
    rows = [["x", "twice"], *([x, f"=2*A{row}"] for row, x in enumerate(X, 2)), ["=SUM(A2:A5)"]]
    found = columns(save(path, rows))
    assert "never calculated" in found["twice"].problem
    assert not found["twice"].values.count()
    assert (found["x"].values.tolist(), found["x"].problem) == (X, "")


@pytest.mark.parametrize("save", [write, write_with_openpyxl])
def test_a_sheet_of_nothing_but_such_formulas(path, save):
    assert "never calculated" in columns(save(path, [["x"], *[["=RAND()"]] * 5]))["x"].problem


def test_a_formula_without_a_value_in_a_file_that_asks_for_no_calculation(path):
    write_with_openpyxl(path, [["x"], [1.5], ["=A2*2"], [2.5], [7]])
    edit(path, "xl/workbook.xml", b'fullCalcOnLoad="1"', b"")
    assert "never calculated" in columns(path)["x"].problem


def test_formulas_with_their_values(path):
    def finish(book, sheet):
        for row, value in enumerate([0, 2.5, 7, 1], 1):
            sheet.write_formula(row, 1, "=A1", None, value)
        sheet.write_formula(5, 1, "=1/0", None, "#DIV/0!")
        sheet.write(5, 0, "e")

    column = columns(write(path, finish=finish))["x"]
    assert (column.values.dropna().tolist(), column.problem) == ([0, 2.5, 7, 1], "")
    assert [(cell.address, cell.content) for cell in column.left_out] == [("B6", "#DIV/0!")]


@pytest.mark.parametrize("place", [b"</sheetData>", b'<row r="3"'])
def test_a_far_off_cell_is_refused_whatever_the_sheet_declares(path, place):
    stray = b'<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>'
    edit(write(path), SHEET, place, stray + place)
    with pytest.raises(WorkbookError, match="row 1,048,576 and column XFD"):
        read_tables(path)


def test_far_off_formatting_is_no_cell(path):
    def finish(book, sheet):
        sheet.write_blank("XFD1048576", None, book.add_format({"bold": True}))

    assert columns(write(path, finish=finish))["x"].values.tolist() == X


def test_the_survey_sees_across_chunks(path, monkeypatch):
    monkeypatch.setattr(limits, "_CHUNK", 5000)
    rows = [[1, 2]] * 2000
    write(path, rows, lambda book, sheet: sheet.write("XFD900", 1))
    with pytest.raises(WorkbookError, match="column XFD"):
        read_tables(path)


def test_the_limit_on_unpacked_size(path, monkeypatch):
    write(path, [["a" * 30_000]])
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 20_000)
    with pytest.raises(WorkbookError, match="too large"):
        read_tables(path)


def write_ods(path, rows):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table")
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="Data">{rows}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return path


def test_ods_and_its_far_off_cell(tmp_path):
    cell = '<table:table-cell office:value-type="float" office:value="{}"/>'
    rows = "".join(f"<table:table-row>{cell.format(x)}</table:table-row>" for x in X)
    assert columns(write_ods(tmp_path / "a.ods", rows))["Column A"].values.tolist() == X
    rows += (
        '<table:table-row table:number-rows-repeated="1000000"><table:table-cell/>'
        '</table:table-row><table:table-row><table:table-cell table:number-columns-repeated="90"/>'
        f"{cell.format(1)}</table:table-row>"
    )
    with pytest.raises(WorkbookError, match="too large"):
        read_tables(write_ods(tmp_path / "b.ods", rows))


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda path: path.write_bytes(b""), "empty"),
        (lambda path: path.write_bytes(path.read_bytes()[:900]), "damaged"),
        (lambda path: path.write_bytes(b"just some text"), "not a workbook"),
        (lambda path: edit(path, SHEET, b"</sheetData>", b"<c r="), "damaged"),
        (lambda path: path.unlink(), "cannot be opened"),
    ],
)
def test_a_damaged_file_gets_one_line(path, damage, reason):
    damage(write(path))
    with pytest.raises(WorkbookError, match=reason) as caught:
        read_tables(path)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("x\n4,1\n5,3\n2,2\n7,9\n", "x"),
        ("Size, mm;Mass, kg\n1,5;4,1\n2,5;5,3\n3,1;2,2\n0,5;7,9\n", "Mass, kg"),
        ('n,x\na,"4,1"\nb,"5,3"\nc,"2,2"\nd,"7,9"\n', "x"),
        ("n,x\na;b,4.1\nc;d,5.3\ne;f,2.2\ng;h,7.9\n", "x"),
        ("n|x\r1|4.1\r9|5.3\r3|2.2\r4|7.9\r", "x"),
        ("n;Größe €\na;4,1\nb;5,3\nc;2,2\nd;7,9\n".encode("cp1252"), "Größe €"),
        ("город;вес\nМосква;4,1\nКазань;5,3\nОмск;2,2\nТверь;7,9\n".encode("cp1251"), "вес"),
        ("1,4.1\n7,5.3\n3,2.2\n2,7.9\n", "Column B"),
    ],
)
def test_csv_dialects(tmp_path, content, name):
    path = tmp_path / "Sizes.CSV"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    (table,) = read_tables(path).tables
    column = table.columns[-1]
    assert (table.sheet, column.name, column.values.tolist()) == ("Sizes", name, X)


def test_a_separator_inside_a_value_shifts_nothing(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("n,x\na,4.1\nb,5.3\nz,1,234.5\nc,2.2\nd,7.9\n")
    (table,) = read_tables(path).tables
    assert [column.name for column in table.columns] == ["n", "x"]
    assert table.columns[1].values.tolist() == X
    assert "more fields" in table.left_out[0].reason
    path.write_text("n,x\na,4,1\nb,5,3\nc,2,2\nd,7,9\n")
    assert "more fields" in columns(path)["x"].problem


def test_a_quote_that_is_never_closed(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text('n,x\na,4.1\n"b,5.3\nc,2.2\nd,7.9\ne,1.5\n')
    with pytest.raises(WorkbookError, match="quote on row 3 is not closed"):
        read_tables(path)


@pytest.mark.parametrize("value", [b"<v></v>", b"<v/>"])
def test_a_formula_that_gives_empty_text_was_calculated(path, value):
    write(path, [*ROWS, ["e"]], lambda book, sheet: sheet.write_formula("B6", '=""', None, "?"))
    edit(path, SHEET, b"<v>?</v>", value)
    column = columns(path)["x"]
    assert (column.values.dropna().tolist(), column.problem) == (X, "")


UNDER_A_MEMORY_CAP = """
import pathlib, resource, sys
from mlepipe.tables.workbook import read_tables
pages = int(pathlib.Path("/proc/self/statm").read_text().split()[0])
cap = pages * resource.getpagesize() + 200_000_000
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
read_tables(pathlib.Path(sys.argv[1]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is Linux's")
def test_a_sheet_within_the_limits_but_beyond_the_memory_gets_a_reason(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["K1000000"] = 1
    book.save(path := tmp_path / "far.xlsx")
    run = subprocess.run(
        [sys.executable, "-c", UNDER_A_MEMORY_CAP, path],
        capture_output=True,
        text=True,
        check=False,
    )
    assert "WorkbookError: it is too large for the memory that is free" in run.stderr


@pytest.mark.parametrize(
    ("name", "start", "dates"),
    [
        ("Hire date", 20_000, True),
        ("Sales to date", 45_300, False),
        ("Received", 45_300, True),
        ("created_at", 45_300, True),
        ("Received", 20_000, False),
        ("Amount received", 45_300, False),
    ],
)
def test_recent_day_numbers_under_the_name_of_a_moment(tmp_path, name, start, dates):
    path = tmp_path / "days.csv"
    path.write_text(
        "\n".join([f"{name},size", *(f"{start + 3 * i * i},{i % 4}.5" for i in range(9))])
    )
    for results in (mlepipe.fit_workbook(path, dry_run=True), mlepipe.scan(path).fit_all()):
        assert ("day numbers" in results["reason"].iloc[0]) == dates
