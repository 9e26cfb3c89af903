"""Detectors of columns that bound another: interval ends, deductibles, entry ages and limits."""

from collections.abc import Collection, Iterator

import numpy as np

from mlepipe.arrays import Mask
from mlepipe.selection.roles.evidence import (
    DETECTION_LIMIT,
    LIMIT,
    Doubt,
    Evidence,
    NoSample,
    Remedy,
    RoleLink,
)
from mlepipe.selection.roles.excerpt import REACH, ColumnExcerpt, Excerpt, are_slips
from mlepipe.selection.roles.pairing import Pairing, is_value, subject_of
from mlepipe.selection.strays import CODES
from mlepipe.sources.readings import AtDetectionLimit, BlankIs, UnderLimit, stands_for_limit
from mlepipe.tables.role_options import Companion

_PILE = 2  # rows on their limit
_STRAY_SHARE = 0.05  # of the rows, that may lie beyond a limit which the others keep to
_MANY_ROWS = 20  # of fewer, one alone may well lie under a deductible that was subtracted
_CODES = CODES[CODES < -9]  # which the choice will leave out
_END_WORDS = ("lower", "upper", "start", "stop", "interval", "limit", "time", "time_unit", "status")


def _rows_under(value: ColumnExcerpt, bound: ColumnExcerpt) -> Mask:
    if not value.is_aligned_with(bound):
        return np.ones(len(value.x), bool)
    return (value.x < bound.x) & ~np.isin(value.x, _CODES)


def _never_under(value: ColumnExcerpt, bound: ColumnExcerpt) -> bool:
    return not _rows_under(value, bound).any()


def _is_number_column(column: ColumnExcerpt) -> bool:
    return column.is_numeric and not column.has_ranges


def intervals(table: Excerpt, lives: Collection[ColumnExcerpt]) -> Iterator[Evidence]:
    """From and to. `lives` are the columns that have an event."""
    for lower in table.named("lower", "start", "entry"):
        for upper in table.columns[lower.place + 1 : lower.place + 4]:
            is_pair = upper.name.has("upper", "stop") or (
                upper in lives and upper.name.has("time", "life", "age")
            )
            if is_pair and _is_number_column(lower) and _is_number_column(upper):
                if are_slips(_rows_under(upper, lower)) and (upper.x > lower.x).any():
                    yield from _of_ends(table, lower, upper, lower in lives or upper in lives)
                break


def _of_ends(
    table: Excerpt, lower: ColumnExcerpt, upper: ColumnExcerpt, has_event: bool
) -> Iterator[Evidence]:
    rests = [end.name.without(*_END_WORDS) for end in (lower, upper)]
    is_inspected = lower.name.has("lower", "interval") and upper.name.has("upper", "stop")
    if has_event and not is_inspected:
        if lower.name.has("entry") or not rests[0] or rests[0] == rests[1]:
            yield RoleLink(upper, "truncated_below", lower, BlankIs(-np.inf))
        return
    if rests[0] != rests[1] or not upper.name.has("upper", "stop"):
        return
    others = [c for c in table.around(lower) if c is not upper and c.is_numeric and not c.is_key]
    has_counts = any(
        c.holds_counts and c.name.has("frequency", "quantity", "number", "occurrences")
        for c in others
    )
    is_tiling = bool(len(lower.x) > 2 and np.mean(upper.x[:-1] == lower.x[1:]) > 0.8)
    has_counts |= is_tiling and len(others) == 1 and others[0].holds_counts
    is_open = bool((np.isfinite(lower.x) != np.isfinite(upper.x)).any())
    # Some values are exact, or below a limit, and others not.
    is_partly_known = np.mean((lower.x == upper.x) | (lower.x == 0)) >= 2 * _STRAY_SHARE
    is_open |= bool(is_partly_known) and is_inspected and not is_tiling
    others = [c for c in others if not c.name.has("lower", "upper")]
    between = [c for c in others if _never_under(c, lower) and _never_under(upper, c)]
    if between and not has_counts and not has_event:
        if is_inspected:
            why = f"a limit or an end of the interval around {between[0].title!r}"
            yield from (NoSample(end, why) for end in (lower, upper))
    elif is_tiling and not has_counts:
        yield from (
            NoSample(end, "an axis: each row starts where the last ended") for end in (lower, upper)
        )
    elif (has_counts and (is_inspected or is_tiling)) or (
        is_inspected and (is_open or has_event or not others)
    ):
        yield RoleLink(lower, "upper", upper)
    elif is_inspected or (is_open and not others):
        why = f"{lower.title!r} and {upper.title!r} may be the two ends of one value"
        choice = Remedy("if they are", "upper", Companion(upper.title), lower)
        yield Doubt(lower, upper, why, [choice])
        yield Doubt(upper, lower, why, [choice], is_exclusive=True)


def truncations(pairing: Pairing, lives: Collection[ColumnExcerpt]) -> Iterator[Evidence]:
    """Deductibles, and ages at entry."""
    columns = pairing.table.columns
    bounds = [c for c in columns if c.name.has("deductible", "entry") or c.name.words == ("start",)]
    for bound in filter(_is_number_column, bounds[:REACH]):
        if not bound.name.has("deductible"):
            alike = [c for c in lives if c.name.has("age") == bound.name.has("age")]
            named = [c for c in lives if c.name.has("stop")] or alike * bound.name.has("entry")
        else:
            yield NoSample(bound, "deductibles, which are set and not observed")
            named = _losses(pairing, bound)
        for value in named:
            under = _rows_under(value, bound)
            if not under.any() and (bound.x > 0).any():
                yield RoleLink(value, "truncated_below", bound, BlankIs(-np.inf))
            elif under.any() and are_slips(under, _STRAY_SHARE / 5) and len(under) >= _MANY_ROWS:
                why = f"nearly all of it lies above {bound.title!r}, as if it were truncated there"
                when = "once the rows below it are corrected"
                choice = Remedy(when, "truncated_below", Companion(bound.title))
                yield Doubt(value, bound, why, [choice])


def _losses(pairing: Pairing, term: ColumnExcerpt) -> list[ColumnExcerpt]:
    values = [c for c in pairing.values if c is not term and not c.name.has("limit")]
    named = [c for c in values if c.name.has("loss") and not c.name.has("number", "quantity")]
    return named or values * (len(values) == 1)


def limits(pairing: Pairing) -> Iterator[Evidence]:
    """A limit that values pile up on."""
    table = pairing.table
    named = [c for c in table.named("limit") if not c.name.has("detection_limit", "lower", "upper")]
    for limit in filter(_is_number_column, named[:REACH]):
        losses = _losses(pairing, limit)
        for value in dict.fromkeys([*losses, *filter(is_value, table.around(limit))]):
            if not value.is_aligned_with(limit) or value.has_ranges or value.name.has("limit"):
                continue
            on, over, under = (
                np.count_nonzero(test(value.x, limit.x)) for test in (np.equal, np.greater, np.less)
            )
            # Beyond the rows that were looked at, a rare loss may reach its limit.
            least = (
                int(len(value.x) < 1000) if value in losses and value.name.has("loss") else _PILE
            )
            if on >= least and under and over <= _STRAY_SHARE * under * (on >= _PILE):
                yield RoleLink(value, LIMIT, limit, UnderLimit())
            elif on >= _PILE and over and not under:
                yield RoleLink(value, "left_censored", limit, AtDetectionLimit())
        if losses and losses[0].name.has("loss"):
            yield NoSample(limit, "limits, which are set and not observed")


def detection_limits(pairing: Pairing, flagged: Collection[ColumnExcerpt]) -> Iterator[Evidence]:
    """`flagged` are the columns whose non-detects are marked already."""
    for limit in pairing.table.named("detection_limit"):
        is_unit = limit.name.words[-1] == "dl" and limit.name.has("unit")  # mg/dl
        if not limit.is_numeric or is_unit or not are_slips(limit.numbers < 0):
            continue
        value = pairing.named_by(limit)
        if value is None and subject_of(limit) and 2 * len(limit.distinct) > len(limit.numbers):
            continue  # end_dl is a measurement
        yield NoSample(limit, "a laboratory's limits")
        if value is None and (len(pairing.results) == 1 or not subject_of(limit)):
            near = (c for c in pairing.table.around(limit) if c in flagged or c.has_ranges)
            value = pairing.result_for(limit) or next(near, None) or pairing.neighbours(limit)[0]
        if value is None or limit.has_ranges or not value.is_aligned_with(limit):
            continue
        if value in flagged or value.has_ranges:
            yield RoleLink(value, DETECTION_LIMIT, limit)
        elif stands_for_limit(value.x, limit.x).sum() >= max(
            _PILE, _STRAY_SHARE * len(value.numbers)
        ):
            yield RoleLink(value, "left_censored", limit, AtDetectionLimit())
            yield RoleLink(value, DETECTION_LIMIT, limit)
