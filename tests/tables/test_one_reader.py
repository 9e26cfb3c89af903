"""A file gives the same rows as a sheet, through `scan` and through the command, at any size."""

import numpy as np
import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import mlepipe
from mlepipe import DataError
from mlepipe.jobs import sizes
from mlepipe.tables.csv.file import CsvFile
from mlepipe.tables.settings import Settings
from mlepipe.tables.workbook import read_tables
from tests.tables.planting import plant

pytestmark = pytest.mark.usefixtures("small_pieces")
AMOUNTS = np.random.default_rng(11).gamma(9, 7, 3000).round(2)


def save(folder, lines, encoding="utf-8"):
    path = folder / "data.csv"
    path.write_bytes(
        ("\n".join(lines) + "\n" if isinstance(lines, list) else lines).encode(encoding)
    )
    return path


def by_command(path, column, is_large, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sizes, "SHEET_ROWS", 1 if is_large else 10**6)
        results = mlepipe.fit_workbook(path, dry_run=True, families={column: "normal"}, **options)
    return results.set_index("column").loc[column]


def assert_gives(path, column, values, **options):
    fit = mlepipe.scan(path, **options).normal(column)
    found = [(fit.n, fit.mu)]
    for is_large in (False, True):
        result = by_command(path, column, is_large, **options)
        assert result["status"] == "fitted", result["reason"]
        found.append((result["n"], result["mean"]))
    assert found == [(len(values), pytest.approx(np.mean(values), rel=1e-11))] * 3


def assert_withheld(path, column, cause, line):
    with pytest.raises(DataError, match=rf"rows? {line}\b") as caught:
        mlepipe.scan(path).normal(column)
    results = [by_command(path, column, is_large) for is_large in (False, True)]
    assert [result["status"] for result in results] == ["skipped", "failed"]
    assert all(cause in text for text in (str(caught.value), *(r["reason"] for r in results)))


@settings(max_examples=120, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 10**6), st.sampled_from([20, 100, 400, 3000, 9000]))
def test_planted_oddities_lose_no_row_and_add_none(tmp_path, seed, count):
    planted = plant(seed, count)
    path = save(tmp_path, planted.text)
    (table,) = read_tables(path).tables
    file = CsvFile(path, Settings(), threads=2)
    if "--range" in table.columns[-1].problem:  # a few short tables leave real doubt
        assert count <= 100
        with pytest.raises(DataError, match="--range"):
            file.settle(["amount"])
        return
    file.settle(["amount"])
    streamed = np.concatenate([batch["amount"] for batch in file.batches(["amount"])])
    np.testing.assert_array_equal(table.columns[-1].values, planted.amounts, planted.story)
    np.testing.assert_array_equal(streamed, planted.amounts, planted.story)
    assert len(table.left_out) == len(file.table.verdicts.left_out.rows) == planted.left_out


def items(amounts=AMOUNTS, form="item {0},{1}"):
    return [form.format(row, amount) for row, amount in enumerate(amounts)]


def with_totals(rows, amounts, size, label):
    for start in range(0, len(rows), size):
        yield from rows[start : start + size]
        yield f"{label},{amounts[start : start + size].sum():.2f}"


TOTAL, HALF = f",{AMOUNTS.sum():.2f}", f",{AMOUNTS[:1500].sum():.2f}"
BODIES = {
    "an inch mark": [*items()[:-1], f'27" monitor,{AMOUNTS[-1]}'],
    "two inch marks": [
        f'27" monitor,{x}' if row in (1000, 2000) else f"desk,{x}" for row, x in enumerate(AMOUNTS)
    ],
    "a total first": [TOTAL, *items()],
    "a total halfway": [*items()[:1500], HALF, *items()[1500:]],
    "a total before empty rows": [*items(), TOTAL, *[","] * 50],
    "a balance": [*items()[:1500], "Closing balance,4711.25", *items()[1500:]],
    "totals by another name": [*with_totals(items(), AMOUNTS, 250, "Region")],
    "a cut line": [*items(), "item 30"],
    "a long field": [f'"{"x" * 200_000}",{AMOUNTS[0]}', *items()[1:]],
    "a note at the end": [*items(), "", "term,count", "a,1", "b,7", "c,2"],
}


@pytest.mark.parametrize("body", BODIES)
def test_oddities_anywhere(tmp_path, body):
    assert_gives(save(tmp_path, ["item,amount", *BODIES[body]]), "amount", AMOUNTS)


def test_totals_of_negative_amounts(tmp_path):
    rows = with_totals(items(-AMOUNTS), -AMOUNTS, 500, "Total")
    assert_gives(save(tmp_path, ["item,amount", *rows]), "amount", -AMOUNTS)


@pytest.mark.parametrize("size", [6, 60, 600])
def test_unlabelled_totals_of_mixed_signs_in_a_lone_column(tmp_path, size):
    amounts = (AMOUNTS * 100 - 6300).round(2) + np.arange(3000) % 97 / 100
    rows = (
        row.removeprefix(",") for row in with_totals(items(amounts, "{1:.2f}"), amounts, size, "")
    )
    assert_gives(save(tmp_path, ["amount", *rows]), "amount", amounts)


def test_a_space_before_a_quote(tmp_path):
    rows = items(form="{0}, Kim, 1980, {1}")
    rows[1500] = f'7, "Lee, Jr", 1990, {AMOUNTS[1500]}'
    assert_gives(save(tmp_path, ["id, name, born, score", *rows]), "score", AMOUNTS)


@pytest.mark.parametrize(
    ("first", "later", "cause"),
    [("${}", "¥{}", "currencies"), ("{}%", "{}", "percent sign"), ("{:.3f}", None, "--decimal")],
)
def test_a_late_change_of_scale(tmp_path, first, later, cause):
    rows = [first.format(x) for x in AMOUNTS[:1000]]
    rows += [later.format(x) if later else f"{x:.3f}".replace(".", ",") for x in AMOUNTS[1000:]]
    path = save(tmp_path, ["id\tx", *items(rows, "k{0}\t{1}")])
    assert_withheld(path, "x", cause, r"[123]\d\d\d")


def test_one_coincidence_does_not_disturb_later_subtotals(tmp_path):
    counts = np.random.default_rng(2).integers(100, 900, 100)
    counts[12] = counts[10] + counts[11]
    rows = ["name,count,amount"]
    for start in range(0, 100, 5):
        rows += [f"n{i},{counts[i]},{AMOUNTS[i]}" for i in range(start, start + 5)]
        rows.append(f",{counts[start : start + 5].sum()},{AMOUNTS[start : start + 5].sum():.2f}")
    assert_gives(save(tmp_path, rows), "amount", AMOUNTS[:100])


@pytest.mark.parametrize("shape", [(12, 4, 10), (3, 150, 3), (4, 3, 300)])
def test_a_long_hierarchy(tmp_path, shape):
    people = np.random.default_rng(3).integers(200, 90_000, shape)
    rows = ["place,people"]
    for s, state in enumerate(people):
        rows.append(f"State {s},{state.sum()}")
        for c, county in enumerate(state):
            rows += [f"County {s}-{c},{county.sum()}", *items(county, "Town {0},{1}")]
    assert_gives(save(tmp_path, rows), "people", people.ravel())


@pytest.mark.parametrize("count", [30, 3000])
def test_a_trailer_is_left_out_and_listed(tmp_path, count):
    days = np.datetime64("2020-01-01") + np.arange(count)
    rows = [f"{day},{x}" for day, x in zip(days, AMOUNTS, strict=False)]
    path = save(tmp_path, ["day,x", *rows, f"TRAILER,{count}"])
    assert_gives(path, "x", AMOUNTS[:count])
    note = f"Not counted as observations: row {count + 2}."
    assert any(note in each for each in mlepipe.scan(path).normal("x").notes)
    assert any(note in each for each in mlepipe.scan(path).fit_all().loc["x", "notes"])
    assert any(note in each for each in by_command(path, "x", is_large=True)["notes"])


def test_points_in_a_semicolon_file_are_ambiguous_until_settled(tmp_path):
    path = save(tmp_path, ["name;x", *items(AMOUNTS / 10, "k{0};{1:.3f}")])
    assert_withheld(path, "x", "--decimal", 2)
    assert_gives(path, "x", AMOUNTS / 10, decimal=".")
    assert_gives(path, "x", AMOUNTS * 100, decimal=",")


def test_a_late_cell_can_prove_the_mark(tmp_path):
    path = save(tmp_path, ["name;x", *items(AMOUNTS / 10, "k{0};{1:.3f}"), "last;4.321,5"])
    assert_gives(path, "x", [*AMOUNTS * 100, 4321.5])


@pytest.mark.parametrize("form", ['a{0},"{1}"', '"{1}"'])
def test_quoted_thousands(tmp_path, form):
    rows = items(["1,000", "2,000", "7,000", "54,300", "61,700"], form)
    assert_gives(save(tmp_path, ["id,x" if "," in form else "x", *rows]), "x", [25_200] * 5)


@pytest.mark.parametrize("count", [5, 3000])
def test_western_signs_are_not_thai(tmp_path, count):
    path = save(tmp_path, ["id,amount", *items(AMOUNTS[:count], "{0},£{1:.2f}")], "cp1252")
    assert_gives(path, "amount", AMOUNTS[:count])
    path = save(tmp_path, ["id,temp °C", *items(AMOUNTS[:count])], "cp1252")
    assert_gives(path, "temp °C", AMOUNTS[:count])


def test_an_encoding_can_be_named(tmp_path):
    path = save(tmp_path, ["Stück,Größe", *items()], "cp850")
    assert_gives(path, "Größe", AMOUNTS, encoding="cp850")


def test_a_late_byte_that_is_no_utf8_names_its_line(tmp_path):
    path = save(tmp_path, ["Stück,x", *items()])
    path.write_bytes(path.read_bytes() * 3 + "Köln,4\n".encode("cp1252"))
    with pytest.raises(DataError, match=r"row 9004: this is not utf-8 text.*--encoding"):
        mlepipe.scan(path).normal("x")


@pytest.mark.parametrize("count", [6, 3000])
@pytest.mark.parametrize(
    ("header", "form"),
    [
        ('"kind" "x"', '"{0}" "a" {1}'),
        ('"kind","x"', '"r{0}","a",{1}'),
        ("kind\tx", "r{0}\ta\t{1}"),
        ("x,kind", "r{0},{1},a"),
        ('"x"', '"{0}",{1}'),
        ('"x"', '"{0}" {1}'),
    ],
)
def test_row_names_of_r(tmp_path, header, form, count):
    assert_gives(save(tmp_path, [header, *items(AMOUNTS[:count], form)]), "x", AMOUNTS[:count])


def test_a_header_with_a_caret(tmp_path):
    assert_gives(save(tmp_path, ["x^2,y", *items(AMOUNTS[:9], "{1},{0}")]), "x^2", AMOUNTS[:9])


def test_flags_of_two_spellings(tmp_path):
    book, cells = openpyxl.Workbook(), [True, False, 1, 0, 1, 1] * 5
    for cell in ["ok", *cells]:
        book.active.append([cell])
    book.save(tmp_path / "flags.xlsx")
    path = save(tmp_path, ["ok", *(str(cell).upper() for cell in cells)])
    for file in (tmp_path / "flags.xlsx", path):
        result = mlepipe.fit_workbook(file, dry_run=True).iloc[0]
        assert (result["n"], result["params"]["p"]) == (30, pytest.approx(2 / 3))
    assert mlepipe.scan(path).bernoulli("ok").p == pytest.approx(2 / 3)


@pytest.mark.parametrize("count", [40, 3000])
def test_the_advice_on_an_ambiguous_row_is_right(tmp_path, count):
    rows, largest = items(AMOUNTS[:count]), round(1.3 * AMOUNTS[:count][:50].max(), 2)
    path = save(tmp_path, ["firm,x", *rows[:20], f"Total,{largest}", *rows[20:]])
    whole, rest = f"A1:B{count + 2}", f"A1:B21,A23:B{count + 2}"
    assert_withheld(
        path, "x", f"count it with --range {whole}, or leave it out with --range {rest}", 22
    )
    assert_gives(path, "x", [*AMOUNTS[:count], largest], cell_range=whole)
    assert_gives(path, "x", AMOUNTS[:count], cell_range=rest)


def test_a_range_in_the_middle_of_a_long_file(tmp_path):
    path = save(tmp_path, ["item,amount", *items()])
    assert_gives(path, "Column B", AMOUNTS[998:2499], cell_range="B1000:B2500")


def test_a_second_table_with_the_same_header_is_not_passed_over(tmp_path):
    path = save(tmp_path, ["item,amount", *items()[:2000], "", "item,amount", *items()[2000:]])
    assert [table.range for table in read_tables(path).tables] == ["A1:B2001", "A2003:B3003"]
    scan = mlepipe.scan(path)
    for _ in range(2):
        with pytest.raises(DataError, match=r"several tables, one from row 2003.*--range A:B"):
            scan.normal("amount")
    assert_gives(path, "amount", AMOUNTS, cell_range="A:B")


def test_a_short_column_may_close_with_its_sum(tmp_path):
    cells = [*AMOUNTS[:2000], f"{AMOUNTS[:2000].sum():.2f}", *[""] * 999]
    rows = [f"{x},{cell}" for x, cell in zip(AMOUNTS[::-1], cells, strict=True)]
    assert_gives(save(tmp_path, ["x,y", *rows]), "y", AMOUNTS[:2000])


def test_a_label_that_fills_only_the_first_rows_is_not_taken_for_a_constant(tmp_path):
    women, men = AMOUNTS[:1000], AMOUNTS[1000:2000] * 9
    blocks = {"Total": women + men, "Women": women, "Men": men}
    rows = [f"{sex},{x:.2f}" for sex, values in blocks.items() for x in values]
    assert_gives(save(tmp_path, ["sex,x", *rows]), "x", [*women, *men])


def test_groups_forget_the_keys_of_rows_that_were_left_out(tmp_path):
    for name in ("a", "b"):
        rows = [f"{'uv'[row % 2]},{x}" for row, x in enumerate(AMOUNTS)]
        (tmp_path / f"{name}.csv").write_text("\n".join(["g,x", *rows, f"Total{TOTAL}"]))
    table = mlepipe.scan(tmp_path / "*.csv").groupby("g").normal("x")
    assert table["n"].to_dict() == {"u": 3000, "v": 3000}


@pytest.mark.parametrize(
    "options", [{"decimal": ";"}, {"encoding": "klingon"}, {"cell_range": "A1:B9,C12:D20"}]
)
def test_a_wrong_setting_is_named(tmp_path, options):
    with pytest.raises(mlepipe.MleError, match="--(decimal|encoding|range) takes"):
        mlepipe.scan(save(tmp_path, ["x", "1"]), **options)


def test_short_categories_beside_a_mean_stay(tmp_path):
    rows = [f"{'SNN'[row % 3]},{x}" for row, x in enumerate(AMOUNTS[:42])]
    path = save(tmp_path, ["site,x", *rows, f"Average,{AMOUNTS[:42].mean():.3f}"])
    assert_gives(path, "x", AMOUNTS[:42])


@pytest.mark.parametrize("count", [12, 1000])
def test_an_unlabelled_mean_and_deviation(tmp_path, count):
    x = AMOUNTS[:count]
    rows = [f"k{row},{'NSE'[row % 3]},{value}" for row, value in enumerate(x)]
    assert_gives(save(tmp_path, ["id,site,x", *rows, f",,{x.mean()}", f",,{x.std()}"]), "x", x)


@pytest.mark.parametrize("count", [30, 3000])
def test_records_with_a_label_and_no_values_are_no_headings(tmp_path, count):
    rows = [
        f"closed,{x},{x + row}" if row % 3 else "open,," for row, x in enumerate(AMOUNTS[:count])
    ]
    path = save(tmp_path, ["status,hours,cost", *rows])
    assert mlepipe.scan(path).normal("hours").n_missing == count // 3
    assert read_tables(path).tables[0].columns[0].values.tolist().count("open") == count // 3


@pytest.mark.parametrize("form", ["k{0},{1:.2f}", "{1:.2f}"])
def test_unlabelled_parents_of_mixed_signs(tmp_path, form):
    amounts, rows = (AMOUNTS * 10 - 633).round(2) + np.arange(3000) % 97 / 100, []
    for group in np.split(amounts, [440, 470, 1100, 2600]):
        rows += ["," * ("," in form) + f"{group.sum():.2f}", *items(group, form)]
    assert_gives(save(tmp_path, ["key," * ("," in form) + "x", *rows]), "x", amounts)


def test_a_value_that_recurs_after_many_empty_cells_is_no_sum(tmp_path):
    codes = [950_002 if row < 300 else "" for row in range(3000)]
    rows = [f"{x},{code},{x + 1}" for x, code in zip(AMOUNTS, codes, strict=True)]
    assert_gives(save(tmp_path, ["x,code,y", *rows]), "x", AMOUNTS)


@pytest.mark.parametrize(
    "odd", [["", "k,no sample,lost"], ["\ufeffitem,x,y"], ["ITEM,X,Y"], ["k,59.5"]], ids=repr
)
def test_one_odd_row_does_not_cut_a_table(tmp_path, odd):
    rows = items(form="k{0},{1},7")
    path = save(tmp_path, ["item,x,y", *rows[:2000], *odd, *rows[2000:]])
    (table,) = read_tables(path).tables
    assert table.columns[2].values.count() == 3000
    if "lost" in odd[-1]:
        with pytest.raises(DataError, match="row 2003, column 'y': 'lost' is not a number"):
            mlepipe.scan(path).normal("y")
    else:
        assert mlepipe.scan(path).normal("y").n == 3000


def test_a_short_line_whose_values_have_shifted_is_left_out(tmp_path):
    rows = items(form="k{0},north,{1},7")
    path = save(tmp_path, ["id,site,x,y", *rows[:2000], "k,61.5,7", *rows[2000:]])
    assert_gives(path, "x", AMOUNTS)


def test_a_last_line_may_lack_a_field_that_most_rows_leave_empty(tmp_path):
    rows = items(AMOUNTS[:12], "k{0},{1},")
    assert_gives(save(tmp_path, ["id,x,note", *rows, "z,61.5"]), "x", [*AMOUNTS[:12], 61.5])


def test_a_wide_title_does_not_hide_a_long_row(tmp_path):
    path = save(tmp_path, ["Report,of,all,the,sales", "", "item,x", *items(), "Bay,12,61.5"])
    with pytest.raises(DataError, match="row 3004: more fields"):
        mlepipe.scan(path).normal("x")


def test_a_late_remark_under_an_unnamed_field(tmp_path):
    rows = items(form="k{0},{1},")
    rows[2000] += "check"
    assert_gives(save(tmp_path, ["id,x,", *rows]), "x", AMOUNTS)


def test_a_short_column_s_total_takes_nothing_from_its_neighbour(tmp_path):
    cells = [*AMOUNTS[:12], f"{AMOUNTS[:12].sum():.2f}", *[""] * 7]
    path = save(tmp_path, ["x,y", *map("{},{}".format, cells, AMOUNTS[20:40])])
    assert_gives(path, "x", AMOUNTS[:12])
    assert_gives(path, "y", AMOUNTS[20:40])


def test_one_column_of_decimal_commas_without_a_header(tmp_path):
    path = save(tmp_path, ["58,4", "61,2", "47,9", "70,3"])
    with pytest.raises(DataError, match=r"row 1: 58,4 may be one number or two.*--decimal"):
        mlepipe.scan(path).normal("Column A")
    assert_gives(path, "Column A", [58.4, 61.2, 47.9, 70.3], decimal=",")
    assert_gives(path, "Column A", [58, 61, 47, 70], decimal=".")


def test_addresses_in_quotes_are_no_records(tmp_path):
    rows = items(AMOUNTS[:12], '"Ann\nHigh Street, {0}\nLondon, 1234",{1}')
    assert_gives(save(tmp_path, ["address,x", *items(AMOUNTS[12:60]), *rows]), "x", AMOUNTS[:60])


@pytest.mark.parametrize("forms", [("${1}", "¥{1}"), ("{1}%", "{1}"), ("{1} kg", "{1} lb")])
def test_files_on_different_scales_are_not_pooled(tmp_path, forms):
    for name, form in zip("ab", forms, strict=True):
        (tmp_path / f"{name}.csv").write_text("\n".join(["x", *items(AMOUNTS[:9], form)]), "utf-8")
    with pytest.raises(DataError, match=r"a\.csv and .*b\.csv\. Convert them to one scale"):
        mlepipe.scan(tmp_path / "*.csv").normal("x")


def test_groups_of_one_in_a_hierarchy(tmp_path):
    people, rows = np.random.default_rng(8).integers(2000, 900_000, 90), ["place,people"]
    for number, towns in enumerate(np.split(people, [*range(5, 60, 5), *range(60, 90)])):
        rows += [f"Area {number},{towns.sum()}", *items(towns, "Town {0},{1}")]
    assert_gives(save(tmp_path, rows), "people", people)


def test_equal_values_after_a_total_are_no_groups_of_one(tmp_path):
    later = np.repeat(AMOUNTS[300:310], 40)
    rows = [*items(AMOUNTS[:300]), f"Total,{AMOUNTS[:300].sum():.2f}", *items(later)]
    assert_gives(save(tmp_path, ["item,x", *rows]), "x", [*AMOUNTS[:300], *later])


DRAWS = {
    "0 to 20": lambda rng, size: rng.integers(0, 21, size),
    "1 to 99": lambda rng, size: rng.integers(1, 100, size),
    "skewed": lambda rng, size: rng.lognormal(7, 1, size).round(),
}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("way", [1, -1], ids=["parents above", "parents below"])
@pytest.mark.parametrize("draw", DRAWS)
def test_chance_matches_do_not_displace_a_hierarchy(tmp_path, draw, way, seed):
    towns, rows = DRAWS[draw](np.random.default_rng(seed), (12, 4, 10)), []
    for state in towns:
        rows.append(f"State,{state.sum()}")
        for county in state:
            rows += [f"County,{county.sum()}", *items(county, "Town {0},{1}")]
    (table,) = read_tables(save(tmp_path, ["place,x", *rows[::way]])).tables
    assert table.columns[1].values.tolist() == towns.ravel()[::way].tolist()


def test_subtotals_of_small_counts_that_lack_their_date(tmp_path):
    counts, rows = np.random.default_rng(1).poisson(1.5, (12, 5)), []
    for month, group in enumerate(counts, 1):
        rows += [f"2024-{month:02}-{day:02},{x}" for day, x in enumerate(group, 1)]
        rows.append(f",{group.sum()}")
    assert_gives(save(tmp_path, ["date,x", *rows]), "x", counts.ravel())


@pytest.mark.parametrize("words", [("TRUE", "FALSE"), ("yes", "no")])
def test_flags_whose_spelling_changes_near_the_end(tmp_path, words):
    path = save(tmp_path, ["x", *words * 10, *"1101111011"])
    result = mlepipe.fit_workbook(path, dry_run=True).iloc[0]
    assert (result["column"], result["n"], result["params"]["p"]) == ("x", 30, pytest.approx(0.6))


def test_a_category_in_one_column_is_no_statistic_in_another(tmp_path):
    x = AMOUNTS[:12]
    rows = [
        f"A{row},{site},{value}"
        for row, (site, value) in enumerate(zip("SNEEESEEENNN", x, strict=True))
    ]
    below = [f"Min,,{x.min()}", f"Max,,{x.max()}", f"Median,,{np.median(x)}", "N,,12"]
    assert_gives(save(tmp_path, ["id,site,x", *rows, *below]), "x", x)


@pytest.mark.parametrize("way", [1, -1], ids=["subtotals below", "subtotals above"])
@pytest.mark.parametrize("label", ["Subtotal", "Branch"])
def test_an_addend_that_is_half_of_its_subtotal(tmp_path, label, way):
    groups, rows = AMOUNTS[:300].reshape(-1, 3).copy(), []
    groups[40] = 96.11, 50.58, 146.69
    for group in groups:
        rows += [*items(group), f"{label},{group.sum():.2f}"]
    assert_gives(save(tmp_path, ["item,x", *rows[::way]]), "x", groups.ravel()[::way])


def test_a_tie_at_the_end_of_a_ranking_is_no_mean(tmp_path):
    x = [*np.geomspace(4000, 6, 292).round(), *[5] * 8]
    rows = [f"{'' if row % 9 == 0 else 'ok'},{value}" for row, value in enumerate(x)]
    assert_gives(save(tmp_path, ["note,x", *rows]), "x", x)


def test_page_footers_amid_the_rows(tmp_path):
    rows = items(AMOUNTS[:90])
    lines = ["item,amount", *rows[:30], "Page,1", *rows[30:60], "Page,2", *rows[60:]]
    assert_gives(save(tmp_path, lines), "amount", AMOUNTS[:90])
    assert_withheld(save(tmp_path, lines[:60]), "amount", "page footer", 32)


def test_a_file_with_only_a_header_adds_no_rows(tmp_path):
    (tmp_path / "a.csv").write_text("item,amount\n")
    with pytest.raises(DataError, match="holds no table"):
        mlepipe.scan(tmp_path).normal("amount")
    save(tmp_path, ["item,amount", *items()])
    assert mlepipe.scan(tmp_path).normal("amount").n == len(AMOUNTS)


@pytest.mark.parametrize("sheet_rows", [1, 10**6])
def test_dates_in_doubt_name_groups_but_give_no_slope(tmp_path, monkeypatch, sheet_rows):
    monkeypatch.setattr(sizes, "SHEET_ROWS", sheet_rows)
    days = ["01/02/2024", "01/03/2024", "05/04/2024"]
    path = save(tmp_path, ["day,x", *(f"{days[i % 3]},{x}" for i, x in enumerate(AMOUNTS[:60]))])
    options = {"dry_run": True, "families": {"x": "normal"}}
    assert mlepipe.fit_workbook(path, by="day", **options)["group"].tolist() == days
    assert mlepipe.fit_workbook(path, **options)["reason"][0] == "dates or times"
    with pytest.raises(mlepipe.MleError, match="none shows whether the day"):
        results = mlepipe.fit_workbook(path, regress=["x ~ day"], **options)
        raise DataError(results["reason"].iloc[-1])  # a large file keeps its other results
