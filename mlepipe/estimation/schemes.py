"""How a sample was truncated and censored, learnt from the sample so that it can be done again.

A row gets one of the data's windows, and a partition of it into ranges and stretches where values
are seen exactly. Both are drawn before its value, so the censoring says nothing of that.

With P the nonparametric estimate, let w / P(window) flow into the line at the start of each window
and out at its end, and w / P(range) pass through each range. At the maximum the ranges never carry
more than the windows supply, and the rest flows where values are exact. A partition is a random
path along this flow. Under right-censoring, that is the reverse Kaplan-Meier estimate from the
row's entry on.
"""

import numpy as np

from mlepipe.estimation.nonparametric import innermost
from mlepipe.estimation.ranges import Ranges, just_below, running_sums
from mlepipe.estimation.turnbull import Runs

_DESIGNS = 1 << 13
_CERTAIN = 40.0  # a cumulative hazard that no draw outlasts


class Scheme:
    """A stock of designs, each a window with its partition, from the rows of one group."""

    def __init__(
        self, ranges: Ranges, windows: Ranges, whole: bool, random: np.random.Generator
    ) -> None:
        self._whole, exact = whole, ranges.is_exact(whole)
        sees_exactly = bool(exact.any())
        chosen = random.choice(len(windows.weight), _DESIGNS, p=windows.weight / windows.total(1))
        self.windows = windows.select(chosen)
        # Paths start at the end of the window that differs from row to row.
        self._is_mirrored = bool(np.unique(windows.upper).size > np.unique(windows.lower).size)
        if self._is_mirrored:
            ranges, windows = ranges.mirrored(), windows.mirrored()
        self._nodes, routes, direct = _flows(ranges, windows, exact)
        if not sees_exactly:
            routes, direct = _with_empty_classes(routes, direct)
        entries = self._nodes.searchsorted(windows.lower[chosen])
        paths = _paths(routes, direct, entries, random)
        self._cuts, is_range = _pieces(*paths, len(self._nodes), sees_exactly)
        self._exact = ~is_range & sees_exactly
        self._stops = np.roll(self._cuts % len(self._nodes), -1)
        self._stops[self._stops == 0] = -1  # the next piece is the first of another design

    def observed(self, design: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The ranges that these designs report for values `x`, which lie in their windows."""
        exact = just_below(x, self._whole), x
        if self._is_mirrored:
            upper, lower = np.negative(self._ranges(design, -x, -exact[0]))
        else:
            lower, upper = self._ranges(design, *exact)
        window = self.windows.select(design)
        return np.maximum(lower, window.lower), np.minimum(upper, window.upper)

    def _ranges(
        self, design: np.ndarray, lower: np.ndarray, upper: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        width = len(self._nodes)
        at = self._cuts.searchsorted(design * width + self._nodes.searchsorted(upper)) - 1
        start, stop = self._nodes[self._cuts[at] % width], self._nodes[self._stops[at]]
        return np.where(self._exact[at], lower, start), np.where(self._exact[at], upper, stop)


def _flows(
    ranges: Ranges, windows: Ranges, exact: np.ndarray
) -> tuple[np.ndarray, Runs, np.ndarray]:
    """The ends, the flow through each range, and the rest that flows from each end to the next."""
    found = innermost(ranges, windows, 1, 1e-7)
    survival = np.append(found.cells.weight[::-1].cumsum()[::-1], 0)
    coarse = ranges.select(~exact)
    nodes = np.unique(np.concatenate([*coarse[1:3], *windows[1:3], [-np.inf, np.inf]]))

    def flow(given: Ranges, cells: Runs, rows: np.ndarray | slice) -> Runs:
        probability = np.maximum(survival[cells.first] - survival[cells.stop], 1e-290)
        first, stop = nodes.searchsorted([given.lower[rows], given.upper[rows]])
        return Runs(first, stop, (given.weight / probability)[rows])

    routes, supply = flow(ranges, found.ranges, ~exact), flow(windows, found.windows, slice(None))
    direct = _crossing(supply, len(nodes)) - _crossing(routes, len(nodes))
    return nodes, routes, np.maximum(direct, 0)


def _crossing(runs: Runs, size: int) -> np.ndarray:
    starting, ending = (np.bincount(end, runs.weight, size) for end in runs[:2])
    return (starting - ending).cumsum()


def _with_empty_classes(routes: Runs, direct: np.ndarray) -> tuple[Runs, np.ndarray]:
    """A stretch that no range covers is taken for a class that no value fell in."""
    is_bare = _crossing(routes._replace(weight=np.ones(len(routes.first))), len(direct)) == 0
    bare = np.flatnonzero(is_bare[:-1])
    added = bare, bare + 1, np.ones(len(bare))
    return Runs(*map(np.append, routes, added)), np.where(is_bare, 0, direct)


def _paths(
    routes: Runs, direct: np.ndarray, entries: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The ranges on a random path from each entry: whose they are, their first and last nodes."""
    first, stop, weight = (field[routes.first.argsort(kind="stable")] for field in routes)
    leaving = np.bincount(first, weight, len(direct))
    with np.errstate(all="ignore"):
        hazard = np.minimum(np.log1p(np.where(leaving > 0, leaving / direct, 0)), _CERTAIN)
    reached = np.append(0, hazard.cumsum())
    shares = first + np.minimum(running_sums(first, weight / leaving[first]), 1)
    design, node, taken = np.arange(len(entries)), entries, []
    while len(design):
        node = reached.searchsorted(reached[node] + random.exponential(size=len(node))) - 1
        design, node = design[node < len(direct)], node[node < len(direct)]
        route = shares.searchsorted(node + random.uniform(1e-9, 1 - 1e-9, len(node)))
        taken.append((design, route))
        node = stop[route]
    design, route = map(np.concatenate, zip(*taken, strict=True))
    order = design.argsort(kind="stable")
    return design[order], first[route[order]], stop[route[order]]


def _pieces(
    design: np.ndarray, first: np.ndarray, stop: np.ndarray, width: int, sees_exactly: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Where the pieces of all partitions start, as design × width + node, and which are ranges.

    In data without exact values, a stretch between two ranges is only slack in the flow. It joins
    the first of them, since by itself it would tell more than any real row does.
    """
    starts = design * width + first
    ends_apart = (stop < width - 1) & (sees_exactly | (np.diff(design, append=-1) != 0))
    others = np.append(np.arange(_DESIGNS) * width, (design * width + stop)[ends_apart])
    cuts, origin = np.unique(np.append(starts, others), return_index=True)
    return cuts, origin < len(starts)
