"""One pool of threads for kernels, which release the interpreter lock."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from mlepipe.errors import MleError

Task = TypeVar("Task")
Result = TypeVar("Result")


def thread_count() -> int:
    if wanted := os.environ.get("MLEPIPE_THREADS"):
        if not wanted.isdecimal() or int(wanted) < 1:
            raise MleError(f"MLEPIPE_THREADS must be a whole number, 1 or more, not {wanted!r}.")
        return int(wanted)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max_workers=256, thread_name_prefix="mlepipe")  # started on demand


if hasattr(os, "register_at_fork"):  # a forked child inherits the pool, but not its threads
    os.register_at_fork(after_in_child=_pool.cache_clear)


def map_in_order(work: Callable[[Task], Result], tasks: Sequence[Task]) -> list[Result]:
    """`work` of each task, on all cores. The calling thread takes its share."""
    if len(tasks) == 1:
        return [work(tasks[0])]
    results: dict[int, Result] = {}
    waiting = iter(range(len(tasks)))

    def drain() -> None:
        try:
            for position in waiting:
                results[position] = work(tasks[position])
        finally:  # after an error or Ctrl-C, leave the other threads nothing to start
            for _ in waiting:
                pass

    helpers = [_pool().submit(drain) for _ in range(min(thread_count(), len(tasks)) - 1)]
    drain()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return [results[position] for position in range(len(tasks))]
