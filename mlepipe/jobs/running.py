"""One file from start to end: read, fit, write."""

import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path

from mlepipe.errors import MleError, WorkbookError
from mlepipe.jobs.options import Options
from mlepipe.jobs.ownership import check_output, check_sheet, without_our_sheets
from mlepipe.jobs.planning import PACKAGE_SUFFIXES, Task, origin_of
from mlepipe.jobs.saving.atomic import state_of, write_atomically
from mlepipe.jobs.sizes import is_large
from mlepipe.report.findings import Outcome, pool_name
from mlepipe.report.sheet.results import results_draft
from mlepipe.tables.workbook import Reading, is_text, read_tables
from mlepipe.xlsx.book import Book
from mlepipe.xlsx.draft import SHEET_NAME
from mlepipe.xlsx.seal import seal

_SLOW_TO_READ = 4 << 20  # bytes
_ENGINE = "mlepipe.jobs.analysis"


def run_task(task: Task, options: Options) -> Outcome:
    """Never raises: whatever goes wrong with one file, the others go on."""
    try:
        return (
            Outcome(task.path, error=task.error) if task.error else _light(_process(task, options))
        )
    except MleError as error:
        reason = str(error)
    except OSError as error:
        reason = f"cannot be read: {error.strerror or error}"
    except MemoryError:
        reason = "there is not enough memory for it"
    except Exception as error:
        reason = f"mlepipe failed on it ({type(error).__name__}: {error})"
    return Outcome(task.path, error=reason)


def _light(outcome: Outcome) -> Outcome:
    """Without the pictures, which hold on to the rows."""
    for finding in outcome.findings:
        finding.report.pictures = (finding.report.whole or finding.report).pictures = None
    return outcome


def _process(task: Task, options: Options) -> Outcome:
    path, outcome = task.path, Outcome(task.path)
    state_when_read = state_of(path)
    book, obstacle = _open(path)
    old = book.find(SHEET_NAME) if book else None
    if options.dry_run:
        _fit(path, options, outcome, replaced="")
        return outcome

    # Refuse before the work, not after it.
    output = task.output if task.named or book else task.output.with_suffix(".xlsx")
    expected = state_when_read if options.in_place else state_of(output)
    if not options.in_place:
        check_output(output, options.force)
    typed = check_sheet(path, book, old, options.force) if book and old else {}
    if book:
        book.package.prepare_to_save()
    _fit(path, options, outcome, replaced=old.name if old else "")
    # The reader says best what is wrong with a file that cannot be opened, so this comes after.
    _check_format(path, output, obstacle, options)

    if book is None:
        outcome.notes.append(f"{output.name} holds the results sheet alone, because {obstacle}.")
    else:
        referred_to = old is not None and book.refers_to(old.name)
        book.settle_calculation(needed=referred_to)
        if referred_to:
            outcome.notes.append(
                "Your formulas refer to the results sheet, which was made anew. Check that they "
                "still point at the figures you meant: a change of family or of columns moves them."
            )
    target = book or Book.empty()
    names = {pool_name(finding.column) for finding in outcome.findings}
    pooled = [finding for finding in options.pooled if pool_name(finding.column) in names]
    part = target.graft(results_draft(outcome, book is not None, typed, pooled))
    if not options.in_place:
        seal(target.package, part, origin_of(path, output))
    other_names = path.stat().st_nlink - 1 if options.in_place else 0
    write_atomically(output, target.package.to_bytes(), expected, source=path)
    if other_names > 0:
        outcome.notes.append(
            f"It was hard-linked to {other_names:,} other name{'s' * (other_names > 1)}, where the "
            "workbook stays as it was. Only this name has the results."
        )
    outcome.output = output
    return outcome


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


def _fit(path: Path, options: Options, outcome: Outcome, replaced: str) -> None:
    """`replaced` names the sheet, if any, that the results will take the place of."""
    if replaced and replaced.casefold() in map(str.casefold, options.sheets):
        raise WorkbookError(f"--sheet: {replaced!r} is for the results, and is never fitted")
    if is_text(path) and (unknown := [name for name in options.sheets if name != path.stem]):
        raise WorkbookError(f"--sheet: a text file has no sheet {unknown[0]!r}")
    if is_large(path, options.settings):
        from mlepipe.jobs.large import analyse_large

        with _engine(options):
            analyse_large(path, options, outcome)
        return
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
        from mlepipe.jobs.analysis import analyse

        analyse(without_our_sheets(path, reading.tables), options, outcome)


def _read_while_loading(path: Path, read: Callable[..., Reading], options: Options) -> Reading:
    """The engine loads while calamine parses. Any sooner, it would fight the reader for the GIL."""
    parsing = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(read, before_parsing=parsing.set)
        coming.add_done_callback(lambda _: parsing.set())
        parsing.wait()
        with _engine(options):
            from mlepipe.jobs.analysis import load_kernels, warm_up

            if not coming.done():
                warm_up()
            if path.stat().st_size > _SLOW_TO_READ and not coming.done():
                load_kernels()
        return coming.result()


def _engine(options: Options) -> AbstractContextManager[None]:
    from mlepipe.statistics.compiling import on_first_compile

    return on_first_compile(options.on_compile) if options.on_compile else nullcontext()
