from collections.abc import Sequence
from typing import Any

import numpy as np

from mlepipe.likelihood.excel_templates import bounded
from mlepipe.likelihood.family import Candidacy
from mlepipe.likelihood.location_scale import ShapeScale
from mlepipe.statistics import elementary


class Weibull(ShapeScale):
    """Lifetimes and strengths, with a hazard that rises or falls.

    Survival exp(−(x / scale)^shape). A shape above 1 means wear-out, and below 1 early failures.
    """

    standard_mean, standard_sd, steep_side = -np.euler_gamma, np.pi / np.sqrt(6), 1
    candidacy = Candidacy(("positive",), familiarity=4)
    excel_cdf = bounded(
        "{x}<=0", "{shape}*(LN({x})-LN({scale}))>4", "WEIBULL.DIST({x},{shape},{scale},TRUE)"
    )
    excel_ppf = "{scale}*(-LN(1-{q}))^(1/{shape})"

    @staticmethod
    def density(z: np.ndarray, event: Any, *shape: Any) -> Sequence[np.ndarray]:
        curve = elementary.exp(z)
        np.negative(curve, out=curve)
        if event is None:
            return z + curve, 1 + curve, curve
        return event * z + curve, event + curve, curve

    def cdf(self, x: Any, shape: Any, scale: Any) -> np.ndarray:
        return -np.expm1(-((x / scale) ** shape))

    def ppf(self, q: Any, shape: Any, scale: Any) -> np.ndarray:
        return scale * (-np.log1p(-q)) ** (1 / shape)

    def scipy(self, stats: Any, shape: float, scale: float) -> Any:
        return stats.weibull_min(shape, scale=scale)
