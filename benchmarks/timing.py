"""Timing ours beside its peers, in the same run."""

import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import NamedTuple


def best_times(calls, turn=0.05, turns=8, budget=1.5):
    """The best time of each call. They take turns, so that a busy moment harms all alike."""
    times = {name: [] for name in calls}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for _ in range(turns):
            for name, call in calls.items():
                until = time.perf_counter() + turn
                while sum(times[name]) < budget and (start := time.perf_counter()) < until:
                    call()
                    times[name].append(time.perf_counter() - start)
    return {name: min(each) for name, each in times.items()}


def best_time(call):
    """For calls that must not take turns, as when a peer's idle threads go on spinning."""
    return best_times({None: call})[None]


class Row(NamedTuple):
    work: str
    ours: float
    peer: str
    theirs: float
    target: float

    @property
    def ratio(self):
        return self.theirs / self.ours

    def __str__(self):
        verdict = "met" if self.ratio >= self.target else "missed"
        return (
            f"| {self.work} | {duration(self.ours)} | {self.peer} {duration(self.theirs)} "
            f"| {self.ratio:.3g}× | {self.target:.3g}× {verdict} |"
        )


HEADER = "| work | ours | fastest peer | ratio | target |\n|---|---|---|---|---|"


def race(work, ours, peers, target):
    ours()  # loads or compiles the kernels
    times = best_times({None: ours, **peers})
    peer = min(peers, key=times.get)
    row = Row(work, times[None], peer, times[peer], target)
    print(row, flush=True)
    return row


def duration(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= 0.9995 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"


@cache
def _reader():
    import numba
    import numpy as np

    @numba.njit(nogil=True)
    def touch(words):
        seen = np.uint64(0)
        for i in range(words.size):
            seen ^= words[i]
        return seen

    return touch, ThreadPoolExecutor()


def read_once(values):
    """Reads an array of 8-byte values on all cores, and does nothing else."""
    from mlepipe.sources.threads import thread_count

    (touch, pool), words, count = _reader(), values.view("u8"), thread_count()
    parts = [words[len(words) * i // count : len(words) * (i + 1) // count] for i in range(count)]
    others = [pool.submit(touch, part) for part in parts[1:]]
    return [touch(parts[0]), *(other.result() for other in others)]
