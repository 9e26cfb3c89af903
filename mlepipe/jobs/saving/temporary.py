"""Temporary files, and clearing those that a killed run left behind.

A run holds a lock on the file that it writes, and the system drops the lock when the run ends.
"""

import os
import re
import secrets
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_NAME = re.compile(r"\.mlepipe-[0-9a-f]{12}\.tmp")


@contextmanager
def temporary_file(folder: Path, content: bytes, mode: int) -> Iterator[Path]:
    """A file on disk that no other run clears. It is removed at the end, unless it was renamed."""
    while True:
        path = folder / f".mlepipe-{secrets.token_hex(6)}.tmp"
        try:
            with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
                _lock(stream)
                if not path.exists():  # it was cleared in the instant before the lock
                    continue
                stream.write(content)
                stream.flush()
                os.fsync(stream.fileno())
                if sys.platform == "win32":
                    stream.close()  # or it cannot be renamed
                yield path
                return
        finally:
            if os.path.exists(path):
                path.unlink(missing_ok=True)


def clear_leftovers(folder: Path) -> None:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if _NAME.fullmatch(entry.name) and entry.is_file(follow_symlinks=False):
                with suppress(OSError):  # it is in use, or another user's
                    _remove_unless_locked(entry.path)


if sys.platform == "win32":
    _SECONDS_TO_RENAME = 60  # far more than passes between closing a file and renaming it

    def _lock(stream: BinaryIO) -> None:
        """Windows does not remove a file that is open."""

    def _remove_unless_locked(path: str) -> None:
        if time.time() - os.stat(path).st_mtime > _SECONDS_TO_RENAME:
            os.unlink(path)

else:
    import fcntl

    def _lock(stream: BinaryIO) -> None:
        with suppress(OSError):  # where a file system has no locks, nothing is cleared either
            fcntl.flock(stream, fcntl.LOCK_EX)

    def _remove_unless_locked(path: str) -> None:
        with open(path, "rb") as stream:
            fcntl.flock(stream, fcntl.LOCK_SH | fcntl.LOCK_NB)
            os.unlink(path)
