"""The distribution that a regression gives for one value of each predictor, as a fit."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd

from mlepipe.arrays import Floats, Interval
from mlepipe.distributions.base import Distribution
from mlepipe.errors import DataError, MleError, nearest
from mlepipe.estimation import pivots
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.estimation.normal_pivots import NormalPivots
from mlepipe.estimation.questions import Question
from mlepipe.estimation.regression.model import Regression
from mlepipe.estimation.regression.region import Region
from mlepipe.phrases import listed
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
    """Its bounds are the extremes over the regression's `Region`. They are exact for a normal or
    lognormal whose rows were all seen."""

    place = ""

    def __init__(self, model: Regression, size: Floats | None, predictor: Floats) -> None:
        """`size` is the exposure or trials, and `predictor` as `linear_predictor` gives it."""
        self._regression, self._size, self._predictor = model, size, predictor
        family, params = self._family_at(predictor[0], *model.others)
        kinds: dict[Hashable, Kind] = {
            VALUES: Kind.DURATIONS if model.sample.unit else Kind.NUMBERS
        }
        source = _NoRows(Ledger(family.name, {}, kinds=kinds))
        held = {name: value for name, value in model.fixed.items() if name in family.names}
        plain = Likelihood(family, Sample(source, Binding(VALUES), model.sample.name), held)
        self.params, local = np.array(params, float), self._local_covariance_at(predictor[:, 0])
        units, is_on_edge = family.units(self.params), np.isinf(model.others).any()
        is_regular = np.isfinite(np.log(units)) & ~plain.held
        if not np.isfinite(local).all() or (~is_regular & ~plain.held).sum() > is_on_edge:
            raise DataError("The fit gives no distribution there: it has no spread, or overflows.")
        deviations = np.where(is_regular, np.sqrt(np.diag(local))[:, None], np.nan)
        correlation = np.nan_to_num(local / deviations / deviations.T)[..., None]
        self.se = deviations * units
        super().__init__(plain, self.params, self.se, correlation, None)

    def _family_at(self, eta: Floats, *others: Floats) -> tuple[Distribution, Sequence[Floats]]:
        law, params = self._regression.law, self._regression.link.params(eta, *others)
        return (law, params) if self._size is None else law.for_rows(self._size, *params)

    def _local_covariance_at(self, predictor: Floats) -> Floats:
        """Of the family's own local coordinates."""
        model, (eta, error), shared = self._regression, predictor[:2], predictor[2:]
        first, width = model.effects.shape[1] - 1, model.link.width(*model.others[:, 0])
        local = model.joint_covariance()[0, first:, first:].copy()
        local[0] = local[:, 0] = [(error / width) ** 2, *shared / width]
        jacobian = model.link.jacobian(eta) * [True, *~model.is_held]
        return jacobian @ local @ jacobian.T

    @property
    def _pivots(self) -> NormalPivots | None:
        model, (eta, error) = self._regression, self._predictor[:2]
        is_exact = model.sample.binding.is_complete and not (model.robust or model.fixed)
        if not (is_exact and model.family.name in ("normal", "lognormal")):
            return None
        df, error = model.n - model.n_coef, error * model.allowance
        n = (model.others[0] / error) ** 2 * model.shortfall
        return NormalPivots(model.family, eta, 0 * eta, error, n, df)

    def caveats(self, level: float, joint: bool) -> list[str]:
        return []

    def _bounds(self, function: Callable[..., Floats], level: float) -> Interval:
        return Region(self._regression).bounds(
            lambda *point: function(*self._family_at(*point)[1]), self._predictor, level
        )

    def intervals(self, estimates: Estimates | None, level: float) -> Interval:
        if exact := self._pivots:
            half = pivots.t_quantile(exact.df, level) * exact.error
            low, high = pivots.sigma_interval(self.params[1], self.n, exact.df, level)
            return np.array([exact.mean - half, low]), np.array([exact.mean + half, high])
        rows = range(len(self.params))
        ends = np.array([self._bounds(lambda *p, row=row: p[row], level) for row in rows])
        return np.where(self.held, np.nan, ends[:, 0]), np.where(self.held, np.nan, ends[:, 1])

    def exact_bounds(self, question: Question, params: Floats, level: float) -> Interval:
        found = (exact := self._pivots) and exact.bounds(question, level)
        if not found or np.isnan(found).any():
            found = self._bounds(partial(question.smooth, self.distribution), level)
        ends = np.array(question.stretch(self.distribution))[:, None]
        lower, upper = np.where(np.isnan(found).any(), ends, found)
        return lower, upper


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
    found, _ = predict(model, frame, with_error=True, sized=sized)
    size = found[0, 0] if sized else None
    if size is not None and (size == 0 or (model.family.row_size == "trials" and size % 1)):
        raise DataError(f"{model.exposure_column!r} cannot be {size:g} here.")
    with np.errstate(all="ignore"):
        conditional = _Conditional(model, size, found[1:])
    conditional.place = " at " * bool(given) + ", ".join(
        f"{k} = {shown(v)}" for k, v in given.items()
    )
    counts = estimates.n, estimates.missing, estimates.n_censored
    conditional.n, conditional.missing = counts[:2]
    conditional.ok, conditional.errors = estimates.ok, {}
    figures = conditional.params, conditional.se, np.nan * estimates.n, conditional.information
    notes = [f"Success, or 1, is {model.success!r}."] * (model.success is not None)
    if model.sample.binding.exposure is not None and not sized:
        one = "trial" if model.family.row_size == "trials" else "unit of exposure"
        notes.append(f"This is for one {one}.")
    return ConditionalFit(
        Estimates(conditional, *figures, *counts, estimates.ok, {}), notes, verdict=""
    )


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
