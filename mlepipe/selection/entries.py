"""One contender's fits in the automatic choice, and the figures by which they are ranked."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from mlepipe.arrays import Floats, Mask
from mlepipe.distributions.base import Distribution
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.records import Candidate
from mlepipe.results.truncated import Truncated
from mlepipe.results.verdict import Verdicts
from mlepipe.selection.candidates import Contender
from mlepipe.sources.sample import Sample
from mlepipe.statistics.block import Block
from mlepipe.statistics.sums import SumsAt


@dataclass
class Entry:
    contender: Contender
    sample: Sample  # the choice's, perhaps a sketch, even where the estimates needed the rows
    estimates: Estimates[Likelihood]
    listed: Mask
    tried: Mask
    rounded: Mask  # the groups in which a density meets counts, and is read as a rounded value's
    below_zero: Floats | None = None  # its weight there, in the groups that have no such values
    verdicts: Verdicts | None = None  # only for the groups that it has led, or might have

    @property
    def name(self) -> str:
        return self.estimates.model.name

    @cached_property
    def figures(self) -> dict[str, Floats]:
        estimates, model = self.estimates, self.estimates.model
        if (rounded := self.rounded & estimates.ok).any():
            at = np.where(rounded, estimates.params, np.nan)
            mass = self.sample[SumsAt(partial(_log_masses, model.distribution), at, counts=True)]
            estimates = replace(estimates, loglik=np.where(rounded, mass[0], estimates.loglik))
        return estimates.criteria() | {"aicc": estimates.aicc}

    @cached_property
    def rows(self) -> list[list[float]]:
        """The figures by group, in the order of a `Candidate`."""
        return np.array([self.figures[name] for name in Candidate._fields[3:]]).T.tolist()

    def to_judge(self, groups: Mask) -> Estimates[Likelihood]:
        return on_sketch(self.estimates.restricted(groups), self.sample)


def on_sketch(fit: Estimates[Likelihood], sample: Sample) -> Estimates[Likelihood]:
    """A fit that needed no sketch, or more than one, is still judged and described from it."""
    if sample.is_sketched and not fit.model.sample.is_sketched:
        return replace(fit, model=fit.model.on(sample))
    return fit


def least_n(contender: Contender, model: Likelihood) -> int:
    """The values that it takes to be ranked; for a zero-adjusted family, those above 0."""
    return max(len(model.names) - model.support.has_atom + 2, contender.least_n)


def _log_masses(distribution: Distribution, block: Block, *params: Floats) -> list[Floats]:
    return [Truncated(distribution, np.array(params), block.x - 0.5, block.x + 0.5).log_mass]
