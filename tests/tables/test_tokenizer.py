"""The tokenizer and its kernels, against Python's `csv` and `float`."""

import csv
import io

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from mlepipe import DataError
from mlepipe.tables.csv import text
from mlepipe.tables.csv.dialect import Dialect
from mlepipe.tables.csv.records import Reader, Records
from mlepipe.tables.csv.sheet import read_sheet
from mlepipe.tables.spelling import read_text
from mlepipe.tables.words import VOCABULARY, read_label


def column_of(fields):
    block = Records("".join(f"{field};\n" for field in fields).encode(), Dialect(";"))
    block.frame(0, 1)
    return block


@settings(max_examples=200)
@given(
    st.lists(st.lists(st.text('aé,"\n ', max_size=9), min_size=1, max_size=4), max_size=30),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.integers(1, 60),
)
def test_records_are_those_of_the_csv_module_wherever_pieces_end(tmp_path_factory, rows, end, size):
    rows = [["x"], *([field.replace("\n", end) for field in row] for row in rows)]
    csv.writer(written := io.StringIO(), lineterminator=end).writerows(rows)
    path = tmp_path_factory.getbasetemp() / "random.csv"
    path.write_bytes(written.getvalue().encode())
    reader = Reader(path, Dialect(",", encoding="utf-8"), threads=2)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "PIECE_BYTES", size)
        grid = read_sheet(reader, top=1)
    found = [
        list(cells[:length])
        for cells, length in zip(grid.cells, grid.lengths if grid.height else (), strict=True)
    ]
    assert found == [[" ".join(field.split()) for field in row] for row in rows[1:]]
    assert reader.line_of(len(rows)) == written.getvalue().count(end) + 1


@pytest.mark.parametrize(
    "rows",
    ['",1\n",2\nc,3\n', 'a,1\n"b,2\nc,3\n5" disk,4\n', 'a,1\n"b,2\nc,3\n', '"1","b\n"2","c"\n'],
)
def test_a_quote_that_takes_in_rows_is_an_error(tmp_path, rows):
    (path := tmp_path / "a.csv").write_text(f"n,x\n{rows}")
    with pytest.raises(DataError, match=rf"quote on row {2 + rows.startswith('a')} is not closed"):
        read_sheet(Reader(path, Dialect(",", width=2)))


def test_a_line_beyond_the_limit_is_refused(tmp_path, monkeypatch, small_pieces):
    monkeypatch.setattr(text, "LONGEST_RECORD_BYTES", 1 << 20)
    (path := tmp_path / "a.csv").write_text("x\n" + "1," * (1 << 20))
    with pytest.raises(DataError, match="a line of more than 1 MB"):
        read_sheet(Reader(path, Dialect(",")))


@settings(max_examples=300)
@given(
    st.lists(
        st.text("0123456789.,-+eE %", max_size=24)
        | st.from_regex(r"-?[0-9]{1,9}[.,][0-9]{1,19}(e-?[0-9]{1,3})?", fullmatch=True),
        min_size=1,
    )
)
@example(["9007199254740993.0", "0.000000000000000000012345678901234567", "1e23", "1,234", "-0"])
def test_a_field_is_read_as_the_same_text_on_a_sheet(fields):
    found = np.column_stack(column_of(fields).read(0))
    np.testing.assert_array_equal(found, [read_text(field) for field in fields])


def test_every_double_comes_back_from_its_shortest_digits():
    rng = np.random.default_rng(0)
    numbers = np.append(
        rng.normal(0, 1, 20_000) * 10.0 ** rng.integers(-300, 300, 20_000), rng.random(20_000)
    )
    assert column_of(map(repr, numbers.tolist())).read(0).numbers.tolist() == numbers.tolist()


def test_no_label_escapes_the_quick_look():
    phrases = sorted(" ".join(words) for name in VOCABULARY for words in VOCABULARY[name])
    forms = ("{}", "North {}", "2019 {}", "{} 2019", " {}1: ", "(a) {}")
    fields = [form.format(case(p)) for p in phrases for form in forms for case in (str, str.upper)]
    escaped = ~column_of(fields).may_be_label(0) & np.array(list(map(read_label, fields)), bool)
    assert np.array(fields)[escaped].tolist() == []
