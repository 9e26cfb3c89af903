"""A sheet on either side of each threshold, near enough that doubling or halving it shows."""

import datetime

import numpy as np
import pytest

from mlepipe.tables.workbook import read_tables
from tests.tables.sheets import column_of, numbers_of, rows_of, tables_of

X = [41.2, 53.7, 22.4, 79.1]
BODY = "a|41.2 // b|53.7 // c|22.4 // d|79.1"
WIDE = "a|4.1|11 // b|5.3|17 // c|2.2|12 // d|7.9|15"


def fate(rows, column=-1):
    """The count of a column of the first table, or "withheld"."""
    found = tables_of(rows)[0].columns[column]
    return "withheld" if found.problem else found.values.count()


def amounts(count, seed=0):
    return np.random.default_rng(seed).uniform(20, 80, count).round(1).tolist()


def named(values):
    return [[f"k{row}", value] for row, value in enumerate(values)]


@pytest.mark.parametrize(("amount", "expected"), [(53, 5), (100, "withheld"), (170, 4)])
def test_sign_doubt_and_sure(amount, expected):
    assert fate(f"firm|x // a|41 // b|22 // Total|{amount} // c|79 // d|35") == expected


@pytest.mark.parametrize(("rates", "count"), [(2, 4), (4, 5)])
def test_agreeing_share(rates, count):
    others = np.random.default_rng(1).uniform(1, 2, (5, rates)).round(2).tolist()
    sums = [412.37, 537.11, 224.59, 791.83, 1965.9]
    rows = [[name, x, *rest] for name, x, rest in zip("abcde", sums, others, strict=True)]
    assert fate([["name", *"vwxyz"[: rates + 1]], *rows], 1) == count


@pytest.mark.parametrize(("group", "count"), [([1, 2, 1, 1], 400), ([3, 2, 4, 3], 360)])
def test_least_steps(group, count):
    """After its head, a long table is searched only for sums that are large enough to tell."""
    rng = np.random.default_rng(4)
    plain = rng.integers(3, 5, (200, 2))
    groups = np.array(group)[:, None] + rng.integers(0, 2, (40, 4, 2))
    body = np.concatenate([groups, groups.sum(axis=1, keepdims=True)], axis=1).reshape(-1, 2)
    rows = np.concatenate([plain, body]).astype(float).tolist()
    assert fate([["x", "y"], *rows]) == count


@pytest.mark.parametrize(("parts", "count"), [([41, 53, 37, 29, 44], 6), ([81, 93, 77, 69, 84], 5)])
def test_rounded_steps(parts, count):
    rows = [[float(x), float(x + 2 * i)] for i, x in enumerate(parts)]
    assert fate([["x", "y"], *rows, (np.sum(rows, axis=0) + 1).tolist()]) == count


EXACT = (
    "South|1964|1130|871 // d|412|301|95 // e|761|418|333 // f|791|411|443"
    " // West|1373|1512|1118 // g|258|640|217 // h|603|355|482 // i|512|517|419"
)


@pytest.mark.parametrize(
    ("children", "count"),
    [((310, 290, 280), 9), ((290, 250, 240), 10), ((590, 210, 150), 9), ((740, 110, 100), 10)],
    ids=["12% hidden", "22% hidden", "0.69 above the largest", "0.35 above the largest"],
)
def test_hidden_share_and_parent_excess(children, count):
    rows = " // ".join(f"{n}|{x + 1}|{x - 3}|{x + 7}" for n, x in zip("abc", children, strict=True))
    assert fate(f"name|x|y|z // North|1003|991|1012 // {rows} // {EXACT}") == count


@pytest.mark.parametrize(("length", "count"), [(45, 4), (80, 5)])
def test_longest_label(length, count):
    assert fate(f"name|x // {BODY} // {'Percent change in '.ljust(length, 'x')}|3.5") == count


def countries(known, unknown):
    names = ["Chile", "Kenya", "Japan", "Ghana"][:known] + [f"Land {i}" for i in range(unknown)]
    return [[name, x] for name, x in zip(names, amounts(len(names)), strict=True)]


GROUPS = [["South Asia", 61.2], ["Euro area", 66.1], ["Low income", 55.5]]


@pytest.mark.parametrize(
    ("known", "unknown", "expected"), [(3, 12, 15), (3, 4, "withheld"), (2, 13, 18)]
)
def test_summary_share_and_known_countries(known, unknown, expected):
    assert fate([["country", "x"], *GROUPS, *countries(known, unknown)]) == expected


@pytest.mark.parametrize(("length", "count"), [(8, 9), (16, 16)])
def test_shortest_list(length, count):
    assert fate([["land", "x"], *countries(0, length), [], ["World", 50.5]]) == count


@pytest.mark.parametrize(("blanks", "count"), [(7, 5), (14, 4)])
def test_far_below(blanks, count):
    assert fate([["x"], *([x] for x in X), *[[]] * blanks, [990.5]]) == count


@pytest.mark.parametrize(("strays", "count"), [(2, 12), (5, 17)])
def test_most_strays(strays, count):
    rows = [[f"k{i}", x, x + i] for i, x in enumerate(amounts(12))]
    lone = [[None, None, 700.5 + 13 * i] for i in range(strays)]
    assert fate([["name", "x", "y"], *rows, *lone]) == count


@pytest.mark.parametrize(("lone", "count"), [(18.1, 5), (19.2, 4)])
def test_stray_room(lone, count):
    assert fate(f"name|x|y // {WIDE} // ||{lone}") == count


@pytest.mark.parametrize(("broken", "is_withheld"), [(7, False), (14, True)])
def test_broken_share(tmp_path, broken, is_withheld):
    rows = [
        f"k{i},{x}" + ",5" * (i % 7 == 3 and i < 7 * broken) for i, x in enumerate(amounts(110))
    ]
    (path := tmp_path / "a.csv").write_text("\n".join(["name,x", *rows]))
    assert bool(read_tables(path).tables[0].columns[1].problem) == is_withheld


@pytest.mark.parametrize(("length", "cells"), [(13, "B2:B6"), (24, "B2:B5")])
def test_note_length(length, cells):
    assert numbers_of(f"name|x // {BODY} // {'w' * length}")[0][1] == cells


def header_of(height):
    rows = [[f"{column} {row}" for column in ("a", "b", "c")] for row in range(height)]
    data = [[1.5, 7.0, 3.0], [9.0, 2.5, 4.0], [4.0, 3.0, 8.5]]
    return tables_of([*rows, *data])[0].columns[0].name


def test_tall_header_and_most_header_rows():
    names = [header_of(height) for height in (3, 6, 9, 15)]
    assert names == ["a 0 / a 1 / a 2", "a 0 / a 5", "a 0 / a 8", "a 3 / a 14"]


@pytest.mark.parametrize(("blanks", "tables"), [(2, 1), (5, 2)])
def test_widest_spacer(blanks, tables):
    rows = [[*row[:2], *[None] * blanks, row[2]] for row in rows_of(f"name|x|y // {WIDE}")]
    assert len(tables_of(rows)) == tables


@pytest.mark.parametrize(("length", "tables"), [(2, 1), (3, 2)])
def test_fewest_rows(length, tables):
    main, beside = [["name", "x"], *named(amounts(9))], ["y", *X[:length], *[None] * 9]
    rows = [[*row, *[None] * 4, cell] for row, cell in zip(main, beside, strict=False)]
    assert len(tables_of(rows)) == tables


def test_wide():
    """A lone label is an observation without its value only in a table of two columns."""
    narrow = tables_of("name|x // a|4.1 // North // b|5.3 // c|2.2")[0]
    wide = tables_of("name|x|y // a|4.1|11 // North // b|5.3|17 // c|2.2|12")[0]
    assert (len(narrow.columns[1].values), len(wide.columns[1].values)) == (4, 3)


@pytest.mark.parametrize(("length", "tables"), [(20, 1), (45, 2)])
def test_longest_settings(length, tables):
    main = [["id", "x", "y"], *([f"r{i}", x, x + i] for i, x in enumerate(amounts(70)))]
    beside = [*named(amounts(length, 1)), *[[None, None]] * 70]
    assert (
        len(tables_of([[*a, *[None] * 4, *b] for a, b in zip(main, beside, strict=False)]))
        == tables
    )


@pytest.mark.parametrize(("gaps", "tables"), [(2, 1), (9, 2)])
def test_aligned_share(gaps, tables):
    left = [None if 0 < i % 20 <= 2 * gaps and i % 2 else x for i, x in enumerate(amounts(21))]
    rows = [[x, None, y] for x, y in zip(left, amounts(21, 1), strict=True)]
    assert len(tables_of([["x", None, "y"], *rows])) == tables


@pytest.mark.parametrize(("short", "tables"), [(7, 1), (15, 2)])
def test_ragged_share(short, tables):
    right = [*amounts(100 - short, 1), *[None] * short]
    rows = [[x, None, y] for x, y in zip(amounts(100), right, strict=True)]
    assert len(tables_of([["x", None, "y"], *rows])) == tables


@pytest.mark.parametrize(("width", "count"), [(4, 4), (8, 3)])
def test_fewest_counted(width, count):
    counting = [float(column + 1) for column in range(width)]
    rows = [[f"x{c}" for c in range(width)], counting, *(amounts(width, seed) for seed in range(3))]
    assert fate(rows) == count


@pytest.mark.parametrize(("first", "count"), [(1700, 5), (1850, 4), (2090, 4), (2200, 5)])
def test_years(first, count):
    assert fate(f"name|{first}|{first + 1} // {WIDE.replace('|11', '|1.1')}") == count


@pytest.mark.parametrize(("dates", "kind"), [(2, "f"), (4, "M")])
def test_date_share(dates, kind):
    days = [datetime.date(2024, 1, 1 + day) for day in range(dates)]
    assert column_of(*days, *amounts(11 - dates)).values.dtype.kind == kind


@pytest.mark.parametrize(("distinct", "kind"), [(4, "O"), (8, "f")])
def test_few_distinct(distinct, kind):
    cells = [cell for x in amounts(distinct) for cell in (x, "Undetermined", "Undetermined")]
    assert column_of(*cells).values.dtype.kind == kind


@pytest.mark.parametrize(("count", "distinct"), [(35, 35), (70, 71)])
def test_most_categories(count, distinct):
    labels = [f"Town {number}" for number in range(count)]
    assert column_of(*labels, *labels, "TOWN 1").values.nunique() == distinct


@pytest.mark.parametrize(("other", "is_withheld"), [("17.5", False), ("8.5", True)])
def test_slip_ratio(other, is_withheld):
    assert bool(column_of("1.5", "1,234", other).problem) == is_withheld


@pytest.mark.parametrize(("bare", "is_withheld"), [(0.35, False), (0.75, True)])
def test_percent_ratio(bare, is_withheld):
    assert bool(column_of("5%", "2.5%", bare).problem) == is_withheld


@pytest.mark.parametrize(("count", "is_withheld"), [(70, True), (140, False)])
def test_left_out_bias(count, is_withheld):
    assert bool(column_of("12 kg", *amounts(count)).problem) == is_withheld
