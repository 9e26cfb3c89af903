from collections.abc import Sequence
from typing import Any

import numpy as np

from mlepipe.likelihood.excel_templates import within_scales
from mlepipe.likelihood.family import Candidacy
from mlepipe.likelihood.location_scale import LocationScale
from mlepipe.statistics import elementary


class Gumbel(LocationScale):
    """Maxima, such as yearly floods, with an exponential upper tail.

    CDF exp(−exp(−(x − loc) / scale)). For minima, negate the column.
    """

    standard_mean, standard_sd, steep_side = np.euler_gamma, np.pi / np.sqrt(6), -1
    candidacy = Candidacy(("signed",), familiarity=6, handicap=3.0)
    excel_cdf = within_scales("700", "EXP(-EXP(({loc}-{x})/{scale}))")
    excel_ppf = "{loc}-{scale}*LN(-LN({q}))"

    @staticmethod
    def density(z: np.ndarray, event: Any, *shape: Any) -> Sequence[np.ndarray]:
        tail = elementary.exp(-z)
        curve = -tail
        return curve - z, tail - 1, curve

    def cdf(self, x: Any, loc: Any, scale: Any) -> np.ndarray:
        return np.exp(-np.exp((loc - x) / scale))

    def ppf(self, q: Any, loc: Any, scale: Any) -> np.ndarray:
        return loc - scale * np.log(-np.log(q))

    def scipy(self, stats: Any, loc: float, scale: float) -> Any:
        return stats.gumbel_r(loc, scale)
