"""Which column a flag or a limit belongs to, going by names and places."""

from collections import defaultdict
from collections.abc import Hashable
from functools import cached_property

from mlepipe.selection.names import names_duration
from mlepipe.selection.roles.excerpt import REACH, ColumnExcerpt, Excerpt, are_slips
from mlepipe.tables.names import Name

FLAG_WORDS = (
    *("event", "running", "capped", "censored", "censoring", "status", "nondetect", "detect"),
    *("qualifier", "flag", "cause"),
)
_SHORTEST_STEM = 3
_TIME_WORDS = ("time", "time_unit", "life")
_GENERAL_WORDS = (*FLAG_WORDS, *_TIME_WORDS, "result", "unit", "detection_limit")
_NO_VALUES = ("detection_limit", "lab_setting", "coordinate", "deductible", "frequency", "entry")


def subject_of(column: ColumnExcerpt) -> tuple[str, ...]:
    """The words that say what it is about: "pb" of pb_cens, of d_pb and of "Pb result (mg/L)"."""
    name = column.name
    if (is_lettered(name) and len(column.distinct) <= 2) or _is_t(name):  # t1 and d1
        return name.words[1:]
    words = name.words[1:] if is_detect_flag(column.title) else name.words
    subject = tuple(word for word in words if word in name.without(*_GENERAL_WORDS))
    # An element may be spelled like a general word: Cd, In, S.
    is_element = (
        words and len(words[0]) <= 2 and not name.lists[0] & {"nondetect", "detection_limit"}
    )
    return subject or (words[:1] if is_element and words[0] not in ("is", "f", "q") else ())


def _is_t(name: Name) -> bool:
    return name.words[:1] == ("t",) and all(map(str.isdigit, name.words[1:]))


def is_lettered(name: Name) -> bool:
    """As textbooks name a flag: E, delta, d1."""
    is_letter = bool(name.words) and bool(name.lists[0] & {"indicator", "censoring_letter"})
    return is_letter and all(map(str.isdigit, name.words[1:]))


def is_detect_flag(title: Hashable) -> bool:
    """As ProUCL names it: d_pb is 1 where pb was detected."""
    return str(title)[:2] in ("d_", "D_")


def is_value(column: ColumnExcerpt) -> bool:
    """Whether it could be a measurement that others serve."""
    if not column.is_numeric or column.name.has(*_NO_VALUES) or column.is_key:
        return False
    is_flag = column.name.has(*FLAG_WORDS) or is_detect_flag(column.title)
    if column.name.is_only("quantity", "number") or (is_flag and len(column.distinct) <= 3):
        return False
    return not set(column.distinct[:4]) <= ({0, 1, 2} if len(column.numbers) > 10 else {0, 1})


def is_bare_duration(column: ColumnExcerpt) -> bool:
    """Such as "Hours" and "time to failure", but not "repair time"."""
    name = column.name
    if name.words in (("duration",), ("stop",), ("exit",)):
        return True
    return name.has(*_TIME_WORDS) and not name.without(
        *_TIME_WORDS, "event", "censored", "status", "stop"
    )


class Pairing:
    def __init__(self, table: Excerpt) -> None:
        self.table = table

    @cached_property
    def values(self) -> list[ColumnExcerpt]:
        return list(filter(is_value, self.table.columns))

    @cached_property
    def _by_subject(self) -> dict[tuple[str, ...], list[ColumnExcerpt]]:
        """Under each start and end of its subject; those that it is the whole of come first."""
        found = defaultdict(list)
        for column in sorted(self.values, key=lambda column: len(subject_of(column))):
            subject = subject_of(column)
            parts = (p for n in range(len(subject)) for p in (subject[: n + 1], subject[n:]))
            for part in dict.fromkeys(parts):
                found[part].append(column)
        for column in self.values:  # DielCen is the flag of Dieldrin
            for word in subject_of(column)[:1]:
                for size in range(_SHORTEST_STEM, len(word)):
                    found[(word[:size],)].append(column)
        return found

    def named_by(self, companion: ColumnExcerpt) -> ColumnExcerpt | None:
        subject = subject_of(companion)
        found = [c for c in self._by_subject.get(subject, ())[:REACH] if c is not companion]
        found = [c for c in found if subject_of(c) == subject] or found
        fewest = [c for c in found if len(subject_of(c)) == len(subject_of(found[0]))]
        return min(fewest, key=lambda c: abs(c.place - companion.place + 0.25), default=None)

    @cached_property
    def durations(self) -> list[ColumnExcerpt]:
        return [column for column in self.values if self.is_duration(column)]

    @staticmethod
    def is_duration(column: ColumnExcerpt) -> bool:
        name = column.name
        is_named = (
            names_duration(name)
            or name.is_only("time_unit")
            or _is_t(name)
            or name.words in (("lower",), ("from",))
            or (name.is_only("stop", "age") and name.has("stop"))
        )
        is_timed = column.sample is not None and column.sample.unit is not None
        return bool((is_named or is_timed) and are_slips(column.numbers < 0))

    @cached_property
    def results(self) -> list[ColumnExcerpt]:
        """Those that are named as the one measurement of a long table."""
        named = [column for column in self.values if column.name.has("result")]
        return [column for column in named if not subject_of(column)] or named

    def result_for(self, companion: ColumnExcerpt) -> ColumnExcerpt | None:
        """The table's only measurement, if it has but one."""
        found = self.values if len(self.values) == 1 else self.results
        return found[0] if len(found) == 1 and found[0] is not companion else None

    def neighbours(self, companion: ColumnExcerpt) -> list[ColumnExcerpt | None]:
        """The nearest value to its left, and to its right."""
        return [self.table.next_to(companion, step, is_value) for step in (-1, 1)]
