"""Every way to zip a package gives a workbook that opens."""

import io
import random
import shutil
import subprocess
import zipfile
import zlib

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mlepipe
from mlepipe.errors import WorkbookError
from mlepipe.xlsx import package
from tests.xlsx.framing import TIMESTAMP_FIELD, Framing, framed, streamed
from tests.xlsx.inspection import (
    MAY_CHANGE,
    SHEET,
    assert_intact,
    libreoffice,
    needs_libreoffice,
    parts,
    rewritten,
    rows,
    text_of,
)
from tests.xlsx.made import grafted, user_book

PLAIN = user_book()
DATA = "xl/worksheets/sheet1.xml"
WAYS = {
    **{f"descriptor {size}": framed(PLAIN, [Framing(size)]) for size in (12, 16, 20, 24)},
    "zip64": framed(PLAIN, [Framing(zip64=True), Framing(24, zip64=True)], zip64=True),
    "stored": framed(PLAIN, [Framing(stored=True), Framing(16, stored=True)]),
    "fields": framed(PLAIN, [Framing(extra=TIMESTAMP_FIELD, comment=b"a")], comment=b"b"),
    "prefix": framed(PLAIN, [Framing()], prefix=b"PK\7\x08"),
    "unshifted prefix": framed(PLAIN, [Framing()], prefix=b"\xef\xbb\xbf\n", shifted=False),
    "dead bytes": framed(PLAIN, [Framing(24, gap=bytes(8))], prefix=bytes(8)),
    "reversed": framed(PLAIN, [Framing(16)], reverse=True),
}


@pytest.fixture(scope="module")
def changed(tmp_path_factory):
    """Each way's workbook after two runs in place."""
    folder = tmp_path_factory.mktemp("ways") / "books"
    folder.mkdir()
    for way, content in WAYS.items():
        (folder / f"{way}.xlsx").write_bytes(content)
    for _ in range(2):
        assert list(mlepipe.fit_workbook(folder, in_place=True)["n"]) == [30, 30] * len(WAYS)
    return {way: folder / f"{way}.xlsx" for way in WAYS}


@pytest.mark.filterwarnings("ignore::DeprecationWarning:pandas")
@pytest.mark.parametrize("way", WAYS)
def test_the_output_has_no_gap_and_opens(changed, way):
    path = changed[way]
    assert [name.lower() for name in streamed(path.read_bytes())] == list(parts(path))
    assert next(iter(parts(path))) == "[content_types].xml"
    assert_intact(PLAIN, path)
    for engine in ("openpyxl", "calamine"):
        sheets = pd.read_excel(path, sheet_name=None, engine=engine)
        assert list(sheets) == ["Data", SHEET]
        assert sheets["Data"].equals(pd.read_excel(io.BytesIO(PLAIN), engine=engine))


@needs_libreoffice
def test_libreoffice_opens_them(changed, tmp_path):
    for saved in libreoffice(list(changed.values()), tmp_path / "saved"):
        assert "Maximum-likelihood fits" in text_of(saved)
        assert len(rows(saved, "Data")) == 31


COUNT_ENTRIES = """
public class Count {
    public static void main(String[] paths) throws Exception {
        for (String path : paths) {
            var stream = new java.util.zip.ZipInputStream(new java.io.FileInputStream(path));
            int count = 0;
            while (stream.getNextEntry() != null) count++;
            System.out.println(count);
        }
    }
}
"""


@pytest.mark.skipif(not shutil.which("javac"), reason="needs a Java development kit")
def test_java_streams_through_them(changed, tmp_path):
    (tmp_path / "Count.java").write_text(COUNT_ENTRIES)
    command = ["java", tmp_path / "Count.java", *changed.values()]
    counts = subprocess.run(command, capture_output=True, check=True).stdout.split()
    assert list(map(int, counts)) == [len(parts(path)) for path in changed.values()]


FRAMINGS = st.builds(
    Framing,
    st.sampled_from([0, 12, 16, 20, 24]),
    st.booleans(),
    st.booleans(),
    st.sampled_from([b"", TIMESTAMP_FIELD]),
    st.binary(max_size=3),
    st.binary(max_size=9),
)


@given(
    st.lists(FRAMINGS, min_size=1, max_size=5),
    st.binary(max_size=9),
    st.booleans(),
    st.booleans(),
    st.binary(max_size=3),
)
def test_kept_entries_are_whole_however_they_were_framed(ways, prefix, reverse, zip64, comment):
    book = rewritten(PLAIN, {"données/é.xml": b"<a>PK\3\4PK\7\x08</a>", "empty/": b""})
    before = framed(book, ways, prefix, reverse=reverse, zip64=zip64, comment=comment)
    after = grafted(before)
    old, new = (zipfile.ZipFile(io.BytesIO(content)) for content in (before, after))
    compressed = streamed(after)
    assert list(compressed) == new.namelist()
    assert new.comment == comment
    for entry in old.infolist():
        if not MAY_CHANGE.fullmatch(entry.filename.lower()):
            kept, content = new.getinfo(entry.filename), old.read(entry)
            packed = zlib.compress(content, 6, -15) if entry.compress_type else content
            assert compressed[entry.filename] == packed
            assert kept.extra == TIMESTAMP_FIELD * entry.extra.startswith(TIMESTAMP_FIELD)
            for field in ("CRC", "date_time", "comment", "internal_attr", "external_attr"):
                assert getattr(kept, field) == getattr(entry, field)


def test_more_entries_than_two_bytes_can_count():
    buffer = io.BytesIO(PLAIN)
    with zipfile.ZipFile(buffer, "a") as archive:
        for number in range(65_536):
            archive.writestr(f"many/{number}.xml", b"")
    after = grafted(buffer.getvalue())
    assert len(streamed(after)) > 65_536
    assert "size is near" in text_of(after)


def flipped(content, name):
    """One bit changed in the middle of an entry's data."""
    data = streamed(content)[name]
    at = content.index(data) + len(data) // 2
    return content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]


FAULTS = {
    "stray bytes first": lambda good: bytes(8) + good,
    "a counted prefix": lambda good: framed(good, [Framing()], prefix=bytes(8)),
    "a gap": lambda good: framed(good, [Framing(), Framing(gap=b"x")]),
    "stray bytes last": lambda good: good + b"x",
    "a flipped bit": lambda good: flipped(good, DATA),
    "a lost part": lambda good: rewritten(good, {DATA: None}),
    "another part": lambda good: rewritten(good, {DATA: lambda content: content + b" "}),
    "cut short": lambda good: good[:-30],
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_of_the_writer_is_caught_and_nothing_is_written(tmp_path, monkeypatch, fault):
    zipped, path = package.zipped, tmp_path / "book.xlsx"
    monkeypatch.setattr(package, "zipped", lambda *given: FAULTS[fault](zipped(*given)))
    path.write_bytes(PLAIN)
    with pytest.raises(WorkbookError, match="nothing was written"):
        mlepipe.fit_workbook(path, in_place=True)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [PLAIN]


@pytest.mark.parametrize("damaged", ["input", "output", "neither"])
def test_a_large_part_that_is_checked_ahead_is_checked_as_well(tmp_path, monkeypatch, damaged):
    name, zipped, path = "xl/media/photo.bin", package.zipped, tmp_path / "book.xlsx"
    content = rewritten(PLAIN, {name: random.Random(0).randbytes(2 << 20)})
    path.write_bytes(flipped(content, name) if damaged == "input" else content)
    if damaged == "output":
        monkeypatch.setattr(package, "zipped", lambda *given: flipped(zipped(*given), name))
    if damaged == "neither":
        mlepipe.fit_workbook(path, in_place=True)
        assert_intact(content, path)
    else:
        with pytest.raises(WorkbookError, match=name):
            mlepipe.fit_workbook(path, in_place=True)


def test_damage_in_a_part_that_is_only_copied_is_named():
    with pytest.raises(WorkbookError, match=r"xl/charts/chart1\.xml"):
        grafted(flipped(PLAIN, "xl/charts/chart1.xml"))
