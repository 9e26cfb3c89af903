"""Timing ours beside its peers, in the same run."""

import time
import warnings
from typing import NamedTuple


def best_time(call, budget=0.4):
    """The best of the runs that fit in `budget` seconds; of two at least, unless they are slow."""
    times = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        while sum(times) < budget or (len(times) < 2 and sum(times) < 2):
            start = time.perf_counter()
            call()
            times.append(time.perf_counter() - start)
    return min(times)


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
    times = {name: best_time(call) for name, call in peers.items()}
    peer = min(times, key=times.get)
    row = Row(work, best_time(ours), peer, times[peer], target)
    print(row, flush=True)
    return row


def duration(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"
