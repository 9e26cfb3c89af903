"""Typing the cells of a column."""

import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlepipe.tables.grid import read_texts
from mlepipe.tables.spelling import read_text
from tests.tables.sheets import column_of, tables_of


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ((" 1.5", "2 ", 3.0, "1e3", "+4", ".5"), [1.5, 2, 3, 1000, 4, 0.5]),
        (("75%", "2.5 %", 0.1), [0.75, 0.025, 0.1]),
        (("$1,200", "-$5", "($7.50)", "$ 3"), [1200, -5, -7.5, 3]),
        (("1.234,50 €", "12,5 €", "1.000 €"), [1234.5, 12.5, 1000]),
        (("1,234.5", "1,234", "12,34,567"), [1234.5, 1234, 1234567]),
        (("1 234", "12\u00a0345", "1\u202f000", "1'500"), [1234, 12345, 1000, 1500]),
        (("0,5", "1,234", "2"), [0.5, 1.234, 2]),
        (("1.234", "2.500", "3.125"), [1.234, 2.5, 3.125]),
        (("1,234", "987", "12,500", "3,010"), [1234, 987, 12500, 3010]),
        (("−3", "4-", "(5)", "１２"), [-3, -4, -5, 12]),
        (("12 kg", "7.5kg", "9 kg"), [12, 7.5, 9]),
        (("05", "1.5", "7"), [5, 1.5, 7]),
    ],
)
def test_numbers_typed_as_text(cells, expected):
    column = column_of(*cells)
    assert (column.values.tolist(), column.problem) == (expected, "")


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (("1,234", "2,500", "3,125"), "1,234 may be a decimal mark or a thousands mark"),
        (("1.234", "987", "2.500"), "1.234 may be"),
        (("1.5", "1,234", "1.2"), "1,234 may be"),
        (("75%", "80", "65"), "percent sign"),
        (("$5", "€6", "$7"), "different currencies"),
        (("12 kg", "300 g", "7 kg"), "different units"),
    ],
)
def test_an_ambiguous_column_says_so(cells, cause):
    assert cause in column_of(*cells).problem


def test_other_columns_settle_the_decimal_mark():
    (table,) = tables_of([["x", "y"], ["1,234", "0,5"], ["2,500", "7,25"], ["3,125", "1,5"]])
    assert table.columns[0].values.tolist() == [1.234, 2.5, 3.125]
    assert "ambiguous" in table.columns[0].notes[0]


@pytest.mark.parametrize(
    "odd", ["-", "..", "n/a", "NA", "12 kg", "oops", "#DIV/0!", "inf", "1e999", "12²", True]
)
def test_what_is_not_a_number_is_listed_by_address(odd):
    column = column_of(4.1, odd, 5.3, 2.2)
    assert column.values.dropna().tolist() == [4.1, 5.3, 2.2]
    assert [(c.address, c.content.lower()) for c in column.left_out] == [("B3", str(odd).lower())]


def test_an_approximate_number_counts():
    assert column_of(4.1, "~5", "≈ 5.3", 2.2).values.tolist() == [4.1, 5, 5.3, 2.2]


@pytest.mark.parametrize("others", [(), ("<0.5",)])
def test_a_number_with_text_attached_withholds_its_column(others):
    column = column_of(4.1, "12*", 5.3, 2.2, *others)
    assert "B3 (12*) is a number with text attached" in column.problem
    assert not column.as_named().problem


def test_a_column_in_brackets_is_negative_only_if_it_is_money_or_named():
    column = column_of("(0.12)", "(0.31)", "(0.08)")
    assert "standard errors" in column.problem
    assert column.as_named().values.tolist() == [-0.12, -0.31, -0.08]
    assert not column_of("($1.20)", "($3.10)", "($0.80)").problem


def test_times_with_a_point_say_nothing_of_the_decimal_mark():
    rows = [["Zeit", "Menge", "Preis"], ["9.30", "1.234", "2,5"], ["10.15", "2.500", "3,75"]]
    (table,) = tables_of([*rows, ["11.00", "7.125", "1,2"]])
    assert table.columns[1].values.tolist() == [1234, 2500, 7125]


@pytest.mark.parametrize(
    "labels",
    [
        ["NA", "EU", "APAC"],
        ["None", "Mild", "Severe"],
        ["01234", "99501", "02134"],
        ["AA", "Aa", "aa"],
        ["1st", "2nd", "3rd"],
        ["12345678901234567", "12345678901234568", "12345678901234569"],
    ],
)
def test_labels_stay_labels(labels):
    column = column_of(*labels)
    assert (column.values.dtype, column.values.tolist(), column.left_out) == (object, labels, [])


def test_yes_and_no_get_one_spelling():
    values = column_of("Yes", " NO ", "y", None, "n/a", "no").values
    assert values.tolist() == ["yes", "no", "yes", None, None, "no"]


def test_true_and_false():
    values = column_of(True, "false", None, "TRUE").values
    assert values.dtype == "boolean"
    assert values.tolist() == [True, False, pd.NA, True]


def test_dates_in_any_spelling():
    values = column_of(datetime.date(2024, 3, 1), "2024-03-02", "13/03/2024", "4 Mar 2024").values
    assert values.dt.day.tolist() == [1, 2, 13, 4]
    assert column_of(datetime.time(9, 30), "10:15", "11:00:05").values.dt.hour.sum() == 30


@given(st.lists(st.text("0123456789.,-+ e%$()\0k:/", max_size=9), min_size=1, max_size=30))
def test_reading_by_shape_equals_reading_each(texts):
    together = np.column_stack(read_texts(np.array(texts, object)))
    np.testing.assert_array_equal(together, [read_text(text) for text in texts])


@given(st.lists(st.integers(-(10**9), 10**9), min_size=3, max_size=8), st.sampled_from(",. '"))
def test_any_thousands_mark(cents, mark):
    marks = str.maketrans({",": mark, ".": "," if mark == "." else "."})
    column = column_of(*(f"{amount / 100:,.2f}".translate(marks) for amount in cents))
    assert column.values.tolist() == [amount / 100 for amount in cents]


def test_spellings_of_a_category_are_merged_and_named():
    column = column_of("North", "NORTH", "north.", "North", "South", "Ｓouth", "South")
    assert column.values.tolist() == ["North"] * 4 + ["South"] * 3
    assert "'NORTH' as 'North'" in column.notes[0]


def test_genotypes_are_not_merged():
    genotypes = ["AaBb", "aabb", "AABB", "aabb"]
    assert column_of(*genotypes).values.tolist() == genotypes


@pytest.mark.parametrize(
    ("cells", "months"),
    [
        (("1/2/2024", "1/3/2024", "13/4/2024"), [2, 3, 4]),
        (("1/2/2024", "1/3/2024", "4/13/2024"), [1, 1, 4]),
        (("1.2.2024", "1.3.2024", "1.4.2024"), [2, 3, 4]),
        (("1/11/2023", "1/12/2023", "1/1/2024"), [11, 12, 1]),
        (("11/1/2023", "12/1/2023", "1/1/2024"), [11, 12, 1]),
    ],
)
def test_the_column_shows_whether_the_day_comes_first(cells, months):
    column = column_of(*cells)
    assert (column.why_no_predictor, column.values.dt.month.tolist()) == ("", months)


def test_dates_that_a_spreadsheet_half_converted_are_in_doubt():
    cells = datetime.date(2024, 11, 3), datetime.date(2024, 12, 3), "13/03/2024"
    assert "swapped" in column_of(*cells).why_no_predictor


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (("7:30", datetime.timedelta(hours=8), "6:45"), [27_000, 28_800, 24_300]),
        (("59:10", "1:02:03", "48:00"), [3550, 3723, 2880]),
        (("20:30", "1 day, 4:35", "23:00"), [73_800, 102_900, 82_800]),
    ],
)
def test_durations_in_full_show_what_the_short_ones_mean(cells, seconds):
    assert column_of(*cells).as_named().exact_values.tolist() == seconds
