"""Kernels over the fields of one column. What they leave open is read by `spelling`."""

from fractions import Fraction
from functools import cache

import numpy as np

from mlepipe.statistics.compiling import inner, kernel
from mlepipe.statistics.double_double import exact_sum, multiply
from mlepipe.tables.spelling import (
    COMMA,
    EMPTY,
    EXACT_DIGITS,
    LONE_COMMA,
    LONE_POINT,
    NUMBER,
    POINT,
    TEXT,
)

_ZERO, _NINE, _MINUS, _PLUS, _POINT, _COMMA, _E, _A, _Z = b"09-+.,eaz"
LOWER_CASE = 32
_MOST_DIGITS, _MOST_EXPONENT = 19, 250
_TENS = 10 ** np.arange(9, dtype=np.uint64)
_MEMORY_BITS = 10  # of the place where a short text is remembered
HAS_CUE = 2
# The first bytes in UTF-8 of signs, accents, punctuation and full-width forms.
_MAY_BE_NO_LETTER = np.isin(np.arange(256), (0xC2, 0xCC, 0xE2, 0xE3, 0xEF, 0xF0))
CUE_SLOTS, CUE_FACTOR = 1 << 16, 1021


@cache
def powers_of_ten() -> np.ndarray:
    """As pairs of doubles, with the negative powers counted from the end."""
    exponents = [*range(_MOST_EXPONENT + 1), *range(-_MOST_EXPONENT, 0)]
    exact = [Fraction(10) ** exponent for exponent in exponents]
    return np.array([(float(power), float(power - Fraction(float(power)))) for power in exact])


@inner
def _eight_bytes(text: np.ndarray, at: np.uint64) -> np.uint64:
    """The first is the lowest, and those beyond the end are 0. The text has at least eight."""
    base, word = min(at, np.uint64(text.size - 8)), np.uint64(0)
    for place in range(8):
        word |= np.uint64(text[base + np.uint64(place)]) << np.uint64(8 * place)
    return word >> np.uint64(8) * (at - base)


@inner
def _eight_digits(word: np.uint64, count: np.uint64) -> np.int64:
    """The number in the first `count` of eight bytes, or -1. Neighbours merge to 2, 4, 8 digits."""
    skipped = np.uint64(64) - np.uint64(8) * count
    word = (word ^ np.uint64(0x3030303030303030)) << skipped
    if (word | word + np.uint64(0x7676767676767676)) & np.uint64(0x8080808080808080):
        return np.int64(-1)
    word = (word * np.uint64(10) + (word >> np.uint64(8))) & np.uint64(0x00FF00FF00FF00FF)
    word = (word * np.uint64(100) + (word >> np.uint64(16))) & np.uint64(0x0000FFFF0000FFFF)
    return np.int64((word * np.uint64(10_000) + (word >> np.uint64(32))) & np.uint64(0xFFFFFFFF))


@kernel
def read_plain_numbers(
    text: np.ndarray,
    spans: np.ndarray,
    powers: np.ndarray,
    kinds: np.ndarray,
    numbers: np.ndarray,
    flags: np.ndarray,
) -> int:
    """What `read_text` gives for digits with a sign, a mark and an exponent.

    All else is left as TEXT. Returns how many such fields there are.
    """
    unread = 0
    one, ten, zero = np.uint64(1), np.uint64(10), np.uint64(_ZERO)
    for row in range(np.uint64(len(spans))):
        at, stop = np.uint64(spans[row, 0]), np.uint64(spans[row, 1])
        kinds[row], numbers[row], flags[row] = TEXT if at < stop else EMPTY, np.nan, 0
        unread += int(at < stop)
        is_negative = text[at] == _MINUS
        first = at = at + np.uint64(is_negative)
        # The byte after a field is never a digit, so these loops end there.
        digits = np.uint64(0)
        while text[at] - zero < ten:
            digits, at = digits * ten + (text[at] - zero), at + one
        whole, decimals, flag, mark = np.int64(at - first), np.int64(0), 0, text[at]
        is_padded = text[first] == _ZERO
        if at < stop and mark in (_POINT, _COMMA):
            fraction = at = at + one
            while at < stop:
                count = min(stop - at, np.uint64(8))
                eight = _eight_digits(_eight_bytes(text, at), count)
                if eight < 0:
                    break
                digits, at = digits * _TENS[count] + np.uint64(eight), at + count
            while text[at] - zero < ten:
                digits, at = digits * ten + (text[at] - zero), at + one
            decimals, flag = np.int64(at - fraction), POINT if mark == _POINT else COMMA
        length, exponent = whole + decimals, np.int64(0)
        if not whole or (flag and not decimals):
            continue
        if not flag and (whole > EXACT_DIGITS or (is_padded and whole > 1)):
            continue
        while length > _MOST_DIGITS and (text[first] == _ZERO or text[first] == mark):
            length, first = length - (text[first] == _ZERO), first + one
        if at + one < stop and text[at] | LOWER_CASE == _E and stop - at < 6:
            sign = text[at + one]
            at += one + np.uint64(sign in (_MINUS, _PLUS) and at + one + one < stop)
            first = at
            while text[at] - zero < ten and at - first < 3:
                exponent, at = exponent * 10 + (text[at] - _ZERO), at + one
            exponent = -exponent if sign == _MINUS else exponent
        elif decimals == 3 and whole <= 3 and not is_padded:
            flag = LONE_POINT if mark == _POINT else LONE_COMMA
        exponent -= decimals * (flag != LONE_COMMA)
        if at != stop or length > _MOST_DIGITS or abs(exponent) > _MOST_EXPONENT:
            continue
        if length < EXACT_DIGITS and -22 <= exponent <= 0:  # both are exact, so one rounding
            value = np.int64(digits) / powers[np.uint64(-exponent), 0]
        else:
            upper = np.int64(digits >> np.uint64(32))
            lower = np.int64(digits & np.uint64(2**32 - 1))
            power = powers[exponent, 0], powers[exponent, 1]
            high, low = multiply(exact_sum(upper * 2.0**32, np.float64(lower)), power)
            # The pair holds 30 digits. Nearer than that to a tie, Python rounds it.
            value = high + (low + high * 1e-30)
            if value != high + (low - high * 1e-30):
                continue
        kinds[row], numbers[row], flags[row] = NUMBER, -value if is_negative else value, flag
        unread -= 1
    return unread


@kernel
def number_distinct(
    text: np.ndarray, spans: np.ndarray, alike: np.ndarray, codes: np.ndarray, firsts: np.ndarray
) -> int:
    """Numbers the distinct fields, with bytes seen through `alike`. Returns how many there are."""
    size = 2
    while size < 2 * len(spans):
        size *= 2
    slots, last, count = np.zeros(size, np.int32), np.uint64(size - 1), 0
    for row in range(len(spans)):
        start, length = np.uint64(spans[row, 0]), np.uint64(spans[row, 1] - spans[row, 0])
        slot = np.uint64(0xCBF29CE484222325)  # FNV-1a
        for at in range(start, start + length):
            slot = (slot ^ np.uint64(alike[text[at]])) * np.uint64(0x100000001B3)
        slot = (slot ^ slot >> np.uint64(32)) & last
        while slots[slot]:
            other = firsts[slots[slot] - 1]
            begin, same = np.uint64(spans[other, 0]), np.uint64(0)
            if spans[other, 1] - spans[other, 0] == length:
                while same < length and alike[text[start + same]] == alike[text[begin + same]]:
                    same += np.uint64(1)
                if same == length:
                    break
            slot = (slot + np.uint64(1)) & last
        if not slots[slot]:
            firsts[count] = row
            slots[slot] = count = count + 1
        codes[row] = slots[slot] - 1
    return count


@inner
def _has_cue(text: np.ndarray, start: np.uint64, stop: np.uint64, cues: np.ndarray) -> bool:
    slot, seen = np.uint64(0), False
    for at in range(start, stop + np.uint64(1)):
        letter = np.uint64(text[at] | LOWER_CASE)
        is_letter = (letter >= _A) & (letter <= _Z) | (letter > 127)
        seen |= _MAY_BE_NO_LETTER[text[at]] | (cues[slot] & (not is_letter))
        slot = (slot * np.uint64(CUE_FACTOR) + letter) % np.uint64(CUE_SLOTS) * np.uint64(is_letter)
    return seen


@kernel
def find_cues(text: np.ndarray, spans: np.ndarray, cues: np.ndarray, found: np.ndarray) -> None:
    """Sets 1 for a field that may be words, and HAS_CUE if one of them may be in `cues`."""
    one, eight = np.uint64(1), np.uint64(8)
    # Labels repeat. Up to 16 bytes, a text is known by its length, its first eight and its last.
    met = np.zeros((1 << _MEMORY_BITS, 4), np.uint64)
    for row in range(len(spans)):
        start, stop = np.uint64(spans[row, 0]), np.uint64(spans[row, 1])
        if start == stop:
            continue
        first = text[start + np.uint64(text[start] < _ZERO)]
        if _ZERO <= first <= _NINE and _ZERO <= text[stop - one] <= _NINE:  # a number or a date
            continue
        length, taken = stop - start, min(stop - start, eight)
        head = _eight_bytes(text, start) << eight * (eight - taken)
        tail = _eight_bytes(text, stop - taken) << eight * (eight - taken)
        at = (head + (tail >> one)) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - _MEMORY_BITS)
        if met[at, 0] != head or met[at, 1] != tail or met[at, 2] != length or length > 16:
            met[at, 0], met[at, 1], met[at, 2] = head, tail, length
            met[at, 3] = HAS_CUE if _has_cue(text, start, stop, cues) else 1
        found[row] = met[at, 3]
