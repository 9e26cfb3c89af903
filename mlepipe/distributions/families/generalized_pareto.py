from collections.abc import Iterator
from decimal import Decimal
from numbers import Real
from types import ModuleType
from typing import Any

import numpy as np
from scipy import special

from mlepipe.arrays import Floats, Mask
from mlepipe.distributions.base import Frozen, Start, Summary
from mlepipe.distributions.limits import WideDistribution
from mlepipe.distributions.parameters import Positive, TailShape
from mlepipe.distributions.support import NON_NEGATIVE, Support
from mlepipe.distributions.tails import log_complement
from mlepipe.errors import MleError
from mlepipe.statistics import elementary


class GeneralizedPareto(WideDistribution):
    """Excesses over a high threshold, such as large losses and flood peaks.

    Survival (1 + shape (x − threshold) / scale)^(−1 / shape). A positive shape is heavy-tailed,
    0 is the exponential, and a negative one has an upper end.
    """

    parameters = (Positive("scale"), TailShape("shape"))
    support = NON_NEGATIVE
    has_moving_end = has_quick_ppf = True
    unbounded = (
        "the values end as abruptly as a uniform's, and below a shape of −1 the likelihood grows "
        "without bound. Hold shape fixed, or lower the threshold"
    )

    def __init__(self, threshold: object = None) -> None:
        """Without one, the values are the excesses themselves."""
        self._given, self.threshold = threshold, 0.0
        if threshold is None:
            return
        if not isinstance(threshold, Real | Decimal) or not np.isfinite(float(threshold)):
            raise MleError(f"threshold must be one finite number, not {threshold!r}.")
        self.threshold = float(threshold)
        self.support = Support(
            f"finite numbers above {self.threshold:g}", self.threshold, closed=True
        )

    @property
    def options(self) -> dict[str, Any]:
        return {} if self._given is None else {"threshold": self.threshold}

    def logpdf(self, x: Floats, scale: Floats, shape: Floats) -> Floats:
        return (1 + shape) * self.logsf(x, scale, shape) - np.log(scale)

    def logcdf(self, x: Floats, scale: Floats, shape: Floats) -> Floats:
        return log_complement(self.logsf(x, scale, shape))

    def logsf(self, x: Floats, scale: Floats, shape: Floats) -> Floats:
        shape = np.where(shape == 0, 1e-100, shape)
        return elementary.log1p(shape * ((x - self.threshold) / scale)) / -shape

    def ppf(self, q: Floats, scale: Floats, shape: Floats) -> Floats:
        shape = np.where(shape == 0, 1e-100, shape)
        return self.threshold + scale * (np.expm1(-shape * np.log1p(-q)) / shape)

    def starts(self, data: Summary) -> Iterator[Start]:
        """By the median and the upper quartile, with any end clear of the values."""
        median, upper = data.quantiles([0.5, 0.75], 0.01) - self.threshold
        matched = np.clip(np.nan_to_num(np.log2(upper / median - 1)), -0.5, 10)
        median = np.where(median > 0, median, data.mean - self.threshold)
        reach = (data.high - self.threshold) * (1 + 1 / np.sqrt(data.n))
        for each in (matched, 0.0, 2.0):
            shape = data.fixed.get("shape", each)
            scale = data.fixed.get("scale", median / np.log(2) / special.exprel(shape * np.log(2)))
            if "shape" in data.fixed:
                yield np.maximum(scale, -shape * reach), shape
            else:
                yield scale, np.maximum(shape, -scale / reach)

    def clearance(self, params: Floats, low: Floats, high: Floats) -> Floats:
        scale, shape = params
        reach = (high - self.threshold) / scale
        return abs(1 + shape * reach) / np.maximum(reach * (1 + shape), 1)

    def is_unbounded(self, params: Floats, low: Floats, high: Floats) -> Mask:
        return params[1] < -0.99

    def mean(self, scale: Floats, shape: Floats) -> Floats:
        return self.threshold + scale / np.maximum(1 - shape, 0)

    def excess(self, x: Floats, scale: Floats, shape: Floats) -> Floats:
        start = np.maximum(x, self.threshold)
        room = np.maximum(scale + shape * (start - self.threshold), 0) / np.maximum(1 - shape, 0)
        return np.exp(self.logsf(start, scale, shape)) * room + (start - x)

    def scipy(self, stats: ModuleType, scale: float, shape: float) -> Frozen:
        return stats.genpareto(shape, self.threshold, scale)
