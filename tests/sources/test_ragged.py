"""A row with too many fields is an error wherever it stands, and nothing else is taken for one."""

import gzip

import pytest

import mlepipe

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
def test_a_long_row_in_the_middle(tmp_path, small_pieces, form, note):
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
