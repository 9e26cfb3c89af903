"""The pass over the values: each cell sums the powers of its values' places within it."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from mlepipe.arrays import Floats
from mlepipe.statistics.compiling import group_at, inner, kernel, prefetch, read_only, weight_at
from mlepipe.statistics.sketch.grid import (
    BASE,
    BITS,
    FIRST_CELL,
    LENGTH,
    OFFSET,
    ORIGIN,
    SIGN,
    SIZE,
    SPLIT,
    START,
    STRAY,
    ZERO,
    Grid,
)
from mlepipe.statistics.sketch.points import Points

# A slot is one cache line: the sums of u⁰ to u⁵, minus the least value, and the greatest.
POWERS, LOW, HIGH, LANES = 6, 6, 7, 8
_RUN, _AHEAD = 256, 16
_MANTISSA, _ONE = (1 << 52) - 1, 1023 << 52


def empty_table(grid: Grid) -> Floats:
    room = np.zeros((grid.slots + 1) * LANES)
    table = room[-room.ctypes.data % 64 // 8 :][: grid.slots * LANES]
    table[LOW::LANES] = table[HIGH::LANES] = -np.inf
    return table


def add_to_cells(points: Points, grid: Grid, table: Floats) -> Points:
    """Returns the strays: the points that lie outside their group's cells."""
    strays = np.empty(len(points.x), np.int32)
    columns = (None if each is None else read_only(each) for each in points)
    return points.select(strays[: _add(*columns, grid.real, grid.whole, table, strays)])


@inner
def layout_of(real: Floats, whole: np.ndarray, g: Any) -> Any:
    return (
        (real[g, SPLIT], real[g, OFFSET]),
        (real[g, ORIGIN], real[g, SIGN], whole[g, SIZE]),
        (real[g, ORIGIN + 1], real[g, SIGN + 1], whole[g, SIZE + 1]),
        (whole[g, BASE], whole[g, BITS], whole[g, START], whole[g, LENGTH]),
    )


@inner
def locate(x: float, layout: Any) -> tuple[Any, float]:
    """A value's slot within its series, and its place u in the cell, from −½ to ½."""
    (split, offset), upper, lower, (base, bits, _, _) = layout
    is_lower = x < split
    y = (x - (lower[0] if is_lower else upper[0])) * (lower[1] if is_lower else upper[1]) + offset
    rest = np.float64(y).view(np.int64) - base
    cell = np.uint64(rest) >> np.uint64(52 - bits)
    slot = FIRST_CELL + np.int64(cell) + (upper[2] if is_lower else 0)
    slot = slot if cell < np.uint64(lower[2] if is_lower else upper[2]) else STRAY
    u = np.int64((rest << bits) & _MANTISSA | _ONE).view(np.float64) - 1.5
    return ZERO if x == 0 else slot, u


@kernel
def _add(
    x: np.ndarray,
    weights: Floats | None,
    groups: np.ndarray | None,
    series: np.ndarray | None,
    real: Floats,
    whole: np.ndarray,
    table: Floats,
    strays: np.ndarray,
) -> int:
    """A run of values is located first, which vectorises, and then added. Counts the strays."""
    slots, places = np.zeros(_RUN + _AHEAD, np.uint64), np.empty(_RUN)
    is_stray, layout, count = np.empty(_RUN, np.uint8), layout_of(real, whole, 0), 0
    for start in range(0, x.size, _RUN):
        run, found = x[start : start + _RUN], 0
        for i in range(run.size):
            row, value = np.uint64(start + i), np.float64(run[i])
            if groups is not None:
                layout = layout_of(real, whole, group_at(groups, row, len(real)))
            slot, places[i] = locate(value, layout)
            counts = weight_at(weights, row) > 0
            is_stray[i] = stray = (slot == STRAY) & counts & (value == value)
            found += stray
            slot = layout[3][2] + (slot if counts else STRAY)
            if series is not None:
                slot += layout[3][3] * series[row]
            slots[i] = slot * LANES
        for i in range(run.size):
            if groups is not None:
                prefetch(table, np.int64(slots[i + _AHEAD]))
            elif i % 8 == 0:
                prefetch(x, start + i + 2 * _RUN)
            weight = np.float64(weight_at(weights, np.uint64(start + i)))
            _add_to_slot(table, slots[i], weight, places[i], np.float64(run[i]))
        for i in range(run.size if found else 0):
            strays[count] = start + i
            count += is_stray[i]
    return count


@intrinsic
def _add_to_slot(_: Any, table: Any, slot: Any, weight: Any, u: Any, x: Any) -> Any:
    """In three vector operations. numba would update each lane alone, in twice the time."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        table, slot, weight, u, x = arguments
        data = context.make_array(signature.args[0])(context, builder, table).data

        def pair(first: Any, second: Any) -> Any:
            vector = ir.Constant(ir.VectorType(ir.DoubleType(), 2), None)
            vector = builder.insert_element(vector, first, cgutils.int32_t(0))
            return builder.insert_element(vector, second, cgutils.int32_t(1))

        def update(lane: int, values: Any, combine: Any) -> None:
            address = builder.gep(data, [builder.add(slot, slot.type(lane))])
            address = builder.bitcast(address, values.type.as_pointer())
            builder.store(combine(builder.load(address, align=8), values), address, align=8)

        def greater(old: Any, new: Any) -> Any:
            return builder.select(builder.fcmp_ordered(">", old, new), old, new)

        square = pair(*[builder.fmul(u, u)] * 2)
        first = pair(weight, builder.fmul(weight, u))
        second = builder.fmul(first, square)
        both = ir.Constant(ir.VectorType(cgutils.int32_t, 4), [0, 1, 2, 3])
        update(0, builder.shuffle_vector(first, second, both), builder.fadd)
        update(4, builder.fmul(second, square), builder.fadd)
        update(LOW, pair(builder.fneg(x), x), greater)
        return context.get_dummy_value()

    return types.void(table, types.uint64, *[types.float64] * 3), generate
