"""Cells such as 04:35 and 36:10:00, which are lengths of time unless they are times of day."""

import datetime
import re

import numpy as np
import pandas as pd

from mlepipe.tables.names import read_name

MINUTES, HOURS, LONG = "mm:ss", "[h]:mm", "[h]:mm:ss"
_TYPED = re.compile(r"(?:(\d+) days?,? )?(\d+):([0-5]\d)(?::([0-5]\d))?([.,]\d+)?")
_HOUR, DAY = 3600, 86400
_STRAY_SHARE = 0.25  # of the cells, that may be something else


def seconds_of(cells: np.ndarray, form: str) -> np.ndarray:
    """NaN for a cell that is no length of time. `form` says what a text such as 4:35 means."""
    codes, distinct = pd.factorize(cells)
    return np.array([*(_seconds(cell, form) for cell in distinct), np.nan])[codes]


def _seconds(cell: object, form: str) -> float:
    if isinstance(cell, datetime.timedelta):
        return cell.total_seconds()
    if isinstance(cell, datetime.time):
        return cell.hour * _HOUR + cell.minute * 60 + cell.second + cell.microsecond / 1e6
    if not isinstance(cell, str) or not (match := _TYPED.fullmatch(cell.strip())):
        return np.nan
    days, first, second, third, fraction = (
        float((p or "0").replace(",", ".")) for p in match.groups()
    )
    if match[1] or match[4] or form == HOURS:
        return days * DAY + first * _HOUR + second * 60 + third + fraction
    return first * 60 + second + fraction


def duration_format(cells: np.ndarray, title: str, is_named: bool = False) -> str:
    """How a sheet would show these cells, or "" if they are not durations.

    `is_named` says that the user has asked for a fit, so that times of day are ruled out.
    """
    if not len(cells) or np.isnan(as_clock := seconds_of(cells, HOURS)).mean() > _STRAY_SHARE:
        return ""
    name, as_clock = read_name(title), as_clock[np.isfinite(as_clock)]
    is_moment = name.has("moment", "instant") or "moment" in name.remark
    is_elapsed = any(isinstance(cell, datetime.timedelta) for cell in cells)
    is_called_so = name.has("duration", "life") or "duration" in name.remark
    # Few things happen only in the hour after midnight.
    is_no_clock = as_clock.max() > DAY or np.median(as_clock) < _HOUR
    if not (is_named or ((is_elapsed or is_called_so or is_no_clock) and not is_moment)):
        return ""
    as_minutes = seconds_of(cells, MINUTES)
    as_minutes = as_minutes[np.isfinite(as_minutes)]
    if not (is_short := as_minutes < as_clock).any():
        return MINUTES if as_clock.max() < _HOUR else LONG
    if len(in_full := as_clock[~is_short & (as_clock > 0)]):
        # Cells that say what they are show the size of the others. √60 lies halfway.
        are_hours = np.median(in_full) > 60**0.5 * np.median(as_minutes[is_short])
    else:
        are_hours = name.has("hours") or "hours" in name.remark
    return HOURS if are_hours else MINUTES


def as_timedeltas(seconds: np.ndarray) -> np.ndarray:
    return np.round(seconds * 1e6).astype("timedelta64[us]")


def clock_text(seconds: float, form: str, places: int = 0) -> str:
    """As a sheet would show a duration: 4:35 for `MINUTES`, and else 0:04:35."""
    minutes, rest = divmod(round(abs(seconds), places), 60)
    start = f"{minutes:.0f}" if form == MINUTES else f"{minutes // 60:.0f}:{minutes % 60:02.0f}"
    return f"{'-' * (seconds < 0)}{start}:{rest:0{2 + places + (places > 0)}.{places}f}"
