"""Replacing a file all at once."""

import os
import secrets
import shutil
from pathlib import Path

from mlepipe.errors import WorkbookError

FileState = tuple[int, int] | None


def state_of(path: Path) -> FileState:
    """Changes whenever the file is saved; None while there is no such file."""
    if not path.exists():
        return None
    status = path.stat()
    return status.st_mtime_ns, status.st_size


def write_atomically(path: Path, content: bytes, expected: FileState, mode: int = 0o666) -> None:
    """Write beside the file and rename, so that a kill or a full disk leaves the old one whole.

    `expected` is the state in which the file was judged safe to replace. A new file gets `mode`.
    """
    target = path.resolve()  # write through a link, not over it
    temporary = target.with_name(f".mlepipe-{secrets.token_hex(6)}.tmp")
    try:
        if expected and not os.access(target, os.W_OK):
            raise WorkbookError(f"{path} is read-only")
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with open(temporary, "xb", opener=lambda n, flags: os.open(n, flags, mode)) as stream:
                stream.write(content)
                stream.flush()
                os.fsync(stream.fileno())
            if state_of(target) != expected:
                raise WorkbookError(f"{path} changed while it was being worked on; run again")
            if expected:
                shutil.copymode(target, temporary)
            os.replace(temporary, target)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        hint = "; if it is open in Excel, close it" if isinstance(error, PermissionError) else ""
        raise WorkbookError(f"cannot write {path}: {error.strerror or error}{hint}") from error
