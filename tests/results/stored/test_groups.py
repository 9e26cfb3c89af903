import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal, assert_series_equal
from pytest import approx

import mlepipe
from mlepipe import DataError, MleError
from tests.results.test_fits import CALLS, FRAME

FROZEN = Path(__file__).with_name("fits-version-1.jsonl")
ROWS = pd.concat([FRAME, FRAME[:1].assign(host="alone")])
ALL_CALLS = CALLS | {
    "exposure": lambda mle, **by: mle.poisson("count", exposure="x", **by),
    "columns": lambda mle, **by: mle.lognormal(["x", "zeros"], zero_adjusted=True, **by),
    "threshold": lambda mle, **by: mle.generalized_pareto("x", threshold=3, shape=0.1, **by),
}


def loaded(fits):
    return mlepipe.from_json(fits.to_json())


@pytest.mark.parametrize("name", ALL_CALLS)
def test_loaded_fits_answer_as_they_did(name):
    fits = ALL_CALLS[name](ROWS.mle, by="host")
    back, key = pickle.loads(pickle.dumps(fits)), list(fits)[1]
    assert_frame_equal(back.to_frame(), fits.to_frame(), check_exact=True)
    assert_frame_equal(back.conf_int(), fits.conf_int())
    assert (repr(back), repr(back[key])) == (repr(fits), repr(fits[key]))
    assert_series_equal(back.notes, fits.notes)
    assert_frame_equal(loaded(back).conf_int(), fits.conf_int())
    assert loaded(back[key]).params.equals(fits[key].params)
    if hasattr(fits[key], "predict"):
        assert_series_equal(back.predict(ROWS), fits.predict(ROWS))
    if hasattr(fits[key], "sf"):
        assert back.sf(ROWS).equals(fits.sf(ROWS))
        assert back[key].verdict == fits[key].verdict
        near, exact = (each.quantile(0.9).drop(columns="observed") for each in (back, fits))
        assert near.to_numpy() == approx(exact.to_numpy(), rel=0.15, nan_ok=True)
        assert back[key].quantile(0.9).iloc[0, :3].tolist() == approx(
            near.loc[key].iloc[0].tolist()
        )
    if name != "auto":
        np.testing.assert_array_equal(back.test_equal(), fits.test_equal())


KEYS = {
    "category": FRAME["host"].astype(pd.CategoricalDtype(["c", "a", "z"], True)),
    "missing": FRAME["host"].replace("a", None),
    "nullable": FRAME["count"].clip(2, 3).astype("Int32").mask(FRAME["seen"]),
    "zoned": FRAME["ts"].dt.floor("2h").dt.tz_localize("Europe/Paris").dt.as_unit("s"),
    "periods": FRAME["ts"].dt.to_period("h"),
    "bins": pd.cut(FRAME["u"], [-9, 0, 9]),
    "flags": FRAME["seen"],
}


@pytest.mark.parametrize("by", ["key", ["grade", "key"]])
@pytest.mark.parametrize("key", KEYS.values(), ids=KEYS)
def test_keys_keep_their_type(key, by):
    frame = FRAME.assign(key=key)
    fits = frame.mle.normal("x", by=by)
    assert_frame_equal(loaded(fits).to_frame(), fits.to_frame())
    assert loaded(fits).sf(frame).equals(fits.sf(frame))
    assert fits.sf(frame).notna().mean() > 0.95


def test_periods_are_stored_and_values_are_not():
    fits = FRAME.mle.normal("x", by=pd.Grouper(key="ts", freq="100min", offset="7min"))
    assert loaded(fits).sf(FRAME).equals(fits.sf(FRAME))
    fits = FRAME.mle.normal("x", by=FRAME["u"] > 0)
    assert loaded(fits).sf(FRAME, by=FRAME["u"] > 0).equals(fits.sf(FRAME))
    with pytest.raises(MleError, match="as by="):
        loaded(fits).sf(FRAME)


def test_a_loaded_fit_leaves_out_the_same_codes():
    x = pd.Series([*FRAME["x"], -999, -999, -999])
    assert np.isnan(loaded(x.mle.fit()).sf(x)).sum() == 3


def test_newer_json_asks_for_an_upgrade():
    document = json.loads(FRAME.mle.gamma("x", by="host").to_json()) | {"version": 2}
    with pytest.raises(DataError, match="Upgrade mlepipe"):
        mlepipe.from_json(json.dumps(document))


def places(value, path=()):
    children = value.items() if isinstance(value, dict) else enumerate(value)
    for key, child in children:
        yield (*path, key)
        if isinstance(child, dict | list):
            yield from places(child, (*path, key))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.data())
def test_damaged_json_is_refused_or_works(data):
    document = json.loads(data.draw(st.sampled_from(FROZEN.read_text().splitlines())))["fits"]
    *path, last = data.draw(st.sampled_from(list(places(document))))
    owner = document
    for key in path:
        owner = owner[key]
    owner[last] = data.draw(st.sampled_from([None, -1, 7, "x", [], {}, "AAAA", True]))
    try:
        fits = mlepipe.from_json(json.dumps(document))
    except DataError as error:
        assert str(error).startswith("This is")
    else:
        assert repr(fits) and len(fits.conf_int()) and len(fits.notes)
        assert all(repr(fit) for fit in fits.values())


@pytest.mark.parametrize("place", range(4))
def test_version_1_opens_whole(place):
    frozen = json.loads(FROZEN.read_text().splitlines()[place])
    fits, rows = mlepipe.from_json(json.dumps(frozen["fits"])), pd.DataFrame(frozen["rows"])
    rows["ts"] = pd.to_datetime(rows["ts"])
    score = fits.predict if fits.family.iloc[0] == "linear" else fits.sf
    assert score(rows).tolist() == approx(frozen["scores"])
    assert fits.conf_int().to_numpy().ravel().tolist() == approx(frozen["intervals"])


def test_a_frozen_corrected_test_keeps_its_p_value():
    fits = mlepipe.load(FROZEN.with_name("fits-version-1-corrected.json"))
    assert fits.test_equal().tolist() == approx([15.69591416, 10.0, 0.28853436])
