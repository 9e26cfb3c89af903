"""A progress bar for reading that takes a while."""

import sys
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

Item = TypeVar("Item")

_QUIET_SECONDS = 1.0


class Progress:
    """Counts the passes of one call. The first tells the later ones how many rows to expect."""

    def __init__(self) -> None:
        self._passes, self._rows = 0, 0
        self._started = time.monotonic()

    def shown(self, batches: Iterator[Item], length: Callable[[Item], int]) -> Iterator[Item]:
        is_watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        return self._with_bar(batches, length) if is_watched else batches

    def _with_bar(self, batches: Iterator[Item], length: Callable[[Item], int]) -> Iterator[Item]:
        from tqdm import tqdm

        self._passes += 1
        rows = 0
        with tqdm(
            desc=f"mlepipe: pass {self._passes}",
            total=self._rows or None,
            unit=" rows",
            unit_scale=True,
            leave=False,
            delay=max(self._started + _QUIET_SECONDS - time.monotonic(), 0),
        ) as bar:
            for batch in batches:
                yield batch
                rows += length(batch)
                bar.update(length(batch))
        self._rows = rows
