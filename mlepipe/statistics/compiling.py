"""How kernels are compiled. Every numba flag is set here."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, event, types
from numba.extending import intrinsic, overload, register_jitable

from mlepipe.statistics.kernel_cache import KernelCache

_PATIENCE_SECONDS, _PATIENCE_VALUES = 0.1, 1024
_DOUBLE = np.dtype(float)


def _compile(function: Callable[..., Any], freedoms: set[str]) -> Any:
    # Threads come from our own pool: `parallel=True` is unsafe from two threads and after fork.
    compiled = numba.njit(
        function,
        nogil=True,
        error_model="numpy",
        fastmath=freedoms or False,
        no_cfunc_wrapper=True,
    )
    compiled._cache = KernelCache(function)  # what `cache=True` sets; numba has no public way
    return compiled


def kernel(function: Callable[..., Any]) -> Any:
    """Strict IEEE arithmetic, as compensated sums need."""
    return _compile(function, set())


def patient_kernel(function: Callable[..., Any]) -> Any:
    """A strict kernel that Python itself runs until compiling it would pay.

    A solver's step takes a second to compile, and a small workbook needs it for milliseconds. It
    may use only + − × / and √, which give the same bits either way.
    """
    compiled, spent = kernel(function), 0.0
    if KernelCache(function).has_entries():
        return compiled

    @wraps(function)
    def run(*arguments: Any) -> Any:
        nonlocal spent
        if spent > _PATIENCE_SECONDS or arguments[0].size > _PATIENCE_VALUES:
            spent = np.inf
            return compiled(*arguments)
        start = time.perf_counter()
        with np.errstate(all="ignore"):
            result = function(*arguments)
        spent += time.perf_counter() - start
        return result

    return run


def fused_kernel(function: Callable[..., Any]) -> Any:
    """May fuse a multiplication with an addition, and keeps their order."""
    return _compile(function, {"contract"})


def summing_kernel(function: Callable[..., Any]) -> Any:
    """May reorder sums, so that they vectorise. NaN is still honoured."""
    return _compile(function, {"reassoc", "contract", "nsz"})


def inner(function: Callable[..., Any]) -> Any:
    """A strict part of kernels. It has no entry from Python, and so compiles in half the time."""
    return register_jitable(error_model="numpy", fastmath=False, no_cfunc_wrapper=True)(function)


def typed(choose: Callable[..., Any]) -> Any:
    """A strict scalar function for kernels, whose body `choose` picks from the argument types."""

    def function(*arguments: Any) -> Any:
        raise TypeError(f"{choose.__name__} can only be called from a kernel")

    overload(function, jit_options={"fastmath": False}, strict=False)(choose)
    return function


@typed
def weight_at(weights: Any, row: Any) -> Any:
    """Lets one loop serve weighted and unweighted data; the latter counts in an integer."""
    if isinstance(weights, types.NoneType):
        return lambda weights, row: 1
    return lambda weights, row: weights[row]


@inner
def group_at(codes: np.ndarray, row: int, n_groups: int) -> np.uint64:
    """Unsigned, so that no index made of it is checked again for counting from the end."""
    return np.uint64(codes[row] + (n_groups if codes[row] < 0 else 0))


@intrinsic
def prefetch(_: Any, array: Any, position: Any) -> Any:
    """Starts to load `array[position]` into the cache. A position past the end does no harm.

    A loop with much work for each value does not look far enough ahead to hide memory's delay.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        to_read, keep, as_data = (cgutils.int32_t(value) for value in (0, 3, 1))
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(hint, [address, to_read, keep, as_data])
        return context.get_dummy_value()

    return types.void(array, types.intp), generate


@intrinsic
def trailing_zeros(_: Any, word: Any) -> Any:
    """Of an unsigned word: the place of its lowest bit that is set, or else 64."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return types.int64(types.uint64), generate


def read_only(values: np.ndarray) -> np.ndarray:
    """The flag is part of a kernel's signature: one setting saves a second compilation."""
    view = values.view()
    view.setflags(write=False)
    return view


def as_doubles(values: Any) -> np.ndarray:
    """Contiguous, read-only float64: the one signature of kernels that take only doubles."""
    return read_only(np.ascontiguousarray(values, _DOUBLE))


@contextmanager
def on_first_compile(callback: Callable[[], object]) -> Iterator[None]:
    """Calls `callback` once if a kernel has to be compiled, not merely loaded from the cache."""
    waiting = [callback]

    class Listener(event.Listener):
        def on_start(self, _: object) -> None:
            if waiting:
                waiting.pop()()

        def on_end(self, _: object) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield
