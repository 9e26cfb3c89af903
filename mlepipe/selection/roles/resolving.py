"""The one place that gives each column its role, from the evidence and from what the user said."""

from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mlepipe.errors import DataError
from mlepipe.records import FLAG_ROLES, Specification
from mlepipe.selection.kinds import are_nearly_all_different
from mlepipe.selection.roles import axes, bounds, counts
from mlepipe.selection.roles.evidence import (
    CENSORING,
    DETECTION_LIMIT,
    LIMIT,
    TRIALS,
    Doubt,
    Evidence,
    NoSample,
    Remedy,
    RoleLink,
)
from mlepipe.selection.roles.excerpt import ColumnExcerpt, Excerpt
from mlepipe.selection.roles.flags import FlagDetector
from mlepipe.selection.roles.pairing import Pairing
from mlepipe.sources.base import Binding, Kind, Nondetects
from mlepipe.sources.readings import Among, Negated, Reading, label_key
from mlepipe.tables.role_options import Companion

_BOUND_AS = {LIMIT: "event", TRIALS: "exposure"}


@dataclass(frozen=True)
class Instructions:
    """What the user has said of one table's columns, by their labels."""

    companions: Mapping[tuple[Hashable, str], Companion] = field(default_factory=dict)
    as_is: Collection[Hashable] = ()
    families: Mapping[Hashable, str] = field(default_factory=dict)
    withheld: str = ""  # why none of them is to be fitted


@dataclass
class ColumnRole:
    """A column is fitted with its `links`, unless it `serves`, is `no_sample` or is in `doubt`."""

    column: ColumnExcerpt
    is_as_is: bool = False
    links: dict[str, RoleLink] = field(default_factory=dict)
    window: dict[str, float] = field(default_factory=dict)
    serves: RoleLink | None = None
    no_sample: str = ""
    doubt: Doubt | None = None
    spec: Specification | None = None
    withheld: str = ""  # for a reason that concerns the whole table

    @property
    def is_fitted(self) -> bool:
        return not (self.serves or self.no_sample or self.doubt or self.withheld)

    @property
    def is_literal(self) -> bool:
        """Whether its cells count as they stand, codes and all."""
        return self.is_as_is or not self.is_fitted

    def binding(self) -> Binding:
        """Non-detects without a limit are missing in it."""
        if not self.is_fitted:  # its values are only counted
            nondetects = Nondetects() if self.column.has_ranges else None
            return Binding(self.column.label, ranges=self.column.has_ranges, nondetects=nondetects)
        links = {_BOUND_AS.get(role, role): link for role, link in self.links.items()}
        limits = links.pop(DETECTION_LIMIT, None)
        # Classes without counts are labels, such as age bands.
        ranges = self.column.has_ranges and (
            bool(links or self.window) or not self.column.is_classes
        )
        has_nondetects = ranges or ("left_censored" in links and self.column.is_numeric)
        companions: dict[str, Any] = {role: link.companion.label for role, link in links.items()}
        lower = self.window.get("truncated_below", -np.inf)
        upper = self.window.get("truncated_above", np.inf)
        return Binding(self.column.label)._replace(
            **companions,
            window=(lower, upper),
            ranges=ranges,
            readings=tuple((role, link.reading) for role, link in links.items() if link.reading),
            nondetects=Nondetects(limits and limits.companion.label) if has_nondetects else None,
        )


def assign_roles(table: Excerpt, said: Instructions) -> dict[Hashable, ColumnRole]:
    resolver = _Resolver(table, said)
    pairing = Pairing(table)
    with np.errstate(all="ignore"):
        resolver.weigh(axes.specification_among_rows(table))
        resolver.weigh(counts.life_tables(table))
        resolver.weigh(counts.life_lists(table))
        resolver.weigh(FlagDetector(pairing).evidence())
        resolver.weigh(bounds.intervals(table, resolver.having("event")))
        resolver.weigh(bounds.truncations(pairing, resolver.having("event")))
        resolver.weigh(bounds.detection_limits(pairing, resolver.having("left_censored")))
        resolver.weigh(bounds.limits(pairing))
        resolver.weigh(counts.quantities(table, resolver.having("event"), resolver.taken()))
        resolver.weigh(counts.row_sizes(table, resolver.taken()))
        if not resolver.having("event", "exposure", TRIALS, "weights"):
            resolver.weigh(counts.frequencies(table, resolver.having("upper"), resolver.taken()))
        resolver.weigh(axes.axes(table, has_lives=bool(resolver.having("event"))))
        resolver.weigh(axes.specification_in_columns(table))
        resolver.share_weights()
    return resolver.roles


class _Resolver:
    """The user's word comes first, then each detector's in turn. A role once given stays."""

    def __init__(self, table: Excerpt, said: Instructions) -> None:
        self._said = said
        self.roles = {
            c.label: ColumnRole(c, c.label in said.as_is, withheld=said.withheld)
            for c in table.columns
        }
        self._given: dict[ColumnExcerpt, set[ColumnExcerpt]] = {}  # the companions of each value
        self._doubted_weights: dict[ColumnExcerpt, None] = {}
        for (label, role), companion in said.companions.items():
            value = table.by_label[label]
            if companion.number is not None:
                self.roles[label].window[role] = companion.number
                continue
            column = table.by_label[companion.column]
            self._given.setdefault(value, set()).add(column)
            family = said.families.get(label, "")
            is_trials = role == "exposure" and "binomial" in family and "negative" not in family
            reading = _reading(role, column, companion)
            self._add(RoleLink(value, TRIALS if is_trials else role, column, reading))
        self._explained = set[ColumnExcerpt]().union(*self._given.values())

    def having(self, *roles: str) -> dict[ColumnExcerpt, None]:
        """In order, the columns that have a companion in one of these roles, or may have."""
        return dict.fromkeys(
            each.column
            for each in self.roles.values()
            if not each.links.keys().isdisjoint(roles)
            or (each.doubt and any(choice.role in roles for choice in each.doubt.choices))
        )

    def taken(self) -> set[ColumnExcerpt]:
        doubted = {each.doubt.about for each in self.roles.values() if each.doubt}
        return doubted | {c.column for c in self.roles.values() if c.serves or c.no_sample}

    def share_weights(self) -> None:
        """A row that stands for several, or may, does so in all its columns. Weights that the user
        gave to one column stay with it, unless they are named as counts."""
        links = [each.links["weights"] for each in self.roles.values() if "weights" in each.links]
        shared = dict.fromkeys(
            link.companion
            for link in links
            if (link.value.label, "weights") not in self._said.companions
            or counts.is_named_as_weights(link.companion)
        )
        if not (maybe := list(shared or self._doubted_weights)):
            return
        weights = {*maybe, *(link.companion for link in links)}
        why = f"{maybe[0].title!r} may say how often each row counts"
        for role in self.roles.values():
            column = role.column
            if role.is_as_is or "weights" in role.links or column in weights or _is_key(column):
                continue
            if len(shared) == 1:
                role.links["weights"] = RoleLink(column, "weights", maybe[0])
            else:
                role.doubt = role.doubt or Doubt(
                    column, maybe[0], why, counts.weights_choices(maybe)
                )

    def weigh(self, evidence: Iterable[Evidence]) -> None:
        for each in list(evidence):
            if isinstance(each, RoleLink):
                self._link(each)
            elif isinstance(each, Doubt):
                self._doubt(each)
            elif isinstance(each, NoSample):
                self._set_aside(each)
            else:
                self.roles[each.column.label].spec = each.spec

    def _add(self, link: RoleLink) -> None:
        self.roles[link.value.label].links[link.role] = link
        served = self.roles[link.companion.label]
        if link.companion.label not in self._said.families and not served.links:
            served.serves = served.serves or link

    def _link(self, link: RoleLink) -> None:
        value, companion = self.roles[link.value.label], self.roles[link.companion.label]
        if link.role == "upper" and "event" in companion.links and not value.is_as_is:
            self._hand_over(companion, value)
        taken = {_BOUND_AS.get(role, role) for role in (*value.links, *value.window)}
        if (
            value.is_as_is
            or companion.is_as_is
            or value.serves
            or value.no_sample
            or companion.links
            or _BOUND_AS.get(link.role, link.role) in taken
            or (link.companion in self._given.get(link.value, ()) and link.role != DETECTION_LIMIT)
            or not _takes(self._said.families.get(link.value.label), link.role)
        ):
            return
        if link.role == "weights" and link.companion.has_ranges:
            why = f"{link.companion.title!r} counts its rows, but has cells such as <5"
            choice = Remedy("once those are numbers", "weights", Companion(link.companion.title))
            self._doubt(Doubt(link.value, link.companion, why, [choice]))
            return
        if link.role == "upper" and link.value not in self._given:
            _drop_needless_flag(value, link.companion)
        self._add(link)

    def _hand_over(self, upper: ColumnRole, lower: ColumnRole) -> None:
        """An interval has the name of its first column, and so takes the event of its second."""
        if upper.column not in self._given and not upper.is_as_is:
            for role in (role for role in FLAG_ROLES if role in upper.links):
                lower.links[role] = upper.links.pop(role)._replace(value=lower.column)

    def _doubt(self, doubt: Doubt) -> None:
        value, about = self.roles[doubt.value.label], self.roles[doubt.about.label]
        asked = CENSORING if doubt.is_on_censoring else {choice.role for choice in doubt.choices}
        is_settled = (doubt.value in self._given and not asked.isdisjoint(value.links)) or (
            doubt.is_exclusive and doubt.about in self._explained
        )
        if not (value.is_as_is or about.is_as_is or value.serves or value.no_sample or is_settled):
            value.doubt = value.doubt or doubt
            if any(c.role == "weights" and c.value in (None, doubt.value) for c in doubt.choices):
                self._doubted_weights[doubt.about] = None

    def _set_aside(self, found: NoSample) -> None:
        role = self.roles[found.column.label]
        is_wanted = role.is_as_is or role.links or role.window or role.doubt
        if not is_wanted and found.column.label not in self._said.families:
            role.no_sample = role.no_sample or found.why


def _is_key(column: ColumnExcerpt) -> bool:
    """These are left to be skipped: with weights they would seem to repeat."""
    if column.kind is Kind.LABELS:
        return are_nearly_all_different(len(column.some_keys), len(column.x))
    return column.is_key or column.sample is None


def _drop_needless_flag(lower: ColumnRole, upper: ColumnExcerpt) -> None:
    """A row marked "left" has equal ends, or else a range from 0, which says it already."""
    link = lower.links.get("left_censored")
    if link and isinstance(link.reading, Among):
        marked = link.companion.rows_with(link.reading.labels)
        if (lower.column.x < upper.x)[marked].any():
            del lower.links["left_censored"]


def _takes(family: str | None, role: str) -> bool:
    """Whether the family that the user named has a use for a companion that we found."""
    if family is None or role == "weights":
        return True
    if role == TRIALS:
        return family in ("binomial", "beta_binomial", "poisson", "negative_binomial")
    return family not in ("bernoulli", "categorical") and not (
        role == "exposure" and "binomial:" in family
    )


def _reading(role: str, column: ColumnExcerpt, companion: Companion) -> Reading | None:
    if companion.label is None:
        return Negated() if companion.negated else None
    key, labels = label_key(companion.label), set(column.labels) - {""}
    if labels and key not in labels:
        known = ", ".join(sorted(column.labels[each] for each in labels))
        raise DataError(f"Column {column.title!r} never holds {companion.label!r}; it has {known}.")
    is_qualifier = role == "left_censored" and not labels <= {"0", "1"}
    return Among(frozenset([key]), companion.negated, is_qualifier or len(labels) == 1)
