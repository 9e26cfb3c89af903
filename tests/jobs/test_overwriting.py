import errno
import os
import stat
from pathlib import Path

import openpyxl
import pytest
from openpyxl.comments import Comment

from mlepipe.jobs import analysis
from tests.jobs.conftest import fit, records, refused, snapshot
from tests.xlsx.inspection import (
    SHEET,
    assert_intact,
    faults,
    libreoffice,
    needs_libreoffice,
    parts,
    rewritten,
    text_of,
)
from tests.xlsx.made import user_book

OUTPUT = Path("book.mle.xlsx")
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX links and modes")


def edit(path, change):
    workbook = openpyxl.load_workbook(path)
    change(workbook)
    workbook.save(path)


def patch(path, changes):
    path.write_bytes(rewritten(path.read_bytes(), changes))


def sheet_names(path):
    return openpyxl.load_workbook(path).sheetnames


def test_the_output_is_a_copy_with_one_more_sheet(book):
    before = book.read_bytes()
    fit(book)
    assert book.read_bytes() == before
    assert sorted(snapshot()) == ["book.mle.xlsx", "book.xlsx"]
    assert sheet_names(OUTPUT) == ["Data", SHEET]
    assert_intact(before, OUTPUT)


def test_an_untouched_output_is_replaced(book):
    fit(book)
    book.write_bytes(user_book(rows=77))
    fit(book)
    assert "A2:A78" in text_of(OUTPUT)


@pytest.mark.parametrize(
    "change",
    [
        lambda: edit(OUTPUT, lambda workbook: workbook["Data"].append([1, 1])),
        lambda: patch(OUTPUT, {"xl/worksheets/sheet1.xml": lambda c: c.replace(b">1<", b">0<")}),
        lambda: patch(OUTPUT, {"xl/worksheets/sheet2.xml": lambda c: c.replace(b"Used", b"N")}),
        lambda: patch(OUTPUT, {"xl/styles.xml": lambda c: c.replace(b"<b/>", b"<i/>")}),
        lambda: OUTPUT.write_bytes(user_book()),
        lambda: OUTPUT.write_text("my notes"),
    ],
    ids=["saved", "data", "results", "formats", "another workbook", "no workbook"],
)
def test_an_edited_or_foreign_output_needs_force(book, change):
    fit(book)
    change()
    assert "--force" in refused(book)
    fit(book, "--force")
    assert_intact(book, OUTPUT)


def test_a_book_changed_in_place_is_never_taken_for_an_output(book):
    Path("other.xlsx").write_bytes(user_book(seed=1))
    fit("other.xlsx", "--in-place")
    assert "--force" in refused(book, "-o", "other.xlsx")


def test_the_input_is_no_output_even_with_force(book):
    assert "--in-place" in refused(book, "-o", "./BOOK.xlsx", "--force", status=2)


def test_in_place_rows_and_formats_may_change_between_runs(book):
    def change(workbook):
        workbook["Data"].append([11.5, 1])
        workbook[SHEET].column_dimensions["A"].width = 50
        workbook.create_sheet("Later")

    fit(book, "--in-place")
    edit(book, change)
    assert [(r["sheet"], r["n"]) for r in records(book, "--in-place")] == [("Data", 31)] * 2
    assert sheet_names(book) == ["Data", SHEET, "Later"]
    assert list(snapshot()) == ["book.xlsx"]


@needs_libreoffice
def test_in_place_runs_again_after_libreoffice_saved_the_book(book, folder):
    fit(book, "--in-place")
    [saved] = libreoffice([book], folder / "saved")
    before = faults(saved)
    assert {record["sheet"] for record in records(saved, "--in-place")} == {"Data"}
    assert faults(saved) <= before


@pytest.mark.parametrize(
    "change",
    [
        lambda sheet: sheet.cell(3, 7, 29),
        lambda sheet: sheet.cell(3, 14, "my remark"),
        lambda sheet: sheet.cell(3, 14, "=D3*2"),
        lambda sheet: setattr(sheet["A3"], "comment", Comment("check this", "")),
        lambda sheet: sheet.add_chart(openpyxl.chart.BarChart()),
    ],
    ids=["value", "text", "formula", "comment", "chart"],
)
def test_what_the_user_put_on_our_sheet_needs_force(book, change):
    fit(book, "--in-place")
    edit(book, lambda workbook: change(workbook[SHEET]))
    assert "--force" in refused(book, "--in-place")
    before = faults(book)
    fit(book, "--in-place", "--force")
    assert faults(book) <= before
    fit(book, "--in-place")


def test_a_sheet_from_a_later_release_needs_force(book):
    fit(book, "--in-place")
    patch(book, {"xl/worksheets/sheet2.xml": lambda c: c.replace(b"format 2,", b"format 3;")})
    assert "newer mlepipe" in refused(book, "--in-place")


@pytest.mark.parametrize("where", [[], ["--in-place"]])
def test_the_users_own_sheet_of_that_name_needs_force(book, where):
    book.write_bytes(user_book(extra=lambda b: b.add_worksheet("mle results").write("A1", "mine")))
    assert "not written by mlepipe" in refused(book, *where)
    fit(book, *where, "--force")
    assert "mine" not in text_of(book if where else OUTPUT, "mle results").split()


def test_a_sheet_that_others_may_depend_on_is_never_replaced(book):
    book.write_bytes(user_book(extra=lambda b: b.add_worksheet(SHEET).add_table("A1:B5")))
    assert "rename" in refused(book, "--in-place", "--force")


def test_a_renamed_results_sheet_is_kept_and_not_fitted(book):
    fit(book, "--in-place")
    edit(book, lambda workbook: setattr(workbook[SHEET], "title", "March"))
    assert {record["sheet"] for record in records(book, "--in-place")} == {"Data"}
    assert sheet_names(book) == ["Data", "March", SHEET]


def test_formulas_that_point_at_our_sheet_survive_and_are_recalculated(book):
    fit(book, "--in-place")
    assert "refer to" not in fit(book, "--in-place").stderr
    edit(book, lambda workbook: workbook.create_sheet("Mine").cell(1, 1, f"='{SHEET}'!D3"))
    patch(book, {"xl/workbook.xml": lambda c: c.replace(b' fullCalcOnLoad="1"', b"")})
    mine = parts(book)["xl/worksheets/sheet3.xml"]
    assert "refer to the results sheet" in fit(book, "--in-place").stderr
    assert parts(book)["xl/worksheets/sheet3.xml"] == mine
    assert b'fullCalcOnLoad="1"' in parts(book)["xl/workbook.xml"]


SIGNATURE = (
    b'<Relationship Id="s" Target="_xmlsignatures/origin.sigs" Type="http://schemas.'
    b'openxmlformats.org/package/2006/relationships/digital-signature/origin"/></'
)
LOCK = b'<workbookProtection lockStructure="1"/><bookViews>'


@pytest.mark.parametrize(
    ("word", "changes"),
    [
        ("signature", {"_rels/.rels": lambda c: c.replace(b"</", SIGNATURE)}),
        ("locked", {"xl/workbook.xml": lambda c: c.replace(b"<bookViews>", LOCK)}),
    ],
)
@pytest.mark.parametrize("name", ["book.xlsx", "book.xlsm"])
def test_signed_and_locked_books_get_the_results_alone(word, changes, name):
    Path(name).write_bytes(rewritten(user_book(), changes))
    assert word in refused(name, "--in-place", "--force")
    assert word in fit(name).stderr
    assert sheet_names(OUTPUT) == [SHEET]
    fit(name)
    assert sorted(snapshot()) == ["book.mle.xlsx", name]


def test_the_suffix_of_the_output_must_suit_its_content(book):
    book.rename("book.xlsm")
    assert ".xlsm" in refused("book.xlsm", "-o", "out.xlsx")
    assert ".xlsx" in refused("book.xlsm", "-o", "out.csv", status=2)
    fit("book.xlsm")
    assert Path("book.mle.xlsm").exists()


def test_a_full_disk_leaves_the_old_file_whole(book, monkeypatch):
    def full(_descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    assert "No space left" in refused(book, "--in-place")


def test_a_save_during_the_run_is_not_overwritten(book, monkeypatch):
    read, saved = analysis.analyses, user_book(rows=99)
    monkeypatch.setattr(
        analysis, "analyses", lambda *given: book.write_bytes(saved) and read(*given)
    )
    assert "changed while" in fit(book, "--in-place", status=1).stderr
    assert snapshot() == {"book.xlsx": saved}


@posix_only
def test_links_and_modes_are_kept(book):
    book.chmod(0o600)
    Path("link.xlsx").symlink_to(book)
    fit("link.xlsx", "--in-place")
    fit(book)
    assert Path("link.xlsx").is_symlink()
    assert SHEET in sheet_names(book)
    assert [stat.S_IMODE(path.stat().st_mode) for path in (book, OUTPUT)] == [0o600] * 2


def test_a_dry_run_writes_nothing(book):
    assert refused(book, "--dry-run", "--summary", "all.csv", "-o", "new/", status=0) == ""
    assert not Path("new").exists()
    fit(book, "--in-place")
    assert {record["sheet"] for record in records(book, "--dry-run")} == {"Data"}
