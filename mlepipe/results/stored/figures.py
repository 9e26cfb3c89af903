"""The figures that every stored fit states, whatever its model."""

from typing import Any, NamedTuple, TypeVar

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.model import Model
from mlepipe.results.stored.packing import Packing
from mlepipe.results.stored.strict import Fields, typed

M = TypeVar("M", bound=Model)
_COUNTS = ("n", "n_missing", "n_censored")


class Figures(NamedTuple):
    """Every array ends in an axis of groups."""

    names: list[str]
    params: Floats
    se: Floats
    fixed: dict[str, float]
    counts: Floats  # as in `_COUNTS`
    loglik: Floats
    intervals: Floats | None = None  # at 95%, by parameter and side
    covariance: Floats | None = None
    correlation: Floats | None = None  # which, unlike the covariance, cannot overflow

    @classmethod
    def read(cls, fields: Fields, layout: Packing) -> "Figures":
        rows = typed(fields["parameters"], list, "parameters")
        names = [typed(row["name"], str, "a parameter's name") for row in rows]
        params, se = (np.array([layout.read(row, f) for row in rows]) for f in ("estimate", "se"))
        if not rows or np.isnan(params).any() or (se < 0).any():
            raise ValueError("an estimate is missing, or a standard error negative")
        each = zip(rows, params[:, 0].tolist(), strict=True)
        fixed = {row["name"]: value for row, value in each if typed(row["fixed"], bool, "fixed")}
        counts = np.array([layout.read_counts(fields, name) for name in _COUNTS])
        if not (counts[0] >= np.maximum(counts[2], 1)).all():
            raise ValueError("n is too small")
        intervals = None
        if any(row["interval_95"] is not None for row in rows):
            intervals = np.array([layout.read(row, "interval_95", 2).T for row in rows])
        covariance, correlation = (
            None
            if fields[name] is None
            else layout.read(fields, name, len(rows), len(rows)).transpose(1, 2, 0)
            for name in ("covariance", "correlation")
        )
        if correlation is not None and (abs(correlation) > 1).any():
            raise ValueError("a correlation exceeds 1")
        loglik = layout.read(fields, "loglik")
        return cls(names, params, se, fixed, counts, loglik, intervals, covariance, correlation)

    def estimates(self, model: M, information: Floats | None = None) -> Estimates[M]:
        """Also gives the model its counts, as fitting would."""
        n, missing, censored = self.counts
        model.n, model.missing, model.ok, model.errors = n, missing, np.ones(len(n), bool), {}
        maximum = self.params, self.se, self.loglik, information
        return Estimates(model, *maximum, n, missing, censored, model.ok, model.errors)


def written(estimates: Estimates, intervals: Floats | None, layout: Packing) -> dict[str, Any]:
    model, counts = estimates.model, (estimates.n, estimates.missing, estimates.n_censored)
    return {
        "parameters": [
            {
                "name": name,
                "estimate": layout.write(estimates.params[row]),
                "se": layout.write(estimates.se[row]),
                "interval_95": None if intervals is None else layout.write(intervals[row].T),
                "fixed": name in model.fixed,
            }
            for row, name in enumerate(model.names)
        ],
        **{name: layout.write_counts(count) for name, count in zip(_COUNTS, counts, strict=True)},
        **{name: layout.write(values) for name, values in estimates.criteria().items()},
    }


def written_matrices(estimates: Estimates, scaled: Floats, layout: Packing) -> dict[str, Any]:
    """`scaled` is the covariance in any units that keep it finite."""
    correlation = correlation_of(scaled, estimates.se)
    matrices = {"covariance": estimates.covariance(), "correlation": correlation}
    return {name: layout.write(matrix.transpose(2, 0, 1)) for name, matrix in matrices.items()}


def correlation_of(scaled: Floats, se: Floats) -> Floats:
    """NaN for a parameter whose standard error is NaN or 0."""
    sizes, each = np.where(se > 0, np.sqrt(np.diagonal(scaled).T), np.nan), np.arange(len(se))
    correlation = np.clip((scaled + scaled.swapaxes(0, 1)) / 2 / (sizes * sizes[:, None]), -1, 1)
    correlation[each, each] = np.where(se > 0, 1.0, np.nan)
    return correlation
