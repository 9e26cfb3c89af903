"""Transforms that learn from the rows: each becomes plain arithmetic with the numbers it learned.

Those come from mergeable moments of the rows that the fit uses, so every source gives the same.
"""

import math
from dataclasses import dataclass

import numpy as np

from mlepipe.estimation.regression.factors import LEARNED
from mlepipe.sources.sample import Sample
from mlepipe.statistics.block import Block
from mlepipe.statistics.expressions import Call, Expression
from mlepipe.statistics.moments import Moments


def learns(expression: Expression | float) -> bool:
    return isinstance(expression, Call) and (
        expression.function in LEARNED or any(map(learns, expression.arguments))
    )


def learned(expression: Expression, sample: Sample) -> Expression:
    if not isinstance(expression, Call) or not learns(expression):
        return expression
    name = expression.function
    given = [a if isinstance(a, float) else learned(a, sample) for a in expression.arguments]
    if name not in LEARNED:
        return Call(name, tuple(given))
    x, degree = given[0], given[-1]
    assert not isinstance(x, float)
    n, mean, sd = _moments(x, sample)
    centred = Call("subtract", (x, mean))
    if name == "center":
        return centred
    if name == "scale":  # as in R and formulaic; patsy's `standardize` divides by n
        sd *= math.sqrt(n / max(n - 1, 1))
    standard = Call("divide", (centred, sd or 1.0))
    return _orthogonal(standard, int(degree), sample) if isinstance(degree, float) else standard


def _orthogonal(x: Expression, degree: int, sample: Sample) -> Expression:
    """The polynomial of that degree with a sum of squares of 1, by Stieltjes' recurrence."""
    earlier: Expression | float = 1.0
    latest, earlier_square = x, 1.0
    for _ in range(degree - 1):
        square = Call("square", (latest,))
        mean_square = _moments(square, sample)[1] or 1.0
        centre = _moments(Call("multiply", (x, square)), sample)[1] / mean_square
        raised = Call("multiply", (Call("subtract", (x, centre)), latest))
        lowered = Call("multiply", (mean_square / earlier_square, earlier))
        earlier, latest, earlier_square = latest, Call("subtract", (raised, lowered)), mean_square
    n, mean_square, _ = _moments(Call("square", (latest,)), sample)
    # With too few different values nothing is left of it, and the fit then says so.
    return Call("multiply", (latest, (n * mean_square) ** -0.5 if mean_square > 1e-20 else 0.0))


@dataclass(frozen=True)
class _Where:
    """Its value in the rows that are complete."""

    expression: Expression

    def __call__(self, block: Block) -> np.ndarray:
        return np.where(block.x == block.x, self.expression(block), np.nan)


def _moments(expression: Expression, sample: Sample) -> tuple[float, float, float]:
    """The count, mean and deviation. A row that makes them infinite is reported later."""
    found = sample[Moments(_Where(expression))]
    n, mean, sd = (float(each[0]) for each in (found.n, found.mean, found.sd))
    return (n, mean, sd) if math.isfinite(mean + sd) else (n, 0.0, 1.0)
