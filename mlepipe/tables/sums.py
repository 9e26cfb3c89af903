"""A table's numbers, taken a block at a time, and the sums that are found among them.

Short spans are found within a window. For long ones, notable rows are kept as *marks*, with the sum
of the rows between them, and are searched in the same way at the end. A row's *rank* counts the
rows before it that add anything, so that blank rows and known summaries have no width.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mlepipe.tables.matching import find_spans, follow_running_sum
from mlepipe.tables.odds import EXACT, sum_over, weigh_far, weigh_near
from mlepipe.tables.profile import RowProfile
from mlepipe.tables.thresholds import (
    FAR_REACH,
    HIDDEN_SHARE,
    LOOSELY_SUMMED,
    MARKED_AT_ENDS,
    NEIGHBOURS,
    REACH,
    SIGN,
    SURE,
)

# What is known of a row before its numbers are looked at, as bit flags.
ASIDE, LABELLED, LACKS, OPENS, CLOSES = (1 << bit for bit in range(5))
_WINDOW = 1 << 12  # rows that are worth a search
CLAIM = np.dtype(
    [
        *((name, int) for name in ("row", "start", "stop")),  # the ranks take in the row itself
        *((name, bool) for name in ("is_parent", "is_loose")),
        *((name, float) for name in ("digits", "pattern")),
        ("traits", np.uint8),
    ]
)


class Marks(NamedTuple):
    """Notable rows. `sums` and `counts` are of the addends between each and the one before it."""

    rows: np.ndarray
    places: np.ndarray  # among the rows with values
    ranks: np.ndarray
    traits: np.ndarray
    values: np.ndarray
    sums: np.ndarray
    counts: np.ndarray
    terms: np.ndarray  # of those counted, the ones that are not zero
    excess: np.ndarray  # of a labelled row: log2 of its size over its largest neighbour's
    is_extreme: np.ndarray  # and whether it is the least or the greatest among them


class SumFinder:
    """After `finish`, it has `claims`, `marks` and `edges`: the ranks where groups may end."""

    def __init__(self, profile: RowProfile, columns: list[int], *, is_thorough: bool) -> None:
        """`columns` are places among the numeric ones. If thorough, no row is passed over."""
        self.scales, self._is_thorough = profile.scales.take(columns), is_thorough
        self._seeks_inexact = is_thorough and not profile.valued[0]
        self._margin = (
            np.full(REACH, -1),
            np.zeros(REACH, np.uint8),
            np.full((len(columns), REACH), np.nan),
        )
        self._waiting: list[tuple[np.ndarray, ...]] = [self._margin]
        self._marks: list[tuple[np.ndarray, ...]] = []
        self._running = np.zeros((len(columns), 5))
        self._since_mark = np.zeros((3, len(columns)))
        self._claims, self._edges = [np.empty(0, CLAIM)], [np.zeros(1, int)]
        self.length = self._place = self._lacking = 0
        self.has_gaps = False

    def take(self, rows: np.ndarray, traits: np.ndarray, values: np.ndarray) -> None:
        """The last rows wait for those after them, so that no result depends on the cuts."""
        self._waiting.append((rows, traits, values))
        if sum(len(each[0]) for each in self._waiting) > _WINDOW:
            self._search(is_last=False)

    def finish(self) -> None:
        self._waiting.append(self._margin)
        self._search(is_last=True)
        self.marks = Marks(
            *(np.concatenate(each, axis=-1) for each in zip(*self._marks, strict=True))
        )
        self.edges = np.unique(np.concatenate([*self._edges, [self.length]]))
        self.claims = np.concatenate([*self._claims, self._far_claims()])

    def _search(self, *, is_last: bool) -> None:
        window = [np.concatenate(each, axis=-1) for each in zip(*self._waiting, strict=True)]
        self._waiting = [tuple(array[..., -2 * REACH :].copy() for array in window)]
        rows, traits, values = window
        own = slice(REACH, len(rows) - REACH)
        traits[:-1] |= (traits[1:] & OPENS) * np.uint8(CLOSES // OPENS)
        is_given = values == values
        addends = values = values if is_given.all() else np.where(is_given, values, 0)
        if (is_aside := traits & ASIDE > 0).any():
            addends, is_given = values * ~is_aside, is_given & ~is_aside
        idle = np.flatnonzero(~(addends != 0).any(axis=0))
        first = self.length - REACH + np.searchsorted(idle, REACH)

        def rank(places: np.ndarray) -> np.ndarray:
            return np.asarray(first + places - np.searchsorted(idle, places))

        is_hinted = traits & (LABELLED | LACKS | ASIDE) > 0
        if self._is_thorough:
            is_hinted[:] = True
        spans, outlying = find_spans(addends, values, is_hinted, self.scales, REACH)
        searches = [(spans, EXACT)]
        if self._seeks_inexact:
            few = slice(LOOSELY_SUMMED)
            loose = addends[few], values[few], np.zeros_like(is_hinted), self.scales.take(few)
            searches.append((find_spans(*loose, REACH, HIDDEN_SHARE)[0], HIDDEN_SHARE))
        for spans, slack in (search for search in searches if search[0].size):
            spans, digits = weigh_near(addends, values, spans, self.scales, slack)
            claims = _claims(spans, digits, rank, rows, traits, values)
            claims["is_loose"] = slack != EXACT
            self._claims.append(claims[(digits >= SIGN) | is_hinted[spans[0]]])

        is_mark = traits & (LABELLED | ASIDE) > 0
        # Rows that lack cells can close long spans only if they are rare.
        lacking = np.flatnonzero(traits[own] & LACKS)
        allowed = (self._place + lacking) / REACH + NEIGHBOURS - self._lacking
        is_mark[own][lacking[np.arange(len(lacking)) < allowed]] = True
        self._lacking += len(lacking)
        is_mark[outlying] = True
        is_mark[own][: max(MARKED_AT_ENDS - self._place, 0)] = True
        is_mark[own][-MARKED_AT_ENDS:] |= is_last
        for column in np.flatnonzero(self.scales.is_signed):
            lane = addends[column, own], self.scales.steps[column], self._running[column]
            follow_running_sum(*lane, is_mark[own])
        marked = np.flatnonzero(is_mark[own]) + REACH
        self._marks.append(
            (
                rows[marked],
                self._place + marked - REACH,
                rank(marked),
                traits[marked],
                values[:, marked],
                *self._between(marked - REACH, addends[:, own], is_given[:, own]),
                *_among_neighbours(marked, values, is_given & (traits & LABELLED == 0), traits),
            )
        )
        self.has_gaps |= bool((traits & OPENS).any())
        self._edges.append(rank(np.flatnonzero(traits[own] & (OPENS | ASIDE) > 0) + REACH))
        self.length, self._place = int(rank(np.array(own.stop))), self._place + own.stop - REACH

    def _between(self, marked: np.ndarray, addends: np.ndarray, is_given: np.ndarray) -> np.ndarray:
        """The sums and the counts between marks. Those after the last one are carried on."""
        starts, stops = np.append(0, marked + 1), np.append(marked, addends.shape[1])
        bounds = np.column_stack([starts, stops]).ravel()
        is_run, totals = starts < stops, np.zeros((3, len(addends), len(starts)))
        bounds = bounds[np.repeat(is_run, 2) & (bounds < addends.shape[1])]
        totals[0][:, is_run] = np.add.reduceat(addends, bounds, axis=1)[:, ::2]
        totals[1:] = stops - starts
        for counts, is_counted in zip(totals[1:], (is_given, addends != 0), strict=True):
            for column in np.flatnonzero(~is_counted.all(axis=1)):
                gaps = np.flatnonzero(~is_counted[column])
                counts[column] -= np.searchsorted(gaps, stops) - np.searchsorted(gaps, starts)
        totals[..., 0] += self._since_mark
        self._since_mark = totals[..., -1]
        return totals[..., :-1]

    def _far_claims(self) -> np.ndarray:
        marks = self.marks
        if self._place <= REACH:
            return np.empty(0, CLAIM)

        reach = min(2 * len(marks.rows) + 4, FAR_REACH)

        def interleaved(runs: np.ndarray | int, own: np.ndarray) -> np.ndarray:
            both = np.stack(np.broadcast_arrays(runs, own), axis=-1).reshape(*own.shape[:-1], -1)
            return np.pad(both, [(0, 0)] * (both.ndim - 1) + [(reach, reach)])

        adds = marks.values * (marks.traits & ASIDE == 0)
        addends, values = interleaved(marks.sums, adds), interleaved(0, marks.values)
        widths = (adds != 0).any(axis=0).astype(int)
        ranks = np.cumsum(
            interleaved(marks.ranks - np.append(0, marks.ranks + widths)[:-1], widths)
        )
        lengths = interleaved(np.diff(marks.places, prepend=-1) - 1, np.ones_like(widths))
        near = np.concatenate(self._claims)
        is_found = np.isin(marks.rows, near["row"][(near["digits"] > 2 * SURE) & ~near["is_loose"]])
        values[:, reach + 1 : -reach : 2][:, is_found] = 0
        spans, _ = find_spans(addends, values, lengths > 0, self.scales, reach)
        # However many marks lie between, a row may sum up all before it or all after it.
        own = np.flatnonzero(values.any(axis=0))
        whole = [own, 0 * own, own], [own, own + 1, 0 * own + len(lengths)]
        spans = np.concatenate([spans, *whole], axis=1)
        total, value = sum_over(addends, spans), values[:, spans[0]]
        rounding = self.scales.steps[:, None] * np.sqrt(self._place)
        is_close = np.abs(total - value) <= rounding + EXACT * np.abs(value)
        spans = spans[:, (is_close & (value != 0)).any(axis=0)]
        if not spans.size:
            return np.empty(0, CLAIM)
        total, terms, length = (
            sum_over(array, spans)
            for array in (addends, interleaved(marks.terms, adds != 0), lengths)
        )
        digits = weigh_far(values[:, spans[0]], total, terms, self.scales)
        is_far = (length > REACH) & (digits >= SIGN)
        described = interleaved(0, marks.rows), interleaved(0, marks.traits), values
        return _claims(
            spans[:, is_far], digits[is_far], np.append(0, ranks).__getitem__, *described
        )


def _claims(
    spans: np.ndarray,
    digits: np.ndarray,
    rank: Callable[[np.ndarray], np.ndarray],
    rows: np.ndarray,
    traits: np.ndarray,
    values: np.ndarray,
) -> np.ndarray:
    places, starts, stops = spans
    claims = np.zeros(len(digits), CLAIM)
    claims["row"], claims["traits"], claims["digits"] = rows[places], traits[places], digits
    claims["start"] = rank(np.minimum(starts, places))
    claims["stop"] = rank(np.maximum(stops, places + 1))
    claims["is_parent"] = places < starts
    # Alike for two claims only if their numbers are.
    claims["pattern"] = (
        values[:, places] + np.e * values[:, starts] + np.pi * values[:, stops - 1]
    ).sum(axis=0)
    return claims


def _among_neighbours(
    marked: np.ndarray, values: np.ndarray, is_plain: np.ndarray, traits: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    excess, is_extreme = np.full(len(marked), np.nan), np.zeros(len(marked), bool)
    if (chosen := traits[marked] & LABELLED > 0).any():
        own, plain = values[:, marked[chosen]], np.where(is_plain, values, np.nan)
        high = low = np.full_like(own, np.nan)
        for offset in range(-NEIGHBOURS, NEIGHBOURS + 1):
            neighbours = plain[:, marked[chosen] + offset]
            high, low = np.fmax(high, neighbours), np.fmin(low, neighbours)
        is_compared = (own != 0) & (low <= high)
        ratios = np.where(is_compared, np.log2(np.abs(own) / np.maximum(high, -low)), 0)
        # Years and rates do not grow in a total, so one column that stands out speaks for all.
        largest, mean = ratios.max(axis=0), ratios.sum(axis=0) / is_compared.sum(axis=0)
        excess[chosen] = np.where(largest > SIGN, largest, mean)
        is_extreme[chosen] = ((own >= high) | (own <= low) | (own == 0)).all(axis=0)
    return excess, is_extreme
