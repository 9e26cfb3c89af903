"""What a column says of its rows if it is a flag, going by its labels and its name."""

import re
from collections import Counter
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from mlepipe.selection.roles.excerpt import ColumnExcerpt, are_slips
from mlepipe.selection.roles.pairing import FLAG_WORDS, is_detect_flag, is_lettered
from mlepipe.sources.base import Kind
from mlepipe.sources.flags import flag_word
from mlepipe.tables.words import PHRASES

_LISTS = (
    *("event", "censored", "nondetect", "detect"),
    *("either_side", "over_range", "under_range", "other_qualifier"),
    *("running_label", "failed_label", "left_label"),
)
_LEGEND = re.compile(r"(\w+) ?[=:] ?([^\W\d_][^,;/()\[\]=\d]*)")  # Status (1 = failed, 0 = running)
_LAB_CODE = re.compile(r"[a-z]?u[a-z*]?|<.*")  # UJ, BU, <0.5
_TICKS = frozenset("x✓✔√")
_PLAINLY_RUNNING = {"suspended", "still running", "runout"}
_MOST_CODES = 4
_ODD_SHARE = 0.2  # of the rows
_TRUE, _FALSE, _BLANK = frozenset("1"), frozenset("0"), frozenset([""])


class Side(Enum):
    BELOW = auto()
    ABOVE = auto()
    EITHER = auto()  # the rows are censored, but the flag does not say on which side


class FlagMeaning(NamedTuple):
    side: Side
    censored: frozenset[str]  # the keys of its labels; empty if it is open which they are
    is_plain: bool  # it can hardly be anything but a flag of censoring
    is_sure: bool = True  # that `censored` are those, and not the others
    above: frozenset[str] = frozenset()  # a qualifier may have ">" beside "<"
    below: frozenset[str] = frozenset()  # and a status "left" beside "right"
    odd: frozenset[str] = frozenset()  # rare labels that mean neither: slips, codes for "unknown"


@cache
def _lists_by_word() -> dict[str, frozenset[str]]:
    found: dict[str, frozenset[str]] = {}
    for name in _LISTS:
        for word in map(flag_word, PHRASES[name]):
            found[word] = found.get(word, frozenset()) | {name}
    return found


def _lists_of(label: str) -> frozenset[str]:
    return _lists_by_word().get(flag_word(label), frozenset())


def meaning_of(flag: ColumnExcerpt) -> FlagMeaning | None:
    name = flag.name
    is_named = name.has(*FLAG_WORDS) or is_lettered(name) or is_detect_flag(flag.title)
    if not is_named and not (flag.kind is Kind.LABELS and any(map(_lists_of, flag.some_keys))):
        return None
    if not (keys := frozenset(flag.labels) - _BLANK):
        return None
    if (found := _of_keys(flag, keys)) or len(keys) < 3 or (flag.is_numeric and "2" in keys):
        return found  # 0, 1 and 2 may be counts
    usual = frozenset(key for key, _ in Counter(flag.keys[flag.keys != ""]).most_common(2))
    if usual and are_slips(flag.rows_with(keys - usual), _ODD_SHARE):
        found = _of_keys(flag, usual)
    return found._replace(odd=keys - usual) if found and found.censored else None


def _of_keys(flag: ColumnExcerpt, keys: frozenset[str]) -> FlagMeaning | None:
    name = flag.name
    legend = {key.casefold(): text for key, text in _LEGEND.findall(str(flag.title))}
    lists = {key: _lists_of(legend.get(key, key)) for key in keys}
    if len(keys) == 2 and len(explained := [key for key in keys if key in legend]) == 1:
        (other,), said = keys - {explained[0]}, lists[explained[0]]
        lists[other] = frozenset(
            ["censored"] * ("event" in said) + ["event"] * ("censored" in said)
        )
    if any(lists.values()) and (
        found := _of_sides(flag, lists) or _of_qualifier(flag, lists) or _of_words(flag, lists)
    ):
        return found
    if keys <= _TRUE | _FALSE or (len(keys) == 1 and keys <= _TICKS and "" in flag.labels):
        return _of_truth(flag, keys - _FALSE, keys & _FALSE or _BLANK)
    is_coded = flag.holds_counts and len(keys) <= _MOST_CODES and flag.numbers.max() <= _MOST_CODES
    if len(keys) > 1 and name.has("censored", "censoring") and (is_coded or len(keys) == 2):
        return FlagMeaning(Side.EITHER, frozenset(), True, False)
    if (len(keys) == 2 and flag.kind is Kind.LABELS) or (is_coded and len(keys) > 1):
        # Under the name "events", 0, 1 and 2 are counts.
        is_status = name.has("status") or name.words == ("event",)
        return FlagMeaning(Side.EITHER, frozenset(), False, False) if is_status else None
    return None


def _with(lists: dict[str, frozenset[str]], *names: str) -> frozenset[str]:
    return frozenset(key for key, own in lists.items() if not own.isdisjoint(names))


def _of_sides(flag: ColumnExcerpt, lists: dict[str, frozenset[str]]) -> FlagMeaning | None:
    """Failed, Right, Left and Interval, as programs for life data have them."""
    left, running = _with(lists, "left_label"), _with(lists, "censored", "running_label")
    failed = _with(lists, "event", "failed_label")
    # Left and Right may be hands.
    is_plain = failed or flag.name.has("event", "status", "censored", "censoring")
    is_plain = is_plain or any("censored" in key for key in left)
    if left and is_plain and left | running | failed == set(lists):
        return FlagMeaning(Side.ABOVE, running or frozenset("s"), True, below=left)
    return None


def _of_qualifier(flag: ColumnExcerpt, lists: dict[str, frozenset[str]]) -> FlagMeaning | None:
    below = _with(lists, "nondetect", "under_range") - _with(lists, "either_side")
    above, known = _with(lists, "over_range"), _with(lists, "detect", "other_qualifier")
    if is_named := flag.name.has("qualifier", "nondetect", "detect", "censored", "censoring"):
        below |= {key for key in lists if _LAB_CODE.fullmatch(key)}
    if not below | above:
        return None
    # U and R may be urban and rural, and ND is a state.
    is_plain = any(key[0] in "<>≤≥" or len(key) > len("below") for key in below | above)
    is_likely = below | above | known == set(lists) and (
        "" in flag.labels or bool(_with(lists, "detect"))
    )
    if is_named or is_likely or (is_plain and 2 * len(below | above | known) >= len(lists)):
        return FlagMeaning(Side.BELOW, below, True, above=above)
    return None


def _of_words(flag: ColumnExcerpt, lists: dict[str, frozenset[str]]) -> FlagMeaning | None:
    failed = _with(lists, "event", "failed_label")
    running = _with(lists, "censored", "running_label")
    name = flag.name
    failed |= _with(lists, "detect") if running <= _with(lists, "either_side") else set()
    others, has_blanks = set(lists) - failed - running, "" in flag.labels
    is_spelled = any(len(key) > 1 for key in running) or "=" in str(flag.title)
    is_named = name.has("status", "event", "running", "censored", "censoring", "cause")
    is_technical = any(key.startswith("censor") for key in running)  # the others are then causes
    if running and (not others or is_technical or (is_spelled and name.has("cause", "event"))):
        if not (failed or others or (has_blanks and (is_spelled or is_named))):
            return None
        says_side = (
            others or running - _with(lists, "either_side") or failed - _with(lists, "detect")
        )
        is_plain = is_named or is_technical or bool(running & _PLAINLY_RUNNING)
        return FlagMeaning(Side.ABOVE if says_side else Side.EITHER, running, is_plain)
    if failed and not others and is_named:
        return FlagMeaning(Side.ABOVE, _BLANK if has_blanks else frozenset("s"), False)
    if (is_spelled and is_named) or running & _PLAINLY_RUNNING:  # the other labels are not known
        return FlagMeaning(Side.ABOVE, running, False, False)
    return None


def _of_truth(
    flag: ColumnExcerpt, true: frozenset[str], false: frozenset[str]
) -> FlagMeaning | None:
    name, true = flag.name, true or _TRUE
    if false == _BLANK and "" not in flag.labels:
        false = _FALSE
    if name.has("nondetect"):
        return FlagMeaning(Side.BELOW, true, True)
    if name.has("detect") or is_detect_flag(flag.title):
        return FlagMeaning(Side.BELOW, false, False)
    if name.has("running", "capped"):
        return FlagMeaning(Side.ABOVE, true, name.has("capped", "censored"))
    if "uncensored" in name.words or (name.has("censored") and "not" in name.words):
        return FlagMeaning(Side.EITHER, false, True)
    if name.has("censored"):
        return FlagMeaning(Side.EITHER, true, True)
    if name.has("censoring") or name.words == ("c",):  # in many textbooks, cens = 1 is the event
        is_sure = flag.kind is not Kind.NUMBERS and not name.has("event", "censoring_letter")
        return FlagMeaning(Side.EITHER, true, name.has("censoring"), is_sure)
    if name.has("event") or is_lettered(name):
        return FlagMeaning(Side.ABOVE, false, name.words == ("event",))
    return FlagMeaning(Side.EITHER, false, False) if name.has("status") else None
