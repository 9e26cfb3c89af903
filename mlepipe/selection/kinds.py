"""What kind of column this is. docs/choosing.md lists the rules."""

import re
from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mlepipe.arrays import Floats, Mask
from mlepipe.distributions.support import REALS
from mlepipe.errors import RangesFound
from mlepipe.estimation.nodes import sketched, without_loss
from mlepipe.estimation.observations import Observations
from mlepipe.estimation.tally import Tally
from mlepipe.selection.names import Hints, hints
from mlepipe.selection.strays import without_strays
from mlepipe.selection.zeros import with_zeros_told_apart
from mlepipe.sources.base import Kind, Request
from mlepipe.sources.columns import flag_of
from mlepipe.sources.sample import Sample
from mlepipe.statistics.bins import Bins
from mlepipe.statistics.block import Block
from mlepipe.statistics.extent import EXTENT, ExtentSummary
from mlepipe.statistics.levels import LEVELS, LevelCounts
from mlepipe.statistics.moments import MOMENTS
from mlepipe.statistics.sums import RowTerms, SumsAt
from mlepipe.tables.spelling import CODE, DATE, NUMBER, read_text

LEAST_VALUES = 3
MOST_LABELS = 20
HIGHEST_RATING, _LIKERT = 12, 7
HIGHEST_MEDIAN_COUNT = 100
_MONTH = re.compile(r"\d{4}-\d\d")


class ColumnKind(NamedTuple):
    """`kind` is empty for a column to skip, and `why` is then the reason."""

    kind: str
    why: str


EMPTY = ColumnKind("", "empty: it holds no values")
FEW = ColumnKind("", f"fewer than {LEAST_VALUES} values")
CONSTANT = ColumnKind("", "constant: all its values are equal")
DATES = ColumnKind("", "dates or times")
KEYS = ColumnKind("", "identifiers, going by its name")
POSTCODES = ColumnKind("", "identifiers: postcodes, going by its name")
TWO_VALUES = ColumnKind("two", "it holds two different values")
POSITIVE = ColumnKind("positive", "all values are above 0")

TREATED_AS = {
    "two": "two outcomes",
    "labels": "categories",
    "counts": "counts",
    "positive": "positive measurements",
    "unit": "proportions",
    "zeros": "positive amounts and exact zeros",
    "unit with zeros": "proportions and exact zeros",
    "signed": "measurements",
}
LABEL_KINDS = ("two", "labels")
NUMBER_KINDS = tuple(kind for kind in TREATED_AS if kind not in LABEL_KINDS)


class Diagnosis(NamedTuple):
    """Each group has one of the `findings`."""

    findings: list[ColumnKind]
    which: np.ndarray
    n: np.ndarray
    missing: np.ndarray

    def of(self, group: int) -> ColumnKind:
        return self.findings[self.which[group]]

    def has_kind(self, *kinds: str) -> np.ndarray:
        return np.array([finding.kind in kinds for finding in self.findings])[self.which]


def first_pass(sample: Sample) -> list[Request]:
    if sample.kind in (Kind.NUMBERS, Kind.FLAGS):
        return [(sample.binding, EXTENT), (sample.binding, MOMENTS)]
    if sample.kind is Kind.OTHER:
        return []
    return [(sample.binding, LEVELS if sample.kind is Kind.LABELS else EXTENT)]


def examine(sample: Sample, as_is: bool = False) -> tuple[Sample, Diagnosis]:
    """The sample as it is to be read, and what it is. Cells such as "<0.5" make a measurement of
    it if some are plain numbers. Classes alone, such as age bands, stay categories. Missing-value
    codes are left out, unless it is to be taken `as_is`."""

    def read(sample: Sample) -> tuple[Sample, Diagnosis]:
        sample = sketched(sample)
        sample.request(first_pass(sample), more=True)
        sample = with_zeros_told_apart(sample if as_is else without_strays(sample))
        return sample, diagnose(sample, [sample.name])

    ranged = sample.rebound(ranges=True)
    if sample.source.holds_ranges(sample.binding.x):
        ranged, diagnosis = read(ranged)
        has_numbers = censored_rows(ranged, diagnosis)[0] < diagnosis.n[0]
        if not has_numbers and sample.binding.is_complete and sample.kind is Kind.LABELS:
            labels = read(sample)
            return labels if labels[1].of(0).kind in LABEL_KINDS else (ranged, diagnosis)
        return ranged, diagnosis
    try:
        return read(sample)
    except RangesFound as found:
        if found.column != sample.binding.x:
            raise
        return read(ranged)


def censored_rows(sample: Sample, diagnosis: Diagnosis) -> Floats:
    if not sample.binding.is_censored:
        return 0 * diagnosis.n
    return sample[Tally(Observations(sample.binding, REALS))].censored


def diagnose(sample: Sample, names: Sequence[Hashable]) -> Diagnosis:
    """For whole columns: the sample's own, or several stacked as its groups, with their `names`."""
    sample.request(first_pass(sample), more=True)
    if sample.kind is Kind.LABELS:
        levels = sample[LEVELS]
        return _first([(True, _text(levels, hints(names[0])))], levels)
    if sample.kind is Kind.DATES:
        return _first([(True, DATES)], sample[EXTENT])
    if sample.kind is Kind.OTHER:
        none = np.zeros(1, int)
        return Diagnosis([ColumnKind("", sample.kind.value)], none, none, none)
    named = Hints(*np.array([hints(name) for name in names]).T)
    numbers = _Numbers(sample)
    return _first(
        [*numbers.too_plain(), *numbers.labels(named), *numbers.amounts()], numbers.extent
    )


def diagnose_groups(sample: Sample, column: ColumnKind) -> Diagnosis:
    """For the groups of a column. Whether it holds labels or keys is decided for all of them."""
    sample.request(first_pass(sample), more=True)
    counted = sample[LEVELS if sample.kind is Kind.LABELS else EXTENT]
    if column.kind in LABEL_KINDS:
        return _first([(counted.n == 0, EMPTY), (True, column)], counted)
    numbers = _Numbers(sample)
    return _first([*numbers.too_plain(), *numbers.amounts()], counted)


Rules = list[tuple[Mask | bool, ColumnKind]]


def _first(rules: Rules, counted: LevelCounts | ExtentSummary) -> Diagnosis:
    """The first rule that holds for each group. The last must always hold."""
    holds = np.empty((len(rules), len(counted.n)), bool)
    for row, (condition, _) in enumerate(rules):
        holds[row] = condition
    return Diagnosis([f for _, f in rules], holds.argmax(axis=0), counted.n, counted.missing)


def _text(levels: LevelCounts, named: Hints) -> ColumnKind:
    n, labels = levels.n[0], list(levels.counts or ())
    if n < LEAST_VALUES:
        return FEW if n else EMPTY
    if named.key or named.postcode:
        return POSTCODES if named.postcode else KEYS
    texts = [str(label).strip() for label in labels]
    if texts and all(read_text(text)[0] == DATE or _MONTH.fullmatch(text) for text in texts):
        return DATES
    flags = {flag_of(label) for label in labels}
    if len(labels) == 1 or flags in ({True}, {False}):
        return CONSTANT
    if len(labels) == 2 or flags == {True, False}:
        return TWO_VALUES
    numbers = sum(kind == NUMBER and not typed & CODE for kind, _, typed in map(read_text, texts))
    if numbers > max(HIGHEST_RATING, len(labels) / 2):
        return ColumnKind(
            "", "numbers stored as text, or mixed with text (in pandas, see pd.to_numeric)"
        )
    if levels.counts is None or len(labels) > MOST_LABELS:
        return ColumnKind("", f"free text or identifiers: more than {MOST_LABELS} different labels")
    if are_nearly_all_different(len(labels), n):
        return ColumnKind("", "free text or identifiers: nearly every value is different")
    return ColumnKind("labels", f"{len(labels)} different labels")


def are_nearly_all_different(labels: int, rows: float) -> bool:
    return labels > max(5, 0.8 * rows)


def _whole_terms(block: Block, low: Floats, high: Floats) -> list[np.ndarray]:
    return [(block.x > low) & (block.x < high), block.x <= HIGHEST_MEDIAN_COUNT]


def _calendar_terms(block: Block, _: Floats) -> list[np.ndarray]:
    month, day = np.divmod(block.x % 10_000, 100)
    return [(month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)]


def _zero_terms(observations: Observations, block: Block, _: Floats) -> list[np.ndarray]:
    lower, upper = observations.seen(block)
    return [(lower == 0) & (upper == 0), (lower < upper) & (upper <= 0)]


class _Numbers:
    def __init__(self, sample: Sample) -> None:
        self.sample, self.extent, self.moments = sample, sample[EXTENT], sample[MOMENTS]
        low, high, mean = self.extent.low, self.extent.high, self.moments.mean
        self.whole = (self.extent.fractional == 0) & np.isfinite(mean)
        # Only two values reach the largest variance that a mean and two ends allow.
        extreme = self.moments.sd > 0.999 * np.sqrt(high - mean) * np.sqrt(mean - low)
        asked = extreme | (
            self.whole & (low <= HIGHEST_MEDIAN_COUNT) & (high > HIGHEST_MEDIAN_COUNT)
        )
        between, small = self._sums(_whole_terms, asked, low, high) if asked.any() else (1, 0)
        self.two_valued = extreme & (between == 0)
        self.small_median = (high <= HIGHEST_MEDIAN_COUNT) | (2 * small >= self.extent.n)
        self.dispersion = self.moments.sd**2 / mean * self.extent.n / (self.extent.n - 1)

    def _sums(self, terms: RowTerms, asked: np.ndarray, *values: np.ndarray) -> np.ndarray:
        return self.sample[SumsAt(terms, np.where(asked, values, np.nan), counts=True)]

    def too_plain(self) -> Rules:
        n = self.extent.n
        constant = (self.extent.low == self.extent.high) & (self.moments.sd == 0)
        return [(n == 0, EMPTY), (n < LEAST_VALUES, FEW), (constant, CONSTANT)]

    def labels(self, named: Any) -> Rules:
        """Numbers that name things instead of measuring them."""
        n, low, high, whole = self.extent.n, self.extent.low, self.extent.high, self.whole
        if not self.sample.binding.is_complete or self.sample.unit:
            return []
        unnamed_years = (low >= 1850) & (high <= 2060) & ~named.measure
        years = whole & (unnamed_years | named.year & (low >= 1000) & (high <= 2200))
        calendar = whole & (low >= 1900_01_01) & (high <= 2100_12_31)
        if calendar.any():
            at = np.where(calendar, [low], np.nan)
            calendar &= without_loss(self.sample)[SumsAt(_calendar_terms, at)][0] == n
        span = high - low + 1
        dense = whole & (span >= n) & (span <= np.where(n < 20, 1, 3) * n)
        dense &= ((n >= 10) | ((n >= 4) & (low == 1)) | (low >= 1000)) & ~named.measure
        ratings = whole & (low >= 1) & (high <= HIGHEST_RATING) & (n >= high) & ~named.counts
        # A scale is used up to its end. Counts thin out, and few of them may well lack a 0.
        mean = self.moments.mean
        may_count = (
            (high > _LIKERT) & (high - mean > 1.8 * self.moments.sd) & (n * np.exp(-mean) < 4)
        )
        long_keys = whole & (low >= 1e9) & (high < 2 * low) & (n >= 10) & (span > 1000)
        long_keys &= (self.moments.sd > span / 4.5) & ~named.measure
        return [
            (whole & named.postcode & (high >= 100), POSTCODES),
            (whole & named.key, KEYS),
            (years, ColumnKind("", "years")),
            (calendar, ColumnKind("", "dates written as numbers")),
            (self.two_valued, TWO_VALUES),
            (
                self._all_different(dense),
                ColumnKind("", "identifiers: row numbers or serial numbers"),
            ),
            (
                ratings & (((low == 1) & ~may_count) | (self.dispersion < 0.5) | named.code),
                ColumnKind(
                    "labels", f"codes or ratings: whole numbers from 1 to at most {HIGHEST_RATING}"
                ),
            ),
            (whole & named.code, KEYS),
            (long_keys, ColumnKind("", "identifiers or timestamps: long numbers, evenly spread")),
        ]

    def _all_different(self, asked: np.ndarray) -> np.ndarray:
        """Exact for up to 4,096 possible values; beyond, no stretch may be overfull."""
        if not asked.any():
            return asked
        low, high = np.where(asked, self.extent.low, np.nan), self.extent.high
        size = int(min((high - low + 1)[asked].max(), 4096))
        cells = without_loss(self.sample)[Bins(low[:, None], high[:, None], size)]
        crowded = (cells.weight > 0) & (cells.weight > cells.high - cells.low + 1)
        span = high - low + 1
        even = abs(self.moments.sd * np.sqrt(12) / span - 1) < 0.25
        return asked & even & ~crowded.any(axis=(1, 2))

    def amounts(self) -> Rules:
        n, low, high = self.extent.n, self.extent.low, self.extent.high
        # Below this, a Poisson sample's variance over its mean falls about once in a hundred.
        too_narrow = np.minimum(0.6, np.exp(-3.6 / np.sqrt(n - 1)))
        narrow = (low > 0) & (self.moments.mean >= 8) & (self.dispersion < too_narrow)
        counts = self.whole & (low >= 0) & self.small_median & ~narrow
        binding, zeros = self.sample.binding, low == 0
        is_signed = low < 0
        if binding.is_censored:
            terms = partial(_zero_terms, Observations(binding, REALS))
            exact, at_most = self._sums(terms, zeros, low) > 0
            # Whole lifetimes are common, and so are whole limits, but neither is ever exactly 0.
            counts &= (exact | hints(self.sample.name).counts) & (binding.event is None)
            zeros, is_signed = zeros & exact & ~at_most, is_signed | at_most
        positive = ~zeros & ~is_signed
        why = f"whole numbers, 0 or more, with a median of at most {HIGHEST_MEDIAN_COUNT}"
        return [
            (counts & (not self.sample.unit), ColumnKind("counts", why)),
            (positive & (high < 1), ColumnKind("unit", "all values lie between 0 and 1")),
            (positive, POSITIVE),
            (zeros & (high < 1), ColumnKind("unit with zeros", "all values are 0, or below 1")),
            (zeros, ColumnKind("zeros", "all values are 0 or more, and some exactly 0")),
            (True, ColumnKind("signed", "some values are negative")),
        ]
