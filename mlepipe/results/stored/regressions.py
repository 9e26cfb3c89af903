"""What a stored regression holds beside its figures, and the model that is made of it.

Coefficients alone would lose digits in predictions from years, dates and powers. So it also keeps
the uncorrelated columns that were solved for; `least_squares` describes them.
"""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.estimation.calls import TRUNCATION
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.regression.calls import RegressionCall
from mlepipe.estimation.regression.coding import coded, raised
from mlepipe.estimation.regression.formulas import Formula
from mlepipe.estimation.regression.least_squares import RESIDUAL, TOTAL, Solution
from mlepipe.estimation.regression.linear import Linear
from mlepipe.estimation.regression.model import Regression
from mlepipe.estimation.regression.terms import Terms
from mlepipe.results.fit import Fit
from mlepipe.results.regression.fits import kind_of
from mlepipe.results.stored import designs
from mlepipe.results.stored.families import FitSource, kind_of_values
from mlepipe.results.stored.figures import Figures, written_matrices
from mlepipe.results.stored.labels import read_label, read_labels, write_label
from mlepipe.results.stored.ledger import VALUES, Ledger
from mlepipe.results.stored.packing import UNGROUPED, Packing
from mlepipe.results.stored.strict import Fields, typed
from mlepipe.statistics.design import Design, Factor, Powers
from mlepipe.statistics.expressions import Variable

Levels = Sequence[Sequence[Hashable] | None]  # by predictor


def written(estimates: Estimates[Regression], layout: Packing) -> tuple[Ledger, dict[str, Any]]:
    model = estimates.model
    sample, terms, solution = model.sample, model.terms, model.solution
    options: dict[str, Any] = {"robust": model.robust, **model.family.options}
    binding, keywords = sample.binding, {"exposure": model.family.row_size}
    options |= {k: v for k, v in zip(TRUNCATION, binding.window, strict=True) if np.isfinite(v)}
    arrays = {
        "scale": solution.scale,
        "shift": solution.shift,
        "whitening": solution.whitening,
        "to_terms": solution.to_terms[:, :-1],
        "effects": model.effects,
    }
    if model.powers:
        arrays |= {"power_scale": model.powers.scale, "power_shift": model.powers.shift}
    if not isinstance(model, Linear):
        arrays["effect_covariance"] = model.joint_covariance()
    else:
        arrays |= {"residual": solution.figures[:, RESIDUAL], "total": solution.figures[:, TOTAL]}
        if model.robust:
            arrays["effect_covariance"] = model.joint_covariance()[:, :-1, :-1]
    roles = [keywords.get(role) or role for role, _ in binding.side_columns if role != "weights"]
    kinds = kind_of_values(sample) | dict(zip(terms.columns, terms.kinds, strict=True))
    return Ledger(model.name, options, sample.name, terms.columns, tuple(roles), kinds), {
        **written_matrices(estimates, model.scaled_covariance(), layout),
        "design": designs.written(terms),
        "success": write_label(model.success),
        "ranges": binding.ranges,
        "exposure": write_label(model.exposure_column, matched=True),
        "solution": {name: layout.write(values) for name, values in arrays.items()},
    }


def plain_terms(ledger: Ledger, levels: Levels, names: Sequence[str]) -> Terms:
    """Of a fit that states no design: each predictor alone, and no term for a first level."""
    kinds = tuple(ledger.kinds[column] for column in ledger.predictors)
    each = enumerate(zip(ledger.predictors, levels, strict=True))
    factors = [
        Factor(str(name), Variable(j), tuple(own) if own else None) for j, (name, own) in each
    ]
    plain = coded(factors, [(j,) for j in range(len(factors))], intercept=True)
    intercept = typed(ledger.options["intercept"], bool, "intercept")
    # A level may have come back as something equal that prints differently.
    labelled = zip(
        raised(plain, factors, kinds, ledger.options["degree"]), names[intercept:], strict=False
    )
    terms = tuple(term._replace(label=name) for term, name in labelled)
    return Terms(ledger.predictors, kinds, Design(tuple(factors), terms), intercept)


def described(
    ledger: Ledger,
    terms: Terms,
    exposure: Hashable,
    ranges: bool = False,
    layout: Packing = UNGROUPED,
) -> Regression:
    """Before it has a solution."""
    keywords = {**ledger.options, **ledger.role_columns}
    for role in {"exposure", "trials"}.intersection(ledger.roles) if exposure is not None else ():
        keywords[role] = exposure
    for option in ("intercept", "degree"):
        keywords.pop(option, None)
    formula = Formula(VALUES, terms.columns, (), (), terms.intercept)
    call = RegressionCall(
        FitSource(ledger, layout), formula, ledger.family, keywords, ranges=ranges
    )
    call.sample.name = ledger.name
    model = call.model_with(terms)
    model.success = ledger.options.get("success")
    return model


def solved(
    model: Regression, figures: Figures, solution: Solution, covariance: Floats | None
) -> Estimates[Regression]:
    estimates = figures.estimates(model)
    model.restore(estimates, solution, covariance)
    return estimates


def read(
    document: Fields, ledger: Ledger, figures: Figures, layout: Packing
) -> tuple[type[Fit], Estimates]:
    if "design" in document:
        terms = designs.read(document["design"], ledger)
    else:
        levels = [None if each is None else read_labels(each, True) for each in document["levels"]]
        terms = plain_terms(ledger, levels, figures.names)
    ranges = typed(document.get("ranges", False), bool, "ranges")
    model = described(ledger, terms, read_label(document["exposure"]), ranges, layout)
    if "success" in document:
        model.success = read_label(document["success"])
    if len(figures.names) != model.n_coef + len(model.own_names):
        raise ValueError("its parameters do not match its predictors")
    for parameter, value in zip(model.link.others, figures.params[model.n_coef :], strict=True):
        if not ((parameter.lower <= value) & (value <= parameter.upper)).all():
            raise ValueError(f"{parameter.name} must be {parameter.allowed}")
    size, degrees = len(terms.each) + 1, terms.degrees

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
    covariance = None
    if model.robust or not isinstance(model, Linear):
        joint = size if isinstance(model, Linear) else size + len(model.own_names)
        covariance = array("effect_covariance", joint, joint)
    return kind_of(model), solved(model, figures, solution, covariance)
