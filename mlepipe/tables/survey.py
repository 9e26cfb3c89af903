"""One pass over the rows of a table, a block at a time, that gathers the detectors' evidence.

Nothing here depends on where the blocks are cut, so a sheet and a stream get the same verdicts.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from mlepipe.tables.asides import headings, repeated_headers, uncertainties
from mlepipe.tables.chains import Chains, mean_digits
from mlepipe.tables.closing import Tail
from mlepipe.tables.decimals import with_mark
from mlepipe.tables.evidence import Evidence, Role, Verdicts, resolve
from mlepipe.tables.grid import Block, Grid
from mlepipe.tables.labels import SUMMARY, LabelledRows
from mlepipe.tables.profile import Labels, Profile
from mlepipe.tables.spelling import BRACKETS
from mlepipe.tables.sums import ASIDE, LABELLED, LACKS, OPENS, Effort, Sums
from mlepipe.tables.thresholds import DOUBT, SIGN, SUMMARY_SHARE, SURE, TAIL_ROWS
from mlepipe.tables.words import Label, is_word

OVERLONG = "more fields than the header has; put quotes around values that hold the separator"
NEXT_GROUP = "the header, repeated for another group"
_UNCERTAINTY = "standard errors or test statistics of the row above"
_SURE = {
    "the header, repeated": Role.HEADER,
    NEXT_GROUP: Role.HEADER,
    "a heading or note inside the table": Role.HEADING,
    OVERLONG: Role.BROKEN,
    _UNCERTAINTY: Role.SUMMARY,
    "outside the range": Role.OUTSIDE,
}
_REPEATED, _, _HEADING, *_, _OUTSIDE = _SURE


class Survey:
    """`aside` are the rows that add nothing to sums; without it, those that are labelled so.

    `areas` are the runs of rows that the user named, as starts and stops in turn.
    """

    def __init__(
        self, profile: Profile, effort: Effort, aside: np.ndarray | None, areas: np.ndarray | None
    ) -> None:
        self.profile, self.effort, self._aside, self.areas = profile, effort, aside, areas
        self._sums = Sums(profile, effort)
        self._found: defaultdict[str, list[np.ndarray]] = defaultdict(lambda: [np.empty(0, int)])
        self._labelled: list[Labels] = []
        self._countries: Counter[str] = Counter()
        self._tally: Counter[object] = Counter()
        self._last: dict[str, bool] = {}
        self._tail: list[tuple[Block, np.ndarray]] = []

    def rows(self, name: str) -> np.ndarray:
        return np.concatenate(self._found[name])

    def _before(self, name: str, flags: np.ndarray) -> np.ndarray:
        """The flag of the row before each."""
        before, self._last[name] = np.append(self._last.get(name, False), flags[:-1]), flags[-1]
        return before

    @np.errstate(all="ignore")
    def take(self, block: Block) -> None:
        profile, present = self.profile, block.present
        is_filled = present.any(axis=0)
        is_open = is_filled.copy()  # of a row: its role is not settled yet

        def note(name: str, rows: np.ndarray) -> None:
            if len(rows := rows[is_open[rows]]):
                self._found[name].append(rows + block.top)
                is_open[rows] = name not in _SURE

        if self.areas is not None:
            area = np.searchsorted(self.areas, block.top + np.arange(block.height), "right")
            note(_OUTSIDE, np.flatnonzero(area % 2 == 0))
            is_filled = is_open.copy()
        self._keep_tail(block, is_filled)
        has_value = profile.has_value(block)
        for header in filter(any, profile.header):
            repeats = repeated_headers(block, profile, header, is_open & ~has_value)
            note(_REPEATED, repeats[0])
            note(NEXT_GROUP, repeats[1])
        is_blank = ~present.any(axis=0) & (not profile.is_spaced)
        valueless = np.flatnonzero(is_open & ~has_value)
        found, announces = headings(block, profile, valueless, self._before("blank", is_blank))
        note(_HEADING, found)
        follows_break = self._before("break", is_blank | (is_filled & ~is_open))
        if len(found) or self._last.get("announced"):
            state = np.append(self._last.get("announced", False), announces)
            under = state[np.searchsorted(found, np.arange(block.height))]
            note("announced", np.flatnonzero(under & has_value))
            self._last["announced"] = state[-1]
        if profile.fields is not None and block.lengths is not None:
            note(OVERLONG, np.flatnonzero(present[profile.fields :].any(axis=0)))
            short = np.flatnonzero(is_open & (block.lengths < min(profile.fields, len(present))))
            self._tally["short"] += len(short)
            self._found["short"] = [short[-1:] + block.top] if len(short) else self._found["short"]

        labelled = profile.labels(block, is_open & has_value, self.effort.constants)
        if profile.has_positives and not profile.valued[0]:
            under_name = self._before("named", present[0] & has_value) & is_open
            errors = labelled.rows[
                np.array([is_word(t, "uncertainty") for t in labelled.texts], bool)
            ]
            note(_UNCERTAINTY, uncertainties(block, profile, errors[under_name[errors]])[0])
            rows, in_brackets = uncertainties(
                block, profile, np.flatnonzero(under_name & ~present[0])
            )
            note("bracketed", rows[in_brackets])
            note("negative", rows)
        has_value &= is_open
        self._tally["valued"] += np.count_nonzero(has_value)
        for column, text in self.effort.constants:
            codes, distinct = block.texts(column, np.flatnonzero(has_value))
            self._tally[column, text] += np.count_nonzero((distinct == text)[codes])
        self._countries.update(labelled.texts[labelled.labels == Label.COUNTRY])
        chosen = (labelled.labels > Label.COUNTRY) & is_open[labelled.rows]
        if len(profile.numeric):
            self._sum_up(block, has_value, follows_break, labelled.where(chosen))

    def _sum_up(
        self, block: Block, has_value: np.ndarray, follows_break: np.ndarray, found: Labels
    ) -> None:
        profile, top, (labelled, labels, columns, _) = self.profile, block.top, found
        lacks = profile.lacks(block) & has_value
        # In the margin, a label is the row's name. Beside a name, "total loss" is a comment.
        is_bare = np.isin(labels, (Label.TOTAL, Label.STATISTIC)) | ~profile.describing.any()
        lacks[labelled[is_bare & ~profile.usual[columns]]] = True
        self._tally["lacking"] += np.count_nonzero(lacks) - np.count_nonzero(lacks[labelled])
        traits = lacks * np.uint8(LACKS) | follows_break * np.uint8(OPENS)
        traits[labelled] |= LABELLED
        if self._aside is None:
            aside = labelled[labels >= Label.PART]
        else:
            aside = (
                self._aside[slice(*np.searchsorted(self._aside, [top, top + block.height]))] - top
            )
        traits[aside] |= ASIDE
        self._found["aside"].append(aside + top)
        self._labelled.append(found._replace(rows=labelled + top))
        summed = profile.numeric[list(self.effort.columns)]
        self._tally["unseen"] += (lacks & ~block.present[summed].any(axis=0)).any()
        lanes = [with_mark(*block.read(c)[1:], profile.mark) for c in summed.tolist()]
        values = np.array(lanes) if len(lanes) > 1 else lanes[0][None]
        chosen = slice(None) if has_value.all() else has_value
        self._sums.take(
            np.arange(top, top + block.height)[chosen], traits[chosen], values[:, chosen]
        )

    def _keep_tail(self, block: Block, is_filled: np.ndarray) -> None:
        rows = np.arange(block.height)[-TAIL_ROWS:]
        rows = rows if is_filled[rows].all() else np.flatnonzero(is_filled)[-TAIL_ROWS:]
        if len(rows):
            self._tail = [*self._tail * (len(rows) < TAIL_ROWS), (block, rows)][-TAIL_ROWS:]

    @np.errstate(all="ignore")
    def finish(self) -> Verdicts:
        """The verdicts. After this, `last_row` is the last of the observations, or -1."""
        trust_rows, count = self.areas is not None, self._tally["valued"]
        evidence = [Evidence(self.rows(why), role, SURE, why) for why, role in _SURE.items()]
        self.last_row, self.near_sums = -1, 0
        if not self._tail:
            return resolve(evidence)
        rows = np.concatenate([rows + block.top for block, rows in self._tail])[-TAIL_ROWS:]
        grid = Grid.stacked([block.take(rows) for block, rows in self._tail]).part(-len(rows))
        tail = Tail(grid, rows, self.profile, count)
        self._found["valueless"].append(rows[~tail.has_value])
        evidence += [*tail.evidence(trust_rows=trust_rows), *self._patterns(count, rows[-1])]
        if self._labelled and count > 1:
            evidence += self._summaries(tail, count, list(evidence))
        verdicts = resolve(evidence, trust_rows=trust_rows)
        self.last_row = int(np.setdiff1d(rows, verdicts.left_out.rows).max(initial=rows[0] - 1))
        return verdicts

    def _patterns(self, count: int, last_row: int) -> Iterator[Evidence]:
        if self._tally["short"] == 1 and count > 2 and self.rows("short")[0] == last_row:
            reason = "the last line, which is cut short: it has too few fields"
            yield Evidence(self.rows("short"), Role.BROKEN, SURE, reason)
        if 2 * len(announced := self.rows("announced")) < count:
            yield Evidence(announced, Role.SUMMARY, SURE, "under a heading for summaries")
        # Accounts bracket their losses on labelled rows as well, and often in whole amounts.
        head, bracketed, negative = self.profile.head, self.rows("bracketed"), self.rows("negative")
        is_account = (head.flags[head.present[0]] & BRACKETS).any() or (
            self.profile.scales.steps >= 1
        ).all()
        if len(bracketed) * len(self.profile.numeric) > 1 and not is_account:
            yield Evidence(bracketed, Role.SUMMARY, SURE, _UNCERTAINTY)
        elif len(negative) > max(1, SUMMARY_SHARE * count):
            yield Evidence(negative, Role.SUMMARY, DOUBT, _UNCERTAINTY)

    def _summaries(self, tail: Tail, count: int, others: list[Evidence]) -> list[Evidence]:
        sums, profile = self._sums, self.profile
        sums.finish()
        marks, claims = sums.marks, sums.claims
        # Lacking cells says as much as it is rare among the rows that are nothing else.
        is_explained = (claims["traits"] & (LACKS | LABELLED) == LACKS) & (claims["digits"] > SIGN)
        lacking = self._tally["lacking"] - len(set(claims["row"][is_explained]))
        rarity = float(np.log10(count / max(lacking, min(1, count / 10**DOUBT))))

        def prior(traits: np.ndarray) -> np.ndarray:
            return np.where(traits & LACKS, rarity, -SIGN * profile.is_described)

        chains, means = Chains(sums, prior), mean_digits(sums)
        rows, labels, _, texts = map(np.concatenate, zip(*self._labelled, strict=True))
        evidence = list(chains.evidence())
        self.near_sums = sum(
            np.sum((e.weight >= DOUBT) & (e.rows < tail.rows[-1])) for e in evidence
        )
        if len(rows):
            labelled = LabelledRows((rows, labels, texts), sums, count, self._countries)
            evidence += labelled.evidence(chains, means, min(rarity, DOUBT), profile.is_described)
        # Chance is at work on many rows, but a mean without a label is looked for only at the end.
        closes = (marks.ranks >= sums.length - 1) & (marks.traits & LABELLED == 0) & (means > 0)
        weights = (
            means
            + prior(marks.traits)
            - DOUBT * (marks.traits & OPENS == 0)
            + SIGN * (marks.traits & OPENS > 0)
        )
        reason = "the mean of the rows above"
        evidence.append(
            Evidence(marks.rows[closes], Role.SUMMARY, np.maximum(weights[closes], 0), reason)
        )
        verdicts = resolve(others + evidence)
        leading = rows[
            np.isin(labels, (Label.WORLD, Label.STATISTIC)) & np.isin(rows, verdicts.left_out.rows)
        ]
        is_addend = bool(chains.covers(np.array(sums.length - 1), np.array(sums.length)))
        return [
            *evidence,
            *tail.among_summaries(verdicts, is_addend),
            *self._blocks_apart(tail, leading, count),
        ]

    def _blocks_apart(self, tail: Tail, leading: np.ndarray, count: int) -> Iterator[Evidence]:
        """The few rows beyond a table's only gap, if a statistic or the world leads or ends them."""
        head = self.profile.head
        for rows, side in ((self.profile.sample + head.top, 0), (tail.rows[tail.has_value], 1)):
            blocks = np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1)
            if len(blocks) == 2 and 2 * len(block := blocks[side]) < count:
                if np.isin(block[[0, -1]], leading).any():
                    yield Evidence(block, Role.SUMMARY, SURE, SUMMARY)

    def summed_among(self, verdicts: Verdicts) -> np.ndarray:
        """The rows that are left out, and whose numbers would otherwise be added up."""
        unsummed = np.concatenate([*map(self.rows, _SURE), self.rows("valueless")])
        return np.setdiff1d(verdicts.left_out.rows, unsummed) if self._labelled else unsummed[:0]

    def closer_look(self, verdicts: Verdicts, effort: Effort) -> Effort:
        """`effort`, raised to what was found here."""
        count = self._tally["valued"]
        is_wide = (
            self._tally["unseen"]
            or (verdicts.roles[verdicts.weights >= DOUBT] == Role.SUMMARY).any()
        )
        # A label such as "Total" says nothing only if it stands all the way down its column.
        lapsed = {
            each for each in effort.constants if self._tally[each] < (1 - SUMMARY_SHARE) * count
        }
        return Effort(
            tuple(range(len(self.profile.numeric))) if is_wide else effort.columns,
            effort.is_thorough or self.near_sums > 0,
            effort.constants - lapsed,
        )
