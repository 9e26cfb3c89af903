"""Nodes for a likelihood whose difficult places are not known yet, and cannot be visited again.

A shift lies just under the least value, a bounded tail ends just over the greatest, and a narrow
hump may be anywhere. So the values are cut into strata, equal in weight in the middle and ever
narrower towards both ends. Each gets cells of its own, as a group would, or keeps its few values.
"""

from collections.abc import Iterator

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.statistics.compiling import as_doubles, kernel
from mlepipe.statistics.sketch.points import Points, joined
from mlepipe.statistics.sketch.quadrature import N_SERIES, Condenser, Quadrature

_EVEN_STRATA, _END_STRATA, _PILOT = 24, 12, 1 << 12
_KEPT_AT_ENDS = 48  # of each group, where there are too many groups for strata
_MOST_GROUPS, _PIECE = 2, 1 << 20


def shrunk_by_strata(quadrature: Quadrature, n_groups: int, coarser: int = 0) -> Quadrature:
    """As `Quadrature.shrunk`."""
    main = _shrunk(joined(quadrature.main), n_groups, coarser)
    if quadrature.check:
        check = _shrunk(joined(quadrature.check), n_groups, coarser)
        return main._replace(check=check.check or check.main)
    return main


def _shrunk(points: Points, n_groups: int, coarser: int) -> Quadrature:
    x, weights, groups, _ = points
    assert weights is not None and groups is not None
    if n_groups > _MOST_GROUPS:
        is_end = _near_an_end(x, groups, n_groups)
        inner = Quadrature((points.select(~is_end),)).shrunk(n_groups, coarser)
        return inner.plus(Quadrature((points.select(is_end),)))
    count, strata = _EVEN_STRATA + 2 * _END_STRATA, groups.copy()
    for group in range(n_groups):
        own = slice(None) if n_groups == 1 else np.flatnonzero(groups == group)
        if len(x[own]):
            places = np.empty(len(x[own]), np.int32)
            _count_below(as_doubles(_edges(x[own], weights[own])), as_doubles(x[own]), places)
            strata[own] = group * count + places
    found = Quadrature((points._replace(groups=strata),)).shrunk(n_groups * count, coarser - 1)
    owners = np.arange(n_groups, dtype=np.int32).repeat(count)
    parts = (*found.main, *(found.check or ()))  # one that both rules share stays shared
    moved = {id(part): part._replace(groups=owners[part.groups]) for part in parts}
    main, check = (tuple(moved[id(part)] for part in rule or ()) for rule in found[:2])
    return Quadrature(main, check or None)


def _edges(x: Floats, weights: Floats) -> Floats:
    reached = weights.cumsum()
    places = (np.arange(_PILOT) + np.arange(_PILOT) * 0.6180339887 % 1) / _PILOT
    pilot = np.sort(x[reached.searchsorted(places * reached[-1]).clip(max=len(x) - 1)])
    even = pilot[np.arange(1, _EVEN_STRATA) * _PILOT // _EVEN_STRATA]
    ways = 0.25 ** np.arange(1, _END_STRATA + 1)
    near = (
        end * (1 - ways) + edge * ways for end, edge in ((x.min(), even[0]), (x.max(), even[-1]))
    )
    return np.sort(np.concatenate([even, *near]))


@kernel
def _count_below(edges: Floats, x: Floats, counts: np.ndarray) -> None:
    """As `searchsorted`, which spends most of its time on branches that it cannot foresee."""
    for i in range(x.size):
        count = 0
        for j in range(edges.size):
            count += edges[j] < x[i]
        counts[i] = count


def _near_an_end(x: Floats, groups: np.ndarray, n_groups: int) -> np.ndarray:
    order = x.argsort()
    order = order[groups[order].astype(np.min_scalar_type(n_groups)).argsort(kind="stable")]
    sizes = np.bincount(groups, minlength=n_groups)
    from_top = sizes.cumsum().repeat(sizes) - np.arange(len(x))
    found = np.empty(len(x), bool)
    found[order] = (from_top <= _KEPT_AT_ENDS) | (sizes.repeat(sizes) - from_top < _KEPT_AT_ENDS)
    return found


class StratifyingCondenser(Condenser):
    """Keeps the values themselves until they are many."""

    def __init__(self, n_groups: int) -> None:
        super().__init__(n_groups, N_SERIES, _PIECE)
        self._waiting = Quadrature()

    def pieces(self, points: Points) -> Iterator[slice]:
        for start in range(0, max(len(points.x), 1), _PIECE):
            piece = points.select(rows := slice(start, start + _PIECE)).filled(self._n_groups)
            self._waiting = self._waiting.plus(Quadrature((piece,)))
            if self._waiting.size >= _PIECE:
                self._done = self._done.plus(shrunk_by_strata(self._waiting, self._n_groups))
                self._waiting = Quadrature()
            yield rows

    def close(self) -> Quadrature:
        return self._done.plus(self._waiting)
