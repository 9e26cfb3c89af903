"""Detectors of columns that count: frequencies, quantities of life data, exposures and trials."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from mlepipe.selection.names import hints
from mlepipe.selection.roles.evidence import TRIALS, Doubt, Evidence, NoSample, Remedy, RoleLink
from mlepipe.selection.roles.excerpt import REACH, ColumnExcerpt, Excerpt, are_slips
from mlepipe.selection.roles.pairing import is_value
from mlepipe.sources.base import Kind
from mlepipe.sources.readings import Exposed
from mlepipe.tables.role_options import Companion
from mlepipe.tables.thresholds import FEWEST_ROWS, YEARS

_WIDEST = 12  # columns of a frequency table
_MOST_LABELS = 20
_THIN_TAIL = 0.25  # of the largest frequency
_MOSTLY = 0.75
_AXES = ("calendar", "instant", "position", "year", "coordinate", "rank", "cumulative")


def _could_weigh(column: ColumnExcerpt) -> bool:
    is_derived = column.name.has("share", "cumulative", "year") or "share" in column.name.remark
    return column.nearly_holds_counts and not is_derived and column.numbers.max() > 0


def _weight_rank(column: ColumnExcerpt) -> int:
    """How plainly the name says "this many rows"."""
    name = column.name
    if name.words in (("no",), ("#",)):
        return 0
    if name.has("frequency"):
        return 3 * (not name.has("unit") and "hz" not in str(column.title).casefold())
    if name.is_only("quantity", "number", "result", "status", "total"):
        return 2 if name.has("quantity") else int(name.has("number"))
    return int(name.has("quantity") or (len(name.words) > 1 and "number" in name.lists[0]))


def quantities(
    table: Excerpt, lives: Collection[ColumnExcerpt], taken: Collection[ColumnExcerpt]
) -> Iterator[Evidence]:
    """Beside life data. `taken` are the columns that have another role."""
    for value in lives:
        others = [
            c for c in table.around(value) if c.is_numeric and c not in taken and c not in lives
        ]
        named = [c for c in others if _could_weigh(c) and not c.is_key and _weight_rank(c)]
        # Unit numbers never repeat.
        named = [c for c in named if _weight_rank(c) > 1 or len(c.distinct) < len(c.numbers)]
        # Among many covariates, "number" and "number of nodes" are more of them.
        is_few = sum(not c.is_key for c in others) <= 2
        bare = [c for c in named if c.name.is_only("quantity", "number", "frequency", "status")]
        if sure := [c for c in bare if _weight_rank(c) > 1 or is_few]:
            yield RoleLink(value, "weights", max(sure, key=_weight_rank))
        elif named and is_few:
            why = f"{named[0].title!r} may say how many units each row stands for"
            yield Doubt(value, named[0], why, weights_choices(named[:1]))


def is_named_as_weights(column: ColumnExcerpt) -> bool:
    return _weight_rank(column) > 0


def life_tables(table: Excerpt) -> Iterator[Evidence]:
    """Failures and suspensions, counted in a column each."""
    failed, running = _counts_of(table, "failures"), _counts_of(table, "suspensions")
    if failed and running and max(failed[0].numbers.max(), running[0].numbers.max()) > 1:
        why = (
            f"a life table, with counts in {failed[0].title!r} and {running[0].title!r}; give each "
            "count a row of its own, with the time, F or S, and the quantity"
        )
        times = [c for c in table.around(failed[0]) if c.is_numeric and hints(c.title).duration]
        if any(_is_listing(column.numbers) for column in times):
            yield from (NoSample(column, why) for column in (*times, failed[0], running[0]))


def life_lists(table: Excerpt) -> Iterator[Evidence]:
    """The times of failures and of suspensions, listed in a column each."""
    general = "time", "time_unit", "life"
    failed, running = (
        [c for c in table.named(*words)[:REACH] if c.name.is_only(*words, *general) and is_value(c)]
        for words in (("failures", "event"), ("suspensions", "running", "censored"))
    )
    for first, second in zip(failed, running, strict=False):
        if not np.array_equal(np.isnan(first.x), np.isnan(second.x)) or not first.holds_counts:
            why = (
                f"{first.title!r} and {second.title!r} may be the failures and the suspensions of "
                "one sample, which belong in one column, with F or S beside it"
            )
            yield from (Doubt(first, second, why, []), Doubt(second, first, why, []))


def _counts_of(table: Excerpt, words: str) -> list[ColumnExcerpt]:
    named = table.named(words)[:REACH]
    return [c for c in named if c.holds_counts and c.name.is_only(words, "number", "quantity")]


def weights_choices(
    counts: Sequence[ColumnExcerpt], value: ColumnExcerpt | None = None
) -> list[Remedy]:
    """`value` is the column that they may count, if the doubt is about another."""
    when = "for {!r}" if len(counts) > 1 else "if it does"
    return [Remedy(when.format(c.title), "weights", Companion(c.title), value) for c in counts]


def _holds_classes(column: ColumnExcerpt) -> bool:
    """Ranges that do not overlap, as 10-20 and 20-30 do not. Periods of years are an axis."""
    if not column.has_ranges or len(column.numbers) < FEWEST_ROWS:
        return False
    lower, upper = np.unique(column.ends[:, np.isfinite(column.x)], axis=1)
    are_years = column.numbers.min() >= YEARS.start and column.numbers.max() < YEARS.stop
    is_apart = np.mean(upper[:-1] <= lower[1:]) > _MOSTLY if len(lower) > 1 else False
    return bool(is_apart and np.mean(lower < upper) > 0.5 and not are_years)


def _is_listing(x: np.ndarray) -> bool:
    """Whether each value stands once and in order, perhaps over again for each group."""
    steps = np.diff(x)
    return len(x) >= FEWEST_ROWS and bool(max(np.mean(steps > 0), np.mean(steps < 0)) >= _MOSTLY)


def _has_one_hump(counts: np.ndarray) -> bool:
    """As the frequencies of a distribution have, but for noise; and a thin upper tail."""
    top = int(counts.argmax())
    against = np.append(-np.diff(counts[: top + 1]), np.diff(counts[top:])).clip(0).sum()
    return bool(against <= _THIN_TAIL * counts[top] and counts[-1] <= _THIN_TAIL * counts[top])


def frequencies(
    table: Excerpt, ends: Collection[ColumnExcerpt], taken: Collection[ColumnExcerpt]
) -> Iterator[Evidence]:
    """Values, or classes, and how often each occurs. `ends` are the lower ends of intervals."""
    if len(table.columns) > _WIDEST:
        return
    numeric = [c for c in table.numeric if c not in taken]
    counts = [c for c in numeric if _could_weigh(c) and c not in ends and not hints(c.title).key]
    classes = [c for c in numeric if c in ends or _holds_classes(c)]
    top = max(map(_weight_rank, counts), default=0)
    named = [c for c in counts if _weight_rank(c) == top]
    if not named:
        return
    if classes:
        yield from _of_classes(classes, [c for c in named if not c.is_key or top], numeric, top)
        return
    weights = named[-1]
    others = [c for c in numeric if c is not weights and not _is_derived(c, weights)]
    values = [c for c in others if not c.name.has(*_AXES) and not hints(c.title).key]
    if not others and top == 3:
        labelled = (c for c in table.columns if c.kind in (Kind.LABELS, Kind.FLAGS))
        yield from (
            RoleLink(c, "weights", weights) for c in labelled if 1 < len(c.labels) <= _MOST_LABELS
        )
    if len(values) == 1 and (len(named) == 1 or not top):
        found = list(_of_values(values[0], weights, top, len(others) == 1, len(table.columns)))
        yield from found
        if any(isinstance(each, RoleLink) for each in found):
            yield from _rest(numeric, values[0], weights)
    elif top == 3 and len(others) <= REACH:
        for value in values:
            if value not in named and _is_listing(value.numbers) and len(value.distinct) > 2:
                why = f"{weights.title!r} may say how often each of its values occurs"
                yield Doubt(value, weights, why, weights_choices(named))
                why = f"it may say how often each value of {value.title!r} occurs"
                yield from (Doubt(c, value, why, weights_choices([c], value)) for c in named)
                return


def _is_derived(column: ColumnExcerpt, weights: ColumnExcerpt) -> bool:
    if column.name.has("share", "cumulative") or "share" in column.name.remark:
        return True
    ratios = column.x / weights.x if column.is_aligned_with(weights) else np.empty(0)
    ratios = ratios[np.isfinite(ratios)]
    return len(ratios) >= FEWEST_ROWS and bool(np.ptp(ratios) < 1e-6 * abs(ratios[0]))


def _rest(
    numeric: list[ColumnExcerpt], value: ColumnExcerpt, weights: ColumnExcerpt
) -> Iterator[NoSample]:
    why = f"figures for the rows of the frequency table of {value.title!r}"
    is_table = _is_listing(value.numbers) and len(value.distinct) == len(value.numbers)
    for column in numeric:
        if column not in (value, weights) and (is_table or _is_derived(column, weights)):
            yield NoSample(column, why)


def _of_values(
    value: ColumnExcerpt, weights: ColumnExcerpt, rank: int, is_alone: bool, width: int
) -> Iterator[Evidence]:
    x, counts = value.numbers, weights.numbers
    is_listing = _is_listing(x) and len(x) == len(counts)
    is_stepped = is_listing and np.ptp(np.diff(x[:-1])) <= 1e-6 * abs(x[1] - x[0])
    is_tally = is_stepped and x[0] == 0 and x[1] == 1
    is_humped = is_listing and len(x) > FEWEST_ROWS and _has_one_hump(counts)
    is_time = value.name.has("time", "time_unit") and not value.name.has("life", "duration")
    why = f"{weights.title!r} may say how often each value of {value.title!r} occurs"
    is_small = is_listing and len(x) <= _MOST_LABELS
    # Out of order, "frequency" may be in hertz.
    is_shuffled = width == 2 and value.place < weights.place and len(value.distinct) == len(x)
    if rank == 3 and (is_listing or (is_shuffled and value.holds_counts)):
        yield RoleLink(value, "weights", weights)
    elif not (is_alone and (is_listing or (rank == 3 and is_shuffled))):
        return
    elif is_time and rank < 3 and is_stepped:
        return  # counts over time
    elif ((rank or is_tally) and is_humped) or (
        is_small and (is_tally if rank == 1 else rank and is_stepped)
    ):
        yield RoleLink(value, "weights", weights)
    elif (rank and not value.is_key and not value.name.has("price")) or (
        is_stepped and is_humped and len(x) > 2 * FEWEST_ROWS - 2
    ):
        yield Doubt(value, weights, why, weights_choices([weights]))
        yield Doubt(weights, value, why, weights_choices([weights], value))


def _of_classes(
    classes: list[ColumnExcerpt],
    named: list[ColumnExcerpt],
    numeric: list[ColumnExcerpt],
    rank: int,
) -> Iterator[Evidence]:
    value = classes[0]
    is_once = len(np.unique(value.ends[:, np.isfinite(value.x)], axis=1).T) == len(value.numbers)
    if not rank:  # "age band" beside a measurement of each person is a label
        named = [c for c in named if not hints(c.title).measure] * (
            (is_once and value.has_ranges) or (_is_listing(value.numbers) and is_once)
        )
        named = [c for c in named if c.name.has("occurrences")] or named
    if len(named) == 1 and (is_once or rank > 1 or (rank and len(numeric) == len(classes) + 1)):
        # To drop a whole class, above all an open one at an end, would bias the fit.
        is_table = is_once and value.has_ranges
        if is_table and (np.isnan(value.x) != np.isnan(named[0].x))[named[0].x != 0].any():
            choice = Remedy("to leave it out", "weights", Companion(named[0].title))
            yield Doubt(
                value, named[0], "one of its classes is no range, or has no count", [choice]
            )
        yield from (RoleLink(each, "weights", named[0]) for each in classes)
        yield from _rest([c for c in numeric if c not in classes], value, named[0])
    elif is_once and named:
        why = "several columns may count its classes"
        yield Doubt(value, named[0], why, weights_choices(named[:REACH]))
        why = f"it may count the classes of {value.title!r}"
        yield from (Doubt(c, value, why, weights_choices([c], value)) for c in named)


def row_sizes(table: Excerpt, taken: Collection[ColumnExcerpt]) -> Iterator[Evidence]:
    """Exposure or trials beside counts."""
    sizes = [c for c in table.named("exposure", "trials", "total")[:REACH] if c.is_numeric]
    sizes = [c for c in sizes if c not in taken and not c.has_ranges and are_slips(c.numbers < 0)]
    if not sizes:
        return
    whole = [c for c in table.numeric if c.nearly_holds_counts and c not in sizes and not c.is_key]
    whole = [c for c in whole if c not in taken and not c.name.has(*_AXES)]
    named = [c for c in whole if c.name.has("successes", "occurrences")]
    # A claim's amount is no count, though it may be whole.
    named = [c for c in named if not hints(c.title).measure and "amt" not in c.name.words]
    for size in sorted(sizes, key=lambda c: not c.name.has("exposure", "trials")):
        is_named = size.name.has("exposure", "trials")
        if not is_named and not size.name.is_only("total", "number"):
            continue
        is_sole = is_named and len(whole) == 1 and not hints(whole[0].title).measure
        for value in named or whole * is_sole:
            if not value.is_aligned_with(size) or ((size.x == 0) & (value.x > 0)).any():
                continue
            is_over = value.x > size.x
            is_slip = value.name.has("successes") and are_slips(is_over)
            is_within = size.holds_counts and (is_slip or not is_over.any())
            are_units = value.name.has("successes") or not named
            if size.name.has("exposure"):
                is_amount = value.name.has("loss") and value.numbers.min() > 0
                if not is_amount or value.name.has("number", "quantity", "counts"):
                    yield RoleLink(value, "exposure", size, Exposed())
            elif is_within and (are_units or (is_named and not value.name.has("counts"))):
                yield RoleLink(value, TRIALS, size, Exposed())
            elif is_named:
                yield RoleLink(value, "exposure", size, Exposed())
