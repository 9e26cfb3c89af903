from collections.abc import Sequence
from types import ModuleType

from mlepipe.arrays import Floats
from mlepipe.distributions.base import Distribution, Frozen, Remarks, Start, Summary
from mlepipe.distributions.counts import ZeroInflated
from mlepipe.distributions.families.poisson import Poisson
from mlepipe.distributions.parameters import Rate, Share

_POISSON = Poisson()


class ZeroInflatedPoisson(ZeroInflated):
    """Counts with more zeros than a Poisson's.

    A row is a structural zero with probability `zero`, and otherwise Poisson with mean `rate`.
    """

    parameters = (Share("zero", edges=(0.0,)), Rate("rate"))
    counts = _POISSON

    def start(self, data: Summary) -> Start:
        return 0.2, data.mean / 0.8

    def mean(self, zero: Floats, rate: Floats) -> Floats:
        return (1 - zero) * rate

    def scipy(self, stats: ModuleType, zero: float, rate: float) -> Frozen:
        from mlepipe.distributions.frozen import zero_inflated_poisson

        return zero_inflated_poisson(zero, rate)

    def limit(self, *params: float) -> tuple[Distribution, Sequence[float]] | None:
        return (_POISSON, params[1:]) if params[0] == 0 else None

    def remarks(self, params: Floats) -> Remarks:
        yield params[0] == 0, "There are no more zeros than a Poisson gives, so zero is 0."
