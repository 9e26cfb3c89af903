"""One call of the command or of `fit_workbook`: its files, its pools and its summary."""

from collections.abc import Generator, Sequence
from contextlib import closing
from pathlib import Path

from mlepipe.jobs.batch import run_tasks
from mlepipe.jobs.changes import Changes
from mlepipe.jobs.options import Options
from mlepipe.jobs.planning import plan
from mlepipe.jobs.pooling import fit_pools
from mlepipe.jobs.summaries import write_summary
from mlepipe.report.findings import Outcome


class Job:
    """`changes` has the files that were written, for a caller that is cut short."""

    def __init__(
        self,
        paths: Sequence[Path],
        output: str | None,
        summary: Path | None,
        options: Options,
        processes: int | None,
    ) -> None:
        self._options, self._processes = options, processes
        self.tasks = plan(paths, output, summary, options)
        self.summary = None if options.dry_run else summary
        self.pooled = fit_pools(self.tasks, options, processes) if options.pool else []
        self.outcomes: list[Outcome] = []
        self.changes = Changes()

    def run(self) -> Generator[Outcome, None, None]:
        """Once this has ended or is closed, nothing is written any more."""
        running = run_tasks(self.tasks, self._options, self._processes, self.changes, self.pooled)
        with closing(running):
            for outcome in running:
                self.outcomes.append(outcome)
                yield outcome

    def write_summary(self) -> None:
        if self.summary:
            self.changes.watch(self.summary)
            write_summary(self.summary, self.outcomes, self.pooled, self._options.force)
