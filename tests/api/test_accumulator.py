import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from mlepipe import Accumulator, DataError, Fits, MleError
from mlepipe.distributions.families import NAMES
from mlepipe.estimation.calls import options_of
from mlepipe.estimation.exact import estimator_for
from mlepipe.estimation.likelihood import Likelihood
from tests.sources.data import COLUMN_OF, assert_same, chunks

# The family, its column, the columns that go to update, and the options.
CASES = [
    *(
        (
            name,
            COLUMN_OF[name],
            *(({}, {"trials": 70}) if "trials" in options_of(name) else ({}, {})),
        )
        for name in NAMES
        if not (estimator_for(name) or Likelihood).needs_rows
    ),
    *(("auto", column, {}, {}) for column in ("positive", "rain", "counts", "label", "flag")),
    ("auto", "positive", {"event": "seen", "weights": "weight"}, {}),
    ("binomial", "counts", {"trials": "tries"}, {}),
    ("beta_binomial", "counts", {"trials": "tries", "weights": "weight"}, {}),
    (stats.nakagami, "positive", {}, {"loc": 0}),
    ("weibull", "positive", {"event": "seen", "weights": "weight"}, {}),
    ("weibull", "rain", {}, {"zero_adjusted": True}),
    ("lognormal", "positive", {"left_censored": "flag"}, {}),
    ("normal", "counts", {"upper": "tries"}, {"sigma": 20}),
    ("normal", "real", {"truncated_below": "years"}, {"truncated_above": 100}),
    ("poisson", "tries", {}, {"truncated_below": 60}),
    ("normal", "real", {"weights": "weight"}, {"ddof": 1}),
    ("gamma", "positive", {}, {"shape": 2}),
    ("gamma", "rain", {}, {"zero_adjusted": True}),
    ("exponential", "positive", {"event": "seen"}, {}),
    ("exponential", "rain", {"event": "seen"}, {"zero_adjusted": True}),
    ("poisson", "counts", {"exposure": "years", "weights": "weight"}, {}),
    ("binomial", "counts", {}, {"trials": 60}),
    ("bernoulli", "region", {}, {"success": "east"}),
    ("categorical", "flag", {}, {}),
    ("categorical", "weight", {}, {}),
]


def filled(frame, family, column, roles, options):
    accumulator = Accumulator(family, **options)
    for piece in (frame[:0], frame[:1], *chunks(frame[1:], 400)):
        accumulator.update(piece[column], **{role: piece[name] for role, name in roles.items()})
    return accumulator


@pytest.mark.parametrize(
    "case",
    CASES,
    ids=lambda case: "-".join([getattr(case[0], "name", case[0]), case[1], *case[2], *case[3]]),
)
def test_the_answers_of_the_whole_column(frame, case):
    family, column, roles, options = case
    early = Accumulator.from_json(filled(frame[:500], *case).to_json())
    late = pickle.loads(pickle.dumps(filled(frame[500:], *case)))
    fit, expected = (early + late).fit(), frame.mle.fit(column, family, **roles, **options)
    assert_same(fit, expected)
    assert fit.notes == expected.notes
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(fit)).conf_int(), expected.conf_int())


@pytest.mark.parametrize(
    "case",
    [
        ("gamma", "rain", {"weights": "weight"}, {"zero_adjusted": True}),
        ("weibull", "positive", {"event": "seen"}, {}),
        ("bernoulli", "flag", {}, {}),
        ("beta_binomial", "counts", {"trials": "tries"}, {}),
        ("categorical", "label", {}, {}),
        ("auto", "positive", {}, {}),
        ("auto", "label", {}, {}),
    ],
    ids=lambda case: "-".join(case[:2]),
)
@pytest.mark.parametrize("by", ["region", ["shop", "region"]], ids=str)
def test_the_answers_of_each_group(frame, case, by):
    family, column, roles, options = case
    grouped = family, column, {**roles, "by": by}, options
    late = Accumulator.from_json(filled(frame[500:], *grouped).to_json())
    fits = (late + filled(frame[:500], *grouped)).fit()
    expected = frame.mle.fit(column, family, by=by, **roles, **options)
    assert isinstance(fits, Fits)
    assert_same(fits.to_frame(), expected.to_frame())
    key = next(iter(expected))
    pd.testing.assert_frame_equal(fits[key].conf_int(), expected[key].conf_int())


def test_lines_by_group(frame):
    total = sum(
        Accumulator("linear").update(piece["years"], piece["real"], by=piece["shop"])
        for piece in chunks(frame, 250)
    )
    fits = Accumulator.from_json(total.to_json()).fit()
    assert_same(fits.to_frame(), frame.mle.groupby("shop").linear("years", "real"))


@pytest.mark.parametrize(
    "keys",
    [
        pd.Categorical(["S", "L", None], ["S", "M", "L"], ordered=True),
        pd.array([2**60 + 1, 2**60, None]),
        pd.to_datetime(["2026-03-29 03:00", "2026-01-01 00:00", None]).tz_localize("Europe/Oslo"),
        [True, False, True],
        [1.5, np.nan, -1.0],
    ],
    ids=["categories", "long", "times", "flags", "floats"],
)
def test_keys_come_back_as_they_were(keys):
    rows = pd.DataFrame({"x": [1.0, 2, 4], "key": keys})
    stored = Accumulator("exponential").update(rows["x"], by=rows["key"]).to_json()
    fits = Accumulator.from_json(stored).update(rows["x"], by=rows["key"]).fit()
    expected = pd.concat([rows, rows]).mle.groupby("key").exponential("x")
    found = fits.to_frame()
    assert [*map(str, found.index)] == [*map(str, expected.index)]
    assert found.index.dtype.kind == expected.index.dtype.kind
    assert found["n"].tolist() == expected["n"].tolist()


def test_wrong_keys_leave_the_state():
    total = Accumulator("gamma").update([1.0, 2.0], by=[7, 7])
    before = total.to_json()
    for values, by, message in (
        ([1.0], None, "same keys"),
        ([1.0], ["7"], "has held numbers"),
        ([1.0], "host", "a value for each row"),
        ([1.0], [7, 8], "2 values for 1 rows"),
        ([1.0, -1.0], [8, 9], "-1.0 at row 1"),
    ):
        with pytest.raises(MleError, match=message):
            total.update(values, by=by)
    assert total.to_json() == before


@pytest.mark.parametrize("family", ["gamma", "inverse_gaussian", "poisson"])
@pytest.mark.parametrize("spread", [1e-3, 2e-5, 3e-6])
def test_a_narrow_column_keeps_its_digits(family, spread):
    rng = np.random.default_rng(1)
    values = np.sort(np.rint(1e12 * (1 + spread * rng.normal(size=600))))
    rows = pd.DataFrame({"x": values, "key": rng.choice(3, 600)})
    pieces = [rows[:1], *chunks(rows[1:], 150)]
    each = (Accumulator(family).update(piece["x"], by=piece["key"]) for piece in pieces[:3])
    total = Accumulator.from_json(sum(each).to_json())
    for piece in pieces[3:]:
        total.update(piece["x"], by=piece["key"])
    found, expected = total.fit(), rows.mle.fit("x", family, by="key")
    pd.testing.assert_frame_equal(found.params, expected.params, rtol=1e-10, atol=0)
    pd.testing.assert_series_equal(found.loglik, expected.loglik, rtol=1e-9, atol=0)


def test_the_automatic_choice_says_what_it_left_out(frame):
    total = Accumulator("auto").update([None]).update(frame["real"] - 50)
    assert total.fit().family == "student_t"
    assert any("keeps no rows: laplace" in note for note in total.fit().notes)
    assert total.fit("normal", mu=0).sigma == pytest.approx(
        ((frame["real"] - 50) ** 2).mean() ** 0.5
    )
    with pytest.raises(
        DataError, match=f"{(frame['real'] <= 50).sum()} values outside the support"
    ):
        total.fit("gamma")


def test_cells_with_ranges_may_come_and_go():
    first, second = ["<0.5", 2.0, "0.7", ">9"], [1.0, 3.5, 0.9]
    expected = pd.Series(first + second, name="values").mle.lognormal()
    assert_same(Accumulator("lognormal").update(first).update(second).fit(), expected)
    assert_same(Accumulator("auto").update(second).update(first).fit("lognormal"), expected)


@pytest.mark.parametrize("options", [{}, {"intercept": False}, {"sigma": 2.0}])
@pytest.mark.parametrize("x", ["years", ["years", "flag", "positive"]])
def test_linear(frame, x, options):
    pieces = [
        Accumulator("linear", **options).update(piece[x], piece["real"], weights=piece["weight"])
        for piece in (frame[:1], *chunks(frame[1:], 400))
    ]
    fit = Accumulator.from_json(sum(pieces).to_json()).fit()
    expected = frame.mle.linear(x, "real", weights="weight", **options)
    assert_same(fit, expected)
    pd.testing.assert_series_equal(fit.predict(frame), expected.predict(frame))


TABLES = {
    "pandas": lambda frame: frame,
    "polars": pl.from_pandas,
    "arrow": lambda frame: pa.table(frame.reset_index(drop=True)),
    "arrow batch": lambda frame: pa.record_batch(frame.reset_index(drop=True)),
    "records": lambda frame: frame.to_records(index=False),
}


@given(st.lists(st.tuples(st.sampled_from(list(TABLES)), st.permutations("abc")), min_size=2))
def test_predictors_are_matched_by_name(batches):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal([0, 50, -3, 1], [1, 9, 0.1, 2], (8 * len(batches), 4)))
    rows.columns = list("abcy")
    updated, added = Accumulator("linear"), Accumulator("linear")
    for (kind, order), part in zip(batches, chunks(rows, 8), strict=True):
        updated.update(TABLES[kind](part[order]), part["y"])
        added += Accumulator("linear").update(TABLES[kind](part[order]), part["y"])
    expected = np.linalg.lstsq(rows.assign(y=1.0), rows["y"], rcond=None)[0][:3]
    for total in (updated, added):
        assert total.fit().coef[list("abc")].tolist() == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize("kind", TABLES)
def test_predictors_of_other_names_are_refused(kind):
    table = pd.DataFrame({"a": [1.0, 2, 4], "b": [0.0, 1, 0]})
    line = Accumulator("linear").update(TABLES[kind](table), [1, 2, 3])
    with pytest.raises(DataError, match=r"\['a', 'b'\] so far, and now \['a', 'c'\]"):
        line.update(TABLES[kind](table.rename(columns={"b": "c"})), [1, 2, 3])


def test_how_rows_and_predictors_are_paired():
    x, y = pd.Series([1.0, 2, 4, 8]), pd.Series([3.0, 5, 9, 17])
    assert Accumulator("linear").update(x, y[::-1]).fit().slope == pytest.approx(2)
    assert Accumulator("linear").update(x[::-1].values, y[::-1]).fit().slope == pytest.approx(2)
    table = pd.DataFrame({"a": x, "b": x**2})
    both = Accumulator("linear").update(table[:2], y[:2]).update(table[["b", "a"]][2:], y[2:])
    assert both.fit().coef.tolist() == pytest.approx([1, 2, 0], abs=1e-12)
    with pytest.raises(DataError, match="same predictors"):
        both.update(table[["a"]], y)
    with pytest.raises(DataError, match="3 values for 4 rows"):
        both.update(table.values, y.values[:3])


@given(st.lists(st.lists(st.integers(0, 1000), max_size=5), min_size=1, max_size=5))
def test_any_split_at_a_large_offset(batches):
    total = sum(Accumulator("normal").update(1e12 + np.array(b)) for b in [*batches, [0, 1]])
    values = [*(value for batch in batches for value in batch), 0, 1]
    assert total.n == len(values)
    assert total.fit().sigma == pytest.approx(np.std(values), rel=1e-12)


@pytest.mark.parametrize(
    "family, options, good, bad, keywords, message",
    [
        ("gamma", {}, [1.0], [2.0, -1.0], {}, "-1.0 at row 1"),
        ("normal", {}, [1.0], [np.inf], {}, "inf at row 0"),
        ("normal", {}, [1.0], ["a"], {}, "text"),
        ("lognormal", {}, [1.0], ["<0.5", 2.0], {}, r"ranges such as '<0.5'.*auto"),
        ("weibull", {}, [1.0], [2.0, 0.0], {}, "0.0 at row 1"),
        ("weibull", {}, [1.0], [2.0], {"weights": [-1]}, "-1 at row 0"),
        ("weibull", {}, [1.0], ["a"], {}, "text"),
        ("weibull", {"truncated_below": 1}, [1.0], [0.5], {}, "truncation bounds"),
        ("negative_binomial", {}, [1], [2.5], {}, "2.5 at row 0"),
        ("auto", {}, [1.0], [-np.inf], {}, "-inf at row 0"),
        ("auto", {}, [1.0], ["a"], {}, "has held numbers"),
        ("auto", {}, [None], pd.to_datetime(["2026-01-01"]), {}, "dates"),
        ("auto", {}, ["a"], list(map("id{}".format, range(2000))), {}, "different labels"),
        ("gamma", {}, pd.to_timedelta([1], "h"), [2.0], {}, "has held durations"),
        ("normal", {}, [None], ["a"], {}, "'a' at row 0"),
        ("normal", {}, [1.0], [2.0], {"weights": [0.5]}, "sampling weights"),
        ("poisson", {}, [1], [2], {"exposure": [2.0]}, "same values by row"),
        ("binomial", {"trials": 3}, [1], [4], {}, "above the trials"),
        ("beta", {"zero_adjusted": True}, [0.0], [1.0], {}, "support"),
        ("bernoulli", {}, [0, 1], [2], {}, "2 at row 0"),
        ("bernoulli", {}, [0, 1], range(2000), {}, "2 at row 2"),
        ("bernoulli", {}, [None], ["a", "b"], {}, "success="),
        ("bernoulli", {"success": "a"}, ["a", "b"], ["c"] * 3, {}, "two labels"),
        ("categorical", {}, ["a"], [1, 2], {}, "has held text"),
        ("categorical", {}, ["a"], pd.Series([b"b"]), {}, "only text and numbers"),
        ("categorical", {}, [1], range(2000), {}, "too many levels"),
    ],
)
def test_a_rejected_batch_leaves_the_state(family, options, good, bad, keywords, message):
    accumulator = Accumulator(family, **options).update(good)
    before = accumulator.to_json()
    with pytest.raises(DataError, match=message):
        accumulator.update(bad, **keywords)
    assert accumulator.to_json() == before


def test_a_rejected_line_leaves_the_state():
    line = Accumulator("linear").update([1, 2, 3], [2, 4, 7])
    for x, y in (([np.inf], [1]), ([1], [np.inf]), (["a"], [1])):
        with pytest.raises(DataError, match="Column '[xy]'"):
            line.update(x, y)
    assert line.fit().slope == pytest.approx(stats.linregress([1, 2, 3], [2, 4, 7]).slope)


def test_labels_after_a_batch_of_gaps_keep_their_order():
    sizes = pd.Series(["S", "L", "S"], dtype=pd.CategoricalDtype(["S", "M", "L"]))
    fit = Accumulator("categorical").update([np.nan]).update(sizes).update([None]).fit()
    assert (list(fit.params.index), fit.n_missing) == (["p[S]", "p[L]"], 2)


def test_what_needs_the_rows_points_to_scan():
    values = [1.0, 2.0, 4.0, 5.0, 7.5] * 4
    for call in (
        lambda: Accumulator("laplace"),
        lambda: Accumulator("linear", degree=2),
        lambda: Accumulator("linear", robust=True),
        lambda: Accumulator("logistic_regression"),
        lambda: Accumulator("negative_binomial").update([1, 2], exposure=[1.0, 2.0]),
        lambda: Accumulator("auto").update(values).fit("laplace"),
        lambda: Accumulator("normal").update(values).fit().gof(),
        lambda: Accumulator("weibull").update(values).fit().gof(),
    ):
        with pytest.raises(MleError, match=r"mlepipe\.scan"):
            call()


def test_durations_are_seconds_in_any_unit():
    first = Accumulator("normal").update(np.array([1, 3], "timedelta64[m]").astype("m8[s]"))
    fit = Accumulator.from_json(first.to_json()).update(pd.to_timedelta([500], "ms")).fit()
    assert (fit.mu, fit.unit) == (pytest.approx(240.5 / 3), "seconds")


def test_ranges_are_plain_labels_to_a_categorical():
    assert Accumulator("categorical").update(["<5", "5-9", "<5"]).fit().params["p[<5]"] == 2 / 3


def test_wrong_calls():
    with pytest.raises(MleError, match="same options"):
        Accumulator("normal") + Accumulator("normal", sigma=1)
    with pytest.raises(TypeError, match="to update"):
        Accumulator("normal", weights="w")
    with pytest.raises(TypeError, match=r"update\(values\)"):
        Accumulator("normal").update([1.0], [2.0])
    with pytest.raises(DataError, match="no values yet"):
        Accumulator("normal").fit()


def test_fits_and_sums_are_not_changed_by_later_updates():
    accumulator = Accumulator("normal").update([1.0, 3.0])
    fit, total = accumulator.fit(), accumulator + Accumulator("normal")
    accumulator.update([100.0])
    assert (fit.mu, total.n) == (2, 2)
    assert fit.loglik_at(mu=0) == pytest.approx(stats.norm.logpdf([1, 3]).sum())
    assert repr(accumulator) == "<Accumulator('normal') of 3 observations>"


@pytest.mark.parametrize(
    "change, message",
    [
        (lambda document: document.update(version=3), "Upgrade"),
        (lambda document: document.pop("family"), "'family' is missing"),
        (lambda document: document["statistics"].pop("log_mean"), "not the JSON"),
        (lambda document: document["statistics"]["moments"].update(mean=None), "not the JSON"),
    ],
)
def test_damaged_json(change, message):
    document = json.loads(Accumulator("gamma").update([1.0, 2.0]).to_json())
    change(document)
    with pytest.raises(DataError, match=message):
        Accumulator.from_json(json.dumps(document))


# Written by the first release. Never regenerate it: users hold files like these.
VERSION_1 = (Path(__file__).parent / "accumulators-v1.jsonl").read_text("utf-8").splitlines()


@pytest.mark.parametrize("line", VERSION_1, ids=range(len(VERSION_1)))
def test_version_1_still_opens(line):
    sample = json.loads(line)
    rows, stored = pd.DataFrame(sample["rows"]), sample["accumulator"]
    accumulator = Accumulator.from_json(json.dumps(stored))
    roles = stored["per_row"]
    columns = ["x", "y"] if stored["family"] == "linear" else ["x"]
    batch = [rows[c] for c in columns], {role: rows[role] for role in roles}
    accumulator.update(*batch[0], **batch[1])
    accumulator += Accumulator(stored["family"], **stored["options"]).update(*batch[0], **batch[1])
    thrice, keywords = pd.concat([rows] * 3).mle, {**stored["options"], **{r: r for r in roles}}
    if stored["family"] == "linear":
        assert_same(accumulator.fit(), thrice.linear("x", "y", **keywords))
    else:
        assert_same(accumulator.fit(), thrice.fit("x", stored["family"], **keywords))


def test_a_pickle_holds_only_the_public_name_and_the_json():
    text = json.dumps(json.loads(VERSION_1[0])["accumulator"])
    frozen = b"\x80\x02cmlepipe\nAccumulator\n)\x81V" + text.encode() + b"\nb."
    assert pickle.loads(frozen).to_json() == Accumulator.from_json(text).to_json()
    assert b"cmlepipe\nAccumulator\n" in pickle.dumps(Accumulator("normal"), protocol=2)


@pytest.mark.parametrize("shape", [3.7e12, 1.3e14, 2.9e17])
def test_the_error_of_a_narrow_gamma_does_not_cancel(shape):
    x, accumulator = np.random.default_rng(1).gamma(shape, 1.7, 137), Accumulator("gamma")
    accumulator.update(x[:50])
    accumulator.update(x[50:])
    for found in (pd.Series(x).mle.gamma(), accumulator.fit()):  # as for a normal's variance
        assert (found.se / found.params).tolist() == pytest.approx([(2 / 137) ** 0.5] * 2, rel=1e-9)
