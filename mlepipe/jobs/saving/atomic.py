"""Replacing a file all at once."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from mlepipe.errors import WorkbookError
from mlepipe.jobs.saving.metadata import copy_download_mark, copy_metadata
from mlepipe.jobs.saving.temporary import temporary_file

FileState = tuple[int, int] | None


def state_of(path: Path) -> FileState:
    """Changes whenever the file is saved; None while no such file can be seen."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


def folder_of(path: Path) -> Path:
    """Where the file is written: through a link, not over it."""
    return Path(os.path.realpath(path)).parent


def write_atomically(
    path: Path, content: bytes, expected: FileState, source: Path | None = None
) -> None:
    """Write beside the file and rename, so that a kill or a full disk leaves the old one whole.

    `expected` is the state in which the file was judged safe to replace. `source` is the input
    that the content was made from, which may be the file itself.
    """
    target = Path(os.path.realpath(path))
    try:
        if expected and not os.access(target, os.W_OK):
            raise WorkbookError(f"{path} is read-only")
        target.parent.mkdir(parents=True, exist_ok=True)
        # The copy of a private file is as private.
        mode = source.stat().st_mode & 0o666 | 0o600 if source else 0o666
        with temporary_file(target.parent, content, 0o600 if expected else mode) as temporary:
            if source and sys.platform == "win32":
                copy_download_mark(source, temporary)
            if expected and state_of(target):
                _keep_metadata(target, temporary, is_input=path == source)
            if state_of(target) != expected:
                raise WorkbookError(f"{path} changed while it was being worked on; run again")
            os.replace(temporary, target)
    except OSError as error:
        hint = "; if it is open in Excel, close it" if isinstance(error, PermissionError) else ""
        raise WorkbookError(f"cannot write {path}: {error.strerror or error}{hint}") from error


def _keep_metadata(old: Path, new: Path, is_input: bool) -> None:
    """An output may pass to whoever made it last. An input may not."""
    try:
        copy_metadata(old, new)
    except OSError as error:
        if is_input:
            raise WorkbookError(
                "it cannot be changed in place, because you may not give a new file its owner, "
                f"group and attributes ({error.strerror}); omit --in-place"
            ) from error
        with suppress(OSError):
            new.chmod(old.stat().st_mode)
