"""Some rows of a frame as a `Block`: the values, with the columns that stand beside them."""

from collections.abc import Hashable
from functools import reduce
from typing import TYPE_CHECKING

import numpy as np

from mlepipe.errors import DataError
from mlepipe.records import FLAG_ROLES
from mlepipe.sources.base import Binding, Kind
from mlepipe.sources.columns import Column
from mlepipe.sources.readings import with_limits
from mlepipe.statistics.block import Block, Predictor
from mlepipe.statistics.compiling import read_only
from mlepipe.statistics.ends import with_ends
from mlepipe.statistics.gaps import exactly_blanked

if TYPE_CHECKING:
    from mlepipe.sources.frame import FrameSource


def is_copied(source: "FrameSource", binding: Binding) -> bool:
    """Whether a block is more than a view of the columns."""
    return bool(
        binding.side_columns
        or binding.ranges
        or binding.without_zeros
        or binding.threshold is not None
        or binding.strays
        or binding.nondetects
        or (binding.predictors and not binding.unscreened)
        or any(source.column(name).converts for name in binding.columns)
    )


def block_of(
    source: "FrameSource", binding: Binding, start: int, stop: int, keeps_flags: bool = False
) -> Block:
    """With `keeps_flags`, true/false columns stay bytes."""
    gaps: list[np.ndarray | None] = []
    if binding.has_ranges:
        block = _of_ranges(source, binding, start, stop)
    else:
        column = source.column(binding.x)
        x, missing = column.read(start, stop)
        if binding.nondetects:  # a blank may yet get a value
            x, missing = column.read_doubles(start, stop), None
        block, gaps = Block(read_only(x)), [missing]
        block.levels, block.exact = column.levels, column.exact(start, x)
    block.rows, block.cite = range(start, stop), source.citing(binding)
    if source.codes is not None:
        block.codes = read_only(np.ascontiguousarray(source.codes[start:stop]))
        block.n_groups = source.n_groups
    for role, name in binding.side_columns:
        if role == "upper":
            continue
        side, reading = source.column(name), binding.reading(role)
        is_plain_flag = role in FLAG_ROLES and side.kind is Kind.FLAGS and not side.converts
        if keeps_flags and is_plain_flag and not reading:
            values = side.read(start, stop)[0]
        else:
            values = (
                reading(side, start, stop, block.x)
                if reading
                else side.read_doubles(start, stop, role)
            )
            gaps.append(np.isnan(values))
        setattr(block, role, read_only(values))
    if binding.nondetects:
        block = _with_limits(source, block, binding, start, stop)
    for name in binding.predictors:
        predictor, missing = _predictor(source.column(name), name, start, stop)
        if missing is None and not binding.unscreened and predictor.values.dtype.kind == "f":
            missing = np.isnan(predictor.values)
        block.predictors += (predictor,)
        gaps.append(missing)
    if binding.threshold is not None:
        gaps.append(~_is_above(block, binding.threshold))
    if binding.without_zeros:
        gaps.append(block.x == 0)
    gaps += [block.x == np.float64(stray.value) for stray in binding.strays]
    masks = [mask for mask in gaps if mask is not None and mask.any()]
    return _without(block, reduce(np.logical_or, masks)) if masks else block


def _of_ranges(source: "FrameSource", binding: Binding, start: int, stop: int) -> Block:
    """A missing end is open."""
    if not binding.ranges or binding.x not in source.ranges:
        names = binding.x, binding.x if binding.upper is None else binding.upper
        lower, upper = (source.column(name).read_doubles(start, stop) for name in names)
        return with_ends(Block(lower), lower, upper)
    ranges = source.ranges[binding.x].between(start, stop)
    if not binding.nondetects and (lacks_limit := ranges.lacks_limit).any():
        cell = source.citing(binding)("x", start + int(lacks_limit.argmax()))
        raise DataError(
            f"Column {binding.x!r} has {cell}, which is neither a number nor a range: write it "
            "with its detection limit, as in <0.5."
        )
    (lower, upper), (above, below) = ranges.ends, ranges.is_strict
    block = with_ends(Block(lower), lower, upper)
    # Only now, so that the value which stands for ">4" is 4.
    with np.errstate(under="ignore"):
        block.lower = read_only(np.nextafter(lower, np.inf, np.array(block.lower), where=above))
        block.upper = read_only(np.nextafter(upper, -np.inf, np.array(block.upper), where=below))
    return block


def _with_limits(
    source: "FrameSource", block: Block, binding: Binding, start: int, stop: int
) -> Block:
    assert binding.nondetects is not None
    column, otherwise = binding.nondetects
    limits = np.full(stop - start, np.nan)
    if column is not None:
        limits = source.column(column).read_doubles(start, stop)
    cells = source.ranges.get(binding.x) if binding.ranges else None
    named = np.False_ if cells is None else cells.between(start, stop).lacks_limit
    return with_limits(block, named, limits, otherwise)


def _predictor(
    column: Column, name: Hashable, start: int, stop: int
) -> tuple[Predictor, np.ndarray | None]:
    try:
        return column.read_predictor(start, stop)
    except (TypeError, ValueError) as error:
        raise DataError(f"Column {name!r} cannot be a predictor: {error}.") from None


def _is_above(block: Block, threshold: float) -> np.ndarray:
    """A row that is censored at the threshold lies above it, and an exact one there does not."""
    lower, upper = (block.x if end is None else end for end in (block.lower, block.upper))
    goes_beyond = upper > np.float64(threshold)
    if block.event is None and block.lower is None:
        return goes_beyond
    goes_beyond = goes_beyond if block.event is None else goes_beyond | (block.event == 0)
    return goes_beyond & (lower >= np.float64(threshold))


def _without(block: Block, gaps: np.ndarray) -> Block:
    if (x := exactly_blanked(block.x, gaps)) is not None:
        return block.replace(x=read_only(x))
    kept = block.select(np.flatnonzero(~gaps))  # a double may round these integers
    kept.dropped = np.bincount(block.groups[gaps], minlength=block.n_groups)
    return kept
