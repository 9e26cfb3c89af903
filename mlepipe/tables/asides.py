"""Detectors that need a row and the one before it: headers again, headings, standard errors."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from mlepipe.tables.evidence import Evidence, Role
from mlepipe.tables.grid import RowBlock
from mlepipe.tables.header import as_name, without_group_number
from mlepipe.tables.profile import Labels, RowProfile
from mlepipe.tables.spelling import BRACKETS, EMPTY, MARKER, MONEY, NUMBER, TEXT, read_text
from mlepipe.tables.thresholds import DOUBT, FEWEST_ROWS, SUMMARY_SHARE, SURE, WIDE
from mlepipe.tables.words import Label, is_word, read_label

OVERLONG = "more fields than the header has; put quotes around values that hold the separator"
_SHIFTED = "fewer fields than the header has, so that its values are shifted"
NEXT_GROUP = "the header, repeated for another group"
_UNCERTAINTY = "standard errors or test statistics of the row above"
_BRACKETED = re.compile(r"[(\[] ?[-−]?\d*[.,]?\d+ ?[)\]]\**")


class Asides:
    """Takes the blocks of a table in turn. `sure` holds what needs no other row to bear it out."""

    def __init__(self, profile: RowProfile) -> None:
        self._profile, self.sure = profile, list[Evidence]()
        self._last: defaultdict[str, bool] = defaultdict(bool)  # flags of the last row so far
        self._announced, self._bracketed, self._negative = ([np.empty(0, int)] for _ in range(3))
        self.headings, self._heading_texts = [np.empty(0, int)], [np.empty(0, object)]
        self._short_count, self._last_short = 0, np.empty(0, int)

    def _before(self, name: str, flags: np.ndarray) -> np.ndarray:
        before, self._last[name] = np.append(self._last[name], flags[:-1]), flags[-1]
        return before

    def settle(
        self, block: RowBlock, is_open: np.ndarray, rows: np.ndarray, role: Role, reason: str
    ) -> None:
        """Gives those of these rows that are still open their role, and closes them."""
        if len(rows := rows[is_open[rows]]):
            self.sure.append(Evidence(rows + block.top, role, SURE, reason))
            is_open[rows] = False

    def take(
        self, block: RowBlock, is_open: np.ndarray, has_value: np.ndarray, labels: Labels
    ) -> np.ndarray:
        """Clears `is_open` for the rows that it is sure of. Returns which rows open a group."""
        profile, present = self._profile, block.present
        settle = partial(self.settle, block, is_open)
        for header in filter(any, profile.header):
            same, numbered = self._repeats(block, header, is_open & ~has_value)
            settle(same, Role.HEADER, "the header, repeated")
            settle(numbered, Role.HEADER, NEXT_GROUP)
        is_filled = np.any(present, axis=0)
        is_gap = np.zeros_like(is_filled) if profile.is_spaced else ~is_filled
        valueless = np.flatnonzero(is_open & ~has_value)
        headings, announces = self._headings(block, valueless, self._before("gap", is_gap))
        is_open[headings] = False
        opens = self._before("break", is_gap | (is_filled & ~is_open))
        if (announces := np.append(self._last["announces"], announces)).any():
            under = announces[np.searchsorted(headings, np.arange(block.height))]
            self._announced.append(np.flatnonzero(under & is_open & has_value) + block.top)
        self._last["announces"] = announces[-1]
        if block.lengths is not None:
            overlong = np.flatnonzero(present[profile.named_fields :].any(axis=0))
            settle(overlong, Role.BROKEN, OVERLONG)
            if len(short := np.flatnonzero(is_open & (block.lengths < profile.usual_fields))):
                self._short_count += len(short)
                self._last_short = short[-1:] + block.top
                for column in np.flatnonzero(profile.usual & ~profile.valued).tolist():
                    settle(short[block.read(column, short).kinds == NUMBER], Role.BROKEN, _SHIFTED)
        if profile.has_positives and not profile.valued[0]:
            under = self._before("named", present[0] & has_value) & is_open
            named = labels.rows[np.array([is_word(t, "uncertainty") for t in labels.texts], bool)]
            settle(self._uncertainties(block, named[under[named]])[0], Role.SUMMARY, _UNCERTAINTY)
            rows, in_brackets = self._uncertainties(block, np.flatnonzero(under & ~present[0]))
            self._negative.append(rows + block.top)
            self._bracketed.append(rows[in_brackets] + block.top)
        return opens

    def patterns(self, count: int, last_row: int) -> Iterator[Evidence]:
        """What depends on how often it occurs among the table's `count` rows."""
        if self._short_count == 1 and count >= FEWEST_ROWS and self._last_short[0] == last_row:
            reason = "the last line, which is cut short: it has too few fields"
            yield Evidence(self._last_short, Role.BROKEN, SURE, reason)
        # A lone label that recurs amid the rows is that of observations without values.
        codes, _ = pd.factorize(np.concatenate(self._heading_texts))
        recurs = (codes >= 0) & (np.bincount(codes + 1)[codes + 1] >= FEWEST_ROWS)
        headings = np.concatenate(self.headings)[~recurs]
        yield Evidence(headings, Role.HEADING, SURE, "a heading or note inside the table")
        found = self._announced, self._bracketed, self._negative
        announced, bracketed, negative = map(np.concatenate, found)
        if 2 * len(announced) < count:
            yield Evidence(announced, Role.SUMMARY, SURE, "under a heading for summaries")
        # Accounts bracket their losses on labelled rows as well, and often in whole amounts.
        head, steps = self._profile.head, self._profile.scales.steps
        is_account = (head.flags[head.present[0]] & BRACKETS).any() or (steps >= 1).all()
        if len(bracketed) * len(steps) > 1 and not is_account:
            yield Evidence(bracketed, Role.SUMMARY, SURE, _UNCERTAINTY)
        elif len(negative) > max(1, SUMMARY_SHARE * count):
            yield Evidence(negative, Role.SUMMARY, DOUBT, _UNCERTAINTY)

    def _repeats(
        self, block: RowBlock, header: list[str], is_valueless: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rows that repeat a row of the header, and those that do for another group."""
        named = [column for column, name in enumerate(header) if name]
        kind, number, _ = read_text(header[named[-1]])
        if kind == NUMBER:
            rows = np.flatnonzero(block.read(named[-1]).numbers == number)
        elif self._profile.valued.any() and kind <= TEXT:
            rows = np.flatnonzero(is_valueless)
        else:
            rows = np.arange(block.height * (len(named) > 1))
        rows = rows[block.present[:, rows].sum(axis=0) == len(named)]
        is_same = np.ones(len(rows), bool)
        for column in reversed(named if len(rows) else ()):
            codes, texts = block.texts(column, rows)
            texts = np.array(list(map(as_name, texts)), object)
            is_same = fits = (texts == as_name(header[column]))[codes]
            if column == named[0] and len(named) > 1:
                stems = np.array(list(map(without_group_number, texts)), object)
                fits = (stems == without_group_number(as_name(header[column])))[codes]
            rows, is_same = rows[fits], is_same[fits]
        return rows[is_same], rows[~is_same]

    def _headings(
        self, block: RowBlock, rows: np.ndarray, follows_gap: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Which of these rows without values are headings, and which announce summaries."""
        profile, present = self._profile, block.present[:, rows]
        filled, usual = present.sum(axis=0), profile.cells_a_row
        is_short = (filled == 1) | (follows_gap[rows] & (2 * filled < usual))
        rows, columns = rows[is_short], present[:, is_short].argmax(axis=0)
        is_heading, announces = np.zeros((2, len(rows)), bool)
        names = np.full(len(rows), None)  # of those that may yet prove to be observations
        for column in set(columns.tolist()):
            chosen = np.flatnonzero(columns == column)
            chosen = chosen[block.read(column, rows[chosen]).kinds != MARKER]
            # With one label and one value to a row, a lone label is an observation without a value.
            is_plain = follows_gap[rows[chosen]] | profile.valued[column] | (usual >= WIDE)
            is_heading[chosen] = is_plain & profile.has_headings
            chosen = chosen[is_heading[chosen] | block.may_be_label(column)[rows[chosen]]]
            codes, texts = block.texts(column, rows[chosen])
            labels = np.array(list(map(read_label, texts)), int)
            if not profile.valued[column] and len(chosen):
                is_heading[chosen] &= ~profile.is_known(column, texts)[codes]
                is_name = ~follows_gap[rows[chosen]] & (labels <= Label.WEAK)[codes]
                names[chosen[is_name]] = texts[codes[is_name]]
            if len(profile.numeric):
                is_heading[chosen] |= np.isin(labels, (Label.TOTAL, Label.PAGE))[codes]
            named = np.array([is_word(text, "summary_heading") for text in texts], bool)
            announces[chosen] = (named | np.isin(labels, (Label.STATISTIC, Label.DERIVED)))[codes]
        self.headings.append(rows[is_heading] + block.top)
        self._heading_texts.append(names[is_heading])
        return rows[is_heading], announces[is_heading]

    def _uncertainties(self, block: RowBlock, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which of these rows may be standard errors or t values, and which are in brackets.

        Excel turns a typed (0.12) into -0.12, so plain negative numbers are possible ones too.
        """
        numeric, is_bracketed = self._profile.numeric, np.ones(len(rows), bool)
        for column in numeric.tolist() if len(rows) else ():
            kinds, numbers, flags = block.read(column, rows)
            codes, texts = block.texts(column, rows[kinds == TEXT])
            in_brackets = (flags & BRACKETS > 0) | np.isin(kinds, (EMPTY, MARKER))
            in_brackets[kinds == TEXT] = np.array(list(map(_BRACKETED.fullmatch, texts)))[codes]
            fits = (in_brackets | (numbers < 0)) & (flags & MONEY == 0)
            rows, is_bracketed = rows[fits], (is_bracketed & in_brackets)[fits]
        has_cells = block.present[:, rows][numeric].any(axis=0)
        return rows[has_cells], is_bracketed[has_cells]
