"""Standard errors, page footers and parts of a row are not observations."""

import pytest

from tests.tables.sheets import numbers_of, tables_of

BODY = "a|41.2 // b|53.7 // c|22.4 // d|79.1"
X = [41.2, 53.7, 22.4, 79.1]

WITH_ASIDES = {
    "standard errors": "term|x // a|41.2 // |(1.3) // b|53.7 // |(0.8) // c|22.4 // d|79.1",
    "t values": (
        "term|x // a|41.2 // |(2.31) // b|53.7 // |(-0.8) // c|22.4 // |(4.1) // d|79.1 // |(1.9)"
    ),
    "named errors": "term|x // a|41.2 // s.e.|(3) // b|53.7 // s.e.|(2) // c|22.4 // d|79.1",
    "footer": f"name|x // {BODY} // Page|1",
    "footer apart": f"name|x // {BODY} // // Page|7",
    "footers": "name|x // a|41.2 // b|53.7 // Page|1 // c|22.4 // d|79.1 // Page|2",
    "part": "name|x // a|41.2 // of which: e|12 // b|53.7 // c|22.4 // d|79.1",
    "all parts": (
        "name|x // a|41.2 // of which e|30.1 // of which f|11.1 // b|53.7 // c|22.4 // d|79.1"
    ),
}


@pytest.mark.parametrize("sheet", WITH_ASIDES)
def test_asides_are_left_out_and_listed(sheet):
    assert [numbers for _, _, numbers in numbers_of(WITH_ASIDES[sheet])] == [X]
    assert tables_of(WITH_ASIDES[sheet])[0].left_out


@pytest.mark.parametrize(
    ("rows", "numbers"),
    [
        ("Sales|90.5 // Rent|(7.5) // Fees|31.5 // Tax|(2.5)", [90.5, -7.5, 31.5, -2.5]),
        ("a|90.5 // |(7.5) // b|31.5 // |(2.5) // c|(4.5)", [90.5, -7.5, 31.5, -2.5, -4.5]),
        ("a|$90.50 // |($7.50) // b|$31.50 // |($2.50)", [90.5, -7.5, 31.5, -2.5]),
        ("Plant|41 // Page|1 // Jones|22 // Bonham|79", [41, 1, 22, 79]),
        ("Plant|41 // Jones|22 // Bonham|79 // Page|53", [41, 22, 79, 53]),
    ],
)
def test_losses_and_surnames_are_kept(rows, numbers):
    assert numbers_of(f"name|x // {rows}")[0][2] == numbers


def test_negatives_that_may_be_standard_errors_withhold_the_fit():
    (table,) = tables_of("term|x // a|41.2 // |-1.3 // b|53.7 // |-0.8 // c|22.4 // |-2.6")
    assert table.columns[1].problem.startswith("rows 3, 5, 7 may be standard errors")
