"""Many files, in several processes where that pays."""

import atexit
import gc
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
from mlepipe.jobs.running import run_task
from mlepipe.jobs.saving.atomic import folder_of
from mlepipe.jobs.saving.temporary import clear_leftovers
from mlepipe.report.findings import Outcome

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


def run_tasks(
    tasks: Sequence[Task], options: Options, jobs: int | None, changes: Changes
) -> Generator[Outcome, None, None]:
    """The outcomes in the order of the tasks. Without `jobs`, the amount of work decides.

    Once this has ended or is closed, no process writes any more, and `changes` is complete.
    """
    if not options.dry_run:
        for folder in {folder_of(task.output) for task in tasks if not task.error}:
            clear_leftovers(folder)
    run = partial(run_task, options=options)
    processes = min(jobs or _worthwhile_processes(tasks), len(tasks))
    if processes <= 1:
        for task in tasks:
            changes.watch(*task.possible_outputs)
            yield run(task)
        return
    done = 0
    while done < len(tasks):
        done += yield from _until_a_crash(run, tasks[done:], processes, changes)
        if done < len(tasks):
            # Any of the files at hand may have ended its process, so try the next one alone.
            if not (yield from _until_a_crash(run, [tasks[done]], 1, changes)):
                error = "its process was ended, most likely for lack of memory"
                yield Outcome(tasks[done].path, error=error)
            done += 1


def _until_a_crash(
    run: Callable[[Task], Outcome], tasks: Sequence[Task], processes: int, changes: Changes
) -> Generator[Outcome, None, int]:
    """Returns the number of outcomes that it gave."""
    # Spawning works on every system, and is safe beside threads.
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"), _start_worker)
    futures: list[Future[Outcome]] = []
    unfinished: set[Future[Outcome]] = set()
    given = 0
    try:
        while given < len(tasks):
            # Few are handed out ahead, so Ctrl+C has none to cancel and few to wait for.
            for task in tasks[len(futures) : len(futures) + 2 * processes - len(unfinished)]:
                changes.watch(*task.possible_outputs)
                with _children_deaf_to_ctrl_c():
                    futures.append(pool.submit(run, task))
                unfinished.add(futures[-1])
            unfinished = wait(unfinished, return_when=FIRST_COMPLETED).not_done
            while given < len(futures) and futures[given].done():
                yield futures[given].result()
                given += 1
    except BrokenProcessPool:
        pass
    finally:
        _wind_up(pool, unfinished)
    return given


def _wind_up(pool: ProcessPoolExecutor, unfinished: set[Future[Outcome]]) -> None:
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


def _worthwhile_processes(tasks: Sequence[Task]) -> int:
    size = sum(task.path.stat().st_size for task in tasks if os.path.isfile(task.path))
    wanted = int(len(tasks) / _FILES_PER_PROCESS + size / _BYTES_PER_PROCESS)
    return min(wanted, os.cpu_count() or 1, _MOST_PROCESSES)
