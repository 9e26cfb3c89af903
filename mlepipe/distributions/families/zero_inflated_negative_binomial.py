from types import ModuleType

import numpy as np

from mlepipe.distributions.base import Frozen, Start, Summary
from mlepipe.distributions.counts import ZeroInflated
from mlepipe.distributions.families.negative_binomial import NegativeBinomial
from mlepipe.distributions.families.zero_inflated_poisson import ZeroInflatedPoisson
from mlepipe.distributions.limits import Limit, WideDistribution
from mlepipe.distributions.parameters import Positive, Rate, Share
from mlepipe.distributions.zero_adjusted import moments_with_zeros


class ZeroInflatedNegativeBinomial(ZeroInflated, WideDistribution):
    """Overdispersed counts with more zeros than a negative binomial's.

    A row is a structural zero with probability `zero`, and otherwise a negative binomial with the
    mean `mu` and the variance mu + mu² / size.
    """

    parameters = (Share("zero", edges=(0.0,)), Rate("mu"), Positive("size", edges=(np.inf,)))
    counts = NegativeBinomial()
    limits = (
        Limit(
            counts,
            lambda zero, mu, size: zero,
            lambda gap, mu, size: (gap, mu, size),
            lambda zero, mu, size: (mu, size),
            held=("zero",),
            keeps={"mu": "mu", "size": "size"},
            note="There are no more zeros than a negative binomial gives, so zero is 0.",
        ),
        Limit(
            ZeroInflatedPoisson(),
            lambda zero, mu, size: 1 / size,
            lambda gap, zero, rate: (zero, rate, np.divide(1, gap)),
            lambda zero, mu, size: (zero, mu),
            held=("size",),
            keeps={"zero": "zero", "mu": "rate"},
            note="Apart from the zeros the counts are not overdispersed, so size is inf.",
        ),
    )

    def start(self, data: Summary) -> Start:
        return 0.3, data.mean / 0.7, 2.0

    def scipy(self, stats: ModuleType, *params: float) -> Frozen:
        return self.own_frozen(*params)

    def mean_and_variance(self, *params: float) -> tuple[float, float]:
        zero, mu, size = params
        return moments_with_zeros(zero, mu, mu + mu * mu / size)
