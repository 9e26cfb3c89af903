"""Searching folders and expanding wildcards. Unlike `glob`, this tells what it could not read."""

import glob
import os
from collections.abc import Callable
from pathlib import Path

OnError = Callable[[OSError], object]


def mode_of(path: Path, on_error: OnError) -> int:
    """The kind and permissions of a file, as `stat` has them; 0 if none can be seen."""
    try:
        return path.stat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        return 0
    except OSError as error:
        on_error(error)
        return 0


def files_under(folder: Path, on_error: OnError) -> list[Path]:
    """Without hidden subfolders, and those that are links."""
    files = []
    for parent, subfolders, names in os.walk(folder, onerror=on_error):
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        files += [Path(parent, name) for name in names]
    return sorted(files)


def matching(path: Path, on_error: OnError) -> list[Path]:
    """The path if it exists, else what its wildcards match: Windows leaves them to the program."""
    if os.path.exists(path) or not _has_wildcard(str(path)):
        return [path] if mode_of(path, on_error) else []
    for count, part in enumerate(path.parts):
        if _has_wildcard("".join(path.parts[: count + 1])):
            for folder in _glob(os.path.join(Path(*path.parts[: count + (part == "**")]), "")):
                try:
                    os.scandir(folder).close()
                except OSError as error:
                    on_error(error)
    return _glob(str(path))


def _has_wildcard(text: str) -> bool:
    return "*" in text or "?" in text


def _glob(pattern: str) -> list[Path]:
    """Brackets stand for themselves: browsers put them into names, as in book[1].xlsx."""
    return sorted(map(Path, glob.glob(pattern.replace("[", "[[]"), recursive=True)))
