"""The figures are from Microsoft's "Excel specifications and limits" and from MS-OI29500."""

import re
from pathlib import Path

import pytest
from lxml import etree

import mlepipe
from mlepipe.records import Candidate
from mlepipe.report.findings import Outcome
from mlepipe.report.sheet.results import MAX_RESULTS, results_draft
from mlepipe.tables.workbook import LeftOut
from mlepipe.xlsx.book import Book
from tests.xlsx.inspection import SHEET, faults, parts, rewritten, rows, text_of
from tests.xlsx.made import finding, grafted, user_book

PLAIN = user_book()
STYLES = "xl/styles.xml"


def gappy(columns, listed):
    findings = [finding(f"c{number}") for number in range(columns)]
    for number, one in enumerate(findings, 2):
        one.range = f"A2:A{number}"
        one.left_out = [LeftOut(f"A{row}", "x", "text") for row in range(2, listed + 2)]
    return findings


def test_addresses_beyond_the_most_links_are_plain_text():
    workbook = grafted(PLAIN, gappy(700, 99))
    assert parts(workbook)["xl/worksheets/sheet2.xml"].count(b"<hyperlink ") == 65_530
    text = text_of(workbook)
    assert text.count("Data!A") == 70_000
    assert "Only the first 65,530 of 70,000 addresses are links." in text


def test_the_fullest_sheet_fits_in_the_rows():
    def height(columns):
        findings = gappy(columns, 500)
        for one in findings:
            one.report.params = dict.fromkeys(map(str, range(500)), 0.5)
            one.report.candidates = (
                [Candidate("t", "failed", "")] * 2 * len(mlepipe.list_families())
            )
            one.report.answers *= 20
        return len(results_draft(Outcome(Path("a"), findings), linked=True).rows)

    assert height(5) / 5 * MAX_RESULTS < 1_048_576


def test_a_cell_has_no_more_line_feeds_than_excel_holds():
    words = [f"w{number}" for number in range(400)]
    name = rows(grafted(PLAIN, [finding("\n".join(words))]))[2][0]
    assert (name.count("\n"), name.split()) == (253, words)


def with_entries(section, entry, total):
    """The workbook with a list of its styles filled up to this many entries."""

    def fill(content):
        styles = etree.fromstring(content)
        entries = styles.find(f"{{*}}{section}")
        more = "".join(entry.format(1000 + number) for number in range(total - len(entries)))
        entries.extend(etree.fromstring(f'<a xmlns="{styles.nsmap[None]}">{more}</a>'))
        entries.set("count", str(total))
        return etree.tostring(styles)

    return rewritten(PLAIN, {STYLES: fill})


FONT = '<font><color rgb="FF00{}"/></font>'
FILL = '<fill><patternFill><fgColor rgb="FF00{}"/></patternFill></fill>'


@pytest.mark.parametrize(
    ("section", "entry", "limit"),
    [
        ("cellXfs", '<xf numFmtId="0"/>', 65_430),
        ("fonts", FONT, 512),
        ("fills", FILL, 256),
        ("borders", '<border><top><color rgb="FF00{}"/></top></border>', 256),
        ("numFmts", '<numFmt numFmtId="{0}" formatCode="0.0 {0}"/>', 200),
    ],
)
def test_a_workbook_without_room_for_our_formats_gets_the_results_alone(
    tmp_path, section, entry, limit
):
    assert Book(with_entries(section, entry, limit - 60)).obstacle == ""
    (path := tmp_path / "book.xlsx").write_bytes(with_entries(section, entry, limit))
    [note] = mlepipe.fit_workbook(path).attrs["notes"]
    assert f"limit of {limit:,} " in note
    assert [sheet.name for sheet in Book((tmp_path / "book.mle.xlsx").read_bytes()).sheets] == [
        SHEET
    ]


def test_repeated_entries_and_limits_that_were_crossed_before_are_no_obstacle():
    assert Book(with_entries("fonts", "<font><b/></font>", 512)).obstacle == ""
    assert Book(with_entries("fills", FILL, 1000)).obstacle == ""


def test_new_identifiers_stay_within_two_bytes():
    highest = {
        "xl/workbook.xml": lambda content: content.replace(b'sheetId="1"', b'sheetId="65534"'),
        STYLES: lambda content: content.replace(b'numFmtId="164"', b'numFmtId="65535"'),
    }
    workbook = grafted(rewritten(PLAIN, highest))
    assert faults(workbook) == set()
    found = parts(workbook)
    assert max(map(int, re.findall(rb'sheetId="(\d+)', found["xl/workbook.xml"]))) == 65_534
    assert max(map(int, re.findall(rb'numFmtId="(\d+)', found[STYLES]))) == 65_535
