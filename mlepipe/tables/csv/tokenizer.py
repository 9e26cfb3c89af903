"""The one tokenizer: where the records and the fields of a piece of text end.

It reads quotes as Excel does, which the fast libraries do not. A quote opens a field only at its
start, so an inch mark is text. Spaces before that quote are passed over, and a doubled quote within
stands for one.
"""

import numpy as np

from mlepipe.statistics.compiling import kernel

LINE_FEED, RETURN, QUOTE, SPACE = b'\n\r" '
_NINE, _E = b"9e"
STRETCH = 4096  # bytes between two checks for room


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


@kernel
def split(
    text: np.ndarray, separator: int, ends: np.ndarray, firsts: np.ndarray
) -> tuple[int, int]:
    """Returns the number of whole records, and of the line ends within their quoted fields.

    Field i lies between `ends[i]` and `ends[i + 1]`, and record r starts with field `firsts[r]`.
    The number is -1 if those arrays may be too short.
    """
    is_mark, marks = np.zeros(256, np.uint8), np.uint64(1)
    is_mark[separator] = is_mark[LINE_FEED] = is_mark[RETURN] = is_mark[QUOTE] = 1
    for start in range(0, text.size, STRETCH):
        if marks + STRETCH >= len(ends):
            return -1, 0
        # Every place is written and only a mark's is kept, since a branch would be mispredicted.
        for place in range(np.uint64(start), np.uint64(min(start + STRETCH, text.size))):
            ends[marks] = place
            marks += np.uint64(is_mark[text[place]])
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
