"""What a stored regression holds beside its figures, and the model that is made of it.

Coefficients alone would lose digits in predictions from years, dates and powers. So it also keeps
the uncorrelated columns that were solved for; `least_squares` describes them.
"""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.regression.generalized import Generalized, Logistic
from mlepipe.estimation.regression.least_squares import RESIDUAL, TOTAL, Solution
from mlepipe.estimation.regression.linear import Linear
from mlepipe.estimation.regression.model import Regression
from mlepipe.estimation.regression.terms import PredictorLevels
from mlepipe.results.fit import Fit
from mlepipe.results.regression.fits import LinearFit, RatioFit
from mlepipe.results.stored.families import FitSource, kind_of_values, outcomes_of
from mlepipe.results.stored.figures import Figures, written_matrices
from mlepipe.results.stored.labels import read_label, read_labels, write_label, write_labels
from mlepipe.results.stored.ledger import Ledger
from mlepipe.results.stored.packing import UNGROUPED, Layout
from mlepipe.results.stored.strict import Fields
from mlepipe.sources.base import Request
from mlepipe.statistics.design import Powers
from mlepipe.statistics.levels import LevelCounts

Levels = Sequence[Sequence[Hashable] | None]  # by predictor


class _Source(FitSource):
    """Also knows the predictors' levels, though not how often each occurred."""

    def __init__(self, ledger: Ledger, levels: Levels, layout: Layout) -> None:
        super().__init__(ledger, layout)
        self._levels = dict(zip(ledger.predictors, levels, strict=True))

    def level_order(self, column: Hashable) -> Sequence[Hashable] | None:
        return self._levels.get(column)

    def _state(self, request: Request) -> Any:
        binding, statistic = request
        if not isinstance(statistic, PredictorLevels):
            return super()._state(request)
        levels, unknown = self.level_order(binding.named(statistic.position)), np.full(1, np.nan)
        return LevelCounts(unknown, unknown, dict.fromkeys(levels or (), unknown))


def written(estimates: Estimates[Regression], layout: Layout) -> tuple[Ledger, dict[str, Any]]:
    model = estimates.model
    sample, terms, solution = model.sample, model.terms, model.solution
    options: dict[str, Any] = {"intercept": model.intercept, "degree": max(terms.degrees)}
    states: dict[str, Any] = {}
    arrays = {
        "scale": solution.scale,
        "shift": solution.shift,
        "whitening": solution.whitening,
        "to_terms": solution.to_terms[:, :-1],
        "effects": model.effects,
    }
    if model.powers:
        arrays |= {"power_scale": model.powers.scale, "power_shift": model.powers.shift}
    if _has_own_covariance(model):
        arrays["effect_covariance"] = model.effect_covariance()
    if isinstance(model, Linear):
        options["robust"] = bool(model.robust)
        arrays |= {"residual": solution.figures[:, RESIDUAL], "total": solution.figures[:, TOTAL]}
    elif isinstance(model, Logistic):
        success, states = outcomes_of(model.outcome)
        options |= success
    roles = () if sample.binding.exposure is None else ("exposure",)
    kinds = kind_of_values(sample) | dict(zip(terms.columns, terms.kinds, strict=True))
    scaled = np.eye(len(model.names))[..., None] + 0 * estimates.n  # sigma is independent
    scaled[: model.n_coef, : model.n_coef] = model.scaled_covariance()
    return Ledger(model.name, options, sample.name, terms.columns, roles, kinds, None, states), {
        **written_matrices(estimates, scaled, layout),
        "levels": [levels and write_labels(levels, matched=True) for levels in terms.levels],
        "exposure": write_label(model.exposure_column, matched=True),
        "solution": {name: layout.write(values) for name, values in arrays.items()},
    }


def _has_own_covariance(model: Regression) -> bool:
    """Otherwise that of the effects follows from the noise."""
    return not isinstance(model, Linear) or model.robust


def described(
    ledger: Ledger, levels: Levels, exposure: Hashable, names: list[str], layout: Layout = UNGROUPED
) -> Regression:
    """Before it has a solution."""
    columns = {} if exposure is None else {"exposure": exposure}
    model = ledger.model(_Source(ledger, levels, layout), **columns)
    assert isinstance(model, Regression)
    if len(names) != len(model.terms.each) + model.intercept + len(model.own_names):
        raise ValueError("its parameters do not match its predictors")
    # A level may have come back as something equal that prints differently.
    labelled = zip(model.terms.each, names[model.intercept :], strict=False)
    model.terms.each = [term._replace(label=name) for term, name in labelled]
    return model


def solved(
    model: Regression, figures: Figures, solution: Solution, covariance: Floats | None
) -> Estimates[Regression]:
    estimates = figures.estimates(model)
    model.restore(estimates.params, solution, covariance)
    if isinstance(model, Generalized):
        model.peak = estimates.loglik
    return estimates


def read(
    document: Fields, ledger: Ledger, figures: Figures, layout: Layout
) -> tuple[type[Fit], Estimates]:
    levels = [None if each is None else read_labels(each, True) for each in document["levels"]]
    model = described(ledger, levels, read_label(document["exposure"]), figures.names, layout)
    size, degrees = len(model.terms.each) + 1, model.terms.degrees

    def array(name: str, *shape: int) -> Floats:
        values = layout.read(document["solution"], name, *shape)
        if name != "effect_covariance" and not np.isfinite(values).all():
            raise ValueError(f"{name} is not finite")
        return values

    if model.curved:
        scale, shift = (array(name, len(degrees)) for name in ("power_scale", "power_shift"))
        model.powers = Powers(degrees, scale, shift, model.intercept)
    squares = np.zeros((len(figures.loglik), 5))
    if isinstance(model, Linear):
        squares[:, RESIDUAL], squares[:, TOTAL] = array("residual"), array("total")
    solution = Solution(
        array("scale", size + 1),
        array("shift", size + 1),
        array("whitening", size, size),
        array("effects", size),
        np.pad(array("to_terms", size, size), [(0, 0), (0, 1), (0, 0)]),
        squares,
    )
    covariance = array("effect_covariance", size, size) if _has_own_covariance(model) else None
    estimates = solved(model, figures, solution, covariance)
    return LinearFit if isinstance(model, Linear) else RatioFit, estimates
