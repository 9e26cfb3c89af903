"""Detectors that need one row and the row before it: headers again, headings, standard errors."""

import re

import numpy as np

from mlepipe.tables.grid import Block
from mlepipe.tables.header import without_group_number
from mlepipe.tables.profile import Profile
from mlepipe.tables.spelling import BRACKETS, EMPTY, MARKER, MONEY, NUMBER, TEXT, read_text
from mlepipe.tables.words import Label, is_word, read_label

_BRACKETED = re.compile(r"[(\[] ?[-−]?\d*[.,]?\d+ ?[)\]]\**")


def repeated_headers(
    block: Block, profile: Profile, header: list[str], lacks_value: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The rows that repeat a row of the header, and which do so for another numbered group."""
    named = [column for column, name in enumerate(header) if name]
    kind, number, _ = read_text(header[named[-1]])
    if kind == NUMBER:
        rows = np.flatnonzero(block.read(named[-1]).numbers == number)
    elif profile.valued.any() and kind <= TEXT:
        rows = np.flatnonzero(lacks_value)
    else:
        rows = np.arange(block.height * (len(named) > 1))
    rows = rows[block.present[:, rows].sum(axis=0) == len(named)]
    is_same = np.ones(len(rows), bool)
    for column in reversed(named if len(rows) else ()):
        codes, texts = block.texts(column, rows)
        is_same = fits = (texts == header[column])[codes]
        if column == named[0] and len(named) > 1:
            stems = np.array(list(map(without_group_number, texts)), object)
            fits = (stems == without_group_number(header[column]))[codes]
        rows, is_same = rows[fits], is_same[fits]
    return rows[is_same], rows[~is_same]


def headings(
    block: Block, profile: Profile, rows: np.ndarray, follows_blank: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Which of these rows without values are headings, and which of those announce summaries."""
    present = block.present[:, rows]
    filled, usual = present.sum(axis=0), profile.cells_a_row
    is_short = (filled == 1) | (follows_blank[rows] & (2 * filled < usual))
    rows, columns = rows[is_short], present[:, is_short].argmax(axis=0)
    is_heading, announces = np.zeros((2, len(rows)), bool)
    for column in np.unique(columns).tolist():
        chosen = np.flatnonzero(columns == column)
        chosen = chosen[block.read(column, rows[chosen]).kinds != MARKER]
        # With one label and one value to a row, a lone label is an observation that lacks its value.
        is_plain = follows_blank[rows[chosen]] | profile.valued[column] | (usual > 2)
        is_heading[chosen] = is_plain & profile.has_headings
        chosen = chosen[is_heading[chosen] | block.may_be_label(column)[rows[chosen]]]
        codes, texts = block.texts(column, rows[chosen])
        labels = np.array(list(map(read_label, texts)), int)
        if len(profile.numeric):
            is_heading[chosen] |= np.isin(labels, (Label.TOTAL, Label.PAGE))[codes]
        named = np.array([is_word(text, "summary_heading") for text in texts], bool)
        announces[chosen] = (named | np.isin(labels, (Label.STATISTIC, Label.DERIVED)))[codes]
    return rows[is_heading], announces[is_heading]


def uncertainties(
    block: Block, profile: Profile, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Which of these rows may be standard errors or t values, and which are typed in brackets.

    Excel turns a typed (0.12) into -0.12, so plain negative numbers are possible ones too.
    """
    is_bracketed = np.ones(len(rows), bool)
    for column in profile.numeric.tolist() if len(rows) else ():
        kinds, numbers, flags = block.read(column, rows)
        codes, texts = block.texts(column, rows[kinds == TEXT])
        in_brackets = (flags & BRACKETS > 0) | np.isin(kinds, (EMPTY, MARKER))
        in_brackets[kinds == TEXT] = np.array([bool(_BRACKETED.fullmatch(t)) for t in texts])[codes]
        fits = (in_brackets | (numbers < 0)) & (flags & MONEY == 0)
        rows, is_bracketed = rows[fits], (is_bracketed & in_brackets)[fits]
    has_cells = block.present[profile.numeric][:, rows].any(axis=0)
    return rows[has_cells], is_bracketed[has_cells]
