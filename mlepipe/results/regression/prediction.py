"""A fitted regression's linear predictor at the rows of a block."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from mlepipe.errors import DataError, MleError
from mlepipe.estimation.regression.model import Regression
from mlepipe.estimation.regression.terms import TIMES, listed
from mlepipe.sources.base import Binding, Kind
from mlepipe.sources.frame import FrameSource
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block
from mlepipe.statistics.design import level_positions


def _standard_columns(model: Regression, block: Block) -> Iterator[np.ndarray]:
    """The standard columns, a piece of the block at a time."""
    scale, shift = model.solution.scale[0], model.solution.shift[0]
    for piece in block.pieces(max((1 << 18) // len(scale), 256)):
        standard = np.ones((len(scale) - 1, piece.x.size))
        for j, (high, low) in enumerate(model.design.terms(piece, model.powers), start=1):
            standard[j] = high * scale[j] - shift[j]
            if low is not None:
                standard[j] += low * scale[j]
        standard[:, piece.x != piece.x] = np.nan
        yield standard


def linear_predictor(model: Regression, block: Block, with_error: bool) -> np.ndarray:
    """By row: the estimate and, if wanted, its standard error."""
    whitening, parts = model.solution.whitening[0], []
    coef = model.effects[0] @ whitening
    covariance = model.effect_covariance()[0] if with_error else None
    for standard in _standard_columns(model, block):
        rows = [coef @ standard + model.response_shift()]
        if covariance is not None:
            whitened = whitening @ standard
            rows.append(np.sqrt(np.maximum((covariance @ whitened * whitened).sum(axis=0), 0)))
        parts.append(np.array(rows))
    return np.ldexp(np.hstack(parts), -np.ravel(model.response_exponent())[0])


class _Predictions(Statistic):
    """Not a summary: its state is a list with the results for every row."""

    def __init__(self, model: Regression, with_error: bool) -> None:
        self.model, self.with_error = model, with_error

    def reduce(self, block: Block) -> list[np.ndarray]:
        self._check(block)
        with np.errstate(all="ignore"):
            found = linear_predictor(self.model, block, self.with_error)
            if block.exposure is not None:
                found[0] += np.log(block.exposure)
        return [found]

    def _check(self, block: Block) -> None:
        terms, complete = self.model.terms, block.x == block.x
        for position, (column, levels) in enumerate(zip(terms.columns, terms.levels, strict=True)):
            predictor = block.predictors[position]
            if levels is None:
                wrong, what = np.isinf(predictor.values), "an infinite value"
            else:
                wrong = level_positions(predictor, levels) < 0
                what = (
                    f"a level that the fit has not seen (it knows {listed([*map(repr, levels)])})"
                )
            _refuse(block, wrong & complete, position, f"Column {column!r} has {what}")
        if block.exposure is not None:
            wrong = (block.exposure < 0) | np.isinf(block.exposure)
            column = self.model.sample.binding.exposure
            _refuse(block, wrong, "exposure", f"Column {column!r} has an impossible exposure")


def _refuse(block: Block, wrong: np.ndarray, role: str | int, message: str) -> None:
    if wrong.any():
        raise DataError(f"{message}: {block.cite(role, int(block.rows[wrong.argmax()]))}.")


def predict(model: Regression, frame: Any, with_error: bool) -> tuple[np.ndarray, pd.Index]:
    """`linear_predictor` for each row, with its exposure, and the rows' index."""
    terms, exposure = model.terms, model.exposure_column
    if not isinstance(frame, pd.DataFrame):
        frame = _as_frame(frame, terms.columns)
    source, anchor = FrameSource(frame).with_values("predict", np.zeros(len(frame), np.float32))
    for column, kind, levels in zip(terms.columns, terms.kinds, terms.levels, strict=True):
        _require_kind(source, column, Kind.LABELS if levels else kind)
    if exposure is not None:
        _require_kind(source, exposure, Kind.NUMBERS)
    binding = Binding(anchor, exposure=exposure, predictors=terms.columns)
    [parts] = source.run([(binding, _Predictions(model, with_error))])
    return np.hstack(parts), frame.index


def _as_frame(values: Any, columns: Any) -> pd.DataFrame:
    if isinstance(values, dict):
        return pd.DataFrame(values if any(map(np.ndim, values.values())) else [values])
    if len(columns) > 1 or np.ndim(values) > 1:
        raise MleError(f"Give a DataFrame with {listed([*map(repr, columns)])} to predict from.")
    return pd.Series(values).to_frame(columns[0])


def _require_kind(source: FrameSource, column: Any, fitted: Kind) -> None:
    kind = source.kind(column)
    alike = kind is fitted or {kind, fitted} in ({Kind.NUMBERS, Kind.FLAGS}, set(TIMES))
    if alike or (fitted is Kind.LABELS and kind in (Kind.NUMBERS, Kind.FLAGS)):
        return
    if kind is not Kind.NUMBERS or not pd.isna(source.column(column).original).all():
        raise DataError(f"Column {column!r} holds {kind.value}, but was fitted as {fitted.value}.")
