"""A large CSV file is read in batches exactly as the command reads it whole."""

import gzip

import numpy as np
import pandas as pd
import pytest

from mlepipe import DataError
from mlepipe.tables.csv.file import CsvFile
from mlepipe.tables.settings import Settings
from mlepipe.tables.workbook import read_tables

pytestmark = pytest.mark.usefixtures("small_pieces")

SIZES = np.random.default_rng(5).gamma(4, 30, 3000).round(2).tolist()
HEADER = "id,town,size"


def lines(count=3000):
    towns = ["Köln", "NA", "Zürich"]
    return [f"{i + 1},{towns[i % 3]},{size}" for i, size in enumerate(SIZES[:count])]


def clean(rows):
    return "\n".join([HEADER, *rows]) + "\n"


def total(rows):
    return round(sum(SIZES[: len(rows)]), 2)


def with_subtotals(rows):
    out = []
    for start in range(0, len(rows), 50):
        out += [*rows[start : start + 50], f",Subtotal,{sum(SIZES[start : start + 50]):.2f}"]
    return clean(out)


def inserted(text):
    return lambda rows: clean([*rows[: len(rows) // 2], text, *rows[len(rows) // 2 :]])


FORMS = {
    "clean": clean,
    "no final line end": lambda rows: clean(rows).rstrip(),
    "semicolons": lambda rows: clean(rows).replace(",", ";").replace(".", ","),
    "tabs": lambda rows: clean(rows).replace(",", "\t"),
    "separator line": lambda rows: "sep=;\n" + clean(rows).replace(",", ";"),
    "title": lambda rows: "Sizes, by town\n\n" + clean(rows),
    "blank lines": lambda rows: clean(rows).replace("\n", "\n\n"),
    "a blank line": inserted(""),
    "an empty row": inserted(",,"),
    "header again": inserted(HEADER),
    "windows": lambda rows: clean(rows).replace("\n", "\r\n").encode("cp1252"),
    "old mac": lambda rows: clean(rows).replace("\n", "\r"),
    "utf-16": lambda rows: clean(rows).encode("utf-16"),
    "byte-order mark": lambda rows: clean(rows).encode("utf-8-sig"),
    "gzip": lambda rows: gzip.compress(clean(rows).encode()),
    "capitals": lambda rows: clean([*rows[:60], *(row.upper() for row in rows[60:69]), *rows[69:]]),
    "quoted": lambda rows: clean(['"' + row.replace(",", '","') + '"' for row in rows]),
    "spaces": lambda rows: clean([row.replace(",", " , ") + " " for row in rows]),
    "trailing separator": lambda rows: clean([row + "," for row in rows]),
    "total": lambda rows: clean([*rows, f"Total,,{total(rows)}"]),
    "unlabelled total": lambda rows: clean([*rows, f",,{total(rows)}"]),
    "total and notes": lambda rows: clean([*rows, f",Total,{total(rows)}", "", "Source: survey"]),
    "total halfway": lambda rows: inserted(f",Total,{total(rows[: len(rows) // 2])}")(rows),
    "subtotals": with_subtotals,
}


def save(tmp_path, content):
    path = tmp_path / "data [1].csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def opened(path, **settings):
    return CsvFile(path, Settings(**settings), threads=2)


def read(path, *names, **settings):
    file = opened(path, **settings)
    file.settle(names)
    parts = (pd.DataFrame(batch).astype(object) for batch in file.batches(names))
    frame = pd.concat(parts, ignore_index=True)
    return frame.where(frame.notna(), None)


@pytest.mark.parametrize("count", [100, 3000])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_result(tmp_path, form, count):
    path = save(tmp_path, FORMS[form](lines(count)))
    assert opened(path).columns == ["id", "town", "size"]
    assert read(path, "size")["size"].to_list() == SIZES[:count]
    towns = read(path, "town", "size")["town"].to_list()
    assert towns == [line.split(",")[1] for line in lines(count)]
    (table,) = read_tables(path).tables
    assert table.columns[2].values.tolist() == SIZES[:count]


@pytest.mark.parametrize("count", [1, 199, 200, 201, 278, 279, 280, 281, 1119, 1120, 2300])
def test_no_row_is_lost_where_the_sample_ends(tmp_path, count):
    assert read(save(tmp_path, clean(lines(count))), "size")["size"].to_list() == SIZES[:count]


@pytest.mark.parametrize("marker", ["", "n/a", "-", "NaN", "#DIV/0!", " "])
def test_a_late_missing_marker_is_null(tmp_path, marker):
    rows = lines()
    rows[2000] = f"2001,Köln,{marker}"
    sizes = read(save(tmp_path, clean(rows)), "size")["size"]
    assert sizes.to_list() == [*SIZES[:2000], None, *SIZES[2001:]]


@pytest.mark.parametrize("place", [5, 2000, 2999])
@pytest.mark.parametrize("value", ["12 kg", "oops", "inf"])
def test_a_bad_value_names_file_row_and_column(tmp_path, place, value):
    rows = lines()
    rows[1] = '2,"two\nlines",1.5'
    rows[place] = f"{place + 1},Köln,{value}"
    path = save(tmp_path, "Title\n\n" + clean(rows))
    with pytest.raises(
        DataError, match=rf"data \[1\].csv, row {place + 5}, column 'size': .*{value}"
    ):
        read(path, "size")
    assert read(path, "id").shape == (3000, 1)


def test_line_of_passes_over_rows_that_are_not_observations(tmp_path):
    file = opened(save(tmp_path, "Title\n" + inserted("")(lines())))
    assert sum(len(batch["size"]) for batch in file.batches(["size"])) == 3000
    assert [file.line_of(row) for row in (0, 1499, 1500, 2999)] == [3, 1502, 1504, 3003]


def test_a_fraction_may_follow_many_whole_numbers(tmp_path):
    values = [*[3, 1, 4] * 500, 1.5, *[2, 7] * 500]
    path = save(tmp_path, "\n".join(["x", *map(str, values)]))
    assert read(path, "x")["x"].to_list() == values


def test_a_column_that_is_empty_at_both_ends_gets_its_type(tmp_path):
    rows = [row + ("," if abs(i - 1500) > 1 else f",late {i}") for i, row in enumerate(lines())]
    path = save(tmp_path, "\n".join([HEADER + ",remark", *rows]))
    assert read(path, "remark")["remark"].dropna().to_list()[0] == "late 1499"


def test_stray_quotes_and_a_late_accent(tmp_path):
    rows = [f"{i},plain plain plain plain,{i % 7}" for i in range(20_000)]
    rows[500], rows[15_000] = '500,5" disk,3', "15000,Müller Straße,6"
    frame = read(save(tmp_path, clean(rows).encode("cp1252")), "town", "size")
    assert frame["town"][[500, 15_000]].to_list() == ['5" disk', "Müller Straße"]
    assert frame["size"].to_list() == [i % 7 for i in range(20_000)]


def test_answers_and_keys(tmp_path):
    path = save(tmp_path, "ok,flag,zip\n" + "Yes,TRUE,01234\n no ,false,99501\nn/a,,02134\n" * 400)
    expected = [("yes", True, "01234"), ("no", False, "99501"), (None, None, "02134")]
    assert read(path, "ok", "flag", "zip").values.tolist() == list(map(list, expected)) * 400


def test_ambiguous_and_unknown_columns(tmp_path):
    path = save(tmp_path, "name;size\n" + "a;1,234\nb;2,500\n" * 400)
    with pytest.raises(DataError, match="ambiguous"):
        read(path, "size")
    with pytest.raises(KeyError, match="Did you mean 'size'"):
        read(path, "sise")
