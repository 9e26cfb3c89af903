"""A column that may mark censoring: where its rows lie, and the links and doubts that it gives."""

from typing import NamedTuple

import numpy as np

from mlepipe.arrays import Mask
from mlepipe.phrases import first_few
from mlepipe.selection.roles.evidence import Doubt, Remedy, RoleLink
from mlepipe.selection.roles.excerpt import REACH, ColumnExcerpt
from mlepipe.selection.roles.flag_meanings import FlagMeaning, Side
from mlepipe.selection.roles.pairing import subject_of
from mlepipe.sources.readings import Among
from mlepipe.tables.role_options import Companion

_LOW_RANK, _HIGH_RANK = 0.4, 0.75  # the share of the other values that a flagged one exceeds
_REPEATS = 0.6
LEAST_PILE = 3  # rows on the largest value
_PILE_SHARE = 0.1  # of the rows with their label


class Placing(NamedTuple):
    """Where the flagged rows lie among a column's values."""

    are_limits: bool = False  # low and repeated, or empty, as detection limits are
    lie_high: bool = False
    outlast: bool = False  # they, and hardly any others, pile up on the largest value
    are_blank: bool = False

    @classmethod
    def of(cls, value: ColumnExcerpt, flagged: Mask) -> "Placing":
        if len(flagged) != len(value.x) or not flagged.any():
            return cls()
        ours, others = (x[np.isfinite(x)] for x in (value.x[flagged], value.x[~flagged]))
        if not len(others):
            return cls()
        if 2 * len(ours) < flagged.sum() and 2 * len(others) > (~flagged).sum():
            return cls(are_limits=True, are_blank=True)
        if not len(ours):
            return cls()
        others = np.sort(others)
        below = [others.searchsorted(ours, side) for side in ("left", "right")]
        rank = np.mean(below) / len(others)
        # As many values like the others would show about this many different ones.
        distinct = len(np.unique(others))
        is_coarse = 2 * distinct < len(others) < len(ours)
        usual = distinct if is_coarse else len(ours) * distinct / len(others)
        repeats = len(np.unique(ours)) <= max(1, _REPEATS * usual)
        is_least = len(others) >= 3 * LEAST_PILE and ours[0] <= others[0]
        top = max(ours.max(), others[-1])
        on_top = np.count_nonzero(ours == top)
        on_top *= _PILE_SHARE * on_top / len(ours) > np.mean(others == top)
        return cls(
            bool(rank < _LOW_RANK and repeats if len(ours) > 1 else is_least),
            bool(rank > _HIGH_RANK),
            bool(on_top >= max(LEAST_PILE, _PILE_SHARE * len(ours))),
        )


class Flag(NamedTuple):
    column: ColumnExcerpt
    meaning: FlagMeaning

    def shape(self, value: ColumnExcerpt, keys: frozenset[str] | None = None) -> Placing:
        flagged = self.column.rows_with(self.meaning.censored if keys is None else keys)
        return Placing.of(value, flagged)

    def link(
        self, value: ColumnExcerpt, side: Side, keys: frozenset[str] | None = None
    ) -> RoleLink:
        keys, labels = self.meaning.censored if keys is None else keys, set(self.column.labels)
        is_above = side is Side.ABOVE
        if "" in keys:
            reading = Among(frozenset(labels - keys), not is_above, blank_is_other=True)
        else:  # a laboratory leaves the qualifier of an ordinary result empty
            is_qualifier = self.meaning.side is Side.BELOW and not labels <= {"0", "1", ""}
            reading = Among(keys, is_above, blank_is_other=is_qualifier or labels <= keys | {""})
        return RoleLink(value, "event" if is_above else "left_censored", self.column, reading)

    def unless_odd(self, found: RoleLink | Doubt) -> RoleLink | Doubt:
        if not (odd := sorted(self.column.labels[key] for key in self.meaning.odd)):
            return found
        why = f"{self.column.title!r} may mark censoring, but also holds {first_few(odd, len(odd))}"
        return Doubt(found.value, self.column, f"{why}, which must be corrected or emptied", [])

    def doubt(
        self, value: ColumnExcerpt, why: str, *sides: Side, is_exclusive: bool = False
    ) -> Doubt:
        """With a choice for each of these sides, and each label that may mean censored."""
        keys, meaning = sorted(set(self.column.labels) - {""}), self.meaning
        is_known = meaning.is_sure and (len(sides) == 1 or meaning.is_plain)
        is_known |= meaning.side is Side.ABOVE
        marked = sorted(meaning.censored) if is_known and meaning.censored else keys
        choices = [self._choice(side, key, keys) for side in sides for key in marked[:REACH]]
        return Doubt(value, self.column, why, choices, is_exclusive)

    def _choice(self, side: Side, key: str, keys: list[str]) -> Remedy:
        """That this one of its `keys`, or a blank, means censored on this side."""
        title, labels, is_above = self.column.title, self.column.labels, side is Side.ABOVE
        role, where = ("event", "larger") if is_above else ("left_censored", "smaller")
        named, negated = labels.get(key or keys[0], key), is_above == bool(key)
        if set(keys) == {"0", "1"}:
            companion = Companion(title, negated == (key == "1"))
        elif len(keys) > 2 and is_above and not self.meaning.censored:
            return Remedy(f"if only {named} marks the event", role, Companion(title, label=named))
        elif negated and key and len(keys) == 2:
            companion = Companion(title, label=labels[keys[keys[0] == key]])
        else:
            companion = Companion(title, negated, named)
        when = f"if {named if key else 'a blank'} means that the real value is {where}"
        return Remedy(when, role, companion)

    def rank(self, value: ColumnExcerpt) -> tuple[bool, bool, bool]:
        """Of several flags for one column, the highest has the say."""
        subject, name = subject_of(self.column), self.column.name
        is_vague = name.has("status", "indicator") and not name.has("event")
        is_own = bool(subject) and set(subject) <= set(subject_of(value))
        return is_own, not subject, self.meaning.is_sure and (self.meaning.is_plain or not is_vague)
