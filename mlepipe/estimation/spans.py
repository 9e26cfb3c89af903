"""Where a sample that is truncated row by row has enough rows at risk to estimate anything.

One early entrant who dies takes the product-limit estimate to 1, and a stretch with nobody at risk
leaves it flat. Neither says anything about a fit.
"""

from typing import NamedTuple

import numpy as np

from mlepipe.estimation.ranges import Ranges, greatest
from mlepipe.statistics.ordering import in_order

# A risk set is thin below this share of the largest. It is also thin below so many rows, unless
# those are half of the largest.
_THIN_SHARE, _THIN_ROWS = 0.1, 5


class Span(NamedTuple):
    """By group. An estimate is conditional on `(lower, upper]`, and known `since` to `until`."""

    lower: np.ndarray
    upper: np.ndarray
    since: np.ndarray
    until: np.ndarray


def supported_span(ranges: Ranges, windows: Ranges, n_groups: int) -> Span:
    lower, until = _longest_run(ranges, windows, n_groups)
    upper, since = (-end for end in _longest_run(ranges.mirrored(), windows.mirrored(), n_groups))
    # With both sides truncated by row, what is unknown at one end would upset all the rest.
    both = windows.varies(windows.lower, n_groups) & windows.varies(windows.upper, n_groups)
    since, until = np.maximum(since, lower), np.minimum(until, upper)
    return Span(np.where(both, since, lower), np.where(both, until, upper), since, until)


def _longest_run(ranges: Ranges, windows: Ranges, n_groups: int) -> tuple[np.ndarray, np.ndarray]:
    """The ends of the stretch in which most rows enter, and none finds a thin risk set."""
    if not windows.varies(windows.lower, n_groups).any():
        return greatest(windows.group, windows.lower, n_groups), np.full(n_groups, np.inf)
    group, time = np.append(windows.group, ranges.group), np.append(windows.lower, ranges.lower)
    order = in_order(group, time)
    group, time, change = (
        group[order],
        time[order],
        np.append(windows.weight, -ranges.weight)[order],
    )
    at_risk = change.cumsum()  # every row that enters leaves, so each group starts from 0
    peak = greatest(group, at_risk, n_groups)
    thin = np.maximum(_THIN_SHARE * peak, np.minimum(_THIN_ROWS, peak / 2))
    is_new = np.append(True, (time[1:] != time[:-1]) | (group[1:] != group[:-1]))
    breaks = is_new & (change > 0) & (at_risk - change < thin[group])
    starts = np.flatnonzero(breaks)
    entrants = np.add.reduceat(np.maximum(change, 0), starts)
    best = np.flatnonzero(entrants == greatest(group[starts], entrants, n_groups)[group[starts]])
    best = best[np.diff(group[starts[best]], prepend=-1) > 0]
    first, last = starts[best], np.append(starts[1:], len(time))[best] - 1
    lower, until = np.full(n_groups, -np.inf), np.full(n_groups, np.inf)
    lower[group[first]] = time[first]
    is_cut = np.append(group[1:] == group[:-1], False)[last]
    until[group[first]] = np.where(is_cut, time[last], np.inf)
    return lower, until
