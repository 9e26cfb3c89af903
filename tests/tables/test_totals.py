"""A total is never an observation, and an observation is never taken for a total."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.tables.sheets import numbers_of, tables_of

BODY = "a|41.2 // b|53.7 // c|22.4 // d|79.1"
X = [41.2, 53.7, 22.4, 79.1]
ONE = "41.2 // 53.7 // 22.4 // 79.1"

WITH_SUMMARIES = {
    "total": f"name|x // {BODY} // Total|196.4",
    "stale total": f"name|x // {BODY} // TOTAL:|150",
    "total apart": f"name|x // {BODY} // // Grand total|196.4",
    "total first": f"name|x // Total|196.4 // {BODY}",
    "total first, by another name": f"name|x // Europe|196.4 // {BODY}",
    "total above the header": f"Total|196.4 // // name|x // {BODY}",
    "rows added under the total": "name|x // a|41.2 // b|53.7 // c|22.4 // Total|117.3 // d|79.1",
    "no label": f"name|x // {BODY} // |196.4",
    "another name": f"name|x // {BODY} // Europe|196.4",
    "one column": f"x // {ONE} // 196.4",
    "one column, label above": f"x // {ONE} // Total // 196.4",
    "one column, mean": f"x // {ONE} // // 49.1",
    "label in the margin": "|x // |41.2 // |53.7 // |22.4 // |79.1 // Sum|196.4 // Max|79.1",
    "label on the right": "x|name // 41.2|a // 53.7|b // 22.4|c // 79.1|d // 196.4|Total",
    "German": f"name|x // {BODY} // Summe|196.4 // Mittelwert|49.1",
    "statistics": f"name|x // {BODY} // Mean|49.1 // SD|23.8 // Min|22.4 // Max|79.1 // n|4",
    "weak labels first": f"name|x // {BODY} // Count|4 // Min|22.4 // Max|79.1 // Average|49.1",
    "minimum and maximum": f"name|x // {BODY} // Min|22.4 // Max|79.1",
    "statistics apart": f"name|x // {BODY} // // Mean|49.1 // Skewness|0.3 // 95th percentile|75",
    "statistics first": f"name|x // Mean|49.1 // Max|79.1 // // {BODY}",
    "summary heading": f"name|x // {BODY} // // Summary // Highest|79.1",
    "subtotals": (
        "name|x // a|41.2 // b|53.7 // North total|94.9 // c|22.4 // d|79.1 // South total|101.5"
        " // All|196.4"
    ),
    "subtotals without labels": (
        "name|x // a|41.2 // b|53.7 // |94.9 // c|22.4 // d|79.1 // |101.5 // |196.4"
    ),
    "subtotals of one row": (
        "name|x // a|41.2 // Total A|41.2 // b|53.7 // c|22.4 // d|79.1 // Total B|155.2"
    ),
    "subtotals above": (
        "name|x // North|94.9 // a|41.2 // b|53.7 // // South|101.5 // c|22.4 // d|79.1"
    ),
    "subtotals by name": (
        "name|x // a|41.2 // b|53.7 // North|94.9 // c|22.4 // d|79.1 // South|101.5"
    ),
    "group means": (
        "name|x // a|41.2 // b|53.7 // Average|47.45 // c|22.4 // d|79.1 // Average|50.75"
    ),
    "periods": (
        "year|month|x // 2023|Nov|41.2 // |Dec|53.7 // 2024|Jan|22.4 // |Feb|79.1 //"
        " // Latest three months||155 // % change||5 // // Year to date||102 // % change||3"
    ),
    "extremes": f"name|x // {BODY} // Highest|79.1 // Lowest|22.4",
    "symbols": f"name|x // {BODY} // x̄|49.1 // σ|23.8",
    "mark sheet": f"name|x // Points Possible|100 // {BODY}",
    "ledger": f"name|x // Opening balance|500 // {BODY} // Closing balance|696.4",
    "invoice": (
        "item|kind|x // a|p|41.2 // b|q|53.7 // c|p|22.4 // d|q|79.1 // |Subtotal|196.4"
        " // |VAT|39.28 // |Total|235.68"
    ),
}


@pytest.mark.parametrize("sheet", WITH_SUMMARIES)
def test_summaries_are_left_out_and_listed(sheet):
    text = WITH_SUMMARIES[sheet]
    assert [numbers for name, _, numbers in numbers_of(text) if name != "year"] == [X]
    assert tables_of(text)[0].left_out


LOOKALIKES = {
    "a firm": "firm|x // Shell|41 // Total|53 // BP|22 // Eni|79",
    "a firm, last": "firm|land|x // Shell|UK|41 // BP|UK|22 // Eni|IT|79 // Total|FR|53",
    "a film": "film|x // Alien|41 // Heat|22 // Up|79 // Total Recall|53",
    "a shop": "shop|x // Aldi|41 // Lidl|22 // Spar|79 // Target|53",
    "a pupil": "pupil|x // Ann|41 // Bob|22 // Cy|79 // Max|53",
    "two pupils": "pupil|x // Ann|41 // Bob|22 // Cy|79 // Min|60 // Max|53",
    "a pupil before the total": "pupil|x // Ann|41 // Bob|22 // Max|79 // Total|142",
    "a rating": "rating|x // Good|41 // Average|22 // Poor|79 // Good|12 // Average|53",
    "a rating, once": "rating|x // Good|41 // Average|22 // Poor|79",
    "a film about the mean": "film|x // Alien|41 // Heat|22 // Up|79 // Mean Girls|53",
    "a lab test": "test|x // Albumin|41 // Total protein|72 // Urea|5 // Total bilirubin|12",
    "a measure called total": (
        "test|x // HDL|51 // Cholesterol total|190 // LDL|99 // HDL|62 // Cholesterol total|214"
        " // LDL|120"
    ),
    "a news section": "section|x // Sport|41 // Business|22 // Arts|79 // World|53",
    "a period": "period|x // 1 month|41 // Year to date|22 // 1 year|79 // 3 years|53",
    "yes and no": "smokes|x // Y|41 // Y|22 // Y|79 // N|3",
    "yes, no and not known": (
        "id|ill|x // a|NA|41 // b|N|22 // c|NA|79 // d|Y|12 // e|NA|30 // f|N|53 // g|N|18"
    ),
    "comments": (
        "name|comment|x // a||41 // b|total loss|22 // c||79 // d|below average|12 // e||30"
        " // f||53 // g|max|18"
    ),
    "a kind of surgery": (
        "kind|x // Partial|41 // Total|53 // Partial|22 // Total|79 // Total|12 // Partial|38"
    ),
    "counting": "x // 1 // 2 // 3",
    "small counts": "x // 0 // 1 // 0 // 1 // 1 // 3",
    "doubling": "x // 1 // 1 // 2 // 4 // 8 // 16",
    "Fibonacci": "x // 1 // 2 // 3 // 5 // 8 // 13",
    "round amounts": "item|x // a|100 // b|200 // c|300 // d|600",
    "multiples": "x // 2.54 // 5.08 // 7.62",
    "the mean by chance": "x // 10.1 // 10.3 // 10.2 // 10.2",
    "an outlier": "x // 4.1 // 5.3 // 2.2 // 790.5",
    "a dated row": "day|x // 2024-01-01|12 // 2024-01-02|31 // 2024-01-03|80 // 2024-01-04|123",
    "a missing label": "name|x // a|41 // b|22 // c|79 // |53",
}


@pytest.mark.parametrize("sheet", LOOKALIKES)
def test_lookalikes_are_kept(sheet):
    text = LOOKALIKES[sheet]
    rows = [row for row in text.split(" // ")[1:] if row != "Total|142"]
    ((_, _, numbers),) = numbers_of(text)
    assert numbers == [float(row.split("|")[-1]) for row in rows]


def test_a_doubtful_row_is_named():
    (table,) = tables_of(LOOKALIKES["a film"])
    assert table.columns[1].notes == ["Row 5 may be a total, but was counted as an observation."]


def test_rows_that_were_not_counted_are_named():
    (table,) = tables_of(WITH_SUMMARIES["subtotals"])
    assert table.columns[1].notes == ["Not counted as observations: rows 4, 7, 8."]


COUNTRIES = [[f"Land {letter}", 3.0 + ord(letter) * 7 % 23] for letter in "ABCDEFGHIJKLMNOP"]
REGIONS = [["Africa", 14.2], ["Asia", 12.9], ["World", 13.4]]


@pytest.mark.parametrize(
    "rows",
    [
        [*COUNTRIES, [], *REGIONS],
        [*REGIONS[::-1], [], *COUNTRIES],
        [*COUNTRIES[:7], [], *COUNTRIES[7:14], [], *COUNTRIES[14:], REGIONS[-1]],
    ],
    ids=["below", "above", "after groups"],
)
def test_the_world_and_its_regions_are_not_countries(rows):
    ((_, _, numbers),) = numbers_of([["country", "rate"], *rows])
    assert numbers == [rate for _, rate in COUNTRIES]


def test_each_column_may_end_in_its_own_sum():
    sheet = "x|y // 41.2|1.5 // 53.7|9.5 // 22.4|3 // 79.1|8 // 196.4|2 // |7 // |4"
    column = tables_of(sheet)[0].columns[0]
    assert column.values.dropna().tolist() == X
    assert [cell.address for cell in column.left_out] == ["A6"]


@given(st.integers(0, 10**6), st.integers(8, 60), st.integers(1, 4), st.booleans())
def test_random_tables_lose_their_total_and_nothing_else(seed, count, width, with_total):
    numbers = np.random.default_rng(seed).gamma(3, 20, (count, width)).round(1)
    rows = [list("abcd")[:width], *numbers.tolist()]
    rows += [numbers.sum(axis=0).tolist()] * with_total
    assert [found for _, _, found in numbers_of(rows)] == numbers.T.tolist()


def test_a_parent_amid_other_rows_is_not_counted_beside_its_children():
    sheet = (
        "name|x|y|z // a|512|77|903 // Group|1964|1130|871 // b|412|301|95 // c|761|418|333"
        " // d|791|411|443 // e|58|640|217"
    )
    assert numbers_of(sheet)[0][2] == [512, 412, 761, 791, 58]


def test_a_column_that_says_total_throughout_marks_no_row():
    sheet = "land|age|x // a|Total|41.2 // b|Total|53.7 // c|Total|22.4 // d|Total|79.1"
    assert numbers_of(f"{sheet} // e|Total|8 // Total|Total|204.4")[0][2] == [*X, 8]


def test_the_world_amid_a_long_list_is_named():
    rows = [[f"Land {number}", 50.0 + number * 7 % 23] for number in range(30)]
    (table,) = tables_of([["country", "rate"], *rows[:20], ["World", 61.3], *rows[20:]])
    assert table.columns[1].notes == ["Row 22 may be a total, but was counted as an observation."]


def test_a_parent_with_a_child_missing_is_ambiguous():
    sheet = (
        "name|x|y|z // North|990|870|950 // a|312|277|303 // b|295|251|288 // c|340|299|310"
        " // South|1964|1130|871 // d|412|301|95 // e|761|418|333 // f|791|411|443 // g|58|640|217"
    )
    assert tables_of(sheet)[0].columns[1].problem.startswith("row 2 may be nearly the sum")


def test_regions_listed_before_their_states_are_ambiguous():
    sheet = (
        "name|x|y|z // Land|1964|1130|871 // North|412|301|95 // East|761|418|333"
        " // South|791|411|443 // a|200|150|41 // b|361|218|133 // c|391|211|243"
        " // d|212|151|54 // e|400|200|200 // f|400|200|200"
    )
    assert tables_of(sheet)[0].columns[1].problem.startswith("rows 3, 4, 5 may be a subtotal")


def notes_of(rows):
    return tables_of(rows)[0].columns[1].notes


EXACT = [
    "South|1964|1130|871 // d|412|301|95 // e|761|418|333 // f|791|411|443",
    "West|1373|1512|1118 // g|258|640|217 // h|603|355|482 // i|512|517|419",
]
INEXACT = "North|990|870|950 // a|312|277|303 // b|295|251|288 // c|340|299|310"


@pytest.mark.parametrize("place", range(3))
def test_a_parent_with_a_child_missing_is_left_out_among_exact_ones(place):
    sheet = " // ".join(["name|x|y|z", *EXACT[:place], INEXACT, *EXACT[place:]])
    assert sorted(numbers_of(sheet)[0][2]) == [258, 295, 312, 340, 412, 512, 603, 761, 791]


def test_parents_that_are_all_inexact_are_ambiguous():
    (table,) = tables_of(
        f"name|x|y|z // {INEXACT} // {EXACT[0].replace('|412|301|95', '|350|250|70')}"
    )
    assert table.columns[1].problem.startswith("rows 2, 6 may be nearly the sum")


def test_a_parent_may_be_off_by_rounding():
    sheet = (
        "name|x|y|z // a|5120|770|9030 // Group|19641|11302|8719 // b|4121|3013|951"
        " // c|7612|4184|3334 // d|7909|4104|4433 // e|580|6400|2170"
    )
    assert numbers_of(sheet)[0][2] == [5120, 4121, 7612, 7909, 580]


def test_parents_of_parents_are_left_out():
    sheet = (
        f"name|x|y|z // j|71|905|33 // Land|3387|2702|2059 // {' // '.join(EXACT)} // k|50|60|70"
    )
    assert numbers_of(f"{sheet} // l|8|9|4")[0][2] == [71, 412, 761, 791, 258, 603, 512, 50, 8]


def test_a_ranking_is_no_hierarchy():
    rows = [[f"firm {rank}", round(9000 / rank, 1)] for rank in range(1, 41)]
    assert notes_of([["firm", "sales"], *rows]) == []


NAMES = ["Chile", "Kenya", "Japan", "South Africa", "American Samoa", "United States of America"]
NAMES += [f"Land {number}" for number in range(20)]
LANDS = [[name, 50.0 + number * 7 % 23] for number, name in enumerate(NAMES)]
GROUPS = [["Sub-Saharan Africa", 61.2], ["East Asia & Pacific (all)", 70.4], ["Euro area", 66.1]]


@pytest.mark.parametrize(
    "rows",
    [
        [*LANDS, *GROUPS],
        [*GROUPS, *LANDS],
        [*LANDS[:9], ["Low income", 55.5], *LANDS[9:], ["OECD members", 71.3]],
    ],
    ids=["below", "above", "amid"],
)
def test_groups_of_countries_are_known_by_name(rows):
    assert numbers_of([["country", "rate"], *rows])[0][2] == [rate for _, rate in LANDS]


def test_groups_of_countries_in_a_panel():
    rows = [[name, wave, rate] for wave in ("first", "second") for name, rate in LANDS + GROUPS]
    assert len(numbers_of([["country", "wave", "rate"], *rows])[0][2]) == 2 * len(LANDS)


@pytest.mark.parametrize(
    "rows",
    [[*LANDS[:8], *GROUPS], [*LANDS, GROUPS[2]]],
    ids=["few countries", "one group"],
)
def test_a_group_that_may_be_an_observation_is_ambiguous(rows):
    (table,) = tables_of([["origin", "x"], *rows])
    assert table.columns[1].values.count() == len(rows)
    assert "may be a group of countries" in table.columns[1].problem


def test_in_a_list_of_records_a_continent_is_an_origin():
    column = tables_of([["origin", "x"], *LANDS, *GROUPS * 5])[0].columns[1]
    assert (column.values.count(), column.problem) == (len(LANDS) + 15, "")
    assert "may be a total" in column.notes[0]


def test_continents_without_countries_are_observations():
    assert notes_of([["market", "x"], *LANDS[6:], *GROUPS]) == []


def test_an_unknown_name_amid_groups_is_ambiguous():
    (table,) = tables_of([["country", "x"], *LANDS, *GROUPS[:2], ["Vietnam", 64.0], GROUPS[2]])
    assert table.columns[1].values.tolist() == [*(rate for _, rate in LANDS), 64.0]
    assert table.columns[1].problem.startswith("row 30 may be one of the closing")


@pytest.mark.parametrize("groups", [8, 60])
@pytest.mark.parametrize("leads", [False, True])
def test_subtotals_of_small_signed_numbers_are_never_counted(groups, leads):
    rng, values = np.random.default_rng(groups), []
    for size in rng.integers(3, 9, groups):
        group = rng.integers(-20, 21, size).astype(float).tolist()
        values += [sum(group), *group] if leads else [*group, sum(group)]
    (table,) = tables_of([["item", "x"], *([f"k{row}", x] for row, x in enumerate(values))])
    assert "may be" in table.columns[1].problem
