"""Files from start to end: read, fit, write."""

import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from mlepipe.errors import MleError, WorkbookError
from mlepipe.jobs.options import Options
from mlepipe.jobs.ownership import check_output, check_sheet, without_our_sheets
from mlepipe.jobs.planning import PACKAGE_SUFFIXES, Task, origin_of
from mlepipe.jobs.saving.atomic import state_of, write_atomically
from mlepipe.jobs.sizes import is_large
from mlepipe.report.findings import Finding, Outcome, pool_name
from mlepipe.report.sheet.results import results_draft
from mlepipe.tables.workbook import FileTables, is_text, read_tables
from mlepipe.xlsx.book import Book
from mlepipe.xlsx.draft import SHEET_NAME
from mlepipe.xlsx.seal import seal

if TYPE_CHECKING:
    from mlepipe.jobs.analysis import Analysis

_SLOW_TO_READ = 4 << 20  # bytes
_SHORT, _LONG = 50, 40_000  # rows; a long column has a sketch
_ENGINE = "mlepipe.jobs.analysis"

Result = TypeVar("Result")


def run_together(
    tasks: Sequence[Task], options: Options, pooled: Sequence[Finding]
) -> list[Outcome]:
    """Never raises: whatever goes wrong with one file, the others go on."""
    files = [_guarded(task.path, partial(_File, task, options)) for task in tasks]
    surveys = [each.survey for file in files if isinstance(file, _File) for each in file.analyses]
    if len(surveys) > 1 and not options.only_gathers:
        from mlepipe.selection.survey import fit_short_columns

        with _engine(options), suppress(Exception):  # each table then fits its own
            fit_short_columns(surveys)
    return [
        _guarded(task.path, partial(file.finish, pooled)) if isinstance(file, _File) else file
        for task, file in zip(tasks, files, strict=True)
    ]


def _guarded(path: Path, step: Callable[[], Result]) -> Result | Outcome:
    try:
        return step()
    except MleError as error:
        reason = str(error)
    except OSError as error:
        reason = f"cannot be read: {error.strerror or error}"
    except MemoryError:
        reason = "there is not enough memory for it"
    except Exception as error:
        reason = f"mlepipe failed on it ({type(error).__name__}: {error})"
    return Outcome(path, error=reason)


class _File:
    """An input that has been read. What would forbid its output is refused before the work."""

    def __init__(self, task: Task, options: Options) -> None:
        if task.error:
            raise WorkbookError(task.error)
        path, self._options, self._outcome = task.path, options, Outcome(task.path)
        state_when_read = state_of(path)
        book, obstacle = _open(path)
        self._book, self._old = book, book.find(SHEET_NAME) if book else None
        self._output = task.output if task.named or book else task.output.with_suffix(".xlsx")
        if options.dry_run:
            self.analyses = _read(path, options, self._outcome, replaced="")
            return
        self._expected = state_when_read if options.in_place else state_of(self._output)
        if not options.in_place:
            check_output(self._output, options.force)
        self._typed = (
            check_sheet(path, book, self._old, options.force) if book and self._old else {}
        )
        if book:
            book.package.prepare_to_save()
        self.analyses = _read(path, options, self._outcome, self._old.name if self._old else "")
        # The reader says best what is wrong with a file that cannot be opened, so this comes after.
        _check_format(path, self._output, obstacle, options)
        if obstacle:
            note = f"{self._output.name} holds the results sheet alone, because {obstacle}."
            self._outcome.notes.append(note)

    def finish(self, pooled: Sequence[Finding]) -> Outcome:
        findings = self._outcome.findings
        with _engine(self._options):
            while self.analyses:  # a table's rows go with it
                findings += self.analyses.pop(0).findings()
        if not self._options.dry_run:
            names = {pool_name(finding.column) for finding in findings}
            self._write([finding for finding in pooled if pool_name(finding.column) in names])
        for finding in findings:  # the pictures hold on to the rows
            finding.report.pictures = (finding.report.whole or finding.report).pictures = None
        return self._outcome

    def _write(self, pooled: Sequence[Finding]) -> None:
        outcome, book, in_place = self._outcome, self._book, self._options.in_place
        if book:
            referred_to = self._old is not None and book.refers_to(self._old.name)
            book.settle_calculation(needed=referred_to)
            if referred_to:
                outcome.notes.append(
                    "Your formulas refer to the results sheet, which was made anew. Check that "
                    "they still point at the figures you meant: a change of family or of columns "
                    "moves them."
                )
        target = book or Book.empty()
        part = target.graft(results_draft(outcome, book is not None, self._typed, pooled))
        if not in_place:
            seal(target.package, part, origin_of(outcome.path, self._output))
        others = outcome.path.stat().st_nlink - 1 if in_place else 0
        write_atomically(self._output, target.package.to_bytes(), self._expected, outcome.path)
        if others > 0:
            outcome.notes.append(
                f"It was hard-linked to {others:,} other name{'s' * (others > 1)}, where the "
                "workbook stays as it was. Only this name has the results."
            )
        outcome.output = self._output


def _open(path: Path) -> tuple[Book | None, str]:
    """The workbook if it can take a new sheet, else why not."""
    if path.suffix.lower() not in PACKAGE_SUFFIXES:
        return None, "a sheet can be added safely only to .xlsx and .xlsm files"
    try:
        book = Book(path.read_bytes())
        obstacle = book.obstacle
    except WorkbookError as error:
        return None, f"a sheet cannot be added to {path.name}: {error}"
    return (None, obstacle) if obstacle else (book, "")


def _check_format(path: Path, output: Path, obstacle: str, options: Options) -> None:
    if options.in_place and obstacle:
        raise WorkbookError(f"it cannot be changed in place, because {obstacle}; omit --in-place")
    suffix = ".xlsx" if obstacle else path.suffix.lower()
    if output.suffix.lower() != suffix:
        raise WorkbookError(f"the output's name must end in {suffix}, or Excel will not open it")


def _read(path: Path, options: Options, outcome: Outcome, replaced: str) -> list["Analysis"]:
    """`replaced` names the sheet, if any, that the results will take the place of."""
    if replaced and replaced.casefold() in map(str.casefold, options.sheets):
        raise WorkbookError(f"--sheet: {replaced!r} is for the results, and is never fitted")
    if is_text(path) and (unknown := [name for name in options.sheets if name != path.stem]):
        raise WorkbookError(f"--sheet: a text file has no sheet {unknown[0]!r}")
    if is_large(path, options.settings):
        from mlepipe.jobs.large import large_analysis

        with _engine(options):
            return [large_analysis(path, options, outcome)]
    ignore = [replaced] if replaced else []
    read = partial(
        read_tables,
        path,
        sheets=options.sheets,
        settings=options.settings,
        ignore=ignore,
        along_rows=options.rows,
    )
    reading = read() if _ENGINE in sys.modules else _read_while_loading(path, read, options)
    outcome.notes += reading.notes
    with _engine(options):
        from mlepipe.jobs.analysis import analyses

        return analyses(without_our_sheets(path, reading.tables), options, outcome)


def _read_while_loading(
    path: Path, read: Callable[..., FileTables], options: Options
) -> FileTables:
    """The engine loads while calamine parses. Any sooner, it would fight the reader for the GIL."""
    parsing = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(read, before_parsing=parsing.set)
        coming.add_done_callback(lambda _: parsing.set())
        parsing.wait()
        with _engine(options):
            from mlepipe.jobs.analysis import warm_up

            if not coming.done():
                warm_up(_SHORT)
            if path.stat().st_size > _SLOW_TO_READ and not coming.done():
                warm_up(_LONG)
        return coming.result()


def _engine(options: Options) -> AbstractContextManager[None]:
    from mlepipe.statistics.compiling import on_first_compile

    return on_first_compile(options.on_compile) if options.on_compile else nullcontext()
