"""Many files, in several processes where that pays."""

import atexit
import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial

from mlepipe.excel.findings import Outcome
from mlepipe.excel.job import run_task
from mlepipe.excel.options import Options
from mlepipe.excel.planning import Task

# A process takes about a second to start, and is worth it for about two seconds of work.
_FILES_PER_PROCESS = 40
_BYTES_PER_PROCESS = 20 << 20
_MOST_PROCESSES = 8


def tune_process() -> None:
    """For a process that does nothing but run tasks."""
    gc.set_threshold(200_000)  # imports and cells make many objects, but few cycles
    atexit.register(gc.freeze)  # spares the last collection
    # Arrow's own allocator reserves 1 GB of addresses for the first pandas string, which is half
    # of a common memory cap. pandas has imported Arrow if it is installed.
    if arrow := sys.modules.get("pyarrow"):
        arrow.set_memory_pool(arrow.system_memory_pool())


def run_tasks(tasks: Sequence[Task], options: Options, jobs: int | None) -> Iterator[Outcome]:
    """The outcomes in the order of the tasks. Without `jobs`, the amount of work decides."""
    run = partial(run_task, options=options)
    processes = min(jobs or _worthwhile_processes(tasks), len(tasks))
    if processes <= 1:
        yield from map(run, tasks)
        return
    done = 0
    while done < len(tasks):
        for outcome in _until_a_crash(run, tasks[done:], processes):
            done += 1
            yield outcome
        if done < len(tasks):
            # Any of the files at hand may have ended its process, so try the next one alone.
            alone = list(_until_a_crash(run, [tasks[done]], 1))
            error = "its process was ended, most likely for lack of memory"
            yield alone[0] if alone else Outcome(tasks[done].path, error=error)
            done += 1


def _until_a_crash(
    run: Callable[[Task], Outcome], tasks: Sequence[Task], processes: int
) -> Iterator[Outcome]:
    # Spawning works on every system, and is safe beside threads.
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"), _start_worker)
    try:
        yield from pool.map(run, tasks)
    except BrokenProcessPool:
        return
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    tune_process()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the parent to handle
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A pool's workers would otherwise wait for ever after their parent is killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _worthwhile_processes(tasks: Sequence[Task]) -> int:
    size = sum(task.path.stat().st_size for task in tasks if task.path.is_file())
    wanted = int(len(tasks) / _FILES_PER_PROCESS + size / _BYTES_PER_PROCESS)
    return min(wanted, os.cpu_count() or 1, _MOST_PROCESSES)
