"""Fitting the candidates for each kind of column, and picking one."""

import math
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from mlepipe import families
from mlepipe.errors import DataError, MleError
from mlepipe.fitting import family_on, fit_model
from mlepipe.likelihood.family import Family
from mlepipe.likelihood.zero_adjusted import PREFIX
from mlepipe.records import Candidate, Status
from mlepipe.results.tables import criteria
from mlepipe.selection.kinds import LABEL_KINDS, TREATED_AS, Diagnosis
from mlepipe.sources.sample import Sample
from mlepipe.statistics.extent import EXTENT

TIE = 2.0  # of AICc
# The likelihood ratio that a second parameter must bring for counts. One boundary test would take
# 2.71; with this, both alternatives together reject a true Poisson 5% of the time.
COUNT_THRESHOLD = 3.3
TENTATIVE_BELOW = 20


@cache
def candidates_for(kind: str, censored: bool) -> list[str]:
    """The most familiar comes first, and is the default."""
    if kind in LABEL_KINDS:
        return ["bernoulli" if kind == "two" else "categorical"]
    adjusted = "zeros" in kind
    suits = {"positive", "unit"} if "unit" in kind else {"positive" if adjusted else kind}
    needs = {"event"} if censored else set()
    found = [
        family
        for family in map(families.family_named, families.NAMES)
        if suits & set(family.candidacy.kinds)
        and needs | ({"zero_adjusted"} if adjusted else set()) <= set(family.options)
    ]
    found.sort(key=lambda family: family.candidacy.familiarity)
    return [PREFIX * adjusted + family.name for family in found]


@dataclass
class Entry:
    """One candidate's fit to the groups for which it is one."""

    model: Family
    listed: np.ndarray
    tried: np.ndarray
    fitted: np.ndarray
    figures: dict[str, np.ndarray]


@dataclass
class Choice:
    sample: Sample
    diagnosis: Diagnosis
    entries: list[Entry] = field(default_factory=list)
    winner: np.ndarray = field(default_factory=lambda: np.zeros(0, int))  # -1 where there is none
    lowest_aicc: np.ndarray = field(default_factory=lambda: np.zeros(0))

    def status(self, group: int) -> tuple[Status, str]:
        if self.winner[group] >= 0:
            return "fitted", ""
        if (error := self.error(group)) is not None:
            return "failed", str(error)
        return "skipped", self.diagnosis.of(group).why

    def error(self, group: int) -> MleError | None:
        """Why the default family failed."""
        return next((e.model.errors[group] for e in self.entries if group in e.model.errors), None)

    def require_fit(self) -> Family:
        if self.winner[0] < 0:
            raise self.error(0) or DataError(
                f"Column {self.sample.name!r} is skipped: {self.diagnosis.of(0).why}. To fit it "
                "all the same, name a family."
            )
        return self.entries[self.winner[0]].model

    def candidates(self, group: int) -> list[Candidate]:
        """By AICc; those that were not fitted come last."""
        found = []
        for entry in self.entries:
            model = entry.model
            if entry.fitted[group]:
                figures = {name: float(values[group]) for name, values in entry.figures.items()}
                delta = figures["aicc"] - float(self.lowest_aicc[group])
                found.append(Candidate(model.name, "fitted", "", **figures, delta=delta))
            elif entry.tried[group]:
                found.append(Candidate(model.name, "failed", str(model.errors[group])))
            elif entry.listed[group]:
                found.append(Candidate(model.name, "skipped", f"needs {_least_n(model)} values"))
        return sorted(
            found, key=lambda c: (c.status != "fitted", np.inf if math.isnan(c.aicc) else c.aicc)
        )

    def notes(self, group: int, candidates: list[Candidate]) -> list[str]:
        chosen = self.entries[self.winner[group]].model.name
        notes = []
        ties = [c.family for c in candidates if c.delta <= TIE and c.family != chosen]
        if ties and self.diagnosis.of(group).kind != "counts":
            notes.append(f"These fit about as well: {', '.join(ties)}.")
        if len(candidates) > 1 and self.diagnosis.n[group] < TENTATIVE_BELOW:
            notes.append(f"With fewer than {TENTATIVE_BELOW} values, the choice is tentative.")
        return notes


def _least_n(model: Family) -> int:
    own = len(getattr(model, "positive", model).parameters)
    return max(own + 2, model.candidacy.min_n)


def choose_among(sample: Sample, diagnosis: Diagnosis, kinds: tuple[str, ...] = ()) -> Choice:
    """The choice for each group, or for those of the given `kinds`."""
    groups = len(diagnosis.n)
    listed: dict[str, np.ndarray] = {}
    default: dict[str, np.ndarray] = {}
    for kind in kinds or TREATED_AS:
        if (members := diagnosis.has_kind(kind)).any():
            names = candidates_for(kind, sample.binding.event is not None)
            default[names[0]] = default.get(names[0], False) | members
            for name in names:
                listed[name] = listed.get(name, False) | members
    choice = Choice(sample, diagnosis, winner=np.full(groups, -1))
    if not listed:
        return choice
    models = [family_on(sample, {}, name) for name in listed]
    models.sort(key=lambda model: model.candidacy.familiarity)
    sample.request([*dict.fromkeys(r for model in models for r in model.requests())], more=True)

    def enough(model: Family) -> np.ndarray:
        zeros = sample[EXTENT].zeros if model.name.startswith(PREFIX) else 0
        return diagnosis.n - zeros >= _least_n(model)

    # Where even the default has too few values to be ranked, nothing is compared with it.
    plain = np.zeros(groups, bool)
    for model in models:
        plain |= default.get(model.name, False) & ~enough(model)
    for model in models:
        tried = listed[model.name] & enough(model) & ~plain | default.get(model.name, False)
        fit_model(model, tried)
        figures = criteria(model)
        k, n = model.n_free, model.n
        figures["aicc"] = figures["aic"] + np.where(
            n > k + 1, 2 * k * (k + 1) / (n - k - 1), np.nan
        )
        choice.entries.append(Entry(model, listed[model.name], tried, model.ok.copy(), figures))
    _pick(choice)
    return choice


def _pick(choice: Choice) -> None:
    counts = choice.diagnosis.has_kind("counts")
    scores = []
    for entry in choice.entries:
        model, figures = entry.model, entry.figures
        ratio = COUNT_THRESHOLD * model.n_free - 2 * figures["loglik"]
        score = np.where(counts, ratio, figures["aicc"] + model.candidacy.handicap)
        # A degenerate spike, such as a zero scale on tied values, wins nothing.
        score = np.where(np.isfinite(score), score, np.finfo(float).max)
        scores.append(np.where(entry.fitted, score, np.inf))
    lowest = np.min(scores, axis=0)
    close = np.array(scores) <= lowest + np.where(counts, 0.0, TIE)
    choice.winner = np.where(np.isfinite(lowest), close.argmax(axis=0), -1)
    choice.lowest_aicc = np.fmin.reduce([entry.figures["aicc"] for entry in choice.entries])
    for position, entry in enumerate(choice.entries):  # later work is only for the groups it won
        entry.model.ok &= choice.winner == position
