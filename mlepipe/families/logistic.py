from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from mlepipe.likelihood.excel_templates import within_scales
from mlepipe.likelihood.location_scale import LocationScale
from mlepipe.statistics import elementary


class Logistic(LocationScale):
    """Symmetric measurements with tails a little heavier than the normal's.

    CDF 1 / (1 + exp(−(x − loc) / scale)).
    """

    standard_sd = np.pi / np.sqrt(3)
    excel_cdf = within_scales("700", "1/(1+EXP(({loc}-{x})/{scale}))")
    excel_ppf = "{loc}+{scale}*LN(1/(1-{q})-1)"

    @staticmethod
    def density(z: np.ndarray, event: Any, *shape: Any) -> Sequence[np.ndarray]:
        total = elementary.exp(np.minimum(z, 700.0))
        total += 1
        value = z - 2 * np.maximum(elementary.log(total), z)  # log(1 + e^z) is z beyond 700
        slope = 2 / total - 1
        curve = slope * slope / 2 - 0.5
        if event is None:
            return value, slope, curve
        # The log-survival is half of (log-density − z).
        share, censored = 0.5 + 0.5 * event, 0.5 - 0.5 * event
        return share * value - censored * z, share * slope - censored, share * curve

    def cdf(self, x: Any, loc: Any, scale: Any) -> np.ndarray:
        return special.expit((x - loc) / scale)

    def ppf(self, q: Any, loc: Any, scale: Any) -> np.ndarray:
        return loc + scale * special.logit(q)

    def scipy(self, stats: Any, loc: float, scale: float) -> Any:
        return stats.logistic(loc, scale)
