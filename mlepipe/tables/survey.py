"""One pass over the rows of a table, a block at a time, that gathers the detectors' evidence.

Nothing here depends on where the blocks are cut, so a sheet and a stream get the same verdicts.
"""

from collections import Counter
from functools import partial
from typing import NamedTuple

import numpy as np

from mlepipe.tables.asides import Asides
from mlepipe.tables.chains import Chains, mean_digits
from mlepipe.tables.closing import Tail
from mlepipe.tables.decimals import with_mark
from mlepipe.tables.evidence import Evidence, Role, RowRoles, resolve
from mlepipe.tables.grid import Grid, RowBlock
from mlepipe.tables.labels import LabelledRows, is_list_of_countries
from mlepipe.tables.profile import FREE_TEXT, Labels, Names, RowProfile
from mlepipe.tables.specification import SPECIFIED, specification_rows
from mlepipe.tables.sums import ASIDE, LABELLED, LACKS, OPENS, SumFinder
from mlepipe.tables.template import UnusedRows
from mlepipe.tables.thresholds import DOUBT, FEWEST_ROWS, SIGN, SUMMARY_SHARE, SURE, TAIL_ROWS
from mlepipe.tables.words import Label


class Effort(NamedTuple):
    """How closely a table is looked at. What one pass finds can make the next look closer."""

    columns: tuple[int, ...]  # the places, among the numeric columns, of those that are summed
    is_thorough: bool  # every row is tried in every way
    seeks_regions: bool
    constants: Names  # labels that fill their column, and so say nothing
    categories: Names = frozenset()  # labels that are known to be those of observations


class RowSurvey:
    """`aside` are the rows that add nothing to sums; without it, those that are labelled so.

    `areas` are the runs of rows that the user named, as starts and stops in turn.
    """

    def __init__(
        self,
        profile: RowProfile,
        effort: Effort,
        aside: np.ndarray | None,
        areas: np.ndarray | None,
    ) -> None:
        self.profile, self.effort, self._given, self.areas = profile, effort, aside, areas
        self._asides, self._unused = Asides(profile), UnusedRows(profile.head)
        self._sums = SumFinder(profile, list(effort.columns), is_thorough=effort.is_thorough)
        self._labelled, self._tail = list[Labels](), list[tuple[RowBlock, np.ndarray]]()
        self._countries, self._constants = Counter[str](), Counter[tuple[int, str]]()
        self._count = self._lacking = 0  # rows with values, and unlabelled ones that lack cells
        self._has_regions = self._has_unsummed = self._has_inner_sums = False

    @np.errstate(all="ignore")
    def take(self, block: RowBlock) -> None:
        is_open = np.any(block.present, axis=0)  # of a row: its role is not settled yet
        settle = partial(self._asides.settle, block, is_open)
        if self.areas is not None:
            edges = np.searchsorted(self.areas, block.top + np.arange(block.height), "right")
            settle(np.flatnonzero(edges % 2 == 0), Role.OUTSIDE, "outside the range")
        specified = self.profile.specification - block.top
        specified = specified[(specified >= 0) & (specified < block.height)]
        settle(specified, Role.SPECIFICATION, SPECIFIED)
        self._unused.take(block, is_open)
        last = np.arange(max(block.height - TAIL_ROWS, 0), block.height)
        if len(last := last if is_open[last].all() else np.flatnonzero(is_open)[-TAIL_ROWS:]):
            self._tail = [*self._tail * (len(last) < TAIL_ROWS), (block, last)][-TAIL_ROWS:]
        has_value, effort = self.profile.has_value(block) & is_open, self.effort
        found = self.profile.labels(block, has_value, effort.constants | effort.categories)
        opens = self._asides.take(block, is_open, has_value, found)
        has_value &= is_open
        self._count += int(np.count_nonzero(has_value))
        for column, text in effort.constants:
            codes, texts = block.texts(column, np.flatnonzero(has_value))
            self._constants[column, text] += int((texts == text)[codes].sum())
        self._countries.update(found.texts[found.labels == Label.COUNTRY])
        self._has_regions |= (is_region := found.labels == Label.REGION).any()
        is_kept = (found.labels > Label.COUNTRY) & (~is_region | effort.seeks_regions)
        if len(self.profile.numeric):
            self._sum_up(block, has_value, opens, found.where(is_kept & is_open[found.rows]))

    def _sum_up(
        self, block: RowBlock, has_value: np.ndarray, opens: np.ndarray, found: Labels
    ) -> None:
        profile, top, bottom = self.profile, block.top, block.top + block.height
        lacks = profile.lacks(block) & has_value
        # In the margin, a label is the row's name. Beside a name, "total loss" is a comment.
        is_bare = np.isin(found.labels, (Label.TOTAL, Label.STATISTIC)) | ~profile.describing.any()
        lacks[found.rows[is_bare & ~profile.usual[found.columns]]] = True
        self._lacking += int(np.count_nonzero(lacks) - np.count_nonzero(lacks[found.rows]))
        traits = lacks * np.uint8(LACKS) | opens * np.uint8(OPENS)
        traits[found.rows] |= LABELLED
        if self._given is None:
            traits[found.rows[found.labels >= Label.PART]] |= ASIDE
        else:
            traits[self._given[slice(*np.searchsorted(self._given, [top, bottom]))] - top] |= ASIDE
        self._labelled.append(found._replace(rows=found.rows + top))
        summed = profile.numeric[list(self.effort.columns)]
        self._has_unsummed |= (lacks & ~block.present[summed].any(axis=0)).any()
        lanes = [with_mark(*block.read(column)[1:], profile.mark) for column in summed.tolist()]
        values = np.array(lanes) if len(lanes) > 1 else lanes[0][None]
        chosen = slice(None) if has_value.all() else has_value
        self._sums.take(np.arange(top, bottom)[chosen], traits[chosen], values[:, chosen])

    @np.errstate(all="ignore")
    def finish(self) -> RowRoles:
        """After this, `last_row` is the last observation, and `aside` is for the next pass."""
        evidence, trust_rows = list(self._asides.sure), self.areas is not None
        self.last_row, self.aside, self._found = -1, np.empty(0, int), Labels.of(self._labelled)
        if not self._tail:
            return resolve(evidence)
        rows = np.concatenate([rows + block.top for block, rows in self._tail])[-TAIL_ROWS:]
        grid = Grid.stacked([block.take(rows) for block, rows in self._tail]).part(-len(rows))
        tail = Tail(grid, rows, self.profile, self._count)
        evidence += [
            *tail.evidence(trust_rows),
            Evidence(
                rows[specification_rows(grid, at_end=True)], Role.SPECIFICATION, SURE, SPECIFIED
            ),
            *self._asides.patterns(self._count, -1 if trust_rows else rows[-1]),
        ]
        if is_summed := len(self.profile.numeric) and self._count > 1:
            evidence += self._summaries(tail, evidence)
        verdicts = resolve(evidence, trust_rows=trust_rows)
        unused = self._unused.evidence(verdicts.left_out.rows, SIGN if trust_rows else SURE)
        if len(unused.rows):
            verdicts = resolve([*evidence, unused], trust_rows=trust_rows)
        left_out = verdicts.left_out.rows
        before = min(rows[0], unused.rows.min(initial=rows[0])) - 1
        self.last_row = int(np.setdiff1d(rows, left_out).max(initial=before))
        if is_summed and len(left_out):
            unsummed = [rows[~tail.has_value], unused.rows, *self._asides.headings]
            unsummed += [each.rows for each in self._asides.sure]
            self.aside = np.setdiff1d(left_out, np.concatenate(unsummed))
        return verdicts

    def _summaries(self, tail: Tail, others: list[Evidence]) -> list[Evidence]:
        sums, profile, count = self._sums, self.profile, self._count
        sums.finish()
        # To lack cells says as much as it is rare among the rows that are nothing else.
        explained = sums.claims[sums.claims["traits"] & (LACKS | LABELLED) == LACKS]
        lacking = self._lacking - len(set(explained["row"][explained["digits"] > SIGN]))
        rarity = float(np.log10(count / max(lacking, min(1, count / 10**DOUBT))))

        def prior(traits: np.ndarray) -> np.ndarray:
            return np.where(traits & LACKS, rarity, -SIGN * profile.is_described)

        means = mean_digits(sums)
        evidence = [tail.unlabelled_mean(sums, means + np.minimum(prior(sums.marks.traits), 0))]
        if not len(sums.claims) + len(self._found.rows) + len(evidence[0].rows):
            return evidence
        chains = Chains(sums, prior)
        for each in chains.evidence():
            self._has_inner_sums |= ((each.weight >= DOUBT) & (each.rows < tail.rows[-1])).any()
            evidence.append(each)
        if len(self._found.rows):
            labelled = LabelledRows(self._found, sums, count, self._countries)
            evidence += labelled.evidence(chains, means, min(rarity, DOUBT), profile.is_described)
        verdicts = resolve(others + evidence)
        ends_in_addend = chains.covers(np.array(sums.length - 1), np.array(sums.length))
        return [*evidence, *tail.beside_summaries(verdicts, self._found, bool(ends_in_addend))]

    @property
    def unsettled(self) -> np.ndarray:
        """The rows that were added up though they are left out, or the reverse."""
        found = self._found
        was = found.rows[found.labels >= Label.PART] if self._given is None else self._given
        return np.setxor1d(self.aside, was, assume_unique=True)

    def next_effort(self, verdicts: RowRoles, effort: Effort) -> Effort:
        """`effort`, raised to what was found here."""
        has_summaries = (verdicts.roles[verdicts.weights >= DOUBT] == Role.SUMMARY).any()
        has_summaries |= len(self.unsettled) > 0
        least = (1 - SUMMARY_SHARE) * self._count
        return effort._replace(
            columns=self.profile.summable
            if has_summaries or self._has_unsummed
            else effort.columns,
            is_thorough=effort.is_thorough or self._has_inner_sums,
            seeks_regions=effort.seeks_regions
            or (self._has_regions and is_list_of_countries(self._countries)),
            constants=frozenset(
                each for each in effort.constants if self._constants[each] >= least
            ),
        )

    def categories(self, verdicts: RowRoles) -> Names:
        """The labels that recur and are never in doubt, and the columns of free text."""
        found = self._found
        names = list(zip(found.columns.tolist(), found.texts, strict=True))
        is_doubted = np.isin(found.rows, verdicts.rows[verdicts.weights >= DOUBT])
        doubted = {name for name, doubt in zip(names, is_doubted, strict=True) if doubt}
        repeated = {name for name, times in Counter(names).items() if times > 1}
        wordy = np.bincount(
            found.columns, (found.labels < Label.PART) * np.where(is_doubted, -1, 1)
        )
        free = {(column, FREE_TEXT) for column in np.flatnonzero(wordy >= FEWEST_ROWS).tolist()}
        return frozenset(repeated - doubted | free)
