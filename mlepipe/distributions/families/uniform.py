from collections.abc import Mapping, Sequence
from types import ModuleType

import numpy as np

from mlepipe.arrays import Floats, Numbers
from mlepipe.distributions.base import Distribution, Frozen, Remarks, Start, Summary
from mlepipe.distributions.parameters import Parameter
from mlepipe.distributions.support import Support


class Uniform(Distribution):
    """Values spread evenly between two ends.

    Density 1 / (b − a). The estimates are the least and the greatest value. They have no standard
    error in the usual sense, but their intervals are exact.
    """

    parameters = (
        Parameter("a", kinked=True, end="lower"),
        Parameter("b", kinked=True, end="upper"),
    )

    def logpdf(self, x: Floats, a: Floats, b: Floats) -> Floats:
        return np.where((a <= x) & (x <= b), -np.log(b - a), -np.inf)

    def logcdf(self, x: Floats, a: Floats, b: Floats) -> Floats:
        below, above = np.maximum(x - a, 0), np.maximum(b - x, 0)
        return np.where(a < b, -np.log1p(above / below), np.nan)

    def logsf(self, x: Floats, a: Floats, b: Floats) -> Floats:
        return self.logcdf(-x, -b, -a)

    def ppf(self, q: Floats, a: Floats, b: Floats) -> Floats:
        return a + q * (b - a)

    def start(self, data: Summary) -> Start:
        return data.low - data.sd, data.high + data.sd

    def mean(self, a: Floats, b: Floats) -> Floats:
        return a / 2 + b / 2

    def excess(self, x: Floats, a: Floats, b: Floats) -> Floats:
        room = np.clip(b - x, 0, b - a)
        return np.where(room > 0, room / (b - a), 0.0) * room / 2 + np.maximum(a - x, 0)

    def scipy(self, stats: ModuleType, a: float, b: float) -> Frozen:
        return stats.uniform(a, b - a)

    def partners(self, params: Floats) -> Sequence[Numbers]:
        return [params[1] - params[0]] * 2

    def support_given(self, fixed: Mapping[str, float]) -> Support:
        a, b = fixed.get("a", -np.inf), fixed.get("b", np.inf)
        return Support(f"numbers from {a:g} to {b:g}", a, b, closed=True) if fixed else self.support

    def remarks(self, params: Floats) -> Remarks:
        yield params[0] == params[1], "All values are equal, so a equals b."
