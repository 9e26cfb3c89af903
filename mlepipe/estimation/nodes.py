"""A source that answers from a sample's sketch, so that no likelihood or statistic knows of it."""

import copy
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from mlepipe.arrays import Floats
from mlepipe.distributions.support import REALS
from mlepipe.estimation import rules, screening
from mlepipe.estimation.observations import Observations, given_ends
from mlepipe.estimation.pairing import paired
from mlepipe.estimation.sketch import LOWER_END, UPPER_END, Ends, Sketch, Sketched, just_under
from mlepipe.estimation.tally import Tally
from mlepipe.estimation.thinning import Thinned
from mlepipe.sources.base import Binding, Kind, Request, Source, Stray
from mlepipe.sources.sample import Sample
from mlepipe.sources.threads import map_in_order
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block
from mlepipe.statistics.compiling import kernel, read_only
from mlepipe.statistics.ends import with_ends
from mlepipe.statistics.extent import EXTENT, Extent
from mlepipe.statistics.levels import EXACT_BELOW, Levels
from mlepipe.statistics.offenders import Found, Offenders
from mlepipe.statistics.sketch.points import Points, joined
from mlepipe.statistics.sums import SumsAt

_LEAST_ROWS, _LEAST_ROWS_PER_GROUP = 1 << 15, 1 << 12  # fewer are quicker to read again


def sketch_requests(sample: Sample, origins: tuple[float, ...] = ()) -> list[Request]:
    """The one pass, with the rules that only the rows can be held to; empty if it would not pay."""
    binding, (rows, groups) = sample.binding, sample.source.shape()
    if sample.source.is_only_sketch:
        return [(binding, Sketch(binding))]
    if sample.is_sketched or binding.exposure is not None or sample.kind is not Kind.NUMBERS:
        return []
    if rows < max(_LEAST_ROWS, _LEAST_ROWS_PER_GROUP * groups):
        return []
    found = [*rules.side_rules(sample), *rules.scheme_rules(Observations(binding, REALS))]
    by_row = (screening.offenders(rule) for rule in found if rule.needs_rows)
    return [(binding, each) for each in (Sketch(binding, origins), *by_row)]


def sketched(sample: Sample, origins: tuple[float, ...] = ()) -> Sample:
    """The sample as its sketch has it, or else as it is. `origins` are as for `Sketch`."""
    if not (requests := sketch_requests(sample, origins)):
        return sample
    sketch: Sketched = sample.request(requests, more=False)[0]
    low, high = sketch.extent[:, -2], sketch.extent[:, -1]
    # The mean and the deviation of the rows would use long integers exactly.
    is_rounded = (np.maximum(-low, high) >= EXACT_BELOW) & (high / 2 - low / 2 < abs(high) / 1e6)
    if not sketch.is_whole or (is_rounded.any() and sample.can_reread):
        return sample
    with np.errstate(all="ignore"):
        size = len(sketch.extent)
        ends = (each._replace(single=each.single.kept_small(size, 1.5)) for each in sketch[1:])
        if origins:
            ends = (each._replace(single=each.single.moved_by(np.array(origins))) for each in ends)
        found = sample.standing_for(NodeSource(Sketched(sketch.extent, *ends), sample))
    if sample.source.is_only_sketch and (strays := sample.binding.strays):
        return leaving_out(found.rebound(strays=()), strays)
    return found


def leaving_out(sample: Sample, strays: Sequence[Stray]) -> Sample:
    """Without values that lie apart from all others, which a sketch has kept as they were."""
    binding, source = sample.binding, sample.layout
    rows = sample.rows.rebound(strays=(*binding.strays, *strays))
    if not isinstance(source, NodeSource):
        return rows
    if rows.can_reread and (binding.weights is not None or binding.has_own_windows):
        return sketched(rows)  # it has lost which rows, and which windows, were theirs
    values, sketch = np.array([stray.value for stray in strays]), source.sketch
    single, nodes = sketch.rows.single, source._blocks[0]

    def kept(parts: tuple[Points, ...]) -> tuple[Points, ...]:
        return tuple(points.select(~np.isin(points.x, values)) for points in parts)

    single = single._replace(main=kept(single.main), check=single.check and kept(single.check))
    assert nodes.weights is not None
    is_stray = np.isin(nodes.x, values)
    lost, rest = (EXTENT.reduce(nodes.select(np.flatnonzero(m))) for m in (is_stray, ~is_stray))
    is_fractional = is_stray & (nodes.x % 1 != 0)
    fractional = np.bincount(nodes.groups, nodes.weights * is_fractional, nodes.n_groups)
    extent = sketch.extent.copy()
    extent[:, :4] += np.rint([-lost[:, 0], lost[:, 0], -lost[:, 2], -fractional]).T
    extent[:, -2:] = rest[:, -2:]
    sketch = sketch._replace(extent=extent, rows=sketch.rows._replace(single=single))
    return rows.standing_for(NodeSource(sketch, rows))


def by_other_rule(sample: Sample) -> Sample | None:
    """A sketched sample on the nodes that check it; None where there can be no error."""
    if not sample.is_sketched:
        return None
    source = sample.source
    assert isinstance(source, NodeSource)
    return None if source.sketch.is_lossless else source.other


def without_loss(sample: Sample) -> Sample:
    """For a statistic that is no sum of a smooth function: the rows, if there are any."""
    return sample if by_other_rule(sample) is None or not sample.rows.can_reread else sample.rows


def with_windows(sample: Sample) -> Sample:
    """For what needs each row beside its own window, where a sketch keeps the two apart."""
    if not sample.is_sketched or sample.rows.can_reread:
        return sample.rows
    source = copy.copy(sample.source)
    assert isinstance(source, NodeSource)
    source.__dict__["_blocks"] = [paired(*source._blocks)]
    return sample.rows.standing_for(source)


class NodeSource(Source):
    in_memory = True
    never_changes = True

    def __init__(self, sketch: Sketched, rows: Sample) -> None:
        self.sketch, self._rows = sketch, rows
        self._main: NodeSource | None = None  # the source that this one checks
        self.keys = rows.source.keys
        self._kinds = {name: rows.source.kind(name) for name in rows.binding.columns}

    @cached_property
    def other(self) -> Sample:
        source = copy.copy(self)
        source.__dict__.pop("_blocks", None)
        source._main = copy.copy(self)
        return self._rows.standing_for(source)

    @cached_property
    def _blocks(self) -> list[Block]:
        """The rows, and then perhaps their windows."""
        binding, size, checks = self._rows.binding, len(self.sketch.extent), bool(self._main)
        blocks = [_block_of(self.sketch.rows, checks, size, bool(self.keys) or size > 1)]
        if not binding.is_censored:
            blocks[0] = blocks[0].replace(lower=None, upper=None)
        else:  # a range that was cut to its window has another middle
            low, high = self.sketch.extent[blocks[0].groups, -2:].T
            blocks[0].x = read_only(blocks[0].x.clip(low, high))
        if binding.event is not None:
            blocks[0].event = read_only(1.0 * (given_ends(blocks[0])[1] < np.inf))
        blocks[0].dropped = self.sketch.extent[:, 1]
        if binding.has_own_windows:
            windows = _block_of(self.sketch.windows, checks, size, bool(self.keys) or size > 1)
            blocks.append(windows.replace(lower=just_under(given_ends(windows)[0])))
            for block in blocks:  # their bounds are accounted for
                block.truncated_above = np.full(block.x.size, np.inf)
                block.truncated_below = -block.truncated_above
        return blocks

    def run(self, requests: Sequence[Request], more: bool = False) -> list[Any]:
        return [self._state(*request) for request in requests]

    def _state(self, binding: Binding, statistic: Statistic) -> Any:
        if self._main is not None and isinstance(statistic, Tally | Offenders):
            return self._main._state(binding, statistic)  # only its nodes have the extremes
        block, *windows = self._blocks
        if binding.without_zeros:
            block = block.replace(x=read_only(np.where(block.x == 0, np.nan, block.x)))
        elif isinstance(statistic, Extent):
            return self.sketch.extent
        if isinstance(statistic, Offenders) and not statistic.needs_rows:
            with np.errstate(all="ignore"):
                if not (statistic.breaks(block) & (block.x == block.x)).any():
                    return {}
            if not self._rows.can_reread:
                return _among_nodes(statistic, block)
        if isinstance(statistic, Offenders) or (
            isinstance(statistic, Levels) and not self.sketch.is_lossless and self._rows.can_reread
        ):
            self._rows.request([(binding, statistic)], more=False)
            return self._rows.known[binding, statistic]
        state = _reduced(statistic, block)
        if windows and isinstance(statistic, SumsAt) and statistic.split:
            state = state - _reduced(statistic, windows[0])
        elif windows and isinstance(statistic, Thinned):
            state = statistic.less(state, _reduced(statistic, windows[0]))
        return state

    @property
    def columns(self) -> Sequence[Hashable]:
        return self._rows.source.columns

    def kind(self, column: Hashable) -> Kind:
        return self._kinds[column]

    def level_order(self, column: Hashable) -> Sequence[Hashable] | None:
        return self._rows.source.level_order(column)

    def notes_on(self, columns: Sequence[Hashable]) -> list[str]:
        return self._rows.source.notes_on(columns)

    def arrange(self, present: np.ndarray) -> tuple[np.ndarray, pd.Index]:
        return self._rows.source.arrange(present)

    def grouped(self, keys: Sequence[Hashable]) -> NoReturn:
        raise NotImplementedError("group the rows, and sketch those")

    def pooled(self, groups: np.ndarray, rows: Sample) -> "NodeSource":
        source = copy.copy(self)
        for cached in ("_blocks", "other"):
            source.__dict__.pop(cached, None)
        source.sketch = Sketch(rows.binding).pooled(self.sketch, groups)
        source._rows, source.keys = rows, ()
        return source

    def detached(self) -> "NodeSource":
        return self


def _among_nodes(statistic: Offenders, block: Block) -> Found:
    """Each node counts for the rows that it stands for."""
    named = block.replace(rows=range(block.x.size), cite=lambda _, at: f"{block.x[at]:g} or so")
    with np.errstate(all="ignore"):
        broken = statistic.breaks(block) & (block.x == block.x)
    counts = np.bincount(block.groups, broken * block.weights, block.n_groups)
    found = statistic.reduce(named)
    return {group: (max(round(counts[group]), 1), first) for group, (_, first) in found.items()}


def _reduced(statistic: Statistic, block: Block) -> Any:
    """In two halves at once, if the nodes are many."""
    if block.x.size < 1 << 17:
        return statistic.reduce(block)
    return statistic.merge(
        *map_in_order(statistic.reduce, list(block.pieces((block.x.size + 1) // 2)))
    )


def _block_of(ends: Ends, checks: bool, n_groups: int, is_grouped: bool) -> Block:
    single, pairs = ends.single, ends.double
    x, weights, groups, series = joined((checks and single.check) or single.main)
    assert pairs is not None and weights is not None and groups is not None and series is not None
    if single.check:
        weights = weights.copy()
        _make_totals_whole(weights, groups, series, np.zeros((n_groups, 3, 2)))
    block = Block(read_only(x), n_groups=n_groups)
    if len(pairs.lower) or series.any():
        lower = np.append(np.where(series == UPPER_END, -np.inf, x), pairs.lower)
        upper = np.append(np.where(series == LOWER_END, np.inf, x), pairs.upper)
        weights, groups = np.append(weights, pairs.weights), np.append(groups, pairs.groups)
        block = with_ends(block, lower, upper)
    return block.replace(
        weights=read_only(weights), codes=read_only(groups) if is_grouped else None
    )


@kernel
def _make_totals_whole(
    weights: Floats, groups: np.ndarray, series: np.ndarray, room: Floats
) -> None:
    """Rounds the weights so that any sum of them is exact, and each series counts its rows."""
    totals, total = room[:, :, 0], 1.0
    for i in range(weights.size):
        total += weights[i]
    quantum = 2.0 ** (np.floor(np.log2(total)) - 51)
    for i in range(weights.size):
        weights[i] = max(np.rint(weights[i] / quantum), 1.0) * quantum
        totals[groups[i], series[i]] += weights[i]
    for i in range(weights.size):
        own = totals[groups[i], series[i]]
        if weights[i] >= 0.5 and weights[i] != np.rint(weights[i]):
            weights[i] += np.rint(own) - own
            totals[groups[i], series[i]] = np.rint(own)
