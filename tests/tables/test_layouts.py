"""Finding tables among titles, notes and each other."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.tables.sheets import numbers_of, rows_of, tables_of

BODY = "a|4.1 // b|5.3 // c|2.2 // d|7.9"
X = [4.1, 5.3, 2.2, 7.9]
WIDE = "a|4.1|11 // b|5.3|17 // c|2.2|12 // d|7.9|15"
Y = [11, 17, 12, 15]
ONE = "4.1 // 5.3 // 2.2 // 7.9"

LAYOUTS = {
    "title": (f"Weights // // name|x // {BODY}", [("x", "B4:B7", X)]),
    "title that touches": (f"Weights // name|x // {BODY}", [("x", "B3:B6", X)]),
    "title over one column": (f"Weights // x // {ONE}", [("x", "A3:A6", X)]),
    "dated title": (f"Report|2024-03-01 // name|x // {BODY}", [("x", "B3:B6", X)]),
    "year in the title": (f"Report|2024 // // name|x // {BODY}", [("x", "B4:B7", X)]),
    "settings": (f"Runs|3 // Heat|25 // Load|7 // // name|x // {BODY}", [("x", "B6:B9", X)]),
    "titled settings": (
        f"Operator:|AB // Runs|3 // Heat|25 // Load|7 // // name|x|y // {WIDE}",
        [("x", "B7:B10", X), ("y", "C7:C10", Y)],
    ),
    "settings that touch": (
        f"Runs|3 // Heat|25 // name|x|y // {WIDE}",
        [("x", "B4:B7", X), ("y", "C4:C7", Y)],
    ),
    "settings that touch two columns": (f"Runs|3 // name|x // {BODY}", [("x", "B3:B6", X)]),
    "settings over one column": (f"Runs|3 // Heat|25 // // x // {ONE}", [("x", "A5:A8", X)]),
    "settings below": (f"name|x // {BODY} // // Tax rate:|0.2", [("x", "B2:B5", X)]),
    "notes": (f"name|x // {BODY} // Source: survey // * estimate", [("x", "B2:B5", X)]),
    "dated note": (f"name|x // {BODY} // Printed|2024-03-01", [("x", "B2:B5", X)]),
    "numbered footnote": (
        "x|y // 4.1|11 // 5.3|17 // 2.2|12 // 7.9|15 // // 1|Measured twice by mistake",
        [("x", "A2:A5", X), ("y", "B2:B5", Y)],
    ),
    "note beside": (
        "name|x // a|4.1||check this // b|5.3 // c|2.2 // d|7.9",
        [("x", "B2:B5", X)],
    ),
    "statistics beside": (
        "name|x||Mean|4.875 // a|4.1||Max|7.9 // b|5.3 // c|2.2 // d|7.9",
        [("x", "B2:B5", X)],
    ),
    "statistics that touch": (
        "name|x // a|4.1|Mean|4.875 // b|5.3|Max|7.9 // c|2.2 // d|7.9",
        [("x", "B2:B5", X), ("Column D", "D2:D5", [4.875, 7.9])],
    ),
    "stray number far below": (f"x // {ONE}" + " //" * 30 + " 99", [("x", "A2:A5", X)]),
    "no header": (BODY, [("Column B", "B1:B4", X)]),
    "no header, one column": (ONE, [("Column A", "A1:A4", X)]),
    "no header under a title": (f"Weights // // {BODY}", [("Column B", "B3:B6", X)]),
    "blank under the header": (f"name|x // // {BODY}", [("x", "B3:B6", X)]),
    "blank rows": ("name|x // a|4.1 // // b|5.3 // c|2.2 // // // d|7.9", [("x", "B2:B8", X)]),
    "spacer column": (
        "name||x // a||4.1 // b||5.3 // c||2.2 // d||7.9 // Total||19.5",
        [("x", "C2:C5", X)],
    ),
    "units": (
        f"name|x|y // |kg|cm // {WIDE}",
        [("x / kg", "B3:B6", X), ("y / cm", "C3:C6", Y)],
    ),
    "units of one column": (f"x // (kg) // {ONE}", [("x / (kg)", "A3:A6", X)]),
    "units of some columns": (
        f"name|x|y // ||mm // {WIDE}",
        [("x", "B3:B6", X), ("y / mm", "C3:C6", Y)],
    ),
    "groups": (
        "|Before||After // name|x|y|x|y // a|1|9|3|8 // b|7|2|5|4 // c|4|4|1|6",
        [
            ("Before / x", "B3:B5", [1, 7, 4]),
            ("Before / y", "C3:C5", [9, 2, 4]),
            ("After / x", "D3:D5", [3, 5, 1]),
            ("After / y", "E3:E5", [8, 4, 6]),
        ],
    ),
    "years across": (f"name|2019|2020 // {WIDE}", [("2019", "B2:B5", X), ("2020", "C2:C5", Y)]),
    "years under a title": (
        f"Sales // |Year|Year // name|2019|2020 // {WIDE}",
        [("Year / 2019", "B4:B7", X), ("Year / 2020", "C4:C7", Y)],
    ),
    "one year": (f"name|2019 // {BODY}", [("2019", "B2:B5", X)]),
    "dates across": (
        f"name|2024-01-01|2024-02-01 // {WIDE}",
        [("2024-01-01", "B2:B5", X), ("2024-02-01", "C2:C5", Y)],
    ),
    "a plate": (f"|1|2 // {WIDE}", [("1", "B2:B5", X), ("2", "C2:C5", Y)]),
    "values that look like years": (
        "x|y // 1950|2010 // 1700|2400 // 2300|900",
        [("x", "A2:A4", [1950, 1700, 2300]), ("y", "B2:B4", [2010, 2400, 900])],
    ),
    "a word first": (f"name|x // z|absent // {BODY}", [("x", "B2:B6", X)]),
    "any word first": (
        f"name|x|y // z|broken| // {WIDE}",
        [("x", "B2:B6", X), ("y", "C2:C6", Y)],
    ),
    "a limit first": (f"x // <0.5 // {ONE}", [("x", "A2:A6", X)]),
    "a limit last": (f"x // {ONE} // <0.5", [("x", "A2:A6", X)]),
    "a word in the middle": ("x // 4.1 // 5.3 // oops // 2.2 // 7.9", [("x", "A2:A6", X)]),
    "words across a row": (
        "name|x|y // a|4.1|11 // b|5.3|17 // z|sick|sick // c|2.2|12 // d|7.9|15",
        [("x", "B2:B6", X), ("y", "C2:C6", Y)],
    ),
    "missing first and last": (f"name|x // y| // {BODY} // z|", [("x", "B2:B7", X)]),
    "header again": (
        "name|x // a|4.1 // b|5.3 // name|x // c|2.2 // d|7.9",
        [("x", "B2:B6", X)],
    ),
    "headings": (
        "name|x|y // North // a|4.1|11 // b|5.3|17 // // South // c|2.2|12 // d|7.9|15",
        [("x", "B3:B8", X), ("y", "C3:C8", Y)],
    ),
    "stacked": (
        f"name|x // {BODY} // // name|x // {BODY}",
        [("x", "B2:B5", X), ("x", "B8:B11", X)],
    ),
    "stacked columns": (f"x // {ONE} // // y // {ONE}", [("x", "A2:A5", X), ("y", "A8:A11", X)]),
    "stacked without a gap": (
        f"name|x|y // {WIDE} // part|mass|age // {WIDE}",
        [("x", "B2:B5", X), ("y", "C2:C5", Y), ("mass", "B7:B10", X), ("age", "C7:C10", Y)],
    ),
    "stacked years": (
        f"|2019|2020 // {WIDE} // // |2019|2020 // {WIDE}",
        [("2019", "B2:B5", X), ("2020", "C2:C5", Y), ("2019", "B8:B11", X), ("2020", "C8:C11", Y)],
    ),
    "side by side, one with a total": (
        "name|x||part|y // a|4.1||p|11 // b|5.3||q|17 // c|2.2||r|12 // Total|11.6||s|15",
        [("x", "B2:B4", X[:3]), ("y", "E2:E5", Y)],
    ),
    "side by side, unequal": (
        "x||y // 4.1||11 // 5.3||17 // 2.2||12 // 7.9",
        [("x", "A2:A5", X), ("y", "C2:C4", Y[:3])],
    ),
    "staggered": (
        "x // 4.1 // 5.3||y // 2.2||11 // 7.9||17 // ||12 // ||15",
        [("x", "A2:A5", X), ("y", "C4:C7", Y)],
    ),
    "row totals beyond a spacer": (
        "name|2019|2020||All // a|4|1||5 // b|5|9||14 // c|2|7||9 // Total|11|17||28",
        [("2019", "B2:B4", [4, 5, 2]), ("2020", "C2:C4", [1, 9, 7]), ("All", "E2:E4", [5, 14, 9])],
    ),
    "a title over two tables": (
        "Study|of|all|the|parts // // x|||y // 4.1|||11 // 5.3|||17 // 2.2|||12 // 7.9|||15",
        [("x", "A4:A7", X), ("y", "D4:D7", Y)],
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout(layout):
    sheet, expected = LAYOUTS[layout]
    assert numbers_of(sheet) == expected


@given(st.sampled_from(list(LAYOUTS)), st.integers(0, 30), st.integers(0, 30))
def test_a_table_may_start_anywhere(layout, down, right):
    sheet, expected = LAYOUTS[layout]
    rows = [[]] * down + [[None] * right + row for row in rows_of(sheet)]
    assert [numbers for _, _, numbers in numbers_of(rows)] == [e[2] for e in expected]


def test_a_table_of_words():
    (table,) = tables_of("Survey // // likes|town // yes|A // no|B // Yes |A // // Source: us")
    assert [(c.name, c.range) for c in table.columns] == [("likes", "A4:A6"), ("town", "B4:B6")]
    assert table.columns[0].values.tolist() == ["yes", "no", "yes"]


def test_one_column_of_words():
    (table,) = tables_of("Survey // // grade // None // Mild // Severe // Mild")
    assert (table.columns[0].name, table.columns[0].range) == ("grade", "A4:A7")


def test_columns_share_the_sheet_rows_of_their_observations():
    (table,) = tables_of("name||x // a||1.5 // // b||2.5 // c||7 // Total||11")
    assert [column.values.index.tolist() for column in table.columns] == [[2, 4, 5]] * 2
    assert table.range == "A1:C5"
    assert [(row.address, row.content) for row in table.left_out] == [("A6:C6", "Total | 11")]


def test_a_blank_in_a_lone_column_is_a_missing_value():
    (table,) = tables_of("x // 1.5 // // 2.5 // 7")
    assert table.columns[0].values.isna().tolist() == [False, True, False, False]


CELLS = st.sampled_from(["", "", "", "1", "2", "3", "7.5", "2020", "2021", "2024-01-01"])
WORDS = st.sampled_from(["Total", "Mean", "Max", "a", "name", "n/a", "5 kg", "1,234", "yes", "007"])


@given(st.lists(st.lists(CELLS | WORDS, min_size=1, max_size=6), min_size=1, max_size=14))
def test_no_number_is_used_twice_or_changed(cells):
    rows = rows_of(" // ".join("|".join(row) for row in cells))
    seen = set()
    for table in tables_of(rows):
        for column in table.columns:
            place = ord(column.range[0]) - ord("A")
            for row, value in column.values.dropna().items():
                assert (row, place) not in seen
                seen.add((row, place))
                if isinstance(value, float) and isinstance(rows[row - 1][place], float):
                    assert value == rows[row - 1][place]


def test_a_tall_header_is_kept_whole_where_its_ends_are_alike():
    header = "a|a|a // Real|Nominal|Real // total|total|net // bond|bond|bond // yield|yield|yield"
    names = [name for name, _, _ in numbers_of(f"{header} // 1.5|7|3 // 9|2.5|4 // 4|3|8.5")]
    assert names == [
        "a / Real / total / bond / yield",
        "a / Nominal / total / bond / yield",
        "a / Real / net / bond / yield",
    ]


def test_a_numbered_title_does_not_cut_a_header_at_its_blank_row():
    header = "2|Trips by purpose // |Leisure|Work // // month|n|n"
    names = [name for name, _, _ in numbers_of(f"{header} // Jan|71|30 // Feb|25|44 // Mar|38|85")]
    assert names == ["Leisure / n", "Work / n"]


@pytest.mark.parametrize("keys", ["(1)|(2)|(3)|(4)", "|(1)|(2)|(3)", "1|2|3|4"])
def test_a_row_that_numbers_the_columns_belongs_to_the_header(keys):
    found = numbers_of(f"name|x|y|z // {keys} // a|4.5|3|1 // b|2.2|7|9 // c|5.1|3|8")
    assert [name[0] for name, _, _ in found] == ["x", "y", "z"]
    assert found[0][1:] == ("B3:B5", [4.5, 2.2, 5.1])


def test_month_numbers_that_repeat_each_year_are_a_header():
    months = [float(month % 12 + 1) for month in range(24)]
    body = [[name, *(ord(name) * month % 37 for month in months)] for name in "abc"]
    assert numbers_of([["name", *months], *body])[0][1] == "B2:B4"


def test_a_stray_number_under_named_rows_is_left_out():
    (table,) = tables_of(f"name|x|y // {WIDE} // |0.23")
    assert table.columns[1].values.tolist() == X
    assert table.columns[1].notes == ["Not counted as observations: row 6."]
    assert [(row.address, row.content) for row in table.left_out] == [("B6", "0.23")]


def test_a_lone_number_under_unnamed_rows_counts_with_a_note():
    rows = [[1.5 + row * 7 % 11, 2.5 + row * 5 % 13] for row in range(12)]
    x, y = tables_of([["x", "y"], *rows, [None, 0.23]])[0].columns
    assert (x.notes, y.values.count()) == ([], 13)
    assert y.notes[0].startswith("Row 14 may be a stray number")


def test_a_lone_number_is_no_stray_where_other_rows_are_like_it():
    sheet = "name|x|y // a|4.1|11 // |5.3 // c|2.2|12 // d|6.5|15 // e|3.3|19 // |7.9"
    assert numbers_of(sheet)[0][2] == [4.1, 5.3, 2.2, 6.5, 3.3, 7.9]


def test_a_header_repeated_for_a_numbered_group_continues_the_table():
    sheet = "Plot 1|x|y // a|4.1|11 // b|5.3|17 // Plot 2|x|y // c|2.2|12 // d|7.9|15"
    (table,) = tables_of(sheet)
    assert table.columns[1].values.tolist() == X
    assert table.columns[1].notes[0].startswith("Row 4 repeats the header for another group")


def test_a_header_for_another_variable_opens_another_table():
    sheet = "height|n // 150|4 // 160|9 // 170|2 // weight|n // 50|3 // 60|8 // 70|1"
    assert [table.range for table in tables_of(sheet)] == ["A1:B4", "A5:B8"]


def test_stacked_tables_with_numbers_for_headers_under_captions():
    header = "size|0.01|0.1|1|10"
    sheet = (
        f"Training|Penalty // {header} // 10|4.1|3|8|2 // 20|5.3|9|1|7 // 40|2.2|4|6|3 //"
        f" // Testing|Penalty // {header} // 10|7.9|5|2|8 // 20|1.4|3|9|4 // 40|6.6|8|5|1"
    )
    found = {place: numbers for _, place, numbers in numbers_of(sheet)}
    assert (found["B3:B5"], found["B9:B11"]) == ([4.1, 5.3, 2.2], [7.9, 1.4, 6.6])


def test_a_first_row_that_happens_to_rise_is_data():
    sheet = (
        "dose|response // control|1.2|2.5|3.1|4.7 // 1|1.5|2.3|3.7|5.1 // 2|1.6|2.9|3.8|5.3"
        " // 4|2|3.9|4.1|5.5 // 8|2.2|3.1|4.9|6.5"
    )
    assert tables_of(sheet)[0].columns[1].values.tolist() == [1.2, 1.5, 1.6, 2, 2.2]


def test_lone_numbers_like_the_rest_of_their_column_count_with_a_note():
    sheet = "run|a|b // r1|1.5|2.5 // r2|1.7|2.1 // r3|1.2|2.9 // r4|1.1|2.2 // ||2.4 // ||2.6"
    column = tables_of(sheet)[0].columns[2]
    assert column.values.tolist() == [2.5, 2.1, 2.9, 2.2, 2.4, 2.6]
    assert column.notes[0].startswith("Row 6 may be a stray number")


@pytest.mark.parametrize("names", [("Vitamin A", "Vitamin C"), ("Sales 2023", "Sales 2024")])
def test_a_letter_or_a_year_in_a_header_names_another_table(names):
    sheet = "{}|mg // 1|4.1 // 2|5.3 // 3|1.9 // {}|mg // 1|22 // 2|79 // 3|45".format(*names)
    assert [table.range for table in tables_of(sheet)] == ["A1:B4", "A5:B8"]


def test_a_lone_number_far_from_its_column_is_ambiguous_under_unnamed_rows():
    rows = [[1.5 + row * 7 % 11, 2.5 + row * 5 % 13] for row in range(15)]
    x, y = tables_of([["x", "y"], *rows, [None, 870.0]])[0].columns
    assert (x.problem, y.problem[:29]) == ("", "row 17 may be a stray number ")


def test_a_few_rows_set_apart_at_the_end_count_with_a_note():
    rows = [[f"k{row}", 2.5 + row * 5 % 13] for row in range(15)]
    column = tables_of([["name", "x"], *rows, [], ["North", 7.1], ["South", 9.4]])[0].columns[1]
    assert (column.values.count(), column.notes[0][:24]) == (17, "Row 18 may be the first ")
