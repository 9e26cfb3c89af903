"""The file of --summary: knowing one of ours, and writing it."""

from collections.abc import Sequence
from pathlib import Path

from mlepipe.errors import WorkbookError
from mlepipe.jobs.saving.atomic import folder_of, state_of, write_atomically
from mlepipe.jobs.saving.temporary import clear_leftovers
from mlepipe.report.findings import Finding, Outcome
from mlepipe.report.summary import CSV_STARTS, is_intact_csv, summary_csv, summary_drafts
from mlepipe.xlsx.book import Book
from mlepipe.xlsx.seal import seal, sealed_origin

SUMMARY_SUFFIXES = (".xlsx", ".csv")
_ORIGIN = "summary"


def is_our_summary(path: Path) -> bool:
    """Edited or not, in the case of a CSV file."""
    if path.suffix.lower() != ".csv":
        return sealed_origin(path) == _ORIGIN
    try:
        with path.open("rb") as stream:
            return stream.read(max(map(len, CSV_STARTS))).startswith(CSV_STARTS)
    except OSError:
        return False


def check_summary(path: Path, force: bool) -> None:
    """Raise if the file is there and is not an untouched summary."""
    if force or not path.exists():
        return
    is_csv = path.suffix.lower() == ".csv"
    if not is_our_summary(path) or (is_csv and not is_intact_csv(path.read_bytes())):
        raise WorkbookError(
            f"{path} was edited or saved since mlepipe wrote it, or is not a summary of mlepipe's; "
            "move it, choose another name, or overwrite it with --force"
        )


def write_summary(
    path: Path, outcomes: Sequence[Outcome], pooled: Sequence[Finding], force: bool
) -> None:
    expected = state_of(path)
    check_summary(path, force)
    if path.suffix.lower() == ".csv":
        content = summary_csv(outcomes, pooled)
    else:
        report, table = summary_drafts(outcomes, pooled)
        book = Book.empty()
        book.graft(table)  # programs read the first sheet, and people the one that opens
        book = Book(book.package.to_bytes())  # a book takes one sheet
        book.open_on_next(report)
        seal(book.package, book.graft(report), _ORIGIN)
        content = book.package.to_bytes()
    clear_leftovers(folder_of(path))
    write_atomically(path, content, expected)
