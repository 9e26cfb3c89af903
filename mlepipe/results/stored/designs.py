"""A regression's terms as JSON. Reading them parses no formula, and looks up only `FUNCTIONS`."""

import math

from mlepipe.estimation.regression.coding import MAX_TERMS
from mlepipe.estimation.regression.factors import MAX_DEGREE
from mlepipe.estimation.regression.terms import Terms
from mlepipe.results.stored.labels import read_labels, write_labels
from mlepipe.results.stored.ledger import Ledger
from mlepipe.results.stored.strict import Fields, Json, typed
from mlepipe.statistics.design import Design, Factor, Term
from mlepipe.statistics.expressions import (
    FUNCTIONS,
    Call,
    Expression,
    IsIn,
    Variable,
    variables_of,
)


def written(terms: Terms) -> Json:
    factors = [
        {
            "label": label,
            "value": _written(expression),
            "levels": levels and write_labels(levels, matched=True),
        }
        for label, expression, levels in terms.design.factors
    ]
    return {
        "formula": terms.formula,
        "intercept": terms.intercept,
        "factors": factors,
        "terms": [term._asdict() for term in terms.each],
    }


def _written(expression: Expression | float) -> Json:
    if isinstance(expression, Variable):
        return {"predictor": expression.position}
    if isinstance(expression, IsIn):
        return {**_written(expression.variable), "among": write_labels(expression.labels, True)}
    if isinstance(expression, Call):
        return {"function": expression.function, "of": list(map(_written, expression.arguments))}
    return expression


def read(fields: Fields, ledger: Ledger) -> Terms:
    factors = []
    for each in typed(fields["factors"], list, "factors"):
        expression = _read(each["value"], len(ledger.predictors))
        if isinstance(expression, float) or not any(variables_of(expression)):
            raise ValueError("a factor names no predictor")
        levels = None if each["levels"] is None else read_labels(each["levels"], True)
        factors.append(Factor(typed(each["label"], str, "a label"), expression, levels or None))
    terms: list[Term] = []
    for each in typed(fields["terms"], list, "terms")[: MAX_TERMS + 1]:
        parts = tuple(_part(factors, *part) for part in each["parts"])
        power = typed(each["power"], int, "a power")
        follows = terms and terms[-1][1:] == (parts, power - 1) and len(parts) == 1
        is_power = follows and power <= MAX_DEGREE and not factors[parts[0][0]].levels
        if not parts or not (is_power or (power == 1 and parts not in [t.parts for t in terms])):
            raise ValueError("a term is empty, repeated, or a power out of its place")
        terms.append(Term(typed(each["label"], str, "a label"), parts, power))
    formula = None if fields["formula"] is None else typed(fields["formula"], str, "formula")
    kinds = tuple(ledger.kinds[column] for column in ledger.predictors)
    intercept = typed(fields["intercept"], bool, "intercept")
    return Terms(ledger.predictors, kinds, Design(tuple(factors), tuple(terms)), intercept, formula)


def _part(factors: list[Factor], factor: Json, level: Json) -> tuple[int, int]:
    place = _place(factor, len(factors), "factor")
    return place, _place(level, len(factors[place].levels or [None]), "level")


def _place(value: Json, count: int, what: str) -> int:
    if not 0 <= typed(value, int, f"the place of a {what}") < count:
        raise ValueError(f"it has no {what} {value}")
    return value


def _read(value: Json, n_predictors: int) -> Expression | float:
    if type(value) in (int, float) and math.isfinite(value):
        return float(value)
    if "function" not in typed(value, dict, "a factor's value"):
        variable = Variable(_place(value["predictor"], n_predictors, "predictor"))
        return IsIn(variable, read_labels(value["among"])) if "among" in value else variable
    name, arguments = typed(value["function"], str, "function"), typed(value["of"], list, "of")
    if name not in FUNCTIONS or len(arguments) != FUNCTIONS[name][1]:
        raise ValueError(f"{name!r} of {len(arguments)} values is not a transform of formulas")
    return Call(name, tuple(_read(each, n_predictors) for each in arguments))
