from collections.abc import Sequence
from functools import cached_property
from types import ModuleType

import numpy as np

from mlepipe.arrays import Floats, Numbers
from mlepipe.distributions.base import Frozen, Remarks, Start, Summary
from mlepipe.distributions.counts import OutOfTrials
from mlepipe.distributions.families.binomial import Binomial
from mlepipe.distributions.limits import Limit, WideDistribution, short_of
from mlepipe.distributions.parameters import Positive
from mlepipe.distributions.tails import log_beta_kernel, log_complement
from mlepipe.errors import MleError

_MOST_TRIALS = 1 << 20  # for a sum over all the outcomes


def _near_binomial(gap: Floats, p: Floats) -> Start:
    return np.maximum(p, 1e-100) / short_of(gap), np.maximum(1 - p, 1e-100) / short_of(gap)


def _log_mass(x: Floats, trials: Numbers, alpha: Floats, beta: Floats) -> Floats:
    """By Bayes' rule, at the posterior mean of p, so that nothing large cancels."""
    x, failures = np.minimum(x, trials), np.maximum(trials - x, 0)
    total = alpha + beta + trials
    p, rest = (alpha + x) / total, (beta + failures) / total
    prior = log_beta_kernel(alpha, beta, p, rest)
    posterior = log_beta_kernel(alpha + x, beta + failures, p, rest)
    outcome = Binomial(trials).logpdf(np.where(p < rest, x, failures), np.minimum(p, rest))
    return outcome + prior - posterior


class BetaBinomial(OutOfTrials, WideDistribution):
    """Successes out of `trials` that vary more than a binomial's, as defects do from lot to lot.

    Each row has its own p, from a beta with `alpha` and `beta`. Counts that are not overdispersed
    lead to the binomial, its limit.
    """

    parameters = (Positive("alpha"), Positive("beta"))

    @cached_property
    def limits(self) -> Sequence[Limit]:  # type: ignore[override]
        return [
            Limit(
                Binomial(**self.options),
                lambda alpha, beta: 1 / (alpha + beta),
                _near_binomial,
                lambda alpha, beta: [alpha / (alpha + beta)],
                held=("beta",),
                keeps={},
                note="The counts are not overdispersed, and the fit is the binomial limit: alpha "
                "and beta stand in for infinity. Fit binomial instead.",
            )
        ]

    def logpdf(self, x: Floats, alpha: Floats, beta: Floats) -> Floats:
        return np.where(x > self.trials, -np.inf, _log_mass(x, self.trials, alpha, beta))

    def logcdf(self, x: Floats, alpha: Floats, beta: Floats) -> Floats:
        below, above = self._tails(x, alpha, beta)
        return np.where(below < above, below, log_complement(above))

    def logsf(self, x: Floats, alpha: Floats, beta: Floats) -> Floats:
        below, above = self._tails(x, alpha, beta)
        return np.where(above < below, above, log_complement(below))

    def _tails(self, x: Floats, alpha: Floats, beta: Floats) -> Floats:
        """Running sums from both ends, once for each distinct distribution."""
        x, *given = np.broadcast_arrays(x, self.trials, alpha, beta)
        if (most := int(np.max(self.trials, initial=0))) > _MOST_TRIALS:
            raise MleError(f"A beta-binomial's CDF takes at most {_MOST_TRIALS:,} trials.")
        is_known = ~np.isnan(x + sum(given))
        each, which = np.unique(np.array(given)[:, is_known], axis=1, return_inverse=True)
        which, outcomes = which.ravel(), np.arange(most + 1.0)
        place = np.clip(x[is_known], -1, most).astype(int) + 1
        found, tails = np.empty((2, len(place))), np.full((2, *x.shape), np.nan)
        for first in range(0, each.shape[1], count := _MOST_TRIALS // (most + 1) + 1):
            trials, *shapes = each[:, first : first + count, None]
            logs = np.where(outcomes > trials, -np.inf, _log_mass(outcomes, trials, *shapes))
            logs = np.pad(logs, [(0, 0), (1, 1)], constant_values=-np.inf)
            rows = (first <= which) & (which < first + count)
            found[0, rows] = np.logaddexp.accumulate(logs, 1)[which[rows] - first, place[rows]]
            above = np.logaddexp.accumulate(logs[:, ::-1], 1)[:, ::-1]
            found[1, rows] = above[which[rows] - first, place[rows] + 1]
        tails[:, is_known] = found
        return tails

    def start(self, data: Summary) -> Start:
        p = (data.mean + 0.1) / (np.maximum(self.trials, data.high) + 1)
        return 4 * p, 4 * (1 - p)

    def scipy(self, stats: ModuleType, alpha: float, beta: float) -> Frozen:
        return stats.betabinom(int(self.trials), alpha, beta)

    def remarks(self, params: Floats) -> Remarks:
        yield from super().remarks(params)
        yield from self.remarks_on_trials()
