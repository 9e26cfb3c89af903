"""The detector of censoring flags: whose they are, and on which side they censor."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import islice, pairwise

import numpy as np

from mlepipe.selection.roles.evidence import Doubt, Evidence, NoSample, RoleLink
from mlepipe.selection.roles.excerpt import REACH, ColumnExcerpt
from mlepipe.selection.roles.flag_columns import LEAST_PILE, Flag
from mlepipe.selection.roles.flag_meanings import FlagMeaning, Side, meaning_of
from mlepipe.selection.roles.pairing import (
    Pairing,
    is_bare_duration,
    is_lettered,
    is_value,
    subject_of,
)


class FlagDetector:
    def __init__(self, pairing: Pairing) -> None:
        self._pairing = pairing
        meanings = ((column, meaning_of(column)) for column in pairing.table.columns)
        self._flags = [Flag(column, meaning) for column, meaning in meanings if meaning]
        self._owners = {flag.column: pairing.named_by(flag.column) for flag in self._flags}
        self._owned = set(self._owners.values())

    def evidence(self) -> Iterator[Evidence]:
        found = defaultdict(list)
        for flag in self._flags:
            for each in map(flag.unless_odd, self._of(flag)):
                found[each.value].append((flag, each))
                if flag.meaning.below and isinstance(each, RoleLink) and each.role == "event":
                    below = flag.link(each.value, Side.BELOW, flag.meaning.below)
                    found[each.value].append((flag, below))
        for value, every in found.items():
            yield from self._best(value, every)
        for value in self._pairing.table.named("time", "time_unit", "life")[: 4 * REACH]:
            if value not in found and is_value(value):
                yield from islice(self._of_unnamed_flags(value), 1)

    def _of_unnamed_flags(self, value: ColumnExcerpt) -> Iterator[Doubt]:
        """Columns of 0 and 1 that may be named after the event that ends this duration."""
        subject = subject_of(value)
        for column in self._pairing.table.around(value):
            is_next = column.place == value.place + 1
            words = column.name.words  # time to rejection and rejection; time1 and infect1
            is_namesake = subject and (words == subject or (is_next and words[1:] == subject))
            is_first = is_next and is_bare_duration(value) and not self._flags
            ends = [{"0", "1"}, *[{"pass", "fail"}] * value.name.has("life")]
            if (is_namesake or is_first) and column.some_keys in ends:
                flag = Flag(column, FlagMeaning(Side.ABOVE, frozenset(), False, False))
                is_usual = value.name.has("life", "time_itself") and not column.name.has("group")
                is_piled = any(flag.shape(value, frozenset(key)).outlast for key in "01")
                if column not in self._owners and (is_namesake or is_usual or is_piled):
                    yield flag.doubt(value, _may_end(column), Side.ABOVE)

    def _best(
        self, value: ColumnExcerpt, every: list[tuple[Flag, RoleLink | Doubt]]
    ) -> Iterator[Evidence]:
        top = max((flag.rank(value), isinstance(each, RoleLink)) for flag, each in every)
        best = [
            (f, each) for f, each in every if (f.rank(value), isinstance(each, RoleLink)) == top
        ]
        best.sort(key=lambda pair: abs(pair[0].column.place - value.place - 0.25))
        by_role: dict[str, Flag] = {}
        for flag, each in best:
            if isinstance(each, Doubt):
                yield each
                return
            first = by_role.setdefault(each.role, flag)
            rows = [f.column.rows_with(f.meaning.censored) for f in (first, flag)]
            if first is flag:
                yield each
            elif np.array_equal(rows[0], rows[1]):
                yield NoSample(flag.column, f"it says the same as {first.column.title!r}")
            elif each.role == "event":
                why = (
                    f"both {first.column.title!r} and {flag.column.title!r} may say where it ended"
                )
                doubts = [f.doubt(value, why, Side.ABOVE) for f in (first, flag)]
                choices = [
                    c._replace(when=f"for {d.about.title!r}") for d in doubts for c in d.choices
                ]
                yield doubts[0]._replace(choices=choices)

    def _of(self, flag: Flag) -> Iterator[RoleLink | Doubt]:
        owner, side = self._owners[flag.column], flag.meaning.side
        if any(key.startswith("interval") for key in flag.column.labels):
            yield from self._of_intervals(flag)
        elif side is Side.BELOW:
            yield from self._of_nondetects(flag, owner)
        elif owner is not None and self._pairing.is_duration(owner):
            yield self._of_duration(flag, owner)
        elif owner is not None and flag.meaning.is_plain:
            yield self._of_measurement(flag, owner, is_named=True)
        elif owner is not None:  # "loan status" is about the loan, and censors nothing
            return
        elif self._free_durations and not self._is_of_results(flag):
            yield from self._of_durations(flag)
        elif not subject_of(flag.column) or flag.meaning.is_plain:
            yield from self._without_durations(flag)

    def _of_intervals(self, flag: Flag) -> Iterator[RoleLink | Doubt]:
        """Rows marked Interval have two ends, whatever those are called."""
        near = [c for c in self._pairing.table.around(flag.column) if is_value(c)]
        for lower, upper in pairwise(sorted(near, key=lambda column: column.place)):
            are_ends = upper.place == lower.place + 1 and upper.is_aligned_with(lower)
            if are_ends and not (lower.x > upper.x).any() and _are_alike(lower, upper):
                yield flag.link(lower, Side.ABOVE)
                yield RoleLink(lower, "upper", upper)
                return
        why = f"{flag.column.title!r} marks intervals, but their other end was not found"
        yield from (Doubt(value, flag.column, why, []) for value in self._free_durations)

    def _is_of_results(self, flag: Flag) -> bool:
        """Whether the durations only say when something else was measured, which it censors."""
        if flag.meaning.side is not Side.EITHER or not flag.meaning.is_plain:
            return False
        durations = self._free_durations
        others = [column for column in self._candidates(flag) if column not in durations]
        if any(column.name.has("life") for column in durations):
            return False
        are_dates = all(column.name.is_only("calendar") for column in durations)
        for column in others:
            name, shape = column.name, flag.shape(column)
            has_unit = "unit" in name.every | name.remark and not name.has("measure")
            has_limits = shape.are_limits and not shape.are_blank
            if are_dates or has_unit or (has_limits and len(column.distinct) > LEAST_PILE + 1):
                return True
        return False

    @cached_property
    def _free_durations(self) -> list[ColumnExcerpt]:
        """Those that no flag names. Beside "time", "repair time" is a covariate."""
        free = [column for column in self._pairing.durations if column not in self._owned]
        free = [c for c in free if not c.name.has("start") or c.name.has("life")] or free
        return (list(filter(is_bare_duration, free)) or free)[: 4 * REACH]

    def _of_durations(self, flag: Flag) -> Iterator[RoleLink | Doubt]:
        column, durations = flag.column, self._free_durations
        is_worded = not set(column.labels) <= {"", *"01234"} and flag.meaning.is_sure
        if subject_of(column) and not is_worded:
            # "Marital status" and "heart failure" describe a person. "Machine failure" may not.
            if flag.meaning.is_plain or (
                flag.meaning.side is Side.ABOVE and not column.name.has("status")
            ):
                lives = filter(is_bare_duration, durations)
                yield from (flag.doubt(value, _may_end(column), Side.ABOVE) for value in lives)
            return
        nearest = min(durations, key=lambda value: abs(value.place - column.place + 0.25))
        if flag.meaning.is_sure and all(flag.shape(value).are_blank for value in durations):
            why = f"{column.title!r} may say which of these values are complete"
            others = (c for c in self._pairing.table.around(column) if c not in durations)
            for value in islice(filter(is_value, others), 1):
                yield flag.doubt(value, why, Side.ABOVE, is_exclusive=True)
        for value in durations:
            if value is nearest or (is_bare_duration(value) and len(self._flags) == 1):
                yield self._of_duration(flag, value)
            elif len(self._flags) == 1 or is_bare_duration(value):
                yield flag.doubt(value, _may_end(column), Side.ABOVE)

    def _of_duration(self, flag: Flag, value: ColumnExcerpt) -> RoleLink | Doubt:
        meaning, title = flag.meaning, flag.column.title
        if meaning.is_sure and flag.shape(value).are_blank:
            why = f"the rows that {title!r} calls censored have no value, so a fit would be biased"
            return Doubt(value, flag.column, why, [])
        keys = sorted(set(flag.column.labels) - {""})
        piled = [key for key in keys if flag.shape(value, frozenset([key])).outlast]
        if not meaning.is_sure:
            if piled and len(keys) == 2 and (meaning.is_plain or flag.column.holds_counts):
                return flag.link(value, Side.ABOVE, frozenset(piled))
            return flag.doubt(
                value, f"{title!r} may mark censoring, but not plainly how", Side.ABOVE
            )
        if meaning.side is Side.EITHER:
            unsure = flag._replace(meaning=meaning._replace(is_sure=False))
            if piled and piled[0] not in meaning.censored:
                why = f"the longest durations are those that {title!r} seems to call complete"
                return unsure.doubt(value, why, Side.ABOVE)
            if meaning.is_plain and _is_floor(flag, value):
                return flag.doubt(value, _which_side(flag), Side.ABOVE, Side.BELOW)
        if is_lettered(flag.column.name) and flag.shape(value).are_limits:
            return flag.doubt(value, _which_side(flag), Side.ABOVE, Side.BELOW)
        return flag.link(value, Side.ABOVE)

    def _of_measurement(self, flag: Flag, value: ColumnExcerpt, is_named: bool) -> RoleLink | Doubt:
        meaning, shape = flag.meaning, flag.shape(value)
        if meaning.side is Side.ABOVE and meaning.is_sure:
            return flag.link(value, Side.ABOVE)
        keys = sorted(set(flag.column.labels) - {""})
        if meaning.is_plain and meaning.is_sure:
            options = [meaning.censored]
        else:
            options = [frozenset([key]) for key in keys] if len(keys) == 2 else []
        for censored in options:
            if flag.shape(value, censored).are_limits:
                return flag.link(value, Side.BELOW, censored)
        for censored in options:
            if flag.shape(value, censored).outlast:
                return flag.link(value, Side.ABOVE, censored)
        is_unused = meaning.censored and meaning.censored.isdisjoint(keys) and meaning.is_plain
        if is_unused or (is_named and meaning.censored and not shape.lie_high):
            return flag.link(value, Side.BELOW)
        return flag.doubt(value, _which_side(flag), Side.BELOW, Side.ABOVE, is_exclusive=True)

    def _candidates(self, flag: Flag) -> list[ColumnExcerpt]:
        """The columns that a flag may belong to, if it names none."""
        if (result := self._pairing.result_for(flag.column)) is not None:
            return [result] * (result not in self._owned)
        table = self._pairing.table

        def is_free(column: ColumnExcerpt) -> bool:
            return is_value(column) and column not in self._owned

        found = (table.next_to(flag.column, step, is_free) for step in (-1, 1))
        return [column for column in found if column is not None]

    def _without_durations(self, flag: Flag) -> Iterator[RoleLink | Doubt]:
        meaning, values = flag.meaning, self._candidates(flag)
        is_alone = len(self._pairing.values) == 1
        values = [c for c in values if not self._pairing.is_duration(c)]
        if subject_of(flag.column) and set(flag.column.labels) <= {"", "0", "1"}:
            yield from self._of_stranger(flag, values)
        elif not meaning.is_plain:
            labels, value = set(flag.column.labels), values[0] if is_alone and values else None
            is_coded = meaning.side is Side.EITHER and labels == {"0", "1"}
            if value and is_coded and flag.column.name.has("status"):
                yield self._of_measurement(flag, value, is_named=False)
            elif value and meaning.is_sure and (value.name.has("age") or labels == {"f", "s"}):
                why = f"{flag.column.title!r} may say which of these values are complete"
                yield flag.doubt(value, why, Side.ABOVE)
        elif meaning.side is Side.ABOVE and not is_alone:
            ages = [value for value in values if value.name.has("age", "loss")]
            why = f"it is not clear which column {flag.column.title!r} censors"
            if len(ages) == 1 or len(values) == 1:
                yield self._of_measurement(flag, (ages or values)[0], is_named=False)
            else:
                yield from (flag.doubt(v, why, Side.ABOVE, is_exclusive=True) for v in values)
        else:
            near = [c for c in self._pairing.table.around(flag.column) if is_value(c)]
            near = [c for c in near if not self._pairing.is_duration(c)]
            wider = [c for c in near if c not in self._owned and c not in values]
            found = [self._of_measurement(flag, value, is_named=False) for value in values]
            further = (self._of_measurement(flag, value, is_named=False) for value in wider)
            links = [each for each in found if isinstance(each, RoleLink)]
            yield from links[:1] or [e for e in further if isinstance(e, RoleLink)][:1] or found

    def _of_stranger(self, flag: Flag, values: list[ColumnExcerpt]) -> Iterator[Doubt]:
        """The flag names a column that is not there, or is there under another name."""
        why = f"{flag.column.title!r} names no column, but may mark its non-detects"
        for value in values:
            is_alone = flag.meaning.is_plain and len(self._pairing.values) == 1
            if is_alone or flag.shape(value).are_limits:
                yield flag.doubt(value, why, Side.BELOW, is_exclusive=True)

    @cached_property
    def _side_of_values(self) -> int | None:
        """In a table of results and qualifiers in turn: 0 if the results stand left, 1 if right."""
        columns = self._pairing.table.columns
        places = [f.column.place for f in self._flags if f.meaning.side is Side.BELOW]
        sides = [
            all(0 <= p + step < len(columns) and is_value(columns[p + step]) for p in places)
            for step in (-1, 1)
        ]
        return sides.index(True) if sum(sides) == 1 and len(places) > 1 else None

    def _of_nondetects(self, flag: Flag, owner: ColumnExcerpt | None) -> Iterator[RoleLink | Doubt]:
        column, meaning = flag.column, flag.meaning
        values = self._candidates(flag) if owner is None else [owner]
        is_truth = set(column.labels) <= {"", "0", "1"}
        if owner is None and is_truth and subject_of(column):
            yield from self._of_stranger(flag, values)
            return
        if owner is None and len(values) > 1:
            likely = [value for value in values if flag.shape(value).are_limits]
            if self._side_of_values is not None:
                values = [values[self._side_of_values]]
            elif len(likely) == 1:
                values = likely
        if not meaning.is_plain and not (owner and not flag.shape(owner).lie_high):
            is_result = len(values) == 1 and values[0].name.has("result")
            values = [value for value in values if is_result or flag.shape(value).are_limits]
        for value in values:
            if len(values) > 1:
                why = f"it is not clear which column {column.title!r} belongs to"
                yield flag.doubt(value, why, Side.BELOW, is_exclusive=True)
                continue
            if meaning.censored:
                yield flag.link(value, Side.BELOW)
            if meaning.above:
                yield flag.link(value, Side.ABOVE, meaning.above)


def _are_alike(lower: ColumnExcerpt, upper: ColumnExcerpt) -> bool:
    """As the ends of inspections are: named so, or with values in common."""
    return lower.name.has("lower", "start") or bool(np.isin(lower.numbers, upper.numbers).any())


def _is_floor(flag: Flag, value: ColumnExcerpt) -> bool:
    """Whether the flagged rows are limits under all the others. Early suspensions are not."""
    flagged = flag.column.rows_with(flag.meaning.censored)
    if not flag.shape(value).are_limits:
        return False
    return not np.nanmax(value.x[flagged], initial=0) > np.nanquantile(value.x[~flagged], 0.25)


def _which_side(flag: Flag) -> str:
    return f"{flag.column.title!r} may mark censoring, but does not say on which side"


def _may_end(flag: ColumnExcerpt) -> str:
    return f"{flag.title!r} may say which of these durations are complete"
