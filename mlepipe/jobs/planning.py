"""Which files a call means, and where the results of each go."""

import hashlib
import itertools
import os
import stat
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from mlepipe.jobs.folders import OnError, files_under, matching, mode_of
from mlepipe.jobs.options import OptionError, Options
from mlepipe.jobs.saving.atomic import folder_of
from mlepipe.jobs.summaries import SUMMARY_SUFFIXES, check_summary, is_our_summary
from mlepipe.tables.workbook import SUFFIXES
from mlepipe.xlsx.seal import sealed_origin

PACKAGE_SUFFIXES = (".xlsx", ".xlsm")
INPUT_SUFFIXES = (*SUFFIXES, ".parquet")


class Task(NamedTuple):
    """One input. An output that the user has not `named` may yet get another suffix."""

    path: Path
    output: Path = Path()
    named: bool = False
    error: str = ""

    @property
    def possible_outputs(self) -> tuple[Path, ...]:
        if self.error:
            return ()
        return (self.output,) if self.named else (self.output, self.output.with_suffix(".xlsx"))


def plan(
    paths: Sequence[Path], output: str | None, summary: Path | None, options: Options
) -> list[Task]:
    if output is not None and options.in_place:
        raise OptionError("-o and --in-place exclude each other")
    inputs, tasks = _find_inputs(paths)
    if options.in_place:
        tasks += [Task(path, path, named=True) for path in inputs]
    elif output is not None and _names_a_file(output, paths, len(inputs)):
        tasks += [Task(path, Path(output), named=True) for path in inputs]
        if any(_identity(path) == _identity(Path(output)) for path in inputs):
            raise OptionError("-o names the input; to change the input itself, use --in-place")
    else:
        tasks += _derive_outputs(inputs, None if output is None else Path(output))
    if summary is not None:
        if summary.suffix.lower() not in SUMMARY_SUFFIXES:
            raise OptionError(f"--summary takes a name that ends in .xlsx or .csv, not {summary}")
        files = [path for task in tasks for path in (task.path, task.output)]
        if _identity(summary) in map(_identity, files):
            raise OptionError(f"--summary {summary} is also an input or an output of this run")
        if not options.dry_run:
            check_summary(summary, options.force)
    return tasks


def origin_of(path: Path, output: Path) -> str:
    """A word for the input that gives away no path, and holds while both move together."""
    source = path.resolve()
    name = source.name if source.parent == folder_of(output) else str(source)
    return hashlib.sha256(os.fsencode(name)).hexdigest()[:12]


def _names_a_file(output: str, paths: Sequence[Path], inputs: int) -> bool:
    target = Path(output)
    if target.is_dir() or output.endswith(("/", os.sep)):
        return False
    if target.suffix.lower() in PACKAGE_SUFFIXES:
        if inputs > 1:
            raise OptionError(f"-o must name a folder for {inputs} inputs, not the file {output}")
        return True
    if target.exists() or (target.suffix and len(paths) == 1 and os.path.isfile(paths[0])):
        raise OptionError(f"-o takes a folder or a name that ends in .xlsx or .xlsm, not {output}")
    return False


def _find_inputs(paths: Sequence[Path]) -> tuple[dict[Path, Path], list[Task]]:
    """Each file once, with its place inside the folder it was found in; and what was not found."""
    found: dict[object, tuple[Path, Path]] = {}
    missing: dict[Path, str] = {}
    bases = {base for path in paths for base in (path, path.parent / path.stem)}
    for path in paths:
        unreadable: list[OSError] = []
        if os.path.isfile(path):
            # A shell's *.xlsx also brings the outputs of the last run, and lock files.
            files = [] if len(paths) > 1 and _is_by_product(path, bases) else [(path, Path())]
        else:
            matches = matching(path, unreadable.append)
            files = [pair for match in matches for pair in _search(match, unreadable.append)]
            if not files and not unreadable:
                missing[path] = "holds no workbooks" if matches else "no such file or folder"
        missing |= {Path(e.filename): f"cannot be read: {e.strerror}" for e in unreadable}
        for file, inside in files:
            found.setdefault(file.resolve(), (file, inside))
    return dict(found.values()), [Task(path, error=reason) for path, reason in missing.items()]


def _search(start: Path, on_error: OnError) -> Iterator[tuple[Path, Path]]:
    for path in files_under(start, on_error) if os.path.isdir(start) else [start]:
        if path.suffix.lower() not in INPUT_SUFFIXES or path.name.startswith((".", "~$")):
            continue
        if _has_output_name(path) or not stat.S_ISREG(mode_of(path, on_error)):
            continue
        if not (is_our_summary(path) if path.suffix.lower() == ".csv" else sealed_origin(path)):
            yield path, path.parent.relative_to(start) if path != start else Path()


def _is_by_product(path: Path, bases: set[Path]) -> bool:
    """`bases` are the paths of this call, with and without their suffixes."""
    if _has_output_name(path):
        return path.parent / Path(path.stem).stem in bases
    return path.name.startswith("~$") or is_our_summary(path)


def _has_output_name(path: Path) -> bool:
    return path.name.lower().endswith((".mle.xlsx", ".mle.xlsm"))


def _derive_outputs(inputs: dict[Path, Path], folder: Path | None) -> list[Task]:
    """NAME.mle.xlsx, or a longer name where that belongs to another input."""
    taken = set(map(_identity, inputs))
    outputs = {}
    # A workbook has first claim on the short name, before the CSV that was saved from it.
    for path in sorted(inputs, key=lambda path: path.suffix.lower() not in PACKAGE_SUFFIXES):
        home = path.parent if folder is None else folder / inputs[path]
        for output in _output_names(path, home):
            # A locked .xlsm gets a .xlsx, so it claims both.
            forms = {output, output.with_suffix(".xlsx")}
            claims = set(map(_identity, forms))
            mine = (None, origin_of(path, output))
            if not claims & taken and all(sealed_origin(form) in mine for form in forms):
                taken |= claims
                outputs[path] = output
                break
    return [Task(path, outputs[path]) for path in inputs]


def _output_names(path: Path, folder: Path) -> Iterator[Path]:
    ending = ".mle.xlsm" if path.suffix.lower() == ".xlsm" else ".mle.xlsx"
    short, long = folder / (path.stem + ending), folder / (path.name + ending)
    yield from (long, short) if os.path.exists(long) else (short, long)
    yield from (folder / f"{path.name}-{number}{ending}" for number in itertools.count(2))


def _identity(path: Path) -> str:
    """Equal for two names that Windows or macOS would take for one file."""
    return unicodedata.normalize("NFC", os.path.realpath(path)).casefold()
