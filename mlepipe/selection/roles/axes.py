"""The detector of numbers that are no sample: coordinates, axes, running totals and settings."""

import re
from collections.abc import Iterator

import numpy as np

from mlepipe.selection.kinds import HIGHEST_RATING
from mlepipe.selection.roles.evidence import NoSample, Specified
from mlepipe.selection.roles.excerpt import ColumnExcerpt, Excerpt
from mlepipe.tables.specification import MOST_ROWS, spec_row, specification_of, suits
from mlepipe.tables.thresholds import LABEL_COLUMNS

_LEAST_STEPS = 4
_EVEN = 0.05  # of a step, which rounding may add to it
_MOSTLY = 0.8
_GLANCE = 64  # rows that show most columns to go up and down
_YEARS = 1000, 2200
_LAST_DAY = 366
_MOST_LEVELS = 8
_DATE_NAME = re.compile(r"(?<![a-z])(?<!to )(?:date|datum|fecha|dob)(?![a-z])")
# "Received" or "created_at" may also head an amount, so the numbers must be recent days.
_MOMENT_NAME = re.compile(
    r"[a-z]+ed[ _](?:on|at)|created|updated|modified|received|reported|submitted|opened|closed"
    r"|shipped|hired|due|start|end|day|when|timestamp"
)


def axes(table: Excerpt, has_lives: bool) -> Iterator[NoSample]:
    has_latitude = any("lat" in word for c in table.named("coordinate") for word in c.name.words)
    for column in table.numeric:
        if not column.has_ranges and (
            why := _by_name(column, has_latitude) or _by_shape(table, column)
        ):
            yield NoSample(column, why)
        elif not column.has_ranges and _is_factor(table, column, has_lives):
            yield NoSample(column, "settings: a few levels, each used over and over")


def _is_factor(table: Excerpt, column: ColumnExcerpt, has_lives: bool) -> bool:
    """As the temperatures of a test are. Ratings, small counts and coarse readings are not."""
    x = column.numbers
    if len(set(x[:_GLANCE].tolist())) > _MOST_LEVELS:
        return False
    levels, times = np.unique(x, return_counts=True)
    is_small = column.holds_counts and levels[-1] <= HIGHEST_RATING
    if is_small or not 1 < len(levels) <= min(_MOST_LEVELS, len(x) / 2):
        return False
    is_round = all(level % 5 == 0 or float(f"{level:.2g}") == level for level in levels.tolist())
    is_balanced, is_sorted = np.ptp(times) == 0, np.count_nonzero(np.diff(x)) == len(levels) - 1
    is_scale = np.allclose(np.diff(levels), levels[-1] - levels[-2]) and not is_balanced
    if has_lives:
        is_planned = not (is_scale and len(levels) > _LEAST_STEPS and not is_sorted)
    else:
        is_planned = (
            len(levels) > 2 and times.min() > 2 and (is_balanced or (is_sorted and not is_scale))
        )
    responses = (c for c in table.around(column) if c.is_numeric and not c.is_key)
    is_varied = has_lives or any(len(c.distinct) > 2 * len(levels) for c in responses)
    return bool((is_round or (is_sorted and times.min() > 2)) and is_planned and is_varied)


def _is_numbering(column: ColumnExcerpt) -> bool:
    """Such as 1, 1, 2, 2, 3, 3 under "run"."""
    name, x = column.name, column.numbers
    if not (name.has("position") and name.is_only("position", "numbered") and column.holds_counts):
        return False
    times = np.unique(x, return_counts=True)[1]
    return bool(2 <= np.ptp(x) < len(times) < len(x) and np.ptp(times) <= 1)


def specification_among_rows(table: Excerpt) -> Iterator[NoSample]:
    """The reader takes such rows out of sheets, CSV files and pandas frames, but not of others."""
    for column in table.columns[:LABEL_COLUMNS]:
        labels = column.first_labels(MOST_ROWS)
        found = [label for label in labels if spec_row(label)]
        if len(found) > 1 and len(set(map(spec_row, found))) == len(found) < len(labels):
            why = f"the rows {', '.join(found)} give a specification; leave them out first"
            yield from (NoSample(each, why) for each in table.numeric)


def specification_in_columns(table: Excerpt) -> Iterator[Specified]:
    """The same limits on every row, for the columns whose values lie about there."""
    limits = {c: row for c in table.numeric if (row := spec_row(str(c.title)))}
    if len(set(limits.values())) < len(limits) or any(len(c.distinct) > 1 for c in limits):
        return
    if spec := specification_of({row: float(c.numbers[0]) for c, row in limits.items()}):
        values = (c for c in table.numeric if c not in limits and not c.is_key)
        yield from (Specified(column, spec) for column in values if suits(spec, column.numbers))


def _by_name(column: ColumnExcerpt, has_latitude: bool) -> str:
    name, x = column.name, column.numbers
    if spec_row(str(column.title)) is not None and len(column.distinct) <= max(1, len(x) // 4):
        is_outcome = name.words == ("target",) and len(column.distinct) > 1
        return "" if is_outcome else "a specification or a control limit"
    if _are_day_numbers(column):
        return "dates, stored as day numbers without a date format"
    if not name.every:
        return ""
    if name.has("coordinate") or (has_latitude and name.has("longitude")):
        # In Spanish, longitud is a length too, and "lat" may be a latency.
        is_angle = (
            abs(x).max() <= 360 and not column.holds_counts and "time_unit" not in name.remark
        )
        is_short = not {"lat", "longitud"}.isdisjoint(name.words)
        if not is_short or (is_angle and has_latitude and not name.has("time", "time_unit")):
            return "coordinates"
    are_years = _YEARS[0] <= x.min() and x.max() <= _YEARS[1] and not name.has("measure")
    if are_years and name.has("year", "instant") and not column.holds_counts:
        return "a time axis: years with decimals"
    if "instant" in name.lists[-1] and name.words[-2:-1] != ("to",) and not column.is_key:
        return "a time axis"
    is_part = name.is_only("calendar", "year", "numbered") and name.has("calendar", "year")
    if is_part and column.holds_counts and x.max() <= _LAST_DAY:
        return "a time axis: parts of a date"
    if _is_numbering(column):
        return "the numbers of samples or runs"
    if name.is_only("lab_setting") or name.has("setting"):
        return "settings"
    if name.has("rank") and _rises_or_falls(x):
        return "ranks, or figures made from them"
    if name.has("cumulative") and _rises_or_falls(x, _MOSTLY):
        return "a running total"
    return ""


def _are_day_numbers(column: ColumnExcerpt) -> bool:
    """Whether a column named as a date holds dates from 1927 to 2099 that lost their format."""
    name = str(column.title).lower().replace("-", " ")
    if not (plainly := _DATE_NAME.search(name)) and not _MOMENT_NAME.fullmatch(name):
        return False
    first, last = (10_000, 73_050) if plainly else (36_526, 51_135)  # else 2000 to 2039
    return bool(column.numbers.min() >= first and column.numbers.max() <= last)


def _rises_or_falls(x: np.ndarray, share: float = 1.0) -> bool:
    steps = np.diff(x)
    return len(steps) > 1 and bool(max(np.mean(steps >= 0), np.mean(steps <= 0)) >= share)


def _by_shape(table: Excerpt, column: ColumnExcerpt) -> str:
    x = column.numbers
    first = x[1:_GLANCE] - x[: min(len(x), _GLANCE) - 1]
    if len(first) < _LEAST_STEPS or 3 * min((first > 0).sum(), (first < 0).sum()) > len(first):
        return ""
    if _is_evenly_stepped(x) and not column.is_key:
        return "an axis: it goes in even steps"
    steps = np.diff(x)
    is_time = column.name.is_only("time", "time_unit") and len(column.name.words) <= 2
    # Lifetimes are often sorted too, but their gaps are as uneven as chance makes them.
    if is_time and len(table.numeric) > 1 and np.mean(steps > 0) >= _MOSTLY:
        rises = steps[steps > 0]
        is_repeated = len(column.distinct) <= len(x) / 2
        is_even = np.mean(abs(rises / np.median(rises) - 1) < 0.5) >= _MOSTLY
        if is_repeated or (is_even and len(rises) >= 2 * _LEAST_STEPS) or x[0] == 0:
            return "a time axis"
    added = np.diff(column.x)
    for other in table.around(column) if len(np.unique(steps)) >= _LEAST_STEPS else ():
        if other.is_numeric and other.is_aligned_with(column):
            is_sum = np.isclose(added, other.x[1:], rtol=1e-6, atol=0)
            if is_sum[(added != 0) | (other.x[1:] != 0)].mean() >= _MOSTLY:
                return f"a running total of {other.title!r}"
    return ""


def _is_evenly_stepped(x: np.ndarray) -> bool:
    """Also where each value stands equally often in a row, or the steps start over."""
    changes = np.flatnonzero(np.diff(x))
    if len(changes) < _LEAST_STEPS:
        return False
    runs = np.diff(changes, prepend=-1, append=len(x) - 1)
    if np.mean(runs == np.median(runs)) < _MOSTLY:  # as in sorted counts
        return False
    steps = np.diff(x)[changes]
    is_even = abs(steps - (usual := np.median(steps))) <= _EVEN * abs(usual)
    is_mostly_even = is_even.mean() >= _MOSTLY and is_even.sum() >= 2 * _LEAST_STEPS
    return bool(usual and (is_even.all() or is_mostly_even))
