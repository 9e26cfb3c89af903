"""Non-detects, life data, and flags that do not say enough."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import mlepipe
from tests.selection.roles.conftest import WAYS, advice, csv_of, lognormal_loglik, table

DETECTED = [0.7, 0.8, 1.1, 1.6, 2.3, 3.9, 7.4]
LIMITS = [0.5] * 4 + [1.0]
LEAD = LIMITS + DETECTED
IS_BELOW = [True] * 5 + [False] * 7
ZINC = [31.2, 45.9, 28.4, 52.7, 39.1, 10, 61.3, 10, 44.8, 10, 36.5, 47.2]
OF_LEAD = approx({"mu": -0.276525, "sigma": 1.295894}, rel=1e-5)
AS_LOGNORMAL = "--family", "lead=lognormal"


def marks(true, false, flags=IS_BELOW):
    return [true if flag else false for flag in flags]


@pytest.mark.parametrize("way", WAYS)
def test_non_detects_in_the_cells(fitted, way):
    text = table(lead=[f"<{limit}" for limit in LIMITS] + DETECTED)
    lead = fitted(text, *AS_LOGNORMAL, way=way)["lead"]
    assert (lead["n"], lead["n_censored"], lead["mean"]) == (12, 5, approx(np.mean(DETECTED)))
    assert lead["notes"][0] == "7 exact, 5 below a limit."
    assert way in ("frame", "scan") or lead["params"] == OF_LEAD


@pytest.mark.parametrize(
    "form",
    ["≤ {}", "Below LOQ ({})", "<LOD {}", "ND ({})", "ND<{}", "{} U", "<{} (MDL)", "unter {}"],
)
def test_ways_to_type_a_limit(fitted, form):
    text = table(lead=[*map(form.format, LIMITS), "0.7 J", *DETECTED[1:]])
    assert fitted(text, *AS_LOGNORMAL)["lead"]["params"] == OF_LEAD


def test_limits_with_a_unit_a_decimal_comma_or_a_stray_word(fitted):
    cells = [f"<{limit}" for limit in LIMITS] + list(map(str, DETECTED))
    with_unit = table(lead=[f"{cell} mg/L" for cell in cells])
    with_comma = "lead;site\n" + "\n".join(f"{cell.replace('.', ',')};a" for cell in cells)
    with_stray = table(lead=[*cells[:7], "broken", "n/a", *cells[7:]])
    for text in (with_unit, with_comma, with_stray):
        assert fitted(text, *AS_LOGNORMAL)["lead"]["params"] == OF_LEAD
    assert "A9 (broken)" in " ".join(fitted(with_stray)["lead"]["notes"])


@pytest.mark.parametrize("way", WAYS)
def test_nd_lies_below_its_rows_limit_or_else_the_least_detected_value(fitted, way):
    cells = ["ND", "BDL", "nd", "<LOD", "ND", *DETECTED]
    with_limits = fitted(table(lead=cells, MDL=LIMITS + [0.5] * 7), *AS_LOGNORMAL, way=way)
    alone = fitted(table(lead=cells), *AS_LOGNORMAL, way=way)["lead"]
    assert (with_limits["lead"]["n_censored"], alone["n_censored"]) == (5, 5)
    assert with_limits["MDL"]["status"] == "skipped"
    assert "least detected value, 0.7" in " ".join(alone["notes"])
    if way not in ("frame", "scan"):
        assert with_limits["lead"]["params"] == OF_LEAD
        assert alone["loglik"] == approx(lognormal_loglik(alone, DETECTED, below=[0.7] * 5))


def test_as_is_leaves_nd_out(fitted):
    lead = fitted(table(lead=["ND", "ND", *DETECTED]), "--as-is", "lead")["lead"]
    assert (lead["n"], lead["n_missing"], lead["n_censored"]) == (7, 2, 0)


def test_n_d_is_a_non_detect_only_among_concentrations(fitted):
    cells = ["n.d.", "n.d.", *DETECTED]
    found = fitted(csv_of(["growth", "Blei (mg/L)"], cells, cells))
    assert [found[name]["n_censored"] for name in found] == [0, 2]


def test_a_word_for_a_large_value_withholds_the_fit(fitted):
    text = table(colonies=[120, 45, "TNTC", 210, 88])
    reason = fitted(text)["colonies"]["reason"]
    assert "A4 (TNTC)" in reason
    assert fitted(text, "--family", "colonies=gamma")["colonies"]["status"] == "skipped"
    assert fitted(text, "--as-is", "colonies")["colonies"]["n"] == 4


FLAGS = {
    "lead_cens": marks(True, False),
    "LeadCen": marks(1, 0),
    "LeaCen": marks(1, 0),
    "d_lead": marks(0, 1),
    "lead detected": marks("N", "Y"),
    "lead_nd": marks("x", ""),
    "Qualifier": marks("U", ""),
    "lab flag": ["U", "UJ", "U", "BU", "U", "J", *[""] * 6],
    "remark_cd": marks("<", "="),
    "Censored": marks("yes", "no"),
    "zensiert": marks(1, 0),
    "Condition": marks("Not Detected", ""),
}


@pytest.mark.parametrize("flag", FLAGS)
def test_a_flag_censors_its_own_column_and_never_its_neighbour(fitted, flag):
    names = ["zinc", "lead", "zinc_cens", flag]
    found = fitted(csv_of(names, ZINC, LEAD, np.equal(ZINC, 10), FLAGS[flag]), *AS_LOGNORMAL)
    assert (found["lead"]["params"], found["zinc"]["n_censored"]) == (OF_LEAD, 3)
    assert [found[name]["status"] for name in names[2:]] == ["skipped", "skipped"]


@settings(max_examples=6, derandomize=True, deadline=None)
@given(st.permutations(["lead", "lead_cens", "zinc", "d_zinc", "ph"]))
def test_named_flags_hold_in_any_order(order):
    columns = {"lead": LEAD, "lead_cens": IS_BELOW, "zinc": ZINC, "d_zinc": np.not_equal(ZINC, 10)}
    found = pd.DataFrame(columns | {"ph": np.sqrt(ZINC[::-1])})[order].mle.fit_all(
        families=["lognormal"]
    )
    assert found.loc[["lead", "zinc", "ph"], "n_censored"].tolist() == [5, 3, 0]


@pytest.mark.parametrize("in_front", [False, True])
def test_qualifiers_and_results_in_turn(fitted, in_front):
    pairs = [(LEAD, marks("<", "")), (ZINC, marks("<", "", np.equal(ZINC, 10)))]
    names, columns = [("lead", "Q"), ("zinc", "Q")], pairs
    step = -1 if in_front else 1
    text = csv_of([n for p in names for n in p[::step]], *(c for p in columns for c in p[::step]))
    found = fitted(text)
    assert (found["lead"]["n_censored"], found["zinc"]["n_censored"]) == (5, 3)


@pytest.mark.parametrize("put_in", ["", 0, "half"])
def test_a_result_without_a_value_takes_its_detection_limit(fitted, put_in):
    lead = [limit / 2 if put_in == "half" else put_in for limit in LIMITS] + DETECTED
    text = table(lead=lead, Qualifier=marks("U", ""), Detection__limit=LIMITS + [0.5] * 7)
    assert fitted(text, *AS_LOGNORMAL)["lead"]["params"] == OF_LEAD


def test_values_that_are_their_detection_limit_need_no_flag(fitted):
    text = table(lead=LEAD, RL=LIMITS + [0.5] * 7)
    assert fitted(text, *AS_LOGNORMAL)["lead"]["params"] == OF_LEAD


def test_a_qualifier_may_censor_on_both_sides(fitted):
    text = table(Sign=[*marks("<", "")[:-1], ">"], lead=LEAD)
    lead = fitted(text, *AS_LOGNORMAL)["lead"]
    assert lead["loglik"] == approx(lognormal_loglik(lead, DETECTED[:-1], LIMITS, [7.4]))


def test_a_month_of_sampling_is_no_lifetime(fitted):
    found = fitted(table(Month=[1, 2, 3, 4] * 3, lead=LEAD, Censored=IS_BELOW))
    assert (found["Month"]["status"], found["lead"]["n_censored"]) == ("skipped", 5)


HOURS = [450, 1150, 1600, 2070, 2200, 3100, 4300, 8100]
FAILED = [True, True, True, True, False, True, False, False]
QUANTITY = [1, 1, 1, 1, 3, 1, 6, 10]
OF_HOURS = approx({"shape": 0.724741, "scale": 42078.45}, rel=1e-5)


@pytest.mark.parametrize("way", WAYS)
def test_life_data(fitted, way):
    text = csv_of(["Hours", "F/S", "Qty"], HOURS, marks("F", "S", FAILED), QUANTITY)
    found = fitted(text, "--family", "Hours=weibull", way=way)
    hours = found["Hours"]
    assert (hours["n"], hours["n_censored"], hours["mean"]) == (24, 19, approx(1674))
    assert hours["notes"][0].startswith("5 failed, 19 still running")
    assert (found["F/S"]["status"], found["Qty"]["status"]) == ("skipped", "skipped")
    assert way in ("frame", "scan") or hours["params"] == OF_HOURS


@pytest.mark.parametrize(
    ("duration", "flag", "failed", "running", "count"),
    [
        ("Time to failure", "State", "Failed", "Still running", "Number in State"),
        ("T", "E", 1, 0, "n"),
        ("time", "status", 1, 0, "count"),
        ("cycles", "censored", False, True, "freq"),
        ("km", "Failure mode", "Wear", "Suspended", "Units"),
        ("miles", "Status (1=failed; 2=running)", 1, 2, "Qty"),
        ("os_months", "os_event", 1, 0, "Qty"),
        ("Life", "Runout", "", "x", "Qty"),
        ("Betriebsstunden", "Zustand", "ausgefallen", "intakt", "Anzahl"),
        ("Durée", "État", "panne", "en service", "Quantité"),
        ("Horas", "Estado", "fallo", "suspendido", "Cantidad"),
        ("Tempo", "Falha", "yes", "no", "Quantidade"),
    ],
)
def test_life_data_in_other_words(fitted, duration, flag, failed, running, count):
    text = csv_of([count, flag, duration], QUANTITY, marks(failed, running, FAILED), HOURS)
    assert fitted(text, "--family", f"{duration}=weibull")[duration]["params"] == OF_HOURS


def test_covariates_beside_a_life_are_not_censored(fitted):
    others = np.random.default_rng(0).lognormal(3, 0.3, (2, 8)).round(1)
    found = fitted(table(time=HOURS, age=others[0], died=FAILED, repair__time=others[1]))
    assert [found[name]["n_censored"] for name in ("time", "age", "repair time")] == [3, 0, 0]


@pytest.mark.parametrize(
    ("flag", "labels"),
    [
        ("sex", ["F", "M"]),
        ("marital status", ["single", "married"]),
        ("status", [200, 404]),
        ("area", ["U", "R"]),
        ("state", ["ND", "SD", "MN", "IA"]),
        ("smoker", [0, 1]),
    ],
)
def test_what_is_no_flag(fitted, flag, labels):
    hours = fitted(csv_of(["hours", flag], HOURS, np.resize(labels, 8)))["hours"]
    assert (hours["status"], hours["n"], hours["n_censored"]) == ("fitted", 8, 0)


@pytest.mark.parametrize("censored", [0, 1])
def test_the_end_of_a_study_shows_which_code_means_censored(fitted, censored):
    time = [*HOURS, 9000, 9000, 9000, 9000]
    codes = marks(1 - censored, censored, [*FAILED, *[False] * 4])
    assert fitted(table(time=time, cens=codes))["time"]["n_censored"] == 7


SCATTERED = [2.1, 0.4, 5.3, 1.7, 3.2, 0.9, 4.4, 2.8, 6.1, 1.2]
MARKED = np.arange(10) % 3 == 0


@pytest.mark.parametrize(
    ("name", "flag", "marked", "other", "meanings"),
    [
        ("value", "censored", "yes", "no", ["below", "above"]),
        ("my value", "status", 1, 0, ["others below", "below", "others above", "above"]),
        ("time", "status", 1, 2, ["above", "others above"]),
        ("time", "cens", 1, 0, ["others above", "above"]),
        ("days open", "status", "open", "closed", ["others above", "above"]),
    ],
)
def test_an_unclear_flag_withholds_the_fit_and_each_advice_does_what_it_says(
    fitted, name, flag, marked, other, meanings
):
    text, x = csv_of([name, flag], SCATTERED, marks(marked, other, MARKED)), np.array(SCATTERED)
    family = "--family", f"{name}=lognormal"
    withheld = fitted(text, *family)[name]
    assert withheld["status"] == "skipped"
    for options, meaning in zip(advice(withheld["reason"]), [*meanings, "exact"], strict=True):
        record = fitted(text, *family, *options)[name]
        rows = (meaning.startswith("others") != MARKED) & (meaning != "exact")
        ends = {} if meaning == "exact" else {meaning.split()[-1]: x[rows]}
        assert record["loglik"] == approx(lognormal_loglik(record, x[~rows], **ends))


def test_the_advice_of_fit_all_is_python():
    frame = pd.DataFrame({"time": SCATTERED, "status": marks(1, 2, MARKED)})
    reason = frame.mle.fit_all().loc["time", "reason"]
    assert "if 1 means that the real value is larger, use event={'time': 'status:2'}" in reason
    assert frame.mle.fit_all(event={"time": "status:2"}).loc["time", "n_censored"] == 4
    assert frame.mle.fit_all(as_is="time")["status"].tolist() == ["fitted", "fitted"]
    with pytest.raises(mlepipe.DataError, match="never holds '3'; it has 1, 2"):
        frame.mle.fit_all(event={"time": "status:3"})


def test_two_events_for_one_duration_are_not_chosen_between(fitted):
    text = table(time=SCATTERED, died=MARKED, relapse=np.arange(10) % 2 == 0)
    options = advice(fitted(text)["time"]["reason"])
    assert [fitted(text, *each)["time"]["n_censored"] for each in options] == [6, 5, 0]


def test_the_choice_for_one_column_refuses_to_overlook_a_flag():
    frame = pd.DataFrame({"hours": HOURS, "failed": FAILED, "state": marks("F", "S", FAILED)})
    with pytest.raises(mlepipe.DataError, match="event='failed'"):
        frame[["hours", "failed"]].mle.fit("hours")
    with pytest.raises(mlepipe.DataError, match=r"event=~df\['state'\].isin\(\['S'\]\)"):
        frame[["hours", "state"]].mle.fit("hours")
    assert frame.mle.fit("hours", as_is=True).n == frame.mle.weibull("hours").n == 8


def test_a_flag_far_down_a_stream_is_seen():
    hours = np.random.default_rng(1).weibull(1.5, 40_000) * 100
    frame = pd.DataFrame({"hours": hours, "state": np.where(np.arange(40_000) < 39_998, "F", "S")})
    batches = (frame[start : start + 9000] for start in range(0, 40_000, 9000))
    assert mlepipe.scan(batches).fit_all().loc["hours", "n_censored"] == 2


def test_blanks_in_another_column_do_not_draw_the_flag_from_a_life(fitted):
    cost = [round(hours / 7) if failed else "" for hours, failed in zip(HOURS, FAILED, strict=True)]
    found = fitted(table(hours=HOURS, censored=np.logical_not(FAILED), cost=cost))
    assert (found["hours"]["n_censored"], found["cost"]["n_censored"]) == (3, 0)


def test_a_life_that_only_the_failures_have_is_withheld(fitted):
    miles = [hours if failed else "" for hours, failed in zip(HOURS, FAILED, strict=True)]
    assert "have no value" in fitted(table(miles=miles, failed=FAILED))["miles"]["reason"]


def test_a_flag_of_a_missing_column_is_not_given_to_another(fitted):
    lead = fitted(table(lead=LEAD, Pb_cens=IS_BELOW))["lead"]
    assert "--left-censored lead=Pb_cens" in lead["reason"]


@pytest.mark.parametrize(
    ("names", "status"),
    [
        (["time", "rejection"], "skipped"),
        (["days to rejection", "rejection"], "skipped"),
        (["time1", "infection1"], "skipped"),
        (["time", "treatment"], "fitted"),
        (["mileage", "diesel"], "fitted"),
    ],
)
def test_a_flag_that_is_named_after_its_event(fitted, names, status):
    text = csv_of(names, [37, 19, 57, 93, 16, 22, 20, 18, 63, 29], [1, 1, 0, 1, 1, 0, 1, 1, 0, 1])
    record = fitted(text)[names[0]]
    assert record["status"] == status
    for option in advice(record["reason"])[1:2]:
        assert fitted(text, *option)[names[0]]["n_censored"] in (3, 7)


def test_one_column_is_not_fitted_as_exact_beside_an_unclear_flag():
    frame = pd.DataFrame({"time": [37, 19, 57, 93, 16, 22, 20, 18], "status": [2, 2, 1, 2] * 2})
    with pytest.raises(mlepipe.DataError, match="'status' may mark censoring"):
        frame.mle.fit("time")
    assert frame.mle.fit("time", as_is=True).n == 8


CYCLES = [410.5, 1150.2, 620.8, 2070.1, 930.4, 3100.9]


@pytest.mark.parametrize(
    "text",
    [
        csv_of(["Failures", "Suspensions"], CYCLES, [2200, 4300, 8100, None, None, None]),
        csv_of(["Failure times", "Censored times"], CYCLES, CYCLES[::-1]),
        table(cycles=CYCLES, result=["fail", "pass"] * 3),
        table(cycles=CYCLES, remarks=["seal", "shaft", "still running"] * 2),
    ],
)
def test_failures_are_not_fitted_without_their_suspensions(fitted, text):
    record, _ = fitted(text).values()
    assert record["status"] == "skipped"
    assert fitted(text, *advice(record["reason"])[-1])[record["column"]]["n"] == 6
