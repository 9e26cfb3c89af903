"""The stored name and fields of each statistic.

Users keep these on disk, so they never change. If a statistic's layout does, convert it here.
"""

from typing import TypeAlias

import numpy as np

from mlepipe.estimation.exact.base import EVENT_COUNT
from mlepipe.estimation.exact.beta import COMPLEMENT_MOMENTS
from mlepipe.estimation.exact.binomial import BinomialTerms
from mlepipe.estimation.exact.counts import POISSON_SUMS
from mlepipe.estimation.exact.zero_adjusted import OBSERVED_ZEROS
from mlepipe.estimation.threshold import Across
from mlepipe.results.stored.labels import read_labels, write_labels
from mlepipe.results.stored.packing import UNGROUPED, Packing
from mlepipe.results.stored.strict import Fields
from mlepipe.sources.base import Request
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.cross_products import CrossProducts, Products
from mlepipe.statistics.extent import COUNT_EXTENT, ENDS, EXTENT
from mlepipe.statistics.levels import LEVELS, LevelCounts
from mlepipe.statistics.means import LOG_MEAN, NON_NEGATIVE_MEAN
from mlepipe.statistics.moments import LOG_MOMENTS, MOMENTS, RECIPROCAL_MOMENTS
from mlepipe.statistics.positive import unfused
from mlepipe.statistics.product_kernels import SCALE, SHIFT

State: TypeAlias = np.ndarray | LevelCounts | Products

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
    "across_threshold": ("n",),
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
    if isinstance(getattr(statistic, "terms", None), Across):
        return "across_threshold"
    name = _NAMES.get(unfused(statistic))
    return name and _NONZERO * binding.without_zeros + name


def encoded(name: str, state: State, matched: bool, layout: Packing = UNGROUPED) -> Fields:
    """`matched` says that labels must be recognised again, as in `write_label`."""
    if isinstance(state, LevelCounts):
        assert state.counts is not None
        each = zip(write_labels(state.counts, matched), state.counts.values(), strict=True)
        counts = [[label, layout.write(count)] for label, count in each]
        return {"missing": layout.write(state.missing), "counts": counts}
    if isinstance(state, Products):
        parts = {
            "missing": state.missing,
            "scale": state.frame[:, SCALE],
            "shift": state.frame[:, SHIFT],
            "sums": state.sums[:, 0],
            "remainders": state.sums[:, 1],
        }
    else:
        parts = dict(zip(_FIELDS[name.removeprefix(_NONZERO)], state.T, strict=False))
    return {field: layout.write(values) for field, values in parts.items()}


def decoded(
    name: str, fields: Fields, n_predictors: int, has_exposure: bool, layout: Packing = UNGROUPED
) -> State:
    def row(*names: str, shape: tuple[int, ...] = ()) -> np.ndarray:
        return np.stack([layout.read(fields, field, *shape) for field in names], axis=1)

    if name == "levels":
        labels = read_labels([label for label, _ in fields["counts"]], distinct=True)
        counts = [layout.read({"counts": count}, "counts") for _, count in fields["counts"]]
        missing = layout.read(fields, "missing")
        n = sum(counts, np.zeros(len(missing)))
        return LevelCounts(n, missing, dict(zip(labels, counts, strict=True)))
    if name == "cross_products":
        width, missing = n_predictors + 2, layout.read(fields, "missing")
        frame = np.zeros((len(missing), 3, width))
        frame[:, [SCALE, SHIFT]] = row("scale", "shift", shape=(width,))
        sums = row("sums", "remainders", shape=(width * (width + 1) // 2,))
        return Products(missing, frame, sums)
    names = _FIELDS[name.removeprefix(_NONZERO)]
    return row(*(field for field in names if has_exposure or field != "exposure"))


def is_finite(state: State) -> bool:
    parts = state[:2] if isinstance(state, LevelCounts) else state  # n is the sum of the counts
    return all(np.isfinite(part).all() for part in (parts if isinstance(parts, tuple) else [parts]))
