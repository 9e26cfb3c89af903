"""A regression's log-likelihood and its derivatives at given coefficients, from one pass."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from mlepipe.statistics import elementary, tiles
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block
from mlepipe.statistics.compiling import inner, kernel, summing_kernel
from mlepipe.statistics.design import Design, Powers
from mlepipe.statistics.tiles import Table


class Link(IntEnum):
    LOGIT = 0
    LOG = 1  # the log-likelihood is less that of a perfect fit, so large counts do not cancel
    IDENTITY = 2  # `information` weighs each row by its squared residual, as a sandwich needs


class Derivatives(NamedTuple):
    """By group first. `against` and `along` are the greatest moves of a row's linear predictor in
    the probed direction: one that lowers the row's likelihood in the end, and any."""

    loglik: np.ndarray
    gradient: np.ndarray
    information: np.ndarray
    against: np.ndarray
    along: np.ndarray


class Columns(NamedTuple):
    """How the pass forms its columns: 1, the terms, the response, each as value × scale − shift."""

    design: Design
    powers: Powers | None
    scale: np.ndarray
    shift: np.ndarray
    whitening: np.ndarray | None  # a lower triangle that then mixes the constant and the terms


class DerivativesAt(Statistic):
    """Groups with NaN coefficients are passed over."""

    is_remembered = False

    def __init__(
        self, columns: Columns, link: Link, coef: np.ndarray, probe: np.ndarray | None = None
    ) -> None:
        self.columns, self.link = columns, link
        self.coef = np.ascontiguousarray(coef)
        self.probe = np.empty((0, 0)) if probe is None else np.ascontiguousarray(probe)

    def reduce(self, block: Block) -> tuple[np.ndarray, np.ndarray]:
        design, powers, scale, shift, whitening = self.columns
        groups, size = self.coef.shape
        sums, reach = np.zeros((groups, size + 2, size)), np.zeros((groups, 2))
        idle = np.isnan(self.coef[:, 0])
        some_idle = idle.any()
        mixing = np.empty((0, 0, 0)) if whitening is None else whitening
        for piece in design.pieces(block, powers):
            if some_idle and piece.codes is not None:
                piece = piece.select(np.flatnonzero(~idle[piece.codes]))
            table = Table(piece, [*design.terms(piece, powers), design.response(piece)])
            offset = np.empty(0) if piece.exposure is None else elementary.log(piece.exposure)
            _add(
                table.addresses, table.size, table.codes, offset, scale, shift, mixing,
                int(self.link), self.coef, self.probe, sums, reach,
            )  # fmt: skip
        return sums, reach

    def merge(self, earlier: Any, later: Any) -> tuple[np.ndarray, np.ndarray]:
        return earlier[0] + later[0], np.maximum(earlier[1], later[1])

    def widen(self, state: Any, n_groups: int) -> Any:
        return state

    def finish(self, state: Any) -> Derivatives:
        sums, reach = state
        lower = sums[:, :-2]
        information = lower + np.tril(lower, -1).transpose(0, 2, 1)
        return Derivatives(sums[:, -1, 0], sums[:, -2], information, reach[:, 0], reach[:, 1])


@inner
def _combine(
    rows: np.ndarray, count: int, size: int, coef: np.ndarray, codes: Any, out: np.ndarray
) -> None:
    """The first `count` rows, each times its coefficient, summed."""
    for i in range(size):
        out[i] = 0.0
    for j in range(count):
        if codes is None:
            factor = coef[0, j]
            for i in range(size):
                out[i] += factor * rows[j, i]
        else:
            for i in range(size):
                out[i] += coef[codes[i], j] * rows[j, i]


@inner
def _logistic(eta: np.ndarray, y: np.ndarray, out: np.ndarray) -> None:
    """Fills `out` with each row's variance, residual and log-likelihood."""
    size = eta.size
    for i in range(size):
        out[1, i] = -abs(eta[i])
    elementary.exp_into(out[1, :size], out[0])
    elementary.log_into(out[0, :size], True, out[2])
    for i in range(size):
        larger = 1 / (1 + out[0, i])
        smaller, sign = out[0, i] * larger, 2 * y[i] - 1
        out[0, i] = smaller * larger
        out[1, i] = sign * (smaller if sign * eta[i] > 0 else larger)
        out[2, i] = min(sign * eta[i], 0.0) - out[2, i]


@inner
def _poisson(eta: np.ndarray, y: np.ndarray, out: np.ndarray) -> None:
    elementary.exp_into(eta, out[0])
    elementary.log_into(y[: eta.size], False, out[2])
    for i in range(eta.size):
        mean, d = out[0, i], eta[i] - out[2, i]
        series = d * d * (1 / 2 + d * (1 / 6 + d * (1 / 24 + d * (1 / 120 + d * (1 / 720)))))
        shortfall = y[i] * series if abs(d) < 0.01 else (mean - y[i]) - y[i] * d
        out[1, i] = y[i] - mean
        out[2, i] = -shortfall if y[i] > 0 else -mean


@inner
def _track(
    move: np.ndarray, y: np.ndarray, link: int, codes: Any, size: int, reach: np.ndarray
) -> None:
    for i in range(size):
        g = 0 if codes is None else codes[i]
        against = move[i] if y[i] == 0 else -move[i] if link == Link.LOGIT else abs(move[i])
        reach[g, 0], reach[g, 1] = max(reach[g, 0], against), max(reach[g, 1], abs(move[i]))


@summing_kernel
def _total(values: np.ndarray, size: int) -> float:
    total = 0.0
    for i in range(size):
        total += values[i]
    return total


@kernel
def _add(
    addresses: np.ndarray,
    n_rows: int,
    codes: Any,
    offset: np.ndarray,
    scale: np.ndarray,
    shift: np.ndarray,
    whitening: np.ndarray,
    link: int,
    coef: np.ndarray,
    probe: np.ndarray,
    sums: np.ndarray,
    reach: np.ndarray,
) -> None:
    width = len(addresses)
    count, run = width - 1, tiles.run_length(width)
    rows, weighted = tiles.room(width), tiles.room(width)
    weights, eta, terms = np.empty(run), np.empty(run), np.zeros((3, run))
    products, y = np.empty((len(rows), len(rows))), rows[count]
    for start in range(0, n_rows, run):
        size = min(run, n_rows - start)
        own = tiles.codes_from(codes, start)
        tiles.gather(addresses, start, size, own, scale, shift, rows, weights)
        for j in range(count - 1 if len(whitening) else 0, 0, -1):
            _combine(rows, j + 1, size, whitening[:, j], own, eta)
            for i in range(size):
                rows[j, i] = eta[i]
        if len(probe):
            _combine(rows, count, size, probe, own, eta)
            _track(eta, y, link, own, size, reach)
        _combine(rows, count, size, coef, own, eta)
        for i in range(size if offset.size else 0):
            eta[i] += offset[start + i] if weights[i] > 0 else 0.0
        if link == Link.LOGIT:
            _logistic(eta[:size], y, terms)
        elif link == Link.LOG:
            _poisson(eta[:size], y, terms)
        else:
            for i in range(size):
                terms[0, i] = (y[i] - eta[i]) ** 2
        tiles.weigh(terms, len(terms), weights, size, terms)
        if codes is None:
            tiles.weigh(rows, count, terms[0], size, weighted)
            for i in range(size):
                weighted[count, i] = terms[1, i]
            tiles.multiply(weighted, rows, size, products)
            for j in range(width):
                for k in range(min(j + 1, count)):
                    sums[0, j, k] += products[j, k]
            sums[0, width, 0] += _total(terms[2], size)
        else:
            for i in range(size):
                g = codes[start + i]
                for j in range(count):
                    for k in range(j + 1):
                        sums[g, j, k] += terms[0, i] * rows[j, i] * rows[k, i]
                    sums[g, count, j] += terms[1, i] * rows[j, i]
                sums[g, width, 0] += terms[2, i]
