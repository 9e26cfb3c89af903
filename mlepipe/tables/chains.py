"""Detectors of rows that the arithmetic shows to be sums or means, whatever their label.

In a long table some rows are sums by chance. A claim is therefore weighed against the number of
places where one could have stood, and with the claims that it forms a chain with: subtotals divide
a table up, so that each starts where the one before it ends.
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
        self._sums, claims = sums, sums.claims[~sums.claims["is_loose"]]
        starts, stops, digits, own = (
            claims["start"],
            claims["stop"],
            claims["digits"],
            prior(claims["traits"]),
        )
        scores, ends = _link(claims, sums.edges, -np.log10(max(sums.length, 1)))
        # A strong chain vouches for a weak link only as far as the link is tied into it.
        vouched = np.array([0, SIGN, SURE])[ends] + np.maximum(own, 0) * (digits > 0)
        weights = np.minimum(scores + own, digits + vouched)
        # Alone, and with nothing else to show for it, the sum of two rows is as often a chance.
        is_bare = (claims["traits"] & (ASIDE | LABELLED | LACKS) == 0) & (len(sums.edges) == 2)
        weights -= SIGN * (is_bare & (stops - starts <= FEWEST_ROWS) & (scores <= digits))
        # An addend of a sure sum can be a running subtotal. Any other claim of it is a coincidence.
        is_sure = (weights >= SURE) & ((ends == 2) | claims["is_parent"])
        self._sure = claims[is_sure & (ends == 2)]
        crosses = np.searchsorted(sums.edges, starts + 1) < np.searchsorted(sums.edges, stops)
        is_chance = (digits < SURE) | crosses | self.covers(starts, stops)
        stands = ~(self._are_addends(claims) & is_chance) & ~np.isin(
            claims["row"], _closing_a_column(sums)
        )
        self._sure = claims[is_sure & stands]
        order = np.flatnonzero(stands)[np.lexsort((-weights[stands], claims["row"][stands]))]
        best = order[first_of_each(claims["row"][order])]
        self.rows, self.weights = claims["row"][best], np.maximum(weights[best], 0)
        self.is_tied, self._is_parent = ends[best] == 2, claims["is_parent"][best]

    def covers(self, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        """Which of these ranges of ranks lie among the addends of a sure sum."""
        sure, has_width = self._sure, self._sure["traits"] & ASIDE == 0
        firsts = sure["start"] + (has_width & sure["is_parent"])
        order = np.argsort(firsts)
        lasts = np.maximum.accumulate((sure["stop"] - (has_width & ~sure["is_parent"]))[order])
        reached = np.append(-1, lasts)[np.searchsorted(firsts[order], starts, "right")]
        return np.asarray(reached >= stops)

    def _are_addends(self, claims: np.ndarray) -> np.ndarray:
        ranks = np.where(claims["is_parent"], claims["start"], claims["stop"] - 1)
        return np.asarray(self.covers(ranks, ranks + 1) & (claims["traits"] & ASIDE == 0))

    def evidence(self) -> Iterator[Evidence]:
        for side, chosen in (("above", ~self._is_parent), ("below", self._is_parent)):
            reason = f"the sum of the rows {side}"
            yield Evidence(self.rows[chosen], Role.SUMMARY, self.weights[chosen], reason)
        parents = self._sure[self._sure["is_parent"]]
        yield self._inexact_parents(parents)
        for top in parents[(parents["start"] == 0) & (parents["traits"] & ASIDE > 0)][:1]:
            yield self._first_breakdown(int(top["row"]), int(top["stop"]))

    def _inexact_parents(self, exact: np.ndarray) -> Evidence:
        """Parents with a child that is not shown, between other parents or the table's ends."""
        loose = self._sums.claims[self._sums.claims["is_loose"]]
        loose = loose[~np.isin(loose["row"], exact["row"]) & ~self._are_addends(loose)]
        edges = np.unique(np.concatenate([self._sums.edges, exact["start"], exact["stop"]]))
        scores, _ = _link(loose, edges, -np.inf)
        rows = np.unique(loose["row"][scores > (-np.inf if len(exact) else SURE)])
        weight = SURE if len(set(exact["row"])) > 1 else DOUBT * (len(exact) + len(rows) > 1)
        return Evidence(rows, Role.SUMMARY, weight, "nearly the sum of the rows below")

    def _first_breakdown(self, row: int, children: int) -> Evidence:
        """If the rows after a parent's children add up to it too, the children sum those up."""
        marks, rounding = self._sums.marks, self._sums.scales.steps * np.sqrt(self._sums.length)
        own = np.searchsorted(marks.rows, row)
        rest = (marks.sums + marks.values * (marks.traits & ASIDE == 0))[:, own + 1 :].sum(axis=1)
        is_twice = np.allclose(rest, 2 * marks.values[:, own], EXACT, rounding)
        rows = row + 1 + np.arange(children * is_twice)
        return Evidence(rows, Role.SUMMARY, DOUBT, "a subtotal of the rows further down")


def _closing_a_column(sums: Sums) -> np.ndarray:
    """The rows where one column ends in its total, while another has an observation and goes on."""
    marks = sums.marks
    adds = marks.values * (marks.traits & ASIDE == 0)
    is_total = np.isclose((marks.sums + adds).cumsum(axis=1) - adds, marks.values, EXACT, 0)
    counts = (marks.terms + (adds != 0)).cumsum(axis=1)
    goes_on, is_given = counts < counts[:, -1:], marks.values != 0
    is_ragged = (is_given & is_total & ~goes_on).any(axis=0) & (is_given & ~is_total & goes_on).any(
        axis=0
    )
    return np.asarray(marks.rows[is_ragged & (marks.traits & LABELLED == 0)])


def _link(claims: np.ndarray, edges: np.ndarray, loose_end: float) -> tuple[np.ndarray, np.ndarray]:
    """The score of the best chain through each claim, and how many of the claim's ends are tied.

    An end is tied at an edge or to another claim. A chain that starts elsewhere scores `loose_end`.
    """
    starts, stops = (2 * claims[end] + claims["is_parent"] for end in ("start", "stop"))
    opens, closes = np.isin(claims["start"], edges), np.isin(claims["stop"], edges)
    # Each length was tried, and most tables have no such rows at all.
    choice = np.log10(np.maximum(claims["stop"] - claims["start"] - 1, 1)) + SIGN
    is_new = np.zeros(len(claims), bool)
    is_new[np.unique(claims["amount"] * np.where(claims["is_parent"], 1, -1), True)[1]] = True
    # A group of one proves nothing, but does not break a chain.
    choice *= ~(is_new & (claims["stop"] - claims["start"] <= 2) & (claims["digits"] == 0))
    gains = claims["digits"] - choice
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
            if here in reached and reached[here] >= score:
                scores[claim], ends[side, claim] = (score := reached[here]), True
            reached[there] = max(reached.get(there, -np.inf), score + gain)
    return before + gains + after, ends.sum(axis=0)


def mean_digits(sums: Sums) -> np.ndarray:
    """For each mark, the evidence that it is the mean of its group, or of all on one side of it."""
    marks, spreads = sums.marks, sums.scales.spreads[:, None]
    is_named = marks.traits & ASIDE > 0
    is_plain = ~is_named & (marks.values != 0)
    # Each of these holds a sum and a count.
    own = np.array([marks.values * is_plain, is_plain])
    through = (np.array([marks.sums, marks.counts]) + own).cumsum(axis=2)
    before, after = through - own, through[..., -1:] - through
    previous = np.maximum.accumulate(np.where(is_named, np.arange(len(is_named)), -1))
    previous = np.append(-1, previous[:-1])
    in_group = before - through[..., previous] * (previous >= 0)
    step = np.minimum(step_of(marks.values[..., None]), sums.scales.steps[:, None])
    is_compared, is_mean = (marks.values != 0) & (spreads > 0), False
    for total, count in (in_group, before, after):
        agrees = np.abs(total / count - marks.values) <= step / 2 + EXACT * np.abs(marks.values)
        is_mean = is_mean | ((agrees & (count > 1)) | ~is_compared).all(axis=0)
    return np.asarray(is_mean * np.log10(np.maximum(is_compared * spreads / step, 1)).sum(axis=0))
