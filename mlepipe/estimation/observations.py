"""What was seen of each row, and how likely that is under any distribution.

A row is the range (lower, upper]: exact where the ends are equal, and open where one is infinite.
It could only be seen inside its window, a range of the same kind. Counts, whose ranges users give
with both ends included, are shifted to this form.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from mlepipe.arrays import Floats, Interval, Mask, Numbers
from mlepipe.distributions.base import Distribution
from mlepipe.distributions.support import Support
from mlepipe.distributions.tails import log_complement, patched
from mlepipe.sources.base import Binding
from mlepipe.statistics.block import Block
from mlepipe.statistics.compiling import as_doubles
from mlepipe.statistics.ends import opened
from mlepipe.statistics.repeats import without_repeats

_TINY = np.finfo(float).tiny
_NARROW = 3e-3  # a range with less of its tail's probability is integrated instead
_GAUSS_NODE = 0.5 / np.sqrt(3)


@dataclass(frozen=True)
class Observations:
    binding: Binding
    support: Support

    @property
    def floor(self) -> float:
        """A lower end up to this excludes nothing. The cell ">0" ends at the least double."""
        return self.support.floor or _TINY

    def seen(self, block: Block) -> Interval:
        """Each row's range, as it was recorded."""
        lower, upper = given_ends(block)
        if block.left_censored is not None:
            lower = opened(lower, block.left_censored, 1.0, -np.inf)
        if block.event is not None:
            upper = opened(upper, block.event, 0.0, np.inf)
        if self.binding.zeros_are_exact and self.support.has_atom:
            lower = np.where(np.isneginf(lower) & (upper > 0), 0.0, lower)
        if self.support.whole:
            return np.ceil(lower) - (lower != upper), np.floor(upper)
        return lower, upper

    def windows(self, block: Block) -> Interval:
        """Both bounds belong to a window, which matters where a value has a probability."""
        lower, upper = (np.broadcast_to(end, block.x.shape) for end in self.bounds(block))
        if self.support.whole:
            return np.ceil(lower) - 1, np.floor(upper)
        return np.where(lower > 0, lower, -np.inf) if self.support.has_atom else lower, upper

    def bounds(self, block: Block) -> tuple[Numbers, Numbers]:
        """The truncation bounds as they were given."""
        below, above = block.truncated_below, block.truncated_above
        lower, upper = self.binding.window
        return lower if below is None else below, upper if above is None else above

    def ranges(self, block: Block) -> Interval:
        """Each row's range, cut to its window."""
        lower, upper = self.seen(block)
        if not (self.binding.is_truncated and self.binding.is_censored):
            return lower, upper
        below, above = self.windows(block)
        return np.maximum(lower, below), np.minimum(upper, above)

    def parts(self, block: Block) -> Iterator[Block]:
        """Blocks of one kind of row each, whose weighted log-probabilities sum to the likelihood.

        The first holds the exact rows. The others have a `lower` end, an `upper` end, or both.
        Windows come last, with negative weights, since the likelihood divides by them.
        """
        plain = Block(block.x, block.weights, None, block.exposure, block.codes, block.n_groups)
        plain.rows = block.rows
        if self.binding.is_censored or block.lower is not None:
            lower, upper = self.ranges(block)
            is_range = lower != upper
            yield plain.select(np.flatnonzero(~is_range))
            yield from self._by_kind(plain, lower, upper, is_range)
        else:
            yield plain
        if self.binding.is_truncated:
            weights = np.ones(block.x.size) if block.weights is None else block.weights
            yield from self._by_kind(plain.replace(weights=-weights), *self.windows(block), True)

    def pooled_parts(self, block: Block) -> Iterator[Block]:
        """As `parts`, with weights in place of repeats: limits, classes and rounded values."""
        return map(without_repeats, self.parts(block))

    def pooled_ranges(self, block: Block) -> Iterator[Block]:
        """The same, but exact rows stay as they are, for terms that cost less than a look-up."""
        parts = self.parts(block)
        return itertools.chain([next(parts)], map(without_repeats, parts))

    def _by_kind(
        self, block: Block, lower: Floats, upper: Floats, wanted: Mask | bool
    ) -> Iterator[Block]:
        has_lower = (lower > self.floor) & wanted
        has_upper = (upper < self.support.upper) & wanted
        for is_kind, ends in (
            (has_lower & ~has_upper, {"lower": lower}),
            (has_upper & ~has_lower, {"upper": upper}),
            (has_lower & has_upper, {"lower": lower, "upper": upper}),
        ):
            if count := np.count_nonzero(is_kind):
                rows = slice(None) if count == len(is_kind) else np.flatnonzero(is_kind)
                own = {name: values[rows] for name, values in ends.items()}
                x = own.get("lower", own.get("upper"))
                yield block.replace(x=None).select(rows).replace(x=x, **own)


def given_ends(block: Block) -> Interval:
    """Before any flag."""
    if block.lower is None or block.upper is None:
        x = as_doubles(block.x)
        return x, x
    return block.lower, block.upper


def log_probabilities(distribution: Distribution, part: Block, *params: Floats) -> Floats:
    """Of each row of one of `Observations.parts`; for an exact measurement, its log-density."""
    if part.exposure is not None:
        distribution, sized = distribution.for_rows(part.exposure, *params)
        params = tuple(sized)
    if part.lower is None and part.upper is None:
        return distribution.logpdf(part.x, *params)
    if part.upper is None:
        return distribution.logsf(part.x, *params)
    if part.lower is None:
        return distribution.logcdf(part.x, *params)
    return log_between(distribution, part.lower, part.upper, *params)


def log_between(
    distribution: Distribution, lower: Floats, upper: Floats, *params: Floats
) -> Floats:
    """From the upper tail, whose logarithm keeps the digits of a small CDF until it underflows."""
    near, far = distribution.logsf(lower, *params), distribution.logsf(upper, *params)
    if (underflows := far > -1e-250).any():
        near = np.where(underflows, distribution.logcdf(upper, *params), near)
        far = np.where(underflows, distribution.logcdf(lower, *params), far)
    value = np.where(np.isneginf(near), near, near + log_complement(np.minimum(far - near, 0)))
    if distribution.support.whole or not distribution.is_smooth:
        return value
    is_narrow = near - far < _NARROW * np.minimum(-near, 1)
    return patched(
        value, is_narrow, partial(_log_integral, distribution), value, lower, upper, *params
    )


def _log_integral(
    distribution: Distribution, rough: Floats, lower: Floats, upper: Floats, *params: Floats
) -> Floats:
    """By Gauss's two-point rule, where the density is nearly level."""
    width = upper - lower
    first, second = (
        distribution.logpdf(lower + (0.5 + node) * width, *params)
        for node in (-_GAUSS_NODE, _GAUSS_NODE)
    )
    is_level = abs(first - second) < 3 * _NARROW
    return np.where(is_level, np.logaddexp(first, second) + np.log(width / 2), rough)
