"""A few rows that stand roughly for a sample, so that many starting values can be tried on them."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import special

from mlepipe.arrays import Floats
from mlepipe.estimation.observations import Observations
from mlepipe.estimation.ranges import running_sums
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block
from mlepipe.statistics.compiling import as_doubles, read_only
from mlepipe.statistics.ordering import in_order

ALL_KEPT = 256  # so many rows of a group are not thinned
_STRATA, _STRATA_PER_LOGIT = 80, 6.0
_COLUMNS = ("x", "weights", "exposure", "codes", "lower", "upper")


@dataclass(frozen=True)
class Thinned(Statistic):
    """The rows of each of `Observations.parts` are ranked, and cut into strata that narrow towards
    the extremes. A stratum's middle row gets all its weight."""

    observations: Observations
    is_remembered = False

    def reduce(self, block: Block) -> list[Block]:
        block = (block.tabulated() if self.observations.support.whole else block).counted()
        parts = self.observations.pooled_ranges(block.replace(x=as_doubles(block.x)))
        return [_thinned(_plain(part)) for part in parts if part.x.size]

    def merge(self, earlier: list[Block], later: list[Block]) -> list[Block]:
        alike: dict[tuple[bool, ...], list[Block]] = {}
        for part in (*earlier, *later):
            kind = part.lower is None, part.upper is None, is_window(part)
            alike.setdefault(kind, []).append(part)
        return [_thinned(joined(parts)) for parts in alike.values()]

    def widen(self, state: list[Block], n_groups: int) -> list[Block]:
        return [part.replace(n_groups=n_groups) for part in state]

    def less(self, state: list[Block], other: list[Block]) -> list[Block]:
        return [*state, *(part.replace(weights=-weights_of(part)) for part in other)]


def weights_of(part: Block) -> Floats:
    return np.ones(part.x.size) if part.weights is None else part.weights


def is_window(part: Block) -> bool:
    return bool(weights_of(part)[0] < 0)


def joined(parts: Iterable[Block]) -> Block:
    """Of blocks that have the same columns."""
    first, *rest = parts
    names = [name for name in _COLUMNS if getattr(first, name) is not None]
    columns = (np.concatenate([getattr(part, name) for part in (first, *rest)]) for name in names)
    return first.replace(**dict(zip(names, map(read_only, columns), strict=True)))


def _plain(part: Block) -> Block:
    return part.replace(weights=weights_of(part), codes=part.groups, rows=None)


def _thinned(part: Block) -> Block:
    sizes = np.bincount(part.groups, minlength=part.n_groups)
    if sizes.max() <= ALL_KEPT:
        return part
    order = in_order(part.groups, part.x if part.exposure is None else part.x / part.exposure)
    groups, weights = part.groups[order], weights_of(part)[order]
    mass = abs(weights)
    ranks = (running_sums(groups, mass) - mass / 2) / np.bincount(groups, mass)[groups]
    strata = np.floor(_STRATA * ranks + _STRATA_PER_LOGIT * special.logit(ranks))
    is_first = sizes[groups] <= ALL_KEPT
    is_first[0] = True
    is_first[1:] |= (strata[1:] != strata[:-1]) | (groups[1:] != groups[:-1])
    firsts, reached = np.flatnonzero(is_first), mass.cumsum()
    totals = np.add.reduceat(weights, firsts)
    middles = reached.searchsorted(reached[firsts] - mass[firsts] + abs(totals) / 2)
    middles = middles.clip(firsts, np.append(firsts[1:], len(order)) - 1)
    return part.select(order[middles]).replace(weights=read_only(totals))
