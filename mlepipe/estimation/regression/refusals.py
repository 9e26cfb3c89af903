"""Why some groups have no regression. Each function fails them, and names the columns."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from mlepipe.arrays import Floats, Mask
from mlepipe.distributions.support import REALS
from mlepipe.errors import DataError
from mlepipe.estimation import rules, screening
from mlepipe.estimation.regression.least_squares import DEPENDENT
from mlepipe.estimation.rules import Rule
from mlepipe.statistics.block import Block
from mlepipe.statistics.cross_products import Products
from mlepipe.statistics.design import Design, Term

if TYPE_CHECKING:
    from mlepipe.estimation.regression.model import Regression


def too_few_rows(model: "Regression") -> None:
    for n in set(model.n[model.n < model.n_coef].tolist()):
        message = (
            f"Column {model.sample.name!r} has too few values: {n:.0f} usable, and {model.n_coef} "
            f"coefficients for {model.terms.named(model.terms.each)} need at least {model.n_coef}."
        )
        model.fail(model.n == n, DataError(message))


@dataclass(frozen=True)
class _Infinite:
    design: Design
    term: int  # among the plain ones, or −1 for the response

    def __call__(self, block: Block) -> Mask:
        design = self.design
        return np.concatenate(
            [
                np.isinf([*design.values(piece, None), design.response(piece)][self.term].high)
                for piece in design.pieces(block, None)
            ]
        )


def infinite_values(model: "Regression", products: Products) -> None:
    if np.isfinite(products.sums).all():
        return
    design = model.design
    *doubted, response = ~np.isfinite(products.squares[model.ok, 1:]).all(axis=0)
    if response and design.transform is None:
        screening.reject(model, rules.inside(REALS, model.name))
    elif response:
        screening.reject(model, Rule(_Infinite(design, -1), "that cannot be computed"))
    for place in np.flatnonzero(doubted).tolist():
        term = design.plain_terms[place]
        column, rule = design.variables(term)[0], f"for which {term.label} is infinite or undefined"
        if [design.factors[factor].expression for factor, _ in term.parts] == [column]:
            rule = f"that should be {REALS.text}"
        screening.reject(model, Rule(_Infinite(design, place), rule, role=column.position))


def collinear(model: "Regression") -> None:
    dependent = model.solution.figures[:, DEPENDENT].astype(np.intp) * model.ok
    groups = np.flatnonzero(dependent)
    involved = np.abs(model.solution.whitening[groups, dependent[groups]]) > 1e-7
    for terms, mask in _patterns(model, groups, involved):
        is_one_column = len({v for term in terms for v in model.design.variables(term)}) == 1
        if len(terms) > 1 and is_one_column:
            why = "has too few different values for these terms"
        elif len(terms) > 1:
            why = "are collinear: one is a combination of the others. Leave one out"
        elif is_one_column:
            why = f"is {'constant' if model.intercept else 'always 0'}: no effect can be fitted"
        else:
            why = "have too few combinations of values for this term. Merge rare levels"
        model.fail(mask, DataError(f"C{model.terms.named(terms)[1:]} {why}."))


def separated(model: "Regression", groups: Mask, escape: Floats) -> None:
    """`escape` is the direction on the standard columns."""
    if not model.terms.each:
        return not_converged(model, groups)
    what = "rows whose counts are all 0 are set apart from the rest"
    if model.sample.binding.is_censored:
        what = "rows that are all censored on one side are set apart from the rest"
    elif model.link.ratio == "odds ratio":
        what = "the outcome of some or all rows is told without error"
    elif model.sample.binding.is_truncated or not model.family.support.whole:
        what = "rows that all have the least or greatest possible value are set apart"
    sizes = abs(escape[groups])
    involved = sizes >= 0.05 * sizes[:, 1:].max(axis=1, keepdims=True)
    for terms, mask in _patterns(model, np.flatnonzero(groups), involved):
        model.no_maximum(
            mask,
            f"by {model.terms.named(terms)}, {what} (separation), so a coefficient would be "
            "infinite. Leave such a predictor out, or merge its rare levels",
        )


def not_converged(model: "Regression", groups: Mask) -> None:
    if np.count_nonzero(groups & model.ok):
        advice = "for near separation of the outcomes"
        if len(model.own_names) > len(model.fixed):
            advice = f"try fewer terms, or hold {' or '.join(model.own_names)} fixed"
        model.no_maximum(
            groups,
            f"no maximum was found for {model.terms.named(model.terms.each)}. Look for extreme "
            f"values among them, and {advice}",
        )


def _patterns(
    model: "Regression", groups: np.ndarray, involved: Mask
) -> Iterator[tuple[list[Term], Mask]]:
    """Each set of terms that is `involved` in some of the `groups`, with a mask of those."""
    if len(groups):
        kinds, which = np.unique(involved[:, 1:], axis=0, return_inverse=True)
        for kind, row in enumerate(kinds):
            mask = np.zeros(len(model.n), bool)
            mask[groups[which.ravel() == kind]] = True
            yield [model.terms.each[place] for place in np.flatnonzero(row)], mask
