"""Detectors of rows that the arithmetic shows to be sums or means, whatever their label.

In a long table some rows are sums by chance. A claim is therefore weighed against the number of
places where one could have stood, and with the claims that it forms a chain with: subtotals divide a
table up, so that each starts where the one before it ends.
"""

from collections.abc import Callable, Iterator

import numpy as np

from mlepipe.tables.evidence import Evidence, Role, first_of_each
from mlepipe.tables.odds import EXACT, step_of
from mlepipe.tables.sums import ASIDE, LABELLED, LACKS, Sums
from mlepipe.tables.thresholds import DOUBT, FEWEST_ROWS, SIGN, SURE


class Chains:
    """The best claim of each row: `rows`, their `weights`, and whether both its ends are tied."""

    def __init__(self, sums: Sums, prior: Callable[[np.ndarray], np.ndarray]) -> None:
        """`prior` gives the weight of a row's traits."""
        self._sums = sums
        claims = sums.claims[~sums.claims["is_loose"]]
        scores, ends = _link(claims, sums.edges, -np.log10(max(sums.length, 1)))
        # A strong chain vouches for a weak link only as far as the link is tied into it.
        own, tied = prior(claims["traits"]), np.array([0, SIGN, SURE])[ends]
        weights = np.minimum(
            scores + own, claims["digits"] + np.maximum(tied, own * (claims["digits"] > 0))
        )
        # Alone, and with nothing else to show for it, the sum of two rows is as often a chance.
        is_pair = (claims["stop"] - claims["start"] <= FEWEST_ROWS) & (
            claims["traits"] & (ASIDE | LABELLED | LACKS) == 0
        )
        weights -= SIGN * (is_pair & (scores <= claims["digits"]) & (len(sums.edges) == 2))
        self._sure = claims[(weights >= SURE) & (ends == 2)]
        # An addend of a sure sum can be a running subtotal. Any other claim of it is a coincidence.
        inner = np.diff(np.searchsorted(sums.edges, [claims["start"] + 1, claims["stop"]]), axis=0)[
            0
        ]
        is_chance = (
            (claims["digits"] < SURE) | (inner > 0) | self.covers(claims["start"], claims["stop"])
        )
        stands = ~(self._are_addends(claims) & is_chance)
        self._parents = claims[(weights >= SURE) & claims["is_parent"] & stands]
        self._sure = np.append(claims[(weights >= SURE) & (ends == 2) & stands], self._parents)
        order = np.flatnonzero(stands)[np.lexsort((-weights[stands], claims["row"][stands]))]
        best = order[first_of_each(claims["row"][order])]
        self.rows, self.weights = claims["row"][best], np.maximum(weights[best], 0)
        self.is_tied, self._is_parent = ends[best] == 2, claims["is_parent"][best]

    def covers(self, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        """Which of these ranges of ranks lie among the addends of a sure sum."""
        sure = self._sure
        width = sure["traits"] & ASIDE == 0
        firsts = sure["start"] + (width & sure["is_parent"])
        order = np.argsort(firsts, kind="stable")
        lasts = np.maximum.accumulate((sure["stop"] - (width & ~sure["is_parent"]))[order])
        return np.asarray(
            np.append(-1, lasts)[np.searchsorted(firsts[order], starts, "right")] >= stops
        )

    def _are_addends(self, claims: np.ndarray) -> np.ndarray:
        ranks = np.where(claims["is_parent"], claims["start"], claims["stop"] - 1)
        return np.asarray(self.covers(ranks, ranks + 1) & (claims["traits"] & ASIDE == 0))

    def evidence(self) -> Iterator[Evidence]:
        for side, chosen in (("above", ~self._is_parent), ("below", self._is_parent)):
            reason = f"the sum of the rows {side}"
            yield Evidence(self.rows[chosen], Role.SUMMARY, self.weights[chosen], reason)
        yield self._inexact_parents()
        yield from self._second_breakdowns()

    def _inexact_parents(self) -> Evidence:
        """Parents with a child that is withheld or not shown, between others or the table's ends."""
        exact, loose = self._parents, self._sums.claims
        loose = loose[loose["is_loose"] & ~np.isin(loose["row"], exact["row"])]
        loose = loose[~self._are_addends(loose)]
        edges = np.concatenate([self._sums.edges, exact["start"], exact["stop"]])
        scores, _ = _link(loose, np.unique(edges), -np.inf)
        rows = np.unique(loose["row"][scores > (-np.inf if len(exact) else SURE)])
        weight = SURE if len(set(exact["row"])) > 1 else DOUBT if len(exact) + len(rows) > 1 else 0
        return Evidence(rows, Role.SUMMARY, weight, "nearly the sum of the rows below")

    def _second_breakdowns(self) -> Iterator[Evidence]:
        """If the rows after a parent's children add up to it too, the children sum those up."""
        marks, parents = self._sums.marks, self._parents
        through = (marks.sums + marks.values * (marks.traits & ASIDE == 0)).cumsum(axis=1)
        for parent in parents[(parents["start"] == 0) & (parents["traits"] & ASIDE > 0)][:1]:
            mark = np.searchsorted(marks.rows, parent["row"])
            value, rest = marks.values[:, mark], through[:, -1] - through[:, mark]
            if np.allclose(
                rest, 2 * value, EXACT, self._sums.scales.steps * np.sqrt(self._sums.length)
            ):
                rows = parent["row"] + 1 + np.arange(parent["stop"])
                yield Evidence(rows, Role.SUMMARY, DOUBT, "a subtotal of the rows further down")


def _link(claims: np.ndarray, edges: np.ndarray, loose_end: float) -> tuple[np.ndarray, np.ndarray]:
    """The score of the best chain through each claim, and how many of the claim's ends are tied.

    An end is tied at an edge or to another claim. A chain that starts elsewhere scores `loose_end`.
    """
    starts, stops = (2 * claims[end] + claims["is_parent"] for end in ("start", "stop"))
    opens, closes = np.isin(claims["start"], edges), np.isin(claims["stop"], edges)
    # Each length was tried, and most tables have no such rows at all.
    choice = np.log10(np.maximum(claims["stop"] - claims["start"] - 1, 1)) + SIGN
    gains = claims["digits"] - choice
    is_new = np.zeros(len(claims), bool)
    is_new[np.unique(claims["amount"] * np.where(claims["is_parent"], 1, -1), True)[1]] = True
    before = np.where(opens, -np.log10(max(len(edges) - 1, 1)), loose_end)
    after = np.where(closes, choice, 0 if loose_end > -np.inf else loose_end)
    lent = np.where(is_new, gains, np.minimum(gains, 0))  # a cycle of values says it only once
    linked = np.flatnonzero(np.isin(starts, stops) | np.isin(stops, starts))
    ends = np.array([opens, closes])
    for side, (scores, near, far) in enumerate(((before, starts, stops), (after, stops, starts))):
        reached: dict[int, float] = {}
        order = linked[np.argsort(near[linked] * (1 - 2 * side))]
        lists = (array[order].tolist() for array in (near, far, lent, scores))
        for claim, here, there, gain, score in zip(order.tolist(), *lists, strict=True):
            if reached.get(here, -np.inf) > score:
                scores[claim], ends[side, claim] = (score := reached[here]), True
            reached[there] = max(reached.get(there, -np.inf), score + gain)
    return before + gains + after, ends.sum(axis=0)


def mean_digits(sums: Sums) -> np.ndarray:
    """For each mark, the evidence that it is the mean of its group, or of all on one side of it."""
    marks = sums.marks
    is_plain = (marks.traits & (ASIDE | LABELLED) == 0) & (marks.values != 0)
    own = np.array([marks.values * is_plain, is_plain])
    through = np.pad(
        (np.array([marks.sums, marks.counts]) + own).cumsum(axis=2), ((0, 0),) * 2 + ((1, 0),)
    )
    places, before = np.arange(len(marks.rows)), through[..., 1:] - own
    previous = np.maximum.accumulate(np.where(marks.traits & (ASIDE | LABELLED) > 0, places + 1, 0))
    group = before - through[..., np.append(0, previous[:-1])]
    step = np.minimum(step_of(marks.values[..., None]), sums.scales.steps[:, None])
    is_compared = (marks.values != 0) & (sums.scales.spreads[:, None] > 0)
    digits = np.where(
        is_compared, np.log10(np.maximum(sums.scales.spreads[:, None] / step, 1)), 0
    ).sum(axis=0)
    found = np.zeros(len(places))
    for total, count in (group, before, through[..., -1:] - through[..., 1:]):
        error = np.abs(total / count - marks.values)
        agrees = (count > 1) & (error <= step / 2 + EXACT * np.abs(marks.values))
        found = np.where((agrees | ~is_compared).all(axis=0), digits, found)
    return found
