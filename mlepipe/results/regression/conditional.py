"""The distribution that a regression gives for one value of each predictor, as a fit."""

from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd
from scipy import special

from mlepipe.arrays import Floats, Interval
from mlepipe.distributions.base import Distribution
from mlepipe.distributions.families.binomial import Binomial
from mlepipe.distributions.support import LABELS
from mlepipe.errors import DataError, MleError, nearest
from mlepipe.estimation import pivots
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.estimation.normal_pivots import NormalPivots
from mlepipe.estimation.questions import Question
from mlepipe.estimation.regression.model import Regression
from mlepipe.estimation.regression.terms import listed
from mlepipe.results.distribution_fit import DistributionFit
from mlepipe.results.regression.prediction import predict
from mlepipe.results.stored.approximation import NormalApproximation
from mlepipe.results.stored.families import FitSource
from mlepipe.results.stored.ledger import VALUES, Ledger
from mlepipe.sources.base import Binding, Kind
from mlepipe.sources.columns import shown
from mlepipe.sources.sample import Sample


class _NoRows(FitSource):
    refusal = "This needs rows, and a fit at given predictors has none. Ask the regression itself."


class _Conditional(NormalApproximation):
    """Its intervals reach as many standard errors as those of the regression's coefficients, and
    are exact for a normal or lognormal whose rows were all seen."""

    regression: Regression
    pivots: NormalPivots | None = None
    place = ""

    def caveats(self, level: float, joint: bool) -> list[str]:
        return []

    def _widened(self, level: float) -> float:
        reach = np.ravel(self.regression.critical_value(level))[0]
        return float(min(special.erf(reach / np.sqrt(2)), 1 - 1e-15))

    def intervals(self, estimates: Estimates | None, level: float) -> Interval:
        lower, upper = super().intervals(estimates, self._widened(level))
        if self.pivots is not None:
            model, half = (
                self.regression,
                pivots.t_quantile(self.pivots.df, level) * self.pivots.error,
            )
            lower[0], upper[0] = self._params[0] - half, self._params[0] + half
            lower[1], upper[1] = pivots.sigma_interval(model.params[-1], model.n, model.df, level)
        return lower, upper

    def exact_bounds(self, question: Question, params: Floats, level: float) -> Interval:
        found = self.pivots and self.pivots.bounds(question, level)
        if found and not np.isnan(found).any():
            return found
        return super().exact_bounds(question, self._params, self._widened(level))


class ConditionalFit(DistributionFit):
    """A regression's distribution at given predictors. `n` is that of the regression."""

    _model: _Conditional

    def _summary(self) -> pd.DataFrame:
        return pd.concat([self.params, self.se, self.conf_int().add_prefix("95% ")], axis=1)

    def _title(self) -> str:
        return f"{self.family} distribution of {self._model.sample.name!r}{self._model.place}"

    def _footer(self) -> list[str]:
        return super()._footer()[1:]  # it has no likelihood of its own


def conditional_fit(
    estimates: Estimates[Regression], row: Mapping[Hashable, object], named: Mapping[str, object]
) -> ConditionalFit:
    model = estimates.model
    given = _given(model, row, named)
    frame = pd.DataFrame({name: [value] for name, value in given.items()}, pd.RangeIndex(1))
    for name, kind in zip(model.terms.columns, model.terms.kinds, strict=True):
        if isinstance(given[name], str) and kind in (Kind.DATES, Kind.DURATIONS):
            frame[name] = (pd.to_datetime if kind is Kind.DATES else pd.to_timedelta)(frame[name])
    sized = model.exposure_column in given
    (size, eta, error, *shared), _ = predict(model, frame, with_error=True, sized=sized)
    with np.errstate(all="ignore"):
        conditional, params, se = _distribution(
            model, size * 1.0 if sized else None, eta, error, shared
        )
    conditional.place = " at " * bool(given) + ", ".join(
        f"{k} = {shown(v)}" for k, v in given.items()
    )
    counts = estimates.n, estimates.missing, estimates.n_censored
    conditional.n, conditional.missing = counts[:2]
    conditional.ok, conditional.errors = estimates.ok, {}
    found = Estimates(
        conditional, params, se, np.nan * eta, conditional.information, *counts, estimates.ok, {}
    )
    notes = [f"Success, or 1, is {model.success!r}."] * (model.success is not None)
    if model.sample.binding.exposure is not None and not sized:
        one = "trial" if model.family.row_size == "trials" else "unit of exposure"
        notes.append(f"This is for one {one}.")
    return ConditionalFit(found, notes, verdict="")


def _given(
    model: Regression, row: Mapping[Hashable, object], named: Mapping[str, object]
) -> dict[Hashable, object]:
    columns = [*model.terms.columns, *filter(None, [model.exposure_column])]
    for keyword in named.keys() - set(columns):
        hints = "".join(f" Did you mean {each!r}?" for each in nearest(keyword, columns))
        raise MleError(f"This regression has no predictor {keyword!r}.{hints}")
    values: dict[Hashable, object] = dict([*row.items(), *named.items()])
    if lacking := [repr(name) for name in model.terms.columns if name not in values]:
        raise MleError(f"at() needs a value for {listed(lacking)}.")
    given = {name: values[name] for name in columns if name in values}
    for name, value in given.items():
        if not isinstance(value, Hashable) or np.any(pd.isna(value)):
            raise DataError(f"at() takes one value for {name!r}. For many rows, use predict().")
    return given


def _distribution(
    model: Regression, size: Floats | None, eta: Floats, error: Floats, shared: list[Floats]
) -> tuple[_Conditional, Floats, Floats]:
    """With its parameters and their standard errors."""
    family, params = _family_at(model, size, eta, list(model.params[model.n_coef :]))
    centre, local = (
        _family_at(model, size, eta, model.unbiased_others())[1],
        _local_covariance(model, eta, error, shared),
    )
    if np.isinf(model.params).any() and (limit := family.limit(*params[:, 0])):
        kept = np.isfinite(params[:, 0])  # on an edge, it is a simpler family
        family, params, centre, local = limit[0], params[kept], centre[kept], local[kept][:, kept]
    if not (np.isfinite(local).all() and np.isfinite(np.log(family.units(centre))).all()):
        raise DataError("The fit gives no distribution there: it has no spread, or overflows.")
    held = (name for name in model.fixed if name in family.names)
    kinds: dict[Hashable, Kind] = {VALUES: Kind.DURATIONS if model.sample.unit else Kind.NUMBERS}
    sample = Sample(
        _NoRows(Ledger(family.name, {}, kinds=kinds)), Binding(VALUES), model.sample.name
    )
    plain = Likelihood(family, sample, {name: model.fixed[name] for name in held})
    deviations = np.where(plain.held, np.nan, np.sqrt(np.diag(local))[:, None])
    correlation = np.nan_to_num(local / deviations / deviations.T)[..., None]
    conditional = _Conditional(plain, centre, deviations * family.units(centre), correlation, None)
    conditional.regression = model
    is_exact = model.sample.binding.is_complete and not (model.robust or model.fixed)
    if is_exact and model.family.name in ("normal", "lognormal"):
        error = error * model.allowance
        size = (params[1] / error) ** 2 * model.n / model.df
        conditional.pivots = NormalPivots(family, eta, 0 * eta, error, size, model.df)
    return conditional, params, deviations * family.units(params)


def _family_at(
    model: Regression, size: Floats | None, eta: Floats, others: list[Floats]
) -> tuple[Distribution, Floats]:
    family = Binomial(1) if model.family.support is LABELS else model.family
    params = model.link.params(eta, *others)
    if size is not None:
        if size[0] == 0 or (family.row_size == "trials" and size[0] % 1):
            raise DataError(f"{model.exposure_column!r} cannot be {size[0]:g} here.")
        family, params = family.for_rows(size[0], *params)
    return family, np.array(params, float)


def _local_covariance(
    model: Regression, eta: Floats, error: Floats, shared: list[Floats]
) -> Floats:
    """Of the family's own local coordinates. `shared` is that of η with the other parameters."""
    first, width = model.effects.shape[1] - 1, model.link.width(*model.params[model.n_coef :, 0])
    local = model.joint_covariance()[0, first:, first:].copy()
    local[0] = local[:, 0] = np.concatenate([(error / width) ** 2, np.ravel(shared) / width])
    is_free = np.array([name not in model.fixed for name in ("", *model.own_names)])
    jacobian = model.link.jacobian(eta[0]) * is_free
    return jacobian @ local @ jacobian.T
