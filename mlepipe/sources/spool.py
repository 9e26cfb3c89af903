"""Somewhere to keep columns between passes: a little memory, and then a temporary file."""

import itertools
import mmap
import os
import pickle
import tempfile
import threading
import weakref
from collections.abc import Callable
from functools import cache, partial
from typing import IO, Any, TypeVar

import numpy as np

from mlepipe.errors import MleError

MEMORY_BYTES = 32 << 20

Kept = TypeVar("Kept")


class Spool:
    """The system removes the file when it is closed, so even a killed process leaves nothing."""

    def __init__(self) -> None:
        self.size = 0
        self._lock = threading.Lock()
        self._files: dict[int, IO[bytes]] = {}  # by process: a fork shares the position in each

    def keep(self, value: Kept) -> Callable[[], Kept]:
        """Stores `value` as it is now. Calling the result gives it back."""
        buffers: list[pickle.PickleBuffer] = []
        outline = pickle.dumps(value, protocol=5, buffer_callback=buffers.append)
        pieces = [memoryview(outline), *(buffer.raw() for buffer in buffers)]
        sizes = [piece.nbytes for piece in pieces]
        self.size += sum(sizes)
        if self.size <= MEMORY_BYTES:
            load = partial(pickle.loads, outline, buffers=[bytes(piece) for piece in pieces[1:]])
            # Arrays are views of the buffers, but Python objects take far more room than a pickle.
            return cache(load) if len(outline) < 4096 else load
        try:
            with self._lock:
                file = self._own_file()
                start = file.seek(0, os.SEEK_END)
                file.writelines(pieces)
                file.flush()
        except OSError as error:
            raise MleError(
                f"The rows cannot be kept in {tempfile.gettempdir()} between passes: "
                f"{error.strerror}. Set TMPDIR to a folder with more room."
            ) from error
        return partial(self._load, file, start, sizes)

    def _own_file(self) -> IO[bytes]:
        if (process := os.getpid()) not in self._files:
            self._files[process] = tempfile.TemporaryFile(prefix="mlepipe-")  # noqa: SIM115
            weakref.finalize(self, self._files[process].close)
        return self._files[process]

    def _load(self, file: IO[bytes], start: int, sizes: list[int]) -> Any:
        """Through a map, which leaves the file's position alone."""
        skipped = start % mmap.ALLOCATIONGRANULARITY
        bounds = itertools.pairwise(itertools.accumulate(sizes, initial=skipped))
        length, offset = skipped + sum(sizes), start - skipped
        with mmap.mmap(file.fileno(), length, access=mmap.ACCESS_READ, offset=offset) as mapped:
            pieces = [np.frombuffer(mapped, np.uint8)[a:b].copy().data for a, b in bounds]
        return pickle.loads(pieces[0], buffers=pieces[1:])
