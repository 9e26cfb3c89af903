"""How well a family fits, by the size of the misfit as well as by its significance."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mlepipe.arrays import Mask
from mlepipe.distributions.support import LABELS
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.estimation.nonparametric import Steps
from mlepipe.results.empirical import coarse_steps, is_plain
from mlepipe.results.verdict.causes import causes
from mlepipe.results.verdict.checkpoints import Compared, between_steps, by_probability, compared
from mlepipe.results.verdict.misfit import Misfit, misfit_at

GOOD, ROUGH, POOR = "fits well", "fits roughly", "none of these fits well"
POOR_ALONE = "fits poorly"  # of a family that was asked for
TOO_FEW = "too few values to tell"
WORDS = (GOOD, ROUGH, POOR, POOR_ALONE, TOO_FEW, "")
LEAST_VALUES = 20  # with fewer, a normal often passes for an exponential
_LEAST_UNCENSORED = 15


@dataclass(frozen=True)
class Verdicts:
    """By group. One that has no fit, or a fit that cannot misfit, is not `judged`."""

    judged: Mask
    too_few: Mask
    misfit: Misfit
    steps: Steps | None = None
    comparison: Compared | None = None

    def codes(self, chosen: bool) -> np.ndarray:
        """Places among `WORDS`. `chosen` says that other families were tried."""
        words = np.array([0, 1, WORDS.index(POOR if chosen else POOR_ALONE)])[self.misfit.worst]
        words[self.too_few & (words == 0)] = WORDS.index(TOO_FEW)
        return np.where(self.judged, words, WORDS.index(""))

    def words(self, chosen: bool = True) -> np.ndarray:
        return np.array(WORDS, object)[self.codes(chosen)]

    def notes(self, groups: Mask, chosen: bool) -> dict[int, str]:
        """The verdict and its cause, for each of these groups that misfits."""
        bad, words = np.flatnonzero(groups & (self.misfit.worst > 0)), self.words(chosen)
        with np.errstate(all="ignore"):
            found = causes(self.comparison, self.misfit, bad)
        starts = {word: f"It {word}" for word in WORDS} | {POOR: POOR.capitalize()}
        return {
            group: f"{starts[words[group]]}: {cause}."
            for group, cause in zip(bad.tolist(), found, strict=True)
        }


def words_for(fit: Estimates[Likelihood]) -> np.ndarray:
    """By group, for a family that was asked for. Empty if nothing of the rows was kept."""
    if not fit.model.sample.can_reread:
        return np.full(len(fit.n), "", object)
    return judge(fit).words(chosen=False)


def judge_together(fits: Sequence[Estimates[Likelihood]]) -> list[Verdicts]:
    """Of fits to different groups of one sample. Those of one kind share a pass over it."""
    found: dict[Estimates[Likelihood], Verdicts] = {}
    for whole in (False, True):
        alike = [
            fit
            for fit in fits
            if fit.model.support is not LABELS
            and fit.model.support.whole == whole
            and fit.model.sample is fits[0].model.sample
            and is_plain(fit.model)
        ]
        if len(alike) > 1:
            steps = coarse_steps(*alike)
            found |= {fit: judge(fit, steps.select(fit.ok[steps.group])) for fit in alike}
    return [found.get(fit) or judge(fit) for fit in fits]


def judge(fit: Estimates[Likelihood], steps: Steps | None = None) -> Verdicts:
    model, nowhere = fit.model, np.zeros(len(fit.n), int)
    if model.support is LABELS or not fit.ok.any():
        misfit = Misfit(nowhere, nowhere, nowhere, 0.0 * nowhere, nowhere)
        return Verdicts(nowhere > 0, nowhere > 0, misfit)
    with np.errstate(all="ignore"):
        if model.sample.binding.exposure is None:
            comparison = compared(fit, steps := steps or coarse_steps(fit))
            points, n = between_steps(comparison), comparison.n
        else:
            steps, comparison, points, n = None, None, by_probability(fit), fit.n
        kinked = [parameter.kinked for parameter in model.distribution.parameters]
        n_smooth = (model.regular(fit.params) & ~np.array(kinked)[:, None]).sum(axis=0)
        misfit = misfit_at(points, n_smooth - model.support.has_atom * (n < fit.n), comparison)
        too_few = n < LEAST_VALUES
        is_censored = model.sample.binding.is_censored
        if is_censored or not model.support.whole:
            # So few different values that the parameters can match them all leave nothing to check.
            levels = (np.diff(points.seen, prepend=0) != 0) & (points.seen > 0) & (points.seen < 1)
            too_few |= np.bincount(points.group, levels, len(n)) <= n_smooth
        if is_censored:
            too_few |= model.informative < _LEAST_UNCENSORED
    return Verdicts(fit.ok, too_few, misfit, steps, comparison)
