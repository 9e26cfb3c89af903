"""Factorizing in parts gives what pandas gives for the whole."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from mlepipe.sources import factorizing
from mlepipe.sources.columns import unwrapped

ROWS = np.random.default_rng(0).integers(0, 5, 500)
WORDS, NUMBERS = ["b", "a", None, "é", "c"], [3, 1, None, 2**60 + 1, 2**60]
DAYS = ["2024-03-01", "2023-01-01", None, "2024-03-02", "1970-01-01"]
COLUMNS = {
    "text": pd.Series(WORDS, dtype="string[pyarrow]"),
    "Python strings": pd.Series(WORDS, dtype="string[python]"),
    "Arrow text": pd.Series(WORDS, dtype=pd.ArrowDtype(pa.string())),
    "objects": pd.Series(["x" * 9, "".join("x" * 9), np.nan, None, 1], dtype=object),
    "tuples": pd.Series([(1, 2), (1, 3), None, (0, 0), (1, 2)]),
    "floats": pd.Series([0.5, -0.0, np.nan, 0.0, np.inf]),
    "nullable": pd.Series(NUMBERS, dtype="Int64"),
    "Arrow integers": pd.Series(NUMBERS, dtype="int64[pyarrow]"),
    "flags": pd.Series([True, False, True, True, False]),
    "dates": pd.Series(pd.to_datetime(DAYS)),
    "dates in a zone": pd.Series(pd.to_datetime(DAYS, utc=True)).dt.tz_convert("Asia/Tokyo"),
    "periods": pd.Series(pd.PeriodIndex(DAYS, freq="D")),
    "intervals": pd.Series(pd.IntervalIndex.from_breaks(range(6))),
    "sparse": pd.Series([0, 1, np.nan, 0, 2], dtype="Sparse[float64]"),
    "nothing": pd.Series([None] * 5, dtype="string[pyarrow]"),
    "Arrow dictionary": pd.Series(
        pd.arrays.ArrowExtensionArray(pa.array(WORDS).dictionary_encode())
    ),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_parts_give_the_codes_and_values_of_the_whole(name, monkeypatch):
    monkeypatch.setattr(factorizing, "_PART_ROWS", 16)
    monkeypatch.setattr(factorizing, "_ROWS_PER_VALUE", 2)
    column = unwrapped(COLUMNS[name].take(np.r_[np.zeros(40, int), ROWS]))
    codes, values = pd.factorize(column)
    found = factorizing.factorized(column)
    places = pd.Index(list(values), object, tupleize_cols=False).get_indexer(
        pd.Index(list(found.values), object, tupleize_cols=False)
    )
    assert sorted(places) == list(range(len(values)))
    assert found.values.dtype == pd.Index(values, tupleize_cols=False).dtype
    np.testing.assert_array_equal(found.codes(np.r_[places, -1]), codes)
    assert found.has_missing == (codes < 0).any()


def test_a_long_text_column_by_long_text_keys():
    random = np.random.default_rng(1)
    frame = pd.DataFrame(
        {name: random.choice(np.array(WORDS, object), 300_000) for name in ("key", "label")}
    )
    table = frame.mle.groupby("key").categorical("label")
    shares = frame.groupby("key", dropna=False)["label"].agg(lambda s: (s.dropna() == "a").mean())
    np.testing.assert_allclose(table["p[a]"], shares)
