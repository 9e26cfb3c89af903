"""From factors and their products to terms, each of which has a coefficient."""

import itertools
import math
from collections.abc import Iterable, Sequence

from mlepipe.errors import DataError, MleError
from mlepipe.estimation.regression.factors import MAX_DEGREE
from mlepipe.sources.base import Kind
from mlepipe.statistics.design import Factor, Term
from mlepipe.statistics.expressions import Call

MAX_TERMS = 1000


def _require_few(count: int) -> None:
    if count > MAX_TERMS:
        raise DataError(f"The predictors make {count:,} terms; the limit is {MAX_TERMS:,}.")


def coded(
    factors: Sequence[Factor], products: Iterable[tuple[int, ...]], intercept: bool
) -> list[Term]:
    """A factor's first level has a term only where no earlier terms span it, as in formulaic."""
    spanned: set[frozenset[int]] = {frozenset()} if intercept else set()
    terms: list[Term] = []
    for product in products:
        labelled = [factor for factor in product if factors[factor].levels]
        _require_few(2 ** len(labelled) - 1)
        for firsts in _unspanned(labelled, frozenset(product) - set(labelled), spanned):
            choices = [
                [(f, k) for k in range(firsts.get(f, 0), len(factors[f].levels or [None]))]
                for f in product
                if f in firsts or f not in labelled
            ]
            _require_few(len(terms) + math.prod(map(len, choices)))
            for parts in itertools.product(*reversed(choices)):  # the first factor varies fastest
                labels = (_label(factors[factor], level) for factor, level in parts[::-1])
                terms.append(Term(":".join(labels), parts[::-1]))
    return terms


def _unspanned(
    labelled: Sequence[int], numeric: frozenset[int], spanned: set[frozenset[int]]
) -> list[dict[int, int]]:
    """What a product adds to `spanned`: sets of factors, each with its first coded level."""
    pieces: list[dict[int, int]] = []
    for size in range(len(labelled) + 1):
        for subset in itertools.combinations(labelled, size):
            if (whole := numeric.union(subset)) in spanned:
                continue
            spanned.add(whole)
            piece = dict.fromkeys(subset, 1)
            # A piece and the same without one factor are that factor with all its levels.
            while lesser := [
                (other, factor)
                for other in pieces
                for factor in piece.keys() - other.keys()
                if {**other, factor: 1} == piece
            ]:
                pieces.remove(lesser[0][0])
                piece[lesser[0][1]] = 0
            pieces.append(piece)
    return pieces


def _label(factor: Factor, level: int) -> str:
    return f"{factor.label}[{factor.levels[level]}]" if factor.levels else factor.label


def raised(
    terms: Iterable[Term], factors: Sequence[Factor], kinds: Sequence[Kind], degree: int
) -> list[Term]:
    """Each numeric column, followed by its powers."""
    found = []
    for term in terms:
        found.append(term)
        if not factors[column := term.parts[0][0]].levels and kinds[column] is not Kind.FLAGS:
            found += (Term(f"{term.label}^{k}", term.parts, k) for k in range(2, degree + 1))
    if degree > max(term.power for term in found):
        raise MleError(f"degree={degree} needs a numeric predictor.")
    _require_few(len(found))
    return found


def with_powers_marked(terms: Iterable[Term], factors: Sequence[Factor]) -> list[Term]:
    """So that x + I(x**2) + I(x**3) keep all their digits."""
    found: list[Term] = []
    for term in terms:
        if found and len(term.parts) == len(found[-1].parts) == 1:
            last, factor = found[-1], factors[term.parts[0][0]]
            base = factors[last.parts[0][0]]
            is_next = factor.expression == Call("power", (base.expression, last.power + 1.0))
            if is_next and not (base.levels or factor.levels) and last.power < MAX_DEGREE:
                term = Term(term.label, last.parts, last.power + 1)
        found.append(term)
    return found
