"""The passes over the rows that a regression makes at given coefficients.

Arrays here begin with the axis of groups, but for a family's other parameters, which end in it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mlepipe.arrays import Floats, Mask, Numbers
from mlepipe.distributions.links import Link
from mlepipe.estimation.observations import Observations
from mlepipe.estimation.regression.rows import derivatives, term_places
from mlepipe.statistics.absorbed import Absorbed, factor_to_absorb
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block
from mlepipe.statistics.bordered import Basis, PieceColumns
from mlepipe.statistics.cross_products import CrossProducts, Products, products_of

_PIECE = 1 << 16  # shorter pieces leave the threads queueing for the interpreter lock
_RUN = 16  # rows that are taken together, since memory is read in lines


@dataclass(frozen=True)
class Response:
    """A family, and what was seen of each row."""

    link: Link
    observations: Observations
    origin: Floats | None = None  # by group, what a location is measured from
    is_whole: bool = False  # whether `derivatives` takes the rows unsorted

    def seen(self, piece: Block, x: Floats) -> Block:
        """With nothing but what says how likely each row is."""
        return piece.replace(x=x, weights=None, predictors=(), rows=range(x.size), exact=None)

    def terms(self, seen: Block, eta: Floats, weights: Floats, others: Floats) -> Floats:
        """By `rows.term_places` and row."""
        if weights.min(initial=1) == 0:
            seen = seen.select(np.flatnonzero(weights))
        total = None
        for part in [seen] if self.is_whole else self.observations.parts(seen):
            if not part.x.size:
                continue
            rows = slice(None) if part.x.size == eta.size else part.rows
            own = derivatives(self.link, self._from_origin(part), eta[rows], others)
            if total is None and part.x.size == eta.size and part.weights is None:
                total = own
                continue
            total = np.zeros((len(own), eta.size)) if total is None else total
            for line, term in zip(total, own, strict=True):  # a window has the weight −1
                line[rows] += term if part.weights is None else -term
        return np.zeros((term_places(1 + len(others)).length, eta.size)) if total is None else total

    def _from_origin(self, part: Block) -> Block:
        if self.origin is None:
            return part
        origin = self.origin if part.codes is None else self.origin.take(part.codes)
        ends = {"x": part.x, "lower": part.lower, "upper": part.upper}
        return part.replace(**{k: end - origin for k, end in ends.items() if end is not None})

    def open_sides(self, seen: Block) -> tuple[Mask, Mask]:
        """The rows that lose nothing however far η falls, and however far it rises."""
        scheme, family = self.observations, self.link.family
        (lower, upper), (below, above) = scheme.ranges(seen), scheme.windows(seen)
        greatest: Numbers = scheme.support.upper
        if scheme.support.whole:
            lower = lower - (lower == upper)
        if family.row_size == "trials" and seen.exposure is not None:
            greatest = seen.exposure
        elif self.link.ratio == "odds ratio":
            greatest = getattr(family, "trials", 1)
        return lower <= np.maximum(scheme.floor, below), upper >= np.minimum(greatest, above)


class ScoreSums(NamedTuple):
    """Of the log-likelihood: in the columns' coefficients, and then the other parameters.

    `against` and `along` are the greatest moves of a row's η in a probed direction: one that
    lowers the row's likelihood in the end, and any that matters.
    """

    loglik: Floats
    gradient: Floats
    hessian: Floats
    against: Floats
    along: Floats


class _AtCoefficients(Statistic):
    """Groups with NaN coefficients are passed over."""

    is_remembered = False

    def __init__(self, basis: Basis, coef: Floats) -> None:
        self.basis, self.coef = basis, np.ascontiguousarray(coef)

    def pieces(self, block: Block) -> Iterator[tuple[Block, PieceColumns | Absorbed]]:
        if (factor := factor_to_absorb(self.basis, block)) is not None:
            yield from Absorbed(self.basis, factor).pieces(block, _PIECE)
            return
        idle = np.isnan(self.coef[:, 0])
        for piece in self.basis.design.pieces(block, self.basis.powers, _PIECE):
            if piece.codes is not None and idle.any():
                piece = piece.select(np.flatnonzero(~idle[piece.codes]))
            yield piece, PieceColumns(self.basis, piece)

    def widen(self, state: object, n_groups: int) -> object:
        return state


class SquaredResiduals(_AtCoefficients):
    """XᵀWX, where W holds the squares of the standard response less its fitted values."""

    def reduce(self, block: Block) -> Floats:
        design, _, scale, shift, _ = self.basis
        sums = np.zeros((*self.coef.shape, self.coef.shape[1]))
        for piece, columns in self.pieces(block):
            (high, low), groups = design.response(piece), piece.groups
            with np.errstate(all="ignore"):
                residuals = high * scale[groups, -1] - shift[groups, -1]
                residuals += 0.0 if low is None else low * scale[groups, -1]
                residuals -= columns.combined(self.coef)[0]
                columns.add(residuals[None] ** 2, 0, sums)
        return sums

    def finish(self, state: Floats) -> Floats:
        return state + np.tril(state, -1).transpose(0, 2, 1)


class _AtParameters(_AtCoefficients):
    def __init__(
        self,
        response: Response,
        basis: Basis,
        coef: Floats,
        others: Floats,
        probe: Floats | None = None,
    ) -> None:
        super().__init__(basis, coef)
        self.response, self.others = response, others
        self.probe = None if probe is None else np.ascontiguousarray(probe)

    def seen(self, piece: Block, x: Floats) -> Block:
        transform = self.basis.design.transform
        return self.response.seen(piece, x if transform is None else transform(piece))


class ScoreAt(_AtParameters):
    """The gradient and the bordered Hessian, in which η has its local coordinate."""

    def reduce(self, block: Block) -> tuple[Floats, Floats]:
        (groups, count), size = self.coef.shape, 1 + len(self.others)
        sums = np.zeros((groups, count + term_places(size).length - 1, count))
        reach = np.zeros((2, groups))
        with np.errstate(all="ignore"):
            for piece, columns in self.pieces(block):
                seen, (eta, weights) = self.seen(piece, columns.x), columns.combined(self.coef)
                terms = self.response.terms(seen, eta, weights, self.others)
                columns.add(self.summed(terms), size, sums)
                if self.probe is not None:
                    move = columns.combined(self.probe)[0]
                    falls, rises = self.response.open_sides(seen)
                    against = np.where(move > 0, move * ~rises, -move * ~falls)
                    np.maximum.at(reach[0], piece.groups, against)
                    np.maximum.at(reach[1], piece.groups, abs(move) * ~(falls & rises))
        return sums, reach

    def summed(self, terms: Floats) -> Floats:
        return terms

    def merge(self, earlier: tuple[Floats, Floats], later: tuple[Floats, Floats]) -> object:
        return earlier[0] + later[0], np.maximum(earlier[1], later[1])

    def finish(self, state: tuple[Floats, Floats]) -> ScoreSums:
        (sums, reach), (groups, count) = state, self.coef.shape
        each = _cells(count, 1 + len(self.others))
        loglik, gradient, hessian = (sums.reshape(groups, -1).take(cells, axis=1) for cells in each)
        return ScoreSums(loglik, gradient, hessian, *reach)


@lru_cache(16)
def _cells(count: int, size: int) -> tuple[int, np.ndarray, np.ndarray]:
    """Where the sums for so many columns and coordinates hold the value, gradient and Hessian."""
    places = term_places(size)
    cells = np.arange((count + places.length - 1) * count).reshape(-1, count)
    square, lines = cells[:count], cells[count - 1 :]
    border, corner = lines[places.hessian[0, 1:]], lines[places.hessian[1:, 1:], 0]
    hessian = np.block([[np.maximum(square, square.T), border.T], [border, corner]])
    return lines[places.value, 0], np.hstack([lines[1], lines[places.gradient[1:], 0]]), hessian


class SquaredScoresAt(ScoreAt):
    """In the Hessian's place, the sum of the outer products of the rows' gradients."""

    def summed(self, terms: Floats) -> Floats:
        places = term_places(1 + len(self.others))
        gradient = terms[places.gradient]
        terms[places.hessian] = gradient * gradient[:, None]
        return terms


class Reweighted(_AtParameters):
    """Cross-products with η as the response, and each row weighted by its information.

    With a `probe`, rather those of the rows that it moves by less than 1, and that matter.
    """

    def reduce(self, block: Block) -> Products:
        block = block.replace(rows=range(block.x.size))
        etas, all_weights = np.zeros((2, block.x.size))
        with np.errstate(all="ignore"):
            for piece, columns in self.pieces(block):
                seen, (eta, weights) = self.seen(piece, columns.x), columns.combined(self.coef)
                if self.probe is None:
                    weights *= abs(self.response.terms(seen, eta, weights, self.others)[0])
                else:
                    weights *= abs(columns.combined(self.probe)[0]) < 1
                    weights *= ~np.logical_and(*self.response.open_sides(seen))
                etas[piece.rows], all_weights[piece.rows] = eta, np.nan_to_num(weights, posinf=0)
        design = replace(self.basis.design, transform=None)
        rows = block.replace(x=etas, weights=all_weights)
        return products_of(rows, design, self.basis.powers, precise=True)

    def merge(self, earlier: Products, later: Products) -> Products:
        return CrossProducts(self.basis.design).merge(earlier, later)


@dataclass(frozen=True)
class EveryNth(Statistic):
    """Not a summary: its state is a list of blocks, with one row in `stride`."""

    stride: int
    is_remembered = False

    def reduce(self, block: Block) -> list[Block]:
        rows = np.add.outer(np.arange(0, block.x.size, self.stride * _RUN), np.arange(_RUN)).ravel()
        return [block.replace(cite=None).select(rows[rows < block.x.size])]
