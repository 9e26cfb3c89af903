"""Fitting the candidates for each kind of column, and picking one."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from mlepipe.arrays import Floats, Mask
from mlepipe.distributions.zero_adjusted import PREFIX
from mlepipe.errors import DataError, MleError
from mlepipe.estimation.calls import likelihood_on
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.fitting import estimate
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.estimation.soundness import TOO_ROUGH, is_sound, refitted, sketch_error
from mlepipe.records import Candidate, Status
from mlepipe.selection.candidates import candidates_for, familiarity, least_n, standing
from mlepipe.selection.kinds import TREATED_AS, Diagnosis
from mlepipe.sources.sample import Sample
from mlepipe.statistics.extent import EXTENT

TIE = 2.0  # of AICc
# The likelihood ratio that a second parameter must bring for counts. One boundary test would take
# 2.71; with this, both alternatives together reject a true Poisson 5% of the time.
COUNT_THRESHOLD = 3.3
TENTATIVE_BELOW = 20
_MARGIN = 10.0  # of AICc: beyond a tie and any handicap


@dataclass
class Entry:
    """One candidate's fit to the groups for which it is one."""

    estimates: Estimates[Likelihood]
    listed: np.ndarray
    tried: np.ndarray

    @cached_property
    def figures(self) -> dict[str, Floats]:
        figures, k, n = self.estimates.criteria(), self.estimates.model.n_free, self.estimates.n
        correction = np.where(n > k + 1, 2 * k * (k + 1) / (n - k - 1), np.nan)
        return figures | {"aicc": figures["aic"] + correction}

    @cached_property
    def rows(self) -> list[list[float]]:
        """The figures by group, in the order of a `Candidate`."""
        return np.array([self.figures[name] for name in Candidate._fields[3:]]).T.tolist()


@dataclass
class Choice:
    sample: Sample
    diagnosis: Diagnosis
    entries: list[Entry] = field(default_factory=list)
    winner: np.ndarray = field(default_factory=lambda: np.zeros(0, int))  # -1 where there is none
    left_out: list[str] = field(default_factory=list)  # for want of the rows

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

    def winners(self) -> list[Estimates[Likelihood]]:
        """Each family that won somewhere, for the groups that it won."""
        won = (self.winner == position for position in range(len(self.entries)))
        each = zip(self.entries, won, strict=True)
        return [entry.estimates.restricted(groups) for entry, groups in each if groups.any()]

    def candidates(self, group: int) -> list[Candidate]:
        """By AICc; those that were not fitted come last."""
        found = []
        for entry in self.entries:
            model = entry.estimates.model
            if entry.estimates.ok[group]:
                found.append(Candidate(model.name, "fitted", "", *entry.rows[group]))
            elif entry.tried[group]:
                found.append(Candidate(model.name, "failed", str(entry.estimates.errors[group])))
            elif entry.listed[group]:
                found.append(
                    Candidate(model.name, "skipped", f"needs {least_n(model.name)} values")
                )
        return sorted(
            found, key=lambda c: (c.status != "fitted", np.inf if math.isnan(c.aicc) else c.aicc)
        )

    def notes(self, group: int, candidates: list[Candidate]) -> list[str]:
        chosen = self.entries[self.winner[group]].estimates.model.name
        notes = []
        ties = [c.family for c in candidates if c.delta <= TIE and c.family != chosen]
        if ties and self.diagnosis.of(group).kind != "counts":
            notes.append(f"These fit about as well: {', '.join(ties)}.")
        if len(candidates) > 1 and self.diagnosis.n[group] < TENTATIVE_BELOW:
            notes.append(f"With fewer than {TENTATIVE_BELOW} values, the choice is tentative.")
        untried = [f for f in self.left_out if f in candidates_for(self.diagnosis.of(group).kind)]
        untried += [c.family for c in candidates if c.reason.endswith(TOO_ROUGH)]
        if untried:
            notes.append(f"Left out, since an Accumulator keeps no rows: {', '.join(untried)}.")
        return notes


def choose_among(
    sample: Sample, diagnosis: Diagnosis, kinds: tuple[str, ...] = (), every_candidate: bool = False
) -> Choice:
    """The choice for each group, or for those of the given `kinds`. With `every_candidate`, the
    losers' figures have all their digits too."""
    groups = len(diagnosis.n)
    listed: dict[str, np.ndarray] = {}
    default: dict[str, np.ndarray] = {}
    for kind in kinds or TREATED_AS:
        if (members := diagnosis.has_kind(kind)).any():
            names = candidates_for(kind)
            default[names[0]] = default.get(names[0], False) | members
            for name in names:
                listed[name] = listed.get(name, False) | members
    choice = Choice(sample, diagnosis, winner=np.full(groups, -1))
    if not listed:
        return choice
    models = [likelihood_on(sample, name, {}) for name in sorted(listed, key=familiarity)]
    if not sample.rows.can_reread:
        choice.left_out = [model.name for model in models if model.needs_rows]
        models = [model for model in models if model.name not in choice.left_out]
    sample.request([*dict.fromkeys(r for model in models for r in model.requests())], more=True)

    def enough(name: str) -> Mask:
        zeros = sample[EXTENT].zeros if name.startswith(PREFIX) else 0
        return diagnosis.n - zeros >= least_n(name)

    # Where even the default has too few values to be ranked, nothing is compared with it.
    plain = np.any([members & ~enough(name) for name, members in default.items()], axis=0)
    for model in models:
        tried = listed[model.name] & enough(model.name) & ~plain | default.get(model.name, False)
        choice.entries.append(Entry(estimate(model, tried), listed[model.name], tried))
    if sample.is_sketched:
        _make_sound(choice, every_candidate)
    scores = _scores(choice)
    lowest = scores.min(axis=0)
    close = scores <= lowest + np.where(diagnosis.has_kind("counts"), 0.0, TIE)
    choice.winner = np.where(np.isfinite(lowest), close.argmax(axis=0), -1)
    lowest_aicc = np.fmin.reduce([entry.figures["aicc"] for entry in choice.entries])
    for entry in choice.entries:
        entry.figures["delta"] = entry.figures["aicc"] - lowest_aicc
    return choice


def _scores(choice: Choice) -> Floats:
    """By candidate and group; the lowest is the best."""
    counts, scores = choice.diagnosis.has_kind("counts"), []
    for entry in choice.entries:
        model, figures = entry.estimates.model, entry.figures
        ratio = COUNT_THRESHOLD * model.n_free - 2 * figures["loglik"]
        score = np.where(counts, ratio, figures["aicc"] + standing(model.name).handicap)
        # A degenerate spike, such as a zero scale on tied values, wins nothing.
        score = np.where(np.isfinite(score), score, np.finfo(float).max)
        scores.append(np.where(entry.estimates.ok, score, np.inf))
    return np.array(scores)


def _make_sound(choice: Choice, every_candidate: bool) -> None:
    """Where a sketch is too rough for a candidate, the rows are read only if it could win."""
    errors = [sketch_error(entry.estimates) for entry in choice.entries]
    scores = _scores(choice)
    slack = np.array([0 * scores[0] if e is None else 4 * e.loglik + _MARGIN for e in errors])
    slack = np.where(np.isfinite(scores), slack, 0.0)
    may_win = every_candidate | (scores - slack <= (scores + slack).min(axis=0))
    for place, (entry, error) in enumerate(zip(choice.entries, errors, strict=True)):
        unsound = entry.tried & may_win[place] & ~is_sound(entry.estimates, error)
        estimates = refitted(entry.estimates, error, unsound, entry.tried)
        choice.entries[place] = replace(entry, estimates=estimates)
