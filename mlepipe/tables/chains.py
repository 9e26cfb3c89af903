"""Detectors of rows that the arithmetic shows to be sums or means, whatever their label.

In a long table some rows are sums by chance. A claim is therefore weighed against the number of
places where one could have stood, and with the claims that it forms a chain with: subtotals divide
a table up, so that each starts where the one before it ends.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np

from mlepipe.tables.evidence import Evidence, Role, first_of_each
from mlepipe.tables.odds import EXACT, step_of
from mlepipe.tables.sums import ASIDE, LABELLED, LACKS, SumFinder
from mlepipe.tables.thresholds import DOUBT, FEWEST_ROWS, SIGN, SURE


class Chains:
    """The best claim of each row: `rows`, their `weights`, and whether both its ends are tied."""

    def __init__(self, sums: SumFinder, prior: Callable[[np.ndarray], np.ndarray]) -> None:
        """`prior` gives the weight of a row's traits."""
        self._sums, claims = sums, sums.claims[~sums.claims["is_loose"]]
        claims = claims[~np.isin(claims["row"], _closing_a_column(sums))]
        digits, own = claims["digits"], prior(claims["traits"])
        # The more summaries are known, the less it takes to believe in one more.
        known = 1 + np.count_nonzero(sums.marks.traits & ASIDE)
        costs = np.log10(np.maximum(np.array([len(sums.edges) - 1, sums.length]) / known, 1))
        shown = np.maximum(own, 0) * (digits > 0)
        scores, ends = _link(claims, digits + shown, sums.edges, *costs)
        # A strong chain vouches for a weak link only as far as the link is tied into it.
        vouched = digits + shown + np.array([0, SIGN, SURE])[ends]
        weights = np.minimum(scores + np.minimum(own, 0), vouched)
        # Alone, and with nothing else to show for it, the sum of two rows is as often a chance.
        is_bare = (claims["traits"] & (ASIDE | LABELLED | LACKS) == 0) & (len(sums.edges) == 2)
        is_pair = claims["stop"] - claims["start"] <= FEWEST_ROWS
        weights -= SIGN * (is_bare & is_pair & (scores <= digits))
        stands = _consistent(claims, scores, weights)
        self._sure = claims[stands & (weights >= SURE)]
        order = np.flatnonzero(stands)[np.lexsort((-weights[stands], claims["row"][stands]))]
        best = order[first_of_each(claims["row"][order])]
        self.rows, self.weights = claims["row"][best], np.maximum(weights[best], 0)
        self.is_tied, self._is_parent = ends[best] == 2, claims["is_parent"][best]

    def covers(self, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        """Which of these ranges of ranks lie among the addends of a sure sum."""
        firsts, lasts = _addends(self._sure)
        order = np.argsort(firsts)
        lasts = np.maximum.accumulate(lasts[order])
        reached = np.append(-1, lasts)[np.searchsorted(firsts[order], starts, "right")]
        return np.asarray(reached >= stops)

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
        is_addend = self.covers(loose["start"], loose["start"] + 1) & (loose["traits"] & ASIDE == 0)
        loose = loose[~np.isin(loose["row"], exact["row"]) & ~is_addend]
        edges = np.unique(np.concatenate([self._sums.edges, exact["start"], exact["stop"]]))
        scores, _ = _link(loose, loose["digits"], edges, np.log10(max(len(edges) - 1, 1)), np.inf)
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


def _closing_a_column(sums: SumFinder) -> np.ndarray:
    """The rows where one column ends in its total, while another has an observation and goes on."""
    marks = sums.marks
    adds = marks.values * (marks.traits & ASIDE == 0)
    is_total = np.isclose((marks.sums + adds).cumsum(axis=1) - adds, marks.values, EXACT, 0)
    counts = (marks.terms + (adds != 0)).cumsum(axis=1)
    goes_on, is_given = counts < counts[:, -1:], marks.values != 0
    is_ragged = (is_given & is_total & ~goes_on).any(axis=0)
    is_ragged &= (is_given & ~is_total & goes_on).any(axis=0)
    return np.asarray(marks.rows[is_ragged & (marks.traits & LABELLED == 0)])


def _addends(claims: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ranks where the addends of each claim start and stop."""
    has_width, is_parent = claims["traits"] & ASIDE == 0, claims["is_parent"]
    return claims["start"] + (has_width & is_parent), claims["stop"] - (has_width & ~is_parent)


def _consistent(claims: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of two claims that would make a row both a summary and an addend, the better stands."""
    stands, chosen = np.ones(len(claims), bool), np.flatnonzero(weights > 0)
    # One addend may be half of a total, and so the sum of the others. The label then decides.
    is_named = (claims["traits"] & (ASIDE | LABELLED) == ASIDE | LABELLED) & (weights >= SURE)
    chosen = chosen[np.lexsort((-scores[chosen], ~is_named[chosen]))]
    ranked, (first, last) = claims[chosen], _addends(claims[chosen])
    bounds = np.array([ranked["start"], first, last, ranked["stop"]])
    bounds = np.searchsorted(np.unique(bounds), bounds)
    is_addend, is_summary = bytearray(bounds.size), bytearray(bounds.size)
    each = zip(chosen.tolist(), *bounds.tolist(), ranked["digits"] >= SURE, strict=True)
    for claim, start, first, last, stop, is_strong in each:
        own = slice(start, first) if start < first else slice(last, stop)
        # A running subtotal is an addend of the next, but its own addends are not.
        is_running = is_strong and is_addend.find(1, first, last) < 0
        if is_summary.find(1, first, last) >= 0 or (any(is_addend[own]) and not is_running):
            stands[claim] = False
        elif weights[claim] >= SURE:
            is_addend[first:last] = b"\1" * (last - first)
            is_summary[own] = b"\1" * (own.stop - own.start)
    return stands


def _link(
    claims: np.ndarray, digits: np.ndarray, edges: np.ndarray, at_edge: float, elsewhere: float
) -> tuple[np.ndarray, np.ndarray]:
    """The score of the best chain through each claim, and how many of the claim's ends are tied.

    An end is tied at an edge or to another claim. A chain pays `at_edge` or `elsewhere` to start.
    """
    starts, stops = (2 * claims[end] + claims["is_parent"] for end in ("start", "stop"))
    ends = np.array([np.isin(claims[end], edges) for end in ("start", "stop")])
    firsts, lasts = _addends(claims)
    is_new = np.zeros(len(claims), bool)
    is_new[np.unique(claims["pattern"] * np.where(claims["is_parent"], 1, -1), True)[1]] = True
    # Each length was tried, which costs digits. A group of one proves nothing, and is let through.
    choices = (np.log10(np.maximum(lasts - firsts, 1)) + SIGN) * ~(
        is_new & (lasts - firsts == 1) & (digits == 0)
    )
    lent = digits * is_new  # a cycle of values says it only once
    before = np.where(ends[0], -at_edge, -elsewhere)
    after = np.where(ends[1], choices, 0 if elsewhere < np.inf else -np.inf)
    linked = np.flatnonzero(np.isin(starts, stops) | np.isin(stops, starts))
    for side, (scores, near, far) in enumerate(((before, starts, stops), (after, stops, starts))):
        reached: dict[object, float] = defaultdict(lambda: -np.inf)
        order = linked[np.argsort(near[linked] * (1 - 2 * side))]
        lists = (
            array[order].tolist() for array in (near, far, lasts - firsts, choices, lent, scores)
        )
        for claim, here, there, length, choice, gain, score in zip(
            order.tolist(), *lists, strict=True
        ):
            # After a group of the same length, no other needs to be tried.
            best = max(reached[here], reached[here, length] + choice * (gain > 0))
            if best >= score and best > -np.inf:
                scores[claim], ends[side, claim] = (score := best), True
            for key in (there, (there, length)):
                reached[key] = max(reached[key], score + gain - choice)
    return before + digits - choices + after, ends.sum(axis=0)


def mean_digits(sums: SumFinder) -> np.ndarray:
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
    # A value among its equals is their mean by its nature, as at the end of a ranking.
    is_rare = sums.scales.times_seen(marks.values) <= 2
    is_rare[:, :-1] &= ~is_plain[:, 1:] | (np.diff(marks.values) != 0) | (np.diff(marks.places) > 1)
    for total, count in (in_group, before, after):
        agrees = np.abs(total / count - marks.values) <= step / 2 + EXACT * np.abs(marks.values)
        is_mean = is_mean | ((agrees & (count > 1)) | ~is_compared).all(axis=0)
    return np.asarray(
        is_mean * np.log10(np.maximum(is_compared * is_rare * spreads / step, 1)).sum(axis=0)
    )
