"""The one tokenizer: where the records and the fields of a piece of text end.

It reads quotes as Excel does, which the fast libraries do not. A quote opens a field only at its
start, so an inch mark is text. Spaces before that quote are passed over, and a doubled quote within
stands for one.
"""

import numpy as np

from mlepipe.statistics.compiling import inner, kernel, trailing_zeros

LINE_FEED, RETURN, QUOTE, SPACE = b'\n\r" '
_NINE, _E = b"9e"
STRETCH = 4096  # bytes between two checks for room
_GATHER = np.uint64(0x0102040810204080)  # times eight bytes of 0 or 1, it has their bits at its top


@kernel
def glance(text: np.ndarray, separator: int) -> tuple[bool, bool]:
    """Whether every field surely holds something, and whether any may hold a word."""
    mark, after = np.uint8(separator), text[1:]
    is_open, is_wordy = np.uint8(text[0] <= QUOTE or text[0] == mark), np.uint8(text[0] > _NINE)
    for place in range(after.size):
        last, byte = text[place], after[place]
        is_blank = (byte <= np.uint8(QUOTE)) | (byte == mark)
        follows_end = (last == np.uint8(LINE_FEED)) | (last == mark)
        is_word = (byte > np.uint8(_NINE)) & (byte != mark) & (np.uint8(byte | 32) != np.uint8(_E))
        is_open, is_wordy = np.uint8(is_open | is_blank & follows_end), np.uint8(is_wordy | is_word)
    return not is_open, bool(is_wordy)


@inner
def _list_marks(text: np.ndarray, separator: int, places: np.ndarray) -> np.uint64:
    """Lists separators, line ends and quotes from `places[1]` on. Returns where they stop, or 0."""
    is_mark, marks = np.empty(STRETCH, np.uint8), np.uint64(1)
    eights = is_mark.view(np.uint64)
    for start in range(0, text.size, STRETCH):
        if marks + STRETCH >= len(places):
            return np.uint64(0)
        stretch = text[start : start + STRETCH]
        for at in range(stretch.size):
            byte = stretch[at]
            is_end = (byte == np.uint8(LINE_FEED)) | (byte == np.uint8(RETURN))
            is_mark[at] = is_end | (byte == np.uint8(separator)) | (byte == np.uint8(QUOTE))
        is_mark[stretch.size :] = 0
        # Only the loop over the marks of 64 bytes has a branch that is hard to predict.
        for word in range(STRETCH // 64):
            bits = np.uint64(0)
            for eight in range(8):
                bits |= eights[8 * word + eight] * _GATHER >> np.uint64(56) << np.uint64(8 * eight)
            while bits:
                places[marks] = start + 64 * word + trailing_zeros(bits)
                bits, marks = bits & (bits - np.uint64(1)), marks + np.uint64(1)
    return marks


@kernel
def split(
    text: np.ndarray, separator: int, ends: np.ndarray, firsts: np.ndarray
) -> tuple[int, int]:
    """Returns the number of whole records, and of the line ends within their quoted fields.

    Field i lies between `ends[i]` and `ends[i + 1]`, and record r starts with field `firsts[r]`.
    The number is -1 if those arrays may be too short.
    """
    marks = _list_marks(text, separator, ends)
    if not marks:
        return -1, 0
    ends[0], firsts[0] = -1, 0
    fields = records = inner_lines = 0
    is_quoted, closed = False, -2
    for mark in range(np.uint64(1), marks):
        at = ends[mark]
        byte = text[np.uint64(at)]
        if byte == QUOTE:
            if is_quoted:
                is_quoted, closed = False, at
            else:
                start = ends[fields] + 1
                while text[start] == SPACE:
                    start += 1
                is_quoted = at == start or at == closed + 1
        elif byte == RETURN and at + 1 < text.size and text[at + 1] == LINE_FEED:
            continue
        elif is_quoted:
            inner_lines += byte != separator
        else:
            fields += 1
            ends[np.uint64(fields)] = at
            if byte != separator:
                records += 1
                firsts[np.uint64(records)] = fields
    return records, inner_lines


@kernel
def locate(
    text: np.ndarray, ends: np.ndarray, firsts: np.ndarray, column: int, spans: np.ndarray
) -> None:
    """Where one column's field starts and stops in each record, less its quotes and spaces."""
    one = np.uint64(1)
    for row in range(np.uint64(len(spans))):
        field = np.uint64(firsts[row] + column)
        start = stop = np.uint64(0)
        if field < np.uint64(firsts[row + one]):
            start, stop = np.uint64(ends[field] + 1), np.uint64(ends[field + one])
        had_quotes = False
        while start < stop:
            first, last = text[start], text[stop - one]
            if min(first, last) > QUOTE:
                break
            if first <= SPACE or last <= SPACE:
                start, stop = start + np.uint64(first <= SPACE), stop - np.uint64(first > SPACE)
            elif first == last and start + one < stop and not had_quotes:
                start, stop, had_quotes = start + one, stop - one, True
            else:
                break
        spans[row, 0], spans[row, 1] = start, stop
