"""Which files a run changed, for when it is cut short."""

from pathlib import Path

from mlepipe.jobs.saving.atomic import FileState, state_of


class Changes:
    """Asks the files themselves: Ctrl+C can come between a rename and any record of it."""

    def __init__(self) -> None:
        self._before: dict[Path, FileState] = {}

    def watch(self, *paths: Path) -> None:
        for path in paths:
            self._before.setdefault(path, state_of(path))

    def forget(self, *paths: Path) -> None:
        for path in paths:
            self._before.pop(path, None)

    def found(self) -> list[Path]:
        return [path for path, state in self._before.items() if state_of(path) not in (state, None)]
