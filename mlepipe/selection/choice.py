"""The outcome of the automatic choice: each group's winner, and how the others fared."""

import math
from dataclasses import dataclass, field

import numpy as np

from mlepipe.arrays import Mask
from mlepipe.errors import DataError, MleError
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.records import Candidate, Status
from mlepipe.results.verdict import WORDS
from mlepipe.selection.entries import Entry, least_n
from mlepipe.selection.kinds import TREATED_AS, Diagnosis
from mlepipe.sources.sample import Sample

TIE = 2.0  # of AICc
ROUNDED_HANDICAP = 6.0  # of a rounded measurement against counts
LEAST_ROUNDED_MEAN = 3.0  # below it, rounding would leave too little of a measurement
MOST_BELOW_ZERO = 0.005  # the weight that a model of values which are never negative may put there


@dataclass
class Choice:
    sample: Sample
    diagnosis: Diagnosis
    is_own_list: bool = False  # the user named the contenders
    entries: list[Entry] = field(default_factory=list)
    winner: np.ndarray = field(default_factory=lambda: np.zeros(0, int))  # -1 where there is none
    left_out: dict[str, Mask] = field(default_factory=dict)  # for want of the rows

    def status(self, group: int) -> tuple[Status, str]:
        if self.winner[group] >= 0:
            return "fitted", ""
        if (error := self.error(group)) is not None:
            return "failed", str(error)
        return "skipped", self.diagnosis.of(group).why

    def error(self, group: int) -> MleError | None:
        """Why the default family failed."""
        return next(
            (e.estimates.errors[group] for e in self.entries if group in e.estimates.errors), None
        )

    def require_fit(self) -> Estimates[Likelihood]:
        if self.winner[0] < 0:
            raise self.error(0) or DataError(
                f"Column {self.sample.name!r} is skipped: {self.diagnosis.of(0).why}. To fit it "
                "all the same, name a family."
            )
        return self.entries[self.winner[0]].estimates

    def wins(self) -> list[tuple[Entry, Mask]]:
        """Each entry that won somewhere, with the groups that it won."""
        each = ((entry, self.winner == place) for place, entry in enumerate(self.entries))
        return [(entry, groups) for entry, groups in each if groups.any()]

    def winners(self) -> list[Estimates[Likelihood]]:
        return [entry.estimates.restricted(groups) for entry, groups in self.wins()]

    def verdicts(self) -> np.ndarray:
        """By group, the place of its verdict among `WORDS`."""
        codes = np.full(len(self.winner), WORDS.index(""))
        for entry, groups in self.wins():
            assert entry.verdicts is not None
            codes[groups] = entry.verdicts.codes(chosen=True)[groups]
        return codes

    def treated_as(self, group: int) -> str:
        is_rounded = self.winner[group] >= 0 and self.entries[self.winner[group]].rounded[group]
        return "rounded measurements" if is_rounded else TREATED_AS[self.diagnosis.of(group).kind]

    def candidates(self, group: int) -> list[Candidate]:
        """By AICc; those that were not fitted come last. A mixture stands once, at its best."""
        found = []
        for place, entry in enumerate(self.entries):
            if entry.estimates.ok[group]:
                own = Candidate(
                    entry.name, "fitted", self._remark(entry, group), *entry.rows[group]
                )
            elif entry.tried[group]:
                own = Candidate(entry.name, "failed", str(entry.estimates.errors[group]))
            elif entry.listed[group]:
                needed = least_n(entry.contender, entry.estimates.model)
                own = Candidate(entry.name, "skipped", f"needs {needed} values")
            else:
                continue
            found.append((place != self.winner[group], _rank(own), own))
        best = {each.family: each for *_, each in sorted(found, reverse=True)}
        return sorted(best.values(), key=_rank)

    def _remark(self, entry: Entry, group: int) -> str:
        if entry.below_zero is not None and entry.below_zero[group] > MOST_BELOW_ZERO:
            return f"puts {entry.below_zero[group]:.1%} below 0"
        return f"{count} components" if (count := entry.contender.components) > 1 else ""


def _rank(candidate: Candidate) -> tuple[bool, float]:
    return candidate.status != "fitted", np.inf if math.isnan(candidate.aicc) else candidate.aicc
