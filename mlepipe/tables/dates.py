"""Dates and times, stored as such or typed as text, as one datetime64 array."""

import datetime
import re
import warnings

import numpy as np
import pandas as pd

_DAY_ZERO = datetime.datetime(1899, 12, 30)  # of spreadsheets; a time alone falls on it
_DATE_NAME = re.compile(r"(?<![a-z])(?<!to )(?:date|datum|fecha|dob)(?![a-z])")

# "Received" or "created_at" may also head an amount, so the numbers must be recent days.
_MOMENT_NAME = re.compile(
    r"[a-z]+ed[ _](?:on|at)|created|updated|modified|received|reported|submitted|opened|closed"
    r"|shipped|hired|due|start|end|day|when|timestamp"
)
DAY_NUMBERS = "dates, stored as day numbers without a date format"


def are_day_numbers(name: str, numbers: np.ndarray) -> bool:
    """Whether a column named as a date holds dates from 1927 to 2099 that lost their format."""
    name = name.lower().replace("-", " ")
    if not (plainly := _DATE_NAME.search(name)) and not _MOMENT_NAME.fullmatch(name):
        return False
    first, last = (10_000, 73_050) if plainly else (36_526, 51_135)  # else 2000 to 2039
    return bool(np.fmin.reduce(numbers) >= first and np.fmax.reduce(numbers) <= last)


def read_dates(cells: np.ndarray, used: np.ndarray) -> np.ndarray:
    """NaT where a cell is not used, or is no valid date."""
    values = np.full(len(cells), np.datetime64("NaT", "us"))
    codes, distinct = pd.factorize(cells[used])
    is_text = np.array([isinstance(cell, str) for cell in distinct])
    moments = np.empty(len(distinct), values.dtype)
    moments[~is_text] = _as_array(pd.Index([_moment(cell) for cell in distinct[~is_text]], object))
    moments[is_text] = _parse_dates(pd.Index([text.strip() for text in distinct[is_text]], object))
    values[used] = moments[codes]
    return values


def _moment(cell: datetime.date | datetime.time | datetime.timedelta) -> datetime.date:
    if isinstance(cell, datetime.time):
        return datetime.datetime.combine(_DAY_ZERO, cell)
    return _DAY_ZERO + cell if isinstance(cell, datetime.timedelta) else cell


def _as_array(moments: pd.Index, **options: object) -> np.ndarray:
    parsed = pd.to_datetime(moments, errors="coerce", utc=True, **options)
    return parsed.tz_localize(None).to_numpy("datetime64[us]", copy=True)


def _parse_dates(texts: pd.Index) -> np.ndarray:
    """Dates typed as text; the day comes first if that reads more of them."""
    if not len(texts):
        return np.empty(0, "datetime64[us]")
    moments = read_iso(texts)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        if (rest := np.isnat(moments)).any():
            readings = [_as_array(texts[rest], dayfirst=first) for first in (False, True)]
            moments[rest] = min(readings, key=lambda reading: np.isnat(reading).sum())
        if (rest := np.isnat(moments)).any():
            moments[rest] = _as_array(texts[rest], format="mixed")
    return moments


def read_iso(texts: pd.Index) -> np.ndarray:
    """Those in ISO 8601, and times alone."""
    dated = texts.str.replace(r"^(?=\d\d?:)", f"{_DAY_ZERO:%Y-%m-%d} ", regex=True)
    return _as_array(dated, format="ISO8601")


def read_in_order(texts: pd.Index, day_first: bool) -> np.ndarray:
    """Each text by itself, so that any cut of a column reads alike. 13/1/2024 is no date unless the
    day comes first."""
    moments = read_iso(texts)
    parts = texts.str.extract(r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)(?!\d)(.*)$")
    if (is_numeric := parts[0].notna().to_numpy() & np.isnat(moments)).any():
        first, second, year, clock = (parts[k][is_numeric] for k in range(4))
        century = np.where(year.str.len() > 2, "", np.where(year < "69", "20", "19"))
        month, day = (second, first) if day_first else (first, second)
        spelled = pd.Index(century + year + "-" + month + "-" + day + clock, object)
        found = _as_array(spelled, format="ISO8601")
        is_other = np.isnat(found) & (month.astype(int) <= 12).to_numpy()
        found[is_other] = _as_array(spelled[is_other], format="mixed")
        moments[is_numeric] = found
    if (rest := np.isnat(moments) & ~is_numeric).any():
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            moments[rest] = _as_array(texts[rest], format="mixed")
    return moments
