"""Whole numbers that doubles would run together stay apart, as groups and as levels."""

import io
from collections import Counter
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import mlepipe
from mlepipe import Accumulator
from tests.sources.data import chunks, partitioned


def arrow(keys, scale=0):
    decimals = pa.array([None if k is None else Decimal(k) for k in keys], pa.decimal128(38, scale))
    return pa.table(
        {"key": decimals, "x": np.arange(len(keys), dtype=float), "one": [1] * len(keys)}
    )


def wide(keys):
    return pl.DataFrame(arrow(keys)).with_columns(key=pl.Series(keys, dtype=pl.Int128))


def objects(keys):
    return arrow(keys).to_pandas().assign(key=pd.Series(keys, dtype=object))


def parquet(table):
    pl.DataFrame(table).write_parquet(file := io.BytesIO())
    return pl.scan_parquet(file.getvalue())


def narrowest(frame):
    """Batches as a reader makes them, each with the dtype that its own values allow."""
    for batch in chunks(frame, 2):
        keys = batch["key"]
        yield batch.astype({"key": float}) if keys.isna().all() else batch.infer_objects()


SOURCES = {
    "parquet": lambda keys: mlepipe.scan(parquet(arrow(keys))),
    "polars": lambda keys: mlepipe.scan(wide(keys)),
    "arrow": lambda keys: mlepipe.scan(arrow(keys).to_reader(2)),
    "arrow, with decimal places": lambda keys: mlepipe.scan(arrow(keys, 4).to_reader(2)),
    "duckdb": lambda keys: mlepipe.scan(
        duckdb.from_arrow(arrow(keys)).select("key::hugeint as key, x, one")
    ),
    "decimals": lambda keys: arrow(keys).to_pandas().mle,
    "integers": lambda keys: objects(keys).mle,
    "categories": lambda keys: arrow(keys).to_pandas().astype({"key": "category"}).mle,
    "arrow in pandas": lambda keys: arrow(keys).to_pandas(types_mapper=pd.ArrowDtype).mle,
    "chunks": lambda keys: mlepipe.scan(
        part for row in chunks(objects(keys), 1) for part in narrowest(row)
    ),
    "dask": lambda keys: partitioned(arrow(keys).to_pandas(), 2).mle,
}
NEAR = [start + step for start in (10**18, -(10**18), 2**63 - 1, 10**30) for step in (0, 1, 2)]


@pytest.mark.parametrize("source", SOURCES)
@settings(max_examples=12)
@given(st.lists(st.sampled_from([*NEAR, 7, None]), min_size=1, max_size=8).filter(any))
@example([10**18, 10**18 + 1, 10**18 + 1])
@example([10**18, 10**18 + 1, None, None, 10**18 + 2])
@example([10**18 + 1, 10**18 + 2, 2**63, 2**63 + 1, None, 7])
def test_groups_and_levels(source, keys):
    mle, counts = SOURCES[source](keys), Counter(keys)
    for by in ("key", ["key", "one"]):
        table = mle.groupby(by).normal("x", sigma=1)
        found = [None if pd.isna(key) else int(key) for key in table.index.get_level_values(0)]
        assert list(zip(found, table["n"], strict=True)) == sorted(
            counts.items(), key=lambda item: (item[0] is None, item[0])
        )
    n = len(keys) - counts.pop(None, 0)
    shares = {f"p[{key}]": count / n for key, count in sorted(counts.items())}
    assert mle.categorical("key").params.to_dict() == pytest.approx(shares)


@pytest.mark.parametrize("start", [10**18, 10**30])
def test_an_accumulator_keeps_them_apart(start):
    keys = [start, start + 1, None, start + 1]
    total = Accumulator("categorical")
    for column in (arrow(keys)["key"], wide(keys)["key"], arrow(keys).to_pandas()["key"]):
        total = Accumulator.from_json(total.update(column).to_json())
    expected = {f"p[{start}]": 1 / 3, f"p[{start + 1}]": 2 / 3}
    assert total.fit().params.to_dict() == pytest.approx(expected)
    assert total.fit().mean == pytest.approx(start)


def test_integers_with_a_gap_in_an_accumulator():
    fit = Accumulator("categorical").update(pl.Series([2**62, 2**62 + 1, None])).fit()
    assert fit.params.to_dict() == {f"p[{2**62}]": 0.5, f"p[{2**62 + 1}]": 0.5}


@pytest.mark.parametrize("start", [10**18, 10**30])
def test_as_the_levels_of_a_regression(start):
    frame = arrow([start, start, start + 1, start + 1]).to_pandas()
    fit = frame.astype({"key": "category"}).mle.linear("key", "x")
    assert fit.coef.tolist() == pytest.approx([0.5, 2])
    assert fit.predict(frame).tolist() == pytest.approx([0.5, 0.5, 2.5, 2.5])
    two = frame.assign(x=[0, 1, 0, 1]).mle.logistic_regression("x", "key")
    assert two.coef.tolist() == pytest.approx([0, 0], abs=1e-9)


def test_long_decimals_are_still_numbers():
    amounts = [Decimal("1e20") + Decimal("0.5"), Decimal("3e20"), Decimal("0.25"), None]
    fit = mlepipe.scan(arrow(amounts, 2).to_reader(2)).normal("key")
    assert (fit.n, fit.mu) == (3, pytest.approx(4e20 / 3))
