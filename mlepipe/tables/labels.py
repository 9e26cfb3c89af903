"""What the words of a row say about it: an observation, a total, a statistic."""

import re
from enum import IntEnum

import numpy as np
import pandas as pd

from mlepipe.tables.grid import Grid, shapes_of
from mlepipe.tables.header import value_columns
from mlepipe.tables.places import WORLD, groups_of_countries
from mlepipe.tables.spelling import NUMBER, TEXT


class Label(IntEnum):
    """What the words of a row suggest, from the weakest hint to the strongest."""

    NONE = 0
    MAYBE = 1  # Max, All, Target
    NAMES_TOTAL = 2  # Total Recall, North total
    STATISTIC = 3  # Mean, Std dev
    DERIVED = 4  # Percent change, Closing balance
    TOTAL = 5


_TOTAL = (
    r"(?:grand |sub[- ]?)?tota(?:ls?|le|li|al|ux|lt|is)|sous-total|total g[eé]n[eé]ral|sum|suma"
    r"|(?:gesamt|zwischen|end)?summe|gesamt(?:ergebnis)?|insgesamt|somme|somma|soma|summa|razem"
    r"|ogółem|celkem|összesen|yhteensä|i alt|toplam|jumlah"
    r"|итого|всего|[合总總小][计計]|総計|[합소]계"
)
_STATISTIC = (
    r"mean|average|avg|median|(?:st|std|standard)[. ]*(?:dev(?:iation)?|err(?:or)?)(?:\.[sp])?"
    r"|skewness|kurtosis|percentile|quartile"
    r"|variance|minimum|maximum|mittelwert|durchschnitt|moyenne|promedio|média|gemiddelde|平均"
)
_MAYBE = (
    r"min|max|n|count|s\.?[de]|std|sem|cv|var|mode|range|media|iqr|change|difference|balance|net"
    r"|combined|overall|all|highest|lowest|ave|rsd|x̄|σ"
)
_PERIOD_TOTAL = (
    r"(?:year|quarter|month)[- ]to[- ]date|[yqm]td|(?:latest|trailing) \w+ (?:week|month|quarter)s"
)
# Rows that frame the data: the top of a mark sheet, the ends of a ledger.
_FRAME = (
    r"points possible|max(?:imum|\.)? (?:marks|points)"
    r"|(?:balance )?(?:brought|carried) forward|(?:opening|closing) balance"
)
_PATTERNS = {
    Label.TOTAL: re.compile(rf"^(?:{_TOTAL})(?: ?\(.*\))?$"),
    Label.DERIVED: re.compile(
        r"(?:percent(?:age)?|%) (?:change|of total)|confidence interval|margin of error|\brse\b"
        rf"|^(?:{_FRAME})$"
    ),
    Label.STATISTIC: re.compile(rf"^(?:\w+ )?(?:{_STATISTIC})\b.{{0,20}}$"),
    Label.NAMES_TOTAL: re.compile(rf"\b(?:{_TOTAL}|{_PERIOD_TOTAL})\b"),
    Label.MAYBE: re.compile(rf"^(?:{_MAYBE}|{WORLD})$|^(?:overall|all) |\btarget$"),
}
# A quick test that nearly all text fails: every pattern above needs one of these.
_HINT = re.compile(
    rf"\b(?:{_TOTAL}|{_PERIOD_TOTAL}|{_STATISTIC}|change|confidence|margin|rse|target)"
    rf"|^\W*(?:{_MAYBE}|{WORLD}|{_FRAME})(?![a-z])"
)
_BARE_STATISTIC = re.compile(rf"(?:overall |grand |weighted )?(?:{_STATISTIC})s?(?: ?\(.*\))?")
_SUMMARY_HEADING = re.compile(r"summary(?: \w+)?|(?:descriptive )?stat(?:istic)?s")
_DECORATION = re.compile(r"(?:(?<=[a-z)])\d\d?(?:, ?\d\d?)*)?[ .:=*_†#-]*$|^[ .:=*_-]+")
_LABEL_COLUMNS = 4


def bare_words(text: str) -> str:
    """In lower case, without dot leaders, colons and footnote numbers."""
    return _DECORATION.sub("", " ".join(text.lower().split()))


def read_label(text: str) -> Label:
    if not _HINT.search(text[:60].lower()):
        return Label.NONE
    text = bare_words(text)
    found = (label for label, pattern in _PATTERNS.items() if pattern.search(text))
    return next(found, Label.NONE) if len(text) <= 60 else Label.NONE


def is_bare_statistic(text: str) -> bool:
    """Whether the text is a statistic's name and no more: "Mean", but not "Mean Girls"."""
    return bool(_BARE_STATISTIC.fullmatch(bare_words(text)))


def is_world(text: str) -> bool:
    return bool(re.fullmatch(WORLD, bare_words(text)))


def heads_summaries(text: str) -> bool:
    """Whether a heading announces rows that are computed from the data."""
    is_named = bool(_SUMMARY_HEADING.fullmatch(bare_words(text)))
    return is_named or is_bare_statistic(text) or read_label(text) == Label.DERIVED


def label_columns(kinds: np.ndarray) -> np.ndarray:
    """The columns where a row's label may stand: the first with text, not right of all numbers."""
    numbers = (kinds == NUMBER).sum(axis=0) * value_columns(kinds)
    worded = np.flatnonzero((kinds == TEXT).any(axis=0))
    if not numbers.any():
        return worded[:0]
    # A "Mean" with its own number, to the right of the data, says nothing of the row it is on.
    last = np.flatnonzero(numbers > 0.6 * numbers.max())[-1]
    left = worded[worded < last]
    if len(left) or numbers[last + 1 :].any():
        return left[:_LABEL_COLUMNS]
    return worded[worded == last + 1]


def row_labels(grid: Grid, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, dict[int, bool]]:
    """The strongest Label of each row, the column where it stands, and the groups of countries.

    The last maps each such row to whether it surely is a summary.
    """
    groups: dict[int, bool] = {}
    labels, places = np.zeros(len(rows), int), np.zeros(len(rows), int)
    kinds = grid.kinds[rows]
    for column in label_columns(kinds):
        worded = np.flatnonzero(kinds[:, column] == TEXT)
        codes, texts = pd.factorize(grid.cells[rows[worded], column])
        # "Total" all the way down a column names a breakdown that the table does not make.
        if len(texts) == 1 and len(worded) > max(3, 0.9 * len(rows)):
            continue
        if not groups:
            named = groups_of_countries(texts, codes)
            groups = {int(worded[place]): is_sure for place, is_sure in named.items()}
        alike, shapes = shapes_of(np.array(list(map(str, texts)), object))
        of_texts = np.array(list(map(read_label, shapes)), int)[alike]
        # A weak label on two rows running is a category, such as the N of Y and N.
        running = codes[1:][(np.diff(codes) == 0) & (np.diff(worded) == 1)]
        of_texts[running[of_texts[running] == Label.MAYBE]] = Label.NONE
        found = of_texts[codes]
        stronger = found > labels[worded]
        labels[worded[stronger]], places[worded[stronger]] = found[stronger], column
    return labels, places, groups
