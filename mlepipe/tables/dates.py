"""Dates and times, stored as such or typed as text, as one datetime64 array."""

import datetime
import re
import warnings
from collections.abc import Iterable

import numpy as np
import pandas as pd

_DAY_ZERO = datetime.datetime(1899, 12, 30)  # of spreadsheets; a time alone falls on it
_IN_DIGITS = re.compile(r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)(?!\d)(.*)$")
_MONTHS = 12


def read_dates(cells: np.ndarray, used: np.ndarray) -> tuple[np.ndarray, str]:
    """NaT where a cell is not used, or is no valid date; and why they are in doubt, if they are."""
    codes, distinct = pd.factorize(cells[used])
    is_text = np.array([isinstance(cell, str) for cell in distinct], bool)
    stored = _as_array(pd.Index([_moment(cell) for cell in distinct[~is_text]], object))
    moments, doubt = np.empty(len(distinct), stored.dtype), ""
    moments[~is_text] = stored
    if is_text.any():
        texts = pd.Index([text.strip() for text in distinct[is_text]], object)
        day_first, doubt = date_order([texts])
        moments[is_text] = read_in_order(texts, day_first)
        doubt = doubt or _half_converted(stored, texts)
    values = np.full(len(cells), np.datetime64("NaT", "us"))
    values[used] = moments[codes]
    return values, doubt


def date_order(batches: Iterable[pd.Index]) -> tuple[bool, str]:
    """Whether the day comes first in the texts of a column, and why that is in doubt, if it is."""
    doubtful, years, are_firsts = "", set[np.datetime64](), np.ones(2, bool)
    for texts in batches:
        texts = texts[texts.str.match(_IN_DIGITS.pattern)]
        readings = np.array([read_in_order(texts, first) for first in (False, True)])
        if lead := int(np.isnat(readings[0]).sum() - np.isnat(readings[1]).sum()):
            return lead > 0, ""
        is_valid = ~np.isnat(readings[0])
        texts, readings = texts[is_valid], readings[:, is_valid]
        doubtful = doubtful or next(iter(texts[readings[0] != readings[1]]), "")
        years.update(np.unique(readings[0].astype("M8[Y]")))
        are_firsts &= (readings.astype("M8[D]") == readings.astype("M8[M]")).all(axis=1)
    if not doubtful or doubtful.count(".") > 1:  # with points, the day always comes first
        return True, ""
    if len(years) > 1 and are_firsts.any():  # the first of each month, not early January each year
        return bool(are_firsts[1]), ""
    return False, (
        f"it has dates such as {doubtful!r}, and none shows whether the day or the month comes "
        "first; write them with the year first, as in 2024-03-01"
    )


def _half_converted(stored: np.ndarray, texts: pd.Index) -> str:
    """A spreadsheet that expects the other order swaps what it can, and leaves the rest as text."""
    pairs = [(int(m[1]), int(m[2])) for m in map(_IN_DIGITS.match, texts) if m]
    dates = pd.DatetimeIndex(stored)
    can_be_swapped = (dates.day <= _MONTHS).all() and (dates.day != dates.month).any()
    if not (can_be_swapped and len(pairs) == len(texts) and min(map(max, pairs)) > _MONTHS):
        return ""
    return (
        f"its dates after the 12th are text, such as {texts[0]!r}, so the others may have had day "
        "and month swapped; import them again in their own order"
    )


def _moment(cell: datetime.date | datetime.time | datetime.timedelta) -> datetime.date:
    if isinstance(cell, datetime.time):
        return datetime.datetime.combine(_DAY_ZERO, cell)
    return _DAY_ZERO + cell if isinstance(cell, datetime.timedelta) else cell


def _as_array(moments: pd.Index, **options: object) -> np.ndarray:
    parsed = pd.to_datetime(moments, errors="coerce", utc=True, **options)
    return parsed.tz_localize(None).to_numpy("datetime64[us]", copy=True)


def read_iso(texts: pd.Index) -> np.ndarray:
    """Those in ISO 8601, and times alone."""
    dated = texts.str.replace(r"^(?=\d\d?:)", f"{_DAY_ZERO:%Y-%m-%d} ", regex=True)
    return _as_array(dated, format="ISO8601")


def read_in_order(texts: pd.Index, day_first: bool) -> np.ndarray:
    """Each text by itself, so that any cut of a column reads alike. 13/1/2024 is no date unless the
    day comes first."""
    moments = read_iso(texts)
    parts = texts.str.extract(_IN_DIGITS)
    if (is_numeric := parts[0].notna().to_numpy() & np.isnat(moments)).any():
        first, second, year, clock = (parts[k][is_numeric] for k in range(4))
        century = np.where(year.str.len() > 2, "", np.where(year < "69", "20", "19"))
        month, day = (second, first) if day_first else (first, second)
        spelled = pd.Index(century + year + "-" + month + "-" + day + clock, object)
        found = _as_array(spelled, format="ISO8601")
        is_other = np.isnat(found) & (month.astype(int) <= _MONTHS).to_numpy()
        found[is_other] = _as_array(spelled[is_other], format="mixed")
        moments[is_numeric] = found
    if (rest := np.isnat(moments) & ~is_numeric).any():
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            moments[rest] = _as_array(texts[rest], format="mixed")
    return moments
