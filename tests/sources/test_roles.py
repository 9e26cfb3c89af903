"""The words of columns that mark censoring, and durations, as blocks have them."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from mlepipe.sources.base import Binding, Kind
from mlepipe.sources.frame import FrameSource
from mlepipe.sources.readings import Negated
from tests.sources.ways import TYPED, WAYS, rows, source_of


def flags(way, role, labels, folder, **more):
    """NaN for a row that counts as missing."""
    frame = pd.DataFrame({"x": np.arange(len(labels)) ** 0.5 + 1, "flag": labels})
    found = rows(source_of(way, frame, folder), Binding("x", **{role: "flag"}, **more), "x", role)
    return np.where(np.isnan(found[:, 0]), nan, found[:, 1])


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    ("event", "censored"),
    [("F", "s"), ("Failed", "SUSPENDED"), ("dead", "alive"), ("yes", "right-censored")],
)
def test_event_words(way, event, censored, tmp_path):
    labels = [event, event, event, censored, None, event, "perhaps"]
    assert_array_equal(flags(way, "event", labels, tmp_path), [1, 1, 1, 0, nan, 1, -1])


@pytest.mark.parametrize(
    "pair",
    "failure/suspension died/survived event/censored observed/censored failed/running "
    "verstorben/lebt Décédé/vivant muerto/vivo óbito/censurado".split(),
)
def test_more_event_words(pair, tmp_path):
    assert_array_equal(flags("frame", "event", pair.split("/"), tmp_path), [1, 0])


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("other", ["T", "M", "true"])
def test_f_for_false_or_female_is_refused(way, other, tmp_path):
    assert -1 in flags(way, "event", ["F", "F", "F", "F", other, "F"], tmp_path)


def test_a_reversed_column_takes_no_words(tmp_path):
    found = flags(
        "frame", "event", ["censored", "yes", "no"], tmp_path, readings=(("event", Negated()),)
    )
    assert_array_equal(found, [2, 0, 1])


@pytest.mark.parametrize("way", WAYS)
def test_qualifiers(way, tmp_path):
    labels = [None, None, None, "<", "u", "ND", "Non-detect", "=", "detected", "F"]
    found = flags(way, "left_censored", labels, tmp_path)
    assert_array_equal(found, [0, 0, 0, 1, 1, 1, 1, 0, 0, -1])


@pytest.mark.parametrize("way", WAYS)
def test_a_gap_among_answers_is_missing_wherever_the_batches_are_cut(way, tmp_path):
    found = flags(way, "left_censored", [None, None, None, "yes", None, "no"], tmp_path)
    assert_array_equal(found, [nan, nan, nan, 1, nan, 0])


SPANS = [timedelta(minutes=1, milliseconds=500), None, timedelta(days=2), timedelta(seconds=-3)]
SECONDS = [60.5, nan, 172_800, -3]


@pytest.mark.parametrize(
    "dtype", ["m8[ns]", "m8[ms]", object, "category", pd.ArrowDtype(pa.duration("us"))], ids=str
)
def test_durations_of_any_dtype(dtype):
    source = FrameSource(pd.DataFrame({"x": pd.Series(SPANS, dtype=dtype)}))
    assert source.kind("x") is Kind.DURATIONS
    assert_array_equal(rows(source, Binding("x"), "x")[:, 0], SECONDS)


def test_durations_too_long_for_pandas():
    source = FrameSource(pd.Series([timedelta(days=200_000), None], dtype=object))
    assert_array_equal(rows(source, Binding("values"), "x")[:, 0], [1.728e10, nan])


@pytest.mark.parametrize("way", TYPED)
def test_durations_in_every_role(way, tmp_path):
    spans = pd.Series(SPANS)
    frame = pd.DataFrame({"x": spans, "to": (spans + timedelta(seconds=1)).astype("m8[ms]")})
    source = source_of(way, frame.assign(entry=timedelta(hours=-1)), tmp_path)
    assert source.kind("x") is Kind.DURATIONS
    binding = Binding("x", upper="to", truncated_below="entry")
    found = np.delete(rows(source, binding, "lower", "upper", "truncated_below"), 1, axis=0)
    assert_array_equal(found, [[60.5, 61.5, -3600], [172_800, 172_801, -3600], [-3, -2, -3600]])
