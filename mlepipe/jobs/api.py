"""The command's job, from Python."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import pandas as pd

from mlepipe.errors import WorkbookError
from mlepipe.jobs.job import Job
from mlepipe.jobs.options import Options
from mlepipe.jobs.questions import Given
from mlepipe.report.summary import results_frame

PathName = str | os.PathLike[str]


def fit_workbook(
    path: PathName | Sequence[PathName],
    output: PathName | None = None,
    *,
    in_place: bool = False,
    force: bool = False,
    dry_run: bool = False,
    summary: PathName | None = None,
    jobs: int = 1,
    sheets: str | Sequence[str] = (),
    cell_range: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    families: Mapping[str, str] | None = None,
    events: Mapping[str, str] | None = None,
    left_censored: Mapping[str, str] | None = None,
    upper: Mapping[str, str] | None = None,
    truncated_below: Mapping[str, str | float] | None = None,
    truncated_above: Mapping[str, str | float] | None = None,
    weights: Mapping[str, str] | None = None,
    exposure: Mapping[str, str] | None = None,
    as_is: str | Sequence[str] = (),
    rows: bool = False,
    quantiles: float | Iterable[float] = (),
    above: Mapping[str, Given | Iterable[Given]] | None = None,
    below: Mapping[str, Given | Iterable[Given]] | None = None,
    spec: Mapping[str, str | tuple[Given | None, Given | None]] | None = None,
    pool: bool = False,
    by: str | None = None,
    linear: Sequence[tuple[str, str]] = (),
    regress: str | Sequence[str] = (),
) -> pd.DataFrame:
    """Fit every column of a workbook, and write a copy of it with the sheet "MLE results".

    The arguments are the options of `mlepipe fit`: `families` maps a column to its family,
    `events` to `exposure` each map a column to its companion, and `linear` lists (x, y) pairs.
    `regress` is a formula, or several.
    `above` and `below` map a column to a value or several, and `spec` to (low, high), of which one
    may be None. With `jobs` above 1, a script needs the `if __name__ == "__main__"` guard.

    Returns a row for each column, with the fields of `--json`. `attrs["outputs"]` lists the
    files written, and `attrs["notes"]` what was said about whole files.

    A file that cannot be processed raises `WorkbookError`. If `path` is a folder, a wildcard or a
    list, it gives a warning and a "failed" row instead, and the other files go on.
    """
    companions: dict[str, Mapping[str, object] | None] = {
        "event": events,
        "left_censored": left_censored,
        "upper": upper,
        "truncated_below": truncated_below,
        "truncated_above": truncated_above,
        "weights": weights,
        "exposure": exposure,
    }
    options = Options(
        sheets=_listed(sheets),
        cell_range=cell_range,
        encoding=encoding,
        decimal=decimal,
        families=dict(families or {}),
        companions={
            role: {value: str(companion) for value, companion in (pairs or {}).items()}
            for role, pairs in companions.items()
        },
        as_is=_listed(as_is),
        rows=rows,
        quantiles=_listed(quantiles),
        above={name: _listed(values) for name, values in (above or {}).items()},
        below={name: _listed(values) for name, values in (below or {}).items()},
        spec=dict(spec or {}),
        pool=pool,
        by=by,
        linear=list(linear),
        regress=_listed(regress),
        in_place=in_place,
        force=force,
        dry_run=dry_run,
    )
    paths = list(map(Path, _listed(path)))
    summary_path = None if summary is None else Path(summary)
    job = Job(paths, None if output is None else os.fspath(output), summary_path, options, jobs)
    single = isinstance(path, str | os.PathLike) and [task.path for task in job.tasks] == paths
    try:
        with closing(job.run()) as running:
            outcomes = list(running)
    except KeyboardInterrupt as interrupt:
        for changed in job.changes.found():
            interrupt.add_note(f"Wrote {changed}")
        raise
    for outcome in outcomes:
        if outcome.error and single:
            raise WorkbookError(f"{outcome.path}: {outcome.error}")
        if outcome.error:
            warnings.warn(f"{outcome.path}: {outcome.error}", stacklevel=2)
    job.write_summary()
    frame = results_frame(outcomes, job.pooled)
    frame.attrs["outputs"] = [str(outcome.output) for outcome in outcomes if outcome.output]
    frame.attrs["notes"] = [f"{o.path}: {note}" for o in outcomes for note in o.notes]
    return frame


def _listed(given: object) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
