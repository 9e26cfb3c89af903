"""Weights, classes, bounds, exposures, and the options that name or switch off each role."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import mlepipe
from tests.selection.roles.conftest import WAYS, advice, csv_of, table

DEATHS, CORPS = [0, 1, 2, 3, 4], [109, 65, 22, 3, 1]


@pytest.mark.parametrize("way", WAYS)
def test_a_frequency_table(fitted, way):
    found = fitted(table(Deaths=DEATHS, Frequency=CORPS), way=way)
    deaths = found["Deaths"]
    assert (deaths["family"], deaths["params"], deaths["n"]) == (
        "poisson",
        approx({"rate": 0.61}),
        200,
    )
    assert (deaths["mean"], found["Frequency"]["status"]) == (approx(0.61), "skipped")


@pytest.mark.parametrize("name", ["Corps", "Number of corps", "Häufigkeit", "Effectif", "n"])
def test_the_shape_of_a_frequency_table_needs_no_english(fitted, name):
    text = csv_of(["x", name, "%"], DEATHS, CORPS, np.divide(CORPS, 2))
    assert [(r["n"], r["status"]) for r in fitted(text).values()] == [
        (200, "fitted"),
        (5, "skipped"),
        (5, "skipped"),
    ]


def test_frequencies_of_labels_and_of_an_open_last_class(fitted):
    colours = fitted(table(colour=["red", "blue", "green"], Freq=[30, 50, 20]))["colour"]
    assert colours["params"]["p[blue]"] == approx(0.5)
    claims = fitted(table(Claims=[0, 1, 2, "3+"], Policies=[109, 65, 22, 4]))["Claims"]
    assert (claims["n"], claims["n_censored"], claims["family"]) == (200, 4, "poisson")


@pytest.mark.parametrize(
    ("first", "values", "second"),
    [
        ("Year", [2001, 2002, 2003, 2004, 2005], "Count"),
        ("Sample", [1, 2, 3, 4, 5], "Count"),
        ("Price", [1.5, 2.2, 3.9, 4.4, 9.5], "Quantity"),
        ("Spend", [41.5, 12.2, 83.9, 24.4, 59.5], "Visits"),
    ],
)
def test_counts_that_weigh_nothing(fitted, first, values, second):
    found = fitted(csv_of([first, second], values, [12, 31, 18, 25, 40]))
    assert (found[second]["status"], found[first]["n"]) == ("fitted", 5)


CLASSES = ["under 1000", "1000-2500", "2500-5000", "5000-10000", "over 10000"]
CLAIMS = [38, 41, 27, 15, 9]
OF_CLASSES = approx({"mu": 7.520034, "sigma": 1.127338}, rel=1e-5)


@pytest.mark.parametrize("way", WAYS)
def test_classes_with_counts(fitted, way):
    found = fitted(table(Loss=CLASSES, Claims=CLAIMS), way=way)
    loss = found["Loss"]
    assert (loss["params"], loss["n"], loss["n_censored"]) == (OF_CLASSES, 130, 130)
    assert found["Claims"]["status"] == "skipped"


@pytest.mark.parametrize("names", [("From", "To"), ("von", "bis"), ("Lower bound", "Upper bound")])
def test_from_and_to_carry_the_first_name(fitted, names):
    ends = [0, 1000, 2500, 5000, 10000], [1000, 2500, 5000, 10000, ""]
    found = fitted(csv_of([*names, "Claims"], *ends, CLAIMS))
    assert (found[names[0]]["params"], found[names[0]]["range"]) == (OF_CLASSES, "A2:A6")
    assert found[names[1]]["status"] == "skipped"


def test_inspections_with_a_state_and_a_quantity(fitted):
    names = ["Number in State", "Last Inspected", "State F or S", "State End Time"]
    ends = [0, 1000, 2500, 5000, 10000], [1000, 2500, 5000, 10000, 10000]
    text = csv_of(names, CLAIMS, ends[0], "FFFFS", ends[1])
    assert (
        fitted(text, "--family", "Last Inspected=lognormal")["Last Inspected"]["params"]
        == OF_CLASSES
    )


def test_classes_with_several_counts_wait_for_a_choice(fitted):
    text = table(Loss=CLASSES, North=CLAIMS, South=[20, 50, 31, 8, 2])
    found = fitted(text)
    assert {record["status"] for record in found.values()} == {"skipped"}
    assert fitted(text, *advice(found["North"]["reason"])[0])["Loss"]["params"] == OF_CLASSES


def test_bands_beside_a_measurement_stay_labels(fitted):
    bands = np.resize(["18-24", "25-34", "35-44", "45+"], 12)
    found = fitted(table(age=bands, visits=[3, 1, 0, 2, 5, 1, 0, 4, 2, 2, 1, 0]))
    assert (found["age"]["family"], found["visits"]["n"]) == ("categorical", 12)


def test_depths_from_and_to_are_an_axis_and_error_bounds_are_no_sample(fitted):
    gold = [0.31, 1.22, 0.08, 2.75, 0.64]
    found = fitted(table(From=[0, 1.5, 2.2, 4, 4.7], To=[1.5, 2.2, 4, 4.7, 6.3], Au=gold))
    assert [record["status"] for record in found.values()] == ["skipped", "skipped", "fitted"]
    found = fitted(table(Au=gold, lower=np.multiply(gold, 0.8), upper=np.multiply(gold, 1.3)))
    assert [record["status"] for record in found.values()] == ["fitted", "skipped", "skipped"]


def test_top_coded_counts(fitted):
    (record,) = fitted(table(children=[0, 1, 2, 3, 1, 2, "4 or more"] * 4)).values()
    assert record["params"] == approx({"rate": 1.928892})


LOSS = [560, 690, 820, 1040, 1350, 1700, 2300, 3100, 4800, 7600, 10000, 10000]
OF_LOSS = approx({"mu": 5.14455, "sigma": 2.559674}, rel=1e-5)


@pytest.mark.parametrize("way", ["csv", "large"])
@pytest.mark.parametrize(
    "names", [("Loss", "Deductible", "Limit"), ("Schaden", "Selbstbehalt", "Deckungssumme")]
)
def test_a_deductible_and_a_limit(fitted, way, names):
    text = csv_of(names, LOSS, [500] * 12, [10000] * 12)
    loss = fitted(text, "--family", f"{names[0]}=lognormal", way=way)[names[0]]
    assert (loss["params"], loss["n_censored"]) == (OF_LOSS, 2)


def test_a_blank_deductible_cuts_nothing_and_payments_net_of_it_are_not_truncated(fitted):
    found = fitted(table(Loss=[120, *LOSS], Deductible=["", *[500] * 12]))["Loss"]
    assert (found["n"], "Deductible" in found["notes"][0]) == (13, True)
    paid = fitted(table(Paid=np.subtract(LOSS, 500), Deductible=[500] * 12))["Paid"]
    assert (paid["status"], "Deductible" in " ".join(paid["notes"])) == ("fitted", False)


def test_an_age_at_entry_truncates(fitted):
    entry, leaving = [61, 64, 70, 62, 66, 73, 68], [75, 71, 88, 80, 69, 90, 79]
    text = table(entry__age=entry, exit__age=leaving, died=[1, 0, 1, 1, 0, 1, 1])
    rate = fitted(text, "--family", "exit age=exponential")["exit age"]["params"]["rate"]
    assert rate == approx(5 / (sum(leaving) - sum(entry)))


def test_no_zeros_recorded(fitted):
    text = table(nights=[1, 1, 1, 1, 2, 2, 3, 3])
    assert fitted(text, "--truncated-below", "nights=1")["nights"]["params"] == approx(
        {"rate": 1.247222}
    )
    found = fitted(text, way="frame", truncated_below={"nights": 1})
    assert found["nights"]["params"] == approx({"rate": 1.247222})


SIZES, EVENTS = [120, 80, 200, 150, 95, 0, 170], [5, 2, 9, 6, 4, 0, 7]


@pytest.mark.parametrize("way", ["csv", "frame", "scan"])
@pytest.mark.parametrize(
    ("counts", "size", "family"),
    [
        ("Claims", "Exposure", "poisson"),
        ("Defective", "Inspected", "binomial"),
        ("dead", "n", "binomial"),
    ],
)
def test_exposure_and_trials(fitted, way, counts, size, family):
    found = fitted(csv_of([counts, size], EVENTS, SIZES), way=way)
    assert (found[counts]["family"], found[size]["status"]) == (family, "skipped")
    assert list(found[counts]["params"].values()) == approx([sum(EVENTS) / sum(SIZES)])


@pytest.mark.parametrize(
    ("size", "family"), [("Exposure", "negative_binomial"), ("Trials", "beta_binomial")]
)
def test_counts_that_vary_too_much_get_a_wider_family(fitted, size, family):
    rng = np.random.default_rng(0)
    sizes = rng.integers(50, 200, 60)
    text = csv_of(["events", size], rng.binomial(sizes, rng.beta(2, 12, 60)), sizes)
    assert fitted(text)["events"]["family"] == family


def test_each_role_can_be_named(fitted):
    ends = [0, 1000, 2500, 5000, 10000], [1000, 2500, 5000, 10000, ""]
    text = table(p=ends[0], q=ends[1], w=CLAIMS, z=[7.1, 2.2, 9.3, 4.4, 1.5])
    assert fitted(text, "--upper", "p=q", "--weights", "p=w")["p"]["params"] == OF_CLASSES
    text = table(x=LOSS, b=[500] * 12, k=["<="] * 10 + ["top"] * 2)
    for flag in ("k:<=", "not k:top"):
        options = "--truncated-below", "x=b", "--event", f"x={flag}", "--family", "x=lognormal"
        assert fitted(text, *options)["x"]["params"] == OF_LOSS
    text = table(a=EVENTS[:5], b=SIZES[:5])
    for family in ("poisson", "binomial"):
        found = fitted(text, "--exposure", "a=b", "--family", f"a={family}")["a"]
        assert list(found["params"].values()) == approx([26 / 645])


def test_truncation_from_above_from_python(tmp_path):
    x = pd.DataFrame({"x": [0.3, 1.1, 0.2, 2.4, 0.7, 0.1, 1.6, 0.5]})
    x.to_csv(path := tmp_path / "x.csv", index=False)
    options = {"families": {"x": "exponential"}, "truncated_above": {"x": 3}, "dry_run": True}
    rate = mlepipe.fit_workbook(path, **options)["params"][0]["rate"]
    assert 1 / rate - 3 / np.expm1(3 * rate) == approx(x["x"].mean())


@pytest.mark.parametrize("column", ["Deaths", "Frequency"])
def test_as_is_on_either_column_parts_them(fitted, column):
    found = fitted(table(Deaths=DEATHS, Frequency=CORPS), "--as-is", column)
    assert (found["Deaths"]["n"], found["Frequency"]["status"]) == (5, "fitted")


def test_as_is_keeps_a_missing_value_code(fitted):
    text = table(depth=[4.1, 5.3, -999, 2.2, 7.9, 3.6])
    assert [fitted(text, *options)["depth"]["n"] for options in ((), ("--as-is", "depth"))] == [
        5,
        6,
    ]


def test_a_life_table_is_withheld(fitted):
    found = fitted(
        table(Hours=[100, 250, 400, 900], Failures=[2, 5, 3, 1], Suspensions=[0, 4, 9, 30])
    )
    assert all("a life table" in record["reason"] for record in found.values())


def test_roles_hold_within_groups(fitted):
    text = table(corps=["a"] * 5 + ["b"] * 5, Deaths=DEATHS * 2, Freq=CORPS + CORPS[::-1])
    found = fitted(text, "--by", "corps", "--family", "Deaths=poisson")["Deaths"]
    assert (found["group"], found["n"], found["mean"]) == ("b", 200, approx(3.39))


@pytest.mark.parametrize(
    ("family", "name"),
    [("normal_mixture", "mu[2]"), ("shifted_weibull", "shift"), ("generalized_pareto:10", "shape")],
)
def test_families_with_a_form_or_a_threshold(fitted, family, name):
    x = 8 + 4 * np.random.default_rng(2).weibull(1.8, 80).round(3)
    record = fitted(table(x=x), "--family", f"x={family}")["x"]
    assert name in record["params"]
    assert record["n"] == ((x > 10).sum() if ":" in family else 80)


@pytest.mark.parametrize("first", [0, 1000])
def test_ends_beside_the_words_left_and_right(fitted, first):
    ends = [first, 1000, 2500, 5000, 10000], [1000, 2500, 5000, 10000, 10000]
    kinds = ["Left", "Interval", "Interval", "Interval", "Right"]
    text = table(lower=ends[0], upper=ends[1], event=kinds, count=CLAIMS)
    assert fitted(text, "--family", "lower=lognormal")["lower"]["params"] == OF_CLASSES


def test_pairs_of_ends_with_non_detects_among_them(fitted):
    low, high = [0, 0, 14, 31, 0, 22, 85], [12, 12, 14, 31, 12, 22, 85]
    found = fitted(table(a_lo=low, a_hi=high, b_lo=low[::-1], b_hi=high[::-1]))
    assert [record["n_censored"] for record in found.values()] == [3, 0, 3, 0]


def test_a_class_that_cannot_be_read_is_not_dropped_unasked(fitted):
    text = table(Loss=[*CLASSES[:4], "the largest"], Claims=CLAIMS)
    assert fitted(text, *advice(fitted(text)["Loss"]["reason"])[0])["Loss"]["n"] == 121


def test_a_companion_that_cannot_be_read_withholds_its_neighbour(fitted):
    text = "Size;Frequency / 450;1.200 / 680;2.500 / 910;1.750 / 995;1.100"
    assert "'Frequency', which may belong to it, cannot be read" in fitted(text)["Size"]["reason"]
    assert fitted(text, "--decimal", ",")["Size"]["n"] == 6550


def test_the_label_interval_finds_ends_of_any_name(fitted):
    ends = [1000, 1000, 2500, 5000, 10000], [1000, 2500, 5000, 10000, 10000]
    kinds = ["Left", "Interval", "Interval", "Interval", "Suspended"]
    text = table(hoursl=ends[0], hoursu=ends[1], event=kinds, count=CLAIMS)
    assert fitted(text, "--family", "hoursl=lognormal")["hoursl"]["params"] == OF_CLASSES


def test_one_inspection_of_each_unit(fitted):
    text = table(years=[2, 4, 5, 7, 9, 12], event=["Right", "Right", "Left"] * 2)
    assert fitted(text, "--family", "years=exponential")["years"]["n_censored"] == 6


def test_intervals_of_both_signs_with_zeros_among_them(fitted):
    low = [-2, 0, 3, -1, 0, 4, 1, -3]
    found = fitted(table(lower=low, upper=np.add(low, [1, 0, 0, 0, 0, 2, 0, 0])))["lower"]
    assert (found["status"], found["n_censored"]) == ("fitted", 2)


LIVES = {
    "Design": list("AAABBAAB"),
    "Hours": [410, 980, 2500, 770, 2500, 1320, 1710, 1980],
    "Status": list("FFSFSFFF"),
    "Qty": [1, 1, 4, 2, 9, 1, 2, 1],
}


@pytest.mark.parametrize("way", WAYS)
def test_a_quantity_weights_the_other_columns_too(fitted, way):
    load = [3.1, 4.7, 2.2, 5.9, 4.4, 3.8, 6.3, 2.9]
    found = fitted(table(**LIVES, Load=load), way=way)
    assert (found["Design"]["n"], found["Design"]["params"]) == (21, approx({"p": 12 / 21}))
    assert found["Load"]["mean"] == approx(np.average(load, weights=LIVES["Qty"]))


def test_a_named_quantity_weights_them_as_well(fitted):
    assert fitted(table(**LIVES), "--weights", "Hours=Qty")["Design"]["n"] == 21
    assert fitted(table(**LIVES), "--as-is", "Design")["Design"]["n"] == 8


def test_weights_do_not_make_keys_into_labels(fitted):
    found = fitted(table(Tag=[f"K-{i * 7}" for i in range(8)], Row=range(1, 9), **LIVES))
    assert [found[name]["status"] for name in ("Tag", "Row")] == ["skipped"] * 2


def test_no_note_contradicts_a_code_that_is_left_out(fitted):
    notes = " ".join(fitted(table(depth=[4.1, 5.3, -999, 2.2, 7.9]), way="xlsx")["depth"]["notes"])
    assert "Left out as a missing-value code: -999" in notes
    assert "read as" not in notes


def test_a_quantity_in_doubt_withholds_the_other_columns_too(fitted):
    text = table(**{name.replace("Qty", "Number of pumps"): each for name, each in LIVES.items()})
    found = fitted(text)
    assert [found[name]["status"] for name in ("Hours", "Design")] == ["skipped"] * 2
    for name in ("Hours", "Design"):
        assert fitted(text, *advice(found[name]["reason"])[0])["Design"]["n"] == 21
    assert fitted(text, "--as-is", "Number of pumps")["Design"]["n"] == 8
