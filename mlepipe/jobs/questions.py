"""The figures of --quantile, --above, --below and --spec, as people type them."""

import datetime
import math

import numpy as np

from mlepipe.errors import MleError
from mlepipe.tables.durations import MINUTES, seconds_of

Given = float | str | datetime.timedelta


def read_share(given: float | str) -> float:
    text = str(given).strip()
    try:
        share = float(f"{float(text[:-1]) / 100:.15g}") if text.endswith("%") else float(text)
    except ValueError:
        share = math.nan
    if not 0 < share < 1:
        raise MleError(f"--quantile takes a share between 0 and 1, such as 0.995, not {given!r}")
    return share


def read_value(option: str, given: Given, clock: str = MINUTES) -> float:
    """A number, or a time in seconds. `clock` is the column's format, if it holds durations."""
    if isinstance(given, datetime.timedelta) or (isinstance(given, str) and ":" in given):
        value = float(seconds_of(np.array([given], object), clock)[0])
        if not clock:
            raise MleError(f"{option}: {given} is a time, but that column holds no durations")
    else:
        try:
            value = float(given)
        except (TypeError, ValueError):
            value = math.nan
    if not math.isfinite(value):
        raise MleError(
            f"{option} takes a number such as 1250.5 or a time such as 4:30, not {given!r}"
        )
    return value


def read_limits(
    given: str | tuple[Given | None, Given | None], clock: str = MINUTES
) -> tuple[float, float]:
    """An end that is left out is infinite."""
    ends = _halves(given) if isinstance(given, str) else given
    if len(ends) != 2:
        raise MleError(f"--spec takes LOW:HIGH, of which one may be left out, not {given!r}")
    lower, upper = (
        open_end if end in (None, "", open_end) else read_value("--spec", end or 0.0, clock)
        for end, open_end in zip(ends, (-math.inf, math.inf), strict=True)
    )
    if not lower < upper or (math.isinf(lower) and math.isinf(upper)):
        raise MleError(f"--spec takes a limit, or a lower one and a higher one, not {given!r}")
    return lower, upper


def _halves(text: str) -> tuple[str, ...]:
    """Times have colons too: 1:00:4:30 is from 1:00 to 4:30, and :4:30 is up to 4:30."""
    parts = [part.strip() for part in text.split(":")]
    cut = 1 if not parts[0] else len(parts) - 1 if not parts[-1] else len(parts) / 2
    return () if cut % 1 else (":".join(parts[: int(cut)]), ":".join(parts[int(cut) :]))
