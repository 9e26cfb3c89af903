"""Many files, in several processes where that pays."""

import atexit
import gc
import math
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from functools import partial

from mlepipe.jobs.changes import Changes
from mlepipe.jobs.options import Options
from mlepipe.jobs.planning import Task
from mlepipe.jobs.running import run_together
from mlepipe.jobs.saving.atomic import folder_of
from mlepipe.jobs.saving.temporary import clear_leftovers
from mlepipe.report.findings import Finding, Outcome

# A process takes about a second to start, and is worth it for about two seconds of work.
_FILES_PER_PROCESS = 40
_BYTES_PER_PROCESS = 20 << 20
_MOST_PROCESSES = 8
# The short columns of several small files are fitted together, in a third of the time.
_MOST_TOGETHER, _FEWEST_BUNDLES = 8, 16
_SMALL_BYTES = 100_000

_Run = Callable[[Sequence[Task]], list[Outcome]]


def tune_process() -> None:
    """For a process that does nothing but run tasks."""
    gc.set_threshold(200_000)  # imports and cells make many objects, but few cycles
    atexit.register(gc.freeze)  # spares the last collection
    # Each copy of OpenBLAS would keep its idle threads busy for 0.1 s, while the workers start.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    # Arrow's own allocator reserves 1 GB of addresses for the first pandas string, which is half
    # of a common memory cap. pandas has imported Arrow if it is installed.
    if arrow := sys.modules.get("pyarrow"):
        arrow.set_memory_pool(arrow.system_memory_pool())


def run_tasks(
    tasks: Sequence[Task],
    options: Options,
    jobs: int | None,
    changes: Changes,
    pooled: Sequence[Finding] = (),
) -> Generator[Outcome, None, None]:
    """The outcomes in the order of the tasks. Without `jobs`, the amount of work decides.

    Once this has ended or is closed, no process writes any more, and `changes` is complete.
    """
    if not options.dry_run:
        for folder in {folder_of(task.output) for task in tasks if not task.error}:
            clear_leftovers(folder)
    run = partial(run_together, options=options, pooled=pooled)
    sizes = [task.path.stat().st_size if os.path.isfile(task.path) else 0 for task in tasks]
    bundles = _bundles(tasks, sizes)
    processes = min(jobs or _worthwhile_processes(sizes), len(bundles))
    if processes <= 1:
        for bundle in bundles:
            changes.watch(*(path for task in bundle for path in task.possible_outputs))
            yield from run(bundle)
        return
    while bundles := bundles[(yield from _until_a_crash(run, bundles, processes, changes)) :]:
        # Any of the files at hand may have ended its process, so try the next ones alone.
        for task in bundles.pop(0):
            if not (yield from _until_a_crash(run, [[task]], 1, changes)):
                error = "its process was ended, most likely for lack of memory"
                yield Outcome(task.path, error=error)


def _bundles(tasks: Sequence[Task], sizes: Sequence[int]) -> list[list[Task]]:
    """They depend on the files alone, so that any number of processes gives the same bits."""
    most = min(len(tasks) // _FEWEST_BUNDLES, _MOST_TOGETHER)
    bundles: list[list[Task]] = []
    for task, size, size_before in zip(tasks, sizes, [math.inf, *sizes], strict=False):
        if max(size, size_before) > _SMALL_BYTES or len(bundles[-1]) >= most:
            bundles.append([])
        bundles[-1].append(task)
    return bundles


def _until_a_crash(
    run: _Run, bundles: Sequence[Sequence[Task]], processes: int, changes: Changes
) -> Generator[Outcome, None, int]:
    """Returns the number of bundles whose outcomes it gave."""
    # Spawning works on every system, and is safe beside threads.
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"), _start_worker)
    futures: list[Future[list[Outcome]]] = []
    unfinished: set[Future[list[Outcome]]] = set()
    given = 0
    try:
        while given < len(bundles):
            # Few are handed out ahead, so Ctrl+C has none to cancel and few to wait for.
            for bundle in bundles[len(futures) : len(futures) + 2 * processes - len(unfinished)]:
                changes.watch(*(path for task in bundle for path in task.possible_outputs))
                with _children_deaf_to_ctrl_c():
                    futures.append(pool.submit(run, bundle))
                unfinished.add(futures[-1])
            unfinished = wait(unfinished, return_when=FIRST_COMPLETED).not_done
            while given < len(futures) and futures[given].done():
                yield from futures[given].result()
                given += 1
    except BrokenProcessPool:
        pass
    finally:
        _wind_up(pool, unfinished)
    return given


def _wind_up(pool: ProcessPoolExecutor, unfinished: set[Future[list[Outcome]]]) -> None:
    """Wait for the files at hand, even through another Ctrl+C."""
    while True:
        with suppress(KeyboardInterrupt):
            wait(unfinished)
            pool.shutdown()
            return


@contextmanager
def _children_deaf_to_ctrl_c() -> Iterator[None]:
    """They inherit this thread's mask, which covers their imports, before `_start_worker` runs."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [])
    try:
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _start_worker() -> None:
    tune_process()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the parent to handle
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A pool's workers would otherwise wait for ever after their parent is killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _worthwhile_processes(sizes: Sequence[int]) -> int:
    wanted = int(len(sizes) / _FILES_PER_PROCESS + sum(sizes) / _BYTES_PER_PROCESS)
    return min(wanted, os.cpu_count() or 1, _MOST_PROCESSES)
