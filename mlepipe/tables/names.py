"""What the words of a column's name suggest. They stand under `[names]` in `words.toml`."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Hashable
from functools import cache, lru_cache
from typing import NamedTuple

from mlepipe.tables.words import NAME_PHRASES

_HUMP = re.compile(
    r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})(?!(?<=\bN)D)|(?<=\bND)(?=[a-z])"
)
_WORD = re.compile(r"[^\W\d_]+|\d+|[#%<]")
REMARK = re.compile(r"(?<=\S) ?[(\[].*")
_LONGEST_PHRASE = 3
_MOST_WORDS = 40
_OF_STEMS = frozenset(["life", "event", "duration", "number", "loss", "start", "stop", "moment"])


class Name(NamedTuple):
    """`lists` has, for each word, the lists that hold it, or a phrase that it is part of."""

    words: tuple[str, ...]
    lists: tuple[frozenset[str], ...]
    remark: frozenset[str]  # the lists of what follows in brackets, such as a unit
    every: frozenset[str]  # of the words

    def has(self, *lists: str) -> bool:
        return not self.every.isdisjoint(lists)

    def without(self, *lists: str) -> tuple[str, ...]:
        """The words that are neither in these lists nor fillers."""
        known = {"filler", *lists}
        return tuple(w for w, own in zip(self.words, self.lists, strict=True) if not own & known)

    def is_only(self, *lists: str) -> bool:
        return self.has(*lists) and not self.without(*lists)


def _plain_words(text: str) -> list[str]:
    letters = unicodedata.normalize("NFKD", text.casefold())
    return _WORD.findall("".join(c for c in letters if not unicodedata.combining(c)))[:_MOST_WORDS]


@cache
def _index() -> tuple[dict[tuple[str, ...], set[str]], tuple[str, ...]]:
    """The lists that hold each phrase, and the endings of compounds, the longest first."""
    lists, endings = defaultdict(set), set()
    for name, phrases in NAME_PHRASES.items():
        for phrase in phrases:
            lists[words := tuple(_plain_words(phrase))].add(name)
            if phrase.startswith("*"):
                endings.add(words[0])
    return dict(lists), tuple(sorted(endings, key=len, reverse=True))


def _read(text: str) -> tuple[tuple[str, ...], tuple[frozenset[str], ...]]:
    known, endings = _index()
    words: list[str] = []
    stems = []  # of compounds, which are not looked up: "rltime" has no reporting limit
    for word in _plain_words(_HUMP.sub(" ", text)):
        if (word,) in known or word.startswith("census"):
            words.append(word)
        elif word.endswith(endings):
            ending = next(filter(word.endswith, endings))
            stems.append(len(words))
            words += [word.removesuffix(ending), ending]
        elif word.startswith("cens") and not word.startswith("censor"):
            words += ["cens", word.removeprefix("cens")]
        else:
            words.append(word)
    lists = [frozenset[str]()] * len(words)
    for start in range(len(words)):
        for stop in range(start + 1, min(start + _LONGEST_PHRASE, len(words)) + 1):
            if found := known.get(tuple(words[start:stop])):
                lists[start:stop] = [each | found for each in lists[start:stop]]
    for place in stems:
        lists[place] &= _OF_STEMS
    return tuple(words), tuple(lists)


@lru_cache(maxsize=1 << 14)
def read_name(name: Hashable) -> Name:
    text = str(name)
    remark = match[0] if (match := REMARK.search(text)) else ""
    words, lists = _read(text.replace(remark, ""))
    none = frozenset[str]()
    return Name(words, lists, none.union(*_read(remark)[1]), none.union(*lists))
