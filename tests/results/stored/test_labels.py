import datetime as dt
import enum
import json
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from mlepipe import DataError
from mlepipe.results.stored.labels import read_label, write_label
from mlepipe.results.stored.strict import read_numbers, write_numbers

Colour = enum.Enum("Colour", "RED BLUE")
Paint = enum.Enum("Paint", "RED")
ZONES = st.sampled_from(
    [None, dt.UTC, ZoneInfo("Europe/Berlin"), dt.timezone(dt.timedelta(hours=5))]
)
DAYS = st.dates(dt.date(1970, 1, 1), dt.date(2035, 1, 1))
# Python holds a time in the repeated hour of an autumn night unequal to any in another zone.
MOMENTS = st.builds(dt.datetime.combine, DAYS, st.times(dt.time(4)), ZONES)
LABELS = st.recursive(
    st.one_of(
        *(st.none(), st.booleans(), st.text(), st.binary(), st.integers(), st.uuids()),
        *(st.floats(allow_nan=False), st.decimals(allow_nan=False), st.fractions()),
        *(st.dates(), st.times().map(lambda time: time.replace(fold=0)), st.timedeltas()),
        MOMENTS.map(lambda moment: moment.replace(fold=0)),
        st.integers(-(2**62), 2**62).map(pd.Timestamp),
        st.integers(-(2**62), 2**62).map(pd.Timedelta),
        st.builds(pd.Period, DAYS, st.sampled_from(["D", "M", "Q-NOV", "W", "Y", "2h"])),
        st.builds(pd.Interval, st.floats(max_value=0), st.floats(0), st.just("left")),
        st.sampled_from(Colour),
    ),
    lambda parts: st.tuples(parts, parts),
    max_leaves=3,
)


def through_json(value):
    return json.loads(json.dumps(value, allow_nan=False))


@given(LABELS)
@example(pd.Interval(pd.Timestamp("2024-01-01"), pd.Timestamp("2024-02-01 00:00:00.000000001")))
@example(pd.Timestamp("2024-07-01", tz=ZoneInfo("Europe/Berlin")))
def test_a_label_finds_itself_and_prints_the_same(label):
    back = read_label(through_json(write_label(label, matched=True)))
    assert label in {back: 1}
    assert str(back) == str(label)
    assert write_label(back) == write_label(label)


@pytest.mark.parametrize(
    "label",
    [
        *(np.float32(0.1), np.uint64(2**64 - 1), np.bool_(True), np.str_("a")),
        *(np.datetime64("2024-01-01T10"), np.timedelta64(3, "s")),
        enum.StrEnum("Size", "S M").M,
        enum.IntEnum("Grade", "A B").B,
        pytest.param(-(7**9000), id="long"),
    ],
)
def test_other_spellings_come_back_equal(label):
    assert read_label(through_json(write_label(label, matched=True))) == label


def test_a_member_equals_no_other():
    red = read_label(write_label(Colour.RED))
    assert all(red != other for other in (Colour.BLUE, Paint.RED, "RED", "Colour.RED"))


def test_any_other_object_is_text_or_refused():
    label = frozenset([1])
    assert repr(read_label(write_label(("a", label)))) == repr(("a", label))
    with pytest.raises(DataError, match="frozenset"):
        write_label(("a", label), matched=True)


@given(arrays.arrays(float, arrays.array_shapes(min_dims=0, max_dims=2)))
def test_numbers_keep_their_bits(values):
    back = read_numbers({"x": through_json(write_numbers(values))}, "x", *values.shape)
    assert [x.hex() for x in back.flat] == [x.hex() for x in values.flat]
