"""Taking out of a sheet's XML what calamine rejects although no value depends on it."""

import re

_DIMENSION = re.compile(rb"<((?:[\w.-]+:)?dimension)\b[^>]*?(?:/>|>\s*</\1\s*>)")
_EMPTY_ROW_ZERO = re.compile(rb"""<((?:[\w.-]+:)?row)\s[^>]*?\br=["']0["'][^>]*?(?:/>|>\s*</\1>)""")
_MERGE = re.compile(rb"<((?:[\w.-]+:)?mergeCell)\b([^>]*?)(?:/>|>\s*</\1\s*>)")
_CELLS = re.compile(rb"""ref=["']([A-Za-z]{1,3}[1-9]\d{0,6}:[A-Za-z]{1,3}[1-9]\d{0,6})["']""")


def tidied(markup: bytes) -> bytes:
    """Without the size that the sheet declares, an empty row 0, and merges of no real cells."""
    markup = _EMPTY_ROW_ZERO.sub(b"", _DIMENSION.sub(b"", markup, count=1), count=1)
    return _MERGE.sub(_plain_merge, markup)


def _plain_merge(merge: re.Match[bytes]) -> bytes:
    cells = _CELLS.search(merge[2].translate(None, b"$ "))
    return b'<%b ref="%b"/>' % (merge[1], cells[1]) if cells else b""
