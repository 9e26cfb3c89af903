"""The `mlepipe` command: options, progress and exit status."""

import io
import json
import sys
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any

import click

from mlepipe.errors import MleError
from mlepipe.jobs.batch import tune_process
from mlepipe.jobs.job import Job
from mlepipe.jobs.options import OptionError, Options
from mlepipe.report.terminal import aligned, one_line, outcome_table, pooled_table
from mlepipe.tables.role_options import OPTIONS


class _Command(click.Group):
    def main(self, *arguments: Any, **settings: Any) -> Any:
        """On Windows click would take book[1].xlsx for a pattern, and expand option values too."""
        settings["windows_expand_args"] = False
        return super().main(*arguments, **settings)


@click.group(
    cls=_Command,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="mlepipe")
def main() -> None:
    """Fit distributions to the columns of workbooks, by maximum likelihood."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for names outside the code page


def _pairs(
    _context: click.Context, option: click.Parameter, given: Sequence[str]
) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in given:
        # A header may hold = itself, and a label may be <=.
        name = text.removesuffix("=" * (":" in text)).rpartition("=")[0]
        value = text[len(name) + 1 :]
        if not name or not value:
            raise click.BadParameter(f"{text!r} is not of the form {option.metavar}")
        if pairs.setdefault(name, value) != value:
            raise click.BadParameter(f"{name!r} is given twice")
    return pairs


def _lists(
    context: click.Context, option: click.Parameter, given: Sequence[str]
) -> dict[str, list[str]]:
    """As `_pairs`, but a column may come several times."""
    lists: dict[str, list[str]] = {}
    for text in given:
        ((name, value),) = _pairs(context, option, [text]).items()
        lists.setdefault(name, []).append(value)
    return lists


def _pair_option(
    option: str, metavar: str, text: str, *name: str
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option(option, *name, metavar=metavar, multiple=True, callback=_pairs, help=text)


@main.command()
@click.argument(
    "paths",
    metavar="PATH...",
    nargs=-1,
    required=True,
    type=click.Path(readable=False, path_type=Path),
)
@click.option("-o", "--output", metavar="OUT", help="The output file, or a folder for several.")
@click.option("--in-place", is_flag=True, help="Add the sheet to the input itself.")
@click.option("--force", is_flag=True, help="Overwrite what was edited or is not from mlepipe.")
@click.option("--dry-run", is_flag=True, help="Write nothing.")
@click.option("--json", "as_json", is_flag=True, help="Print the results as JSON.")
@click.option(
    "--summary",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write one table of all results (.xlsx or .csv).",
)
@click.option(
    "--jobs",
    type=click.IntRange(min=1),
    metavar="N",
    help="Files at a time. [default: by the amount of work]",
)
@click.option("--sheet", "sheets", metavar="NAME", multiple=True, help="Read only this sheet.")
@click.option(
    "--range",
    "cell_range",
    metavar="A1:F200",
    help="Read only these cells. Commas join several runs of rows.",
)
@click.option("--encoding", metavar="NAME", help="The encoding of CSV files, such as cp1252.")
@click.option(
    "--decimal", metavar="MARK", help="The decimal mark, '.' or ',', where 1.234 leaves it open."
)
@_pair_option("--family", "COLUMN=FAMILY", "Fit this family; see 'mlepipe families'.", "families")
@_pair_option(
    "--event",
    "VALUE=FLAG",
    "VALUE is right-censored where FLAG is 0, no, false or S. FLAG:label names the label of the "
    "complete values, and 'not FLAG' reverses it.",
)
@_pair_option(
    "--left-censored",
    "VALUE=FLAG",
    "The real value is at most VALUE where FLAG is 1, yes, true, U or <. Also FLAG:label and "
    "'not FLAG'.",
)
@_pair_option("--upper", "FROM=TO", "Each value lies between FROM and TO.")
@_pair_option(
    "--truncated-below", "VALUE=BOUND", "No value under BOUND, a column or a number, is recorded."
)
@_pair_option("--truncated-above", "VALUE=BOUND", "No value over BOUND is recorded.")
@_pair_option("--weights", "VALUE=COUNT", "Each row stands for COUNT rows.")
@_pair_option("--exposure", "COUNT=COLUMN", "COLUMN holds the exposure, or a binomial's trials.")
@click.option(
    "--as-is",
    metavar="COLUMN",
    multiple=True,
    help="Take the cells at face value: no companion column, no missing-value code.",
)
@click.option("--rows", is_flag=True, help="The variables run along the rows.")
@click.option(
    "--quantile",
    "quantiles",
    metavar="Q",
    multiple=True,
    help="Also give this point of every column, such as 0.1; above 0.5, with the mean beyond it.",
)
@click.option(
    "--above", metavar="COLUMN=X", multiple=True, callback=_lists, help="Give the share above X."
)
@click.option(
    "--below", metavar="COLUMN=X", multiple=True, callback=_lists, help="Give the share up to X."
)
@_pair_option("--spec", "COLUMN=LOW:HIGH", "Give Ppk and the share outside. One end may be empty.")
@click.option("--pool", is_flag=True, help="Also fit the columns of one name together.")
@click.option("--by", metavar="COLUMN", help="Fit each group apart, and compare them.")
@click.option("--linear", metavar="X Y", nargs=2, multiple=True, help="Fit the line Y = mX + b.")
@click.option(
    "--regress", metavar="FORMULA", multiple=True, help="Fit a regression: 'hours ~ load + alloy'."
)
def fit(
    paths: Sequence[Path],
    output: str | None,
    as_json: bool,
    summary: Path | None,
    jobs: int | None,
    **choices: Any,
) -> None:
    """Fit every column of each PATH: a file, a folder or a wildcard.

    book.xlsx gives book.mle.xlsx beside it: the same workbook plus the sheet 'MLE results'.
    Flags, weights and bounds beside a column are recognised; the options name them yourself.
    Those that name a sheet or a column can be repeated, but for --by.

    Exit status: 0 if every file was processed, 1 if any was not, 2 for a wrong call.
    """
    tune_process()
    try:
        companions = {role: choices.pop(role) for role in OPTIONS}
        options = Options(**choices, companions=companions, on_compile=_explain_wait)
        job = Job(paths, output, summary, options, jobs)
        try:
            _run_and_report(job, tables=not as_json)
            if as_json:
                records = [f.record(str(o.path)) for o in job.outcomes for f in o.findings]
                records += [finding.record("") for finding in job.pooled]
                click.echo(json.dumps(records, allow_nan=False, indent=1))
            elif job.pooled:
                click.echo(pooled_table(job.pooled))
            if options.pool and not job.pooled:
                _say("Nothing was pooled: no column that can be fitted has a namesake.")
            job.write_summary()
        finally:  # the summary, and what Ctrl+C or the end of a pipe's reader has left untold
            for path in job.changes.found():
                _say(f"Wrote {path}")
    except OptionError as error:
        raise click.UsageError(one_line(str(error))) from error
    except BrokenPipeError:
        raise  # click ends quietly when the reader of a pipe has gone
    except (MleError, OSError) as error:
        raise click.ClickException(one_line(str(error))) from error
    failures = sum(bool(outcome.error) for outcome in job.outcomes)
    if (total := len(job.outcomes)) > 1:
        _say(f"Processed {total - failures} of {total} files.")
    sys.exit(1 if failures else 0)


@main.command()
def families() -> None:
    """List the families that --family takes."""
    from mlepipe import list_families

    catalogue = list_families().reset_index()
    rows = [catalogue.columns, *catalogue.itertuples(index=False)]
    click.echo("\n".join(aligned(rows)))


def _run_and_report(job: Job, tables: bool) -> None:
    from tqdm import tqdm

    hidden = len(job.tasks) < 2 or not sys.stderr.isatty()
    with (
        tqdm(total=len(job.tasks), unit="file", leave=False, disable=hidden) as bar,
        closing(job.run()) as running,
    ):
        for task, outcome in zip(job.tasks, running, strict=True):
            bar.clear()
            if outcome.error:
                _say(f"Error: {outcome.path}: {outcome.error}")
            elif tables:
                click.echo(outcome_table(outcome))
            for note in outcome.notes:
                _say(f"{outcome.path}: {note}")
            if outcome.output:
                _say(f"Wrote {outcome.output}")
            job.changes.forget(*task.possible_outputs)
            bar.update()
            bar.refresh()


@cache  # once is enough
def _explain_wait() -> None:
    if sys.stderr.isatty():
        _say("Compiling the fitting code for this computer. Later runs skip this wait.")


def _say(message: str) -> None:
    click.echo(one_line(message), err=True)
