"""Cells such as <0.5 and 10-20, as the blocks of every source have them."""

import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy import inf, nan
from numpy.testing import assert_array_equal

import mlepipe
from mlepipe.errors import DataError, RangesFound
from mlepipe.sources import spool
from mlepipe.sources.base import Binding, Kind
from mlepipe.sources.batched import BatchSource
from mlepipe.sources.chunks import Chunks
from mlepipe.sources.frame import FrameSource
from tests.sources.ways import TYPED, WAYS, Rows, csv_source, partitioned, rows, source_of

RANGED = Binding("x", ranges=True)
STREAMS = [lambda parts: BatchSource(Chunks(parts)), partitioned]


def below(end):
    return end, -inf, np.nextafter(end, -inf)


def above(end):
    return end, np.nextafter(end, inf), inf


CELLS = {
    "<0.5": below(0.5),
    "2.25": (2.25, 2.25, 2.25),
    "≤ 2": (2, -inf, 2),
    ">2419": above(2419),
    ">=3": (3, 3, inf),
    "460+": (460, 460, inf),
    "4 or more": (4, 4, inf),
    "10 Or Less": (10, -inf, 10),
    "under 1000": below(1000),
    "Over 5000": above(5000),
    "10-20": (15, 10, 20),
    "10–21": (16, 10, 21),
    "0.5 to 1.5": (1, 0.5, 1.5),
    "10 to <20": (15, 10, np.nextafter(20, 0)),
    "7-7": (7, 7, 7),
    "-6--2": (-4, -6, -2),
    "-6 - 2": (-2, -6, 2),
    "< −3": below(-3),
    "<1e-3": below(0.001),
    "2.5e-1-1E0": (0.625, 0.25, 1),
    "-1.5e2": (-150, -150, -150),
    ">1,234.5": above(1234.5),
    "500-1,000": (750, 500, 1000),
    "mehr als 3": above(3),
    "2 bis 4": (3, 2, 4),
    "jusqu’à 8": (8, -inf, 8),
    "5 o más": (5, 5, inf),
    "de 2 a 6": (4, 2, 6),
    "abaixo de 9": below(9),
}


def ends(source, **options):
    return rows(source, RANGED, "x", "lower", "upper", **options)


def column(*cells):
    return pd.DataFrame({"x": list(cells)})


@pytest.mark.parametrize("way", WAYS)
def test_every_form_on_every_source(way, tmp_path):
    source = source_of(way, column(*CELLS), tmp_path)
    assert source.holds_ranges("x")
    for _ in range(2):  # the second pass is served by what the first has kept
        assert_array_equal(ends(source, more=True), list(CELLS.values()))


@pytest.mark.parametrize("dtype", [object, "string", "string[pyarrow]", "category"])
def test_text_of_any_dtype_stays_labels(dtype):
    source = FrameSource(column("<1", None, "2").astype(dtype))
    assert_array_equal(ends(source)[:, 0], [1, nan, 2])
    assert source.kind("x") is Kind.LABELS
    assert len(set(rows(source, Binding("x"), "x")[[0, 2], 0])) == 2


def test_numbers_of_any_type_among_text():
    source = FrameSource(column(1, np.float32(2.5), Decimal("0.25"), pd.NA, nan, "3+", 10**20))
    assert_array_equal(ends(source)[:, 0], [1, 2.5, 0.25, nan, nan, 3, 1e20])


def test_an_unused_category_has_no_say():
    source = FrameSource(column("<1", "ND", "0,5", "0.5").astype("category").iloc[[0, 3]])
    assert source.holds_ranges("x")
    assert_array_equal(ends(source)[:, 0], [1, 0.5])


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("text", ["ND", "abc", "2024-01", "01-2024", "20-10", "5-<5", "<", "<1 kg"])
def test_other_text_is_named(way, text, tmp_path):
    frame = column("<1", "2", "3", "4", text, "6", "7").assign(id=range(7))
    source = source_of(way, frame, tmp_path)
    with pytest.raises(DataError) as error:
        ends(source)
    assert all(part in str(error.value) for part in ("'x'", repr(text), "neither"))
    assert f"row {6 if way == 'csv' else 4}" in str(error.value)


@pytest.mark.parametrize("way", TYPED)
@pytest.mark.parametrize(
    ("cells", "culprit"),
    [
        (["2", "<1,234", "3"], "'<1,234' at row 1"),
        (["0.5", "<1", "2", "0,5"], "'0,5' at row 3"),
        (["<0,5", "1", "2", "3", ">0.5"], "'>0.5' at row 4"),
        (["<$5", "$6", "$7", "€8"], "'€8' at row 3"),
    ],
)
def test_doubtful_marks_and_scales(way, cells, culprit, tmp_path):
    with pytest.raises(DataError, match=culprit):
        ends(source_of(way, column(*cells), tmp_path))


@pytest.mark.parametrize("stream", STREAMS)
def test_a_later_batch_does_not_take_a_thousands_point_for_a_decimal_one(stream):
    parts = [column("<900,5", "1.234"), column("2.345")]
    assert_array_equal(ends(FrameSource(pd.concat(parts)))[:, 0], [900.5, 1234, 2345])
    with pytest.raises(DataError, match="decimal marks differ"):
        ends(stream(parts))


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([1.5, 2, 3], False),
        (["1", "2", "3", "4"], False),
        (["1", "2", "3", "4", "5+"], True),
        (["0-4", "other", "5-9"], False),
        (["2024-01", "2024-02", "2024-03"], False),
    ],
)
def test_holds_ranges(way, cells, expected, tmp_path):
    assert source_of(way, column(*cells), tmp_path).holds_ranges("x") is expected


@pytest.mark.parametrize("stream", STREAMS)
def test_ranges_after_plain_numbers(stream, monkeypatch):
    monkeypatch.setattr(spool, "MEMORY_BYTES", 0)
    source = stream([column(1.5, 2), column(None), column("3", "<4"), column(5, ">6"), column(7)])
    assert not source.holds_ranges("x")
    with pytest.raises(RangesFound, match="'<4' at row|'>6' at row") as error:
        rows(source, Binding("x"), "x", more=True)
    assert pickle.loads(pickle.dumps(error.value)).column == "x"
    for _ in range(2):
        assert_array_equal(ends(source, more=True)[:, 0], [1.5, 2, nan, 3, 4, 5, 6, 7])


@pytest.mark.parametrize("way", WAYS)
def test_one_column_as_ranges_labels_and_key(way, tmp_path):
    source = source_of(way, column("<1", "1-3", "<1", "4+"), tmp_path).grouped(["x"])
    ranged, labelled = source.run([(RANGED, Rows("x", "codes")), (Binding("x"), Rows("x"))])
    assert ranged["x"].tolist() == [1, 2, 1, 4]
    assert ranged["codes"].nunique() == 3
    assert len(labelled) == 4


@pytest.mark.parametrize("way", WAYS)
def test_ranges_exclude_upper(way, tmp_path):
    source = source_of(way, column("<1", "2", "3").assign(to=4), tmp_path)
    with pytest.raises(DataError, match="cannot be given with upper="):
        rows(source, RANGED._replace(upper="to"), "x")


def test_ranges_far_down_a_csv_file(tmp_path):
    values = np.random.default_rng(0).lognormal(size=1000).round(2)
    source = csv_source(tmp_path, "\n".join(["x", *map(str, values), "NA", "4 or more", ""]))
    assert not source.holds_ranges("x")
    with pytest.raises(RangesFound, match="row 1003, column 'x': '4 or more'") as error:
        rows(source, Binding("x"), "x")
    assert error.value.column == "x"
    assert_array_equal(ends(source)[:, 0], [*values, nan, 4])


def test_the_decimal_mark_of_a_csv_file(tmp_path):
    text = "id;x\n" + "".join(f"s{i};<1,250\n" for i in range(300))
    with pytest.raises(DataError, match="row 2, column 'x': ambiguous.*decimal="):
        ends(csv_source(tmp_path, text))
    assert set(ends(csv_source(tmp_path, text, decimal="."))[:, 0]) == {1250}
    assert set(ends(csv_source(tmp_path, text + "t;0,5-1,5\n"))[:, 0]) == {1.25, 1}
    with pytest.raises(DataError, match="row 303, column 'x': 0.5 and <0,5 have different"):
        ends(csv_source(tmp_path, text + "t;<0,5\nu;0.5\n"))


def test_totals_are_still_left_out(tmp_path):
    cells = "a,<0.5\nb,12.37\nc,48.11\nd,10-20\ne,7.92\nf,31.05\nTotal,99.45\n"
    source = csv_source(tmp_path, "site,x\n" + cells)
    assert_array_equal(ends(source)[:, 0], [0.5, 12.37, 48.11, 15, 7.92, 31.05])


@pytest.mark.parametrize(
    "cells", [["<0.5", "0.7", "1.1"], ["1-3", "0.7", "4-6"], ["<1", "<2", "3+"]]
)
def test_a_first_range_is_no_header(cells, tmp_path):
    source = csv_source(tmp_path, "\n".join(cells))
    assert source.columns == ["Column A"]
    assert len(rows(source, Binding("Column A", ranges=True), "x")) == 3


def test_ranges_may_still_name_columns(tmp_path):
    source = csv_source(tmp_path, "<10,10-20,20+\n3,5,1\n4,9,2\n6,2,2\n")
    assert source.columns == ["<10", "10-20", "20+"]
    source = csv_source(tmp_path, ",0-4,5-9\nnorth,<5,12\nsouth,9,<5\neast,16,7\n")
    assert source.columns[1:] == ["0-4", "5-9"]


LAYOUTS = [
    ("x", "{cell}"),
    ("site,x", "s{row},{cell}"),
    ("x,site", "{cell},north"),
    ("id,x", "{row},{cell}"),
    ("x,site,day", "{cell},north,2024-03-01"),
    ("site,kind,x", "s{row},well,{cell}"),
    ("x,other", "{cell},<3"),
]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.sampled_from(LAYOUTS), st.integers(3, 12) | st.just(400), st.integers(0, 4), st.randoms())
def test_no_row_of_a_csv_file_is_lost(tmp_path_factory, layout, count, quarters, random):
    rng = np.random.default_rng(random.getrandbits(32))
    forms = rng.choice([cell for cell in CELLS if "," not in cell], rng.integers(1, 6))
    is_range = rng.random(count) < quarters / 4
    is_range = np.sort(is_range)[:: rng.choice([1, -1])] if rng.random() < 0.3 else is_range
    cells = np.where(is_range, rng.choice(forms, count), rng.lognormal(size=count).astype(str))
    lines = [layout[1].format(row=row + 1, cell=cell) for row, cell in enumerate(cells)]
    source = csv_source(tmp_path_factory.mktemp("csv"), "\n".join([layout[0], *lines]))
    expected = [CELLS[cell][0] if cell in CELLS else float(cell) for cell in cells]
    assert_array_equal(ends(source)[:, 0], expected)


finite = st.floats(-1e30, 1e30).filter(lambda x: x == 0 or abs(x) > 1e-30)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.tuples(finite, finite), min_size=1, max_size=5), st.sampled_from(["-", " to "]))
def test_any_two_doubles_are_read_back(pairs, between):
    pairs = np.sort(pairs).tolist()
    source = FrameSource(column(*(f"{lower!r}{between}{upper!r}" for lower, upper in pairs)))
    assert_array_equal(ends(source)[:, 1:], pairs)


def test_text_that_hardly_repeats():
    numbers = np.random.default_rng(0).lognormal(size=40_000).round(6)
    frame = pd.DataFrame({"x": np.where(numbers < 0.5, "<0.5", numbers.astype(str))})
    fit = mlepipe.scan(pl.from_pandas(frame)).lognormal("x")
    flagged = pd.Series(np.maximum(numbers, 0.5)).mle.lognormal(left_censored=numbers < 0.5)
    assert (fit.n, fit.mu) == (40_000, pytest.approx(flagged.mu, abs=1e-9))
