"""What the labels of a column that marks censoring say: failed, alive, nondetect."""

import re
import unicodedata
from collections.abc import Hashable, Sequence
from functools import cache

import numpy as np

from mlepipe.sources.columns import flag_of
from mlepipe.tables.words import PHRASES

_LISTS = {"event": ("censored", "event"), "left_censored": ("detect", "nondetect")}


def flag_word(text: str) -> str:
    return re.sub(r"[\s._-]", "", unicodedata.normalize("NFKC", text).casefold())


@cache
def _meanings(role: str) -> dict[str, bool]:
    lists = zip(_LISTS[role], (False, True), strict=True)
    return {flag_word(phrase): flag for name, flag in lists for phrase in PHRASES[name]}


def role_flags(labels: Sequence[Hashable], role: str) -> np.ndarray:
    """1 or 0 for each label, or -1 if it says neither. The last is for an empty cell."""
    plain, meanings = list(map(flag_of, labels)), _meanings(role)
    if role == "left_censored":  # a laboratory leaves the qualifier of an ordinary result empty
        empty = 0 if set(plain) <= {None} else np.nan
        known = {**meanings, "": empty}
    else:  # beside true or yes, F is more likely false than failed
        empty = np.nan
        known = {**meanings, "f": -1 if True in plain else 1}
    worded = (known.get(flag_word(text) or text.strip(), -1) for text in map(str, labels))
    flags = (word if flag is None else flag for word, flag in zip(worded, plain, strict=True))
    return np.array([*flags, empty], float)
