"""The pass over the values: each cell sums the powers of its values' places within it."""

from collections.abc import Container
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
    CellGrid,
)
from mlepipe.statistics.sketch.points import Points

# A slot is one cache line: the sums of u⁰ to u⁵, minus the least value, and the greatest.
POWERS, LOW, HIGH, LANES = 6, 6, 7, 8
_RUN = 256
_MANTISSA, _ONE = (1 << 52) - 1, 1023 << 52


def empty_table(grid: CellGrid) -> Floats:
    room = np.zeros((grid.slots + 1) * LANES)
    table = room[-room.ctypes.data % 64 // 8 :][: grid.slots * LANES]
    table[LOW::LANES] = table[HIGH::LANES] = -np.inf
    return table


def add_to_cells(points: Points, grid: CellGrid, table: Floats) -> Points:
    """Returns the strays: the points that lie outside their group's cells."""
    strays = np.empty(len(points.x), np.int32)
    columns = (None if each is None else read_only(each) for each in points)
    return points.select(strays[: _add(*columns, grid.real, grid.whole, table, strays)])


@inner
def side_of(real: Floats, whole: np.ndarray, g: Any, is_lower: Any) -> Any:
    """What `locate` needs of one side of a group's split. A branch here would be mispredicted."""
    side = np.uint64(is_lower)
    return (
        (real[g, np.uint64(ORIGIN) + side], real[g, np.uint64(SIGN) + side], real[g, OFFSET]),
        (
            whole[g, BASE],
            whole[g, BITS],
            whole[g, np.uint64(SIZE) + side],
            whole[g, SIZE] * is_lower,
        ),
    )


@inner
def locate(x: float, side: Any) -> tuple[Any, float]:
    """A value's slot within its series, and its place u in the cell, from −½ to ½."""
    (origin, sign, offset), (base, bits, size, before) = side
    rest = np.float64((x - origin) * sign + offset).view(np.int64) - base
    cell = np.uint64(rest) >> np.uint64(52 - bits)
    slot = FIRST_CELL + np.int64(cell) + before if cell < np.uint64(size) else STRAY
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
    slots, places = np.empty(_RUN, np.uint64), np.empty(_RUN)
    is_stray, count = np.empty(_RUN, np.uint8), 0
    upper, lower = side_of(real, whole, 0, False), side_of(real, whole, 0, True)
    split, first, length = real[0, SPLIT], whole[0, START], whole[0, LENGTH]
    for start in range(0, x.size, _RUN):
        run, found = x[start : start + _RUN], 0
        for i in range(run.size):
            row, value = np.uint64(start + i), np.float64(run[i])
            if groups is None:
                side = lower if value < split else upper
            else:
                g = group_at(groups, row, len(real))
                side = side_of(real, whole, g, value < real[g, SPLIT])
                first, length = whole[g, START], whole[g, LENGTH]
            slot, places[i] = locate(value, side)
            counts = weight_at(weights, row) > 0
            is_stray[i] = stray = (slot == STRAY) & counts & (value == value)
            found += stray
            slot = first + (slot if counts else STRAY)
            if series is not None:
                slot += length * series[row]
            slots[i] = slot * LANES
            if groups is not None:
                prefetch(table, slot * LANES)
        for i in range(run.size):
            if i % 8 == 0:
                prefetch(x, start + i + 2 * _RUN)
            weight = np.float64(weight_at(weights, np.uint64(start + i)))
            _add_to_slot(table, slots[i], weight, places[i], np.float64(run[i]))
        for i in range(run.size if found else 0):
            strays[count] = start + i
            count += is_stray[i]
    return count


@intrinsic
def _add_to_slot(_: Any, table: Any, slot: Any, weight: Any, u: Any, x: Any) -> Any:
    """As one vector. numba would update each lane alone, in twice the time."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        table, slot, weight, u, x = arguments
        data = context.make_array(signature.args[0])(context, builder, table).data
        vector = ir.VectorType(ir.DoubleType(), LANES)

        def blend(first: Any, second: Any, lanes: Container[int]) -> Any:
            order = [lane + LANES * (lane in lanes) for lane in range(LANES)]
            return builder.shuffle_vector(
                first, second, ir.VectorType(cgutils.int32_t, LANES)(order)
            )

        def spread(value: Any) -> Any:
            alone = builder.insert_element(vector(None), value, cgutils.int32_t(0))
            return builder.shuffle_vector(alone, alone, ir.VectorType(cgutils.int32_t, LANES)(None))

        square = builder.fmul(spread(u), spread(u))
        powers = blend(vector([1.0] * LANES), spread(u), range(1, LANES, 2))
        for lane in (2, 4):
            powers = blend(powers, builder.fmul(powers, square), range(lane, LANES))
        ends = builder.fmul(spread(x), vector([-1.0 if i == LOW else 1.0 for i in range(LANES)]))
        address = builder.bitcast(builder.gep(data, [slot]), vector.as_pointer())
        old = builder.load(address, align=8)
        sums = builder.fadd(old, builder.fmul(powers, spread(weight)))
        greater = builder.select(builder.fcmp_ordered(">", old, ends), old, ends)
        builder.store(blend(sums, greater, (LOW, HIGH)), address, align=8)
        return context.get_dummy_value()

    return types.void(table, types.uint64, *[types.float64] * 3), generate
