"""What stands in for a small sample of a wide or shifted family, or of a mixture.

Its likelihood is far from normal: it bends, and runs into limits and ends of the support. Evenly
spread quantiles of the fit are a sample whose likelihood does the same.
"""

from functools import cached_property

import numpy as np
import pandas as pd

from mlepipe.arrays import Floats, Interval, Mask
from mlepipe.estimation.answers import Answers
from mlepipe.estimation.calls import likelihood_of
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.fitting import estimate
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.estimation.profile import SMALL_SAMPLE
from mlepipe.estimation.questions import Question
from mlepipe.results.stored.approximation import NormalApproximation
from mlepipe.sources.base import Binding
from mlepipe.sources.frame import FrameSource
from mlepipe.sources.sample import Sample


class TypicalSample(NormalApproximation):
    @property
    def _is_small(self) -> Mask:
        return self.n - self.censored < SMALL_SAMPLE

    @property
    def _can_be_imitated(self) -> bool:
        binding = self.sample.binding
        return binding.has_only_events and binding.exposure is None

    def caveats(self, level: float, joint: bool) -> list[str]:
        if not self._is_small.any() or (self._is_stored(level) and not joint):
            return super().caveats(level, joint)
        if not joint:
            outcome = "are scaled from the stored 95% ones"
        elif self._can_be_imitated:
            outcome = "come from a typical sample of the fit"
        else:
            outcome = "are withheld: ask the original fit"
        note = (
            f"A stored fit has no rows. Under {SMALL_SAMPLE} values, its covariance is no guide "
            f"for so many parameters, so these intervals {outcome}."
        )
        return [note] + ([] if self._is_small.all() else super().caveats(level, joint))

    def intervals(self, estimates: Estimates | None, level: float) -> Interval:
        lower, upper = super().intervals(estimates, level)
        if self._ends is None or self._is_stored(level):
            return lower, upper
        least, most = self._scaled(self._ends, level).swapaxes(0, 1)
        return np.where(self._is_small, least, lower), np.where(self._is_small, most, upper)

    def exact_bounds(self, question: Question, params: Floats, level: float) -> Interval:
        """They lie as far from the estimate as the typical sample's do from its own."""
        stretch = question.stretch(self.distribution)
        bounds = np.array(stretch)[:, None] + 0 * self.n
        if self._can_be_imitated and self._is_small.any():
            own = stretch(np.array(Answers(self._typical, level).smooth(question)))
            offset = stretch(question.smooth(self.distribution, *params)) - own[0]
            ends = stretch.inverse(own[1:] + np.nan_to_num(offset, posinf=0, neginf=0))
            bounds = np.where(self._typical.ok, ends, bounds)
        if not self._is_small.all():
            bounds = np.where(self._is_small, bounds, super().exact_bounds(question, params, level))
        return bounds[0], bounds[1]

    @cached_property
    def _typical(self) -> Estimates[Likelihood]:
        """Any censored rows are the greatest. A large group gets no rows."""
        sizes = np.where(self._is_small, self.n - self.censored, 0).astype(int)
        sizes += self._is_small & (self.censored > 0)
        group = np.arange(len(sizes)).repeat(sizes)
        rank = np.arange(len(group)) - (sizes.cumsum() - sizes)[group]
        is_seen = rank < (self.n - self.censored)[group]
        x = self.distribution.ppf((rank + is_seen / 2) / self.n[group], *self._params[:, group])
        weights = np.where(is_seen, 1, self.censored[group])
        rows = FrameSource(pd.DataFrame({"x": x, "n": weights, "seen": is_seen}), group, len(sizes))
        binding = Binding("x") if is_seen.all() else Binding("x", "n", "seen")
        return estimate(likelihood_of(self.distribution, Sample(rows, binding), self.fixed))
