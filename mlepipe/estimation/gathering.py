"""A sample's ranges and windows: all of them, a random part, or merged on a grid."""

import zlib
from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pandas as pd

from mlepipe.arrays import Floats, Mask
from mlepipe.estimation.observations import Observations
from mlepipe.estimation.ranges import Ranges, just_below
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block

_MOST_ROWS, _ROWS_PER_GROUP = 1 << 17, 1 << 13  # of a merged table


class Shape(IntEnum):
    EXACT, OPEN_ABOVE, OPEN_BELOW, BETWEEN, WINDOW = range(5)


class Seen(NamedTuple):
    """What was seen of the rows, and where they could have been seen."""

    ranges: Ranges
    windows: Ranges
    shapes: np.ndarray  # of the ranges

    @property
    def estimator(self) -> str:
        """The name of the nonparametric estimate of one group; empty for plain shares."""
        shapes = set(np.unique(self.shapes).tolist()) - {Shape.EXACT}
        enters, exits = (self.windows.varies(end, 1)[0] for end in self.windows[1:3])
        if shapes <= {Shape.OPEN_ABOVE} and not exits:
            return "product-limit" if enters else "Kaplan-Meier" if shapes else ""
        if shapes <= {Shape.OPEN_BELOW} and not enters:
            return "product-limit" if exits else "reverse Kaplan-Meier"
        return "Turnbull"

    @property
    def is_table(self) -> bool:
        """Whether one group's rows share a window, and fall into classes that do not overlap."""
        if any(self.windows.varies(end, 1)[0] for end in self.windows[1:3]):
            return False
        order = self.ranges.upper.argsort()
        lower, upper = self.ranges.lower[order], self.ranges.upper[order]
        is_same = (lower[1:] == lower[:-1]) & (upper[1:] == upper[:-1])
        return bool((is_same | (lower[1:] >= upper[:-1])).all())


def seen_in(block: Block, observations: Observations) -> Seen:
    """For each row of a block of rows that count, in their order."""
    support, binding = observations.support, observations.binding
    (lower, upper), (entry, close) = observations.ranges(block), observations.windows(block)
    below = just_below(upper, support.whole)
    is_exact = (lower >= below) & (upper < np.inf)
    is_open_below = lower <= np.maximum(entry, observations.floor)
    shapes = np.select(
        [is_exact, upper >= np.minimum(close, support.upper), is_open_below],
        [Shape.EXACT, Shape.OPEN_ABOVE, Shape.OPEN_BELOW],
        Shape.BETWEEN,
    )
    lower = np.where(is_exact, below, lower)
    if not support.whole:
        # "<0.5" lies below an exact 0.5, as "5+" lies above an exact 5.
        upper = np.where((shapes == Shape.OPEN_BELOW) & (upper > support.lower), below, upper)
        # A value may lie on its own bound. That must not make one shared bound into two.
        entry = just_below(entry, False) if binding.truncated_below is None else entry
    if block.exposure is not None:  # rows without a common distribution are counted as they come
        entry, close = np.full((2, len(lower)), [[-np.inf], [np.inf]])
    weight = np.ones(len(lower)) if block.weights is None else block.weights
    windows = Ranges(block.groups, np.minimum(entry, lower), close, weight)
    return Seen(Ranges(block.groups, lower, upper, weight), windows, shapes)


class Rows(Statistic):
    """Holds each row of the `wanted` groups with probability `share`, so they must be few."""

    is_remembered = False

    def __init__(self, observations: Observations, wanted: Mask, share: float = 1.0) -> None:
        self.observations, self.wanted, self.share = observations, wanted, share

    def reduce(self, block: Block) -> list[Seen]:
        block = block.counted(self.wanted)
        if self.share < 1:
            random = np.random.default_rng(zlib.crc32(block.x.tobytes()))
            counts = 1 if block.weights is None else block.weights.astype(np.int64)
            kept = random.binomial(counts, self.share, block.x.size)
            block = block.replace(weights=1.0 * kept).select(np.flatnonzero(kept))
        return [seen_in(block, self.observations)]

    def finish(self, state: list[Seen]) -> Seen:
        ranges, windows, shapes = zip(*state, strict=True)
        both = [Ranges(*map(np.concatenate, zip(*each, strict=True))) for each in (ranges, windows)]
        order = both[0].group.argsort(kind="stable") if len(self.wanted) > 1 else slice(None)
        return Seen(both[0].select(order), both[1].select(order), np.concatenate(shapes)[order])


class _Merged(NamedTuple):
    table: pd.DataFrame
    halvings: int  # of the grid's resolution


class MergedRows(Statistic):
    """Rows whose ends lie in the same cells become one, in memory that does not grow with them.

    The cells are the whole steps of `position(x, group)`, and double in width until the table is
    short enough. An end moves only within its cell, and not at all if it has the cell to itself,
    as a detection limit or the end of a class usually has.
    """

    is_remembered = False

    def __init__(
        self,
        observations: Observations,
        wanted: Mask,
        position: Callable[[Floats, np.ndarray], Floats],
    ) -> None:
        self.observations, self.wanted, self.position = observations, wanted, position

    def reduce(self, block: Block) -> _Merged:
        seen = seen_in(block.counted(self.wanted), self.observations)
        columns = dict(zip(Ranges._fields, map(np.append, seen.ranges, seen.windows), strict=True))
        columns["shape"] = np.append(seen.shapes, np.full(len(seen.shapes), Shape.WINDOW))
        with np.errstate(all="ignore"):
            top = np.floor(self.position(columns["upper"], columns["group"]))
            bottom = np.floor(self.position(columns["lower"], columns["group"]))
        columns |= {"top": top, "bottom": np.where(columns["shape"] == Shape.EXACT, top, bottom)}
        return self._shortened(pd.DataFrame(columns, copy=False), 0)

    def merge(self, earlier: _Merged, later: _Merged) -> _Merged:
        halvings = max(earlier.halvings, later.halvings)
        tables = [_halved(table, halvings - done) for table, done in (earlier, later)]
        return self._shortened(pd.concat(tables), halvings)

    def widen(self, state: _Merged, n_groups: int) -> _Merged:
        return state

    def _shortened(self, table: pd.DataFrame, halvings: int) -> _Merged:
        alike = table.groupby(["group", "shape", "bottom", "top"], sort=False, as_index=False)
        table = alike.agg({"lower": "min", "upper": "max", "weight": "sum"})
        if len(table) <= max(_MOST_ROWS, _ROWS_PER_GROUP * self.wanted.sum()):
            return _Merged(table, halvings)
        return self._shortened(_halved(table, 1), halvings + 1)

    def finish(self, state: _Merged) -> Seen:
        table = state.table.sort_values(["group", "shape", "bottom", "top"])
        lower, upper = _shared_ends(table, self.observations.support.whole)
        rows = Ranges(table["group"].to_numpy(), lower, upper, table["weight"].to_numpy())
        shapes = table["shape"].to_numpy()
        is_window = shapes == Shape.WINDOW
        return Seen(rows.select(~is_window), rows.select(is_window), shapes[~is_window])


def _shared_ends(table: pd.DataFrame, whole: bool) -> tuple[Floats, Floats]:
    """The ends of the ranges that leave a cell meet in the middle of those ends.

    Widening the ranges instead would flatten the estimate. A row inside one cell keeps its ends.
    """
    group, cell = np.tile(table["group"], 2), np.append(table["bottom"], table["top"])
    ends = pd.Series(np.append(table["lower"], table["upper"]))
    is_inside = np.tile(table["bottom"] == table["top"], 2)
    is_window = np.tile(table["shape"] == Shape.WINDOW, 2)
    leaving = ends.mask(is_inside | is_window).groupby([group, cell], sort=False)
    middle = leaving.transform("min") / 2 + leaving.transform("max") / 2
    middle = np.floor(middle) if whole else middle
    # A window must still hold its range, so it takes in the ranges' ends that share its cell.
    ends = ends.where(is_inside | is_window | np.isinf(cell), middle)
    held = ends.mask(is_window & middle.notna()).groupby([group, cell], sort=False)
    is_lower = np.arange(len(ends)) < len(table)
    outermost = np.where(is_lower, held.transform("min"), held.transform("max"))
    lower, upper = np.where(is_window & np.isfinite(cell), outermost, ends).reshape(2, -1)
    return lower, upper


def _halved(table: pd.DataFrame, times: int) -> pd.DataFrame:
    return table.assign(**{cell: np.floor(table[cell] / 2**times) for cell in ("bottom", "top")})
