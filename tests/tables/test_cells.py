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
    "odd", ["-", "..", "n/a", "NA", "~5", "12 kg", "oops", "#DIV/0!", "inf", "1e999", "12²", True]
)
def test_what_is_not_a_number_is_listed_by_address(odd):
    column = column_of(4.1, odd, 5.3, 2.2)
    assert column.values.dropna().tolist() == [4.1, 5.3, 2.2]
    assert [(c.address, c.content.lower()) for c in column.left_out] == [("B3", str(odd).lower())]


def test_a_number_with_text_attached_warns_of_bias():
    assert "'~5'" in column_of(4.1, "~5", 5.3, 2.2).notes[0]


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


def test_dates_that_lost_their_format_are_not_fitted():
    (table,) = tables_of("Hire date|Sales to date // 45310|45310 // 45002|45002 // 44870|44870")
    assert [bool(column.problem) for column in table.columns] == [True, False]
