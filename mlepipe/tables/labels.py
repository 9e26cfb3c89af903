"""The detector of rows whose label says that they sum up others.

A label alone can mislead: a firm called Total, a pupil called Max, the rating Average. It is
weighed with the row's place, its size, the cells that it lacks, and the others of its kind.
"""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from mlepipe.tables.chains import Chains
from mlepipe.tables.evidence import SUMMARY, Evidence, Role
from mlepipe.tables.grid import most
from mlepipe.tables.profile import Labels
from mlepipe.tables.sums import ASIDE, CLOSES, LACKS, OPENS, Marks, SumFinder
from mlepipe.tables.thresholds import (
    DOUBT,
    FEWEST_ROWS,
    KNOWN_COUNTRIES,
    SHORTEST_LIST,
    SIGN,
    SUMMARY_SHARE,
    SURE,
)
from mlepipe.tables.words import Label, is_region

_REASONS = {
    Label.PART: "a part of the row above",
    Label.PAGE: "a page footer",
    Label.TRAILER: "a trailer that counts the records",
    Label.REGION: "a group of countries, in a list of countries",
}
_TOTALS = (Label.TOTAL, Label.ENDS_IN_TOTAL, Label.NAMES_TOTAL)
_STATISTICS = (Label.STATISTIC, Label.NAMES_STATISTIC, Label.WEAK)


def is_list_of_countries(countries: Counter[str]) -> bool:
    """In a list of records, by contrast, each country turns up as often as it may."""
    times = np.array(list(countries.values()))
    return len(times) >= KNOWN_COUNTRIES and most(times == np.median(times))


class LabelledRows:
    """Arrays have a place for each labelled row. `count` is that of all the rows with values."""

    def __init__(self, found: Labels, sums: SumFinder, count: int, countries: Counter[str]) -> None:
        self.rows, labels, self._count, self._countries = found.rows, found.labels, count, countries
        codes, texts = pd.factorize(found.texts)
        folded, names = pd.factorize(np.array([text.lower() for text in texts], object))
        self._columns, kinds = found.columns, folded[codes]
        self._names = pd.factorize(kinds + len(names) * found.columns)[0]
        self._times = np.bincount(self._names)[self._names]
        if is_list_of_countries(countries):  # "OECD total" is then a group like the others
            is_group = np.array(list(map(is_region, names)))[kinds] & (labels != Label.WORLD)
            labels = np.where(is_group, Label.REGION, labels)
        # "Cholesterol total", over and over, is the name of a measure.
        is_measure = (self._times > 1) & (labels == Label.ENDS_IN_TOTAL)
        self.labels = np.where(is_measure, Label.NAMES_TOTAL, labels)
        every, self._at = sums.marks, np.searchsorted(sums.marks.rows, self.rows)
        self._marks = marks = Marks(*(array[..., self._at] for array in every))
        # Amid labelled rows there is nothing to compare with, so those of the same name stand in.
        self._excess = np.where(
            np.isfinite(marks.excess), marks.excess, self._by_name(marks.excess)
        )
        known = np.union1d(marks.places, every.places[every.traits & ASIDE > 0])
        self._closes = count - marks.places == len(known) - np.searchsorted(known, marks.places)
        self._at_gap, self._has_gaps = marks.traits & (OPENS | CLOSES) > 0, sums.has_gaps
        self._at_edge = self._closes | self._at_gap | (marks.places == 0)

    def _by_name(self, figures: np.ndarray) -> np.ndarray:
        """For each row, the mean of the known figures of all rows with its name."""
        is_known = np.isfinite(figures)
        totals = np.bincount(self._names, np.where(is_known, figures, 0))
        return np.asarray(totals / np.maximum(np.bincount(self._names, is_known), 1))[self._names]

    def evidence(
        self, chains: Chains, means: np.ndarray, lacking: float, is_described: bool
    ) -> Iterator[Evidence]:
        """`lacking` is the weight of lacking cells.

        With `is_described`, a full row has a date or several labels, as a total seldom does.
        """
        labels, lacks, means = self.labels, self._marks.traits & LACKS > 0, means[self._at]
        is_sum = np.isin(self.rows, chains.rows[chains.is_tied])
        of_sum = pd.Series(chains.weights, chains.rows).reindex(self.rows, fill_value=0).to_numpy()
        # Any row may be near the mean, so that counts where the label or the place calls for one.
        is_mean = np.isin(labels, (Label.STATISTIC, Label.NAMES_STATISTIC))
        of_mean = (means + SIGN * is_mean) * (means > 0)
        of_mean *= is_mean | ((self._closes | (self._marks.places == 0)) & (means >= SURE))

        described = is_described & ~lacks
        excess = np.clip(self._excess, np.where(self._at_edge & ~described, 0, -SIGN), DOUBT)
        standing = SIGN * self._at_edge + excess - SIGN * described
        is_bare = np.isin(labels, (Label.TOTAL, Label.STATISTIC)) & (self._times == 1)
        weights = np.where(is_bare, DOUBT, lacking) * lacks
        weights += np.isin(labels, (Label.TOTAL, Label.ENDS_IN_TOTAL)) * (DOUBT + standing)
        weights += (labels == Label.NAMES_TOTAL) * (SIGN / 2 + standing)
        weights += (labels == Label.STATISTIC) * np.where(self._closes & is_bare, SURE, SIGN)
        weights += (labels == Label.WEAK) * SIGN * (self._closes & lacks)
        # The rows of one name are of one kind, as far as the arithmetic does not tell them apart.
        weights = self._by_name(weights)
        is_shown = is_sum | (of_mean > 0) | (lacks & (lacking >= DOUBT))
        for label in np.unique(labels):
            kind = labels == label
            if label in (*_TOTALS, *_STATISTICS):
                weights[kind] = self._by_kind(kind, weights[kind], is_shown[kind])
                weights[kind] += of_mean[kind] * (self._times[kind] == 1) + SIGN * is_sum[kind]
            else:
                weights[kind] = self._by_words(Label(label), kind)
        weights = np.maximum(weights, 0)
        weights[self._in_company(weights + of_sum >= SURE)] += SURE
        for label in np.unique(labels):
            kind, reason = labels == label, _REASONS.get(label, SUMMARY)
            role = Role.NOTE if label in (Label.PAGE, Label.TRAILER) else Role.SUMMARY
            yield Evidence(self.rows[kind], role, weights[kind], reason)

    def _by_kind(self, kind: np.ndarray, weights: np.ndarray, is_shown: np.ndarray) -> np.ndarray:
        """Where most rows with one kind of label bear it out, so do the rest."""
        label, places = self.labels[kind][0], self._marks.places[kind]
        is_repeated = self._times[kind] > 1
        is_shown = is_shown | (is_repeated & self._at_gap[kind] & (label != Label.WEAK))
        if len(weights) > 1 and most(is_shown) and self._count > len(weights):
            return weights + SURE * (is_repeated | (label in _TOTALS)) * (label != Label.WEAK)
        weights = weights - np.log10(len(set(self._names[kind][~is_shown])) or 1)
        if label == Label.TOTAL and is_repeated.any():
            gaps = np.diff(places[is_repeated])
            lengths = np.diff(np.flatnonzero(np.concatenate([[True], gaps > 1, [True]])))
            if np.ptp(lengths) and not most(lengths >= FEWEST_ROWS):
                weights[is_repeated] = 0  # scattered as a category is, such as a kind of surgery
            elif (gaps == gaps[0]).all() and gaps[0] >= FEWEST_ROWS:
                weights[is_repeated] = SURE
            else:
                weights[is_repeated] = np.maximum(weights[is_repeated], DOUBT)
        return weights

    def _by_words(self, label: Label, kind: np.ndarray) -> np.ndarray | float:
        count, others = int(kind.sum()), self._count - int(kind.sum())
        if label in (Label.DERIVED, Label.PART):
            # Under a single whole, the parts are the table.
            return SURE * (others >= (count if label == Label.DERIVED else 2))
        if label == Label.TRAILER:
            # It counts the records, perhaps with the header and itself.
            counts = np.abs(self._marks.values[:, kind] - self._marks.places[kind] - 1) <= 1
            return SURE * (counts.any(axis=0) & self._closes[kind])
        if label == Label.PAGE:
            # Page is a surname too, so the row must differ from an observation in some other way.
            pages = self._marks.values[:, kind].max(axis=0) == np.arange(count) + 1
            is_apart = self._marks.traits[kind] & (OPENS | LACKS) > 0
            signs = count + self._marks.is_extreme[kind] + SURE * self._closes[kind][-1]
            return np.asarray(np.where(is_apart, SURE, pages.all() * SIGN * signs))
        if is_list_of_countries(self._countries):
            groups = np.isin(self.labels, (Label.REGION, Label.WORLD))
            if np.median(self._times[groups]) > 2 * np.median(list(self._countries.values())):
                return SIGN  # "Europe" is then an origin like any other
            # Beside a few countries, "Africa" stands for those not shown. One union may act as one.
            is_sure = (
                len(set(self._names[groups])) > 1 and groups.sum() < SUMMARY_SHARE * self._count
            )
            return SURE if is_sure or label == Label.WORLD else DOUBT
        if label == Label.REGION or self._count < SHORTEST_LIST * count:
            return 0
        standing = SIGN * self._at_edge[kind] * (1 + self._has_gaps)
        return np.asarray(SIGN + standing + np.clip(self._excess[kind], 0, DOUBT))

    def _in_company(self, is_sure: np.ndarray) -> np.ndarray:
        """Labels that stand together with a statistic, or after a total at the end."""
        labels = self.labels
        block = np.cumsum(
            (np.diff(self._marks.places, prepend=-2) > 1) | (np.diff(self._columns, prepend=0) != 0)
        )
        is_statistic = np.isin(labels, _STATISTICS)
        is_single = self._times == 1
        bare = is_single & (
            (labels == Label.STATISTIC)
            | (self._marks.is_extreme & self._at_edge & (labels == Label.WEAK))
        )
        has_statistic = np.bincount(block, (is_sure & is_statistic) + bare / 2)[block] >= 1
        # A name that mostly stands elsewhere is a category, as N among S.
        has_statistic &= self._by_name(has_statistic * 1.0) > 1 - SUMMARY_SHARE
        follows_total = self._closes & (np.cumsum(is_sure & self._closes) > 0) & is_single
        return np.asarray(
            (has_statistic | follows_total) & is_statistic & (len(labels) < self._count)
        )
