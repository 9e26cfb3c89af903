"""What the words of a cell say about its row. The words themselves stand in `words.toml`."""

import re
import tomllib
import unicodedata
from enum import IntEnum
from functools import lru_cache
from importlib.resources import files

from mlepipe.tables.thresholds import LONGEST_LABEL

_WORD = re.compile(r"(?:[^\W\d_]|\u0304)+|%|(?<![^\W_])\d+")  # without the footnote of "Total1"
_REMARK = re.compile(r"(?<=\S) ?\(.*\)\W*$|: .*")
_NUMBERED = re.compile(r"[ -9]?[0-9](?:.*[0-9])?")  # as numbers, dates and most keys are
_LISTS = tomllib.loads((files(__package__) / "words.toml").read_text("utf-8"))
NAME_PHRASES: dict[str, list[str]] = _LISTS.pop("names")
PHRASES: dict[str, list[str]] = _LISTS
VOCABULARY = {
    name: frozenset(tuple(_WORD.findall(phrase.lower())) for phrase in phrases)
    for name, phrases in PHRASES.items()
}
SPECIFICATION = (
    *("nominal", "upper_limit", "lower_limit", "tolerance", "upper_tolerance", "lower_tolerance"),
    "control_limit",
)
_LABELS = (
    *("total", "period_total", "statistic", "weak", "weak_start", "weak_end", "derived", "frame"),
    *("part", "page", "trailer", "uncertainty", "world", "country", "region"),
)
# Every label holds one of these, so that most text needs no closer look.
CUES = frozenset(max(phrase, key=len) for name in _LABELS for phrase in VOCABULARY[name])
_REGION_WORDS = {word for (word,) in VOCABULARY["region_qualifier"]}.union(*VOCABULARY["region"])


class Label(IntEnum):
    """Of several on one row, the last in this order counts."""

    NONE = 0
    COUNTRY = 1
    WEAK = 2  # Max, All, Target
    PAGE = 3
    TRAILER = 4
    NAMES_STATISTIC = 5  # Mean Girls, 95th percentile
    NAMES_TOTAL = 6  # Total Recall, Total sales
    REGION = 7  # South Asia, Low income
    WORLD = 8
    PART = 9  # of which: diesel
    STATISTIC = 10  # Mean, Std dev
    ENDS_IN_TOTAL = 11  # North total
    DERIVED = 12  # Percent change, Closing balance
    TOTAL = 13


def words_of(text: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(unicodedata.normalize("NFKC", text).lower()))


def is_word(text: str, name: str) -> bool:
    """Whether the text is one of the phrases under `name`, and no more."""
    return words_of(text) in VOCABULARY[name]


def starts_with(text: str, name: str) -> bool:
    words = words_of(text)
    return any(words[: len(phrase)] == phrase for phrase in VOCABULARY[name])


def _holds(words: tuple[str, ...], name: str) -> bool:
    spans = (words[start:stop] for stop in range(len(words) + 1) for start in range(stop))
    return not VOCABULARY[name].isdisjoint(spans)


def is_region(text: str) -> bool:
    words = words_of(_REMARK.sub("", text))
    is_named = _holds(words, "region") and words not in VOCABULARY["not_region"]
    return is_named and all(word in _REGION_WORDS or word.isdigit() for word in words)


@lru_cache(maxsize=1 << 12)
def read_label(text: str) -> Label:
    if len(text.strip(" .…")) > LONGEST_LABEL or _NUMBERED.fullmatch(text):
        return Label.NONE
    if CUES.isdisjoint(words := words_of(text)):
        return Label.NONE
    bare, known = words_of(_REMARK.sub("", text)), VOCABULARY
    statistic = tuple(w for w in bare[bare[:1] in known["statistic_prefix"] :] if not w.isdigit())
    rules = {
        Label.TOTAL: bare in known["total"] and ": " not in text.strip(),
        Label.DERIVED: _holds(words, "derived") or bare in known["frame"],
        Label.PART: starts_with(text, "part"),
        Label.WORLD: bare in known["world"],
        Label.ENDS_IN_TOTAL: words[-1:] in known["total"],
        Label.STATISTIC: statistic in known["statistic"],
        Label.REGION: is_region(text),
        Label.NAMES_TOTAL: _holds(words, "total") or _holds(words, "period_total"),
        Label.NAMES_STATISTIC: _holds(words, "statistic"),
        Label.PAGE: words[:1] in known["page"] and all(w.isdigit() for w in words[1::2]),
        Label.TRAILER: words in known["trailer"],
        Label.WEAK: (words in known["weak"] | known["uncertainty"] and not text[-1].isdigit())
        or words[:1] in known["weak_start"]
        or words[-1:] in known["weak_end"],
        Label.COUNTRY: words in known["country"],
    }
    return next((label for label, holds in rules.items() if holds), Label.NONE)
