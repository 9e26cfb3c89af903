"""The kernels that sum and merge `cross_products.Products`."""

import math
from typing import Any

import numpy as np

from mlepipe.statistics import double_double as dd
from mlepipe.statistics import tiles
from mlepipe.statistics.compiling import inner, kernel, summing_kernel
from mlepipe.statistics.tiles import HIGH, LOW

SCALE, SHIFT, ROUGH = 0, 1, 2
_LARGEST = 2.0**64  # a scaled value beyond this calls for a smaller scale
_PROBES = 9


@inner
def cell(j: int, k: int) -> int:
    """Where the product of two columns lies in the packed lower triangle."""
    row = max(j, k)
    return row * (row + 1) // 2 + min(j, k)


@inner
def rescale(frame: np.ndarray, sums: np.ndarray, g: int, j: int, scale: float) -> None:
    ratio = scale / frame[g, SCALE, j]
    frame[g, SCALE, j] = scale
    frame[g, SHIFT, j] *= ratio
    frame[g, ROUGH, j] = frame[g, ROUGH, j] * ratio * ratio
    for part in range(2):
        sums[g, part, cell(j, j)] *= ratio
        for k in range(frame.shape[2]):
            sums[g, part, cell(j, k)] *= ratio


@inner
def reshift(frame: np.ndarray, sums: np.ndarray, g: int, j: int, shift: float) -> None:
    """Adds a multiple of the constant column to column j, as a row and then as a column."""
    gap = dd.exact_sum(frame[g, SHIFT, j], -shift)
    frame[g, SHIFT, j] = shift
    # The square takes the column's total twice: once before that has moved, and once after.
    for step in range(frame.shape[2] + 1):
        k = step - 1 if step else j
        to, source = cell(j, k), cell(np.int64(0), k)
        moved = dd.multiply(gap, (sums[g, HIGH, source], sums[g, LOW, source]))
        sums[g, HIGH, to], sums[g, LOW, to] = dd.add((sums[g, HIGH, to], sums[g, LOW, to]), moved)


@kernel
def merge(frame: np.ndarray, sums: np.ndarray, later_frame: np.ndarray, later: np.ndarray) -> None:
    for g in range(len(frame)):
        if later[g, HIGH, 0] == 0:
            continue
        for j in range(frame.shape[2]):
            if sums[g, HIGH, 0] == 0:
                frame[g, SCALE, j] = later_frame[g, SCALE, j]
                frame[g, SHIFT, j] = later_frame[g, SHIFT, j]
            elif j > 0:
                scale = min(frame[g, SCALE, j], later_frame[g, SCALE, j])
                rescale(frame, sums, g, j, scale)
                rescale(later_frame, later, g, j, scale)
                reshift(later_frame, later, g, j, frame[g, SHIFT, j])
            frame[g, ROUGH, j] += later_frame[g, ROUGH, j]
        for c in range(sums.shape[2]):
            sums[g, HIGH, c], sums[g, LOW, c] = dd.add(
                (sums[g, HIGH, c], sums[g, LOW, c]), (later[g, HIGH, c], later[g, LOW, c])
            )


@inner
def _accommodate(frame: np.ndarray, sums: np.ndarray, g: int, j: int, value: float) -> None:
    """A column's first value is its shift, so that a constant column sums to exactly 0."""
    if frame[g, SCALE, j] == 0:
        frame[g, SCALE, j] = dd.unit_scale(abs(value))
        frame[g, SHIFT, j] = value * frame[g, SCALE, j]
    elif abs(value) * frame[g, SCALE, j] > _LARGEST:
        rescale(frame, sums, g, j, dd.unit_scale(abs(value)))


@inner
def _deviations(
    addresses: np.ndarray,
    start: int,
    size: int,
    codes: Any,
    weights: np.ndarray,
    frame: np.ndarray,
    sums: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fills `out`, by HIGH or LOW, column and row, with pairs. Rows without weight become 0."""
    for j in range(1, len(addresses)):
        high = tiles.doubles(addresses[j, HIGH], start, size)
        low = tiles.doubles(addresses[j, LOW], start, size) if addresses[j, LOW] else out[LOW, 0]
        misfits = 0
        for i in range(size):
            scale = frame[0 if codes is None else codes[i], SCALE, j]
            misfits += (weights[i] > 0) & ((scale == 0) | (abs(high[i]) * scale > _LARGEST))
        for i in range(size if misfits else 0):
            g = np.int64(0 if codes is None else codes[i])
            if weights[i] > 0 and not 0 < frame[g, SCALE, j] <= _LARGEST / abs(high[i]):
                _accommodate(frame, sums, g, j, high[i])
        out_high, out_low = out[HIGH, j], out[LOW, j]
        scale, shift = frame[0, SCALE, j], frame[0, SHIFT, j]
        for i in range(size):
            if codes is not None:
                scale, shift = frame[codes[i], SCALE, j], frame[codes[i], SHIFT, j]
            pair = dd.deviation(high[i], low[i], scale, shift)
            out_high[i] = pair[0] if weights[i] > 0 else 0.0
            out_low[i] = pair[1] if weights[i] > 0 else 0.0


@inner
def _products(
    pairs: np.ndarray, j: int, k: int, weights: np.ndarray, size: int, room: np.ndarray
) -> None:
    high, low = room[HIGH], room[LOW]
    for i in range(size):
        weight = weights[i] if weights[i] > 0 else 0.0
        high[i], low[i] = dd.multiply(
            dd.multiply((pairs[HIGH, j, i], pairs[LOW, j, i]), (weight, 0.0)),
            (pairs[HIGH, k, i], pairs[LOW, k, i]),
        )


@inner
def _fold(room: np.ndarray, size: int) -> None:
    """Adds the upper half of the pairs to the lower, until the first is their sum: unlike a
    running sum in strict order, that vectorises."""
    high, low = room[HIGH], room[LOW]
    while size > 1:
        half, size = size // 2, size - size // 2
        upper_high, upper_low = high[size:], low[size:]
        for i in range(half):
            high[i], low[i] = dd.add((high[i], low[i]), (upper_high[i], upper_low[i]))


@kernel
def add_precisely(
    addresses: np.ndarray,
    n_rows: int,
    codes: Any,
    missing: np.ndarray,
    frame: np.ndarray,
    sums: np.ndarray,
) -> None:
    width = len(addresses)
    run = tiles.run_length(width)
    pairs, room, weights = np.zeros((2, width, run + 8)), np.empty((2, run + 8)), np.empty(run)
    for i in range(run):
        pairs[HIGH, 0, i] = 1.0
    for start in range(0, n_rows, run):
        size, own = min(run, n_rows - start), tiles.codes_from(codes, start)
        incomplete = tiles.find_weights(addresses, start, size, np.int64(width), weights)
        _deviations(addresses, start, size, own, weights, frame, sums, pairs)
        if codes is None:
            missing[0] += incomplete
        else:
            for i in range(size if incomplete else 0):
                missing[codes[start + i]] += weights[i] != weights[i]
        for j in range(width):
            for k in range(j + 1):
                _products(pairs, j, k, weights, size, room)
                if codes is None:
                    _fold(room, size)
                c = np.uint64(cell(j, k))
                for i in range(1 if codes is None else size):
                    g = np.uint64(0 if codes is None else codes[np.uint64(start + i)])
                    total = (sums[g, HIGH, c], sums[g, LOW, c])
                    part = (room[HIGH, i], room[LOW, i])
                    sums[g, HIGH, c], sums[g, LOW, c] = dd.add(total, part)


@inner
def _typical(values: np.ndarray) -> float:
    """The value nearest to the others among a few that are evenly spread; 0 if none is finite."""
    best, least = 0.0, np.inf
    for a in range(_PROBES):
        value, distance = values[a * (values.size - 1) // (_PROBES - 1)], 0.0
        for b in range(_PROBES):
            other = values[b * (values.size - 1) // (_PROBES - 1)]
            distance += abs(value - other) if math.isfinite(other) else 0.0
        if math.isfinite(value) and distance < least:
            best, least = value, distance
    return best


@summing_kernel
def _line_products(x: np.ndarray, y: np.ndarray, frame: np.ndarray, out: np.ndarray) -> int:
    """`gather` and `multiply` in one loop, to sum one predictor as fast as it is read."""
    x_scale, x_shift = frame[0, SCALE, 1], frame[0, SHIFT, 1]
    y_scale, y_shift = frame[0, SCALE, 2], frame[0, SHIFT, 2]
    n, sx, sy, sxx, sxy, syy = 0, 0.0, 0.0, 0.0, 0.0, 0.0
    for i in range(x.size):
        a, b = x[i], y[i]
        used = (a == a) & (b == b)
        a, b = dd.fused(a, x_scale, -x_shift), dd.fused(b, y_scale, -y_shift)
        a, b = a if used else 0.0, b if used else 0.0
        n, sx, sy = n + used, sx + a, sy + b
        sxx, sxy, syy = sxx + a * a, sxy + a * b, syy + b * b
    out[0, 0], out[1, 0], out[1, 1], out[2, 0], out[2, 1], out[2, 2] = n, sx, sxx, sy, sxy, syy
    return x.size - n


@kernel
def add_roughly(
    addresses: np.ndarray, size: int, missing: np.ndarray, frame: Any, sums: np.ndarray
) -> None:
    """A poor shift, an overflow or an underflow is not repaired here, but shows in ROUGH."""
    width = len(addresses)
    for j in range(1, width if sums[0, HIGH, 0] == 0 else 0):
        typical = _typical(tiles.doubles(addresses[j, HIGH], 0, size))
        frame[0, SCALE, j] = dd.unit_scale(abs(typical)) if typical else 1.0
        frame[0, SHIFT, j] = typical * frame[0, SCALE, j]
    scale, shift = frame[0, SCALE : SCALE + 1], frame[0, SHIFT : SHIFT + 1]
    run, rows = tiles.run_length(width), tiles.room(width)
    weighted = tiles.room(width) if addresses[0, HIGH] else rows
    weights, products = np.empty(run), np.empty((len(rows), len(rows)))
    for start in range(0, size, run):
        length = min(run, size - start)
        if width == 3 and not (addresses[0, HIGH] or addresses[1, LOW] or addresses[2, LOW]):
            x = tiles.doubles(addresses[1, HIGH], start, length)
            y = tiles.doubles(addresses[2, HIGH], start, length)
            missing[0] += _line_products(x, y, frame, products)
        else:
            missing[0] += tiles.gather(addresses, start, length, None, scale, shift, rows, weights)
            if addresses[0, HIGH]:
                tiles.weigh(rows, width, weights, length, weighted)
            tiles.multiply(weighted, rows, length, products)
        c = 0
        for j in range(width):
            frame[0, ROUGH, j] += products[j, j] + 1e-280 * products[0, 0]
            for k in range(j + 1):
                total = dd.add((sums[0, HIGH, c], sums[0, LOW, c]), (products[j, k], 0.0))
                sums[0, HIGH, c], sums[0, LOW, c] = total
                c += 1
