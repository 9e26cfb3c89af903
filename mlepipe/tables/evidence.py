"""What detectors say about rows, and the one place where that decides their roles."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from mlepipe.tables.thresholds import DOUBT, SIGN, SURE

SUMMARY = "a total or another summary of other rows"


class Role(IntEnum):
    """Of several that are sure, the first in this order counts."""

    OUTSIDE = 0  # not in the range that the user named
    TITLE = 1
    HEADER = 2
    BROKEN = 3  # more or fewer fields than a record has
    SPECIFICATION = 4
    UNUSED = 5
    SUMMARY = 6
    NOTE = 7
    HEADING = 8


class Evidence(NamedTuple):
    """Each of `rows` may have this role. Weights add up; see `thresholds` for their scale."""

    rows: np.ndarray
    role: Role
    weight: np.ndarray | float
    reason: str


@dataclass(eq=False)
class RowRoles:
    """The rows with evidence worth a word, in order. All other rows are observations."""

    rows: np.ndarray
    roles: np.ndarray
    weights: np.ndarray
    reasons: np.ndarray

    def where(self, chosen: np.ndarray | slice) -> "RowRoles":
        return RowRoles(*(array[chosen] for array in vars(self).values()))

    def __add__(self, other: "RowRoles") -> "RowRoles":
        both = RowRoles(*map(np.append, vars(self).values(), vars(other).values()))
        return both.where(np.argsort(both.rows))

    @property
    def left_out(self) -> "RowRoles":
        return self.where(self.weights >= SURE)

    @property
    def ambiguous(self) -> "RowRoles":
        """As likely one thing as another. A result that depends on them is withheld."""
        return self.where((self.weights >= DOUBT) & (self.weights < SURE))

    def listed(self, most: int | None = None) -> dict[int, str]:
        return dict(zip(self.rows[:most].tolist(), self.reasons[:most], strict=True))


def resolve(evidence: Iterable[Evidence], *, trust_rows: bool = False) -> RowRoles:
    """With `trust_rows` the user has named the rows, so that an ambiguous one is an observation."""
    given = [each for each in evidence if len(each.rows)]
    sizes = [len(each.rows) for each in given]
    rows = np.concatenate([np.empty(0, int), *(each.rows for each in given)])
    roles = np.repeat(np.array([each.role for each in given], int), sizes)
    reasons = np.repeat(np.array([each.reason for each in given], object), sizes)
    weights = np.concatenate([[], *(np.broadcast_to(e.weight, len(e.rows)) for e in given)])
    # The evidence for one role of one row adds up, and its strongest piece gives the reason.
    order = np.lexsort((-weights, roles, rows))
    starts = first_of_each(rows[order] * len(Role) + roles[order])
    totals, best = np.add.reduceat(weights[order], starts).round(9), order[starts]
    strongest = np.lexsort((-np.minimum(totals, SURE), rows[best]))
    strongest = strongest[first_of_each(rows[best][strongest])]
    totals, best = totals[strongest], best[strongest]
    if trust_rows:
        totals[totals < SURE] = np.minimum(totals[totals < SURE], SIGN)
    return RowRoles(rows[best], roles[best], totals, reasons[best]).where(totals >= SIGN)


def first_of_each(ordered: np.ndarray) -> np.ndarray:
    """Where each run of equal values starts."""
    return np.flatnonzero(np.diff(ordered, prepend=ordered[:1] - 1))
