"""The stored name and fields of each statistic.

Users keep these on disk, so they never change. If a statistic's layout does, convert it here.
"""

from typing import Any

import numpy as np

from mlepipe.estimation.exact.base import EVENT_COUNT
from mlepipe.estimation.exact.beta import COMPLEMENT_MOMENTS
from mlepipe.estimation.exact.binomial import BinomialTerms
from mlepipe.estimation.exact.counts import POISSON_SUMS
from mlepipe.estimation.exact.inverse_gaussian import RECIPROCAL_MOMENTS
from mlepipe.estimation.exact.zero_adjusted import OBSERVED_ZEROS
from mlepipe.sources.base import Request
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.cross_products import CrossProducts, Products
from mlepipe.statistics.extent import COUNT_EXTENT, ENDS, EXTENT
from mlepipe.statistics.levels import LEVELS, LevelCounts
from mlepipe.statistics.means import LOG_MEAN, NON_NEGATIVE_MEAN
from mlepipe.statistics.moments import LOG_MOMENTS, MOMENTS
from mlepipe.statistics.product_kernels import SCALE, SHIFT

_NONZERO = "nonzero_"
_NAMES: dict[Statistic, str] = {
    MOMENTS: "moments",
    LOG_MOMENTS: "log_moments",
    LOG_MEAN: "log_mean",
    COMPLEMENT_MOMENTS: "log_complement_moments",
    RECIPROCAL_MOMENTS: "reciprocal_moments",
    NON_NEGATIVE_MEAN: "mean",
    ENDS: "extent",
    EXTENT: "extent",
    COUNT_EXTENT: "extent",
    LEVELS: "levels",
    POISSON_SUMS: "count_sums",
    EVENT_COUNT: "events",
    OBSERVED_ZEROS: "observed_zeros",
}
_MOMENTS = ("n", "missing", "mean", "mean_remainder", "sd")
_FIELDS = {
    **{name: _MOMENTS for name in _NAMES.values() if name.endswith("moments")},
    **dict.fromkeys(["mean", "log_mean"], (*_MOMENTS[:4], "unused")),
    "extent": ("n", "missing", "zeros", "fractional", "min", "max"),
    "count_sums": ("total", "loglik_constant", "exposure"),  # the last only with an exposure
    "binomial_sums": ("successes", "trials", "loglik_constant", "above_trials"),
    "events": ("n",),
    "observed_zeros": ("n",),
}


def name_of(request: Request) -> str | None:
    """None for a statistic that is never stored."""
    binding, statistic = request
    if not statistic.is_remembered:
        return None
    if isinstance(statistic, CrossProducts):
        return "cross_products"
    if isinstance(getattr(statistic, "terms", None), BinomialTerms):
        return "binomial_sums"
    name = _NAMES.get(statistic)
    return name and _NONZERO * binding.without_zeros + name


def encoded(name: str, state: Any) -> dict[str, Any]:
    if name == "levels":
        counts = [[label, count.item()] for label, count in state.counts.items()]
        return {"missing": float(state.missing[0]), "counts": counts}
    if name == "cross_products":
        return {
            "missing": state.missing.item(),
            "scale": state.frame[0, SCALE].tolist(),
            "shift": state.frame[0, SHIFT].tolist(),
            "sums": state.sums[0, 0].tolist(),
            "remainders": state.sums[0, 1].tolist(),
        }
    return dict(zip(_FIELDS[name.removeprefix(_NONZERO)], state[0].tolist(), strict=False))


def decoded(name: str, fields: dict[str, Any], n_predictors: int, has_exposure: bool) -> Any:
    """Checks every shape, since kernels do not."""
    if name == "levels":
        counts = {label: _array(count, 1) for label, count in fields["counts"]}
        return LevelCounts(sum(counts.values(), np.zeros(1)), _array(fields["missing"], 1), counts)
    if name == "cross_products":
        width = n_predictors + 2
        frame = np.zeros((1, 3, width))
        frame[0, [SCALE, SHIFT]] = _array([fields["scale"], fields["shift"]], 2, width)
        sums = _array([fields["sums"], fields["remainders"]], 1, 2, width * (width + 1) // 2)
        return Products(_array(fields["missing"], 1), frame, sums)
    names = [f for f in _FIELDS[name.removeprefix(_NONZERO)] if has_exposure or f != "exposure"]
    return _array([fields[field] for field in names], 1, len(names))


def _array(values: Any, *shape: int) -> np.ndarray:
    return np.asarray_chkfinite(np.array(values, float)).reshape(shape)
