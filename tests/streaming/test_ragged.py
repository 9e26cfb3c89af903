"""A row with too many fields is an error wherever it stands, and nothing else is taken for one."""

import csv
import gzip
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

import mlepipe
from mlepipe.tables import ragged
from mlepipe.tables.dialect import Dialect
from mlepipe.tables.sample import PlainCopy

FORMS = {
    "plain": lambda text: text.encode(),
    "windows": lambda text: text.replace("\n", "\r\n").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "utf-16": lambda text: text.encode("utf-16"),
}
NOTES = ["plain", '"a, b, c"', '"two\nlines"', '5" disk', "trailing,"]


def text_with(middle, note):
    rows = [f"{i % 7}.5,{i % 5},{note if i % 100 == 50 else 'none'}" for i in range(3000)]
    before = "\n".join(["x,y,note", *rows[:2000], ""])
    return before + "\n".join([middle, *rows[2000:], ""]), before.count("\n") + 1


@pytest.mark.parametrize("note", NOTES)
@pytest.mark.parametrize("form", FORMS)
def test_a_long_row_in_the_middle(tmp_path, monkeypatch, form, note):
    monkeypatch.setattr(ragged, "_WINDOW", 1001)
    path = tmp_path / "rows.csv"
    path.write_bytes(FORMS[form](text_with("1.5,2,none", note)[0]))
    assert mlepipe.scan(path).normal("y").n == 3001
    text, line = text_with("1,5,2,none", note)
    path.write_bytes(FORMS[form](text))
    scan = mlepipe.scan(path)
    for _ in range(2):
        with pytest.raises(mlepipe.DataError, match=rf"rows\.csv, row {line}: more fields"):
            scan.normal("y")


def test_a_short_row_does_not_make_up_for_it(tmp_path):
    text, line = text_with("1.5,2\n1,5,2,none", "plain")
    (tmp_path / "rows.csv").write_text(text)
    with pytest.raises(mlepipe.DataError, match=f"row {line + 1}: more fields"):
        mlepipe.scan(tmp_path / "rows.csv").normal("x")


@given(st.lists(st.lists(st.text('a,"\n', max_size=30), max_size=4), max_size=30))
def test_the_first_long_record_is_that_of_the_csv_module(tmp_path_factory, rows):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([["a", "b", "c"], *rows])
    path = tmp_path_factory.getbasetemp() / "random.csv"
    path.write_text(text.getvalue(), newline="")
    long = [i for i, row in enumerate(rows) if "".join(row[3:]).strip()]
    reached, raised = 1, False
    try:
        for count in ragged.clean_records(PlainCopy(path, Dialect("utf-8", ",")), 1, 1, 3):
            reached = count
    except mlepipe.DataError:
        raised = True
    assert (reached, raised) == (1 + min(long, default=len(rows)), bool(long))
