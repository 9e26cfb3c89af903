"""Fitting the contenders for each kind of column, and picking one."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from mlepipe.arrays import Floats, Mask
from mlepipe.errors import DataError, MleError
from mlepipe.estimation.fitting import estimate
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.estimation.soundness import is_sound, refitted, sketch_error
from mlepipe.estimation.sparse import estimate_among
from mlepipe.results.verdict import LEAST_VALUES, judge, judge_together
from mlepipe.results.verdict.misfit import GROSS
from mlepipe.selection.candidates import (
    END_HANDICAP,
    INFLATED_COUNTS,
    ROUNDS,
    TWO_NORMALS,
    Contender,
    contenders_for,
    lineup,
)
from mlepipe.selection.choice import (
    LEAST_ROUNDED_MEAN,
    MOST_BELOW_ZERO,
    ROUNDED_HANDICAP,
    TIE,
    Choice,
)
from mlepipe.selection.entries import Entry, least_n
from mlepipe.selection.kinds import LABEL_KINDS, NUMBER_KINDS, TREATED_AS, Diagnosis
from mlepipe.sources.sample import Sample
from mlepipe.statistics.extent import EXTENT
from mlepipe.statistics.moments import MOMENTS

# The likelihood ratio that a second parameter must bring for counts. One boundary test would take
# 2.71; with this, both alternatives together reject a true Poisson 5% of the time.
COUNT_THRESHOLD = 3.3
_SHORT_BELOW = 250  # values, among which two humps may pass for a uniform
_UNIFORM_LEAD = 4.0  # of AICc, beyond its handicap, that a uniform needs over two normals
_MANY_ZEROS = 0.02
_FEW_COMPONENTS = 3  # a slight misfit of the body is not worth more
_MARGIN = 10.0  # of AICc: beyond a tie and any handicap
_UNRANKED, _UNFIT = 1e300, 1e301  # scores: without an AICc, and with weight below zero


def choose_among(
    sample: Sample,
    diagnosis: Diagnosis,
    kinds: tuple[str, ...] = (),
    every_candidate: bool = False,
    own_list: Sequence[Contender] = (),
) -> Choice:
    """The choice for each group, or for those of the given `kinds`. With `every_candidate`, the
    losers' figures have all their digits too. An `own_list` serves all groups but labels."""
    is_own_list = bool(own_list) and bool(diagnosis.has_kind(*NUMBER_KINDS).any())
    choice = Choice(sample, diagnosis, is_own_list, winner=np.full(len(diagnosis.n), -1))
    members = [(kind, diagnosis.has_kind(kind)) for kind in kinds or TREATED_AS]
    members = [(kind, groups) for kind, groups in members if groups.any()]
    if not members:
        return choice
    contest = _Contest(choice, every_candidate)
    if is_own_list:
        contest.first_round(dict.fromkeys(own_list, diagnosis.has_kind(*NUMBER_KINDS)), {})
    else:
        defaults: dict[Contender, Mask] = {}
        for kind, groups in members:
            for each in contenders_for(kind, 0)[:1] + _stand_ins(kind):
                defaults[each] = defaults.get(each, np.False_) | groups
        members += contest.as_measurements()
        contest.first_round(lineup(0, members), defaults)
        for stage in range(1, len(ROUNDS)):
            misfits = contest.worst > 0
            listed = lineup(stage, [(kind, groups & misfits) for kind, groups in members])
            if stage == 1:
                contest.challenge(listed)
            if not contest.next_round(listed):
                break
    lowest = np.fmin.reduce([entry.figures["aicc"] for entry in choice.entries])
    for entry in choice.entries:
        entry.figures["delta"] = entry.figures["aicc"] - lowest
    return choice


def _stand_ins(kind: str) -> list[Contender]:
    """For a default that would put weight below zero."""
    return [each for each in contenders_for(kind, 0) if each.family == "lognormal"]


class _Contest:
    """Adds each round's entries to a choice, and keeps its winners up to date."""

    def __init__(self, choice: Choice, every_candidate: bool) -> None:
        self.choice, self.sample, self.every_candidate = choice, choice.sample, every_candidate
        self.diagnosis, size = choice.diagnosis, len(choice.winner)
        self.counts = self.diagnosis.has_kind("counts")
        self.best = np.full(size, np.inf)  # these four are the winners'
        self.rank, self.worst = np.zeros((2, size), int)
        self.misses_points = np.zeros(size, bool)
        self.mixtures: dict[str, Floats] = {}  # their scores in the last round

    def as_measurements(self) -> list[tuple[str, Mask]]:
        """The counts that may be rounded measurements, by the kind that they would then be."""
        if not (self.counts.any() and self.sample.binding.is_complete):
            return []
        rounded = self.counts & (self.sample[MOMENTS].mean >= LEAST_ROUNDED_MEAN)
        has_zeros = self.sample[EXTENT].zeros > 0
        return [("positive", rounded & ~has_zeros), ("rounded zeros", rounded & has_zeros)]

    def first_round(
        self, listed: Mapping[Contender, Mask], defaults: Mapping[Contender, Mask]
    ) -> None:
        models = {each: each.likelihood(self.sample) for each in listed}
        if self.choice.is_own_list:
            self.counts = self._is_whole() & any(model.support.whole for model in models.values())
            tried = dict(listed)
        else:
            enough = {each: self._has_enough(each, model) for each, model in models.items()}
            # Where even the default has too few values to be ranked, nothing is compared with it.
            few = np.any([groups & ~enough[each] for each, groups in defaults.items()], axis=0)
            tried = {e: listed[e] & enough[e] & ~few | defaults.get(e, False) for e in listed}
        entries, scores = self._enter(models, listed, tried)
        self.best = scores.min(axis=0)
        is_whole = np.array([entry.estimates.model.support.whole for entry in entries])
        has_ties = ~is_whole[scores.argmin(axis=0)] & (not self.choice.is_own_list)
        is_close = scores <= self.best + TIE * has_ties
        winner = self.choice.winner = np.where(self.best < np.inf, is_close.argmax(axis=0), -1)
        wins = self.choice.wins()
        judged = judge_together([entry.to_judge(groups) for entry, groups in wins])
        for (entry, groups), verdicts in zip(wins, judged, strict=True):
            entry.verdicts = verdicts
            self._record(entry, groups)
        self.best = np.where(winner >= 0, scores[winner, np.arange(len(winner))], np.inf)

    def next_round(self, listed: Mapping[Contender, Mask]) -> bool:
        """A contender must be clearly likelier than the winner so far, and fit no worse. Of those,
        the one with the best verdict wins, and then the likeliest. False if no round follows."""
        models, listed = {}, self._promising(listed)
        for each in listed:
            with suppress(MleError):  # not every wrapper takes every kind of censoring
                models[each] = each.likelihood(self.sample)
        tried = {each: listed[each] & self._has_enough(each, models[each]) for each in models}
        if not (models := {each: model for each, model in models.items() if tried[each].any()}):
            return False
        first, bar = len(self.choice.entries), np.minimum(self.best - TIE, _UNRANKED)
        entries, scores = self._enter(models, listed, tried)
        each_score = zip((entry.contender for entry in entries), scores, strict=True)
        self.mixtures = {each.family: score for each, score in each_score if each.components > 1}
        for place in np.argsort(scores.argsort(axis=0).argsort(axis=0).mean(axis=1)).tolist():
            entry, score = entries[place], scores[place]
            if (groups := (score < bar) & ((self.rank > 0) | (score < self.best))).any():
                entry.verdicts = judge(entry.to_judge(groups))
                rank = entry.verdicts.misfit.rank
                groups &= ~entry.verdicts.too_few | (self.diagnosis.n < LEAST_VALUES)
                groups &= (rank < self.rank) | (rank == self.rank) & (score < self.best)
                self.choice.winner[groups], self.best[groups] = first + place, score[groups]
                self._record(entry, groups)
        return bool(self.mixtures)

    def _record(self, winner: Entry, groups: Mask) -> None:
        assert winner.verdicts is not None
        misfit = winner.verdicts.misfit
        self.rank[groups] = misfit.rank[groups]
        self.misses_points[groups] = misfit.points_outside[groups] > 0
        self.worst[groups] = misfit.worst[groups]

    def challenge(self, listed: dict[Contender, Mask]) -> None:
        """Two winners meet one more contender even if they fit well. In a short column, two humps
        pass for a uniform; and counts with too many zeros pass for amounts with exact zeros."""
        for entry, groups in self.choice.wins():
            if entry.name == "uniform":
                challenger, groups = TWO_NORMALS, groups & (self.diagnosis.n < _SHORT_BELOW)
                self.best[groups] += _UNIFORM_LEAD
            elif entry.estimates.model.support.has_atom:
                has_many = entry.estimates.params[0] >= _MANY_ZEROS
                challenger, groups = INFLATED_COUNTS, groups & entry.rounded & has_many
            else:
                continue
            if groups.any():
                listed[challenger] = listed.get(challenger, np.False_) | groups

    def _promising(self, listed: Mapping[Contender, Mask]) -> dict[Contender, Mask]:
        """The mixture that was likeliest with one component fewer gets another. While the winner
        misses the 1% or the 99% point, so do all that had a fit."""
        if not self.mixtures:
            return dict(listed)
        least, found = np.min([*self.mixtures.values()], axis=0), {}
        for each, groups in listed.items():
            score = self.mixtures.get(each.family, np.inf)
            found[each] = groups & (score < _UNRANKED) & ((score == least) | self.misses_points)
            if each.components > _FEW_COMPONENTS:
                found[each] &= self.misses_points | (self.worst == GROSS)
        return found

    def _is_whole(self) -> Mask:
        return (self.sample[EXTENT].fractional == 0) & self.sample.binding.is_complete

    def _has_enough(self, contender: Contender, model: Likelihood) -> Mask:
        zeros = self.sample[EXTENT].zeros if model.support.has_atom else 0
        return self.diagnosis.n - zeros >= least_n(contender, model)

    def _enter(
        self,
        models: Mapping[Contender, Likelihood],
        listed: Mapping[Contender, Mask],
        tried: Mapping[Contender, Mask],
    ) -> tuple[list[Entry], Floats]:
        """The new entries, and their scores by entry and group."""
        if not self.sample.rows.can_reread:
            self.choice.left_out |= {m.name: tried[e] for e, m in models.items() if m.needs_rows}
            models = {each: model for each, model in models.items() if not model.needs_rows}
        if not models:
            raise DataError("These families need the rows, which an Accumulator does not keep.")
        requests = (request for model in models.values() for request in model.requests())
        self.sample.request([*dict.fromkeys(requests)], more=True)
        entries = []
        for each, model in models.items():
            rounded = self.counts & (not model.support.whole) & listed[each]
            estimates = (
                estimate_among(model, tried[each])
                if self.choice.entries
                else estimate(model, tried[each])
            )
            entries.append(Entry(each, self.sample, estimates, listed[each], tried[each], rounded))
        scores = np.array([self._score(entry) for entry in entries])
        if self.sample.is_sketched:
            entries = self._made_sound(entries, scores)
            scores = np.array([self._score(entry) for entry in entries])
        self.choice.entries += entries
        return entries, scores

    def _score(self, entry: Entry) -> Floats:
        """By group; the lowest is the best."""
        estimates, figures, model = entry.estimates, entry.figures, entry.estimates.model
        score = figures["aicc"]
        if not self.choice.is_own_list:
            ratio = COUNT_THRESHOLD * model.n_free - 2 * figures["loglik"]
            score = np.where(self.counts, ratio + ROUNDED_HANDICAP * entry.rounded, score)
            score = score + END_HANDICAP * model.on_limits(estimates.params).any(axis=0)
        # A degenerate spike, such as a zero scale on tied values, wins nothing.
        score = np.where(np.isfinite(score), score + entry.contender.handicap, _UNRANKED)
        amounts = estimates.ok & ~self.diagnosis.has_kind("signed", *LABEL_KINDS)
        if model.support.lower < 0 and amounts.any() and not self.choice.is_own_list:
            zero = np.where(self.counts, -0.5, 0.0)
            entry.below_zero = np.where(amounts, model.distribution.cdf(zero, *estimates.params), 0)
            score = np.where(entry.below_zero > MOST_BELOW_ZERO, _UNFIT, score)
        return np.where(estimates.ok, score, np.inf)

    def _made_sound(self, entries: list[Entry], scores: Floats) -> list[Entry]:
        """Where a sketch is too rough for a contender, the rows are read only if it could win."""
        errors = [sketch_error(entry.estimates) for entry in entries]
        slack = np.array([0 * self.best if e is None else 4 * e.loglik + _MARGIN for e in errors])
        slack = np.where(np.isfinite(scores) & ~np.isnan(slack), slack, 0.0)
        may_win = scores - slack <= np.minimum((scores + slack).min(axis=0), self.best)
        sound = []
        for entry, error, matters in zip(entries, errors, may_win, strict=True):
            unsound = entry.tried & (matters | self.every_candidate)
            unsound &= ~is_sound(entry.estimates, error)
            estimates = refitted(entry.estimates, error, unsound, entry.tried)
            sound.append(
                entry if estimates is entry.estimates else replace(entry, estimates=estimates)
            )
        return sound
