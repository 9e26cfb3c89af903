"""Ways to read a column that stands beside the values, other than as it is."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from mlepipe.arrays import Floats, Mask
from mlepipe.sources.columns import Column, flag_of
from mlepipe.statistics.block import Block
from mlepipe.statistics.compiling import read_only
from mlepipe.statistics.ends import with_ends


class Reading(Protocol):
    """It compares by value, since it is part of a binding."""

    def __call__(self, column: Column, start: int, stop: int, x: np.ndarray) -> Floats: ...

    def __hash__(self) -> int: ...


def label_key(label: object) -> str:
    """One text for a label however it is typed or stored: 2, 2.0 and "2"; True and "Yes"."""
    if (flag := flag_of(label)) is not None:
        return str(int(flag))
    text = " ".join(str(label).split()).casefold()
    with suppress(ValueError):
        return f"{float(text):.15g}"
    return text


@dataclass(frozen=True)
class Negated:
    """True/false, yes/no or 1/0 the other way round. No word is taken for its opposite."""

    def __call__(self, column: Column, start: int, stop: int, x: np.ndarray) -> Floats:
        return 1 - column.read_doubles(start, stop)


@dataclass(frozen=True)
class Among:
    """A flag that is true for these `label_key`s, or with `negated` for all others."""

    labels: frozenset[str]
    negated: bool = False
    blank_is_other: bool = False  # else a row with an empty cell is missing

    def __call__(self, column: Column, start: int, stop: int, x: np.ndarray) -> Floats:
        if column.levels is None:
            numbers = column.read_doubles(start, stop)
            levels, codes = np.unique(numbers, return_inverse=True)
            is_blank = np.isnan(numbers)
        else:
            levels, (codes, _) = np.asarray(column.levels, object), column.read(start, stop)
            is_blank = np.array([*(not str(label).strip() for label in levels), True])[codes]
        is_named = np.array([*(label_key(label) in self.labels for label in levels), False])
        flags = 1.0 * (is_named[codes] != self.negated)
        return flags if self.blank_is_other else np.where(is_blank, np.nan, flags)


@dataclass(frozen=True)
class UnderLimit:
    """An event, unless the value is its row's limit."""

    def __call__(self, column: Column, start: int, stop: int, x: np.ndarray) -> Floats:
        return 1.0 * (x != column.read_doubles(start, stop))


@dataclass(frozen=True)
class AtDetectionLimit:
    """Left-censored where the row's limit, or half of it, was put in for the value."""

    def __call__(self, column: Column, start: int, stop: int, x: np.ndarray) -> Floats:
        return 1.0 * stands_for_limit(x, column.read_doubles(start, stop))


@dataclass(frozen=True)
class BlankIs:
    """A claim without a deductible is not missing."""

    number: float

    def __call__(self, column: Column, start: int, stop: int, x: np.ndarray) -> Floats:
        numbers = column.read_doubles(start, stop)
        return np.where(np.isnan(numbers), self.number, numbers)


@dataclass(frozen=True)
class Exposed:
    """A row with no exposure and no events says nothing, and is missing."""

    def __call__(self, column: Column, start: int, stop: int, x: np.ndarray) -> Floats:
        numbers = column.read_doubles(start, stop)
        return np.where((numbers == 0) & (x == 0), np.nan, numbers)


def stands_for_limit(x: np.ndarray, limits: Floats) -> Mask:
    return np.asarray(((x == limits) | (2 * x == limits)) & (limits > 0))


def with_limits(block: Block, is_named: Mask | np.bool_, limits: Floats, otherwise: float) -> Block:
    """The block with a limit for each non-detect that lacks one. `is_named` marks cells like ND."""
    x, has_limit = block.x, limits > 0
    lacks = np.broadcast_to(is_named, x.shape)
    if block.left_censored is not None:  # 0 and half the limit are put in for want of a value
        lacks = lacks | (block.left_censored == 1) & (np.isnan(x) | (x == 0) | (2 * x == limits))
    if not lacks.any():
        return block
    ends = np.where(has_limit, limits, otherwise if otherwise < np.inf else np.nan)
    if block.lower is None or block.upper is None:
        return block.replace(x=read_only(np.where(lacks, ends, x)))
    below = with_ends(block, np.full(len(x), np.nan), ends)
    return block.replace(
        **{
            name: read_only(np.where(lacks, getattr(below, name), getattr(block, name)))
            for name in ("x", "lower", "upper")
        }
    )
