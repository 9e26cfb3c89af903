"""Somewhere to keep columns between passes: a little memory, and then a temporary file."""

import os
import pickle
import tempfile
import threading
import weakref
from collections.abc import Callable
from functools import cache, cached_property, partial
from typing import IO, Any

import numpy as np

from mlepipe.errors import MleError

MEMORY_BYTES = 32 << 20


class Spool:
    """The system removes the file when it is closed, so even a killed process leaves nothing."""

    def __init__(self) -> None:
        self.size = 0
        self._lock = threading.Lock()

    def keep(self, value: Any) -> Callable[[], Any]:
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
                start = self._file.seek(0, os.SEEK_END)
                self._file.writelines(pieces)
                self._file.flush()
        except OSError as error:
            raise MleError(
                f"The rows cannot be kept in {tempfile.gettempdir()} between passes: "
                f"{error.strerror}. Set TMPDIR to a folder with more room."
            ) from error
        return partial(self._load, start, sizes)

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile(prefix="mlepipe-")  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    def _load(self, start: int, sizes: list[int]) -> Any:
        pieces = [np.empty(size, np.uint8).data for size in sizes]
        with self._lock:
            self._file.seek(start)
            for piece in pieces:
                self._file.readinto(piece)  # type: ignore[attr-defined]
        return pickle.loads(pieces[0], buffers=pieces[1:])
