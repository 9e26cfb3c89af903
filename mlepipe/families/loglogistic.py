from typing import Any

import numpy as np
from scipy import special

from mlepipe.families.logistic import Logistic
from mlepipe.likelihood.family import Candidacy
from mlepipe.likelihood.location_scale import ShapeScale


class Loglogistic(ShapeScale):
    """Positive amounts and lifetimes with a power-law upper tail.

    CDF 1 / (1 + (x / scale)^−shape). The scale is the median.
    """

    standard_sd = Logistic.standard_sd
    density = staticmethod(Logistic.density)
    candidacy = Candidacy(("positive",), familiarity=6, handicap=4.0)
    excel_cdf = "IF({x}<=0,0,1/(1+EXP(MIN(700,{shape}*(LN({scale})-LN({x}))))))"
    excel_ppf = "{scale}*(1/(1-{q})-1)^(1/{shape})"

    def cdf(self, x: Any, shape: Any, scale: Any) -> np.ndarray:
        return special.expit(shape * np.log(x / scale))

    def ppf(self, q: Any, shape: Any, scale: Any) -> np.ndarray:
        return scale * np.exp(special.logit(q) / shape)

    def scipy(self, stats: Any, shape: float, scale: float) -> Any:
        return stats.fisk(shape, scale=scale)
