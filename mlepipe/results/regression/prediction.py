"""A fitted regression's linear predictor at the rows of a block."""

from typing import Any

import numpy as np
import pandas as pd

from mlepipe.errors import DataError, MleError
from mlepipe.estimation.regression.levels import TIMES
from mlepipe.estimation.regression.model import Regression
from mlepipe.phrases import listed
from mlepipe.sources.base import Binding, Kind
from mlepipe.sources.frame import FrameSource
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block
from mlepipe.statistics.expressions import Variable, level_positions, variables_of


def _of_rows(by_group: np.ndarray, piece: Block) -> np.ndarray:
    """With its first axis, that of the groups, turned into a last one of the rows."""
    return by_group.T if piece.codes is None else by_group.T.take(piece.codes, axis=-1)


def _standard_columns(model: Regression, piece: Block) -> np.ndarray:
    scale, shift = (_of_rows(each, piece) for each in (model.solution.scale, model.solution.shift))
    standard = np.ones((len(scale) - 1, piece.x.size))
    for j, (high, low) in enumerate(model.design.values(piece, model.powers), start=1):
        standard[j] = high * scale[j] - shift[j]
        if low is not None:
            standard[j] += low * scale[j]
    standard[:, piece.x != piece.x] = np.nan
    return standard


def linear_predictor(model: Regression, block: Block, with_error: bool) -> np.ndarray:
    """By row: the estimate and, if wanted, its standard error and then its covariance with the
    local coordinate of each other parameter. Rows of several groups get only the estimate."""
    whitening, parts = model.solution.whitening[0], []
    coef, size = (model.effects[:, None] @ model.solution.whitening)[:, 0], len(whitening)
    covariance = model.joint_covariance()[0, :, :size] if with_error else None
    for piece in block.pieces(max((1 << 18) // size, 256)):
        standard = _standard_columns(model, piece)
        rows = [
            np.einsum("ji,ji->i", _of_rows(coef, piece), standard) + _of_rows(model.origin, piece)
        ]
        if covariance is not None:
            whitened = whitening @ standard
            moved = covariance @ whitened
            rows += [np.sqrt(np.maximum((moved[:size] * whitened).sum(axis=0), 0)), *moved[size:]]
        parts.append(np.array(rows) / _of_rows(model.unit, piece))
    return np.hstack(parts)


def mean_at(
    model: Regression, eta: np.ndarray, groups: np.ndarray | slice = slice(1)
) -> np.ndarray:
    """The expected response, for one unit of exposure or for the trials that all rows share."""
    with np.errstate(all="ignore"):
        mean = model.link.mean(eta, *model.others[:, groups])
    return mean * getattr(model.family, "trials", 1)


class _Predictions(Statistic):
    """Not a summary: its state is a list with the results for every row."""

    def __init__(self, model: Regression, with_error: bool) -> None:
        self.model, self.with_error = model, with_error

    def reduce(self, block: Block) -> list[np.ndarray]:
        self._check(block)
        with np.errstate(all="ignore"):
            found = linear_predictor(self.model, block, self.with_error)
        sizes = np.ones(block.x.size) if block.exposure is None else block.exposure
        return [np.vstack([sizes, found])]

    def _check(self, block: Block) -> None:
        design, complete = self.model.design, block.x == block.x
        for factor in design.factors:
            values, is_column = factor.read(block), isinstance(factor.expression, Variable)
            if factor.levels is not None:
                wrong, known = level_positions(values, factor.levels) < 0, map(repr, factor.levels)
                what = f"a level that the fit has not seen (it knows {listed([*known])})"
            else:
                wrong, what = np.isinf(values.values), "an infinite value"
                what = what if is_column else f"a value for which {factor.label} is undefined"
            position = next(variables_of(factor.expression)).position
            column = self.model.terms.columns[position]
            _refuse(block, wrong & complete, position, f"Column {column!r} has {what}")
        if block.exposure is not None:
            wrong = (block.exposure < 0) | np.isinf(block.exposure)
            column, role = self.model.sample.binding.exposure, self.model.family.row_size
            what = "an impossible exposure" if role == "exposure" else "impossible trials"
            _refuse(block, wrong, "exposure", f"Column {column!r} has {what}")


def _refuse(block: Block, wrong: np.ndarray, role: str | int, message: str) -> None:
    if wrong.any():
        raise DataError(f"{message}: {block.cite(role, int(block.rows[wrong.argmax()]))}.")


def predict(
    model: Regression,
    frame: Any,
    with_error: bool,
    sized: bool = True,
    groups: np.ndarray | None = None,
) -> tuple[np.ndarray, pd.Index]:
    """Each row's exposure or trials, then its `linear_predictor`; and the rows' index."""
    terms, exposure = model.terms, model.exposure_column if sized else None
    if not isinstance(frame, pd.DataFrame):
        frame = _as_frame(frame, terms.columns)
    source, anchor = FrameSource(frame, groups, len(model.n)).with_values(
        "predict", np.zeros(len(frame), np.float32)
    )
    factors = model.design.factors
    others = (f for f in factors if not (f.levels and isinstance(f.expression, Variable)))
    measured = {variable for factor in others for variable in variables_of(factor.expression)}
    for position, (column, kind) in enumerate(zip(terms.columns, terms.kinds, strict=True)):
        _require_kind(source, column, kind if Variable(position) in measured else Kind.LABELS)
    if exposure is not None:
        _require_kind(source, exposure, Kind.NUMBERS)
    binding = Binding(anchor, exposure=exposure, predictors=terms.columns)
    [parts] = source.run([(binding, _Predictions(model, with_error))])
    return np.hstack(parts), frame.index


def _as_frame(values: Any, columns: Any) -> pd.DataFrame:
    if isinstance(values, dict):
        return pd.DataFrame(values if any(map(np.ndim, values.values())) else [values])
    if len(columns) != 1 or np.ndim(values) > 1:
        named = f" with {listed([*map(repr, columns)])}" if columns else ""
        raise MleError(f"Give a DataFrame{named} to predict from.")
    return pd.Series(values).to_frame(columns[0])


def _require_kind(source: FrameSource, column: Any, fitted: Kind) -> None:
    kind = source.kind(column)
    alike = kind is fitted or {kind, fitted} in ({Kind.NUMBERS, Kind.FLAGS}, set(TIMES))
    if alike or (fitted is Kind.LABELS and kind in (Kind.NUMBERS, Kind.FLAGS)):
        return
    if kind is not Kind.NUMBERS or not pd.isna(source.column(column).original).all():
        raise DataError(f"Column {column!r} holds {kind.value}, but was fitted as {fitted.value}.")
