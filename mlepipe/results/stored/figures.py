"""The figures that every stored fit states, whatever its model."""

from typing import Any, NamedTuple, TypeVar

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.model import Model
from mlepipe.results.stored.strict import Fields, read_count, read_numbers, typed, write_numbers

M = TypeVar("M", bound=Model)
_COUNTS = ("n", "n_missing", "n_censored")


class Figures(NamedTuple):
    """The arrays end in no axis of groups."""

    names: list[str]
    params: Floats
    se: Floats
    fixed: dict[str, float]
    counts: Floats  # as in `_COUNTS`
    loglik: float
    intervals: Floats | None = None  # at 95%, by parameter and side
    covariance: Floats | None = None
    correlation: Floats | None = None  # which, unlike the covariance, cannot overflow

    @classmethod
    def read(cls, fields: Fields) -> "Figures":
        rows = typed(fields["parameters"], list, "parameters")
        names = [typed(row["name"], str, "a parameter's name") for row in rows]
        params, se = (np.array([read_numbers(row, f) for row in rows]) for f in ("estimate", "se"))
        if not rows or np.isnan(params).any() or (se < 0).any():
            raise ValueError("an estimate is missing, or a standard error negative")
        each = zip(rows, params.tolist(), strict=True)
        fixed = {row["name"]: value for row, value in each if typed(row["fixed"], bool, "fixed")}
        counts = np.array([read_count(fields, name) for name in _COUNTS], float)
        if not counts[0] >= max(counts[2], 1):
            raise ValueError("n is too small")
        intervals = None
        if any(row["interval_95"] is not None for row in rows):
            intervals = np.array([read_numbers(row, "interval_95", 2) for row in rows])
        covariance, correlation = (
            None if fields[name] is None else read_numbers(fields, name, len(rows), len(rows))
            for name in ("covariance", "correlation")
        )
        if correlation is not None and (abs(correlation) > 1).any():
            raise ValueError("a correlation exceeds 1")
        loglik = float(read_numbers(fields, "loglik"))
        return cls(names, params, se, fixed, counts, loglik, intervals, covariance, correlation)

    def estimates(self, model: M, information: Floats | None = None) -> Estimates[M]:
        """Also gives the model its counts, as fitting would."""
        n, missing, censored = self.counts[:, None]
        model.n, model.missing, model.ok, model.errors = n, missing, np.ones(1, bool), {}
        maximum = self.params[:, None], self.se[:, None], np.array([self.loglik]), information
        return Estimates(model, *maximum, n, missing, censored, model.ok, model.errors)


def written(estimates: Estimates, intervals: Floats | None) -> dict[str, Any]:
    model, counts = estimates.model, (estimates.n, estimates.missing, estimates.n_censored)
    return {
        "parameters": [
            {
                "name": name,
                "estimate": write_numbers(estimates.params[row, 0]),
                "se": write_numbers(estimates.se[row, 0]),
                "interval_95": None if intervals is None else write_numbers(intervals[row]),
                "fixed": name in model.fixed,
            }
            for row, name in enumerate(model.names)
        ],
        **{name: int(count[0]) for name, count in zip(_COUNTS, counts, strict=True)},
        **{name: write_numbers(values[0]) for name, values in estimates.criteria().items()},
    }


def written_matrices(estimates: Estimates, scaled: Floats) -> dict[str, Any]:
    """`scaled` is the covariance in any units that keep it finite."""
    correlation = correlation_of(scaled, estimates.se[:, 0])
    matrices = {"covariance": estimates.covariance()[..., 0], "correlation": correlation}
    return {name: write_numbers(matrix) for name, matrix in matrices.items()}


def correlation_of(scaled: Floats, se: Floats) -> Floats:
    """NaN for a parameter whose standard error is NaN or 0."""
    sizes = np.where(se > 0, np.sqrt(np.diag(scaled)), np.nan)
    correlation = np.clip((scaled + scaled.T) / 2 / np.outer(sizes, sizes), -1, 1)
    np.fill_diagonal(correlation, np.where(se > 0, 1.0, np.nan))
    return correlation
