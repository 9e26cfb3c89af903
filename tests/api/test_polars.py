import datetime as dt

import polars as pl
import pytest

import mlepipe.polars
from tests.sources.data import assert_same


@pytest.fixture(scope="module")
def table(frame):
    return pl.from_pandas(frame)


@pytest.mark.parametrize("lazy", [False, True])
def test_fits_are_those_of_pandas(frame, table, lazy):
    mle = (table.lazy() if lazy else table).mle
    expected = frame.mle.weibull("positive", event=frame["years"] > 1, weights="weight")
    assert_same(
        mle.weibull("positive", event=pl.col("years") > 1, weights=pl.col("weight")), expected
    )
    assert_same(mle.weibull("positive", event=table["years"] > 1, weights="weight"), expected)
    fits = mle.gamma("positive", by="shop")
    assert isinstance(fits, mlepipe.Fits)
    assert_same(fits.to_frame(), frame.mle.groupby("shop").gamma("positive"))
    assert "weibull" in dir(mle) and "shape" in mle.weibull.__doc__


def test_a_series(frame, table):
    found = table["positive"].mle.weibull(event=table["seen"], by=[table["shop"], table["flag"]])
    assert_same(
        found.to_frame(), frame.mle.groupby(["shop", "flag"]).weibull("positive", event="seen")
    )
    assert pl.Series([1.0, 3.0]).mle.normal().mu == 2
    assert table["positive"].mle.compare()["family"][0] == "weibull"


def test_tables_are_polars(frame, table):
    found = table.mle.group_by("shop", "region").gamma("positive")
    expected = frame.mle.groupby(["shop", "region"]).gamma("positive").reset_index()
    assert found.columns == list(expected) and found["region"].null_count() == 4
    assert found["shape"].to_list() == pytest.approx(expected["shape"].tolist(), rel=1e-9)
    every = table.select("real", "counts", "label").mle.fit_all()
    assert every["column"].to_list() == ["real", "counts", "label"]
    params = {name: value for name, value in every["params"][1].items() if value is not None}
    assert params == pytest.approx(frame.mle.fit("counts").params.to_dict())


def test_a_computed_key_leaves_its_column_alone(frame, table):
    found = table.mle.group_by(pl.col("years") > 1).normal("years")
    expected = frame.groupby(frame["years"] > 1)["years"].mean()
    assert found["years_key"].to_list() == [False, True]
    assert found["mu"].to_list() == pytest.approx(expected.tolist())


@pytest.mark.parametrize(
    "keys",
    [
        pl.Series(["S", "L", None], dtype=pl.Enum(["S", "L"])),
        pl.Series([1, 2**60 + 1, None]),
        pl.Series([dt.datetime(2026, 1, 1), dt.datetime(2026, 7, 1), None]).dt.replace_time_zone(
            "Europe/Oslo"
        ),
        pl.Series([dt.date(2026, 1, 1), dt.date(2026, 7, 1), None]),
        pl.Series(["a", "b", None], dtype=pl.Categorical),
        pl.Series([1, 2, 3], dtype=pl.UInt8),
    ],
    ids=lambda keys: str(keys.dtype.base_type()),
)
def test_a_table_joins_its_frame_again(keys):
    table = pl.DataFrame({"k": keys, "x": [1.0, 2.0, 4.0]})
    joined = table.join(table.mle.group_by("k").exponential("x"), "k", nulls_equal=True)
    assert (joined["rate"] * joined["x"]).to_list() == [1, 1, 1]


@pytest.mark.parametrize("stored", [False, True])
def test_rows_are_scored_in_their_own_kind(frame, table, stored):
    def kept(fit):
        return mlepipe.from_json(fit.to_json()) if stored else fit

    table = table.with_columns(unused=pl.concat_list("real"))
    fit, fits = kept(table.mle.gamma("positive")), table.mle.gamma("positive", by="region")
    line = kept(table.mle.linear(["years", "label"], "real"))
    rate = kept(table.mle.poisson("counts", exposure="years"))
    for member in (fit.sf, fits.cdf, rate.logpdf, line.predict):
        expected = pytest.approx(member(frame).to_numpy(), nan_ok=True)
        for rows in (table, table.lazy(), table.to_arrow()):
            assert isinstance(found := member(rows), pl.Series) and found.to_numpy() == expected
        assert table.select(member(pl.struct(pl.all()))).to_series().to_numpy() == expected
    assert fit.sf(x=table["positive"]).equals(fit.sf(table))
    assert fit.sf(table).null_count() == table["positive"].null_count()
    assert fits.sf(table["positive"], by=table["region"]).equals(fits.sf(table))
    assert line.predict_interval(table).columns == ["estimate", "lower", "upper"]
    with pytest.raises(KeyError, match="region"):
        fits.sf(table.drop("region"))


def test_wrong_calls(table):
    with pytest.raises(AttributeError, match="no method 'gama'"):
        table.mle.gama("positive")
    with pytest.raises(mlepipe.DataError, match="sen"):
        table.mle.weibull("positive", event=pl.col("sen") > 0)
