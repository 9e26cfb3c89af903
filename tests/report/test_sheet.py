import io
import math

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlepipe.report.sheet import results
from mlepipe.report.sheet.stamp import Stamp, read_stamp
from mlepipe.tables.workbook import LeftOut
from tests.xlsx.inspection import (
    SHEET,
    count_formats,
    faults,
    libreoffice,
    needs_libreoffice,
    parts,
    rows,
    text_of,
)
from tests.xlsx.made import finding, grafted, line_finding, rich_findings, user_book

PLAIN = user_book()


def stamp(table):
    return read_stamp(
        ((r, c, value) for r, row in enumerate(table) for c, value in enumerate(row)), {}
    )


def opened(workbook):
    return openpyxl.load_workbook(io.BytesIO(workbook))[SHEET]


def test_the_sheet_has_a_frozen_header_a_link_and_numeric_parameters():
    sheet = opened(grafted(PLAIN))
    assert sheet.freeze_panes == "A2"
    assert [sheet["A2"].value, sheet["A3"].value, sheet["G3"].value] == ["Column", "size", 30]
    assert sheet["I3"].hyperlink.location == "'Data'!A2:A31"
    table = [row[:7] for row in sheet.values]
    assert ("size", "normal", "mu", pytest.approx(1 / 3, rel=1e-14), 0.1, 0.1, "∞") in table
    assert ("size", "Data!A7", "size", "text", None, None, None) in table


def test_results_alone_have_no_links_to_sheets_that_are_not_there():
    assert opened(grafted(None))["I3"].hyperlink is None


def test_the_users_text_stays_text():
    workbook = grafted(PLAIN, rich_findings())
    assert {cell.data_type for row in opened(workbook).rows for cell in row} == {"s", "n"}
    names = [row[0] for row in rows(workbook)[2:6]]
    assert names == ["=1+1", "a\\x00b\\x1b[31m", "<&\"'>", "_x0041_"]


def test_text_is_cut_to_what_a_cell_holds():
    name = rows(grafted(PLAIN, [finding("😀" * 40_000)]))[2][0]
    assert name.startswith("😀😀")
    assert len(name.encode("utf-16-le")) // 2 <= 32_767


def test_charts_draw_from_cells_that_hold_their_figures():
    sheet = opened(grafted(PLAIN, [finding(), line_finding()]))

    def drawn(source):
        return [row[0].value for row in sheet[source.numRef.f.partition("!")[2]]]

    scatter, histogram = sheet._charts
    assert [drawn(chart.series[0].val) for chart in histogram._charts] == [[10, 20], [11.5, 18.5]]
    points, line = scatter.series
    assert (drawn(points.xVal), drawn(points.yVal)) == ([0, 1, 2], [1, 3.5, 5])
    assert (drawn(line.xVal), drawn(line.yVal)) == ([0, 2], [1, 5])


def test_an_empty_result_says_so():
    assert "Nothing to fit: no table of data was found." in text_of(grafted(PLAIN, []))


def test_every_limit_that_is_reached_is_stated(monkeypatch):
    monkeypatch.setattr(results, "MAX_RESULTS", 35)
    findings = [finding(f"column {number}") for number in range(40)]
    findings[0].left_out = [LeftOut(f"A{row}", "x", "text") for row in range(1, 151)]
    findings[1].report.params = dict.fromkeys(map(str, range(120)), 0.5)
    workbook = grafted(None, findings)
    text = text_of(workbook)
    assert "Only the first 35 of 40 results" in text
    assert "Only 30 of 35 results are drawn" in text
    assert "Only the first 100 of 150 are listed" in text
    assert "Only the first 100 of 120 are listed" in text
    assert sum(name.startswith("xl/charts/") for name in parts(workbook)) == 30


@given(st.text(st.characters(), max_size=20), st.floats())
def test_any_name_and_number_are_read_back_as_unedited(name, value):
    assert stamp(rows(grafted(None, [finding(name, value)]))) == Stamp(2, 1, intact=True)


def test_a_changed_added_or_moved_value_is_an_edit():
    def edited(row, column, value):
        table = rows(grafted(None))
        table[row][column] = value
        return not stamp(table).intact

    assert edited(2, 6, math.nextafter(30, 31)) is False
    assert edited(2, 6, 30.000001)
    assert edited(2, 6, "30")
    assert edited(3, 5, "my note")
    assert not stamp([[], *rows(grafted(None))]).intact


def test_a_sheet_of_format_1_is_recognised_for_good():
    written = "Written by mlepipe. Sheet format 1, charts 2, check 3d969a5b882d."
    assert stamp([["size", 0.63], ["", "a  b"], [written]]) == Stamp(1, 2, intact=True)


@needs_libreoffice
def test_saves_by_libreoffice_are_no_edits_and_pile_nothing_up(tmp_path):
    path, counts = tmp_path / "book.xlsx", []
    workbook = grafted(PLAIN, rich_findings())
    for _ in range(3):
        path.write_bytes(workbook)
        [saved] = libreoffice([path], tmp_path / "saved")
        assert stamp(rows(saved)) == Stamp(2, 10, intact=True)
        workbook = grafted(saved.read_bytes(), rich_findings())
        assert faults(workbook) <= faults(saved)
        counts.append((count_formats(workbook), len(parts(workbook))))
    assert counts[1] == counts[2]
